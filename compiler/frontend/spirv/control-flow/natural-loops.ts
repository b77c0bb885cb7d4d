import type { Node } from "./graph.ts";

/** The loops without an OpLoopMerge: each is a header and the nodes that can reach its back edges. */
export class NaturalLoops {
  /** By node order: the header of the innermost enclosing loop. For a header, this is its parent loop. */
  private readonly parents: (Node | null)[];

  constructor(nodes: readonly Node[]) {
    this.parents = nodes.map(() => null);
    for (const header of nodes.filter(isNaturalHeader).reverse()) {
      const worklist = [...header.backEdges];
      for (let next = worklist.pop(); next !== undefined; next = worklist.pop()) {
        let node = next;
        for (let outer = this.parents[node.order]; outer !== null; outer = this.parents[node.order]) node = outer;
        if (node.order <= header.order) continue;
        this.parents[node.order] = header;
        for (const pred of node.forwardEdges) worklist.push(pred);
      }
    }
  }

  /** The outermost loop that contains `from` but not `to`. */
  findOutermostExited(from: Node, to: Node): Node | null {
    let exited: Node | null = null;
    let targetLoop = this.parents[to.order];
    const innermost = isNaturalHeader(from) ? from : this.parents[from.order];
    for (let loop = innermost; loop !== null; loop = this.parents[loop.order]) {
      while (targetLoop !== null && targetLoop.order > loop.order) targetLoop = this.parents[targetLoop.order];
      if (targetLoop === loop) break;
      exited = loop;
    }
    return exited;
  }
}

function isNaturalHeader(node: Node): boolean {
  return node.backEdges.length > 0 && node.block.merge?.op !== "LoopMerge";
}
