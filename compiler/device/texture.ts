import { type AtomicOp, Memory } from "./memory.ts";

export type TextureDim = "1d" | "2d" | "3d" | "cube" | "rect" | "buffer";

/** Every texel is stored as four words, regardless of its format. */
export interface TexelFormat {
  type: "float" | "int" | "uint";
  /** Stored channels; the others read as 0, and alpha as 1. */
  channelCount: number;
  /** For a normalized format, the integer that represents 1.0 (255 for RGBA8); otherwise 0. */
  unormMax: number;
  /** The width of an integer channel, by default 32. It selects a hardware format and does not limit the values. */
  integerBits?: 8 | 16 | 32;
}

export const RGBA8: TexelFormat = { type: "float", channelCount: 4, unormMax: 255 };
export const RGBA32F: TexelFormat = { type: "float", channelCount: 4, unormMax: 0 };

/** One mip level, as bound to an image unit or a framebuffer. Array layers and cube faces are slices. */
export class Image {
  readonly texels: Memory;
  /** One image per sample; sample 0 is this image. */
  readonly samples: Image[];
  readonly dim: TextureDim;
  readonly arrayed: boolean;
  readonly format: TexelFormat;
  readonly width: number;
  readonly height: number;
  readonly sliceCount: number;

  constructor(dim: TextureDim, arrayed: boolean, format: TexelFormat, width: number, height = 1, sliceCount = 1) {
    this.dim = dim;
    this.arrayed = arrayed;
    this.format = format;
    this.width = width;
    this.height = height;
    this.sliceCount = sliceCount;
    this.samples = [this];
    this.texels = Memory.allocateWords(width * height * sliceCount * 4);
  }

  /** The index of a texel's first word, or -1 outside the image. */
  getWordIndex(x: number, y: number, slice: number): number {
    const inside = x >= 0 && x < this.width && y >= 0 && y < this.height && slice >= 0 && slice < this.sliceCount;
    return inside ? ((slice * this.height + y) * this.width + x) * 4 : -1;
  }

  /** `getWordIndex` for shader coordinates: the layer of a 1D array is `v`, and unused coordinates are ignored. */
  locateTexel(u: number, v: number, r: number): number {
    if (this.dim === "1d" || this.dim === "buffer") return this.getWordIndex(u, 0, this.arrayed ? v : 0);
    return this.getWordIndex(u, v, this.arrayed || this.dim === "3d" || this.dim === "cube" ? r : 0);
  }

  /** imageLoad: four words into `out`, zeros outside the image. */
  load(u: number, v: number, r: number, out: Memory): void {
    const word = this.locateTexel(u, v, r);
    for (let c = 0; c < 4; c++) out.u32[c] = word < 0 ? 0 : this.texels.u32[word + c];
  }

  /** imageStore: the first four words of `value`, converted to the format. */
  store(u: number, v: number, r: number, value: Memory): void {
    const word = this.locateTexel(u, v, r);
    if (word >= 0) this.write(word, value, 0);
  }

  /** An image atomic on the first channel; returns the old value. */
  atomic(op: AtomicOp, u: number, v: number, r: number, data: number, compare = 0): number {
    return this.texels.atomic(op, this.locateTexel(u, v, r) * 4, data, compare);
  }

  /** Converts four words of `source` to the format, and stores them as the texel at `word`. */
  write(word: number, source: Memory, offset: number): void {
    const { type, channelCount, unormMax } = this.format;
    const { u32, f32 } = this.texels;
    for (let c = 0; c < channelCount; c++) {
      if (unormMax === 0) u32[word + c] = source.u32[offset + c];
      else f32[word + c] = Math.round(saturate(source.f32[offset + c]) * unormMax) / unormMax;
    }
    for (let c = channelCount; c < 4; c++) (type === "float" ? f32 : u32)[word + c] = c === 3 ? 1 : 0;
  }

  /** Sets every texel to the result of `getColor` for its coordinates. */
  fillTexels(getColor: (x: number, y: number, slice: number) => ArrayLike<number>): this {
    const texel = Memory.allocateWords(4);
    const view = this.format.type === "float" ? texel.f32 : texel.u32;
    for (let slice = 0; slice < this.sliceCount; slice++) {
      for (let y = 0; y < this.height; y++) {
        for (let x = 0; x < this.width; x++) {
          view.set(getColor(x, y, slice));
          this.write(this.getWordIndex(x, y, slice), texel, 0);
        }
      }
    }
    return this;
  }

  /** textureSize and imageSize: the extents, then the layer count of an array, into `out`. */
  querySize(out: Memory): void {
    const is1d = this.dim === "1d" || this.dim === "buffer";
    const layerCount = this.dim === "cube" ? this.sliceCount / 6 : this.sliceCount;
    out.u32[0] = this.width;
    out.u32[1] = is1d ? layerCount : this.height;
    out.u32[2] = is1d ? 1 : layerCount;
  }
}

/** The source of each result channel: a stored channel, or a constant. */
export type Swizzle = readonly ("r" | "g" | "b" | "a" | "0" | "1")[];

/** A chain of mip levels, the largest first. */
export class Texture {
  /** Null leaves the channels as stored. */
  swizzle: Swizzle | null = null;
  readonly levels: Image[];

  constructor(levels: Image[]) {
    this.levels = levels;
  }

  /** Creates a mip chain on `base`, with zeroed levels. `levelCount` is clamped to the length of the full chain. */
  static createMipChain(base: Image, levelCount = Number.POSITIVE_INFINITY): Texture {
    const levels = [base];
    const halve = (extent: number): number => Math.max(1, extent >> 1);
    for (let last = base; levels.length < levelCount; levels.push(last)) {
      const is3d = last.dim === "3d";
      if (last.width === 1 && last.height === 1 && (!is3d || last.sliceCount === 1)) break;
      const sliceCount = is3d ? halve(last.sliceCount) : last.sliceCount;
      last = new Image(last.dim, last.arrayed, last.format, halve(last.width), halve(last.height), sliceCount);
    }
    return new Texture(levels);
  }

  /** texelFetch: zeros outside the texture. */
  fetch(u: number, v: number, r: number, lod: number, out: Memory): void {
    if (lod >= 0 && lod < this.levels.length) this.levels[lod].load(u, v, r, out);
    else out.u32.fill(0, 0, 4);
    this.applySwizzle(out);
  }

  /** textureSize in the first three words of `out`, and the number of levels in the fourth. */
  querySize(lod: number, out: Memory): void {
    if (lod >= 0 && lod < this.levels.length) this.levels[lod].querySize(out);
    else out.u32.fill(0, 0, 3);
    out.u32[3] = this.levels.length;
  }

  applySwizzle(texel: Memory): void {
    if (this.swizzle === null) return;
    const [r, g, b, a] = texel.u32;
    const one = this.levels[0].format.type === "float" ? 0x3f800000 : 1;
    const sources = { r, g, b, a, "0": 0, "1": one };
    for (let c = 0; c < 4; c++) texel.u32[c] = sources[this.swizzle[c]];
  }
}

/** The image of an unbound image unit, which has no texels. */
export const NO_IMAGE = new Image("2d", false, RGBA32F, 0, 0);
/** The texture of an unbound texture unit: opaque black. */
export const NO_TEXTURE = new Texture([new Image("2d", false, RGBA32F, 1).fillTexels(() => [0, 0, 0, 1])]);

/** Clamps to [0, 1], with NaN as 0. */
export function saturate(value: number): number {
  return value > 0 ? Math.min(value, 1) : 0;
}
