/** The reference program of a check, which candidates are compared with. */
import { StepLimitError } from "../../device/stage.ts";
import { ErrorBoundTracker } from "../../execute/tracker.ts";
import type { Program } from "../../ir/shader.ts";
import { lowerBlending, type Runnable, toRunnable } from "../runnable.ts";
import { Harness, POISON } from "./harness.ts";
import { CoverageGuidedMutator, collectConstants } from "./mutator.ts";
import * as policy from "./policy.ts";
import {
  type Comparison,
  compareResults,
  type Difference,
  type Results,
  recordDefined,
  type Strictness,
} from "./results.ts";
import { Random, Trial } from "./trial.ts";

type Failure = { trial: Trial; candidate: Harness; difference: Difference };

export interface SearchResult {
  trials: number;
  compared: number;
  blocks: { reached: number; total: number };
  /** The outputs that no trial gave a defined value. */
  uncompared: string[];
  failure?: Failure;
}

/** "nir" tracks error bounds, "machine" also allows any subgroup size, and "untracked" tolerates only rounding. */
export type ReferenceKind = "nir" | "machine" | "untracked";

export interface SearchPlan extends policy.CheckBudget {
  /** A trial to run first. */
  readonly suspect?: Trial;
  /** True if a difference on `trial` is a failure. */
  confirm?(trial: Trial): boolean;
  /** The work that `confirm` has done, which counts against the budget. */
  getConfirmationWork?(): number;
}

export class Reference {
  private readonly harness: Harness;
  private readonly hasLoops: boolean;
  private readonly strictness: Strictness;
  private untracked: Harness | undefined;
  private stepLimit = policy.STEP_LIMITS.first;
  private overheadWork = 0;

  constructor(program: Program, kind: ReferenceKind) {
    const options =
      kind === "untracked"
        ? { recordsBlocks: true, undefinedBits: POISON }
        : { tracker: new ErrorBoundTracker(true, kind === "machine") };
    this.harness = new Harness(toRunnable(program).map(lowerBlending), options);
    const blocks = program.shaders.flatMap(({ functions }) => functions.flatMap((impl) => impl.blocks));
    this.hasLoops = blocks.some(({ next }) => next?.kind === "loop");
    const hasExact = blocks.some(({ instrs }) => instrs.some((instr) => instr.kind === "alu" && instr.exact));
    const inexact = kind === "untracked" ? "rounding" : "value";
    this.strictness = hasExact ? "bits" : inexact;
  }

  /** The cost of all runs so far. */
  get work(): number {
    return this.harness.states.reduce((sum, { work }) => sum + work, this.overheadWork);
  }

  /** Prepares a program for comparison with the reference. */
  createCandidate(runnable: Runnable): Harness {
    return new Harness(runnable.map(lowerBlending), { undefinedBits: POISON }, this.harness.stages);
  }

  search(candidates: readonly Harness[], plan: SearchPlan): SearchResult {
    const { trials, firstSeed, work, suspect, confirm, getConfirmationWork } = plan;
    const random = new Random(firstSeed >> policy.TRIAL_SEED_BITS);
    const dictionary = collectConstants(this.harness.stages.map(({ shader }) => shader));
    const mutator = new CoverageGuidedMutator(this.harness.states);
    const result: SearchResult = { trials: 0, compared: 0, blocks: mutator.blocks, uncompared: [] };
    const defined = new Map<string, boolean>();
    let endIndex = trials * 3;
    const getTrial = (index: number): Trial | undefined => {
      if (index < 0) return suspect;
      return index < trials ? new Trial(firstSeed + index, dictionary) : mutator.proposeTrial(random);
    };
    for (let index = suspect ? -1 : 0; index < Math.min(endIndex, trials * policy.MAX_TRIAL_FACTOR); index++) {
      const isOverBudget = result.trials > 0 && this.work + (getConfirmationWork?.() ?? 0) >= work;
      if (result.failure !== undefined || isOverBudget) break;
      const trial = getTrial(index);
      if (trial === undefined) break;
      mutator.beginRun();
      const expected = this.runReference(trial);
      if (expected === undefined) {
        if (result.trials === 0 && index % 2 === 1)
          this.stepLimit = Math.min(this.stepLimit * 4, policy.STEP_LIMITS.last);
        continue;
      }
      if (mutator.recordRun(trial, random)) endIndex = Math.max(endIndex, index + trials * 2);
      recordDefined(expected, defined);
      result.trials++;
      for (const candidate of candidates) {
        const { compared, difference } = this.compare(expected, candidate, trial);
        result.compared += compared;
        if (difference !== undefined && (confirm?.(trial) ?? true)) result.failure ??= { trial, candidate, difference };
      }
    }
    const uncompared = [...defined.keys()].filter((name) => !defined.get(name));
    return { ...result, blocks: mutator.blocks, uncompared };
  }

  findDifference(trial: Trial, candidate: Harness): Difference | undefined {
    const expected = this.runReference(trial);
    return expected && this.compare(expected, candidate, trial).difference;
  }

  /** Zeroes as many inputs as possible, then simplifies the rest to 0, 1 or a short fraction, keeping the failure. */
  shrink(failure: Failure): Failure {
    let best = failure;
    let budget = policy.SHRINK_BUDGET;
    const tryChange = (change: Parameters<Trial["map"]>[0]): boolean => {
      if (budget-- <= 0) return true;
      const trial = best.trial.map(change);
      const difference = this.findDifference(trial, best.candidate);
      if (difference !== undefined) best = { ...best, trial, difference };
      return difference !== undefined;
    };
    const zeroInputs = (names: string[]): void => {
      const zeroedNames = new Set(names);
      if (tryChange((value, name) => (zeroedNames.has(name) ? 0 : value)) || names.length < 2) return;
      zeroInputs(names.slice(0, names.length >> 1));
      zeroInputs(names.slice(names.length >> 1));
    };
    zeroInputs([...best.trial.inputs.keys()]);

    for (const [name, { values }] of best.trial.inputs) {
      for (const [index, value] of values.entries()) {
        const simplerValues = [...new Set([0, 1, Math.round(value), Math.round(value * 8) / 8, value])];
        for (const choice of simplerValues.slice(0, -1)) {
          if (Object.is(choice, value)) break;
          if (tryChange((oldValue, inputName, _, i) => (inputName === name && i === index ? choice : oldValue))) break;
        }
      }
    }
    return best;
  }

  /** Returns undefined if the reference exceeds the step limit. */
  private runReference(trial: Trial): Results | undefined {
    const results = this.runWithLimit(this.harness, trial, this.stepLimit);
    if (results !== undefined) {
      // Loop-free code, such as a large copy, may exceed the limit, and the candidate may do that work in a loop.
      const stepCount = Math.max(0, ...this.harness.states.map((state) => state.stepCount));
      this.stepLimit = Math.max(this.stepLimit, Math.min(stepCount, policy.STEP_LIMITS.last));
    }
    this.overheadWork += policy.RUN_WORK.fixed + policy.RUN_WORK.perInput * trial.inputs.size;
    return results;
  }

  private compare(expected: Results, candidate: Harness, trial: Trial): Comparison {
    // An indeterminate lane stopped early in the reference, but may loop forever in the candidate.
    const mayHang = this.harness.hasIndeterminateLanes && this.hasLoops;
    const isSimulated = candidate.stages.some(({ interpreter }) => interpreter === undefined);
    if (mayHang && isSimulated && !this.terminatesInAllLanes(trial)) return { compared: 0, difference: undefined };
    const actual = this.runWithLimit(candidate, trial, this.stepLimit * (mayHang ? 1 : policy.CANDIDATE_STEP_FACTOR));
    if (actual !== undefined) return compareResults(expected, actual, this.strictness);
    const difference = mayHang ? undefined : { where: "the run", expected: "ends", actual: "does not end" };
    return { compared: 0, difference };
  }

  /** A simulator's step limit is high and fixed, so trials on which the reference itself hangs are not simulated. */
  private terminatesInAllLanes(trial: Trial): boolean {
    this.untracked ??= this.createCandidate(this.harness.stages.map(({ runnable }) => runnable));
    return this.runWithLimit(this.untracked, trial, this.stepLimit * 4) !== undefined;
  }

  private runWithLimit(harness: Harness, trial: Trial, maxSteps: number): Results | undefined {
    for (const state of harness.states) state.stepLimit = maxSteps;
    try {
      return harness.run(trial);
    } catch (error) {
      if (error instanceof StepLimitError) return undefined;
      throw error;
    }
  }
}
