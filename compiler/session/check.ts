import { runNodes } from "../driver/runner.ts";
import type { Observer } from "../driver/step.ts";
import type { Shader } from "../ir/shader.ts";
import { bisectIndex } from "../verify/bisect.ts";
import { findFailingRewrite } from "../verify/check/find-culprit.ts";
import * as verify from "../verify/index.ts";
import { paragraph, preformatted, stack, VIEW, type View, Viewable } from "../view/index.ts";
import type { StepRecord } from "./live/history.ts";

/** The result of running two versions of a shader on the same inputs. This is testing, not proof. */
export class CheckReport extends Viewable {
  /** "skipped" means that nothing could be compared. */
  readonly status: verify.CheckResult["status"];
  /** True if results were compared and no difference was found. */
  readonly equal: boolean;
  readonly message: string;
  readonly trials: number;
  readonly blocks: verify.CheckResult["blocks"];
  readonly counterexample: verify.Counterexample | undefined;
  /** The first pass after which the results differ, and its rule. */
  readonly culprit: verify.Culprit | undefined;

  constructor(result: verify.CheckResult) {
    super();
    this.status = result.status;
    this.equal = result.status === "passed";
    this.message = result.message;
    this.trials = result.trials;
    this.blocks = result.blocks;
    this.counterexample = result.counterexample;
    this.culprit = result.culprit;
  }

  [VIEW](): View {
    if (this.status !== "failed") return paragraph(this.message);
    const [first, ...rest] = this.message.split("\n");
    return stack(paragraph(first, "warning"), preformatted(rest.join("\n"), true));
  }
}

/** Compares the states after the first and last of `steps`, and on a mismatch finds the first failing step. */
export function checkSteps(steps: readonly StepRecord[], options: verify.CheckOptions = {}): CheckReport {
  const original = steps[0].after.restore();
  const current = steps[steps.length - 1].after.restore();
  const result = verify.checkEquivalent(original, current, { ...options, explain: true });
  if (result.status !== "failed") return new CheckReport(result);

  const isMismatch = (shader: Shader): boolean =>
    verify.checkEquivalent(original, shader, { ...options, explain: false }).status === "failed";
  const step = steps[bisectIndex(steps.length - 1, (index) => isMismatch(steps[index].after.restore()))];
  const culprit = { pass: step.name, rule: findWrongRule(step, isMismatch) };
  const message = `${result.message}\nFirst wrong after ${culprit.pass}${culprit.rule ? ` (${culprit.rule})` : ""}.`;
  return new CheckReport({ ...result, culprit, message });
}

function findWrongRule(step: StepRecord, isMismatch: (shader: Shader) => boolean): string | undefined {
  const { pass, before, firings } = step;
  if (pass === undefined || firings.every(({ part }) => part === firings[0].part)) return firings[0]?.part;
  const replayStep = (observer: Observer): Shader => {
    const shader = before.restore();
    runNodes([pass], { ir: shader, language: pass.language }, { observer });
    return shader;
  };
  return findFailingRewrite(replayStep, isMismatch).rule;
}
