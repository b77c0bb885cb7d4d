/**
 * Sets `instr.divergent` on each value that can differ between the active lanes of a subgroup.
 *
 * Lanes that exit a loop in different iterations observe different results from it, so a value used outside a loop with
 * a divergent break is divergent. After `convert_to_lcssa`, only the exit phi is.
 */
import { type Block, blocksIn, type CfList, type If, type Loop } from "../ir/control-flow.ts";
import type { Instr, IntrinsicInstr, PhiInstr } from "../ir/instr.ts";
import { intrinsics } from "../ir/intrinsics.ts";
import { useBlock } from "../ir/query.ts";
import type { FunctionImpl } from "../ir/shader.ts";
import type { VariableMode } from "../ir/variable.ts";
import { findLoopVariantValues } from "./loops.ts";
import { Analysis } from "./metadata.ts";

/** Memory shared by all lanes, where a uniform address loads a uniform value. */
const SHARED_MEMORY_MODES: readonly VariableMode[] = [
  "uniform",
  "push_const",
  "ubo",
  "ssbo",
  "shared",
  "global",
  "constant",
];

export class Divergence {
  private readonly divergentBreakLoops = new Set<Loop>();
  private readonly divergentContinueLoops = new Set<Loop>();
  private changed = false;
  private hasLoops = false;

  constructor(impl: FunctionImpl) {
    for (const block of impl.blocks) {
      for (let instr = block.first; instr !== null; instr = instr.next) instr.divergent = false;
    }
    do {
      this.changed = false;
      this.visitList(impl.body, null, false);
    } while (this.changed && this.hasLoops);
  }

  /** Whether lanes can take different branches of an if. */
  isDivergentIf(node: If): boolean {
    return node.condition.def.divergent;
  }

  /** Whether lanes can exit `loop` in different iterations. */
  hasDivergentBreak(loop: Loop): boolean {
    return this.divergentBreakLoops.has(loop);
  }

  /** Whether some lanes can skip the rest of an iteration while others run it. */
  hasDivergentContinue(loop: Loop): boolean {
    return this.divergentContinueLoops.has(loop);
  }

  /**
   * `isDivergentFlow` means that only a subset of the lanes active in `loop` may reach `list`. Returns whether `list`
   * contains a divergent continue.
   */
  private visitList(list: CfList, loop: Loop | null, isDivergentFlow: boolean): boolean {
    let hasContinue = false;
    for (let block = list.first; ;) {
      const isDivergent = isDivergentFlow || hasContinue;
      this.visitBlock(block);

      const jump = block.jump?.op;
      if (loop !== null && isDivergent && (jump === "break" || jump === "continue")) {
        this.addLoop(jump === "break" ? this.divergentBreakLoops : this.divergentContinueLoops, loop);
        if (jump === "continue") hasContinue = true;
      }

      const node = block.next;
      if (node === null) return hasContinue;
      if (node.kind === "loop") this.visitLoop(node);
      else {
        const isDivergentBranch = isDivergent || this.isDivergentIf(node);
        if (this.visitList(node.thenList, loop, isDivergentBranch)) hasContinue = true;
        if (this.visitList(node.elseList, loop, isDivergentBranch)) hasContinue = true;
      }
      block = node.next;
    }
  }

  private visitLoop(loop: Loop): void {
    this.hasLoops = true;
    const hadDivergentBreak = this.divergentBreakLoops.has(loop);
    this.visitList(loop.body, loop, false);
    if (!hadDivergentBreak && this.divergentBreakLoops.has(loop)) markEscapingValues(loop);
  }

  private visitBlock(block: Block): void {
    for (let instr = block.first; instr !== null; instr = instr.next) {
      if (!this.becomesDivergent(instr)) continue;
      instr.divergent = true;
      this.changed = true;
      if (instr.kind === "phi" && block.prev === null) this.propagateFromPhi(instr);
    }
  }

  /** Propagates from a header phi eagerly, since a chain across the back edge would need one iteration per link. */
  private propagateFromPhi(phi: PhiInstr): void {
    const worklist: Instr[] = [phi];
    for (let def = worklist.pop(); def !== undefined; def = worklist.pop()) {
      for (let use = def.firstUse; use !== null; use = use.nextUse) {
        for (const user of use.user.kind === "if" ? use.user.next.phis : [use.user]) {
          if (!this.becomesDivergent(user)) continue;
          user.divergent = true;
          worklist.push(user);
        }
      }
    }
  }

  private becomesDivergent(instr: Instr): boolean {
    if (instr.divergent || instr.numComponents === 0) return false;
    return instr.kind === "phi" ? this.isDivergentPhi(instr) : isDivergentInstr(instr);
  }

  private isDivergentPhi(phi: PhiInstr): boolean {
    if (hasDivergentSource(phi)) return true;
    const prevNode = phi.block.prev;
    if (prevNode?.kind === "loop") return this.divergentBreakLoops.has(prevNode);
    if (prevNode?.kind === "if") return this.isDivergentIf(prevNode) && mergesValues(phi, null);
    const owner = phi.block.parent.owner;
    return owner.kind === "loop" && this.divergentContinueLoops.has(owner) && mergesValues(phi, owner.prev);
  }

  private addLoop(loops: Set<Loop>, loop: Loop): void {
    if (loops.has(loop)) return;
    loops.add(loop);
    this.changed = true;
  }
}

export const divergence = new Analysis({
  name: "divergence",
  compute: (impl: FunctionImpl) => new Divergence(impl),
  summarize: (impl) => impl.instrs.map((instr) => Number(instr.divergent)).join(""),
});

function hasDivergentSource(instr: Instr): boolean {
  const srcs = instr.srcs;
  for (let i = 0; i < srcs.length; i++) if (srcs[i].def.divergent) return true;
  return false;
}

function isDivergentInstr(instr: Instr): boolean {
  if (instr.kind !== "intrinsic") return hasDivergentSource(instr);
  if (instr.op.divergence !== "sources") return instr.op.divergence === "divergent";
  return hasDivergentSource(instr) || loadsPrivateMemory(instr);
}

function loadsPrivateMemory(instr: IntrinsicInstr): boolean {
  if (instr.op !== intrinsics.load_deref) return false;
  const deref = instr.srcs[0].def;
  return deref.kind !== "deref" || !SHARED_MEMORY_MODES.includes(deref.mode);
}

/** Whether `phi` has two distinct sources, excluding the source from `ignored`. */
function mergesValues(phi: PhiInstr, ignoredPred: Block | null): boolean {
  const srcs = phi.srcs.filter((src) => src.pred !== ignoredPred);
  return srcs.some((src) => src.def !== srcs[0].def);
}

/** Marks as divergent each loop-variant value that is used after `loop` other than through an exit phi. */
function markEscapingValues(loop: Loop): void {
  const first = loop.body.first.index;
  const last = loop.body.last.index;
  for (const instr of findLoopVariantValues(blocksIn(loop))) {
    for (let use = instr.firstUse; use !== null && !instr.divergent; use = use.nextUse) {
      const { index } = useBlock(use);
      if (index < first || index > last) instr.divergent = true;
    }
  }
}
