import { Memory } from "../../../device/memory.ts";
import { bitsToFloat, bitsToHalf, halfToBits } from "../../../ir/numbers.ts";
import {
  ABS,
  ADDRESS,
  B,
  D,
  F,
  FIRST_VIRTUAL,
  HF,
  INDIRECT,
  NEGATE,
  REG_BYTES,
  type Reg,
  type RegType,
  UB,
  UD,
  UW,
  V,
  VF,
  vfToFloat,
  W,
} from "../ir/reg.ts";

/** An operand with each lane's element index in the register file, or each lane's value for an immediate. */
export class Operand {
  readonly elements: Int32Array;
  readonly constants: Float64Array | null = null;
  readonly reg: Reg;

  constructor(reg: Reg, laneCount: number, isAlign16: boolean) {
    this.reg = reg;
    const first = Math.max(0, reg.nr) * REG_BYTES + reg.offset;
    this.elements = new Int32Array(laneCount);
    for (let lane = 0; lane < laneCount; lane++) {
      const source = isAlign16 ? (lane & ~3) | ((reg.swizzle >> (2 * (lane & 3))) & 3) : lane;
      this.elements[lane] = (first + reg.byteOfLane(source)) / reg.type.size;
    }
    if (reg.isImmediate) this.constants = Float64Array.from(this.elements, (_, lane) => decodeImmediate(reg, lane));
  }
}

function decodeImmediate({ type, bits }: Reg, lane: number): number {
  if (type === F) return bitsToFloat(bits);
  if (type === VF) return vfToFloat((bits >> (8 * (lane & 3))) & 255);
  if (type === V) return (bits << (28 - 4 * (lane & 7))) >> 28;
  return type === UD ? bits >>> 0 : bits;
}

/** The initial register contents, which expose reads of unwritten registers. */
const POISON = 0x5eadbeef;

type View = Float32Array | Int32Array | Uint32Array | Int16Array | Uint16Array | Int8Array | Uint8Array;

/** All register files of one thread, indexed by register number. */
export class RegisterState extends Memory {
  readonly u16: Uint16Array;
  private readonly views = new Map<RegType, View>();

  constructor() {
    super(FIRST_VIRTUAL * REG_BYTES);
    const { buffer } = this.bytes;
    this.u16 = new Uint16Array(buffer);
    this.views.set(W, new Int16Array(buffer)).set(UW, this.u16).set(HF, this.u16);
    this.views.set(B, new Int8Array(buffer)).set(UB, this.bytes);
  }

  reset(): void {
    this.u32.fill(POISON);
  }

  /** Each lane's value, after any modifiers. Returns `values`, or an immediate's own array. */
  read({ reg, elements, constants }: Operand, isLogic: boolean, values: Float64Array): Float64Array {
    if (constants !== null) return constants;
    const { type, modifiers } = reg;
    const laneCount = elements.length;
    const base = reg.nr === INDIRECT ? this.u32[ADDRESS * 8] / type.size : 0;
    if (type === F) for (let lane = 0; lane < laneCount; lane++) values[lane] = this.f32[base + elements[lane]];
    else if (type === D) for (let lane = 0; lane < laneCount; lane++) values[lane] = this.i32[base + elements[lane]];
    else if (type === UD) for (let lane = 0; lane < laneCount; lane++) values[lane] = this.u32[base + elements[lane]];
    else {
      const view = this.views.get(type) ?? this.u32;
      for (let lane = 0; lane < laneCount; lane++) {
        values[lane] = type === HF ? bitsToHalf(view[elements[lane]]) : view[elements[lane]];
      }
    }
    for (let lane = 0; modifiers !== 0 && lane < laneCount; lane++) {
      const magnitude = modifiers & ABS ? Math.abs(values[lane]) : values[lane];
      const value = modifiers & NEGATE ? (isLogic ? ~magnitude : -magnitude) : magnitude;
      values[lane] = type.isFloat ? value : value | 0;
    }
    return values;
  }

  /** Stores the lanes in `mask`. Floats round to nearest, and integers wrap. */
  write({ reg, elements }: Operand, mask: number, values: Float64Array): void {
    const { type } = reg;
    const laneCount = reg.isNull ? 0 : elements.length;
    if (type === F) {
      for (let lane = 0; lane < laneCount; lane++) if (mask & (1 << lane)) this.f32[elements[lane]] = values[lane];
    } else if (type.size === 4) {
      for (let lane = 0; lane < laneCount; lane++) if (mask & (1 << lane)) this.i32[elements[lane]] = values[lane];
    } else {
      const view = this.views.get(type) ?? this.u32;
      for (let lane = 0; lane < laneCount; lane++) {
        if (mask & (1 << lane)) view[elements[lane]] = type === HF ? halfToBits(values[lane]) : values[lane];
      }
    }
  }

  /** The bits of a 32-bit operand's lanes, for instructions that only move them. A NaN keeps its payload. */
  readBits(operand: Operand, values: Float64Array): Float64Array {
    const { reg, elements } = operand;
    if (reg.type !== F) return this.read(operand, false, values);
    const andMask = reg.modifiers & ABS ? 0x7fffffff : -1;
    const xorMask = reg.modifiers & NEGATE ? 1 << 31 : 0;
    for (let lane = 0; lane < elements.length; lane++) {
      values[lane] = reg.isImmediate ? reg.bits : (this.i32[elements[lane]] & andMask) ^ xorMask;
    }
    return values;
  }

  writeBits({ elements }: Operand, mask: number, values: Float64Array): void {
    for (let lane = 0; lane < elements.length; lane++) if (mask & (1 << lane)) this.i32[elements[lane]] = values[lane];
  }
}
