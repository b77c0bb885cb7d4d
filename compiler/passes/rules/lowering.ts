import type { AluOpName } from "../../ir/ops/index.ts";
import type { Pattern, Rule } from "../../rules/pattern.ts";

const subtract = (a: Pattern, b: Pattern): Pattern => ["fadd", a, ["fneg", b]];
const quotient: Pattern = ["fmul", "a", ["frcp", "b"]];
const isFullWidth: Pattern = ["ult", 31, "bits"];
const magnitudeBits: Pattern = ["iand", "a", 0x7fffffff];
const isZero: Pattern = ["feq", "a", 0];

/** The float bits of 2^exponent. `exponent` must be in the normal range. */
const powerOfTwo = (exponent: Pattern): Pattern => ["ishl", ["iadd", exponent, 127], 23];
const clampedExponent: Pattern = ["imin", ["imax", "b", -252], 254];
const halfExponent: Pattern = ["ishr", clampedExponent, 1];

/** The lowering rule for each op that some target lacks. */
// biome-ignore format: one rule per line
export const loweringRules = {
  fsub: [["fsub", "a", "b"], subtract("a", "b")],
  isub: [["isub", "a", "b"], ["iadd", "a", ["ineg", "b"]]],
  fdiv: [["fdiv", "a", "b"], quotient],
  fmod: [["fmod", "a", "b"], subtract("a", ["fmul", "b", ["ffloor", quotient]])],
  frem: [["frem", "a", "b"], subtract("a", ["fmul", "b", ["ftrunc", quotient]])],
  fpow: [["fpow", "a", "b"], ["fexp2", ["fmul", ["flog2", "a"], "b"]]],
  flrp: [["flrp", "a", "b", "c"], ["fadd", "a", ["fmul", subtract("b", "a"), "c"]]],
  ffma: [["ffma", "a", "b", "c"], ["fadd", ["fmul", "a", "b"], "c"]],
  fceil: [["fceil", "a"], ["fneg", ["ffloor", ["fneg", "a"]]]],
  ffract: [["ffract", "a"], subtract("a", ["ffloor", "a"])],
  fsqrt: [["fsqrt", "a"], ["frcp", ["frsq", "a"]]],
  fsign: [["fsign", "a"], ["bcsel", ["flt", 0, "a"], "1.0", ["bcsel", ["flt", "a", 0], "-1.0", 0]]],
  fisfinite: [["fisfinite", "a"], ["flt", ["fabs", "a"], Number.POSITIVE_INFINITY]],
  ldexp: [
    ["ldexp@32", "a", "b"],
    ["fmul", ["!fmul", "a", powerOfTwo(halfExponent)], powerOfTwo(["iadd", clampedExponent, ["ineg", halfExponent]])],
  ],
  frexp_exp: [["frexp_exp", "a@32"], ["bcsel", isZero, 0, ["iadd", ["ushr", magnitudeBits, 23], -126]]],
  frexp_sig: [["frexp_sig", "a@32"], ["bcsel", isZero, "a", ["ior", ["iand", "a", 0x807fffff], 0x3f000000]]],
  fquantize2f16: [
    ["fquantize2f16", "a@32"],
    [
      "bcsel",
      ["flt", ["fabs", "a"], 2 ** -14],
      ["iand", "a", 0x80000000],
      ["unpack_half_2x16_split_x", ["pack_half_2x16_split", "a", 0]],
    ],
  ],

  isign: [["isign", "a"], ["imax", ["imin", "a", 1], -1]],
  iabs: [["iabs", "a"], ["imax", "a", ["ineg", "a"]]],
  uadd_carry: [["uadd_carry@32", "a", "b"], ["b2i32", ["ult", ["iadd", "a", "b"], "a"]]],
  usub_borrow: [["usub_borrow@32", "a", "b"], ["b2i32", ["ult", "a", "b"]]],
  uadd_sat: [["uadd_sat", "a", "b"], ["iadd", ["umin", "a", ["inot", "b"]], "b"]],
  usub_sat: [["usub_sat", "a", "b"], ["iadd", ["umax", "a", "b"], ["ineg", "b"]]],
  imod: [
    ["imod", "a", "b"],
    [
      "iadd",
      ["irem", "a", "b"],
      ["bcsel", ["iand", ["ine", ["irem", "a", "b"], 0], ["ilt", ["ixor", "a", "b"], 0]], "b", 0],
    ],
  ],
  urol: [["urol", "a", "b"], ["ior", ["ishl", "a", "b"], ["ushr", "a", ["ineg", "b"]]]],
  uror: [["uror", "a", "b"], ["ior", ["ushr", "a", "b"], ["ishl", "a", ["ineg", "b"]]]],
  bitnz: [["bitnz", "a", "b"], ["ine", ["iand", ["ushr", "a", "b"], 1], 0]],
  bitz: [["bitz", "a", "b"], ["ieq", ["iand", ["ushr", "a", "b"], 1], 0]],
  ufind_msb: [["ufind_msb", "a@32"], ["iadd", 31, ["ineg", ["uclz", "a"]]]],
  ifind_msb: [["ifind_msb", "a@32"], ["ufind_msb", ["ixor", "a", ["ishr", "a", 31]]]],
  find_lsb: [["find_lsb", "a"], ["ufind_msb", ["iand", "a", ["ineg", "a"]]]],
  extract_u8: [["extract_u8@32", "a", "b"], ["iand", ["ushr", "a", ["ishl", "b", 3]], 0xff]],
  extract_u16: [["extract_u16@32", "a", "b"], ["iand", ["ushr", "a", ["ishl", "b", 4]], 0xffff]],
  extract_i8: [["extract_i8@32", "a", "b"], ["ishr", ["ishl", "a", ["iadd", 24, ["imul", "b", -8]]], 24]],
  extract_i16: [["extract_i16@32", "a", "b"], ["ishr", ["ishl", "a", ["iadd", 16, ["imul", "b", -16]]], 16]],

  ubitfield_extract: [
    ["ubitfield_extract", "a", "offset", "bits"],
    ["bcsel", isFullWidth, "a", ["ubfe", "a", "offset", "bits"]],
  ],
  ibitfield_extract: [
    ["ibitfield_extract", "a", "offset", "bits"],
    ["bcsel", isFullWidth, "a", ["ibfe", "a", "offset", "bits"]],
  ],
  bitfield_insert: [
    ["bitfield_insert", "base", "insert", "offset", "bits"],
    [
      "bcsel",
      isFullWidth,
      "insert",
      ["bitfield_select", ["bfm", "bits", "offset"], ["ishl", "insert", "offset"], "base"],
    ],
  ],
  bitfield_select: [
    ["bitfield_select", "mask", "insert", "base"],
    ["ixor", "base", ["iand", "mask", ["ixor", "insert", "base"]]],
  ],
  bfi: [
    ["bfi", "mask", "insert", "base"],
    ["bitfield_select", "mask", ["ishl", "insert", ["find_lsb", "mask"]], "base"],
  ],
  bfm: [["bfm", "bits", "offset"], ["ishl", ["inot", ["ishl", -1, "bits"]], "offset"]],
  ubfe: [["ubfe", "a", "offset", "bits"], ["iand", ["ushr", "a", "offset"], ["inot", ["ishl", -1, "bits"]]]],
  ibfe: [
    ["ibfe", "a", "offset", "bits"],
    [
      "bcsel",
      ["ieq", ["iand", "bits", 31], 0],
      0,
      ["ishr", ["ishl", ["ishr", "a", "offset"], ["ineg", "bits"]], ["ineg", "bits"]],
    ],
  ],
} satisfies Partial<Record<AluOpName, Rule>>;

export type LowerableOp = keyof typeof loweringRules;
