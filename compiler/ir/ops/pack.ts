import { bitsToHalf, halfToBits, halfToBitsRtz, roundHalfToEven } from "../numbers.ts";
import type { BitSize } from "../types.ts";
import type { Compute, OperandType, OpRow, UnaryRow } from "./row.ts";
import { float32, horizontal, lanewise, operand, uint, uint32, unary } from "./row.ts";

const scalar = operand("uint", 0, 1);
const uint16 = operand("uint", 16);
const uint64 = operand("uint", 64);

function vector<const Inputs extends readonly OperandType[]>(...inputs: Inputs): OpRow<Inputs> {
  return horizontal(operand("uint", 0, inputs.length), inputs, (_, ...sources) => sources.map(([scalar]) => scalar));
}

/** The first field goes in the lowest bits. */
function joinFields(fields: readonly number[], width: number): bigint {
  return fields.reduceRight((bits, field) => (bits << BigInt(width)) | BigInt.asUintN(width, BigInt(field)), 0n);
}

function splitFields(bits: number | bigint, count: number, width: number): number[] {
  return Array.from({ length: count }, (_, i) => Number(BigInt.asUintN(width, BigInt(bits) >> BigInt(i * width))));
}

function packOp(totalBits: BitSize, source: OperandType, toField: (value: number) => number): UnaryRow {
  const width = totalBits / source.components;
  return horizontal(operand("uint", totalBits, 1), [source], (_, values) => [joinFields(values.map(toField), width)]);
}

function unpackOp(totalBits: BitSize, result: OperandType, fromField: (field: number) => number): UnaryRow {
  const { components } = result;
  return horizontal(result, [operand("uint", totalBits, 1)], (_, [bits]) =>
    splitFields(bits, components, totalBits / components).map(fromField),
  );
}

function createNormEncoder(lowest: number, scale: number): (value: number) => number {
  return (value) => roundHalfToEven(Math.fround(Math.min(1, Math.max(lowest, value || 0)) * scale));
}

function createSnormDecoder(width: number): (field: number) => number {
  return (field) => Math.max(-1, ((field << (32 - width)) >> (32 - width)) / (2 ** (width - 1) - 1));
}

const packHalfRtz: Compute = (_, a, b) => halfToBitsRtz(a) | (halfToBitsRtz(b) << 16);
const identity = (field: number): number => field;
const vec2 = operand("float", 32, 2);
const vec4 = operand("float", 32, 4);
const eightScalars = [scalar, scalar, scalar, scalar, scalar, scalar, scalar, scalar] as const;

export const packOps = {
  mov: unary(uint, (_, a) => a),
  vec2: vector(scalar, scalar),
  vec3: vector(scalar, scalar, scalar),
  vec4: vector(scalar, scalar, scalar, scalar),
  vec5: vector(scalar, scalar, scalar, scalar, scalar),
  vec8: vector(...eightScalars),
  vec16: vector(...eightScalars, ...eightScalars),

  pack_half_2x16: packOp(32, vec2, halfToBits),
  pack_unorm_2x16: packOp(32, vec2, createNormEncoder(0, 0xffff)),
  pack_snorm_2x16: packOp(32, vec2, createNormEncoder(-1, 0x7fff)),
  pack_unorm_4x8: packOp(32, vec4, createNormEncoder(0, 0xff)),
  pack_snorm_4x8: packOp(32, vec4, createNormEncoder(-1, 0x7f)),
  unpack_half_2x16: unpackOp(32, vec2, bitsToHalf),
  unpack_unorm_2x16: unpackOp(32, vec2, (field) => field / 0xffff),
  unpack_snorm_2x16: unpackOp(32, vec2, createSnormDecoder(16)),
  unpack_unorm_4x8: unpackOp(32, vec4, (field) => field / 0xff),
  unpack_snorm_4x8: unpackOp(32, vec4, createSnormDecoder(8)),

  pack_32_4x8: packOp(32, operand("uint", 8, 4), identity),
  pack_32_2x16: packOp(32, operand("uint", 16, 2), identity),
  pack_64_2x32: packOp(64, operand("uint", 32, 2), identity),
  pack_64_4x16: packOp(64, operand("uint", 16, 4), identity),
  unpack_32_4x8: unpackOp(32, operand("uint", 8, 4), identity),
  unpack_32_2x16: unpackOp(32, operand("uint", 16, 2), identity),
  unpack_64_2x32: unpackOp(64, operand("uint", 32, 2), identity),
  unpack_64_4x16: unpackOp(64, operand("uint", 16, 4), identity),

  pack_half_2x16_split: lanewise(uint32, [float32, float32], (_, a, b) => halfToBits(a) | (halfToBits(b) << 16)),
  pack_half_2x16_rtz_split: lanewise(uint32, [float32, float32], packHalfRtz),
  unpack_half_2x16_split_x: lanewise(float32, [uint32], (_, a) => bitsToHalf(a & 0xffff)),
  unpack_half_2x16_split_y: lanewise(float32, [uint32], (_, a) => bitsToHalf(a >>> 16)),
  pack_32_2x16_split: lanewise(uint32, [uint16, uint16], (_, a, b) => a | (b << 16)),
  unpack_32_2x16_split_x: lanewise(uint16, [uint32], (_, a) => a),
  unpack_32_2x16_split_y: lanewise(uint16, [uint32], (_, a) => a >>> 16),
  pack_64_2x32_split: lanewise(uint64, [uint32, uint32], (_, a, b) => joinFields([a, b], 32)),
  unpack_64_2x32_split_x: lanewise(uint32, [uint64], (_, a) => a),
  unpack_64_2x32_split_y: lanewise(uint32, [uint64], (_, a) => BigInt(a) >> 32n),
};
