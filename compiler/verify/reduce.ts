/**
 * Shrinks a shader while a predicate stays true, by delta debugging: each cut is tried on large chunks of its
 * candidates, then on smaller ones, down to single candidates.
 */
import type { Pass } from "../driver/pass.ts";
import { runPass } from "../driver/step.ts";
import { cloneShader } from "../ir/clone.ts";
import type { Shader } from "../ir/shader.ts";
import { validateShader } from "../ir/validate.ts";
import { copyProp } from "../passes/copy-prop.ts";
import { inlineFunctions } from "../passes/inline-functions.ts";
import { lowerReturns } from "../passes/lower-returns.ts";
import { lowerVarsToSsa } from "../passes/lower-vars-to-ssa.ts";
import { optConstantFolding } from "../passes/opt-constant-folding.ts";
import { optCse } from "../passes/opt-cse.ts";
import { optDce } from "../passes/opt-dce.ts";
import { optDeadCf } from "../passes/opt-dead-cf.ts";
import { optRemovePhis } from "../passes/opt-remove-phis.ts";
import { lowerVarCopies, splitVarCopies } from "../passes/var-copies.ts";
import { lowerGlobalVarsToLocal, lowerVariableInitializers } from "../passes/variables.ts";
import { countInstrs } from "../targets/compile.ts";
import { CUTS, type Cut, removeUnusedVariables } from "./reduce-cuts.ts";

export interface ReduceOptions {
  /** The time limit, after which the smallest shader so far is returned. The default is 120. */
  readonly seconds?: number;
  /** Called after each attempt with the size of the smallest shader so far. */
  readonly onAttempt?: (instrCount: number) => void;
}

type Predicate = (candidate: Shader) => boolean;

export interface Reduced {
  readonly shader: Shader;
  readonly attempts: number;
  /** False if the time limit was reached before the reduction converged. */
  readonly isMinimal: boolean;
}

/**
 * Passes that turn calls and memory into data flow, which enables more cuts. Each group is kept if the predicate holds.
 */
const PREPARATION_PASSES: readonly (readonly Pass<Shader>[])[] = [
  [lowerVariableInitializers, lowerReturns, inlineFunctions],
  [lowerGlobalVarsToLocal, splitVarCopies, lowerVarCopies, lowerVarsToSsa],
];
const SIMPLIFIERS: readonly Pass<Shader>[] = [copyProp, optRemovePhis, optConstantFolding, optDeadCf, optCse];

/** Returns a smaller shader that satisfies `predicate`, which must be true of `shader` and may modify its argument. */
export function reduceShader(shader: Shader, predicate: Predicate, options: ReduceOptions = {}): Reduced {
  return new Reducer(shader, predicate, options).run();
}

class Reducer {
  private attemptCount = 0;
  private readonly deadline: number;
  private best: Shader;
  private readonly predicate: Predicate;
  private readonly options: ReduceOptions;

  constructor(best: Shader, predicate: Predicate, options: ReduceOptions) {
    this.best = best;
    this.predicate = predicate;
    this.options = options;
    this.deadline = performance.now() + 1000 * (options.seconds ?? 120);
  }

  run(): Reduced {
    for (const passes of PREPARATION_PASSES) this.tryChange((shader) => runPasses(passes, shader), true);
    // Fine cuts cost one attempt per instruction, so they run only after coarse cuts stop making progress.
    for (let chunkCount = 4; !this.isOutOfTime;) {
      const before = getCost(this.best);
      for (const pass of SIMPLIFIERS) this.tryChange((shader) => runPasses([pass], shader));
      const isFinestGranularity = CUTS.map((cut) => this.tryCut(cut, chunkCount)).every(Boolean);
      const after = getCost(this.best);
      if (isFinestGranularity && after === before) break;
      if (after > 0.7 * before) chunkCount *= 2;
    }
    return { shader: this.best, attempts: this.attemptCount, isMinimal: !this.isOutOfTime };
  }

  private get isOutOfTime(): boolean {
    return performance.now() > this.deadline;
  }

  /** Tries `cut` on each of `chunkCount` chunks of its candidates, last first. True if the chunk size was 1. */
  private tryCut(cut: Cut, chunkCount: number): boolean {
    const candidates = cut.candidates(this.best);
    const chunkSize = cut.oneAtATime ? 1 : Math.ceil(candidates.length / chunkCount);
    if (cut.oneAtATime && candidates.length > chunkCount) return false;
    let remaining = new Set(candidates);
    for (let end = candidates.length; end > 0 && !this.isOutOfTime; end -= chunkSize) {
      const ids = new Set(candidates.slice(Math.max(0, end - chunkSize), end).filter((id) => remaining.has(id)));
      const isKept = ids.size > 0 && this.tryChange((shader) => cut.apply(shader, ids));
      if (isKept) remaining = new Set(cut.candidates(this.best));
    }
    return chunkSize <= 1;
  }

  private tryChange(change: (shader: Shader) => void, mayGrow = false): boolean {
    const candidate = this.applyChange(change, mayGrow);
    if (candidate === null) return false;
    this.attemptCount++;
    const isKept = this.predicate(cloneShader(candidate));
    if (isKept) this.best = candidate;
    this.options.onAttempt?.(countInstrs(this.best));
    return isKept;
  }

  /** Returns a changed copy of the best shader, or null if that is invalid or no smaller. */
  private applyChange(change: (shader: Shader) => void, mayGrow: boolean): Shader | null {
    const shader = cloneShader(this.best);
    try {
      change(shader);
      for (const impl of shader.functions) impl.metadata.clear();
      runPass(optDce, shader);
      removeUnusedVariables(shader);
      if (!mayGrow && getCost(shader) >= getCost(this.best)) return null;
      validateShader(shader);
      return shader;
    } catch {
      // Cuts do not check legality, and some leave a use without its definition.
      return null;
    }
  }
}

function runPasses(passes: readonly Pass<Shader>[], shader: Shader): void {
  for (const pass of passes) runPass(pass, shader);
}

/** The cost that a reduction minimizes: mainly instructions, then control flow and declarations. */
function getCost(shader: Shader): number {
  const overhead = shader.functions.reduce((sum, impl) => sum + impl.locals.length + 2 * impl.blocks.length, 0);
  return 4 * countInstrs(shader) + overhead + shader.variables.length;
}
