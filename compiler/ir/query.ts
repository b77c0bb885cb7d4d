import type { TexSrcType } from "./attributes.ts";
import type { Block } from "./control-flow.ts";
import type { AluInstr, ConstInstr, Def, Instr, IntrinsicInstr, TexInstr } from "./instr.ts";
import { type IntrinsicOp, intrinsics } from "./intrinsics.ts";
import { type Bits, decodeFloat, decodeInt } from "./numbers.ts";
import { type AluOp, ops } from "./ops/index.ts";
import type { Shader } from "./shader.ts";
import type { Src } from "./src.ts";
import { Access, READ_ONLY_MODES, type Variable } from "./variable.ts";

/** `instr` if it is this ALU op, or null. */
export function asAlu(instr: Instr | Src["user"], op: AluOp): AluInstr | null {
  return instr.kind === "alu" && instr.op === op ? instr : null;
}

/** `instr` if it is this intrinsic, or null. */
export function asIntrinsic(instr: Instr | Src["user"], op: IntrinsicOp): IntrinsicInstr | null {
  return instr.kind === "intrinsic" && instr.op === op ? instr : null;
}

/** The number of components that `alu` reads from source `index`. */
export function countAluSrcComponents(alu: AluInstr, index: number): number {
  return alu.op.inputs[index].components || alu.numComponents;
}

/** The bit size of an ALU instruction's unsized operands. */
export function getAluBitSize(alu: AluInstr): number {
  const inputs = alu.op.inputs;
  for (let i = 0; i < inputs.length; i++) if (inputs[i].bitSize === 0) return alu.srcs[i].def.bitSize;
  return alu.srcs[0].def.bitSize;
}

export function constFloat(def: ConstInstr, component = 0): number {
  return decodeFloat(def.values[component], def.bitSize);
}

/** A component as a signed integer. A 64-bit value is rounded to a double. */
export function constInt(def: ConstInstr, component = 0): number {
  return Number(decodeInt(def.values[component], def.bitSize));
}

/** A component as an unsigned integer. A 64-bit value is rounded to a double. */
export function constUint(def: ConstInstr, component = 0): number {
  return Number(def.values[component]);
}

/** One component of a value. */
export interface Scalar {
  readonly def: Def;
  readonly component: number;
}

/** Follows movs and vecs to the scalar that defines a component. */
export function chaseScalar(start: Def, startComponent = 0): Scalar {
  let def = start;
  let component = startComponent;
  while (def.kind === "alu" && (def.op === ops.mov || def.op.isVec)) {
    const src: Src = def.srcs[def.op.isVec ? component : 0];
    component = src.swizzle[def.op.isVec ? 0 : component];
    def = src.def;
  }
  return { def, component };
}

/** The bits of a component if it is constant after following movs and vecs, or null. */
export function constantBits(def: Def, component = 0): Bits | null {
  if (def.kind === "const") return def.values[component];
  const scalar = chaseScalar(def, component);
  return scalar.def.kind === "const" ? scalar.def.values[scalar.component] : null;
}

export function hasOneUse(def: Instr): boolean {
  return def.firstUse !== null && def.firstUse.nextUse === null;
}

/** The block of a use. For a phi source it is the predecessor, and for an if condition the block before the if. */
export function useBlock(use: Src): Block {
  return use.pred ?? (use.user.kind === "if" ? use.user.prev : use.user.block);
}

export function getSrcReadMask(use: Src): number {
  const user = use.user;
  const fullMask = (1 << use.def.numComponents) - 1;
  if (user.kind === "intrinsic") return (use === getStoreValueSrc(user) && user.attrs.writeMask) || fullMask;
  if (user.kind !== "alu") return fullMask;
  let mask = 0;
  const count = countAluSrcComponents(user, user.op.output.components === 0 ? 0 : user.srcs.indexOf(use));
  for (let i = 0; i < count; i++) mask |= 1 << use.swizzle[i];
  return mask;
}

/** The mask of the components of `def` that any use reads. */
export function componentsRead(def: Def): number {
  const fullMask = (1 << def.numComponents) - 1;
  let mask = 0;
  for (let use = def.firstUse; use !== null && mask !== fullMask; use = use.nextUse) mask |= getSrcReadMask(use);
  return mask;
}

/** The value source of a store that has a write mask. */
export function getStoreValueSrc(store: IntrinsicInstr): Src {
  return store.srcs[store.op === intrinsics.store_deref ? 1 : 0];
}

/** Whether `instr` must be kept even if its result is unused. */
export function hasSideEffects(instr: Instr): boolean {
  if (instr.kind === "intrinsic") return instr.op.purity === "effect" || (instr.attrs.access & Access.volatile) !== 0;
  return instr.kind === "jump" || instr.kind === "call";
}

/** Whether an intrinsic's result is independent of its position, so that it can be moved or merged. */
export function canReorder(instr: IntrinsicInstr): boolean {
  const { op, attrs } = instr;
  if (op.purity !== "ordered") return op.purity === "pure" && (attrs.access & Access.volatile) === 0;
  if (attrs.access & Access.volatile) return false;
  if (attrs.access & Access.reorderable) return true;
  if (op !== intrinsics.load_deref) return false;
  const deref = instr.srcs[0].def;
  return deref.kind === "deref" && READ_ONLY_MODES.includes(deref.mode);
}

export function isDerivative(op: IntrinsicOp): boolean {
  return op.index >= intrinsics.ddx.index && op.index <= intrinsics.ddy_coarse.index;
}

/** Whether `tex` computes its level of detail from neighboring lanes. */
export function hasImplicitDerivatives(tex: TexInstr): boolean {
  return tex.op === "tex" || tex.op === "txb" || tex.op === "lod";
}

/** The source of `tex` with the given `type`, if any. */
export function texSource(tex: TexInstr, type: TexSrcType): Src | undefined {
  const index = tex.attrs.srcTypes.indexOf(type);
  return index < 0 ? undefined : tex.srcs[index];
}

export function measureShader(shader: Shader): { instructions: number; loopsAndCalls: number } {
  let instructions = 0;
  let loopsAndCalls = 0;
  for (const impl of shader.functions) {
    for (let i = 0, blocks = impl.blocks; i < blocks.length; i++) {
      const block = blocks[i];
      if (block.next?.kind === "loop") loopsAndCalls++;
      for (let instr = block.first; instr !== null; instr = instr.next) {
        instructions++;
        if (instr.kind === "call") loopsAndCalls++;
      }
    }
  }
  return { instructions, loopsAndCalls };
}

/** The global variables, then each function's locals. */
export function listVariables(shader: Shader): readonly Variable[] {
  return shader.functions.reduce((list, impl) => list.concat(impl.locals), shader.variables);
}
