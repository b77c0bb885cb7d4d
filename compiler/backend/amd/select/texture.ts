/** Texture lookups and queries. */
import { countCoordComponents, type TexSrcType } from "../../../ir/attributes.ts";
import type { TexInstr } from "../../../ir/instr.ts";
import { componentsRead, texSource } from "../../../ir/query.ts";
import type { SamplerDim } from "../../../ir/types.ts";
import { Sgpr, Table } from "../abi.ts";
import { DataFormat, Field, IDENTITY_FMASK, NumFormat } from "../descriptors.ts";
import { countBits } from "../ir/arithmetic.ts";
import { findSamplingOp } from "../ir/memory-ops.ts";
import { ops } from "../ir/ops.ts";
import { Flag } from "../ir/program.ts";
import { constant, FLOAT_ONE, floatConstant, UNDEF, type Value, ZERO } from "../ir/value.ts";
import { projectOntoCube } from "./cube.ts";
import * as fields from "./descriptor-fields.ts";
import { getPixelCoords } from "./inputs.ts";
import { expandChannels, FORMAT_LOADS, getTableOffset, loadImage } from "./memory.ts";
import type { Selector } from "./selector.ts";

const UNSUPPORTED_SOURCES = /^projector$|_(deref|handle)$/;

/** In 0.32 fixed point, to convert a face count to a layer count. */
const ONE_SIXTH = constant(Math.ceil(2 ** 32 / 6));

export function selectTexture(s: Selector, tex: TexInstr): readonly Value[] {
  const { attrs } = tex;
  if (tex.bitSize !== 32 && tex.op !== "samples_identical") s.failUnsupported(`${tex.bitSize}-bit texture results`);
  for (const type of attrs.srcTypes) if (UNSUPPORTED_SOURCES.test(type)) s.failUnsupported(`a ${type}`);
  const offset = getSlotOffset(s, tex, "texture_offset", attrs.textureIndex, Table.texture);
  const channels = componentsRead(tex) || 1;
  switch (tex.op) {
    case "txs":
      return querySize(s, offset, attrs.dim, attrs.isArray, readSrc(s, tex, "lod")[0] ?? ZERO, channels);
    case "query_levels":
      return querySize(s, offset, "2D", false, ZERO, 8).slice(3);
    case "texture_samples":
      return [fields.querySampleCount(s, offset)];
    case "samples_identical":
      return [s.emitSgpr(ops.v_cmp_eq_i32, ZERO, loadFmask(s, offset, readSrc(s, tex, "coord"), attrs.isArray))];
    case "txf":
    case "txf_ms":
      return selectFetch(s, tex, offset, channels);
    default:
      return selectSample(s, tex, offset, channels);
  }
}

function readSrc(s: Selector, tex: TexInstr, type: TexSrcType): Value[] {
  const src = texSource(tex, type);
  return src === undefined ? [] : s.readAll(src);
}

function getSlotOffset(s: Selector, tex: TexInstr, type: TexSrcType, index: number, offsetInSlot: number): Value {
  return getTableOffset(s, "images", s.add(s.toUniform(readSrc(s, tex, type)[0] ?? ZERO), index), offsetInSlot);
}

/** Queries the size of the image whose descriptor is at `offset`. Channel 3 is the level count. */
export function querySize(s: Selector, offset: Value, dim: SamplerDim, da: boolean, lod: Value, mask: number): Value[] {
  if (dim === "Buf") return [fields.queryBufferSize(s, offset)];
  const size = loadImage(s, ops.image_get_resinfo, s.loadDescriptor(Sgpr.images, offset, 8), [lod], mask, da);
  if (dim === "Cube" && size[2] !== UNDEF) size[2] = s.emitVgpr(ops.v_mul_hi_u32, size[2], ONE_SIXTH);
  return size;
}

export function loadFromBuffer(s: Selector, offset: Value, index: Value, channels: number, flags: number): Value[] {
  const count = 32 - Math.clz32(channels);
  const load = s.emitMemory(FORMAT_LOADS[count - 1], count, [s.loadDescriptor(Sgpr.images, offset, 4), ZERO], [index]);
  load.flags = Flag.idxen | flags;
  return load.defs;
}

/** An input attachment is read relative to the pixel. */
export function getTexelAddress(s: Selector, dim: SamplerDim, coords: Value[]): Value[] {
  if (dim !== "Subpass" && dim !== "SubpassMS") return coords;
  return getPixelCoords(s).map((base, i) => (coords[i] === ZERO ? base : s.emitVgpr(ops.v_add_u32, coords[i], base)));
}

function selectFetch(s: Selector, tex: TexInstr, offset: Value, channels: number): Value[] {
  const { dim, isArray } = tex.attrs;
  const address = getTexelAddress(s, dim, readSrc(s, tex, "coord"));
  if (dim === "Buf") return loadFromBuffer(s, offset, address[0], channels, 0);
  if (tex.op === "txf_ms") {
    const fmask = loadFmask(s, offset, address, isArray);
    // Bit 3 of a sample's FMASK entry marks an unknown fragment, for which fragment 0 is read.
    address.push(s.emitVgpr(ops.v_bfe_u32, fmask, s.shiftLeft(readSrc(s, tex, "ms_index")[0] ?? ZERO, 2), constant(3)));
  }
  const level = readSrc(s, tex, "lod").filter((lod) => lod !== ZERO && tex.op !== "txf_ms");
  const op = level.length > 0 ? ops.image_load_mip : ops.image_load;
  return loadImage(s, op, s.loadDescriptor(Sgpr.images, offset, 8), [...address, ...level], channels, isArray);
}

/** Loads the sample-to-fragment map of a pixel. A texture without an FMASK has a null FMASK descriptor. */
function loadFmask(s: Selector, textureOffset: Value, address: Value[], isArray: boolean): Value {
  const offset = s.add(textureOffset, Table.fmask - Table.texture);
  const [fmask] = loadImage(s, ops.image_load, s.loadDescriptor(Sgpr.images, offset, 8), address, 1, isArray);
  const hasFmask = s.compareScalar(ops.s_cmp_lg_i32, fields.loadFieldDword(s, offset, Field.dataFormat), ZERO);
  return s.emitVgpr(ops.v_cndmask_b32, constant(IDENTITY_FMASK), fmask, hasFmask);
}

/** GL clamps the reference for fixed-point depth formats, but the hardware does not for those promoted to float. */
function clampReference(s: Selector, textureOffset: Value, reference: Value): Value {
  // The bits of the floats from 0 to 1 are ordered as integers.
  if (reference.kind === "constant" && reference.bits >= 0 && reference.bits <= FLOAT_ONE.bits) return reference;
  const isPromoted = fields.testFieldBit(s, s.add(textureOffset, Table.sampler - Table.texture), Field.upgradedDepth);
  return s.emitVgpr(ops.v_cndmask_b32, reference, s.emitFmov(reference, 0, 0, Flag.clamp), isPromoted);
}

/** The operands of a lookup. In the lanes of `isScaled`, a gather returns its integers as floats. */
type LookupOperands = Readonly<{ texture: Value; coords: Value[]; isScaled: Value | null }>;

/**
 * An integer format forces nearest filtering, which moves a gather's footprint by half a texel, so the coordinates
 * are moved back. That fails for a cube of format 8_8_8_8, which is read as USCALED or SSCALED instead.
 */
function correctIntegerGather(s: Selector, tex: TexInstr, offset: Value, coords: Value[]): LookupOperands {
  const { dim, isArray } = tex.attrs;
  const size = dim === "Rect" ? null : querySize(s, offset, "2D", isArray || dim === "Cube", ZERO, 0b11);
  const shifted = coords.map((value, axis) => {
    if (axis >= 2) return value;
    if (size === null) return s.emitVgpr(ops.v_add_f32, floatConstant(-0.5), value);
    const texelSize = s.emitVgpr(ops.v_rcp_f32, s.emitVgpr(ops.v_cvt_f32_i32, size[axis]));
    return s.emitVgpr(ops.v_mad_f32, floatConstant(-0.5), texelSize, value);
  });
  if (dim !== "Cube") return { texture: s.loadDescriptor(Sgpr.images, offset, 8), coords: shifted, isScaled: null };

  const dwords = fields.loadDescriptorDwords(s, offset, 8);
  const formats = dwords[Field.dataFormat.dword];
  const dataFormat = fields.extractField(s, formats, Field.dataFormat);
  const rgba8 = constant(DataFormat.rgba8);
  // The same bits differ between SINT and SSCALED.
  const scaledFormatBits = constant((NumFormat.uint ^ NumFormat.uscaled) << Field.numFormat.shift);
  const scaled = s.emitSgpr(ops.s_xor_b32, formats, scaledFormatBits);
  const isScaled = s.compareScalar(ops.s_cmp_eq_i32, dataFormat, rgba8);
  dwords[Field.numFormat.dword] = s.selectScalar(ops.s_cmp_eq_i32, dataFormat, rgba8, scaled, formats);
  const texture = s.createVector(dwords);
  for (const axis of [0, 1]) shifted[axis] = s.emitVgpr(ops.v_cndmask_b32, shifted[axis], coords[axis], isScaled);
  return { texture, coords: shifted, isScaled };
}

function selectSample(s: Selector, tex: TexInstr, offset: Value, channels: number): Value[] {
  const { dim, isArray, isShadow, destType } = tex.attrs;
  const isGather = tex.op === "tg4";
  const isIntegerGather = isGather && destType !== "float32";
  let texture = isIntegerGather ? UNDEF : s.loadDescriptor(Sgpr.images, offset, 8);
  const samplerOffset = getSlotOffset(s, tex, "sampler_offset", tex.attrs.samplerIndex, Table.sampler);
  const sampler = fields.loadSampler(s, samplerOffset, isGather && !isShadow);
  const axisCount = countCoordComponents(dim);
  const comparator = readSrc(s, tex, "comparator").map((reference) => clampReference(s, offset, reference));
  // The hardware truncates a layer, where GL rounds it.
  let coords = readSrc(s, tex, "coord").map((value, axis) =>
    axis < axisCount ? value : s.emitVgpr(ops.v_rndne_f32, value),
  );
  let gradients = [...readSrc(s, tex, "ddx"), ...readSrc(s, tex, "ddy")];
  if (dim === "Cube") ({ coords, gradients } = projectOntoCube(s, coords, gradients));
  let isScaled: Value | null = null;
  if (isIntegerGather) ({ texture, coords, isScaled } = correctIntegerGather(s, tex, offset, coords));

  const [bias] = readSrc(s, tex, "bias");
  const [level = tex.op === "tg4" ? ZERO : undefined] = readSrc(s, tex, "lod");
  const biases = level === undefined && bias !== undefined && bias !== ZERO ? [bias] : [];
  const lodOperands = level === undefined ? readSrc(s, tex, "min_lod") : level === ZERO ? [] : [level];
  const packedOffsets = packOffsets(s, readSrc(s, tex, "offset"));
  const samplingOp = findSamplingOp(isGather ? "gather" : "sample", {
    offset: packedOffsets.length > 0,
    bias: biases.length > 0,
    compare: comparator.length > 0,
    gradients: level === undefined && tex.op === "txd",
    level: level && (level === ZERO ? "zero" : "explicit"),
    clamp: level === undefined && lodOperands.length > 0,
  });
  const op = tex.op === "lod" ? ops.image_get_lod : (samplingOp ?? s.failUnsupported(`a ${tex.op} with these sources`));
  const address = [...packedOffsets, ...biases, ...comparator, ...gradients, ...coords, ...lodOperands];
  const instr = s.emitMemory(op, isGather ? 4 : countBits(channels), [texture, sampler], address);
  instr.imm = !isGather ? channels : isShadow ? 1 : 1 << tex.attrs.component;
  instr.flags = (isArray || dim === "Cube" ? Flag.da : 0) | (dim === "Rect" ? Flag.unorm : 0);
  if (isScaled === null) return isGather ? instr.defs : expandChannels(instr.defs, channels);
  return instr.defs.map((def) => s.emitVgpr(ops.v_cndmask_b32, def, s.emitVgpr(ops.v_cvt_i32_f32, def), isScaled));
}

/** Packs texel offsets as 6 bits per axis, one byte apart. Returns no operand if all are constant zero. */
function packOffsets(s: Selector, offsets: Value[]): Value[] {
  let constantBits = 0;
  const parts: Value[] = [];
  for (const [axis, offset] of offsets.entries()) {
    if (offset.kind === "constant") constantBits |= (offset.bits & 63) << (8 * axis);
    else parts.push(s.shiftLeft(s.emitBinary(ops.s_and_b32, ops.v_and_b32, constant(63), offset), 8 * axis));
  }
  if (constantBits !== 0) parts.push(constant(constantBits));
  return parts.length === 0 ? [] : [parts.reduce((a, b) => s.emitBinary(ops.s_or_b32, ops.v_or_b32, a, b))];
}
