/**
 * Rewrites the uses of movs and vecs to read the copied values directly:
 *
 *     %2 = vec2 %0.y, %1
 *     %3 = fneg %2.x          =>   %3 = fneg %0.y
 *
 * Only ALU sources have swizzles, so other uses are rewritten only if the copy is an identity copy of a whole value.
 */

import { CONTROL_FLOW } from "../analysis/metadata.ts";
import { propagateCopy } from "../ir/copy-propagation.ts";
import type { AluInstr } from "../ir/instr.ts";
import { ops } from "../ir/ops/index.ts";
import { forEachFunction, nirPass } from "./define.ts";

export const copyProp = nirPass({
  name: "copy_prop",
  summary: "Rewrites the uses of movs and vecs to read the copied values directly",
  preserves: CONTROL_FLOW,
  run: (shader, ctx) =>
    forEachFunction(shader, (impl) => {
      const accept = (copy: AluInstr): boolean => ctx.fire("propagate", copy);
      let progress = false;
      for (let i = 0, blocks = impl.blocks; i < blocks.length; i++) {
        const block = blocks[i];
        for (let instr = block.first; instr !== null; instr = instr.next) {
          if (instr.kind === "alu" && (instr.op === ops.mov || instr.op.isVec) && propagateCopy(instr, accept))
            progress = true;
        }
      }
      return progress;
    }),
});
