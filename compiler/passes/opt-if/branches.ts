/** The rewrites of opt_if that move or exchange the branches of one if. */
import type { PassContext } from "../../driver/pass.ts";
import { Builder } from "../../ir/builder.ts";
import { extractCfList, reinsertCf, removeCfNode } from "../../ir/cf-edit.ts";
import type { CfList, If } from "../../ir/control-flow.ts";
import { afterBlockBeforeJump, afterCfList, afterCfNode } from "../../ir/cursor.ts";
import { renamePhiPredecessor } from "../../ir/edit.ts";
import { ops } from "../../ir/ops/index.ts";
import { foldSingleSourcePhis } from "../lcssa.ts";

/**
 *   if a == b { } else { work }   =>   if !(a == b) { work } else { }
 *
 * Only a comparison is inverted, as the algebraic rules fold the inot into it.
 */
export function invertEmptyThen(node: If, ctx: PassContext): boolean {
  if (!node.thenList.isEmpty) return false;
  if (node.elseList.isEmpty) return ctx.reject(node, "both branches are empty");
  const condition = node.condition.def;
  if (condition.kind !== "alu" || !(condition.op.isComparison || condition.op === ops.inot)) {
    return ctx.reject(node, "the then branch is empty, but the condition is not a comparison");
  }
  if (!ctx.fire("simplification", node)) return false;

  const b = new Builder(node.prev.impl);
  b.cursor = afterBlockBeforeJump(node.prev);
  b.origin = condition.origin;
  node.condition.set(b.inot(condition));
  // The branch lists are swapped with their blocks, so phi predecessors remain valid.
  setBranches(node, node.elseList, node.thenList);
  return true;
}

/**
 *   if c { work } else { break }   =>   if c { } else { break }
 *                                       work
 *
 * This moves any terminator in `work` to the top level of its loop, where loop analysis can find it.
 */
export function simplifyTerminator(node: If, ctx: PassContext): boolean {
  const { thenList, elseList } = node;
  const [breakList, otherList] = thenList.last.jump?.op === "break" ? [thenList, elseList] : [elseList, thenList];
  if (breakList.last.jump?.op !== "break") return false;
  if (otherList.isEmpty) return ctx.reject(node, "the branch that does not break is already empty");
  if (otherList.last.jump !== null && (node.next.first !== null || node.next.next !== null)) {
    return ctx.reject(node, "both branches jump, and the dead code after the if must be removed first");
  }
  if (!ctx.fire("loop_terminator", node)) return false;

  foldSingleSourcePhis(node.next);
  reinsertCf(extractCfList(otherList), afterCfNode(node));
  return true;
}

/**
 *   if c { a } else { b }    =>   if c { a; x } else { b; y }
 *   if c { x } else { y }
 */
export function mergeWithPrevious(node: If, ctx: PassContext): boolean {
  const first = node.prev.prev;
  if (first?.kind !== "if" || first.condition.def !== node.condition.def) return false;
  if (node.prev.first !== null) return ctx.reject(node, "there is code between the two ifs with the same condition");
  if ([first.thenList, first.elseList, node.thenList, node.elseList].some((list) => list.last.jump !== null)) {
    return ctx.reject(node, "one of the two ifs with the same condition has a branch that jumps");
  }
  if (!ctx.fire("merge", node)) return false;

  // Appending to the first if keeps a long chain linear in time. The second node is kept because phis follow it.
  const { thenList, elseList } = first;
  for (const [from, to] of [
    [node.thenList, thenList],
    [node.elseList, elseList],
  ]) {
    reinsertCf(extractCfList(from), afterCfList(to));
    renamePhiPredecessor(node.next, from.last, to.last);
  }
  setBranches(first, node.thenList, node.elseList);
  setBranches(node, thenList, elseList);
  removeCfNode(first);
  return true;
}

function setBranches(node: If, thenList: CfList, elseList: CfList): void {
  node.thenList = thenList;
  node.elseList = elseList;
  thenList.owner = node;
  elseList.owner = node;
  node.prev.impl.invalidateBlockIndex();
}
