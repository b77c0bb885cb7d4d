/** Helpers for the passes that split or shrink temporaries: candidate selection and variable replacement. */

import type { PassContext } from "../../driver/pass.ts";
import { derefVariable, forEachDeref, removeDerefIfUnused } from "../../ir/deref.ts";
import type { DerefInstr, IntrinsicInstr } from "../../ir/instr.ts";
import { listVariables } from "../../ir/query.ts";
import type { Shader } from "../../ir/shader.ts";
import { getChildType, isScalarOrVector, type Type } from "../../ir/types.ts";
import { type Constant, Variable } from "../../ir/variable.ts";
import { findComplexVariables, formatVariableName } from "../complex-use.ts";

export interface ModeOptions {
  readonly modes: readonly ("function_temp" | "shader_temp")[];
}

export const TEMP_MODES: ModeOptions = { modes: ["function_temp", "shader_temp"] };

/** Returns the temporaries in `ctx.options.modes` that have no complex use and whose type `acceptsType` accepts. */
export function findCandidates(
  shader: Shader,
  ctx: PassContext<ModeOptions>,
  acceptsType: (type: Type) => boolean,
): Variable[] {
  const { modes } = ctx.options;
  const unknownMode = modes.find((mode) => !TEMP_MODES.modes.includes(mode));
  if (unknownMode !== undefined) throw new Error(`Invalid mode ${unknownMode}: expected function_temp or shader_temp`);

  const candidates: Variable[] = [];
  for (const variable of listVariables(shader)) {
    const { mode } = variable;
    if ((mode !== "function_temp" && mode !== "shader_temp") || !acceptsType(variable.type)) continue;
    if (modes.includes(mode)) candidates.push(variable);
    else ctx.reject(variable, `${formatVariableName(variable)} is a ${mode}, which is not among the modes`);
  }
  if (candidates.length === 0) return candidates;
  const complexVariables = findComplexVariables(shader.functions);
  return candidates.filter((variable) => {
    const reason = complexVariables.get(variable);
    return reason === undefined || ctx.reject(variable, reason);
  });
}

/** Returns the derefs of `variables`, parents first. Derefs that are not rooted at a variable are skipped. */
export function findDerefs(shader: Shader, variables: { has(variable: Variable): boolean }): DerefInstr[] {
  const derefs: DerefInstr[] = [];
  forEachDeref(shader, (deref) => {
    const variable = derefVariable(deref);
    if (variable !== null && variables.has(variable)) derefs.push(deref);
  });
  return derefs;
}

/** The loads, stores and copies through these derefs, each once. */
export function findAccesses(derefs: readonly DerefInstr[]): IntrinsicInstr[] {
  const accesses = new Set<IntrinsicInstr>();
  for (const deref of derefs) {
    for (let use = deref.firstUse; use !== null; use = use.nextUse) {
      if (use.user.kind === "intrinsic") accesses.add(use.user);
    }
  }
  return [...accesses];
}

/** The array and matrix types that enclose a scalar or vector, outermost first. Empty for any other type. */
export function getArrayLevels(type: Type): Type[] {
  const levels: Type[] = [];
  let inner = type;
  for (; inner.kind === "array" || inner.kind === "matrix"; inner = getChildType(inner, 0)) {
    if (inner.length === 0) return [];
    levels.push(inner);
  }
  return isScalarOrVector(inner) ? levels : [];
}

/** Field and element indices. A null step keeps that array level. */
export type MemberPath = readonly (number | null)[];
type VariablePart = { name: string; type: Type; path: MemberPath };

/** Creates a variable for the part of `original` that `part.path` selects. */
export function createSplitVariable(shader: Shader, original: Variable, part: VariablePart): Variable {
  const variable = new Variable(original.mode, part.type, part.name);
  variable.id = shader.nextId++;
  variable.origin = original.origin;
  variable.precision = original.precision;
  variable.initializer = original.initializer && selectConstant(original.initializer, part.path);
  return variable;
}

function selectConstant(constant: Constant, [step, ...rest]: MemberPath): Constant {
  if (step === undefined) return constant;
  if (step !== null) return selectConstant(constant.elements[step], rest);
  return { values: [], elements: constant.elements.map((element) => selectConstant(element, rest)) };
}

/**
 * Replaces each variable's declaration with its replacements, and deletes its dead derefs. A function keeps all its
 * metadata unless one of its locals or a global changed.
 */
export function replaceVariables(shader: Shader, replacements: ReadonlyMap<Variable, readonly Variable[]>): void {
  for (const deref of findDerefs(shader, replacements).reverse()) removeDerefIfUnused(deref);
  const isReplaced = (variable: Variable): boolean => replacements.has(variable);
  const replace = (variable: Variable): readonly Variable[] => replacements.get(variable) ?? [variable];
  const changesGlobal = shader.variables.some(isReplaced);
  shader.variables = shader.variables.flatMap(replace);
  for (const impl of shader.functions) {
    impl.untouched = !changesGlobal && !impl.locals.some(isReplaced);
    impl.locals = impl.locals.flatMap(replace);
  }
}
