import type { ShaderInfo } from "../../ir/shader-info.ts";
import { BuiltIn, ExecutionMode } from "../../spirv/grammar.ts";
import type { Inst } from "./binary.ts";
import type { Context } from "./context.ts";

type ModeName = keyof typeof ExecutionMode;

const infoByMode: Partial<Record<ModeName, Partial<ShaderInfo>>> = {
  OriginUpperLeft: { originUpperLeft: true },
  PixelCenterInteger: { pixelCenterInteger: true },
  EarlyFragmentTests: { earlyFragmentTests: true },
  DepthGreater: { depthLayout: "greater" },
  DepthLess: { depthLayout: "less" },
  DepthUnchanged: { depthLayout: "unchanged" },
  SpacingEqual: { tessSpacing: "equal_spacing" },
  SpacingFractionalEven: { tessSpacing: "fractional_even_spacing" },
  SpacingFractionalOdd: { tessSpacing: "fractional_odd_spacing" },
  VertexOrderCw: { tessClockwise: true },
  PointMode: { tessPointMode: true },
  InputPoints: { inputPrimitive: "points" },
  InputLines: { inputPrimitive: "lines" },
  InputLinesAdjacency: { inputPrimitive: "lines_adjacency" },
  Triangles: { inputPrimitive: "triangles" },
  InputTrianglesAdjacency: { inputPrimitive: "triangles_adjacency" },
  Quads: { inputPrimitive: "quads" },
  Isolines: { inputPrimitive: "isolines" },
  OutputPoints: { outputPrimitive: "points" },
  OutputLineStrip: { outputPrimitive: "line_strip" },
  OutputTriangleStrip: { outputPrimitive: "triangle_strip" },
};

/** These modes are defaults, hints, or implied by the code. */
export const ignoredModes: readonly ModeName[] = [
  ...(["OriginLowerLeft", "VertexOrderCcw", "DepthReplacing", "StencilRefReplacingEXT", "Xfb"] as const),
  ...(["LocalSizeHint", "LocalSizeHintId", "VecTypeHint", "SubgroupUniformControlFlowKHR"] as const),
];

/** Sets `shader.info`. Requires the constants to be declared. */
export function applyExecutionModes(ctx: Context): void {
  const { module, shader } = ctx;
  for (const inst of module.executionModes) {
    ctx.inst = inst;
    if (inst.getWord(0) === ctx.entry.functionId) Object.assign(shader.info, getModeInfo(ctx, inst));
  }
  if (shader.stage !== "compute") return;
  for (const [id, { values }] of ctx.constants) {
    // A constant with this decoration overrides LocalSize, so that the size can be specialized.
    if (module.getDecorations(id).get("BuiltIn") !== BuiltIn.WorkgroupSize || values.length !== 3) continue;
    shader.info.workgroupSize = [Number(values[0]), Number(values[1]), Number(values[2])];
  }
}

function getModeInfo(ctx: Context, inst: Inst): Partial<ShaderInfo> {
  const mode = inst.getEnum(ExecutionMode, 1, "execution mode");
  const getOperand = (index: number): number =>
    mode === "LocalSizeId" ? ctx.getInteger(inst.getWord(index)) : inst.getWord(index);
  if (mode === "LocalSize" || mode === "LocalSizeId")
    return { workgroupSize: [getOperand(2), getOperand(3), getOperand(4)] };
  if (mode === "Invocations") return { invocations: getOperand(2) };
  if (mode === "OutputVertices") return { verticesOut: getOperand(2) };
  if (mode === "ContractionOff") ctx.isAlwaysExact = true;
  if (mode === "ContractionOff" || ignoredModes.includes(mode)) return {};
  return infoByMode[mode] ?? inst.failUnsupported(`the execution mode ${mode} is not supported`);
}
