/** The per-component interface between two stages, gathered from their lowered I/O intrinsics. */
import type { IntrinsicInstr } from "../../ir/instr.ts";
import { intrinsics } from "../../ir/intrinsics.ts";
import { getLocationNames, VaryingSlot } from "../../ir/locations.ts";
import { chaseScalar, componentsRead, type Scalar } from "../../ir/query.ts";
import type { Program, Shader } from "../../ir/shader.ts";
import { countSlots, getVectorType } from "../../ir/types.ts";
import type { InterpMode } from "../../ir/variable.ts";

const SLOT_COUNT = VaryingSlot.PATCH0 + 32;
const EMPTY_READ_MASKS: readonly number[] = Array.from({ length: SLOT_COUNT }, () => 0);

export class StageInterface {
  readonly stores: IntrinsicInstr[] = [];
  readonly loads: IntrinsicInstr[] = [];
  /** By slot: the components that are read. */
  readonly readMasks = EMPTY_READ_MASKS.slice();
  /** By `slot * 4 + component`: the value that is always written, or null if it is not unique. */
  readonly values = new Map<number, Scalar | null>();
  /** False if any I/O is unlowered, indirect or not 32-bit. The interface must then not be changed. */
  isSimple = true;
  /** Whether an always-active varying, such as a transform feedback output, fixes the layout. */
  isPinned = false;
  readonly producer: Shader;
  readonly consumer: Shader;

  constructor(producer: Shader, consumer: Shader) {
    this.producer = producer;
    this.consumer = consumer;
    this.gatherAccesses(producer, "shader_out");
    this.gatherAccesses(consumer, "shader_in");
    // With two-sided lighting, the rasterizer substitutes the back color for the front color.
    this.readMasks[VaryingSlot.BFC0] |= this.readMasks[VaryingSlot.COL0];
    this.readMasks[VaryingSlot.BFC1] |= this.readMasks[VaryingSlot.COL1];
  }

  private gatherAccesses(shader: Shader, mode: "shader_in" | "shader_out"): void {
    for (let i = 0, variables = shader.variables; i < variables.length; i++) {
      const variable = variables[i];
      if (variable.mode !== mode) continue;
      if (variable.driverLocation < 0 || shader.functions.length > 1) this.isSimple = false;
      if (!variable.alwaysActive) continue;
      this.isPinned = true;
      this.readMasks.fill(0xf, variable.location, variable.location + countSlots(variable.type));
    }
    const storage = mode === "shader_in" ? "input" : "output";
    for (let i = 0, blocks = shader.entry.blocks; i < blocks.length; i++) {
      const block = blocks[i];
      for (let instr = block.first; instr !== null; instr = instr.next) {
        if (instr.kind === "intrinsic" && instr.op.storage === storage) this.addAccess(instr, mode);
      }
    }
  }

  private addAccess(access: IntrinsicInstr, mode: "shader_in" | "shader_out"): void {
    const { location, component, writeMask } = access.attrs;
    const offset = access.srcs[access.srcs.length - 1].def;
    const data = access.numComponents > 0 ? access : access.srcs[0].def;
    if (offset.kind !== "const" || offset.values[0] !== 0 || data.bitSize !== 32 || location >= SLOT_COUNT)
      this.isSimple = false;

    if (data === access) {
      this.readMasks[location] |= componentsRead(data) << component;
      if (mode === "shader_in") this.loads.push(access);
      return;
    }
    this.stores.push(access);
    const isFinal = access.op === intrinsics.store_output && access.block === this.producer.entry.body.last;
    for (let i = 0; i < data.numComponents; i++) {
      const key = location * 4 + component + i;
      if (writeMask & (1 << i)) this.values.set(key, isFinal && !this.values.has(key) ? chaseScalar(data, i) : null);
    }
  }
}

/** Whether `location` is a user-defined varying slot. */
export function isGeneric(location: number): boolean {
  return location >= VaryingSlot.VAR0;
}

export function getInterpolation(load: IntrinsicInstr): InterpMode {
  const barycentric = load.srcs[0].def;
  if (load.op !== intrinsics.load_interpolated_input) return "flat";
  return barycentric.kind === "intrinsic" ? barycentric.attrs.interpMode : "smooth";
}

/** Declares a variable for a slot that a link pass created, named after the slot. */
export function declareSlot(
  shader: Shader,
  mode: "shader_in" | "shader_out",
  location: number,
  interpolation: InterpMode,
  components: number,
): void {
  const type = getVectorType(interpolation === "flat" ? "uint" : "float", components);
  const variable = shader.addVariable(mode, type, getLocationNames(shader.stage, mode)[location]);
  variable.location = location;
  variable.driverLocation = location;
  variable.interpolation = interpolation;
}

/** Visits each optimizable interface between adjacent stages, in reverse pipeline order. */
export function forEachInterface(program: Program, visit: (io: StageInterface) => boolean): boolean {
  let progress = false;
  for (let index = program.shaders.length - 1; index > 0; index--) {
    const consumer = program.shaders[index];
    if (consumer.stage === "compute" || consumer.stage === "kernel") continue;
    const io = new StageInterface(program.shaders[index - 1], consumer);
    if (io.isSimple && visit(io)) progress = true;
  }
  return progress;
}
