/** Lowers the texture instruction features that the sampler hardware lacks. */
import { CONTROL_FLOW } from "../analysis/metadata.ts";
import { countCoordComponents, createTexAttributes, type TexSrcType } from "../ir/attributes.ts";
import type { Builder } from "../ir/builder.ts";
import { cloneInstr } from "../ir/clone.ts";
import { setSources } from "../ir/edit.ts";
import { IrError } from "../ir/errors.ts";
import type { Def, TexInstr } from "../ir/instr.ts";
import { hasImplicitDerivatives, texSource } from "../ir/query.ts";
import { nirPass, rewriteInstrs } from "./define.ts";

export interface LowerTexOptions {
  /** Whether gradients become an explicit LOD on cube maps, in shadow lookups, and where there is a minimum LOD. */
  readonly txdCubeMap: boolean;
  readonly txdShadow: boolean;
  readonly txdClamp: boolean;
  /** Whether a rectangle texture's texel offset is added to its coordinate. */
  readonly rectOffset: boolean;
}

export const lowerTex = nirPass<LowerTexOptions>({
  name: "lower_tex",
  summary:
    "Lowers projectors, texel offsets, four-offset gathers, gradients, LOD clamps, and implicit LOD outside fragment shaders",
  options: { txdCubeMap: false, txdShadow: false, txdClamp: false, rectOffset: false },
  preserves: CONTROL_FLOW,
  essential: true,
  idempotent: true,
  run: (shader, ctx) =>
    rewriteInstrs(shader, ctx, "tex", (b, tex) => {
      let progress = false;
      const projector = texSource(tex, "projector");
      if (projector !== undefined && ctx.fire("projector", tex)) {
        lowerProjector(b, tex, projector.def);
        progress = true;
      }
      const offset = tex.op === "txf" ? texSource(tex, "offset") : undefined;
      if (offset !== undefined && ctx.fire("fetch_offset", tex)) {
        transformCoordinate(b, tex, (position) => b.iadd(position, offset.def));
        setTexSource(tex, "offset", null);
        progress = true;
      }
      const lowersRectOffset = ctx.options.rectOffset && tex.attrs.dim === "Rect" && tex.op !== "txf";
      if (lowersRectOffset && texSource(tex, "offset") !== undefined && ctx.fire("rect_offset", tex)) {
        addRectOffset(b, tex);
        progress = true;
      }
      if (tex.op === "txd" && needsGradientLowering(tex, ctx.options) && ctx.fire("gradients", tex)) {
        lowerGradients(b, tex);
        progress = true;
      }
      if ((tex.op === "tex" || tex.op === "txb") && shader.stage !== "fragment" && ctx.fire("implicit_lod", tex)) {
        setTexSource(tex, "lod", texSource(tex, "bias")?.def ?? b.immFloat(0));
        setTexSource(tex, "bias", null);
        tex.op = "txl";
        progress = true;
      }
      const minLod = hasImplicitDerivatives(tex) || tex.op === "txl" ? texSource(tex, "min_lod") : undefined;
      if (minLod !== undefined && ctx.fire("min_lod", tex)) {
        lowerMinLod(b, tex, minLod.def);
        progress = true;
      }
      const offsets = tex.attrs.gatherOffsets;
      return offsets !== null && ctx.fire("gather_offsets", tex)
        ? lowerGatherOffsets(b, tex, offsets, lowersRectOffset)
        : progress;
    }),
});

/** Adds, replaces or (with null) removes a texture instruction's source of one type. */
export function setTexSource(tex: TexInstr, type: TexSrcType, def: Def | null): void {
  const sources = new Map(tex.attrs.srcTypes.map((srcType, index) => [srcType, tex.srcs[index].def]));
  if (def === null) sources.delete(type);
  else sources.set(type, def);
  tex.attrs = createTexAttributes({ srcTypes: [...sources.keys()] }, tex.attrs);
  setSources(tex, [...sources.values()]);
}

/** Applies `transform` to the coordinate's spatial components. The array layer is unchanged. */
function transformCoordinate(b: Builder, tex: TexInstr, transform: (position: Def) => Def): void {
  const coord = texSource(tex, "coord");
  if (coord === undefined) return;
  const oldCoord = coord.def;
  const size = countCoordComponents(tex.attrs.dim);
  const def = transform(b.trimVector(oldCoord, size));
  const scalars = Array.from({ length: oldCoord.numComponents }, (_, component) => ({
    def: component < size ? def : oldCoord,
    component,
  }));
  coord.set(oldCoord.numComponents === size ? def : b.vecScalars(scalars));
}

function lowerProjector(b: Builder, tex: TexInstr, projector: Def): void {
  const scale = b.frcp(projector);
  transformCoordinate(b, tex, (position) => b.fmul(position, scale));
  const comparator = texSource(tex, "comparator");
  comparator?.set(b.fmul(comparator.def, scale));
  setTexSource(tex, "projector", null);
}

function getSourceDef(tex: TexInstr, type: TexSrcType): Def {
  const source = texSource(tex, type);
  if (source === undefined) throw new IrError(`Invalid ${tex.op} instruction: it has no ${type} source`);
  return source.def;
}

/** A rectangle texture's coordinates are in texels, as its offset is. */
function addRectOffset(b: Builder, tex: TexInstr): void {
  transformCoordinate(b, tex, (position) => b.fadd(position, b.i2f32(getSourceDef(tex, "offset"))));
  setTexSource(tex, "offset", null);
}

function needsGradientLowering(tex: TexInstr, { txdCubeMap, txdShadow, txdClamp }: LowerTexOptions): boolean {
  const { dim, isShadow } = tex.attrs;
  if ((txdCubeMap && dim === "Cube") || (txdShadow && isShadow)) return true;
  return txdClamp && texSource(tex, "min_lod") !== undefined;
}

/** txd => txl, with lod = log2(max(|ddx|, |ddy|)) for gradients in texels (OpenGL 4.6, section 8.14.1). */
function lowerGradients(b: Builder, tex: TexInstr): void {
  const { dim } = tex.attrs;
  let gradients = [getSourceDef(tex, "ddx"), getSourceDef(tex, "ddy")];
  if (dim === "Cube") gradients = projectCubeGradients(b, b.trimVector(getSourceDef(tex, "coord"), 3), gradients);
  if (dim !== "Rect") {
    const texture_deref = texSource(tex, "texture_deref")?.def;
    const texture_offset = texSource(tex, "texture_offset")?.def;
    const sources = { texture_deref, texture_offset, lod: b.immInt(0) };
    const size = b.tex("txs", sources, { ...tex.attrs, isShadow: false, destType: "int32" });
    const scale = b.i2f32(b.trimVector(size, dim === "Cube" ? 1 : countCoordComponents(dim)));
    gradients = gradients.map((gradient) => b.fmul(gradient, scale));
  }
  const [squaredX, squaredY] = gradients.map((gradient) => b.fdot(gradient, gradient));
  setTexSource(tex, "lod", b.fmul(b.flog2(b.fmax(squaredX, squaredY)), b.immFloat(0.5)));
  setTexSource(tex, "ddx", null);
  setTexSource(tex, "ddy", null);
  tex.op = "txl";
}

/**
 * The gradients of the face coordinates P / 2m, where m is the major component of the direction P. By the quotient
 * rule each is (dP - P * dm / m) / 2m. Its major component is 0, so its length needs no selection of the face's axes.
 */
function projectCubeGradients(b: Builder, direction: Def, gradients: Def[]): Def[] {
  const [x, y, z] = [0, 1, 2].map((axis) => b.fabs(b.channel(direction, axis)));
  const [isMajorZ, isMajorY] = [b.fge(z, b.fmax(x, y)), b.fge(y, x)];
  const selectMajor = (vector: Def): Def =>
    b.bcsel(isMajorZ, b.channel(vector, 2), b.bcsel(isMajorY, b.channel(vector, 1), b.channel(vector, 0)));
  const inverse = b.frcp(selectMajor(direction));
  const halfInverse = b.fmul(inverse, b.immFloat(0.5));
  return gradients.map((gradient) => {
    const radial = b.fmul(direction, b.fmul(selectMajor(gradient), inverse));
    return b.fmul(b.fsub(gradient, radial), halfInverse);
  });
}

function lowerMinLod(b: Builder, tex: TexInstr, minLod: Def): void {
  let lod = texSource(tex, "lod")?.def;
  if (lod === undefined) {
    const coord = texSource(tex, "coord")?.def;
    const sources = {
      coord: coord && b.trimVector(coord, countCoordComponents(tex.attrs.dim)),
      texture_offset: texSource(tex, "texture_offset")?.def,
      sampler_offset: texSource(tex, "sampler_offset")?.def,
    };
    const query = b.tex("lod", sources, { ...tex.attrs, isShadow: false, destType: "float32" });
    lod = b.fadd(b.channel(query, 1), texSource(tex, "bias")?.def ?? b.immFloat(0));
  }
  setTexSource(tex, "lod", b.fmax(lod, minLod));
  setTexSource(tex, "bias", null);
  setTexSource(tex, "min_lod", null);
  tex.op = "txl";
}

/** Emits one gather per offset. Component 3 of a gather is the texel at that gather's offset. */
function lowerGatherOffsets(b: Builder, tex: TexInstr, offsets: readonly number[], lowersRectOffset: boolean): Def {
  const coord = getSourceDef(tex, "coord");
  const texels = [0, 1, 2, 3].map((index) => {
    setTexSource(tex, "coord", coord);
    setTexSource(tex, "offset", b.immIvec(offsets[2 * index], offsets[2 * index + 1]));
    if (lowersRectOffset) addRectOffset(b, tex);
    const gather = b.insert(cloneInstr(tex));
    gather.attrs = createTexAttributes({ gatherOffsets: null }, gather.attrs);
    return { def: gather, component: 3 };
  });
  return b.vecScalars(texels);
}
