/**
 * Initializes the flag that marks pixels without side effects: helpers, and later also discarded pixels. They keep
 * running, for their neighbors' derivatives, until their whole quad is marked.
 */
import type { IntrinsicInstr } from "../../../ir/instr.ts";
import { intrinsics } from "../../../ir/intrinsics.ts";
import { ops } from "../../../ir/ops/index.ts";
import { setPredicate } from "../ir/builder.ts";
import type { Inst } from "../ir/instruction.ts";
import { PIXEL_MASK_WORD } from "../ir/messages.ts";
import { Cond, eu, Predicate } from "../ir/opcodes.ts";
import { D, flagReg, immD, NULL_D, type Reg, register, UW } from "../ir/reg.ts";
import { prepareTest, setFlag, type Term, toTerm } from "./conditions.ts";
import type { Selector } from "./selector.ts";

export function initHelperMask(s: Selector): void {
  const { discardFlag } = s.device;
  for (const [half, { coordinates }] of s.program.layout.pixels.entries()) {
    const pixelMask = register(coordinates, UW).element(PIXEL_MASK_WORD);
    const not = s.b.allLanes(1).emit(eu.not, flagReg(discardFlag + half).withRegion(1), [pixelMask]);
    s.program.persistentFlags |= not.flagsWritten();
  }
}

function predicateOnHelper(s: Selector, inst: Inst, inverse: boolean): Inst {
  inst.flag = s.device.discardFlag;
  return setPredicate(inst, inverse);
}

/** Predicates `send` to exclude helper and discarded pixels. */
export function skipHelpers(s: Selector, send: Inst): void {
  predicateOnHelper(s, send, true);
}

export function emitIsHelper(s: Selector): Reg {
  const isHelper = s.b.compute(eu.mov, D, immD(0));
  predicateOnHelper(s, s.b.mov(isHelper, immD(-1)), false);
  return isHelper;
}

export function selectDiscard(s: Selector, instr: IntrinsicInstr): void {
  const { b } = s;
  const term = instr.srcs.length === 0 ? null : toTerm(instr.srcs[0]);
  if (term === null) predicateOnHelper(s, b.mov(NULL_D, immD(0)), true).cond = Cond.Z;
  else markDiscarded(s, term);

  const isTerminate = instr.op === intrinsics.terminate || instr.op === intrinsics.terminate_if;
  if (isTerminate && s.loopDepth > 0) {
    // The HALT may be the only exit from the loop for these lanes.
    const inverse = term !== null && setFlag(s, b, term);
    const halt = b.control(eu.halt);
    if (term !== null) setPredicate(halt, inverse);
  } else if (s.loopDepth > 0 || s.getValueIndex(instr, 0) <= s.usage.lastCostlyIndex) {
    predicateOnHelper(s, b.control(eu.halt), false).predicate = Predicate.All4;
  } else return;
  s.usesHalt = true;
}

function markDiscarded(s: Selector, term: Term): void {
  const { def, inverse } = term;
  if (s.isDeferred(def) && def.op === (inverse ? ops.iand : ops.ior)) {
    const parts = def.srcs.map((src) => toTerm(src));
    for (const part of parts) markDiscarded(s, { ...part, inverse: part.inverse !== inverse });
  } else predicateOnHelper(s, prepareTest(s, term)(s.b), true);
}
