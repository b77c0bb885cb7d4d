/** GLSL.std.450, with the same expansions as the GLSL front end. */
import type { Builder } from "../../../ir/builder.ts";
import type { Def, DerefInstr } from "../../../ir/instr.ts";
import { type IntrinsicName, intrinsics } from "../../../ir/intrinsics.ts";
import type { GlslOp } from "../../../spirv/grammar.ts";
import { determinant, inverse } from "../../glsl/builtins/matrix-math.ts";
import * as trigonometry from "../../glsl/builtins/trigonometry.ts";
import * as vectors from "../../glsl/builtins/vector-math.ts";
import type { Context, Handler, Handlers } from "../context.ts";
import { alu, expansion, withExact } from "./handler.ts";
import { getColumns } from "./matrix.ts";
import { storeValue } from "./memory.ts";
import { requireStage } from "./stage.ts";

/** Wraps an expansion with 32-bit precision: 16-bit operands are widened, and doubles are rejected. */
export function approximation(expand: (b: Builder, ...operands: Def[]) => Def): Handler {
  const expandAs32Bit = (b: Builder, ...operands: Def[]): Def => {
    const result = expand(b, ...operands.map((operand) => b.convert(operand, "float", "float", 32)));
    return b.convert(result, "float", "float", operands[0].bitSize);
  };
  const handler = expansion(expandAs32Bit, expand.length - 1);
  return (ctx, inst) =>
    ctx.resultType.bitSize === 64 ? inst.failUnsupported("64-bit operands are not supported") : handler(ctx, inst);
}

/** Wraps a function with two results, whose second result is stored through the pointer in operand 1. */
export function withSecondResult(split: (b: Builder, x: Def) => [Def, Def]): Handler {
  return (ctx, inst) => {
    const [first, second] = split(ctx.b, ctx.getSrc(0));
    storeValue(ctx, ctx.getPointer(inst.getWord(1)), second);
    return first;
  };
}

function modf(b: Builder, x: Def): [Def, Def] {
  const intPart = b.ftrunc(x);
  return [b.fsub(x, intPart), intPart];
}

const frexp = (b: Builder, x: Def): [Def, Def] => [b.frexpSig(x), b.frexpExp(x)];

function getSquareMatrix(ctx: Context): Def[] {
  const matrix = getColumns(ctx, 0);
  return matrix[0].numComponents === matrix.length ? matrix : ctx.fail("the matrix must be square");
}

/** To interpolate a vector's component, interpolates the whole vector and then extracts the component. */
function interpolate(name: IntrinsicName): Handler {
  return requireStage("fragment", (ctx, inst) => {
    const interpolateDeref = (deref: DerefInstr): Def => {
      const parent = deref.srcs[0]?.def;
      if (deref.op === "array" && parent.kind === "deref" && parent.type.kind === "vector") {
        return ctx.b.vectorExtract(interpolateDeref(parent), deref.srcs[1].def);
      }
      const sources = inst.operandCount > 1 ? [deref, ctx.getSrc(1)] : [deref];
      const { components, bitSize } = deref.type;
      return ctx.b.intrinsic(intrinsics[name], sources, { components, bits: bitSize });
    };
    const input = ctx.getDeref(inst.getWord(0));
    return input.mode === "shader_in" ? interpolateDeref(input) : inst.fail("only an input can be interpolated");
  });
}

const floatClamp = expansion((b, x, low, high) => b.fmin(b.fmax(x, low), high));

export const glslHandlers = {
  Round: alu("fround_even"),
  RoundEven: alu("fround_even"),
  Trunc: alu("ftrunc"),
  FAbs: alu("fabs"),
  SAbs: alu("iabs"),
  FSign: alu("fsign"),
  SSign: alu("isign"),
  Floor: alu("ffloor"),
  Ceil: alu("fceil"),
  Fract: alu("ffract"),
  Radians: expansion((b, x) => b.fmulImm(x, Math.PI / 180)),
  Degrees: expansion((b, x) => b.fmulImm(x, 180 / Math.PI)),
  Sin: alu("fsin"),
  Cos: alu("fcos"),
  Tan: expansion((b, x) => b.fdiv(b.fsin(x), b.fcos(x))),
  Asin: approximation(trigonometry.asin),
  Acos: approximation(trigonometry.acos),
  Atan: approximation(trigonometry.atan),
  Atan2: approximation(trigonometry.atan2),
  Sinh: approximation(trigonometry.sinh),
  Cosh: approximation(trigonometry.cosh),
  Tanh: approximation(trigonometry.tanh),
  Asinh: approximation(trigonometry.asinh),
  Acosh: approximation(trigonometry.acosh),
  Atanh: approximation(trigonometry.atanh),
  Pow: alu("fpow"),
  Exp: expansion(trigonometry.exp),
  Log: expansion(trigonometry.log),
  Exp2: alu("fexp2"),
  Log2: alu("flog2"),
  Sqrt: alu("fsqrt"),
  InverseSqrt: alu("frsq"),
  Determinant: (ctx) => determinant(ctx.b, getSquareMatrix(ctx)),
  MatrixInverse: (ctx) => inverse(ctx.b, getSquareMatrix(ctx)),
  Modf: withSecondResult(modf),
  ModfStruct: expansion(modf),
  Frexp: withSecondResult(frexp),
  FrexpStruct: expansion(frexp),
  Ldexp: alu("ldexp"),
  FMin: alu("fmin"),
  UMin: alu("umin"),
  SMin: alu("imin"),
  NMin: withExact(alu("fmin")),
  FMax: alu("fmax"),
  UMax: alu("umax"),
  SMax: alu("imax"),
  NMax: withExact(alu("fmax")),
  FClamp: floatClamp,
  NClamp: withExact(floatClamp),
  UClamp: expansion((b, x, low, high) => b.umin(b.umax(x, low), high)),
  SClamp: expansion((b, x, low, high) => b.imin(b.imax(x, low), high)),
  FMix: alu("flrp"),
  Step: expansion((b, edge, x) => b.convert(b.fge(x, edge), "bool", "float", x.bitSize)),
  SmoothStep: expansion(vectors.smoothstep),
  Fma: alu("ffma"),
  PackSnorm4x8: alu("pack_snorm_4x8"),
  PackUnorm4x8: alu("pack_unorm_4x8"),
  PackSnorm2x16: alu("pack_snorm_2x16"),
  PackUnorm2x16: alu("pack_unorm_2x16"),
  PackHalf2x16: alu("pack_half_2x16"),
  PackDouble2x32: alu("pack_64_2x32"),
  UnpackSnorm2x16: alu("unpack_snorm_2x16"),
  UnpackUnorm2x16: alu("unpack_unorm_2x16"),
  UnpackHalf2x16: alu("unpack_half_2x16"),
  UnpackSnorm4x8: alu("unpack_snorm_4x8"),
  UnpackUnorm4x8: alu("unpack_unorm_4x8"),
  UnpackDouble2x32: alu("unpack_64_2x32"),
  Length: expansion(vectors.length),
  Distance: expansion(vectors.distance),
  Cross: expansion(vectors.cross),
  Normalize: expansion(vectors.normalize),
  FaceForward: expansion(vectors.faceForward),
  Reflect: expansion(vectors.reflect),
  Refract: expansion((b, incident, normal, eta) =>
    vectors.refract(b, incident, normal, b.convert(eta, "float", "float", normal.bitSize)),
  ),
  FindILsb: alu("find_lsb"),
  FindSMsb: alu("ifind_msb"),
  FindUMsb: alu("ufind_msb"),
  InterpolateAtCentroid: interpolate("interp_deref_at_centroid"),
  InterpolateAtSample: interpolate("interp_deref_at_sample"),
  InterpolateAtOffset: interpolate("interp_deref_at_offset"),
} satisfies Handlers<keyof typeof GlslOp>;
