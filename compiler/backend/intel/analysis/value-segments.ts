import { growArray, IntTable } from "../../common/int-table.ts";
import type { Inst } from "../ir/instruction.ts";
import type { IntelProgram } from "../ir/program.ts";
import { findBlocks } from "./blocks.ts";
import { findLiveSets } from "./liveness.ts";
import { countWrites } from "./use-counts.ts";

const NONE = -1;
// A segment's fields.
const START = 0;
const END = 1;
const VALUE = 2;
const PREV = 3;

/**
 * The per-lane live segments of each register, with the value number of each. A copy propagates its value number, so
 * two registers interfere only where both are live with different values.
 */
export class ValueSegments {
  private fields = new Int32Array(4096);
  private usedLength = 0;
  /**
   * The last segment of each list. Lists are linked backward, and their segments never overlap. List `nr` has the live
   * segments of register `nr`. List `nr + splitBase` marks the two halves of a split payload as different, even when
   * they hold the same value.
   */
  private tails: Int32Array = new Int32Array(0);
  private splitBase = 0;
  private cursors: Int32Array = new Int32Array(0);
  private nextValue = 0;
  private readonly tables = [new IntTable(), new IntTable()];

  /** Finds the segments of the registers for which `isTracked` is set. */
  build(program: IntelProgram, isTracked: Int32Array): void {
    const { insts, registerCount } = program;
    this.tails = this.tables[0].getFilled(2 * registerCount, NONE);
    this.cursors = this.tables[1].getFilled(2 * registerCount, NONE);
    this.splitBase = registerCount;
    this.usedLength = this.nextValue = 0;
    const blocks = findBlocks(insts);
    if (blocks.length === 1) {
      for (let ip = 0; ip < insts.length; ip++) this.visitInst(insts[ip], ip, 0, isTracked);
      return;
    }

    const { liveIn, liveOut } = findLiveSets(program, blocks, (nr) => isTracked[nr] !== 0);
    const writeCounts = countWrites(program);
    const firstValue = firstValueTable.getFilled(registerCount, NONE);
    for (let b = 0; b < blocks.length; b++) {
      const { start, end } = blocks[b];
      if (start === end) continue;
      for (const nr of liveIn[b]) if (isTracked[nr]) this.openSegment(nr, 2 * start, firstValue[nr]);
      for (let ip = start; ip < end; ip++) {
        const inst = insts[ip];
        this.visitInst(inst, ip, 2 * start, isTracked);
        for (let nr = inst.dst.nr, count = inst.writeCount(); count > 0; count--, nr++) {
          if (isTracked[nr] && writeCounts[nr] === 1) firstValue[nr] = this.fields[this.tails[nr] + VALUE];
        }
      }
      for (const nr of liveOut[b]) if (isTracked[nr]) this.extendSegment(nr, 2 * end - 1, 2 * start);
    }
  }

  interfere(a: number, b: number): boolean {
    return this.listsConflict(a, b) || this.listsConflict(a + this.splitBase, b + this.splitBase);
  }

  mergeInto(target: number, source: number): void {
    this.mergeLists(target, source);
    this.mergeLists(target + this.splitBase, source + this.splitBase);
  }

  private listsConflict(a: number, b: number): boolean {
    const later = this.getEnd(a) >= this.getEnd(b) ? a : b;
    const earlier = later === a ? b : a;
    if (this.tails[earlier] === NONE) return false;
    const skipped = this.seek(later, earlier);
    return this.overlaps(skipped === NONE ? this.tails[later] : this.fields[skipped + PREV], this.tails[earlier]);
  }

  private mergeLists(target: number, source: number): void {
    const { fields, tails: latest } = this;
    const later = this.getEnd(target) >= this.getEnd(source) ? target : source;
    const earlier = later === target ? source : target;
    const skipped = latest[earlier] === NONE ? this.cursors[later] : this.seek(later, earlier);
    if (skipped !== NONE) fields[skipped + PREV] = this.mergeSegments(fields[skipped + PREV], latest[earlier]);
    latest[target] = skipped === NONE ? this.mergeSegments(latest[later], latest[earlier]) : latest[later];
    this.cursors[target] = skipped;
  }

  private getEnd(nr: number): number {
    return this.tails[nr] === NONE ? -1 : this.fields[this.tails[nr] + END];
  }

  /**
   * The earliest segment of `later` that follows all segments of `earlier`, or NONE. The search resumes from the
   * list's cursor, so queries in reverse program order take linear time for a phi with many sources.
   */
  private seek(later: number, earlier: number): number {
    const { fields } = this;
    const earlierEnd = this.getEnd(earlier);
    const cursor = this.cursors[later];
    let found = NONE;
    let next = cursor !== NONE && fields[cursor + START] > earlierEnd ? cursor : this.tails[later];
    for (; next !== NONE && fields[next + START] > earlierEnd; next = fields[next + PREV]) found = next;
    this.cursors[later] = found;
    return found;
  }

  private visitInst(inst: Inst, ip: number, blockStart: number, isTracked: Int32Array): void {
    const { srcs } = inst;
    for (let s = 0; s < srcs.length; s++) {
      if (srcs[s].nr < 0 || !isTracked[srcs[s].nr]) continue;
      for (let nr = srcs[s].nr, count = inst.readCount(s); count > 0; count--, nr++) {
        this.extendSegment(nr, 2 * ip, blockStart);
        if (inst.send === null || srcs.length !== 2) continue;
        this.tails[nr + this.splitBase] = this.addSegment(ip, s, this.tails[nr + this.splitBase]);
      }
    }
    if (inst.dst.nr < 0 || !isTracked[inst.dst.nr]) return;
    const copySource = inst.isCopy && srcs[0].isPlain && isTracked[srcs[0].nr] ? srcs[0].nr : NONE;
    for (let i = 0, count = inst.writeCount(); i < count; i++) {
      const nr = inst.dst.nr + i;
      if (inst.isPartialWrite) this.extendSegment(nr, 2 * ip, blockStart);
      this.openSegment(nr, 2 * ip + 1, copySource === NONE ? NONE : this.fields[this.tails[copySource + i] + VALUE]);
    }
  }

  private openSegment(nr: number, position: number, value: number): void {
    const last = this.tails[nr];
    const canExtend = last !== NONE && this.fields[last + VALUE] === value && this.fields[last + END] === position - 1;
    if (canExtend) this.fields[last + END] = position;
    else this.tails[nr] = this.addSegment(position, value === NONE ? this.nextValue++ : value, last);
  }

  private extendSegment(nr: number, position: number, blockStart: number): void {
    const last = this.tails[nr];
    // An unwritten register gets a new value number here.
    if (last === NONE || this.fields[last + END] < blockStart) this.openSegment(nr, position, NONE);
    else this.fields[last + END] = position;
  }

  private addSegment(position: number, value: number, prev: number): number {
    if (this.usedLength === this.fields.length) this.fields = growArray(this.fields);
    const segment = this.usedLength;
    this.usedLength += 4;
    this.fields[segment + START] = this.fields[segment + END] = position;
    this.fields[segment + VALUE] = value;
    this.fields[segment + PREV] = prev;
    return segment;
  }

  private overlaps(first: number, second: number): boolean {
    const { fields } = this;
    for (let a = first, b = second; a !== NONE && b !== NONE;) {
      const overlap = fields[a + START] <= fields[b + END] && fields[b + START] <= fields[a + END];
      if (overlap && fields[a + VALUE] !== fields[b + VALUE]) return true;
      if (fields[a + START] > fields[b + START]) a = fields[a + PREV];
      else b = fields[b + PREV];
    }
    return false;
  }

  private mergeSegments(first: number, second: number): number {
    if (first === NONE || second === NONE) return first === NONE ? second : first;
    const { fields } = this;
    let head = NONE;
    let tail = NONE;
    for (let a = first, b = second; a !== NONE || b !== NONE;) {
      const takesA = b === NONE || (a !== NONE && fields[a + END] >= fields[b + END]);
      const segment = takesA ? a : b;
      if ((a === NONE || b === NONE) && fields[segment + END] < fields[tail + START]) {
        fields[tail + PREV] = segment;
        return head;
      }
      if (takesA) a = fields[a + PREV];
      else b = fields[b + PREV];
      if (tail !== NONE && fields[segment + END] >= fields[tail + START]) {
        fields[tail + START] = Math.min(fields[tail + START], fields[segment + START]);
        continue;
      }
      if (tail === NONE) head = segment;
      else fields[tail + PREV] = segment;
      tail = segment;
    }
    fields[tail + PREV] = NONE;
    return head;
  }
}

const firstValueTable = new IntTable();
