import type { Pattern, Rules } from "../../rules/pattern.ts";

const powerOfTwo = "#b(is_pos_power_of_two)";
/** Shift counts wrap, so each count is masked to 5 bits before the two are added. */
const totalShift: Pattern = ["iadd", ["iand", "b", 31], ["iand", "c", 31]];

// biome-ignore format: one rule per line
export const integerRules: Rules = {
  inegTwice: [["ineg", ["ineg", "a"]], "a"],
  iabsOfNeg: [["iabs", ["ineg", "a"]], ["iabs", "a"]],
  iabsTwice: [["iabs", ["iabs", "a"]], ["iabs", "a"]],
  iaddZero: [["iadd", "a", 0], "a"],
  iaddOwnNegation: [["iadd", ["ineg", "a"], "a"], 0],
  iaddThenSubtract: [["iadd", ["ineg", "a"], ["iadd", "a", "b"]], "b"],
  isubtractThenAdd: [["iadd", "a", ["iadd", ["ineg", "a"], "b"]], "b"],
  iaddConstants: [["iadd", "#a", ["iadd", "b(is_not_const)", "#c"]], ["iadd", ["iadd", "a", "c"], "b"]],
  ifactorOutProduct: [
    ["iadd", ["imul(is_used_once)", "a", "b"], ["imul(is_used_once)", "a", "c"]],
    ["imul", "a", ["iadd", "b", "c"]],
  ],

  imulZero: [["imul", "a", 0], 0],
  imulOne: [["imul", "a", 1], "a"],
  imulMinusOne: [["imul", "a", -1], ["ineg", "a"]],
  imulConstants: [["imul", "#a", ["imul", "b(is_not_const)", "#c"]], ["imul", ["imul", "a", "c"], "b"]],
  imulOfOffset: [
    ["imul", ["iadd(is_used_once)", "a(is_not_const)", "#b"], "#c"],
    ["iadd", ["imul", "a", "c"], ["imul", "b", "c"]],
  ],
  imulPowerOfTwo: [["imul", "a", powerOfTwo], ["ishl", "a", ["find_lsb", "b"]]],
  imulNegativePowerOfTwo: [["imul", "a", "#b(is_neg_power_of_two)"], ["ineg", ["ishl", "a", ["find_lsb", "b"]]]],
  imulByBoolean: [["imul", "a", ["b2i32(is_used_once)", "b@1"]], ["bcsel", "b", "a", 0]],
  idivOne: [["idiv", "a", 1], "a"],
  udivPowerOfTwo: [["udiv", "a", powerOfTwo], ["ushr", "a", ["find_lsb", "b"]]],
  umodPowerOfTwo: [["umod", "a", powerOfTwo], ["iand", "a", ["iadd", "b", -1]]],
  imodPowerOfTwo: [["imod", "a", powerOfTwo], ["iand", "a", ["iadd", "b", -1]]],
  idivPowerOfTwo: [
    ["idiv@32", "a", powerOfTwo],
    ["ishr", ["iadd", "a", ["iand", ["ishr", "a", 31], ["iadd", "b", -1]]], ["find_lsb", "b"]],
  ],

  shlByZero: [["ishl", "a", 0], "a"],
  ishrByZero: [["ishr", "a", 0], "a"],
  ushrByZero: [["ushr", "a", 0], "a"],
  shlOfZero: [["ishl", 0, "a"], 0],
  ishrOfZero: [["ishr", 0, "a"], 0],
  ushrOfZero: [["ushr", 0, "a"], 0],
  shlTwice: [["ishl@32", ["ishl", "a", "#b"], "#c"], ["bcsel", ["ult", totalShift, 32], ["ishl", "a", totalShift], 0]],
  ushrTwice: [["ushr@32", ["ushr", "a", "#b"], "#c"], ["bcsel", ["ult", totalShift, 32], ["ushr", "a", totalShift], 0]],
  ishrTwice: [["ishr@32", ["ishr", "a", "#b"], "#c"], ["ishr", "a", ["umin", totalShift, 31]]],
  clearLowBits: [["ishl", ["ushr", "a", "#b"], "b"], ["iand", "a", ["ishl", -1, "b"]]],
  clearLowBitsSigned: [["ishl", ["ishr", "a", "#b"], "b"], ["iand", "a", ["ishl", -1, "b"]]],
  clearHighBits: [["ushr", ["ishl", "a", "#b"], "b"], ["iand", "a", ["ushr", -1, "b"]]],
  shlOfOffset: [
    ["ishl", ["iadd(is_used_once)", "a(is_not_const)", "#b"], "#c"],
    ["iadd", ["ishl", "a", "c"], ["ishl", "b", "c"]],
  ],
  shlOfProduct: [["ishl", ["imul(is_used_once)", "a", "#b"], "#c"], ["imul", "a", ["ishl", "b", "c"]]],
  shlCountMask: [["ishl@32", "a", ["iand", "b", 31]], ["ishl", "a", "b"]],
  ushrCountMask: [["ushr@32", "a", ["iand", "b", 31]], ["ushr", "a", "b"]],
  ishrCountMask: [["ishr@32", "a", ["iand", "b", 31]], ["ishr", "a", "b"]],

  extractLowField: [["ubfe", "a", 0, "#b"], ["iand", "a", ["inot", ["ishl", -1, "b"]]]],
  extractNothing: [["ubfe", "a", "b", 0], 0],
};
