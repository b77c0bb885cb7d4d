import type { Rules } from "../../rules/pattern.ts";

/** Minimum, maximum and saturation. */
// biome-ignore format: one rule per line
export const clampRules: Rules = {
  minOfEqual: [["fmin", "a", "a"], "a"],
  maxOfEqual: [["fmax", "a", "a"], "a"],
  minAgain: [["fmin", ["fmin", "a", "b"], "b"], ["fmin", "a", "b"]],
  maxAgain: [["fmax", ["fmax", "a", "b"], "b"], ["fmax", "a", "b"]],
  minConstants: [["fmin", "#a", ["fmin", "b(is_not_const)", "#c"]], ["fmin", ["fmin", "a", "c"], "b"]],
  maxConstants: [["fmax", "#a", ["fmax", "b(is_not_const)", "#c"]], ["fmax", ["fmax", "a", "c"], "b"]],
  maxWithNegation: [["fmax", "a", ["fneg", "a"]], ["fabs", "a"]],
  minWithNegation: [["fmin", "a", ["fneg", "a"]], ["fneg", ["fabs", "a"]]],
  maxOfNotNegative: [["~fmax", "a(is_not_negative)", 0], "a"],
  minOfUnitRange: [["~fmin", "a(is_zero_to_one)", 1], "a"],

  clampToUnit: [["fmin", ["fmax", "a", 0], 1], ["fsat", "a"]],
  clampToUnitReversed: [["~fmax", ["fmin", "a", 1], 0], ["fsat", "a"]],
  minOneOfNotNegative: [["~fmin", "a(is_not_negative)", 1], ["fsat", "a"]],
  satOfUnitRange: [["~fsat", "a(is_zero_to_one)"], "a"],
  satTwice: [["fsat", ["fsat", "a"]], ["fsat", "a"]],
  satOfMaxZero: [["fsat", ["fmax", "a", 0]], ["fsat", "a"]],
  satOfMinOne: [["~fsat", ["fmin", "a", 1]], ["fsat", "a"]],
  minOfSats: [["~fmin", ["fsat(is_used_once)", "a"], ["fsat(is_used_once)", "b"]], ["fsat", ["fmin", "a", "b"]]],
  maxOfSats: [["fmax", ["fsat(is_used_once)", "a"], ["fsat(is_used_once)", "b"]], ["fsat", ["fmax", "a", "b"]]],
  // fsat is a free output modifier of the preceding instruction, whereas fmax is a separate instruction.
  clampFromZero: [["~fmin", ["fmax(is_used_once)", "a", 0], "#b(is_zero_to_one)"], ["fmin", ["fsat", "a"], "b"]],
  clampUpToOne: [["~fmin", ["fmax(is_used_once)", "a", "#b(is_zero_to_one)"], 1], ["fsat", ["fmax", "a", "b"]]],

  iminOfEqual: [["imin", "a", "a"], "a"],
  imaxOfEqual: [["imax", "a", "a"], "a"],
  uminOfEqual: [["umin", "a", "a"], "a"],
  umaxOfEqual: [["umax", "a", "a"], "a"],
  uminZero: [["umin", "a", 0], 0],
  umaxZero: [["umax", "a", 0], "a"],
  imaxWithNegation: [["imax", "a", ["ineg", "a"]], ["iabs", "a"]],
};
