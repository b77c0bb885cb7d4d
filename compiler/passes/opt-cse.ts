/** Common subexpression elimination: replaces an instruction with an equal instruction that dominates it. */

import { dominance, dominates, isReachable } from "../analysis/dominance.ts";
import { CONTROL_FLOW } from "../analysis/metadata.ts";
import type { PassContext } from "../driver/pass.ts";
import { replaceInstr } from "../ir/edit.ts";
import type { Def } from "../ir/instr.ts";
import type { FunctionImpl } from "../ir/shader.ts";
import { SideTable } from "../ir/side-table.ts";
import { forEachFunction, nirPass } from "./define.ts";
import { canMerge, hashInstr, instrsEqual } from "./instr-equality.ts";

export const optCse = nirPass({
  name: "opt_cse",
  summary: "Replaces an instruction with an equal instruction that dominates it",
  requiresLazily: ["dominance"],
  preserves: CONTROL_FLOW,
  run: (shader, ctx) => forEachFunction(shader, (impl) => mergeEqualInstrs(impl, ctx)),
});

/** An open-addressing hash table. Each slot has a 1-based index into the visited values, and that value's hash. */
const slotTable = new SideTable();
const hashTable = new SideTable();

function mergeEqualInstrs(impl: FunctionImpl, ctx: PassContext): boolean {
  const hasBranches = impl.blocks.length > 1;
  if (hasBranches) dominance.of(impl);
  const size = 1 << (32 - Math.clz32(impl.shader.nextId));
  const slots = slotTable.reserve(size).fill(0, 0, size);
  const hashes = hashTable.reserve(size);
  const visited: Def[] = [];

  let progress = false;
  for (let i = 0, blocks = impl.blocks; i < blocks.length; i++) {
    const block = blocks[i];
    // Every block dominates an unreachable block, even blocks later in program order.
    if (hasBranches && !isReachable(block)) continue;
    for (let instr = block.first; instr !== null; instr = instr.next) {
      if (!canMerge(instr)) continue;
      const hash = hashInstr(instr);
      let slot = hash & (size - 1);
      while (slots[slot] !== 0 && (hashes[slot] !== hash || !instrsEqual(visited[slots[slot] - 1], instr))) {
        slot = (slot + 1) & (size - 1);
      }
      if (slots[slot] === 0) {
        slots[slot] = visited.push(instr);
        hashes[slot] = hash;
        continue;
      }

      const earlier = visited[slots[slot] - 1];
      if (hasBranches && !dominates(earlier.block, block)) {
        // The later instruction is more likely to dominate the remaining code.
        visited[slots[slot] - 1] = instr;
      } else if (ctx.fire("merge", instr)) {
        if (instr.kind === "alu" && earlier.kind === "alu") earlier.exact ||= instr.exact;
        replaceInstr(instr, earlier);
        progress = true;
      }
    }
  }
  return progress;
}
