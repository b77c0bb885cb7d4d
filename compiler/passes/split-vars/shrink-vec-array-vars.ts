/**
 * Shrinks a temporary array of vectors to the elements and components that are both written and read.
 *
 *   vec4 v[8]; v[0..2] = ...; use(v[i].xz)   =>   vec2 v[3]
 *
 * Variables linked by a copy are shrunk identically, so that both sides of the copy keep the same type.
 */

import { CONTROL_FLOW } from "../../analysis/metadata.ts";
import type { PassContext } from "../../driver/pass.ts";
import { attributes } from "../../ir/attributes.ts";
import { Builder } from "../../ir/builder.ts";
import { constantIndex, derefParent, derefPath, derefSource, derefVariable, getAccessDerefs } from "../../ir/deref.ts";
import { removeInstr, replaceInstr } from "../../ir/edit.ts";
import type { DerefInstr, IntrinsicInstr } from "../../ir/instr.ts";
import { intrinsics } from "../../ir/intrinsics.ts";
import { getArrayType, getChildType, getMatrixType, getVectorType, type Type } from "../../ir/types.ts";
import type { Variable } from "../../ir/variable.ts";
import { formatVariableName } from "../complex-use.ts";
import { nirPass } from "../define.ts";
import { removeAccess } from "../lower-vars-to-ssa.ts";
import {
  findAccesses,
  findCandidates,
  findDerefs,
  getArrayLevels,
  type ModeOptions,
  replaceVariables,
  TEMP_MODES,
} from "./temporaries.ts";
import { type Usage, UsageAnalysis } from "./vec-array-usage.ts";

export const shrinkVecArrayVars = nirPass<ModeOptions>({
  name: "shrink_vec_array_vars",
  summary: "Drops the elements and components of a temporary array that are not both written and read",
  options: TEMP_MODES,
  preserves: CONTROL_FLOW,
  run(shader, ctx) {
    const candidates = findCandidates(shader, ctx, (type) => getArrayLevels(type).length > 0).filter(
      (variable) =>
        variable.initializer === null || ctx.reject(variable, `${formatVariableName(variable)} has an initializer`),
    );
    if (candidates.length === 0) return false;

    const analysis = new UsageAnalysis(candidates, findAccesses(findDerefs(shader, new Set(candidates))));
    const shrunkUsages = new Map<Variable, Usage>();
    for (const group of analysis.findLinkedGroups()) {
      if (!shouldShrink(group, ctx)) continue;
      for (const usage of group) shrunkUsages.set(usage.variable, usage);
    }
    if (shrunkUsages.size === 0) return false;

    const derefs = findDerefs(shader, shrunkUsages);
    for (const usage of shrunkUsages.values()) usage.variable.type = getShrunkType(usage);
    for (const deref of derefs) deref.type = deref.variable?.type ?? getChildType(derefSource(deref).type, 0);
    for (const access of findAccesses(derefs)) rewriteAccess(access, shrunkUsages);
    const getReplacements = ({ variable, kept }: Usage): Variable[] => (kept.length > 0 ? [variable] : []);
    replaceVariables(shader, new Map([...shrunkUsages].map(([variable, usage]) => [variable, getReplacements(usage)])));
    return true;
  },
});

/** Decides for a whole group, since variables linked by copies must change together. */
function shouldShrink(group: readonly Usage[], ctx: PassContext): boolean {
  const shrinkable = group.find(
    ({ kept, leaf, levels }) => kept.length < leaf.components || levels.some(({ size, type }) => size < type.length),
  );
  if (shrinkable !== undefined) return ctx.fire("shrink", shrinkable.variable);
  for (const { variable, pinReason } of group) {
    ctx.reject(variable, `${formatVariableName(variable)} ${pinReason ?? "is written and read in full"}`);
  }
  return false;
}

function getShrunkType({ kept, leaf, levels }: Usage): Type {
  let type = getVectorType(leaf.base, Math.max(1, kept.length));
  for (const { size, type: level } of levels.toReversed()) {
    const staysMatrix = level.kind === "matrix" && size > 1 && kept.length > 1;
    type = staysMatrix ? getMatrixType(leaf.base, size, kept.length) : getArrayType(type, size);
  }
  return type;
}

function rewriteAccess(access: IntrinsicInstr, shrunkUsages: ReadonlyMap<Variable | null, Usage>): void {
  const b = new Builder(access.block.impl).at(access);
  const address = derefSource(access);
  if (getAccessDerefs(access).some((deref) => isRemoved(deref, shrunkUsages.get(derefVariable(deref))))) {
    removeAccess(b, access);
    return;
  }

  const usage = shrunkUsages.get(derefVariable(address));
  if (access.op === intrinsics.copy_deref || usage === undefined || usage.kept.length === usage.leaf.components) return;
  if (access.op === intrinsics.load_deref) narrowLoad(b, access, usage.kept);
  else narrowStore(b, access, usage.kept);
}

function isRemoved(deref: DerefInstr, usage: Usage | undefined): boolean {
  if (usage === undefined) return false;
  const isOutOfBounds = (step: DerefInstr): boolean =>
    step.op === "array" && (constantIndex(step) ?? 0) >= (derefParent(step)?.type.length ?? 0);
  return usage.kept.length === 0 || derefPath(deref).some(isOutOfBounds);
}

function narrowLoad(b: Builder, load: IntrinsicInstr, kept: readonly number[]): void {
  const narrowedLoad = b.loadDeref(derefSource(load), load.attrs.access);
  const undef = b.undef(1, load.bitSize);
  const scalars = Array.from({ length: load.numComponents }, (_, component) =>
    kept.includes(component) ? { def: narrowedLoad, component: kept.indexOf(component) } : { def: undef, component: 0 },
  );
  replaceInstr(load, b.vecScalars(scalars));
}

function narrowStore(b: Builder, store: IntrinsicInstr, kept: readonly number[]): void {
  const writeMask = kept.reduce((mask, from, to) => mask | (((store.attrs.writeMask >> from) & 1) << to), 0);
  if (writeMask === 0) {
    removeInstr(store);
    return;
  }
  store.srcs[1].set(b.swizzle(store.srcs[1].def, kept));
  store.attrs = attributes({ writeMask }, store.attrs);
}
