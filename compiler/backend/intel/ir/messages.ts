/** Messages to the shared functions, and how their descriptors encode them on each generation. */

import type { IntelDeviceInfo, LatencyClass } from "../device-info.ts";
import type { IntelProgram } from "./program.ts";

/** Shared function ids. */
export const Sfid = {
  Sampler: 2,
  Gateway: 3,
  RenderCache: 5,
  Urb: 6,
  ThreadSpawner: 7,
  ConstantCache: 9,
  DataCache: 10,
  DataCache1: 12,
} as const;
export type Sfid = (typeof Sfid)[keyof typeof Sfid];

export const SFID_NAMES: Readonly<Record<Sfid, string>> = {
  [Sfid.Sampler]: "sampler",
  [Sfid.Gateway]: "gateway",
  [Sfid.RenderCache]: "render",
  [Sfid.Urb]: "urb",
  [Sfid.ThreadSpawner]: "thread_spawner",
  [Sfid.ConstantCache]: "const",
  [Sfid.DataCache]: "data",
  [Sfid.DataCache1]: "dp data 1",
};

/** The shared function, and the message type where that function is a data port. */
type Encoding = readonly [sfid: Sfid, type?: number];

export interface Message {
  readonly name: string;
  /** The memory access, which orders it against other messages. A `write` is never dead. */
  readonly memory: "none" | "read" | "write";
  /** Modeled: the key in the device's `latencies`, and cycles of the shared function for eight lanes. */
  readonly latency: LatencyClass;
  readonly cycles: number;
  readonly encodings: Readonly<Partial<Record<IntelDeviceInfo["generation"], Encoding>>>;
}

type Encodings = Message["encodings"];

function message(name: string, memory: Message["memory"], latency: LatencyClass, cycles: number, encodings: Encodings) {
  return { name, memory, latency, cycles, encodings } satisfies Message;
}

function sinceGen7(...encoding: Encoding): Encodings {
  return { 7: encoding, 9: encoding };
}

function sinceGen6(...encoding: Encoding): Encodings {
  return { 6: encoding, 7: encoding, 9: encoding };
}

/** Routes to the data cache from generation 7, and on generation 6 to the render cache if `gen6Type` is given. */
function dataCache(type: number, gen6Type?: number): Encodings {
  return { ...sinceGen7(DataCache, type), 6: gen6Type === undefined ? undefined : [RenderCache, gen6Type] };
}

const { RenderCache, DataCache, DataCache1 } = Sfid;

/** Bit 18, above the data cache's four bits of type, marks a scratch message, and bit 17 makes it a write. */
const SCRATCH_READ = 0b10000;
const SCRATCH_WRITE = 0b11000;

export const messages = {
  sample: message("sample", "none", "sampler", 16, sinceGen6(Sfid.Sampler)),
  targetWrite: message("RT write", "write", "renderTarget", 30, sinceGen6(RenderCache, 12)),
  targetRead: message("RT read", "read", "renderTarget", 30, { 9: [RenderCache, 13] }),
  urbWrite: message("urb write", "write", "urb", 32, sinceGen6(Sfid.Urb)),
  constantRead: message("OWord block read", "none", "dataPort", 16, sinceGen6(Sfid.ConstantCache, 0)),
  fill: message("scratch read", "read", "dataPort", 8, dataCache(SCRATCH_READ, 0)),
  spill: message("scratch write", "write", "dataPort", 8, dataCache(SCRATCH_WRITE, 8)),
  scatteredRead: message("DWord scattered read", "read", "dataPort", 20, dataCache(3, 6)),
  scatteredWrite: message("DWord scattered write", "write", "dataPort", 20, dataCache(11, 11)),
  untypedRead: message("untyped surface read", "read", "dataPort", 20, { 7: [DataCache, 5], 9: [DataCache1, 1] }),
  untypedWrite: message("untyped surface write", "write", "dataPort", 20, { 7: [DataCache, 13], 9: [DataCache1, 9] }),
  untypedAtomic: message("untyped atomic", "write", "dataPort", 400, { 7: [DataCache, 6], 9: [DataCache1, 2] }),
  typedRead: message("typed surface read", "read", "dataPort", 20, { 7: [RenderCache, 5], 9: [DataCache1, 5] }),
  typedWrite: message("typed surface write", "write", "dataPort", 20, { 7: [RenderCache, 13], 9: [DataCache1, 13] }),
  typedAtomic: message("typed atomic", "write", "dataPort", 400, { 7: [RenderCache, 6], 9: [DataCache1, 6] }),
  fence: message("memory fence", "write", "dataPort", 30, dataCache(7)),
  renderFence: message("memory fence", "write", "dataPort", 30, { 7: [RenderCache, 7] }),
  barrier: message("barrier", "write", "gateway", 2, sinceGen7(Sfid.Gateway)),
  endThread: message("end of thread", "write", "threadSpawner", 2, sinceGen7(Sfid.ThreadSpawner)),
} as const;

export type MessageName = keyof typeof messages;

export const HEADER_PRESENT = 1 << 19;

/** Binding-table indices that name no surface. */
export const SHARED_MEMORY = 254;
export const STATELESS = 255;

export function getMlen(descriptor: number): number {
  return (descriptor >>> 25) & 15;
}

export function getRlen(descriptor: number): number {
  return (descriptor >>> 20) & 31;
}

function getTypeShift(device: IntelDeviceInfo): number {
  return device.generation === 6 ? 13 : 14;
}

export function encodeType(device: IntelDeviceInfo, encoding: Encoding): number {
  return (encoding[1] ?? 0) << getTypeShift(device);
}

/** The message that `descriptor` encodes for shared function `sfid`, or null. */
export function decodeMessage(device: IntelDeviceInfo, sfid: Sfid, descriptor: number): MessageName | null {
  let type = (descriptor >>> getTypeShift(device)) & (device.generation === 6 ? 15 : 31);
  if (sfid === DataCache && type >= SCRATCH_READ) type &= SCRATCH_WRITE;
  for (const [name, { encodings }] of Object.entries(messages)) {
    const encoding = encodings[device.generation];
    if (encoding?.[0] === sfid && (encoding[1] ?? type) === type) return name as MessageName;
  }
  return null;
}

/** Bits 8 to 12 of a render-target write. */
export const TARGET_WRITE = {
  simd16: 0 << 8,
  dualSourceLow: 2 << 8,
  dualSourceHigh: 3 << 8,
  simd8: 4 << 8,
  modeMask: 7 << 8,
  /** The second sixteen pixels of a SIMD32 thread. */
  highSlots: 1 << 11,
  last: 1 << 12,
} as const;

export function isDualSourceWrite(descriptor: number): boolean {
  const mode = descriptor & TARGET_WRITE.modeMask;
  return mode === TARGET_WRITE.dualSourceLow || mode === TARGET_WRITE.dualSourceHigh;
}

/** The SIMD8 bit of a render-target read. Its high-slots bit is the same as a write's. */
export const TARGET_READ_SIMD8 = 1 << 8;

/** The bits of a render-target header's dword 0 that describe a write's payload. They must be 0 in a read. */
export const TARGET_PAYLOAD_BITS = 15 << 11;

/** The index of the pixel-mask word in a pixel-coordinate register, or in a render-target header's copy of it. */
export const PIXEL_MASK_WORD = 14;

/** A SIMD8 URB write's opcode. Its offset, in slots of four components, is in bits 4 to 14. */
export const URB_SIMD8_WRITE = 7;

/** The function control of a vec4 URB write, which interleaves two vertices. `slot` must be even. */
export function encodeVec4Urb(device: IntelDeviceInfo, slot: number, isComplete: boolean): number {
  const control = device.generation === 6 ? ((slot / 2) << 4) | (1 << 10) | (1 << 14) : ((slot / 2) << 3) | (1 << 14);
  return HEADER_PRESENT | control | (isComplete ? 1 << 15 : 0);
}

export function getUrbSlot({ device, isVec4 }: IntelProgram, descriptor: number): number {
  if (!isVec4) return (descriptor >> 4) & 0x7ff;
  return 2 * (device.generation === 6 ? (descriptor >> 4) & 0x3f : (descriptor >> 3) & 0x7ff);
}

const ARITHMETIC_ATOMICS = ["inc", "dec", "iadd", "sub", "revsub", "imax", "imin", "umax", "umin"] as const;
/** The atomic operations, indexed by hardware code. */
export const ATOMIC_OPS = ["", "iand", "ior", "ixor", "xchg", ...ARITHMETIC_ATOMICS, "cmpxchg"] as const;
export const ATOMIC_SIMD8 = 1 << 12;
export const ATOMIC_RETURNS = 1 << 13;
