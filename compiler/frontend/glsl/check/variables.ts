import { getChildType, type Type, types } from "../../../ir/types.ts";
import { Variable } from "../../../ir/variable.ts";
import { parseAvailability, since } from "../language.ts";
import type * as ast from "../syntax/ast.ts";
import { containsOpaque, isUnsizedArray } from "../type-names.ts";
import { checkCopyable, createVariableRef } from "./access.ts";
import { completeSizes } from "./constructors.ts";
import { coerce } from "./conversions.ts";
import { applyDimensions, checkInitializer } from "./expressions.ts";
import { isConstant } from "./fold.ts";
import { declareInterfaceVariable } from "./interface.ts";
import { checkGroups, checkLayouts, checkQualifiers, type Qualifiers } from "./qualifiers.ts";
import { redeclareBuiltIn } from "./redeclarations.ts";
import { type Expression, type Statement, VariableSymbol } from "./tree.ts";
import { checkPrecision, checkType, requireSizes } from "./type-specifiers.ts";
import { setCounterDefaults } from "./uniforms.ts";
import type { Unit } from "./unit.ts";

const RUN_TIME_CONST = parseAvailability(since.pack420);
const UNIFORM_INITIALIZERS = parseAvailability("120");

/** Declares variables. Appends their run-time initializers to `statements`. */
export function checkVariables(unit: Unit, node: ast.Variables, statements: Statement[]): void {
  const qualifiers = checkQualifiers(unit, node.qualifiers);
  const element = checkType(unit, node.type);
  if (unit.depth > 0) checkGroups(unit, qualifiers, ["const", "precision", "precise"], "a local variable");
  if (node.declarators.length === 0 && element === types.atomicUint)
    setCounterDefaults(unit, qualifiers, node.type.pos);
  if (node.declarators.length === 0 && qualifiers.precision !== "") checkPrecision(unit, element, qualifiers, node.pos);

  for (let i = 0, declarators = node.declarators; i < declarators.length; i++) {
    const declarator = declarators[i];
    const { pos, name, initializer } = declarator;
    let type = applyDimensions(unit, element, declarator.dimensions, pos);
    if (type === types.void) unit.fail(pos, `variable '${name.text}' cannot be void`);
    if (unit.depth === 0 && name.text.startsWith("gl_")) {
      redeclareBuiltIn(unit, declarator, type, qualifiers);
      continue;
    }
    checkPrecision(unit, type, qualifiers, pos);

    let value: Expression | undefined;
    if (initializer !== undefined) {
      value = checkInitializer(unit, initializer, type);
      type = unit.checkSize(completeSizes(type, value.type), pos);
      checkCopyable(unit, type, pos);
      value = coerce(unit, value, type, pos, `the initializer of '${name.text}'`);
    }
    if (type.kind === "array") requireSizes(unit, getChildType(type, 0), pos);
    const symbol = redeclareArraySize(unit, declarator, type) ?? declareVariable(unit, declarator, type, qualifiers);
    if (value !== undefined) addInitializer(unit, symbol, value, qualifiers, statements);
    else if (qualifiers.isConst) unit.fail(pos, `constant '${name.text}' needs a value`);
  }
}

/** Handles `float a[]; ... float a[4];`. */
function redeclareArraySize(unit: Unit, { name, pos }: ast.Declarator, type: Type): VariableSymbol | undefined {
  if (type.kind !== "array") return undefined;
  const previous = unit.lookUpInScope(name);
  if (previous?.kind !== "variable" || !isUnsizedArray(previous.type) || previous.type.element !== type.element)
    return undefined;
  if (type.length > 0) unit.setArrayLength(previous, type.length, pos);
  return previous;
}

function declareVariable(
  unit: Unit,
  { name, pos }: ast.Declarator,
  type: Type,
  qualifiers: Qualifiers,
): VariableSymbol {
  const mode = unit.depth > 0 ? "function_temp" : "shader_temp";
  const symbol = new VariableSymbol(new Variable(mode, type, name.text), type, pos);
  symbol.precise = qualifiers.precise;
  symbol.variable.precision = qualifiers.precision;
  if (qualifiers.storage !== "") {
    declareInterfaceVariable(unit, symbol, qualifiers);
  } else if (qualifiers.nodes.length > 0) {
    checkGroups(
      unit,
      qualifiers,
      ["const", "precision", "precise", "layout"],
      "a variable that is not an input or output",
    );
    checkLayouts(unit, qualifiers, qualifiers.isConst ? ["constant_id="] : [], "this variable");
  }
  if (qualifiers.storage !== "uniform" && containsOpaque(type))
    unit.fail(pos, `a variable of type ${type.name} must be a uniform`);
  if (isUnsizedArray(symbol.type)) {
    if (unit.language.es && !symbol.perVertex) requireSizes(unit, type, pos);
    unit.unsized.push(symbol);
  }
  unit.declare(name, symbol, pos);
  if (unit.depth === 0) unit.globals.push(symbol);
  return symbol;
}

function addInitializer(
  unit: Unit,
  symbol: VariableSymbol,
  value: Expression,
  { storage, isConst }: Qualifiers,
  statements: Statement[],
): void {
  const { pos, variable } = symbol;
  if (storage !== "" && storage !== "uniform")
    unit.fail(pos, `'${variable.name}' cannot have an initializer: it is '${storage}'`);
  if (storage === "uniform") unit.require(UNIFORM_INITIALIZERS, pos, "a uniform's initializer");
  if (isConst) symbol.readOnly = "const";
  if (isConstant(value) && (isConst || storage === "uniform")) {
    if (isConst) symbol.constant = value.value;
    else variable.initializer = value.value;
    return;
  }
  const isGlobal = unit.depth === 0;
  const mustBeConstant = isConst ? isGlobal || !unit.language.has(RUN_TIME_CONST) : isGlobal && unit.language.es;
  if (!isConstant(value) && (mustBeConstant || storage === "uniform")) {
    unit.fail(pos, `the initializer of '${variable.name}' must be a constant expression`);
  }
  statements.push({ kind: "initialize", pos, target: createVariableRef(symbol), value });
}
