/** Runs one shader on values that are given by name. */
import { dispatch } from "../device/draw.ts";
import { Memory } from "../device/memory.ts";
import {
  type Bindings,
  type Extent,
  FRAGMENT_WORDS,
  FragmentBatch,
  type FragmentStage,
  MAX_LANES,
  type StageExecutor,
  VertexBatch,
  type VertexStage,
} from "../device/stage.ts";
import { InputError } from "../ir/errors.ts";
import { type Def, isDef } from "../ir/instr.ts";
import { decode } from "../ir/numbers.ts";
import type { Shader } from "../ir/shader.ts";
import type { NumberKind } from "../ir/types.ts";
import { getSlotRef, isFetchOnly, PATCH_BYTES, VERTEX_BYTES } from "./addresses.ts";
import { Interpreter } from "./interpreter.ts";
import { NamedBinder, type NamedValues } from "./named-values.ts";
import { getCounterRef, ResourceLayout } from "./resources.ts";
import { REGION_BYTES, Regions } from "./state.ts";
import { ErrorBoundTracker } from "./tracker.ts";
import { readValue, type Value, type ValueRef } from "./values.ts";

export interface ExecuteOptions {
  /** For a vertex shader: additional inputs for each vertex. */
  lanes?: readonly NamedValues[];
  /** For a fragment shader: the inputs that differ one pixel to the right and one pixel up, for derivatives. */
  right?: NamedValues;
  above?: NamedValues;
  /** For a compute shader or a kernel. The default is one workgroup. */
  workgroups?: Extent;
  /**
   * A kernel's arguments: an integer, `{ float: 2 }` (NIR parameters are untyped), or for a pointer a typed array,
   * which is updated in place.
   */
  args?: readonly (number | bigint | { float: number } | ArrayBufferView | Memory)[];
  stepLimit?: number;
  /** A simulator of this shader's machine code, to run instead of the interpreter. */
  executor?: StageExecutor;
}

export type Outputs = Record<string, Value>;

export interface Execution {
  /** The first lane's outputs by name. An undefined value reads as `undefined`. */
  readonly outputs: Outputs;
  /** Every lane's outputs: each vertex, the four pixels of the quad, or the vertices that a geometry shader emitted. */
  readonly lanes: Outputs[];
  /** Whether the first lane discarded its fragment. */
  readonly discarded: boolean;
  /** The final contents of each storage block, by block name, and of each atomic counter. */
  readonly buffers: Outputs;
  /** The last value of an SSA def, given directly or by id, in `lane`. `kind` overrides the inferred type. */
  value(def: Def | number, kind?: NumberKind, lane?: number): Value;
}

/**
 * Runs a shader once. `inputs` names its inputs, uniforms, blocks or their members, textures, and gl_VertexID,
 * gl_InstanceID, gl_FragCoord, gl_FrontFacing, gl_LastFragData, gl_PrimitiveID or gl_TessCoord. Omitted values are zero.
 *
 *     execute(shader, { x: 0.25, tint: [1, 0, 0, 1] }).outputs.color
 */
export function execute(shader: Shader, inputs: NamedValues = {}, options: ExecuteOptions = {}): Execution {
  return new ShaderRun(shader, inputs, options).run();
}

class ShaderRun {
  private readonly tracker = new ErrorBoundTracker(false);
  private readonly interpreter: Interpreter | null;
  private readonly layout: ResourceLayout;
  private readonly binder: NamedBinder;
  private readonly bindings: Bindings;
  private lanes: Outputs[] = [];
  private discarded = false;
  private readonly shader: Shader;
  private readonly options: ExecuteOptions;

  constructor(shader: Shader, inputs: NamedValues, options: ExecuteOptions) {
    this.shader = shader;
    this.options = options;
    const { tracker } = this;
    this.interpreter = options.executor ? null : new Interpreter(shader, { tracker, stepLimit: options.stepLimit });
    this.layout = this.interpreter?.resources ?? new ResourceLayout(shader);
    this.binder = new NamedBinder(inputs);
    this.bindings = this.binder.bind(this.layout);
  }

  run(): Execution {
    const { stage } = this.shader;
    if (stage === "tess_ctrl" || stage === "tess_eval" || stage === "geometry") this.runPrimitive();
    else {
      const executor = this.options.executor ?? this.getInterpreter().executor;
      if (executor.stage === "vertex") this.runVertices(executor);
      else if (executor.stage === "fragment") this.runFragments(executor);
      else {
        const copyBack = this.bindArguments();
        dispatch(executor, this.options.workgroups ?? [1, 1, 1], this.shader.info.workgroupSize, this.bindings);
        for (const [bytes, memory] of copyBack) bytes.set(memory.bytes.subarray(0, bytes.length));
      }
    }
    return {
      outputs: this.lanes[0] ?? {},
      lanes: this.lanes,
      discarded: this.discarded,
      buffers: this.readBuffers(),
      value: (def, kind, lane) => this.readDef(def, kind, lane),
    };
  }

  private getInterpreter(): Interpreter {
    if (this.interpreter === null) throw new InputError("this operation is unavailable with options.executor");
    return this.interpreter;
  }

  private getSlotRefs(mode: "shader_in" | "shader_out", base: number): ValueRef[] {
    const { stage, variables } = this.shader;
    return variables
      .filter((variable) => variable.mode === mode && !isFetchOnly(this.shader, variable))
      .map((variable) => getSlotRef(stage, variable))
      .map((ref) => ({ ...ref, offset: ref.offset + base }));
  }

  /** Writes one vertex's inputs: the common values, then `overrides`. */
  private writeInputs(memory: Memory, vertex: number, overrides: NamedValues = {}): void {
    const binder = new NamedBinder(overrides);
    for (const ref of this.getSlotRefs("shader_in", vertex * VERTEX_BYTES)) {
      this.binder.fill(memory, ref);
      binder.fill(memory, ref);
    }
    binder.checkUnused();
  }

  private readOutputs(memory: Memory, base: number): Outputs {
    const bounds = this.tracker.getBounds(memory);
    const refs = this.getSlotRefs("shader_out", base);
    return Object.fromEntries(refs.map((ref) => [ref.name, readValue(memory, ref, bounds)]));
  }

  private takeNumbers(name: string, fallback: number[]): number[] {
    return ([this.binder.take(name) ?? fallback] as unknown[]).flat().map(Number);
  }

  private runVertices(stage: VertexStage): void {
    const lanes = this.options.lanes ?? [{}];
    if (lanes.length > MAX_LANES) throw new InputError(`at most ${MAX_LANES} lanes run together, not ${lanes.length}`);
    const batch = new VertexBatch();
    const [firstId] = this.takeNumbers("gl_VertexID", [0]);
    [batch.instanceId] = this.takeNumbers("gl_InstanceID", [0]);
    batch.count = lanes.length;
    for (const [lane, overrides] of lanes.entries()) {
      batch.vertexId[lane] = firstId + lane;
      this.writeInputs(batch.inputs, lane, overrides);
    }
    this.binder.checkUnused();
    stage.run(batch, this.bindings);
    this.lanes = lanes.map((_, lane) => this.readOutputs(batch.outputs, lane * VERTEX_BYTES));
  }

  /** Runs one quad, whose first three pixels lie on the primitive's three vertices. */
  private runFragments(stage: FragmentStage): void {
    const batch = new FragmentBatch();
    const [x, y, z = 0, w = 1] = this.takeNumbers("gl_FragCoord", [0.5, 0.5]);
    const framebuffer = this.takeNumbers("gl_LastFragData", [0, 0, 0, 0]);
    batch.frontFacing = this.takeNumbers("gl_FrontFacing", [1])[0] !== 0;
    batch.count = 4;
    for (const [vertex, overrides] of [{}, this.options.right, this.options.above].entries()) {
      this.writeInputs(batch.vertices, vertex, overrides);
    }
    [batch.primitiveId] = this.takeNumbers("gl_PrimitiveID", [0]);
    for (let lane = 0; lane < 4; lane++) {
      batch.x[lane] = Math.floor(x) + (lane & 1);
      batch.y[lane] = Math.floor(y) + (lane >> 1);
      batch.z[lane] = z;
      batch.inverseW[lane] = w;
      batch.perspective.i[lane] = batch.linear.i[lane] = lane & 1;
      batch.perspective.j[lane] = batch.linear.j[lane] = lane >> 1;
      batch.framebuffer.f32.set(framebuffer, lane * 4);
    }
    // Only the first pixel writes memory, unless `right` or `above` is given.
    batch.covered.fill(1, 0, this.options.right || this.options.above ? 4 : 1);
    this.binder.checkUnused();
    stage.run(batch, this.bindings);
    this.lanes = [0, 1, 2, 3].map((lane) => this.readOutputs(batch.outputs, lane * FRAGMENT_WORDS * 4));
    this.discarded = batch.discarded[0] !== 0;
  }

  private runPrimitive(): void {
    const { stage, info } = this.shader;
    const inputs = new Memory(PATCH_BYTES);
    const outputs = new Memory(Math.max(PATCH_BYTES, MAX_LANES * VERTEX_BYTES));
    this.writeInputs(inputs, 0);
    const perVertex = this.getSlotRefs("shader_in", 0).find(({ type }) => type.stride === VERTEX_BYTES);
    const [vertices] = this.takeNumbers("gl_PatchVerticesIn", [perVertex?.type.length ?? 3]);
    const [id] = this.takeNumbers("gl_PrimitiveID", [0]);
    const tessCoords = [this.takeNumbers("gl_TessCoord", [1, 0, 0])];
    this.binder.checkUnused();

    const count = stage === "tess_ctrl" ? info.verticesOut : stage === "geometry" ? info.invocations : 1;
    const emitted: Outputs[][] = Array.from({ length: count }, () => []);
    const emit = (lane: number, isVertex: boolean): void => {
      if (isVertex) emitted[lane].push(this.readOutputs(outputs, lane * VERTEX_BYTES));
    };
    this.getInterpreter().runPrimitive({ id, vertices, tessCoords, count, inputs, outputs, emit }, this.bindings);
    this.lanes = stage === "geometry" ? emitted.flat() : [this.readOutputs(outputs, 0)];
  }

  /** Binds a kernel's arguments. Returns each typed array with its device copy. */
  private bindArguments(): [Uint8Array, Memory][] {
    const copies: [Uint8Array, Memory][] = [];
    this.binder.checkUnused();
    const { args = [] } = this.options;
    const { params } = this.shader.entry;
    if (args.length !== params.length)
      throw new InputError(`the shader takes ${params.length} arguments, not ${args.length}`);
    for (const [index, input] of args.entries()) {
      const arg = ArrayBuffer.isView(input) ? copyToDevice(input, copies) : input;
      const interpreter = this.getInterpreter();
      if (arg instanceof Memory) {
        interpreter.setArgument(index, (Regions.ssbos + this.bindings.ssbos.push(arg) - 1) * REGION_BYTES);
      } else if (typeof arg === "object") interpreter.setArgument(index, arg.float, "float");
      else interpreter.setArgument(index, arg, typeof arg === "number" && !Number.isInteger(arg) ? "float" : "int");
    }
    return copies;
  }

  private readBuffers(): Outputs {
    const entries = this.layout.ssbos.map(({ name, type, index, variable }) => {
      const memory = this.bindings.ssbos[index];
      const ref = variable.mode === "uniform" ? getCounterRef(variable) : { name, type, offset: 0 };
      return [name, readValue(memory, ref, this.tracker.getBounds(memory))];
    });
    return Object.fromEntries(entries);
  }

  private readDef(defOrId: Def | number, kind?: NumberKind, lane = 0): Value {
    const { state } = this.getInterpreter();
    const id = typeof defOrId === "number" ? defOrId : defOrId.id;
    const def = this.shader.functions.flatMap((impl) => impl.instrs).find((instr) => instr.id === id);
    if (def === undefined || !isDef(def)) throw new InputError(`the shader defines no value with id ${id}`);
    if (!state.reached.has(def.block.id)) return undefined;
    const inferredKind = def.kind === "alu" && def.op.output.kind !== "uint" ? def.op.output.kind : "float";
    const readKind = def.bitSize === 1 ? "bool" : (kind ?? (def.bitSize === 8 ? "uint" : inferredKind));
    const components = state.getRows(def).map((row): Value => {
      if (state.isUnknown(row, lane)) return undefined;
      const value = decode(readKind, state.read(row, lane, def.bitSize), def.bitSize);
      return readKind === "bool" ? value !== 0 : value;
    });
    return components.length === 1 ? components[0] : components;
  }
}

function copyToDevice(view: ArrayBufferView, copies: [Uint8Array, Memory][]): Memory {
  if (view.byteLength >= REGION_BYTES) throw new InputError(`an argument must be smaller than ${REGION_BYTES} bytes`);
  const bytes = new Uint8Array(view.buffer, view.byteOffset, view.byteLength);
  const memory = new Memory(bytes.length);
  memory.bytes.set(bytes);
  copies.push([bytes, memory]);
  return memory;
}
