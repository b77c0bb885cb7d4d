/**
 * Removes returns, so that functions can be inlined and back ends need not handle them:
 *
 *     if c { return }            if c { } else { rest }
 *     rest                  =>
 *
 * If `rest` cannot move into the other branch, a flag guards it. In a loop, a return sets the flag and breaks.
 */
import { Builder } from "../ir/builder.ts";
import { deleteCf, extractCf, reinsertCf } from "../ir/cf-edit.ts";
import type { Block, CfList, If, Loop } from "../ir/control-flow.ts";
import { afterBlock, afterCfList, afterCfNode, beforeCfList, beforeInstr, type Cursor } from "../ir/cursor.ts";
import { removeInstr } from "../ir/edit.ts";
import type { FunctionImpl } from "../ir/shader.ts";
import { types } from "../ir/types.ts";
import type { Variable } from "../ir/variable.ts";
import { forEachFunction, nirPass } from "./define.ts";
import { phisToRegisters, repairSsa } from "./registers.ts";

export const lowerReturns = nirPass({
  name: "lower_returns",
  summary: "Replaces returns with structured control flow",
  requiresLazily: ["dominance"],
  essential: true,
  idempotent: true,
  run: (shader, ctx) =>
    forEachFunction(shader, (impl) => {
      const returnBlocks = impl.blocks.filter((block) => block.jump?.op === "return");
      if (returnBlocks.length === 0 || !ctx.fire("return", returnBlocks[0].jump)) return false;
      if (returnBlocks[0] === impl.body.last && impl.body.last.jump !== null) removeInstr(impl.body.last.jump);
      else lowerFunction(impl);
      return true;
    }),
});

/** Each return nests the remaining code one level deeper. After this many returns, a sibling guard resets the depth. */
const MAX_CHAIN_LENGTH = 64;

type ReturnKind = "never" | "maybe" | "always";

function lowerFunction(impl: FunctionImpl): void {
  for (const block of impl.blocks) phisToRegisters(block);
  const b = new Builder(impl);
  const flag = b.local(types.bool, "return");
  b.cursor = beforeCfList(impl.body);
  b.storeVar(flag, b.immBool(false));
  new ReturnLowering(b, flag).lowerList(impl.body, false);
  repairSsa(impl);
}

class ReturnLowering {
  private readonly returns = new Map<CfList, ReturnKind>();
  private readonly firstReturningNodes = new Map<CfList, If | Loop>();
  /** For each list, the first guard that `MAX_CHAIN_LENGTH` caused. Lowering an earlier return does not move it. */
  private readonly chainEnds = new Map<CfList, If>();
  private readonly b: Builder;
  private readonly flag: Variable;

  constructor(b: Builder, flag: Variable) {
    this.b = b;
    this.flag = flag;
  }

  /** Iterates in reverse, so the code after a return is already lowered when it is moved. */
  lowerList(list: CfList, inLoop: boolean): ReturnKind {
    let restKind: ReturnKind = this.lowerBlock(list.last, inLoop) ? "always" : "never";
    let chainLength = 0;
    for (let node = list.last.prev; node !== null;) {
      const prevBlock = node.prev;
      if (chainLength === MAX_CHAIN_LENGTH && !inLoop) {
        const guard = this.emitGuard(node, this.extractRest(node));
        if (guard !== null) this.chainEnds.set(list, guard);
        chainLength = 0;
      }
      const returns: ReturnKind =
        node.kind === "if" ? this.lowerIf(node, inLoop, restKind) : this.lowerLoop(node, inLoop);
      if (returns !== "never") {
        this.firstReturningNodes.set(list, node);
        chainLength++;
      }
      if (returns === "always" || restKind === "never") restKind = returns;
      if (this.lowerBlock(prevBlock, inLoop)) restKind = "always";
      node = prevBlock.prev;
    }
    this.returns.set(list, restKind);
    return restKind;
  }

  private lowerBlock(block: Block, inLoop: boolean): boolean {
    const jump = block.jump;
    if (jump?.op !== "return") return false;
    const b = this.b;
    if (block.next !== null) this.deleteRest(afterBlock(block), block.parent);
    b.at(jump).storeVar(this.flag, b.immBool(true));
    removeInstr(jump);
    if (inLoop) b.jump("break");
    return true;
  }

  private lowerIf(node: If, inLoop: boolean, restReturns: ReturnKind): ReturnKind {
    const thenReturns = this.lowerList(node.thenList, inLoop);
    const elseReturns = this.lowerList(node.elseList, inLoop);
    if (thenReturns === "never" && elseReturns === "never") return "never";
    if (inLoop) return "maybe";

    if (thenReturns === "always" && elseReturns === "always") {
      this.deleteRest(afterCfNode(node), node.parent);
      return "always";
    }
    const rest = this.extractRest(node);
    const fallthrough = this.findFallthroughList(node);
    if (fallthrough === null) {
      this.emitGuard(node, rest);
    } else {
      reinsertCf(rest, afterCfList(fallthrough));
      if (restReturns !== "never") this.returns.set(fallthrough, "maybe");
    }
    return "maybe";
  }

  /** Returns the only list within the if that falls through, or null unless all other paths return. */
  private findFallthroughList({ thenList, elseList }: If): CfList | null {
    const fallthrough =
      this.returns.get(thenList) === "always" ? elseList : this.returns.get(elseList) === "always" ? thenList : null;
    if (fallthrough === null || fallthrough.last.jump !== null) return null;
    if (this.returns.get(fallthrough) === "never") return fallthrough;
    const last = fallthrough.last.prev;
    const isOnlyReturning =
      last?.kind === "if" && fallthrough.last.first === null && this.firstReturningNodes.get(fallthrough) === last;
    return isOnlyReturning ? this.findFallthroughList(last) : null;
  }

  private lowerLoop(node: Loop, inLoop: boolean): ReturnKind {
    if (this.lowerList(node.body, true) === "never") return "never";
    if (inLoop) {
      this.b.cursor = afterCfNode(node);
      this.b.breakIf(this.b.loadVar(this.flag));
    } else {
      this.emitGuard(node, this.extractRest(node));
    }
    return "maybe";
  }

  private deleteRest(from: Cursor, list: CfList): void {
    deleteCf(extractCf(from, afterCfList(list)));
    this.chainEnds.delete(list);
  }

  private extractRest(node: If | Loop): CfList {
    const end = this.chainEnds.get(node.parent);
    // The flag load immediately precedes the guard and must stay with it.
    return extractCf(afterCfNode(node), end ? beforeInstr(end.condition.def) : afterCfList(node.parent));
  }

  private emitGuard(node: If | Loop, rest: CfList): If | null {
    if (rest.isEmpty) return null;
    const b = this.b;
    b.cursor = afterCfNode(node);
    b.pushIf(b.loadVar(this.flag));
    const guard = b.popIf();
    reinsertCf(rest, afterCfList(guard.elseList));
    return guard;
  }
}
