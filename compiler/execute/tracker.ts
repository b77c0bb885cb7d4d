/**
 * Tracks how far the results of another correct compile may differ from this run's.
 *
 * Every register and memory word has an error bound:
 * - 0: the bits must match.
 * - positive: a float within this distance. An integer or a boolean with a positive bound is indeterminate.
 * - Infinity: indeterminate, as for undef.
 * - negative: a float computed from short binary fractions, and so exact except for the sign of a zero. The
 *   magnitude becomes its bound when it is combined with an inexact value.
 *
 * A lane that branches on a value with a positive bound stops, and all its results are indeterminate.
 */
import type { AtomicOp, Memory } from "../device/memory.ts";

/** The error bound of an exact float whose zero may have either sign. */
export const EXACT = -(2 ** -140);

/** Marks a word that several lanes have accessed since the last barrier. */
const MULTIPLE_LANES = 0x7ff;

/** For each word of a memory, the last reading lane, writing lane and write method, each tagged with its epoch. */
interface AccessStamps {
  readonly readers: Int32Array;
  readonly writers: Int32Array;
  readonly methods: Int32Array;
}

export class ErrorBoundTracker {
  /** The lanes of the last run whose results are indeterminate. */
  readonly indeterminateLanes = new Set<number>();
  /** True if shared memory, buffers and images are indeterminate, after a race or an indeterminate writer. */
  isMemoryUnknown = false;
  /** True after a write-after-read race, which retroactively invalidates everything computed from the read. */
  hasStaleRead = false;
  /** Whether the run has only one lane that can write memory. */
  hasSingleWriter = false;

  private readonly errorBounds = new WeakMap<Memory, Float32Array>();
  private readonly accessStamps = new WeakMap<Memory, AccessStamps>();
  private epoch = 1;
  private readonly atomicOps: AtomicOp[] = [];
  /** Whether float operations may round differently. Otherwise only undefined values have an error bound. */
  readonly rounding: boolean;
  /** Whether lanes may be grouped into subgroups differently. */
  readonly regrouping: boolean;

  constructor(rounding: boolean, regrouping = false) {
    this.rounding = rounding;
    this.regrouping = regrouping;
  }

  /** The error bound of each word of `memory`, initially zero. */
  getBounds(memory: Memory): Float32Array {
    return this.errorBounds.getOrInsertComputed(memory, createErrorBounds);
  }

  /** Orders all earlier accesses before all later accesses. */
  barrier(): void {
    this.epoch++;
  }

  /** Records a read of shared memory, and returns whether it races with another lane's write. */
  recordRead(memory: Memory, word: number, lane: number): boolean {
    const { readers, writers } = this.getStamps(memory);
    readers[word] = this.createStamp(this.isConflict(readers[word], lane) ? MULTIPLE_LANES : lane);
    return this.isMemoryUnknown || this.isConflict(writers[word], lane);
  }

  /** Records a write, and returns whether it races with another lane's write. `method` identifies an atomic op. */
  recordWrite(memory: Memory, word: number, lane: number, method = MULTIPLE_LANES): boolean {
    const { readers, writers, methods } = this.getStamps(memory);
    if (this.isConflict(readers[word], lane)) this.isMemoryUnknown = this.hasStaleRead = true;
    methods[word] = this.createStamp(this.isConflict(methods[word], method) ? MULTIPLE_LANES : method);
    const hasRace = this.isConflict(writers[word], lane);
    writers[word] = this.createStamp(hasRace ? MULTIPLE_LANES : lane);
    return hasRace;
  }

  /** Records an atomic, and returns the error bound of its result, which depends on lane order. */
  recordAtomic(memory: Memory, word: number, lane: number, op: AtomicOp, isOperandUnknown: boolean): number {
    if (word < 0) return Infinity;
    const bounds = this.getBounds(memory);
    const oldBound = bounds[word];
    if (!this.atomicOps.includes(op)) this.atomicOps.push(op);
    const hasRace = this.recordWrite(memory, word, lane, this.atomicOps.indexOf(op));
    const isMixed = this.getStamps(memory).methods[word] === this.createStamp(MULTIPLE_LANES);
    const commutes = !["fadd", "fmin", "fmax", "xchg", "cmpxchg"].includes(op) && !isMixed;
    if ((hasRace && !commutes) || isOperandUnknown) bounds[word] = Infinity;
    return this.rounding && !this.hasSingleWriter ? Infinity : oldBound;
  }

  private createStamp(lane: number): number {
    return (this.epoch << 11) | lane;
  }

  private isConflict(stamp: number, lane: number): boolean {
    return this.rounding && stamp >> 11 === this.epoch && (stamp & MULTIPLE_LANES) !== lane;
  }

  private getStamps(memory: Memory): AccessStamps {
    return this.accessStamps.getOrInsertComputed(memory, createStamps);
  }
}

function createErrorBounds({ u32 }: Memory): Float32Array {
  return new Float32Array(u32.length);
}

function createStamps({ u32: { length } }: Memory): AccessStamps {
  return { readers: new Int32Array(length), writers: new Int32Array(length), methods: new Int32Array(length) };
}
