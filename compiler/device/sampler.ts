/** Texture filtering, as section 8.14 of the OpenGL 4.6 specification defines it. Cube faces are not seamless. */
import type { Memory } from "./memory.ts";
import { type Image, saturate, type Texture } from "./texture.ts";

export type Filter = "nearest" | "linear";
export type Wrap = "repeat" | "mirrored_repeat" | "clamp_to_edge" | "clamp_to_border";
export type CompareFunc = keyof typeof compareFuncs;

const compareFuncs = {
  never: () => false,
  less: (a, b) => a < b,
  equal: (a, b) => a === b,
  lequal: (a, b) => a <= b,
  greater: (a, b) => a > b,
  notequal: (a, b) => a !== b,
  gequal: (a, b) => a >= b,
  always: () => true,
} satisfies Record<string, (a: number, b: number) => boolean>;

export class Sampler {
  min: Filter = "nearest";
  mag: Filter = "nearest";
  mip: Filter | "none" = "none";
  wrap: [Wrap, Wrap, Wrap] = ["clamp_to_edge", "clamp_to_edge", "clamp_to_edge"];
  border: number[] = [0, 0, 0, 0];
  lodBias = 0;
  /** Applies to shadow lookups. */
  compare: CompareFunc = "lequal";
}

/** The sampler of an unbound sampler index. */
export const DEFAULT_SAMPLER = new Sampler();

/** One lane's texture lookup. To avoid allocation, callers `reset` and refill a single object. */
export class SampleRequest {
  /** The coordinates, then the array layer. They are a direction for a cube, and unnormalized for a rectangle. */
  readonly coord = new Float64Array(4);
  /** The coordinates' derivatives: differences across the quad, or a shader's gradients. */
  readonly ddx = new Float64Array(3);
  readonly ddy = new Float64Array(3);
  readonly offset = new Int32Array(3);
  /** True if `lod` is the level of detail, false if it is a bias on the LOD computed from the derivatives. */
  explicitLod = false;
  lod = 0;
  minLod = Number.NEGATIVE_INFINITY;
  /** Whether texels are compared with `reference`. */
  shadow = false;
  reference = 0;
  /** Whether a fixed-point format clamps `reference` to [0, 1]. False for hardware that stores it as floats. */
  clampsReference = true;
  /** For hardware that projects cubes in the shader: the face, with `coord` as (s, t, unused, layer). Else -1. */
  face = -1;

  reset(): void {
    for (let c = 0; c < 3; c++) this.coord[c] = this.ddx[c] = this.ddy[c] = this.offset[c] = 0;
    this.coord[3] = this.lod = this.reference = 0;
    this.explicitLod = this.shadow = false;
    this.clampsReference = true;
    this.minLod = Number.NEGATIVE_INFINITY;
    this.face = -1;
  }
}

/** Writes the filtered texel for `request` to the first four words of `out`. */
export function sample(texture: Texture, sampler: Sampler, request: SampleRequest, out: Memory): void {
  const base = texture.levels[0];
  loadCoordinates(base, request);
  const needsLod = texture.levels.length > 1 || sampler.min !== sampler.mag;
  const lod = needsLod ? computeLod(base, sampler, request) : 0;
  const isInteger = base.format.type !== "float";
  const filter = isInteger ? "nearest" : lod > 0 ? sampler.min : sampler.mag;
  const level = selectMipLevel(texture, sampler, lod);
  const lowerLevel = isInteger ? Math.round(level) : Math.floor(level);
  const blend = isInteger ? 0 : level - lowerLevel;

  sum[0] = sum[1] = sum[2] = sum[3] = -0;
  accumulateLevel(texture.levels[lowerLevel], sampler, request, filter, 1 - blend);
  if (blend > 0) accumulateLevel(texture.levels[lowerLevel + 1], sampler, request, filter, blend);
  if (isInteger) for (let c = 0; c < 4; c++) out.u32[c] = sum[c];
  else for (let c = 0; c < 4; c++) out.f32[c] = sum[c];
  if (!request.shadow) texture.applySwizzle(out);
}

/** The corners of the footprint, counter-clockwise from the top left. */
const GATHER_ORDER = [0b10, 0b11, 0b01, 0b00];

/** textureGather: one channel of the four texels that a linear filter would read at the base level. */
export function gather(texture: Texture, sampler: Sampler, request: SampleRequest, channel: number, out: Memory): void {
  const image = texture.levels[0];
  loadCoordinates(image, request);
  computeFootprint(image, sampler, request, "linear");
  const gathered = GATHER_ORDER.map((corner) => {
    sum.fill(-0);
    accumulateTexel(image, sampler, request, corner, 1);
    (image.format.type === "float" ? out.f32 : out.u32).set(sum);
    if (!request.shadow) texture.applySwizzle(out);
    return out.u32[channel];
  });
  out.u32.set(gathered);
}

/** textureQueryLod: the level accessed and the level of detail computed, as two floats. */
export function queryLod(texture: Texture, sampler: Sampler, request: SampleRequest, out: Memory): void {
  loadCoordinates(texture.levels[0], request);
  const lod = computeLod(texture.levels[0], sampler, request);
  out.f32[0] = selectMipLevel(texture, sampler, lod);
  out.f32[1] = lod;
}

// The state of the current lookup, at module scope so that sampling does not allocate.
const position = new Float64Array(3);
const derivativeX = new Float64Array(3);
const derivativeY = new Float64Array(3);
const lowerTexel = new Int32Array(3);
const upperTexel = new Int32Array(3);
const fraction = new Float64Array(3);
const sum = new Float64Array(4);
let axisCount = 0;
let slice = 0;

const MAX_COORD = 2 ** 30;

/** For each cube face, the axis and sign of its s and of its t. */
const FACE_AXES = [
  [2, -1, 1, -1],
  [2, 1, 1, -1],
  [0, 1, 2, 1],
  [0, 1, 2, -1],
  [0, 1, 1, -1],
  [0, -1, 1, -1],
];

/** Sets `position`, its derivatives, `axisCount` and `slice` from `request`. */
function loadCoordinates(image: Image, request: SampleRequest): void {
  const { coord } = request;
  axisCount = image.dim === "3d" ? 3 : image.dim === "1d" || image.dim === "buffer" ? 1 : 2;
  for (let c = 0; c < 3; c++) {
    position[c] = coord[c];
    derivativeX[c] = request.ddx[c];
    derivativeY[c] = request.ddy[c];
  }
  if (image.dim !== "cube") {
    slice = image.arrayed ? getArrayLayer(coord[axisCount], image.sliceCount) : 0;
    return;
  }
  const face = request.face >= 0 ? request.face : projectOntoCube(request);
  slice = face + (image.arrayed ? 6 * getArrayLayer(coord[3], image.sliceCount / 6) : 0);
}

function getArrayLayer(coord: number, layerCount: number): number {
  const isTie = coord - Math.floor(coord) === 0.5;
  const layer = isTie ? 2 * Math.round(coord / 2) : Math.round(coord);
  return layer > 0 ? Math.min(layer, layerCount - 1) : 0;
}

function projectOntoCube({ coord, ddx, ddy }: SampleRequest): number {
  const x = Math.abs(coord[0]);
  const y = Math.abs(coord[1]);
  const z = Math.abs(coord[2]);
  const major = z >= x && z >= y ? 2 : y >= x ? 1 : 0;
  const face = 2 * major + (coord[major] < 0 ? 1 : 0);
  for (let c = 0; c < 2; c++) {
    const axis = FACE_AXES[face][2 * c];
    const scale = (0.5 * FACE_AXES[face][2 * c + 1]) / Math.abs(coord[major]);
    const ratio = coord[axis] / coord[major];
    position[c] = coord[axis] * scale + 0.5;
    derivativeX[c] = (ddx[axis] - ratio * ddx[major]) * scale;
    derivativeY[c] = (ddy[axis] - ratio * ddy[major]) * scale;
  }
  return face;
}

function getExtent(image: Image, axis: number): number {
  return axis === 0 ? image.width : axis === 1 ? image.height : image.sliceCount;
}

function computeLod(base: Image, sampler: Sampler, request: SampleRequest): number {
  let lod = request.lod + sampler.lodBias;
  if (!request.explicitLod) {
    let lengthSquaredX = 0;
    let lengthSquaredY = 0;
    for (let axis = 0; axis < axisCount; axis++) {
      const scale = base.dim === "rect" ? 1 : getExtent(base, axis);
      lengthSquaredX += (derivativeX[axis] * scale) ** 2;
      lengthSquaredY += (derivativeY[axis] * scale) ** 2;
    }
    lod += 0.5 * Math.log2(Math.max(lengthSquaredX, lengthSquaredY));
  }
  return Math.max(lod, request.minLod);
}

/** The mip level to read. A fractional level blends two levels. */
function selectMipLevel(texture: Texture, sampler: Sampler, lod: number): number {
  if (sampler.mip === "none" || !(lod > 0)) return 0;
  return Math.min(sampler.mip === "nearest" ? Math.ceil(lod + 0.5) - 1 : lod, texture.levels.length - 1);
}

/** Sets `lowerTexel`, `upperTexel` and `fraction`: the two wrapped texel indices per axis, and their blend factor. */
function computeFootprint(image: Image, sampler: Sampler, request: SampleRequest, filter: Filter): void {
  lowerTexel[1] = upperTexel[1] = 0;
  lowerTexel[2] = upperTexel[2] = slice;
  fraction[1] = fraction[2] = 0;
  for (let axis = 0; axis < axisCount; axis++) {
    const size = getExtent(image, axis);
    const scaled = image.dim === "rect" ? position[axis] : position[axis] * size;
    // Hardware converts to fixed point, which saturates and converts NaN to zero.
    const clamped = Math.abs(scaled) < MAX_COORD ? scaled : Math.sign(scaled) * MAX_COORD || 0;
    const coord = clamped + request.offset[axis] - (filter === "linear" ? 0.5 : 0);
    const index = Math.floor(coord) | 0;
    const mode = image.dim === "cube" ? "clamp_to_edge" : sampler.wrap[axis];
    lowerTexel[axis] = wrapIndex(mode, index, size);
    upperTexel[axis] = wrapIndex(mode, index + 1, size);
    fraction[axis] = filter === "linear" ? coord - index : 0;
  }
}

function accumulateLevel(image: Image, sampler: Sampler, request: SampleRequest, filter: Filter, weight: number): void {
  computeFootprint(image, sampler, request, filter);
  for (let corner = 0; corner < (filter === "linear" ? 1 << axisCount : 1); corner++) {
    const cornerWeight =
      (corner & 1 ? fraction[0] : 1 - fraction[0]) *
      (corner & 2 ? fraction[1] : 1 - fraction[1]) *
      (corner & 4 ? fraction[2] : 1 - fraction[2]);
    if (cornerWeight > 0) accumulateTexel(image, sampler, request, corner, weight * cornerWeight);
  }
}

/** Adds one corner of the footprint. Bit `i` of `corner` picks the upper texel along axis `i`. */
function accumulateTexel(image: Image, sampler: Sampler, request: SampleRequest, corner: number, weight: number): void {
  const word = image.getWordIndex(
    corner & 1 ? upperTexel[0] : lowerTexel[0],
    corner & 2 ? upperTexel[1] : lowerTexel[1],
    corner & 4 ? upperTexel[2] : lowerTexel[2],
  );
  const { f32, u32 } = image.texels;
  if (request.shadow) {
    const clampsReference = request.clampsReference && image.format.unormMax > 0;
    const reference = clampsReference ? saturate(request.reference) : request.reference;
    const passed = compareFuncs[sampler.compare](reference, word < 0 ? sampler.border[0] : f32[word]);
    for (let c = 0; c < 4; c++) sum[c] += passed ? weight : 0;
  } else if (word < 0) for (let c = 0; c < 4; c++) sum[c] += weight * sampler.border[c];
  else if (image.format.type === "float") for (let c = 0; c < 4; c++) sum[c] += weight * f32[word + c];
  else for (let c = 0; c < 4; c++) sum[c] += weight * u32[word + c];
}

/** With clamp_to_border, an out-of-range `index` is returned unchanged, and selects the border color. */
function wrapIndex(mode: Wrap, index: number, size: number): number {
  if (index >= 0 && index < size) return index;
  switch (mode) {
    case "repeat":
      return ((index % size) + size) % size;
    case "mirrored_repeat": {
      const phase = wrapIndex("repeat", index, 2 * size);
      return phase < size ? phase : 2 * size - 1 - phase;
    }
    case "clamp_to_edge":
      return index < 0 ? 0 : size - 1;
    case "clamp_to_border":
      return index;
  }
}
