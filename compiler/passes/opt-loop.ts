/**
 * Removes breaks and continues that structured control flow makes redundant, so that more loops have only simple
 * terminators and the single-iteration loop of a switch has none.
 *
 *   loop {                                loop {
 *     if c { a; continue }           =>     if c { a } else { b }
 *     b                                   }
 *   }
 */
import type { PassContext } from "../driver/pass.ts";
import { deleteCf, extractCf, reinsertCf } from "../ir/cf-edit.ts";
import { type CfList, cfNodesInnermostFirst, getSoleSuccessor, type If } from "../ir/control-flow.ts";
import { afterBlock, afterBlockBeforeJump, afterCfList, afterCfNode } from "../ir/cursor.ts";
import { insertInstr, removeInstr } from "../ir/edit.ts";
import { assertDefined } from "../ir/errors.ts";
import { createInstr, type JumpInstr, type JumpOp } from "../ir/instr.ts";
import type { FunctionImpl } from "../ir/shader.ts";
import { forEachFunction, nirPass } from "./define.ts";
import { foldSingleSourcePhis } from "./lcssa.ts";
import { phisToRegisters, registersToSsa } from "./registers.ts";

/** The maximum if nesting that a rewrite may create from flat code. Many passes take O(depth * size) time. */
export const MAX_NESTING = 256;

export const optLoop = nirPass({
  name: "opt_loop",
  summary: "Removes redundant breaks and continues",
  parts: {
    trivial_continue: "Removes a continue at the end of a loop",
    last_jump:
      "Removes a branch's jump if the code after the if ends in the same jump, moving that code into the other branch",
    merge_jumps: "Replaces equal jumps at the end of both branches with one jump after the if",
  },
  run: (shader, ctx) => forEachFunction(shader, (impl) => optimizeFunction(impl, ctx)),
});

function optimizeFunction(impl: FunctionImpl, ctx: PassContext): boolean {
  if (!impl.blocks.some((block) => block.prev?.kind === "loop")) return false;
  let progress = false;
  for (const node of cfNodesInnermostFirst(impl)) {
    if (node.kind === "if") {
      if (removeLastJumps(node.thenList, ctx)) progress = true;
      if (removeLastJumps(node.elseList, ctx)) progress = true;
      if (mergeJumps(node, ctx)) progress = true;
      continue;
    }
    const jump = node.body.last.jump;
    if (jump?.op === "continue" && ctx.fire("trivial_continue", jump)) {
      removeInstr(jump);
      progress = true;
    }
    if (removeLastJumps(node.body, ctx)) progress = true;
  }
  if (progress) registersToSsa(impl);
  return progress;
}

/** Iterates in reverse, so code that is already nested moves as a single if node. */
function removeLastJumps(list: CfList, ctx: PassContext): boolean {
  const lastJumpOp = list.last.jump?.op ?? (list.owner.kind === "loop" ? "continue" : null);
  if (!isLoopJump(lastJumpOp)) return false;

  const jumpingIfs: If[] = [];
  for (let node = list.last.prev; node !== null; node = node.prev.prev) {
    if (node.kind !== "if") continue;
    if (node.thenList.last.jump?.op === lastJumpOp || node.elseList.last.jump?.op === lastJumpOp) jumpingIfs.push(node);
  }
  if (jumpingIfs.length > MAX_NESTING) {
    return ctx.reject(jumpingIfs[0], `the if would be inside ${jumpingIfs.length} nested ifs, over ${MAX_NESTING}`);
  }

  let progress = false;
  for (const node of jumpingIfs) {
    const { thenList, elseList } = node;
    const [jumpList, otherList] = thenList.last.jump?.op === lastJumpOp ? [thenList, elseList] : [elseList, thenList];
    const jump = jumpList.last.jump;
    if (jump === null || !ctx.fire("last_jump", jump)) continue;

    demoteTargetPhis(jump);
    foldSingleSourcePhis(node.next);
    const rest = extractCf(afterCfNode(node), afterBlockBeforeJump(list.last));
    if (otherList.last.jump === null) reinsertCf(rest, afterCfList(otherList));
    else deleteCf(rest);
    removeInstr(jump);
    progress = true;
  }
  return progress;
}

function mergeJumps(node: If, ctx: PassContext): boolean {
  const thenJump = node.thenList.last.jump;
  const elseJump = node.elseList.last.jump;
  if (thenJump === null || thenJump.op !== elseJump?.op || !isLoopJump(thenJump.op)) return false;
  if (node.next.next !== null) return ctx.reject(node, "the dead code after the if must be removed first");
  if (!ctx.fire("merge_jumps", node)) return false;

  demoteTargetPhis(thenJump);
  foldSingleSourcePhis(node.next);
  deleteCf(extractCf(afterCfNode(node), afterBlock(node.next)));
  removeInstr(thenJump);
  removeInstr(elseJump);
  const jump = createInstr("jump", thenJump.op, 0, 32);
  jump.origin = thenJump.origin;
  insertInstr(afterBlock(node.next), jump);
  return true;
}

function isLoopJump(op: JumpOp | null): boolean {
  return op === "break" || op === "continue";
}

/** The edges into the jump's target are about to change, so its phis become register stores that move with the code. */
function demoteTargetPhis(jump: JumpInstr): void {
  phisToRegisters(assertDefined(getSoleSuccessor(jump.block), "a jump target"));
}
