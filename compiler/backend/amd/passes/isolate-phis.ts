import { defineAmdPass } from "../ir/language.ts";
import type { Op } from "../ir/op.ts";
import { ops } from "../ir/ops.ts";
import { type Block, Flag, findBodyEnd, type Instr, type Program } from "../ir/program.ts";
import { ALL_ONES, UNDEF, type Value, ZERO } from "../ir/value.ts";

/**
 * Replaces each phi by a variable that every predecessor writes and the phi's block reads. The allocator coalesces most
 * of these copies. A lane mask holds all lanes in one register, so at a reconvergence point each predecessor merges in
 * only the bits of its active lanes: `variable = (variable & ~exec) | (source & exec)`.
 */
export const amdIsolatePhis = defineAmdPass({
  name: "amd_isolate_phis",
  summary: "Replaces phis by copies through variables",
  essential: true,
  run(program) {
    if (program.phase !== "ssa") return false;
    for (const block of program.blocks) {
      if (block.instrs.length === 0 || block.instrs[0].op !== ops.p_phi) continue;
      const phis = block.instrs.filter((instr) => instr.op === ops.p_phi);
      const blockStart = block.instrs.filter((instr) => instr.flags & Flag.blockStart);
      // The phis become copies, which must run after the block has restored exec.
      block.instrs.splice(0, phis.length + blockStart.length, ...blockStart, ...phis);
      for (const phi of phis) isolatePhi(program, block, phi);
    }
    program.phase = "variables";
    return true;
  },
});

function isolatePhi(program: Program, block: Block, phi: Instr): void {
  const lm = program.device.laneMask;
  const [result] = phi.defs;
  const variable = program.variable(result.regClass);
  const emit = (pred: Block, op: Op, defs: Value[], srcs: Value[]): void => {
    pred.instrs.splice(findBodyEnd(pred), 0, program.instr(op, defs, srcs, phi.origin));
  };

  const divergenceBlock = result.regClass === lm.regClass ? block.divergenceBlock : null;
  const isLoopExit = divergenceBlock !== null && block.logicalPreds.some((pred) => pred.loopDepth > block.loopDepth);
  const isLoopHeader = block.logicalPreds.some((pred) => pred.index >= block.index);
  const startsUndefined = phi.srcs.every((src) => src === UNDEF) || (isLoopHeader && phi.srcs[0] === UNDEF);
  if (isLoopExit) emit(divergenceBlock, ops.p_undef, [variable], []);
  else if (startsUndefined) emit(block.logicalPreds[0], ops.p_undef, [variable], []);

  let holdsOtherLanes = isLoopExit || (isLoopHeader && startsUndefined);
  for (const [index, pred] of block.logicalPreds.entries()) {
    const source = phi.srcs[index];
    if (source === UNDEF) continue;
    if (divergenceBlock === null || !holdsOtherLanes) emit(pred, ops.p_copy, [variable], [source]);
    else if (source === ALL_ONES || source === ZERO) {
      emit(pred, source === ZERO ? lm.andn2 : lm.or, [variable], [variable, lm.exec]);
    } else {
      const activeBits = program.temp(lm.regClass);
      emit(pred, lm.and, [activeBits], [source, lm.exec]);
      emit(pred, lm.andn2, [variable], [variable, lm.exec]);
      emit(pred, lm.or, [variable], [variable, activeBits]);
    }
    holdsOtherLanes = true;
  }
  phi.op = ops.p_copy;
  phi.srcs = [variable];
}
