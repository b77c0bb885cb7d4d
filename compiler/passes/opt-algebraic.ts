/** The passes that apply the built-in rules, which are in rules/ by topic. */

import type { Rules } from "../rules/pattern.ts";
import type { NirPass } from "./define.ts";
import { rulePass } from "./rule-pass.ts";
import { clampRules } from "./rules/clamps.ts";
import { comparisonRules } from "./rules/comparisons.ts";
import { conversionRules } from "./rules/conversions.ts";
import { floatArithmeticRules } from "./rules/float-arithmetic.ts";
import { integerRules } from "./rules/integers.ts";
import { lateRules } from "./rules/late.ts";
import { logicRules } from "./rules/logic.ts";
import { type LowerableOp, loweringRules } from "./rules/lowering.ts";
import { transcendentalRules } from "./rules/transcendental.ts";

export const algebraicRules: Rules = {
  ...floatArithmeticRules,
  ...transcendentalRules,
  ...clampRules,
  ...integerRules,
  ...logicRules,
  ...comparisonRules,
  ...conversionRules,
};

export const optAlgebraic = rulePass({
  name: "opt_algebraic",
  summary: "Simplifies ALU expressions by named rules",
  rules: algebraicRules,
});

export const optAlgebraicLate = rulePass({
  name: "opt_algebraic_late",
  summary: "Rewrites ALU expressions into hardware-friendly forms, after the main rules",
  rules: lateRules,
});

/** Creates a pass that rewrites `loweredOps` in terms of other ops. */
export function lowerAlu(loweredOps: readonly LowerableOp[]): NirPass {
  return rulePass({
    name: "lower_alu",
    summary: "Rewrites the ALU ops that a GPU lacks in terms of others",
    rules: Object.fromEntries(loweredOps.map((op) => [op, loweringRules[op]])),
    essential: true,
  });
}
