import { VECTOR_SIZES } from "../types.ts";
import type { BinaryRow, Combine, Compute, OperandType } from "./row.ts";
import { bool1, bool32, commutative, family, float, horizontal, int, lanewise, operand, uint, uint32 } from "./row.ts";

const less: Compute = (_, a, b) => a < b;
const greaterEqual: Compute = (_, a, b) => a >= b;
const equal: Compute = (_, a, b) => a === b;
const notEqual: Compute = (_, a, b) => a !== b;
const select: Compute = (_, condition, a, b) => (condition ? a : b);
const isBitSet: Compute = (bitSize, a, bit) => ((BigInt(a) >> (BigInt(bit) & BigInt(bitSize - 1))) & 1n) === 1n;

/** Defines a comparison with a 1-bit result, and its `32` variant that returns 0 or ~0. */
function comparison<Name extends string>(
  name: Name,
  type: OperandType,
  compute: Compute,
): Record<Name | `${Name}32`, BinaryRow> {
  const traits = compute === equal || compute === notEqual ? commutative : {};
  const rows = {
    [name]: lanewise(bool1, [type, type], compute, traits),
    [`${name}32`]: lanewise(bool32, [type, type], compute, traits),
  };
  return rows as Record<Name | `${Name}32`, BinaryRow>;
}

function vectorComparison(kind: "float" | "int", size: number, isAllEqual: boolean): BinaryRow {
  const source = operand(kind, 0, size);
  const combine: Combine = (_, a, b) => [a.every((value, index) => value === b[index]) === isAllEqual];
  return horizontal(operand("bool", 1, 1), [source, source], combine, commutative);
}

export const logicOps = {
  ...comparison("flt", float, less),
  ...comparison("fge", float, greaterEqual),
  ...comparison("feq", float, equal),
  ...comparison("fneu", float, notEqual),
  ...comparison("ilt", int, less),
  ...comparison("ige", int, greaterEqual),
  ...comparison("ieq", int, equal),
  ...comparison("ine", int, notEqual),
  ...comparison("ult", uint, less),
  ...comparison("uge", uint, greaterEqual),
  fisfinite: lanewise(bool1, [float], (_, a) => Number.isFinite(a)),
  bitnz: lanewise(bool1, [uint, uint32], isBitSet),
  bitz: lanewise(bool1, [uint, uint32], (bitSize, a, bit) => !isBitSet(bitSize, a, bit, 0, 0)),

  bcsel: lanewise(uint, [bool1, uint, uint], select),
  b32csel: lanewise(uint, [bool32, uint, uint], select),

  ...family("ball_fequal", VECTOR_SIZES, (size) => vectorComparison("float", size, true)),
  ...family("ball_iequal", VECTOR_SIZES, (size) => vectorComparison("int", size, true)),
  ...family("bany_fnequal", VECTOR_SIZES, (size) => vectorComparison("float", size, false)),
  ...family("bany_inequal", VECTOR_SIZES, (size) => vectorComparison("int", size, false)),
};
