/** The NIR interpreter, for every stage and every level of lowering. */
import { Memory, NO_MEMORY } from "../device/memory.ts";
import {
  type Bindings,
  FRAGMENT_WORDS,
  type FragmentBatch,
  MAX_LANES,
  type StageExecutor,
  type VertexBatch,
  type Workgroup,
} from "../device/stage.ts";
import { alignUp } from "../ir/layout.ts";
import { encode } from "../ir/numbers.ts";
import type { Shader } from "../ir/shader.ts";
import { AddressMap, getSlotRef, isFetchOnly, VERTEX_BYTES } from "./addresses.ts";
import { type Flow, FlowBuilder } from "./control.ts";
import { ResourceLayout } from "./resources.ts";
import { ExecState, type InterpreterOptions, Regions, type Rows } from "./state.ts";
import type { PrimitiveInfo } from "./system-values.ts";
import { forEachLeaf, getComponentOffsets } from "./values.ts";

/** The inputs and outputs of one patch or primitive in a tessellation or geometry shader. */
export interface PrimitiveBatch extends PrimitiveInfo {
  /** Lane count: output vertices (control), coordinates (evaluation) or invocations (geometry). */
  count: number;
  /** Vertices, then per-patch slots: PATCH_BYTES in all. */
  inputs: Memory;
  /** Laid out like `inputs` for a control shader; otherwise one vertex per lane. */
  outputs: Memory;
  emit?(lane: number, isVertex: boolean): void;
}

const MAX_WORKGROUP = 1024;

/** Prepares a shader once and runs it on batches of lanes. Later changes to the shader have no effect. */
export class Interpreter {
  readonly resources: ResourceLayout;
  readonly state: ExecState;
  private readonly params: readonly Rows[];
  private readonly body: Flow;
  private readonly writesMemory: boolean;
  /** The output components that are initialized from the framebuffer color. */
  private readonly fbFetchOutputs: [word: number, channel: number][] = [];
  private readonly laneLists: number[][] = [];
  readonly shader: Shader;

  constructor(shader: Shader, options: InterpreterOptions = {}) {
    this.shader = shader;
    const [x, y, z] = shader.info.workgroupSize;
    const hasWorkgroups = shader.stage === "compute" || shader.stage === "kernel";
    const state = new ExecState(shader, hasWorkgroups ? Math.max(1, x * y * z) : MAX_LANES, options);
    if (state.width > MAX_WORKGROUP) throw state.createUnsupported(`workgroups of over ${MAX_WORKGROUP} invocations`);
    this.state = state;
    this.resources = new ResourceLayout(shader);
    const addresses = new AddressMap(state, this.resources);
    ({ run: this.body, params: this.params } = new FlowBuilder(state, addresses).buildEntry());
    state.allocate();

    const bindPerLane = (region: number, bytes: number): void => {
      state.bindRegion(region, new Memory(alignUp(bytes, 8) * state.width), alignUp(bytes, 8));
    };
    bindPerLane(Regions.private, addresses.privateSize);
    bindPerLane(Regions.scratch, shader.info.scratchSize);
    state.bindRegion(Regions.shared, new Memory(addresses.sharedSize));
    state.bindRegion(Regions.constant, new Memory(shader.constantData.length));
    state.regions[Regions.constant].memory.bytes.set(shader.constantData);

    this.writesMemory = hasWorkgroups || this.resources.ssbos.length + this.resources.images.length > 0;
    for (const variable of shader.variables) {
      if (!variable.fbFetch || variable.mode !== "shader_out" || isFetchOnly(shader, variable)) continue;
      forEachLeaf(getSlotRef(shader.stage, variable), ({ type, offset }) => {
        for (const byte of getComponentOffsets(type, offset)) this.fbFetchOutputs.push([byte >> 2, (byte >> 2) & 3]);
      });
    }
  }

  /** The shader as a stage executor for the software device. */
  get executor(): StageExecutor {
    switch (this.shader.stage) {
      case "vertex":
        return { stage: "vertex", run: (batch, bindings) => this.runVertices(batch, bindings) };
      case "fragment":
        return { stage: "fragment", run: (batch, bindings) => this.runFragments(batch, bindings) };
      case "compute":
      case "kernel":
        return { stage: "compute", run: (group, bindings) => this.runWorkgroup(group, bindings) };
      default:
        throw this.state.createUnsupported(`draws with a ${this.shader.stage} shader`);
    }
  }

  /** Sets a kernel's scalar argument. */
  setArgument(index: number, value: number | bigint, kind: "int" | "float" = "int"): void {
    const { bitSize } = this.shader.entry.params[index];
    const bits = encode(kind, value, bitSize);
    const { state } = this;
    for (let lane = 0; lane < state.width; lane++) state.write(this.params[index][0], lane, bitSize, bits);
  }

  runVertices(batch: VertexBatch, bindings: Bindings): void {
    this.state.launch = { vertices: batch };
    this.bindIo(batch.inputs, VERTEX_BYTES, batch.outputs, VERTEX_BYTES, batch.count);
    this.run(batch.count, bindings);
  }

  runPrimitive(batch: PrimitiveBatch, bindings: Bindings): void {
    this.state.launch = { primitive: batch, emit: batch.emit };
    this.bindIo(batch.inputs, 0, batch.outputs, this.shader.stage === "tess_ctrl" ? 0 : VERTEX_BYTES, batch.count);
    this.run(batch.count, bindings);
  }

  runFragments(batch: FragmentBatch, bindings: Bindings): void {
    const { state } = this;
    state.launch = { fragments: batch };
    this.bindIo(batch.vertices, 0, batch.outputs, FRAGMENT_WORDS * 4, batch.count);
    const bounds = state.tracker?.getBounds(batch.outputs);
    for (let lane = 0; lane < batch.count; lane++) {
      state.helper[lane] = 1 - batch.covered[lane];
      for (const [word, channel] of this.fbFetchOutputs) {
        batch.outputs.u32[lane * FRAGMENT_WORDS + word] = batch.framebuffer.u32[lane * 4 + channel];
        if (bounds !== undefined) bounds[lane * FRAGMENT_WORDS + word] = 0;
      }
    }
    this.run(batch.count, bindings);
  }

  runWorkgroup(group: Workgroup, bindings: Bindings): void {
    this.state.launch = { group };
    this.invalidateRegion(Regions.shared, 1);
    this.run(this.state.width, bindings);
  }

  private bindIo(inputs: Memory, inputStride: number, outputs: Memory, outputStride: number, laneCount: number): void {
    const { state } = this;
    state.bindRegion(Regions.inputs, inputs, inputStride);
    state.bindRegion(Regions.outputs, outputs, outputStride);
    state.tracker?.getBounds(outputs).fill(Infinity, 0, outputStride > 0 ? (outputStride * laneCount) / 4 : undefined);
  }

  /** Marks the part of region `index` that `laneCount` lanes can access as undefined. */
  private invalidateRegion(index: number, laneCount: number): void {
    const { memory, size, splitWords } = this.state.regions[index];
    if (size === 0) return;
    splitWords.clear();
    memory.u32.fill(this.state.undefinedBits, 0, (size * laneCount) / 4);
    this.state.tracker?.getBounds(memory).fill(Infinity, 0, (size * laneCount) / 4);
  }

  private run(laneCount: number, bindings: Bindings): void {
    const { state } = this;
    const { tracker } = state;
    state.bindings = bindings;
    state.stepCount = 0;
    state.bindRegion(Regions.uniforms, bindings.uniforms);
    const { ubos, ssbos } = bindings;
    for (let i = 0; i < ubos.length; i++) state.bindRegion(Regions.ubos + i, ubos[i] ?? NO_MEMORY);
    for (let i = 0; i < ssbos.length; i++) state.bindRegion(Regions.ssbos + i, ssbos[i] ?? NO_MEMORY);
    this.invalidateRegion(Regions.private, laneCount);
    this.invalidateRegion(Regions.scratch, laneCount);
    this.laneLists[laneCount] ??= Array.from({ length: laneCount }, (_, lane) => lane);
    if (tracker !== null) {
      for (const row of state.registers) state.bounds.fill(Infinity, row, row + laneCount);
      tracker.indeterminateLanes.clear();
      tracker.barrier();
      tracker.hasSingleWriter = this.laneLists[laneCount].filter((lane) => state.helper[lane] === 0).length === 1;
    }

    this.body(this.laneLists[laneCount]);

    if (tracker === null || tracker.indeterminateLanes.size === 0) return;
    tracker.isMemoryUnknown ||= this.writesMemory;
    const { memory, laneStride } = state.regions[Regions.outputs];
    const bounds = tracker.getBounds(memory);
    if (laneStride === 0) bounds.fill(Infinity);
    const laneWords = laneStride / 4;
    for (const lane of tracker.indeterminateLanes) bounds.fill(Infinity, lane * laneWords, (lane + 1) * laneWords);
  }
}
