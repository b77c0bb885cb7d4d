import type { PassContext } from "../../../driver/pass.ts";
import { createIntTables } from "../../common/int-table.ts";
import { reverseBits } from "../ir/arithmetic.ts";
import { needsVop3 } from "../ir/encode.ts";
import type { LaneMask } from "../ir/lane-mask.ts";
import { defineAmdPass } from "../ir/language.ts";
import { ops } from "../ir/ops.ts";
import { type Block, Flag, hasNoModifiers, type Instr, type Program, swapSources } from "../ir/program.ts";
import { constant, EXEC_REG, isLiteral, sharesRegisters, type Value, VCC_REG, ZERO } from "../ir/value.ts";

/** Picks the shortest encoding of each instruction, which depends on the assigned registers. */
export const amdShrink = defineAmdPass({
  name: "amd_shrink",
  summary: "Picks the shortest encodings",
  parts: {
    literals: "Folds a literal into its users, if that is no larger than loading it into a register",
    mac: "Turns a mad whose addend is in its result register into a mac",
    constants: "Materializes constants without a literal",
    scc: "Removes a comparison whose result is already in SCC or VCC",
  },
  run(program, ctx) {
    let progress = foldLiterals(program, ctx);
    for (const block of program.blocks) {
      let hasComparison = false;
      for (let i = 0, instrs = block.instrs; i < instrs.length; i++) {
        const instr = instrs[i];
        const { op } = instr;
        if (op === ops.v_mad_f32) {
          if (!canBecomeMac(instr) || !ctx.fire("mac", instr)) continue;
          instr.op = ops.v_mac_f32;
          progress = true;
        } else if (op.format === "sopc") hasComparison = true;
        else if (op.isSalu || op === ops.v_mov_b32) progress = avoidLiteral(instr, ctx) || progress;
      }
      if (hasComparison) progress = dropComparisons(program.device.laneMask, block, ctx) || progress;
    }
    return progress;
  },
});

function canBecomeMac(mad: Instr): boolean {
  return hasNoModifiers(mad) && mad.srcs[1].kind === "vgpr" && mad.srcs[2].reg === mad.defs[0].reg;
}

const tables = createIntTables("growth", "useCounts");

/** The size of a move with a literal. */
const LOAD_BYTES = 8;
const UNENCODABLE_COST = 1000;

function foldLiterals(program: Program, ctx: PassContext): boolean {
  // By value: 1 plus the bytes that its users would grow by, or 0 if the value is not a literal load.
  const growth = tables.growth.getFilled(program.values.length, 0);
  const useCounts = tables.useCounts.getFilled(program.values.length, 0);
  const loads: { block: Block; load: Instr }[] = [];
  const readers: Instr[] = [];
  for (const block of program.blocks) {
    for (let i = 0, instrs = block.instrs; i < instrs.length; i++) {
      const instr = instrs[i];
      const { srcs, defs } = instr;
      if (instr.op === ops.s_mov_b32 && isLiteral(srcs[0]) && defs[0].def === instr && defs[0].uses > 0) {
        growth[defs[0].index] = 1;
        loads.push({ block, load: instr });
      }
      for (let s = 0; s < srcs.length; s++) {
        const { index } = srcs[s];
        if (index < 0 || growth[index] === 0) continue;
        growth[index] += getLiteralCost(instr, s);
        useCounts[index]++;
        readers.push(instr);
      }
    }
  }

  const folded = new Set<Instr>();
  const changedBlocks = new Set<Block>();
  for (const { block, load } of loads) {
    // A missing use was a coalesced copy, so the register is also read through another value.
    const { index, uses } = load.defs[0];
    if (useCounts[index] !== uses || growth[index] - 1 > LOAD_BYTES || !ctx.fire("literals", load)) continue;
    folded.add(load);
    changedBlocks.add(block);
  }
  for (const reader of readers) {
    const srcIndex = reader.srcs.findIndex((src) => src.def !== null && folded.has(src.def));
    if (srcIndex >= 0) setLiteral(reader, srcIndex, reader.srcs[srcIndex].def?.srcs[0] ?? ZERO);
  }
  for (const block of changedBlocks) block.instrs = block.instrs.filter((instr) => !folded.has(instr));
  return folded.size > 0;
}

/** The bytes that `instr` grows by if source `srcIndex` becomes a literal. */
function getLiteralCost(instr: Instr, srcIndex: number): number {
  const { op, srcs } = instr;
  if (!op.isValu || srcs.indexOf(srcs[srcIndex]) !== srcs.lastIndexOf(srcs[srcIndex])) return UNENCODABLE_COST;
  if (op !== ops.v_mad_f32) return srcIndex === 0 && !needsVop3(instr) ? 4 : UNENCODABLE_COST;
  if (!hasNoModifiers(instr) || srcs[srcIndex === 2 ? 1 : 2].kind !== "vgpr") return UNENCODABLE_COST;
  return canBecomeMac(instr) ? 4 : 0;
}

function setLiteral(instr: Instr, srcIndex: number, literal: Value): void {
  instr.srcs[srcIndex] = literal;
  if (instr.op !== ops.v_mad_f32) return;
  instr.op = srcIndex === 2 ? ops.v_madak_f32 : ops.v_madmk_f32;
  if (srcIndex === 0) swapSources(instr, 0, 1);
}

function avoidLiteral(instr: Instr, ctx: PassContext): boolean {
  const { op, srcs, defs } = instr;
  const srcIndex = isLiteral(srcs[0]) ? 0 : 1;
  if (srcIndex >= srcs.length || !isLiteral(srcs[srcIndex])) return false;
  const { bits } = srcs[srcIndex];
  const fits16Bits = bits === (bits << 16) >> 16;
  let shortForm: [typeof op, Value[]] | null = null;
  if (op === ops.s_add_i32 || op === ops.s_mul_i32) {
    const other = srcs[1 - srcIndex];
    const sopkOp = op === ops.s_add_i32 ? ops.s_addk_i32 : ops.s_mulk_i32;
    if (fits16Bits && other.reg === defs[0].reg) shortForm = [sopkOp, [other, srcs[srcIndex]]];
  } else if (op === ops.s_mov_b32 && fits16Bits) shortForm = [ops.s_movk_i32, srcs];
  else if (op === ops.s_mov_b32 || op === ops.v_mov_b32) {
    const reversed = constant(reverseBits(bits));
    const offset = 31 - Math.clz32(bits & -bits);
    const bitRun = bits >>> offset;
    if (!isLiteral(reversed)) shortForm = [op.isSalu ? ops.s_brev_b32 : ops.v_bfrev_b32, [reversed]];
    else if (op.isSalu && (bitRun & (bitRun + 1)) === 0)
      shortForm = [ops.s_bfm_b32, [constant(32 - Math.clz32(bitRun)), constant(offset)]];
  }
  if (shortForm === null || !ctx.fire("constants", instr)) return false;
  [instr.op, instr.srcs] = shortForm;
  return true;
}

function dropComparisons(lm: LaneMask, block: Block, ctx: PassContext): boolean {
  const { instrs } = block;
  // The last instruction to write SCC, or null once its operands are overwritten.
  let sccWriter: Instr | null = null;
  let keptCount = 0;
  for (let i = 0; i < instrs.length; i++) {
    const instr = instrs[i];
    if (instr.op.format === "sopc" && reuseCondition(lm, instr, instrs[i + 1], sccWriter, ctx)) continue;
    instrs[keptCount++] = instr;
    if (instr.op.scc !== null) sccWriter = instr;
    else if (sccWriter && sharesRegisters(instr.defs, sccWriter.op.format === "sopc" ? sccWriter.srcs : sccWriter.defs))
      sccWriter = null;
  }
  if (keptCount === instrs.length) return false;
  instrs.length = keptCount;
  return true;
}

const isSameOperand = (a: Value, b: Value): boolean => a.reg === b.reg && a.bits === b.bits;

/** Returns whether the comparison `cmp` is redundant, and if so updates `reader`, the select or branch that follows it. */
function reuseCondition(lm: LaneMask, cmp: Instr, reader: Instr, sccWriter: Instr | null, ctx: PassContext): boolean {
  const { op, srcs } = cmp;
  const isBranch = reader.target !== null && reader.flags & Flag.blockEnd;
  const testsZero = srcs[1] === ZERO && (op === lm.cmp_lg || op === ops.s_cmp_lg_i32 || op === ops.s_cmp_eq_i32);
  let isInverted: boolean;
  if (sccWriter?.op.format === "sopc" && sccWriter.srcs.every((src, i) => isSameOperand(src, srcs[i]))) {
    if (sccWriter.op !== op && sccWriter.op !== op.inverse) return false;
    isInverted = sccWriter.op !== op;
  } else if (testsZero && sccWriter !== null && setsSccIfNonZero(sccWriter, srcs[0])) {
    isInverted = op === ops.s_cmp_eq_i32;
  } else if (testsZero && isBranch && srcs[0].reg === VCC_REG && op === lm.cmp_lg) {
    if (!ctx.fire("scc", cmp)) return false;
    reader.op = reader.op === ops.s_cbranch_scc0 ? ops.s_cbranch_vccz : ops.s_cbranch_vccnz;
    return true;
  } else return false;
  if (!ctx.fire("scc", cmp)) return false;
  if (isInverted && isBranch) reader.op = reader.op.inverse ?? reader.op;
  else if (isInverted) swapSources(reader, 0, 1);
  return true;
}

function setsSccIfNonZero({ op, defs }: Instr, value: Value): boolean {
  const testsResult = op.scc === ops.s_and_b32.scc && defs.length === 1 && !op.effects;
  return testsResult && defs[0].reg === value.reg && defs[0].size === value.size && value.reg !== EXEC_REG;
}
