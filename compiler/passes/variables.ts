/** Passes on variable declarations: initializer lowering, localization of globals, and dead variable removal. */

import { CONTROL_FLOW } from "../analysis/metadata.ts";
import { Builder } from "../ir/builder.ts";
import { beforeCfList } from "../ir/cursor.ts";
import { derefParent, derefSource, derefVariable, forEachDeref, removeDerefIfUnused } from "../ir/deref.ts";
import { removeInstr } from "../ir/edit.ts";
import type { DerefInstr, Instr } from "../ir/instr.ts";
import { intrinsics } from "../ir/intrinsics.ts";
import { listVariables } from "../ir/query.ts";
import type { FunctionImpl, Shader } from "../ir/shader.ts";
import { SideTable } from "../ir/side-table.ts";
import { isScalarOrVector } from "../ir/types.ts";
import type { Constant, Variable, VariableMode } from "../ir/variable.ts";
import { nirPass } from "./define.ts";

/** Updates the derefs' modes after their variables' modes changed. */
function fixDerefModes(shader: Shader): void {
  forEachDeref(shader, (deref) => {
    const parent = derefParent(deref);
    const keepsMode = deref.op === "cast" && deref.mode !== "shader_temp";
    if (!keepsMode) deref.mode = deref.variable?.mode ?? parent?.mode ?? deref.mode;
  });
}

export const lowerVariableInitializers = nirPass({
  name: "lower_variable_initializers",
  summary: "Turns the initializers of temporaries and outputs into stores at the top of their function",
  preserves: CONTROL_FLOW,
  essential: true,
  idempotent: true,
  run(shader, ctx) {
    const globals = shader.variables.filter(({ mode }) => mode === "shader_temp" || mode === "shader_out");
    let progress = false;
    for (const impl of shader.functions) {
      let b: Builder | null = null;
      for (const variable of impl.isEntry ? [...globals, ...impl.locals] : impl.locals) {
        if (variable.initializer === null || !ctx.fire("initializer", variable)) continue;
        b ??= createEntryBuilder(impl);
        b.origin = variable.origin;
        storeConstant(b, b.derefVar(variable), variable.initializer);
        variable.initializer = null;
        progress = true;
      }
    }
    return progress;
  },
});

export function createEntryBuilder(impl: FunctionImpl): Builder {
  const b = new Builder(impl);
  b.cursor = beforeCfList(impl.body);
  return b;
}

function storeConstant(b: Builder, deref: DerefInstr, constant: Constant): void {
  if (isScalarOrVector(deref.type)) b.storeDeref(deref, b.immBits(constant.values, deref.type.bitSize));
  else
    for (const [index, element] of constant.elements.entries()) storeConstant(b, b.derefMember(deref, index), element);
}

export const lowerGlobalVarsToLocal = nirPass({
  name: "lower_global_vars_to_local",
  summary: "Turns global temporaries that only the entry point uses into its locals",
  preserves: CONTROL_FLOW,
  essential: true,
  idempotent: true,
  run(shader, ctx) {
    const globals = shader.variables.filter((variable) => variable.mode === "shader_temp");
    if (globals.length === 0) return false;
    const usedElsewhere = new Set<Variable | null>();
    if (shader.functions.length > 1) {
      forEachDeref(shader, (deref) => deref.block.impl.isEntry || usedElsewhere.add(deref.variable));
    }
    const localized = globals.filter((variable) => !usedElsewhere.has(variable) && ctx.fire("localise", variable));
    if (localized.length === 0) return false;

    for (const variable of localized) variable.mode = "function_temp";
    shader.variables = shader.variables.filter((variable) => variable.mode !== "function_temp");
    shader.entry.locals = shader.entry.locals.concat(localized);
    fixDerefModes(shader);
    return true;
  },
});

const DEAD = 0;
const LIVE = 1;
const livenessTable = new SideTable();

export const removeDeadVariables = nirPass({
  name: "remove_dead_variables",
  summary: "Removes unused variables, and temporaries that are only written",
  options: { modes: ["function_temp", "shader_temp"] as readonly VariableMode[] },
  preserves: CONTROL_FLOW,
  run(shader, ctx) {
    const allVariables = listVariables(shader);
    // A variable with a driver location is accessed by lowered intrinsics, not by derefs.
    const candidates = allVariables.filter(
      ({ mode, driverLocation, alwaysActive }) =>
        ctx.options.modes.includes(mode) && driverLocation < 0 && !alwaysActive,
    );
    if (candidates.length === 0) return false;
    const liveness = livenessTable.reserve(shader.nextId);
    const isLive = (variable: Variable | null): boolean => variable === null || liveness[variable.id] === LIVE;
    for (let i = 0; i < allVariables.length; i++) liveness[allVariables[i].id] = LIVE;
    for (let i = 0; i < candidates.length; i++) liveness[candidates[i].id] = DEAD;

    const derefs: DerefInstr[] = [];
    forEachDeref(shader, (deref) => {
      const variable = derefVariable(deref);
      if (variable === null || isLive(variable)) return;
      if (isObserved(deref)) liveness[variable.id] = LIVE;
      else derefs.push(deref);
    });
    for (let i = 0; i < candidates.length; i++) {
      const variable = candidates[i];
      if (!isLive(variable) && !ctx.fire("remove", variable)) liveness[variable.id] = LIVE;
    }
    if (candidates.every(isLive)) return false;

    for (const deref of derefs.filter((deref) => !isLive(derefVariable(deref))).reverse()) removeWithWrites(deref);
    shader.variables = shader.variables.filter(isLive);
    for (const impl of shader.functions) impl.locals = impl.locals.filter(isLive);
    return true;
  },
});

function isObserved(deref: DerefInstr): boolean {
  const isTemporary = deref.mode === "function_temp" || deref.mode === "shader_temp";
  for (let use = deref.firstUse; use !== null; use = use.nextUse) {
    const user = use.user;
    if (user.kind === "if" || user.srcs[0] !== use) return true;
    if (user.kind === "deref" && user.op !== "cast") continue;
    if (!isTemporary || (user.op !== intrinsics.store_deref && user.op !== intrinsics.copy_deref)) return true;
  }
  return false;
}

function removeWithWrites(deref: DerefInstr): void {
  for (let use = deref.firstUse; use !== null; use = deref.firstUse) {
    const write = use.user as Instr;
    removeInstr(write);
    if (write.op === intrinsics.copy_deref) removeDerefIfUnused(derefSource(write, 1));
  }
  removeDerefIfUnused(deref);
}
