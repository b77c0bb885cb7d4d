import type { Builder } from "../../../ir/builder.ts";
import type { Def } from "../../../ir/instr.ts";
import { FragResult, getLocationNames, VaryingSlot, VertAttrib } from "../../../ir/locations.ts";
import type { Stage } from "../../../ir/shader.ts";
import { getArrayType, getVectorType, stripArrays, type Type, types } from "../../../ir/types.ts";
import type { Variable } from "../../../ir/variable.ts";
import { since } from "../language.ts";
import * as state from "./state.ts";
import { emitLaneMaskBelow } from "./subgroup.ts";

/** The declaration of a built-in variable for a set of stages and versions. */
export interface BuiltInVariable {
  readonly type: Type;
  readonly since: string;
  /** Every stage, if absent. */
  readonly stages?: readonly Stage[];
  /** The properties of the IR variable. */
  readonly declared?: Partial<Variable> & Pick<Variable, "mode">;
  readonly systemValue?: Loader;
  readonly constant?: readonly number[];
  /** The maximum length of an unsized array. */
  readonly maxLength?: number;
  /** Whether this is a member of gl_PerVertex, and so of gl_in and gl_out. */
  readonly isPerVertex?: boolean;
  /** Whether the name denotes a struct type rather than a variable. */
  readonly isType?: boolean;
}

type Loader = (b: Builder) => Def;
type AddVariable = (name: string, row: BuiltInVariable) => void;

const { always, fixedFunction, geometry, tessellation, compute } = since;
const VERTEX: Stage[] = ["vertex"];
const FRAGMENT: Stage[] = ["fragment"];
const COMPUTE: Stage[] = ["compute"];
const TESSELLATION: Stage[] = ["tess_ctrl", "tess_eval"];
const PRE_RASTER_STAGES: Stage[] = ["vertex", "tess_eval", "geometry"];
const CLIP = "130 EXT_clip_cull_distance";
const CULL = "450 ARB_cull_distance EXT_clip_cull_distance";
const SAMPLES = "400 320es ARB_sample_shading OES_sample_variables";
const LEGACY_OUTPUTS = "110-420 100-300es";

export function createBuiltInVariables(): Map<string, BuiltInVariable[]> {
  const table = new Map<string, BuiltInVariable[]>();
  const add: AddVariable = (name, row) => table.getOrInsert(`gl_${name}`, []).push(row);
  for (const addGroup of [addState, addAttributes, addVaryings, addFragmentOutputs, addSystemValues]) addGroup(add);
  return table;
}

function addState(add: AddVariable): void {
  for (const [availability, constants] of Object.entries(state.limitConstants)) {
    for (const [name, value] of Object.entries(constants)) {
      const constant = [value].flat();
      add(name, { type: getVectorType("int", constant.length), since: availability, constant });
    }
  }
  const addUniform = (name: string, type: Type, availability: string): void => {
    add(name, { type, since: availability, declared: { mode: "uniform" } });
    const leaf = stripArrays(type);
    if (leaf.kind === "struct") add(leaf.name.slice("gl_".length), { type: leaf, since: availability, isType: true });
  };
  addUniform("DepthRange", state.parseStruct("DepthRangeParameters", "float near far diff"), always);
  addUniform("NumSamples", types.int, SAMPLES);
  for (const [name, type] of Object.entries(state.createFixedFunctionUniforms())) addUniform(name, type, fixedFunction);
}

function addAttributes(add: AddVariable): void {
  const addAttribute = (name: string, type: Type, location: number): void =>
    add(name, { type, since: fixedFunction, stages: VERTEX, declared: { mode: "shader_in", location } });
  addAttribute("Vertex", types.vec4, VertAttrib.POS);
  addAttribute("Normal", types.vec3, VertAttrib.NORMAL);
  addAttribute("Color", types.vec4, VertAttrib.COLOR0);
  addAttribute("SecondaryColor", types.vec4, VertAttrib.COLOR1);
  addAttribute("FogCoord", types.float, VertAttrib.FOG);
  for (let unit = 0; unit < state.MAX_TEXTURE_COORDS; unit++)
    addAttribute(`MultiTexCoord${unit}`, types.vec4, VertAttrib.TEX0 + unit);
}

function addVaryings(add: AddVariable): void {
  /** Adds a member of gl_PerVertex, which a fragment shader can read as `inputName`. */
  const addPerVertex = (name: string, type: Type, location: number, availability: string, inputName?: string): void => {
    const maxLength = name === "TexCoord" ? state.MAX_TEXTURE_COORDS : state.MAX_CLIP_DISTANCES;
    const declared = { location, compact: type.element === types.float && type.kind === "array" };
    const row = { type, since: availability, maxLength: type.kind === "array" ? maxLength : 0 };
    add(name, { ...row, stages: PRE_RASTER_STAGES, declared: { ...declared, mode: "shader_out" }, isPerVertex: true });
    if (inputName) add(inputName, { ...row, stages: FRAGMENT, declared: { ...declared, mode: "shader_in" } });
  };
  addPerVertex("Position", types.vec4, VaryingSlot.POS, always);
  addPerVertex("PointSize", types.float, VaryingSlot.PSIZ, always);
  addPerVertex("ClipDistance", getArrayType(types.float, 0), VaryingSlot.CLIP_DIST0, CLIP, "ClipDistance");
  addPerVertex("CullDistance", getArrayType(types.float, 0), VaryingSlot.CULL_DIST0, CULL, "CullDistance");
  addPerVertex("ClipVertex", types.vec4, VaryingSlot.CLIP_VERTEX, fixedFunction);
  addPerVertex("FrontColor", types.vec4, VaryingSlot.COL0, fixedFunction, "Color");
  addPerVertex("FrontSecondaryColor", types.vec4, VaryingSlot.COL1, fixedFunction, "SecondaryColor");
  addPerVertex("BackColor", types.vec4, VaryingSlot.BFC0, fixedFunction);
  addPerVertex("BackSecondaryColor", types.vec4, VaryingSlot.BFC1, fixedFunction);
  addPerVertex("TexCoord", getArrayType(types.vec4, 0), VaryingSlot.TEX0, fixedFunction, "TexCoord");
  addPerVertex("FogFragCoord", types.float, VaryingSlot.FOGC, fixedFunction, "FogFragCoord");

  const addFlatInt = (name: string, location: number, mode: Variable["mode"], stages: Stage[], since: string): void =>
    add(name, { type: types.int, since, stages, declared: { mode, location, interpolation: "flat" } });
  const viewports = "410 ARB_viewport_array OES_viewport_array";
  const vertexLayers = "ARB_shader_viewport_layer_array AMD_vertex_shader_layer AMD_vertex_shader_viewport_index";
  const fragmentLayers = "430 320es ARB_fragment_layer_viewport EXT_geometry_shader OES_geometry_shader";
  addFlatInt("PrimitiveID", VaryingSlot.PRIMITIVE_ID, "shader_out", ["geometry"], geometry);
  addFlatInt("Layer", VaryingSlot.LAYER, "shader_out", ["geometry"], geometry);
  addFlatInt("ViewportIndex", VaryingSlot.VIEWPORT, "shader_out", ["geometry"], viewports);
  for (const [name, location] of Object.entries({ Layer: VaryingSlot.LAYER, ViewportIndex: VaryingSlot.VIEWPORT })) {
    addFlatInt(name, location, "shader_out", ["vertex", "tess_eval"], vertexLayers);
    addFlatInt(name, location, "shader_in", FRAGMENT, fragmentLayers);
  }
  const boxLocation = getLocationNames("tess_ctrl", "shader_out").indexOf("VARYING_SLOT_BOUNDING_BOX0");
  const box = { mode: "shader_out", location: boxLocation, patch: true } as const;
  add("BoundingBox", { type: getArrayType(types.vec4, 2), since: "320es", stages: ["tess_ctrl"], declared: box });
  const pointCoord = { mode: "shader_in", location: VaryingSlot.PNTC } as const;
  add("PointCoord", { type: types.vec2, since: always, stages: FRAGMENT, declared: pointCoord });

  for (const [name, length, location] of [
    ["Outer", 4, VaryingSlot.TESS_LEVEL_OUTER],
    ["Inner", 2, VaryingSlot.TESS_LEVEL_INNER],
  ] as const) {
    const row = { type: getArrayType(types.float, length), since: tessellation };
    const declared = { location, patch: true, compact: true };
    add(`TessLevel${name}`, { ...row, stages: ["tess_ctrl"], declared: { ...declared, mode: "shader_out" } });
    add(`TessLevel${name}`, { ...row, stages: ["tess_eval"], declared: { ...declared, mode: "shader_in" } });
  }
}

function addFragmentOutputs(add: AddVariable): void {
  const common = { stages: FRAGMENT, maxLength: state.MAX_DRAW_BUFFERS };
  const addOutput = (name: string, type: Type, availability: string, declared: Partial<Variable>): void =>
    add(name, { ...common, type, since: availability, declared: { ...declared, mode: "shader_out" } });
  addOutput("FragColor", types.vec4, LEGACY_OUTPUTS, { location: FragResult.COLOR });
  addOutput("FragData", getArrayType(types.vec4, 0), LEGACY_OUTPUTS, { location: FragResult.DATA0 });
  addOutput("FragDepth", types.float, "110 300es", { location: FragResult.DEPTH });
  addOutput("FragDepthEXT", types.float, "EXT_frag_depth", { location: FragResult.DEPTH });
  addOutput("FragStencilRefARB", types.int, "ARB_shader_stencil_export", { location: FragResult.STENCIL });
  addOutput("SampleMask", getArrayType(types.int, 1), SAMPLES, { location: FragResult.SAMPLE_MASK });
  const dualSource = "EXT_blend_func_extended";
  addOutput("SecondaryFragColorEXT", types.vec4, dualSource, { location: FragResult.COLOR, index: 1 });
  addOutput("SecondaryFragDataEXT", getArrayType(types.vec4, 1), dualSource, { location: FragResult.DATA0, index: 1 });
  const fetch = "EXT_shader_framebuffer_fetch EXT_shader_framebuffer_fetch_non_coherent";
  addOutput("LastFragData", getArrayType(types.vec4, 0), fetch, { location: FragResult.DATA0, fbFetch: true });
}

function addSystemValues(add: AddVariable): void {
  const value = (name: string, type: Type, stages: Stage[] | undefined, since: string, systemValue: Loader): void =>
    add(name, { type, since, stages, systemValue });
  const { int, uint, uvec3, uvec4 } = types;
  value("VertexID", int, VERTEX, since.integers, (b) => b.loadVertexId());
  value("InstanceID", int, VERTEX, "140 300es ARB_draw_instanced EXT_gpu_shader4", (b) => b.loadInstanceId());
  value("InstanceIDARB", int, VERTEX, "ARB_draw_instanced", (b) => b.loadInstanceId());
  value("VertexIndex", int, VERTEX, since.vulkan, (b) => b.loadVertexId());
  value("InstanceIndex", int, VERTEX, since.vulkan, (b) => b.iadd(b.loadInstanceId(), b.loadBaseInstance()));
  for (const [suffix, availability] of Object.entries({ "": "460", ARB: "ARB_shader_draw_parameters" })) {
    value(`BaseVertex${suffix}`, int, VERTEX, availability, (b) => b.loadBaseVertex());
    value(`BaseInstance${suffix}`, int, VERTEX, availability, (b) => b.loadBaseInstance());
    value(`DrawID${suffix}`, int, VERTEX, availability, (b) => b.loadDrawId());
  }
  value("ViewIndex", int, undefined, "EXT_multiview", (b) => b.loadViewIndex());

  value("InvocationID", int, ["tess_ctrl"], tessellation, (b) => b.loadInvocationId());
  value("InvocationID", int, ["geometry"], `${since.gpuShader5} EXT_geometry_shader OES_geometry_shader`, (b) =>
    b.loadInvocationId(),
  );
  value("PrimitiveID", int, TESSELLATION, tessellation, (b) => b.loadPrimitiveId());
  value("PrimitiveID", int, FRAGMENT, `${geometry} EXT_gpu_shader4`, (b) => b.loadPrimitiveId());
  value("PrimitiveIDIn", int, ["geometry"], geometry, (b) => b.loadPrimitiveId());
  value("PatchVerticesIn", int, TESSELLATION, tessellation, (b) => b.loadPatchVerticesIn());
  value("TessCoord", types.vec3, ["tess_eval"], tessellation, (b) => b.loadTessCoord());

  value("FragCoord", types.vec4, FRAGMENT, always, (b) => b.loadFragCoord());
  value("FrontFacing", types.bool, FRAGMENT, always, (b) => b.loadFrontFace());
  value("HelperInvocation", types.bool, FRAGMENT, "450 310es ARB_ES3_1_compatibility", (b) => b.loadHelperInvocation());
  value("SampleID", int, FRAGMENT, SAMPLES, (b) => b.loadSampleId());
  value("SamplePosition", types.vec2, FRAGMENT, SAMPLES, (b) => b.loadSamplePos());
  value("SampleMaskIn", getArrayType(int, 1), FRAGMENT, "400 320es ARB_gpu_shader5 OES_sample_variables", (b) =>
    b.loadSampleMaskIn(),
  );

  value("NumWorkGroups", uvec3, COMPUTE, compute, (b) => b.loadNumWorkgroups());
  value("WorkGroupID", uvec3, COMPUTE, compute, (b) => b.loadWorkgroupId());
  value("LocalInvocationID", uvec3, COMPUTE, compute, (b) => b.loadLocalInvocationId());
  value("GlobalInvocationID", uvec3, COMPUTE, compute, (b) => b.loadGlobalInvocationId());
  value("LocalInvocationIndex", uint, COMPUTE, compute, (b) => b.loadLocalInvocationIndex());

  const basic = "KHR_shader_subgroup_basic";
  value("SubgroupSize", uint, undefined, basic, (b) => b.loadSubgroupSize());
  value("SubgroupInvocationID", uint, undefined, basic, (b) => b.loadSubgroupInvocation());
  value("SubgroupID", uint, COMPUTE, basic, (b) => b.loadSubgroupId());
  value("NumSubgroups", uint, COMPUTE, basic, (b) => b.loadNumSubgroups());
  const emitMaskBelow = (b: Builder, offset: number): Def =>
    emitLaneMaskBelow(b, b.iaddImm(b.loadSubgroupInvocation(), offset));
  const emitFullMask = (b: Builder): Def => emitLaneMaskBelow(b, b.loadSubgroupSize());
  const ballot = "KHR_shader_subgroup_ballot";
  value("SubgroupLtMask", uvec4, undefined, ballot, (b) => emitMaskBelow(b, 0));
  value("SubgroupLeMask", uvec4, undefined, ballot, (b) => emitMaskBelow(b, 1));
  value("SubgroupEqMask", uvec4, undefined, ballot, (b) => b.ixor(emitMaskBelow(b, 0), emitMaskBelow(b, 1)));
  value("SubgroupGeMask", uvec4, undefined, ballot, (b) => b.ixor(emitMaskBelow(b, 0), emitFullMask(b)));
  value("SubgroupGtMask", uvec4, undefined, ballot, (b) => b.ixor(emitMaskBelow(b, 1), emitFullMask(b)));
}
