/** Scalar loads, buffer instructions and LDS. */
import { Memory } from "../../../device/memory.ts";
import { assertDefined } from "../../../ir/errors.ts";
import { ops } from "../ir/ops.ts";
import { Flag, type Instr } from "../ir/program.ts";
import { M0_REG } from "../ir/value.ts";
import { getHandleIndex, getHandleKind, Resource, type Resources } from "./resources.ts";
import { MachineFault, type Wave } from "./wave.ts";

export function runScalarLoad(wave: Wave, { op, defs, srcs }: Instr, resources: Resources): void {
  const offset = (wave.readScalar(srcs[1]) & ~3) >>> 0;
  const first = defs[0].reg;
  if (srcs[0].size === 2) {
    if (wave.readScalar(srcs[0], 1) !== 0) throw new MachineFault("the high dword of a pointer is not 0");
    const table = wave.readScalar(srcs[0]);
    if (srcs[1].kind === "sgpr" && offset >= resources.getTableBytes(table)) {
      throw new MachineFault(`offset ${offset} is outside its descriptor table`);
    }
    for (let i = 0; i < op.bytes / 4; i++) wave.sgprs[first + i] = resources.readTable(table, offset + 4 * i);
    return;
  }
  const memory = resources.getMemory(resources.readHandle(wave, srcs[0]));
  const size = wave.readScalar(srcs[0], 2);
  for (let i = 0; i < op.bytes; i += 4) wave.sgprs[first + i / 4] = offset + i < size ? memory.load(offset + i) : 0;
}

/** Writes four words of the attribute that a vertex buffer holds at `index`. */
export type FetchVertex = (buffer: number, index: number, lane: number, out: Memory) => void;

const texel = Memory.allocateWords(4);

export function runBuffer(wave: Wave, instr: Instr, resources: Resources, fetchVertex: FetchVertex): void {
  const { op, defs, srcs } = instr;
  if (op === ops.buffer_wbinvl1_vol) return;
  const handle = resources.readHandle(wave, srcs[0]);
  const kind = getHandleKind(handle);
  const memory = resources.getMemory(handle);
  const size = wave.readScalar(srcs[0], 2);
  const soffset = wave.readScalar(srcs[1]);
  const data = srcs.slice(2 + instr.addressSize);
  for (let i = 0; i < wave.laneCount; i++) {
    const lane = wave.lanes[i];
    const address = instr.addressSize > 0 ? wave.read(srcs[2], lane) : 0;
    if ((instr.flags & Flag.idxen) === 0) {
      const offset = (address + instr.imm) >>> 0;
      if (kind === Resource.scratch)
        runAccess(wave, instr, lane, memory, resources.getScratchOffset(soffset, lane, offset));
      else runAccess(wave, instr, lane, memory, offset + soffset < size ? offset + soffset : -1);
      continue;
    }
    for (const [c, dword] of data.entries()) texel.u32[c] = wave.read(dword, lane);
    if (kind === Resource.vertexBuffer) fetchVertex(getHandleIndex(handle), address, lane, texel);
    else if (kind === Resource.texture) resources.getTexture(handle).fetch(address | 0, 0, 0, 0, texel);
    else if (op.access === "format") resources.getImage(handle).load(address | 0, 0, 0, texel);
    else if (op.atomic === null) resources.getImage(handle).store(address | 0, 0, 0, texel);
    else texel.u32[0] = resources.getImage(handle).atomic(op.atomic, address | 0, 0, 0, texel.u32[0], texel.u32[1]);
    for (let c = 0; c < defs.length; c++) wave.vgprs[wave.getRow(defs[c].reg) + lane] = texel.u32[c];
  }
}

export function runLds(wave: Wave, instr: Instr, lds: Memory): void {
  const { op, defs, srcs } = instr;
  const lanes = [...wave.lanes.subarray(0, wave.laneCount)];
  if (op.access === "permute") {
    const sourceLanes = lanes.map((lane) => ((wave.read(srcs[2], lane) + instr.imm) >>> 2) % wave.size);
    const values = sourceLanes.map((lane) => (wave.isActive(lane) ? wave.read(srcs[3], lane) : 0));
    for (const [i, lane] of lanes.entries()) wave.vgprs[wave.getRow(defs[0].reg) + lane] = values[i];
    return;
  }
  if (wave.sgprs[M0_REG] !== 0xffffffff) throw new MachineFault("M0, the LDS limit, is not 0xffffffff");
  for (const lane of lanes) runAccess(wave, instr, lane, lds, (wave.read(srcs[2], lane) + instr.imm) >>> 0);
}

/** Runs one lane's load, store or atomic at a byte `offset`, which is -1 if out of range. */
function runAccess(wave: Wave, instr: Instr, lane: number, memory: Memory, offset: number): void {
  const { op, defs, srcs } = instr;
  const dataIndex = 2 + instr.addressSize;
  const width = Math.min(op.bytes, 4);
  if (op.access === "load") {
    for (let c = 0; c < defs.length; c++) {
      wave.vgprs[wave.getRow(defs[c].reg) + lane] = offset < 0 ? 0 : memory.load(offset + 4 * c, width);
    }
  } else if (op.access === "store") {
    for (let c = 0; dataIndex + c < srcs.length && offset >= 0; c++) {
      memory.store(offset + 4 * c, wave.read(srcs[dataIndex + c], lane), width);
    }
  } else {
    // The comparison value is the first operand for LDS, and the second for buffers.
    const operands = srcs.slice(dataIndex).map((src) => wave.read(src, lane));
    if (op.format === "ds") operands.reverse();
    const old = memory.atomic(assertDefined(op.atomic, "an atomic operation"), offset, operands[0], operands[1]);
    if (defs.length > 0) wave.vgprs[wave.getRow(defs[0].reg) + lane] = old;
  }
}
