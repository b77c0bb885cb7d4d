import type { AluOpName } from "./ops/index.ts";
import type { SamplerDim } from "./types.ts";
import type { InterpMode, VariableMode } from "./variable.ts";

export type ValueTypeName = `${"float" | "int" | "uint"}${8 | 16 | 32 | 64}` | "bool1" | "bool32" | "invalid";
export type Scope = "NONE" | "INVOCATION" | "SUBGROUP" | "WORKGROUP" | "QUEUE_FAMILY" | "DEVICE";
export type AtomicOp =
  "iadd" | "imin" | "umin" | "imax" | "umax" | "iand" | "ior" | "ixor" | "xchg" | "cmpxchg" | "fadd" | "fmin" | "fmax";

/** Bits of a barrier's `memorySemantics`. */
export const MemorySemantics = { acquire: 1, release: 2, makeAvailable: 4, makeVisible: 8 } as const;

/**
 * The constant indices of an intrinsic or a cast. `op.attrs` lists those that an intrinsic uses. Instances are
 * immutable and shared, so change them with `instr.attrs = attributes({ base: 4 }, instr.attrs)`.
 */
export class Attributes {
  readonly base: number = 0;
  readonly range: number = 0;
  readonly rangeBase: number = 0;
  readonly writeMask: number = 0;
  readonly component: number = 0;
  /** A lowered input's or output's slot (see locations.ts). */
  readonly location: number = 0;
  readonly numSlots: number = 1;
  readonly dualSourceIndex: number = 0;
  /** The `dest_type` of a load, or the `src_type` of a store. */
  readonly valueType: ValueTypeName = "invalid";
  readonly interpMode: InterpMode = "none";
  /** `Access` flags. On a copy, they apply to the destination. */
  readonly access: number = 0;
  readonly srcAccess: number = 0;
  /** 0 if the alignment is unknown. */
  readonly alignMul: number = 0;
  readonly alignOffset: number = 0;
  /** The stride in bytes of a ptr_as_array deref of this cast. */
  readonly ptrStride: number = 0;
  readonly atomicOp: AtomicOp = "iadd";
  readonly imageDim: SamplerDim = "2D";
  readonly imageArray: boolean = false;
  readonly format: string = "none";
  readonly executionScope: Scope = "NONE";
  readonly memoryScope: Scope = "NONE";
  readonly memorySemantics: number = 0;
  readonly memoryModes: readonly VariableMode[] = NO_MODES;
  readonly reductionOp: AluOpName = "iadd";
  readonly clusterSize: number = 0;
  readonly paramIdx: number = 0;
  readonly streamId: number = 0;
  /** `numComponents`, `bitSize` and `numArrayElems` describe the register of a decl_reg. */
  readonly numComponents: number = 0;
  readonly bitSize: number = 0;
  readonly numArrayElems: number = 0;
  /** The text of indices from a dump that are not modeled. */
  readonly unparsed: string = "";
}

const NO_MODES: readonly VariableMode[] = [];

export type AttributeName = keyof Attributes;
export const NO_ATTRIBUTES = new Attributes();

/** Returns a copy of `from`, or of the defaults, with `changes` applied. */
export function attributes(changes: Partial<Attributes>, from?: Attributes): Attributes {
  return Object.assign(new Attributes(), from, changes);
}

const writeMasks: Attributes[] = [];

/** The shared attributes of a store that has only a write mask. */
export function getWriteMaskAttributes(writeMask: number): Attributes {
  if (writeMask > 0xff) return attributes({ writeMask });
  writeMasks[writeMask] ??= attributes({ writeMask });
  return writeMasks[writeMask];
}

export type TexOp =
  | "tex"
  | "txb"
  | "txl"
  | "txd"
  | "txf"
  | "txf_ms"
  | "txs"
  | "lod"
  | "tg4"
  | "query_levels"
  | "texture_samples"
  | "samples_identical";

export type TexSrcType =
  | "coord"
  | "projector"
  | "comparator"
  | "offset"
  | "bias"
  | "lod"
  | "min_lod"
  | "ms_index"
  | "ddx"
  | "ddy"
  | "texture_deref"
  | "sampler_deref"
  | "texture_offset"
  | "sampler_offset"
  | "texture_handle"
  | "sampler_handle"
  | "backend1"
  | "backend2";

/** The fields of a texture instruction other than its op. Immutable and shared, like `Attributes`. */
export class TexAttributes {
  /** The type of each source, in order. */
  readonly srcTypes: readonly TexSrcType[] = [];
  readonly dim: SamplerDim = "2D";
  readonly isArray: boolean = false;
  /** A shadow lookup gives one component, except for tg4. */
  readonly isShadow: boolean = false;
  readonly destType: ValueTypeName = "float32";
  /** The component that tg4 gathers. */
  readonly component: number = 0;
  /** The four (x, y) pairs of textureGatherOffsets. */
  readonly gatherOffsets: readonly number[] | null = null;
  /** `textureIndex` and `samplerIndex` apply once the deref sources are lowered. */
  readonly textureIndex: number = 0;
  readonly samplerIndex: number = 0;
  readonly nonUniform: boolean = false;
}

export function createTexAttributes(changes: Partial<TexAttributes>, from?: TexAttributes): TexAttributes {
  return Object.assign(new TexAttributes(), from, changes);
}

/** Excludes the array layer. */
export function countCoordComponents(dim: SamplerDim): number {
  if (dim === "1D" || dim === "Buf") return 1;
  return dim === "3D" || dim === "Cube" ? 3 : 2;
}

/** The component count of a size query's result. */
export function countSizeComponents(dim: SamplerDim, isArray: boolean): number {
  return (dim === "Cube" ? 2 : countCoordComponents(dim)) + Number(isArray);
}
