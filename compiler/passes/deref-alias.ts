/** Alias analysis: whether two derefs can overlap, and which memory an instruction may write. */
import { constantIndex, derefPath, derefSource, derefVariable } from "../ir/deref.ts";
import type { DerefInstr, Instr } from "../ir/instr.ts";
import { intrinsics } from "../ir/intrinsics.ts";
import type { Shader } from "../ir/shader.ts";
import { stripArrays } from "../ir/types.ts";
import { Access, type Variable, type VariableMode } from "../ir/variable.ts";

/** The result of comparing two derefs. "contains" means that the first covers all of the second. */
export type Overlap = "equal" | "contains" | "maybe" | "disjoint";

/** An alias class: one variable, all buffers (any two may alias), or all shared blocks. */
export type Storage = Variable | "buffers" | "shared blocks";

/** A deref with its precomputed path and alias class. */
export interface Address {
  readonly deref: DerefInstr;
  readonly path: readonly DerefInstr[];
  readonly storage: Storage;
}

/** Limits the accesses tracked per alias class. Alias queries would otherwise be quadratic in an array's stores. */
export const MAX_TRACKED_ACCESSES = 64;

const WRITABLE_MODES: VariableMode[] = ["function_temp", "shader_temp", "shader_out", "ssbo", "shared", "global"];

export function isWritable(mode: VariableMode): boolean {
  return mode === "generic" || WRITABLE_MODES.includes(mode);
}

/** Whether a shader declares anything that a deref can write. Lowered variables have no derefs left. */
export function hasWritableVariables({ variables, functions }: Shader): boolean {
  if (functions.some((impl) => impl.locals.length > 0)) return true;
  return variables.some(({ mode, driverLocation }) => driverLocation < 0 && isWritable(mode));
}

/** Returns null if the path contains a cast or pointer arithmetic, since such a deref may alias anything. */
export function getAddress(deref: DerefInstr): Address | null {
  const variable = derefVariable(deref);
  if (variable === null) return null;
  const path = derefPath(deref);
  if (path.some((step) => step.op === "ptr_as_array")) return null;
  if (variable.mode === "ssbo" || variable.mode === "global") return { deref, path, storage: "buffers" };
  const isSharedBlock = variable.mode === "shared" && stripArrays(variable.type).isBlock;
  return { deref, path, storage: isSharedBlock ? "shared blocks" : variable };
}

/** Whether `storage` is visible only to the current invocation. */
export function isPrivate(storage: Storage): boolean {
  return typeof storage !== "string" && (storage.mode === "function_temp" || storage.mode === "shader_temp");
}

/** Whether an access is volatile or coherent, and so must not be forwarded or removed. */
export function isVolatile({ path }: Address, access: number): boolean {
  return ((access | (path[0].variable?.access ?? 0)) & (Access.volatile | Access.coherent)) !== 0;
}

/** Compares two addresses of the same alias class. */
export function compareAddresses({ path: first, storage }: Address, { path: second }: Address): Overlap {
  const [{ variable }, { variable: other }] = [first[0], second[0]];
  const isRestricted = (((variable?.access ?? 0) | (other?.access ?? 0)) & Access.restrict) !== 0;
  if (variable !== other) return isRestricted ? "disjoint" : "maybe";

  let isContained = first.length <= second.length;
  let isEqual = first.length === second.length;
  for (let depth = 1; depth < first.length && depth < second.length; depth++) {
    const [a, b] = [first[depth], second[depth]];
    if (a.op === "struct") {
      if (a.field !== b.field) return "disjoint";
    } else if (a.op === "array_wildcard" || b.op === "array_wildcard") {
      isEqual &&= a.op === b.op;
      isContained &&= a.op === "array_wildcard";
    } else if (a.srcs[1].def !== b.srcs[1].def) {
      const [i, j] = [constantIndex(a), constantIndex(b)];
      // Two elements of an array of blocks can be bound to one buffer.
      if (storage === "buffers" && stripArrays(a.type).isBlock && (i === null || i !== j)) return "maybe";
      if (i === null || j === null) isContained = false;
      else if (i !== j) return "disjoint";
    }
  }
  return !isContained ? "maybe" : isEqual ? "equal" : "contains";
}

/**
 * The memory that `instr` may write: a deref, all that is "visible" to other invocations or stages, or "everything".
 */
export function getWrittenMemory(instr: Instr): DerefInstr | "visible" | "everything" | null {
  if (instr.kind === "call") return "everything";
  if (instr.kind !== "intrinsic" || instr.op.purity !== "effect") return null;
  switch (instr.op) {
    case intrinsics.store_deref:
    case intrinsics.copy_deref:
    case intrinsics.deref_atomic:
    case intrinsics.deref_atomic_swap:
      return derefSource(instr);
    case intrinsics.store_reg:
      return null;
    default:
      return instr.op === intrinsics.memcpy_deref || instr.op.unknown ? "everything" : "visible";
  }
}
