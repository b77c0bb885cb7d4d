/**
 * The texture functions. Their thousands of signatures are not tabulated: each is derived on first use from the
 * function name, which encodes the features, and the sampler type, which gives the operand sizes.
 */
import { countCoordComponents, countSizeComponents, type TexOp, type TexSrcType } from "../../../ir/attributes.ts";
import type { Builder } from "../../../ir/builder.ts";
import { derefVariable } from "../../../ir/deref.ts";
import type { Def, DerefInstr } from "../../../ir/instr.ts";
import { IDENTITY } from "../../../ir/src.ts";
import { getArrayType, getVectorType, type SamplerDim, type Type, types } from "../../../ir/types.ts";
import { createConstant } from "../check/fold.ts";
import type { Expression } from "../check/tree.ts";
import type { Unit } from "../check/unit.ts";
import { since } from "../language.ts";
import { createVectorConstant, type Expander, isMatrix, type Value } from "../value.ts";
import { type BuiltInParameter, FRAGMENT, input, type Overload, overload, type Traits } from "./overload.ts";

type Sources = Partial<Record<TexSrcType, Def>>;

/** A parameter after the coordinate, and the source or attribute that it becomes. */
type Operand = readonly [role: TexSrcType | "component" | "offsets", parameter: BuiltInParameter];

/** The features encoded in a function name. */
interface Features {
  readonly projects: boolean;
  readonly level: "" | "Lod" | "Grad";
  readonly hasOffset: boolean;
  /** True for legacy functions such as `shadow2D`, which return a vec4 even for a shadow sampler. */
  readonly isLegacy: boolean;
  readonly since: string;
}

const V130 = "130 300es";
const SHADER4 = "EXT_gpu_shader4";
const GATHER = "400 310es ARB_texture_gather ARB_gpu_shader5";
const FULL_GATHER = "400 310es ARB_gpu_shader5";
const LEGACY_SHAPE = "(1D|2D|3D|Cube|2DRect|1DArray|2DArray|Buffer)";
const LOOKUP = new RegExp(`^(texture|shadow)${LEGACY_SHAPE}?(Proj)?(Lod|Grad)?(Offset)?(ARB|EXT)?$`);
const FETCH = new RegExp(`^texelFetch${LEGACY_SHAPE}?(Offset)?$`);
const SIZE = new RegExp(`^textureSize${LEGACY_SHAPE}?$`);
const LEGACY_DIMENSIONS: Partial<Record<SamplerDim, string>> = { Rect: "2DRect", Buf: "Buffer", External: "2D" };

export function createTextureOverloads(name: string, sampler: Type): Overload[] {
  const fetch = FETCH.exec(name);
  if (fetch)
    return matchesShape(fetch[1], sampler)
      ? createFetchOverloads(sampler, Boolean(fetch[2]), fetch[1] ? SHADER4 : V130)
      : [];
  if (name === "subpassLoad") return createSubpassOverloads(sampler);
  const size = SIZE.exec(name);
  if (size) return matchesShape(size[1], sampler) ? [createSizeQuery(sampler, size[1] ? SHADER4 : V130)] : [];
  if (name === "textureQueryLevels" && hasLevels(sampler)) {
    return [createTex(sampler, "query_levels", types.int, [], { since: "430 ARB_texture_query_levels" })];
  }
  if (name === "textureSamples" && sampler.dim === "MS") {
    return [createTex(sampler, "texture_samples", types.int, [], { since: "450 ARB_shader_texture_image_samples" })];
  }
  if (sampler.kind !== "sampler" || sampler.dim === "MS" || sampler.dim === "Buf") return [];
  if (name.startsWith("textureGather")) return createGatherOverloads(sampler, name.slice("textureGather".length));
  if ((name === "textureQueryLod" || name === "textureQueryLOD") && hasLevels(sampler)) {
    const since = name.endsWith("LOD") ? "ARB_texture_query_lod" : "400 ARB_texture_query_lod";
    const traits = { since, stages: FRAGMENT };
    return [createTex(sampler, "lod", types.vec2, [["coord", floatInput(countCoordComponents(sampler.dim))]], traits)];
  }
  const features = parseFeatures(name, sampler);
  return features === undefined ? [] : createSampleOverloads(sampler, features);
}

/** Whether the `shape` in a legacy function name matches the sampler. Newer names have no shape. */
function matchesShape(shape: string | undefined, { dim, isArrayed }: Type): boolean {
  return shape === undefined || shape === `${LEGACY_DIMENSIONS[dim] ?? dim}${isArrayed ? "Array" : ""}`;
}

function parseFeatures(name: string, sampler: Type): Features | undefined {
  const match = LOOKUP.exec(name);
  if (match === null) return undefined;
  const [, stem, shape, projects, level = "", offset, vendor] = match;
  const isLegacy = shape !== undefined;
  if (
    isLegacy ? !matchesShape(shape, sampler) || (stem === "shadow") !== sampler.isShadow : stem === "shadow" || vendor
  )
    return undefined;

  let since = isLegacy ? "110 100-300es" : V130;
  if (vendor === "ARB") since = level === "Grad" ? "ARB_shader_texture_lod" : "";
  else if (vendor === "EXT") since = sampler.isShadow ? "EXT_shadow_samplers" : level && "EXT_shader_texture_lod";
  else if (isLegacy && (offset || level === "Grad" || sampler.base !== "float" || name.startsWith("shadowCube")))
    since = SHADER4;
  const flags = { projects: Boolean(projects), hasOffset: Boolean(offset), isLegacy: isLegacy && vendor !== "EXT" };
  return { ...flags, level: level as Features["level"], since };
}

function hasLevels({ dim }: Type): boolean {
  return dim !== "Rect" && dim !== "Buf" && dim !== "MS";
}

function floatInput(count: number): BuiltInParameter {
  return input(getVectorType("float", count));
}

function getCoordSize({ dim, isArrayed }: Type): number {
  return countCoordComponents(dim) + Number(isArrayed);
}

function createOffsetOperand({ dim }: Type): Operand {
  return ["offset", input(getVectorType("int", countCoordComponents(dim)), "constant")];
}

/** Creates the overloads of `texture` and its Proj, Lod, Grad and Offset forms. */
function createSampleOverloads(sampler: Type, features: Features): Overload[] {
  const { projects, level, hasOffset } = features;
  const { dim, isArrayed, isShadow } = sampler;
  if (projects && (isArrayed || dim === "Cube")) return [];
  if ((hasOffset && dim === "Cube") || (level === "Lod" && dim === "Rect")) return [];

  // The comparator follows the coordinate, in z at the earliest; a fifth component is a separate parameter.
  const size = getCoordSize(sampler);
  const packedSize = isShadow ? Math.max(size, 2) + 1 : size;
  const operands: Operand[] = packedSize > 4 ? [["comparator", floatInput(1)]] : [];
  if (level === "Lod") operands.push(["lod", floatInput(1)]);
  if (level === "Grad")
    operands.push(["ddx", floatInput(countCoordComponents(dim))], ["ddy", floatInput(countCoordComponents(dim))]);
  if (hasOffset) operands.push(createOffsetOperand(sampler));

  const result = isShadow && !features.isLegacy ? types.float : getVectorType(sampler.base, 4);
  const op = level === "Lod" ? "txl" : level === "Grad" ? "txd" : "tex";
  const traits = { since: features.since };
  const widths = projects ? new Set([packedSize + 1, 4]) : [Math.min(packedSize, 4)];
  return [...widths].flatMap((width) => {
    const unpack = (b: Builder, sources: Sources, vector: Def): void => {
      sources.coord = b.swizzle(vector, IDENTITY.slice(0, size));
      if (projects) sources.projector = b.channel(vector, width - 1);
      if (isShadow && packedSize <= 4) sources.comparator = b.channel(vector, packedSize - 1);
    };
    const baseOperands: Operand[] = [["coord", floatInput(width)], ...operands];
    const base = createTex(sampler, op, result, baseOperands, traits, unpack);
    if (op !== "tex" || dim === "Rect") return [base];
    const biased: Operand[] = [...baseOperands, ["bias", floatInput(1)]];
    return [base, createTex(sampler, "txb", result, biased, { ...traits, stages: FRAGMENT }, unpack)];
  });
}

function createFetchOverloads(sampler: Type, hasOffset: boolean, since: string): Overload[] {
  const { dim } = sampler;
  if (sampler.isShadow || dim === "Cube" || (hasOffset && (dim === "MS" || dim === "Buf"))) return [];
  const operands: Operand[] = [["coord", input(getVectorType("int", getCoordSize(sampler)))]];
  if (dim === "MS") operands.push(["ms_index", input(types.int)]);
  if (hasLevels(sampler)) operands.push(["lod", input(types.int)]);
  if (hasOffset) operands.push(createOffsetOperand(sampler));
  const op = dim === "MS" ? "txf_ms" : "txf";
  return [createTex(sampler, op, getVectorType(sampler.base, 4), operands, { since })];
}

/** An input attachment is a texture that is fetched at the fragment's own pixel. */
function createSubpassOverloads(texture: Type): Overload[] {
  if (texture.kind !== "texture" || texture.isArrayed || (texture.dim !== "2D" && texture.dim !== "MS")) return [];
  const fetch: Expander = (b, texture_deref: Def, ms_index?: Def) => {
    const coord = b.f2i32(b.trimVector(b.loadFragCoord(), 2));
    return ms_index
      ? b.tex("txf_ms", { texture_deref, coord, ms_index })
      : b.tex("txf", { texture_deref, coord, lod: b.immInt(0) });
  };
  const parameters = texture.dim === "MS" ? [input(texture), input(types.int)] : [input(texture)];
  return [overload(getVectorType(texture.base, 4), parameters, fetch, { stages: FRAGMENT, runTime: true })];
}

function createSizeQuery(sampler: Type, since: string): Overload {
  const result = getVectorType("int", countSizeComponents(sampler.dim, sampler.isArrayed));
  return createTex(sampler, "txs", result, hasLevels(sampler) ? [["lod", input(types.int)]] : [], { since });
}

function createGatherOverloads(sampler: Type, suffix: string): Overload[] {
  const { dim, isShadow } = sampler;
  if (dim !== "2D" && dim !== "Rect" && (dim !== "Cube" || suffix !== "")) return [];
  const operands: Operand[] = [["coord", floatInput(getCoordSize(sampler))]];
  if (isShadow) operands.push(["comparator", floatInput(1)]);
  if (suffix === "Offset") operands.push(["offset", input(types.ivec2, "gatherOffset")]);
  else if (suffix === "Offsets") operands.push(["offsets", input(getArrayType(types.ivec2, 4), "constant")]);
  else if (suffix !== "") return [];

  const result = getVectorType(sampler.base, 4);
  const fullAvailability = suffix === "Offsets" ? since.gpuShader5 : FULL_GATHER;
  const needsFullGather = isShadow || dim === "Rect" || suffix === "Offsets";
  const base = createTex(sampler, "tg4", result, operands, { since: needsFullGather ? fullAvailability : GATHER });
  if (isShadow) return [base];
  const component: Operand = ["component", input(types.int, "component")];
  return [base, createTex(sampler, "tg4", result, [...operands, component], { since: fullAvailability })];
}

const UNFILTERED: readonly TexOp[] = ["txf", "txf_ms", "txs", "query_levels", "texture_samples"];

/** Creates an overload that emits one texture instruction. `unpack` splits a coordinate that packs other sources. */
function createTex(
  sampler: Type,
  op: TexOp,
  result: Type,
  operands: Operand[],
  traits: Traits,
  unpack?: (b: Builder, sources: Sources, vector: Def) => void,
): Overload {
  const replicatesDepth = sampler.isShadow && op !== "tg4" && result === types.vec4;
  const expander: Expander = (b, handle: Value, ...values: Def[]) => {
    const [texture, samplerDeref] = isMatrix(handle) ? handle : [handle, handle];
    const sources: Sources = { texture_deref: texture };
    if (!UNFILTERED.includes(op)) sources.sampler_deref = samplerDeref;
    let component = 0;
    let gatherOffsets: number[] | null = null;
    for (const [index, [role]] of operands.entries()) {
      const value = values[index];
      if (role === "component") component = value.kind === "const" ? Number(value.values[0]) : 0;
      else if (role === "offsets") gatherOffsets = getGatherOffsets(value as DerefInstr);
      else if (role === "coord" && unpack) unpack(b, sources, value);
      else sources[role] = value;
    }
    // Only fragment shaders have the derivatives that an implicit LOD needs.
    const usesBaseLevel = op === "tex" && b.shader.stage !== "fragment";
    if (usesBaseLevel || (sampler.dim === "Rect" && (op === "txf" || op === "txs"))) sources.lod = b.immInt(0);
    const texel = b.tex(usesBaseLevel ? "txl" : op, sources, op === "tg4" ? { component, gatherOffsets } : undefined);
    return replicatesDepth ? b.bcsel(values[operands.length], texel, b.immVec(0, 0, 0, 1)) : texel;
  };
  const parameters = [input(sampler), ...operands.map(([, parameter]) => parameter)];
  const implicitOperands = replicatesDepth ? getDepthChannels : undefined;
  return overload(result, parameters, expander, { ...traits, runTime: true, implicitOperands });
}

const DEPTH_CHANNELS = { luminance: [1, 1, 1, 0], intensity: [1, 1, 1, 1], alpha: [0, 0, 0, 1], red: [1, 0, 0, 0] };

/** Returns the mask of the components of a legacy shadow lookup that hold the comparison result. */
function getDepthChannels({ language }: Unit): Expression[] {
  return [createConstant(types.bvec4, createVectorConstant(DEPTH_CHANNELS[language.depthTextureMode]))];
}

/** A constant array is passed as a deref of a variable with an initializer. */
function getGatherOffsets(array: DerefInstr): number[] {
  const pairs = derefVariable(array)?.initializer?.elements ?? [];
  return pairs.flatMap((pair) => pair.values.map((bits) => Number(bits) | 0));
}
