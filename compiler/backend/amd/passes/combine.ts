import { bitsToFloat } from "../../../device/memory.ts";
import type { PassContext } from "../../../driver/pass.ts";
import { createIntTables } from "../../common/int-table.ts";
import { defineAmdPass } from "../ir/language.ts";
import type { Op } from "../ir/op.ts";
import { ops } from "../ir/ops.ts";
import { Flag, hasNoModifiers, type Instr, rewriteInstrs } from "../ir/program.ts";
import { isDead, setSources } from "../ir/uses.ts";
import { constant, isLiteral, isSameValue, type Value, ZERO } from "../ir/value.ts";
import { dropNegations } from "./modifiers.ts";

/**
 * Combines two VALU instructions of one block into one, if the result is no larger than the pair.
 *
 *     v_mul_f32 %3, %0, %1
 *     v_add_f32 %4, %3, %2      =>      v_mad_f32 %4, %0, %1, %2
 *
 * v_mad_f32 rounds its product, so the rewrite is valid for exact operations too.
 */
export const amdCombine = defineAmdPass({
  name: "amd_combine",
  summary: "Combines pairs of vector instructions into one",
  parts: {
    mad: "A multiplication and an addition",
    subtract: "The addition of a negated integer",
    min3: "Two minima or two maxima",
    med3: "A clamp between constants",
    convert: "A conversion of a byte, or of a floor",
  },
  requires: ["uses"],
  preserves: ["uses"],
  run(program, ctx) {
    const combiner = new Combiner(program.values.length, ctx);
    return rewriteInstrs(program, (instr, block) => combiner.visitInstr(instr, block.index + 1));
  },
});

type MinMaxInfo = Readonly<{ threeWay: Op; opposite: Op; median: Op; isMinimum: boolean }>;

const MIN_MAX_INFO = new Map<Op, MinMaxInfo>(
  (["f32", "i32", "u32"] as const).flatMap((type): [Op, MinMaxInfo][] => {
    const [min, max, median] = [ops[`v_min_${type}`], ops[`v_max_${type}`], ops[`v_med3_${type}`]];
    return [
      [min, { threeWay: ops[`v_min3_${type}`], opposite: max, median, isMinimum: true }],
      [max, { threeWay: ops[`v_max3_${type}`], opposite: min, median, isMinimum: false }],
    ];
  }),
);

const BYTE_CONVERSIONS = [ops.v_cvt_f32_ubyte0, ops.v_cvt_f32_ubyte1, ops.v_cvt_f32_ubyte2, ops.v_cvt_f32_ubyte3];

const tables = createIntTables("defBlocks");

class Combiner {
  private block = 0;
  private readonly defBlocks: Int32Array;
  private readonly ctx: PassContext;

  constructor(valueCount: number, ctx: PassContext) {
    this.ctx = ctx;
    this.defBlocks = tables.defBlocks.getFilled(valueCount, 0);
  }

  visitInstr(instr: Instr, block: number): boolean {
    const { op } = instr;
    if (op === ops.s_add_i32) return !isDead(instr) && this.combineSub(instr, ops.s_sub_i32);
    if (!op.isValu || instr.flags & Flag.dpp || isDead(instr)) return false;
    this.defBlocks[instr.defs[0].index] = this.block = block;
    if (op === ops.v_add_f32 || op === ops.v_sub_f32) return this.combineMad(instr, 0) || this.combineMad(instr, 1);
    if (op === ops.v_mul_f32) return false;
    if (op === ops.v_add_u32) return this.combineSub(instr, ops.v_sub_u32);
    if (op === ops.v_cvt_f32_u32 || op === ops.v_cvt_f32_i32) return this.convertByte(instr);
    if (op === ops.v_cvt_i32_f32) return this.convertFloor(instr);
    const info = MIN_MAX_INFO.get(op);
    return info !== undefined && (this.combineMinMax(instr, 0, info) || this.combineMinMax(instr, 1, info));
  }

  /** The definition of a source, if it is in this block, has one use and has no output modifier. */
  private getFoldableDef(instr: Instr, index: number): Instr | null {
    const value = instr.srcs[index];
    const { def } = value;
    if (def === null || value.uses !== 1 || this.defBlocks[value.index] !== this.block) return null;
    return def.omod !== 0 || def.flags & Flag.clamp || (instr.abs >> index) & 1 ? null : def;
  }

  private combineMad(sum: Instr, index: number): boolean {
    const product = this.getFoldableDef(sum, index);
    if (product === null || product.op !== ops.v_mul_f32) return false;
    const otherIndex = 1 - index;
    const srcs = [product.srcs[0], product.srcs[1], sum.srcs[otherIndex]];
    if (countBusReads(srcs) > 1) return this.ctx.reject(sum, "it would read the constant bus twice");

    const signs = sum.neg ^ (sum.op === ops.v_sub_f32 ? 2 : 0);
    const neg = (product.neg ^ ((signs >> index) & 1)) | (((signs >> otherIndex) & 1) << 2);
    const abs = product.abs | (((sum.abs >> otherIndex) & 1) << 2);
    if (srcs.some(isLiteral) && !fitsLiteral(srcs, neg, abs)) return this.ctx.reject(sum, "its literal would not fit");
    if (!this.ctx.fire("mad", sum)) return false;
    sum.op = ops.v_mad_f32;
    sum.neg = neg;
    sum.abs = abs;
    sum.flags |= product.flags & Flag.exact;
    setSources(sum, srcs);
    if (neg !== 0) dropNegations(sum);
    return true;
  }

  private combineMinMax(outer: Instr, index: number, info: MinMaxInfo): boolean {
    const inner = this.getFoldableDef(outer, index);
    if (inner === null || !MIN_MAX_INFO.has(inner.op) || (outer.neg >> index) & 1) return false;
    const otherIndex = 1 - index;
    const srcs = [inner.srcs[0], inner.srcs[1], outer.srcs[otherIndex]];
    if (countBusReads(srcs) > 1 || srcs.some(isLiteral)) return false;
    const isMed3 = inner.op === info.opposite && info.isMinimum && hasOrderedBounds(inner, outer, otherIndex);
    if ((inner.op !== outer.op && !isMed3) || !this.ctx.fire(isMed3 ? "med3" : "min3", outer)) return false;
    outer.op = isMed3 ? info.median : info.threeWay;
    outer.neg = inner.neg | (((outer.neg >> otherIndex) & 1) << 2);
    outer.abs = inner.abs | (((outer.abs >> otherIndex) & 1) << 2);
    setSources(outer, srcs);
    return true;
  }

  private combineSub(sum: Instr, subOp: Op): boolean {
    const index = sum.srcs.findIndex(({ def }) => def?.op === subOp && def.srcs[0] === ZERO);
    const negation = index < 0 ? null : sum.srcs[index].def;
    const usesCarry = sum.op.carry && sum.defs[1].uses > 0;
    if (negation === null || usesCarry || !this.ctx.fire("subtract", sum)) return false;
    sum.op = subOp;
    setSources(sum, [sum.srcs[1 - index], negation.srcs[1]]);
    return true;
  }

  private convertByte(instr: Instr): boolean {
    const field = instr.srcs[0].def;
    if (field === null) return false;
    const [a, b, c] = field.srcs;
    let source = a;
    let shift = -1;
    if (field.op === ops.v_bfe_u32 && b.kind === "constant" && c === constant(8)) shift = b.bits;
    else if (field.op === ops.v_and_b32 && b.kind === "constant" && b.bits === 255) shift = 0;
    else if (field.op === ops.v_lshrrev_b32 && a === constant(24)) [source, shift] = [b, 24];
    const op = BYTE_CONVERSIONS[shift / 8];
    if (op === undefined || !this.ctx.fire("convert", instr)) return false;
    instr.op = op;
    setSources(instr, [source]);
    return true;
  }

  private convertFloor(instr: Instr): boolean {
    const floor = this.getFoldableDef(instr, 0);
    if (floor?.op !== ops.v_floor_f32 || !hasNoModifiers(instr) || !this.ctx.fire("convert", instr)) return false;
    instr.op = ops.v_cvt_flr_i32_f32;
    instr.neg = floor.neg;
    instr.abs = floor.abs;
    setSources(instr, [floor.srcs[0]]);
    return true;
  }
}

function countBusReads([a, b, c]: Value[]): number {
  const first = usesConstantBus(a) ? 1 : 0;
  const second = usesConstantBus(b) && !isSameValue(a, b) ? 1 : 0;
  return first + second + (usesConstantBus(c) && !isSameValue(a, c) && !isSameValue(b, c) ? 1 : 0);
}

const usesConstantBus = (value: Value): boolean => value.kind === "sgpr" || isLiteral(value);

/** Whether v_madmk_f32 or v_madak_f32 can encode these sources, after negations are folded into constants. */
function fitsLiteral([a, b, c]: Value[], neg: number, abs: number): boolean {
  if (abs !== 0 || (neg & 4 && c.kind !== "constant")) return false;
  if (!isLiteral(c)) return c.kind === "vgpr";
  return (neg & 3) === 0 || (neg & 3) === 3 || a.kind === "constant" || b.kind === "constant";
}

/** Whether `min(max(x, low), high)` has constants with low <= high. If so, a NaN gives `low`, as the median does. */
function hasOrderedBounds(inner: Instr, outer: Instr, index: number): boolean {
  const lowIndex = inner.srcs[0].kind === "constant" ? 0 : 1;
  const low = inner.srcs[lowIndex];
  const high = outer.srcs[index];
  if (low.kind !== "constant" || high.kind !== "constant") return false;
  if (((inner.neg | inner.abs) >> lowIndex) & 1 || ((outer.neg | outer.abs) >> index) & 1) return false;
  if (outer.op.result === "f") return bitsToFloat(low.bits) <= bitsToFloat(high.bits);
  return outer.op.result === "i" ? low.bits <= high.bits : low.bits >>> 0 <= high.bits >>> 0;
}
