/** Operations across lanes: derivatives, quads and subgroups. */
import type { IntrinsicInstr } from "../../../ir/instr.ts";
import type { Op } from "../ir/op.ts";
import { ops } from "../ir/ops.ts";
import { Flag } from "../ir/program.ts";
import { ALL_ONES, constant, EXEC_REG, register, type Value, v1, ZERO } from "../ir/value.ts";
import type { IntrinsicRule, IntrinsicRules, Selector } from "./selector.ts";

/** Emits a DPP op in which lane `i` of each quad reads source 0 from lane `lanes[i]`. */
function emitQuadPerm(s: Selector, op: Op, lanes: number[], srcs: Value[]): Value {
  const instr = s.emit(op, [s.program.temp(v1)], srcs, Flag.dpp);
  instr.imm = lanes.reduce((packed, lane, i) => packed | (lane << (2 * i)), 0);
  return instr.defs[0];
}

export function emitDerivative(s: Selector, value: Value, axis: "x" | "y", isFine: boolean): Value {
  const baseLanes = !isFine ? [0, 0, 0, 0] : axis === "x" ? [0, 0, 2, 2] : [0, 1, 0, 1];
  const neighborLanes = baseLanes.map((lane) => lane + (axis === "x" ? 1 : 2));
  return emitQuadPerm(s, ops.v_sub_f32, neighborLanes, [value, emitQuadPerm(s, ops.v_mov_b32, baseLanes, [value])]);
}

export function emitLaneIndex(s: Selector): Value {
  return s.emitVgpr(ops.v_mbcnt_hi_u32_b32, ALL_ONES, s.emitVgpr(ops.v_mbcnt_lo_u32_b32, ALL_ONES, ZERO));
}

/** Applies `move` to each component of the first source. A boolean goes through a VGPR. */
function perComponentRule(move: (s: Selector, value: Value, instr: IntrinsicInstr) => Value): IntrinsicRule {
  return (s, instr) =>
    s.readAll(instr.srcs[0]).map((value) => {
      if (instr.bitSize === 32) return move(s, value, instr);
      if (instr.bitSize !== 1) s.failUnsupported(`${instr.bitSize}-bit ${instr.op.name}`);
      return s.emitSgpr(ops.v_cmp_ne_i32, ZERO, move(s, s.emitVgpr(ops.v_cndmask_b32, ZERO, ALL_ONES, value), instr));
    });
}

const derivativeRule = (axis: "x" | "y", isFine: boolean): IntrinsicRule =>
  perComponentRule((s, value) => emitDerivative(s, value, axis, isFine));

const quadSwapRule = (lanes: number[]): IntrinsicRule =>
  perComponentRule((s, value) => emitQuadPerm(s, ops.v_mov_b32, lanes, [value]));

/** Reads from the lane index that `getLane` computes from the current lane index and source 1. */
function shuffleRule(getLane: (s: Selector, lane: Value, operand: Value) => Value): IntrinsicRule {
  return perComponentRule((s, value, { srcs }) => {
    const address = s.shiftLeft(getLane(s, emitLaneIndex(s), s.read(srcs[1])), 2);
    return s.emitMemory(ops.ds_bpermute_b32, 1, [ZERO, ZERO], [address], [value]).defs[0];
  });
}

function emitVoteAll(s: Selector, mask: Value): Value {
  return s.emitSgpr(s.lm.not, s.voteAny(s.emitSgpr(s.lm.not, mask)));
}

function voteEqualRule(compare: Op): IntrinsicRule {
  return (s, { srcs }) => {
    const equalMasks = s.readAll(srcs[0]).map((value) => {
      if (srcs[0].def.bitSize === 1) return s.emitSgpr(s.lm.xnor, value, s.voteAny(value));
      return s.emitSgpr(compare, s.toUniform(value), value);
    });
    const mask = equalMasks.reduce((a, b) => s.emitSgpr(s.lm.and, a, b));
    return [emitVoteAll(s, mask)];
  };
}

const findFirstLane = (s: Selector): Value => s.emitSgpr(s.lm.ff1_i32, s.lm.exec);

export const laneRules: IntrinsicRules = {
  ddx: derivativeRule("x", true),
  ddy: derivativeRule("y", true),
  ddx_coarse: derivativeRule("x", false),
  ddy_coarse: derivativeRule("y", false),
  ddx_fine: derivativeRule("x", true),
  ddy_fine: derivativeRule("y", true),
  quad_swap_horizontal: quadSwapRule([1, 0, 3, 2]),
  quad_swap_vertical: quadSwapRule([2, 3, 0, 1]),
  quad_swap_diagonal: quadSwapRule([3, 2, 1, 0]),
  quad_broadcast: shuffleRule((s, lane, index) => s.emitVgpr(ops.v_bfi_b32, constant(3), index, lane)),
  shuffle: shuffleRule((_s, _lane, index) => index),
  shuffle_xor: shuffleRule((s, lane, mask) => s.emitVgpr(ops.v_xor_b32, lane, mask)),
  shuffle_up: shuffleRule((s, lane, distance) => s.emitVgpr(ops.v_sub_u32, lane, distance)),
  shuffle_down: shuffleRule((s, lane, distance) => s.emitVgpr(ops.v_add_u32, lane, distance)),
  read_first_invocation: perComponentRule((s, value) => s.toUniform(value)),
  read_invocation: perComponentRule((s, value, { srcs }) =>
    value.kind === "vgpr" ? s.emitSgpr(ops.v_readlane_b32, value, s.toSgpr(s.read(srcs[1]))) : value,
  ),
  first_invocation: (s) => [findFirstLane(s)],
  elect: (s) => [s.emitSgpr(ops.v_cmp_eq_i32, findFirstLane(s), emitLaneIndex(s))],
  vote_any: (s, { srcs }) => [s.voteAny(s.read(srcs[0]))],
  vote_all: (s, { srcs }) => [emitVoteAll(s, s.read(srcs[0]))],
  vote_feq: voteEqualRule(ops.v_cmp_eq_f32),
  vote_ieq: voteEqualRule(ops.v_cmp_eq_i32),
  ballot: (s, instr) => {
    if (instr.bitSize !== 32) s.failUnsupported(`${instr.bitSize}-bit ballot`);
    // The mask goes through exec, the only lane mask whose halves can be named before register allocation.
    const saved = s.program.temp(s.lm.regClass);
    s.emit(s.lm.and_saveexec, [saved], [s.read(instr.srcs[0])], Flag.pinned);
    const dwords = [0, 1, 2, 3].map((i) => (i < saved.size ? s.emitSgpr(ops.s_mov_b32, register(EXEC_REG + i)) : ZERO));
    s.emit(s.lm.mov, [s.lm.exec], [saved], Flag.pinned);
    return dwords;
  },
};
