/** SPIR-V's built-in variables. Each is a variable at one of Mesa's locations, or a system value. */
import type { Builder } from "../../ir/builder.ts";
import type { VariableOptions } from "../../ir/builder-memory.ts";
import type { Def } from "../../ir/instr.ts";
import { FragResult, VaryingSlot } from "../../ir/locations.ts";
import type { BuiltIn } from "../../spirv/grammar.ts";
import { emitLaneMaskBelow } from "../glsl/builtins/subgroup.ts";

export type BuiltInName = keyof typeof BuiltIn;
type Slot = VariableOptions & { readonly glslName: string };

export const builtInSlots: Partial<Record<BuiltInName, Slot>> = {
  Position: { glslName: "gl_Position", location: VaryingSlot.POS },
  PointSize: { glslName: "gl_PointSize", location: VaryingSlot.PSIZ },
  ClipDistance: { glslName: "gl_ClipDistance", location: VaryingSlot.CLIP_DIST0, compact: true },
  CullDistance: { glslName: "gl_CullDistance", location: VaryingSlot.CULL_DIST0, compact: true },
  PrimitiveId: { glslName: "gl_PrimitiveID", location: VaryingSlot.PRIMITIVE_ID, interpolation: "flat" },
  Layer: { glslName: "gl_Layer", location: VaryingSlot.LAYER, interpolation: "flat" },
  ViewportIndex: { glslName: "gl_ViewportIndex", location: VaryingSlot.VIEWPORT, interpolation: "flat" },
  PointCoord: { glslName: "gl_PointCoord", location: VaryingSlot.PNTC },
  TessLevelOuter: { glslName: "gl_TessLevelOuter", location: VaryingSlot.TESS_LEVEL_OUTER, compact: true, patch: true },
  TessLevelInner: { glslName: "gl_TessLevelInner", location: VaryingSlot.TESS_LEVEL_INNER, compact: true, patch: true },
  FragDepth: { glslName: "gl_FragDepth", location: FragResult.DEPTH },
  FragStencilRefEXT: { glslName: "gl_FragStencilRefARB", location: FragResult.STENCIL },
  SampleMask: { glslName: "gl_SampleMask", location: FragResult.SAMPLE_MASK },
};

const loadGlobalSize = (b: Builder): Def => b.imul(b.loadNumWorkgroups(), b.loadWorkgroupSize());
const loadLtMask = (b: Builder): Def => emitLaneMaskBelow(b, b.loadSubgroupInvocation());
const loadLeMask = (b: Builder): Def => emitLaneMaskBelow(b, b.iaddImm(b.loadSubgroupInvocation(), 1));
const loadSubgroupMask = (b: Builder): Def => emitLaneMaskBelow(b, b.loadSubgroupSize());

const systemValues: Partial<Record<BuiltInName, (b: Builder) => Def>> = {
  VertexId: (b) => b.loadVertexId(),
  VertexIndex: (b) => b.loadVertexId(),
  InstanceId: (b) => b.loadInstanceId(),
  InstanceIndex: (b) => b.iadd(b.loadInstanceId(), b.loadBaseInstance()),
  BaseVertex: (b) => b.loadBaseVertex(),
  BaseInstance: (b) => b.loadBaseInstance(),
  DrawIndex: (b) => b.loadDrawId(),
  DeviceIndex: (b) => b.immInt(0),
  ViewIndex: (b) => b.loadViewIndex(),
  InvocationId: (b) => b.loadInvocationId(),
  PrimitiveId: (b) => b.loadPrimitiveId(),
  PatchVertices: (b) => b.loadPatchVerticesIn(),
  TessCoord: (b) => b.loadTessCoord(),
  FragCoord: (b) => b.loadFragCoord(),
  FrontFacing: (b) => b.loadFrontFace(),
  HelperInvocation: (b) => b.loadHelperInvocation(),
  SampleId: (b) => b.loadSampleId(),
  SamplePosition: (b) => b.loadSamplePos(),
  SampleMask: (b) => b.loadSampleMaskIn(),
  LocalInvocationId: (b) => b.loadLocalInvocationId(),
  LocalInvocationIndex: (b) => b.loadLocalInvocationIndex(),
  GlobalInvocationId: (b) => b.loadGlobalInvocationId(),
  WorkgroupId: (b) => b.loadWorkgroupId(),
  WorkgroupSize: (b) => b.loadWorkgroupSize(),
  EnqueuedWorkgroupSize: (b) => b.loadWorkgroupSize(),
  NumWorkgroups: (b) => b.loadNumWorkgroups(),
  GlobalSize: loadGlobalSize,
  GlobalOffset: (b) => b.immZero(3),
  GlobalLinearId(b) {
    const [id, size] = [b.loadGlobalInvocationId(), loadGlobalSize(b)];
    const row = b.iadd(b.imul(b.channel(id, 2), b.channel(size, 1)), b.channel(id, 1));
    return b.iadd(b.imul(row, b.channel(size, 0)), b.channel(id, 0));
  },
  SubgroupSize: (b) => b.loadSubgroupSize(),
  SubgroupMaxSize: (b) => b.loadSubgroupSize(),
  SubgroupId: (b) => b.loadSubgroupId(),
  NumSubgroups: (b) => b.loadNumSubgroups(),
  SubgroupLocalInvocationId: (b) => b.loadSubgroupInvocation(),
  SubgroupEqMask: (b) => b.ixor(loadLeMask(b), loadLtMask(b)),
  SubgroupLtMask: loadLtMask,
  SubgroupLeMask: loadLeMask,
  SubgroupGeMask: (b) => b.ixor(loadSubgroupMask(b), loadLtMask(b)),
  SubgroupGtMask: (b) => b.ixor(loadSubgroupMask(b), loadLeMask(b)),
};

/** Returns the function that loads the built-in input `name`, if it is a system value. */
export function findSystemValueLoader(name: BuiltInName, isVolatile: boolean): ((b: Builder) => Def) | undefined {
  // A volatile HelperInvocation becomes true after a demote; a non-volatile one keeps its initial value.
  if (name === "HelperInvocation" && isVolatile) return (b) => b.isHelperInvocation();
  return systemValues[name];
}
