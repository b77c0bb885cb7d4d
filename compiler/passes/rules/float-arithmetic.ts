import type { Rules } from "../../rules/pattern.ts";

// biome-ignore format: one rule per line
export const floatArithmeticRules: Rules = {
  negTwice: [["fneg", ["fneg", "a"]], "a"],
  absOfNeg: [["fabs", ["fneg", "a"]], ["fabs", "a"]],
  absOfNotNegative: [["~fabs", "a(is_not_negative)"], "a"],
  absTwice: [["fabs", ["fabs", "a"]], ["fabs", "a"]],

  addZero: [["~fadd", "a", 0], "a"],
  addOwnNegation: [["~fadd", ["fneg", "a"], "a"], 0],
  addThenSubtract: [["~fadd", ["fneg", "a"], ["fadd", "a", "b"]], "b"],
  subtractThenAdd: [["~fadd", "a", ["fadd", ["fneg", "a"], "b"]], "b"],
  subtractSum: [["~fadd", "a", ["fneg", ["fadd", "a", "b"]]], ["fneg", "b"]],
  sumOfNegations: [["~fadd", ["fneg", "a"], ["fneg", "b"]], ["fneg", ["fadd", "a", "b"]]],
  sumOfExclusiveSelects: [["~fadd", ["bcsel", "a", "b", 0], ["bcsel", "a", 0, "c"]], ["bcsel", "a", "b", "c"]],
  addConstants: [["~fadd", "#a", ["fadd", "b(is_not_const)", "#c"]], ["fadd", ["fadd", "a", "c"], "b"]],
  addConstantsPastNeg: [
    ["~fadd", "#a", ["fneg", ["fadd", "b(is_not_const)", "#c"]]],
    ["fadd", ["fadd", "a", ["fneg", "c"]], ["fneg", "b"]],
  ],
  factorOutProduct: [
    ["~fadd", ["fmul(is_used_once)", "a", "b"], ["fmul(is_used_once)", "a", "c"]],
    ["fmul", "a", ["fadd", "b", "c"]],
  ],

  mulZero: [["~fmul", "a", 0], 0],
  mulOne: [["~fmul", "a", 1], "a"],
  mulMinusOne: [["~fmul", "a", -1], ["fneg", "a"]],
  mulOfNegations: [["fmul", ["fneg", "a"], ["fneg", "b"]], ["fmul", "a", "b"]],
  mulNegByConstant: [["fmul", ["fneg", "a"], "#b"], ["fmul", "a", ["fneg", "b"]]],
  liftNegFromMul: [["fmul", ["fneg", "a"], "b"], ["fneg", ["fmul", "a", "b"]]],
  squareOfAbs: [["fmul", ["fabs", "a"], ["fabs", "a"]], ["fmul", "a", "a"]],
  mulConstants: [["~fmul", "#a", ["fmul", "b(is_not_const)", "#c"]], ["fmul", ["fmul", "a", "c"], "b"]],
  liftConstantFactor: [
    ["~fmul", "a(is_not_const)", ["fmul(is_used_once)", "b(is_not_const)", "#c"]],
    ["fmul", ["fmul", "a", "b"], "c"],
  ],
  scaleScaledSum: [
    ["~fmul", "#d", ["fadd(is_used_once)", ["fmul(is_used_once)", "a", "#b"], "#c"]],
    ["fadd", ["fmul", "a", ["fmul", "b", "d"]], ["fmul", "c", "d"]],
  ],
  scaleConstantSelect: [
    ["fmul", "#d", ["bcsel(is_used_once)", "a", "#b", "#c"]],
    ["bcsel", "a", ["fmul", "b", "d"], ["fmul", "c", "d"]],
  ],
  mulByOwnReciprocal: [["~fmul", "a", ["frcp", "a"]], 1],
  signTimesAbs: [["~fmul", ["fsign", "a"], ["fabs", "a"]], "a"],
  signTimesSelf: [["~fmul", ["fsign", "a"], "a"], ["fabs", "a"]],

  fmaZeroFactor: [["~ffma", "a", 0, "b"], "b"],
  fmaUnitFactor: [["ffma", "a", 1, "b"], ["fadd", "a", "b"]],
  fmaMinusOneFactor: [["ffma", "a", -1, "b"], ["fadd", ["fneg", "a"], "b"]],
  fmaZeroAddend: [["~ffma", "a", "b", 0], ["fmul", "a", "b"]],
  fmaConstantFactors: [["~ffma", "#a", "#b", "c"], ["fadd", ["fmul", "a", "b"], "c"]],

  weightedSum: [
    [
      "~fadd",
      ["fmul(is_used_once)", "a(is_not_const)", ["fadd", 1, ["fneg", "c"]]],
      ["fmul(is_used_once)", "b(is_not_const)", "c"],
    ],
    ["flrp", "a", "b", "c"],
  ],
  stepTowards: [
    [
      "~fadd",
      "a(is_not_const)",
      ["fmul(is_used_once)", ["fadd(is_used_once)", "b(is_not_const)", ["fneg", "a"]], "c(is_not_const)"],
    ],
    ["flrp", "a", "b", "c"],
  ],
  lerpAtStart: [["~flrp", "a", "b", 0], "a"],
  lerpAtEnd: [["~flrp", "a", "b", 1], "b"],
  lerpBetweenEqual: [["~flrp", "a", "a", "b"], "a"],
  lerpFromZero: [["~flrp", 0, "a", "b"], ["fmul", "a", "b"]],
  lerpByBoolean: [["~flrp", "a", "b", ["b2f32", "c@1"]], ["bcsel", "c", "b", "a"]],
  lerpToSum: [["~flrp", "a", ["fadd(is_used_once)", "a", "b"], "c"], ["fadd", "a", ["fmul", "b", "c"]]],
  lerpToZero: [["~flrp", "a", 0, "b"], ["fadd", "a", ["fneg", ["fmul", "a", "b"]]]],
  lerpBetweenConstants: [["~flrp", "#a", "#b", "c"], ["fadd", "a", ["fmul", ["fadd", "b", ["fneg", "a"]], "c"]]],

  subtractFloor: [["~fadd", "a", ["fneg", ["ffloor", "a"]]], ["ffract", "a"]],
  floorOfWhole: [["ffloor", "a(is_integral)"], "a"],
  ceilOfWhole: [["fceil", "a(is_integral)"], "a"],
  truncOfWhole: [["ftrunc", "a(is_integral)"], "a"],
  roundOfWhole: [["fround_even", "a(is_integral)"], "a"],
  fractOfWhole: [["~ffract", "a(is_integral)"], 0],
};
