/** Float range analysis. It inspects at most `MAX_DEPTH` levels of sources and caches nothing. */
import type { AluInstr, Def } from "../ir/instr.ts";
import { constFloat } from "../ir/query.ts";

/** Properties of a float, as flags. `notNegative`, `atMostOne` and `integral` apply only if the value is not NaN. */
export const Range = { notNegative: 1, atMostOne: 2, integral: 4, isNumber: 8, finite: 16 } as const;

const { notNegative, atMostOne, integral, isNumber, finite } = Range;
const UNIT_INTERVAL = notNegative | atMostOne;
const FINITE_NUMBER = isNumber | finite;
const MAX_DEPTH = 5;

/** The `Range` flags of one component of `def`. */
export function getFloatRange(def: Def, component = 0, depth = MAX_DEPTH): number {
  if (def.kind === "const") return def.bitSize < 16 ? 0 : getConstantRange(constFloat(def, component));
  return def.kind === "alu" && depth > 0 ? getAluRange(def, component, depth - 1) : 0;
}

function getConstantRange(value: number): number {
  if (Number.isNaN(value)) return 0;
  const bounds = (value >= 0 ? notNegative : 0) | (value <= 1 ? atMostOne : 0);
  return isNumber | bounds | (Number.isFinite(value) ? finite : 0) | (Number.isInteger(value) ? integral : 0);
}

function getSourceRange(alu: AluInstr, index: number, component: number, depth: number): number {
  const { def, swizzle } = alu.srcs[index];
  return getFloatRange(def, swizzle[component], depth);
}

function isSquare({ srcs: [a, b] }: AluInstr, component: number): boolean {
  return a.def === b.def && a.swizzle[component] === b.swizzle[component];
}

function getAluRange(alu: AluInstr, component: number, depth: number): number {
  switch (alu.op.name) {
    case "b2f32":
      return UNIT_INTERVAL | FINITE_NUMBER | integral;
    case "i2f32":
      return FINITE_NUMBER | integral;
    case "u2f32":
      return FINITE_NUMBER | integral | notNegative;
    case "fsat":
      return UNIT_INTERVAL | FINITE_NUMBER;
    case "fsign":
      return atMostOne | FINITE_NUMBER | integral;
    case "ffract":
      return UNIT_INTERVAL;
    case "fsin":
    case "fcos":
      return atMostOne;
    case "fexp2":
    case "fsqrt":
      return notNegative;
    case "fabs":
      return notNegative | (getSourceRange(alu, 0, component, depth) & (FINITE_NUMBER | integral));
    case "fneg": {
      const source = getSourceRange(alu, 0, component, depth);
      return (source & (FINITE_NUMBER | integral)) | (source & notNegative ? atMostOne : 0);
    }
    case "ffloor":
    case "fceil":
    case "ftrunc":
    case "fround_even":
      return integral | getSourceRange(alu, 0, component, depth);
    case "bcsel":
      return getSourceRange(alu, 1, component, depth) & getSourceRange(alu, 2, component, depth);
    case "fadd":
    case "fmul":
    case "fmin":
    case "fmax":
      return getBinaryRange(alu, component, depth);
    default:
      return 0;
  }
}

function getBinaryRange(alu: AluInstr, component: number, depth: number): number {
  const a = getSourceRange(alu, 0, component, depth);
  const b = getSourceRange(alu, 1, component, depth);
  const commonFlags = a & b;
  // fmin and fmax return the other source for a NaN, so a source bounds the result only if it is a number.
  const bounds = (a & isNumber ? a : 0) | (b & isNumber ? b : 0);
  const noNaN = (commonFlags & FINITE_NUMBER) === FINITE_NUMBER ? isNumber : 0;
  switch (alu.op.name) {
    case "fmin":
      return commonFlags | (bounds & (atMostOne | isNumber));
    case "fmax":
      return commonFlags | (bounds & (notNegative | isNumber));
    case "fadd":
      return (commonFlags & (notNegative | integral)) | noNaN;
    default:
      if ((commonFlags & UNIT_INTERVAL) === UNIT_INTERVAL) return commonFlags;
      return (commonFlags & (notNegative | integral)) | noNaN | (isSquare(alu, component) ? notNegative : 0);
  }
}
