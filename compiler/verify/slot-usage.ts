/** Gathers the slots that a shader reads and writes, at any level of lowering, and derives a draw's setup from them. */
import type { DrawProgram, Varying } from "../device/draw-state.ts";
import { DUAL_SOURCE_SLOT, type FragmentStage, type VertexStage } from "../device/stage.ts";
import { FragResult, VaryingSlot } from "../ir/locations.ts";
import type { Shader } from "../ir/shader.ts";
import { countSlots } from "../ir/types.ts";
import type { Variable } from "../ir/variable.ts";

export interface SlotUsage {
  /** Maps each input slot that is read to whether all its reads are flat. */
  inputs: Map<number, boolean>;
  outputs: Set<number>;
  readsFramebuffer: boolean;
  /** Whether a lane's result can depend on its position or its neighbors, or the lane can write memory. */
  positional: boolean;
}

const POSITIONAL =
  /frag_coord|helper_invocation|sample_mask_in|atomic|store_(ssbo|global)|image_(deref_)?store|subgroup|invocation|elect|vote|ballot|shuffle|reduce|scan/;

export function gatherSlotUsage(shader: Shader): SlotUsage {
  const usage: SlotUsage = { inputs: new Map(), outputs: new Set(), readsFramebuffer: false, positional: false };
  const addSlots = (isInput: boolean, firstSlot: number, slotCount: number, flat: boolean): void => {
    for (let slot = firstSlot; slot < firstSlot + slotCount; slot++) {
      if (isInput) usage.inputs.set(slot, flat && usage.inputs.get(slot) !== false);
      else usage.outputs.add(slot);
    }
  };
  const addVariable = (variable: Variable): void => {
    const { mode, location, index, interpolation } = variable;
    if (mode === "ssbo") usage.positional = true;
    if (mode !== "shader_in" && mode !== "shader_out") return;
    usage.readsFramebuffer ||= variable.fbFetch;
    const firstSlot = mode === "shader_out" && index > 0 ? DUAL_SOURCE_SLOT : location;
    addSlots(mode === "shader_in", firstSlot, countVariableSlots(variable), interpolation === "flat");
  };

  for (const block of shader.functions.flatMap((impl) => impl.blocks)) {
    for (let instr = block.first; instr !== null; instr = instr.next) {
      if (instr.kind === "deref" && instr.variable !== null) addVariable(instr.variable);
      if (instr.kind !== "intrinsic") continue;
      const { op, attrs } = instr;
      usage.positional ||= POSITIONAL.test(op.name);
      if (!op.attrs.includes("location")) continue;
      if (op.name === "load_output" && shader.stage === "fragment") usage.readsFramebuffer = true;
      else {
        const firstSlot = attrs.dualSourceIndex > 0 ? DUAL_SOURCE_SLOT : attrs.location;
        addSlots(op.name.endsWith("input"), firstSlot, attrs.numSlots, op.name === "load_input");
      }
    }
  }
  return usage;
}

function countVariableSlots({ compact, type, component }: Variable): number {
  return compact ? Math.ceil((component + type.length) / 4) : countSlots(type);
}

/** Describes a vertex and a fragment stage to the draw pipeline. `vs` and `fs` are the executors' shaders. */
export function createDrawProgram(vs: Shader, vertex: VertexStage, fs: Shader, fragment: FragmentStage): DrawProgram {
  const written = gatherSlotUsage(vs).outputs;
  const { inputs, outputs, readsFramebuffer, positional } = gatherSlotUsage(fs);
  const frontColors: number[] = [VaryingSlot.COL0, VaryingSlot.COL1];
  const getShading = (slot: number, flat: boolean): Varying["shading"] => {
    if (flat) return "flat";
    const variables = fs.variables.filter(({ mode, location }) => mode === "shader_in" && location === slot);
    return frontColors.includes(slot) && variables.some((v) => v.interpolation === "none") ? "model" : "interpolated";
  };
  return {
    vertex,
    fragment,
    slots: {
      position: VaryingSlot.POS,
      pointSize: VaryingSlot.PSIZ,
      pointCoord: VaryingSlot.PNTC,
      primitiveId: VaryingSlot.PRIMITIVE_ID,
      clipVertex: written.has(VaryingSlot.CLIP_VERTEX) ? VaryingSlot.CLIP_VERTEX : VaryingSlot.POS,
      clipDistance: VaryingSlot.CLIP_DIST0,
      frontColors,
      backColors: [VaryingSlot.BFC0, VaryingSlot.BFC1],
    },
    clipDistanceCount: written.has(VaryingSlot.CLIP_DIST1) ? 8 : written.has(VaryingSlot.CLIP_DIST0) ? 4 : 0,
    writesPointSize: written.has(VaryingSlot.PSIZ),
    varyings: Array.from(inputs, ([slot, flat]) => ({ slot, shading: getShading(slot, flat) })),
    colorResult: [FragResult.COLOR, FragResult.DATA0].find((slot) => outputs.has(slot)) ?? -1,
    depthResult: outputs.has(FragResult.DEPTH) ? FragResult.DEPTH : -1,
    runsPerPixel: positional || readsFramebuffer,
    readsFramebuffer,
    originUpperLeft: fs.info.originUpperLeft,
  };
}
