import { Builder } from "../../ir/builder.ts";
import { evaluateAlu } from "../../ir/evaluate.ts";
import type { Def } from "../../ir/instr.ts";
import { type Bits, encode, encodeInt } from "../../ir/numbers.ts";
import { countAluSrcComponents, getAluBitSize } from "../../ir/query.ts";
import { Shader } from "../../ir/shader.ts";
import { baseTypes, getChildType, isScalarOrVector, type Type } from "../../ir/types.ts";
import type { Constant } from "../../ir/variable.ts";
import { Op } from "../../spirv/grammar.ts";
import type { ReadOptions } from "../input.ts";
import type { Inst } from "./binary.ts";
import type { Context } from "./context.ts";
import { pureHandlers } from "./instructions/index.ts";
import { isComposite, type Value } from "./values.ts";

/** Reads a constant, a specialization constant or a global OpUndef. */
export function declareConstant(ctx: Context, inst: Inst, specialisation: ReadOptions["specialisation"]): void {
  const type = ctx.declare(inst).nir;
  const specId = inst.op.startsWith("Spec") ? ctx.module.getDecorations(inst.result).get("SpecId") : undefined;
  const override = specId === undefined || type.kind !== "scalar" ? undefined : specialisation?.[specId];
  const kind = baseTypes[type.base].kind;
  if (override === undefined) ctx.constants.set(inst.result, readConstant(ctx, inst, type));
  else if (kind !== "float" && !Number.isInteger(Number(override)))
    inst.fail(`specialization constant ${specId} has type ${type.name}, but its value is ${override}`);
  else ctx.constants.set(inst.result, { values: [encode(kind, override, type.bitSize)], elements: [] });
}

function readConstant(ctx: Context, inst: Inst, type: Type): Constant {
  switch (inst.op.replace(/^Spec/, "")) {
    case "ConstantTrue":
    case "ConstantFalse":
      if (type.name !== "bool") inst.fail("the result type must be bool");
      return { values: [Number(inst.op.endsWith("True"))], elements: [] };
    case "Constant":
      if (type.kind !== "scalar") inst.fail("the result type must be a scalar");
      return { values: [readLiteral(inst, 0, type.bitSize)], elements: [] };
    case "ConstantComposite":
      return readComposite(ctx, inst, type);
    case "ConstantNull":
    case "Undef":
      return createZero(ctx, type);
    case "ConstantOp":
      return evaluateSpecConstantOp(ctx, inst, type);
    default:
      return inst.failUnsupported("this kind of constant is not supported");
  }
}

/** Reads a literal number, which takes two words if `bitSize` is 64. */
export function readLiteral(inst: Inst, index: number, bitSize: number): Bits {
  if (bitSize === 64) return (BigInt(inst.getWord(index + 1)) << 32n) | BigInt(inst.getWord(index));
  return encodeInt(inst.getWord(index), bitSize);
}

function readComposite(ctx: Context, inst: Inst, type: Type): Constant {
  if (inst.operandCount !== type.length || type.kind === "scalar")
    inst.fail(`invalid constituent count ${inst.operandCount}`);
  const elements = inst.getWords(0).map((id, index) => {
    const [actual, expected] = [ctx.getValueType(id).nir, getChildType(type, index)];
    if (ctx.getLocalType(actual) !== ctx.getLocalType(expected))
      inst.fail(`constituent ${index} must be a ${expected.name}`);
    return ctx.constants.get(id) ?? inst.fail(`%${id} must be a constant`);
  });
  if (type.kind !== "vector") return { values: [], elements };
  return { values: elements.map(({ values }) => values[0]), elements: [] };
}

function createZero(ctx: Context, type: Type): Constant {
  ctx.countWork(type.length);
  if (isScalarOrVector(type))
    return { values: new Array(type.components).fill(encodeInt(0, type.bitSize)), elements: [] };
  if (type.element !== null)
    return { values: [], elements: new Array(type.length).fill(createZero(ctx, type.element)) };
  return { values: [], elements: type.fields.map((field) => createZero(ctx, field.type)) };
}

/** Evaluates OpSpecConstantOp: translates the operation into a temporary shader, and constant-folds the result. */
function evaluateSpecConstantOp(ctx: Context, inst: Inst, type: Type): Constant {
  const operation = inst.reinterpret(inst.getEnum(Op, 0, "opcode"), 1);
  const handler =
    pureHandlers[operation.op] ?? inst.failUnsupported(`Op${operation.op} is not supported in a constant`);
  const savedBuilder = ctx.b;
  ctx.b = new Builder(new Shader(ctx.shader.stage).addFunction("constant"));
  ctx.inst = operation;
  const result = handler(ctx, operation) as Value;
  ctx.checkShape(result, type);
  ctx.b = savedBuilder;

  const foldDef = (def: Def): readonly Bits[] => {
    if (def.kind === "const") return def.values;
    if (def.kind === "undef") return new Array(def.numComponents).fill(encodeInt(0, def.bitSize));
    if (def.kind !== "alu") return inst.fail("the operands must be constants");
    const sources = def.srcs.map(({ def: source, swizzle }, index) => {
      const values = foldDef(source);
      return swizzle.slice(0, countAluSrcComponents(def, index)).map((component) => values[component]);
    });
    return evaluateAlu(def.op, getAluBitSize(def), sources);
  };
  const foldValue = (value: Value): Constant =>
    isComposite(value) ? { values: [], elements: value.map(foldValue) } : { values: foldDef(value), elements: [] };
  return foldValue(result);
}
