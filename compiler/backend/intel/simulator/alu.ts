/** Executes one ALU instruction for the lanes of a mask. */
import { saturate } from "../../../device/texture.ts";
import { bitsToHalf, halfToBits } from "../../../ir/numbers.ts";
import { ops } from "../../../ir/ops/index.ts";
import type { IntelDeviceInfo } from "../device-info.ts";
import type { Inst } from "../ir/instruction.ts";
import { Cond, eu, type Opcode } from "../ir/opcodes.ts";
import { ACCUMULATOR, F, type RegType, UQ } from "../ir/reg.ts";
import { Operand, type RegisterState } from "./registers.ts";

/** An instruction with the register-file indices of its operands precomputed. */
export class DecodedInst {
  readonly dst: Operand;
  readonly srcs: Operand[];
  /** Whether the instruction copies or selects 32-bit values without interpreting them. */
  readonly movesBits: boolean;
  /** For an integer MUL, the bits of each source that the multiplier takes. */
  readonly factorMasks = [-1, -1];
  readonly inst: Inst;

  constructor(inst: Inst, device: IntelDeviceInfo) {
    this.inst = inst;
    const narrowSource = device.generation === 6 ? 0 : 1;
    if (!device.dwordMultiply && inst.srcs[narrowSource]?.type.size === 4) this.factorMasks[narrowSource] = 0xffff;
    const { op, dst, srcs, execSize } = inst;
    const laneCount = inst.send === null ? execSize : 1;
    this.dst = new Operand(dst, laneCount, false);
    this.srcs = srcs.map((src) => new Operand(src, laneCount, inst.align16));
    const isMove = op === eu.csel || ((op === eu.mov || op === eu.sel) && inst.cond === Cond.None);
    this.movesBits = isMove && !inst.saturate && !dst.isNull && dst.type === F && srcs.every((src) => src.type === F);
  }
}

/** Arithmetic flushes a smaller result to zero. */
const SMALLEST_NORMAL = 2 ** -126;

/** One value for each lane. */
type Lanes = Float64Array;
const buffers = [new Float64Array(32), new Float64Array(32), new Float64Array(32)];
const results = new Float64Array(32);

/** Returns the mask of lanes in which the conditional modifier is true. `selectMask` is the predicate of a SEL. */
export function runAlu(state: RegisterState, decoded: DecodedInst, mask: number, selectMask: number): number {
  const { inst, srcs, dst, movesBits } = decoded;
  const { op, execSize, cond } = inst;
  if (inst.dst.type === UQ) {
    state.i32.set([inst.srcs[0].bits, inst.srcs[0].highBits], dst.elements[0] * 2);
    return 0;
  }
  const isLogic = op.modifiers === "logic";
  const a = movesBits ? state.readBits(srcs[0], buffers[0]) : state.read(srcs[0], isLogic, buffers[0]);
  let b = a;
  if (srcs.length > 1) b = movesBits ? state.readBits(srcs[1], buffers[1]) : state.read(srcs[1], isLogic, buffers[1]);
  const c = srcs.length > 2 ? state.read(srcs[2], isLogic, buffers[2]) : a;

  if (op === eu.cmp) {
    let trueMask = 0;
    for (let lane = 0; lane < execSize; lane++) {
      results[lane] = testCond(cond, a[lane], b[lane]) ? -1 : 0;
      trueMask |= results[lane] & (1 << lane);
    }
    if (!inst.dst.isNull) state.writeBits(dst, mask, results);
    return trueMask;
  }

  computeResults(state, decoded, a, b, c, selectMask);
  if (movesBits) {
    state.writeBits(dst, mask, results);
    return 0;
  }
  const { type } = inst.dst;
  if (!type.isFloat && inst.srcs[0].type.isFloat && op !== eu.f32to16) {
    for (let lane = 0; lane < execSize; lane++) results[lane] = toInteger(results[lane], type);
  }
  for (let lane = 0; type === F && lane < execSize; lane++) {
    if (Math.abs(Math.fround(results[lane])) < SMALLEST_NORMAL) results[lane] *= 0;
  }
  if (inst.saturate) for (let lane = 0; lane < execSize; lane++) results[lane] = saturate(results[lane]);
  state.write(dst, mask, results);

  let trueMask = 0;
  for (let lane = 0; cond !== Cond.None && lane < execSize; lane++) {
    const value = type.isFloat ? Math.fround(results[lane]) : type.isSigned ? results[lane] | 0 : results[lane] >>> 0;
    if (testCond(cond, value, 0)) trueMask |= 1 << lane;
  }
  return trueMask;
}

function computeResults(state: RegisterState, decoded: DecodedInst, a: Lanes, b: Lanes, c: Lanes, mask: number): void {
  const { inst, factorMasks } = decoded;
  const { op, execSize } = inst;
  const { isFloat } = inst.srcs[0].type;
  if (op === eu.mov) {
    for (let lane = 0; lane < execSize; lane++) results[lane] = a[lane];
  } else if (op === eu.add) {
    for (let lane = 0; lane < execSize; lane++) results[lane] = a[lane] + b[lane];
  } else if (op === eu.mul) {
    for (let lane = 0; lane < execSize; lane++)
      results[lane] = isFloat ? a[lane] * b[lane] : Math.imul(a[lane] & factorMasks[0], b[lane] & factorMasks[1]);
  } else if (op.evaluate !== null) {
    for (let lane = 0; lane < execSize; lane++) results[lane] = op.evaluate(a[lane], b[lane], c[lane]);
  } else if (op === eu.sel && inst.cond === Cond.None) {
    for (let lane = 0; lane < execSize; lane++) results[lane] = mask & (1 << lane) ? a[lane] : b[lane];
  } else {
    for (let lane = 0; lane < execSize; lane++) results[lane] = evaluateSpecial(state, inst, lane, a, b, c);
  }
}

const DOT_LENGTHS = new Map<Opcode, number>().set(eu.dp2, 2).set(eu.dp3, 3).set(eu.dp4, 4).set(eu.dph, 4);

/** The instructions whose result depends on more than their sources' values in one lane. */
function evaluateSpecial(state: RegisterState, inst: Inst, lane: number, a: Lanes, b: Lanes, c: Lanes): number {
  const { isSigned } = inst.srcs[0].type;
  switch (inst.op) {
    case eu.pln:
      return interpolate(state, inst, lane);
    case eu.sel:
      if (Number.isNaN(a[lane]) || Number.isNaN(b[lane])) return Number.isNaN(a[lane]) ? b[lane] : a[lane];
      return inst.cond === Cond.L || inst.cond === Cond.LE ? Math.min(a[lane], b[lane]) : Math.max(a[lane], b[lane]);
    case eu.csel:
      return testCond(inst.cond, c[lane], 0) ? a[lane] : b[lane];
    case eu.bfe:
      return Number((isSigned ? ops.ibfe : ops.ubfe).compute?.(32, c[lane], b[lane], a[lane], 0));
    case eu.f32to16:
      return halfToBits(a[lane]);
    case eu.f16to32:
      return bitsToHalf(a[lane] & 0xffff);
    case eu.mach: {
      // MACH is valid only after a MUL has left the low bits of the same product in the accumulator.
      const followsMul = ((state.i32[ACCUMULATOR * 8 + lane] ^ Math.imul(a[lane], b[lane])) & 0xffff) === 0;
      state.i32[ACCUMULATOR * 8 + lane] = followsMul ? Math.imul(a[lane], b[lane]) : 0;
      return followsMul ? Number((isSigned ? ops.imul_high : ops.umul_high).compute?.(32, a[lane], b[lane], 0, 0)) : 0;
    }
  }
  const length = DOT_LENGTHS.get(inst.op);
  if (length === undefined) throw new Error(`The simulator cannot run ${inst.op.name}`);
  let sum = -0;
  for (let channel = lane & ~3, i = 0; i < length; i++, channel++) {
    sum = Math.fround(sum + Math.fround((inst.op === eu.dph && i === 3 ? 1 : a[channel]) * b[channel]));
  }
  return sum;
}

/** Each group of eight lanes has its X in one register and its Y in the next. */
function interpolate({ f32 }: RegisterState, { srcs }: Inst, lane: number): number {
  const plane = srcs[0].nr * 8 + srcs[0].offset / 4;
  const x = (srcs[1].nr + (lane >> 3) * 2) * 8 + (lane & 7);
  return f32[plane + 3] + f32[plane] * f32[x] + f32[plane + 1] * f32[x + 8];
}

function testCond(cond: Cond, a: number, b: number): boolean {
  if (cond === Cond.Z) return a === b;
  if (cond === Cond.NZ) return a !== b;
  if (cond === Cond.G) return a > b;
  if (cond === Cond.GE) return a >= b;
  return cond === Cond.L ? a < b : a <= b;
}

/** Float-to-integer conversion truncates, saturates, and gives 0 for NaN. */
function toInteger(value: number, { size, isSigned }: RegType): number {
  const limit = 2 ** (size * 8 - Number(isSigned));
  return Math.max(isSigned ? -limit : 0, Math.min(limit - 1, Math.trunc(value) || 0));
}
