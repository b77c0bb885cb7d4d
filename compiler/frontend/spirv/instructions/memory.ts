/** Variables, pointers, loads and stores. */
import { derefVariable } from "../../../ir/deref.ts";
import type { Def, DerefInstr } from "../../../ir/instr.ts";
import { computeLayout } from "../../../ir/layout.ts";
import { decodeInt } from "../../../ir/numbers.ts";
import { isOpaque, isScalarOrVector } from "../../../ir/types.ts";
import { Access } from "../../../ir/variable.ts";
import { isLargeType } from "../../../passes/var-copies.ts";
import { MemoryAccess } from "../../../spirv/grammar.ts";
import type { Inst } from "../binary.ts";
import type { Context, Handler, Handlers } from "../context.ts";
import { LargeAggregate } from "../large-aggregate.ts";
import { type Value, VirtualPointer } from "../values.ts";

type Pointer = DerefInstr | VirtualPointer;

/** Loads each scalar and vector of a pointee. An opaque handle's value is its deref. */
export function loadValue(ctx: Context, pointer: Pointer, access = 0): Value {
  if (pointer instanceof VirtualPointer) return pointer.load();
  const { type } = pointer;
  ctx.countWork(type.length);
  if (isScalarOrVector(type)) return ctx.b.loadDeref(pointer, access);
  if (isOpaque(type)) return pointer;
  return Array.from({ length: type.length }, (_, index) => loadValue(ctx, ctx.b.derefMember(pointer, index), access));
}

export function storeValue(ctx: Context, pointer: Pointer, value: Value, access = 0): void {
  if (pointer instanceof VirtualPointer) {
    pointer.store(value);
  } else if (isScalarOrVector(pointer.type)) {
    ctx.countWork(0);
    ctx.b.storeDeref(pointer, ctx.asDef(value), undefined, access);
  } else {
    if (isOpaque(pointer.type)) ctx.failUnsupported("a variable that holds an image or a sampler is not supported");
    ctx.countWork(pointer.type.length);
    for (const [index, element] of ctx.asElements(value, pointer.type.length).entries()) {
      storeValue(ctx, ctx.b.derefMember(pointer, index), element, access);
    }
  }
}

/** Whether the pointee is a large aggregate. Inputs and outputs are excluded: they are never copied in a loop. */
function isLargePointee(pointer: Pointer): pointer is DerefInstr {
  if (pointer instanceof VirtualPointer || isScalarOrVector(pointer.type)) return false;
  return pointer.mode !== "shader_in" && pointer.mode !== "shader_out" && isLargeType(pointer.type);
}

/** Like `loadValue`, but copies a large aggregate to a temporary, which opt_copy_prop_vars usually removes. */
export function loadOperand(ctx: Context, pointer: Pointer, access = 0): Value | LargeAggregate {
  if (!isLargePointee(pointer)) return loadValue(ctx, pointer, access);
  const temporary = ctx.b.local(ctx.getLocalType(pointer.type), "load_tmp");
  ctx.b.copyDeref(ctx.b.derefVar(temporary), pointer, 0, access);
  return new LargeAggregate(ctx, temporary, (deref) => loadValue(ctx, deref));
}

/** The value `id`, without expanding a large aggregate. */
export function getLazyValue(ctx: Context, id: number): Value | LargeAggregate {
  const result = ctx.results.get(id);
  return result instanceof LargeAggregate ? result : ctx.getValue(id);
}

export function storeOperand(ctx: Context, pointer: Pointer, value: Value | LargeAggregate, access = 0): void {
  if (!(value instanceof LargeAggregate)) storeValue(ctx, pointer, value, access);
  else if (pointer instanceof VirtualPointer) pointer.store(value.expand());
  else value.storeTo(pointer, access);
}

/** The access bits for the pointer or image `id`, from its variable and its decorations. */
export function getPointerAccess(ctx: Context, id: number, pointer: Def | VirtualPointer): number {
  const variableAccess = pointer instanceof VirtualPointer ? 0 : (derefVariable(pointer)?.access ?? 0);
  return variableAccess | (ctx.parameterAccess.get(id) ?? 0) | (ctx.nonUniform.has(id) ? Access.nonUniform : 0);
}

interface MemoryOperands {
  readonly access: number;
  readonly alignment: number;
  /** The index of the next operand. */
  readonly next: number;
}

function readMemoryOperands(inst: Inst, index: number): MemoryOperands {
  if (index >= inst.operandCount) return { access: 0, alignment: 0, next: index };
  const mask = inst.getWord(index);
  const alignment = mask & MemoryAccess.Aligned ? inst.getWord(index + 1) : 0;
  const bitsWithOperand = [MemoryAccess.Aligned, MemoryAccess.MakePointerAvailable, MemoryAccess.MakePointerVisible];
  const isCoherent =
    mask & (MemoryAccess.MakePointerAvailable | MemoryAccess.MakePointerVisible | MemoryAccess.NonPrivatePointer);
  const access = (mask & MemoryAccess.Volatile ? Access.volatile : 0) | (isCoherent ? Access.coherent : 0);
  return { access, alignment, next: index + 1 + bitsWithOperand.filter((bit) => mask & bit).length };
}

/** In a kernel, a cast records the alignment that an access guarantees. */
function castAligned(ctx: Context, deref: DerefInstr, alignMul: number): DerefInstr {
  if (alignMul === 0 || ctx.shader.stage !== "kernel") return deref;
  return ctx.b.derefCast(deref, deref.mode, deref.type, { alignMul });
}

/** The pointer in operand `index`, with the qualifiers of an access through it. */
function getTarget(ctx: Context, index: number, { access, alignment }: MemoryOperands): [Pointer, number] {
  const id = ctx.inst.getWord(index);
  const pointer = ctx.getPointer(id);
  const qualifiers = access | getPointerAccess(ctx, id, pointer);
  // A variable's alignment is already known, and a cast would prevent its promotion to SSA.
  const needsCast = !(pointer instanceof VirtualPointer) && derefVariable(pointer) === null;
  return [needsCast ? castAligned(ctx, pointer, alignment) : pointer, qualifiers];
}

/** A copy has one set of memory operands for both sides, or one for each. */
function readCopyOperands(inst: Inst, index: number): [destination: MemoryOperands, source: MemoryOperands] {
  const first = readMemoryOperands(inst, index);
  return [first, first.next < inst.operandCount ? readMemoryOperands(inst, first.next) : first];
}

/** Returns a constant index as a signed number, which needs no conversion to the pointer's bit size. */
function getIndex(ctx: Context, id: number): Def | number {
  const { nir } = ctx.getValueType(id);
  const bits = nir.kind === "scalar" ? ctx.constants.get(id)?.values[0] : undefined;
  return bits === undefined ? ctx.getDef(id) : Number(decodeInt(bits, nir.bitSize));
}

function emitAccessChain(ctx: Context, base: Pointer, firstIndex: number): Pointer {
  const { b, inst } = ctx;
  ctx.inheritAccess(inst.getWord(0));
  return inst.getWords(firstIndex).reduce((pointer: Pointer, id) => {
    ctx.inheritNonUniform(id);
    if (pointer instanceof VirtualPointer)
      return pointer.getChild(ctx.constants.has(id) ? ctx.getInteger(id) : ctx.getDef(id));
    if (pointer.type.kind === "struct") return b.derefStruct(pointer, ctx.getInteger(id));
    return b.derefArray(pointer, getIndex(ctx, id));
  }, base);
}

/** Advances a physical pointer by `index` elements. */
export function offsetPointer(ctx: Context, base: DerefInstr, index: Def | number): DerefInstr {
  if (ctx.shader.stage !== "kernel") ctx.fail("only a kernel can do arithmetic on pointers");
  const ptrStride = computeLayout(base.type, "opencl").size;
  return ctx.b.derefPtrAsArray(ctx.b.derefCast(base, base.mode, base.type, { ptrStride }), index);
}

const accessChain: Handler = (ctx, inst) => emitAccessChain(ctx, ctx.getPointer(inst.getWord(0)), 1);

const pointerAccessChain: Handler = (ctx, inst) => {
  const base = ctx.getPointer(inst.getWord(0));
  const element = base instanceof VirtualPointer ? base : offsetPointer(ctx, base, getIndex(ctx, inst.getWord(1)));
  return emitAccessChain(ctx, element, 2);
};

export const memoryHandlers: Handlers = {
  Variable(ctx, inst) {
    const type = ctx.getType(inst.type);
    if (type.storage !== "Function") inst.fail("a function's variable must have the storage class Function");
    const deref = ctx.b.derefVar(ctx.b.local(ctx.getPointeeType(type), ctx.module.getName(inst.result)));
    if (inst.operandCount > 1) storeValue(ctx, deref, ctx.getValue(inst.getWord(1)));
    return deref;
  },
  AccessChain: accessChain,
  InBoundsAccessChain: accessChain,
  PtrAccessChain: pointerAccessChain,
  InBoundsPtrAccessChain: pointerAccessChain,
  Load(ctx, inst) {
    ctx.inheritAccess(inst.getWord(0));
    return loadOperand(ctx, ...getTarget(ctx, 0, readMemoryOperands(inst, 1)));
  },
  Store(ctx, inst) {
    const [pointer, access] = getTarget(ctx, 0, readMemoryOperands(inst, 2));
    storeOperand(ctx, pointer, getLazyValue(ctx, inst.getWord(1)), access);
  },
  CopyMemory(ctx, inst) {
    const operands = readCopyOperands(inst, 2);
    const [[to, access], [from, srcAccess]] = operands.map((operand, index) => getTarget(ctx, index, operand));
    const areDerefs = !(to instanceof VirtualPointer || from instanceof VirtualPointer);
    if (areDerefs && ctx.getLocalType(to.type) === ctx.getLocalType(from.type))
      ctx.b.copyDeref(to, from, access, srcAccess);
    else storeOperand(ctx, to, loadOperand(ctx, from, srcAccess), access);
  },
  CopyMemorySized(ctx, inst) {
    if (ctx.shader.stage !== "kernel") inst.fail("only a kernel can copy bytes");
    const operands = readCopyOperands(inst, 3);
    const [to, from] = operands.map(({ alignment }, index) =>
      castAligned(ctx, ctx.getDeref(inst.getWord(index)), alignment),
    );
    ctx.b.memcpyDeref(to, from, ctx.getSrc(2), { access: operands[0].access, srcAccess: operands[1].access });
  },
  ArrayLength(ctx, inst) {
    const array = ctx.b.derefStruct(ctx.getDeref(inst.getWord(0)), inst.getWord(1));
    if (array.mode !== "ssbo" || array.type.kind !== "array")
      inst.fail("expected the runtime array of a storage buffer");
    return ctx.b.derefBufferArrayLength(array, { access: getPointerAccess(ctx, inst.getWord(0), array) });
  },
  PtrDiff(ctx, inst) {
    const { b } = ctx;
    const size = computeLayout(ctx.getPointeeType(ctx.getValueType(inst.getWord(0))), "opencl").size;
    const difference = b.idiv(b.isub(ctx.getSrc(0), ctx.getSrc(1)), b.immInt(size, 64));
    return b.convert(difference, "int", "int", ctx.resultType.bitSize);
  },
  LifetimeStart: () => {},
  LifetimeStop: () => {},
};
