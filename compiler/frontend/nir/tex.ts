import {
  countCoordComponents,
  countSizeComponents,
  createTexAttributes,
  type TexAttributes,
  type TexOp,
  type TexSrcType,
  type ValueTypeName,
} from "../../ir/attributes.ts";
import { countTexResultComponents } from "../../ir/builder-values.ts";
import { createInstr, type Def, type TexInstr } from "../../ir/instr.ts";
import { getTextureType } from "../../ir/print-instr.ts";
import type { Param } from "../../ir/shader.ts";
import { type BitSize, type SamplerDim, stripArrays } from "../../ir/types.ts";
import { checkInstr } from "../../ir/validate-instr.ts";
import { VALUE_TYPE } from "./attributes.ts";
import { appendUnknown } from "./intrinsic.ts";
import type { Scanner } from "./scanner.ts";
import type { FunctionScope } from "./scope.ts";
import { samplerDims } from "./types.ts";

type AttributeOverrides = { -readonly [Name in keyof TexAttributes]?: TexAttributes[Name] };
type Target = Pick<TexAttributes, "dim" | "isArray">;

const TEX_OP = /^(?:tex|tx[bldfs]|txf_ms|lod|tg4|query_levels|texture_samples|samples_identical)$/;
const SOURCE_TYPE =
  /^(?:coord|projector|comparator|offset|bias|(?:min_)?lod|ms_index|dd[xy]|(?:texture|sampler)_(?:deref|offset|handle)|backend[12])$/;
const ANNOTATION = /\{[^}]*\} \(offsets\)|\w+ \(\w+\)|[a-z][a-z -]*[a-z]/y;

/** Parses a texture instruction, starting at its type: `(float32)tex %1 (coord), 0 (texture), 0 (sampler)`. */
export function parseTex(line: Scanner, scope: FunctionScope, shape: Param | null): Def {
  const destType = line.expectMatch(/\((\w+)\)/y, "a type, as in (float32)tex")[1];
  if (!VALUE_TYPE.test(destType)) line.fail(`unknown type ${destType}`);
  const op = line.readWord("a texture op");
  const sources: Def[] = [];
  const srcTypes: string[] = [];
  const overrides: AttributeOverrides = { destType: destType as ValueTypeName };
  const unknownItems = TEX_OP.test(op) ? [] : [op];
  line.readList(() => {
    if (line.peek("%")) {
      sources.push(scope.readValue(line));
      const type = line.expectMatch(/\((\w+)\)/y, "a source type, as in (coord)")[1];
      srcTypes.push(type);
      if (!SOURCE_TYPE.test(type)) unknownItems.push(type);
    } else {
      const annotation = line.expectMatch(ANNOTATION, "a source or an index")[0];
      if (!applyAnnotation(annotation, overrides)) unknownItems.push(annotation);
    }
  });
  if (unknownItems.length > 0) {
    if (!scope.outer.isLenient) line.fail(`unknown texture op, source or index: ${unknownItems[0]}`);
    return appendUnknown(op, sources, [`sources=${srcTypes.join("|")}`], line, scope, shape ?? "infer");
  }

  const bitSize = shape?.bitSize ?? (Number(/\d+$/.exec(destType)?.[0] ?? 32) as BitSize);
  const tex = createInstr("tex", op as TexOp, 4, bitSize);
  const isShadow = srcTypes.includes("comparator");
  tex.attrs = createTexAttributes({ isShadow, ...overrides, srcTypes: srcTypes as TexSrcType[] });
  scope.append(tex, line, sources);
  if (shape !== null) tex.numComponents = shape.numComponents;
  if (overrides.dim === undefined) tex.attrs = createTexAttributes(inferTarget(tex, scope, shape), tex.attrs);
  if (shape === null) tex.numComponents = countTexResultComponents(tex.op, tex.attrs);
  return tex;
}

/** Applies an annotation such as `0 (sampler)` to `overrides`. Returns false if it is unknown. */
function applyAnnotation(annotation: string, overrides: AttributeOverrides): boolean {
  const [, value, label] = /^(.*) \((\w+)\)$/.exec(annotation) ?? [annotation, "", annotation];
  const index = /^\d{1,9}$/.test(value) ? Number(value) : null;
  if (label === "texture" && index !== null) overrides.textureIndex = index;
  else if (label === "sampler" && index !== null) overrides.samplerIndex = index;
  else if (label === "gather_component" && index !== null) overrides.component = index;
  else if (label === "shadow") overrides.isShadow = value === "true";
  else if (label.endsWith("non-uniform")) overrides.nonUniform = true;
  else if (label === "offsets") {
    overrides.gatherOffsets = value.match(/-?\d+/g)?.map(Number);
    return overrides.gatherOffsets?.length === 8;
  } else if (label === "dim") {
    overrides.isArray = value.endsWith("Array");
    overrides.dim = samplerDims.find((dim) => dim === value.replace(/Array$/, ""));
    return overrides.dim !== undefined;
  } else return false;
  return true;
}

/**
 * Mesa does not print a texture's dimension. Without a deref, uses the dimension of a declared texture that is
 * compatible with the instruction, or else the simplest compatible dimension.
 */
function inferTarget(tex: TexInstr, scope: FunctionScope, shape: Param | null): Target {
  const type = getTextureType(tex);
  if (type !== null) return { dim: type.dim, isArray: type.isArrayed };
  const { srcTypes, textureIndex, samplerIndex, isShadow } = tex.attrs;
  const { shader, isMesaDump } = scope.outer;
  const textures = isMesaDump ? shader.variables.filter((v) => /sampler|texture/.test(stripArrays(v.type).kind)) : [];
  const bound = [samplerIndex, textureIndex].flatMap((index) => textures.filter(({ binding }) => binding === index));
  const declaredTypes = [...bound, ...textures].map((variable) => stripArrays(variable.type));
  const declaredTargets = declaredTypes.map(({ dim, isArrayed }) => ({ dim, isArray: isArrayed }));
  const dims: SamplerDim[] =
    srcTypes.includes("ms_index") && isMesaDump ? ["MS"] : ["2D", "1D", isShadow ? "Cube" : "3D", "Cube"];
  const defaultTargets = [false, true].flatMap((isArray) => dims.map((dim) => ({ dim, isArray })));

  const isCompatible = (target: Target): boolean => {
    if (tex.op === "txs")
      return !isMesaDump || shape === null || countSizeComponents(target.dim, target.isArray) === shape.numComponents;
    const coord = tex.srcs[srcTypes.indexOf("coord")]?.def;
    if (coord === undefined) return true;
    const layerComponents = Number(target.isArray && tex.op !== "lod");
    if (coord.numComponents !== countCoordComponents(target.dim) + layerComponents) return false;
    return checkInstr({ ...tex, attrs: createTexAttributes(target, tex.attrs) }) === null;
  };
  return [...declaredTargets, ...defaultTargets].find(isCompatible) ?? defaultTargets[0];
}
