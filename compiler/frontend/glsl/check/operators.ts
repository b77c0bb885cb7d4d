import type { Builder } from "../../../ir/builder.ts";
import { assertDefined } from "../../../ir/errors.ts";
import type { Def } from "../../../ir/instr.ts";
import { decode, floatToBits } from "../../../ir/numbers.ts";
import { type AluOp, findOp, ops } from "../../../ir/ops/index.ts";
import { baseTypes, getChildType, getMatrixType, getVectorType, type Type, types } from "../../../ir/types.ts";
import type { Constant } from "../../../ir/variable.ts";
import { matrixTimesMatrix, matrixTimesVector, vectorTimesMatrix } from "../builtins/matrix-math.ts";
import { parseAvailability, since } from "../language.ts";
import type { Position } from "../syntax/source-map.ts";
import { containsOpaque, containsType, isAggregate, isInteger, isNumeric, isUnsizedArray } from "../type-names.ts";
import { alu, createArray, type Expander, isMatrix, type Matrix, type Value } from "../value.ts";
import { canConvertBase, convert } from "./conversions.ts";
import { createOperation, createScalar, isConstant } from "./fold.ts";
import type { Expression } from "./tree.ts";
import type { Unit } from "./unit.ts";

const INTEGER_OPERATORS = parseAvailability(since.integers);
export const FIRST_CLASS_ARRAYS = parseAvailability("120 300es");

/** The op for each base type: float, int and uint. */
type OpsByBaseType = Readonly<Partial<Record<string, AluOp>>>;

type Operands = [left: Expression, right: Expression];

const ARITHMETIC = new Map<string, OpsByBaseType>([
  ["+", { float: ops.fadd, int: ops.iadd, uint: ops.iadd }],
  ["-", { float: ops.fsub, int: ops.isub, uint: ops.isub }],
  ["*", { float: ops.fmul, int: ops.imul, uint: ops.imul }],
  ["/", { float: ops.fdiv, int: ops.idiv, uint: ops.udiv }],
  ["%", { int: ops.irem, uint: ops.umod }],
  ["&", { int: ops.iand, uint: ops.iand }],
  ["|", { int: ops.ior, uint: ops.ior }],
  ["^", { int: ops.ixor, uint: ops.ixor }],
]);

const LESS: OpsByBaseType = { float: ops.flt, int: ops.ilt, uint: ops.ult };
const GREATER_EQUAL: OpsByBaseType = { float: ops.fge, int: ops.ige, uint: ops.uge };

/** Checks a binary operator other than an assignment. */
export function checkBinary(unit: Unit, operator: string, x: Expression, y: Expression, pos: Position): Expression {
  const result = matchBinary(unit, operator, [x, y], pos);
  return result ?? unit.fail(pos, `operator '${operator}' cannot take ${x.type.name} and ${y.type.name}`);
}

/** Checks unary `+`, `-`, `!` or `~`. */
export function checkUnary(unit: Unit, operator: string, operand: Expression, pos: Position): Expression {
  const { type } = operand;
  if (operator === "+" && isNumeric(type)) return createOperation(type, (_, value: Value) => value, [operand]);
  if (operator === "-" && isNumeric(type)) return createOperation(type, createNegation(type), [operand]);
  if (operator === "!" && type === types.bool) return createOperation(type, alu(ops.inot), [operand]);
  if (operator !== "~" || !isInteger(type)) unit.fail(pos, `operator '${operator}' cannot take ${type.name}`);
  unit.require(INTEGER_OPERATORS, pos, "operator '~'");
  return createOperation(type, alu(ops.inot), [operand]);
}

/** Returns the constant 1 in the base type of `type`, for `++` and `--`. */
export function createOne(type: Type): Expression {
  return createScalar(getVectorType(type.base, 1), type.base === "float" ? floatToBits(1) : 1);
}

/** Component-wise `<`, `>`, `<=` or `>=`. NIR has only `<` and `>=`, so the others swap their operands. */
export function createComparison(operator: string, base: string): Expander {
  const op = assertDefined((operator === "<" || operator === ">" ? LESS : GREATER_EQUAL)[base], "an ordered base type");
  return operator === "<" || operator === ">=" ? alu(op) : (b, x: Def, y: Def) => b.alu(op, y, x);
}

/** Emits a test that all components of `x` and `y` are equal or, if `isEqual` is false, that any differ. */
export function compareVectors(b: Builder, x: Def, y: Def, isFloat: boolean, isEqual: boolean): Def {
  if (x.numComponents === 1) return b.alu(isFloat ? (isEqual ? ops.feq : ops.fneu) : isEqual ? ops.ieq : ops.ine, x, y);
  const typePrefix = isFloat ? "f" : "i";
  const name = `${isEqual ? `ball_${typePrefix}equal` : `bany_${typePrefix}nequal`}${x.numComponents}`;
  return b.alu(assertDefined(findOp(name), name), x, y);
}

function createNegation(type: Type): Expander {
  if (type.kind === "matrix") return (b, matrix: Matrix) => matrix.map((column) => b.fneg(column));
  return alu(type.base === "float" ? ops.fneg : ops.ineg);
}

function matchBinary(unit: Unit, operator: string, [left, right]: Operands, pos: Position): Expression | undefined {
  if (operator === "&&" || operator === "||" || operator === "^^") return matchLogical(operator, left, right);
  if (operator === "<<" || operator === ">>") return matchShift(unit, operator, [left, right], pos);

  const [x, y] = left.type.base === right.type.base ? [left, right] : toCommonBase(unit, left, right);
  if (x.type.base !== y.type.base) return undefined;
  if (operator === "==" || operator === "!=") return matchEquality(unit, operator === "==", [x, y], pos);
  if (!isNumeric(x.type) || !isNumeric(y.type)) return undefined;

  const opsByBaseType = ARITHMETIC.get(operator);
  if (opsByBaseType === undefined) {
    const areScalars = x.type.kind === "scalar" && y.type.kind === "scalar";
    return areScalars ? createOperation(types.bool, createComparison(operator, x.type.base), [x, y]) : undefined;
  }
  if (opsByBaseType.float === undefined) unit.require(INTEGER_OPERATORS, pos, `operator '${operator}'`);
  const op = opsByBaseType[x.type.base];
  return op && matchArithmetic(op, x, y);
}

/** Implicitly converts one operand to the base type of the other, if possible. */
export function toCommonBase(unit: Unit, left: Expression, right: Expression): Operands {
  if (!isNumeric(left.type) || !isNumeric(right.type)) return [left, right];
  if (canConvertBase(right.type.base, left.type.base, unit.language)) return [left, convert(right, left.type.base)];
  if (canConvertBase(left.type.base, right.type.base, unit.language)) return [convert(left, right.type.base), right];
  return [left, right];
}

function matchArithmetic(op: AluOp, left: Expression, right: Expression): Expression | undefined {
  const x = left.type;
  const y = right.type;
  const hasMatrix = x.kind === "matrix" || y.kind === "matrix";
  const hasScalar = x.kind === "scalar" || y.kind === "scalar";
  if (hasMatrix && !hasScalar && op === ops.fmul) return matchProduct(left, right);
  if (x !== y && !hasScalar) return undefined;
  return createOperation(x.kind === "scalar" ? y : x, hasMatrix ? createColumnwise(op) : alu(op), [left, right]);
}

/** Applies `op` to each column of two matrices, or of a matrix and a scalar. */
export function createColumnwise(op: AluOp): Expander {
  return (b, x: Value, y: Value) => {
    const columnCount = isMatrix(x) ? x.length : (y as Matrix).length;
    return createArray(columnCount, (index) => b.alu(op, isMatrix(x) ? x[index] : x, isMatrix(y) ? y[index] : y));
  };
}

function matchProduct(left: Expression, right: Expression): Expression | undefined {
  const x = left.type;
  const y = right.type;
  if (x.length !== y.components) return undefined;
  if (x.kind === "vector") return createOperation(getVectorType("float", y.length), vectorTimesMatrix, [left, right]);
  if (y.kind === "vector")
    return createOperation(getVectorType("float", x.components), matrixTimesVector, [left, right]);
  return createOperation(getMatrixType("float", y.length, x.components), matrixTimesMatrix, [left, right]);
}

function matchShift(unit: Unit, operator: string, [left, right]: Operands, pos: Position): Expression | undefined {
  unit.require(INTEGER_OPERATORS, pos, `operator '${operator}'`);
  const { type } = left;
  if (!isInteger(type) || !isInteger(right.type)) return undefined;
  if (right.type.kind === "vector" && right.type.components !== type.components) return undefined;
  const op = operator === "<<" ? ops.ishl : type.base === "int" ? ops.ishr : ops.ushr;
  return createOperation(type, alu(op), [left, right]);
}

function matchLogical(operator: string, left: Expression, right: Expression): Expression | undefined {
  if (left.type !== types.bool || right.type !== types.bool) return undefined;
  if (operator === "^^") return createOperation(types.bool, alu(ops.ixor), [left, right]);
  if (isSpeculatable(right))
    return createOperation(types.bool, alu(operator === "&&" ? ops.iand : ops.ior), [left, right]);
  return { kind: operator === "&&" ? "and" : "or", type: types.bool, left, right };
}

/** Whether `expression` is safe to evaluate where short-circuiting would skip it. */
function isSpeculatable(expression: Expression): boolean {
  switch (expression.kind) {
    case "constant":
      return true;
    case "variable":
      return expression.symbol.variable.mode !== "ssbo" && expression.symbol.variable.mode !== "shared";
    case "field":
    case "swizzle":
      return isSpeculatable(expression.base);
    case "index":
      return isConstant(expression.index) && isSpeculatable(expression.base);
    case "operation":
      return expression.speculatable && expression.operands.every(isSpeculatable);
    default:
      return false;
  }
}

function matchEquality(unit: Unit, isEqual: boolean, [left, right]: Operands, pos: Position): Expression | undefined {
  const { type } = left;
  if (type !== right.type || type === types.void || containsOpaque(type)) return undefined;
  if (!isAggregate(type)) return createOperation(types.bool, createEquality(type, isEqual), [left, right]);

  if (containsType(type, isUnsizedArray)) unit.fail(pos, "an array without a size cannot be compared");
  if (type.kind === "array") unit.require(FIRST_CLASS_ARRAYS, pos, "comparing arrays");
  const equal: Expression =
    isConstant(left) && isConstant(right)
      ? createScalar(types.bool, Number(areConstantsEqual(type, left.value, right.value)))
      : { kind: "equal", type: types.bool, left, right };
  return isEqual ? equal : createOperation(types.bool, alu(ops.inot), [equal]);
}

function createEquality(type: Type, isEqual: boolean): Expander {
  if (type.kind !== "matrix") return (b, x: Def, y: Def) => compareVectors(b, x, y, type.base === "float", isEqual);
  return (b, x: Matrix, y: Matrix) => {
    const columns = x.map((column, index) => compareVectors(b, column, y[index], true, isEqual));
    return columns.reduce((result, column) => b.alu(isEqual ? ops.iand : ops.ior, result, column));
  };
}

export function areConstantsEqual(type: Type, x: Constant, y: Constant): boolean {
  if (x.elements.length > 0) {
    return x.elements.every((element, index) =>
      areConstantsEqual(getChildType(type, index), element, y.elements[index]),
    );
  }
  const { kind } = baseTypes[type.base];
  return x.values.every((bits, i) => decode(kind, bits, type.bitSize) === decode(kind, y.values[i], type.bitSize));
}
