/** Removes a phi with one distinct source: the others are the phi itself, undefs, or equal constants or ALU ops. */
import { dominance, dominates } from "../analysis/dominance.ts";
import { CONTROL_FLOW } from "../analysis/metadata.ts";
import type { PassContext } from "../driver/pass.ts";
import { cloneInstr } from "../ir/clone.ts";
import { afterPhis } from "../ir/cursor.ts";
import { createEntryUndef, insertInstr, replaceInstr } from "../ir/edit.ts";
import type { Def, PhiInstr } from "../ir/instr.ts";
import { forEachFunction, nirPass } from "./define.ts";
import { instrsEqual } from "./instr-equality.ts";

export const optRemovePhis = nirPass({
  name: "opt_remove_phis",
  summary: "Removes phis that have only one distinct source",
  requiresLazily: ["dominance"],
  preserves: CONTROL_FLOW,
  run: (shader, ctx) =>
    forEachFunction(shader, (impl) => {
      let progress = false;
      for (let i = 0, blocks = impl.blocks; i < blocks.length; i++) {
        const block = blocks[i];
        for (let instr = block.first; instr?.kind === "phi"; instr = instr.next) {
          if (removeIfTrivial(instr, ctx)) progress = true;
        }
      }
      return progress;
    }),
});

function removeIfTrivial(phi: PhiInstr, ctx: PassContext): boolean {
  let uniqueSource: Def | null = null;
  let allSourcesIdentical = true;
  for (let i = 0, srcs = phi.srcs; i < srcs.length; i++) {
    const { def } = srcs[i];
    if (def === phi || def === uniqueSource) continue;
    if (def.kind !== "undef" && uniqueSource !== null && !isSameCheapValue(def, uniqueSource)) return false;
    if (def.kind === "undef" || uniqueSource !== null) allSourcesIdentical = false;
    else uniqueSource = def;
  }

  const { block } = phi;
  let isAvailable = uniqueSource === null || (allSourcesIdentical && uniqueSource.block !== block);
  if (!isAvailable && uniqueSource !== null) {
    dominance.of(block.impl);
    isAvailable = block.idom !== null && dominates(uniqueSource.block, block.idom);
    if (!isAvailable && !canRematerialize(uniqueSource, phi)) return false;
  }
  if (!ctx.fire("trivial", phi)) return false;

  if (uniqueSource !== null && !isAvailable) {
    uniqueSource = cloneInstr(uniqueSource);
    insertInstr(afterPhis(block), uniqueSource);
  }
  replaceInstr(phi, uniqueSource ?? createEntryUndef(block.impl, phi.numComponents, phi.bitSize));
  return true;
}

function isSameCheapValue(a: Def, b: Def): boolean {
  if (a.kind === "alu" && b.kind === "alu" && a.exact !== b.exact) return false;
  return (a.kind === "const" || a.kind === "alu") && instrsEqual(a, b);
}

/** Whether `def` can be cloned after `phi`. An ALU clone in a loop header would run on every iteration. */
function canRematerialize(def: Def, phi: PhiInstr): boolean {
  if (def.kind !== "alu") return def.kind === "const";
  const { idom, prev } = phi.block;
  if (idom === null || prev === null || phi.srcs.some((src) => src.def.kind === "undef")) return false;
  return def.srcs.every((src) => dominates(src.def.block, idom));
}
