/** Removes instructions that no side effect or if condition depends on, including dead loop-carried cycles. */

import { CONTROL_FLOW } from "../analysis/metadata.ts";
import type { PassContext } from "../driver/pass.ts";
import { removeInstr } from "../ir/edit.ts";
import type { Instr } from "../ir/instr.ts";
import { hasSideEffects } from "../ir/query.ts";
import type { FunctionImpl } from "../ir/shader.ts";
import { SideTable } from "../ir/side-table.ts";
import { forEachFunction, nirPass } from "./define.ts";

export const optDce = nirPass({
  name: "opt_dce",
  summary: "Removes instructions whose results are never needed",
  preserves: CONTROL_FLOW,
  idempotent: true,
  run: (shader, ctx) => forEachFunction(shader, (impl) => removeDeadCode(impl, ctx)),
});

function removeDeadCode(impl: FunctionImpl, ctx: PassContext): boolean {
  const blocks = impl.blocks;
  let progress = false;
  let hasLoopPhis = false;
  // Reverse order removes a whole dead chain in one sweep.
  for (let index = blocks.length - 1; index >= 0; index--) {
    const block = blocks[index];
    if (block.prev === null && block.first?.kind === "phi") hasLoopPhis = true;
    for (let instr = block.last; instr !== null; instr = instr.prev) {
      if (instr.firstUse !== null || hasSideEffects(instr) || !ctx.fire("unused", instr)) continue;
      removeInstr(instr);
      progress = true;
    }
  }
  return (hasLoopPhis && removeDeadCycles(impl, ctx)) || progress;
}

const DEAD = 0;
const LIVE = 1;
const livenessTable = new SideTable();

function removeDeadCycles(impl: FunctionImpl, ctx: PassContext): boolean {
  const liveness = livenessTable.reserve(impl.shader.nextId);
  const worklist: Instr[] = [];
  let deadCount = 0;
  for (let i = 0, blocks = impl.blocks; i < blocks.length; i++) {
    const block = blocks[i];
    for (let instr = block.first; instr !== null; instr = instr.next) {
      liveness[instr.id] = DEAD;
      deadCount++;
      if (hasSideEffects(instr)) worklist.push(instr);
    }
    if (block.next?.kind === "if") worklist.push(block.next.condition.def);
  }
  for (let instr = worklist.pop(); instr !== undefined; instr = worklist.pop()) {
    if (liveness[instr.id] === LIVE) continue;
    liveness[instr.id] = LIVE;
    deadCount--;
    for (let i = 0; i < instr.srcs.length; i++) {
      if (liveness[instr.srcs[i].def.id] === DEAD) worklist.push(instr.srcs[i].def);
    }
  }
  if (deadCount === 0) return false;

  const deadInstrs = impl.instrs.filter((instr) => liveness[instr.id] === DEAD);
  if (!ctx.fire("cycle", deadInstrs[0])) return false;
  for (const instr of deadInstrs) removeInstr(instr);
  return true;
}
