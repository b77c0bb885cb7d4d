/** The built-in functions on floats, vectors and matrices. */
import type { Builder } from "../../../ir/builder.ts";
import type { Def, DerefInstr } from "../../../ir/instr.ts";
import { floatToBits } from "../../../ir/numbers.ts";
import { type AluOp, ops } from "../../../ir/ops/index.ts";
import { createColumnwise, createComparison } from "../check/operators.ts";
import { since } from "../language.ts";
import { alu, type Expander } from "../value.ts";
import { determinant, inverse, outerProduct, transpose } from "./matrix-math.ts";
import type { Row, Table } from "./overload.ts";
import * as trigonometry from "./trigonometry.ts";
import * as vectors from "./vector-math.ts";

const V120 = { since: "120 300es" };
const V130 = { since: "130 300es" };
const INTEGERS = { since: since.integers };
const BIT_ENCODING = { since: "330 300es ARB_shader_bit_encoding ARB_gpu_shader5" };
const EXPONENTS = { since: since.bitFields };
const TRINARY = { since: "AMD_shader_trinary_minmax" };
const INTEGER_MIX = { since: "450 310es EXT_shader_integer_mix ARB_ES3_1_compatibility" };

const SIZES = [2, 3, 4];
const SQUARE_MATRICES = SIZES.map((size) => `mat${size}`);

function listMatrixSignatures(formatSignature: (columns: number, rows: number) => string): string {
  return SIZES.flatMap((columns) => SIZES.map((rows) => formatSignature(columns, rows))).join("; ");
}

function unaryRows(expander: Expander, traits?: Row[2]): Row[] {
  return [["F (F)", expander, traits]];
}

/** Rows for float, int and uint; T is the generic type, S its scalar. Like Mesa, allows the int forms before 1.30. */
function minMaxRows(signatures: string, expander: (min: AluOp, max: AluOp) => Expander, traits?: Row[2]): Row[] {
  const instantiate = (generic: string, scalar: string): string =>
    signatures.replace(/T/g, generic).replace(/S/g, scalar);
  return [
    [instantiate("F", "float"), expander(ops.fmin, ops.fmax), traits],
    [instantiate("I", "int"), expander(ops.imin, ops.imax), traits ?? { since: "110 300es" }],
    [instantiate("U", "uint"), expander(ops.umin, ops.umax), traits ?? INTEGERS],
  ];
}

function relationalRows(operator: string): Row[] {
  return [
    ["bvecN (vecN, vecN)", createComparison(operator, "float")],
    ["bvecN (ivecN, ivecN)", createComparison(operator, "int")],
    ["bvecN (uvecN, uvecN)", createComparison(operator, "uint")],
  ];
}

function equalityRows(float: AluOp, integer: AluOp): Row[] {
  return [
    ["bvecN (vecN, vecN)", alu(float)],
    ["bvecN (ivecN, ivecN); bvecN (uvecN, uvecN); bvecN (bvecN, bvecN)", alu(integer)],
  ];
}

function isSplatConstant(value: Def, expected: number): boolean {
  return value.kind === "const" && value.values.every((bits) => bits === floatToBits(expected));
}

function createClamp(min: AluOp, max: AluOp): Expander {
  return (b, x: Def, low: Def, high: Def) => {
    if (min === ops.fmin && isSplatConstant(low, 0) && isSplatConstant(high, 1)) return b.fsat(x);
    return b.alu(min, b.alu(max, x, low), high);
  };
}

function modf(b: Builder, x: Def, integerPart: DerefInstr): Def {
  const truncated = b.ftrunc(x);
  b.storeDeref(integerPart, truncated);
  return b.fsub(x, truncated);
}

function frexp(b: Builder, x: Def, exponent: DerefInstr): Def {
  b.storeDeref(exponent, b.frexpExp(x));
  return b.frexpSig(x);
}

/** Emits `test` as exact, because the optimizer may assume that inexact operations never see NaN or infinity. */
function createExactTest(test: (b: Builder, x: Def) => Def): Expander {
  return (b, x: Def) => {
    const { exact } = b;
    b.exact = true;
    const result = test(b, x);
    b.exact = exact;
    return result;
  };
}

const select: Expander = (b, x: Def, y: Def, chooseY: Def) => b.bcsel(chooseY, y, x);
const bitcast: Expander = (_, x: Def) => x;

/** GLSL 4.40 defines the noise functions to return zero, as Mesa's always have. */
function noiseRows(result: string, size: number): Row[] {
  return [[`${result} (F)`, (b) => b.immZero(size), { since: "110", runTime: true }]];
}

export const mathFunctions: Table = {
  radians: unaryRows((b, x: Def) => b.fmulImm(x, Math.PI / 180)),
  degrees: unaryRows((b, x: Def) => b.fmulImm(x, 180 / Math.PI)),
  sin: unaryRows(alu(ops.fsin)),
  cos: unaryRows(alu(ops.fcos)),
  tan: unaryRows((b, x: Def) => b.fdiv(b.fsin(x), b.fcos(x))),
  asin: unaryRows(trigonometry.asin),
  acos: unaryRows(trigonometry.acos),
  atan: [...unaryRows(trigonometry.atan), ["F (F, F)", trigonometry.atan2]],
  sinh: unaryRows(trigonometry.sinh, V130),
  cosh: unaryRows(trigonometry.cosh, V130),
  tanh: unaryRows(trigonometry.tanh, V130),
  asinh: unaryRows(trigonometry.asinh, V130),
  acosh: unaryRows(trigonometry.acosh, V130),
  atanh: unaryRows(trigonometry.atanh, V130),

  pow: [["F (F, F)", alu(ops.fpow)]],
  exp: unaryRows(trigonometry.exp),
  log: unaryRows(trigonometry.log),
  exp2: unaryRows(alu(ops.fexp2)),
  log2: unaryRows(alu(ops.flog2)),
  sqrt: unaryRows(alu(ops.fsqrt)),
  inversesqrt: unaryRows(alu(ops.frsq)),

  abs: [...unaryRows(alu(ops.fabs)), ["I (I)", alu(ops.iabs), INTEGERS]],
  sign: [...unaryRows(alu(ops.fsign)), ["I (I)", alu(ops.isign), INTEGERS]],
  floor: unaryRows(alu(ops.ffloor)),
  ceil: unaryRows(alu(ops.fceil)),
  fract: unaryRows(alu(ops.ffract)),
  trunc: unaryRows(alu(ops.ftrunc), V130),
  truncate: unaryRows(alu(ops.ftrunc), { since: "EXT_gpu_shader4" }),
  round: unaryRows(alu(ops.fround_even), INTEGERS),
  roundEven: unaryRows(alu(ops.fround_even), V130),
  mod: [["F (F, F); F (F, float)", alu(ops.fmod)]],
  modf: [["F (F, out F)", modf, V130]],
  min: minMaxRows("T (T, T); T (T, S)", (min) => alu(min)),
  max: minMaxRows("T (T, T); T (T, S)", (_, max) => alu(max)),
  clamp: minMaxRows("T (T, T, T); T (T, S, S)", createClamp),
  min3: minMaxRows("T (T, T, T)", (min) => (b, x: Def, y: Def, z: Def) => b.alu(min, x, b.alu(min, y, z)), TRINARY),
  max3: minMaxRows("T (T, T, T)", (_, max) => (b, x: Def, y: Def, z: Def) => b.alu(max, x, b.alu(max, y, z)), TRINARY),
  mid3: minMaxRows(
    "T (T, T, T)",
    (min, max) => (b, x: Def, y: Def, z: Def) => b.alu(max, b.alu(min, x, y), b.alu(min, b.alu(max, x, y), z)),
    TRINARY,
  ),
  mix: [
    ["F (F, F, F); F (F, F, float)", alu(ops.flrp)],
    ["F (F, F, B)", select, V130],
    ["I (I, I, B); U (U, U, B); B (B, B, B)", select, INTEGER_MIX],
  ],
  step: [["F (F, F); F (float, F)", (b, edge: Def, x: Def) => b.b2f32(b.fge(x, edge))]],
  smoothstep: [["F (F, F, F); F (float, float, F)", vectors.smoothstep]],
  isnan: [["B (F)", createExactTest((b, x) => b.fneu(x, x)), V130]],
  isinf: [["B (F)", createExactTest((b, x) => b.feq(b.fabs(x), b.immFloat(Infinity))), V130]],
  floatBitsToInt: [["I (F)", bitcast, BIT_ENCODING]],
  floatBitsToUint: [["U (F)", bitcast, BIT_ENCODING]],
  intBitsToFloat: [["F (I)", bitcast, BIT_ENCODING]],
  uintBitsToFloat: [["F (U)", bitcast, BIT_ENCODING]],
  fma: [["F (F, F, F)", alu(ops.ffma), { since: since.gpuShader5 }]],
  frexp: [["F (F, out I)", frexp, EXPONENTS]],
  ldexp: [["F (F, I)", alu(ops.ldexp), EXPONENTS]],

  length: [["float (F)", vectors.length]],
  distance: [["float (F, F)", vectors.distance]],
  dot: [["float (F, F)", (b, x: Def, y: Def) => b.fdot(x, y)]],
  cross: [["vec3 (vec3, vec3)", vectors.cross]],
  normalize: unaryRows(vectors.normalize),
  faceforward: [["F (F, F, F)", vectors.faceForward]],
  reflect: [["F (F, F)", vectors.reflect]],
  refract: [["F (F, F, float)", vectors.refract]],

  matrixCompMult: [
    [listMatrixSignatures((c, r) => `mat${c}x${r} (mat${c}x${r}, mat${c}x${r})`), createColumnwise(ops.fmul)],
  ],
  outerProduct: [[listMatrixSignatures((c, r) => `mat${c}x${r} (vec${r}, vec${c})`), outerProduct, V120]],
  transpose: [[listMatrixSignatures((c, r) => `mat${r}x${c} (mat${c}x${r})`), transpose, V120]],
  determinant: [[SQUARE_MATRICES.map((matrix) => `float (${matrix})`).join("; "), determinant, { since: "150 300es" }]],
  inverse: [[SQUARE_MATRICES.map((matrix) => `${matrix} (${matrix})`).join("; "), inverse, { since: "140 300es" }]],

  lessThan: relationalRows("<"),
  lessThanEqual: relationalRows("<="),
  greaterThan: relationalRows(">"),
  greaterThanEqual: relationalRows(">="),
  equal: equalityRows(ops.feq, ops.ieq),
  notEqual: equalityRows(ops.fneu, ops.ine),
  any: [["bool (bvecN)", (b, x: Def) => b.bany(x)]],
  all: [["bool (bvecN)", (b, x: Def) => b.ball(x)]],
  not: [["bvecN (bvecN)", alu(ops.inot)]],

  noise1: noiseRows("float", 1),
  noise2: noiseRows("vec2", 2),
  noise3: noiseRows("vec3", 3),
  noise4: noiseRows("vec4", 4),
};
