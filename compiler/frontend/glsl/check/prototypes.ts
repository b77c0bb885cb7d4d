import { stripArrays, type Type, types } from "../../../ir/types.ts";
import { Variable } from "../../../ir/variable.ts";
import type * as ast from "../syntax/ast.ts";
import { containsOpaque } from "../type-names.ts";
import { mapArray } from "../value.ts";
import { findExactOverload, hasBuiltIn } from "./calls.ts";
import { applyDimensions } from "./expressions.ts";
import { FIRST_CLASS_ARRAYS } from "./operators.ts";
import { checkGroups, checkQualifiers, type Qualifiers } from "./qualifiers.ts";
import { type FunctionSymbol, type Parameter, VariableSymbol } from "./tree.ts";
import { checkPrecision, checkType, requireSizes } from "./type-specifiers.ts";
import type { Unit } from "./unit.ts";

export interface CheckedPrototype {
  readonly symbol: FunctionSymbol;
  readonly parameters: VariableSymbol[];
}

interface CheckedParameter extends Parameter {
  readonly symbol: VariableSymbol;
}

/** Declares a function, or checks its prototype against an earlier declaration. */
export function checkPrototype(unit: Unit, node: ast.Prototype, hasBody: boolean): CheckedPrototype {
  const { pos, name } = node;
  if (unit.depth > 0 && unit.language.version !== 110) unit.fail(pos, "a function must be declared outside any other");
  unit.checkName(name, pos);
  const existing = unit.lookUpInScope(name);
  if (existing !== undefined && (existing.kind === "struct" || !unit.hasFunctionNamespace)) {
    unit.fail(pos, `'${name.text}' is already declared`);
  }
  const returnQualifiers = checkQualifiers(unit, node.qualifiers);
  const returnType = checkReturnType(unit, node, returnQualifiers);
  const checkedParameters: CheckedParameter[] = [];
  let qualifiers: string = unit.language.es ? returnQualifiers.precision : "";
  for (const parameterNode of node.parameters) {
    const parameter = checkParameter(unit, parameterNode);
    checkedParameters.push(parameter);
    qualifiers += parameter.symbol.readOnly === "const" ? " const" : ` ${parameter.direction}`;
  }
  if (name.text === "main" && (returnType !== types.void || checkedParameters.length > 0))
    unit.fail(pos, "main must be 'void main()'");
  if (unit.language.es && hasBuiltIn(unit, name, checkedParameters, unit.language.version === 100)) {
    unit.fail(pos, `the built-in function '${name.text}' cannot be redeclared in GLSL ES`);
  }

  const overloads = unit.functions.get(name) ?? [];
  let symbol = findExactOverload(overloads, checkedParameters);
  if (symbol !== undefined && !hasBody && symbol.definition === undefined && unit.language.version === 100) {
    unit.fail(pos, `'${name.text}' is already declared`);
  }
  if (symbol === undefined) {
    const signature = { returnType, parameters: checkedParameters, qualifiers };
    symbol = { kind: "function", name: name.text, pos, sources: unit.sources, ...signature, definition: undefined };
    overloads.push(symbol);
    unit.functions.set(name, overloads);
  }
  if (symbol.returnType !== returnType)
    unit.fail(pos, `'${name.text}' was declared to return ${symbol.returnType.name}`);
  if (symbol.qualifiers !== qualifiers) unit.fail(pos, `'${name.text}' was declared with other qualifiers`);
  return { symbol, parameters: mapArray(checkedParameters, (parameter) => parameter.symbol) };
}

function checkReturnType(unit: Unit, { returnType, pos }: ast.Prototype, qualifiers: Qualifiers): Type {
  const type = checkType(unit, returnType);
  checkGroups(unit, qualifiers, ["precision", "precise"], "a function's result");
  checkPrecision(unit, type, qualifiers, pos);
  requireSizes(unit, type, pos);
  if (type.kind === "array") unit.require(FIRST_CLASS_ARRAYS, pos, "returning an array");
  if (containsOpaque(type)) unit.fail(pos, `a function cannot return ${type.name}`);
  return type;
}

function checkParameter(unit: Unit, node: ast.Parameter): CheckedParameter {
  const { pos, name } = node;
  const qualifiers = checkQualifiers(unit, node.qualifiers);
  checkGroups(unit, qualifiers, ["const", "storage", "precision", "precise", "memory"], "a parameter");
  const direction = qualifiers.storage || "in";
  if (direction !== "in" && direction !== "out" && direction !== "inout")
    unit.fail(pos, `'${direction}' cannot qualify a parameter`);
  const type = applyDimensions(unit, checkType(unit, node.type), node.dimensions, pos);
  if (type === types.void) unit.fail(pos, "a parameter cannot be void");
  if (qualifiers.access !== 0 && stripArrays(type).kind !== "image")
    unit.fail(pos, `a parameter of type ${type.name} takes no memory qualifier`);
  requireSizes(unit, type, pos);
  checkPrecision(unit, type, qualifiers, pos);
  if (direction !== "in") {
    if (qualifiers.isConst || containsOpaque(type)) unit.fail(pos, `this parameter cannot be '${direction}'`);
    if (type.kind === "array" && !unit.language.es) unit.require(FIRST_CLASS_ARRAYS, pos, `an '${direction}' array`);
  }

  const symbol = new VariableSymbol(new Variable("function_temp", type, name?.text ?? "param"), type, pos);
  symbol.precise = qualifiers.precise;
  symbol.variable.access = qualifiers.access;
  if (qualifiers.isConst) symbol.readOnly = "const";
  if (containsOpaque(type)) symbol.readOnly = "opaque";
  return { type, direction, access: qualifiers.access, symbol };
}
