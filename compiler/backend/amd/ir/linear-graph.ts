import { ops } from "./ops.ts";
import type { Block, Program } from "./program.ts";

/** Rebuilds `preds` from the branches. `isReached` is called on each block after its forward edges are added. */
export function rebuildLinearCfg({ blocks }: Program, isReached: (block: Block) => boolean = () => true): void {
  for (const block of blocks) block.preds = [];
  for (const block of blocks) {
    if (!isReached(block)) continue;
    for (let i = 0, instrs = block.instrs; i < instrs.length; i++) {
      const { target } = instrs[i];
      if (target !== null && target.preds.at(-1) !== block) target.preds.push(block);
    }
    const last = block.instrs.at(-1)?.op;
    const next = blocks[block.index + 1];
    const fallsThrough = last !== ops.s_branch && last !== ops.s_endpgm && next !== undefined;
    if (fallsThrough && next.preds.at(-1) !== block) next.preds.push(block);
  }
}
