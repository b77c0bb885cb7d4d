import type { Rules } from "../../rules/pattern.ts";

const square = ["fmul", "a", "a"] as const;

// biome-ignore format: one rule per line
export const transcendentalRules: Rules = {
  rcpTwice: [["~frcp", ["frcp", "a"]], "a"],
  rcpOfSqrt: [["~frcp", ["fsqrt", "a"]], ["frsq", "a"]],
  rcpOfRsq: [["~frcp", ["frsq", "a"]], ["fsqrt", "a"]],
  rcpOfExp: [["~frcp", ["fexp2(is_used_once)", "a"]], ["fexp2", ["fneg", "a"]]],
  sqrtOfSquare: [["~fsqrt", square], ["fabs", "a"]],
  squareOfSqrt: [["~fmul", ["fsqrt", "a"], ["fsqrt", "a"]], ["fabs", "a"]],
  squareOfRsq: [["~fmul", ["frsq", "a"], ["frsq", "a"]], ["frcp", "a"]],
  expOfLog: [["~fexp2", ["flog2", "a"]], "a"],
  logOfExp: [["~flog2", ["fexp2", "a"]], "a"],
  productOfExps: [["~fmul", ["fexp2(is_used_once)", "a"], ["fexp2(is_used_once)", "b"]], ["fexp2", ["fadd", "a", "b"]]],
  powZero: [["~fpow", "a", 0], 1],
  powOne: [["~fpow", "a", 1], "a"],
  powTwo: [["~fpow", "a", 2], square],
  powThree: [["~fpow", "a", 3], ["fmul", square, "a"]],
  powFour: [["~fpow", "a", 4], ["fmul", square, square]],
  powHalf: [["~fpow", "a", 0.5], ["fsqrt", "a"]],
  powOfTwo: [["~fpow", 2, "a"], ["fexp2", "a"]],
};
