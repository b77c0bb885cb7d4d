import { bitsToHalf, halfToBits } from "../../../ir/numbers.ts";
import * as math from "./arithmetic.ts";
import { defineFormat, type Evaluate, Op, type OpTraits } from "./op.ts";

type Predicate = (a: number, b: number) => boolean;

const vop1 = defineFormat("vop1");
const vop3 = defineFormat("vop3");

function vop2(opcode: number, signature: string, evaluate: Evaluate, swapped?: string, traits?: OpTraits): Op {
  return new Op("vop2", opcode, signature, evaluate, { ...traits, swapped });
}

/** `swapped` and `inverse` are conditions on the same type. */
function vopc(opcode: number, type: string, compare: Predicate, swapped: string, inverse: string): Op {
  const names = { swapped: `v_cmp_${swapped}_${type}32`, inverse: `v_cmp_${inverse}_${type}32` };
  return new Op("vopc", opcode, `m:${type}${type}`, (a, b) => Number(compare(a, b)), names);
}

const TWO_PI = 2 * Math.PI;
const toU24 = (a: number): number => a & 0xffffff;
const countBitsBelow = (mask: number, bit: number): number => math.countBits(math.extractUnsigned(mask, 0, bit));
const min3: Evaluate = (a, b, c) => math.minNum(math.minNum(a, b), c);
const max3: Evaluate = (a, b, c) => math.maxNum(math.maxNum(a, b), c);

/** VALU ops. A `carry` op sets the carry in lanes whose unwrapped result does not fit 32 unsigned bits. */
export const vectorOps = {
  v_mov_b32: vop1(1, "u:u", (a) => a),
  v_readfirstlane_b32: vop1(2, "u:u"),
  v_cvt_f32_i32: vop1(5, "f:i", (a) => a),
  v_cvt_f32_u32: vop1(6, "f:u", (a) => a),
  v_cvt_u32_f32: vop1(7, "u:f", (a) => math.toInteger(a, 0, 2 ** 32 - 1)),
  v_cvt_i32_f32: vop1(8, "i:f", (a) => math.toInteger(a, -(2 ** 31), 2 ** 31 - 1)),
  v_cvt_f16_f32: vop1(10, "u:f", (a) => (Number.isNaN(a) ? 0x7e00 : halfToBits(a))),
  v_cvt_f32_f16: vop1(11, "f:u", (a) => bitsToHalf(a & 0xffff)),
  v_cvt_flr_i32_f32: vop1(13, "i:f", (a) => math.toInteger(Math.floor(a), -(2 ** 31), 2 ** 31 - 1)),
  v_cvt_f32_ubyte0: vop1(17, "f:u", (a) => a & 255),
  v_cvt_f32_ubyte1: vop1(18, "f:u", (a) => (a >>> 8) & 255),
  v_cvt_f32_ubyte2: vop1(19, "f:u", (a) => (a >>> 16) & 255),
  v_cvt_f32_ubyte3: vop1(20, "f:u", (a) => a >>> 24),
  v_fract_f32: vop1(27, "f:f", math.getFraction),
  v_trunc_f32: vop1(28, "f:f", Math.trunc),
  v_ceil_f32: vop1(29, "f:f", Math.ceil),
  v_rndne_f32: vop1(30, "f:f", math.roundToEven),
  v_floor_f32: vop1(31, "f:f", Math.floor),
  v_exp_f32: vop1(32, "f:f", (a) => 2 ** a),
  v_log_f32: vop1(33, "f:f", Math.log2),
  v_rcp_f32: vop1(34, "f:f", (a) => 1 / a),
  v_rsq_f32: vop1(36, "f:f", (a) => 1 / Math.sqrt(a)),
  v_sqrt_f32: vop1(39, "f:f", Math.sqrt),
  v_sin_f32: vop1(41, "f:f", (turns) => Math.sin(turns * TWO_PI)),
  v_cos_f32: vop1(42, "f:f", (turns) => Math.cos(turns * TWO_PI)),
  v_not_b32: vop1(43, "u:u", (a) => ~a),
  v_bfrev_b32: vop1(44, "u:u", math.reverseBits),
  v_ffbh_u32: vop1(45, "i:u", math.findMsbReversed),
  v_ffbl_b32: vop1(46, "i:u", math.findLsb),
  v_ffbh_i32: vop1(47, "i:i", math.findMsbReversedSigned),
  v_frexp_exp_i32_f32: vop1(51, "i:f", math.getExponent),
  v_frexp_mant_f32: vop1(52, "f:f", (a) => math.ldexp(a, -math.getExponent(a))),

  /** Accepts neg and abs, which act on the sign bit. */
  v_cndmask_b32: vop2(0, "u:uum", (a, b, cond) => (cond ? b : a), undefined, { modifierSources: 3 }),
  v_add_f32: vop2(1, "f:ff", (a, b) => a + b, "v_add_f32"),
  v_sub_f32: vop2(2, "f:ff", (a, b) => a - b, "v_subrev_f32"),
  v_subrev_f32: vop2(3, "f:ff", (a, b) => b - a, "v_sub_f32"),
  v_mul_legacy_f32: vop2(4, "f:ff", (a, b) => (a === 0 || b === 0 ? 0 : a * b), "v_mul_legacy_f32"),
  v_mul_f32: vop2(5, "f:ff", (a, b) => a * b, "v_mul_f32"),
  v_mul_i32_i24: vop2(6, "i:ii", (a, b) => Math.imul((a << 8) >> 8, (b << 8) >> 8), "v_mul_i32_i24"),
  v_mul_u32_u24: vop2(8, "u:uu", (a, b) => Math.imul(toU24(a), toU24(b)), "v_mul_u32_u24"),
  v_min_f32: vop2(10, "f:ff", math.minNum, "v_min_f32"),
  v_max_f32: vop2(11, "f:ff", math.maxNum, "v_max_f32"),
  v_min_i32: vop2(12, "i:ii", math.minNum, "v_min_i32"),
  v_max_i32: vop2(13, "i:ii", math.maxNum, "v_max_i32"),
  v_min_u32: vop2(14, "u:uu", math.minNum, "v_min_u32"),
  v_max_u32: vop2(15, "u:uu", math.maxNum, "v_max_u32"),
  v_lshrrev_b32: vop2(16, "u:uu", (shift, a) => a >>> shift),
  v_ashrrev_i32: vop2(17, "i:ui", (shift, a) => a >> shift),
  v_lshlrev_b32: vop2(18, "u:uu", (shift, a) => a << shift),
  v_and_b32: vop2(19, "u:uu", (a, b) => a & b, "v_and_b32"),
  v_or_b32: vop2(20, "u:uu", (a, b) => a | b, "v_or_b32"),
  v_xor_b32: vop2(21, "u:uu", (a, b) => a ^ b, "v_xor_b32"),
  /** Source 2 is tied to the result register. */
  v_mac_f32: vop2(22, "f:fff", math.multiplyAdd),
  /** Source 1 is a literal. */
  v_madmk_f32: vop2(23, "f:fff", math.multiplyAdd),
  /** Source 2 is a literal. */
  v_madak_f32: vop2(24, "f:fff", math.multiplyAdd),
  v_add_u32: vop2(25, "u:uu", (a, b) => a + b, "v_add_u32", { carry: true }),
  v_sub_u32: vop2(26, "u:uu", (a, b) => a - b, "v_subrev_u32", { carry: true }),
  v_subrev_u32: vop2(27, "u:uu", (a, b) => b - a, "v_sub_u32", { carry: true }),
  v_addc_u32: vop2(28, "u:uum", (a, b, carry) => a + b + carry, "v_addc_u32", { carry: true }),

  v_mad_f32: vop3(0x1c1, "f:fff", math.multiplyAdd),
  v_mad_u32_u24: vop3(0x1c3, "u:uuu", (a, b, c) => Math.imul(toU24(a), toU24(b)) + c),
  v_cubeid_f32: vop3(0x1c4, "f:fff", math.getCubeFace),
  v_cubesc_f32: vop3(0x1c5, "f:fff", (x, y, z) => [-z, z, x, x, x, -x][math.getCubeFace(x, y, z)]),
  v_cubetc_f32: vop3(0x1c6, "f:fff", (x, y, z) => [-y, -y, z, -z, -y, -y][math.getCubeFace(x, y, z)]),
  v_cubema_f32: vop3(0x1c7, "f:fff", (x, y, z) => 2 * [x, y, z][math.getCubeFace(x, y, z) >> 1]),
  v_bfe_u32: vop3(0x1c8, "u:uuu", (a, offset, width) => math.extractUnsigned(a, offset & 31, width & 31)),
  v_bfe_i32: vop3(0x1c9, "i:iuu", (a, offset, width) => math.extractSigned(a, offset & 31, width & 31)),
  v_bfi_b32: vop3(0x1ca, "u:uuu", (mask, a, b) => (mask & a) | (~mask & b)),
  v_fma_f32: vop3(0x1cb, "f:fff", (a, b, c) => a * b + c),
  v_min3_f32: vop3(0x1d0, "f:fff", min3),
  v_min3_i32: vop3(0x1d1, "i:iii", min3),
  v_min3_u32: vop3(0x1d2, "u:uuu", min3),
  v_max3_f32: vop3(0x1d3, "f:fff", max3),
  v_max3_i32: vop3(0x1d4, "i:iii", max3),
  v_max3_u32: vop3(0x1d5, "u:uuu", max3),
  v_med3_f32: vop3(0x1d6, "f:fff", math.getMedian),
  v_med3_i32: vop3(0x1d7, "i:iii", math.getMedian),
  v_med3_u32: vop3(0x1d8, "u:uuu", math.getMedian),
  v_mul_lo_u32: vop3(0x285, "u:uu", Math.imul),
  v_mul_hi_u32: vop3(0x286, "u:uu", math.multiplyHighUnsigned),
  v_mul_hi_i32: vop3(0x287, "i:ii", math.multiplyHighSigned),
  v_ldexp_f32: vop3(0x288, "f:fi", math.ldexp),
  v_readlane_b32: vop3(0x289, "u:uu"),
  v_writelane_b32: vop3(0x28a, "u:uu", undefined, { effects: true }),
  v_bcnt_u32_b32: vop3(0x28b, "u:uu", (a, b) => math.countBits(a) + b),
  /** The `v_mbcnt` ops are evaluated with the lane index as a third source. */
  v_mbcnt_lo_u32_b32: vop3(0x28c, "u:uu", (mask, b, lane) => countBitsBelow(mask, lane) + b),
  v_mbcnt_hi_u32_b32: vop3(0x28d, "u:uu", (mask, b, lane) => countBitsBelow(mask, Math.max(0, lane - 32)) + b),
  v_bfm_b32: vop3(0x293, "u:uu", math.createBitMask),

  v_cmp_lt_f32: vopc(0x41, "f", (a, b) => a < b, "gt", "nlt"),
  v_cmp_eq_f32: vopc(0x42, "f", (a, b) => a === b, "eq", "neq"),
  v_cmp_le_f32: vopc(0x43, "f", (a, b) => a <= b, "ge", "nle"),
  v_cmp_gt_f32: vopc(0x44, "f", (a, b) => a > b, "lt", "ngt"),
  v_cmp_ge_f32: vopc(0x46, "f", (a, b) => a >= b, "le", "nge"),
  v_cmp_nge_f32: vopc(0x49, "f", (a, b) => !(a >= b), "nle", "ge"),
  v_cmp_ngt_f32: vopc(0x4b, "f", (a, b) => !(a > b), "nlt", "gt"),
  v_cmp_nle_f32: vopc(0x4c, "f", (a, b) => !(a <= b), "nge", "le"),
  v_cmp_neq_f32: vopc(0x4d, "f", (a, b) => a !== b, "neq", "eq"),
  v_cmp_nlt_f32: vopc(0x4e, "f", (a, b) => !(a < b), "ngt", "lt"),
  v_cmp_lt_i32: vopc(0xc1, "i", (a, b) => a < b, "gt", "ge"),
  v_cmp_eq_i32: vopc(0xc2, "i", (a, b) => a === b, "eq", "ne"),
  v_cmp_le_i32: vopc(0xc3, "i", (a, b) => a <= b, "ge", "gt"),
  v_cmp_gt_i32: vopc(0xc4, "i", (a, b) => a > b, "lt", "le"),
  v_cmp_ne_i32: vopc(0xc5, "i", (a, b) => a !== b, "ne", "eq"),
  v_cmp_ge_i32: vopc(0xc6, "i", (a, b) => a >= b, "le", "lt"),
  v_cmp_lt_u32: vopc(0xc9, "u", (a, b) => a < b, "gt", "ge"),
  v_cmp_le_u32: vopc(0xcb, "u", (a, b) => a <= b, "ge", "gt"),
  v_cmp_gt_u32: vopc(0xcc, "u", (a, b) => a > b, "lt", "le"),
  v_cmp_ge_u32: vopc(0xce, "u", (a, b) => a >= b, "le", "lt"),
};
