import type { PassContext } from "../../../driver/pass.ts";
import { assertDefined } from "../../../ir/errors.ts";
import { createIntTables } from "../../common/int-table.ts";
import type { LaneMask } from "../ir/lane-mask.ts";
import { defineAmdPass } from "../ir/language.ts";
import type { Op } from "../ir/op.ts";
import { ops } from "../ir/ops.ts";
import { type Instr, type Program, rewriteInstrs, swapSources } from "../ir/program.ts";
import { isDead, setSource, setSources } from "../ir/uses.ts";
import { ALL_ONES, constant, isImmutable, LITERAL, type Value, ZERO } from "../ir/value.ts";

/**
 * Instruction selection makes every boolean a lane mask. This pass uses SCC instead if it can, and folds negations.
 *
 *     p_select %2, %0, %1, -1, 0 s_cmp_lt_i32
 *     s_and_b64 %3, %2, exec
 *     s_cmp_lg_u64 %3, 0                          =>      s_cmp_lt_i32 %0, %1
 *     s_cbranch_scc0 BB2                                  s_cbranch_scc0 BB2
 */
export const amdConditions = defineAmdPass({
  name: "amd_conditions",
  summary: "Simplifies lane masks and scalar comparisons",
  parts: {
    scc: "Tests a scalar comparison directly instead of its lane mask",
    bit_test: "Tests one bit with s_bitcmp",
    not: "Folds the negation of a mask",
    logic: "Combines an and or an or with a scalar comparison",
    invert: "Inverts a comparison so that its selects take the short encoding",
  },
  requires: ["uses"],
  preserves: ["uses"],
  run(program, ctx) {
    const defBlocks = tables.defBlocks.getFilled(program.values.length, 0);
    const lm = program.device.laneMask;
    const selects: Instr[] = [];
    const progress = rewriteInstrs(program, (instr, block) => {
      const { op } = instr;
      if (op.format === "vopc") defBlocks[instr.defs[0].index] = block.index + 1;
      if ((op.isValu && op !== ops.v_cndmask_b32) || (op.format !== "sopc" && isDead(instr))) return false;
      if (op === ops.v_cndmask_b32) selects.push(instr);
      if (op !== ops.p_select && op.format !== "sopc") return simplifyMask(lm, instr, ctx);
      const isMaskFolded = foldMaskTest(lm, instr, defBlocks, block.index + 1, ctx);
      return foldBitTest(instr, ctx) || isMaskFolded;
    });
    return invertSelects(program, selects, ctx) || progress;
  },
});

const tables = createIntTables("defBlocks", "gains", "selectCounts");

const getTest = (instr: Instr): Op => instr.test ?? instr.op;
const getInverse = (op: Op): Op => assertDefined(op.inverse, `an inverse of ${op.name}`);

function setTest(instr: Instr, test: Op, a: Value, b: Value): void {
  if (instr.op === ops.p_select) instr.test = test;
  else instr.op = test;
  setSources(instr, [a, b, ...instr.srcs.slice(2)]);
}

/** Whether `instr` is `test ? -1 : 0`, the lane mask of a scalar comparison. */
function isScalarCondition(instr: Instr | null): instr is Instr {
  return instr?.op === ops.p_select && instr.srcs[2] === ALL_ONES && instr.srcs[3] === ZERO;
}

/** Whether `mask` is known to be all ones or all zeros. */
function isUniformMask(lm: LaneMask, mask: Value, depth = 0): boolean {
  const { def } = mask;
  if (def === null) return mask.kind === "constant";
  if (depth > 4) return false;
  const isLogic = def.op.format === "sop2" || def.op === lm.not;
  const srcs = def.op === ops.p_select ? def.srcs.slice(2) : isLogic ? def.srcs : null;
  return srcs?.every((src) => isUniformMask(lm, src, depth + 1)) ?? false;
}

function foldMaskTest(lm: LaneMask, instr: Instr, defBlocks: Int32Array, block: number, ctx: PassContext): boolean {
  const masked = instr.srcs[0].def;
  if (getTest(instr) !== lm.cmp_lg || instr.srcs[1] !== ZERO) return false;
  if (masked?.op !== lm.and || masked.srcs[1] !== lm.exec) return false;
  const mask = masked.srcs[0];
  const { def } = mask;
  if (isScalarCondition(def) && ctx.fire("scc", instr)) {
    setTest(instr, getTest(def), def.srcs[0], def.srcs[1]);
    return true;
  }
  // A vector comparison clears the bits of inactive lanes.
  const needsNoExec = mask.index >= 0 && (defBlocks[mask.index] === block || isUniformMask(lm, mask));
  if (!needsNoExec || !ctx.fire("scc", instr)) return false;
  setSource(instr, 0, mask);
  return true;
}

function foldBitTest(instr: Instr, ctx: PassContext): boolean {
  const test = getTest(instr);
  const index = instr.srcs[0].kind === "constant" ? 1 : 0;
  const field = instr.srcs[index].def;
  const comparand = instr.srcs[1 - index];
  if ((test !== ops.s_cmp_eq_i32 && test !== ops.s_cmp_lg_i32) || field === null) return false;
  if (field.op !== ops.s_and_b32 && field.op !== ops.s_bfe_u32) return false;
  const maskIndex = field.op === ops.s_and_b32 && field.srcs[0].kind === "constant" ? 0 : 1;
  const { kind, bits } = field.srcs[maskIndex];
  if (kind !== "constant" || comparand.kind !== "constant") return false;

  const isExtracted = field.op === ops.s_bfe_u32;
  const isOneBit = isExtracted ? bits >> 16 === 1 : bits !== 0 && (bits & (bits - 1)) === 0;
  const setBits = isExtracted ? 1 : bits;
  if (!isOneBit || (comparand.bits !== 0 && comparand.bits !== setBits) || !ctx.fire("bit_test", instr)) return false;
  const testsForSet = (test === ops.s_cmp_eq_i32) === (comparand.bits !== 0);
  const bit = constant(isExtracted ? bits & 31 : 31 - Math.clz32(bits));
  setTest(instr, testsForSet ? ops.s_bitcmp1_b32 : ops.s_bitcmp0_b32, field.srcs[1 - maskIndex], bit);
  return true;
}

const WITH_NEGATED_SOURCE = new Map([
  [ops.s_and_b64, ops.s_andn2_b64],
  [ops.s_or_b64, ops.s_orn2_b64],
  [ops.s_andn2_b64, ops.s_and_b64],
  [ops.s_and_b32, ops.s_andn2_b32],
  [ops.s_or_b32, ops.s_orn2_b32],
]);

/** The operand of the `s_not` that defines a value, or null. */
function getNotSource({ def }: Value): Value | null {
  return (def?.op === ops.s_not_b64 || def?.op === ops.s_not_b32) && isImmutable(def.srcs[0]) ? def.srcs[0] : null;
}

function simplifyMask(lm: LaneMask, instr: Instr, ctx: PassContext): boolean {
  const { op, srcs } = instr;
  if (op === lm.not) return invertComparison(instr, ctx);
  if (op === ops.v_cndmask_b32) {
    const mask = getNotSource(srcs[2]);
    if (mask === null || !ctx.fire("not", instr)) return false;
    setSource(instr, 2, mask);
    swapSources(instr, 0, 1);
    return true;
  }
  const negatedOp = op.format === "sop2" ? WITH_NEGATED_SOURCE.get(op) : undefined;
  if (negatedOp === undefined) return false;
  const isSymmetric = op !== lm.andn2;
  for (let index = 1; index >= (isSymmetric ? 0 : 1); index--) {
    if (isSymmetric && instr.defs[0].regClass === lm.regClass && foldCondition(lm, instr, index, ctx)) return true;
    const inner = getNotSource(srcs[index]);
    if (inner === null || !ctx.fire("not", instr)) continue;
    instr.op = negatedOp;
    setSources(instr, [srcs[1 - index], inner]);
    return true;
  }
  return false;
}

function invertComparison(instr: Instr, ctx: PassContext): boolean {
  const comparison = instr.srcs[0].def;
  const isVector = comparison?.op.format === "vopc" && instr.srcs[0].uses === 1;
  if (comparison === null || !(isVector || isScalarCondition(comparison)) || !ctx.fire("not", instr)) return false;
  instr.op = isVector ? getInverse(comparison.op) : ops.p_select;
  instr.test = isVector ? null : getInverse(getTest(comparison));
  instr.neg = comparison.neg;
  instr.abs = comparison.abs;
  setSources(instr, [...comparison.srcs]);
  return true;
}

/** `mask & (test ? -1 : 0)` is `test ? mask : 0`, and likewise for or. */
function foldCondition(lm: LaneMask, instr: Instr, index: number, ctx: PassContext): boolean {
  const condition = instr.srcs[index].def;
  const mask = instr.srcs[1 - index];
  if (!isScalarCondition(condition) || condition.defs[0].uses !== 1) return false;
  if (!isImmutable(mask) || !isImmutable(instr.defs[0]) || !ctx.fire("logic", instr)) return false;
  const selectSrcs = instr.op === lm.and ? [mask, ZERO] : [ALL_ONES, mask];
  instr.op = ops.p_select;
  instr.test = condition.test;
  setSources(instr, [condition.srcs[0], condition.srcs[1], ...selectSrcs]);
  return true;
}

/** The short v_cndmask_b32 takes an inline constant only as its first source. */
function invertSelects(program: Program, selects: Instr[], ctx: PassContext): boolean {
  if (selects.length === 0) return false;
  const gains = tables.gains.getFilled(program.values.length, 0);
  const selectCounts = tables.selectCounts.getFilled(program.values.length, 0);
  const isInline = (value: Value): number => (value.kind === "constant" && value.reg !== LITERAL ? 1 : 0);
  for (const select of selects) {
    const [valueIfClear, valueIfSet, mask] = select.srcs;
    if (mask.index < 0 || isDead(select)) continue;
    selectCounts[mask.index]++;
    gains[mask.index] += isInline(valueIfSet) - isInline(valueIfClear);
  }
  const inverted = new Set<Value>();
  for (const select of selects) {
    const mask = select.srcs[2];
    const { def } = mask;
    if (def !== null && gains[mask.index] > 0 && selectCounts[mask.index] === mask.uses) {
      gains[mask.index] = 0;
      if (!(def.op.format === "vopc" || isScalarCondition(def)) || !ctx.fire("invert", def)) continue;
      if (def.test === null) def.op = getInverse(def.op);
      else def.test = getInverse(def.test);
      inverted.add(mask);
    }
    if (inverted.has(mask)) swapSources(select, 0, 1);
  }
  return inverted.size > 0;
}
