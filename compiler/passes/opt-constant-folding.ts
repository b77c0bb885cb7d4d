/** Folds ALU instructions with constant sources, and intrinsics whose result a constant source determines. */
import { CONTROL_FLOW } from "../analysis/metadata.ts";
import type { PassContext } from "../driver/pass.ts";
import { attributes, createTexAttributes } from "../ir/attributes.ts";
import { Builder } from "../ir/builder.ts";
import { removeInstr, replaceInstr, setSources } from "../ir/edit.ts";
import { foldAlu, hasConstantSources } from "../ir/evaluate.ts";
import { type Def, type IntrinsicInstr, isDef, type TexInstr } from "../ir/instr.ts";
import { intrinsics } from "../ir/intrinsics.ts";
import { encodeInt } from "../ir/numbers.ts";
import { constantBits, constInt, constUint, isDerivative } from "../ir/query.ts";
import type { FunctionImpl } from "../ir/shader.ts";
import { listComponents } from "../ir/src.ts";
import { forEachFunction, nirPass } from "./define.ts";

export const optConstantFolding = nirPass({
  name: "opt_constant_folding",
  summary: "Evaluates instructions whose sources are constants",
  preserves: CONTROL_FLOW,
  run: (shader, ctx) => forEachFunction(shader, (impl) => foldFunction(impl, ctx)),
});

/** This pass runs often and rarely makes progress, so an explicit loop avoids the cost of visitor calls. */
function foldFunction(impl: FunctionImpl, ctx: PassContext): boolean {
  const b = new Builder(impl);
  let progress = false;
  for (let i = 0, blocks = impl.blocks; i < blocks.length; i++) {
    const block = blocks[i];
    for (let instr = block.first; instr !== null; instr = instr.next) {
      let folded: Def | boolean = false;
      if (instr.kind === "alu")
        folded = hasConstantSources(instr) && ctx.fire("alu", instr) && foldAlu(b.at(instr), instr);
      else if (instr.kind === "intrinsic") folded = foldIntrinsic(b, instr, ctx);
      else if (instr.kind === "tex") folded = foldTexture(instr, ctx);
      if (folded === false) continue;
      if (folded !== true && isDef(instr)) replaceInstr(instr, folded);
      progress = true;
    }
  }
  return progress;
}

function foldIntrinsic(b: Builder, instr: IntrinsicInstr, ctx: PassContext): Def | boolean {
  const op = instr.op;
  if (op === intrinsics.load_uniform) return foldUniformOffset(b, instr, ctx);
  const source = instr.srcs.length === 1 ? instr.srcs[0].def : null;
  if (source?.kind !== "const") return false;

  b.at(instr);
  if (op === intrinsics.terminate_if || op === intrinsics.demote_if) {
    if (!ctx.fire("discard", instr)) return false;
    if (source.values[0]) b.intrinsic(op === intrinsics.terminate_if ? intrinsics.terminate : intrinsics.demote);
    removeInstr(instr);
    return true;
  }
  if (isDerivative(op)) return ctx.fire("derivative", instr) && b.immZero(instr.numComponents, instr.bitSize);
  if (op === intrinsics.vote_any || op === intrinsics.vote_all || op === intrinsics.read_first_invocation) {
    return ctx.fire("subgroup", instr) && source;
  }
  if (op !== intrinsics.load_constant) return false;
  return ctx.fire("constant_data", instr) && readConstantData(b, instr, constUint(source));
}

/** Folds a constant offset into the base, so that CSE recognizes equal loads. */
function foldUniformOffset(b: Builder, load: IntrinsicInstr, ctx: PassContext): boolean {
  const offset = load.srcs[0].def;
  if (offset.kind !== "const" || offset.values[0] === 0) return false;
  const bytes = (load.numComponents * load.bitSize) / 8;
  if (constUint(offset) + bytes > load.attrs.range || !ctx.fire("offset", load)) return false;
  load.attrs = attributes({ base: load.attrs.base + constInt(offset), range: bytes }, load.attrs);
  load.srcs[0].set(b.at(load).immInt(0));
  return true;
}

function readConstantData(b: Builder, load: IntrinsicInstr, offset: number): Def {
  const bytes = load.bitSize / 8;
  const start = load.attrs.base + offset;
  const data = b.shader.constantData.subarray(start, load.attrs.base + load.attrs.range);
  if (data.length < bytes * load.numComponents) return b.undef(load.numComponents, load.bitSize);
  const values = Array.from({ length: load.numComponents }, (_, component) => {
    const littleEndian = data.subarray(component * bytes, (component + 1) * bytes);
    const value = littleEndian.reduceRight((bits, byte) => (bits << 8n) | BigInt(byte), 0n);
    return encodeInt(value, load.bitSize);
  });
  return b.immBits(values, load.bitSize);
}

function isZero(def: Def): boolean {
  return listComponents(def.numComponents).every((component) => constantBits(def, component) === 0);
}

/** Removes a zero bias or offset, and folds a constant array index into the texture or sampler index. */
function foldTexture(tex: TexInstr, ctx: PassContext): boolean {
  let progress = false;
  for (let index = tex.srcs.length - 1; index >= 0; index--) {
    const def = tex.srcs[index].def;
    const type = tex.attrs.srcTypes[index];
    const isIndex = def.kind === "const" && (type === "texture_offset" || type === "sampler_offset");
    const isRedundant = (type === "offset" || type === "bias") && isZero(def);
    if (!(isIndex || isRedundant) || !ctx.fire("texture", tex)) continue;

    const key = type === "texture_offset" ? "textureIndex" : "samplerIndex";
    const folded = isIndex ? { [key]: tex.attrs[key] + constUint(def) } : {};
    tex.attrs = createTexAttributes({ ...folded, srcTypes: tex.attrs.srcTypes.toSpliced(index, 1) }, tex.attrs);
    const sources = tex.srcs.toSpliced(index, 1).map((src) => src.def);
    setSources(tex, sources);
    if (type === "bias" && tex.op === "txb") tex.op = "tex";
    progress = true;
  }
  return progress;
}
