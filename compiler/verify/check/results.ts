/** The results of a run, and their comparison. */
import type { Memory } from "../../device/memory.ts";
import { loadBits } from "../../execute/values.ts";
import { type Bits, decode, decodeFloat } from "../../ir/numbers.ts";
import type { Field } from "./fields.ts";
import { ROUNDING_TOLERANCE } from "./policy.ts";

/** A vertex, a fragment, a buffer or an image. */
export interface Result {
  readonly memory: Memory;
  /** The error bound of each word. Only the reference has these. */
  readonly bounds: Float32Array | undefined;
  readonly fields: readonly Field[];
}

/** Keyed by a title such as "vertex 2". */
export type Results = Map<string, Result>;

export interface Difference {
  /** Such as "gl_FragColor, fragment 3". */
  readonly where: string;
  readonly expected: string;
  readonly actual: string;
}

export interface Comparison {
  /** How many scalars had a defined value to compare. */
  compared: number;
  difference: Difference | undefined;
}

/** How a value with a zero error bound must match: bitwise, up to the sign of zero, or up to rounding. */
export type Strictness = "bits" | "value" | "rounding";

/** Finds the first value outside the reference's error bound. */
export function compareResults(reference: Results, candidate: Results, strictness: Strictness): Comparison {
  let compared = 0;
  for (const [title, expected] of reference) {
    const actual = candidate.get(title);
    for (const field of expected.fields) {
      for (const offset of field.offsets) {
        const bound = expected.bounds?.[offset >> 2] ?? 0;
        if (bound === Infinity) continue;
        compared++;
        const bits = loadBits(expected.memory, offset, field.bitSize);
        if (actual && isEqual(field, bits, loadBits(actual.memory, offset, field.bitSize), bound, strictness)) continue;
        const where = `${field.name}, ${title}`;
        const difference = { where, expected: formatField(field, expected), actual: formatField(field, actual) };
        return { compared, difference };
      }
    }
  }
  return { compared, difference: undefined };
}

/** Records in `defined`, for each named output, whether any trial has given it a defined value. */
export function recordDefined(reference: Results, defined: Map<string, boolean>): void {
  for (const [title, { fields, bounds }] of reference) {
    if (title.startsWith("image") || title.startsWith("buffer")) continue;
    for (const { name, offsets } of fields) {
      defined.set(name, defined.get(name) || offsets.some((offset) => bounds?.[offset >> 2] !== Infinity));
    }
  }
}

function isEqual(field: Field, expected: Bits, actual: Bits, bound: number, strictness: Strictness): boolean {
  if (expected === actual) return true;
  const { kind, bitSize } = field;
  // An integer with an error bound holds the bits of a float.
  if ((kind !== "float" && bound === 0) || bitSize < 16) return false;
  const a = decodeFloat(expected, bitSize);
  const b = decodeFloat(actual, bitSize);
  if (Number.isNaN(a)) return Number.isNaN(b);
  if (bound === 0 && strictness === "bits") return false;
  const mayRound = strictness === "rounding" && Number.isFinite(a);
  return Math.abs(a - b) <= Math.abs(mayRound ? a * ROUNDING_TOLERANCE : bound);
}

function formatField({ kind, bitSize, offsets }: Field, result: Result | undefined): string {
  if (result === undefined) return "missing";
  const components = offsets.map((offset) => {
    if (result.bounds?.[offset >> 2] === Infinity) return "any";
    const value = decode(kind, loadBits(result.memory, offset, bitSize), bitSize);
    return kind === "bool" ? String(value !== 0) : formatNumber(value);
  });
  return formatVector(components);
}

export function formatNumber(value: number | bigint): string {
  if (Object.is(value, -0)) return "-0";
  if (typeof value === "bigint" || Number.isInteger(value) || Math.fround(value) !== value) return String(value);
  // The shortest decimal that rounds to the same float.
  const candidates = [6, 7, 8, 9].map((digits) => Number(value.toPrecision(digits)));
  return String(candidates.find((candidate) => Math.fround(candidate) === value));
}

export function formatVector(components: readonly string[]): string {
  return components.length === 1 ? components[0] : `(${components.join(", ")})`;
}
