/** The commonly used subset of OpenCL.std. Its transcendental functions have a shader's precision, not OpenCL's. */
import type { Builder } from "../../../ir/builder.ts";
import type { Def, DerefInstr } from "../../../ir/instr.ts";
import type { OpenClOp } from "../../../spirv/grammar.ts";
import { cross, immFloatLike } from "../../glsl/builtins/vector-math.ts";
import type { Context, Handlers } from "../context.ts";
import { glslHandlers as glsl, withSecondResult } from "./glsl-std.ts";
import { alu, expansion, withExact } from "./handler.ts";
import { offsetPointer } from "./memory.ts";

/** The bits of `ifSet` where `mask` is set, and those of `ifClear` elsewhere. */
function mergeBits(b: Builder, ifClear: Def, ifSet: Def, mask: Def): Def {
  return b.ior(b.iand(ifClear, b.inot(mask)), b.iand(ifSet, mask));
}

/** Rounds halfway cases away from zero. */
function round(b: Builder, x: Def): Def {
  const intPart = b.ftrunc(x);
  return b.bcsel(b.fge(b.fabs(b.fsub(x, intPart)), immFloatLike(b, x, 0.5)), b.fadd(intPart, b.fsign(x)), intPart);
}

/** NIR's fpow is undefined for a negative base, but OpenCL's pow is defined for integer exponents. */
function pow(b: Builder, x: Def, y: Def): Def {
  const [zero, one] = [immFloatLike(b, x, 0), immFloatLike(b, x, 1)];
  const magnitude = b.fpow(b.fabs(x), y);
  const signed = b.bcsel(b.feq(b.ffract(b.fmulImm(y, 0.5)), zero), magnitude, b.fneg(magnitude));
  const negativeBaseResult = b.bcsel(b.feq(b.ftrunc(y), y), signed, immFloatLike(b, x, Number.NaN));
  return b.bcsel(b.feq(y, zero), one, b.bcsel(b.flt(x, zero), negativeBaseResult, magnitude));
}

function matchBitSize(b: Builder, count: Def, x: Def): Def {
  return b.convert(count, "uint", "uint", x.bitSize);
}

function upsample(b: Builder, high: Def, low: Def): Def {
  const widen = (half: Def): Def => b.convert(half, "uint", "uint", (2 * low.bitSize) as 16 | 32 | 64);
  return b.ior(b.ishl(widen(high), b.immInt(low.bitSize)), widen(low));
}

/**
 * The elements that vloadn or vstoren accesses. Operand `offsetIndex` is the offset in vectors; the next is the base.
 */
function derefElements(ctx: Context, offsetIndex: number, count: number): DerefInstr[] {
  if (count > 16) ctx.fail("a vector must have at most 16 components");
  const firstIndex = ctx.b.imulImm(ctx.getSrc(offsetIndex), count);
  const base = ctx.getDeref(ctx.inst.getWord(offsetIndex + 1));
  return Array.from({ length: count }, (_, index) => offsetPointer(ctx, base, ctx.b.iaddImm(firstIndex, index)));
}

const exp10 = expansion((b, x) => b.fexp2(b.fmulImm(x, Math.log2(10))));
const log10 = expansion((b, x) => b.fmulImm(b.flog2(x), Math.log10(2)));
const mad24 = expansion((b, x, y, z) => b.iadd(b.imul(x, y), z));

/** These also have native_ and half_ variants, which only permit lower precision. */
const fastMathHandlers = {
  cos: glsl.Cos,
  sin: glsl.Sin,
  tan: glsl.Tan,
  exp: glsl.Exp,
  exp2: glsl.Exp2,
  exp10,
  log: glsl.Log,
  log2: glsl.Log2,
  log10,
  powr: glsl.Pow,
  sqrt: glsl.Sqrt,
  rsqrt: glsl.InverseSqrt,
  divide: alu("fdiv"),
  recip: alu("frcp"),
};

const allVariants = Object.entries(fastMathHandlers).flatMap(([name, handler]) =>
  ["", "native_", "half_"].map((prefix) => [prefix + name, handler]),
);

export const openClHandlers: Handlers<keyof typeof OpenClOp> = {
  ...Object.fromEntries(allVariants),
  acos: glsl.Acos,
  acosh: glsl.Acosh,
  asin: glsl.Asin,
  asinh: glsl.Asinh,
  atan: glsl.Atan,
  atan2: glsl.Atan2,
  atanh: glsl.Atanh,
  cosh: glsl.Cosh,
  sinh: glsl.Sinh,
  tanh: glsl.Tanh,
  sincos: withSecondResult((b, x) => [b.fsin(x), b.fcos(x)]),
  ceil: glsl.Ceil,
  floor: glsl.Floor,
  trunc: glsl.Trunc,
  rint: glsl.RoundEven,
  round: withExact(expansion(round)),
  fract: withSecondResult((b, x) => [b.ffract(x), b.ffloor(x)]),
  modf: glsl.Modf,
  frexp: glsl.Frexp,
  ldexp: glsl.Ldexp,
  fabs: glsl.FAbs,
  sign: glsl.FSign,
  copysign: expansion((b, x, y) => mergeBits(b, x, y, b.immInt(1n << BigInt(x.bitSize - 1), x.bitSize))),
  fdim: expansion((b, x, y) => b.fmax(b.fsub(x, y), immFloatLike(b, x, 0))),
  fma: withExact(glsl.Fma),
  mad: glsl.Fma,
  fmax: glsl.NMax,
  fmin: glsl.NMin,
  fmax_common: glsl.FMax,
  fmin_common: glsl.FMin,
  fclamp: glsl.NClamp,
  fmod: alu("frem"),
  hypot: expansion((b, x, y) => b.fsqrt(b.fadd(b.fmul(x, x), b.fmul(y, y)))),
  nextafter: alu("nextafter"),
  pow: expansion(pow),
  pown: expansion((b, x, y) => pow(b, x, b.convert(y, "int", "float", x.bitSize))),
  degrees: glsl.Degrees,
  radians: glsl.Radians,
  mix: glsl.FMix,
  step: glsl.Step,
  smoothstep: glsl.SmoothStep,
  cross: expansion((b, x, y) => {
    const product = cross(b, x, y);
    if (x.numComponents === 3) return product;
    return b.vectorInsert(b.padVector(product, 4), immFloatLike(b, x, 0), b.immInt(3));
  }),
  length: glsl.Length,
  distance: glsl.Distance,
  normalize: glsl.Normalize,
  fast_length: glsl.Length,
  fast_distance: glsl.Distance,
  fast_normalize: glsl.Normalize,

  s_abs: glsl.SAbs,
  u_abs: expansion((_, x) => x),
  s_abs_diff: expansion((b, x, y) => b.isub(b.imax(x, y), b.imin(x, y))),
  u_abs_diff: expansion((b, x, y) => b.isub(b.umax(x, y), b.umin(x, y))),
  s_add_sat: alu("iadd_sat"),
  u_add_sat: alu("uadd_sat"),
  s_sub_sat: alu("isub_sat"),
  u_sub_sat: alu("usub_sat"),
  s_hadd: expansion((b, x, y) => b.iadd(b.iand(x, y), b.ishr(b.ixor(x, y), b.immInt(1)))),
  u_hadd: expansion((b, x, y) => b.iadd(b.iand(x, y), b.ushr(b.ixor(x, y), b.immInt(1)))),
  s_rhadd: expansion((b, x, y) => b.isub(b.ior(x, y), b.ishr(b.ixor(x, y), b.immInt(1)))),
  u_rhadd: expansion((b, x, y) => b.isub(b.ior(x, y), b.ushr(b.ixor(x, y), b.immInt(1)))),
  s_max: glsl.SMax,
  u_max: glsl.UMax,
  s_min: glsl.SMin,
  u_min: glsl.UMin,
  s_clamp: glsl.SClamp,
  u_clamp: glsl.UClamp,
  s_mul_hi: alu("imul_high"),
  u_mul_hi: alu("umul_high"),
  s_mad_hi: expansion((b, x, y, z) => b.iadd(b.imulHigh(x, y), z)),
  u_mad_hi: expansion((b, x, y, z) => b.iadd(b.umulHigh(x, y), z)),
  s_mul24: alu("imul"),
  u_mul24: alu("imul"),
  s_mad24: mad24,
  u_mad24: mad24,
  s_upsample: expansion(upsample),
  u_upsample: expansion(upsample),
  rotate: alu("urol"),
  popcount: expansion((b, x) => matchBitSize(b, b.bitCount(x), x)),
  clz: expansion((b, x) => matchBitSize(b, b.isub(b.immInt(x.bitSize - 1), b.ufindMsb(x)), x)),
  ctz: expansion((b, x) => matchBitSize(b, b.umin(b.findLsb(x), b.immInt(x.bitSize)), x)),
  bitselect: expansion(mergeBits),
  select: expansion((b, x, y, condition) => {
    const zero = b.immZero(1, condition.bitSize);
    return b.bcsel(condition.numComponents === 1 ? b.ine(condition, zero) : b.ilt(condition, zero), y, x);
  }),

  vloadn: (ctx, inst) => ctx.b.vec(derefElements(ctx, 0, inst.getWord(2)).map((deref) => ctx.b.loadDeref(deref))),
  vstoren(ctx) {
    const value = ctx.getSrc(0);
    for (const [index, deref] of derefElements(ctx, 1, value.numComponents).entries()) {
      ctx.b.storeDeref(deref, ctx.b.channel(value, index));
    }
  },
  vload_half: (ctx) => ctx.b.f2f32(ctx.b.loadDeref(derefElements(ctx, 0, 1)[0])),
  vstore_half(ctx) {
    ctx.b.storeDeref(derefElements(ctx, 1, 1)[0], ctx.b.f2f16Rtne(ctx.getSrc(0)));
  },
  prefetch: () => {},
};
