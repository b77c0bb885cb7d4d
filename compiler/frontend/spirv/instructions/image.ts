/** Sampling, fetches, queries and storage images. An image's value is its deref. */
import {
  type Attributes,
  countCoordComponents,
  countSizeComponents,
  type TexAttributes,
  type TexOp,
  type TexSrcType,
} from "../../../ir/attributes.ts";
import { derefVariable } from "../../../ir/deref.ts";
import type { Def, DerefInstr } from "../../../ir/instr.ts";
import { decodeInt } from "../../../ir/numbers.ts";
import { baseTypes, type Type } from "../../../ir/types.ts";
import { Access } from "../../../ir/variable.ts";
import { ImageOperands } from "../../../spirv/grammar.ts";
import type { Context, Handler, Handlers } from "../context.ts";
import { isComposite, TexelPointer, type Value } from "../values.ts";
import { getPointerAccess } from "./memory.ts";
import { requireStage } from "./stage.ts";

type Sources = Partial<Record<TexSrcType, Def>>;

const COHERENT_TEXEL =
  ImageOperands.MakeTexelAvailable | ImageOperands.MakeTexelVisible | ImageOperands.NonPrivateTexel;

interface Operands {
  readonly sources: Sources;
  readonly gatherOffsets: number[] | null;
  readonly access: number;
}

/** Reads the optional image operands, whose mask is operand `maskIndex`. */
function readImageOperands(ctx: Context, maskIndex: number): Operands {
  const { inst } = ctx;
  const mask = maskIndex < inst.operandCount ? inst.getWord(maskIndex) : 0;
  let operandIndex = maskIndex + 1;
  const readOperand = (bit: number): Def | undefined => (mask & bit ? ctx.getSrc(operandIndex++) : undefined);
  const { Bias, Lod, Grad, ConstOffset, Offset, ConstOffsets, Sample, MinLod, VolatileTexel } = ImageOperands;
  if (mask & ImageOperands.Offsets) inst.failUnsupported("non-constant gather offsets are not supported");
  const [bias, lod, ddx, ddy, offset] = [Bias, Lod, Grad, Grad, ConstOffset | Offset].map(readOperand);
  const gatherOffsets = mask & ConstOffsets ? getGatherOffsets(ctx, inst.getWord(operandIndex++)) : null;
  const sources = { bias, lod, ddx, ddy, offset, ms_index: readOperand(Sample), min_lod: readOperand(MinLod) };
  const access = (mask & COHERENT_TEXEL ? Access.coherent : 0) | (mask & VolatileTexel ? Access.volatile : 0);
  return { sources, gatherOffsets, access };
}

function getGatherOffsets(ctx: Context, id: number): number[] {
  const bits = ctx.constants.get(id)?.elements.flatMap(({ values }) => values);
  if (bits?.length !== 8) return ctx.fail("gather offsets must be four constant pairs");
  return bits.map((word) => Number(decodeInt(Number(word), 32)));
}

function asHandle(ctx: Context, value: Value, ...kinds: Type["kind"][]): DerefInstr {
  const isValid = !isComposite(value) && value.kind === "deref" && kinds.includes(value.type.kind);
  return isValid ? value : ctx.fail(`expected ${kinds[0] === "image" ? "a storage image" : `a ${kinds[0]}`}`);
}

/** The texture and the sampler of operand 0. For a combined image sampler, they are the same deref. */
function getSampledImage(ctx: Context): { texture_deref: DerefInstr; sampler_deref: DerefInstr } {
  const value = ctx.getValue(ctx.inst.getWord(0));
  const [texture, sampler] = isComposite(value) ? ctx.asElements(value, 2) : [value, value];
  return {
    texture_deref: asHandle(ctx, texture, "texture", "sampler"),
    sampler_deref: asHandle(ctx, sampler, "sampler", "bare_sampler"),
  };
}

/** A coordinate may have more components than its image needs. */
function getCoordinate(ctx: Context, { dim, isArrayed }: Type): Def {
  return ctx.b.trimVector(ctx.getSrc(1), countCoordComponents(dim) + Number(isArrayed));
}

function toValueType({ base, bitSize }: Type): Attributes["valueType"] {
  return `${baseTypes[base].kind}${bitSize}` as Attributes["valueType"];
}

/** Emits a texture instruction, and converts its result to the SPIR-V result type. */
function emitTex(ctx: Context, op: TexOp, sources: Sources, options: Partial<TexAttributes> = {}): Def {
  const { b, inst, resultType } = ctx;
  const result = b.tex(op, sources, { ...options, nonUniform: ctx.nonUniform.has(inst.getWord(0)) });
  const { kind } = baseTypes[resultType.base];
  return b.convert(b.trimVector(result, resultType.components), kind, kind, resultType.bitSize);
}

function sample({ hasReference = false, isProjected = false } = {}): Handler {
  return (ctx, inst) => {
    const { b } = ctx;
    const derefs = getSampledImage(ctx);
    const { type } = derefs.texture_deref;
    const coord = getCoordinate(ctx, type);
    const projector = isProjected ? b.channel(ctx.getSrc(1), coord.numComponents) : undefined;
    const comparator = hasReference ? ctx.getSrc(2) : undefined;
    const { sources } = readImageOperands(ctx, hasReference ? 3 : 2);
    const op = sources.ddx ? "txd" : sources.lod ? "txl" : sources.bias ? "txb" : "tex";
    if (ctx.shader.stage !== "fragment" && (op === "tex" || op === "txb")) {
      inst.fail("only a fragment shader can sample without a level of detail");
    }
    return emitTex(ctx, op, { ...derefs, coord, projector, comparator, ...sources });
  };
}

function gather(hasReference: boolean): Handler {
  return (ctx, inst) => {
    const derefs = getSampledImage(ctx);
    const coord = getCoordinate(ctx, derefs.texture_deref.type);
    const comparator = hasReference ? ctx.getSrc(2) : undefined;
    const component = hasReference ? 0 : ctx.getInteger(inst.getWord(2));
    if (component > 3) inst.fail(`a texel has no component ${component}`);
    const { sources, gatherOffsets } = readImageOperands(ctx, 3);
    return emitTex(ctx, "tg4", { ...derefs, coord, comparator, ...sources }, { component, gatherOffsets });
  };
}

function emitFetch(ctx: Context, texture: DerefInstr, coord: Def): Def {
  const { sources } = readImageOperands(ctx, 2);
  const { dim } = texture.type;
  if (dim === "MS" && sources.ms_index === undefined) ctx.fail("a multisampled image needs a Sample operand");
  const lod = dim === "MS" || dim === "Buf" ? undefined : (sources.lod ?? ctx.b.immInt(0));
  return emitTex(ctx, dim === "MS" ? "txf_ms" : "txf", { texture_deref: texture, coord, ...sources, lod });
}

/** The const indices that all storage image intrinsics have. */
export function getImageAttributes(ctx: Context, image: DerefInstr, access = 0): Partial<Attributes> {
  return {
    imageDim: image.type.dim,
    imageArray: image.type.isArrayed,
    format: derefVariable(image)?.format ?? "none",
    access: access | getPointerAccess(ctx, ctx.inst.getWord(0), image),
  };
}

function getImage(ctx: Context): DerefInstr {
  return asHandle(ctx, ctx.getValue(ctx.inst.getWord(0)), "texture", "sampler", "image");
}

/** A storage image's coordinate has four components. A cube array's third component is 6 * layer + face. */
function getTexelCoord(ctx: Context, { dim, isArrayed }: Type): Def {
  const { b } = ctx;
  const componentCount = dim === "Cube" ? 3 : countCoordComponents(dim) + Number(isArrayed);
  return b.padVector(b.convert(b.trimVector(ctx.getSrc(1), componentCount), "int", "int", 32), 4);
}

const querySize: Handler = (ctx, inst) => {
  const image = getImage(ctx);
  const { dim, isArrayed, kind } = image.type;
  const lod = inst.operandCount > 1 ? ctx.getSrc(1) : ctx.b.immInt(0);
  if (kind !== "image") return emitTex(ctx, "txs", { texture_deref: image, lod });
  const components = countSizeComponents(dim, isArrayed);
  return ctx.b.imageDerefSize(image, lod, { ...getImageAttributes(ctx, image), components });
};

export const imageHandlers: Handlers = {
  SampledImage(ctx, inst) {
    ctx.inheritNonUniform(inst.getWord(0));
    ctx.inheritNonUniform(inst.getWord(1));
    return [ctx.getSrc(0), ctx.getSrc(1)];
  },
  Image(ctx, inst) {
    ctx.inheritNonUniform(inst.getWord(0));
    return getSampledImage(ctx).texture_deref;
  },
  ImageSampleImplicitLod: sample(),
  ImageSampleExplicitLod: sample(),
  ImageSampleDrefImplicitLod: sample({ hasReference: true }),
  ImageSampleDrefExplicitLod: sample({ hasReference: true }),
  ImageSampleProjImplicitLod: sample({ isProjected: true }),
  ImageSampleProjExplicitLod: sample({ isProjected: true }),
  ImageSampleProjDrefImplicitLod: sample({ hasReference: true, isProjected: true }),
  ImageSampleProjDrefExplicitLod: sample({ hasReference: true, isProjected: true }),
  ImageGather: gather(false),
  ImageDrefGather: gather(true),
  ImageFetch(ctx, inst) {
    const texture = asHandle(ctx, ctx.getValue(inst.getWord(0)), "texture", "sampler");
    return emitFetch(ctx, texture, getCoordinate(ctx, texture.type));
  },
  ImageQuerySize: querySize,
  ImageQuerySizeLod: querySize,
  ImageQueryLevels: (ctx, inst) =>
    emitTex(ctx, "query_levels", { texture_deref: asHandle(ctx, ctx.getValue(inst.getWord(0)), "texture", "sampler") }),
  ImageQueryLod: requireStage("fragment", (ctx) => {
    const derefs = getSampledImage(ctx);
    const coord = ctx.b.trimVector(ctx.getSrc(1), countCoordComponents(derefs.texture_deref.type.dim));
    return emitTex(ctx, "lod", { ...derefs, coord });
  }),
  ImageQuerySamples(ctx) {
    const image = getImage(ctx);
    if (image.type.kind !== "image") return emitTex(ctx, "texture_samples", { texture_deref: image });
    return ctx.b.imageDerefSamples(image, getImageAttributes(ctx, image));
  },
  ImageRead(ctx, inst) {
    const { b, resultType } = ctx;
    if (ctx.getValueType(inst.getWord(0)).isSubpass && ctx.shader.stage === "fragment") {
      const pixel = b.f2i32(b.trimVector(b.loadFragCoord(), 2));
      return emitFetch(ctx, getImage(ctx), b.iadd(pixel, b.trimVector(ctx.getSrc(1), 2)));
    }
    const image = asHandle(ctx, ctx.getValue(inst.getWord(0)), "image");
    const { sources, access } = readImageOperands(ctx, 2);
    const attrs = { ...getImageAttributes(ctx, image, access), valueType: toValueType(resultType) };
    const [coord, sampleId] = [getTexelCoord(ctx, image.type), sources.ms_index ?? b.undef()];
    const options = { ...attrs, components: 4, bits: resultType.bitSize };
    const texel = b.imageDerefLoad(image, coord, sampleId, sources.lod ?? b.immInt(0), options);
    return b.trimVector(texel, resultType.components);
  },
  ImageWrite(ctx, inst) {
    const { b } = ctx;
    const image = asHandle(ctx, ctx.getValue(inst.getWord(0)), "image");
    const { sources, access } = readImageOperands(ctx, 3);
    const texel = b.padVector(ctx.getSrc(2), 4);
    const valueType = toValueType(ctx.getValueType(inst.getWord(2)).nir);
    const options = { ...getImageAttributes(ctx, image, access), valueType };
    const coord = getTexelCoord(ctx, image.type);
    b.imageDerefStore(image, coord, sources.ms_index ?? b.undef(), texel, sources.lod ?? b.immInt(0), options);
  },
  ImageTexelPointer(ctx, inst) {
    ctx.inheritAccess(inst.getWord(0));
    const image = asHandle(ctx, ctx.getDeref(inst.getWord(0)), "image");
    return new TexelPointer(image, getTexelCoord(ctx, image.type), ctx.getSrc(2));
  },
};
