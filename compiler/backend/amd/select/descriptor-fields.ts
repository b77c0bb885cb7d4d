/** Reads and modifies the descriptor at a byte offset of the image table. */
import { Sgpr } from "../abi.ts";
import { type DescriptorField, Field, getFieldMask } from "../descriptors.ts";
import { ops } from "../ir/ops.ts";
import { constant, s1, type Value } from "../ir/value.ts";
import type { Selector } from "./selector.ts";

/** The multiplicative inverse of 3 modulo 2^32, which divides a multiple of 3 exactly. */
const INVERSE_OF_THREE = 0xaaaaaaab;

export function loadFieldDword(s: Selector, offset: Value, field: DescriptorField): Value {
  return s.loadDescriptor(Sgpr.images, s.add(offset, 4 * field.dword), 1);
}

export function extractField(s: Selector, dword: Value, { shift, width }: DescriptorField): Value {
  return s.emitSgpr(ops.s_bfe_u32, dword, constant(shift | (width << 16)));
}

/** Loads a descriptor as separate dwords, for `Selector.createVector` to combine after some are replaced. */
export function loadDescriptorDwords(s: Selector, offset: Value, size: 4 | 8): Value[] {
  const dwords = Array.from({ length: size }, () => s.program.temp(s1));
  const op = size === 4 ? ops.s_load_dwordx4 : ops.s_load_dwordx8;
  s.emit(op, [...dwords], [s.getTable(Sgpr.images), s.toSmemOffset(offset)]);
  return dwords;
}

/** Loads the sampler at `offset`. A gather needs TRUNC_COORD clear, as its footprint is that of a linear filter. */
export function loadSampler(s: Selector, offset: Value, clearsTruncCoord: boolean): Value {
  if (!clearsTruncCoord) return s.loadDescriptor(Sgpr.images, offset, 4);
  const dwords = loadDescriptorDwords(s, offset, 4);
  const { dword } = Field.truncCoord;
  dwords[dword] = s.emitSgpr(ops.s_and_b32, dwords[dword], constant(~getFieldMask(Field.truncCoord)));
  return s.createVector(dwords);
}

/** A lane mask that is all ones if the one-bit `field` is set. */
export function testFieldBit(s: Selector, offset: Value, field: DescriptorField): Value {
  const dword = loadFieldDword(s, offset, field);
  return s.emitCached(dword, () => [s.compareScalar(ops.s_bitcmp1_b32, dword, constant(field.shift))])[0];
}

/** A buffer's size in texels. Its byte size is a multiple of the stride, which is 12 or a power of two. */
export function queryBufferSize(s: Selector, offset: Value): Value {
  const stride = extractField(s, loadFieldDword(s, offset, Field.stride), Field.stride);
  const bytes = loadFieldDword(s, offset, Field.numRecords);
  const shifted = s.emitSgpr(ops.s_lshr_b32, bytes, s.emitSgpr(ops.s_ff1_i32_b32, stride));
  const factor = s.selectScalar(ops.s_cmp_eq_i32, stride, constant(12), constant(INVERSE_OF_THREE), constant(1));
  return s.emitSgpr(ops.s_mul_i32, shifted, factor);
}

export function querySampleCount(s: Selector, offset: Value): Value {
  const log2Count = extractField(s, loadFieldDword(s, offset, Field.lastLevel), Field.lastLevel);
  return s.emitSgpr(ops.s_lshl_b32, constant(1), log2Count);
}
