import { createIntTables, growArray } from "../../common/int-table.ts";
import { ops } from "../ir/ops.ts";
import { countInstrs, type Instr, type Program } from "../ir/program.ts";
import { getLiveOutSets } from "./liveness.ts";

const tables = createIntTables("first", "start", "end", "next", "openIn", "cursors", "lengths");

/** The end of a list of ranges. */
export const NONE = -1;

/**
 * The live ranges of each temporary, as a sorted list of half-open intervals. Instruction `n` reads at position `2n`
 * and writes at `2n + 1`, so a result may reuse a killed source's register. Instances share their storage.
 */
export class LiveRanges {
  /** One past the last position. */
  readonly positionCount: number;
  /** Each value's first range. */
  first: Int32Array;
  /** By range. */
  start: Int32Array;
  end: Int32Array;
  next: Int32Array;
  /** By value: the range at which the last `seek` stopped, and the cached result of `getLength`. */
  private readonly cursors: Int32Array;
  private readonly lengths: Int32Array;
  private rangeCount = 0;

  /** Reserves room for `extraValueCount` values that are created later. */
  constructor(program: Program, extraValueCount = 0) {
    const capacity = program.values.length + extraValueCount;
    this.positionCount = 2 * countInstrs(program);
    this.first = tables.first.getFilled(capacity, NONE);
    this.start = tables.start.getUninitialized(capacity);
    this.end = tables.end.getUninitialized(capacity);
    this.next = tables.next.getUninitialized(capacity);
    this.cursors = tables.cursors.getFilled(capacity, NONE);
    this.lengths = tables.lengths.getFilled(capacity, NONE);
    this.computeRanges(program);
  }

  /** Adds a range that starts before the other ranges of `value`. Must precede all queries of `value`. */
  prepend(value: number, start: number, end: number): void {
    const head = this.first[value];
    if (head !== NONE && this.start[head] <= end) {
      this.start[head] = start;
      return;
    }
    if (this.rangeCount === this.start.length) {
      this.start = growArray(this.start);
      this.end = growArray(this.end);
      this.next = growArray(this.next);
    }
    const range = this.rangeCount++;
    this.start[range] = start;
    this.end[range] = end;
    this.next[range] = head;
    this.first[value] = range;
  }

  isLiveAt(value: number, position: number): boolean {
    let range = this.seek(value, position);
    while (range !== NONE && this.end[range] <= position) range = this.next[range];
    return range !== NONE && this.start[range] <= position;
  }

  overlaps(a: number, b: number): boolean {
    const { start, end, next, first } = this;
    if (first[a] === NONE || first[b] === NONE) return false;
    let left = this.seek(a, start[first[b]]);
    let right = this.seek(b, start[first[a]]);
    while (left !== NONE && right !== NONE) {
      if (end[left] <= start[right]) left = next[left];
      else if (end[right] <= start[left]) right = next[right];
      else return true;
    }
    return false;
  }

  /** Moves the ranges of `src` to `dst`. The ranges must be disjoint. */
  mergeRanges(dst: number, src: number): void {
    const { start, end, next, first, cursors, lengths } = this;
    if (lengths[dst] !== NONE || lengths[src] !== NONE) lengths[dst] = this.getLength(dst) + this.getLength(src);
    const isSrcEarlier = first[dst] === NONE || (first[src] !== NONE && start[first[src]] <= start[first[dst]]);
    const earlier = isSrcEarlier ? src : dst;
    let pending = first[isSrcEarlier ? dst : src];
    let last = pending === NONE ? NONE : this.seek(earlier, start[pending]);
    first[dst] = first[earlier];
    first[src] = NONE;
    cursors[dst] = last;
    while (pending !== NONE) {
      // The remainder of one list follows `last`, and `pending` is the head of the remainder of the other.
      const following = next[last];
      if (following === NONE || start[pending] < start[following]) {
        next[last] = pending;
        pending = following;
      }
      const range = next[last];
      if (end[last] === start[range]) {
        end[last] = end[range];
        next[last] = next[range];
      } else last = range;
    }
  }

  /** The number of positions at which `value` is live. */
  getLength(value: number): number {
    if (this.lengths[value] !== NONE) return this.lengths[value];
    let length = 0;
    for (let range = this.first[value]; range !== NONE; range = this.next[range]) {
      length += this.end[range] - this.start[range];
    }
    this.lengths[value] = length;
    return length;
  }

  /**
   * The last range of `value` that starts at or before `position`, or else its first. The search resumes from the
   * previous result, so queries in code order take linear time even for a phi with many sources.
   */
  private seek(value: number, position: number): number {
    const { start, next } = this;
    const cursor = this.cursors[value];
    let range = cursor !== NONE && start[cursor] <= position ? cursor : this.first[value];
    while (range !== NONE && next[range] !== NONE && start[next[range]] <= position) range = next[range];
    this.cursors[value] = range;
    return range;
  }

  /** Walks the code backward. A live value's range extends to the block's start until its definition is reached. */
  private computeRanges(program: Program): void {
    const liveOut = getLiveOutSets(program);
    const openIn = tables.openIn.getFilled(program.values.length, NONE);
    const spillVgprs: number[] = [];
    let position = this.positionCount;
    for (let b = program.blocks.length - 1; b >= 0; b--) {
      const { instrs } = program.blocks[b];
      if (instrs.length === 0) continue;
      const blockStart = position - 2 * instrs.length;
      for (const index of liveOut[b]) {
        this.prepend(index, blockStart, position);
        openIn[index] = b;
      }
      for (let i = instrs.length - 1; i >= 0; i--) {
        const instr = instrs[i];
        const { op, defs, srcs } = instr;
        position -= 2;
        for (let d = 0; d < defs.length; d++) {
          const { index } = defs[d];
          if (index < 0) continue;
          if (openIn[index] === b) this.start[this.first[index]] = position + 1;
          else this.prepend(index, position + 1, op.access === null ? position + 2 : this.findLoadEnd(instr, position));
          openIn[index] = NONE;
        }
        // These ops expand to several instructions, and the first writes the result before the rest read their sources.
        const readsLate = op === ops.p_interp || op === ops.p_vector;
        for (let s = srcs.length - 1; s >= 0; s--) {
          const { index } = srcs[s];
          if (index < 0 || openIn[index] === b) continue;
          this.prepend(index, blockStart, readsLate && s > 0 ? position + 2 : position + 1);
          openIn[index] = b;
        }
        if (op === ops.p_spill) spillVgprs.push(defs[0].index);
      }
    }
    // A VGPR that holds spilled SGPRs is written regardless of exec, so it interferes with every other VGPR.
    for (const index of spillVgprs) {
      this.first[index] = NONE;
      this.prepend(index, 0, this.positionCount);
    }
  }

  /** An unused load result stays live until another result is read, as earlier reuse would need an `s_waitcnt`. */
  private findLoadEnd({ defs }: Instr, position: number): number {
    let end = this.positionCount;
    for (let i = 0; i < defs.length; i++) {
      const { index, uses } = defs[i];
      if (uses > 0 && this.first[index] !== NONE) end = Math.min(end, this.end[this.first[index]]);
    }
    return end === this.positionCount ? position + 2 : Math.max(position + 2, end);
  }
}
