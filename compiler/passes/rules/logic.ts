import type { Rules } from "../../rules/pattern.ts";

/** Bitwise operations, on booleans and integers alike, and selects. */
export const logicRules: Rules = {
  notTwice: [["inot", ["inot", "a"]], "a"],
  andSelf: [["iand", "a", "a"], "a"],
  andZero: [["iand", "a", 0], 0],
  andOnes: [["iand", "a", -1], "a"],
  andOwnNot: [["iand", "a", ["inot", "a"]], 0],
  andAgain: [
    ["iand", "a", ["iand", "a", "b"]],
    ["iand", "a", "b"],
  ],
  andAbsorbsOr: [["iand", "a", ["ior", "a", "b"]], "a"],
  andConstants: [
    ["iand", "#a", ["iand", "b(is_not_const)", "#c"]],
    ["iand", ["iand", "a", "c"], "b"],
  ],
  andOfNots: [
    ["iand", ["inot(is_used_once)", "a"], ["inot(is_used_once)", "b"]],
    ["inot", ["ior", "a", "b"]],
  ],
  orSelf: [["ior", "a", "a"], "a"],
  orZero: [["ior", "a", 0], "a"],
  orOnes: [["ior", "a", -1], -1],
  orOwnNot: [["ior", "a", ["inot", "a"]], -1],
  orAgain: [
    ["ior", "a", ["ior", "a", "b"]],
    ["ior", "a", "b"],
  ],
  orAbsorbsAnd: [["ior", "a", ["iand", "a", "b"]], "a"],
  orOfOwnNotAnd: [
    ["ior", "a", ["iand", ["inot", "a"], "b"]],
    ["ior", "a", "b"],
  ],
  orConstants: [
    ["ior", "#a", ["ior", "b(is_not_const)", "#c"]],
    ["ior", ["ior", "a", "c"], "b"],
  ],
  orOfNots: [
    ["ior", ["inot(is_used_once)", "a"], ["inot(is_used_once)", "b"]],
    ["inot", ["iand", "a", "b"]],
  ],
  factorOutAnd: [
    ["ior", ["iand(is_used_once)", "a", "b"], ["iand(is_used_once)", "a", "c"]],
    ["iand", "a", ["ior", "b", "c"]],
  ],
  xorSelf: [["ixor", "a", "a"], 0],
  xorZero: [["ixor", "a", 0], "a"],
  xorOnes: [
    ["ixor", "a", -1],
    ["inot", "a"],
  ],
  xorAgain: [["ixor", "a", ["ixor", "a", "b"]], "b"],

  selectTrue: [["bcsel", true, "a", "b"], "a"],
  selectFalse: [["bcsel", false, "a", "b"], "b"],
  selectEqual: [["bcsel", "a", "b", "b"], "b"],
  selectOnNot: [
    ["bcsel", ["inot", "a"], "b", "c"],
    ["bcsel", "a", "c", "b"],
  ],
  selectAgainInThen: [
    ["bcsel", "a", ["bcsel", "a", "b", "c"], "d"],
    ["bcsel", "a", "b", "d"],
  ],
  selectAgainInElse: [
    ["bcsel", "a", "b", ["bcsel", "a", "c", "d"]],
    ["bcsel", "a", "b", "d"],
  ],
  selectAsOr: [
    ["bcsel", "a", true, "b"],
    ["ior", "a", "b"],
  ],
  selectAsAnd: [
    ["bcsel", "a", "b", false],
    ["iand", "a", "b"],
  ],
  selectAsAndNot: [
    ["bcsel", "a", false, "b"],
    ["iand", ["inot", "a"], "b"],
  ],
  selectAsOrNot: [
    ["bcsel", "a", "b", true],
    ["ior", ["inot", "a"], "b"],
  ],
  selectSelfInThen: [
    ["bcsel", "a", "a", "b"],
    ["ior", "a", "b"],
  ],
  selectSelfInElse: [
    ["bcsel", "a", "b", "a"],
    ["iand", "a", "b"],
  ],
  selectSharedElse: [
    ["bcsel", "a", ["bcsel(is_used_once)", "b", "c", "d"], "d"],
    ["bcsel", ["iand", "a", "b"], "c", "d"],
  ],
  selectSharedThen: [
    ["bcsel", "a", "c", ["bcsel(is_used_once)", "b", "c", "d"]],
    ["bcsel", ["ior", "a", "b"], "c", "d"],
  ],
  selectAsFloat: [
    ["bcsel@32", "a", "1.0", 0],
    ["b2f32", "a"],
  ],
  selectAsNotFloat: [
    ["bcsel@32", "a", 0, "1.0"],
    ["b2f32", ["inot", "a"]],
  ],
  selectAsInt: [
    ["bcsel@32", "a", 1, 0],
    ["b2i32", "a"],
  ],
  selectSmaller: [
    ["~bcsel", ["flt", "a", "b"], "a", "b"],
    ["fmin", "a", "b"],
  ],
  selectLarger: [
    ["~bcsel", ["flt", "a", "b"], "b", "a"],
    ["fmax", "a", "b"],
  ],
  selectNotLarger: [
    ["~bcsel", ["fge", "a", "b"], "b", "a"],
    ["fmin", "a", "b"],
  ],
  selectNotSmaller: [
    ["~bcsel", ["fge", "a", "b"], "a", "b"],
    ["fmax", "a", "b"],
  ],
  iselectSmaller: [
    ["bcsel", ["ilt", "a", "b"], "a", "b"],
    ["imin", "a", "b"],
  ],
  iselectLarger: [
    ["bcsel", ["ilt", "a", "b"], "b", "a"],
    ["imax", "a", "b"],
  ],
  iselectNotLarger: [
    ["bcsel", ["ige", "a", "b"], "b", "a"],
    ["imin", "a", "b"],
  ],
  iselectNotSmaller: [
    ["bcsel", ["ige", "a", "b"], "a", "b"],
    ["imax", "a", "b"],
  ],
  uselectSmaller: [
    ["bcsel", ["ult", "a", "b"], "a", "b"],
    ["umin", "a", "b"],
  ],
  uselectLarger: [
    ["bcsel", ["ult", "a", "b"], "b", "a"],
    ["umax", "a", "b"],
  ],
};
