/** Liveness of temporaries once phis are isolated: SGPRs along the linear graph, VGPRs along the logical one. */

import { createIntTables } from "../../common/int-table.ts";
import { LiveSets } from "../../common/live-sets.ts";
import { countInstrs, type Program } from "../ir/program.ts";

const tables = createIntTables("vgprs", "sgprs", "liveIn");

/**
 * The live-out value indices of each block. A value is never live before its first definition: on the linear CFG a
 * skipped branch may bypass the definition, but then no lane reads the value.
 */
export function getLiveOutSets(program: Program): number[][] {
  program.liveOut ??= program.blocks.length === 1 ? [[]] : computeLiveOut(program);
  return program.liveOut;
}

function computeLiveOut({ blocks, values }: Program): number[][] {
  const sets = new LiveSets(blocks.length, values.length);
  for (let b = 0; b < blocks.length; b++) {
    const { instrs } = blocks[b];
    for (let i = 0; i < instrs.length; i++) {
      const { srcs, defs } = instrs[i];
      for (let s = 0; s < srcs.length; s++) if (srcs[s].index >= 0) sets.read(b, srcs[s].index);
      for (let d = 0; d < defs.length; d++) if (defs[d].index >= 0) sets.write(b, defs[d].index);
    }
  }
  const linear = blocks.map(({ preds }) => preds.map(({ index }) => index));
  const logical = blocks.map(({ logicalPreds }) => logicalPreds.map(({ index }) => index));
  sets.solve({
    getPredecessors: (index) => (values[index].kind === "vgpr" ? logical : linear),
    getEarliestBlock: (_, firstWrite) => (firstWrite < 0 ? blocks.length : firstWrite),
  });
  return sets.liveOut;
}

/** Register demand per instruction: the maximum of live-before and live-after. The next call overwrites it. */
export interface Demand {
  readonly vgprs: Int32Array;
  readonly sgprs: Int32Array;
  readonly maxVgprs: number;
  readonly maxSgprs: number;
}

export function measureDemand(program: Program): Demand {
  const liveOut = getLiveOutSets(program);
  let instrIndex = countInstrs(program);
  const vgprs = tables.vgprs.getFilled(instrIndex, 0);
  const sgprs = tables.sgprs.getFilled(instrIndex, 0);
  const liveIn = tables.liveIn.getFilled(program.values.length, -1);
  let maxVgprs = 0;
  let maxSgprs = 0;
  for (let b = program.blocks.length - 1; b >= 0; b--) {
    let liveVgprs = 0;
    let liveSgprs = 0;
    for (const index of liveOut[b]) {
      const value = program.values[index];
      liveIn[index] = b;
      if (value.kind === "vgpr") liveVgprs += value.size;
      else liveSgprs += value.size;
    }
    const { instrs } = program.blocks[b];
    for (let i = instrs.length - 1; i >= 0; i--) {
      const { defs, srcs } = instrs[i];
      let vgprsAfter = liveVgprs;
      let sgprsAfter = liveSgprs;
      for (let d = 0; d < defs.length; d++) {
        const { index, kind, size } = defs[d];
        if (index < 0) continue;
        const isLive = liveIn[index] === b;
        liveIn[index] = -1;
        if (kind === "vgpr") {
          if (isLive) liveVgprs -= size;
          else vgprsAfter += size;
        } else if (isLive) liveSgprs -= size;
        else sgprsAfter += size;
      }
      for (let s = 0; s < srcs.length; s++) {
        const { index, kind, size } = srcs[s];
        if (index < 0 || liveIn[index] === b) continue;
        liveIn[index] = b;
        if (kind === "vgpr") liveVgprs += size;
        else liveSgprs += size;
      }
      instrIndex--;
      vgprs[instrIndex] = Math.max(liveVgprs, vgprsAfter);
      sgprs[instrIndex] = Math.max(liveSgprs, sgprsAfter);
      maxVgprs = Math.max(maxVgprs, vgprs[instrIndex]);
      maxSgprs = Math.max(maxSgprs, sgprs[instrIndex]);
    }
  }
  return { vgprs, sgprs, maxVgprs, maxSgprs };
}
