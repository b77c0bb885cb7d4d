/** A model of how the driver stores the device's images: descriptor fields, depth promotion and FMASK compression. */
import type { Image, TexelFormat } from "../../../device/texture.ts";
import { DataFormat, Field, NumFormat } from "../descriptors.ts";

/** Dword 1, 2 or 3 of the descriptor of `image`. Fields that no shader reads are 0. */
export function getSurfaceWord({ dim, format, width, samples }: Image, dword: number): number {
  if (dim === "buffer") {
    const stride = getTexelBytes(format);
    return dword === Field.stride.dword ? stride << Field.stride.shift : dword === 2 ? width * stride : 0;
  }
  if (dword === Field.lastLevel.dword) return Math.log2(samples.length) << Field.lastLevel.shift;
  if (dword !== Field.dataFormat.dword) return 0;
  const dataFormat = isRgba8(format) ? DataFormat.rgba8 : DataFormat.rgba32;
  return (dataFormat << Field.dataFormat.shift) | (getNumFormat(format) << Field.numFormat.shift);
}

function getNumFormat({ type, unormMax }: TexelFormat): number {
  if (type === "float") return unormMax > 0 ? NumFormat.unorm : NumFormat.float;
  return type === "uint" ? NumFormat.uint : NumFormat.sint;
}

function getChannelBytes({ unormMax, integerBits = 32 }: TexelFormat): number {
  return unormMax === 0 ? integerBits / 8 : unormMax < 2 ** 8 ? 1 : unormMax < 2 ** 16 ? 2 : 4;
}

/** Only formats with 32-bit channels can have three channels; narrower formats are padded to four. */
function getTexelBytes(format: TexelFormat): number {
  const channelBytes = getChannelBytes(format);
  return channelBytes * (format.channelCount === 3 && channelBytes < 4 ? 4 : format.channelCount);
}

export function isRgba8(format: TexelFormat): boolean {
  return format.channelCount >= 3 && getChannelBytes(format) === 1;
}

/** Z16 and Z24, which radeonsi promotes to Z32_FLOAT so that the texture unit can read them compressed. */
export function isPromotedDepth({ channelCount, unormMax }: TexelFormat): boolean {
  return channelCount === 1 && unormMax >= 2 ** 16 - 1;
}

/** A compressed pixel stores each distinct color once, as a fragment. Depth surfaces have no FMASK. */
export function hasFmask({ format }: Image): boolean {
  return !isPromotedDepth(format);
}

/** The pixel's FMASK, and for each of its fragments the first sample that has that color. */
export function compressPixel(image: Image, x: number, y: number, z: number): { fmask: number; fragments: Image[] } {
  const word = image.locateTexel(x, y, z);
  const colors = image.samples.map(({ texels }) => (word < 0 ? "" : texels.u32.subarray(word, word + 4).join()));
  const distinct = [...new Set(colors)];
  return {
    fmask: colors.reduce((fmask, color, sample) => fmask | (distinct.indexOf(color) << (4 * sample)), 0),
    fragments: distinct.map((color) => image.samples[colors.indexOf(color)]),
  };
}
