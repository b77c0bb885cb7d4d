import type { ConstInstr } from "../../ir/instr.ts";
import { bitsToFloat, decodeFloat, encodeFloat } from "../../ir/numbers.ts";
import { type Type, types } from "../../ir/types.ts";

/** Formats plain data as TypeScript source. */
export function formatLiteral(value: unknown): string {
  if (typeof value === "bigint") return `${value}n`;
  if (typeof value === "string") return JSON.stringify(value);
  if (Array.isArray(value)) return `[${value.map(formatLiteral).join(", ")}]`;
  if (typeof value !== "object" || value === null) return Object.is(value, -0) ? "-0" : String(value);
  const fields = Object.entries(value).map(([key, field]) => `${key}: ${formatLiteral(field)}`);
  return fields.length === 0 ? "{}" : `{ ${fields.join(", ")} }`;
}

/** The fields of `value` that differ from those of `defaults`. */
export function omitDefaults(value: object, defaults: object, ignored: string[] = []): Record<string, unknown> {
  const defaultValues = new Map(Object.entries(defaults));
  const isNonDefault = ([key, field]: [string, unknown]): boolean =>
    !ignored.includes(key) && formatLiteral(field) !== formatLiteral(defaultValues.get(key));
  return Object.fromEntries(Object.entries(value).filter(isNonDefault));
}

/** Formats a trailing options argument, omitted when `options` is empty. */
export function formatOptions(options: object): string[] {
  return Object.keys(options).length > 0 ? [formatLiteral(options)] : [];
}

/** Formats an expression that evaluates to `type`. Structs are referenced by name so that each is declared once. */
export function formatType(type: Type, getStructName: (struct: Type) => string): string {
  const builtin = Object.entries(types).find(([, candidate]) => candidate === type);
  if (builtin) return `types.${builtin[0]}`;
  const formatCall = (method: string, ...args: string[]): string => `types.${method}(${args.join(", ")})`;
  const stride = type.stride > 0 ? [String(type.stride)] : [];
  switch (type.kind) {
    case "struct":
      return getStructName(type);
    case "array":
      return formatCall("array", formatType(type.element ?? types.void, getStructName), String(type.length), ...stride);
    case "matrix": {
      const layout = type.rowMajor ? [type.stride, true].map(String) : stride;
      return formatCall("matrix", ...[type.base, type.length, type.components].map(formatLiteral), ...layout);
    }
    case "scalar":
    case "vector":
      return formatCall("vector", ...[type.base, type.components].map(formatLiteral), ...stride);
    default: {
      const { base, isArrayed, isShadow } = type;
      return formatCall("opaque", ...[type.kind, type.dim, { base, isArrayed, isShadow }].map(formatLiteral));
    }
  }
}

/** Formats the most readable builder call that reproduces the constant's exact bits. */
export function formatConstant({ values, bitSize }: ConstInstr): string {
  const [first] = values;
  if (bitSize === 1 && values.length === 1) return `b.immBool(${first !== 0})`;
  if (bitSize === 32 && values.every((bits) => isLikelyFloat(Number(bits))) && values.some((bits) => bits !== 0)) {
    const floats = values.map((bits) => toShortestFloat(Number(bits))).join(", ");
    return values.length === 1 ? `b.immFloat(${floats})` : `b.immVec(${floats})`;
  }
  if (bitSize === 32) {
    const integers = values.map((bits) => Number(bits) | 0).join(", ");
    return values.length === 1 ? `b.immInt(${integers})` : `b.immIvec(${integers})`;
  }
  return `b.immBits(${formatLiteral(values)}, ${bitSize})`;
}

/** Guesses whether the bits are a float. An integer's bits usually decode as a denormal or, if negative, as a NaN. */
function isLikelyFloat(bits: number): boolean {
  const magnitude = Math.abs(bitsToFloat(bits));
  return bits === 0 || (magnitude > 1e-20 && magnitude < 1e20);
}

function toShortestFloat(bits: number): number {
  const value = decodeFloat(bits, 32);
  for (let digits = 1; digits < 9; digits++) {
    const rounded = Number(value.toPrecision(digits));
    if (encodeFloat(rounded, 32) === bits) return rounded;
  }
  return value;
}
