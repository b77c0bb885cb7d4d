import type { Scalar } from "../../../ir/query.ts";
import { getChildType, isScalarOrVector, type Type } from "../../../ir/types.ts";
import { isLargeType } from "../../../passes/var-copies.ts";
import type { Context, Handler, Handlers } from "../context.ts";
import { LargeAggregate } from "../large-aggregate.ts";
import { isComposite, type Value } from "../values.ts";
import { expansion } from "./handler.ts";
import { getLazyValue } from "./memory.ts";

const UNDEFINED_COMPONENT = 0xffffffff;

function getScalars(ctx: Context, ids: readonly number[]): Scalar[] {
  return ids.flatMap((id) => {
    const def = ctx.getDef(id);
    if (def.bitSize !== ctx.resultType.bitSize) ctx.fail(`%${id} is not ${ctx.resultType.bitSize}-bit`);
    return Array.from({ length: def.numComponents }, (_, component) => ({ def, component }));
  });
}

function extractElement(ctx: Context, composite: Value | LargeAggregate, index: number): Value | LargeAggregate {
  if (composite instanceof LargeAggregate) {
    const selected = composite.getElement(index);
    return isLargeType(selected.type) ? selected : selected.expand();
  }
  if (!isComposite(composite)) return ctx.b.channel(composite, index);
  return composite[index] ?? ctx.fail(`the composite has no element ${index}`);
}

/** Replaces the element of `composite` that the index operands from `operandIndex` on select. */
function insertElement(ctx: Context, composite: Value, type: Type, inserted: Value, operandIndex: number): Value {
  const { b, inst } = ctx;
  if (operandIndex === inst.operandCount) {
    ctx.checkShape(inserted, type);
    return inserted;
  }
  const index = inst.getWord(operandIndex);
  if (index >= type.length) inst.fail(`a ${type.name} has no element ${index}`);
  if (!isComposite(composite)) {
    ctx.checkShape(inserted, getChildType(type, index));
    const getScalar = (_: unknown, component: number): Scalar =>
      component === index ? { def: ctx.asDef(inserted), component: 0 } : { def: composite, component };
    return b.vecScalars(Array.from({ length: composite.numComponents }, getScalar));
  }
  ctx.countWork(composite.length);
  const parts = ctx.asElements(composite, type.length);
  return parts.with(index, insertElement(ctx, parts[index], getChildType(type, index), inserted, operandIndex + 1));
}

function emitUndef(ctx: Context, type: Type): Value {
  ctx.countWork(type.length);
  if (isScalarOrVector(type)) return ctx.b.undef(type.components, type.bitSize);
  return Array.from({ length: type.length }, (_, index) => emitUndef(ctx, getChildType(type, index)));
}

const copyObject: Handler = (ctx, inst) => {
  ctx.inheritAccess(inst.getWord(0));
  return ctx.getOperand(inst.getWord(0));
};

export const compositeHandlers: Handlers = {
  Undef: (ctx) => emitUndef(ctx, ctx.resultType),
  CopyObject: copyObject,
  CopyLogical: copyObject,
  VectorExtractDynamic: expansion((b, vector, index) => b.vectorExtract(vector, index)),
  VectorInsertDynamic: expansion((b, vector, scalar, index) => b.vectorInsert(vector, scalar, index)),
  VectorShuffle(ctx, inst) {
    const scalars = getScalars(ctx, [inst.getWord(0), inst.getWord(1)]);
    const components = inst.getWords(2).map((index): Scalar => {
      if (index === UNDEFINED_COMPONENT) return { def: ctx.b.undef(1, ctx.resultType.bitSize), component: 0 };
      return scalars[index] ?? inst.fail(`the vectors have no component ${index}`);
    });
    return ctx.b.vecScalars(components);
  },
  CompositeConstruct(ctx, inst) {
    const type = ctx.resultType;
    if (isScalarOrVector(type)) return ctx.b.vecScalars(getScalars(ctx, inst.getWords(0)));
    return inst.getWords(0).map((id, index) => {
      const value = ctx.getValue(id);
      ctx.checkShape(value, getChildType(type, index));
      return value;
    });
  },
  CompositeExtract: (ctx, inst) =>
    inst.getWords(1).reduce((value, index) => extractElement(ctx, value, index), getLazyValue(ctx, inst.getWord(0))),
  CompositeInsert: (ctx, inst) =>
    insertElement(ctx, ctx.getValue(inst.getWord(1)), ctx.resultType, ctx.getValue(inst.getWord(0)), 2),
};
