import type { NumberKind } from "./types.ts";

/** One component's raw bits: an unsigned number up to 32 bits wide, or an unsigned bigint for 64. */
export type Bits = number | bigint;

const scratch = new ArrayBuffer(8);
const asFloat16 = new Float16Array(scratch);
const asUint16 = new Uint16Array(scratch);
const asFloat32 = new Float32Array(scratch);
const asUint32 = new Uint32Array(scratch);
const asFloat64 = new Float64Array(scratch);
const asUint64 = new BigUint64Array(scratch);

export function floatToBits(value: number): number {
  asFloat32[0] = value;
  return asUint32[0];
}

export function bitsToFloat(bits: number): number {
  asUint32[0] = bits;
  return asFloat32[0];
}

export function roundHalfToEven(value: number): number {
  const rounded = Math.round(value);
  const even = rounded - value === 0.5 && rounded % 2 !== 0 ? rounded - 1 : rounded;
  return even === 0 && value < 0 ? -0 : even;
}

export function bitsToHalf(bits: number): number {
  asUint16[0] = bits;
  return asFloat16[0];
}

/** Rounds to binary16, to nearest even. Every NaN gets the same bits. */
export function halfToBits(value: number): number {
  if (Number.isNaN(value)) return 0x7e00;
  asFloat16[0] = value;
  return asUint16[0];
}

/** Rounds to binary16, toward zero. */
export function halfToBitsRtz(value: number): number {
  const bits = halfToBits(value);
  return Math.abs(bitsToHalf(bits)) > Math.abs(value) ? bits - 1 : bits;
}

export function decodeFloat(bits: Bits, bitSize: number): number {
  if (bitSize === 32) return bitsToFloat(bits as number);
  if (bitSize !== 64) return bitsToHalf(bits as number);
  asUint64[0] = bits as bigint;
  return asFloat64[0];
}

export function encodeFloat(value: number, bitSize: number): Bits {
  if (bitSize === 32) return floatToBits(value);
  if (bitSize !== 64) return halfToBits(value);
  asFloat64[0] = value;
  return asUint64[0];
}

/** Rounds `value` to the nearest float of `bitSize` bits. */
export function roundFloat(value: number, bitSize: number): number {
  if (bitSize === 32) return Math.fround(value);
  return bitSize === 64 ? value : Math.f16round(value);
}

/** The signed value of an integer's bits. A 1-bit true is -1. */
export function decodeInt(bits: Bits, bitSize: number): number | bigint {
  if (bitSize === 64) return BigInt.asIntN(64, bits as bigint);
  return ((bits as number) << (32 - bitSize)) >> (32 - bitSize);
}

/** Wraps an integer to a bit size. */
export function encodeInt(value: number | bigint, bitSize: number): Bits {
  if (bitSize === 64) return BigInt.asUintN(64, BigInt(value));
  const low = typeof value === "bigint" ? Number(BigInt.asUintN(32, value)) : value >>> 0;
  return bitSize === 32 ? low : low & ((1 << bitSize) - 1);
}

/** Interprets `bits` as a value of `kind`. Booleans decode to 0 or 1. */
export function decode(kind: NumberKind, bits: Bits, bitSize: number): number | bigint {
  if (kind === "float") return decodeFloat(bits, bitSize);
  if (kind === "int") return decodeInt(bits, bitSize);
  return kind === "uint" ? bits : Number(Number(bits) !== 0);
}

/** The bits of a value of `kind`. A true boolean is all ones. */
export function encode(kind: NumberKind, value: number | bigint | boolean, bitSize: number): Bits {
  if (kind === "float") return encodeFloat(Number(value), bitSize);
  if (kind === "bool") return encodeInt(value ? -1 : 0, bitSize);
  return encodeInt(typeof value === "boolean" ? Number(value) : value, bitSize);
}
