import { getArrayType, getChildType, type Type, types } from "../../../ir/types.ts";
import { Variable } from "../../../ir/variable.ts";
import { type NameSymbol, VariableSymbol } from "../check/tree.ts";
import type { Unit } from "../check/unit.ts";
import { markPerVertex } from "../check/vertex-arrays.ts";
import { type Availability, parseAvailability } from "../language.ts";
import type { Position } from "../syntax/source-map.ts";
import { isUnsizedArray } from "../type-names.ts";
import { createVectorConstant } from "../value.ts";
import { type BuiltInVariable, createBuiltInVariables } from "./variable-table.ts";

let table: Map<string, BuiltInVariable[]> | undefined;
const availabilities = new Map<string, Availability>();

/** Looks up a built-in variable and declares it on first use. Fails if only other stages or versions have it. */
export function lookUpBuiltIn(unit: Unit, name: string, pos: Position): NameSymbol | undefined {
  let symbol = unit.builtIns.get(name);
  if (symbol === undefined && name.startsWith("gl_")) {
    symbol = instantiateBuiltIn(unit, name, pos);
    if (symbol !== undefined) unit.builtIns.set(name, symbol);
  }
  return symbol;
}

export function isPerVertexMember(name: string): boolean {
  table ??= createBuiltInVariables();
  return table.get(name)?.some((row) => row.isPerVertex) ?? false;
}

function instantiateBuiltIn(unit: Unit, name: string, pos: Position): NameSymbol | undefined {
  const { stage } = unit;
  if (name === "gl_in" && stage !== "vertex" && stage !== "fragment" && stage !== "compute")
    return declareVertexArray(unit, "shader_in", pos);
  if (name === "gl_out" && stage === "tess_ctrl") return declareVertexArray(unit, "shader_out", pos);
  if (name === "gl_WorkGroupSize" && stage === "compute") {
    if (unit.language.vulkan) unit.info.workgroupSize ??= [1, 1, 1];
    const constant =
      unit.info.workgroupSize ?? unit.fail(pos, "gl_WorkGroupSize is used before the layout that gives it");
    return declareBuiltIn(unit, name, { type: types.uvec3, since: "", constant }, pos);
  }

  table ??= createBuiltInVariables();
  const rows = table.get(name);
  if (rows === undefined) return undefined;
  const row = rows.find(({ stages }) => stages === undefined || stages.includes(stage));
  if (row === undefined) unit.fail(pos, `'${name}' is not available in a ${stage} shader`);
  unit.require(getAvailability(row), pos, `'${name}'`);
  if (row.isPerVertex && unit.perVertexOutputs?.has(name) === false)
    unit.fail(pos, `'${name}' is left out of the redeclared gl_PerVertex`);
  return row.isType ? { kind: "struct", type: row.type } : declareBuiltIn(unit, name, row, pos);
}

function getAvailability({ since }: BuiltInVariable): Availability {
  return availabilities.getOrInsertComputed(since, parseAvailability);
}

function declareBuiltIn(unit: Unit, name: string, row: BuiltInVariable, pos: Position): VariableSymbol {
  const variable = Object.assign(new Variable("shader_in", row.type, name), row.declared);
  const symbol = new VariableSymbol(variable, row.type, pos);
  symbol.isBuiltIn = true;
  symbol.systemValue = row.systemValue;
  symbol.constant = row.constant && createVectorConstant(row.constant.map((value) => value >>> 0));
  symbol.maxLength = row.maxLength ?? 0;
  if (variable.mode !== "shader_out" || variable.fbFetch)
    symbol.readOnly = variable.mode === "uniform" ? "a uniform" : "an input";
  if (row.declared === undefined) return symbol;
  unit.globals.push(symbol);
  if (isUnsizedArray(row.type)) unit.unsized.push(symbol);
  return symbol;
}

/** Declares gl_in or gl_out. An array member has its maximum length unless the block is redeclared. */
function declareVertexArray(unit: Unit, mode: "shader_in" | "shader_out", pos: Position): NameSymbol {
  table ??= createBuiltInVariables();
  const members = new Map<string, VariableSymbol>();
  for (const [name, rows] of table) {
    const row = rows.find((candidate) => candidate.isPerVertex);
    if (row === undefined || !unit.language.has(getAvailability(row))) continue;
    const element: Type = row.maxLength ? getArrayType(getChildType(row.type, 0), row.maxLength) : row.type;
    const arrayed = { ...row, type: getArrayType(element, 0), maxLength: 0, declared: { ...row.declared, mode } };
    const symbol = declareBuiltIn(unit, name, arrayed, pos);
    markPerVertex(unit, symbol);
    members.set(name, symbol);
  }
  return { kind: "interface", members, arrayDepth: 1 };
}
