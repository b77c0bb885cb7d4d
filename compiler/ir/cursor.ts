import type { Block, CfList, CfNode } from "./control-flow.ts";
import { IrError } from "./errors.ts";
import type { Instr } from "./instr.ts";

/** An insertion point, relative to an instruction or a block. It stays valid when that anchor moves. */
export type Cursor =
  | { readonly where: "before" | "after"; readonly instr: Instr; readonly block: null }
  | { readonly where: "start" | "end"; readonly instr: null; readonly block: Block };

export function beforeInstr(instr: Instr): Cursor {
  return { where: "before", instr, block: null };
}

export function afterInstr(instr: Instr): Cursor {
  return { where: "after", instr, block: null };
}

export function beforeBlock(block: Block): Cursor {
  return { where: "start", instr: null, block };
}

export function afterBlock(block: Block): Cursor {
  return { where: "end", instr: null, block };
}

/** The cursor after the phis of `block`. */
export function afterPhis(block: Block): Cursor {
  let last: Instr | null = null;
  for (let instr = block.first; instr?.kind === "phi"; instr = instr.next) last = instr;
  return last === null ? beforeBlock(block) : afterInstr(last);
}

/** The first cursor at which the result of `instr` can be used. */
export function afterInstrAndPhis(instr: Instr): Cursor {
  return instr.kind === "phi" ? afterPhis(instr.block) : afterInstr(instr);
}

export function afterBlockBeforeJump(block: Block): Cursor {
  const jump = block.jump;
  return jump === null ? afterBlock(block) : beforeInstr(jump);
}

export function beforeCfNode(node: CfNode): Cursor {
  return node.kind === "block" ? beforeBlock(node) : afterBlock(node.prev);
}

export function afterCfNode(node: CfNode): Cursor {
  return node.kind === "block" ? afterBlock(node) : beforeBlock(node.next);
}

export function beforeCfList(list: CfList): Cursor {
  return beforeBlock(list.first);
}

export function afterCfList(list: CfList): Cursor {
  return afterBlock(list.last);
}

export function getCursorBlock(cursor: Cursor): Block {
  if (cursor.instr === null) return cursor.block;
  if (cursor.instr.removed) throw new IrError("The cursor is at an instruction that has been removed");
  return cursor.instr.block;
}

/** The instruction just before a cursor, or null at the start of a block. */
export function getCursorPrev(cursor: Cursor): Instr | null {
  if (cursor.instr === null) return cursor.where === "start" ? null : cursor.block.last;
  return cursor.where === "after" ? cursor.instr : cursor.instr.prev;
}
