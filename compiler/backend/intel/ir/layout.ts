/** The fixed-function state of a program: the thread payload's layout, and the binding and sampler tables. */
import { FRAGMENT_WORDS } from "../../../device/stage.ts";

/** One entry of the binding table. `index` is into the bindings of that kind, or a render target's location. */
export interface Surface {
  readonly kind: "target" | "texture" | "uniforms" | "constants" | "ubo" | "ssbo" | "image";
  readonly index: number;
}

/** System values that the driver supplies. */
export type DriverValue = VertexValue | "threadIndex" | `groupCount${"X" | "Y" | "Z"}`;
type VertexValue = "vertexId" | "instanceId" | "firstVertex" | "baseInstance" | "drawId";

/** An input slot: a location, or up to four driver values. */
export type InputSlot = number | readonly DriverValue[];

/** One 32-bit push constant: from the default block, from the uniform buffer of that index, or from the driver. */
export interface PushedWord {
  readonly source: "uniforms" | number | DriverValue;
  readonly offset: number;
}

/** The fields of a compute thread's g0 that hold its workgroup's x, y and z. */
export const WORKGROUP_ID_FIELDS = [1, 6, 7];

export type BarycentricMode = "perspective" | "linear";

/** The payload registers for sixteen pixels (eight in SIMD8). -1 for a value that is not delivered. */
export interface PixelPayload {
  /** The subspans' origins, and the pixel mask. */
  coordinates: number;
  perspective: number;
  linear: number;
  depth: number;
  w: number;
  coverage: number;
}

/** Filled in by instruction selection, and not changed after it. */
export class ThreadLayout {
  /** The first register after the thread's payload. */
  payloadEnd = 0;
  pushStart = 0;
  readonly pushed: PushedWord[] = [];
  /** Where attributes, plane equations or a compute thread's local invocation ids start. */
  inputStart = 0;
  /** The slots of attributes or of plane equations. */
  readonly inputs: InputSlot[] = [];
  readonly pixels: PixelPayload[] = [];
  /** For each word of a vertex's URB entry, the output word (`location * 4 + component`) that it holds, or -1. */
  readonly urbWords: number[] = [];
  /** For each fragment result location, the components that are written. */
  readonly resultMasks = new Uint8Array(FRAGMENT_WORDS / 4);
  readonly surfaces: Surface[] = [];
  /** The sampler state table, as indices into the bound samplers. */
  readonly samplers: number[] = [];
  /** The contents of the `constants` surface. */
  constants: Uint8Array = new Uint8Array(0);
  sharedBytes = 0;
  hasImageBarrier = false;
  workgroupSize = 0;
}
