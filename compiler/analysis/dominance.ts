import type { Block } from "../ir/control-flow.ts";
import type { FunctionImpl } from "../ir/shader.ts";
import { Analysis } from "./metadata.ts";

/** The dominator tree. `block.idom` is a block's parent, and `dominates` takes constant time. */
export class Dominance {
  /** By block index. */
  readonly children: Block[][];
  private cachedFrontiers: Block[][] | null = null;
  private readonly blocks: readonly Block[];

  constructor(blocks: readonly Block[]) {
    this.blocks = blocks;
    this.children = blocks.map(() => []);
    this.findImmediateDominators();
    this.numberTree();
  }

  /** The dominance frontiers, by block index. */
  get frontiers(): readonly (readonly Block[])[] {
    if (this.cachedFrontiers !== null) return this.cachedFrontiers;
    const frontiers: Block[][] = this.blocks.map(() => []);
    for (const join of this.blocks) {
      if (join.predecessors.length < 2) continue;
      for (const pred of join.predecessors.filter(isReachable)) {
        for (let block: Block | null = pred; block !== null && block !== join.idom; block = block.idom) {
          if (frontiers[block.index].at(-1) === join) break;
          frontiers[block.index].push(join);
        }
      }
    }
    this.cachedFrontiers = frontiers;
    return frontiers;
  }

  /** Control flow is structured, so back edges do not affect dominance and one pass in program order suffices. */
  private findImmediateDominators(): void {
    for (let j = 0, blocks = this.blocks; j < blocks.length; j++) {
      const block = blocks[j];
      let idom: Block | null = null;
      // Visit the predecessors in reverse, so that the candidate ascends the tree only once however many there are.
      const predecessors = block.predecessors;
      for (let i = predecessors.length - 1; i >= 0; i--) {
        if (predecessors[i].index < block.index) idom = commonDominator(idom, predecessors[i]);
      }
      block.idom = idom;
      block.domPre = idom === null && block.index > 0 ? -1 : 0;
      block.domPost = block.domPre;
      if (idom !== null) this.children[idom.index].push(block);
    }
  }

  private numberTree(): void {
    const blocks = this.blocks;
    const subtreeSizes = new Int32Array(blocks.length).fill(1);
    for (let index = blocks.length - 1; index > 0; index--) {
      const idom = blocks[index].idom;
      if (idom !== null) subtreeSizes[idom.index] += subtreeSizes[index];
    }
    for (let j = 0; j < blocks.length; j++) {
      const block = blocks[j];
      if (!isReachable(block)) continue;
      block.domPost = block.domPre + subtreeSizes[block.index];
      let nextPreorder = block.domPre + 1;
      for (const child of this.children[block.index]) {
        child.domPre = nextPreorder;
        nextPreorder += subtreeSizes[child.index];
      }
    }
  }
}

export const dominance = new Analysis({
  name: "dominance",
  compute: (impl: FunctionImpl) => new Dominance(impl.blocks),
  summarize: (impl) => impl.blocks.map((block) => block.idom?.id).join(),
});

/** `isReachable`, `dominates` and `commonDominator` require valid dominance metadata. */
export function isReachable(block: Block): boolean {
  return block.domPre >= 0;
}

/** A block dominates itself, and everything dominates an unreachable block. */
export function dominates(parent: Block, child: Block): boolean {
  return child.domPre < 0 || (parent.domPre <= child.domPre && child.domPre < parent.domPost);
}

/** The nearest block that dominates both. Null and unreachable blocks are ignored. */
export function commonDominator(first: Block | null, second: Block | null): Block | null {
  let a = first !== null && isReachable(first) ? first : null;
  let b = second !== null && isReachable(second) ? second : null;
  if (a === null || b === null) return a ?? b;
  while (a !== b && a !== null && b !== null) {
    if (a.index > b.index) a = a.idom;
    else b = b.idom;
  }
  return a;
}
