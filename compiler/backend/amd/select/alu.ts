/** NIR's ALU ops. Integer work on uniform values goes to the scalar unit; GFX8 has no scalar float arithmetic. */
import { assertDefined } from "../../../ir/errors.ts";
import type { AluInstr } from "../../../ir/instr.ts";
import { type AluOp, type AluOpName, allOps, ops as nir } from "../../../ir/ops/index.ts";
import type { BitSize } from "../../../ir/types.ts";
import type { LegalOps } from "../../common/device-info.ts";
import type { Op } from "../ir/op.ts";
import { ops } from "../ir/ops.ts";
import { Flag } from "../ir/program.ts";
import { ALL_ONES, constant, FLOAT_ONE, floatConstant, type Value, ZERO } from "../ir/value.ts";
import type { Selector } from "./selector.ts";

export function selectAlu(s: Selector, alu: AluInstr): void {
  const { op, srcs } = alu;
  if (alu.bitSize !== 32 && alu.bitSize !== 1) s.failUnsupported(`${alu.bitSize}-bit ${op.name}`);
  // An op's bit size is that of its first source, except for bcsel, whose first source is the condition.
  const { bitSize } = op === nir.bcsel ? alu : srcs[0].def;
  if ((s.legalSizes[op.index] & bitSize) === 0) s.failUnsupported(`${bitSize}-bit ${op.name}`);
  const rule = (bitSize === 1 ? booleanRules : rules)[op.index];
  const start = s.block.instrs.length;
  s.beginDef(alu);
  if (rule === undefined) {
    // A move or a vec only renames components.
    for (let c = 0; c < alu.numComponents; c++) s.pushComponent(op.isVec ? s.read(srcs[c]) : s.read(srcs[0], c));
    return;
  }
  for (let component = 0; component < alu.numComponents; component++) {
    const a = s.read(srcs[0], component);
    const b = srcs.length > 1 ? s.read(srcs[1], component) : ZERO;
    const c = srcs.length > 2 ? s.read(srcs[2], component) : ZERO;
    const isSalu = !alu.divergent && a.kind !== "vgpr" && b.kind !== "vgpr" && c.kind !== "vgpr";
    s.pushComponent(rule(s, a, b, c, isSalu, alu));
  }
  if (alu.exact) for (let i = start; i < s.block.instrs.length; i++) s.block.instrs[i].flags |= Flag.exact;
}

/** Whether an op gives its result in an SGPR when its sources are scalar. */
export function hasScalarForm(op: AluOp): boolean {
  return isMove(op) || op.name in scalarOrVectorRules || op === nir.b2i32;
}

const isMove = (op: AluOp): boolean => op.isVec || op === nir.mov;

type Rule = (s: Selector, a: Value, b: Value, c: Value, isSalu: boolean, alu: AluInstr) => Value;
type Rules = Partial<Record<AluOpName, Rule>>;

function valuRule(op: Op): Rule {
  if (op.sources.length === 1) return (s, a) => s.emitVgpr(op, a);
  return op.sources.length === 2 ? (s, a, b) => s.emitVgpr(op, a, b) : (s, a, b, c) => s.emitVgpr(op, a, b, c);
}

function saluOrValuRule(salu: Op, valu: Op): Rule {
  if (salu.sources.length === 1) return (s, a, _b, _c, isSalu) => (isSalu ? s.emitSgpr(salu, a) : s.emitVgpr(valu, a));
  return (s, a, b, _c, isSalu) => (isSalu ? s.emitSgpr(salu, a, b) : s.emitVgpr(valu, a, b));
}

/** The vector shifts take their count first. */
function shiftRule(salu: Op, reversed: Op): Rule {
  return (s, a, b, _c, isSalu) => (isSalu ? s.emitSgpr(salu, a, b) : s.emitVgpr(reversed, b, a));
}

function compareRule(salu: Op | null, valu: Op): Rule {
  return (s, a, b, _c, isSalu) => (isSalu && salu !== null ? s.compareScalar(salu, a, b) : s.emitSgpr(valu, a, b));
}

/** GFX8's sine and cosine take the angle in turns (revolutions), within a range of a few hundred. */
function trigRule(op: Op, isInTurns: boolean): Rule {
  const perRadian = floatConstant(1 / (2 * Math.PI));
  return (s, a) => s.emitVgpr(op, s.emitVgpr(ops.v_fract_f32, isInTurns ? a : s.emitVgpr(ops.v_mul_f32, a, perRadian)));
}

function extractField(s: Selector, a: Value, offset: Value, width: Value, isSalu: boolean, signed: boolean): Value {
  if (!isSalu) return s.emitVgpr(signed ? ops.v_bfe_i32 : ops.v_bfe_u32, a, offset, width);
  const maskTo5Bits = (value: Value): Value =>
    value.kind === "constant" ? constant(value.bits & 31) : s.emitSgpr(ops.s_and_b32, value, constant(31));
  const [low, high] = [maskTo5Bits(offset), s.shiftLeft(maskTo5Bits(width), 16)];
  const isConstant = low.kind === "constant" && high.kind === "constant";
  const field = isConstant ? constant(low.bits | high.bits) : s.emitSgpr(ops.s_or_b32, low, high);
  return s.emitSgpr(signed ? ops.s_bfe_i32 : ops.s_bfe_u32, a, field);
}

function extractRule(width: 8 | 16, signed: boolean): Rule {
  return (s, a, index, _c, isSalu) =>
    extractField(s, a, s.shiftLeft(index, width === 8 ? 3 : 4), constant(width), isSalu, signed);
}

/** `v_ffbh` counts from the MSB and NIR from the LSB. Both return -1 if no bit is found. */
function findMsbRule(op: Op): Rule {
  return (s, a) => {
    const fromLsb = s.emitVgpr(ops.v_sub_u32, constant(31), s.emitVgpr(op, a));
    return s.emitVgpr(ops.v_cndmask_b32, fromLsb, ALL_ONES, getLastCarry(s));
  };
}

/** The carry or borrow of the addition or subtraction just emitted. */
function getLastCarry(s: Selector): Value {
  return s.block.instrs[s.block.instrs.length - 1].defs[1];
}

/** Selects `ifCarry` if `op` carries or borrows, otherwise `ifNoCarry`, or the op's result if that is null. */
function selectOnCarry(op: Op, ifNoCarry: Value | null, ifCarry: Value): Rule {
  return (s, a, b) => {
    const result = s.emitVgpr(op, a, b);
    return s.emitVgpr(ops.v_cndmask_b32, ifNoCarry ?? result, ifCarry, getLastCarry(s));
  };
}

function testBitRule(salu: Op, valu: Op): Rule {
  return (s, a, bit, _c, isSalu) =>
    isSalu ? s.compareScalar(salu, a, bit) : s.emitSgpr(valu, s.emitVgpr(ops.v_bfe_u32, a, bit, constant(1)), ZERO);
}

const scalarOrVectorRules: Rules = {
  bcsel: emitSelect,
  iadd: saluOrValuRule(ops.s_add_i32, ops.v_add_u32),
  isub: saluOrValuRule(ops.s_sub_i32, ops.v_sub_u32),
  imul: saluOrValuRule(ops.s_mul_i32, ops.v_mul_lo_u32),
  ineg: (s, a, _b, _c, isSalu) => (isSalu ? s.emitSgpr(ops.s_sub_i32, ZERO, a) : s.emitVgpr(ops.v_sub_u32, ZERO, a)),
  iabs: (s, a, _b, _c, isSalu) =>
    isSalu ? s.emitSgpr(ops.s_abs_i32, a) : s.emitVgpr(ops.v_max_i32, a, s.emitVgpr(ops.v_sub_u32, ZERO, a)),
  isign: (s, a, _b, _c, isSalu) =>
    isSalu
      ? s.emitSgpr(ops.s_min_i32, s.emitSgpr(ops.s_max_i32, a, ALL_ONES), constant(1))
      : s.emitVgpr(ops.v_med3_i32, ALL_ONES, a, constant(1)),
  imin: saluOrValuRule(ops.s_min_i32, ops.v_min_i32),
  imax: saluOrValuRule(ops.s_max_i32, ops.v_max_i32),
  umin: saluOrValuRule(ops.s_min_u32, ops.v_min_u32),
  umax: saluOrValuRule(ops.s_max_u32, ops.v_max_u32),
  inot: saluOrValuRule(ops.s_not_b32, ops.v_not_b32),
  iand: saluOrValuRule(ops.s_and_b32, ops.v_and_b32),
  ior: saluOrValuRule(ops.s_or_b32, ops.v_or_b32),
  ixor: saluOrValuRule(ops.s_xor_b32, ops.v_xor_b32),
  ishl: shiftRule(ops.s_lshl_b32, ops.v_lshlrev_b32),
  ishr: shiftRule(ops.s_ashr_i32, ops.v_ashrrev_i32),
  ushr: shiftRule(ops.s_lshr_b32, ops.v_lshrrev_b32),
  bfm: saluOrValuRule(ops.s_bfm_b32, ops.v_bfm_b32),
  bitfield_reverse: saluOrValuRule(ops.s_brev_b32, ops.v_bfrev_b32),
  find_lsb: saluOrValuRule(ops.s_ff1_i32_b32, ops.v_ffbl_b32),
  bit_count: (s, a, _b, _c, isSalu) =>
    isSalu ? s.emitSgpr(ops.s_bcnt1_i32_b32, a) : s.emitVgpr(ops.v_bcnt_u32_b32, a, ZERO),
  ubfe: (s, a, b, c, isSalu) => extractField(s, a, b, c, isSalu, false),
  ibfe: (s, a, b, c, isSalu) => extractField(s, a, b, c, isSalu, true),
  extract_u8: extractRule(8, false),
  extract_i8: extractRule(8, true),
  extract_u16: extractRule(16, false),
  extract_i16: extractRule(16, true),
};

const INT_MIN = constant(-(2 ** 31));
const INT_MAX = constant(2 ** 31 - 1);

const vectorRules: Rules = {
  fneg: (s, a) => s.emitFmov(a, 1, 0),
  fabs: (s, a) => s.emitFmov(a, 0, 1),
  fsat: (s, a) => s.emitFmov(a, 0, 0, Flag.clamp),
  fadd: valuRule(ops.v_add_f32),
  fsub: valuRule(ops.v_sub_f32),
  fmul: valuRule(ops.v_mul_f32),
  fmulz: valuRule(ops.v_mul_legacy_f32),
  fmin: valuRule(ops.v_min_f32),
  fmax: valuRule(ops.v_max_f32),
  // The fused form runs at a quarter of the rate.
  ffma: (s, a, b, c, _isSalu, { exact }) =>
    exact ? s.emitVgpr(ops.v_fma_f32, a, b, c) : s.emitVgpr(ops.v_add_f32, s.emitVgpr(ops.v_mul_f32, a, b), c),
  ffmaz: (s, a, b, c) => s.emitVgpr(ops.v_add_f32, s.emitVgpr(ops.v_mul_legacy_f32, a, b), c),
  fpow: (s, a, b) => s.emitVgpr(ops.v_exp_f32, s.emitVgpr(ops.v_mul_legacy_f32, b, s.emitVgpr(ops.v_log_f32, a))),
  frcp: valuRule(ops.v_rcp_f32),
  frsq: valuRule(ops.v_rsq_f32),
  fsqrt: valuRule(ops.v_sqrt_f32),
  fexp2: valuRule(ops.v_exp_f32),
  flog2: valuRule(ops.v_log_f32),
  fsin: trigRule(ops.v_sin_f32, false),
  fcos: trigRule(ops.v_cos_f32, false),
  fsin_amd: trigRule(ops.v_sin_f32, true),
  fcos_amd: trigRule(ops.v_cos_f32, true),
  ftrunc: valuRule(ops.v_trunc_f32),
  fceil: valuRule(ops.v_ceil_f32),
  ffloor: valuRule(ops.v_floor_f32),
  ffract: valuRule(ops.v_fract_f32),
  fround_even: valuRule(ops.v_rndne_f32),
  frexp_sig: valuRule(ops.v_frexp_mant_f32),
  frexp_exp: valuRule(ops.v_frexp_exp_i32_f32),
  ldexp: valuRule(ops.v_ldexp_f32),
  // Adding zero turns -0 into +0, after which the bits have the float's sign.
  fsign: (s, a) =>
    s.emitVgpr(
      ops.v_cvt_f32_i32,
      s.emitVgpr(ops.v_med3_i32, ALL_ONES, s.emitVgpr(ops.v_add_f32, ZERO, a), constant(1)),
    ),

  f2i32: valuRule(ops.v_cvt_i32_f32),
  f2u32: valuRule(ops.v_cvt_u32_f32),
  i2f32: valuRule(ops.v_cvt_f32_i32),
  u2f32: valuRule(ops.v_cvt_f32_u32),
  f2f32: (_s, a) => a,
  i2i32: (_s, a) => a,
  u2u32: (_s, a) => a,
  // An inline float constant has different bits as a 16-bit operand, so the source goes in a VGPR.
  unpack_half_2x16_split_x: (s, a) => s.emitVgpr(ops.v_cvt_f32_f16, s.toVgpr(a)),
  unpack_half_2x16_split_y: (s, a) => s.emitVgpr(ops.v_cvt_f32_f16, s.emitVgpr(ops.v_lshrrev_b32, constant(16), a)),
  pack_half_2x16_split: (s, a, b) =>
    s.emitVgpr(ops.v_or_b32, s.emitVgpr(ops.v_cvt_f16_f32, a), s.shiftLeft(s.emitVgpr(ops.v_cvt_f16_f32, b), 16)),

  umul24: valuRule(ops.v_mul_u32_u24),
  imul24: valuRule(ops.v_mul_i32_i24),
  imul_32x16: (s, a, b) => s.emitVgpr(ops.v_mul_lo_u32, a, extractField(s, b, ZERO, constant(16), false, true)),
  umul_32x16: (s, a, b) => s.emitVgpr(ops.v_mul_lo_u32, a, extractField(s, b, ZERO, constant(16), false, false)),
  // Clamps the second source to the range that cannot overflow.
  iadd_sat: (s, a, b) => {
    const min = s.emitVgpr(ops.v_sub_u32, INT_MIN, s.emitVgpr(ops.v_min_i32, a, ZERO));
    const max = s.emitVgpr(ops.v_sub_u32, INT_MAX, s.emitVgpr(ops.v_max_i32, a, ZERO));
    return s.emitVgpr(ops.v_add_u32, a, s.emitVgpr(ops.v_med3_i32, min, b, max));
  },
  isub_sat: (s, a, b) => {
    const min = s.emitVgpr(ops.v_sub_u32, s.emitVgpr(ops.v_max_i32, a, ALL_ONES), INT_MAX);
    const max = s.emitVgpr(ops.v_sub_u32, s.emitVgpr(ops.v_min_i32, a, ALL_ONES), INT_MIN);
    return s.emitVgpr(ops.v_sub_u32, a, s.emitVgpr(ops.v_med3_i32, min, b, max));
  },
  umul_high: valuRule(ops.v_mul_hi_u32),
  imul_high: valuRule(ops.v_mul_hi_i32),
  uadd_carry: selectOnCarry(ops.v_add_u32, ZERO, constant(1)),
  usub_borrow: selectOnCarry(ops.v_sub_u32, ZERO, constant(1)),
  uadd_sat: selectOnCarry(ops.v_add_u32, null, ALL_ONES),
  usub_sat: selectOnCarry(ops.v_sub_u32, null, ZERO),
  ufind_msb: findMsbRule(ops.v_ffbh_u32),
  ifind_msb: findMsbRule(ops.v_ffbh_i32),
  uclz: (s, a) => s.emitVgpr(ops.v_min_u32, constant(32), s.emitVgpr(ops.v_ffbh_u32, a)),
  bitfield_select: valuRule(ops.v_bfi_b32),

  flt: compareRule(null, ops.v_cmp_lt_f32),
  fge: compareRule(null, ops.v_cmp_ge_f32),
  feq: compareRule(null, ops.v_cmp_eq_f32),
  fneu: compareRule(null, ops.v_cmp_neq_f32),
  ilt: compareRule(ops.s_cmp_lt_i32, ops.v_cmp_lt_i32),
  ige: compareRule(ops.s_cmp_ge_i32, ops.v_cmp_ge_i32),
  ieq: compareRule(ops.s_cmp_eq_i32, ops.v_cmp_eq_i32),
  ine: compareRule(ops.s_cmp_lg_i32, ops.v_cmp_ne_i32),
  ult: compareRule(ops.s_cmp_lt_u32, ops.v_cmp_lt_u32),
  uge: compareRule(ops.s_cmp_ge_u32, ops.v_cmp_ge_u32),
  b2b1: compareRule(ops.s_cmp_lg_i32, ops.v_cmp_ne_i32),
  b32csel: (s, a, b, c) => s.emitVgpr(ops.v_cndmask_b32, c, b, s.emitSgpr(ops.v_cmp_ne_i32, ZERO, a)),
  bitnz: testBitRule(ops.s_bitcmp1_b32, ops.v_cmp_ne_i32),
  bitz: testBitRule(ops.s_bitcmp0_b32, ops.v_cmp_eq_i32),
};

/** Selects on the SALU only if `mask` comes from the SALU; a VALU comparison's mask suits `v_cndmask_b32`. */
function emitSelect(s: Selector, mask: Value, whenTrue: Value, whenFalse: Value, isSalu: boolean): Value {
  if (!isSalu || mask.def?.op.isValu) return s.emitVgpr(ops.v_cndmask_b32, whenFalse, whenTrue, mask);
  return s.selectScalar(s.lm.cmp_lg, s.andExec(mask), ZERO, whenTrue, whenFalse);
}

/** The ops whose first source is a lane mask. */
const laneMaskRules: Rules = {
  inot: (s, a) => s.emitSgpr(s.lm.not, a),
  iand: (s, a, b) => s.emitSgpr(s.lm.and, a, b),
  ior: (s, a, b) => s.emitSgpr(s.lm.or, a, b),
  ixor: (s, a, b) => s.emitSgpr(s.lm.xor, a, b),
  ine: (s, a, b) => s.emitSgpr(s.lm.xor, a, b),
  ieq: (s, a, b) => s.emitSgpr(s.lm.xnor, a, b),
  b2b1: (_s, a) => a,
  b2b32: (s, a, _b, _c, isSalu) => emitSelect(s, a, ALL_ONES, ZERO, isSalu),
  b2i32: (s, a, _b, _c, isSalu) => emitSelect(s, a, constant(1), ZERO, isSalu),
  b2f32: (s, a, _b, _c, isSalu) => emitSelect(s, a, FLOAT_ONE, ZERO, isSalu),
  bcsel: (s, mask, a, b, _isSalu, alu) => {
    if (!alu.srcs[0].def.divergent) return s.selectScalar(s.lm.cmp_lg, s.andExec(mask), ZERO, a, b, s.lm.regClass);
    return s.emitSgpr(s.lm.or, s.emitSgpr(s.lm.and, mask, a), s.emitSgpr(s.lm.andn2, b, mask));
  },
};

// A 32-bit boolean comparison is the 1-bit comparison, widened to 0 or ~0.
for (const name of ["flt", "fge", "feq", "fneu", "ilt", "ige", "ieq", "ine", "ult", "uge"] as const) {
  const compare1Bit = assertDefined(vectorRules[name], `a rule for ${name}`);
  vectorRules[`${name}32`] = (s, a, b, c, isSalu, alu) =>
    emitSelect(s, compare1Bit(s, a, b, c, isSalu, alu), ALL_ONES, ZERO, isSalu);
}

const rules = allOps.map((op) => scalarOrVectorRules[op.name] ?? vectorRules[op.name]);
const booleanRules = allOps.map((op) => laneMaskRules[op.name]);

const listBitSizes = (op: AluOp): BitSize[] =>
  ([1, 32] as const).filter((bitSize) => isMove(op) || (bitSize === 1 ? booleanRules : rules)[op.index]);

export const legalOps: LegalOps = new Map(
  allOps.map((op) => [op, listBitSizes(op)] as const).filter(([, bitSizes]) => bitSizes.length > 0),
);
