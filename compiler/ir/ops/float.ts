import { decodeFloat, encodeFloat, roundFloat, roundHalfToEven } from "../numbers.ts";
import { VECTOR_SIZES } from "../types.ts";
import type { BinaryRow, Combine, Compute } from "./row.ts";
import { binary, commutative, family, float, float32, horizontal, int32, lanewise, operand, unary } from "./row.ts";

/** Returns the other operand if one is NaN, and orders -0 below +0. */
function fmin(a: number, b: number): number {
  return Number.isNaN(a) ? b : Number.isNaN(b) ? a : Math.min(a, b);
}

function fmax(a: number, b: number): number {
  return Number.isNaN(a) ? b : Number.isNaN(b) ? a : Math.max(a, b);
}

/** The exact rounding error of `sum = a + b`. */
function getAdditionError(a: number, b: number, sum: number): number {
  const roundedB = sum - a;
  return a - (sum - roundedB) + (b - roundedB);
}

/** The rounding error of `product = a * b`, computed by splitting each factor into high and low halves. */
function getProductError(a: number, b: number, product: number): number {
  const splitter = 2 ** 27 + 1;
  const aHigh = splitter * a - (splitter * a - a);
  const bHigh = splitter * b - (splitter * b - b);
  return aHigh * bHigh - product + aHigh * (b - bHigh) + (a - aHigh) * bHigh + (a - aHigh) * (b - bHigh);
}

/** `a * b + c`, such that rounding the result to `bitSize` rounds only once. */
export function fusedMultiplyAdd(bitSize: number, a: number, b: number, c: number): number {
  const product = a * b;
  const sum = product + c;
  const error = getAdditionError(product, c, sum) + (bitSize === 64 ? getProductError(a, b, product) : 0);
  if (error === 0 || !Number.isFinite(error)) return sum;
  // For 16 and 32 bits, an offset of one ulp toward the exact value resolves a false tie without crossing a real tie.
  if (bitSize === 64) return sum + error;
  const ulpOffset = Math.sign(error) * Math.abs(sum) * Number.EPSILON;
  const isTie = roundFloat(sum - ulpOffset, bitSize) !== roundFloat(sum + ulpOffset, bitSize) && hasShortFraction(sum);
  return isTie ? sum + ulpOffset : sum;
}

function hasShortFraction(value: number): boolean {
  return ((encodeFloat(value, 64) as bigint) & 0xfffffffn) === 0n;
}

function getBinaryExponent(value: number): number {
  if (value === 0 || !Number.isFinite(value)) return 0;
  const biased = Number(((encodeFloat(value, 64) as bigint) >> 52n) & 0x7ffn);
  return biased === 0 ? getBinaryExponent(value * 2 ** 64) - 64 : biased - 1022;
}

function ldexp(value: number, exponent: number): number {
  const clamped = Math.max(-2200, Math.min(2200, exponent));
  const exponentThird = Math.trunc(clamped / 3);
  return value * 2 ** exponentThird * 2 ** exponentThird * 2 ** (clamped - 2 * exponentThird);
}

function flushDenormal(bitSize: number, value: number): number {
  const smallestNormal = 2 ** (bitSize === 64 ? -1022 : bitSize === 32 ? -126 : -14);
  return Math.abs(value) < smallestNormal ? value * 0 : value;
}

function nextAfter(bitSize: number, from: number, to: number): number {
  if (Number.isNaN(from) || Number.isNaN(to) || from === to) return Number.isNaN(from) ? from : to;
  const step = from === 0 || from < to === from > 0 ? 1 : -1;
  const bits = encodeFloat(Math.abs(from), bitSize);
  const magnitude = decodeFloat(typeof bits === "bigint" ? bits + BigInt(step) : bits + step, bitSize);
  return (from === 0 ? to : from) < 0 ? -magnitude : magnitude;
}

/** `a - b * round(a / b)`, with each operation rounded to `bitSize` as on a GPU. */
function computeRemainder(bitSize: number, a: number, b: number, round: (value: number) => number): number {
  return a - roundFloat(b * round(roundFloat(a / b, bitSize)), bitSize);
}

function dot(bitSize: number, a: number[], b: number[]): number {
  let sum = roundFloat(a[0] * b[0], bitSize);
  for (let i = 1; i < a.length; i++) sum = roundFloat(sum + roundFloat(a[i] * b[i], bitSize), bitSize);
  return sum;
}

const ffmaz: Compute = (_, a, b, c) => (a === 0 || b === 0 ? 0 + c : fusedMultiplyAdd(32, a, b, c));
const flrp: Compute = (size, a, b, t) => roundFloat(a * roundFloat(1 - t, size), size) + roundFloat(b * t, size);
const floatVector = (components: number): typeof float => operand("float", 0, components);

function dotProduct(size: number, resultCount: number): BinaryRow {
  const combine: Combine = (bitSize, a, b) => new Array(resultCount).fill(dot(bitSize, a, b));
  return horizontal(floatVector(resultCount), [floatVector(size), floatVector(size)], combine, commutative);
}

export const floatOps = {
  fneg: unary(float, (_, a) => -a),
  fabs: unary(float, (_, a) => Math.abs(a)),
  fsat: unary(float, (_, a) => (a > 0 ? Math.min(a, 1) : 0)),
  fsign: unary(float, (_, a) => (Number.isNaN(a) ? 0 : Math.sign(a))),
  frcp: unary(float, (_, a) => 1 / a),
  frsq: unary(float, (_, a) => 1 / Math.sqrt(a)),
  fsqrt: unary(float, (_, a) => Math.sqrt(a)),
  fexp2: unary(float, (_, a) => 2 ** a),
  flog2: unary(float, (_, a) => Math.log2(a)),
  fsin: unary(float, (_, a) => Math.sin(a)),
  fcos: unary(float, (_, a) => Math.cos(a)),
  /** fsin_amd and fcos_amd take the angle in revolutions. */
  fsin_amd: unary(float, (_, a) => Math.sin(2 * Math.PI * (a % 1))),
  fcos_amd: unary(float, (_, a) => Math.cos(2 * Math.PI * (a % 1))),
  ftrunc: unary(float, (_, a) => Math.trunc(a)),
  fceil: unary(float, (_, a) => Math.ceil(a)),
  ffloor: unary(float, (_, a) => Math.floor(a)),
  ffract: unary(float, (_, a) => a - Math.floor(a)),
  fround_even: unary(float, (_, a) => roundHalfToEven(a)),
  fquantize2f16: unary(float, (_, a) => (Math.abs(a) < 2 ** -14 ? a * 0 : Math.f16round(a))),
  frexp_sig: unary(float, (_, a) => ldexp(a, -getBinaryExponent(a))),
  frexp_exp: lanewise(int32, [float], (_, a) => getBinaryExponent(a)),

  fadd: binary(float, (_, a, b) => a + b, commutative),
  fsub: binary(float, (_, a, b) => a - b),
  fmul: binary(float, (_, a, b) => a * b, commutative),
  /** Zero times anything is +0, even an infinity or a NaN. */
  fmulz: binary(float32, (_, a, b) => (a === 0 || b === 0 ? 0 : a * b), commutative),
  fdiv: binary(float, (_, a, b) => a / b),
  fmod: binary(float, (bitSize, a, b) => computeRemainder(bitSize, a, b, Math.floor)),
  frem: binary(float, (bitSize, a, b) => computeRemainder(bitSize, a, b, Math.trunc)),
  fmin: binary(float, (_, a, b) => fmin(a, b), commutative),
  fmax: binary(float, (_, a, b) => fmax(a, b), commutative),
  fpow: binary(float, (_, a, b) => (a === 1 ? 1 : a ** b)),
  nextafter: binary(float, nextAfter),
  ldexp: lanewise(float, [float, int32], (bitSize, a, b) => flushDenormal(bitSize, ldexp(a, b))),

  ffma: lanewise(float, [float, float, float], fusedMultiplyAdd, commutative),
  ffmaz: lanewise(float32, [float32, float32, float32], ffmaz, commutative),
  flrp: lanewise(float, [float, float, float], flrp),

  ...family("fdot", VECTOR_SIZES, (size) => dotProduct(size, 1)),
  ...family("fdot", [2, 3, 4], (size) => dotProduct(size, 4), "_replicated"),
  fdph: horizontal(floatVector(1), [floatVector(3), floatVector(4)], (bitSize, a, b) => [dot(bitSize, [...a, 1], b)]),
};
