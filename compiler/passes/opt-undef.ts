/**
 * Simplifies the uses of undefined values:
 *
 *     bcsel c, x, undef      =>   x
 *     vec2 undef, undef      =>   undef
 *     a store of undef       =>   that component is not written
 */
import { CONTROL_FLOW } from "../analysis/metadata.ts";
import type { PassContext } from "../driver/pass.ts";
import { attributes } from "../ir/attributes.ts";
import type { Builder } from "../ir/builder.ts";
import { removeInstr } from "../ir/edit.ts";
import type { AluInstr, Def, IntrinsicInstr } from "../ir/instr.ts";
import { ops } from "../ir/ops/index.ts";
import { chaseScalar, getStoreValueSrc } from "../ir/query.ts";
import type { FunctionImpl } from "../ir/shader.ts";
import { Access } from "../ir/variable.ts";
import { nirPass, rewriteInstrs } from "./define.ts";

export const optUndef = nirPass({
  name: "opt_undef",
  summary: "Simplifies selects, vectors and stores of undefined values",
  preserves: CONTROL_FLOW,
  run: (shader, ctx) =>
    shader.functions.some(hasUndef) &&
    rewriteInstrs(shader, ctx, "any", (b, instr) => {
      if (instr.kind === "intrinsic") return instr.attrs.writeMask !== 0 && trimStore(instr, ctx);
      return instr.kind === "alu" && simplifyAlu(b, instr, ctx);
    }),
});

function hasUndef(impl: FunctionImpl): boolean {
  for (let i = 0, blocks = impl.blocks; i < blocks.length; i++) {
    const block = blocks[i];
    for (let instr = block.first; instr !== null; instr = instr.next) {
      if (instr.kind === "undef") return true;
    }
  }
  return false;
}

function simplifyAlu(b: Builder, alu: AluInstr, ctx: PassContext): Def | false {
  const { op, srcs } = alu;
  if (op === ops.bcsel) {
    const definedSrc = srcs[1].def.kind === "undef" ? srcs[2] : srcs[2].def.kind === "undef" ? srcs[1] : null;
    return definedSrc !== null && ctx.fire("select", alu) && b.movAlu(definedSrc, alu.numComponents);
  }
  if ((op !== ops.mov && !op.isVec) || srcs.some((src) => src.def.kind !== "undef")) return false;
  return ctx.fire("vector", alu) && b.undef(alu.numComponents, alu.bitSize);
}

function trimStore(store: IntrinsicInstr, ctx: PassContext): boolean {
  const value = getStoreValueSrc(store).def;
  let writeMask = store.attrs.writeMask;
  for (let component = 0; component < value.numComponents; component++) {
    if (chaseScalar(value, component).def.kind === "undef") writeMask &= ~(1 << component);
  }
  if (writeMask === store.attrs.writeMask || store.attrs.access & Access.volatile || !ctx.fire("store", store))
    return false;
  if (writeMask === 0) removeInstr(store);
  else store.attrs = attributes({ writeMask }, store.attrs);
  return true;
}
