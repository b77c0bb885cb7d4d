/**
 * Peels a loop's initial if. A SPIR-V continue construct arrives in this shape, which hides the increment from the
 * unroller.
 *
 *   loop {                                     header; entry
 *     again = phi(false, true)                 loop {
 *     header                              =>     rest
 *     if again { step } else { entry }           header; step
 *     rest                                     }
 *   }
 */
import { findLatchBlocks } from "../../analysis/loops.ts";
import type { PassContext } from "../../driver/pass.ts";
import { extractCf, extractCfList, reinsertCf, removeCfNode } from "../../ir/cf-edit.ts";
import { cloneCf } from "../../ir/clone.ts";
import { type Block, blocksIn, type If, isInside, type Loop } from "../../ir/control-flow.ts";
import { afterBlock, afterBlockBeforeJump, beforeBlock, beforeCfNode } from "../../ir/cursor.ts";
import { removeInstr } from "../../ir/edit.ts";
import { closeLoop } from "../lcssa.ts";
import { defsToRegisters, phisToRegisters } from "../registers.ts";
import { getFirstIterationValue } from "./header-phis.ts";

/** On progress, the caller must convert the function's registers back to SSA. */
export function peelInitialIf(loop: Loop, ctx: PassContext): boolean {
  const header = loop.body.first;
  const node = header.next;
  if (node?.kind !== "if") return ctx.reject(loop, "no if follows the loop header");
  const entersThen = getFirstIterationValue(node.condition.def, loop);
  if (entersThen === null) {
    return ctx.reject(loop, "the first if's condition is not a header phi of true and false");
  }
  const latches = findLatchBlocks(loop);
  if (latches.length !== 1) return ctx.reject(loop, `the loop has ${latches.length} back edges, not one`);
  if (isInside(latches[0], node)) return ctx.reject(loop, "the back edge is inside the first if");
  const [entry, step] = entersThen ? [node.thenList, node.elseList] : [node.elseList, node.thenList];
  if (blocksIn(entry).some((block) => block.jump !== null)) {
    return ctx.reject(loop, "the branch that the first iteration takes contains a jump");
  }
  if (!ctx.fire("peel_initial_if", loop)) return false;

  demoteToRegisters(loop, node);
  const headerCode = extractCf(beforeBlock(header), afterBlock(header));
  reinsertCf(cloneCf(headerCode), beforeCfNode(loop));
  reinsertCf(extractCfList(entry), beforeCfNode(loop));
  reinsertCf(headerCode, afterBlockBeforeJump(getLatch(loop)));

  const stepCode = extractCfList(step);
  const latch = getLatch(loop);
  if (stepCode.last.jump !== null && latch.jump !== null) removeInstr(latch.jump);
  reinsertCf(stepCode, afterBlockBeforeJump(latch));
  removeCfNode(node);
  return true;
}

/** Edits split and merge blocks, so the latch is looked up again after each. */
function getLatch(loop: Loop): Block {
  return findLatchBlocks(loop)[0];
}

/** Demotes to registers every value whose definition is about to be cloned or moved past its uses. */
function demoteToRegisters(loop: Loop, node: If): void {
  const header = loop.body.first;
  closeLoop(loop);
  phisToRegisters(header);
  phisToRegisters(node.next);
  // Reverse order, since rematerializing a deref adds uses of its parent.
  for (const block of [header, ...blocksIn(node)].reverse()) defsToRegisters(block);
}
