/** Arithmetic shared by rows of the op table, as the GCN3 ISA reference defines it. */

export function countBits(a: number): number {
  let count = 0;
  for (let remainingBits = a; remainingBits !== 0; remainingBits &= remainingBits - 1) count++;
  return count;
}

export function reverseBits(a: number): number {
  let reversed = 0;
  for (let bit = 0; bit < 32; bit++) reversed |= ((a >>> bit) & 1) << (31 - bit);
  return reversed;
}

export function findLsb(a: number): number {
  return a === 0 ? -1 : 31 - Math.clz32(a & -a);
}

/** The bit index is counted from the MSB. */
export function findMsbReversed(a: number): number {
  return a === 0 ? -1 : Math.clz32(a);
}

/** The first bit, counted from the MSB, that differs from the sign bit. */
export function findMsbReversedSigned(a: number): number {
  return findMsbReversed(a < 0 ? ~a : a);
}

export function extractUnsigned(a: number, offset: number, width: number): number {
  return width >= 32 ? a >>> offset : (a >>> offset) & ((1 << width) - 1);
}

export function extractSigned(a: number, offset: number, width: number): number {
  if (width === 0) return 0;
  return offset + width >= 32 ? a >> offset : (a << (32 - offset - width)) >> (32 - width);
}

export function createBitMask(width: number, offset: number): number {
  return ((1 << width) - 1) << offset;
}

export function multiplyHighUnsigned(a: number, b: number): number {
  const low = Math.floor((a * (b & 0xffff)) / 0x10000);
  return Math.floor((a * (b >>> 16) + low) / 0x10000);
}

export function multiplyHighSigned(a: number, b: number): number {
  return multiplyHighUnsigned(a >>> 0, b >>> 0) - (a < 0 ? b : 0) - (b < 0 ? a : 0);
}

/** If one operand is NaN, returns the other. */
export function minNum(a: number, b: number): number {
  return Number.isNaN(a) ? b : Number.isNaN(b) ? a : Math.min(a, b);
}

export function maxNum(a: number, b: number): number {
  return Number.isNaN(a) ? b : Number.isNaN(b) ? a : Math.max(a, b);
}

export function getMedian(a: number, b: number, c: number): number {
  if (Number.isNaN(a) || Number.isNaN(b) || Number.isNaN(c)) return minNum(minNum(a, b), c);
  return Math.max(Math.min(a, b), Math.min(Math.max(a, b), c));
}

/** Rounds to float32 and flushes denormals to zero, as the shaders' float mode does. */
export function roundResult(a: number): number {
  const rounded = Math.fround(a);
  return Math.abs(rounded) < 2 ** -126 ? rounded * 0 : rounded;
}

/** The product is rounded before the sum. */
export function multiplyAdd(a: number, b: number, c: number): number {
  return roundResult(a * b) + c;
}

export function roundToEven(a: number): number {
  const rounded = Math.round(a);
  return Math.abs(a % 1) === 0.5 && rounded % 2 !== 0 ? rounded - 1 : rounded;
}

/** The result is always below 1. */
export function getFraction(a: number): number {
  return Math.min(a - Math.floor(a), 1 - 2 ** -24);
}

/** Truncates and saturates; a NaN gives 0. */
export function toInteger(a: number, min: number, max: number): number {
  return Number.isNaN(a) ? 0 : Math.trunc(Math.min(Math.max(a, min), max));
}

/** The exponent that scales a finite, non-zero number into [0.5, 1); otherwise 0. */
export function getExponent(a: number): number {
  return a === 0 || !Number.isFinite(a) ? 0 : Math.floor(Math.log2(Math.abs(a))) + 1;
}

export function ldexp(a: number, exponent: number): number {
  return a * 2 ** Math.min(Math.max(exponent, -400), 400);
}

/** The cube face index of a direction: +x, -x, +y, -y, +z, -z. The later axis wins ties. */
export function getCubeFace(x: number, y: number, z: number): number {
  if (Math.abs(z) >= Math.abs(x) && Math.abs(z) >= Math.abs(y)) return z < 0 ? 5 : 4;
  if (Math.abs(y) >= Math.abs(x)) return y < 0 ? 3 : 2;
  return x < 0 ? 1 : 0;
}
