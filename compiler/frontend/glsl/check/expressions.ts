import { floatToBits } from "../../../ir/numbers.ts";
import { getArrayType, getChildType, type Type, types } from "../../../ir/types.ts";
import { lookUpBuiltIn } from "../builtins/variables.ts";
import { parseAvailability, since } from "../language.ts";
import type * as ast from "../syntax/ast.ts";
import { type Atom, Token } from "../syntax/atoms.ts";
import type { Position } from "../syntax/source-map.ts";
import { containsOpaque, findBuiltInType, isAggregate, isNumeric, isUnsizedArray } from "../type-names.ts";
import { mapArray } from "../value.ts";
import * as access from "./access.ts";
import { checkCall } from "./calls.ts";
import { checkConstructor, constructAggregate } from "./constructors.ts";
import { coerce } from "./conversions.ts";
import { createScalar, getIntegerValue, isConstant } from "./fold.ts";
import { checkBinary, checkUnary, createOne, toCommonBase } from "./operators.ts";
import type { Expression, InterfaceSymbol, NameSymbol } from "./tree.ts";
import type { Unit } from "./unit.ts";

const UNSIGNED = parseAvailability(since.integers);
const ARRAYS_OF_ARRAYS = parseAvailability("430 310es ARB_arrays_of_arrays");
const INITIALIZER_LISTS = parseAvailability(since.pack420);

/** Resolves names, checks types and folds constants. */
export function checkExpression(unit: Unit, node: ast.Expression): Expression {
  const { pos } = node;
  switch (node.kind) {
    case "name":
      return checkName(unit, node.name, pos);
    case "literal":
      return checkLiteral(unit, node.token, pos);
    case "binary":
      return checkBinary(unit, node.operator.text, checkOperand(unit, node.left), checkOperand(unit, node.right), pos);
    case "field":
      return checkField(unit, node.base, node.name.text, pos);
    case "call":
      return checkCallOrConstructor(unit, node);
    case "assign": {
      const target = checkExpression(unit, node.left);
      return checkAssignment(unit, node.operator.text, target, checkOperand(unit, node.right), pos);
    }
    case "unary":
      return checkUnary(unit, node.operator.text, checkOperand(unit, node.operand), pos);
    case "index":
      return access.checkIndex(unit, checkExpression(unit, node.base), checkOperand(unit, node.index), pos);
    case "step": {
      const target = checkOperand(unit, node.operand);
      if (!isNumeric(target.type)) unit.fail(pos, `operator '${node.operator.text}' cannot take ${target.type.name}`);
      return checkAssignment(unit, `${node.operator.text[0]}=`, target, createOne(target.type), pos, node.postfix);
    }
    case "conditional":
      return checkConditional(unit, node);
    case "length":
      return access.checkLength(unit, checkArrayOrInterface(unit, node.base), pos);
    case "sequence": {
      const items = mapArray(node.items, (item) => checkExpression(unit, item));
      const last = items[items.length - 1];
      const isFoldable = unit.language.version === 100 && items.every(isConstant);
      return isFoldable ? last : { kind: "sequence", type: last.type, items };
    }
  }
}

/** Checks an expression whose value is read. */
export function checkOperand(unit: Unit, node: ast.Expression): Expression {
  const value = checkExpression(unit, node);
  access.checkReadable(unit, value, node.pos);
  return value;
}

export function checkCondition(unit: Unit, node: ast.Expression): Expression {
  const condition = checkOperand(unit, node);
  unit.expectType(condition.type, types.bool, node.pos, "a condition");
  return condition;
}

/** Evaluates a constant integer expression. `description` names it in error messages. */
export function checkConstantInteger(unit: Unit, node: ast.Expression, description: string): number {
  const value = checkExpression(unit, node);
  if (value.type !== types.int && value.type !== types.uint)
    unit.fail(node.pos, `${description} must be an integer, not ${value.type.name}`);
  if (!isConstant(value)) unit.fail(node.pos, `${description} must be a constant expression`);
  return getIntegerValue(value);
}

export function applyDimensions(unit: Unit, element: Type, dimensions: ast.Dimensions, pos: Position): Type {
  let type = element;
  for (let index = dimensions.length - 1; index >= 0; index--) {
    if (type === types.void) unit.fail(pos, "there are no arrays of void");
    if (type.kind === "array") unit.require(ARRAYS_OF_ARRAYS, pos, "an array of arrays");
    const size = dimensions[index];
    const length = size === undefined ? 0 : checkConstantInteger(unit, size, "an array's size");
    if (size !== undefined && length <= 0) unit.fail(size.pos, `an array's size must be positive, not ${length}`);
    type = unit.checkSize(getArrayType(type, length), pos);
  }
  return type;
}

/** Checks an initializer. An initializer list takes its shape from `type`. */
export function checkInitializer(unit: Unit, node: ast.Initializer, type: Type): Expression {
  if (node.kind !== "list") return checkOperand(unit, node);
  const { pos, items } = node;
  unit.require(INITIALIZER_LISTS, pos, "an initializer list");
  if (type.element === null && type.kind !== "struct") unit.fail(pos, `${type.name} cannot be initialized by a list`);
  if (type.length !== 0 && items.length !== type.length) {
    unit.fail(pos, `${type.name} is made of ${type.length} values, not ${items.length}`);
  }
  const values = mapArray(items, (item, index) => checkInitializer(unit, item, getChildType(type, index)));
  if (isAggregate(type)) return constructAggregate(unit, type, values, pos);
  const parts = mapArray(values, (value) => coerce(unit, value, getChildType(type, 0), pos, `a value of ${type.name}`));
  return checkConstructor(unit, type, parts, pos);
}

/** Resolves `name` to a user-declared or built-in symbol, or fails. */
export function resolveName(unit: Unit, name: Atom, pos: Position): NameSymbol {
  return unit.lookUp(name) ?? lookUpBuiltIn(unit, name.text, pos) ?? unit.fail(pos, `'${name.text}' is not declared`);
}

function checkName(unit: Unit, name: Atom, pos: Position): Expression {
  const symbol = resolveName(unit, name, pos);
  if (symbol.kind === "variable") return access.useVariable(symbol);
  if (symbol.kind === "member") return access.selectMember(access.useVariable(symbol.block), symbol.field);
  return unit.fail(pos, `'${name.text}' is ${symbol.kind === "struct" ? "a type" : "a block"}, not a value`);
}

function checkLiteral(unit: Unit, token: Atom, pos: Position): Expression {
  if (token.kind === Token.Float) return createScalar(types.float, floatToBits(token.value));
  if (token.kind === Token.Bool) return createScalar(types.bool, Number(token.text === "true"));
  if (token.kind === Token.Uint) unit.require(UNSIGNED, pos, "an unsigned integer");
  if (token.value > 0xffffffff && unit.language.has(UNSIGNED)) unit.fail(pos, `${token.text} does not fit in 32 bits`);
  return createScalar(token.kind === Token.Uint ? types.uint : types.int, token.value >>> 0);
}

/** Decomposes `block[i][j]`, where `block` is the instance name of an input or output block. */
function matchInterfaceAccess(unit: Unit, node: ast.Expression): [InterfaceSymbol, ast.Expression[]] | undefined {
  let root = node;
  while (root.kind === "index") root = root.base;
  const block = root.kind === "name" ? resolveName(unit, root.name, root.pos) : undefined;
  if (block?.kind !== "interface") return undefined;
  const indices: ast.Expression[] = [];
  for (let part = node; part.kind === "index"; part = part.base) indices.unshift(part.index);
  return [block, indices];
}

function applyIndices(unit: Unit, base: Expression, indices: ast.Expression[]): Expression {
  return indices.reduce((array, index) => access.checkIndex(unit, array, checkOperand(unit, index), index.pos), base);
}

function checkField(unit: Unit, base: ast.Expression, name: string, pos: Position): Expression {
  const path = matchInterfaceAccess(unit, base);
  if (path === undefined) return access.checkMember(unit, checkExpression(unit, base), name, pos);
  const [block, indices] = path;
  if (indices.length !== block.arrayDepth)
    unit.fail(pos, `this block takes ${block.arrayDepth} indices, not ${indices.length}`);
  const symbol = block.members.get(name) ?? unit.fail(pos, `this block has no member '${name}'`);
  return applyIndices(unit, access.useVariable(symbol), indices);
}

/** Checks the operand of `length()`. Every member of an array of I/O blocks has the length of that array. */
function checkArrayOrInterface(unit: Unit, node: ast.Expression): Expression {
  const [block, indices = []] = matchInterfaceAccess(unit, node) ?? [];
  if (block === undefined || indices.length >= block.arrayDepth) return checkExpression(unit, node);
  const [symbol] = block.members.values();
  return applyIndices(unit, { kind: "variable", type: symbol.type, symbol }, indices);
}

function checkCallOrConstructor(unit: Unit, { callee, isKeyword, dimensions, args: nodes, pos }: ast.Call): Expression {
  const symbol = isKeyword ? undefined : (unit.lookUp(callee) ?? lookUpBuiltIn(unit, callee.text, pos));
  const type = isKeyword ? findBuiltInType(callee.text) : symbol?.kind === "struct" ? symbol.type : undefined;
  if (type !== undefined) {
    const args = mapArray(nodes, (node) => checkOperand(unit, node));
    return checkConstructor(unit, applyDimensions(unit, type, dimensions, pos), args, pos);
  }
  if (dimensions.length > 0) unit.fail(pos, `'${callee.text}' is not a type`);
  if (symbol !== undefined && !unit.hasFunctionNamespace)
    unit.fail(pos, `'${callee.text}' is a variable, not a function`);
  const args = mapArray(nodes, (node) => checkExpression(unit, node));
  return checkCall(unit, callee, args, pos);
}

function checkAssignment(
  unit: Unit,
  operator: string,
  target: Expression,
  source: Expression,
  pos: Position,
  isPostfix = false,
): Expression {
  access.checkWritable(unit, target, pos);
  const { type } = target;
  if (operator === "=") {
    const value = coerce(unit, source, type, pos, "the assigned value");
    return { kind: "assign", type, target, value, combine: undefined, isPostfix };
  }
  access.checkReadable(unit, target, pos);
  const result = checkBinary(unit, operator.slice(0, -1), target, source, pos);
  if (result.kind !== "operation" || result.type !== type) {
    unit.fail(pos, `'${operator}' gives ${result.type.name} here, which cannot be assigned to ${type.name}`);
  }
  return {
    kind: "assign",
    type,
    target,
    value: result.operands[1],
    combine: result.expander,
    isPostfix,
  };
}

function checkConditional(unit: Unit, node: ast.Conditional): Expression {
  const condition = checkCondition(unit, node.condition);
  const [ifTrue, ifFalse] = toCommonBase(unit, checkOperand(unit, node.ifTrue), checkOperand(unit, node.ifFalse));
  const { type } = ifTrue;
  if (type !== ifFalse.type) unit.fail(node.pos, `the two sides of '?:' differ: ${type.name} and ${ifFalse.type.name}`);
  if (containsOpaque(type) || isUnsizedArray(type))
    unit.fail(node.pos, `'?:' cannot choose between values of ${type.name}`);
  access.checkCopyable(unit, type, node.pos);
  if (isConstant(condition) && isConstant(ifTrue) && isConstant(ifFalse))
    return condition.value.values[0] ? ifTrue : ifFalse;
  return { kind: "select", type, condition, ifTrue, ifFalse };
}
