/** The textures that a check binds. Each is selected by a number and cached per sampler type. */
import { Sampler } from "../../device/sampler.ts";
import { type Image, Texture } from "../../device/texture.ts";
import { createImage, type TextureAndSampler } from "../../execute/named-values.ts";
import type { Type } from "../../ir/types.ts";
import { Random } from "./trial.ts";

const SIZE = 8;
const LAYERS = 4;
const VARIANT_COUNT = 16;
const EDGE_VALUES = [0, 0, 1, 1, 0.5];

const cache = new Map<number, TextureAndSampler>();

/** Of every four choices: two are filtered noise, one is noise with mip levels, one has unfiltered edge values. */
export function getTestTexture(type: Type, choice: number): TextureAndSampler {
  const variant = choice % VARIANT_COUNT;
  const key = type.key * VARIANT_COUNT + variant;
  const cached = cache.get(key);
  if (cached !== undefined) return cached;

  const mipmapped = variant % 4 === 1 && !["Rect", "Buf", "MS"].includes(type.dim);
  const isUnfiltered = variant % 4 === 2;
  const texture = Texture.createMipChain(createImage(type, SIZE, LAYERS), mipmapped ? Infinity : 1);
  const random = new Random(variant);
  for (const level of texture.levels) fillNoise(level, random, isUnfiltered);
  const sampler = new Sampler();
  sampler.min = sampler.mag = isUnfiltered ? "nearest" : "linear";
  sampler.mip = "linear";
  sampler.wrap.fill(variant % 8 < 6 ? "repeat" : "mirrored_repeat");
  cache.set(key, { texture, sampler });
  return { texture, sampler };
}

/** Creates a writable image, which is therefore not cached. */
export function createTestImage(type: Type, choice: number): Image {
  return fillNoise(createImage(type, SIZE * 2, LAYERS), new Random(choice), false);
}

function fillNoise(image: Image, random: Random, isUnfiltered: boolean): Image {
  const getChannel = (): number => {
    if (image.format.type !== "float") return random.nextInt(isUnfiltered ? 3 : 256);
    return isUnfiltered ? random.pick(EDGE_VALUES) : random.next();
  };
  return image.fillTexels(() => [getChannel(), getChannel(), getChannel(), getChannel()]);
}
