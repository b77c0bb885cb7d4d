/**
 *   if c { terminate }        =>   terminate_if c
 *   if c { demote_if d }      =>   demote_if (iand c, d)
 */
import type { PassContext } from "../driver/pass.ts";
import { Builder } from "../ir/builder.ts";
import { removeCfNode } from "../ir/cf-edit.ts";
import type { If } from "../ir/control-flow.ts";
import { afterBlockBeforeJump } from "../ir/cursor.ts";
import type { Def } from "../ir/instr.ts";
import { type IntrinsicOp, intrinsics } from "../ir/intrinsics.ts";
import { forEachIf, nirPass } from "./define.ts";

const CONDITIONAL_OPS = new Map<unknown, IntrinsicOp>([
  [intrinsics.terminate, intrinsics.terminate_if],
  [intrinsics.terminate_if, intrinsics.terminate_if],
  [intrinsics.demote, intrinsics.demote_if],
  [intrinsics.demote_if, intrinsics.demote_if],
]);

export const optConditionalDiscard = nirPass({
  name: "opt_conditional_discard",
  summary: "Turns an if that only discards into a conditional discard",
  idempotent: true,
  run: (shader, ctx) => shader.stage === "fragment" && forEachIf(shader, (node) => flattenDiscard(node, ctx)),
});

function flattenDiscard(node: If, ctx: PassContext): boolean {
  const [taken, other] = node.thenList.isEmpty ? [node.elseList, node.thenList] : [node.thenList, node.elseList];
  const discard = taken.last.last;
  const op = CONDITIONAL_OPS.get(discard?.op);
  if (discard === null || op === undefined) return false;
  if (taken.first.first !== discard || taken.first !== taken.last || !other.isEmpty) {
    return ctx.reject(node, "the if does more than discard");
  }
  if (node.next.first?.kind === "phi") return ctx.reject(node, "a phi follows the if");
  if (!ctx.fire("flatten", node)) return false;

  const b = new Builder(node.prev.impl).at(discard);
  b.cursor = afterBlockBeforeJump(node.prev);
  const isTaken: Def = taken === node.thenList ? node.condition.def : b.inot(node.condition.def);
  b.intrinsic(op, [discard.srcs.length === 0 ? isTaken : b.iand(isTaken, discard.srcs[0].def)]);
  removeCfNode(node);
  return true;
}
