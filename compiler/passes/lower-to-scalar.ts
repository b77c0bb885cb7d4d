/**
 * For scalar GPUs, splits each vector instruction into one instruction per component and a vec:
 *
 *     32x2 %2 = fadd %0, %1     =>     %3 = fadd %0.x, %1.x;  %4 = fadd %0.y, %1.y;  %2 = vec2 %3, %4
 */

import { CONTROL_FLOW } from "../analysis/metadata.ts";
import type { PassContext } from "../driver/pass.ts";
import { Builder } from "../ir/builder.ts";
import type { AluSource } from "../ir/builder-values.ts";
import { propagateCopy } from "../ir/copy-propagation.ts";
import { afterBlockBeforeJump, afterPhis } from "../ir/cursor.ts";
import { addPhiSource, replaceInstr } from "../ir/edit.ts";
import type { AluInstr, ConstInstr, Def, IntrinsicInstr, PhiInstr } from "../ir/instr.ts";
import { type AluOp, allOps, getVecOp, ops } from "../ir/ops/index.ts";
import { chaseScalar, componentsRead, isDerivative } from "../ir/query.ts";
import { SPLAT } from "../ir/src.ts";
import { VECTOR_SIZES } from "../ir/types.ts";
import { forEachFunction, nirPass, rewriteInstrs } from "./define.ts";

export const lowerAluToScalar = nirPass({
  name: "lower_alu_to_scalar",
  summary: "Splits vector ALU instructions, constants and derivatives into scalar ones",
  preserves: CONTROL_FLOW,
  essential: true,
  idempotent: true,
  run: (shader, ctx) =>
    rewriteInstrs(shader, ctx, "any", (b, instr) => {
      if (instr.kind === "alu") return splitAlu(b, instr, ctx);
      if (instr.numComponents <= 1 || getVecOp(instr.numComponents) === undefined) return false;
      if (instr.kind === "const") return ctx.fire("constant", instr) && scalarize(b, instr, emitConstantComponent);
      if (instr.kind !== "intrinsic" || !isDerivative(instr.op) || !ctx.fire("derivative", instr)) return false;
      return scalarize(b, instr, emitDerivativeComponent);
    }),
});

export const lowerPhisToScalar = nirPass({
  name: "lower_phis_to_scalar",
  summary: "Splits vector phis into scalar ones",
  preserves: CONTROL_FLOW,
  essential: true,
  idempotent: true,
  run: (shader, ctx) =>
    forEachFunction(shader, (impl) => {
      let b: Builder | null = null;
      for (const block of impl.blocks) {
        for (let phi = block.first; phi?.kind === "phi"; phi = phi.next) {
          if (phi.numComponents === 1 || getVecOp(phi.numComponents) === undefined || !ctx.fire("phi", phi)) continue;
          b ??= new Builder(impl);
          splitPhi(b, phi);
        }
      }
      return b !== null;
    }),
});

/** Selects one component of a source, chasing movs and vecs so that no later copy propagation is needed. */
function getScalarSource({ def, swizzle }: AluSource, component: number): AluSource {
  if (def.kind !== "alu") return { def, swizzle: SPLAT[swizzle[component]] };
  const scalar = chaseScalar(def, swizzle[component]);
  return { def: scalar.def, swizzle: SPLAT[scalar.component] };
}

type ComponentEmitter<T> = (b: Builder, vector: T, component: number) => Def;

/** Replaces `vector` with a vec of the scalars that `emit` returns. Unread components become undef. */
function scalarize<T extends Def>(b: Builder, vector: T, emit: ComponentEmitter<T>): true {
  const readMask = componentsRead(vector);
  const scalars = new Array<Def>(vector.numComponents);
  let undef: Def | null = null;
  for (let i = 0; i < vector.numComponents; i++) {
    const isRead = (readMask & (1 << i)) !== 0;
    if (!isRead) undef ??= b.undef(1, vector.bitSize);
    scalars[i] = isRead || undef === null ? emit(b, vector, i) : undef;
  }
  const vec = b.vec(scalars);
  replaceInstr(vector, vec);
  if (vec.kind === "alu") propagateCopy(vec);
  return true;
}

/** Indexed by op: the per-component op, and the op that combines the results. */
const reductions = allOps.map((): readonly [AluOp, AluOp] | null => null);
for (const size of VECTOR_SIZES) {
  reductions[ops[`fdot${size}`].index] = [ops.fmul, ops.fadd];
  reductions[ops[`ball_fequal${size}`].index] = [ops.feq, ops.iand];
  reductions[ops[`ball_iequal${size}`].index] = [ops.ieq, ops.iand];
  reductions[ops[`bany_fnequal${size}`].index] = [ops.fneu, ops.ior];
  reductions[ops[`bany_inequal${size}`].index] = [ops.ine, ops.ior];
}

function splitAlu(b: Builder, alu: AluInstr, ctx: PassContext): Def | boolean {
  const { op } = alu;
  if (op.output.components !== 0) {
    const reduction = reductions[op.index];
    return reduction !== null && ctx.fire("reduction", alu) && lowerReduction(b, alu, reduction);
  }
  if (alu.numComponents === 1 || op === ops.mov || getVecOp(alu.numComponents) === undefined || !ctx.fire("alu", alu))
    return false;
  return scalarize(b, alu, emitAluComponent);
}

function emitAluComponent(b: Builder, { op, srcs, bitSize }: AluInstr, component: number): Def {
  const sources = new Array<AluSource>(srcs.length);
  for (let i = 0; i < srcs.length; i++) sources[i] = getScalarSource(srcs[i], component);
  return b.rawAlu(op, sources, 1, bitSize);
}

function emitConstantComponent(b: Builder, { values, bitSize }: ConstInstr, i: number): Def {
  return b.immBits([values[i]], bitSize);
}

function emitDerivativeComponent(b: Builder, { op, srcs }: IntrinsicInstr, i: number): Def {
  return b.intrinsic(op, [b.movAlu(getScalarSource(srcs[0], i), 1)]);
}

function lowerReduction(b: Builder, alu: AluInstr, [componentOp, combineOp]: readonly [AluOp, AluOp]): Def {
  const emitPair = (i: number): Def =>
    b.rawAlu(componentOp, [getScalarSource(alu.srcs[0], i), getScalarSource(alu.srcs[1], i)], 1, alu.bitSize);
  let result = emitPair(0);
  for (let i = 1; i < alu.op.inputs[0].components; i++) result = b.alu(combineOp, result, emitPair(i));
  return result;
}

function splitPhi(b: Builder, phi: PhiInstr): void {
  const scalarPhis: Def[] = [];
  for (let i = 0; i < phi.numComponents; i++) {
    const scalarPhi = b.at(phi).phi(1, phi.bitSize);
    scalarPhis.push(scalarPhi);
    for (let j = 0, srcs = phi.srcs; j < srcs.length; j++) {
      const src = srcs[j];
      if (src.pred === null) continue;
      b.cursor = afterBlockBeforeJump(src.pred);
      const scalar = getScalarSource(src, i);
      addPhiSource(scalarPhi, src.pred, scalar.def.kind === "undef" ? b.undef(1, phi.bitSize) : b.movAlu(scalar, 1));
    }
  }
  b.cursor = afterPhis(phi.block);
  replaceInstr(phi, b.vec(scalarPhis));
}
