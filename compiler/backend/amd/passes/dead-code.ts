import { defineAmdPass } from "../ir/language.ts";
import { isDead } from "../ir/uses.ts";

/** Removes instructions with unused results, most of which earlier passes folded into their users. */
export const amdDeadCode = defineAmdPass({
  name: "amd_dead_code",
  summary: "Removes instructions whose results are unused",
  requires: ["uses"],
  preserves: ["uses"],
  essential: true,
  run(program, ctx) {
    let progress = false;
    for (const { instrs } of program.blocks) {
      let keptCount = 0;
      for (let i = 0; i < instrs.length; i++) {
        const instr = instrs[i];
        if (!isDead(instr) || !ctx.fire("remove", instr)) instrs[keptCount++] = instr;
      }
      progress ||= keptCount < instrs.length;
      instrs.length = keptCount;
    }
    return progress;
  },
});
