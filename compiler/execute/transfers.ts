/** Loads, stores and atomics, through an address in a register. */
import type { AtomicOp } from "../device/memory.ts";
import { derefPath } from "../ir/deref.ts";
import type { DerefInstr, IntrinsicInstr } from "../ir/instr.ts";
import { getElementStride } from "../ir/layout.ts";
import type { Type } from "../ir/types.ts";
import type { Variable } from "../ir/variable.ts";
import type { AddressMap } from "./addresses.ts";
import { type ExecState, REGION_BYTES, REGION_SHIFT, type Region, Regions, type Row, type Step } from "./state.ts";
import { forEachConstant, forEachLeaf, getComponentOffsets } from "./values.ts";

const OFFSET_MASK = REGION_BYTES - 1;

type AtomicOperands = { op: AtomicOp; data: Row; compare: Row };

interface ConstAddress {
  readonly region: number;
  readonly start: number;
}

/** Most accesses are to a whole word at a constant address, which is decoded once instead of per lane. */
function getConstAddress(state: ExecState, bitSize: number, address: Row, displacement: number): ConstAddress | null {
  const pointer = state.findConstant(address);
  if (state.tracker !== null || bitSize !== 32 || typeof pointer !== "number") return null;
  return { region: pointer >>> REGION_SHIFT, start: (pointer & OFFSET_MASK) + displacement };
}

function isInBounds({ start }: ConstAddress, { size, laneStride }: Region): boolean {
  return start >= 0 && start + 4 <= size && ((start | laneStride) & 3) === 0;
}

/** Loads one component at `address + displacement`. An out-of-bounds load is undefined. */
export function prepareLoad(state: ExecState, result: Row, bitSize: number, address: Row, displacement: number): Step {
  const byteCount = bitSize === 1 ? 4 : bitSize / 8;
  const addr = getConstAddress(state, bitSize, address, displacement);
  return (lanes) => {
    const { u32, regions, tracker } = state;
    if (addr !== null && isInBounds(addr, regions[addr.region])) {
      const { memory, laneStride } = regions[addr.region];
      const words = memory.u32;
      for (let i = 0; i < lanes.length; i++) u32[result + lanes[i]] = words[(addr.start + lanes[i] * laneStride) >> 2];
      return;
    }
    for (let i = 0; i < lanes.length; i++) {
      const lane = lanes[i];
      const pointer = u32[address + lane];
      const region = regions[pointer >>> REGION_SHIFT];
      const offset = (pointer & OFFSET_MASK) + displacement;
      const byte = offset + byteCount > region.size ? -8 : offset + lane * region.laneStride;
      const word = region.memory.load(byte, Math.min(byteCount, 4));
      u32[result + lane] = bitSize === 1 && word !== 0 ? 1 : word;
      if (byteCount === 8) u32[result + state.width + lane] = region.memory.load(byte + 4);
      if (tracker !== null) state.bounds[result + lane] = getLoadBound(state, address, lane, byte, byteCount);
    }
  };
}

function getLoadBound(state: ExecState, address: Row, lane: number, byte: number, byteCount: number): number {
  const region = state.regions[state.u32[address + lane] >>> REGION_SHIFT];
  const { tracker } = state;
  if (tracker === null || byte < 0 || state.isUnknown(address, lane)) return Infinity;
  if (isContended(state, address, lane) && tracker.recordRead(region.memory, byte >> 2, lane)) return Infinity;
  const { bounds } = region;
  const byteBounds = byteCount < 4 ? region.splitWords.get(byte >> 2) : undefined;
  if (byteBounds !== undefined) return mergeBounds(byteBounds.slice(byte & 3, (byte & 3) + byteCount));
  return byteCount === 8 && bounds[(byte >> 2) + 1] === Infinity ? Infinity : bounds[byte >> 2];
}

/** True if other lanes can write the region that this lane's `address` points into. */
function isContended(state: ExecState, address: Row, lane: number): boolean {
  const index = state.u32[address + lane] >>> REGION_SHIFT;
  return index === Regions.shared || index >= Regions.ssbos;
}

export function prepareStore(state: ExecState, value: Row, bitSize: number, address: Row, displacement: number): Step {
  const byteCount = bitSize === 1 ? 4 : bitSize / 8;
  const addr = getConstAddress(state, bitSize, address, displacement);
  return (lanes) => {
    const { u32, regions, helper, tracker } = state;
    if (addr !== null && isInBounds(addr, regions[addr.region]) && regions[addr.region].laneStride > 0) {
      const { memory, laneStride } = regions[addr.region];
      const words = memory.u32;
      for (let i = 0; i < lanes.length; i++) words[(addr.start + lanes[i] * laneStride) >> 2] = u32[value + lanes[i]];
      return;
    }
    for (let i = 0; i < lanes.length; i++) {
      const lane = lanes[i];
      const pointer = u32[address + lane];
      const region = regions[pointer >>> REGION_SHIFT];
      if (helper[lane] !== 0 && region.laneStride === 0) continue;
      const offset = (pointer & OFFSET_MASK) + displacement;
      const byte = offset + byteCount > region.size ? -8 : offset + lane * region.laneStride;
      const changesValue = tracker !== null && (byteCount !== 4 || region.memory.load(byte) !== u32[value + lane]);
      region.memory.store(byte, u32[value + lane], Math.min(byteCount, 4));
      if (byteCount === 8) region.memory.store(byte + 4, u32[value + state.width + lane]);
      if (tracker) trackStore(state, region, address, lane, byte, byteCount, state.bounds[value + lane], changesValue);
    }
  };
}

function trackStore(
  state: ExecState,
  region: Region,
  address: Row,
  lane: number,
  byte: number,
  byteCount: number,
  bound: number,
  changesValue: boolean,
): void {
  const { tracker } = state;
  if (tracker === null) return;
  // A store to an unknown address may change anything. A store past the end of a buffer is discarded.
  const isOutOfBounds = byte < 0 && tracker.rounding && state.u32[address + lane] >>> REGION_SHIFT < Regions.ssbos;
  if (isOutOfBounds || state.isUnknown(address, lane)) tracker.indeterminateLanes.add(lane);
  if (byte < 0) return;
  const word = byte >> 2;
  // An 8-bit or 16-bit output occupies a full word, so its unwritten bytes must not mark it undefined.
  if (byteCount < 4 && region !== state.regions[Regions.outputs]) {
    const byteBounds = region.splitWords.get(word) ?? new Array<number>(4).fill(region.bounds[word]);
    region.splitWords.set(word, byteBounds.fill(bound, byte & 3, (byte & 3) + byteCount));
    region.bounds[word] = mergeBounds(byteBounds);
    return;
  }
  const hasRace = isContended(state, address, lane) && tracker.recordWrite(region.memory, word, lane);
  // A race is harmless if all lanes write the same value.
  const isSameValue = !changesValue && region.bounds[word] === bound;
  for (let i = word; i < word + byteCount / 4; i++) {
    region.bounds[i] = hasRace && !isSameValue ? Infinity : bound;
    if (region.splitWords.size > 0) region.splitWords.delete(i);
  }
}

function mergeBounds(bounds: number[]): number {
  return Math.max(...bounds) || Math.min(...bounds);
}

/** A 32-bit atomic, executed in lane order. */
export function prepareAtomic(state: ExecState, instr: IntrinsicInstr, address: Row, firstOperand: number): Step {
  if (instr.bitSize !== 32) throw state.createUnsupported(`${instr.bitSize}-bit atomics`, instr);
  const [result] = state.getRows(instr);
  const { op, data, compare } = getAtomicOperands(state, instr, firstOperand);
  return (lanes) => {
    const { u32, regions, helper } = state;
    for (const lane of lanes) {
      const pointer = u32[address + lane];
      const { memory, laneStride, size } = regions[pointer >>> REGION_SHIFT];
      const offset = pointer & OFFSET_MASK;
      const byte = helper[lane] !== 0 || offset + 4 > size ? -4 : offset + lane * laneStride;
      u32[result + lane] = memory.atomic(op, byte, u32[data + lane], u32[compare + lane]);
      if (state.tracker === null) continue;
      if (state.isUnknown(address, lane)) state.tracker.indeterminateLanes.add(lane);
      const isUnknown = state.isUnknown(data, lane) || state.isUnknown(compare, lane);
      state.bounds[result + lane] = state.tracker.recordAtomic(memory, byte >> 2, lane, op, isUnknown);
    }
  };
}

/** In a swap, the comparison operand precedes the data operand. */
export function getAtomicOperands(state: ExecState, instr: IntrinsicInstr, firstOperand: number): AtomicOperands {
  const isSwap = instr.srcs.length > firstOperand + 1;
  const [compare] = state.getSrc(instr, firstOperand);
  const [data] = state.getSrc(instr, isSwap ? firstOperand + 1 : firstOperand);
  return { op: isSwap ? "cmpxchg" : instr.attrs.atomicOp, data, compare };
}

/** Lists the scalars under `deref`, with offsets from its address. A wildcard's address is that of element 0. */
export function listScalars(addresses: AddressMap, deref: DerefInstr): { offset: number; type: Type }[] {
  let starts = [0];
  for (const step of derefPath(deref)) {
    if (step.op !== "array_wildcard") continue;
    const array: Type = addresses.getType(step.srcs[0].def);
    const offsets = Array.from({ length: array.length }, (_, i) => i * getElementStride(array));
    starts = starts.flatMap((start) => offsets.map((offset) => start + offset));
  }
  const scalars: { offset: number; type: Type }[] = [];
  for (const start of starts) {
    forEachLeaf({ name: "", type: addresses.getType(deref), offset: start }, ({ type, offset }) => {
      for (const byteOffset of getComponentOffsets(type, offset)) scalars.push({ offset: byteOffset, type });
    });
  }
  return scalars;
}

export function prepareMemcpy(state: ExecState, instr: IntrinsicInstr): Step {
  const [[destination], [source], [size]] = [0, 1, 2].map((index) => state.getSrc(instr, index));
  const temp = state.allocateRow();
  return (lanes) => {
    for (const lane of lanes) {
      const byteCount = Math.min(state.u32[size + lane], REGION_BYTES);
      const aligned = ((state.u32[destination + lane] | state.u32[source + lane] | byteCount) & 3) === 0;
      const bitSize = aligned ? 32 : 8;
      for (let offset = 0; offset < byteCount; offset += bitSize / 8) {
        prepareLoad(state, temp, bitSize, source, offset)([lane]);
        prepareStore(state, temp, bitSize, destination, offset)([lane]);
      }
    }
  };
}

/** The steps that store the initializers of `variables`. */
export function prepareInitializers(state: ExecState, addresses: AddressMap, variables: readonly Variable[]): Step[] {
  const steps: Step[] = [];
  for (const variable of variables) {
    if (variable.initializer === null) continue;
    forEachConstant(addresses.getRef(variable), variable.initializer, (address, bitSize, bits) => {
      steps.push(prepareStore(state, state.getConstant(bits), bitSize, state.getConstant(address), 0));
    });
  }
  return steps;
}
