import type { BinaryRow, Compute, OperandType } from "./row.ts";
import { binary, commutative, int, int32, lanewise, operand, uint, uint32, unary } from "./row.ts";

type Integer = number | bigint;

function clamp(value: Integer, low: Integer, high: Integer): Integer {
  return value < low ? low : value > high ? high : value;
}

function saturateSigned(bitSize: number, value: Integer): Integer {
  if (bitSize === 64) return clamp(value, -(2n ** 63n), 2n ** 63n - 1n);
  return clamp(value, -(2 ** (bitSize - 1)), 2 ** (bitSize - 1) - 1);
}

function saturateUnsigned(bitSize: number, value: Integer): Integer {
  return clamp(value, 0, bitSize === 64 ? 2n ** 64n - 1n : 2 ** bitSize - 1);
}

/** The upper half of `a * b`. `b` is split, because the full product does not fit in a double. */
function multiplyHigh(bitSize: number, a: number, b: number): number {
  if (bitSize < 32) return Math.floor((a * b) / 2 ** bitSize);
  const low = b & 0xffff;
  return Math.floor((a * ((b - low) / 0x10000) + Math.floor((a * low) / 0x10000)) / 0x10000);
}

/** A remainder with the divisor's sign. */
function computeModulo(a: number, b: number): number {
  if (!b) return 0;
  const remainder = a % b;
  return remainder && remainder < 0 !== b < 0 ? remainder + b : remainder;
}

function findMsb(value: Integer): number {
  if (typeof value === "number") return 31 - Math.clz32(value);
  return value === 0n ? -1 : value.toString(2).length - 1;
}

function countOnes(value: Integer): number {
  return value.toString(2).replaceAll("0", "").length;
}

function reverseBits(bitSize: number, value: Integer): bigint {
  return BigInt(`0b${[...value.toString(2).padStart(bitSize, "0")].reverse().join("")}`);
}

function getFieldMask(bits: number, offset: number): number {
  return (2 ** bits - 1) << offset;
}

/** Extracts `bits` bits at `offset`, with zero or sign extension. */
function extractField(value: number, offset: number, bits: number, signed: boolean): number {
  if (bits <= 0 || offset < 0 || offset >= 32) return 0;
  const width = Math.min(bits, 32 - offset);
  const leftAligned = value << (32 - width - offset);
  return signed ? leftAligned >> (32 - width) : leftAligned >>> (32 - width);
}

function createFieldExtract(signed: boolean, mask = -1): Compute {
  return (_, a, offset, bits) => extractField(a, offset & mask, bits & mask, signed);
}

function extractOp(type: OperandType, width: 8 | 16): BinaryRow {
  const signed = type.kind === "int";
  const extend = signed ? BigInt.asIntN : BigInt.asUintN;
  return binary(type, (_, a, index) => extractField(a, index * width, width, signed), {
    wide: (_, a, index) => extend(width, a >> (BigInt.asUintN(3, index) * BigInt(width))),
  });
}

function rotateLeft(bitSize: number, value: Integer, count: Integer): bigint {
  const amount = BigInt(count) & BigInt(bitSize - 1);
  return (BigInt(value) << amount) | (BigInt(value) >> (BigInt(bitSize) - amount));
}

const divide = (_: number, a: number, b: number): number => (b ? Math.trunc(a / b) : 0);
const wideDivide = { wide: (_: number, a: bigint, b: bigint): bigint => (b ? a / b : 0n) };
const wideHigh = { ...commutative, wide: (_: number, a: bigint, b: bigint): bigint => (a * b) >> 64n };
const wideShiftLeft = { wide: (_: number, a: bigint, b: bigint): bigint => a << (b & 63n) };
const wideShiftRight = { wide: (_: number, a: bigint, b: bigint): bigint => a >> (b & 63n) };
const min = (_: number, a: Integer, b: Integer): Integer => clamp(a, -Infinity, b);
const max = (_: number, a: Integer, b: Integer): Integer => clamp(a, b, Infinity);
const multiplyWide = (_: number, a: number, b: number): bigint => BigInt(a) * BigInt(b);
const insertMasked: Compute = (_, mask, insert, base) => ((insert << findMsb(mask & -mask)) & mask) | (base & ~mask);

/** Division by zero gives 0, and a shift's count wraps at the value's bit size. */
export const integerOps = {
  ineg: unary(int, (_, a) => -a),
  iabs: unary(int, (_, a) => (a < 0 ? -a : a)),
  isign: unary(int, (_, a) => Math.sign(Number(a))),
  inot: unary(int, (_, a) => ~a),

  iadd: binary(int, (_, a, b) => a + b, commutative),
  isub: binary(int, (_, a, b) => a - b),
  imul: binary(int, (_, a, b) => Math.imul(a, b), { ...commutative, wide: (_, a, b) => a * b }),
  imul_high: binary(int, multiplyHigh, wideHigh),
  umul_high: binary(uint, multiplyHigh, wideHigh),
  imul_32x16: binary(int32, (_, a, b) => Math.imul(a, (b << 16) >> 16)),
  umul_32x16: binary(uint32, (_, a, b) => Math.imul(a, b & 0xffff)),
  imul24: binary(int32, (_, a, b) => Math.imul((a << 8) >> 8, (b << 8) >> 8), commutative),
  umul24: binary(uint32, (_, a, b) => Math.imul(a & 0xffffff, b & 0xffffff), commutative),
  imul_2x32_64: lanewise(operand("int", 64), [int32, int32], multiplyWide, commutative),
  umul_2x32_64: lanewise(operand("uint", 64), [uint32, uint32], multiplyWide, commutative),
  idiv: binary(int, divide, wideDivide),
  udiv: binary(uint, divide, wideDivide),
  irem: binary(int, (_, a, b) => (b ? a % b : 0)),
  imod: binary(int, (_, a, b) => computeModulo(a, b)),
  umod: binary(uint, (_, a, b) => computeModulo(a, b)),
  imin: binary(int, min, commutative),
  imax: binary(int, max, commutative),
  umin: binary(uint, min, commutative),
  umax: binary(uint, max, commutative),
  iadd_sat: binary(int, (bitSize, a, b) => saturateSigned(bitSize, a + b), commutative),
  isub_sat: binary(int, (bitSize, a, b) => saturateSigned(bitSize, a - b)),
  uadd_sat: binary(uint, (bitSize, a, b) => saturateUnsigned(bitSize, a + b), commutative),
  usub_sat: binary(uint, (bitSize, a, b) => saturateUnsigned(bitSize, a - b)),
  uadd_carry: binary(uint, (bitSize, a, b) => a + b >= 2 ** bitSize, commutative),
  usub_borrow: binary(uint, (_, a, b) => a < b),

  iand: binary(uint, (_, a, b) => a & b, commutative),
  ior: binary(uint, (_, a, b) => a | b, commutative),
  ixor: binary(uint, (_, a, b) => a ^ b, commutative),
  ishl: lanewise(int, [int, uint32], (bitSize, a, b) => a << (b & (bitSize - 1)), wideShiftLeft),
  ishr: lanewise(int, [int, uint32], (bitSize, a, b) => a >> (b & (bitSize - 1)), wideShiftRight),
  ushr: lanewise(uint, [uint, uint32], (bitSize, a, b) => a >>> (b & (bitSize - 1)), wideShiftRight),
  urol: lanewise(uint, [uint, uint32], (bitSize, a, b) => rotateLeft(bitSize, a, b)),
  uror: lanewise(uint, [uint, uint32], (bitSize, a, b) => rotateLeft(bitSize, a, -b)),

  bit_count: lanewise(uint32, [uint], (_, a) => countOnes(a)),
  bitfield_reverse: unary(uint, reverseBits),
  find_lsb: lanewise(int32, [int], (_, a) => findMsb(a & -a)),
  ufind_msb: lanewise(int32, [uint], (_, a) => findMsb(a)),
  ifind_msb: lanewise(int32, [int], (_, a) => findMsb(a < 0 ? ~a : a)),
  uclz: unary(uint32, (_, a) => Math.clz32(a)),
  extract_u8: extractOp(uint, 8),
  extract_i8: extractOp(int, 8),
  extract_u16: extractOp(uint, 16),
  extract_i16: extractOp(int, 16),

  /** bfm, ubfe and ibfe take offsets and widths modulo 32, as hardware does. */
  bfm: binary(uint32, (_, bits, offset) => getFieldMask(bits & 31, offset & 31)),
  ubfe: lanewise(uint32, [uint32, uint32, uint32], createFieldExtract(false, 31)),
  ibfe: lanewise(int32, [int32, uint32, uint32], createFieldExtract(true, 31)),
  bfi: lanewise(uint32, [uint32, uint32, uint32], insertMasked),
  bitfield_select: lanewise(uint, [uint, uint, uint], (_, mask, insert, base) => (mask & insert) | (~mask & base)),

  /** The next three follow GLSL: a width of 32 is allowed, and an out-of-range field is undefined. */
  ubitfield_extract: lanewise(uint32, [uint32, int32, int32], createFieldExtract(false)),
  ibitfield_extract: lanewise(int32, [int32, int32, int32], createFieldExtract(true)),
  bitfield_insert: lanewise(uint32, [uint32, uint32, int32, int32], (_, base, insert, offset, bits) => {
    if (bits === 0) return base;
    if (offset < 0 || bits < 0 || offset + bits > 32) return 0;
    return (base & ~getFieldMask(bits, offset)) | ((insert << offset) & getFieldMask(bits, offset));
  }),
};
