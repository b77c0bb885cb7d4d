import type { Block } from "../ir/control-flow.ts";
import type { Def, Instr } from "../ir/instr.ts";
import { useBlock } from "../ir/query.ts";
import type { FunctionImpl } from "../ir/shader.ts";
import { Analysis, instrIndex } from "./metadata.ts";

/**
 * The values that are live into and out of each block. A phi's source is live out of its predecessor, an if's
 * condition is used at the end of the block before it, and an undefined value is never live.
 */
export class Liveness {
  /** By block index. */
  readonly liveIn: readonly Set<Def>[];
  readonly liveOut: readonly Set<Def>[];
  private readonly impl: FunctionImpl;

  constructor(impl: FunctionImpl) {
    this.impl = impl;
    this.liveIn = impl.blocks.map(() => new Set());
    this.liveOut = impl.blocks.map(() => new Set());
    for (const block of impl.blocks) {
      for (let instr = block.first; instr !== null; instr = instr.next) {
        if (instr.firstUse !== null && instr.kind !== "undef") this.markLiveRange(instr as Def);
      }
    }
  }

  /** Whether `def`, which must dominate `instr`, is live after `instr`. */
  isLiveAfter(def: Def, instr: Instr): boolean {
    const block = instr.block;
    if (this.liveOut[block.index].has(def)) return true;
    if (def.kind === "undef" || (def.block !== block && !this.liveIn[block.index].has(def))) return false;
    if (block.next?.kind === "if" && block.next.condition.def === def) return true;
    instrIndex.of(this.impl);
    for (let use = def.firstUse; use !== null; use = use.nextUse) {
      const { user } = use;
      if (user.kind !== "if" && user.kind !== "phi" && user.block === block && user.index > instr.index) return true;
    }
    return false;
  }

  /** The number of live dwords just after each instruction. */
  pressure(): Map<Instr, number> {
    const pressure = new Map<Instr, number>();
    for (const block of this.impl.blocks) {
      const liveSet = new Set<Instr>();
      let liveDwordCount = 0;
      const markLive = (def: Def): void => {
        if (liveSet.has(def) || def.kind === "undef") return;
        liveSet.add(def);
        liveDwordCount += countDwords(def);
      };
      for (const def of this.liveOut[block.index]) markLive(def);
      if (block.next?.kind === "if") markLive(block.next.condition.def);
      for (let instr = block.last; instr !== null; instr = instr.prev) {
        pressure.set(instr, liveDwordCount);
        if (liveSet.delete(instr)) liveDwordCount -= countDwords(instr);
        if (instr.kind !== "phi") for (const src of instr.srcs) markLive(src.def);
      }
    }
    return pressure;
  }

  /** Marks `def` live on every path from its definition to a use. */
  private markLiveRange(def: Def): void {
    const worklist: Block[] = [];
    for (let use = def.firstUse; use !== null; use = use.nextUse) {
      if (use.pred !== null) this.liveOut[use.pred.index].add(def);
      worklist.push(useBlock(use));
    }
    for (let block = worklist.pop(); block !== undefined; block = worklist.pop()) {
      if (block === def.block || this.liveIn[block.index].has(def)) continue;
      this.liveIn[block.index].add(def);
      for (const pred of block.predecessors) {
        this.liveOut[pred.index].add(def);
        worklist.push(pred);
      }
    }
  }
}

export const liveDefs = new Analysis({
  name: "live_defs",
  compute: (impl: FunctionImpl) => new Liveness(impl),
  summarize: (_, { liveIn, liveOut }) =>
    [...liveIn, ...liveOut].map((defs) => [...defs].map((def) => def.id).sort()).join(";"),
});

function countDwords(instr: Instr): number {
  return instr.numComponents * Math.ceil(instr.bitSize / 32);
}
