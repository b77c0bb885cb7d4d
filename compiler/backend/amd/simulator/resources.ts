/**
 * The driver's side of the ABI: the descriptor tables and the resources behind them. A simulated pointer only
 * identifies its table, and a descriptor's first dword is a handle that holds a resource kind and an index.
 */
import { Memory, NO_MEMORY } from "../../../device/memory.ts";
import { DEFAULT_SAMPLER, type Sampler } from "../../../device/sampler.ts";
import type { Bindings } from "../../../device/stage.ts";
import { type Image, NO_IMAGE, NO_TEXTURE, type Texture } from "../../../device/texture.ts";
import { RAW_BUFFER_FORMAT, Table } from "../abi.ts";
import { Field, getFieldMask } from "../descriptors.ts";
import type { Program } from "../ir/program.ts";
import type { Value } from "../ir/value.ts";
import { getSurfaceWord, hasFmask, isPromotedDepth } from "./surfaces.ts";
import { MachineFault, type Wave } from "./wave.ts";

export const Pointer = { internal: 0x51 << 24, buffers: 0x52 << 24, images: 0x53 << 24, vertexBuffers: 0x54 << 24 };

/** The top byte of a descriptor's first dword. */
export const Resource = {
  uniforms: 0x61,
  ubo: 0x62,
  ssbo: 0x63,
  scratch: 0x64,
  constantData: 0x65,
  vertexBuffer: 0x66,
  texture: 0x67,
  image: 0x68,
  fmask: 0x69,
  framebuffer: 0x6a,
  /** Leaves the TRUNC_COORD bit clear. */
  sampler: 0x71,
} as const;

const TRUNC_COORD = getFieldMask(Field.truncCoord);
const NUM_FORMAT = getFieldMask(Field.numFormat);

/** The descriptors in a slot of the image table, 32 bytes each. */
const SLOT_KINDS = [Resource.texture, Resource.image, Resource.sampler, Resource.fmask];

export const createHandle = (kind: number, index = 0): number => (kind << 24) | index;
export const getHandleKind = (handle: number): number => handle >>> 24;
export const getHandleIndex = (handle: number): number => handle & 0xffffff;

export class Resources {
  private readonly constantData: Memory;
  /** The private memory of all waves, `scratchBytes` per lane. */
  private readonly scratch: Memory;
  private readonly program: Program;
  bindings: Bindings;

  constructor(program: Program, bindings: Bindings, waveCount: number) {
    this.program = program;
    this.bindings = bindings;
    this.constantData = new Memory(program.io.constantData.length);
    this.constantData.bytes.set(program.io.constantData);
    this.scratch = new Memory(program.scratchBytes * program.device.waveSize * waveCount);
  }

  /** The size of a table that shaders index at run time, with its final slot of null descriptors. */
  getTableBytes(table: number): number {
    const { bufferSlotCount, imageSlotCount } = this.program.io;
    if (table === Pointer.buffers) return Table.firstUbo + (bufferSlotCount + 1) * Table.bufferStride;
    return table === Pointer.images ? (imageSlotCount + 1) * Table.imageStride : 0;
  }

  /** The dword of a descriptor table at a byte offset. */
  readTable(table: number, offset: number): number {
    const word = offset >> 2;
    switch (table) {
      case Pointer.internal: {
        if (offset >= Table.framebuffer) return this.getDescriptorWord(createHandle(Resource.framebuffer), word & 7);
        const kind = offset < Table.constantData ? Resource.scratch : Resource.constantData;
        return this.getDescriptorWord(createHandle(kind), word & 3);
      }
      case Pointer.vertexBuffers:
        return this.getDescriptorWord(createHandle(Resource.vertexBuffer, 1 + (word >> 2)), word & 3);
      case Pointer.buffers: {
        if (offset < Table.firstUbo) return this.getDescriptorWord(createHandle(Resource.uniforms), word);
        const index = Math.floor((offset - Table.firstUbo) / Table.bufferStride);
        const isUbo = (offset - Table.firstUbo) % Table.bufferStride < Table.firstSsbo - Table.firstUbo;
        return this.getDescriptorWord(createHandle(isUbo ? Resource.ubo : Resource.ssbo, index), word & 3);
      }
      case Pointer.images: {
        const kind = SLOT_KINDS[(offset % Table.imageStride) >> 5];
        return this.getDescriptorWord(createHandle(kind, Math.floor(offset / Table.imageStride)), word & 7);
      }
      default:
        throw new MachineFault(`pointer 0x${table.toString(16)} is not a descriptor table`);
    }
  }

  getDescriptorWord(handle: number, word: number): number {
    const kind = getHandleKind(handle);
    if (kind === Resource.sampler) return this.getSamplerWord(handle, word);
    if (word === 0 || word > 3) return handle + word;
    if (kind === Resource.fmask && !hasFmask(this.getSurface(handle))) return 0;
    if (SLOT_KINDS.some((slotKind) => slotKind === kind)) return getSurfaceWord(this.getSurface(handle), word);
    return word === 1 ? 0 : word === 2 ? this.getMemory(handle).bytes.length : RAW_BUFFER_FORMAT;
  }

  private getSamplerWord(handle: number, word: number): number {
    if (word === Field.truncCoord.dword) {
      const { min, mag } = this.getSampler(handle);
      return min === "nearest" && mag === "nearest" ? handle | TRUNC_COORD : handle;
    }
    if (word !== Field.upgradedDepth.dword) return handle + word;
    return isPromotedDepth(this.getSurface(handle).format) ? getFieldMask(Field.upgradedDepth) : 0;
  }

  /** The storage image of `handle`, or else the base level of the texture in its slot. */
  getSurface(handle: number): Image {
    if (getHandleKind(handle) === Resource.image) return this.getImage(handle);
    return this.getTexture(createHandle(Resource.texture, getHandleIndex(handle))).levels[0];
  }

  /** Validates `descriptor` and returns its handle. Only TRUNC_COORD and a texture's NUM_FORMAT may be modified. */
  readHandle(wave: Wave, descriptor: Value): number {
    const first = wave.sgprs[descriptor.reg];
    const handle = getHandleKind(first & ~TRUNC_COORD) === Resource.sampler ? first & ~TRUNC_COORD : first;
    const isTexture = getHandleKind(handle) === Resource.texture && descriptor.size === 8;
    for (let word = 1; word < descriptor.size; word++) {
      const changedBits = wave.sgprs[descriptor.reg + word] ^ this.getDescriptorWord(handle, word);
      const mutableBits = word === 2 ? -1 : isTexture && word === Field.numFormat.dword ? NUM_FORMAT : 0;
      if (changedBits & ~mutableBits) throw new MachineFault(`dword ${word} of a descriptor is corrupt`);
    }
    return handle;
  }

  getMemory(handle: number): Memory {
    const kind = getHandleKind(handle);
    if (kind === Resource.uniforms) return this.bindings.uniforms;
    if (kind === Resource.ubo) return this.bindings.ubos[getHandleIndex(handle)] ?? NO_MEMORY;
    if (kind === Resource.ssbo) return this.bindings.ssbos[getHandleIndex(handle)] ?? NO_MEMORY;
    return kind === Resource.constantData ? this.constantData : kind === Resource.scratch ? this.scratch : NO_MEMORY;
  }

  /** The offset in `scratch` of a lane's byte `offset`, or -1 if it is out of range. */
  getScratchOffset(waveOffset: number, lane: number, offset: number): number {
    const { scratchBytes } = this.program;
    return offset < scratchBytes ? waveOffset + lane * scratchBytes + offset : -1;
  }

  getTexture(handle: number): Texture {
    return (getHandleKind(handle) === Resource.texture && this.bindings.textures[getHandleIndex(handle)]) || NO_TEXTURE;
  }

  getSampler(handle: number): Sampler {
    return this.bindings.samplers[getHandleIndex(handle)] ?? DEFAULT_SAMPLER;
  }

  getImage(handle: number): Image {
    return (getHandleKind(handle) === Resource.image && this.bindings.images[getHandleIndex(handle)]) || NO_IMAGE;
  }
}
