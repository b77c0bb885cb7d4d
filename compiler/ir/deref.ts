import { removeInstr } from "./edit.ts";
import { IrError } from "./errors.ts";
import type { Def, DerefInstr, Instr, IntrinsicInstr } from "./instr.ts";
import { intrinsics } from "./intrinsics.ts";
import { getElementStride } from "./layout.ts";
import { constantBits } from "./query.ts";
import type { Shader } from "./shader.ts";
import type { Variable } from "./variable.ts";

/** Returns source `index` of `instr`. Throws if it is not a deref. */
export function derefSource(instr: Instr, index = 0): DerefInstr {
  const def = instr.srcs[index].def;
  if (def.kind !== "deref") throw new IrError(`Expected source ${index} to be a deref, but it is a ${def.kind}`);
  return def;
}

/** The parent deref. Null for a variable deref, and for a cast of a value that is not a deref. */
export function derefParent(deref: DerefInstr): DerefInstr | null {
  if (deref.op === "var") return null;
  const parent = deref.srcs[0].def;
  return parent.kind === "deref" ? parent : null;
}

/** The variable at the root of a deref path, or null if the path contains a cast. */
export function derefVariable(def: Def): Variable | null {
  let deref = def;
  while (deref.kind === "deref" && deref.op !== "cast") {
    if (deref.op === "var") return deref.variable;
    deref = deref.srcs[0].def;
  }
  return null;
}

/** The derefs from the root variable or the nearest cast to `deref`. */
export function derefPath(deref: DerefInstr): DerefInstr[] {
  if (deref.op === "var") return [deref];
  const path: DerefInstr[] = [];
  for (let step: DerefInstr | null = deref; step !== null; step = step.op === "cast" ? null : derefParent(step)) {
    path.push(step);
  }
  return path.reverse();
}

/** The unsigned index of an array deref, or null if it is not constant. */
export function constantIndex(deref: DerefInstr): number | null {
  const bits = constantBits(deref.srcs[1].def);
  return bits === null ? null : Number(bits);
}

/** Whether the path of `deref` has a non-constant index. */
export function isIndirect(deref: DerefInstr): boolean {
  for (let step: DerefInstr | null = deref; step !== null; step = derefParent(step)) {
    if (step.srcs.length === 2 && constantIndex(step) === null) return true;
  }
  return false;
}

/** The byte stride of an array or ptr_as_array deref, or the pointer stride of a cast. 0 without explicit layout. */
export function getDerefStride(deref: DerefInstr): number {
  if (deref.op === "cast") return deref.attrs.ptrStride;
  const parent = derefParent(deref);
  if (parent === null || deref.op === "struct") return 0;
  return deref.op === "ptr_as_array" ? getDerefStride(parent) : getElementStride(parent.type);
}

/** Removes `deref` if it is unused, then any parents that become unused. Returns whether `deref` was removed. */
export function removeDerefIfUnused(deref: DerefInstr): boolean {
  let step: DerefInstr | null = deref;
  while (step !== null && step.firstUse === null && !step.removed) {
    const parent = derefParent(step);
    removeInstr(step);
    step = parent;
  }
  return step !== deref;
}

/** Calls `visit` on each deref of a shader, parents first. `visit` may remove the deref. */
export function forEachDeref(shader: Pick<Shader, "functions">, visit: (deref: DerefInstr) => void): void {
  for (const impl of shader.functions) {
    for (let i = 0, blocks = impl.blocks; i < blocks.length; i++) {
      const block = blocks[i];
      for (let instr = block.first; instr !== null; instr = instr.next) if (instr.kind === "deref") visit(instr);
    }
  }
}

/** A load's or store's deref, or a copy's destination and source. */
export function getAccessDerefs(access: IntrinsicInstr): DerefInstr[] {
  return access.op === intrinsics.copy_deref ? [derefSource(access, 0), derefSource(access, 1)] : [derefSource(access)];
}
