/**
 * Register liveness. Positions count half instructions: instruction `ip` reads at `2 * ip` and writes at `2 * ip + 1`.
 */
import { IntTable } from "../../common/int-table.ts";
import { LiveSets } from "../../common/live-sets.ts";
import type { IntelProgram } from "../ir/program.ts";
import { FIRST_VIRTUAL, GRF_COUNT } from "../ir/reg.ts";
import { type Block, findBlocks, findPredecessors } from "./blocks.ts";

const NEVER = 0x7fffffff;
const earliestTable = new IntTable();

/**
 * The per-lane live-in and live-out sets of each block. A register built from partial writes is live only where the
 * first such write can have run, not from the start of the program. Registers that fail `isTracked` may be omitted.
 */
export function findLiveSets(program: IntelProgram, blocks: Block[], isTracked = (_: number) => true): LiveSets {
  const { insts, registerCount } = program;
  const sets = new LiveSets(blocks.length, registerCount);
  const minBlock = earliestTable.getFilled(registerCount, NEVER).fill(-1, 0, GRF_COUNT);
  const predecessors = findPredecessors(blocks);
  for (let b = 0; b < blocks.length; b++) {
    const { start, end, loop } = blocks[b];
    for (let ip = start; ip < end; ip++) {
      const inst = insts[ip];
      for (let s = 0; s < inst.srcs.length; s++) {
        for (let nr = inst.srcs[s].nr, count = inst.readCount(s); count > 0; count--, nr++) sets.read(b, nr);
      }
      for (let nr = inst.dst.nr, count = inst.writeCount(); count > 0; count--, nr++) {
        if (minBlock[nr] === NEVER) minBlock[nr] = loop === null ? b : loop.nestStart;
        if (!inst.isPartialWrite) sets.write(b, nr);
      }
    }
  }
  sets.solve({ getPredecessors: () => predecessors, getEarliestBlock: (nr) => (isTracked(nr) ? minBlock[nr] : NEVER) });
  for (let b = 0; b < blocks.length; b++) {
    const limit = blocks[b].loop === null ? b : b + 1;
    const liveIn = sets.liveIn[b];
    let keptCount = 0;
    for (let i = 0; i < liveIn.length; i++) if (minBlock[liveIn[i]] < limit) liveIn[keptCount++] = liveIn[i];
    if (keptCount < liveIn.length) liveIn.length = keptCount;
  }
  return sets;
}

/** For each register, one interval of positions. `end` is -1 for a register that is never used. */
export interface LiveRanges {
  readonly start: Int32Array;
  readonly end: Int32Array;
}

const startTable = new IntTable();
const endTable = new IntTable();
const loopTable = new IntTable();

/**
 * The interval in which each register must be preserved. It is longer than per-lane liveness, because the thread runs
 * both sides of an IF and repeats a loop after a lane has left it. The result is valid until the next call.
 */
export function findLiveRanges(program: IntelProgram): LiveRanges {
  const { insts, registerCount } = program;
  const start = startTable.getFilled(registerCount, NEVER).fill(0, 0, program.layout.payloadEnd);
  const end = endTable.getFilled(registerCount, -1);
  for (let ip = 0; ip < insts.length; ip++) {
    const inst = insts[ip];
    const writeCount = inst.writeCount();
    // An instruction that writes two registers runs as two halves, so its sources stay live past the first write.
    const lastRead = writeCount > 1 && inst.send === null ? 2 * ip + 1 : 2 * ip;
    for (let s = 0; s < inst.srcs.length; s++) {
      for (let nr = inst.srcs[s].nr, count = inst.readCount(s); count > 0; count--, nr++) {
        if (start[nr] === NEVER) start[nr] = 2 * ip;
        end[nr] = lastRead;
      }
    }
    for (let nr = inst.dst.nr, count = writeCount; count > 0; count--, nr++) {
      if (start[nr] === NEVER) start[nr] = 2 * ip + 1;
      end[nr] = 2 * ip + 1;
    }
  }

  const blocks = findBlocks(insts);
  // Without a loop, a register is live only between its first and last reference.
  if (blocks.some((block) => block.loop !== null)) extendOverLoops(program, blocks, start, end);
  return { start, end };
}

function extendOverLoops(program: IntelProgram, blocks: Block[], start: Int32Array, end: Int32Array): void {
  const isInLoop = loopTable.getUninitialized(program.insts.length);
  for (const block of blocks) isInLoop.fill(block.loop === null ? 0 : 1, block.start, block.end);
  // A range that neither starts nor ends in a loop already covers each loop that it is live in.
  const mayGrow = (nr: number): boolean => nr < GRF_COUNT || isInLoop[start[nr] >> 1] + isInLoop[end[nr] >> 1] > 0;
  const { liveIn } = findLiveSets(program, blocks, mayGrow);
  for (let b = 0; b < blocks.length; b++) {
    const { loop } = blocks[b];
    if (loop === null) continue;
    if (loop.firstBlock === b) {
      for (const nr of liveIn[b]) {
        start[nr] = Math.min(start[nr], 2 * loop.start);
        end[nr] = Math.max(end[nr], 2 * loop.end + 1);
      }
    }
    if (blocks[b].end === loop.end + 1) {
      for (const nr of liveIn[b + 1]) start[nr] = Math.min(start[nr], 2 * loop.start);
    }
  }
}

const pressureTable = new IntTable();

/** The number of live general registers at each position. The result is valid until the next call. */
export function computePressure(program: IntelProgram, { start, end }: LiveRanges): Int32Array {
  const positionCount = program.insts.length * 2;
  const pressure = pressureTable.getFilled(positionCount + 1, 0);
  for (let nr = 0; nr < program.registerCount; nr++) {
    if (end[nr] < 0 || (nr >= GRF_COUNT && nr < FIRST_VIRTUAL)) continue;
    pressure[start[nr]]++;
    pressure[end[nr] + 1]--;
  }
  for (let position = 1; position < positionCount; position++) pressure[position] += pressure[position - 1];
  return pressure;
}

/** The number of general registers that are live in any lane at each instruction. */
export function registerPressure(program: IntelProgram): number[] {
  const { insts } = program;
  const blocks = findBlocks(insts);
  const { liveIn, liveOut } = findLiveSets(program, blocks);
  const pressure = new Array<number>(insts.length);
  const isGrf = (nr: number): boolean => nr < GRF_COUNT || nr >= FIRST_VIRTUAL;
  for (const [index, block] of blocks.entries()) {
    const liveOnEntry = new Set(liveIn[index]);
    const firstWrites = new Map<number, number>();
    for (let ip = block.end - 1; ip >= block.start; ip--) {
      for (let i = 0; i < insts[ip].writeCount(); i++) firstWrites.set(insts[ip].dst.nr + i, ip);
    }
    const live = new Set(liveOut[index].filter(isGrf));
    for (let ip = block.end - 1; ip >= block.start; ip--) {
      const inst = insts[ip];
      const liveAfterCount = live.size;
      for (let nr = inst.dst.nr, count = inst.writeCount(); count > 0; count--, nr++) {
        if (!inst.isPartialWrite || (firstWrites.get(nr) === ip && !liveOnEntry.has(nr))) live.delete(nr);
      }
      for (const [s, src] of inst.srcs.entries()) {
        for (let i = 0; i < inst.readCount(s) && isGrf(src.nr); i++) live.add(src.nr + i);
      }
      pressure[ip] = Math.max(liveAfterCount, live.size);
    }
  }
  return pressure;
}
