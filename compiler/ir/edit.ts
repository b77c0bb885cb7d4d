import { type Block, DETACHED, getSoleSuccessor } from "./control-flow.ts";
import { type Cursor, getCursorBlock, getCursorPrev } from "./cursor.ts";
import { IrError } from "./errors.ts";
import { createInstr, type Def, type Instr, type PhiInstr, type UndefInstr } from "./instr.ts";
import { hasSideEffects } from "./query.ts";
import type { FunctionImpl } from "./shader.ts";
import { createSrcArray, IDENTITY, Src } from "./src.ts";
import type { BitSize } from "./types.ts";

/** Links a detached `instr` after `prev`, or at the start of `block` if `prev` is null, without checks. */
export function linkInstr(block: Block, prev: Instr | null, instr: Instr): void {
  const next = prev === null ? block.first : prev.next;
  instr.block = block;
  instr.prev = prev;
  instr.next = next;
  if (prev === null) block.first = instr;
  else prev.next = instr;
  if (next === null) block.last = instr;
  else next.prev = instr;
  if (instr.id === 0) instr.id = block.impl.shader.nextId++;
}

/** Detaches `instr` but leaves its sources linked. `instr.next` is kept, so that an iteration can continue. */
export function unlinkInstr(instr: Instr): void {
  const { block, prev, next } = instr;
  if (prev === null) block.first = next;
  else prev.next = next;
  if (next === null) block.last = prev;
  else next.prev = prev;
  instr.block = DETACHED;
}

/** Like `linkInstr`, but throws if `prev` is a jump, and updates the affected phis if `instr` is a jump. */
export function insertInstrAfter(block: Block, prev: Instr | null, instr: Instr): void {
  if (prev !== null && prev.kind === "jump") throw new IrError(`Nothing can follow a ${prev.op} in its block`);
  const isJump = instr.kind === "jump";
  if (isJump && prev !== block.last) throw new IrError(`A ${instr.op} must be the last instruction of its block`);
  const oldSuccessor = isJump ? getSoleSuccessor(block) : null;
  linkInstr(block, prev, instr);
  if (isJump) updateEdgePhis(block, oldSuccessor);
}

/** Inserts a new instruction. For a jump, the phis of the new successor get an undef source. */
export function insertInstr(cursor: Cursor, instr: Instr): void {
  insertInstrAfter(getCursorBlock(cursor), getCursorPrev(cursor), instr);
}

/** Moves an instruction other than a jump. */
export function moveInstr(cursor: Cursor, instr: Instr): void {
  const block = getCursorBlock(cursor);
  const prev = getCursorPrev(cursor);
  if (prev === instr) return;
  unlinkInstr(instr);
  insertInstrAfter(block, prev, instr);
}

/** Removes `instr` and unlinks its sources. Uses of its result must be rewritten first. */
export function removeInstr(instr: Instr): void {
  const block = instr.block;
  if (block === DETACHED) throw new IrError("The instruction has already been removed");
  const srcs = instr.srcs;
  for (let i = 0; i < srcs.length; i++) srcs[i].unlink();
  const oldSuccessor = instr.kind === "jump" ? getSoleSuccessor(block) : null;
  unlinkInstr(instr);
  if (instr.kind === "jump") updateEdgePhis(block, oldSuccessor);
}

/** Removes `start` if it is unused, then any sources that become unused. Phis are left to opt_dce. */
export function removeIfUnused(start: Instr): void {
  if (start.firstUse !== null) return;
  const worklist = [start];
  for (let instr = worklist.pop(); instr !== undefined; instr = worklist.pop()) {
    if (instr.firstUse !== null || instr.removed || instr.kind === "phi" || hasSideEffects(instr)) continue;
    removeInstr(instr);
    for (let i = 0; i < instr.srcs.length; i++) worklist.push(instr.srcs[i].def);
  }
}

function updateEdgePhis(block: Block, oldSuccessor: Block | null): void {
  block.impl.invalidateBlockIndex();
  const newSuccessor = getSoleSuccessor(block);
  if (newSuccessor === oldSuccessor) return;
  if (oldSuccessor !== null) removePhiSources(oldSuccessor, block);
  for (let phi = newSuccessor?.first; phi?.kind === "phi"; phi = phi.next) ensurePhiSource(phi, block);
}

function ensurePhiSource(phi: PhiInstr, pred: Block): void {
  if (phiSource(phi, pred) !== undefined) return;
  addPhiSource(phi, pred, createEntryUndef(pred.impl, phi.numComponents, phi.bitSize));
}

/** Inserts an undef at the start of `impl`, where it dominates every use. */
export function createEntryUndef(impl: FunctionImpl, numComponents: number, bitSize: BitSize): UndefInstr {
  const undef = createInstr("undef", null, numComponents, bitSize);
  linkInstr(impl.body.first, null, undef);
  return undef;
}

/** The size of `def` for error messages, such as "32-bit" or "32x4". */
export function formatShape(def: Def): string {
  return def.numComponents === 1 ? `${def.bitSize}-bit` : `${def.bitSize}x${def.numComponents}`;
}

/** Makes every use of `old` read `replacement`. */
export function rewriteUses(old: Def, replacement: Def): void {
  if (old === replacement) return;
  if (old.bitSize !== replacement.bitSize || old.numComponents !== replacement.numComponents)
    throw new IrError(`A ${formatShape(old)} value cannot be replaced by a ${formatShape(replacement)} value`);
  for (let use = old.firstUse; use !== null; use = old.firstUse) use.set(replacement);
}

/** Like `rewriteUses`, but skips the uses up to and including `last`, which must follow `old` in its block. */
export function rewriteUsesAfter(old: Def, replacement: Def, last: Instr = replacement): void {
  const skippedUsers = new Set<unknown>();
  for (let instr: Instr | null = last; instr !== null && instr !== old; instr = instr.prev) skippedUsers.add(instr);
  for (const use of old.uses) if (!skippedUsers.has(use.user)) use.set(replacement);
}

/** Rewrites the uses of `old`, and removes it. */
export function replaceInstr(old: Def, replacement: Def): void {
  rewriteUses(old, replacement);
  removeInstr(old);
}

/** Replaces the sources of a non-phi instruction, with identity swizzles. */
export function setSources(instr: Instr, defs: readonly Def[]): void {
  for (let i = 0, srcs = instr.srcs; i < srcs.length; i++) srcs[i].unlink();
  const srcs = createSrcArray(defs.length);
  for (let i = 0; i < defs.length; i++) srcs[i] = new Src(instr, defs[i]);
  instr.srcs = srcs;
}

export function addPhiSource(phi: PhiInstr, pred: Block, def: Def): void {
  const src = new Src(phi, def, IDENTITY, pred);
  if (phi.srcs.length === 0) phi.srcs = [src];
  else if (phi.srcs.length === 1) phi.srcs = [phi.srcs[0], src];
  else phi.srcs.push(src);
}

/** Predecessors are usually visited in order, so a search in a large phi resumes at the previous result. */
let lastPhiIndex = 0;

/** The source of `phi` for the predecessor `pred`. */
export function phiSource(phi: PhiInstr, pred: Block): Src | undefined {
  const srcs = phi.srcs;
  const isLargePhi = srcs.length > 8;
  let index = isLargePhi ? lastPhiIndex : 0;
  for (let remaining = srcs.length; remaining > 0; remaining--, index++) {
    if (index >= srcs.length) index = 0;
    if (srcs[index].pred !== pred) continue;
    if (isLargePhi) lastPhiIndex = index;
    return srcs[index];
  }
  return undefined;
}

/** Removes the source for `pred` from each phi of `block`. */
export function removePhiSources(block: Block, pred: Block): void {
  for (let phi = block.first; phi?.kind === "phi"; phi = phi.next) {
    const src = phiSource(phi, pred);
    if (src === undefined) continue;
    src.unlink();
    phi.srcs.splice(phi.srcs.indexOf(src), 1);
  }
}

/** Changes the predecessor `from` to `to` in each phi of `block`. */
export function renamePhiPredecessor(block: Block | null, from: Block, to: Block): void {
  for (let phi = block?.first; phi?.kind === "phi"; phi = phi.next) {
    const src = phiSource(phi, from);
    if (src !== undefined) src.pred = to;
  }
}

/** After a change of edges, removes the phi sources of deleted edges and adds undef sources for new edges. */
export function syncPhiSources(impl: FunctionImpl): void {
  for (const block of impl.blocks) {
    if (block.first?.kind !== "phi") continue;
    const predecessors = block.predecessors;
    for (const phi of block.phis) {
      for (const { pred } of [...phi.srcs]) {
        if (pred !== null && !predecessors.includes(pred)) removePhiSources(block, pred);
      }
      if (phi.srcs.length === predecessors.length) continue;
      for (const pred of predecessors) ensurePhiSource(phi, pred);
    }
  }
}
