import { floatToBits } from "../device/memory.ts";
import type { FragmentBatch, VertexBatch, Workgroup } from "../device/stage.ts";
import type { ShaderInfo } from "../ir/shader-info.ts";

export const SUBGROUP_SIZE = 32;

/** One patch or primitive, for a tessellation or geometry shader. */
export interface PrimitiveInfo {
  id: number;
  /** The number of input vertices. */
  vertices: number;
  /** For an evaluation shader, each lane's gl_TessCoord. */
  tessCoords?: readonly (readonly number[])[];
}

/** The invocations of the current run. Each stage sets its own field. */
export interface Launch {
  vertices?: VertexBatch;
  primitive?: PrimitiveInfo;
  fragments?: FragmentBatch;
  group?: Workgroup;
  /** Called for a geometry shader's emit_vertex (`isVertex` true) and end_primitive (false). */
  emit?(lane: number, isVertex: boolean): void;
}

type Reader = (launch: Launch, lane: number, component: number, info: ShaderInfo) => number;

function getLocalId({ group }: Launch, lane: number, axis: number): number {
  const [width, height] = group?.size ?? [1, 1];
  if (axis === 0) return lane % width;
  return axis === 1 ? Math.floor(lane / width) % height : Math.floor(lane / (width * height));
}

function getFragCoord({ fragments }: Launch, lane: number, component: number, info: ShaderInfo): number {
  if (fragments === undefined) return 0;
  if (component >= 2) return floatToBits((component === 2 ? fragments.z : fragments.inverseW)[lane]);
  return floatToBits((component === 0 ? fragments.x : fragments.y)[lane] + (info.pixelCenterInteger ? 0 : 0.5));
}

/** Readers of each system value's bits, by intrinsic name. */
export const SYSTEM_VALUES: Readonly<Record<string, Reader | undefined>> = {
  load_vertex_id: ({ vertices }, lane) => vertices?.vertexId[lane] ?? 0,
  load_instance_id: ({ vertices }) => vertices?.instanceId ?? 0,
  load_base_vertex: ({ vertices }) => vertices?.firstVertex ?? 0,
  load_base_instance: ({ vertices }) => vertices?.baseInstance ?? 0,
  load_draw_id: ({ vertices }) => vertices?.drawId ?? 0,
  load_view_index: () => 0,

  load_invocation_id: (_, lane) => lane,
  load_primitive_id: ({ primitive, fragments }) => primitive?.id ?? fragments?.primitiveId ?? 0,
  load_patch_vertices_in: ({ primitive }) => primitive?.vertices ?? 0,
  load_tess_coord: ({ primitive }, lane, axis) => floatToBits(primitive?.tessCoords?.[lane][axis] ?? 0),

  load_frag_coord: getFragCoord,
  load_front_face: ({ fragments }) => Number(fragments?.frontFacing ?? true),
  load_helper_invocation: ({ fragments }, lane) => 1 - (fragments?.covered[lane] ?? 1),
  load_sample_id: () => 0,
  load_sample_pos: () => floatToBits(0.5),
  load_sample_mask_in: ({ fragments }, lane) => fragments?.covered[lane] ?? 1,

  load_local_invocation_id: getLocalId,
  load_local_invocation_index: (_, lane) => lane,
  load_global_invocation_id(launch, lane, axis) {
    const { group } = launch;
    return (group ? group.id[axis] * group.size[axis] : 0) + getLocalId(launch, lane, axis);
  },
  load_workgroup_id: ({ group }, _, axis) => group?.id[axis] ?? 0,
  load_workgroup_size: ({ group }, _, axis) => group?.size[axis] ?? 1,
  load_num_workgroups: ({ group }, _, axis) => group?.count[axis] ?? 1,

  load_subgroup_size: () => SUBGROUP_SIZE,
  load_subgroup_id: (_, lane) => Math.floor(lane / SUBGROUP_SIZE),
  load_num_subgroups: ({ group }) => Math.ceil((group?.size.reduce((a, b) => a * b) ?? 1) / SUBGROUP_SIZE),
  load_subgroup_invocation: (_, lane) => lane % SUBGROUP_SIZE,
};
