import type { Rules } from "../../rules/pattern.ts";

const floatA = ["b2f32", "a@1"] as const;
const floatB = ["b2f32", "b@1"] as const;

// biome-ignore format: one rule per line
export const conversionRules: Rules = {
  sameFloatSize: [["f2f32", "a@32"], "a"],
  sameIntSize: [["i2i32", "a@32"], "a"],
  sameUintSize: [["u2u32", "a@32"], "a"],
  intOfTrunc: [["f2i32", ["ftrunc", "a"]], ["f2i32", "a"]],
  uintOfTrunc: [["f2u32", ["ftrunc", "a"]], ["f2u32", "a"]],
  floatThroughInt: [["~i2f32", ["f2i32(is_used_once)", "a@32"]], ["ftrunc", "a"]],
  floatOfBooleanInt: [["i2f32", ["b2i32", "a"]], ["b2f32", "a"]],
  floatOfBooleanUint: [["u2f32", ["b2i32", "a"]], ["b2f32", "a"]],
  intOfBooleanFloat: [["f2i32", ["b2f32", "a"]], ["b2i32", "a"]],
  uintOfBooleanFloat: [["f2u32", ["b2f32", "a"]], ["b2i32", "a"]],
  productOfBooleans: [["fmul", floatA, floatB], ["b2f32", ["iand", "a", "b"]]],
  minOfBooleans: [["fmin", floatA, floatB], ["b2f32", ["iand", "a", "b"]]],
  maxOfBooleans: [["fmax", floatA, floatB], ["b2f32", ["ior", "a", "b"]]],
  satOfBooleanSum: [["fsat", ["fadd", floatA, floatB]], ["b2f32", ["ior", "a", "b"]]],
  oneMinusBoolean: [["fadd", 1, ["fneg", floatA]], ["b2f32", ["inot", "a"]]],
  mulByBoolean: [["~fmul", "b", ["b2f32(is_used_once)", "a@1"]], ["bcsel", "a", "b", 0]],
  unpackLowOfPack: [["unpack_64_2x32_split_x", ["pack_64_2x32_split", "a", "b"]], "a"],
  unpackHighOfPack: [["unpack_64_2x32_split_y", ["pack_64_2x32_split", "a", "b"]], "b"],
};
