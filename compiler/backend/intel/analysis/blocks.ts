import type { Inst } from "../ir/instruction.ts";
import { eu, Predicate } from "../ir/opcodes.ts";

/** The instructions from `start` up to `end`. Successors follow the control flow of a single lane. */
export interface Block {
  readonly start: number;
  end: number;
  readonly successors: number[];
  /** The innermost enclosing loop. */
  readonly loop: Loop | null;
}

/** From its DO at `start` to its WHILE at `end`. */
export interface Loop {
  readonly start: number;
  end: number;
  readonly parent: Loop | null;
  /** The first block of the outermost loop of its nest. */
  readonly nestStart: number;
  readonly firstBlock: number;
  readonly breaks: Block[];
  readonly continues: Block[];
}

/** Splits structured code into basic blocks. A branch ends its block, and an ENDIF starts one. */
export function findBlocks(insts: readonly Inst[]): Block[] {
  let loop: Loop | null = null;
  let block: Block = { start: 0, end: insts.length, successors: [], loop };
  const blocks = [block];
  /** For each open IF, the block that jumps to its ELSE or ENDIF. */
  const openBranches: Block[] = [];

  for (let ip = 0; ip < insts.length; ip++) {
    const { op, predicate } = insts[ip];
    if (op.unit !== "flow") continue;
    if (op === eu.endif && block.start === ip) {
      openBranches.pop()?.successors.push(blocks.length - 1);
      continue;
    }
    const next = blocks.length;
    const alwaysJumps = predicate === Predicate.None && op !== eu.endif && op !== eu.do;
    if (!alwaysJumps) block.successors.push(next);
    if (op === eu.else || op === eu.endif) openBranches.pop()?.successors.push(next);
    if (op === eu.if || op === eu.else) openBranches.push(block);

    if (op === eu.do) {
      const nestStart: number = loop?.nestStart ?? next;
      loop = { start: ip, end: ip, parent: loop, nestStart, firstBlock: next, breaks: [], continues: [] };
    } else if (op === eu.break) {
      loop?.breaks.push(block);
    } else if (op === eu.continue) {
      loop?.continues.push(block);
    } else if (op === eu.while && loop !== null) {
      const closedLoop: Loop = loop;
      closedLoop.end = ip;
      for (const predecessor of [block, ...closedLoop.continues]) predecessor.successors.push(closedLoop.firstBlock);
      for (const predecessor of closedLoop.breaks) predecessor.successors.push(next);
      loop = closedLoop.parent;
    }
    block.end = op === eu.endif ? ip : ip + 1;
    block = { start: block.end, end: insts.length, successors: [], loop };
    blocks.push(block);
  }
  return blocks;
}

export function findPredecessors(blocks: readonly Block[]): number[][] {
  const predecessors = blocks.map((): number[] => []);
  for (let b = 0; b < blocks.length; b++)
    for (let i = 0, successors = blocks[b].successors; i < successors.length; i++) predecessors[successors[i]].push(b);
  return predecessors;
}
