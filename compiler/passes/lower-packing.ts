/** Lowers the vector pack and unpack ops to per-component arithmetic. */
import { CONTROL_FLOW } from "../analysis/metadata.ts";
import type { Builder } from "../ir/builder.ts";
import type { Def } from "../ir/instr.ts";
import { type AluOp, ops } from "../ir/ops/index.ts";
import { listComponents } from "../ir/src.ts";
import { nirPass, rewriteInstrs } from "./define.ts";

export const lowerPacking = nirPass({
  name: "lower_packing",
  summary: "Rewrites packing and unpacking of whole vectors as arithmetic on their components",
  preserves: CONTROL_FLOW,
  essential: true,
  idempotent: true,
  run: (shader, ctx) =>
    rewriteInstrs(shader, ctx, "alu", (b, alu) => {
      const expand = alu.op.combine === null || alu.op.isVec ? undefined : expansions.get(alu.op);
      if (expand === undefined || !ctx.fire("lower", alu)) return false;
      return expand(b, b.movAlu(alu.srcs[0], alu.op.inputs[0].components));
    }),
});

type Expansion = (b: Builder, value: Def) => Def;

function getMaxValue(fieldCount: number, signed: boolean): number {
  return 2 ** (32 / fieldCount - Number(signed)) - 1;
}

function createNormPack(fieldCount: number, signed: boolean): Expansion {
  const width = 32 / fieldCount;
  return (b, value) => {
    const clamped = signed ? b.fmin(b.fmax(value, b.immFloat(-1)), b.immFloat(1)) : b.fsat(value);
    const rounded = b.f2i32(b.froundEven(b.fmulImm(clamped, getMaxValue(fieldCount, signed))));
    const fields = b.iandImm(rounded, 2 ** width - 1);
    const shifted = listComponents(fieldCount).map((i): Def => b.ishl(b.channel(fields, i), b.immInt(i * width)));
    return shifted.reduce((low, high) => b.ior(low, high));
  };
}

function createNormUnpack(fieldCount: number, signed: boolean): Expansion {
  const width = 32 / fieldCount;
  return (b, value) => {
    const leftAligned = b.ishl(value, b.immIvec(...listComponents(fieldCount).map((i) => 32 - width - i * width)));
    const integers = b.alu(signed ? ops.ishr : ops.ushr, leftAligned, b.immInt(32 - width));
    const scaled = b.fmulImm(b.i2f32(integers), 1 / getMaxValue(fieldCount, signed));
    return signed ? b.fmax(scaled, b.immFloat(-1)) : scaled;
  };
}

function createPack(op: AluOp): Expansion {
  return (b, value) => b.alu(op, b.channel(value, 0), b.channel(value, 1));
}

function createUnpack(low: AluOp, high: AluOp): Expansion {
  return (b, value) => b.vec2(b.alu(low, value), b.alu(high, value));
}

const expansions = new Map<AluOp, Expansion>([
  [ops.pack_unorm_2x16, createNormPack(2, false)],
  [ops.pack_snorm_2x16, createNormPack(2, true)],
  [ops.pack_unorm_4x8, createNormPack(4, false)],
  [ops.pack_snorm_4x8, createNormPack(4, true)],
  [ops.unpack_unorm_2x16, createNormUnpack(2, false)],
  [ops.unpack_snorm_2x16, createNormUnpack(2, true)],
  [ops.unpack_unorm_4x8, createNormUnpack(4, false)],
  [ops.unpack_snorm_4x8, createNormUnpack(4, true)],
  [ops.pack_half_2x16, createPack(ops.pack_half_2x16_split)],
  [ops.pack_32_2x16, createPack(ops.pack_32_2x16_split)],
  [ops.pack_64_2x32, createPack(ops.pack_64_2x32_split)],
  [ops.unpack_half_2x16, createUnpack(ops.unpack_half_2x16_split_x, ops.unpack_half_2x16_split_y)],
  [ops.unpack_32_2x16, createUnpack(ops.unpack_32_2x16_split_x, ops.unpack_32_2x16_split_y)],
  [ops.unpack_64_2x32, createUnpack(ops.unpack_64_2x32_split_x, ops.unpack_64_2x32_split_y)],
]);
