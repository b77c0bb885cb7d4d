import { attributes } from "../../ir/attributes.ts";
import { createInstr, type Def, type DerefInstr, type DerefOp } from "../../ir/instr.ts";
import { encodeInt } from "../../ir/numbers.ts";
import { getFieldNames } from "../../ir/print-names.ts";
import type { Param } from "../../ir/shader.ts";
import { findFieldIndex, type Type } from "../../ir/types.ts";
import type { VariableMode } from "../../ir/variable.ts";
import { readAttributeList } from "./attributes.ts";
import { parseInteger, type Scanner } from "./scanner.ts";
import type { FunctionScope } from "./scope.ts";
import { VARIABLE_NAME, variableModes } from "./variable.ts";

const castAttributes = { ptr_stride: "ptrStride", align_mul: "alignMul", align_offset: "alignOffset" };

/** Parses the text after `deref_OP`. Only a cast requires the `(mode type)` after the path. */
export function parseDeref(op: string, line: Scanner, scope: FunctionScope, shape: Param | null): DerefInstr {
  if (op === "cast") return parseCast(line, scope, shape);
  if (!["var", "struct", "array", "array_wildcard", "ptr_as_array"].includes(op)) line.fail(`unknown op deref_${op}`);
  line.accept("&");
  const deref = op === "var" ? parseVar(line, scope, shape) : parseChildDeref(op as DerefOp, line, scope, shape);
  const declaredType = parseModeAndType(line, scope)?.type;
  // Mesa names a type without its array strides, so only names can be compared.
  if (declaredType !== undefined && declaredType.name !== deref.type.name)
    line.fail(`the deref's type is ${deref.type.name}, not ${declaredType.name}`);
  return deref;
}

function parseVar(line: Scanner, scope: FunctionScope, shape: Param | null): DerefInstr {
  const name = line.readName(VARIABLE_NAME);
  const variable = scope.locals.get(name) ?? scope.outer.variables.get(name) ?? line.fail(`unknown variable ${name}`);
  const bitSize = shape?.bitSize ?? (scope.outer.shader.stage === "kernel" ? 64 : 32);
  const deref = createInstr("deref", "var", shape?.numComponents ?? 1, bitSize);
  deref.variable = variable;
  deref.mode = variable.mode;
  deref.type = variable.type;
  return scope.append(deref, line);
}

function parseChildDeref(op: DerefOp, line: Scanner, scope: FunctionScope, shape: Param | null): DerefInstr {
  const isParenthesized = line.match(/\([*&]?/y) !== null;
  const parent = scope.readValue(line);
  if (parent.kind !== "deref") return line.fail("expected a deref");
  if (isParenthesized) line.expect(")");
  const { numComponents, bitSize } = shape ?? parent;
  const deref = createInstr("deref", op, numComponents, bitSize);
  deref.mode = parent.mode;

  if (op === "struct") {
    line.expectMatch(/->|\./y, '"->"');
    const name = line.readName(VARIABLE_NAME);
    deref.field = getFieldNames(parent.type).indexOf(name);
    if (deref.field < 0) deref.field = findFieldIndex(parent.type, name);
    deref.type = parent.type.fields[deref.field]?.type ?? line.fail(`${parent.type.name} has no field ${name}`);
    return scope.append(deref, line, [parent]);
  }
  line.expect("[");
  deref.type =
    op === "ptr_as_array" ? parent.type : (parent.type.element ?? line.fail(`${parent.type.name} has no elements`));
  const sources: Def[] = [parent];
  if (op === "array_wildcard") line.expect("*");
  else sources.push(line.peek("%") ? scope.readValue(line) : parseConstantIndex(line, scope, deref));
  line.expect("]");
  return scope.append(deref, line, sources);
}

/** Reads a literal index, and returns the innermost load_const in scope with that value, or a new one. */
function parseConstantIndex(line: Scanner, scope: FunctionScope, { bitSize }: DerefInstr): Def {
  const bits = encodeInt(line.readInteger("an index"), bitSize);
  const key = `${bitSize}:${bits}`;
  const existing = scope.constants.findLast((constants) => constants.has(key))?.get(key);
  if (existing !== undefined) return existing;
  const constant = createInstr("const", null, 1, bitSize);
  constant.values = [bits];
  return scope.append(constant, line);
}

function parseCast(line: Scanner, scope: FunctionScope, shape: Param | null): DerefInstr {
  line.expect("(");
  const type = scope.outer.types.read(line);
  line.expect("*");
  line.expect(")");
  const pointer = scope.readValue(line);
  const { numComponents, bitSize } = shape ?? pointer;
  const deref = createInstr("deref", "cast", numComponents, bitSize);
  deref.type = type;
  const mode = parseModeAndType(line, scope)?.mode ?? (pointer.kind === "deref" ? pointer.mode : null);
  deref.mode = mode ?? line.failExpected("the cast's mode and type, as in (global vec4)");

  const overrides = readAttributeList(line).map((item) => {
    const [key, value = ""] = item.split("=");
    if (!Object.hasOwn(castAttributes, key)) line.fail(`unknown cast attribute ${key}`);
    const name = castAttributes[key as keyof typeof castAttributes];
    return [name, parseInteger(value) ?? line.fail(`${key} must be a number`)];
  });
  deref.attrs = attributes(Object.fromEntries(overrides));
  return scope.append(deref, line, [pointer]);
}

function parseModeAndType(line: Scanner, scope: FunctionScope): { mode: VariableMode; type: Type } | null {
  const name = line.match(/\(([\w|]+) /y)?.[1];
  if (name === undefined) return null;
  const mode = name.includes("|") ? "generic" : variableModes.find((candidate) => candidate === name);
  if (mode === undefined) return line.fail(`unknown mode ${name}`);
  const type = scope.outer.types.read(line);
  line.expect(")");
  return { mode, type };
}
