import type { Builder } from "../../../ir/builder.ts";
import type { Def } from "../../../ir/instr.ts";
import { ops } from "../../../ir/ops/index.ts";
import type { BitSize, NumberKind } from "../../../ir/types.ts";
import { FPRoundingMode } from "../../../spirv/grammar.ts";
import { immFloatLike } from "../../glsl/builtins/vector-math.ts";
import { findEnumName } from "../binary.ts";
import type { Context, Handler, Handlers } from "../context.ts";

const roundingOps = { RTE: ops.fround_even, RTZ: ops.ftrunc, RTP: ops.fceil, RTN: ops.ffloor };

function conversion(from: NumberKind, to: NumberKind, alwaysSaturates = false): Handler {
  return (ctx, inst) => {
    const { b } = ctx;
    const decorations = ctx.module.getDecorations(inst.result);
    const rounding = findEnumName(FPRoundingMode, decorations.get("FPRoundingMode") ?? -1);
    const saturates = alwaysSaturates || decorations.has("SaturatedConversion");
    const { bitSize } = ctx.resultType;
    let value = ctx.getSrc(0);
    if (value.bitSize === 1 || bitSize === 1) inst.fail("the operand and result cannot be booleans");

    if (to === "float") {
      const isLossless = from === "float" && bitSize >= value.bitSize;
      if (from === "float" && bitSize === 16 && rounding === "RTZ") return b.f2f16Rtz(value);
      if (from === "float" && bitSize === 16 && rounding === "RTE") return b.f2f16Rtne(value);
      if (rounding !== undefined && rounding !== "RTE" && !isLossless)
        inst.failUnsupported(`rounding mode ${rounding} is not supported for this conversion`);
      return b.convert(value, from, to, bitSize);
    }
    if (from === "float" && rounding !== undefined) value = b.alu(roundingOps[rounding], value);
    return saturates ? convertSaturated(b, value, from, to, bitSize) : b.convert(value, from, to, bitSize);
  };
}

/** Converts to an integer, clamping out-of-range values and converting NaN to 0. */
function convertSaturated(b: Builder, value: Def, from: NumberKind, to: NumberKind, bitSize: BitSize): Def {
  const limit = 1n << BigInt(to === "int" ? bitSize - 1 : bitSize);
  const min = to === "int" ? -limit : 0n;
  if (from === "float") {
    b.exact = true;
    const inRange = b.bcsel(b.feq(value, value), b.convert(value, from, to, bitSize), b.immZero(1, bitSize));
    const low = b.bcsel(b.fge(immFloatLike(b, value, Number(min)), value), b.immInt(min, bitSize), inRange);
    return b.bcsel(b.fge(value, immFloatLike(b, value, Number(limit))), b.immInt(limit - 1n, bitSize), low);
  }
  const sourceLimit = 1n << BigInt(from === "int" ? value.bitSize - 1 : value.bitSize);
  let clamped = value;
  if (from === "int" && min > -sourceLimit) clamped = b.imax(clamped, b.immInt(min, value.bitSize));
  if (limit < sourceLimit)
    clamped = b.alu(from === "int" ? ops.imin : ops.umin, clamped, b.immInt(limit - 1n, value.bitSize));
  return b.convert(clamped, from, to, bitSize);
}

/** Casts `value` if the result type is a pointer, so that all its uses share one cast. */
function castResult(ctx: Context, value: Def): Def {
  const type = ctx.getType(ctx.inst.type);
  if (type.storage === null) return value;
  if (ctx.shader.stage !== "kernel") ctx.fail("only a kernel can cast pointers");
  return ctx.emitCast(value, type);
}

function getAddress(ctx: Context): Def {
  return ctx.getValueType(ctx.inst.getWord(0)).storage === null ? ctx.getSrc(0) : ctx.getDeref(ctx.inst.getWord(0));
}

const pointerCast: Handler = (ctx) => castResult(ctx, getAddress(ctx));

export const conversionHandlers: Handlers = {
  ConvertFToU: conversion("float", "uint"),
  ConvertFToS: conversion("float", "int"),
  ConvertSToF: conversion("int", "float"),
  ConvertUToF: conversion("uint", "float"),
  UConvert: conversion("uint", "uint"),
  SConvert: conversion("int", "int"),
  FConvert: conversion("float", "float"),
  SatConvertSToU: conversion("int", "uint", true),
  SatConvertUToS: conversion("uint", "int", true),
  Bitcast: (ctx) => castResult(ctx, ctx.b.bitcastVector(getAddress(ctx), ctx.resultType.bitSize)),
  ConvertPtrToU: (ctx) => ctx.b.convert(getAddress(ctx), "uint", "uint", ctx.resultType.bitSize),
  ConvertUToPtr: (ctx) => castResult(ctx, ctx.b.convert(ctx.getSrc(0), "uint", "uint", 64)),
  PtrCastToGeneric: pointerCast,
  GenericCastToPtr: pointerCast,
};
