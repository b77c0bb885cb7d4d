/** Atomics and barriers. */
import { type AtomicOp, type Scope as NirScope, MemorySemantics as Order } from "../../../ir/attributes.ts";
import type { Def } from "../../../ir/instr.ts";
import { Access, type VariableMode } from "../../../ir/variable.ts";
import { MemorySemantics, Scope } from "../../../spirv/grammar.ts";
import { findEnumName } from "../binary.ts";
import type { Context, Handler, Handlers } from "../context.ts";
import { TexelPointer } from "../values.ts";
import { getImageAttributes } from "./image.ts";
import { getPointerAccess } from "./memory.ts";

const scopes: Partial<Record<keyof typeof Scope, NirScope>> = {
  CrossDevice: "DEVICE",
  Device: "DEVICE",
  QueueFamily: "QUEUE_FAMILY",
  Workgroup: "WORKGROUP",
  Subgroup: "SUBGROUP",
  Invocation: "INVOCATION",
};

const modesByBit: readonly (readonly [bit: number, mode: VariableMode])[] = [
  [MemorySemantics.UniformMemory, "ssbo"],
  [MemorySemantics.WorkgroupMemory, "shared"],
  [MemorySemantics.CrossWorkgroupMemory, "global"],
  [MemorySemantics.ImageMemory, "image"],
  [MemorySemantics.OutputMemory, "shader_out"],
];

const ACQUIRE_RELEASE = MemorySemantics.AcquireRelease | MemorySemantics.SequentiallyConsistent;
const ATOMIC_ACCESS = Access.coherent | Access.volatile;

function getScope(ctx: Context, index: number): NirScope {
  const value = ctx.getInteger(ctx.inst.getWord(index));
  const name = findEnumName(Scope, value);
  return (name && scopes[name]) ?? ctx.failUnsupported(`the scope ${value} is not supported`);
}

function getOrder(semantics: number): number {
  const acquire = semantics & (MemorySemantics.Acquire | ACQUIRE_RELEASE) ? Order.acquire : 0;
  return acquire | (semantics & (MemorySemantics.Release | ACQUIRE_RELEASE) ? Order.release : 0);
}

function getModes(semantics: number): VariableMode[] {
  return modesByBit.flatMap(([bit, mode]) => (semantics & bit ? [mode] : []));
}

function emitBarrier(ctx: Context, exec: NirScope, memoryScope: NirScope, order: number, modes: VariableMode[]): void {
  const memory = { memoryScope, memorySemantics: order, memoryModes: [...new Set(modes)] };
  if (order !== 0 && modes.length > 0) ctx.b.barrier({ executionScope: exec, ...memory });
  else if (exec !== "NONE") ctx.b.barrier({ executionScope: exec });
}

/** Emits a release barrier before an atomic and an acquire barrier after it, as its memory semantics require. */
function withBarriers(emitAccess: (ctx: Context, texel: TexelPointer | null) => Def | undefined): Handler {
  return (ctx, inst) => {
    const pointer = ctx.results.get(inst.getWord(0));
    const texel = pointer instanceof TexelPointer ? pointer : null;
    const semantics = ctx.getInteger(inst.getWord(2));
    const order = getOrder(semantics);
    const modes = order === 0 ? [] : [...getModes(semantics), (texel?.image ?? ctx.getDeref(inst.getWord(0))).mode];
    emitBarrier(ctx, "NONE", getScope(ctx, 1), order & Order.release, modes);
    const result = emitAccess(ctx, texel);
    emitBarrier(ctx, "NONE", getScope(ctx, 1), order & Order.acquire, modes);
    return result;
  };
}

function emitAtomic(ctx: Context, texel: TexelPointer | null, atomicOp: AtomicOp, [data, replacement]: Def[]): Def {
  const { b, inst } = ctx;
  if (texel !== null) {
    const { image, coordinate, sample } = texel;
    const options = { ...getImageAttributes(ctx, image), atomicOp };
    if (replacement === undefined) return b.imageDerefAtomic(image, coordinate, sample, data, options);
    return b.imageDerefAtomicSwap(image, coordinate, sample, data, replacement, options);
  }
  const deref = ctx.getDeref(inst.getWord(0));
  if (deref.type.kind !== "scalar" || deref.type.bitSize !== data.bitSize)
    inst.fail("the pointee must be a scalar of the data operand's type");
  if (!["ssbo", "shared", "global", "generic"].includes(deref.mode))
    inst.fail(`atomics are invalid on ${deref.mode} memory`);
  const options = { access: getPointerAccess(ctx, inst.getWord(0), deref), atomicOp };
  if (replacement === undefined) return b.derefAtomic(deref, data, options);
  return b.derefAtomicSwap(deref, data, replacement, options);
}

function atomic(atomicOp: AtomicOp, getOperands = (ctx: Context): Def[] => [ctx.getSrc(3)]): Handler {
  return withBarriers((ctx, texel) => emitAtomic(ctx, texel, atomicOp, getOperands(ctx)));
}

function immediate(amount: number): (ctx: Context) => Def[] {
  return (ctx) => [ctx.b.immInt(amount, ctx.resultType.bitSize)];
}

const compareExchange = atomic("cmpxchg", (ctx) => [ctx.getSrc(5), ctx.getSrc(4)]);

export const synchronizationHandlers: Handlers = {
  AtomicLoad: withBarriers((ctx, texel) => {
    if (texel !== null) return emitAtomic(ctx, texel, "ior", immediate(0)(ctx));
    return ctx.b.loadDeref(ctx.getDeref(ctx.inst.getWord(0)), ATOMIC_ACCESS);
  }),
  AtomicStore: withBarriers((ctx, texel) => {
    if (texel !== null) emitAtomic(ctx, texel, "xchg", [ctx.getSrc(3)]);
    else ctx.b.storeDeref(ctx.getDeref(ctx.inst.getWord(0)), ctx.getSrc(3), undefined, ATOMIC_ACCESS);
    return undefined;
  }),
  AtomicExchange: atomic("xchg"),
  AtomicCompareExchange: compareExchange,
  AtomicCompareExchangeWeak: compareExchange,
  AtomicIIncrement: atomic("iadd", immediate(1)),
  AtomicIDecrement: atomic("iadd", immediate(-1)),
  AtomicIAdd: atomic("iadd"),
  AtomicISub: atomic("iadd", (ctx) => [ctx.b.ineg(ctx.getSrc(3))]),
  AtomicSMin: atomic("imin"),
  AtomicUMin: atomic("umin"),
  AtomicSMax: atomic("imax"),
  AtomicUMax: atomic("umax"),
  AtomicAnd: atomic("iand"),
  AtomicOr: atomic("ior"),
  AtomicXor: atomic("ixor"),
  AtomicFAddEXT: atomic("fadd"),
  AtomicFMinEXT: atomic("fmin"),
  AtomicFMaxEXT: atomic("fmax"),
  MemoryBarrier(ctx, inst) {
    const semantics = ctx.getInteger(inst.getWord(1));
    // Older compilers specify storage classes but no ordering.
    emitBarrier(ctx, "NONE", getScope(ctx, 0), getOrder(semantics) || getOrder(ACQUIRE_RELEASE), getModes(semantics));
  },
  ControlBarrier(ctx, inst) {
    const { stage } = ctx.shader;
    const semantics = ctx.getInteger(inst.getWord(2));
    const executionScope = getScope(ctx, 0) === "SUBGROUP" ? "SUBGROUP" : "WORKGROUP";
    // A tessellation control barrier always orders outputs. Older compilers emit semantics 0 to mean shared memory.
    const impliedModes: VariableMode[] =
      stage === "tess_ctrl" ? ["shader_out"] : stage === "compute" && semantics === 0 ? ["shared"] : [];
    const memoryScope = impliedModes.length > 0 ? "WORKGROUP" : getScope(ctx, 1);
    const order = getOrder(semantics) || getOrder(ACQUIRE_RELEASE);
    emitBarrier(ctx, executionScope, memoryScope, order, [...getModes(semantics), ...impliedModes]);
  },
};
