/** Tests whether two forms of a program compute the same results. This is testing, not proof. */
import type { Pipeline } from "../../driver/pipeline.ts";
import { InputError, UnsupportedError } from "../../ir/errors.ts";
import { requireMain } from "../../ir/missing-main.ts";
import { type Program, Shader } from "../../ir/shader.ts";
import { compileToRunnables, optimizeCopy, type Runnable, toRunnable } from "../runnable.ts";
import { type Culprit, type FailurePredicate, findFailingBackEndPass, findFailingPass } from "./find-culprit.ts";
import type { Harness } from "./harness.ts";
import { type CheckBudget, getFullBudget, TRACKING_COST } from "./policy.ts";
import { Reference } from "./reference.ts";
import { type Difference, formatNumber, formatVector } from "./results.ts";
import type { Input, Trial } from "./trial.ts";

export interface CheckOptions {
  /** The number of seeded trials (default 16). Coverage-guided trials follow. */
  trials?: number;
  seed?: number;
  /** False skips shrinking the counterexample and finding the failing pass, which is faster. */
  explain?: boolean;
  /** @internal Inputs to try first. */
  suspect?: Trial;
}

type Subject = Shader | Program;
type PipelineCheckOptions = CheckOptions & { machine?: boolean };

export interface Counterexample extends Difference {
  /** The inputs that are not zero. */
  readonly inputs: Readonly<Record<string, string>>;
}

export interface CheckResult {
  /** "passed" means that no difference was found; "skipped", that nothing could be compared. */
  readonly status: "passed" | "failed" | "skipped";
  /** A readable summary of the result. */
  readonly message: string;
  readonly trials: number;
  /** How many scalar results were compared. */
  readonly compared: number;
  /** The outputs that were undefined, or too ill-conditioned to compare, in every trial. */
  readonly uncompared: readonly string[];
  /** The number of reachable blocks in the first program, and of those that ran. */
  readonly blocks: { readonly reached: number; readonly total: number };
  readonly counterexample?: Counterexample;
  readonly culprit?: Culprit;
  /** @internal The inputs that reproduce the failure. */
  readonly trial?: Trial;
}

export interface CheckRequest extends Pick<CheckOptions, "explain" | "suspect"> {
  /** The unoptimized program. With `standard`, it is requested only if the two compiles differ. */
  getSource(): Program;
  /** The standard pipeline's final NIR, used as the reference instead of the source; see policy.ts. */
  readonly standard?: Program;
  readonly machine?: boolean;
  compile(): { readonly candidates: readonly Runnable[]; findCulprit?(differs: FailurePredicate): Culprit | undefined };
}

/** Compares two shaders, or two programs. `after` may do anything where `before` is undefined or inexact. */
export function checkEquivalent(before: Subject, after: Subject, options: CheckOptions = {}): CheckResult {
  const [first, second] = [toProgram(before), toProgram(after)];
  const [expected, actual] = [first, second].map(({ shaders }) => shaders.map(({ stage }) => stage).join(", "));
  if (expected !== actual) throw new InputError(`only matching stages can be compared, not ${expected} with ${actual}`);
  return runFullCheck(first, () => ({ candidates: [toRunnable(second)] }), { ...options, machine: false });
}

/** Compares a program with its optimized NIR, or if `options.machine` is set, with its machine code. */
export function checkPipeline(input: Subject, pipeline: Pipeline, options: PipelineCheckOptions = {}): CheckResult {
  const program = toProgram(input);
  const { machine } = options;
  const compile: CheckRequest["compile"] = () => {
    const optimized = optimizeCopy(program, pipeline);
    const findCulprit = (differs: FailurePredicate): Culprit | undefined =>
      findFailingPass(program, pipeline, differs) ??
      (machine ? findFailingBackEndPass(optimized, pipeline, differs) : undefined);
    return { candidates: machine ? compileToRunnables(optimized, pipeline) : [toRunnable(optimized)], findCulprit };
  };
  return runFullCheck(program, compile, options);
}

function toProgram(unit: Subject): Program {
  return unit instanceof Shader ? { name: unit.name, shaders: [unit] } : unit;
}

function runFullCheck(program: Program, compile: CheckRequest["compile"], options: PipelineCheckOptions): CheckResult {
  for (const shader of program.shaders) requireMain(shader);
  const { machine, explain = true, suspect } = options;
  return runCheck({ getSource: () => program, compile, machine, explain, suspect }, getFullBudget(options));
}

/** Runs an equivalence check. The result is "skipped" if the interpreter or a back end lacks a feature. */
export function runCheck(request: CheckRequest, budget: CheckBudget): CheckResult {
  try {
    return searchForCounterexample(request, budget);
  } catch (error) {
    if (!(error instanceof UnsupportedError)) throw error;
    const blocks = { reached: 0, total: 0 };
    return { status: "skipped", message: error.reason, trials: 0, compared: 0, uncompared: [], blocks };
  }
}

function searchForCounterexample(request: CheckRequest, budget: CheckBudget): CheckResult {
  const { getSource, standard, machine, compile, explain, suspect } = request;
  let source: Reference | undefined;
  const getSourceReference = (): Reference => (source ??= new Reference(getSource(), machine ? "machine" : "nir"));
  const harnesses = new WeakMap<Runnable, Harness>();
  const differsFromSource = (runnable: Runnable, trial: Trial): boolean => {
    const harness = harnesses.getOrInsertComputed(runnable, () => getSourceReference().createCandidate(runnable));
    return getSourceReference().findDifference(trial, harness) !== undefined;
  };

  const reference = standard ? new Reference(standard, "untracked") : getSourceReference();
  const { candidates, findCulprit } = compile();
  const confirmation = standard && {
    confirm: (trial: Trial) => candidates.some((candidate) => differsFromSource(candidate, trial)),
    getConfirmationWork: () => TRACKING_COST * (source?.work ?? 0),
  };
  const plan = { ...budget, suspect, ...confirmation };
  const { failure, ...counts } = reference.search(candidates.map(reference.createCandidate, reference), plan);
  if (failure === undefined) {
    const { reached, total } = counts.blocks;
    const summary = `${counts.trials} trials, which reached ${reached} of ${total} blocks`;
    const { compared, uncompared } = counts;
    if (compared === 0) return { ...counts, status: "skipped", message: `No defined result to compare in ${summary}.` };
    const caveat = uncompared.length === 0 ? "" : ` Not compared, since never defined: ${uncompared.join(", ")}.`;
    const message = `No difference found in ${summary}.${caveat} This is testing, not proof.`;
    return { ...counts, status: "passed", message };
  }

  if (standard && differsFromSource(toRunnable(standard), failure.trial)) {
    return { ...counts, status: "skipped", message: "The standard pipeline's result differs from the source's too." };
  }

  const { trial, difference } = explain ? reference.shrink(failure) : failure;
  const counterexample = { ...difference, inputs: formatInputs(trial) };
  const culprit = explain ? findCulprit?.((runnable) => differsFromSource(runnable, trial)) : undefined;
  const message = formatFailure(counterexample, culprit);
  return { ...counts, status: "failed", message, counterexample, culprit, trial };
}

function formatInputs({ inputs }: Trial): Record<string, string> {
  const nonzeroInputs = [...inputs].filter(([, { values }]) => values.some((value) => !Object.is(value, 0)));
  const formatInput = ({ kind, values }: Input): string =>
    kind === "choice" ? `pattern ${values[0]}` : formatVector(values.map(formatNumber));
  return Object.fromEntries(nonzeroInputs.map(([name, input]) => [name, formatInput(input)]));
}

const MAX_INPUTS_SHOWN = 24;

function formatFailure({ where, expected, actual, inputs }: Counterexample, culprit: Culprit | undefined): string {
  const lines = [`Results differ at ${where}:`, `  before: ${expected}`, `  after:  ${actual}`];
  if (culprit !== undefined) {
    const { pass, rule, subject, stage } = culprit;
    const details = [rule && ` (${rule})`, stage && ` in the ${stage} shader`, subject && `, at \`${subject}\``];
    lines.push(`First wrong after ${pass}${details.filter(Boolean).join("")}.`);
  }
  const inputLines = Object.entries(inputs).map(([name, value]) => `  ${name} = ${value}`);
  lines.push(inputLines.length === 0 ? "Every input is 0." : "Inputs (all others are 0):");
  lines.push(...inputLines.slice(0, MAX_INPUTS_SHOWN));
  if (inputLines.length > MAX_INPUTS_SHOWN) lines.push(`  and ${inputLines.length - MAX_INPUTS_SHOWN} more`);
  return lines.join("\n");
}
