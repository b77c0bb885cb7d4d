/** Type checking of indexing, member selection, swizzles, `length()` and lvalues. */
import type { Def } from "../../../ir/instr.ts";
import {
  findFieldIndex,
  getChildType,
  getVectorType,
  isScalarOrVector,
  stripArrays,
  type Type,
  types,
} from "../../../ir/types.ts";
import { Access } from "../../../ir/variable.ts";
import { parseAvailability, since } from "../language.ts";
import type { Position } from "../syntax/source-map.ts";
import { containsOpaque, isUnsizedArray } from "../type-names.ts";
import { createVectorConstant, mapArray } from "../value.ts";
import { createConstant, createRunTimeOperation, createScalar, getIntegerValue, isConstant } from "./fold.ts";
import { FIRST_CLASS_ARRAYS } from "./operators.ts";
import type { Expression, VariableExpression, VariableSymbol } from "./tree.ts";
import type { Unit } from "./unit.ts";

const PACK_420 = parseAvailability(since.pack420);
const VECTOR_LENGTH = parseAvailability(`${since.pack420} 310es`);
/** Before 1.30 a loop counter may index samplers, because the loop is assumed to be unrolled. */
const DYNAMIC_SAMPLERS = parseAvailability(`${since.gpuShader5} 100-300es`);
const DYNAMIC_BLOCKS = parseAvailability(since.gpuShader5);

export function createVariableRef(symbol: VariableSymbol): VariableExpression {
  return { kind: "variable", type: symbol.type, symbol };
}

/** Marks `symbol` as used and returns a reference to it, or its value if it is a constant. */
export function useVariable(symbol: VariableSymbol): Expression {
  symbol.used = true;
  return symbol.constant === undefined ? createVariableRef(symbol) : createConstant(symbol.type, symbol.constant);
}

export function checkIndex(unit: Unit, base: Expression, index: Expression, pos: Position): Expression {
  const { element, length } = base.type;
  if (element === null) unit.fail(pos, `${base.type.name} cannot be indexed`);
  if (index.type !== types.int && index.type !== types.uint)
    unit.fail(pos, `an index must be an integer, not ${index.type.name}`);
  const unsizedSymbol = length === 0 && base.kind === "variable" ? base.symbol : undefined;
  if (!isConstant(index)) {
    checkDynamicIndex(unit, base, unsizedSymbol, pos);
    return { kind: "index", type: element, base, index };
  }

  const indexValue = getIntegerValue(index);
  const bound = length || unsizedSymbol?.maxLength || Infinity;
  if (indexValue < 0 || indexValue >= bound) unit.fail(pos, `index ${indexValue} is outside ${base.type.name}`);
  if (unsizedSymbol !== undefined) unsizedSymbol.impliedLength = Math.max(unsizedSymbol.impliedLength, indexValue + 1);
  if (base.type.kind === "vector") return createSwizzle(base, [indexValue]);
  if (isConstant(base)) return createConstant(element, base.value.elements[indexValue]);
  return { kind: "index", type: element, base, index };
}

function checkDynamicIndex(unit: Unit, base: Expression, unsized: VariableSymbol | undefined, pos: Position): void {
  if (unsized !== undefined && !unsized.perVertex) {
    if (unit.language.extensions.has("GL_EXT_nonuniform_qualifier") && unsized.readOnly !== undefined) {
      unit.sources.failUnsupported(pos, "arrays of descriptors without a size are not supported");
    }
    if (!isDrawBuffers(unsized)) unit.fail(pos, "an array without a size needs a constant index");
    unsized.impliedLength = unsized.maxLength;
  }
  const leaf = stripArrays(base.type);
  if (leaf.kind === "sampler" && unit.language.version >= 130) {
    unit.require(DYNAMIC_SAMPLERS, pos, "indexing samplers with a variable");
  }
  if (leaf.isBlock && findRootSymbol(base)?.variable.mode === "ubo") {
    unit.require(DYNAMIC_BLOCKS, pos, "indexing uniform blocks with a variable");
  }
}

/** GLSL gives these arrays a size. They are declared unsized here, so that they occupy only the locations used. */
function isDrawBuffers({ variable }: VariableSymbol): boolean {
  return variable.name === "gl_FragData" || variable.name === "gl_LastFragData";
}

export function checkMember(unit: Unit, base: Expression, name: string, pos: Position): Expression {
  const { type } = base;
  if (type.kind === "struct") {
    const field = findFieldIndex(type, name);
    return field < 0 ? unit.fail(pos, `${type.name} has no member '${name}'`) : selectMember(base, field);
  }
  const swizzle = isScalarOrVector(type) ? parseSwizzle(name) : undefined;
  if (swizzle === undefined || swizzle.some((component) => component >= type.components)) {
    unit.fail(pos, `${type.name} has no ${isScalarOrVector(type) ? "components" : "member"} '${name}'`);
  }
  if (type.kind === "scalar") unit.require(PACK_420, pos, "swizzling a scalar");
  return createSwizzle(base, swizzle);
}

export function selectMember(base: Expression, field: number): Expression {
  const type = getChildType(base.type, field);
  return isConstant(base) ? createConstant(type, base.value.elements[field]) : { kind: "field", type, base, field };
}

const swizzleCache = new Map<string, number[]>();

function parseSwizzle(name: string): number[] | undefined {
  let swizzle = swizzleCache.get(name);
  if (swizzle !== undefined || name.length > 4) return swizzle;
  const letters = ["xyzw", "rgba", "stpq"].find((set) => [...name].every((letter) => set.includes(letter)));
  if (letters === undefined) return undefined;
  swizzle = [...name].map((letter) => letters.indexOf(letter));
  swizzleCache.set(name, swizzle);
  return swizzle;
}

function createSwizzle(base: Expression, swizzle: readonly number[]): Expression {
  const type = getVectorType(base.type.base, swizzle.length);
  if (!isConstant(base)) return { kind: "swizzle", type, base, order: swizzle };
  return createConstant(type, createVectorConstant(mapArray(swizzle, (component) => base.value.values[component])));
}

export function checkLength(unit: Unit, base: Expression, pos: Position): Expression {
  const { type } = base;
  if (type.element === null) unit.fail(pos, `${type.name} has no length()`);
  unit.require(type.kind === "array" ? FIRST_CLASS_ARRAYS : VECTOR_LENGTH, pos, `length() of ${type.name}`);
  if (type.length > 0) return createScalar(types.int, type.length);
  if (base.kind === "variable" && isDrawBuffers(base.symbol)) return createScalar(types.int, base.symbol.maxLength);
  if (base.kind !== "field") unit.fail(pos, "an array without a size has no length()");
  return createRunTimeOperation(types.int, (b, array: Def) => b.derefBufferArrayLength(array), [base]);
}

/** Returns the variable at the root of an access chain, if any. */
export function findRootSymbol(expression: Expression): VariableSymbol | undefined {
  let node = expression;
  while (node.kind === "index" || node.kind === "field" || node.kind === "swizzle") node = node.base;
  return node.kind === "variable" ? node.symbol : undefined;
}

/** Returns the memory qualifiers of an access chain, as `Access` bits. */
export function getAccess(unit: Unit, expression: Expression): number {
  let field = -1;
  let node = expression;
  for (; node.kind === "index" || node.kind === "field" || node.kind === "swizzle"; node = node.base) {
    if (node.kind === "field") field = node.field;
  }
  if (node.kind !== "variable") return 0;
  return node.symbol.variable.access | (unit.memberAccess.get(node.symbol)?.[field] ?? 0);
}

/** Fails if an expression reads buffer memory that is `writeonly`. */
export function checkReadable(unit: Unit, value: Expression, pos: Position): void {
  if (unit.memberAccess.size === 0 || findRootSymbol(value)?.variable.mode !== "ssbo") return;
  if (getAccess(unit, value) & Access.writeonly) unit.fail(pos, "a writeonly buffer variable cannot be read");
}

/** Fails unless `target` is an lvalue, and marks its variable as written. */
export function checkWritable(unit: Unit, target: Expression, pos: Position): void {
  const symbol = findRootSymbol(target);
  if (symbol === undefined)
    unit.fail(pos, `cannot assign to ${isConstant(target) ? "a constant" : "the value of an expression"}`);
  if (symbol.readOnly !== undefined)
    unit.fail(pos, `cannot assign to '${symbol.variable.name}', which is ${symbol.readOnly}`);
  if (symbol.variable.mode === "ssbo" && getAccess(unit, target) & Access.readonly) {
    unit.fail(pos, "cannot assign to a readonly buffer variable");
  }
  for (let node = target; node.kind === "swizzle" || node.kind === "index"; node = node.base) {
    if (node.kind === "swizzle" && new Set(node.order).size < node.order.length)
      unit.fail(pos, "cannot assign to a swizzle that repeats a component");
  }
  checkCopyable(unit, target.type, pos);
  symbol.written = true;
}

/** Fails unless whole values of a type can be assigned. */
export function checkCopyable(unit: Unit, type: Type, pos: Position): void {
  if (type.components > 0) return;
  if (containsOpaque(type) || stripArrays(type).isBlock) unit.fail(pos, `${type.name} cannot be assigned`);
  if (isUnsizedArray(type)) unit.fail(pos, "an array without a size cannot be assigned");
  if (type.kind === "array") unit.require(FIRST_CLASS_ARRAYS, pos, "assigning a whole array");
}
