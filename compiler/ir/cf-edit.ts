/**
 * Control flow edits split and merge blocks, which can invalidate a block reference: a merge keeps the earlier block,
 * and a split block becomes the first half. Phi predecessors are updated to match. After an edit that adds or removes
 * edges (such as moving a jump), the caller must update the phis or call `syncPhiSources`.
 */
import { type Block, blocksIn, CfList, type CfNode, getSoleSuccessor, type If, type Loop } from "./control-flow.ts";
import { afterBlock, afterInstr, beforeBlock, type Cursor, getCursorBlock, getCursorPrev } from "./cursor.ts";
import { createEntryUndef, removePhiSources, renamePhiPredecessor, rewriteUses, unlinkInstr } from "./edit.ts";
import { IrError } from "./errors.ts";
import { type Instr, isDef } from "./instr.ts";

/** Inserts a new if or loop, splitting the block at the cursor. */
export function insertCfNode(cursor: Cursor, node: If | Loop): void {
  const head = getCursorBlock(cursor);
  const prev = getCursorPrev(cursor);
  if (prev?.kind === "jump") throw new IrError(`Nothing can follow a ${prev.op} in its block`);
  const tail = splitBlock(head, prev);
  head.next = node;
  node.prev = head;
  node.next = tail;
  node.parent = head.parent;
  tail.prev = node;
}

/** Extracts the code between two cursors of one list, except for leading phis. Its values keep their uses. */
export function extractCf(begin: Cursor, end: Cursor): CfList {
  const head = getCursorBlock(begin);
  const beginPrev = getCursorPrev(begin);
  const endBlock = getCursorBlock(end);
  const endPrev = getCursorPrev(end);
  if (head.parent !== endBlock.parent) throw new IrError("extractCf expected two cursors in the same list");

  const tail = splitBlock(endBlock, endPrev);
  const first = splitBlock(head, beginPrev);
  // The list keeps its owner, so that its jumps still resolve to the enclosing loop.
  const list = new CfList(head.parent.owner, first);
  list.last = endBlock === head ? first : endBlock;
  setParentList(first, list);
  mergeBlocks(head, tail);
  return list;
}

/** Extracts a whole branch or loop body, leaving it empty. */
export function extractCfList(list: CfList): CfList {
  return extractCf(beforeBlock(list.first), afterBlock(list.last));
}

/** Extracts one if or loop. The block after it must have no phis. */
export function extractCfNode(node: If | Loop): CfList {
  return extractCf(afterBlock(node.prev), beforeBlock(node.next));
}

/** Inserts an extracted or cloned `list`, which cannot be reused. Returns the cursor after the inserted code. */
export function reinsertCf(list: CfList, cursor: Cursor): Cursor {
  if (list.isEmpty) return cursor;
  const head = getCursorBlock(cursor);
  const prev = getCursorPrev(cursor);
  if (prev?.kind === "jump") throw new IrError(`Nothing can follow a ${prev.op} in its block`);

  const { first, last } = list;
  const tail = splitBlock(head, prev);
  const lastInstr = last.last;
  setParentList(first, head.parent);
  mergeBlocks(last, tail);
  mergeBlocks(head, first);
  return lastInstr === null ? beforeBlock(last) : afterInstr(lastInstr);
}

/** Deletes an extracted list. Remaining uses of its values are rewritten to undef. */
export function deleteCf(list: CfList): void {
  const blocks = blocksIn(list);
  for (let j = 0; j < blocks.length; j++) {
    const block = blocks[j];
    const target = block.jump === null ? null : getSoleSuccessor(block);
    if (target !== null) removePhiSources(target, block);
    if (block.next?.kind === "if") block.next.condition.unlink();
    for (let instr = block.first; instr !== null; instr = instr.next)
      for (let i = 0, srcs = instr.srcs; i < srcs.length; i++) srcs[i].unlink();
  }
  for (let i = 0; i < blocks.length; i++) {
    const block = blocks[i];
    for (let instr = block.first; instr !== null; instr = instr.next) {
      if (instr.firstUse !== null && isDef(instr))
        rewriteUses(instr, createEntryUndef(block.impl, instr.numComponents, instr.bitSize));
      unlinkInstr(instr);
    }
  }
}

/** Deletes an if or a loop and its contents. The block after it must have no phis. */
export function removeCfNode(node: If | Loop): void {
  deleteCf(extractCfNode(node));
}

function setParentList(first: Block, list: CfList): void {
  for (let node: CfNode | null = first; node !== null; node = node.next) node.parent = list;
}

/**
 * Moves the non-phi instructions after `prev`, and the following nodes, to a new block that is not linked to `head`.
 */
function splitBlock(head: Block, prev: Instr | null): Block {
  let last = prev;
  let firstMoved = last === null ? head.first : last.next;
  while (firstMoved?.kind === "phi") [last, firstMoved] = [firstMoved, firstMoved.next];

  const tail = head.impl.createBlock();
  if (last?.kind !== "jump") renamePhiPredecessor(getSoleSuccessor(head), head, tail);
  tail.parent = head.parent;
  moveFollowingNodes(tail, head);
  head.next = null;

  if (firstMoved !== null) {
    tail.first = firstMoved;
    tail.last = head.last;
    firstMoved.prev = null;
    for (let instr: Instr | null = firstMoved; instr !== null; instr = instr.next) instr.block = tail;
    head.last = last;
    if (last === null) head.first = null;
    else last.next = null;
  }
  head.impl.invalidateBlockIndex();
  return tail;
}

/** Moves the instructions of `tail`, and the nodes that follow it, to the end of `head`. */
function mergeBlocks(head: Block, tail: Block): void {
  if (tail.first?.kind === "phi") throw new IrError("A block with phis cannot be merged into the preceding block");
  const successor = getSoleSuccessor(tail);
  if (head.jump === null) renamePhiPredecessor(successor, tail, head);
  else if (tail.first !== null) throw new IrError(`Nothing can follow a ${head.jump.op} in its block`);
  else if (successor !== null) removePhiSources(successor, tail);
  moveFollowingNodes(head, tail);

  const firstMoved = tail.first;
  if (firstMoved !== null) {
    for (let instr: Instr | null = firstMoved; instr !== null; instr = instr.next) instr.block = head;
    firstMoved.prev = head.last;
    if (head.last === null) head.first = firstMoved;
    else head.last.next = firstMoved;
    head.last = tail.last;
    tail.first = null;
    tail.last = null;
  }
  head.impl.invalidateBlockIndex();
}

function moveFollowingNodes(block: Block, from: Block): void {
  block.next = from.next;
  if (from.next !== null) from.next.prev = block;
  if (from.parent.last === from) from.parent.last = block;
}
