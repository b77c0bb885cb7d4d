/**
 * Splits each level of a temporary array or matrix that is only ever indexed by constants.
 *
 *   vec4 v[3][8]; v[2][i]   =>   vec4 (v[0][*])[8], (v[1][*])[8], (v[2][*])[8]; (v[2][*])[i]
 */

import { CONTROL_FLOW } from "../../analysis/metadata.ts";
import type { PassContext } from "../../driver/pass.ts";
import { Builder } from "../../ir/builder.ts";
import { constantIndex, derefPath, derefVariable, getAccessDerefs, removeDerefIfUnused } from "../../ir/deref.ts";
import { removeInstr } from "../../ir/edit.ts";
import type { DerefInstr, IntrinsicInstr } from "../../ir/instr.ts";
import { intrinsics } from "../../ir/intrinsics.ts";
import type { Shader } from "../../ir/shader.ts";
import { getArrayType, getChildType, isScalarOrVector, type Type } from "../../ir/types.ts";
import type { Variable } from "../../ir/variable.ts";
import { formatVariableName } from "../complex-use.ts";
import { nirPass } from "../define.ts";
import { removeAccess } from "../lower-vars-to-ssa.ts";
import {
  createSplitVariable,
  findAccesses,
  findCandidates,
  findDerefs,
  getArrayLevels,
  type MemberPath,
  type ModeOptions,
  replaceVariables,
  TEMP_MODES,
} from "./temporaries.ts";

const MAX_SPLIT_VARIABLES = 4096;

interface SplitPlan {
  readonly levels: readonly Type[];
  /** By level. */
  readonly isSplit: boolean[];
  /** In row-major order of the split levels' indices. */
  readonly variables: Variable[];
}

type SplitPlans = Map<Variable | null, SplitPlan>;

export const splitArrayVars = nirPass<ModeOptions>({
  name: "split_array_vars",
  summary: "Splits the levels of a temporary array that only constants index into separate variables",
  options: TEMP_MODES,
  preserves: CONTROL_FLOW,
  run(shader, ctx) {
    const candidates = findCandidates(shader, ctx, (type) => getArrayLevels(type).length > 0);
    if (candidates.length === 0) return false;
    const plans = planSplits(shader, candidates, ctx);
    if (plans.size === 0) return false;

    for (const access of findAccesses(findDerefs(shader, plans))) {
      if (access.op === intrinsics.copy_deref) expandSplitLevels(access, plans);
    }
    for (const access of findAccesses(findDerefs(shader, plans))) redirectAccess(access, plans);
    const split = candidates.filter((variable) => plans.has(variable));
    replaceVariables(shader, new Map(split.map((variable) => [variable, plans.get(variable)?.variables ?? []])));
    return true;
  },
});

function planSplits(shader: Shader, candidates: readonly Variable[], ctx: PassContext): SplitPlans {
  const plans: SplitPlans = new Map();
  for (const variable of candidates) {
    const levels = getArrayLevels(variable.type);
    plans.set(variable, { levels, isSplit: levels.map(() => true), variables: [] });
  }
  for (const access of findAccesses(findDerefs(shader, plans))) {
    for (const deref of getAccessDerefs(access)) {
      const plan = plans.get(derefVariable(deref));
      if (plan === undefined) continue;
      const steps = derefPath(deref).slice(1, plan.levels.length + 1);
      for (const [level, step] of steps.entries()) {
        if (step.op === "array" && constantIndex(step) === null) plan.isSplit[level] = false;
      }
    }
  }

  for (const variable of candidates) {
    const plan = plans.get(variable) as SplitPlan;
    if (isWorthSplitting(variable, plan, ctx) && ctx.fire("split", variable))
      createSplitVariables(shader, variable, plan, []);
    else plans.delete(variable);
  }
  return plans;
}

function isWorthSplitting(variable: Variable, { levels, isSplit }: SplitPlan, ctx: PassContext): boolean {
  if (!isSplit.includes(true))
    return ctx.reject(variable, `every level of ${formatVariableName(variable)} is indexed at run time`);
  const count = levels.reduce((product, { length }, level) => (isSplit[level] ? product * length : product), 1);
  if (count <= MAX_SPLIT_VARIABLES) return true;
  return ctx.reject(variable, `${formatVariableName(variable)} would become ${count} variables`);
}

function createSplitVariables(shader: Shader, original: Variable, plan: SplitPlan, path: MemberPath): void {
  const { levels, isSplit, variables } = plan;
  if (path.length < levels.length) {
    const steps = isSplit[path.length] ? Array.from({ length: levels[path.length].length }).keys() : [null];
    for (const step of steps) createSplitVariables(shader, original, plan, [...path, step]);
    return;
  }

  let type = getChildType(levels[levels.length - 1], 0);
  for (let level = levels.length - 1; level >= 0; level--) {
    if (!isSplit[level])
      type = levels[level].kind === "matrix" ? levels[level] : getArrayType(type, levels[level].length);
  }
  const name = `(${original.name}${path.map((step) => `[${step ?? "*"}]`).join("")})`;
  variables.push(createSplitVariable(shader, original, { name, type, path }));
}

/** One side of a copy: an emitted deref and the remaining steps of its path. */
interface CopySide {
  readonly deref: DerefInstr;
  readonly rest: readonly DerefInstr[];
}

/** Turns a copy into copies of vectors, with a wildcard only at the levels that neither side splits. */
function expandSplitLevels(copy: IntrinsicInstr, plans: SplitPlans): void {
  const b = new Builder(copy.block.impl).at(copy);
  const isLevelSplit = ({ deref }: CopySide): boolean =>
    plans.get(derefVariable(deref))?.isSplit[derefPath(deref).length - 1] ?? false;

  function followToWildcard(deref: DerefInstr, rest: readonly DerefInstr[]): CopySide {
    if (rest.length === 0 || rest[0].op === "array_wildcard") return { deref, rest };
    return followToWildcard(b.derefFollower(deref, rest[0]), rest.slice(1));
  }

  function emitCopies(to: CopySide, from: CopySide): void {
    const descend = (step: (parent: DerefInstr) => DerefInstr): void => {
      const advance = ({ deref, rest }: CopySide): CopySide => followToWildcard(step(deref), rest.slice(1));
      emitCopies(advance(to), advance(from));
    };
    if (to.rest.length === 0 && isScalarOrVector(to.deref.type)) {
      b.copyDeref(to.deref, from.deref, copy.attrs.access, copy.attrs.srcAccess);
    } else if (isLevelSplit(to) || isLevelSplit(from)) {
      for (let index = 0; index < to.deref.type.length; index++) descend((parent) => b.derefArray(parent, index));
    } else {
      descend((parent) => b.derefArrayWildcard(parent));
    }
  }

  const addresses = getAccessDerefs(copy);
  const [to, from] = addresses.map(derefPath).map(([root, ...rest]) => followToWildcard(root, rest));
  emitCopies(to, from);
  removeInstr(copy);
  for (const deref of addresses) removeDerefIfUnused(deref);
}

function redirectAccess(access: IntrinsicInstr, plans: SplitPlans): void {
  const b = new Builder(access.block.impl).at(access);
  for (const [index, oldDeref] of getAccessDerefs(access).entries()) {
    const plan = plans.get(derefVariable(oldDeref));
    if (plan === undefined) continue;
    const deref = emitSplitDeref(b, oldDeref, plan);
    if (deref === null) {
      removeAccess(b, access);
      return;
    }
    access.srcs[index].set(deref);
  }
}

/** Null if a constant index is out of bounds. */
function emitSplitDeref(b: Builder, old: DerefInstr, { levels, isSplit, variables }: SplitPlan): DerefInstr | null {
  const steps = derefPath(old).slice(1);
  let variableIndex = 0;
  for (const [level, { length }] of levels.entries()) {
    const index = steps[level].op === "array" ? (constantIndex(steps[level]) ?? 0) : 0;
    if (index >= length) return null;
    if (isSplit[level]) variableIndex = variableIndex * length + index;
  }
  const unsplitSteps = steps.filter((_, level) => !isSplit[level]);
  return unsplitSteps.reduce((parent, step) => b.derefFollower(parent, step), b.derefVar(variables[variableIndex]));
}
