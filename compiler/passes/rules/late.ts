import type { Rules } from "../../rules/pattern.ts";

/** Rules that produce hardware-friendly forms. Some undo the canonical forms of the main rules. */
// biome-ignore format: one rule per line
export const lateRules: Rules = {
  // Only an add of a product can be fused into ffma.
  mulByOnePlus: [["~fmul", "a", ["fadd(is_used_once)", "b", 1]], ["fadd", ["fmul", "a", "b"], "a"]],

  // fneg is a free source modifier, but costs an instruction if a non-ALU instruction uses its result.
  negIntoMul: [["fneg", ["fmul(is_used_once)", "a", "b"]], ["fmul", ["fneg", "a"], "b"]],
  negIntoFma: [["~fneg", ["ffma(is_used_once)", "a", "b", "c"]], ["ffma", ["fneg", "a"], "b", ["fneg", "c"]]],
  negIntoAdd: [["~fneg", ["fadd(is_used_once)", "a", "b"]], ["fadd", ["fneg", "a"], ["fneg", "b"]]],
  negTwice: [["fneg", ["fneg", "a"]], "a"],
  absOfNeg: [["fabs", ["fneg", "a"]], ["fabs", "a"]],
};
