import { IntTable } from "../../common/int-table.ts";
import type { BottomUpPressureTracker, TopDownPressureTracker } from "../../common/list-scheduler.ts";
import type { Inst } from "../ir/instruction.ts";
import type { IntelProgram } from "../ir/program.ts";
import { computePressure, findLiveRanges, type LiveRanges } from "./liveness.ts";

/** Registers left unused by latency scheduling, because allocation cannot pack runs perfectly. */
const PACKING_MARGIN = 16;

const refCountTable = new IntTable();
const stateTable = new IntTable();

/** Tracks pressure while a region is scheduled. As in allocation, a register is live from first to last reference. */
export class RegionPressure implements TopDownPressureTracker, BottomUpPressureTracker {
  private readonly ranges: LiveRanges;
  private readonly pressure: Int32Array;
  /** For each register, the number of unscheduled operands in the region that reference it. */
  private readonly refCounts: Int32Array;
  /** For each register, whether it is live at the current scheduling point. */
  private readonly isLive: Int32Array;
  private start = 0;
  private end = 0;
  private isBottomUp = false;
  private liveCount = 0;
  private threshold = 0;
  private readonly program: IntelProgram;

  constructor(program: IntelProgram) {
    this.program = program;
    this.ranges = findLiveRanges(program);
    this.pressure = computePressure(program, this.ranges);
    this.refCounts = refCountTable.getFilled(program.registerCount, 0);
    this.isLive = stateTable.getUninitialized(program.registerCount);
  }

  /** Begins top-down scheduling of `start` up to `end`. Null if the region cannot exhaust the registers. */
  beginTopDown(start: number, end: number): TopDownPressureTracker | null {
    const limit = this.program.device.grf.count - PACKING_MARGIN;
    let peak = 0;
    let writeCount = 0;
    for (let ip = start; ip < end; ip++) {
      peak = Math.max(peak, this.pressure[2 * ip + 1]);
      writeCount += this.program.insts[ip].writeCount();
    }
    this.liveCount = this.pressure[2 * start];
    if (this.liveCount + writeCount <= limit) return null;
    // Hoisted values may still be live at the original order's peak, so a high peak lowers the threshold.
    this.threshold = limit - (peak - this.liveCount) / 2;
    this.begin(start, end, false);
    return this;
  }

  beginBottomUp(start: number, end: number): BottomUpPressureTracker {
    this.begin(start, end, true);
    return this;
  }

  isHigh(): boolean {
    return this.liveCount >= this.threshold;
  }

  onIssue(node: number): void {
    this.liveCount += this.getDelta(this.program.insts[this.start + node], true);
  }

  onSchedule(node: number): void {
    this.onIssue(node);
  }

  getPressureDelta(node: number): number {
    return this.getDelta(this.program.insts[this.start + node], false);
  }

  private begin(start: number, end: number, isBottomUp: boolean): void {
    this.start = start;
    this.end = end;
    this.isBottomUp = isBottomUp;
    for (let ip = start; ip < end; ip++) {
      const inst = this.program.insts[ip];
      for (let s = 0; s < inst.srcs.length; s++) this.addRefs(inst.srcs[s].nr, inst.readCount(s));
      this.addRefs(inst.dst.nr, inst.writeCount());
    }
  }

  private addRefs(first: number, count: number): void {
    for (let nr = first; nr < first + count; nr++) {
      this.refCounts[nr]++;
      this.isLive[nr] = Number(this.isBottomUp ? this.isLiveOut(nr) : this.isLiveIn(nr));
    }
  }

  private isLiveIn(nr: number): boolean {
    return this.ranges.start[nr] <= 2 * this.start;
  }

  private isLiveOut(nr: number): boolean {
    return this.ranges.end[nr] >= 2 * this.end;
  }

  /** The change in pressure if `inst` is scheduled next. */
  private getDelta(inst: Inst, commit: boolean): number {
    let delta = this.getRegDelta(inst.dst.nr, inst.writeCount(), commit);
    for (let s = 0; s < inst.srcs.length; s++) delta += this.getRegDelta(inst.srcs[s].nr, inst.readCount(s), commit);
    return delta;
  }

  private getRegDelta(first: number, count: number, commit: boolean): number {
    let delta = 0;
    for (let nr = first; nr < first + count; nr++) {
      const staysLive = this.refCounts[nr] > 1 || (this.isBottomUp ? this.isLiveIn(nr) : this.isLiveOut(nr));
      delta += Number(staysLive) - this.isLive[nr];
      if (!commit) continue;
      this.refCounts[nr]--;
      this.isLive[nr] = Number(staysLive);
    }
    return delta;
  }
}
