import type { AtomicOp } from "../../../device/memory.ts";
import { type Access, type Format, type ImageAddress, Op } from "./op.ts";

function memoryOp(format: Format, opcode: number, access: Access, bytes: number): Op {
  return new Op(format, opcode, ":", undefined, { access, bytes });
}

/**
 * Interpolation, loads, stores and exports. A scalar load's sources are its base and an offset. A vector memory op's
 * sources are the descriptor, a scalar offset or a sampler, `addressSize` address dwords, and the data.
 */
export const memoryOps = {
  v_interp_p1_f32: new Op("vintrp", 0),
  v_interp_p2_f32: new Op("vintrp", 1),
  v_interp_mov_f32: new Op("vintrp", 2),
  exp: new Op("exp", 0, ":", undefined, { effects: true }),

  s_load_dword: memoryOp("smem", 0, "load", 4),
  s_load_dwordx2: memoryOp("smem", 1, "load", 8),
  s_load_dwordx4: memoryOp("smem", 2, "load", 16),
  s_load_dwordx8: memoryOp("smem", 3, "load", 32),
  s_load_dwordx16: memoryOp("smem", 4, "load", 64),
  s_buffer_load_dword: memoryOp("smem", 8, "load", 4),
  s_buffer_load_dwordx2: memoryOp("smem", 9, "load", 8),
  s_buffer_load_dwordx4: memoryOp("smem", 10, "load", 16),
  s_buffer_load_dwordx8: memoryOp("smem", 11, "load", 32),
  s_buffer_load_dwordx16: memoryOp("smem", 12, "load", 64),

  buffer_load_format_x: memoryOp("mubuf", 0, "format", 4),
  buffer_load_format_xy: memoryOp("mubuf", 1, "format", 8),
  buffer_load_format_xyz: memoryOp("mubuf", 2, "format", 12),
  buffer_load_format_xyzw: memoryOp("mubuf", 3, "format", 16),
  buffer_store_format_xyzw: memoryOp("mubuf", 7, "store", 16),
  buffer_load_ubyte: memoryOp("mubuf", 16, "load", 1),
  buffer_load_ushort: memoryOp("mubuf", 18, "load", 2),
  buffer_load_dword: memoryOp("mubuf", 20, "load", 4),
  buffer_load_dwordx2: memoryOp("mubuf", 21, "load", 8),
  buffer_load_dwordx3: memoryOp("mubuf", 22, "load", 12),
  buffer_load_dwordx4: memoryOp("mubuf", 23, "load", 16),
  buffer_store_byte: memoryOp("mubuf", 24, "store", 1),
  buffer_store_short: memoryOp("mubuf", 26, "store", 2),
  buffer_store_dword: memoryOp("mubuf", 28, "store", 4),
  buffer_store_dwordx2: memoryOp("mubuf", 29, "store", 8),
  buffer_store_dwordx3: memoryOp("mubuf", 30, "store", 12),
  buffer_store_dwordx4: memoryOp("mubuf", 31, "store", 16),
  buffer_wbinvl1_vol: new Op("mubuf", 63, ":", undefined, { effects: true }),

  ds_write_b32: memoryOp("ds", 13, "store", 4),
  ds_read_b32: memoryOp("ds", 54, "load", 4),
  ds_bpermute_b32: memoryOp("ds", 63, "permute", 4),
  ds_write_b64: memoryOp("ds", 77, "store", 8),
  ds_read_b64: memoryOp("ds", 118, "load", 8),
  ds_write_b128: memoryOp("ds", 223, "store", 16),
  ds_read_b128: memoryOp("ds", 255, "load", 16),

  image_load: memoryOp("mimg", 0, "load", 0),
  image_load_mip: new Op("mimg", 1, ":", undefined, { access: "load", address: { level: "explicit" } }),
  image_store: memoryOp("mimg", 8, "store", 0),
  image_get_resinfo: memoryOp("mimg", 14, "size", 0),
  image_get_lod: memoryOp("mimg", 96, "lod", 0),
};

/** Columns: NIR op, MUBUF/MIMG name, MUBUF opcode, MIMG opcode, DS name, DS type, DS opcode. */
const ATOMICS: readonly [AtomicOp, string, number, number, string, string, number][] = [
  ["xchg", "swap", 64, 16, "wrxchg", "b32", 13],
  ["cmpxchg", "cmpswap", 65, 17, "cmpst", "b32", 16],
  ["iadd", "add", 66, 18, "add", "u32", 0],
  ["imin", "smin", 68, 20, "min", "i32", 5],
  ["umin", "umin", 69, 21, "min", "u32", 7],
  ["imax", "smax", 70, 22, "max", "i32", 6],
  ["umax", "umax", 71, 23, "max", "u32", 8],
  ["iand", "and", 72, 24, "and", "b32", 9],
  ["ior", "or", 73, 25, "or", "b32", 10],
  ["ixor", "xor", 74, 26, "xor", "b32", 11],
];

const LDS_RETURN_OPCODE_OFFSET = 32;

function* generateAtomicOps(): Generator<[string, Op]> {
  for (const [atomic, name, bufferOpcode, imageOpcode, ldsName, ldsType, ldsOpcode] of ATOMICS) {
    const createOp = (format: Format, opcode: number, returns: boolean | null = null): Op =>
      new Op(format, opcode, ":", undefined, { access: "atomic", atomic, returns, bytes: 4 });
    yield [`buffer_atomic_${name}`, createOp("mubuf", bufferOpcode)];
    yield [`image_atomic_${name}`, createOp("mimg", imageOpcode)];
    yield [`ds_${ldsName}_rtn_${ldsType}`, createOp("ds", ldsOpcode + LDS_RETURN_OPCODE_OFFSET, true)];
    if (atomic !== "xchg") yield [`ds_${ldsName}_${ldsType}`, createOp("ds", ldsOpcode, false)];
  }
}

/** The low three bits of a sample's or gather's opcode, by its suffix. */
const LEVEL_MODES: readonly [string, ImageAddress][] = [
  ["", {}],
  ["_cl", { clamp: true }],
  ["_d", { gradients: true }],
  ["_d_cl", { gradients: true, clamp: true }],
  ["_l", { level: "explicit" }],
  ["_b", { bias: true }],
  ["_b_cl", { bias: true, clamp: true }],
  ["_lz", { level: "zero" }],
];

function* generateSamplingOps(): Generator<[string, Op]> {
  for (let variant = 0; variant < 32; variant++) {
    const [mode, level] = LEVEL_MODES[variant & 7];
    const address = { ...level, compare: (variant & 8) !== 0, offset: (variant & 16) !== 0 };
    const suffix = `${address.compare ? "_c" : ""}${mode}${address.offset ? "_o" : ""}`;
    yield [`image_sample${suffix}`, new Op("mimg", 32 + variant, ":", undefined, { access: "sample", address })];
    if (level.gradients) continue;
    yield [`image_gather4${suffix}`, new Op("mimg", 64 + variant, ":", undefined, { access: "gather", address })];
  }
}

/** Atomic and sampling ops, whose names and opcodes are generated. */
export const generatedOps = Object.fromEntries([...generateAtomicOps(), ...generateSamplingOps()]);

const getAddressKey = ({ level, compare, offset, bias, gradients, clamp }: ImageAddress): number =>
  [level, level === "zero", compare, offset, bias, gradients, clamp].reduce((key, bit) => 2 * key + (bit ? 1 : 0), 0);
const opsByAddress = Map.groupBy(Object.values(generatedOps), ({ address }) => getAddressKey(address));

export function findSamplingOp(access: Access, address: ImageAddress): Op | undefined {
  return opsByAddress.get(getAddressKey(address))?.find((op) => op.access === access);
}
