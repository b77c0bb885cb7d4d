/** Uniforms, buffers, shared memory and scratch. */
import type { IntrinsicInstr } from "../../../ir/instr.ts";
import { ops as nir } from "../../../ir/ops/index.ts";
import { componentsRead } from "../../../ir/query.ts";
import type { Src } from "../../../ir/src.ts";
import { Access } from "../../../ir/variable.ts";
import { RAW_BUFFER_FORMAT, Sgpr, Table } from "../abi.ts";
import { countBits, findLsb } from "../ir/arithmetic.ts";
import { NO_WAIT, packCounts } from "../ir/counters.ts";
import type { Format, Op } from "../ir/op.ts";
import { allOps, ops } from "../ir/ops.ts";
import { Flag, type Instr } from "../ir/program.ts";
import { ALL_ONES, constant, M0, s1, UNDEF, type Value, ZERO } from "../ir/value.ts";
import { SCALAR_BUFFER_LOADS } from "../passes/merge-scalar-loads.ts";
import type { IntrinsicRule, IntrinsicRules, Selector } from "./selector.ts";

/** Indexed by the dword count minus 1. */
export const FORMAT_LOADS = (["x", "xy", "xyz", "xyzw"] as const).map((suffix) => ops[`buffer_load_format_${suffix}`]);
const DWORD_SUFFIXES = ["dword", "dwordx2", "dwordx3", "dwordx4"] as const;
const BUFFER_LOADS = DWORD_SUFFIXES.map((suffix) => ops[`buffer_load_${suffix}`]);
const BUFFER_STORES = DWORD_SUFFIXES.map((suffix) => ops[`buffer_store_${suffix}`]);
const LDS_LOADS = [ops.ds_read_b32, ops.ds_read_b64, ops.ds_read_b64, ops.ds_read_b128];
const LDS_STORES = [ops.ds_write_b32, ops.ds_write_b64, ops.ds_write_b64, ops.ds_write_b128];

/** Keeps a constant descriptor offset within a scalar load's immediate. */
const MAX_UNDECLARED_SLOT = 4095;

/** Expands the packed results of an image op to four channels, with UNDEF for those not in `channels`. */
export function expandChannels(results: readonly Value[], channels: number): Value[] {
  let resultIndex = 0;
  return [0, 1, 2, 3].map((channel) => ((channels >> channel) & 1 ? results[resultIndex++] : UNDEF));
}

/** Emits an image op that takes no sampler, and returns its four channels. */
export function loadImage(s: Selector, op: Op, image: Value, address: Value[], channels: number, da = false): Value[] {
  const load = s.emitMemory(op, countBits(channels), [image, UNDEF], address);
  load.imm = channels;
  load.flags = da ? Flag.da : 0;
  return expandChannels(load.defs, channels);
}

/** A byte offset in a buffer, in a lane's scratch memory, or in LDS. */
interface Address {
  readonly space: "buffer" | "scratch" | "lds";
  readonly descriptor: Value;
  readonly offset: Value;
  /** Added to `offset`. */
  readonly base: number;
}

function createAddress(s: Selector, space: Address["space"], descriptor: Value, { def }: Src, base: number): Address {
  const offset = s.getComponent(def, 0);
  if (offset.kind === "constant") return { space, descriptor, offset: ZERO, base: base + offset.bits };
  // Scratch addresses are swizzled, so the parts of a sum must not wrap.
  if (def.kind === "alu" && def.op === nir.iadd && offset.kind === "vgpr" && def.divergent && space !== "scratch") {
    const [a, b] = [s.read(def.srcs[0]), s.read(def.srcs[1])];
    const [addend, variableTerm] = a.kind === "constant" ? [a, b] : [b, a];
    const fitsImmediate = addend.kind === "constant" && addend.bits >= 0 && base + addend.bits < 4096 - 64;
    if (fitsImmediate) return { space, descriptor, offset: variableTerm, base: base + addend.bits };
  }
  return { space, descriptor, offset: offset === UNDEF ? ZERO : offset, base };
}

function getDefaultBlock(s: Selector): Value {
  return s.emitOnce("uniforms", () => {
    if (!s.program.io.directUniforms) return s.loadDescriptor(Sgpr.buffers, constant(Table.defaultBlock), 4);
    const size = constant(s.shader.info.uniformSize);
    return s.createVector([s.getArgument(Sgpr.buffers), ZERO, size, constant(RAW_BUFFER_FORMAT)]);
  });
}

/**
 * The table offset of the descriptor at the uniform `index`. An out-of-range index selects the null slot at the table's
 * end, since using other memory as a descriptor can hang the GPU.
 */
export function getTableOffset(s: Selector, table: "buffers" | "images", index: Value, first: number): Value {
  const { bufferSlotCount, imageSlotCount } = s.program.io;
  const slotCount = table === "buffers" ? bufferSlotCount : imageSlotCount;
  const stride = table === "buffers" ? Table.bufferStride : Table.imageStride;
  const slot = s.toUniform(index);
  // NIR text may use constant indices without declaring variables, so they are kept if the table has no slots.
  const clamped =
    slot.kind !== "constant"
      ? s.emitSgpr(ops.s_min_u32, slot, constant(slotCount))
      : constant(Math.min(slot.bits >>> 0, slotCount || MAX_UNDECLARED_SLOT));
  return s.add(s.shiftLeft(clamped, Math.log2(stride)), first);
}

function getBufferAddr(s: Selector, first: number, index: Src, offset: Src): Address {
  if (index.def.numComponents > 1) s.failUnsupported("a descriptor as a buffer index");
  const descriptor = s.loadDescriptor(Sgpr.buffers, getTableOffset(s, "buffers", s.read(index), first), 4);
  return createAddress(s, "buffer", descriptor, offset, 0);
}

function getLdsAddr(s: Selector, { attrs }: IntrinsicInstr, offset: Src): Address {
  // M0 bounds LDS addresses.
  s.emitOnce("m0", () => s.emit(ops.s_mov_b32, [M0], [ALL_ONES], Flag.pinned).defs[0]);
  return createAddress(s, "lds", UNDEF, offset, attrs.base);
}

function getScratchAddr(s: Selector, offset: Src): Address {
  return createAddress(s, "scratch", s.scratch.descriptor, offset, 0);
}

/** Emits a vector memory access at `delta` bytes from `addr`. */
function emitAccess(s: Selector, addr: Address, delta: number, op: Op, defCount: number, data: Value[]): Instr {
  const totalOffset = addr.base + delta;
  const imm = totalOffset >= 0 && totalOffset <= (addr.space === "lds" ? 0xffff : 0xfff) ? totalOffset : 0;
  const offset = s.add(addr.offset, totalOffset - imm);
  const isScalar = offset === ZERO || (addr.space === "buffer" && offset.kind !== "vgpr");
  if (addr.space === "lds") return Object.assign(s.emitMemory(op, defCount, [UNDEF, UNDEF], [offset], data), { imm });
  const scalarOffset = addr.space === "scratch" ? s.scratch.waveOffset : isScalar ? s.toSgpr(offset) : ZERO;
  const instr = s.emitMemory(op, defCount, [addr.descriptor, scalarOffset], isScalar ? [] : [offset], data);
  if (!isScalar) instr.flags = Flag.offen;
  instr.imm = imm;
  return instr;
}

/** The maximum number of dwords, up to `count`, that one access can transfer starting at `component`. */
function getMaxWidth(addr: Address, { attrs }: IntrinsicInstr, component: number, count: number): number {
  // Scratch interleaves the lanes dword by dword, and LDS needs natural alignment.
  if (addr.space === "scratch") return 1;
  if (addr.space === "buffer") return Math.min(count, 4);
  const alignment = attrs.alignMul | (attrs.alignOffset + 4 * component) | addr.base;
  return [4, 2].find((width) => width <= count && attrs.alignMul > 0 && alignment % (4 * width) === 0) ?? 1;
}

function emitLoad(s: Selector, instr: IntrinsicInstr, addr: Address, isReadOnly: boolean): Value[] {
  if (instr.bitSize !== 32) s.failUnsupported(`${instr.bitSize}-bit ${instr.op.name}`);
  const readMask = instr.numComponents === 1 ? 1 : componentsRead(instr) || 1;
  const first = findLsb(readMask);
  const end = 32 - Math.clz32(readMask);
  const values: Value[] = [];
  while (values.length < first) values.push(UNDEF);
  if (isReadOnly && !instr.divergent) {
    const width = 32 - Math.clz32(end - first - 1);
    const defs: Value[] = [];
    for (let i = 0; i < 1 << width; i++) defs.push(s.program.temp(s1));
    const offset = s.toSmemOffset(s.add(s.toUniform(addr.offset), addr.base + 4 * first));
    s.emit(SCALAR_BUFFER_LOADS[width], defs, [addr.descriptor, offset]);
    return first === 0 ? defs : values.concat(defs);
  }
  while (values.length < end) {
    const width = getMaxWidth(addr, instr, values.length, end - values.length);
    const op = (addr.space === "lds" ? LDS_LOADS : BUFFER_LOADS)[width - 1];
    const part = emitAccess(s, addr, 4 * values.length, op, width, []);
    part.flags |= getAccessFlags(instr);
    values.push(...part.defs);
  }
  return values;
}

/** A coherent access bypasses the compute unit's own cache. */
export function getAccessFlags({ attrs }: IntrinsicInstr): number {
  const glc = attrs.access & (Access.coherent | Access.volatile) ? Flag.glc : 0;
  return glc | (attrs.access & Access.volatile ? Flag.pinned : 0);
}

function emitStore(s: Selector, instr: IntrinsicInstr, addr: Address): Value[] {
  const [source] = instr.srcs;
  if (source.def.bitSize !== 32) s.failUnsupported(`${source.def.bitSize}-bit ${instr.op.name}`);
  const values = s.readAll(source);
  const mask = instr.attrs.writeMask & ((1 << values.length) - 1);
  const emit = (): void => {
    for (let c = 0; c < values.length;) {
      const runLength = findLsb(~(mask >> c));
      const width = runLength === 0 ? 1 : getMaxWidth(addr, instr, c, runLength);
      const op = (addr.space === "lds" ? LDS_STORES : BUFFER_STORES)[width - 1];
      if (runLength > 0) emitAccess(s, addr, 4 * c, op, 0, values.slice(c, c + width)).flags |= getAccessFlags(instr);
      c += width;
    }
  };
  if (addr.space === "buffer") s.withoutHelpers(emit);
  else emit();
  return [];
}

type AtomicInfo = { op: Op; data: Value[]; returns: boolean };

/** Selects the atomic op of `format` for `instr`, and returns its data operands in hardware order. */
export function selectAtomicOp(s: Selector, instr: IntrinsicInstr, format: Format): AtomicInfo {
  const { atomicOp } = instr.attrs;
  const returns = instr.firstUse !== null || (format === "ds" && atomicOp === "xchg");
  const op = allOps.find((op) => op.format === format && op.atomic === atomicOp && op.returns !== !returns);
  if (op === undefined || instr.bitSize !== 32) s.failUnsupported(`the ${instr.bitSize}-bit atomic ${atomicOp}`);
  const data = instr.srcs.slice(atomicOp === "cmpxchg" ? -2 : -1).map((src) => s.read(src));
  return { op, data: format === "ds" ? data : data.reverse(), returns };
}

function emitAtomic(s: Selector, instr: IntrinsicInstr, addr: Address): Value[] {
  const { op, data, returns } = selectAtomicOp(s, instr, addr.space === "lds" ? "ds" : "mubuf");
  const access = s.withoutHelpers(() => emitAccess(s, addr, 0, op, returns ? 1 : 0, data));
  if (returns && op.isVmem) access.flags |= Flag.glc;
  return access.defs;
}

const emitBarrier: IntrinsicRule = (s, { attrs }) => {
  const { abi, device, workgroupSize } = s.program;
  if (attrs.memoryScope !== "NONE") s.emit(ops.s_waitcnt, [], []).imm = packCounts(0, NO_WAIT.exp, 0);
  const isExecutionBarrier = attrs.executionScope === "WORKGROUP" && abi.hasWorkgroups;
  if (isExecutionBarrier && (workgroupSize === 0 || workgroupSize > device.waveSize)) s.emit(ops.s_barrier, [], []);
  const isDeviceWide = attrs.memoryScope === "DEVICE" || attrs.memoryScope === "QUEUE_FAMILY";
  if (isDeviceWide && attrs.memoryModes.some((mode) => mode !== "shared")) s.emit(ops.buffer_wbinvl1_vol, [], []);
  return [];
};

const loadUniform: IntrinsicRule = (s, instr) =>
  emitLoad(s, instr, createAddress(s, "buffer", getDefaultBlock(s), instr.srcs[0], instr.attrs.base), true);
const selectSsboAtomic: IntrinsicRule = (s, instr) =>
  emitAtomic(s, instr, getBufferAddr(s, Table.firstSsbo, instr.srcs[0], instr.srcs[1]));
const selectSharedAtomic: IntrinsicRule = (s, instr) => emitAtomic(s, instr, getLdsAddr(s, instr, instr.srcs[0]));

export const memoryRules: IntrinsicRules = {
  load_uniform: loadUniform,
  load_push_constant: loadUniform,
  load_constant: (s, instr) => {
    const descriptor = s.loadDescriptor(Sgpr.internal, constant(Table.constantData), 4);
    return emitLoad(s, instr, createAddress(s, "buffer", descriptor, instr.srcs[0], instr.attrs.base), true);
  },
  load_ubo: (s, instr) => emitLoad(s, instr, getBufferAddr(s, Table.firstUbo, instr.srcs[0], instr.srcs[1]), true),
  load_ssbo: (s, instr) => {
    const isReadOnly = (instr.attrs.access & Access.reorderable) !== 0;
    return emitLoad(s, instr, getBufferAddr(s, Table.firstSsbo, instr.srcs[0], instr.srcs[1]), isReadOnly);
  },
  store_ssbo: (s, instr) => emitStore(s, instr, getBufferAddr(s, Table.firstSsbo, instr.srcs[1], instr.srcs[2])),
  ssbo_atomic: selectSsboAtomic,
  ssbo_atomic_swap: selectSsboAtomic,
  // The size is the descriptor's third dword.
  get_ssbo_size: (s, { srcs }) => [
    s.loadDescriptor(Sgpr.buffers, getTableOffset(s, "buffers", s.read(srcs[0]), Table.firstSsbo + 8), 1),
  ],
  load_shared: (s, instr) => emitLoad(s, instr, getLdsAddr(s, instr, instr.srcs[0]), false),
  store_shared: (s, instr) => emitStore(s, instr, getLdsAddr(s, instr, instr.srcs[1])),
  shared_atomic: selectSharedAtomic,
  shared_atomic_swap: selectSharedAtomic,
  load_scratch: (s, instr) => emitLoad(s, instr, getScratchAddr(s, instr.srcs[0]), false),
  store_scratch: (s, instr) => emitStore(s, instr, getScratchAddr(s, instr.srcs[1])),
  barrier: emitBarrier,
};
