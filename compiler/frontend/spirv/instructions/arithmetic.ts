import type { Builder } from "../../../ir/builder.ts";
import type { Def } from "../../../ir/instr.ts";
import { immFloatLike } from "../../glsl/builtins/vector-math.ts";
import type { Context, Handler, Handlers } from "../context.ts";
import { isComposite, type Value } from "../values.ts";
import { alu, expansion, withExact } from "./handler.ts";

/** SPIR-V defines each comparison's result for NaN, so comparisons are exact and must not be inverted. */
function floatCompare(test: (b: Builder, x: Def, y: Def) => Def): Handler {
  return withExact(expansion(test));
}

const emitLessOrGreater = (b: Builder, x: Def, y: Def): Def => b.ior(b.flt(x, y), b.flt(y, x));
const emitIsOrdered = (b: Builder, x: Def, y: Def): Def => b.iand(b.feq(x, x), b.feq(y, y));

function emitIsNormal(b: Builder, x: Def): Def {
  const minNormal = 2 ** (x.bitSize === 16 ? -14 : x.bitSize === 32 ? -126 : -1022);
  return b.iand(b.fge(b.fabs(x), immFloatLike(b, x, minNormal)), b.flt(b.fabs(x), immFloatLike(b, x, Infinity)));
}

function emitSelect(ctx: Context, condition: Def, ifTrue: Value, ifFalse: Value): Value {
  if (!isComposite(ifTrue)) return ctx.b.bcsel(condition, ifTrue, ctx.asDef(ifFalse));
  const falseElements = ctx.asElements(ifFalse, ifTrue.length);
  ctx.countWork(ifTrue.length);
  return ifTrue.map((element, index) => emitSelect(ctx, condition, element, falseElements[index]));
}

export const arithmeticHandlers: Handlers = {
  SNegate: alu("ineg"),
  FNegate: alu("fneg"),
  IAdd: alu("iadd"),
  FAdd: alu("fadd"),
  ISub: alu("isub"),
  FSub: alu("fsub"),
  IMul: alu("imul"),
  FMul: alu("fmul"),
  VectorTimesScalar: alu("fmul"),
  UDiv: alu("udiv"),
  SDiv: alu("idiv"),
  FDiv: alu("fdiv"),
  UMod: alu("umod"),
  SRem: alu("irem"),
  SMod: alu("imod"),
  FRem: alu("frem"),
  FMod: alu("fmod"),
  QuantizeToF16: alu("fquantize2f16"),
  Dot: expansion((b, x, y) => b.fdot(x, y)),
  IAddCarry: expansion((b, x, y) => [b.iadd(x, y), b.uaddCarry(x, y)]),
  ISubBorrow: expansion((b, x, y) => [b.isub(x, y), b.usubBorrow(x, y)]),
  UMulExtended: expansion((b, x, y) => [b.imul(x, y), b.umulHigh(x, y)]),
  SMulExtended: expansion((b, x, y) => [b.imul(x, y), b.imulHigh(x, y)]),

  ShiftRightLogical: alu("ushr"),
  ShiftRightArithmetic: alu("ishr"),
  ShiftLeftLogical: alu("ishl"),
  BitwiseOr: alu("ior"),
  BitwiseXor: alu("ixor"),
  BitwiseAnd: alu("iand"),
  Not: alu("inot"),
  BitFieldInsert: alu("bitfield_insert"),
  BitFieldSExtract: alu("ibitfield_extract"),
  BitFieldUExtract: alu("ubitfield_extract"),
  BitReverse: alu("bitfield_reverse"),
  BitCount: (ctx) => ctx.b.convert(ctx.b.bitCount(ctx.getSrc(0)), "uint", "uint", ctx.resultType.bitSize),

  Any: expansion((b, x) => b.bany(x)),
  All: expansion((b, x) => b.ball(x)),
  LogicalEqual: alu("ieq"),
  LogicalNotEqual: alu("ine"),
  LogicalOr: alu("ior"),
  LogicalAnd: alu("iand"),
  LogicalNot: alu("inot"),
  Select(ctx, inst) {
    const isData =
      ctx.resultType.length > 0 && (ctx.getType(inst.type).storage === null || ctx.shader.stage === "kernel");
    if (!isData) inst.failUnsupported("selecting between pointers or images is not supported");
    return emitSelect(ctx, ctx.getSrc(0), ctx.getValue(inst.getWord(1)), ctx.getValue(inst.getWord(2)));
  },

  IEqual: alu("ieq"),
  INotEqual: alu("ine"),
  PtrEqual: alu("ieq"),
  PtrNotEqual: alu("ine"),
  ULessThan: alu("ult"),
  SLessThan: alu("ilt"),
  UGreaterThanEqual: alu("uge"),
  SGreaterThanEqual: alu("ige"),
  UGreaterThan: expansion((b, x, y) => b.ult(y, x)),
  SGreaterThan: expansion((b, x, y) => b.ilt(y, x)),
  ULessThanEqual: expansion((b, x, y) => b.uge(y, x)),
  SLessThanEqual: expansion((b, x, y) => b.ige(y, x)),

  FOrdEqual: floatCompare((b, x, y) => b.feq(x, y)),
  FUnordEqual: floatCompare((b, x, y) => b.inot(emitLessOrGreater(b, x, y))),
  FOrdNotEqual: floatCompare(emitLessOrGreater),
  LessOrGreater: floatCompare(emitLessOrGreater),
  FUnordNotEqual: floatCompare((b, x, y) => b.fneu(x, y)),
  FOrdLessThan: floatCompare((b, x, y) => b.flt(x, y)),
  FUnordLessThan: floatCompare((b, x, y) => b.inot(b.fge(x, y))),
  FOrdGreaterThan: floatCompare((b, x, y) => b.flt(y, x)),
  FUnordGreaterThan: floatCompare((b, x, y) => b.inot(b.fge(y, x))),
  FOrdLessThanEqual: floatCompare((b, x, y) => b.fge(y, x)),
  FUnordLessThanEqual: floatCompare((b, x, y) => b.inot(b.flt(y, x))),
  FOrdGreaterThanEqual: floatCompare((b, x, y) => b.fge(x, y)),
  FUnordGreaterThanEqual: floatCompare((b, x, y) => b.inot(b.flt(x, y))),
  Ordered: floatCompare(emitIsOrdered),
  Unordered: floatCompare((b, x, y) => b.inot(emitIsOrdered(b, x, y))),
  IsNan: withExact(expansion((b, x) => b.fneu(x, x))),
  IsInf: withExact(expansion((b, x) => b.feq(b.fabs(x), immFloatLike(b, x, Infinity)))),
  IsFinite: withExact(expansion((b, x) => b.flt(b.fabs(x), immFloatLike(b, x, Infinity)))),
  IsNormal: withExact(expansion(emitIsNormal)),
  SignBitSet: expansion((b, x) => b.ilt(x, b.immZero(1, x.bitSize))),
};
