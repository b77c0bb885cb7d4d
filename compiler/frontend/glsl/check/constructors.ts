import type { Builder } from "../../../ir/builder.ts";
import type { Def } from "../../../ir/instr.ts";
import type { Bits } from "../../../ir/numbers.ts";
import type { Scalar } from "../../../ir/query.ts";
import { getArrayType, getChildType, getVectorType, type Type, types } from "../../../ir/types.ts";
import { parseAvailability } from "../language.ts";
import type { Position } from "../syntax/source-map.ts";
import { containsOpaque, countScalars, isBasic, isUnsizedArray } from "../type-names.ts";
import {
  createArray,
  createCompositeConstant,
  createVectorConstant,
  type Matrix,
  mapArray,
  splat,
  type Value,
} from "../value.ts";
import { coerce, convert } from "./conversions.ts";
import { createConstant, createOperation, createRunTimeOperation, isConstant } from "./fold.ts";
import { FIRST_CLASS_ARRAYS } from "./operators.ts";
import type { Expression } from "./tree.ts";
import type { Unit } from "./unit.ts";

const MATRIX_FROM_MATRIX = parseAvailability("120 100es");

/** Checks `T(args)`. An unsized array type takes its size from the arguments. */
export function checkConstructor(unit: Unit, type: Type, args: Expression[], pos: Position): Expression {
  if (args.length === 0) unit.fail(pos, `a constructor of ${type.name} needs arguments`);
  if (isBasic(type)) return constructBasic(unit, type, args, pos);
  if (type.kind === "sampler" && args.length === 2) return combineSampler(unit, type, args, pos);
  if (type === types.void || containsOpaque(type)) unit.fail(pos, `${type.name} has no constructor`);
  if (type.kind === "array") unit.require(FIRST_CLASS_ARRAYS, pos, "an array constructor");
  return constructAggregate(unit, type, args, pos);
}

/** Constructs an array or struct from one value per element or member. */
export function constructAggregate(unit: Unit, declared: Type, args: Expression[], pos: Position): Expression {
  let type = declared;
  if (type.kind === "array") {
    const element = completeSizes(getChildType(type, 0), args[0].type);
    type = getArrayType(element, type.length || args.length);
  }
  if (args.length !== type.length) unit.fail(pos, `${type.name} is made of ${type.length} values, not ${args.length}`);
  const items = mapArray(args, (arg, index) =>
    coerce(unit, arg, getChildType(type, index), pos, `value ${index + 1} of ${type.name}`),
  );
  if (items.some((item) => isUnsizedArray(item.type))) unit.fail(pos, "an array without a size cannot be copied");
  if (items.every(isConstant))
    return createConstant(type, createCompositeConstant(mapArray(items, (item) => item.value)));
  return { kind: "aggregate", type, items };
}

/** Returns `declared` with its missing array sizes taken from `actual`. */
export function completeSizes(declared: Type, actual: Type): Type {
  if (declared.kind !== "array" || actual.kind !== "array") return declared;
  return getArrayType(
    completeSizes(getChildType(declared, 0), getChildType(actual, 0)),
    declared.length || actual.length,
  );
}

/** Vulkan's `sampler2D(texture, sampler)`. Its value is the pair of derefs. */
function combineSampler(unit: Unit, type: Type, args: Expression[], pos: Position): Expression {
  const [texture, sampler] = mapArray(args, (arg) => arg.type);
  const sameShape = texture.dim === type.dim && texture.isArrayed === type.isArrayed && texture.base === type.base;
  if (texture.kind !== "texture" || !sameShape || sampler !== types.sampler) {
    unit.fail(pos, `${type.name} cannot be made of ${texture.name} and ${sampler.name}`);
  }
  return createRunTimeOperation(type, (_, ...pair: Def[]) => pair, args);
}

function constructBasic(unit: Unit, type: Type, args: Expression[], pos: Position): Expression {
  const expectedCount = countScalars(type);
  let actualCount = 0;
  for (let i = 0; i < args.length; i++) {
    const arg = args[i];
    if (!isBasic(arg.type)) unit.fail(pos, `${type.name} cannot be made of ${arg.type.name}`);
    if (actualCount >= expectedCount) unit.fail(pos, `too many arguments for a constructor of ${type.name}`);
    actualCount += countScalars(arg.type);
  }
  if (type.kind === "matrix" && args.some((arg) => arg.type.kind === "matrix")) {
    if (args.length > 1) unit.fail(pos, "a matrix made of a matrix takes no other argument");
    unit.require(MATRIX_FROM_MATRIX, pos, "making a matrix of a matrix");
    return createOperation(type, (b, matrix: Matrix) => resizeMatrix(b, matrix, type), args);
  }
  if (actualCount < expectedCount && actualCount !== 1)
    unit.fail(pos, `${type.name} needs ${expectedCount} components, but is given ${actualCount}`);

  const parts = mapArray(args, (arg) => convert(arg.type.kind === "matrix" ? flattenMatrix(arg) : arg, type.base));
  if (type.kind === "matrix") return createOperation(type, (b, ...defs: Def[]) => emitMatrix(b, defs, type), parts);
  if (!parts.every(isConstant))
    return createOperation(type, (b, ...defs: Def[]) => emitVector(b, defs, expectedCount), parts);

  // Fast path: most constructors have only literal arguments and need no builder.
  const values: Bits[] = [];
  for (const part of parts) for (const bits of part.value.values) if (values.length < expectedCount) values.push(bits);
  while (values.length < expectedCount) values.push(values[0]);
  return createConstant(type, createVectorConstant(values));
}

/** Returns the first four components of a matrix, the most that a vector constructor can consume. */
function flattenMatrix(matrix: Expression): Expression {
  return createOperation(getVectorType("float", 4), (b, columns: Matrix) => emitVector(b, columns, 4), [matrix]);
}

function toScalars(defs: readonly Def[]): Scalar[] {
  const scalars: Scalar[] = [];
  for (const def of defs) {
    for (let component = 0; component < def.numComponents; component++) scalars.push({ def, component });
  }
  return scalars;
}

function emitGather(b: Builder, scalars: Scalar[]): Def {
  const { def } = scalars[0];
  if (scalars.some((scalar) => scalar.def !== def)) return b.vecScalars(scalars);
  const order = mapArray(scalars, (scalar) => scalar.component);
  return b.swizzle(def, order);
}

function emitVector(b: Builder, defs: readonly Def[], size: number): Def {
  if (defs.length === 1 && defs[0].numComponents === 1) return splat(b, defs[0], size);
  return emitGather(b, toScalars(defs).slice(0, size));
}

function emitMatrix(b: Builder, defs: Def[], { length: columns, components: rows }: Type): Value {
  const scalars = toScalars(defs);
  if (scalars.length > 1)
    return createArray(columns, (column) => emitGather(b, scalars.slice(column * rows, (column + 1) * rows)));
  const zero = b.immFloat(0);
  return createArray(columns, (column) => b.vec(createArray(rows, (row) => (row === column ? defs[0] : zero))));
}

/** Truncates a matrix, or extends it with the identity matrix. */
function resizeMatrix(b: Builder, matrix: Matrix, { length: columns, components: rows }: Type): Matrix {
  const getEntry = (column: number, row: number): Scalar => {
    if (column < matrix.length && row < matrix[0].numComponents) return { def: matrix[column], component: row };
    return { def: b.immFloat(Number(column === row)), component: 0 };
  };
  const getColumn = (column: number): Scalar[] => createArray(rows, (row) => getEntry(column, row));
  return createArray(columns, (column) => emitGather(b, getColumn(column)));
}
