import type { Instr, IntrinsicInstr } from "../../../ir/instr.ts";
import { intrinsics } from "../../../ir/intrinsics.ts";
import { VaryingSlot } from "../../../ir/locations.ts";
import { componentsRead, constantBits } from "../../../ir/query.ts";
import type { Shader } from "../../../ir/shader.ts";
import type { BarycentricMode, DriverValue } from "../ir/layout.ts";

/** The inputs, uniforms and system values that a shader uses. They determine the payload layout before selection. */
export class ShaderUsage {
  /** By instruction id: the index of its first component, when all components are numbered in program order. */
  readonly valueIndices: Int32Array;
  valueCount = 0;
  readonly inputs = new Set<number>();
  readonly driverValues = new Set<DriverValue>();
  /** Byte offsets in the default block that are read directly, in order of first use. */
  readonly uniformWords = new Set<number>();
  /** The count of direct reads of each 32-byte chunk of the uniform buffers, by `getChunkId`. */
  readonly bufferChunks = new Map<number, number>();
  readonly barycentrics = new Set<BarycentricMode>();
  fragCoordMask = 0;
  readsCoverage = false;
  discards = false;
  /** Whether anything depends on which lanes are helpers. */
  needsHelperMask = false;
  hasControlFlow = false;
  /** The value index of the last texture op or loop: the code that a HALT should skip once a quad is discarded. */
  lastCostlyIndex = -1;
  private readonly pushesVectors: boolean;

  constructor(shader: Shader, pushesVectors: boolean) {
    this.pushesVectors = pushesVectors;
    this.valueIndices = new Int32Array(shader.nextId);
    const { blocks } = shader.entry;
    this.hasControlFlow = blocks.length > 1;
    for (const block of blocks) {
      if (block.prev?.kind === "loop") this.lastCostlyIndex = this.valueCount++;
      for (let instr: Instr | null = block.first; instr !== null; instr = instr.next) {
        this.valueIndices[instr.id] = this.valueCount;
        if (instr.kind === "tex") this.lastCostlyIndex = this.valueCount;
        else if (instr.kind === "intrinsic") this.recordIntrinsic(instr);
        this.valueCount += instr.numComponents;
      }
    }
  }

  /** An Align16 operand reads from one aligned vec4. */
  private recordUniform(offset: number): void {
    if (!this.pushesVectors) this.uniformWords.add(offset);
    else for (let word = 0; word < 4; word++) this.uniformWords.add((offset & ~15) + word * 4);
  }

  private recordIntrinsic(instr: IntrinsicInstr): void {
    const { op, srcs } = instr;
    if (op === intrinsics.load_uniform || op === intrinsics.load_push_constant) {
      const offset = getConstOffset(instr, 0);
      const readMask = offset < 0 ? 0 : componentsRead(instr);
      for (let c = 0; readMask >> c; c++) if (readMask & (1 << c)) this.recordUniform(offset + c * 4);
    } else if (op === intrinsics.load_ubo) {
      const buffer = constantBits(srcs[0].def);
      const offset = getConstOffset(instr, 1);
      const readMask = buffer === null || offset < 0 ? 0 : componentsRead(instr);
      for (let c = 0; readMask >> c; c++) {
        const chunk = getChunkId(Number(buffer), offset + c * 4);
        if (readMask & (1 << c)) this.bufferChunks.set(chunk, (this.bufferChunks.get(chunk) ?? 0) + 1);
      }
    } else if (op === intrinsics.load_input || op === intrinsics.load_interpolated_input)
      this.inputs.add(getSlot(instr));
    else if (op === intrinsics.load_frag_coord) this.fragCoordMask |= componentsRead(instr);
    else if (op === intrinsics.load_sample_mask_in) this.readsCoverage = true;
    else if (DISCARDS.has(op)) this.discards = this.needsHelperMask = true;
    else if (op !== intrinsics.store_output && op !== intrinsics.barrier) this.recordMiscIntrinsic(instr);
  }

  private recordMiscIntrinsic(instr: IntrinsicInstr): void {
    const { op } = instr;
    if (op.attrs.includes("interpMode")) this.barycentrics.add(getBaryMode(instr));
    const readsHelpers = op === intrinsics.is_helper_invocation || op === intrinsics.load_helper_invocation;
    if (op.purity === "effect" || readsHelpers) this.needsHelperMask = true;
    if (op === intrinsics.load_primitive_id) this.inputs.add(VaryingSlot.PRIMITIVE_ID);
    for (const value of DRIVER_VALUES.get(op) ?? []) this.driverValues.add(value);
  }
}

const DISCARDS = new Set([intrinsics.terminate, intrinsics.terminate_if, intrinsics.demote, intrinsics.demote_if]);

/** The driver-supplied values that implement each system value. */
export const DRIVER_VALUES = new Map<IntrinsicInstr["op"], readonly DriverValue[]>([
  [intrinsics.load_vertex_id, ["vertexId"]],
  [intrinsics.load_instance_id, ["instanceId"]],
  [intrinsics.load_base_vertex, ["firstVertex"]],
  [intrinsics.load_base_instance, ["baseInstance"]],
  [intrinsics.load_draw_id, ["drawId"]],
  [intrinsics.load_subgroup_id, ["threadIndex"]],
  [intrinsics.load_num_workgroups, ["groupCountX", "groupCountY", "groupCountZ"]],
]);

/** The distance between buffers in chunk ids. It is large enough that no pushed range spans two buffers. */
export const CHUNKS_PER_BUFFER = 2 ** 28;

export function getChunkId(buffer: number, offset: number): number {
  return buffer * CHUNKS_PER_BUFFER + (offset >>> 5);
}

/** A load's byte offset including `base`, if source `index` is constant, aligned and in range. Otherwise -1. */
export function getConstOffset(instr: IntrinsicInstr, index: number): number {
  const bits = constantBits(instr.srcs[index].def);
  const offset = bits === null ? -1 : (Number(bits) | 0) + instr.attrs.base;
  return offset >= 0 && offset < 2 ** 30 && offset % 4 === 0 ? offset : -1;
}

/** The slot of an input or output access. The last source of `instr` is a constant offset in slots. */
export function getSlot(instr: IntrinsicInstr): number {
  return instr.attrs.location + Number(constantBits(instr.srcs[instr.srcs.length - 1].def) ?? 0);
}

export function getBaryMode(instr: IntrinsicInstr): BarycentricMode {
  return instr.attrs.interpMode === "noperspective" ? "linear" : "perspective";
}
