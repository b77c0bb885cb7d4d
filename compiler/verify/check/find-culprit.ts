/** Finds the pipeline step after which a counterexample first fails. */
import type { Pipeline } from "../../driver/pipeline.ts";
import type { Observer } from "../../driver/step.ts";
import { cloneProgram } from "../../ir/clone.ts";
import { assertDefined, UnsupportedError } from "../../ir/errors.ts";
import type { Program } from "../../ir/shader.ts";
import { optimize } from "../../targets/compile.ts";
import { bisectRewrites, type Compile, compileUntil } from "../bisect.ts";
import { compileToRunnables, type Runnable, toRunnable } from "../runnable.ts";

export interface Culprit {
  readonly pass: string;
  /** The rule or part of the pass that fired, if a single rewrite can be isolated. */
  readonly rule?: string;
  /** The instruction or node that was rewritten. */
  readonly subject?: string;
  readonly stage?: string;
}

/** True if this form of the program reproduces the difference. */
export type FailurePredicate = (runnable: Runnable) => boolean;

/** Finds the first NIR pass after which `differs` is true, if any. */
export function findFailingPass(program: Program, pipeline: Pipeline, differs: FailurePredicate): Culprit | undefined {
  const isFailing = (state: Program): boolean => {
    try {
      return differs(toRunnable(state));
    } catch (error) {
      if (error instanceof UnsupportedError) return false;
      throw error;
    }
  };
  const found = runUntilStep(program, pipeline, (_index, progress, state) => progress && isFailing(state));
  if (found === undefined) return undefined;
  const replayStep = (observer: Observer): Program => {
    const step = runUntilStep(program, pipeline, (index) => index === found.index, { index: found.index, observer });
    return assertDefined(step, `${found.pass} to run again`).state;
  };
  return { pass: found.pass, stage: found.stage, ...findFailingRewrite(replayStep, isFailing) };
}

/**
 * Finds the rewrite within one pass run after which `differs` is true. If refusing rewrites does not remove the
 * difference, as with an essential pass, a rule is reported only if no other rule fired.
 */
export function findFailingRewrite<T>(runStep: Compile<T>, differs: (result: T) => boolean): Partial<Culprit> {
  const rules: string[] = [];
  let firstSubject: string | undefined;
  runStep({
    fire(_pass, rule, subject, { ir, language }) {
      if (rules.push(rule) === 1 && subject !== null) firstSubject = language.describe(ir, subject);
      return true;
    },
  });
  if (rules.length <= 1) return { rule: rules[0], subject: firstSubject };
  const outcome = bisectRewrites(runStep, differs);
  if (outcome.kind !== "found") return { rule: new Set(rules).size === 1 ? rules[0] : undefined };
  return { rule: outcome.rewrite.part, subject: outcome.rewrite.subject ?? undefined };
}

interface ReachedStep {
  /** Counted over all runs of passes in the compile. */
  readonly index: number;
  readonly pass: string;
  readonly stage: string | undefined;
  readonly state: Program;
}

/** Optimizes a copy of `program` until `isLast` is true after a pass. `watched.observer` observes that step only. */
function runUntilStep(
  program: Program,
  pipeline: Pipeline,
  isLast: (index: number, progress: boolean, state: Program) => boolean,
  watched?: { readonly index: number; readonly observer: Observer },
): ReachedStep | undefined {
  const state = cloneProgram(program);
  let index = 0;
  return compileUntil<ReachedStep>(
    (observer) => optimize(state, pipeline, { observer }),
    (stop) => ({
      fire: (...rewrite) => index !== watched?.index || (watched.observer.fire?.(...rewrite) ?? true),
      leave(node, unit, progress, milliseconds) {
        if (node.kind !== "pass") return;
        if (index === watched?.index) watched.observer.leave?.(node, unit, progress, milliseconds);
        if (isLast(index, progress, state)) stop({ index, pass: node.name, stage: unit.stage ?? undefined, state });
        index++;
      },
    }),
  );
}

/** Finds the back-end rewrite that causes the difference. If there is none, an essential step is at fault. */
export function findFailingBackEndPass(optimized: Program, pipeline: Pipeline, differs: FailurePredicate): Culprit {
  const compile: Compile<Runnable[]> = (observer) => compileToRunnables(optimized, pipeline, observer);
  const outcome = bisectRewrites(compile, (variants) => variants.some(differs));
  if (outcome.kind !== "found") return { pass: `the essential steps of the ${pipeline.target} back end` };
  const { pass, part, subject, after } = outcome.rewrite;
  return { pass: pass.name, rule: part, subject: subject ?? undefined, stage: after.stage ?? undefined };
}
