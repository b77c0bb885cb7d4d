import type { Inst } from "../ir/instruction.ts";
import { defineIntelPass } from "../ir/language.ts";
import { getMaxExecSize } from "../ir/restrictions.ts";

/** Each piece reads and writes only its own lanes' elements, so the pieces need no temporaries. */
export const intelLowerSimdWidth = defineIntelPass({
  name: "intel_lower_simd_width",
  summary: "Splits instructions that exceed the hardware's maximum execution size",
  essential: true,
  idempotent: true,
  run(program, ctx) {
    const isTooWide = (inst: Inst): boolean => inst.execSize > getMaxExecSize(inst, program.device);
    if (program.width === 8 || !program.insts.some(isTooWide)) return false;
    const lowered: Inst[] = [];
    for (let i = 0, insts = program.insts; i < insts.length; i++) {
      const inst = insts[i];
      lowered.push(inst);
      if (!isTooWide(inst) || inst.op.irregular || !ctx.fire("split", inst)) continue;
      const width = getMaxExecSize(inst, program.device);
      for (let lane = width; lane < inst.execSize; lane += width) {
        const splitInst = inst.clone(program.nextId++);
        splitInst.execSize = width;
        splitInst.group += lane;
        splitInst.dst = inst.dst.fromLane(lane);
        for (let s = 0; s < splitInst.srcs.length; s++) splitInst.srcs[s] = splitInst.srcs[s].fromLane(lane);
        lowered.push(splitInst);
      }
      inst.execSize = width;
    }
    const progress = lowered.length > program.insts.length;
    program.insts = lowered;
    return progress;
  },
});
