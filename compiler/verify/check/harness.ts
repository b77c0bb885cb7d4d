/**
 * Runs a whole program on a trial. Each stage reads the previous stage's outputs and only the program's externally
 * visible results are compared, so link passes may move, pack or remove varyings.
 */
import { dispatch } from "../../device/draw.ts";
import { Memory } from "../../device/memory.ts";
import {
  type Bindings,
  type ComputeStage,
  FRAGMENT_WORDS,
  FragmentBatch,
  type FragmentStage,
  MAX_LANES,
  VERTEX_WORDS,
  VertexBatch,
  type VertexStage,
} from "../../device/stage.ts";
import { PATCH_BYTES, VERTEX_BYTES } from "../../execute/addresses.ts";
import { Interpreter } from "../../execute/interpreter.ts";
import { ResourceLayout } from "../../execute/resources.ts";
import { type ExecState, type InterpreterOptions, REGION_BYTES, Regions } from "../../execute/state.ts";
import type { ErrorBoundTracker } from "../../execute/tracker.ts";
import { assertDefined } from "../../ir/errors.ts";
import { VaryingSlot } from "../../ir/locations.ts";
import type { Shader } from "../../ir/shader.ts";
import type { Runnable, RunnableStage } from "../runnable.ts";
import { type Field, fillFields, findAliasedFields, getSlotFields } from "./fields.ts";
import { generateQuads } from "./quads.ts";
import type { Result, Results } from "./results.ts";
import type { Trial } from "./trial.ts";
import { TrialResources } from "./trial-resources.ts";

/** The bits of a candidate's undefined values and unwritten outputs: a float unlikely to be computed by chance. */
export const POISON = 0x42f6e979;

/** The outputs that fixed-function hardware consumes, whatever the fragment shader reads. */
const BUILTIN_SLOTS: readonly number[] = (
  ["POS", "PSIZ", "CLIP_VERTEX", "CLIP_DIST0", "CLIP_DIST1", "CULL_DIST0", "CULL_DIST1", "LAYER", "VIEWPORT"] as const
).map((name) => VaryingSlot[name]);

const TESS_COORDS = [
  [1, 0, 0],
  [0.25, 0.5, 0.25],
  [0.3, 0.1, 0.6],
  [0, 1, 0],
];
const GEOMETRY_VERTICES = 6;
const KERNEL_BUFFER_WORDS = 256;

/** Creates a single-value result, such as whether a fragment was discarded. */
function createResult(name: string, kind: "bool" | "uint", value: number, isKnown: boolean): Result {
  const memory = Memory.allocateWords(1);
  memory.u32[0] = value;
  const fields = [{ name, kind, bitSize: kind === "bool" ? 1 : 32, offsets: [0] }];
  return { memory, bounds: Float32Array.of(isKnown ? 0 : Infinity), fields };
}

class Stage {
  readonly shader: Shader;
  readonly interpreter: Interpreter | undefined;
  readonly layout: ResourceLayout;
  readonly inputs: Field[];
  readonly outputs: Field[];
  readonly runnable: RunnableStage;

  constructor(runnable: RunnableStage, options: InterpreterOptions, feedsFragments: boolean) {
    this.runnable = runnable;
    const { shader, simulator } = runnable;
    this.shader = shader;
    this.interpreter = simulator ? undefined : new Interpreter(shader, options);
    this.layout = this.interpreter?.resources ?? new ResourceLayout(shader);
    this.inputs = getSlotFields(shader, "shader_in");
    const outputs = getSlotFields(shader, "shader_out");
    const xfbSlots = shader.variables.filter((variable) => variable.alwaysActive).map((variable) => variable.location);
    const isVisible = ({ offsets }: Field): boolean => [...BUILTIN_SLOTS, ...xfbSlots].includes(offsets[0] >> 4);
    this.outputs = feedsFragments ? outputs.filter(isVisible) : outputs;
  }
}

// Batches are large, so all harnesses share them.
let vertexBatch: VertexBatch | undefined;
let fragmentBatch: FragmentBatch | undefined;

export class Harness {
  readonly stages: Stage[];
  /** The state of each interpreted stage. */
  readonly states: ExecState[];
  /** True if a lane of the last run branched on a condition whose error bound allows both outcomes. */
  hasIndeterminateLanes = false;
  private readonly tracker: ErrorBoundTracker | undefined;
  private results: Results = new Map();
  private readonly reference: readonly Stage[];

  /** The `reference`'s buffers, images and aliased attributes are filled even if this program has dropped them. */
  constructor(runnable: Runnable, options: InterpreterOptions, reference: readonly Stage[] = []) {
    this.reference = reference;
    this.tracker = options.tracker;
    this.stages = runnable.map((stage, i) => new Stage(stage, options, runnable[i + 1]?.shader.stage === "fragment"));
    this.states = this.stages.flatMap(({ interpreter }) => interpreter?.state ?? []);
    if (reference[0]?.shader.stage === "vertex") this.stages[0].inputs.push(...findAliasedFields(reference[0].inputs));
  }

  run(trial: Trial): Results {
    const resources = new TrialResources(trial);
    for (const { layout } of this.reference) if (layout.ssbos.length + layout.images.length > 0) resources.bind(layout);
    this.results = new Map();
    this.hasIndeterminateLanes = false;
    if (this.tracker) this.tracker.isMemoryUnknown = this.tracker.hasStaleRead = false;
    let stream: Result[] | undefined;
    for (const [index, stage] of this.stages.entries()) {
      const bindings = resources.bind(stage.layout);
      const { stage: name } = stage.shader;
      if (name === "tess_ctrl" || name === "tess_eval" || name === "geometry") {
        stream = this.runPrimitive(stage, trial, stream, bindings);
      } else {
        const executor = stage.runnable.simulator ?? assertDefined(stage.interpreter, "an interpreter").executor;
        if (executor.stage === "vertex") stream = this.runVertices(stage, executor, trial, bindings);
        else if (executor.stage === "fragment") this.runFragments(stage, executor, trial, bindings, stream);
        else this.runWorkgroups(stage, executor, resources, bindings);
      }
      const nextStage = this.stages[index + 1]?.shader.stage ?? "fragment";
      if (name === "fragment" || nextStage !== "fragment") continue;
      for (const [i, vertex] of (stream ?? []).entries()) this.results.set(`vertex ${i}`, vertex);
    }
    if (this.tracker?.hasStaleRead) this.results.clear();
    resources.collect(this.results, this.tracker);
    return this.results;
  }

  /** Copies `wordCount` words of a stage's outputs, with their error bounds. */
  private copyResult(memory: Memory, firstWord: number, wordCount: number, fields: readonly Field[]): Result {
    const copy = Memory.allocateWords(wordCount);
    copy.u32.set(memory.u32.subarray(firstWord, firstWord + wordCount));
    return { memory: copy, bounds: this.tracker?.getBounds(memory).slice(firstWord, firstWord + wordCount), fields };
  }

  private copyVertex(memory: Memory, lane: number, { outputs }: Stage): Result {
    return this.copyResult(memory, lane * VERTEX_WORDS, VERTEX_WORDS, outputs);
  }

  /** Copies an earlier stage's output to a later stage's inputs, at word `firstWord`. */
  private copyInput(memory: Memory, firstWord: number, source: Result): void {
    memory.u32.set(source.memory.u32, firstWord);
    if (source.bounds) this.tracker?.getBounds(memory).set(source.bounds, firstWord);
  }

  private recordIndeterminateLanes(): void {
    this.hasIndeterminateLanes ||= (this.tracker?.indeterminateLanes.size ?? 0) > 0;
  }

  private runVertices(stage: Stage, executor: VertexStage, trial: Trial, bindings: Bindings): Result[] {
    vertexBatch ??= new VertexBatch();
    const batch = vertexBatch;
    batch.count = isWide(trial) ? 19 : GEOMETRY_VERTICES;
    batch.inputs.u32.fill(0, 0, batch.count * VERTEX_WORDS);
    batch.outputs.u32.fill(POISON, 0, batch.count * VERTEX_WORDS);
    batch.instanceId = trial.getValues("gl_InstanceID", "choice", 1)[0] % 4;
    for (let lane = 0; lane < batch.count; lane++) {
      batch.vertexId[lane] = lane;
      fillFields(batch.inputs, stage.inputs, trial, `, vertex ${lane}`, lane * VERTEX_BYTES);
    }
    executor.run(batch, bindings);
    this.recordIndeterminateLanes();
    return Array.from({ length: batch.count }, (_, lane) => this.copyVertex(batch.outputs, lane, stage));
  }

  private runPrimitive(stage: Stage, trial: Trial, stream: Result[] | undefined, bindings: Bindings): Result[] {
    const { stage: name, info } = stage.shader;
    const inputs = new Memory(PATCH_BYTES);
    const outputs = new Memory(MAX_LANES * VERTEX_BYTES);
    outputs.u32.fill(POISON);
    if (stream === undefined) fillFields(inputs, stage.inputs, trial);
    else {
      this.tracker?.getBounds(inputs).fill(Infinity);
      const vertexCount = Math.min(stream.length, GEOMETRY_VERTICES);
      for (let i = 0; i < vertexCount; i++) this.copyInput(inputs, i * VERTEX_WORDS, stream[i]);
    }

    const count = name === "tess_ctrl" ? info.verticesOut : name === "geometry" ? info.invocations : TESS_COORDS.length;
    const emitted: Result[][] = Array.from({ length: count }, () => []);
    let stripEndSum = 0;
    const emit = (lane: number, isVertex: boolean): void => {
      if (!isVertex) stripEndSum += emitted[lane].length;
      else if (emitted[lane].length < info.verticesOut) emitted[lane].push(this.copyVertex(outputs, lane, stage));
      if (isVertex) this.tracker?.getBounds(outputs).fill(Infinity, lane * VERTEX_WORDS, (lane + 1) * VERTEX_WORDS);
    };
    const batch = { id: 1, vertices: 3, tessCoords: TESS_COORDS, count, inputs, outputs, emit };
    assertDefined(stage.interpreter, "an interpreter").runPrimitive(batch, bindings);
    this.recordIndeterminateLanes();

    if (name === "tess_eval") return TESS_COORDS.map((_, lane) => this.copyVertex(outputs, lane, stage));
    if (name === "tess_ctrl") {
      const patch = this.copyResult(outputs, 0, PATCH_BYTES / 4, stage.outputs);
      const levels = stage.outputs.filter((field) => field.name.startsWith("gl_TessLevel"));
      this.results.set("patch", { ...patch, fields: levels });
      return [patch];
    }
    const isKnown = (this.tracker?.indeterminateLanes.size ?? 0) === 0;
    this.results.set("geometry", createResult("vertices emitted", "uint", emitted.flat().length, isKnown));
    this.results.set("strips", createResult("sum of the strip end indices", "uint", stripEndSum, isKnown));
    return isKnown ? emitted.flat() : emitted[0];
  }

  /** Shades one primitive with distinct vertices, and one with identical vertices, where edge values stay exact. */
  private runFragments(stage: Stage, fs: FragmentStage, trial: Trial, bindings: Bindings, stream?: Result[]): void {
    fragmentBatch ??= new FragmentBatch();
    const batch = fragmentBatch;
    if (stream?.length === 0) return;
    for (let primitive = 0; primitive < 2; primitive++) {
      const corners = primitive === 0 ? [0, 1, 2] : [3, 3, 3];
      generateQuads(batch, trial, primitive, primitive > 0 ? 1 : isWide(trial) ? 9 : 2);
      batch.vertices.u32.fill(0);
      this.tracker?.getBounds(batch.vertices).fill(0);
      for (const [k, vertex] of corners.entries()) {
        if (!stream) fillFields(batch.vertices, stage.inputs, trial, `, vertex ${vertex}`, k * VERTEX_BYTES);
        else if (vertex >= stream.length && this.hasIndeterminateLanes) return;
        else this.writeVertex(batch, k, stream[vertex % stream.length], trial.seed % 4 === 2);
      }
      batch.discarded.fill(0);
      batch.outputs.u32.fill(POISON, 0, batch.count * FRAGMENT_WORDS);
      fs.run(batch, bindings);
      this.recordIndeterminateLanes();

      for (let lane = 0; lane < batch.count; lane++) {
        if (!batch.covered[lane]) continue;
        const title = `fragment ${lane} of vertices ${corners.join(", ")}`;
        const isKnown = !this.tracker?.indeterminateLanes.has(lane);
        this.results.set(`status of ${title}`, createResult("discarded", "bool", batch.discarded[lane], isKnown));
        if (batch.discarded[lane]) continue;
        this.results.set(title, this.copyResult(batch.outputs, lane * FRAGMENT_WORDS, FRAGMENT_WORDS, stage.outputs));
      }
    }
  }

  /**
   * Writes vertex `k`. Like the rasterizer, it selects back colors for a back face and generates the point coordinate.
   */
  private writeVertex(batch: FragmentBatch, k: number, vertex: Result, twoSided: boolean): void {
    const base = k * VERTEX_WORDS;
    this.copyInput(batch.vertices, base, vertex);
    const bounds = this.tracker?.getBounds(batch.vertices);
    for (const array of batch.frontFacing || !twoSided ? [] : [batch.vertices.u32, bounds]) {
      array?.copyWithin(base + VaryingSlot.COL0 * 4, base + VaryingSlot.BFC0 * 4, base + (VaryingSlot.BFC1 + 1) * 4);
    }
    batch.vertices.f32.set([k & 1, k >> 1, 0, 1], base + VaryingSlot.PNTC * 4);
    bounds?.fill(0, base + VaryingSlot.PNTC * 4, base + VaryingSlot.PNTC * 4 + 4);
  }

  private runWorkgroups(stage: Stage, executor: ComputeStage, resources: TrialResources, bindings: Bindings): void {
    const { shader, interpreter } = stage;
    // NIR parameters are untyped, so 64-bit ones are assumed to be pointers.
    for (const [index, { bitSize }] of shader.entry.params.entries()) {
      const name = `argument ${index}`;
      let value = resources.trial.getValues(name, "uint", 1)[0];
      if (bitSize === 64) {
        const offsets = Array.from({ length: KERNEL_BUFFER_WORDS }, (_, word) => word * 4);
        const fields: Field[] = [{ name: `*${name}`, kind: "float", bitSize: 32, offsets }];
        const memory = resources.getBuffer(name, KERNEL_BUFFER_WORDS * 4, fields, true);
        value = (Regions.ssbos + bindings.ssbos.push(memory) - 1) * REGION_BYTES;
      }
      interpreter?.setArgument(index, value);
    }
    const run: ComputeStage["run"] = (group) => {
      executor.run(group, bindings);
      this.recordIndeterminateLanes();
    };
    dispatch({ stage: "compute", run }, [2, 1, 1], shader.info.workgroupSize, bindings);
  }
}

/** One trial in 16 has enough lanes to fill a SIMD32 thread and start another. */
function isWide(trial: Trial): boolean {
  return trial.seed % 16 === 1;
}
