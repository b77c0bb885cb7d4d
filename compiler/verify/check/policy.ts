/**
 * The budgets, seeds and tolerances of equivalence checks.
 *
 * The full check runs the source with error bounds on every trial, which takes most of its time. The quick and extended
 * checks of `compare` run the standard compile as the reference instead, without error bounds, and run the source only
 * for inputs on which the two compiles differ. If the standard compile is wrong on those too, the check is skipped.
 */
import { crc32 } from "node:zlib";

export interface CheckBudget {
  /** The number of seeded trials. Coverage-guided ones follow until twice as many in a row reach no new block. */
  readonly trials: number;
  readonly firstSeed: number;
  /** In the interpreter's units of work, which are deterministic. At least one trial is compared. */
  readonly work: number;
}

/** A check's seed is the high part of its trials' seeds, above this many bits. */
export const TRIAL_SEED_BITS = 10;
/** Coverage guidance may multiply the number of trials by this much. */
export const MAX_TRIAL_FACTOR = 12;
/** The number of runs that shrinking a counterexample may take. */
export const SHRINK_BUDGET = 300;

/** The step count after which a trial is dropped. It grows from `first` to `last` while no trial has terminated. */
export const STEP_LIMITS = { first: 40_000, last: 2_560_000 };
/** Lowering and unrolling may multiply a program's steps. */
export const CANDIDATE_STEP_FACTOR = 16;

/** A run's overhead: a fixed part, and the cost of generating and binding each input. */
export const RUN_WORK = { fixed: 15_000, perInput: 300 };
/** The cost of a trial with error bounds, relative to one without. */
export const TRACKING_COST = 6;

/** The relative difference that a reference without error bounds attributes to rounding. */
export const ROUNDING_TOLERANCE = 2 ** -19;

/** The number of changed programs in a comparison that get an extended check, and their total work: about half a second. */
export const EXTENDED_CHECKS = { programs: 12, work: 60_000_000 };

export function getFullBudget({ trials = 16, seed = 0 }: { trials?: number; seed?: number }): CheckBudget {
  return { trials, firstSeed: seed * 2 ** TRIAL_SEED_BITS, work: Infinity };
}

/** The quick check costs about as much as compiling the program. */
export function getQuickBudget(seed: number, instructionCount: number): CheckBudget {
  return { trials: 2, firstSeed: getStaggeredSeed(seed), work: 30_000 + 150 * instructionCount };
}

/** Four times the full check's trials, within `work`, since final NIR has few branches left to guide mutation. */
export function getExtendedBudget(seed: number, work: number): CheckBudget {
  return { trials: 64, firstSeed: getStaggeredSeed(seed + 1), work };
}

/** Depends on the contents only, not on the path. Truncated to 20 bits to fit in a trial's seed. */
export function getFileSeed(contents: Uint8Array): number {
  return crc32(contents) >>> 12;
}

/** Varies the first value distribution between programs, and skips the wide trial, which tests SIMD widths. */
function getStaggeredSeed(seed: number): number {
  return seed * 2 ** TRIAL_SEED_BITS + 2 + (seed % 13);
}
