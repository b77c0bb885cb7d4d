/** Creates a pass from a table of named rules. */
import { CONTROL_FLOW } from "../analysis/metadata.ts";
import type { Pass } from "../driver/pass.ts";
import { applyRules, RuleTable } from "../rules/engine.ts";
import type { Rules } from "../rules/pattern.ts";
import { forEachFunction, type NirPass, nirPass } from "./define.ts";

export interface RulePassDefinition {
  readonly name: string;
  readonly summary: string;
  readonly rules: Rules;
  readonly essential?: boolean;
}

/** Creates a pass that applies the first matching rule. Each rule is a part that can be switched off. */
export function rulePass({ name, summary, rules, essential }: RulePassDefinition): NirPass {
  const table = new RuleTable(rules);
  return nirPass({
    name,
    summary,
    essential,
    parts: Object.fromEntries(Object.keys(rules).map((rule) => [rule, "A rule"])),
    preserves: CONTROL_FLOW,
    recipe: { rules },
    run: (shader, ctx) => forEachFunction(shader, (impl) => applyRules(impl, table, ctx)),
  });
}

/** Returns the rules of a pass that consists only of rules, otherwise undefined. */
export function getRules({ closure, recipe }: Pass): Rules | undefined {
  return closure ? undefined : (recipe as { rules?: Rules } | undefined)?.rules;
}
