/** Storage buffers, shared memory, private arrays and images, through the data port. */

import { countCoordComponents } from "../../../ir/attributes.ts";
import type { Def, IntrinsicInstr } from "../../../ir/instr.ts";
import { intrinsics } from "../../../ir/intrinsics.ts";
import { componentsRead } from "../../../ir/query.ts";
import type { InstBuilder } from "../ir/builder.ts";
import type { Message } from "../ir/messages.ts";
import { ATOMIC_OPS, ATOMIC_RETURNS, ATOMIC_SIMD8, messages, SHARED_MEMORY, STATELESS } from "../ir/messages.ts";
import { Cond, eu } from "../ir/opcodes.ts";
import { immUD, type Reg, UD } from "../ir/reg.ts";
import { samplerMessages } from "../ir/sampler-messages.ts";
import { emitG0Header, emitSend, setField } from "../ir/send.ts";
import { splat } from "../vec4/operands.ts";
import { emitMultiply } from "./alu-rules.ts";
import { getLaneIndex } from "./compute.ts";
import { emitAddress } from "./constants.ts";
import { skipHelpers } from "./discard.ts";
import type { IntrinsicRules, Selector } from "./selector.ts";
import { indexSurface, sliceLanes, splitMessage, type TableIndex } from "./surfaces.ts";
import { emitSample } from "./texture.ts";

export const memoryRules: IntrinsicRules = {
  load_ssbo: selectBufferLoad,
  store_ssbo: selectBufferStore,
  ssbo_atomic: selectBufferAtomic,
  ssbo_atomic_swap: selectBufferAtomic,
  get_ssbo_size: selectSize,
  load_shared: selectBufferLoad,
  store_shared: selectBufferStore,
  shared_atomic: selectBufferAtomic,
  shared_atomic_swap: selectBufferAtomic,
  load_scratch: selectScratchAccess,
  store_scratch: selectScratchAccess,
  image_load: selectImageAccess,
  image_store: selectImageAccess,
  image_atomic: selectImageAccess,
  image_atomic_swap: selectImageAccess,
  image_size: selectSize,
  image_samples: selectSize,
};

interface Access extends TableIndex {
  readonly message: Message;
  readonly data: readonly Reg[];
  readonly header?: readonly Reg[];
  readonly resultCount: number;
  readonly maxWidth: 8 | 16;
  /** The descriptor bits that depend on the lanes of `b`. */
  getControl(b: InstBuilder): number;
}

function emitAccess(s: Selector, { message, header, dynamicControl, ...request }: Access): Reg[] {
  const { isVec4, abi } = s.program;
  const results = splitMessage(s, request.maxWidth, UD, request.resultCount, (b, dst, responseLength) => {
    const control = request.control | request.getControl(b);
    const data = sliceLanes(b, request.data);
    const send = emitSend(b, { message, control, dynamicControl, header, data }, dst, responseLength);
    // A vec4 thread sends eight lanes, with one enabled per vertex.
    if (isVec4) send.writeMask = 1;
    const isVisibleWrite = message.memory === "write" && message !== messages.scatteredWrite;
    if (abi.hasHelperInvocations && isVisibleWrite) skipHelpers(s, send);
  });
  return isVec4 ? results.map((result) => splat(result, 0)) : results;
}

/** The descriptor's mask of disabled channels, if the first `count` are enabled. */
function encodeChannels(count: number): number {
  return ((15 << count) & 15) << 8;
}

function encodeSimdMode(b: InstBuilder): number {
  return (b.execSize === 8 ? 2 : 1) << 12;
}

/** The surface of an access whose address is source `addressSrc`. An SSBO's index is the source before it. */
function getSurface(s: Selector, instr: IntrinsicInstr, addressSrc: number): TableIndex {
  const isShared = addressSrc === 0 || instr.op === intrinsics.store_shared;
  return isShared ? { control: SHARED_MEMORY } : indexSurface(s, "ssbo", 0, instr.srcs[addressSrc - 1].def);
}

function selectBufferLoad(s: Selector, load: IntrinsicInstr): void {
  const addressSrc = load.srcs.length - 1;
  const surface = getSurface(s, load, addressSrc);
  const count = 32 - Math.clz32(componentsRead(load));
  for (let first = 0; first < count; first += 4) {
    const resultCount = Math.min(4, count - first);
    const data = [emitAddress(s, load.srcs[addressSrc].def, load.attrs.base + first * 4)];
    const getControl = (b: InstBuilder): number => encodeSimdMode(b) | encodeChannels(resultCount);
    const words = emitAccess(s, {
      ...surface,
      message: messages.untypedRead,
      data,
      resultCount,
      maxWidth: 16,
      getControl,
    });
    for (const [c, word] of words.entries()) s.define(load, first + c, word);
  }
}

function selectBufferStore(s: Selector, store: IntrinsicInstr): void {
  const addressSrc = store.srcs.length - 1;
  const surface = getSurface(s, store, addressSrc);
  const { writeMask, base } = store.attrs;
  for (let first = 0; writeMask >> first;) {
    const values: Reg[] = [];
    while (values.length < 4 && writeMask & (1 << (first + values.length))) {
      values.push(s.read(store.srcs[0].def, first + values.length));
    }
    if (values.length > 0) {
      const data = [emitAddress(s, store.srcs[addressSrc].def, base + first * 4), ...values];
      const getControl = (b: InstBuilder): number => encodeSimdMode(b) | encodeChannels(values.length);
      emitAccess(s, { ...surface, message: messages.untypedWrite, data, resultCount: 0, maxWidth: 16, getControl });
    }
    first += Math.max(1, values.length);
  }
}

/** An atomic's operands from source `first` on, and its operation's descriptor bits. */
function readAtomic(s: Selector, atomic: IntrinsicInstr, first: number): { operands: Reg[]; control: number } {
  let operands = atomic.srcs.slice(first).map((src) => s.read(src.def));
  let name: string = atomic.attrs.atomicOp;
  if (name === "iadd" && operands[0].isImmediate && Math.abs(operands[0].bits) === 1) {
    name = operands[0].bits === 1 ? "inc" : "dec";
    operands = [];
  }
  const code = (ATOMIC_OPS as readonly string[]).indexOf(name);
  if (code < 0) throw s.unsupported(`the atomic operation ${name}`, atomic);
  return { operands, control: (code << 8) | (atomic.firstUse === null ? 0 : ATOMIC_RETURNS) };
}

function selectBufferAtomic(s: Selector, atomic: IntrinsicInstr): void {
  const addressSrc = atomic.op === intrinsics.shared_atomic || atomic.op === intrinsics.shared_atomic_swap ? 0 : 1;
  const { operands, control } = readAtomic(s, atomic, addressSrc + 1);
  const [oldValue] = emitAccess(s, {
    ...getSurface(s, atomic, addressSrc),
    message: messages.untypedAtomic,
    data: [emitAddress(s, atomic.srcs[addressSrc].def, atomic.attrs.base), ...operands],
    resultCount: atomic.firstUse === null ? 0 : 1,
    maxWidth: 16,
    getControl: (b) => control | (b.execSize === 8 ? ATOMIC_SIMD8 : 0),
  });
  if (oldValue !== undefined) s.define(atomic, 0, oldValue);
}

/** Sizes come from the sampler, for buffers and images too. */
function selectSize(s: Selector, query: IntrinsicInstr): void {
  const isImage = query.op !== intrinsics.get_ssbo_size;
  const extents = emitSample(s, {
    ...indexSurface(s, isImage ? "image" : "ssbo", 0, query.srcs[0].def),
    type: query.op === intrinsics.image_samples ? samplerMessages.samples : samplerMessages.size,
    parameters: { lod: immUD(0) },
    resultType: UD,
    channelMask: (1 << query.numComponents) - 1,
  });
  if (query.op === intrinsics.image_size && query.attrs.imageDim === "Cube" && query.numComponents > 2) {
    // A cube image is bound as a 2D array of faces. x * 0xaaab >> 18 is x / 6 for every x below 2^16.
    extents[2] = s.b.compute(eu.shr, UD, emitMultiply(s, s.b, extents[2], immUD(0xaaab)).retype(UD), immUD(18));
  }
  for (let c = 0; c < query.numComponents; c++) s.define(query, c, extents[c]);
}

/** A load, a store or an atomic. Typed messages take eight lanes at most. */
function selectImageAccess(s: Selector, instr: IntrinsicInstr): void {
  const { imageDim, imageArray } = instr.attrs;
  const axisCount = imageDim === "Cube" ? 3 : countCoordComponents(imageDim) + Number(imageArray);
  const coordinates = Array.from({ length: axisCount }, (_, c) => s.read(instr.srcs[1].def, c));
  const needsHeader = s.device.generation < 9;
  const baseAccess = {
    ...indexSurface(s, "image", 0, instr.srcs[0].def),
    header: needsHeader ? [s.getCached("image header", () => emitImageHeader(s))] : [],
    maxWidth: 8,
  } as const;
  const encodeSlots = (b: InstBuilder): number => (b.group & 8 ? 2 : needsHeader ? 0 : 1) << 12;

  let results: Reg[] = [];
  if (instr.op === intrinsics.image_load) {
    const resultCount = 32 - Math.clz32(componentsRead(instr) | 1);
    const getControl = (b: InstBuilder): number => encodeSlots(b) | encodeChannels(resultCount);
    results = emitAccess(s, {
      ...baseAccess,
      message: messages.typedRead,
      data: coordinates,
      resultCount,
      getControl,
    });
  } else if (instr.op === intrinsics.image_store) {
    const texel = instr.srcs[3].def;
    const data = [...coordinates, ...Array.from({ length: texel.numComponents }, (_, c) => s.readOrNull(texel, c))];
    const getControl = (b: InstBuilder): number => encodeSlots(b) | encodeChannels(texel.numComponents);
    emitAccess(s, { ...baseAccess, message: messages.typedWrite, data, resultCount: 0, getControl });
  } else {
    const { operands, control } = readAtomic(s, instr, 3);
    const data = [...coordinates, ...operands];
    const getControl = (b: InstBuilder): number => control | (b.group & 8 ? 1 << 12 : 0);
    const resultCount = Number(instr.firstUse !== null);
    results = emitAccess(s, { ...baseAccess, message: messages.typedAtomic, data, resultCount, getControl });
  }
  for (const [c, value] of results.entries()) s.define(instr, c, value);
}

/** The last dword is a pixel mask. All pixels are enabled, because the predicate excludes helpers. */
function emitImageHeader(s: Selector): Reg {
  const header = s.scalar.compute(eu.mov, UD, immUD(0));
  setField(s.b, header, 7, immUD(0xffff));
  return header;
}

/** Scratch bytes per thread for private arrays. One extra word per lane absorbs out-of-range accesses. */
export function getScratchBytes(scratchSize: number, width: number): number {
  return scratchSize === 0 ? 0 : (Math.ceil(scratchSize / 4) + 1) * 4 * width;
}

/** A load or a store. The words of a private array are interleaved by lane. */
function selectScratchAccess(s: Selector, instr: IntrinsicInstr): void {
  const isLoad = instr.numComponents > 0;
  const mask = isLoad ? componentsRead(instr) : instr.attrs.writeMask;
  const header = [s.getCached("scratch header", () => emitG0Header(s.b, 0))];
  const message = isLoad ? messages.scatteredRead : messages.scatteredWrite;
  const resultCount = Number(isLoad);
  const getControl = (b: InstBuilder): number => (b.execSize === 8 ? 2 : 3) << 8;
  for (let c = 0; mask >> c; c++) {
    if (!(mask & (1 << c))) continue;
    const address = emitScratchAddress(s, instr.srcs[instr.srcs.length - 1].def, c);
    const data = isLoad ? [address] : [address, s.read(instr.srcs[0].def, c)];
    const [word] = emitAccess(s, {
      message,
      control: STATELESS,
      header,
      data,
      resultCount,
      maxWidth: 16,
      getControl,
    });
    if (isLoad) s.define(instr, c, word);
  }
}

/** The address in words, clamped to the array. */
function emitScratchAddress(s: Selector, offset: Def, component: number): Reg {
  const { b } = s;
  const limit = Math.ceil(s.shader.info.scratchSize / 4) * 4;
  const bytes = s.resolve(emitAddress(s, offset, component * 4)).retype(UD);
  if (bytes.isImmediate) {
    return b.compute(eu.add, UD, getLaneIndex(s), immUD((Math.min(bytes.bits >>> 0, limit) / 4) * b.execSize));
  }
  const clamped = b.extreme(Cond.L, b.temp(UD), bytes, immUD(limit)).dst;
  return b.compute(eu.add, UD, b.compute(eu.shl, UD, clamped, immUD(Math.log2(b.execSize / 4))), getLaneIndex(s));
}
