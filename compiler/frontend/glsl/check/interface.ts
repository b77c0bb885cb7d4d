/** Semantic checks for globals with a storage qualifier, chiefly inputs and outputs. */
import { getFirstGenericLocation, VaryingSlot } from "../../../ir/locations.ts";
import { getChildType, stripArrays, type Type } from "../../../ir/types.ts";
import { parseAvailability, since } from "../language.ts";
import type { Position } from "../syntax/source-map.ts";
import { containsType, isAggregate, isInteger } from "../type-names.ts";
import { checkGroups, checkLayouts, type Qualifiers } from "./qualifiers.ts";
import type { VariableSymbol } from "./tree.ts";
import { declareUniform } from "./uniforms.ts";
import type { Unit } from "./unit.ts";
import { markPerVertex } from "./vertex-arrays.ts";

/** These extensions define layout qualifiers on `in` and `out`, which enables both keywords in GLSL 1.20. */
const LOCATION_EXTENSIONS = "ARB_separate_shader_objects ARB_explicit_attrib_location";
const IN_AND_OUT = parseAvailability(`130 300es ${LOCATION_EXTENSIONS}`);
const FRAGMENT_OUTPUTS = parseAvailability(`${since.integers} ${LOCATION_EXTENSIONS}`);
const INTEGER_INTERFACES = parseAvailability(since.integers);
const STRUCT_INTERFACES = parseAvailability("150 300es");
const ATTRIBUTE_ARRAYS = parseAvailability("150");
const ATTRIBUTE_LOCATIONS = parseAvailability("330 300es ARB_explicit_attrib_location");
const VARYING_LOCATIONS = parseAvailability("410 310es ARB_separate_shader_objects EXT_separate_shader_objects");
const COMPONENTS = parseAvailability("440 ARB_enhanced_layouts");
const FRAMEBUFFER_FETCH = parseAvailability("EXT_shader_framebuffer_fetch EXT_shader_framebuffer_fetch_non_coherent");
const INVARIANT_INPUTS = parseAvailability("110 100-300es");

/** The layout qualifiers for transform feedback and vertex streams. */
export const XFB_LAYOUTS = ["xfb_buffer=", "xfb_offset=", "xfb_stride=", "stream="];

export type IoMode = "shader_in" | "shader_out";

/** Applies a storage qualifier and its accompanying qualifiers to a new global. */
export function declareInterfaceVariable(unit: Unit, symbol: VariableSymbol, qualifiers: Qualifiers): void {
  const { pos, variable } = symbol;
  const { storage } = qualifiers;
  if (qualifiers.isConst) unit.fail(pos, `a variable cannot be both const and ${storage}`);
  if (storage === "buffer") unit.fail(pos, "a buffer variable must be in a block");
  if (storage === "uniform") {
    declareUniform(unit, symbol, qualifiers);
  } else if (storage === "shared") {
    if (unit.stage !== "compute") unit.fail(pos, "only a compute shader has shared variables");
    checkGroups(unit, qualifiers, ["storage", "precision", "precise", "memory"], "a shared variable");
    variable.mode = "shared";
  } else {
    declareInputOutput(unit, symbol, getIoMode(unit, qualifiers, pos), qualifiers);
    variable.fbFetch = storage === "inout";
    if (isArrayed(unit, symbol)) markPerVertex(unit, symbol);
    checkInterfaceType(unit, symbol, symbol.perVertex ? getChildType(symbol.type, 0) : symbol.type);
  }
}

/** Whether `in`, `out`, `inout`, `attribute` or `varying` declares an input or an output in this stage. */
export function getIoMode(unit: Unit, { storage, nodes }: Qualifiers, pos: Position): IoMode {
  const { stage } = unit;
  if (stage === "compute") unit.fail(pos, "a compute shader has no inputs or outputs");
  if (storage === "attribute" && stage !== "vertex") unit.fail(pos, "only a vertex shader has attributes");
  if (storage === "attribute") return "shader_in";
  if (storage === "varying") {
    if (stage !== "vertex" && stage !== "fragment")
      unit.fail(pos, `a ${stage} shader uses 'in' and 'out', not 'varying'`);
    return stage === "vertex" ? "shader_out" : "shader_in";
  }
  const subject = `a global '${storage}'`;
  if (storage === "inout" && (stage !== "fragment" || !unit.language.has(FRAMEBUFFER_FETCH))) {
    unit.fail(pos, `${subject} needs a fragment shader and GL_EXT_shader_framebuffer_fetch`);
  }
  const hasLayout = nodes.some((qualifier) => qualifier.layout !== undefined);
  if (!hasLayout) unit.require(stage === "fragment" && storage === "out" ? FRAGMENT_OUTPUTS : IN_AND_OUT, pos, subject);
  return storage === "in" ? "shader_in" : "shader_out";
}

/** Makes `symbol` an input or output. `qualifiers` come from its declaration, its block or a redeclaration. */
export function declareInputOutput(unit: Unit, symbol: VariableSymbol, mode: IoMode, qualifiers: Qualifiers): void {
  const { pos, variable } = symbol;
  variable.mode = mode;
  if (mode === "shader_in") symbol.readOnly = "an input";
  const subject = `a ${unit.stage} ${mode === "shader_in" ? "input" : "output"}`;
  const isVarying = isVaryingMode(unit, mode);
  const groups = ["storage", "precision", "precise", "layout", "invariant"] as const;
  checkGroups(unit, qualifiers, isVarying ? [...groups, "interpolation", "auxiliary"] : groups, subject);
  applyInterpolation(unit, symbol, qualifiers);
  if (qualifiers.layout.size === 0) return;

  const extraLayouts = mode === "shader_in" ? [] : isVarying ? XFB_LAYOUTS : ["index=", "noncoherent"];
  checkLayouts(unit, qualifiers, ["location=", "component=", ...extraLayouts], subject);
  variable.alwaysActive ||= qualifiers.layout.has("xfb_offset");
  variable.index = qualifiers.getValue("index") ?? 0;
  variable.component = qualifiers.getValue("component") ?? 0;
  if (qualifiers.layout.has("stream") && unit.stage !== "geometry")
    unit.fail(pos, "only a geometry shader has streams");
  if ((qualifiers.getValue("xfb_offset") ?? 0) % 4 !== 0) unit.fail(pos, "'xfb_offset' must be a multiple of 4");
  for (const name of ["index", "component"]) {
    if (qualifiers.layout.has(name) && !qualifiers.layout.has("location") && variable.location < 0)
      unit.fail(pos, `layout qualifier '${name}' needs a location`);
  }
  if (variable.index > 1) unit.fail(pos, "a fragment output's index is 0 or 1");
  if (qualifiers.layout.has("component")) {
    unit.require(COMPONENTS, pos, "layout qualifier 'component'");
    const { components, kind, name } = stripArrays(symbol.type);
    if (components === 0 || kind === "matrix" || variable.component + components > 4) {
      unit.fail(pos, `${name} cannot start at component ${variable.component}`);
    }
  }
  const location = qualifiers.getValue("location");
  if (location === undefined) return;
  unit.require(isVarying ? VARYING_LOCATIONS : ATTRIBUTE_LOCATIONS, pos, `a location for ${subject}`);
  variable.location = getBaseLocation(unit, symbol) + location;
}

export function applyInterpolation(unit: Unit, symbol: VariableSymbol, qualifiers: Qualifiers): void {
  const { pos, variable } = symbol;
  const { auxiliary, interpolation, storage } = qualifiers;
  if (interpolation !== "none") {
    const isDeprecatedMix = storage === "varying" && !unit.language.extensions.has("GL_EXT_gpu_shader4");
    if (isDeprecatedMix) unit.fail(pos, `'${interpolation}' requires 'in' or 'out', not 'varying'`);
    variable.interpolation = interpolation;
  }
  if (auxiliary === "patch" && unit.stage !== (variable.mode === "shader_in" ? "tess_eval" : "tess_ctrl")) {
    unit.fail(pos, "'patch' applies only to tess_ctrl outputs and tess_eval inputs");
  }
  if (auxiliary !== "") variable[auxiliary] = true;
  symbol.precise ||= qualifiers.precise;
  if (qualifiers.invariant) makeInvariant(unit, symbol, pos);
}

export function makeInvariant(unit: Unit, { variable }: VariableSymbol, pos: Position): void {
  const isVaryingInput =
    variable.mode === "shader_in" && unit.stage !== "vertex" && unit.language.has(INVARIANT_INPUTS);
  if (variable.mode !== "shader_out" && !isVaryingInput)
    unit.fail(pos, `'${variable.name}' cannot be invariant: it is not an output`);
  variable.invariant = true;
}

/** The slot that `location = 0` means for an input or output. */
export function getBaseLocation({ stage }: Unit, { variable }: VariableSymbol): number {
  return variable.patch ? VaryingSlot.PATCH0 : getFirstGenericLocation(stage, variable.mode as IoMode);
}

/** Whether the variable has an element for each vertex of a primitive or patch. */
export function isArrayed({ stage }: Unit, { variable }: VariableSymbol): boolean {
  if (variable.patch) return false;
  return stage === "tess_ctrl" || (variable.mode === "shader_in" && (stage === "tess_eval" || stage === "geometry"));
}

export function isVaryingMode({ stage }: Unit, mode: IoMode): boolean {
  return stage !== (mode === "shader_in" ? "vertex" : "fragment");
}

/** Rejects types that are invalid for this stage's inputs or outputs. */
export function checkInterfaceType(unit: Unit, { variable, pos }: VariableSymbol, type: Type): void {
  const mode = variable.mode as IoMode;
  const subject = `a ${unit.stage} ${mode === "shader_in" ? "input" : "output"}`;
  const leaf = stripArrays(type);
  const isVarying = isVaryingMode(unit, mode);
  const isFragmentOutput = !isVarying && mode === "shader_out";
  const hasBool = containsType(type, (part) => part.components > 0 && part.base === "bool");
  if (hasBool || (leaf.kind === "struct" && !isVarying) || (leaf.kind === "matrix" && isFragmentOutput)) {
    unit.fail(pos, `${subject} cannot be of type ${type.name}`);
  }
  if (leaf.kind === "struct") unit.require(STRUCT_INTERFACES, pos, `a struct as ${subject}`);
  const isVertexOrFragment = unit.stage === "vertex" || unit.stage === "fragment";
  const isNested =
    type.kind === "array" ? isAggregate(getChildType(type, 0)) : type.fields.some((field) => isAggregate(field.type));
  if (isNested && unit.language.es && isVertexOrFragment && !variable.name.includes("."))
    unit.fail(pos, `${subject} cannot be of type ${type.name}, which nests arrays or structs`);
  if (type.kind === "array" && !isVarying && !isFragmentOutput)
    unit.require(ATTRIBUTE_ARRAYS, pos, `an array as ${subject}`);
  if (!containsType(type, isInteger)) return;

  unit.require(INTEGER_INTERFACES, pos, `an integer as ${subject}`);
  const isInterpolated =
    isVarying && (unit.stage === "fragment" || (unit.language.es && unit.language.version === 300));
  if (isInterpolated && variable.interpolation !== "flat")
    unit.fail(pos, `'${variable.name}' holds integers, so it must be flat`);
}
