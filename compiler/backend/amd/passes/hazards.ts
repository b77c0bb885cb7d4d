import type { AmdDeviceInfo } from "../device.ts";
import { defineAmdPass } from "../ir/language.ts";
import { ops } from "../ir/ops.ts";
import { Flag, type Instr } from "../ir/program.ts";
import { sharesRegisters } from "../ir/value.ts";

/** Inserts `s_nop` for the data hazards that the hardware does not interlock. */
export const amdHazards = defineAmdPass({
  name: "amd_hazards",
  summary: "Inserts the wait states that hardware hazards require",
  essential: true,
  run(program) {
    const { latencies } = program.device;
    let progress = false;
    // The instruction of each recent wait state, newest last.
    let recent: Instr[] = [];
    if (!program.blocks.some((block) => block.instrs.some(hasHazards))) return false;
    for (const block of program.blocks) {
      const code: Instr[] = [];
      const isJoin = block.preds.some((pred) => pred.index !== block.index - 1);
      for (const instr of block.instrs) {
        // In another predecessor, a VALU instruction may directly precede the branch.
        const joinWaitStates = isJoin && instr.flags & Flag.dpp ? latencies.valuToDpp - 1 - code.length : 0;
        const missingCount = Math.max(joinWaitStates, countMissingWaitStates(program.device, recent, instr));
        if (missingCount > 0) {
          const nop = program.instr(ops.s_nop, [], [], instr.origin);
          nop.imm = missingCount - 1;
          code.push(nop);
          for (let i = 0; i < missingCount; i++) recent.push(nop);
          progress = true;
        }
        code.push(instr);
        recent.push(instr);
        if (recent.length > 64) recent = recent.slice(-latencies.laneReadToVmem);
      }
      block.instrs = code;
    }
    return progress;
  },
});

const readsLane = ({ op }: Instr): boolean => op === ops.v_readlane_b32 || op === ops.v_readfirstlane_b32;
const isWideStore = ({ op, srcs, addressSize }: Instr): boolean =>
  op.isVmem && op.effects && srcs.length - 2 - addressSize > 2;
const hasHazards = (instr: Instr): boolean => (instr.flags & Flag.dpp) !== 0 || readsLane(instr) || isWideStore(instr);

/** The number of additional wait states that `instr` needs after `recent`, which has one entry per wait state. */
function countMissingWaitStates({ latencies }: AmdDeviceInfo, recent: readonly Instr[], instr: Instr): number {
  const { op, srcs, defs } = instr;
  // The epilog's first instruction may overwrite any VGPR.
  if (op === ops.p_end) return recent.slice(-1).some(isWideStore) ? latencies.wideStoreToOverwrite : 0;
  if (!op.isVmem && !op.isValu && op.format !== "vintrp" && instr.target === null) return 0;
  let missingCount = 0;
  for (let distance = 0; distance < latencies.laneReadToVmem && distance < recent.length; distance++) {
    const earlier = recent[recent.length - 1 - distance];
    let latency = 0;
    if (readsLane(earlier)) {
      // Hazards are not tracked across branches, so the wait states precede the branch, which counts as one.
      if (instr.target !== null) latency = latencies.laneReadToVmem - 1;
      else if (op.isVmem && sharesRegisters(earlier.defs, srcs)) latency = latencies.laneReadToVmem;
      else if (op === ops.v_readlane_b32 && sharesRegisters(earlier.defs, [srcs[1]]))
        latency = latencies.laneReadToLaneSelect;
    } else if (instr.flags & Flag.dpp && (earlier.op.isValu || earlier.op.format === "vintrp")) {
      if (sharesRegisters(earlier.defs, [srcs[0]])) latency = latencies.valuToDpp;
    } else if (!op.isVmem && isWideStore(earlier)) {
      if (sharesRegisters(earlier.srcs.slice(2 + earlier.addressSize), defs)) latency = latencies.wideStoreToOverwrite;
    }
    missingCount = Math.max(missingCount, latency - distance);
  }
  return missingCount;
}
