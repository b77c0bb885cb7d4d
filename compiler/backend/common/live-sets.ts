import { createIntTables } from "./int-table.ts";

/** The predecessor indices of each block. */
type Predecessors = readonly (readonly number[])[];

/** Back-end callbacks for each variable that some block reads before writing. */
export interface LivenessRules {
  getPredecessors(variable: number): Predecessors;
  /** The first block that `variable` can be live out of. `firstWrite` is the first block to kill it, or -1. */
  getEarliestBlock(variable: number, firstWrite: number): number;
}

const NONE = -1;
const tables = createIntTables("event", "seen", "written", "writer", "liveIn", "liveOut");

/**
 * Live-in and live-out sets, independent of the IR: report reads and writes in program order, then call `solve`. Each
 * variable is propagated backward from the blocks that read it, so the time is linear in the size of the sets.
 */
export class LiveSets {
  /** By block, in ascending variable order. */
  readonly liveIn: number[][] = [];
  readonly liveOut: number[][] = [];
  /** One linked list per variable, of upward-exposed reads (`2 * block`) and writes (`2 * block + 1`). */
  private readonly events: number[] = [];
  private readonly firstEvent: Int32Array;
  private readonly lastAccessBlock: Int32Array;
  /** The last writing block, kept out of `events` because most variables are local to one block. */
  private readonly lastWriteBlock: Int32Array;
  private readonly variableCount: number;

  constructor(blockCount: number, variableCount: number) {
    this.variableCount = variableCount;
    this.firstEvent = tables.event.getFilled(variableCount, NONE);
    this.lastAccessBlock = tables.seen.getFilled(variableCount, NONE);
    this.lastWriteBlock = tables.written.getFilled(variableCount, NONE);
    for (let block = 0; block < blockCount; block++) {
      this.liveIn.push([]);
      this.liveOut.push([]);
    }
  }

  read(block: number, variable: number): void {
    if (this.lastAccessBlock[variable] === block) return;
    this.lastAccessBlock[variable] = block;
    this.addEvent(variable, 2 * block);
  }

  /** Records a write. Call it only for writes that overwrite the whole variable. */
  write(block: number, variable: number): void {
    const previous = this.lastWriteBlock[variable];
    if (previous !== block && previous !== NONE) this.addEvent(variable, 2 * previous + 1);
    this.lastAccessBlock[variable] = this.lastWriteBlock[variable] = block;
  }

  solve(rules: LivenessRules): void {
    const { events, firstEvent, liveIn, liveOut } = this;
    const writes = tables.writer.getFilled(liveIn.length, NONE);
    const liveInMarks = tables.liveIn.getFilled(liveIn.length, NONE);
    const liveOutMarks = tables.liveOut.getFilled(liveIn.length, NONE);
    const worklist: number[] = [];
    for (let variable = 0; variable < this.variableCount; variable++) {
      if (firstEvent[variable] === NONE) continue;
      let firstWrite = this.lastWriteBlock[variable];
      if (firstWrite !== NONE) writes[firstWrite] = variable;
      for (let offset = firstEvent[variable]; offset !== NONE; offset = events[offset + 1]) {
        const block = events[offset] >> 1;
        if ((events[offset] & 1) === 0) {
          liveInMarks[block] = variable;
          worklist.push(block);
        } else {
          writes[block] = variable;
          firstWrite = block;
        }
      }

      const predecessors = rules.getPredecessors(variable);
      const earliestBlock = rules.getEarliestBlock(variable, firstWrite);
      for (let block = worklist.pop(); block !== undefined; block = worklist.pop()) {
        liveIn[block].push(variable);
        const preds = predecessors[block];
        for (let p = 0; p < preds.length; p++) {
          const pred = preds[p];
          if (pred < earliestBlock || liveOutMarks[pred] === variable) continue;
          liveOutMarks[pred] = variable;
          liveOut[pred].push(variable);
          if (writes[pred] === variable || liveInMarks[pred] === variable) continue;
          liveInMarks[pred] = variable;
          worklist.push(pred);
        }
      }
    }
  }

  private addEvent(variable: number, event: number): void {
    this.events.push(event, this.firstEvent[variable]);
    this.firstEvent[variable] = this.events.length - 2;
  }
}
