/** Operands of EU instructions. They are immutable, so instructions share them freely. */
import { floatToBits } from "../../../ir/numbers.ts";
import type { BitSize, NumberKind } from "../../../ir/types.ts";

export interface RegType {
  /** The name in Mesa's syntax. */
  readonly name: string;
  /** Bytes in an element. */
  readonly size: number;
  readonly isFloat: boolean;
  readonly isSigned: boolean;
}

function defineType(name: string, size: number, isFloat: boolean, isSigned: boolean): RegType {
  return { name, size, isFloat, isSigned };
}

export const F = defineType("F", 4, true, true);
export const D = defineType("D", 4, false, true);
export const UD = defineType("UD", 4, false, false);
export const W = defineType("W", 2, false, true);
export const UW = defineType("UW", 2, false, false);
export const B = defineType("B", 1, false, true);
export const UB = defineType("UB", 1, false, false);
export const HF = defineType("HF", 2, true, true);
export const DF = defineType("DF", 8, true, true);
export const Q = defineType("Q", 8, false, true);
export const UQ = defineType("UQ", 8, false, false);
/** An immediate of eight signed 4-bit integers. */
export const V = defineType("V", 2, false, true);
/** An immediate of four 8-bit floats. */
export const VF = defineType("VF", 4, true, true);

const INTEGER_TYPES = { 8: B, 16: W, 32: D, 64: Q };
const TYPES_BY_KIND: Record<NumberKind, Partial<Record<BitSize, RegType>>> = {
  float: { 16: HF, 32: F, 64: DF },
  int: INTEGER_TYPES,
  uint: { 8: UB, 16: UW, 32: UD, 64: UQ },
  bool: INTEGER_TYPES,
};

/** The type that holds a NIR value. A 1-bit value takes 32 bits. `device.types` says whether a GPU has the type. */
export function getRegType(kind: NumberKind, bitSize: BitSize): RegType {
  const type = TYPES_BY_KIND[kind][bitSize === 1 ? 32 : bitSize];
  if (type === undefined) throw new RangeError(`No register type for kind=${kind}, bitSize=${bitSize}`);
  return type;
}

/** The unit of register numbers and message lengths. A GRF is a whole number of these. */
export const REG_BYTES = 32;

// Registers of all files share one numbering, so a pass needs only one table indexed by register.
export const GRF_COUNT = 128;
export const FIRST_MRF = 128;
export const ACCUMULATOR = 152;
export const ADDRESS = 153;
/** f0 and f1, as an operand. Flag reads and writes are otherwise tracked as byte masks. */
export const FLAGS = 155;
export const FIRST_VIRTUAL = 160;
/** The numbers of operands without storage. */
const NULL_NR = -1;
export const IMMEDIATE = -2;
/** The general register at the byte address in a0.0. */
export const INDIRECT = -3;

export const NEGATE = 1;
export const ABS = 2;

/** The identity swizzle: two bits per channel, x lowest. */
export const XYZW = 0b11100100;

export function packSwizzle(x: number, y: number, z: number, w: number): number {
  return x | (y << 2) | (z << 4) | (w << 6);
}

/** `<vstride,width,_>`: lane `i` is element `(i / width) * vstride + (i % width) * stride`. */
export interface Region {
  readonly vstride: number;
  readonly width: number;
}

export class Reg {
  /** The register of the first element, or NULL_NR, IMMEDIATE or INDIRECT. */
  readonly nr: number;
  /** The byte offset within register `nr`. */
  readonly offset: number;
  readonly type: RegType;
  /** Elements from one lane to the next. 0 reads one value in every lane. */
  readonly stride: number;
  /** NEGATE and ABS. */
  readonly modifiers: number;
  /** Null when the lanes are evenly spaced. */
  readonly region: Region | null;
  /** In Align16 mode, the source swizzle within each group of four channels. */
  readonly swizzle: number;
  /** An immediate's bits, and the upper half of a 64-bit one. */
  readonly bits: number;
  readonly highBits: number;

  constructor(
    nr: number,
    offset: number,
    type: RegType,
    stride: number,
    modifiers: number,
    region: Region | null,
    swizzle: number,
    bits: number,
    highBits: number,
  ) {
    this.nr = nr;
    this.offset = offset;
    this.type = type;
    this.stride = stride;
    this.modifiers = modifiers;
    this.region = region;
    this.swizzle = swizzle;
    this.bits = bits;
    this.highBits = highBits;
  }

  get isNull(): boolean {
    return this.nr === NULL_NR;
  }

  get isImmediate(): boolean {
    return this.nr === IMMEDIATE;
  }

  get isVirtual(): boolean {
    return this.nr >= FIRST_VIRTUAL;
  }

  /** A hardware general register: before allocation, part of the thread's payload. */
  get isFixed(): boolean {
    return this.nr >= 0 && this.nr < GRF_COUNT;
  }

  get isMessage(): boolean {
    return this.nr >= FIRST_MRF && this.nr < ACCUMULATOR;
  }

  /** Whether every lane reads the same value. */
  get isUniform(): boolean {
    return this.stride === 0 && this.region === null;
  }

  /** Whole registers of packed, unmodified elements, which a message can use directly. */
  get isPlain(): boolean {
    return this.isPacked && this.modifiers === 0;
  }

  /** Whole registers with consecutive elements in consecutive lanes. */
  get isPacked(): boolean {
    return this.nr >= 0 && this.offset === 0 && this.stride === 1 && this.region === null && this.swizzle === XYZW;
  }

  retype(type: RegType): Reg {
    if (type === this.type) return this;
    return new Reg(this.nr, this.offset, type, this.stride, this.modifiers, this.region, this.swizzle, this.bits, 0);
  }

  /** The same type, region and modifiers on register `nr`. */
  at(nr: number, offset: number = this.offset): Reg {
    return new Reg(nr, offset, this.type, this.stride, this.modifiers, this.region, this.swizzle, 0, 0);
  }

  plusBytes(bytes: number): Reg {
    if (bytes === 0 || this.nr < 0) return this;
    const byteOffset = this.offset + bytes;
    return this.at(this.nr + (byteOffset >> 5), byteOffset & 31);
  }

  /** The operand offset to start at `lane`. */
  fromLane(lane: number): Reg {
    return this.plusBytes(this.byteOfLane(lane));
  }

  /** The byte offset of the element of `lane` from that of lane 0, before any swizzle. */
  byteOfLane(lane: number): number {
    const { region } = this;
    if (region === null) return lane * this.stride * this.type.size;
    return (Math.floor(lane / region.width) * region.vstride + (lane % region.width) * this.stride) * this.type.size;
  }

  /** The number of registers that the region spans at an execution size of `lanes`. */
  span(lanes: number): number {
    const { size } = this.type;
    const last = this.region === null ? (lanes - 1) * this.stride * size : this.byteOfLane(lanes - 1);
    return (this.offset + last + size + 31) >> 5;
  }

  /** Element `index`, read by every lane. */
  element(index: number): Reg {
    if (this.nr < 0) return this;
    const byteOffset = this.offset + index * this.type.size;
    return new Reg(this.nr + (byteOffset >> 5), byteOffset & 31, this.type, 0, this.modifiers, null, XYZW, 0, 0);
  }

  /** Subelement `index` of each element, as the narrower `type` (Mesa's `subscript`). */
  piece(type: RegType, index: number): Reg {
    const stride = (this.stride * this.type.size) / type.size;
    return new Reg(this.nr, this.offset + index * type.size, type, stride, 0, null, XYZW, 0, 0);
  }

  withRegion(stride: number, region: Region | null = null): Reg {
    return new Reg(this.nr, this.offset, this.type, stride, this.modifiers, region, this.swizzle, 0, 0);
  }

  withSwizzle(swizzle: number): Reg {
    return new Reg(this.nr, this.offset, this.type, this.stride, this.modifiers, this.region, swizzle, 0, 0);
  }

  withModifiers(modifiers: number): Reg {
    if (modifiers === this.modifiers) return this;
    return new Reg(this.nr, this.offset, this.type, this.stride, modifiers, this.region, this.swizzle, 0, 0);
  }

  /** Arithmetic negation. An immediate has no modifiers, so its value changes. */
  negated(): Reg {
    if (!this.isImmediate) return this.withModifiers(this.modifiers ^ NEGATE);
    return immediate(this.type, this.type.isFloat ? this.bits ^ (this.type === VF ? 0x80808080 : 1 << 31) : -this.bits);
  }

  absolute(): Reg {
    if (!this.isImmediate) return this.withModifiers(ABS);
    if (this.type.isFloat) return immediate(this.type, this.bits & (this.type === VF ? 0x7f7f7f7f : 0x7fffffff));
    return this.type.isSigned ? immediate(this.type, Math.abs(this.bits)) : this;
  }

  /** This operand with `modifiers` applied after its own. */
  modifiedBy(modifiers: number): Reg {
    const magnitude = modifiers & ABS ? this.absolute() : this;
    return modifiers & NEGATE ? magnitude.negated() : magnitude;
  }

  equals(other: Reg): boolean {
    if (this.nr !== other.nr || this.offset !== other.offset || this.stride !== other.stride) return false;
    if (this.type !== other.type || this.bits !== other.bits || this.highBits !== other.highBits) return false;
    return this.modifiers === other.modifiers && this.region === other.region && this.swizzle === other.swizzle;
  }
}

/** Packed elements, from the start of register `nr`. */
export function register(nr: number, type: RegType): Reg {
  return new Reg(nr, 0, type, 1, 0, null, XYZW, 0, 0);
}

export function immediate(type: RegType, bits: number, highBits = 0): Reg {
  return new Reg(IMMEDIATE, 0, type, 0, 0, null, XYZW, bits | 0, highBits);
}

export function immF(value: number): Reg {
  return immediate(F, floatToBits(value));
}

export function immD(value: number): Reg {
  return immediate(D, value);
}

export function immUD(value: number): Reg {
  return immediate(UD, value);
}

/** Decodes an 8-bit element of a VF immediate: a sign, 3 bits of exponent and 4 of fraction. */
export function vfToFloat(byte: number): number {
  const magnitude = (byte & 0x7f) === 0 ? 0 : (1 + (byte & 15) / 16) * 2 ** (((byte >> 4) & 7) - 3);
  return byte & 0x80 ? -magnitude : magnitude;
}

/** The VF element for a float's bits, or -1 if there is none. */
export function bitsToVf(bits: number): number {
  const sign = (bits >>> 24) & 0x80;
  if ((bits & 0x7fffffff) === 0) return sign;
  const magnitude = ((bits & 0x7fffffff) >>> 19) - (124 << 4);
  return (bits & 0x7ffff) === 0 && magnitude > 0 && magnitude < 128 ? sign | magnitude : -1;
}

/** A VF immediate of up to four values, each of which `encode` can represent. */
export function immVF(values: readonly number[], encode = bitsToVf): Reg {
  const bits = values.reduce((packed, value, index) => packed | (encode(value) << (8 * index)), 0);
  return immediate(VF, bits);
}

export const NULL = register(NULL_NR, UD);
const NULL_F = NULL.retype(F);
export const NULL_D = NULL.retype(D);

export function nullReg(type: RegType): Reg {
  return type === F ? NULL_F : type === D ? NULL_D : NULL.retype(type);
}

/** A 16-bit flag subregister as an operand: 0 is f0.0 and 3 is f1.1. */
export function flagReg(subregister: number, type: RegType = UW): Reg {
  return new Reg(FLAGS, subregister * 2, type, 0, 0, null, XYZW, 0, 0);
}

/** Whether `aCount` registers starting at `a` overlap `bCount` registers starting at `b`. */
export function regsOverlap(a: Reg, aCount: number, b: Reg, bCount: number): boolean {
  return a.nr >= 0 && b.nr >= 0 && a.nr < b.nr + bCount && b.nr < a.nr + aCount;
}
