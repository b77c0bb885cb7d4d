/**
 * Hoists the instructions common to the first blocks of both branches of an if:
 *
 *     if c { %1 = fmul %0, %0; ... } else { %2 = fmul %0, %0; ... }    =>    %1 = fmul %0, %0; if c { ... } else { ... }
 *
 * No lane does more work than before.
 */
import { CONTROL_FLOW } from "../analysis/metadata.ts";
import type { PassContext } from "../driver/pass.ts";
import type { If } from "../ir/control-flow.ts";
import { linkInstr, replaceInstr, unlinkInstr } from "../ir/edit.ts";
import type { Def, Instr } from "../ir/instr.ts";
import { canReorder } from "../ir/query.ts";
import { forEachIf, nirPass } from "./define.ts";
import { hashInstr, instrsEqual } from "./instr-equality.ts";

export const optHoistCommon = nirPass({
  name: "opt_hoist_common",
  summary: "Hoists the instructions common to both branches of an if",
  preserves: CONTROL_FLOW,
  run: (shader, ctx) => forEachIf(shader, (node) => hoistCommon(node, ctx)),
});

function isMovable(instr: Instr): instr is Def {
  return instr.kind === "alu" || instr.kind === "const" || (instr.kind === "intrinsic" && canReorder(instr));
}

function hoistCommon(node: If, ctx: PassContext): boolean {
  const thenBlock = node.thenList.first;
  const elseBlock = node.elseList.first;
  if (thenBlock.first === null || elseBlock.first === null || node.prev.jump !== null) return false;
  const thenInstrs = new Map<number, Def>();
  for (let instr: Instr | null = thenBlock.first; instr !== null; instr = instr.next) {
    if (isMovable(instr)) thenInstrs.set(hashInstr(instr), instr);
  }

  let progress = false;
  for (let i = 0, instrs = elseBlock.instrs; i < instrs.length; i++) {
    const instr = instrs[i];
    if (!isMovable(instr) || instr.srcs.some((src) => src.def.block === elseBlock)) continue;
    const match = thenInstrs.get(hashInstr(instr));
    if (match?.block !== thenBlock || !instrsEqual(match, instr) || !ctx.fire("hoist", instr)) continue;
    if (match.kind === "alu" && instr.kind === "alu") match.exact ||= instr.exact;
    unlinkInstr(match);
    linkInstr(node.prev, node.prev.last, match);
    replaceInstr(instr, match);
    progress = true;
  }
  return progress;
}
