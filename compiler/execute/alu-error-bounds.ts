/**
 * Error bounds of ALU results (see tracker.ts): the error propagated from the sources, plus the rounding that a GPU or
 * an inexact rewrite may add. Most ops are evaluated again at both ends of each source's interval.
 */
import { floatToBits } from "../device/memory.ts";
import type { AluInstr } from "../ir/instr.ts";
import { decode } from "../ir/numbers.ts";
import { conversionOps } from "../ir/ops/convert.ts";
import { type AluOpName, type OperandType, ops } from "../ir/ops/index.ts";
import { packOps } from "../ir/ops/pack.ts";
import { getAluBitSize } from "../ir/query.ts";
import type { ExecState, Row, Step } from "./state.ts";
import { EXACT } from "./tracker.ts";

/** The relative error allowed to one operation: a few units in the last place. */
export function getEpsilon(bitSize: number): number {
  return bitSize === 32 ? 2 ** -21 : bitSize === 64 ? 2 ** -50 : 2 ** -9;
}

/** The steps that compute the error bound of an ALU result. They run after the instruction's own steps. */
export function prepareErrorBounds(state: ExecState, alu: AluInstr, sources: Row[][]): Step[] {
  const { op } = alu;
  const rule = createRule(alu, getAluBitSize(alu), state.tracker?.rounding ?? false);
  const types = op.inputs.map((type, index) => ({ kind: type.kind, size: alu.srcs[index].def.bitSize }));
  const isHorizontal = op.combine !== null;
  const operandTypes = isHorizontal ? sources.flatMap((rows, index) => rows.map(() => types[index])) : types;
  const resultType = { kind: op.output.kind, size: alu.bitSize };
  const allFloats = [resultType, ...types].every(({ kind, size }) => kind === "float" && size === 32);
  return state.getRows(alu).map((result, component) => {
    const operands = isHorizontal ? sources.flat() : sources.map((rows) => rows[component]);
    return (lanes) => {
      const { bounds, f32 } = state;
      operandCount = operands.length;
      for (let i = 0; i < lanes.length; i++) {
        const lane = lanes[i];
        for (let k = 0; k < operands.length; k++) {
          x[k] = allFloats ? f32[operands[k] + lane] : readNumber(state, operands[k], lane, operandTypes[k]);
          e[k] = bounds[operands[k] + lane];
        }
        bounds[result + lane] = rule(allFloats ? f32[result + lane] : readNumber(state, result, lane, resultType));
      }
    };
  });
}

// The current lane's operands (x) and their error bounds (e). A whole-vector op's sources are concatenated.
const x = new Float64Array(32);
const e = new Float64Array(32);
let operandCount = 0;

/** Maps a lane's result to its error bound. */
type BoundRule = (result: number) => number;
type SizedType = { kind: OperandType["kind"]; size: number };

function readNumber(state: ExecState, row: Row, lane: number, type: SizedType): number {
  if (type.size === 32 && type.kind === "float") return state.f32[row + lane];
  if (type.size === 32 || type.size === 1) return (type.kind === "int" ? state.i32 : state.u32)[row + lane];
  return Number(decode(type.kind, state.read(row, lane, type.size), type.size));
}

function createRule(alu: AluInstr, bitSize: number, rounding: boolean): BoundRule {
  const { op } = alu;
  if (op === ops.bcsel || op === ops.b32csel) return getSelectBound;
  const readsFloats = op.inputs[0].kind === "float";
  if (!rounding || (!readsFloats && op.output.kind !== "float")) return createIntegerRule(op.name, bitSize, rounding);
  if (!readsFloats) return createToFloatRule(alu.bitSize, alu.srcs[0].def.bitSize);
  if (op.output.kind === "bool") return createComparisonRule(op.name);
  if (op.isDotProduct) return createDotRule(bitSize);
  return op.output.kind === "float" ? createFloatRule(alu, bitSize) : createFromFloatRule(alu, bitSize);
}

function getSelectBound(): number {
  if (e[0] <= 0) return x[0] ? e[1] : e[2];
  return x[1] === x[2] && e[1] === 0 && e[2] === 0 ? 0 : Infinity;
}

const isInvalidDivisor = (bitSize: number): boolean => x[1] === 0 || (x[1] === -1 && x[0] === -(2 ** (bitSize - 1)));
const isInvalidField = (offset: number, bits: number): boolean => offset < 0 || bits < 0 || offset + bits > 32;

/** The operands for which the shading languages leave an integer op undefined. */
const UNDEFINED_WHEN: Partial<Record<AluOpName, (bitSize: number) => boolean>> = {
  ...Object.fromEntries(["idiv", "udiv", "irem", "imod", "umod"].map((name) => [name, isInvalidDivisor])),
  ubitfield_extract: () => isInvalidField(x[1], x[2]),
  ibitfield_extract: () => isInvalidField(x[1], x[2]),
  bitfield_insert: () => isInvalidField(x[2], x[3]),
};

/** True if integer operand `k` is indeterminate. It may hold a float zero, whose sign is unspecified. */
function hasUnknownBits(k: number, bitSize: number): boolean {
  return e[k] > 0 || (e[k] < 0 && x[k] % 2 ** (bitSize - 1) === 0);
}

function createIntegerRule(name: AluOpName, bitSize: number, rounding: boolean): BoundRule {
  const absorbing = name === "iand" || name === "imul" ? 0 : name === "ior" ? 2 ** bitSize - 1 : Number.NaN;
  const isUndefined = rounding ? UNDEFINED_WHEN[name] : undefined;
  return () => {
    let bound = isUndefined?.(bitSize) ? Infinity : 0;
    for (let k = 0; k < operandCount; k++) {
      if (e[k] === 0 && x[k] === absorbing) return 0;
      if (hasUnknownBits(k, bitSize)) bound = Infinity;
    }
    return bound;
  };
}

/** True for a short binary fraction. Sums and products of these are exact in any order. */
export function isShortFraction(value: number): boolean {
  return Math.abs(value) <= 4096 && Number.isInteger(value * 256);
}

/** True if operand `k` is an exact power of two, so that scaling by it never rounds. */
function isPowerOfTwo(k: number): boolean {
  return e[k] <= 0 && (floatToBits(x[k]) & 0x7fffff) === 0 && x[k] !== 0;
}

function hasError(): boolean {
  for (let k = 0; k < operandCount; k++) if (e[k] > 0) return true;
  return false;
}

function areAllShort(): boolean {
  for (let k = 0; k < operandCount; k++) if (e[k] > 0 || !isShortFraction(x[k])) return false;
  return true;
}

/** A sum or product propagates a NaN under any rewrite, unless a zero or a second NaN can cancel it. */
function hasSingleNaN(): boolean {
  let nanCount = 0;
  for (let k = 0; k < operandCount; k++) {
    if (Number.isNaN(x[k]) && e[k] === 0) nanCount++;
    else if (!(Math.abs(x[k]) > Math.abs(e[k]) && Number.isFinite(x[k]))) return false;
  }
  return nanCount === 1;
}

function createToFloatRule(bitSize: number, sourceSize: number): BoundRule {
  return (result) => {
    if (hasError() || hasUnknownBits(0, sourceSize) || !Number.isFinite(result)) return Infinity;
    return bitSize >= 32 && isShortFraction(result) ? EXACT : Math.abs(result) * getEpsilon(bitSize);
  };
}

/** Comparisons are exact, even of NaNs, unless the operands' intervals overlap. */
function createComparisonRule(name: AluOpName): BoundRule {
  if (name === "fisfinite") return () => (e[0] === Infinity ? Infinity : 0);
  return () => {
    const pairCount = operandCount / 2;
    for (let k = 0; k < pairCount; k++) {
      if (e[k] <= 0 && e[k + pairCount] <= 0) continue;
      const radius = Math.abs(e[k]) + Math.abs(e[k + pairCount]);
      if (radius === Infinity || Math.abs(x[k] - x[k + pairCount]) <= radius) return Infinity;
    }
    return 0;
  };
}

/** The total change in the result when each operand in turn is set to either end of its interval. */
function propagateError(alu: AluInstr, bitSize: number, withExact: boolean): number {
  const { compute } = alu.op;
  if (compute === null) return hasError() ? Infinity : 0;
  let total = 0;
  let center = Number.NaN;
  for (let k = 0; k < operandCount; k++) {
    const radius = withExact ? Math.abs(e[k]) : e[k];
    if (radius <= -EXACT) continue;
    if (radius === Infinity) return Infinity;
    if (Number.isNaN(center)) center = Number(compute(bitSize, x[0], x[1], x[2], x[3]));
    const value = x[k];
    x[k] = value - radius;
    const below = Number(compute(bitSize, x[0], x[1], x[2], x[3]));
    x[k] = value + radius;
    const above = Number(compute(bitSize, x[0], x[1], x[2], x[3]));
    x[k] = value;
    total += Math.max(Math.abs(below - center), Math.abs(above - center));
  }
  return Number.isNaN(total) ? Infinity : total;
}

function createFromFloatRule(alu: AluInstr, bitSize: number): BoundRule {
  const isConversion = alu.op.name in conversionOps;
  const isPack = alu.op.name in packOps;
  return (result) => {
    if (!Number.isFinite(x[0]) || (isConversion && result !== Math.trunc(x[0]))) return Infinity;
    return (isPack && !areAllShort()) || propagateError(alu, bitSize, false) > 0 ? Infinity : 0;
  };
}

function createDotRule(bitSize: number): BoundRule {
  return (result) => {
    if (Number.isNaN(result) && hasSingleNaN()) return 0;
    const termCount = operandCount >> 1;
    const addendIndex = operandCount & 1 ? operandCount - 1 : -1;
    let magnitude = addendIndex < 0 ? 0 : Math.abs(x[addendIndex]);
    let propagated = addendIndex < 0 ? 0 : Math.abs(e[addendIndex]);
    for (let k = 0; k < termCount; k++) {
      magnitude += Math.abs(x[k] * x[k + termCount]);
      propagated += getProductError(k, k + termCount);
    }
    const bound = propagated + magnitude * getEpsilon(bitSize) * 2 + getFlushError(magnitude, result, bitSize);
    if (!(bound < Infinity) || !isInRange(result, bitSize)) return Infinity;
    return bitSize >= 32 && areAllShort() && isShortFraction(result) ? Math.min(-bound, EXACT) : bound || EXACT;
  };
}

function getProductError(a: number, b: number): number {
  const errorA = Math.abs(e[a]);
  const errorB = Math.abs(e[b]);
  return Math.abs(x[a]) * errorB + Math.abs(x[b]) * errorA + errorA * errorB;
}

/** The error from hardware flushing a near-zero result. */
function getFlushError(magnitude: number, result: number, bitSize: number): number {
  const flushThreshold = bitSize === 16 ? 2 ** -14 : 2 ** -100;
  return magnitude > 0 && Math.abs(result) < flushThreshold ? flushThreshold : 0;
}

/** True if `value` is small enough that a reassociated intermediate cannot overflow. */
function isInRange(value: number, bitSize: number): boolean {
  return Math.abs(value) < (bitSize === 16 ? 2 ** 14 : 2 ** 100);
}

interface FloatModel {
  /** The magnitude that the rounding error is relative to, or Infinity if the result is undefined. */
  magnitude(result: number): number;
  /** Closed form of `propagateError`, for ops that are frequent or not monotonic. */
  propagate?(): number;
  /** The op is exact on short binary fractions under any evaluation order. */
  polynomial?: boolean;
  /** IEEE 754 specifies the result, so an `exact` instruction has no error. */
  ieee?: boolean;
  keepsNaN?: boolean;
  /** NIR evaluates a denormal result as zero, but an implementation may keep it. */
  flushesResult?: boolean;
  /** True if the current operands give an exact result in every implementation. */
  isExact?(): boolean;
}

const abs = Math.abs;
const isNearPole = (k: number): boolean => abs(x[k]) <= 2 * abs(e[k]);
const arithmetic = { polynomial: true, keepsNaN: true, ieee: true };
const sumModel = { ...arithmetic, magnitude: () => abs(x[0]) + abs(x[1]), propagate: () => abs(e[0]) + abs(e[1]) };
const productModel: FloatModel = {
  ...arithmetic,
  isExact: () => (isPowerOfTwo(0) && e[1] <= 0) || (isPowerOfTwo(1) && e[0] <= 0),
  magnitude: abs,
  propagate: () => getProductError(0, 1),
};
const multiplyAddModel: FloatModel = {
  magnitude: () => abs(x[0] * x[1]) + abs(x[2]),
  propagate: () => getProductError(0, 1) + abs(e[2]),
  polynomial: true,
  keepsNaN: true,
};
const unroundedModel: FloatModel = { magnitude: () => 0, polynomial: true, ieee: true };
const signModel: FloatModel = { ...unroundedModel, propagate: () => abs(e[0]), keepsNaN: true };
const reciprocalModel: FloatModel = { magnitude: (result) => (isNearPole(0) ? Infinity : 2 * abs(result)) };
const createTrigModel = (radians: number): FloatModel => ({
  magnitude: () => 8 * (1 + abs(x[0]) * radians),
  propagate: () => abs(e[0]) * radians,
});
const remainderModel: FloatModel = {
  isExact: () => isPowerOfTwo(1) && areAllShort(),
  magnitude() {
    const quotient = x[0] / x[1];
    const radius = (abs(e[0]) + abs(quotient * e[1])) / abs(x[1]) + abs(quotient) * 2 ** -19;
    const wraps = !(abs(quotient - Math.round(quotient)) > radius) && x[0] !== 0;
    return wraps || isNearPole(1) ? Infinity : 2 * (abs(x[0]) + abs(x[1]));
  },
};
const DEFAULT_MODEL: FloatModel = { magnitude: (result) => 2 * abs(result) };

const MODELS: Partial<Record<AluOpName, FloatModel>> = {
  fadd: sumModel,
  fsub: sumModel,
  fmul: productModel,
  fmulz: productModel,
  ffma: multiplyAddModel,
  ffmaz: multiplyAddModel,
  flrp: { magnitude: () => (abs(x[0]) + abs(x[1])) * (1 + abs(x[2])), polynomial: true },
  fneg: signModel,
  fabs: signModel,
  fsat: unroundedModel,
  // Even when exact, NIR does not specify fsign of a NaN, or the sign of a zero result.
  fsign: { ...unroundedModel, ieee: false },
  fmin: unroundedModel,
  fmax: unroundedModel,
  ffloor: unroundedModel,
  fceil: unroundedModel,
  ftrunc: unroundedModel,
  fround_even: unroundedModel,
  ffract: { magnitude: () => (e[0] > 0.25 ? Infinity : 1), polynomial: true },
  frcp: reciprocalModel,
  frsq: reciprocalModel,
  fdiv: { isExact: () => isPowerOfTwo(1) && e[0] <= 0, magnitude: (q) => (isNearPole(1) ? Infinity : 2 * abs(q)) },
  fmod: remainderModel,
  frem: remainderModel,
  ldexp: { ...DEFAULT_MODEL, flushesResult: true },
  fexp2: { magnitude: (result) => result * (2 + abs(x[0])) },
  flog2: { magnitude: (result) => 2 + abs(result) },
  fpow: {
    magnitude(result) {
      if (x[0] === 0) return x[1] > abs(e[1]) ? 0 : Infinity;
      return x[0] < 0 ? Infinity : result * (2 + abs(x[1]) * (2 + abs(Math.log2(x[0]))));
    },
  },
  fsin: createTrigModel(1),
  fcos: createTrigModel(1),
  fsin_amd: createTrigModel(2 * Math.PI),
  fcos_amd: createTrigModel(2 * Math.PI),
};

/** Covers every 32-bit denormal. Smaller bounds from inexact operands are rounded up to this value. */
const MIN_ERROR_BOUND = 2 ** -120;

function createFloatRule(alu: AluInstr, bitSize: number): BoundRule {
  const model = MODELS[alu.op.name] ?? DEFAULT_MODEL;
  const isIeeeExact = alu.exact && model.ieee === true;
  const resultSize = alu.bitSize;
  const epsilon = getEpsilon(resultSize);
  return (result) => {
    if (isIeeeExact && e[0] === 0 && (operandCount < 2 || e[1] === 0)) return 0;
    if (model.keepsNaN && Number.isNaN(result) && hasSingleNaN()) return 0;
    // Otherwise inexact rewrites may assume that there are no NaNs and no infinities.
    for (let k = 0; k < operandCount; k++) if (e[k] === Infinity || !Number.isFinite(x[k])) return Infinity;
    if (!isInRange(result, resultSize)) return Infinity;

    if (resultSize === 32 && model.isExact?.() && getFlushError(abs(x[0] * x[1]), result, 32) === 0) {
      return Math.min(-(model.propagate?.() ?? abs(e[0] / x[1]) + abs(e[0])) - abs(result) * epsilon, EXACT);
    }
    const magnitude = model.magnitude(result);
    const isExact = model.polynomial === true && resultSize >= 32 && (magnitude === 0 ? !hasError() : areAllShort());
    // An exact operand's (negative) bound is skipped for floor and sign, where it could cross a discontinuity.
    const propagated = model.propagate?.() ?? propagateError(alu, bitSize, model.polynomial !== true && x[0] !== 0);
    const bound = propagated + magnitude * epsilon + getFlushError(magnitude, result, resultSize);
    if (model.flushesResult && result === 0 && (x[0] !== 0 || e[0] > 0)) {
      return Math.max(bound, resultSize === 16 ? 2 ** -14 : MIN_ERROR_BOUND);
    }
    if (isExact && (magnitude === 0 || isShortFraction(result))) return Math.min(-bound, EXACT);
    if (bound > MIN_ERROR_BOUND) return bound;
    return propagated > 0 && hasError() ? MIN_ERROR_BOUND : EXACT;
  };
}
