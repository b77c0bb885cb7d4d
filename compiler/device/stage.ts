/**
 * The interface through which a draw or a dispatch runs a shader stage. The NIR interpreter and each back end's
 * simulator implement it; the host fills the batches and the bindings.
 *
 * Inputs and outputs are slots of four 32-bit words, numbered by Mesa's locations (VERT_ATTRIB_*, VARYING_SLOT_*,
 * FRAG_RESULT_*). A stage writes only the words that its shader stores.
 */
import { Memory } from "./memory.ts";
import type { Sampler } from "./sampler.ts";
import type { Image, Texture } from "./texture.ts";

/** The resources of a stage. Each table uses the indices of lowered NIR. */
export interface Bindings {
  /** The default block: loose uniforms, GL state and push constants. */
  uniforms: Memory;
  ubos: Memory[];
  ssbos: Memory[];
  textures: Texture[];
  samplers: Sampler[];
  images: Image[];
}

export interface VertexStage {
  readonly stage: "vertex";
  run(batch: VertexBatch, bindings: Bindings): void;
}

export interface FragmentStage {
  readonly stage: "fragment";
  run(batch: FragmentBatch, bindings: Bindings): void;
}

export interface ComputeStage {
  readonly stage: "compute";
  /** Runs every invocation of one workgroup, with newly allocated shared memory. */
  run(group: Workgroup, bindings: Bindings): void;
}

export type StageExecutor = VertexStage | FragmentStage | ComputeStage;

/** The maximum number of vertices or fragments in a batch. A simulator splits a batch into hardware threads. */
export const MAX_LANES = 64;
/** The vertex stride in words: component `c` of `slot` is at `lane * VERTEX_WORDS + slot * 4 + c`. */
export const VERTEX_WORDS = 64 * 4;
/** The slot of a fragment's second color for dual-source blending; it follows the FRAG_RESULT_* slots. */
export const DUAL_SOURCE_SLOT = 12;
/** The stride of fragment outputs, in words. */
export const FRAGMENT_WORDS = (DUAL_SOURCE_SLOT + 1) * 4;

export class VertexBatch {
  count = 0;
  /** Attributes, already converted to 32 bits and padded with (0, 0, 0, 1). */
  readonly inputs = Memory.allocateWords(MAX_LANES * VERTEX_WORDS);
  readonly outputs = Memory.allocateWords(MAX_LANES * VERTEX_WORDS);
  /** gl_VertexID, which includes `firstVertex`. */
  readonly vertexId = new Int32Array(MAX_LANES);
  instanceId = 0;
  firstVertex = 0;
  baseInstance = 0;
  drawId = 0;
}

/** Per-lane weights of a primitive's vertices: an input is `v0 + i * (v1 - v0) + j * (v2 - v0)`. */
export class Barycentrics {
  readonly i = new Float32Array(MAX_LANES);
  readonly j = new Float32Array(MAX_LANES);
}

/**
 * Quads of one primitive. Lanes 4q to 4q + 3 are the pixels (x, y), (x + 1, y), (x, y + 1) and (x + 1, y + 1).
 * There is one sample per pixel, at its center, so centroid and sample barycentrics equal the pixel's.
 */
export class FragmentBatch {
  /** A multiple of 4. */
  count = 0;
  /** Integer pixel coordinates: gl_FragCoord.xy is (x + 0.5, y + 0.5). */
  readonly x = new Int32Array(MAX_LANES);
  readonly y = new Int32Array(MAX_LANES);
  /** gl_FragCoord.z and .w (the reciprocal of clip w). */
  readonly z = new Float32Array(MAX_LANES);
  readonly inverseW = new Float32Array(MAX_LANES);
  /** 0 for a helper lane, which runs only for its neighbors' derivatives and must not write memory. */
  readonly covered = new Uint8Array(MAX_LANES);
  readonly perspective = new Barycentrics();
  readonly linear = new Barycentrics();
  /** The three vertices, VERTEX_WORDS apart. The first is the provoking vertex, which flat inputs read. */
  readonly vertices = Memory.allocateWords(3 * VERTEX_WORDS);
  /** The x and y of each sample within the pixel, in sixteenths, for simulators that pass them to the shader. */
  readonly sampleLocations = new Uint8Array(16).fill(8);
  frontFacing = true;
  primitiveId = 0;
  /** The destination color of each lane, four words per lane, for framebuffer reads. */
  readonly framebuffer = Memory.allocateWords(MAX_LANES * 4);

  /** Component `c` of result `slot` goes to `lane * FRAGMENT_WORDS + slot * 4 + c`. */
  readonly outputs = Memory.allocateWords(MAX_LANES * FRAGMENT_WORDS);
  /** Zero on entry. The stage sets the element of each lane that discards. */
  readonly discarded = new Uint8Array(MAX_LANES);
}

export type Extent = readonly [number, number, number];

export interface Workgroup {
  id: Extent;
  /** Workgroups in the dispatch. */
  count: Extent;
  /** Invocations in a workgroup. */
  size: Extent;
}

/** The number of instructions after which a simulator thread is assumed to be in an infinite loop. */
export const STEP_LIMIT = 20_000_000;

export class StepLimitError extends Error {
  constructor(limit = STEP_LIMIT) {
    super(`the shader did not end within ${limit} steps`);
    this.name = "StepLimitError";
  }
}
