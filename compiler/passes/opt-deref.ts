/**
 * Removes redundant casts and pointer arithmetic, so that deref paths start at their variables.
 *
 *   (S *)&s   =>   &s          (float *)&s   =>   &s.first          (&a[i])[j]   =>   &a[i + j]
 */
import { CONTROL_FLOW } from "../analysis/metadata.ts";
import type { PassContext } from "../driver/pass.ts";
import { type Attributes, attributes } from "../ir/attributes.ts";
import type { Builder } from "../ir/builder.ts";
import { constantIndex, derefParent, derefSource, getDerefStride, removeDerefIfUnused } from "../ir/deref.ts";
import { replaceInstr } from "../ir/edit.ts";
import type { DerefInstr } from "../ir/instr.ts";
import { intrinsics } from "../ir/intrinsics.ts";
import { getElementStride } from "../ir/layout.ts";
import type { Src } from "../ir/src.ts";
import { getChildType, type Type } from "../ir/types.ts";
import { nirPass, rewriteInstrs } from "./define.ts";
import { byteLayout } from "./deref-offset.ts";

export const optDeref = nirPass({
  name: "opt_deref",
  summary: "Removes redundant casts and pointer arithmetic",
  parts: {
    restrict_mode: "Narrows a generic pointer to the mode of its parent deref",
    cast_of_cast: "Skips a cast that is only cast again",
    alignment: "Drops a cast's alignment where its parent already has it",
    trivial_cast: "Removes a cast to the parent's type",
    first_member: "Turns a cast to the type of a first field or element into a path to it",
    ptr_as_array: "Removes a ptr_as_array with index 0, and merges any other into the parent's array index",
  },
  preserves: CONTROL_FLOW,
  run: (shader, ctx) =>
    rewriteInstrs(shader, ctx, "deref", (b, deref) => {
      const restricted = deref.mode === "generic" && restrictMode(deref, ctx);
      if (deref.op === "cast") return simplifyCast(b, deref, ctx) || restricted;
      return (deref.op === "ptr_as_array" && simplifyPtrAsArray(b, deref, ctx)) || restricted;
    }),
});

function restrictMode(deref: DerefInstr, ctx: PassContext): boolean {
  const mode = derefParent(deref)?.mode ?? "generic";
  // Only a cast's mode may differ from its parent's, so other derefs are updated without a `ctx.fire` check.
  if (mode === "generic" || (deref.op === "cast" && !ctx.fire("restrict_mode", deref))) return false;
  deref.mode = mode;
  return true;
}

function simplifyCast(b: Builder, cast: DerefInstr, ctx: PassContext): boolean {
  const parent = derefParent(cast);
  if (parent === null || parent.mode !== cast.mode) return false;
  if (parent.op === "cast" && parent.attrs.alignMul === 0 && ctx.fire("cast_of_cast", cast)) {
    cast.srcs[0].set(parent.srcs[0].def);
    removeDerefIfUnused(parent);
    simplifyCast(b, cast, ctx);
    return true;
  }
  if (cast.attrs.alignMul === 0) return removeCast(b, cast, parent, ctx);
  if (!guaranteesAlignment(parent, cast.attrs))
    return ctx.reject(cast, "the cast has an alignment that its parent lacks");
  if (!ctx.fire("alignment", cast)) return false;
  cast.attrs = attributes({ alignMul: 0, alignOffset: 0 }, cast.attrs);
  removeCast(b, cast, parent, ctx);
  return true;
}

/** A variable can be allocated at any alignment that its accesses need, so it satisfies every `alignMul`. */
function guaranteesAlignment(deref: DerefInstr, { alignMul, alignOffset }: Attributes): boolean {
  let offset = 0;
  for (let step: DerefInstr | null = deref; step !== null; step = derefParent(step)) {
    if (step.op === "var" || (step.op === "cast" && step.attrs.alignMul >= alignMul)) {
      return ((offset + step.attrs.alignOffset) & (alignMul - 1)) === alignOffset;
    }
    if (step.op === "cast") continue;
    const stride = byteLayout(step, derefSource(step).type);
    const index = step.op === "struct" ? 1 : step.op === "array_wildcard" ? null : constantIndex(step);
    if (stride < 0 || (index === null && stride % alignMul !== 0)) return false;
    offset += Math.imul(index ?? 0, stride);
  }
  return false;
}

function removeCast(b: Builder, cast: DerefInstr, parent: DerefInstr, ctx: PassContext): boolean {
  const levels = findLeadingLevels(parent.type, cast.type);
  if (levels === null) return ctx.reject(cast, `a ${parent.type.name} does not start with a ${cast.type.name}`);
  // A ptr_as_array takes its stride from the cast, so the replacement deref must have the same stride.
  const inner = levels.at(-1);
  const stride = inner === undefined ? getDerefStride(parent) : inner.kind === "struct" ? 0 : getElementStride(inner);
  const canRewriteUse = ({ user }: Src): boolean => {
    if (user.kind === "deref" && user.op === "ptr_as_array") return stride > 0 && stride === cast.attrs.ptrStride;
    // A cast or memcpy may access bytes past the first member, so it must keep referring to the whole aggregate.
    const readsBytes = user.kind !== "if" && (user.op === "cast" || user.op === intrinsics.memcpy_deref);
    return inner === undefined || !readsBytes;
  };
  const uses = cast.uses.filter(canRewriteUse);
  if (uses.length === 0 || !ctx.fire(inner === undefined ? "trivial_cast" : "first_member", cast)) return false;

  const replacement = levels.reduce((deref) => b.derefMember(deref, 0), parent);
  for (const use of uses) use.set(replacement);
  removeDerefIfUnused(cast);
  return true;
}

/**
 * The nested aggregates from `outer` down to a member of type `target` at offset 0. Null if there is no such member.
 */
function findLeadingLevels(outer: Type, target: Type): Type[] | null {
  const levels: Type[] = [];
  for (let type = outer; type !== target; type = getChildType(type, 0)) {
    const startsWithField = type.kind === "struct" && type.length > 0 && type.fields[0].offset <= 0;
    if (!startsWithField && type.kind !== "array") return null;
    levels.push(type);
  }
  return levels;
}

function simplifyPtrAsArray(b: Builder, step: DerefInstr, ctx: PassContext): boolean {
  const parent = derefSource(step);
  if (constantIndex(step) === 0) {
    if (!ctx.fire("ptr_as_array", step)) return false;
    replaceInstr(step, parent);
    return true;
  }

  if (parent.op !== "array" && parent.op !== "ptr_as_array") return false;
  if (!ctx.fire("ptr_as_array", step)) return false;
  const index = b.iadd(parent.srcs[1].def, step.srcs[1].def);
  const base = derefSource(parent);
  replaceInstr(step, parent.op === "array" ? b.derefArray(base, index) : b.derefPtrAsArray(base, index));
  removeDerefIfUnused(parent);
  return true;
}
