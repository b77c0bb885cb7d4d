import { Inspectable, paragraph, VIEW, type View } from "../view/index.ts";
import type { Def, Instr, JumpInstr, PhiInstr } from "./instr.ts";
import { printSubject } from "./print.ts";
import type { FunctionImpl } from "./shader.ts";
import { Src } from "./src.ts";

export type CfNode = Block | If | Loop;

/** The body of a function, loop or branch. Blocks alternate with ifs and loops, and a block comes first and last. */
export class CfList {
  first: Block;
  last: Block;
  owner: If | Loop | FunctionImpl;

  constructor(owner: If | Loop | FunctionImpl, block: Block) {
    this.owner = owner;
    this.first = block;
    this.last = block;
    block.parent = this;
  }

  /** Whether the list is a single block with no instructions. */
  get isEmpty(): boolean {
    return this.first === this.last && this.first.first === null;
  }
}

export const NO_BLOCKS: readonly Block[] = [];

export class Block extends Inspectable {
  readonly kind = "block";
  first: Instr | null = null;
  last: Instr | null = null;
  prev: If | Loop | null = null;
  next: If | Loop | null = null;
  /** Set as soon as the block is in a list. */
  parent = null as unknown as CfList;
  /** The index in `impl.blocks`. Valid once `impl.blocks` has been read after the last control flow edit. */
  index = 0;
  /** The immediate dominator, while dominance metadata is valid. Null for the entry and for unreachable blocks. */
  idom: Block | null = null;
  /** Pre- and post-order indices in the dominator tree. Both are -1 for an unreachable block. */
  domPre = 0;
  domPost = 0;
  /** @internal */
  cachedPredecessors: readonly Block[] = NO_BLOCKS;
  impl: FunctionImpl;
  id: number;

  constructor(impl: FunctionImpl, id: number) {
    super();
    this.impl = impl;
    this.id = id;
  }

  /** In program order. Edges are derived from the structure, and recomputed after a control flow edit. */
  get predecessors(): readonly Block[] {
    this.impl.indexBlocks();
    return this.cachedPredecessors;
  }

  /** The then block precedes the else block. A return, or the end of the function, leads to `impl.endBlock`. */
  get successors(): readonly Block[] {
    const next = this.next;
    if (next?.kind === "if" && this.jump === null) return [next.thenList.first, next.elseList.first];
    const successor = getSoleSuccessor(this);
    return successor === null ? NO_BLOCKS : [successor];
  }

  get jump(): JumpInstr | null {
    return this.last !== null && this.last.kind === "jump" ? this.last : null;
  }

  /** A copy of the instruction list, safe to iterate during edits. Hot loops should follow `first` and `next`. */
  get instrs(): Instr[] {
    const instrs: Instr[] = [];
    for (let instr = this.first; instr !== null; instr = instr.next) instrs.push(instr);
    return instrs;
  }

  get phis(): PhiInstr[] {
    const phis: PhiInstr[] = [];
    for (let instr = this.first; instr?.kind === "phi"; instr = instr.next) phis.push(instr);
    return phis;
  }

  [VIEW](): View {
    return paragraph(this.impl ? printSubject(this.impl.shader, this.id) : "no block");
  }
}

/** The `block` of an instruction that is not inserted. */
export const DETACHED = new Block(null as unknown as FunctionImpl, 0);

abstract class NestedCfNode extends Inspectable {
  id: number;
  origin = 0;
  prev: Block = DETACHED;
  next: Block = DETACHED;
  parent = null as unknown as CfList;

  constructor(impl: FunctionImpl) {
    super();
    this.id = impl.shader.nextId++;
  }

  [VIEW](): View {
    return paragraph(printSubject(this.prev.impl.shader, this.id));
  }
}

export class If extends NestedCfNode {
  readonly kind = "if";
  readonly condition: Src;
  thenList: CfList;
  elseList: CfList;

  constructor(impl: FunctionImpl, condition: Def) {
    super(impl);
    this.condition = new Src(this, condition);
    this.thenList = new CfList(this, impl.createBlock());
    this.elseList = new CfList(this, impl.createBlock());
  }
}

/** Repeats its body until a break. */
export class Loop extends NestedCfNode {
  readonly kind = "loop";
  body: CfList;
  /** The unroll hint from the source. */
  unroll: "auto" | "always" | "never" = "auto";

  constructor(impl: FunctionImpl) {
    super(impl);
    this.body = new CfList(this, impl.createBlock());
  }
}

/** The innermost loop around a node. */
export function enclosingLoop(node: CfNode): Loop | null {
  let owner = node.parent.owner;
  while (owner.kind === "if") owner = owner.parent.owner;
  return owner.kind === "loop" ? owner : null;
}

/** Whether `node` is anywhere inside `outer`. */
export function isInside(node: CfNode, outer: If | Loop): boolean {
  for (let owner = node.parent.owner; owner.kind !== "function"; owner = owner.parent.owner) {
    if (owner === outer) return true;
  }
  return false;
}

/** The successor of `block`, or null if it ends at an if. Only such an edge can supply a phi source. */
export function getSoleSuccessor(block: Block): Block | null {
  const jump = block.jump;
  if (jump !== null) {
    if (jump.op === "return" || jump.op === "halt") return block.impl.endBlock;
    const loop = enclosingLoop(block);
    return (jump.op === "break" ? loop?.next : loop?.body.first) ?? null;
  }
  if (block.next !== null) return block.next.kind === "loop" ? block.next.body.first : null;
  if (block === block.impl.endBlock) return null;
  const owner = block.parent.owner;
  if (owner.kind === "function") return owner.endBlock;
  return owner.kind === "if" ? owner.next : owner.body.first;
}

/** The block after this one in program order, within its function. */
export function getNextBlock(block: Block): Block | null {
  const next = block.next;
  if (next !== null) return next.kind === "if" ? next.thenList.first : next.body.first;
  const owner = block.parent.owner;
  if (owner.kind === "function") return null;
  return owner.kind === "if" && block.parent === owner.thenList ? owner.elseList.first : owner.next;
}

/** All blocks inside `region` in program order, except those of inner loops for which `skip` returns true. */
export function blocksIn(region: CfList | If | Loop, skip?: (inner: Loop) => boolean): Block[] {
  const { first } = region instanceof CfList ? region : region.kind === "loop" ? region.body : region.thenList;
  const { last } = region instanceof CfList ? region : region.kind === "loop" ? region.body : region.elseList;

  const blocks: Block[] = [];
  for (let block: Block | null = first; block !== null;) {
    blocks.push(block);
    if (block === last) break;
    block = block.next?.kind === "loop" && skip?.(block.next) ? block.next.next : getNextBlock(block);
  }
  return blocks;
}

/** The blocks of `loop` outside its inner loops. A break or continue in them targets `loop`. */
export function getOwnBlocks(loop: Loop): Block[] {
  return blocksIn(loop, () => true);
}

/** The ifs and loops of a function in post-order. */
export function cfNodesInnermostFirst(impl: FunctionImpl): (If | Loop)[] {
  const nodes: (If | Loop)[] = [];
  for (let i = 0, blocks = impl.blocks; i < blocks.length; i++) {
    const { prev } = blocks[i];
    if (prev !== null) nodes.push(prev);
  }
  return nodes;
}
