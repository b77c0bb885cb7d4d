/** Runs SALU and VALU instructions through each op's `evaluate` function. */
import { bitsToFloat } from "../../../device/memory.ts";
import { MAX_LANES } from "../../../device/stage.ts";
import { saturate } from "../../../device/texture.ts";
import { findLsb, roundResult } from "../ir/arithmetic.ts";
import { ops } from "../ir/ops.ts";
import { Flag, type Instr, OUTPUT_SCALES } from "../ir/program.ts";
import { EXEC_REG, type Value } from "../ir/value.ts";
import type { Wave } from "./wave.ts";

export function runScalar(wave: Wave, instr: Instr): void {
  const { op, defs, srcs } = instr;
  if (op.sources[0] === "m") {
    runScalar64(wave, instr);
    return;
  }
  const a = fromBits(wave.readScalar(srcs[0]), op.sources[0]);
  const b = srcs.length > 1 ? fromBits(wave.readScalar(srcs[1]), op.sources[1]) : 0;
  const result = op.evaluate(a, b, Number(wave.scc));
  if (op.scc) wave.scc = op.scc(result, a, b);
  if (defs.length > 0) wave.sgprs[defs[0].reg] = result;
}

function fromBits(bits: number, type: string): number {
  return type === "f" ? bitsToFloat(bits) : type === "i" ? bits | 0 : bits >>> 0;
}

function runScalar64(wave: Wave, { op, defs, srcs }: Instr): void {
  const { sgprs } = wave;
  if (op === ops.s_ff1_i32_b64) {
    const [low, high] = [wave.readScalar(srcs[0]), wave.readScalar(srcs[0], 1)];
    sgprs[defs[0].reg] = low !== 0 || high === 0 ? findLsb(low) : 32 + findLsb(high);
    return;
  }
  const readSrc1 = (i: number): number => (srcs.length > 1 ? wave.readScalar(srcs[1], i) : sgprs[EXEC_REG + i]);
  const low = op.evaluate(wave.readScalar(srcs[0]), readSrc1(0), Number(wave.scc));
  const high = op.evaluate(wave.readScalar(srcs[0], 1), readSrc1(1), Number(wave.scc));
  if (op.scc) wave.scc = (op === ops.s_cmp_eq_u64 ? low & high : low | high) !== 0;
  if (defs.length === 0) return;
  let { reg } = defs[0];
  if (op === ops.s_and_saveexec_b64) {
    sgprs.copyWithin(reg, EXEC_REG, EXEC_REG + 2);
    reg = EXEC_REG;
  }
  sgprs[reg] = low;
  sgprs[reg + 1] = high;
  if (reg === EXEC_REG) wave.updateActiveLanes();
}

/** The sources and results of the current instruction, one element per active lane. */
const sources = [new Float64Array(MAX_LANES), new Float64Array(MAX_LANES), new Float64Array(MAX_LANES)];
const results = new Float64Array(MAX_LANES);

export function runVector(wave: Wave, instr: Instr): void {
  const { op, defs, srcs } = instr;
  const { lanes, laneCount } = wave;
  if (op === ops.v_readfirstlane_b32 || op === ops.v_readlane_b32) {
    const first = laneCount > 0 ? lanes[0] : 0;
    wave.sgprs[defs[0].reg] = wave.read(srcs[0], srcs.length > 1 ? wave.readScalar(srcs[1]) % wave.size : first);
    return;
  }
  if (op === ops.v_writelane_b32) {
    wave.vgprs[wave.getRow(defs[0].reg) + (wave.readScalar(srcs[1]) % wave.size)] = wave.readScalar(srcs[0]);
    return;
  }

  const [a, b, c] = sources;
  for (let index = 0; index < srcs.length; index++) readSource(wave, instr, index, sources[index]);
  if (op === ops.v_mbcnt_lo_u32_b32 || op === ops.v_mbcnt_hi_u32_b32) c.set(lanes);
  const { evaluate } = op;
  for (let i = 0; i < laneCount; i++) results[i] = evaluate(a[i], b[i], c[i]);

  if (op.result === "m") {
    writeMask(wave, defs[0], isTrue);
    return;
  }
  const scale = OUTPUT_SCALES[instr.omod];
  if (scale !== 1) for (let i = 0; i < laneCount; i++) results[i] = Math.fround(results[i]) * scale;
  if (instr.flags & Flag.clamp) for (let i = 0; i < laneCount; i++) results[i] = saturate(results[i]);
  const row = wave.getRow(defs[0].reg);
  if (op.result === "f") for (let i = 0; i < laneCount; i++) wave.floats[row + lanes[i]] = roundResult(results[i]);
  else for (let i = 0; i < laneCount; i++) wave.vgprs[row + lanes[i]] = results[i];
  if (op.carry) writeMask(wave, defs[1], hasCarry);
}

const isTrue = (result: number): boolean => result !== 0;
const hasCarry = (result: number): boolean => result !== result >>> 0;

/** Writes a lane mask from `results`. The bits of inactive lanes are cleared. */
function writeMask({ sgprs, lanes, laneCount }: Wave, mask: Value, isSet: (result: number) => boolean): void {
  sgprs[mask.reg] = sgprs[mask.reg + mask.size - 1] = 0;
  for (let i = 0; i < laneCount; i++) if (isSet(results[i])) sgprs[mask.reg + (lanes[i] >> 5)] |= 1 << lanes[i];
}

function readSource(wave: Wave, instr: Instr, index: number, values: Float64Array): void {
  const { lanes, laneCount } = wave;
  const operand = instr.srcs[index];
  const type = instr.op.sources[index];
  const absMask = (instr.abs >> index) & 1 ? 0x7fffffff : -1;
  const negMask = ((instr.neg >> index) & 1) << 31;
  const row = wave.getRow(operand.reg);
  if (type === "m") {
    for (let i = 0; i < laneCount; i++) values[i] = (wave.readScalar(operand, lanes[i] >> 5) >>> lanes[i]) & 1;
  } else if (operand.kind !== "vgpr") {
    values.fill(fromBits((wave.readScalar(operand) & absMask) ^ negMask, type), 0, laneCount);
  } else if (index === 0 && instr.flags & Flag.dpp) {
    for (let i = 0; i < laneCount; i++) {
      const sourceLane = (lanes[i] & ~3) | ((instr.imm >> (2 * (lanes[i] & 3))) & 3);
      values[i] = fromBits(((wave.isActive(sourceLane) ? wave.vgprs[row + sourceLane] : 0) & absMask) ^ negMask, type);
    }
  } else if (type === "f") {
    const { floats } = wave;
    for (let i = 0; i < laneCount; i++) values[i] = floats[row + lanes[i]];
    if (absMask !== -1) for (let i = 0; i < laneCount; i++) values[i] = Math.abs(values[i]);
    if (negMask !== 0) for (let i = 0; i < laneCount; i++) values[i] = -values[i];
  } else if (type === "i") {
    for (let i = 0; i < laneCount; i++) values[i] = wave.ints[row + lanes[i]];
  } else {
    for (let i = 0; i < laneCount; i++) values[i] = ((wave.ints[row + lanes[i]] & absMask) ^ negMask) >>> 0;
  }
}
