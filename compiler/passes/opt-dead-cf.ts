/**
 * Removes dead control flow: replaces an if on a constant with the taken branch, deletes unreachable code, and deletes
 * an if or loop that has no side effects and no values used outside it.
 */

import type { PassContext } from "../driver/pass.ts";
import { Builder } from "../ir/builder.ts";
import { deleteCf, extractCf, extractCfList, reinsertCf, removeCfNode } from "../ir/cf-edit.ts";
import {
  type Block,
  blocksIn,
  type CfList,
  enclosingLoop,
  getNextBlock,
  getOwnBlocks,
  type If,
  isInside,
  type Loop,
} from "../ir/control-flow.ts";
import { afterBlock, afterCfList, afterCfNode, afterInstr, beforeCfNode } from "../ir/cursor.ts";
import { createEntryUndef, phiSource, removeInstr, replaceInstr, syncPhiSources } from "../ir/edit.ts";
import { foldAlu, hasConstantSources } from "../ir/evaluate.ts";
import type { Instr } from "../ir/instr.ts";
import { hasSideEffects } from "../ir/query.ts";
import type { FunctionImpl } from "../ir/shader.ts";
import { forEachFunction, nirPass } from "./define.ts";
import { repairSsa } from "./registers.ts";

export const optDeadCf = nirPass({
  name: "opt_dead_cf",
  summary: "Removes constant ifs, unreachable code, and ifs and loops without side effects",
  requiresLazily: ["dominance"],
  run: (shader, ctx) =>
    forEachFunction(shader, (impl) => {
      if (impl.body.first.next === null) return false;
      const eliminator = new DeadCfEliminator(ctx);
      eliminator.visitList(impl.body);
      if (eliminator.changedEdges) {
        syncPhiSources(impl);
        repairSsa(impl);
      }
      eliminator.removeDeadNodes(impl);
      return eliminator.progress;
    }),
});

class DeadCfEliminator {
  progress = false;
  changedEdges = false;
  /** The ifs and loops that can fall through to the next block. */
  private readonly fallthroughNodes = new Set<If | Loop>();
  private readonly ctx: PassContext;

  constructor(ctx: PassContext) {
    this.ctx = ctx;
  }

  /** Returns whether control can reach the end of the list. */
  visitList(list: CfList): boolean {
    for (let block = list.first; ;) {
      const node = block.next;
      if (block.jump !== null) {
        if (node !== null) this.removeAfterJump(block);
        return false;
      }
      if (node === null) return true;
      if (node.kind === "if" && this.foldConstant(node)) continue;

      const fallsThrough = node.kind === "if" ? this.visitIf(node) : this.visitLoop(node);
      if (!fallsThrough) {
        if (node.next.first !== null || node.next.next !== null) this.removeUnreachable(node);
        return false;
      }
      this.fallthroughNodes.add(node);
      block = node.next;
    }
  }

  /** Iterates in reverse and removes the values that only a dead node used, which can make an earlier node dead too. */
  removeDeadNodes(impl: FunctionImpl): void {
    const { blocks } = impl;
    const deadNodes: (If | Loop)[] = [];
    for (let index = blocks.length - 1; index > 0; index--) {
      const node = blocks[index].prev;
      if (node === null || !this.fallthroughNodes.has(node) || !isDeadNode(node) || !this.fire("useless", node))
        continue;
      deadNodes.push(node);
      releaseSources(node);
      index = node.prev.index + 1;
    }
    for (const node of deadNodes.reverse()) removeCfNode(node);
  }

  private visitIf(node: If): boolean {
    const thenFallsThrough = this.visitList(node.thenList);
    return this.visitList(node.elseList) || thenFallsThrough;
  }

  private visitLoop(node: Loop): boolean {
    this.visitList(node.body);
    return getOwnBlocks(node).some((block) => block.jump?.op === "break");
  }

  private foldConstant(node: If): boolean {
    const condition = node.condition.def;
    if ((condition.kind !== "const" && condition.kind !== "undef") || !this.fire("constant_if", node)) return false;
    const takenList = condition.kind === "const" && condition.values[0] ? node.thenList : node.elseList;
    this.foldUsers(resolvePhis(node.next, takenList.last));
    if (takenList.last.jump !== null) {
      deleteCf(extractCf(afterCfNode(node), afterCfList(node.parent)));
      this.changedEdges = true;
    }
    const prevBlock = node.prev;
    const body = extractCfList(takenList);
    const anchor = prevBlock.last;
    removeCfNode(node);
    reinsertCf(body, anchor === null ? beforeCfNode(prevBlock) : afterInstr(anchor));
    return true;
  }

  /** Folding one if can make the next condition constant. Folding here saves one optimization loop iteration per if. */
  private foldUsers(users: (Instr | If)[]): void {
    for (const user of users) {
      if (user.kind !== "alu" || user.removed || !hasConstantSources(user) || !this.ctx.fire("fold", user)) continue;
      for (const use of user.uses) users.push(use.user);
      replaceInstr(user, foldAlu(new Builder(user.block.impl).at(user), user));
    }
  }

  private removeAfterJump(block: Block): void {
    if (!this.fire("unreachable", block.next)) return;
    deleteCf(extractCf(afterBlock(block), afterCfList(block.parent)));
    this.changedEdges = true;
  }

  private removeUnreachable(node: If | Loop): void {
    if (!this.fire("unreachable", node.next)) return;
    resolvePhis(node.next, null);
    deleteCf(extractCf(afterCfNode(node), afterCfList(node.parent)));
    this.changedEdges = true;
  }

  private fire(part: string, subject: Block | If | Loop | null): boolean {
    if (!this.ctx.fire(part, subject)) return false;
    this.progress = true;
    return true;
  }
}

/** Replaces the phis of `block` with their sources from `pred`. Returns the users that now read a constant. */
function resolvePhis(block: Block, pred: Block | null): (Instr | If)[] {
  return block.phis.flatMap((phi) => {
    const value = pred === null ? undefined : phiSource(phi, pred)?.def;
    const users = value?.kind === "const" ? phi.uses.map(({ user }) => user) : [];
    replaceInstr(phi, value ?? createEntryUndef(block.impl, phi.numComponents, phi.bitSize));
    return users;
  });
}

/** Unlinks all sources within `node`, and removes the earlier values that become unused. */
function releaseSources(node: If | Loop): void {
  const innerBlocks = blocksIn(node);
  const sources = [node.prev, ...innerBlocks].flatMap(({ next }) => (next?.kind === "if" ? [next.condition] : []));
  for (const block of innerBlocks) {
    for (let instr = block.first; instr !== null; instr = instr.next) for (const src of instr.srcs) sources.push(src);
  }
  for (const src of sources) {
    const { def } = src;
    src.unlink();
    if (def.removed || def.firstUse !== null || def.block.index > node.prev.index || hasSideEffects(def)) continue;
    for (let i = 0, srcs = def.srcs; i < srcs.length; i++) sources.push(srcs[i]);
    removeInstr(def);
  }
}

function isDeadNode(node: If | Loop): boolean {
  if (node.next.first?.kind === "phi") return false;
  for (let block = getNextBlock(node.prev); block !== null && block !== node.next; block = getNextBlock(block)) {
    for (let instr = block.last; instr !== null; instr = instr.prev) {
      if (instr.kind === "jump" ? jumpsOutOfNode(block, node) : hasSideEffects(instr)) return false;
    }
    if (node.kind === "loop" && hasUseOutside(block, node)) return false;
  }
  return true;
}

/** Whether the jump at the end of `block` goes out of `node`, other than by breaking `node` itself. */
function jumpsOutOfNode(block: Block, node: If | Loop): boolean {
  if (block.jump?.op === "return" || block.jump?.op === "halt") return true;
  const loop = enclosingLoop(block);
  return loop === null || (loop !== node && !isInside(loop, node));
}

function hasUseOutside(block: Block, loop: Loop): boolean {
  for (let instr = block.first; instr !== null; instr = instr.next) {
    for (let use = instr.firstUse; use !== null; use = use.nextUse) {
      if (!isInside(use.user.kind === "if" ? use.user : use.user.block, loop)) return true;
    }
  }
  return false;
}
