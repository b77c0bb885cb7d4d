/** User-defined passes, written in a cell or a module. */

import type { MetadataName } from "../analysis/metadata.ts";
import type { Language } from "../driver/language.ts";
import { createPass, type Pass, type PassFunction } from "../driver/pass.ts";
import { InputError } from "../ir/errors.ts";
import type { Shader } from "../ir/shader.ts";
import type { NirPass } from "../passes/define.ts";
import { getAnalysis, nirLanguage } from "../passes/language.ts";
import { rulePass } from "../passes/rule-pass.ts";
import { compileRule } from "../rules/engine.ts";
import type { Pattern, PatternNode, Rules } from "../rules/pattern.ts";
import { checkRule, type RuleProblem } from "../verify/rule-check.ts";
import { hint, paragraph, preformatted, stack } from "../view/index.ts";
import { attachPassView } from "./catalog.ts";
import { attachView } from "./list.ts";

export interface PassSettings<IR, Options> {
  readonly summary?: string;
  /** The defaults of `ctx.options`. `pass.with({...})` changes them. */
  readonly options?: Options;
  /** The part names passed to `ctx.fire`, each with a summary. `without("name.part")` disables a part. */
  readonly parts?: Readonly<Record<string, string>>;
  /** The metadata that must be valid before the pass runs. */
  readonly requires?: readonly MetadataName[];
  /** The metadata that stays valid when the pass makes progress. The default is none. */
  readonly preserves?: readonly MetadataName[];
  /** The IR that the pass runs on, such as `intel.language` or `programLanguage`. The default is one shader's NIR. */
  readonly language?: Language<IR>;
}

/** A pass that applies algebraic rules. */
export interface RulePass extends NirPass {
  /** The rules that changed a result when tested on edge values. */
  readonly problems: readonly RuleProblem[];
  /** The rules as tuples for Mesa's nir_opt_algebraic.py. */
  toPython(): string;
}

let isCheckingRules = true;

/**
 * Creates a pass from `run`, which returns whether it made progress and may capture any variable in its scope.
 *
 *     const doubleNeg = patternMatcher(["fneg", ["fneg", "a"]]);
 *     const mine = definePass("drop_double_neg", (shader, ctx) =>
 *       rewriteInstrs(shader, ctx, "alu", (b, alu) => {
 *         const match = doubleNeg(alu);
 *         return match && ctx.fire("drop", alu) && b.movAlu(match.a, alu.numComponents);
 *       }));
 */
export function definePass<IR = Shader, Options extends object = object>(
  name: string,
  run: PassFunction<IR, Options>,
  settings: PassSettings<IR, Options> = {},
): Pass<NoInfer<IR>, NoInfer<Options>> {
  checkName(name);
  if (typeof run !== "function") throw new InputError(`definePass expected a function after the name "${name}"`);
  const { language = nirLanguage as Language<unknown> as Language<IR>, summary = "", ...rest } = settings;
  for (const metadata of [...(rest.requires ?? []), ...(rest.preserves ?? [])]) getAnalysis(metadata);
  return attachPassView(createPass(language, { ...rest, name, summary, run, closure: true }));
}

/**
 * Creates a pass from named `[search, replacement]` rules in nir_opt_algebraic.py's notation. Each rule is tested on
 * edge values, and a wrong rule prints a warning. `~op` marks an inexact rule, and `#b` matches only a constant.
 *
 *     const rules = defineRules("mine", { doubleNeg: [["fneg", ["fneg", "a"]], "a"] });
 */
export function defineRules(name: string, definitions: Rules): RulePass {
  checkName(name);
  if (typeof definitions !== "object" || definitions === null || Array.isArray(definitions)) {
    throw new InputError('defineRules expected rules by name, as in { doubleNeg: [["fneg", ["fneg", "a"]], "a"] }');
  }
  const problems = isCheckingRules
    ? Object.entries(definitions).flatMap(([rule, sides]) => findRuleProblems(rule, sides))
    : [];
  // Cloned so that later mutation of the argument cannot make the pass disagree with its cached results.
  const rules: Rules = structuredClone(definitions);
  for (const { message } of problems) console.warn(`Warning: ${message}`);
  const toPython = (): string => formatPythonRules(rules);
  const warnings = problems.map(({ message }) => paragraph(message, "warning"));
  const note = problems.length === 0 && hint(`No rule of ${name} changed a result on the edge values tried.`);
  const pass: RulePass = { ...rulePass({ name, summary: "", rules }), problems, toPython };
  return attachView(pass, () => stack(...warnings, preformatted(toPython()), note));
}

/** Disables rule checks in a worker, which only reloads rules that its parent has checked. */
export function skipRuleChecks(): void {
  isCheckingRules = false;
}

function findRuleProblems(name: string, rule: Rules[string]): RuleProblem | [] {
  try {
    return checkRule(name, rule) ?? [];
  } catch (error) {
    throw new InputError((error as Error).message);
  }
}

function checkName(name: string): void {
  if (typeof name !== "string" || !/^[^\s.,]+$/.test(name)) {
    throw new InputError('Expected a pass name first, with no space, comma or dot, such as "drop_double_neg"');
  }
}

function formatPythonRules(rules: Rules): string {
  const lines = Object.entries(rules).map(([name, rule]) => {
    const { search, replace } = compileRule(name, rule);
    return `(${formatPythonTuple(rule[0], search.root)}, ${formatPythonTuple(rule[1], replace)}),  # ${name.replace(/\s+/g, " ")}\n`;
  });
  return lines.join("");
}

/** Formats `pattern` as a Python tuple. Floats keep their decimal point, which nir_opt_algebraic.py uses for typing. */
function formatPythonTuple(pattern: Pattern, node: PatternNode): string {
  if (typeof pattern === "boolean") return pattern ? "True" : "False";
  if (typeof pattern === "object") {
    return `('${pattern[0]}', ${node.children.map((child, index) => formatPythonTuple(pattern[index + 1], child)).join(", ")})`;
  }
  if (node.kind === "variable") return `'${pattern}'`;
  if (!Number.isFinite(node.value)) return `float('${node.value < 0 ? "-" : ""}inf')`;
  const digits = Object.is(node.value, -0) && node.isFloat ? "-0" : String(node.value);
  return node.isFloat && /^-?\d+$/.test(digits) ? `${digits}.0` : digits;
}
