/** Finds the first rewrite that differs between two compiles of a program. */
import type { Pipeline } from "../../driver/pipeline.ts";
import { align } from "../../view/align.ts";
import type { RecordedStep } from "../live/recorder.ts";

export interface Difference {
  /** The compile that made the rewrite: 0 for the baseline, 1 for the changed pipeline. */
  readonly side: 0 | 1;
  readonly step: RecordedStep;
  /** The index in `step.firings` of the rewrite that the other compile does not make. */
  readonly firing: number;
}

export type Steps = readonly [readonly RecordedStep[], readonly RecordedStep[]];

/** Searches the steps of `stage` first, then all steps, because linking lets other stages affect `stage`. */
export function findFirstDifference(
  steps: Steps,
  pipelines: readonly Pipeline[],
  stage?: string,
): Difference | undefined {
  const changes = steps.map((side) => side.filter(({ progress, node }) => progress && node.kind === "pass"));
  const stageChanges = changes.map((side) => side.filter((step) => step.stage === stage));
  const found = [findDifferingSteps(stageChanges[0], stageChanges[1]), findDifferingSteps(changes[0], changes[1])];
  return found.flat().find((item) => isAbsentFrom(pipelines[1 - item.side], item)) ?? found[0][0] ?? found[1][0];
}

/** Pairs the steps of both compiles that run the same pass at the same pipeline position. */
export function alignSteps(steps: Steps): (readonly [RecordedStep | undefined, RecordedStep | undefined])[] {
  return align(steps[0], steps[1], ({ stage, variant, path, node }) => `${stage} ${variant} ${path} ${node.name}`);
}

/** Returns the first differing step of each compile, with that of the changed pipeline first. */
function findDifferingSteps(before: readonly RecordedStep[], after: readonly RecordedStep[]): Difference[] {
  for (let index = 0; index < Math.max(before.length, after.length); index++) {
    const [oldStep, newStep] = [before.at(index), after.at(index)];
    const isSamePass = oldStep?.node.name === newStep?.node.name && oldStep?.stage === newStep?.stage;
    const firing = oldStep && newStep && isSamePass ? findDifferingFiring(oldStep, newStep) : 0;
    if (firing === undefined) continue;
    const candidates: Difference[] = [];
    if (newStep) candidates.push({ side: 1, step: newStep, firing });
    if (oldStep) candidates.push({ side: 0, step: oldStep, firing });
    return candidates.filter(({ step }) => firing < Math.max(1, step.firings.length));
  }
  return [];
}

function findDifferingFiring(oldStep: RecordedStep, newStep: RecordedStep): number | undefined {
  const count = Math.max(oldStep.firings.length, newStep.firings.length);
  for (let index = 0; index < count; index++) {
    const [a, b] = [oldStep.firings.at(index), newStep.firings.at(index)];
    if (a?.part !== b?.part || a?.id !== b?.id) return index;
  }
  return oldStep.after.instructions === newStep.after.instructions ? undefined : 0;
}

function isAbsentFrom(other: Pipeline, { step, firing }: Difference): boolean {
  const { node } = step;
  const isOff = other.off.includes(node.name) || other.off.includes(`${node.name}.${step.firings[firing]?.part}`);
  const isPresent = other.steps.some(
    (other) => other.name === node.name && (other.kind !== "pass" || (node.kind === "pass" && other.run === node.run)),
  );
  return isOff || !isPresent;
}
