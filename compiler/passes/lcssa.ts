/**
 * Loop-closed SSA: a value defined in a loop is used after the loop only through a phi at the loop's exit.
 *
 *   loop { x = ...; if c { break } }      loop { x = ...; if c { break } }
 *   use(x)                            =>  y = phi(x)
 *                                         use(y)
 */
import { dominance, dominates } from "../analysis/dominance.ts";
import { findLoopVariantValues } from "../analysis/loops.ts";
import { CONTROL_FLOW } from "../analysis/metadata.ts";
import { cloneInstr } from "../ir/clone.ts";
import { type Block, blocksIn, type CfNode, getOwnBlocks, isInside, type Loop } from "../ir/control-flow.ts";
import type { Cursor } from "../ir/cursor.ts";
import { derefParent } from "../ir/deref.ts";
import { addPhiSource, createEntryUndef, insertInstr, linkInstr, removeInstr, replaceInstr } from "../ir/edit.ts";
import { createInstr, type Def, type DerefInstr } from "../ir/instr.ts";
import { useBlock } from "../ir/query.ts";
import type { Src } from "../ir/src.ts";
import { forEachFunction, nirPass, visitAll } from "./define.ts";
import { beforeUse } from "./registers.ts";

export const convertToLcssa = nirPass({
  name: "convert_to_lcssa",
  summary: "Inserts a loop-exit phi for each value that is used after its loop",
  options: { skipInvariants: true, skipBoolInvariants: true },
  requiresLazily: ["dominance"],
  preserves: CONTROL_FLOW,
  essential: true,
  idempotent: true,
  run: (shader, ctx) =>
    forEachFunction(shader, (impl) => {
      const closedLoops = new Set<Loop>();
      return visitAll(impl.blocks, ({ prev }) => {
        if (prev?.kind !== "loop" || !closeLoop(prev, ctx.options, closedLoops)) return false;
        ctx.fire("close", prev);
        return true;
      });
    }),
});

/**
 * Converts `loop` to LCSSA and returns progress. Derefs are rematerialized at their uses instead of getting phis. If no
 * value escapes afterward, `loop` is added to `closedLoops`, so that enclosing loops can skip its blocks.
 */
export function closeLoop(
  loop: Loop,
  { skipInvariants = false, skipBoolInvariants = false } = {},
  closedLoops = new Set<Loop>(),
): boolean {
  const blocks = blocksIn(loop, (inner) => closedLoops.has(inner));
  const loopBlocks = new Set(blocks);
  const exits = getOwnBlocks(loop).filter((block) => block.jump?.op === "break");
  const escapes = (use: Src): boolean => !loopBlocks.has(useBlock(use)) && !isInside(useBlock(use), loop);
  let isClosed = true;
  let progress = rematerializeDerefs(blocks, escapes);

  const variantValues = skipInvariants ? findLoopVariantValues(blocks) : null;
  for (const block of blocks) {
    for (let instr = block.first; instr !== null; instr = instr.next) {
      // If booleans are lane masks, even an invariant boolean lacks the lanes that exited the loop earlier.
      const isMask = instr.bitSize === 1 && instr.srcs.length > 0 && !skipBoolInvariants;
      const isSkipped = variantValues !== null && !variantValues.has(instr) && !isMask;
      let exitDef: Def | null = null;
      for (let use = instr.firstUse, next: Src | null; use !== null; use = next) {
        next = use.nextUse;
        if (!escapes(use)) continue;
        if (isSkipped) {
          isClosed = false;
          break;
        }
        exitDef ??= createExitValue(loop, exits.every((exit) => dominatesExit(block, exit)) ? exits : [], instr as Def);
        use.set(exitDef);
        progress = true;
      }
    }
  }
  if (isClosed) closedLoops.add(loop);
  return progress;
}

/** Clones a deref's path at each use that `isOutside` accepts. Returns progress. */
function rematerializeDerefs(blocks: readonly Block[], isOutside: (use: Src) => boolean): boolean {
  let progress = false;
  for (const block of blocks.toReversed()) {
    for (let instr = block.last; instr !== null; instr = instr.prev) {
      if (instr.kind !== "deref") continue;
      const outsideUses = instr.uses.filter(isOutside);
      if (outsideUses.length === 0) continue;
      for (const use of outsideUses) use.set(clonePath(instr, beforeUse(use)));
      if (instr.firstUse === null) removeInstr(instr);
      progress = true;
    }
  }
  return progress;
}

/** Replaces the phis of a block that has at most one predecessor, so that code can be inserted at the block's start. */
export function foldSingleSourcePhis(block: Block): void {
  for (const phi of block.phis) {
    replaceInstr(phi, phi.srcs[0]?.def ?? createEntryUndef(block.impl, phi.numComponents, phi.bitSize));
  }
}

function clonePath(deref: DerefInstr, cursor: Cursor): DerefInstr {
  const parent = derefParent(deref);
  const copy = cloneInstr(deref);
  if (parent !== null) copy.srcs[0].set(clonePath(parent, cursor));
  insertInstr(cursor, copy);
  return copy;
}

/** Whether `block` dominates `exit`. The structural test nearly always suffices, and avoids recomputing dominance. */
function dominatesExit(block: Block, exit: Block): boolean {
  let node: CfNode = exit;
  while (node.parent !== block.parent && node.parent.owner.kind !== "function") node = node.parent.owner;
  for (let earlier: CfNode | null = node; earlier !== null; earlier = earlier.prev) {
    if (earlier === block) return true;
  }
  dominance.of(block.impl);
  return dominates(block, exit);
}

/** Creates the exit phi for `def`. If `exits` is empty, the uses after the loop are unreachable and read an undef. */
function createExitValue(loop: Loop, exits: readonly Block[], def: Def): Def {
  if (exits.length === 0) return createEntryUndef(loop.next.impl, def.numComponents, def.bitSize);
  const phi = createInstr("phi", null, def.numComponents, def.bitSize);
  phi.origin = def.origin;
  for (const exit of exits) addPhiSource(phi, exit, def);
  linkInstr(loop.next, null, phi);
  return phi;
}
