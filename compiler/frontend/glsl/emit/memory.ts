/** Loads, stores and comparisons of whole values through derefs. */
import type { Builder } from "../../../ir/builder.ts";
import { derefVariable } from "../../../ir/deref.ts";
import type { Def, DerefInstr } from "../../../ir/instr.ts";
import { isScalarOrVector } from "../../../ir/types.ts";
import type { Constant } from "../../../ir/variable.ts";
import { compareVectors } from "../check/operators.ts";
import { createArray, isMatrix, type Value } from "../value.ts";
import type { FunctionContext } from "./function-context.ts";

/** Loads a scalar, vector or matrix. For an array, struct or opaque type, returns `deref` itself. */
export function emitLoad(b: Builder, deref: DerefInstr): Value {
  const { type } = deref;
  if (isScalarOrVector(type)) return b.loadDeref(deref, getAccess(deref));
  if (type.kind !== "matrix") return deref;
  return createArray(type.length, (column) => b.loadDeref(b.derefArray(deref, column), getAccess(deref)));
}

export function emitStore(b: Builder, deref: DerefInstr, value: Value, writeMask?: number): void {
  const access = getAccess(deref);
  if (isMatrix(value)) {
    for (const [index, column] of value.entries()) b.storeDeref(b.derefArray(deref, index), column, undefined, access);
  } else if (value.kind === "deref") {
    b.copyDeref(deref, value, access, getAccess(value));
  } else {
    b.storeDeref(deref, value, writeMask, access);
  }
}

export function storeConstant(context: FunctionContext, deref: DerefInstr, constant: Constant): void {
  const { b } = context;
  if (isScalarOrVector(deref.type)) emitStore(b, deref, b.immBits(constant.values, deref.type.bitSize));
  for (const [index, element] of constant.elements.entries())
    storeConstant(context, b.derefMember(deref, index), element);
  context.checkSize();
}

/** Emits an element-wise equality test of two derefs of the same type. */
export function compareMemory(context: FunctionContext, left: DerefInstr, right: DerefInstr): Def {
  const { b } = context;
  const { type } = left;
  context.checkSize();
  if (isScalarOrVector(type))
    return compareVectors(b, emitLoad(b, left) as Def, emitLoad(b, right) as Def, type.base === "float", true);
  const parts = createArray(type.length, (index) =>
    compareMemory(context, b.derefMember(left, index), b.derefMember(right, index)),
  );
  return parts.reduce((result, part) => b.iand(result, part));
}

function getAccess(deref: DerefInstr): number {
  return deref.mode === "ssbo" ? (derefVariable(deref)?.access ?? 0) : 0;
}
