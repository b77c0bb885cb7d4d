/** The messages that read and write buffers, images, shared memory and scratch. */
import { type AtomicOp, Memory, NO_MEMORY } from "../../../device/memory.ts";
import { type Image, NO_IMAGE } from "../../../device/texture.ts";
import { ATOMIC_OPS, ATOMIC_SIMD8, getRlen, SHARED_MEMORY, STATELESS } from "../ir/messages.ts";
import { REG_BYTES } from "../ir/reg.ts";
import type { RenderCache } from "./render-cache.ts";
import type { Request } from "./request.ts";
import type { SharedFunctions } from "./thread.ts";

const texel = Memory.allocateWords(4);

export function getBuffer({ surface, bindings, sender }: Request): Memory {
  if (surface?.kind === "uniforms") return bindings.uniforms;
  if (surface?.kind === "ubo") return bindings.ubos[surface.index] ?? NO_MEMORY;
  if (surface?.kind === "ssbo") return bindings.ssbos[surface.index] ?? NO_MEMORY;
  return surface?.kind === "constants" ? sender.kernel.constants : NO_MEMORY;
}

export function getImage({ surface, bindings }: Request): Image {
  return (surface?.kind === "image" && bindings.images[surface.index]) || NO_IMAGE;
}

/** The data port of a workgroup that has `shared` memory. Without `renderCache`, typed writes are visible at once. */
export function createDataPort(shared: Memory = NO_MEMORY, renderCache?: RenderCache): SharedFunctions {
  const getMemory = (request: Request): Memory => {
    const index = request.descriptor & 255;
    return index === SHARED_MEMORY ? shared : index === STATELESS ? request.sender.scratch : getBuffer(request);
  };
  return {
    constantRead: (request) => readBlock(request, getBuffer(request), request.payload[2] * 16),
    fill: (request) => readBlock(request, request.sender.scratch, getScratchOffset(request)),
    spill(request) {
      const { lanes, sender, payload } = request;
      for (const lane of lanes) sender.scratch.store(getScratchOffset(request) + lane * 4, payload[8 + lane]);
    },
    scatteredRead(request) {
      const { payload, lanes } = request;
      for (const lane of lanes) request.respond(lane, getMemory(request).load((payload[2] + payload[8 + lane]) * 4));
    },
    scatteredWrite(request) {
      const { payload, descriptor, lanes } = request;
      const data = descriptor & (1 << 8) ? 24 : 16;
      for (const lane of lanes) getMemory(request).store((payload[2] + payload[8 + lane]) * 4, payload[data + lane]);
    },
    untypedRead: (request) => accessWords(request, getMemory(request), false),
    untypedWrite: (request) => accessWords(request, getMemory(request), true),
    untypedAtomic(request) {
      const width = request.descriptor & ATOMIC_SIMD8 ? 8 : 16;
      for (const lane of request.lanes) {
        const { op, data, compare } = readAtomic(request, request.bodyStart * 8 + width + lane, width);
        const address = request.payload[request.bodyStart * 8 + lane] >>> 0;
        request.respond(lane, getMemory(request).atomic(op, address, data, compare));
      }
    },
    typedRead(request) {
      for (const lane of request.lanes) {
        getImage(request).load(...readCoords(request, 0, lane), texel);
        for (const [i, channel] of getChannels(request).entries()) request.respond(i * 8 + lane, texel.i32[channel]);
      }
    },
    typedWrite(request) {
      const channels = getChannels(request);
      for (const lane of request.lanes) {
        texel.u32.fill(0);
        for (const [index, channel] of channels.entries()) {
          texel.i32[channel] = request.payload[(request.length - channels.length + index) * 8 + lane];
        }
        const position = readCoords(request, channels.length, lane);
        renderCache?.recordWrite(getImage(request), ...position);
        getImage(request).store(...position, texel);
      }
    },
    typedAtomic(request) {
      const count = countOperands(request);
      for (const lane of request.lanes) {
        const { op, data, compare } = readAtomic(request, (request.length - count) * 8 + lane, 8);
        request.respond(lane, getImage(request).atomic(op, ...readCoords(request, count, lane), data, compare));
      }
    },
    // Every data-cache access is complete before the next instruction runs.
    fence: (request) => request.respond(0, 0),
    renderFence(request) {
      renderCache?.flush();
      request.respond(0, 0);
    },
  };
}

function getScratchOffset({ program, payload, descriptor }: Request): number {
  return program.device.generation === 6 ? payload[2] * 16 : (descriptor & 0xfff) * REG_BYTES;
}

function readBlock(request: Request, memory: Memory, offset: number): void {
  for (let i = getRlen(request.descriptor) * 8 - 1; i >= 0; i--) request.respond(i, memory.load(offset + i * 4));
}

/** The channels that the descriptor does not disable. */
function getChannels({ descriptor }: Request): number[] {
  return [0, 1, 2, 3].filter((channel) => !(descriptor & (1 << (8 + channel))));
}

function accessWords(request: Request, memory: Memory, isWrite: boolean): void {
  const { payload, descriptor } = request;
  const width = ((descriptor >> 12) & 3) === 1 ? 16 : 8;
  const channels = getChannels(request);
  for (const lane of request.lanes) {
    const start = request.bodyStart * 8 + lane;
    for (const [index, channel] of channels.entries()) {
      const offset = (payload[start] >>> 0) + channel * 4;
      if (isWrite) memory.store(offset, payload[start + (index + 1) * width]);
      else request.respond(index * width + lane, memory.load(offset));
    }
  }
}

function countOperands({ descriptor }: Request): number {
  const name = ATOMIC_OPS[(descriptor >> 8) & 15];
  return name === "inc" || name === "dec" ? 0 : name === "cmpxchg" ? 2 : 1;
}

function readAtomic(request: Request, start: number, width: number): { op: AtomicOp; data: number; compare: number } {
  const name = ATOMIC_OPS[(request.descriptor >> 8) & 15];
  const first = request.payload[start];
  if (name === "inc" || name === "dec") return { op: "iadd", data: name === "inc" ? 1 : -1, compare: 0 };
  if (name === "cmpxchg") return { op: name, data: request.payload[start + width], compare: first };
  if (name === "" || name === "sub" || name === "revsub") throw new Error(`Unsupported atomic op "${name}"`);
  return { op: name, data: first, compare: 0 };
}

/** A typed message's coordinates fill its payload after the header, except the last `dataRegs` registers. */
function readCoords({ payload, bodyStart, length }: Request, dataRegs: number, lane: number): [number, number, number] {
  const readAxis = (i: number): number => (bodyStart + i < length - dataRegs ? payload[(bodyStart + i) * 8 + lane] : 0);
  return [readAxis(0), readAxis(1), readAxis(2)];
}
