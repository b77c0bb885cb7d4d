/** A function's control-flow graph, in reverse postorder and with dominators. */
import type { Bits } from "../../../ir/numbers.ts";
import type { SpirvBlock, SpirvFunction } from "../module.ts";

export interface Node {
  readonly block: SpirvBlock;
  /** Without duplicates. The first is the true target of a conditional branch, or the default of a switch. */
  successors: Node[];
  /** For a switch: the values that lead to each successor. */
  readonly cases: Map<Node, Bits[]>;
  /** The predecessors that are earlier in reverse postorder, and the other predecessors. */
  readonly forwardEdges: Node[];
  readonly backEdges: Node[];
  /** The targets of the block's merge instruction, if they are reachable. */
  merge: Node | null;
  continueTarget: Node | null;
  /** The index in reverse postorder. */
  order: number;
  /** The immediate dominator, with implicit edges from each header to its merge block and continue target. */
  idom: Node | null;
}

/** The targets of a switch's cases. */
export type CaseReader = (block: SpirvBlock) => (readonly [value: Bits, label: number])[];

/** Returns the reachable blocks in reverse postorder. */
export function buildGraph({ blocks }: SpirvFunction, readCases: CaseReader): Node[] {
  const byLabel = new Map<number, Node>();
  for (const block of blocks) {
    const links = { successors: [], forwardEdges: [], backEdges: [], merge: null, continueTarget: null, idom: null };
    byLabel.set(block.label.result, { block, cases: new Map(), order: -1, ...links });
  }
  const entry = [...byLabel.values()][0];
  const reachable = new Set([entry]);
  for (const node of reachable) {
    const { terminator } = node.block;
    const findNode = (label: number): Node =>
      byLabel.get(label) ?? terminator.fail(`%${label} is not a block of this function`);
    const targets = new Set<Node>();
    if (terminator.op === "Branch") targets.add(findNode(terminator.getWord(0)));
    if (terminator.op === "BranchConditional")
      targets.add(findNode(terminator.getWord(1))).add(findNode(terminator.getWord(2)));
    if (terminator.op === "Switch") {
      targets.add(findNode(terminator.getWord(1)));
      for (const [value, label] of readCases(node.block)) {
        const target = findNode(label);
        targets.add(target);
        node.cases.getOrInsert(target, []).push(value);
      }
    }
    node.successors = [...targets];
    for (const target of targets) reachable.add(target);
  }

  const findReachable = (label: number): Node | null => {
    const node = byLabel.get(label);
    return node !== undefined && reachable.has(node) ? node : null;
  };
  for (const node of reachable) {
    const merge = node.block.merge;
    if (merge !== null) node.merge = findReachable(merge.getWord(0));
    if (merge?.op === "LoopMerge") node.continueTarget = findReachable(merge.getWord(1));
  }
  const nodes = sortReversePostorder(entry);
  findDominators(nodes);
  return nodes;
}

/** The search visits the merge block first, which orders it after all blocks of its construct. */
function getStructuralSuccessors(node: Node): Node[] {
  return [...node.successors, node.continueTarget, node.merge].filter((target) => target !== null);
}

function sortReversePostorder(entry: Node): Node[] {
  const postorder: Node[] = [];
  const visited = new Set([entry]);
  const stack = [{ node: entry, pending: getStructuralSuccessors(entry) }];
  for (let top = stack.at(-1); top !== undefined; top = stack.at(-1)) {
    const next = top.pending.pop();
    if (next === undefined) {
      postorder.push(top.node);
      stack.pop();
    } else if (!visited.has(next)) {
      visited.add(next);
      stack.push({ node: next, pending: getStructuralSuccessors(next) });
    }
  }
  postorder.reverse();
  for (const [order, node] of postorder.entries()) node.order = order;
  return postorder;
}

/** The result is exact for a reducible graph, and unused for an irreducible one. */
function findDominators(nodes: readonly Node[]): void {
  const preds: Node[][] = nodes.map(() => []);
  for (const node of nodes) {
    // With predecessors in reverse order, the candidate walks up the dominator tree only once.
    node.idom = preds[node.order].reduceRight(findCommonDominator, null);
    for (const next of node.successors) (next.order > node.order ? next.forwardEdges : next.backEdges).push(node);
    for (const next of getStructuralSuccessors(node)) if (next.order > node.order) preds[next.order].push(node);
  }
}

function findCommonDominator(first: Node | null, second: Node | null): Node | null {
  let [a, b] = [first ?? second, second];
  while (a !== b && a !== null && b !== null) {
    if (a.order > b.order) a = a.idom;
    else b = b.idom;
  }
  return a;
}

/** Whether every loop is entered only through its header. */
export function isReducible(nodes: readonly Node[]): boolean {
  return nodes.every((header) => header.backEdges.reduceRight(findCommonDominator, header) === header);
}
