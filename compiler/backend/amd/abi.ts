/**
 * Locations of shader arguments and descriptors. They follow radeonsi so that code sizes are comparable: 32-bit
 * descriptor table pointers, vertex fetch in the shader, and colors returned in VGPRs to a separate epilog.
 */
import { ops } from "./ir/ops.ts";
import type { Instr, Program } from "./ir/program.ts";
import { constant, FIRST_VGPR, getRegClass, type Value, ZERO } from "./ir/value.ts";

export const Sgpr = {
  /** The descriptor table of driver-internal resources. */
  internal: 0,
  /** The buffer descriptor table, or the address of the default uniform block if the shader has no buffers. */
  buffers: 2,
  /** The table of textures, samplers and images. */
  images: 3,
  firstVertex: 5,
  drawId: 6,
  baseInstance: 7,
  vertexBuffers: 8,
  /** Four SGPRs: the first vertex buffer's descriptor. */
  firstVertexBuffer: 12,
  /** The value of M0 for interpolation. */
  primitiveMask: 7,
  /** Two SGPRs with a byte per sample: its x and y within the pixel, as 4-bit sixteenths. */
  sampleLocations: 4,
  /** Three SGPRs each. */
  workgroupCount: 4,
  workgroupSize: 7,
  workgroupId: 10,
} as const;

export const Vgpr = {
  /** Relative to `firstVertex`. */
  vertexId: FIRST_VGPR,
  instanceId: FIRST_VGPR + 1,
  /** Barycentric (i, j) pairs at the sample, the center and the centroid. */
  perspective: FIRST_VGPR,
  linear: FIRST_VGPR + 6,
  /** The enabled components of x, y, z and w. The `AfterPosition` arguments follow them. */
  position: FIRST_VGPR + 12,
  /** Three VGPRs. */
  localId: FIRST_VGPR,
} as const;

/** VGPR offsets from the end of the enabled position components. */
export const AfterPosition = { frontFace: 0, ancillary: 1, coverage: 2, pixel: 3 } as const;

/** Byte offsets into the tables. */
export const Table = {
  scratch: 0,
  constantData: 16,
  framebuffer: 32,
  /** UBO and SSBO descriptors are interleaved after the default block, so that neither count is limited. */
  defaultBlock: 0,
  firstUbo: 16,
  firstSsbo: 32,
  bufferStride: 32,
  /** Each slot of the image table holds a texture, an image, a sampler and the texture's FMASK. */
  texture: 0,
  image: 32,
  sampler: 64,
  fmask: 96,
  imageStride: 128,
} as const;

/** The last dword of a raw buffer's descriptor: xyzw, as 32-bit floats. */
export const RAW_BUFFER_FORMAT = 0x27fac;

export const ExportTarget = { null: 9, position: 12, parameter: 32 } as const;

/** Appends to `code` a copy of the argument in `reg` and returns the copy, which is not precolored. */
export function copyArgument(program: Program, code: Instr[], reg: number, size = 1): Value {
  const start = program.blocks[0].instrs[0];
  const regClass = getRegClass(reg >= FIRST_VGPR ? "vgpr" : "sgpr", 4 * size);
  let argument = start.defs.find((def) => def.reg === reg);
  if (argument === undefined) {
    argument = program.temp(regClass);
    argument.reg = reg;
    argument.def = start;
    start.defs.push(argument);
  }
  const copy = program.temp(regClass);
  code.push(program.instr(ops.p_copy, [copy], [argument]));
  return copy;
}

/** The two scalar operands of a scratch access. */
export interface ScratchAccess {
  readonly descriptor: Value;
  readonly waveOffset: Value;
}

/** Appends to `code`, which must run at program start, the loads of the scratch access operands. */
export function setUpScratch(program: Program, code: Instr[]): ScratchAccess {
  const waveOffset = copyArgument(program, code, program.io.argumentSgprs);
  const address = copyArgument(program, code, Sgpr.internal);
  const table = program.temp(getRegClass("sgpr", 8));
  const descriptor = program.temp(getRegClass("sgpr", 16));
  code.push(program.instr(ops.p_vector, [table], [address, ZERO]));
  code.push(program.instr(ops.s_load_dwordx4, [descriptor], [table, constant(Table.scratch)]));
  return { descriptor, waveOffset };
}
