import * as math from "./arithmetic.ts";
import { defineFormat, Op, type OpTraits } from "./op.ts";

const sccIfNonZero: OpTraits = { scc: (result) => (result | 0) !== 0 };
const sccIfOverflow: OpTraits = { scc: (result) => result !== (result | 0) };
const sccIfFirstSelected: OpTraits = { scc: (result, a, b) => result === a && a !== b };

const sop1 = defineFormat("sop1");
const sop2 = defineFormat("sop2");
/** The last source is a 16-bit constant. */
const sopk = defineFormat("sopk");

function sopc(opcode: number, sources: string, test: (a: number, b: number) => boolean, inverse: string): Op {
  return new Op("sopc", opcode, `:${sources}`, (a, b) => Number(test(a, b)), { ...sccIfNonZero, inverse });
}

function sopp(opcode: number, inverse?: string): Op {
  return new Op("sopp", opcode, ":", undefined, { effects: true, inverse });
}

/** SALU and program control ops. A 64-bit op is evaluated once per 32-bit half. */
export const scalarOps = {
  s_mov_b32: sop1(0, "u:u", (a) => a),
  s_mov_b64: sop1(1, "m:m", (a) => a),
  s_not_b32: sop1(4, "u:u", (a) => ~a, sccIfNonZero),
  s_not_b64: sop1(5, "m:m", (a) => ~a, sccIfNonZero),
  s_wqm_b64: sop1(7, "m:m", (a) => ((a | (a >>> 1) | (a >>> 2) | (a >>> 3)) & 0x11111111) * 15, sccIfNonZero),
  s_brev_b32: sop1(8, "u:u", math.reverseBits),
  s_bcnt1_i32_b32: sop1(12, "u:u", math.countBits, sccIfNonZero),
  s_ff1_i32_b32: sop1(16, "i:u", math.findLsb),
  s_ff1_i32_b64: sop1(17, "i:m"),
  s_flbit_i32_b32: sop1(18, "i:u", math.findMsbReversed),
  s_flbit_i32: sop1(20, "i:i", math.findMsbReversedSigned),
  /** Saves exec in its result, then combines its source with exec. */
  s_and_saveexec_b64: sop1(32, "m:m", (a, exec) => a & exec, { ...sccIfNonZero, effects: true }),
  s_abs_i32: sop1(48, "i:i", Math.abs, sccIfNonZero),

  s_add_i32: sop2(2, "i:ii", (a, b) => a + b, { ...sccIfOverflow, swapped: "s_add_i32" }),
  s_sub_i32: sop2(3, "i:ii", (a, b) => a - b, sccIfOverflow),
  s_min_i32: sop2(6, "i:ii", (a, b) => Math.min(a, b), sccIfFirstSelected),
  s_min_u32: sop2(7, "u:uu", (a, b) => Math.min(a, b), sccIfFirstSelected),
  s_max_i32: sop2(8, "i:ii", (a, b) => Math.max(a, b), sccIfFirstSelected),
  s_max_u32: sop2(9, "u:uu", (a, b) => Math.max(a, b), sccIfFirstSelected),
  s_cselect_b32: sop2(10, "u:uu", (a, b, scc) => (scc ? a : b)),
  s_cselect_b64: sop2(11, "m:mm", (a, b, scc) => (scc ? a : b)),
  s_and_b32: sop2(12, "u:uu", (a, b) => a & b, sccIfNonZero),
  s_and_b64: sop2(13, "m:mm", (a, b) => a & b, sccIfNonZero),
  s_or_b32: sop2(14, "u:uu", (a, b) => a | b, sccIfNonZero),
  s_or_b64: sop2(15, "m:mm", (a, b) => a | b, sccIfNonZero),
  s_xor_b32: sop2(16, "u:uu", (a, b) => a ^ b, sccIfNonZero),
  s_xor_b64: sop2(17, "m:mm", (a, b) => a ^ b, sccIfNonZero),
  s_andn2_b32: sop2(18, "u:uu", (a, b) => a & ~b, sccIfNonZero),
  s_andn2_b64: sop2(19, "m:mm", (a, b) => a & ~b, sccIfNonZero),
  s_orn2_b32: sop2(20, "u:uu", (a, b) => a | ~b, sccIfNonZero),
  s_orn2_b64: sop2(21, "m:mm", (a, b) => a | ~b, sccIfNonZero),
  s_xnor_b64: sop2(27, "m:mm", (a, b) => ~(a ^ b), sccIfNonZero),
  s_lshl_b32: sop2(28, "u:uu", (a, b) => a << b, sccIfNonZero),
  s_lshr_b32: sop2(30, "u:uu", (a, b) => a >>> b, sccIfNonZero),
  s_ashr_i32: sop2(32, "i:iu", (a, b) => a >> b, sccIfNonZero),
  s_bfm_b32: sop2(34, "u:uu", math.createBitMask),
  s_mul_i32: sop2(36, "i:ii", Math.imul, { swapped: "s_mul_i32" }),
  s_bfe_u32: sop2(37, "u:uu", (a, field) => math.extractUnsigned(a, field & 31, (field >> 16) & 127), sccIfNonZero),
  s_bfe_i32: sop2(38, "i:iu", (a, field) => math.extractSigned(a, field & 31, (field >> 16) & 127), sccIfNonZero),

  s_movk_i32: sopk(0, "i:i", (a) => a),
  s_addk_i32: sopk(14, "i:ii", (a, b) => a + b, sccIfOverflow),
  s_mulk_i32: sopk(15, "i:ii", Math.imul),

  s_cmp_eq_i32: sopc(0, "ii", (a, b) => a === b, "s_cmp_lg_i32"),
  s_cmp_lg_i32: sopc(1, "ii", (a, b) => a !== b, "s_cmp_eq_i32"),
  s_cmp_ge_i32: sopc(3, "ii", (a, b) => a >= b, "s_cmp_lt_i32"),
  s_cmp_lt_i32: sopc(4, "ii", (a, b) => a < b, "s_cmp_ge_i32"),
  s_cmp_ge_u32: sopc(9, "uu", (a, b) => a >= b, "s_cmp_lt_u32"),
  s_cmp_lt_u32: sopc(10, "uu", (a, b) => a < b, "s_cmp_ge_u32"),
  s_bitcmp0_b32: sopc(12, "uu", (a, bit) => ((a >>> bit) & 1) === 0, "s_bitcmp1_b32"),
  s_bitcmp1_b32: sopc(13, "uu", (a, bit) => ((a >>> bit) & 1) === 1, "s_bitcmp0_b32"),
  s_cmp_eq_u64: sopc(18, "mm", (a, b) => a === b, "s_cmp_lg_u64"),
  s_cmp_lg_u64: sopc(19, "mm", (a, b) => a !== b, "s_cmp_eq_u64"),

  s_nop: sopp(0),
  s_endpgm: sopp(1),
  s_branch: sopp(2),
  s_cbranch_scc0: sopp(4, "s_cbranch_scc1"),
  s_cbranch_scc1: sopp(5, "s_cbranch_scc0"),
  s_cbranch_vccz: sopp(6, "s_cbranch_vccnz"),
  s_cbranch_vccnz: sopp(7, "s_cbranch_vccz"),
  s_cbranch_execz: sopp(8, "s_cbranch_execnz"),
  s_cbranch_execnz: sopp(9, "s_cbranch_execz"),
  s_barrier: sopp(10),
  s_waitcnt: sopp(12),
  s_setprio: sopp(15),
};
