/** The float modifiers of the vector ALU: neg and abs on a source, a scale and a clamp on the result. */
import type { PassContext } from "../../../driver/pass.ts";
import { defineAmdPass } from "../ir/language.ts";
import { ops } from "../ir/ops.ts";
import { Flag, type Instr, OUTPUT_SCALES, rewriteInstrs, swapSources } from "../ir/program.ts";
import { isDead, setSource } from "../ir/uses.ts";
import { constant, floatConstant, isImmutable, isLiteral, UNDEF, type Value } from "../ir/value.ts";

/**
 * Folds negations and absolute values into the instructions that read them.
 *
 *     p_fmov %2, -%1
 *     v_add_f32 %3, %0, %2      =>      v_sub_f32 %3, %0, %1
 */
export const amdInputModifiers = defineAmdPass({
  name: "amd_input_modifiers",
  summary: "Folds neg and abs into their users",
  requires: ["uses"],
  preserves: ["uses"],
  run: (program, ctx) => rewriteInstrs(program, (instr) => instr.op.modifierSources !== 0 && foldSources(instr, ctx)),
});

function foldSources(instr: Instr, ctx: PassContext): boolean {
  let progress = false;
  for (let index = 0; index < instr.srcs.length; index++) {
    const move = instr.srcs[index].def;
    if (move === null || move.op !== ops.p_fmov || move.omod !== 0 || move.flags & Flag.clamp) continue;
    const bit = 1 << index;
    if ((instr.op.modifierSources & bit) === 0 || instr.flags & Flag.dpp) continue;
    if (isDead(instr) || !ctx.fire("fold", instr)) continue;
    if ((instr.abs & bit) === 0) {
      instr.neg ^= move.neg << index;
      instr.abs |= move.abs << index;
    }
    setSource(instr, index, move.srcs[0]);
    progress = true;
  }
  if (progress) dropNegations(instr);
  return progress;
}

const SIGN_BIT = 1 << 31;

/** Removes neg modifiers by changing the op or constants where possible, as a modifier needs the 64-bit encoding. */
export function dropNegations(instr: Instr): void {
  const { op, srcs } = instr;
  if (op === ops.v_sub_f32 || op === ops.v_add_f32) {
    if (op === ops.v_sub_f32) instr.neg ^= 2;
    instr.op = ops.v_add_f32;
    negateConstants(instr);
    if (instr.neg === 1) swapSources(instr, 0, 1);
    if (instr.neg === 3 && srcs[0].kind === "constant") return;
    if (instr.neg & 2) {
      instr.op = ops.v_sub_f32;
      instr.neg ^= 2;
    }
    if (instr.neg === 1 && srcs[1].kind === "constant") {
      swapSources(instr, 0, 1);
      srcs[0] = constant(srcs[0].bits ^ SIGN_BIT);
      instr.neg = 0;
    }
    return;
  }
  if (op === ops.v_mul_f32 || op === ops.v_mad_f32 || op.format === "vopc") {
    // Negating both sources preserves a product and mirrors a comparison.
    const canNegateSource = (i: number): boolean => ((instr.neg >> i) & 1) !== 0 || srcs[i].kind === "constant";
    if ((instr.neg & 3) !== 0 && canNegateSource(0) && canNegateSource(1)) {
      instr.op = op.swapped ?? op;
      instr.neg ^= 3;
    }
  }
  negateConstants(instr);
}

function negateConstants(instr: Instr): void {
  for (let index = 0; index < instr.srcs.length; index++) {
    const src = instr.srcs[index];
    const bit = 1 << index;
    if (src.kind !== "constant" || ((instr.neg | instr.abs) & bit) === 0) continue;
    const magnitude = instr.abs & bit ? src.bits & ~SIGN_BIT : src.bits;
    const isZeroCompared = magnitude === 0 && instr.op.format === "vopc";
    const folded = constant(instr.neg & bit && !isZeroCompared ? magnitude ^ SIGN_BIT : magnitude);
    if (isLiteral(folded) && !isLiteral(src)) continue;
    instr.srcs[index] = folded;
    instr.neg &= ~bit;
    instr.abs &= ~bit;
  }
}

/**
 * Folds a clamp, a scale by 2, 4 or 0.5, or the negation of a product into the defining instruction.
 *
 *     v_add_f32 %2, %0, %1
 *     p_fmov %3, %2 clamp       =>      v_add_f32 %3, %0, %1 clamp
 */
export const amdOutputModifiers = defineAmdPass({
  name: "amd_output_modifiers",
  summary: "Folds clamps and scales into the defining instructions",
  parts: { clamp: "Saturation", scale: "Multiplication by 2, 4 or 0.5", negate: "The negation of a product" },
  requires: ["uses"],
  preserves: ["uses"],
  run: (program, ctx) =>
    rewriteInstrs(program, (instr) =>
      instr.op === ops.p_fmov ? foldMove(instr, ctx) : instr.op === ops.v_mul_f32 && foldScale(instr, ctx),
    ),
});

/** The float instruction that defines `value`, if `user` is the only use and it has no clamp or DPP. */
function getFoldableDef(value: Value, user: Instr): Instr | null {
  const { def } = value;
  if (def === null || value.uses !== 1 || def.op.result !== "f" || isDead(user)) return null;
  return def.flags & (Flag.clamp | Flag.dpp) || !isImmutable(user.defs[0]) ? null : def;
}

function foldMove(move: Instr, ctx: PassContext): boolean {
  const def = getFoldableDef(move.srcs[0], move);
  if (def === null || move.abs !== 0 || move.omod !== 0) return false;
  if (move.neg !== 0) {
    if (def.op !== ops.v_mul_f32 || !ctx.fire("negate", move)) return false;
    def.neg ^= 1;
    dropNegations(def);
  } else if (!ctx.fire("clamp", move)) return false;
  def.flags |= move.flags & Flag.clamp;
  swapResults(def, move, 0);
  return true;
}

const SCALES = OUTPUT_SCALES.map(floatConstant);

function foldScale(product: Instr, ctx: PassContext): boolean {
  const index = product.srcs[0].kind === "constant" ? 1 : 0;
  const factor = product.srcs[1 - index];
  if (factor.kind !== "constant" || (product.neg | product.abs | product.omod) !== 0) return false;
  const omod = SCALES.indexOf(factor);
  const def = omod > 0 ? getFoldableDef(product.srcs[index], product) : null;
  if (def === null || def.omod !== 0 || def.srcs.some(isLiteral)) return false;
  if ((def.flags | product.flags) & Flag.exact) return ctx.reject(product, "a scaled result loses the sign of zero");
  if (!ctx.fire("scale", product)) return false;
  def.omod = omod;
  def.flags |= product.flags & Flag.clamp;
  swapResults(def, product, index);
  return true;
}

/** Swaps the results of `def` and `user`, which leaves `user` dead. */
function swapResults(def: Instr, user: Instr, index: number): void {
  const oldResult = def.defs[0];
  const result = user.defs[0];
  def.defs[0] = result;
  result.def = def;
  user.defs[0] = oldResult;
  user.srcs[index] = UNDEF;
  oldResult.def = user;
  oldResult.uses = 0;
}
