/**
 * Deletes a memcpy, or replaces it with a load and a store or a copy_deref, which the variable passes can optimize.
 *
 *   memcpy (uint8_t *)&item, (uint8_t *)p, 32    =>    copy_deref &item, (Item *)p
 *
 * The cast is applied to the non-temporary operand, since a temporary with a cast cannot be promoted to SSA.
 */
import { CONTROL_FLOW } from "../analysis/metadata.ts";
import type { PassContext } from "../driver/pass.ts";
import { Builder } from "../ir/builder.ts";
import { derefParent, derefSource, derefVariable, removeDerefIfUnused } from "../ir/deref.ts";
import { removeInstr } from "../ir/edit.ts";
import type { DerefInstr, IntrinsicInstr } from "../ir/instr.ts";
import { intrinsics } from "../ir/intrinsics.ts";
import { getExplicitSize, hasExplicitLayout } from "../ir/layout.ts";
import { constantBits } from "../ir/query.ts";
import type { FunctionImpl } from "../ir/shader.ts";
import { getChildType, isScalarOrVector, type Type, types } from "../ir/types.ts";
import type { Variable } from "../ir/variable.ts";
import { findComplexVariables, formatVariableName } from "./complex-use.ts";
import { forEachFunction, nirPass } from "./define.ts";

export const optMemcpy = nirPass({
  name: "opt_memcpy",
  summary: "Turns a memcpy of a whole value into a copy, or into a load and a store",
  parts: {
    cast: "Removes a redundant cast of an operand",
    self_copy: "Deletes a memcpy of a deref to itself",
    empty: "Deletes a memcpy of no bytes",
    vector: "Loads and stores a scalar or vector of exactly the size",
    same_type: "Copies between two values of one tightly packed type",
    packed_destination: "Copies into a tightly packed temporary, casting the source",
    function_temp: "Copies into a whole temporary whose padding is unobservable, casting the source",
    packed_source: "Copies from a tightly packed temporary, casting the destination",
  },
  preserves: CONTROL_FLOW,
  run: (shader, ctx) => forEachFunction(shader, (impl) => optimizeFunction(impl, ctx)),
});

function optimizeFunction(impl: FunctionImpl, ctx: PassContext): boolean {
  let complex: Map<Variable, string> | null = null;
  let progress = false;
  for (const block of impl.blocks) {
    for (let instr = block.first; instr !== null; instr = instr.next) {
      if (instr.kind !== "intrinsic" || instr.op !== intrinsics.memcpy_deref) continue;
      // Computed once, before any cast is removed. A variable that loses its complex uses is handled in the next run.
      complex ??= findComplexVariables([impl], true);
      while (stripCast(instr, 0, ctx) || stripCast(instr, 1, ctx)) progress = true;
      if (replaceMemcpy(instr, complex, ctx)) progress = true;
    }
  }
  return progress;
}

/** The size of a memcpy, if it is constant. */
export function getMemcpySize(memcpy: IntrinsicInstr): number | null {
  const bits = constantBits(memcpy.srcs[2].def);
  return bits === null ? null : Number(bits);
}

function stripCast(memcpy: IntrinsicInstr, operand: number, ctx: PassContext): boolean {
  const cast = derefSource(memcpy, operand);
  const parent = cast.op === "cast" ? derefParent(cast) : null;
  if (parent === null) return false;
  if (cast.attrs.alignMul > 0) return ctx.reject(cast, "the cast has an alignment");
  const isToBytes = cast.type === types.int8 || cast.type === types.uint8;
  if (!isToBytes && !fitsInBytes(parent.type, getMemcpySize(memcpy))) {
    return ctx.reject(cast, `the memcpy is not known to cover the whole parent ${parent.type.name}`);
  }
  if (!ctx.fire("cast", memcpy)) return false;
  memcpy.srcs[operand].set(parent);
  removeDerefIfUnused(cast);
  return true;
}

function replaceMemcpy(memcpy: IntrinsicInstr, complex: ReadonlyMap<Variable, string>, ctx: PassContext): boolean {
  const destination = derefSource(memcpy, 0);
  const source = derefSource(memcpy, 1);
  const size = getMemcpySize(memcpy);
  const { access, srcAccess } = memcpy.attrs;
  const b = new Builder(memcpy.block.impl).at(memcpy);
  const tryFire = (part: string, condition: boolean): boolean => condition && ctx.fire(part, memcpy);
  const castTo = (pointer: DerefInstr, { type }: DerefInstr): DerefInstr => b.derefCast(pointer, pointer.mode, type);
  const isPacked = ({ type }: DerefInstr): boolean => getPackedSize(type) === size;
  const isVector = (deref: DerefInstr): boolean => isScalarOrVector(deref.type) && isPacked(deref);
  const isPackedTemporary = (deref: DerefInstr): boolean => deref.mode === "function_temp" && isPacked(deref);

  if (tryFire("self_copy", destination === source) || tryFire("empty", size === 0)) {
    removeInstr(memcpy);
    return true;
  }
  if (size === null) return ctx.reject(memcpy, "the size is not constant");

  const rejection = checkCopyDestination(destination, size, complex);
  if (tryFire("vector", isVector(destination) && isVector(source))) {
    const value = b.bitcastVector(b.loadDeref(source, srcAccess), destination.type.bitSize);
    b.storeDeref(destination, value, 0xffff, access);
  } else if (tryFire("same_type", destination.type === source.type && isPacked(source))) {
    b.copyDeref(destination, source, access, srcAccess);
  } else if (
    tryFire("packed_destination", isPackedTemporary(destination)) ||
    tryFire("function_temp", rejection === null)
  ) {
    b.copyDeref(destination, castTo(source, destination), access, srcAccess);
  } else if (tryFire("packed_source", isPackedTemporary(source))) {
    b.copyDeref(castTo(destination, source), source, access, srcAccess);
  } else {
    return rejection !== null && ctx.reject(memcpy, rejection);
  }
  removeInstr(memcpy);
  return true;
}

/**
 * Returns why `deref` cannot be the destination of a copy_deref, or null. A copy skips padding, which must be unread.
 */
function checkCopyDestination(deref: DerefInstr, size: number, complex: ReadonlyMap<Variable, string>): string | null {
  const variable = derefVariable(deref);
  if (deref.mode !== "function_temp")
    return `the destination is ${deref.mode} memory, and neither operand is a packed temporary`;
  if (variable === null || deref.op !== "var") return "the destination is neither tightly packed nor a whole variable";
  if (!hasExplicitLayout(variable.type)) return `${formatVariableName(variable)} has no explicit layout`;
  if (!fitsInBytes(variable.type, size))
    return `the memcpy writes only ${size} bytes of ${formatVariableName(variable)}`;
  return complex.get(variable) ?? null;
}

function fitsInBytes(type: Type, size: number | null): boolean {
  return size !== null && hasExplicitLayout(type) && getExplicitSize(type) <= size;
}

/** The size of `type` if it has no padding, otherwise null. */
function getPackedSize(type: Type): number | null {
  if (isScalarOrVector(type)) return type.base === "bool" || type.stride > 0 ? null : getExplicitSize(type);
  if (type.kind === "array" || type.kind === "matrix") {
    const isGapless = type.length > 0 && type.stride > 0 && getPackedSize(getChildType(type, 0)) === type.stride;
    return isGapless ? type.stride * type.length : null;
  }
  if (type.kind !== "struct") return null;
  let end = 0;
  for (const field of type.fields) {
    const size = field.offset === end ? getPackedSize(field.type) : null;
    if (size === null) return null;
    end += size;
  }
  return end;
}
