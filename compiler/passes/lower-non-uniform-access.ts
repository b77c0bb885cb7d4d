/**
 * The hardware uses one descriptor for all lanes. An access whose texture, image or buffer index is divergent is
 * wrapped in a waterfall loop, which handles one index value per iteration:
 *
 *   y = tex[i](uv)      =>      loop { first = read_first_invocation(i); if first == i { y = tex[first](uv); break } }
 *
 * An iteration may cover only part of a quad, so an implicit LOD becomes gradients computed before the loop. Run this
 * pass last: hoisting the access out of its loop would undo the lowering.
 */
import { divergence } from "../analysis/divergence.ts";
import { countCoordComponents } from "../ir/attributes.ts";
import { Builder } from "../ir/builder.ts";
import { afterInstr } from "../ir/cursor.ts";
import { moveInstr } from "../ir/edit.ts";
import type { Def, Instr, TexInstr } from "../ir/instr.ts";
import { type IntrinsicOp, intrinsics } from "../ir/intrinsics.ts";
import { texSource } from "../ir/query.ts";
import type { Src } from "../ir/src.ts";
import { forEachFunction, nirPass } from "./define.ts";
import { setTexSource } from "./lower-tex.ts";

export const lowerNonUniformAccess = nirPass({
  name: "lower_non_uniform_access",
  summary: "Wraps each texture, image or buffer access that has a divergent index in a waterfall loop",
  requiresLazily: ["divergence"],
  essential: true,
  run: (shader, ctx) =>
    forEachFunction(shader, (impl) => {
      const indexedAccesses: Instr[] = [];
      for (const block of impl.blocks) {
        for (let instr = block.first; instr !== null; instr = instr.next)
          if (hasVariableIndex(instr)) indexedAccesses.push(instr);
      }
      if (indexedAccesses.length === 0) return false;
      divergence.of(impl);
      const divergentAccesses = indexedAccesses.filter(
        (instr) => getIndexSources(instr).some(({ def }) => def.divergent) && ctx.fire("loop", instr),
      );
      for (const instr of divergentAccesses) {
        const b = new Builder(impl).at(instr);
        if (instr.kind === "tex") makeGradientsExplicit(b, instr);
        emitWaterfallLoop(b, instr);
      }
      return divergentAccesses.length > 0;
    }),
});

function takesDescriptorIndex({ storage }: IntrinsicOp): boolean {
  return storage === "ubo" || storage === "ssbo" || storage === "image";
}

function hasVariableIndex(instr: Instr): boolean {
  if (instr.kind !== "tex" && (instr.kind !== "intrinsic" || !takesDescriptorIndex(instr.op))) return false;
  // In a driver's final NIR the source is a whole descriptor (a vector), not an index.
  return getIndexSources(instr).some(({ def }) => def.kind !== "const" && def.numComponents === 1);
}

function getIndexSources(instr: Instr): Src[] {
  if (instr.kind === "intrinsic") return [instr.srcs[instr.op === intrinsics.store_ssbo ? 1 : 0]];
  if (instr.kind !== "tex") return [];
  return [texSource(instr, "texture_offset"), texSource(instr, "sampler_offset")].filter((src) => src !== undefined);
}

function makeGradientsExplicit(b: Builder, tex: TexInstr): void {
  const coordinate = texSource(tex, "coord")?.def;
  if ((tex.op !== "tex" && tex.op !== "txb") || coordinate === undefined) return;
  const bias = texSource(tex, "bias")?.def;
  const scale = bias === undefined ? null : b.fexp2(bias);
  for (const direction of ["ddx", "ddy"] as const) {
    const derivatives = Array.from({ length: countCoordComponents(tex.attrs.dim) }, (_, axis): Def => {
      const derivative = b.intrinsic(intrinsics[`${direction}_coarse`], [b.channel(coordinate, axis)]);
      return scale === null ? derivative : b.fmul(derivative, scale);
    });
    setTexSource(tex, direction, b.vec(derivatives));
  }
  setTexSource(tex, "bias", null);
  tex.op = "txd";
}

function emitWaterfallLoop(b: Builder, access: Instr): void {
  const indices = getIndexSources(access).filter((src) => src.def.divergent);
  b.pushLoop();
  const firstValues = new Map<Def, Def>();
  for (const { def } of indices) firstValues.getOrInsertComputed(def, () => b.readFirstInvocation(def));
  const matches = [...firstValues].map(([index, first]): Def => b.ieq(first, index));
  b.pushIf(matches.reduce((condition, match) => b.iand(condition, match)));
  moveInstr(b.cursor, access);
  b.cursor = afterInstr(access);
  for (const src of indices) src.set(firstValues.get(src.def) ?? src.def);
  b.jump("break");
  b.popIf();
  b.popLoop();
}
