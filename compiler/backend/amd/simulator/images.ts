/** Image instructions. The address is in consecutive VGPRs, in the layout of `op.address`. */
import { Memory } from "../../../device/memory.ts";
import { gather, queryLod, SampleRequest, type Sampler, sample } from "../../../device/sampler.ts";
import { MAX_LANES } from "../../../device/stage.ts";
import { type Image, NO_IMAGE, type Texture } from "../../../device/texture.ts";
import { type DescriptorField, Field, getFieldMask, NumFormat } from "../descriptors.ts";
import { extractSigned, findLsb } from "../ir/arithmetic.ts";
import { Flag, type Instr } from "../ir/program.ts";
import type { Value } from "../ir/value.ts";
import { getHandleKind, Resource, type Resources } from "./resources.ts";
import { compressPixel, hasFmask, isPromotedDepth, isRgba8 } from "./surfaces.ts";
import { MachineFault, type Wave } from "./wave.ts";

/** Writes the four words of the framebuffer's pixel. */
export type ReadFramebuffer = (x: number, y: number, lane: number, out: Memory) => void;

const texel = Memory.allocateWords(4);
const request = new SampleRequest();
/** Results are buffered until all lanes have read their addresses, which implicit derivatives read across lanes. */
const results = new Uint32Array(4 * MAX_LANES);

export function runImage(wave: Wave, instr: Instr, resources: Resources, readFramebuffer: ReadFramebuffer): void {
  const { op, defs, srcs } = instr;
  const handle = resources.readHandle(wave, srcs[0]);
  const sampler = srcs[1].kind === "sgpr" ? resources.getSampler(resources.readHandle(wave, srcs[1])) : null;
  const texture = resources.getTexture(handle);
  for (let i = 0; i < wave.laneCount; i++) {
    const lane = wave.lanes[i];
    if (getHandleKind(handle) === Resource.framebuffer) {
      readFramebuffer(wave.read(srcs[2], lane) | 0, wave.read(srcs[3], lane) | 0, lane, texel);
    } else if (sampler === null) {
      accessTexel(wave, instr, lane, resources, handle);
    } else {
      readRequest(wave, instr, lane, texture.levels[0]);
      if (op.access === "sample") sample(texture, sampler, request, texel);
      else if (op.access === "lod") queryLod(texture, sampler, request, texel);
      else gatherTexels(wave, instr, texture, sampler);
    }
    for (let c = 0; c < 4; c++) results[4 * lane + c] = texel.u32[c];
  }

  let channels = op.access === "gather" ? 0xf : instr.imm;
  for (const def of defs) {
    const channel = findLsb(channels);
    channels &= channels - 1;
    const row = wave.getRow(def.reg);
    for (let i = 0; i < wave.laneCount; i++) wave.vgprs[row + wave.lanes[i]] = results[4 * wave.lanes[i] + channel];
  }
}

function readField(wave: Wave, descriptor: Value, field: DescriptorField): number {
  return (wave.readScalar(descriptor, field.dword) & getFieldMask(field)) >>> field.shift;
}

/** Runs `request` as a gather, with the texture unit's defects. */
function gatherTexels(wave: Wave, { op, srcs, imm }: Instr, texture: Texture, sampler: Sampler): void {
  // The driver sets TRUNC_COORD only in samplers without a comparison.
  if (!op.address.compare && readField(wave, srcs[1], Field.truncCoord) !== 0) {
    throw new MachineFault("a gather needs a sampler with TRUNC_COORD clear");
  }
  const { dim, format, width, height } = texture.levels[0];
  const numFormat = readField(wave, srcs[0], Field.numFormat);
  if (numFormat === NumFormat.uint || numFormat === NumFormat.sint) {
    if (dim === "cube" && isRgba8(format)) throw new MachineFault("an 8_8_8_8 cube gather needs a scaled NUM_FORMAT");
    // An integer format forces nearest filtering, which omits the half texel that a linear footprint subtracts.
    request.coord[0] += dim === "rect" ? 0.5 : 0.5 / width;
    request.coord[1] += dim === "rect" ? 0.5 : 0.5 / height;
  }
  gather(texture, sampler, request, findLsb(imm), texel);
  if (numFormat !== NumFormat.uscaled && numFormat !== NumFormat.sscaled) return;
  for (let c = 0; c < 4; c++) texel.f32[c] = numFormat === NumFormat.sscaled ? texel.u32[c] | 0 : texel.u32[c];
}

function accessTexel(wave: Wave, instr: Instr, lane: number, resources: Resources, handle: number): void {
  const { op, srcs, addressSize, flags } = instr;
  const address = srcs.slice(2, 2 + addressSize).map((src) => wave.read(src, lane) | 0);
  const level = op.address.level === "explicit" || op.access === "size" ? (address.pop() ?? 0) : 0;
  const kind = getHandleKind(handle);
  const surface = resources.getSurface(handle);
  // Only a 3D texture has a third coordinate without DA. A 3D storage image is bound as a 2D array.
  const hasSlice = (flags & Flag.da) !== 0 || (kind === Resource.texture && surface.dim === "3d");
  const [u, v = 0] = address;
  const r = hasSlice ? (address[2] ?? 0) : 0;
  if (op.access === "size") {
    if (kind === Resource.image) surface.querySize(texel);
    else resources.getTexture(handle).querySize(level, texel);
    // The hardware counts a cube array's faces.
    if (surface.dim === "cube") texel.u32[2] *= 6;
    if (!hasSlice) texel.u32[2] = 1;
  } else if (kind === Resource.fmask) {
    texel.u32[0] = hasFmask(surface) ? compressPixel(surface, u, v, r).fmask : 0;
  } else if (kind !== Resource.image && !op.effects) {
    const texture = resources.getTexture(handle);
    if (surface.samples.length === 1) {
      texture.fetch(u, v, r, level, texel);
    } else {
      const fragments = hasFmask(surface) ? compressPixel(surface, u, v, r).fragments : surface.samples;
      selectFragment(fragments, address[hasSlice ? 3 : 2]).load(u, v, r, texel);
      texture.applySwizzle(texel);
    }
  } else {
    // The driver expands a storage image's FMASK, so each sample is the fragment of the same index.
    const { samples } = resources.getImage(handle);
    const image = samples.length === 1 ? samples[0] : selectFragment(samples, address[hasSlice ? 3 : 2]);
    for (const [c, src] of srcs.slice(2 + addressSize).entries()) texel.u32[c] = wave.read(src, lane);
    if (op.access === "load") image.load(u, v, r, texel);
    else if (op.atomic === null) image.store(u, v, r, texel);
    else texel.u32[0] = image.atomic(op.atomic, u, v, r, texel.u32[0], texel.u32[1]);
  }
}

function selectFragment(fragments: Image[], index: number | undefined): Image {
  if (index === undefined) throw new MachineFault("the address of a multisample image has no fragment index");
  return fragments[index] ?? NO_IMAGE;
}

function readRequest(wave: Wave, instr: Instr, lane: number, image: Image): void {
  const layout = instr.op.address;
  const { floats } = wave;
  const axisCount = image.dim === "3d" ? 3 : image.dim === "1d" ? 1 : 2;
  let row = wave.getRow(instr.srcs[2].reg);
  let end = row + instr.addressSize * wave.size;
  const readNext = (): number => {
    row += wave.size;
    return floats[row - wave.size + lane];
  };

  request.reset();
  if (layout.offset) {
    for (let axis = 0; axis < 3; axis++) request.offset[axis] = extractSigned(wave.ints[row + lane], 8 * axis, 6);
    readNext();
  }
  if (layout.bias) request.lod = readNext();
  request.shadow = layout.compare === true;
  if (layout.compare) request.reference = readNext();
  request.clampsReference = !isPromotedDepth(image.format);
  for (let axis = 0; axis < axisCount && layout.gradients; axis++) request.ddx[axis] = readNext();
  for (let axis = 0; axis < axisCount && layout.gradients; axis++) request.ddy[axis] = readNext();
  request.explicitLod = layout.level !== undefined;
  if (layout.level === "explicit" || layout.clamp) {
    end -= wave.size;
    request[layout.clamp ? "minLod" : "lod"] = floats[end + lane];
  }

  const count = Math.min(3, (end - row) / wave.size);
  const isImplicit = !layout.gradients && !request.explicitLod;
  const read = image.dim === "cube" && isImplicit ? readCubeDirection : readCoordinate;
  for (let axis = 0; axis < count; axis++) {
    request.coord[axis] = read(wave, row + lane, axis);
    if (!isImplicit) continue;
    // The texture unit reads the quad's first three lanes, even if they are inactive.
    const corner = row + (lane & ~3);
    request.ddx[axis] = read(wave, corner + 1, axis) - read(wave, corner, axis);
    request.ddy[axis] = read(wave, corner + 2, axis) - read(wave, corner, axis);
  }
  if (image.dim === "rect" && (instr.flags & Flag.unorm) === 0) {
    request.coord[0] *= image.width;
    request.coord[1] *= image.height;
  }
  if (image.dim !== "cube") return;
  const slice = floats[row + 2 * wave.size + lane];
  request.coord[3] = slice >> 3;
  if (isImplicit) return;
  request.face = Math.min(slice & 7, 5);
  request.coord[0] -= 1;
  request.coord[1] -= 1;
}

function readCoordinate({ floats, size }: Wave, offset: number, axis: number): number {
  return floats[offset + axis * size];
}

/** The direction of a point on a face, with s and t in [1, 2]. Its derivatives are continuous across edges. */
function readCubeDirection({ floats, size }: Wave, offset: number, axis: number): number {
  const s = 2 * floats[offset] - 3;
  const t = 2 * floats[offset + size] - 3;
  const face = floats[offset + 2 * size] & 7;
  const major = face & 1 ? -1 : 1;
  if (face < 2) return [major, -t, -major * s][axis];
  return face < 4 ? [s, major, major * t][axis] : [major * s, -t, major][axis];
}
