/**
 * Rewrites in a loop's header. Together they recover an induction variable once the initial if of a SPIR-V loop has
 * been flattened to a select.
 *
 *   i = phi(0, j); again = phi(false, true)
 *   next = iadd i, 1                           =>   j = phi(0, iadd j, 1)
 *   j = bcsel again, next, i
 */
import { findLatchBlocks } from "../../analysis/loops.ts";
import type { PassContext } from "../../driver/pass.ts";
import { Builder } from "../../ir/builder.ts";
import type { Block, Loop } from "../../ir/control-flow.ts";
import { afterBlockBeforeJump } from "../../ir/cursor.ts";
import { addPhiSource, linkInstr, moveInstr, phiSource, replaceInstr } from "../../ir/edit.ts";
import { assertDefined } from "../../ir/errors.ts";
import { type AluInstr, createInstr, type Def } from "../../ir/instr.ts";
import { ops } from "../../ir/ops/index.ts";
import { asAlu, hasOneUse } from "../../ir/query.ts";
import type { Src } from "../../ir/src.ts";

/** If `def` is a header phi of two opposite boolean constants, returns its first-iteration value. Otherwise null. */
export function getFirstIterationValue(def: Def, loop: Loop): boolean | null {
  if (def.kind !== "phi" || def.block !== loop.body.first || def.numComponents !== 1) return null;
  const entry = phiSource(def, loop.prev)?.def;
  if (entry?.kind !== "const" || def.srcs.length < 2) return null;
  const isOpposite = ({ def: value, pred }: Src): boolean =>
    pred === loop.prev || (value.kind === "const" && value.values[0] !== entry.values[0]);
  return def.srcs.every(isOpposite) ? Boolean(entry.values[0]) : null;
}

/** Preserves control flow. */
export function simplifyHeader(loop: Loop, ctx: PassContext): boolean {
  const header = loop.body.first;
  // In a single-block loop the latch is the header, so splitting would never terminate.
  if (header.first?.kind !== "phi" || header.next === null) return false;

  let latches: Block[] | null = null;
  let progress = false;
  for (const instr of header.instrs) {
    if (instr.kind !== "alu") continue;
    const isSelect = selectsByIteration(instr, loop);
    if (!readsOnlyPhisAndInvariants(instr) || !(isSelect || isWorthSplitting(instr, loop))) continue;
    latches ??= findLatchBlocks(loop);
    if (latches.length !== 1) ctx.reject(instr, `the loop has ${latches.length} back edges, not one`);
    else if (ctx.fire(isSelect ? "bcsel_of_phi" : "split_alu_of_phi", instr)) {
      splitAcrossEdges(instr, loop, latches[0], isSelect);
      progress = true;
    }
  }
  return progress;
}

function selectsByIteration(alu: AluInstr, loop: Loop): boolean {
  return alu.op === ops.bcsel && getFirstIterationValue(alu.srcs[0].def, loop) !== null;
}

function readsOnlyPhisAndInvariants({ srcs, block }: AluInstr): boolean {
  if (srcs.some(({ def }) => def.block === block && def.kind !== "phi" && def.kind !== "const")) return false;
  return srcs.some(({ def }) => def.block === block && def.kind === "phi");
}

/** Splitting is profitable if the preheader copy constant-folds, or if it allows a select to be removed. */
function isWorthSplitting(alu: AluInstr, loop: Loop): boolean {
  const { op } = alu;
  const isConversion = op.inputs[0].kind !== op.output.kind || op.inputs[0].bitSize !== op.output.bitSize;
  if (op === ops.mov || op.isVec || op.isComparison || (isConversion && op !== ops.ishl)) return false;

  const entryKinds = alu.srcs.map((src) => getEdgeValue(src.def, loop, loop.prev).kind);
  if (entryKinds.every((kind) => kind === "const" || kind === "undef")) return true;
  const select = alu.firstUse !== null && hasOneUse(alu) ? asAlu(alu.firstUse.user, ops.bcsel) : null;
  return select?.block === alu.block && selectsByIteration(select, loop);
}

function getEdgeValue(def: Def, loop: Loop, pred: Block): Def {
  if (def.kind !== "phi" || def.block !== loop.body.first) return def;
  return assertDefined(phiSource(def, pred), "a header phi to have a source for each edge").def;
}

/**
 * Replaces `alu` with a phi of its values on the entry and back edges. An undef operand does not make the result undef.
 */
function splitAcrossEdges(alu: AluInstr, loop: Loop, latch: Block, isSelect: boolean): void {
  const header = alu.block;
  const b = new Builder(header.impl).at(alu);
  for (const { def } of alu.srcs) {
    if (def.kind === "const" && def.block === header) moveInstr(afterBlockBeforeJump(loop.prev), def);
  }

  const phi = createInstr("phi", null, alu.numComponents, alu.bitSize);
  phi.origin = alu.origin;
  for (const pred of [loop.prev, latch]) {
    b.cursor = afterBlockBeforeJump(pred);
    const sources = alu.srcs.map(({ def, swizzle }) => ({ def: getEdgeValue(def, loop, pred), swizzle }));
    const selector = sources[0].def;
    const value =
      isSelect && selector.kind === "const"
        ? b.movAlu(sources[selector.values[0] ? 1 : 2], alu.numComponents)
        : b.rawAlu(alu.op, sources, alu.numComponents, alu.bitSize);
    addPhiSource(phi, pred, value);
  }
  linkInstr(header, null, phi);
  replaceInstr(alu, phi);
}
