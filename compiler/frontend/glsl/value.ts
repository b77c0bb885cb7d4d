import type { Builder } from "../../ir/builder.ts";
import type { Def } from "../../ir/instr.ts";
import type { Bits } from "../../ir/numbers.ts";
import type { AluOp } from "../../ir/ops/index.ts";
import { SPLAT } from "../../ir/src.ts";
import type { Type } from "../../ir/types.ts";
import type { Constant } from "../../ir/variable.ts";

/** The columns of a matrix. */
export type Matrix = readonly Def[];

/** The result of an expression: an SSA value, matrix columns, or a deref of an aggregate or opaque value. */
export type Value = Def | Matrix;

/**
 * Emits an operator, constructor or built-in function. Code generation and constant folding share each expander. An
 * expander declares its own operand types, which the type checker has already matched.
 */
export type Expander = (b: Builder, ...operands: never[]) => Value | undefined;

/** Only a void function returns undefined, and the type checker rejects any use of its result. */
export function runExpander(expander: Expander, b: Builder, operands: readonly Value[]): Value {
  return expander(b, ...(operands as never[])) as Value;
}

export function isMatrix(value: Value): value is Matrix {
  return Array.isArray(value);
}

const aluExpanders: Expander[] = [];

/** Returns the expander that emits the single ALU instruction `op`. */
export function alu(op: AluOp): Expander {
  aluExpanders[op.index] ??= (b, ...operands: Def[]) => b.alu(op, ...operands);
  return aluExpanders[op.index];
}

/** Replicates a scalar `count` times. A vector is returned unchanged. */
export function splat(b: Builder, value: Def, count: number): Def {
  return value.numComponents === count ? value : b.swizzle(value, SPLAT[0].slice(0, count));
}

export function createArray<T>(count: number, createItem: (index: number) => T): T[] {
  const items: T[] = [];
  for (let index = 0; index < count; index++) items.push(createItem(index));
  return items;
}

/** Replaces `items.map`, whose result changes hidden class when V8 optimizes the caller, causing deoptimization. */
export function mapArray<From, To>(items: readonly From[], mapItem: (item: From, index: number) => To): To[] {
  const results: To[] = [];
  for (let index = 0; index < items.length; index++) results.push(mapItem(items[index], index));
  return results;
}

const EMPTY: readonly never[] = [];

export function createVectorConstant(values: readonly Bits[]): Constant {
  return { values, elements: EMPTY };
}

export function createCompositeConstant(elements: readonly Constant[]): Constant {
  return { values: EMPTY, elements };
}

/** Emits a constant scalar, vector or matrix. */
export function emitImmediate(b: Builder, constant: Constant, type: Type): Value {
  if (type.kind !== "matrix") return b.immBits(constant.values, type.bitSize);
  return mapArray(constant.elements, (column) => b.immBits(column.values, type.bitSize));
}
