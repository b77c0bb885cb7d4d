/** The text form of constants. The hexadecimal bits define the value; floats and decimals are only annotations. */

import type { ConstInstr } from "./instr.ts";
import { intrinsics } from "./intrinsics.ts";
import { type Bits, decodeFloat, decodeInt } from "./numbers.ts";
import { ops } from "./ops/index.ts";
import type { Src } from "./src.ts";
import { baseTypes, getChildType, type NumberKind, type Type } from "./types.ts";
import type { Constant } from "./variable.ts";

const FLOAT_TEX_SOURCES = ["coord", "projector", "comparator", "bias", "lod", "min_lod", "ddx", "ddy"];

/** The operand text of a `load_const`. */
export function formatLoadConst(instr: ConstInstr): string {
  const { values, bitSize } = instr;
  if (bitSize === 1) return `(${values.map((bits) => formatBits(bits, 1)).join(", ")})`;

  let asFloat = false;
  let asInteger = false;
  for (let use = instr.firstUse; use !== null; use = use.nextUse) {
    const kind = getUseKind(use);
    if (kind === "float") asFloat = true;
    else if (kind !== null) asInteger = true;
  }
  const representations = [values.map((bits) => formatBits(bits, bitSize))];
  if (bitSize > 8 && (asFloat || !asInteger)) representations.push(values.map((bits) => formatFloat(bits, bitSize)));
  if (asInteger || !asFloat) {
    const signed = values.map((bits) => decodeInt(bits, bitSize));
    if (signed.some((value) => value < 0)) representations.push(signed.map(String));
    if (values.some((bits) => bits > 9)) representations.push(values.map(String));
  }
  return `(${representations.map((representation) => representation.join(", ")).join(values.length === 1 ? " = " : ") = (")})`;
}

/** The value of a constant source, formatted as the type that its user reads. */
export function formatConstantUse(use: Src, { values, bitSize }: ConstInstr): string {
  const asFloat = bitSize > 8 && getUseKind(use) === "float";
  const format = (bits: Bits): string => {
    if (bitSize === 1) return formatBits(bits, 1);
    return asFloat ? formatFloat(bits, bitSize) : `0x${bits.toString(16)}`;
  };
  return values.map(format).join(", ");
}

/** A variable's initializer. A float is printed in decimal only if that round-trips. */
export function formatInitializer({ values, elements }: Constant, type: Type): string {
  if (type.kind === "struct" || type.kind === "array" || type.kind === "matrix") {
    return `{ ${elements.map((element, index) => formatInitializer(element, getChildType(type, index))).join(", ")} }`;
  }
  const format = (bits: Bits): string => {
    const value = baseTypes[type.base].kind === "float" ? decodeFloat(bits, type.bitSize) : Number.NaN;
    const isExact = Number.isFinite(value) && Number(value.toFixed(6)) === value;
    return isExact ? formatFloat(bits, type.bitSize) : formatBits(bits, type.bitSize);
  };
  return `{ ${values.map(format).join(", ")} }`;
}

function formatBits(bits: Bits, bitSize: number): string {
  if (bitSize === 1) return bits ? "true" : "false";
  return `0x${bits.toString(16).padStart(bitSize / 4, "0")}`;
}

function formatFloat(bits: Bits, bitSize: number): string {
  const value = decodeFloat(bitSize === 64 ? BigInt(bits) : Number(bits), bitSize);
  if (Number.isNaN(value)) return decodeInt(bits, bitSize) < 0 ? "-nan" : "nan";
  if (!Number.isFinite(value)) return value < 0 ? "-inf" : "inf";
  return Object.is(value, -0) ? "-0.000000" : value.toFixed(6);
}

/** The type that a use reads, or null if the user only copies the bits. */
function getUseKind(use: Src): NumberKind | null {
  const user = use.user;
  if (user.kind === "alu") {
    const isSelect = user.op === ops.bcsel || user.op === ops.b32csel;
    const isCopy = user.op.isVec || user.op === ops.mov || (isSelect && user.srcs[0] !== use);
    return isCopy ? null : (user.op.inputs[user.srcs.indexOf(use)]?.kind ?? null);
  }
  if (user.kind === "tex") {
    const takesFloats = user.op !== "txf" && user.op !== "txf_ms" && user.op !== "txs";
    return takesFloats && FLOAT_TEX_SOURCES.includes(user.attrs.srcTypes[user.srcs.indexOf(use)]) ? "float" : "int";
  }
  if (user.kind === "deref") return "int";
  if (user.kind !== "intrinsic") return null;
  if (user.op === intrinsics.store_deref) {
    const target = user.srcs[0].def;
    return target.kind === "deref" ? baseTypes[target.type.base].kind : null;
  }
  if (user.op.srcs[user.srcs.indexOf(use)] !== 0) return "int";
  return user.attrs.valueType.startsWith("float") ? "float" : null;
}
