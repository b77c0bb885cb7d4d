/** Splits copy_deref into copies of scalars and vectors, or lowers it to loads and stores. */

import { CONTROL_FLOW } from "../analysis/metadata.ts";
import type { Builder } from "../ir/builder.ts";
import type { Loop } from "../ir/control-flow.ts";
import { derefPath, derefSource, removeDerefIfUnused } from "../ir/deref.ts";
import { addPhiSource, removeInstr } from "../ir/edit.ts";
import type { Def, DerefInstr, IntrinsicInstr } from "../ir/instr.ts";
import { intrinsics } from "../ir/intrinsics.ts";
import { type BitSize, countLeaves, isOpaque, isScalarOrVector, sumOverLeaves, type Type } from "../ir/types.ts";
import { nirPass, rewriteOps } from "./define.ts";

/** A copy of more scalars and vectors than this becomes loops. */
const MAX_UNROLLED_LEAVES = 256;
/** Within a large copy, an array with at most this many leaves is still unrolled. */
const MAX_UNROLLED_ARRAY_LEAVES = 8;

export const splitVarCopies = nirPass({
  name: "split_var_copies",
  summary: "Splits a copy of a struct, array or matrix into copies of vectors, with wildcards for array levels",
  preserves: CONTROL_FLOW,
  idempotent: true,
  run: (shader, ctx) =>
    rewriteOps(shader, ctx, [intrinsics.copy_deref], (b, copy) => {
      if (isLeaf(derefSource(copy))) return false;
      if (isLargeCopy(copy)) return ctx.reject(copy, "the copy is large enough to become a loop");
      if (!ctx.fire("split", copy)) return false;
      expandCopy(b, copy, "wildcards");
      return true;
    }),
});

export const lowerVarCopies = nirPass({
  name: "lower_var_copies",
  summary: "Turns copies into loads and stores, in loops if they are large",
  essential: true,
  idempotent: true,
  run: (shader, ctx) =>
    rewriteOps(shader, ctx, [intrinsics.copy_deref], (b, copy) => {
      if (!ctx.fire("lower", copy)) return false;
      expandCopy(b, copy, "accesses");
      return true;
    }),
});

function isLeaf({ type }: DerefInstr): boolean {
  return isScalarOrVector(type) || isOpaque(type);
}

/** Opaque values cannot be indexed at run time on every target, so they never count as large. */
export function isLargeType(type: Type, count = 1): boolean {
  return count * countLeaves(type) > MAX_UNROLLED_LEAVES && sumOverLeaves(type, (leaf) => Number(isOpaque(leaf))) === 0;
}

/** Inputs and outputs are limited by their slots, and a run-time index into them would be unrolled again. */
export function isLargeCopy(copy: IntrinsicInstr): boolean {
  const operands = [derefSource(copy, 0), derefSource(copy, 1)];
  if (operands.some(({ mode }) => mode === "shader_in" || mode === "shader_out")) return false;
  return isLargeType(operands[0].type, countWildcardElements(derefPath(operands[0])));
}

function countWildcardElements(steps: readonly DerefInstr[]): number {
  const wildcards = steps.filter((step) => step.op === "array_wildcard");
  return wildcards.reduce((count, step) => count * derefSource(step).type.length, 1);
}

/** Calls `emitBody` in a loop over the indices below `length`. */
export function emitCountedLoop(b: Builder, length: Def | number, bitSize: BitSize, body: (index: Def) => void): Loop {
  const zero = b.immInt(0, bitSize);
  const loop = b.pushLoop();
  const index = b.phi(1, bitSize);
  b.breakIf(b.uge(index, typeof length === "number" ? b.immInt(length, bitSize) : length));
  body(index);
  const nextIndex = b.iaddImm(index, 1);
  b.popLoop();
  addPhiSource(index, loop.prev, zero);
  addPhiSource(index, loop.body.last, nextIndex);
  return loop;
}

/**
 * Replaces a copy by wildcard copies of its leaves, or by a load and a store of each. The accesses of a large copy
 * are in loops, which changes the control flow.
 */
export function expandCopy(b: Builder, copy: IntrinsicInstr, form: "wildcards" | "accesses"): void {
  const { access, srcAccess } = copy.attrs;
  const isLarge = isLargeCopy(copy);

  function forEachElement(array: DerefInstr, leafCount: number, body: (index: Def | number) => void): void {
    const { length } = array.type;
    if (isLarge && length > 1 && leafCount > MAX_UNROLLED_ARRAY_LEAVES)
      emitCountedLoop(b, length, array.bitSize, body).unroll = "never";
    else for (let i = 0; i < length; i++) body(i);
  }

  function copyValue(to: DerefInstr, from: DerefInstr): void {
    if (isLeaf(to)) {
      if (form === "wildcards") b.copyDeref(to, from, access, srcAccess);
      else b.storeDeref(to, b.loadDeref(from, srcAccess), 0xffff, access);
    } else if (form === "wildcards" && to.type.kind !== "struct") {
      copyValue(b.derefArrayWildcard(to), b.derefArrayWildcard(from));
    } else if (to.type.kind === "array") {
      forEachElement(to, countLeaves(to.type), (i) => copyValue(b.derefArray(to, i), b.derefArray(from, i)));
    } else {
      for (let i = 0; i < to.type.length; i++) copyValue(b.derefMember(to, i), b.derefMember(from, i));
    }
  }

  /** Each argument is an emitted deref, followed by the remaining steps of its path. */
  function copyPaths(toPath: DerefInstr[], fromPath: DerefInstr[]): void {
    const [to, ...toRest] = followToWildcard(b, toPath);
    const [from, ...fromRest] = followToWildcard(b, fromPath);
    if (toRest.length === 0) copyValue(to, from);
    else {
      forEachElement(to, countWildcardElements(toRest) * countLeaves(destination.type), (i) =>
        copyPaths([b.derefArray(to, i), ...toRest.slice(1)], [b.derefArray(from, i), ...fromRest.slice(1)]),
      );
    }
  }

  const destination = derefSource(copy, 0);
  const source = derefSource(copy, 1);
  if (form === "wildcards") copyValue(destination, source);
  else copyPaths(derefPath(destination), derefPath(source));
  removeInstr(copy);
  removeDerefIfUnused(destination);
  removeDerefIfUnused(source);
}

function followToWildcard(b: Builder, path: readonly DerefInstr[]): DerefInstr[] {
  let deref = path[0];
  let i = 1;
  for (; i < path.length && path[i].op !== "array_wildcard"; i++) {
    deref = path[i].srcs[0].def === deref ? path[i] : b.derefFollower(deref, path[i]);
  }
  return [deref, ...path.slice(i)];
}
