/**
 * Function calls. The result is returned through a deref in parameter 0. A composite is passed as its scalars and
 * vectors, and a pointer or an opaque handle as a deref, which the callee casts.
 */
import type { Def, DerefInstr } from "../../../ir/instr.ts";
import type { Param } from "../../../ir/shader.ts";
import { getChildType, isOpaque, isScalarOrVector, type Type } from "../../../ir/types.ts";
import { FunctionParameterAttribute } from "../../../spirv/grammar.ts";
import type { Context, Handlers } from "../context.ts";
import { getAccess, ORDERING_ACCESS } from "../decorations.ts";
import type { SpirvFunction } from "../module.ts";
import type { SpirvType } from "../types.ts";
import { isComposite, type Value } from "../values.ts";
import { loadOperand } from "./memory.ts";

const MAX_ARGUMENTS = 1 << 14;

function getDerefShape(ctx: Context): Param {
  return { numComponents: 1, bitSize: ctx.shader.stage === "kernel" ? 64 : 32 };
}

/** Builds a value of `type` by calling `mapLeaf` for each scalar, vector or opaque handle in it. */
function mapLeaves(ctx: Context, type: Type, mapLeaf: (type: Type) => Value): Value {
  if (isScalarOrVector(type) || isOpaque(type)) return mapLeaf(type);
  ctx.countWork(type.length);
  return Array.from({ length: type.length }, (_, index) => mapLeaves(ctx, getChildType(type, index), mapLeaf));
}

export function getParams(ctx: Context, { inst, params }: SpirvFunction): Param[] {
  const shapes = ctx.getType(inst.type).nir.kind === "void" ? [] : [getDerefShape(ctx)];
  for (const param of params) {
    const { nir, storage } = ctx.getType(param.type);
    mapLeaves(ctx, nir, (type) => {
      const isDeref = storage !== null || isOpaque(type);
      shapes.push(isDeref ? getDerefShape(ctx) : { numComponents: type.components, bitSize: type.bitSize });
      return [];
    });
  }
  return shapes;
}

/** Defines the current function's parameters. Returns the deref of its return value, or null if it is void. */
export function loadParameters(ctx: Context, { inst, params }: SpirvFunction): DerefInstr | null {
  const { b } = ctx;
  let slot = 0;
  const resultType = ctx.getType(inst.type).nir;
  const result =
    resultType.kind === "void" ? null : b.derefCast(b.loadParam(slot++), "function_temp", ctx.getLocalType(resultType));
  for (const param of params) {
    ctx.inst = param;
    const type = ctx.getType(param.type);
    const value = mapLeaves(ctx, type.nir, (leaf) => {
      const loaded = b.loadParam(slot++);
      if (type.storage !== null) return ctx.emitCast(loaded, type);
      return isOpaque(leaf) ? b.derefCast(loaded, leaf.kind === "image" ? "image" : "uniform", leaf) : loaded;
    });
    const decorations = ctx.module.getDecorations(param.result);
    const access = getAccess(decorations) & ORDERING_ACCESS;
    if (access !== 0) ctx.parameterAccess.set(param.result, access);
    const isByValue = decorations.get("FuncParamAttr") === FunctionParameterAttribute.ByVal;
    ctx.define(param, isByValue ? emitPrivateCopy(ctx, ctx.asDef(value)) : value);
  }
  return result;
}

/** OpenCL passes a struct by value as a pointer, which the callee must not write through. */
function emitPrivateCopy(ctx: Context, pointer: Def): Def {
  if (pointer.kind !== "deref") return ctx.fail("only a pointer can be ByVal");
  const copy = ctx.b.derefVar(ctx.b.local(pointer.type, "by_value"));
  ctx.b.copyDeref(copy, pointer);
  return copy;
}

/** Older compilers pass a struct with an explicit layout for the same struct without one, which drivers accept. */
function isCompatible(ctx: Context, actual: SpirvType, expected: SpirvType): boolean {
  if (actual.storage === null || expected.storage === null) {
    return actual.storage === expected.storage && ctx.getLocalType(actual.nir) === ctx.getLocalType(expected.nir);
  }
  return ctx.getPointeeType(actual) === ctx.getPointeeType(expected);
}

function flattenValue(ctx: Context, value: Value, leaves: Def[]): void {
  ctx.countWork(1);
  if (isComposite(value)) for (const element of value) flattenValue(ctx, element, leaves);
  else leaves.push(value);
}

export const callHandlers: Handlers = {
  FunctionCall(ctx, inst) {
    const { b, module, shader } = ctx;
    const id = inst.getWord(0);
    const source = module.functions.get(id) ?? inst.fail(`%${id} is not a function`);
    const name = module.getName(id).replace(/\(.*/, "") || `function${id}`;
    if (source.blocks.length === 0) inst.failUnsupported(`${name} has no body, and linking is not supported`);
    if (source.inst.type !== inst.type) inst.fail(`the result type differs from the return type of ${name}`);
    const callee = ctx.functions.get(id) ?? shader.addFunction(name, { params: getParams(ctx, source) });
    ctx.functions.set(id, callee);

    const type = ctx.resultType;
    const result = type.kind === "void" ? null : b.derefVar(b.local(ctx.getLocalType(type), "return_tmp"));
    const args: Def[] = result === null ? [] : [result];
    for (const [index, argument] of inst.getWords(1).entries()) {
      const actual = ctx.getValueType(argument);
      const { nir, storage } = actual;
      if (index >= source.params.length || !isCompatible(ctx, actual, ctx.getType(source.params[index].type))) {
        inst.fail(`argument ${index} does not match the parameter type of ${name}`);
      }
      const value = storage === null ? ctx.getValue(argument) : ctx.getDeref(argument);
      if (nir.kind === "sampler" && isComposite(value))
        inst.failUnsupported("passing an OpSampledImage to a function is not supported");
      flattenValue(ctx, value, args);
    }
    if (args.length > MAX_ARGUMENTS) inst.fail(`the call passes more than ${MAX_ARGUMENTS} scalars and vectors`);
    ctx.callSites.set(b.call(callee, ...args), inst);
    return result === null ? undefined : loadOperand(ctx, result);
  },
};
