import type { AttributeName } from "./attributes.ts";
import type { BitSize } from "./types.ts";

/** The component count of an operand as wide as the instruction's data: the result or the stored value. */
export const DATA = 0;
/** The component count of an operand of any width, such as a deref. */
export const ANY = -1;

/**
 * A "pure" intrinsic can be moved, merged and removed. An "ordered" intrinsic depends on memory or on the active lanes,
 * so it can only be removed. An "effect" intrinsic is kept even if unused.
 */
export type Purity = "pure" | "ordered" | "effect";

/** Whether the result can differ between lanes. With "sources", it is divergent if any source is. */
export type Divergence = "uniform" | "sources" | "divergent";

/** The storage accessed. "deref" is the target of source 0, and "image" is an image selected by index. */
export type IntrinsicStorage = "deref" | "input" | "output" | "image" | MemoryStorage;
type MemoryStorage = "uniform" | "push_constant" | "constant" | "ubo" | "ssbo" | "shared" | "scratch" | "global";

type Widths = readonly number[];

export interface IntrinsicRow<Srcs extends Widths = Widths> {
  /** The component count of each source, or DATA or ANY. */
  readonly srcs: Srcs;
  /** The component count of the result, or DATA. Null without a result. */
  readonly dest: number | null;
  /** The result's bit size, or 0 where it may vary. */
  readonly bitSize: BitSize | 0;
  readonly attrs: readonly AttributeName[];
  readonly purity: Purity;
  readonly divergence: Divergence;
  readonly storage: IntrinsicStorage | null;
}

function value<const Srcs extends Widths>(
  purity: Purity,
  srcs: Srcs,
  dest: number | null,
  attrs: readonly AttributeName[] = [],
  { bitSize = 0, divergence = "sources" }: { bitSize?: BitSize | 0; divergence?: Divergence } = {},
): IntrinsicRow<Srcs> {
  return { srcs, dest, bitSize, attrs, purity, divergence, storage: null };
}

function withStorage<Rows extends Record<string, IntrinsicRow>>(storage: IntrinsicStorage, rows: Rows): Rows {
  return Object.fromEntries(Object.entries(rows).map(([name, row]) => [name, { ...row, storage }])) as Rows;
}

function effect<const Srcs extends Widths>(srcs: Srcs, attrs: readonly AttributeName[] = []): IntrinsicRow<Srcs> {
  return value("effect", srcs, null, attrs);
}

function atomic<const Srcs extends Widths>(srcs: Srcs, attrs: readonly AttributeName[]): IntrinsicRow<Srcs> {
  return value("effect", srcs, 1, [...attrs, "atomicOp"], divergent);
}

function systemValue(components: number, divergence: Divergence, bitSize: BitSize = 32): IntrinsicRow<readonly []> {
  return value("pure", [], components, [], { bitSize, divergence });
}

const divergent = { divergence: "divergent" } as const;
const uniform = { divergence: "uniform" } as const;
const word = { bitSize: 32 } as const;
const vote = { bitSize: 1, ...uniform } as const;
const barycentric = { ...word, ...divergent };
const aligned = ["alignMul", "alignOffset"] as const;
const slot = ["component", "valueType", "location", "numSlots"] as const;
const image = ["imageDim", "imageArray", "format", "access"] as const;

const variableRows = {
  ...withStorage("deref", {
    load_deref: value("ordered", [ANY], DATA, ["access"]),
    /** (deref, value) */
    store_deref: effect([ANY, DATA], ["writeMask", "access"]),
    /** (destination, source) */
    copy_deref: effect([ANY, ANY], ["access", "srcAccess"]),
    /** (destination, source, bytes) */
    memcpy_deref: effect([ANY, ANY, 1], ["access", "srcAccess"]),
    deref_atomic: atomic([ANY, 1], ["access"]),
    /** (deref, expected, replacement) */
    deref_atomic_swap: atomic([ANY, 1, 1], ["access"]),
    deref_buffer_array_length: value("pure", [ANY], 1, ["access"], word),
    interp_deref_at_centroid: value("pure", [ANY], DATA, [], divergent),
    interp_deref_at_sample: value("pure", [ANY, 1], DATA, [], divergent),
    interp_deref_at_offset: value("pure", [ANY, 2], DATA, [], divergent),
  }),
  load_param: value("ordered", [], DATA, ["paramIdx"], divergent),
  decl_reg: value("ordered", [], 1, ["numComponents", "numArrayElems", "bitSize"], barycentric),
  load_reg: value("ordered", [1], DATA, ["base"], divergent),
  /** (value, register) */
  store_reg: effect([DATA, 1], ["base", "writeMask"]),
};

/** Sources: the value (stores only), the vertex index (per-vertex accesses only), then an offset in slots. */
const inputOutputRows = {
  ...withStorage("input", {
    load_input: value("pure", [1], DATA, ["base", "range", ...slot], divergent),
    load_per_vertex_input: value("pure", [1, 1], DATA, ["base", "range", ...slot], divergent),
    load_interpolated_input: value("pure", [2, 1], DATA, ["base", ...slot], divergent),
  }),
  ...withStorage("output", {
    load_output: value("ordered", [1], DATA, ["base", "range", ...slot], divergent),
    load_per_vertex_output: value("ordered", [1, 1], DATA, ["base", "range", ...slot], divergent),
    store_output: effect([DATA, 1], ["base", "range", "writeMask", ...slot, "dualSourceIndex"]),
    store_per_vertex_output: effect([DATA, 1, 1], ["base", "range", "writeMask", ...slot]),
  }),
  load_barycentric_pixel: value("pure", [], 2, ["interpMode"], barycentric),
  load_barycentric_centroid: value("pure", [], 2, ["interpMode"], barycentric),
  load_barycentric_sample: value("pure", [], 2, ["interpMode"], barycentric),
  load_barycentric_at_sample: value("pure", [1], 2, ["interpMode"], barycentric),
  load_barycentric_at_offset: value("pure", [2], 2, ["interpMode"], barycentric),
  emit_vertex: effect([], ["streamId"]),
  end_primitive: effect([], ["streamId"]),
};

/** Sources: the value (stores only), the buffer index if any, then a byte offset that is added to `base`. */
const memoryRows = {
  ...withStorage("uniform", { load_uniform: value("pure", [1], DATA, ["base", "range", "valueType"]) }),
  ...withStorage("push_constant", { load_push_constant: value("pure", [1], DATA, ["base", "range", ...aligned]) }),
  ...withStorage("constant", { load_constant: value("pure", [1], DATA, ["base", "range", "access", ...aligned]) }),
  ...withStorage("ubo", { load_ubo: value("pure", [ANY, 1], DATA, ["access", ...aligned, "rangeBase", "range"]) }),
  ...withStorage("ssbo", {
    load_ssbo: value("ordered", [ANY, 1], DATA, ["access", ...aligned]),
    store_ssbo: effect([DATA, ANY, 1], ["writeMask", "access", ...aligned]),
    /** (buffer, offset, operand) */
    ssbo_atomic: atomic([ANY, 1, 1], ["access"]),
    ssbo_atomic_swap: atomic([ANY, 1, 1, 1], ["access"]),
    get_ssbo_size: value("pure", [ANY], 1, ["access"], word),
  }),
  ...withStorage("shared", {
    load_shared: value("ordered", [1], DATA, ["base", ...aligned]),
    store_shared: effect([DATA, 1], ["base", "writeMask", ...aligned]),
    shared_atomic: atomic([1, 1], ["base"]),
    shared_atomic_swap: atomic([1, 1, 1], ["base"]),
  }),
  ...withStorage("scratch", {
    load_scratch: value("ordered", [1], DATA, aligned, divergent),
    store_scratch: effect([DATA, 1], [...aligned, "writeMask"]),
  }),
  ...withStorage("global", {
    load_global: value("ordered", [1], DATA, ["access", ...aligned]),
    store_global: effect([DATA, 1], ["writeMask", "access", ...aligned]),
    global_atomic: atomic([1, 1], []),
    global_atomic_swap: atomic([1, 1, 1], []),
  }),
  barrier: effect([], ["executionScope", "memoryScope", "memorySemantics", "memoryModes"]),
};

/** (image, coordinate, sample), then a store's or atomic's data, then a load's or store's level. */
const imageDerefRows = {
  image_deref_load: value("ordered", [ANY, 4, 1, 1], DATA, [...image, "valueType"]),
  image_deref_store: effect([ANY, 4, 1, DATA, 1], [...image, "valueType"]),
  image_deref_atomic: atomic([ANY, 4, 1, 1], image),
  image_deref_atomic_swap: atomic([ANY, 4, 1, 1, 1], image),
  image_deref_size: value("pure", [ANY, 1], DATA, image, word),
  image_deref_samples: value("pure", [ANY], 1, image, word),
};

const imageRows = {
  image_load: value("ordered", [1, 4, 1, 1], DATA, [...image, "rangeBase", "valueType"]),
  image_store: effect([1, 4, 1, DATA, 1], [...image, "rangeBase", "valueType"]),
  image_atomic: atomic([1, 4, 1, 1], [...image, "rangeBase"]),
  image_atomic_swap: atomic([1, 4, 1, 1, 1], [...image, "rangeBase"]),
  image_size: value("pure", [1, 1], DATA, [...image, "rangeBase"], word),
  image_samples: value("pure", [1], 1, [...image, "rangeBase"], word),
};

const fragmentRows = {
  /** Terminates the invocation. */
  terminate: effect([]),
  terminate_if: effect([1]),
  /** Turns the invocation into a helper, which keeps running so that derivatives stay defined. */
  demote: effect([]),
  demote_if: effect([1]),
  is_helper_invocation: value("ordered", [], 1, [], { bitSize: 1, ...divergent }),
  ddx: value("ordered", [DATA], DATA),
  ddy: value("ordered", [DATA], DATA),
  ddx_fine: value("ordered", [DATA], DATA),
  ddy_fine: value("ordered", [DATA], DATA),
  ddx_coarse: value("ordered", [DATA], DATA),
  ddy_coarse: value("ordered", [DATA], DATA),
};

const subgroupRows = {
  elect: value("ordered", [], 1, [], { bitSize: 1, ...divergent }),
  vote_any: value("ordered", [1], 1, [], vote),
  vote_all: value("ordered", [1], 1, [], vote),
  vote_feq: value("ordered", [DATA], 1, [], vote),
  vote_ieq: value("ordered", [DATA], 1, [], vote),
  ballot: value("ordered", [1], DATA, [], uniform),
  first_invocation: value("ordered", [], 1, [], { ...word, ...uniform }),
  read_first_invocation: value("ordered", [DATA], DATA, [], uniform),
  read_invocation: value("ordered", [DATA, 1], DATA, [], uniform),
  shuffle: value("ordered", [DATA, 1], DATA),
  shuffle_xor: value("ordered", [DATA, 1], DATA),
  shuffle_up: value("ordered", [DATA, 1], DATA),
  shuffle_down: value("ordered", [DATA, 1], DATA),
  quad_broadcast: value("ordered", [DATA, 1], DATA),
  quad_swap_horizontal: value("ordered", [DATA], DATA),
  quad_swap_vertical: value("ordered", [DATA], DATA),
  quad_swap_diagonal: value("ordered", [DATA], DATA),
  reduce: value("ordered", [DATA], DATA, ["reductionOp", "clusterSize"], divergent),
  inclusive_scan: value("ordered", [DATA], DATA, ["reductionOp"], divergent),
  exclusive_scan: value("ordered", [DATA], DATA, ["reductionOp"], divergent),
};

const systemValueRows = {
  load_vertex_id: systemValue(1, "divergent"),
  load_instance_id: systemValue(1, "divergent"),
  load_base_vertex: systemValue(1, "uniform"),
  load_base_instance: systemValue(1, "uniform"),
  load_draw_id: systemValue(1, "uniform"),
  load_view_index: systemValue(1, "uniform"),
  load_invocation_id: systemValue(1, "divergent"),
  load_primitive_id: systemValue(1, "divergent"),
  load_patch_vertices_in: systemValue(1, "uniform"),
  load_tess_coord: systemValue(3, "divergent"),
  load_frag_coord: systemValue(4, "divergent"),
  load_front_face: systemValue(1, "divergent", 1),
  load_helper_invocation: systemValue(1, "divergent", 1),
  load_sample_id: systemValue(1, "divergent"),
  load_sample_pos: systemValue(2, "divergent"),
  load_sample_mask_in: systemValue(1, "divergent"),
  load_local_invocation_id: systemValue(3, "divergent"),
  load_local_invocation_index: systemValue(1, "divergent"),
  load_global_invocation_id: systemValue(3, "divergent"),
  load_workgroup_id: systemValue(3, "uniform"),
  load_workgroup_size: systemValue(3, "uniform"),
  load_num_workgroups: systemValue(3, "uniform"),
  load_subgroup_size: systemValue(1, "uniform"),
  load_subgroup_id: systemValue(1, "uniform"),
  load_num_subgroups: systemValue(1, "uniform"),
  load_subgroup_invocation: systemValue(1, "divergent"),
};

const rows = {
  ...variableRows,
  ...inputOutputRows,
  ...memoryRows,
  ...withStorage("deref", imageDerefRows),
  ...withStorage("image", imageRows),
  ...fragmentRows,
  ...subgroupRows,
  ...systemValueRows,
};

export type IntrinsicRows = typeof rows;
export type IntrinsicName = keyof IntrinsicRows;

export interface IntrinsicOp extends IntrinsicRow {
  readonly name: IntrinsicName | (string & {});
  /** A dense index for per-op tables. */
  readonly index: number;
  /** True for an unrecognized intrinsic from a dump, which may have any effect. */
  readonly unknown: boolean;
}

const byName = new Map<string, IntrinsicOp>();

/** Registers an intrinsic, such as one that is specific to a back end. */
export function defineIntrinsic(name: string, row: IntrinsicRow, unknown = false): IntrinsicOp {
  const { srcs, dest, bitSize, attrs, purity, divergence, storage } = row;
  // An unknown intrinsic may appear with several signatures, none of which may shadow a known intrinsic.
  const key = unknown ? `${name}/${srcs.length}/${dest}` : name;
  const op = { name, index: byName.size, unknown, srcs, dest, bitSize, attrs, purity, divergence, storage };
  return byName.getOrInsert(key, op);
}

/** Registers a placeholder for an unrecognized driver intrinsic. */
export function defineUnknownIntrinsic(name: string, sourceCount: number, hasResult: boolean): IntrinsicOp {
  const row = value("effect", new Array<number>(sourceCount).fill(ANY), hasResult ? DATA : null, [], divergent);
  return defineIntrinsic(name, row, true);
}

export function findIntrinsic(name: string): IntrinsicOp | undefined {
  return byName.get(name);
}

/** The intrinsics by their names in Mesa, as in `instr.op === intrinsics.load_deref`. */
export const intrinsics = {
  ...Object.fromEntries(Object.entries<IntrinsicRow>(rows).map(([name, row]) => [name, defineIntrinsic(name, row)])),
} as { readonly [Name in IntrinsicName]: IntrinsicOp };

const IMAGE_ACTIONS = ["load", "store", "atomic", "atomic_swap", "size", "samples"] as const;
/** Maps each image_deref_* intrinsic to the image_* intrinsic that takes an index. */
export const indexedImageOps: ReadonlyMap<IntrinsicOp, IntrinsicOp> = new Map(
  IMAGE_ACTIONS.map((action) => [intrinsics[`image_deref_${action}`], intrinsics[`image_${action}`]]),
);
