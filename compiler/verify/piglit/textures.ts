/** The commands that create, bind and configure piglit's standard textures. */
import { Sampler, type Wrap } from "../../device/sampler.ts";
import {
  Image,
  RGBA8,
  RGBA32F,
  type Swizzle,
  type TexelFormat,
  Texture,
  type TextureDim,
} from "../../device/texture.ts";
import { type Arguments, type Commands, TestFailure, TestSkip } from "./command.ts";
import type { Session } from "./session.ts";

/** A texture unit's binding for one target. */
export interface TextureObject {
  texture: Texture;
  sampler: Sampler;
}

/** A unit has one binding per target, so the key includes both. */
export function getUnitKey(unit: number, dim: string, arrayed: boolean): string {
  return `${unit} ${dim}${arrayed ? "array" : ""}`;
}

const RED = [1, 0, 0, 1];
const RGBW = [RED, [0, 1, 0, 1], [0, 0, 1, 1], [1, 1, 1, 1]];
const YMCK = [
  [1, 1, 0, 1],
  [1, 0, 1, 1],
  [0, 1, 1, 1],
  [0, 0, 0, 1],
];

const DEPTH: TexelFormat = { type: "float", channelCount: 1, unormMax: 2 ** 24 - 1 };

const FORMATS: Record<string, TexelFormat> = {
  GL_RGBA: RGBA8,
  GL_RGBA8: RGBA8,
  GL_COMPRESSED_RGBA: RGBA8,
  GL_RGBA16F: RGBA32F,
  GL_RGBA32F: RGBA32F,
  GL_R11F_G11F_B10F: { ...RGBA32F, channelCount: 3 },
  GL_R32F: { ...RGBA32F, channelCount: 1 },
};

const DEPTH_MODES: Record<string, Swizzle> = {
  luminance: ["r", "r", "r", "1"],
  intensity: ["r", "r", "r", "r"],
  alpha: ["0", "0", "0", "r"],
  red: ["r", "0", "0", "1"],
};

const WRAPS: Wrap[] = ["repeat", "mirrored_repeat", "clamp_to_edge", "clamp_to_border"];

const MAX_TEXELS = 2 ** 24;

export const textureCommands: Commands = {
  "texture rgbw"(session, args) {
    const [unit, width, height] = args.readInts(3);
    const format = args.remaining > 0 ? args.readChoice(FORMATS) : RGBA8;
    const getColor = (x: number, y: number): number[] => RGBW[(x < width >> 1 ? 0 : 1) + (y < height >> 1 ? 0 : 2)];
    bindTexture(session, unit, [createImage("2d", false, format, width, height).fillTexels(getColor)]);
  },
  "texture rgbw 1D"(session, args) {
    bindTexture(session, args.readInt(), [createImage("1d", false, RGBA8, 4, 1).fillTexels((x) => RGBW[x])]);
  },
  "texture rgbw 3D"(session, args) {
    const volume = createImage("3d", false, RGBA8, 2, 2, 2).fillTexels((x, y, z) => (z === 0 ? RGBW : YMCK)[x + 2 * y]);
    bindTexture(session, args.readInt(), [volume]);
  },
  "texture rgbw 1DArray": (session, args) =>
    bindLayers(session, args.readInt(), "1d", [args.readInt(), 1, args.readInt()]),
  "texture rgbw 2DArray": (session, args) => bindLayers(session, args.readInt(), "2d", args.readInts(3)),
  "texture junk 2DArray"(session, args) {
    const [unit, width, height, layerCount] = args.readInts(4);
    bindTexture(session, unit, [createImage("2d", true, RGBA8, width, height, layerCount)]);
  },
  "texture miptree"(session, args) {
    const levels = RGBW.map((color, i) => createImage("2d", false, RGBA8, 8 >> i, 8 >> i).fillTexels(() => color));
    bindTexture(session, args.readInt(), levels).sampler.mip = "nearest";
  },
  "texture checkerboard"(session, args) {
    const [unit, level, width, height] = args.readInts(4);
    const [dark, light] = [args.readFloats(4), args.readFloats(4)];
    bindTiles(session, unit, level, [width, height, width >> 1, height >> 1], [dark, light, light, dark]);
  },
  "texture quads"(session, args) {
    const [unit, level, ...sizes] = args.readInts(6);
    const colors = Array.from({ length: 4 }, () => args.readFloats(4));
    bindTiles(session, unit, level, sizes, colors);
  },
  "texture shadow1D": (session, args) => bindDepthRamp(session, args.readInt(), "1d", args.readInt(), 1),
  "texture shadow2D": (session, args) => bindDepthRamp(session, args.readInt(), "2d", args.readInt(), args.readInt()),
  "texture shadowRect": (session, args) =>
    bindDepthRamp(session, args.readInt(), "rect", args.readInt(), args.readInt()),

  texparameter(session, args) {
    const target = args.readWord();
    const object = session.textures.get(getUnitKey(session.activeUnit, target.toLowerCase(), false));
    if (object === undefined) throw new TestFailure(`no ${target} texture is bound`);
    args.readChoice(PARAMETERS)(object, args);
  },
  "image texture"(session, args) {
    const unit = args.readInt();
    const image = getBaseLevel(session, unit);
    if (args.readChoice(FORMATS) !== image.format) throw new TestSkip("an image format other than its texture's");
    session.images.set(unit, image);
  },
  "fb tex 2d"(session, args) {
    const image = getBaseLevel(session, args.readInt());
    if (image.format !== RGBA8) throw new TestSkip("a framebuffer format other than RGBA8");
    session.attachment = image;
  },
};

const PARAMETERS: Record<string, (object: TextureObject, args: Arguments) => void> = {
  min({ sampler }, args) {
    [sampler.min, sampler.mip] = args.readChoice({
      nearest: ["nearest", "none"],
      linear: ["linear", "none"],
      nearest_mipmap_nearest: ["nearest", "nearest"],
      nearest_mipmap_linear: ["nearest", "linear"],
      linear_mipmap_nearest: ["linear", "nearest"],
      linear_mipmap_linear: ["linear", "linear"],
    } as const);
  },
  mag({ sampler }, args) {
    sampler.mag = args.readOneOf(["nearest", "linear"]);
  },
  lod_bias({ sampler }, args) {
    sampler.lodBias = args.readFloat();
  },
  border_color({ sampler }, args) {
    sampler.border = args.readFloats(4);
  },
  compare_func({ sampler }, args) {
    sampler.compare = args.readOneOf(["never", "less", "equal", "lequal", "greater", "notequal", "gequal", "always"]);
  },
  depth_mode({ texture }, args) {
    texture.swizzle = args.readChoice(DEPTH_MODES);
  },
  wrap_s: createWrapSetter(0),
  wrap_t: createWrapSetter(1),
  wrap_r: createWrapSetter(2),
};

function createWrapSetter(axis: number): (object: TextureObject, args: Arguments) => void {
  return ({ sampler }, args) => {
    sampler.wrap[axis] = args.readOneOf(WRAPS);
  };
}

function createImage(dim: TextureDim, arrayed: boolean, format: TexelFormat, ...size: number[]): Image {
  const [width, height, layerCount = 1] = size;
  if (Math.min(width, height, layerCount) < 1) throw new TestFailure("a texture's size must be positive");
  if (width * height * layerCount > MAX_TEXELS) throw new TestSkip(`a texture of more than ${MAX_TEXELS} texels`);
  return new Image(dim, arrayed, format, width, height, layerCount);
}

function bindTexture(session: Session, unit: number, levels: Image[]): TextureObject {
  const object = { texture: new Texture(levels), sampler: new Sampler() };
  session.textures.set(getUnitKey(unit, levels[0].dim, levels[0].arrayed), object);
  session.activeUnit = unit;
  return object;
}

function bindLayers(session: Session, unit: number, dim: TextureDim, size: number[]): void {
  bindTexture(session, unit, [createImage(dim, true, RGBA8, ...size).fillTexels((_x, _y, layer) => RGBW[layer % 4])]);
}

/** Binds a texture of tiles in four colors, which alternate along each axis, with a red border. */
function bindTiles(session: Session, unit: number, level: number, sizes: number[], colors: number[][]): void {
  if (level !== 0) throw new TestSkip("a tiled texture at a level other than 0");
  const [width, height, tileWidth, tileHeight] = sizes;
  const getColor = (x: number, y: number): number[] => colors[((x / tileWidth) & 1) + 2 * ((y / tileHeight) & 1)];
  const { sampler } = bindTexture(session, unit, [createImage("2d", false, RGBA8, width, height).fillTexels(getColor)]);
  sampler.wrap.fill("clamp_to_border");
  sampler.border = RED;
}

/** Binds a depth texture that rises from 0 at the left edge to 1 at the right. */
function bindDepthRamp(session: Session, unit: number, dim: TextureDim, width: number, height: number): void {
  const image = createImage(dim, false, DEPTH, width, height).fillTexels((x) => [x / (width - 1)]);
  const { texture, sampler } = bindTexture(session, unit, [image]);
  texture.swizzle = DEPTH_MODES.luminance;
  sampler.compare = "greater";
}

function getBaseLevel(session: Session, unit: number): Image {
  const object = session.textures.get(getUnitKey(unit, "2d", false));
  if (object === undefined) throw new TestFailure(`no 2D texture is bound to unit ${unit}`);
  return object.texture.levels[0];
}
