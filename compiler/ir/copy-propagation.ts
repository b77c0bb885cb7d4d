import { removeInstr } from "./edit.ts";
import type { AluInstr, Def } from "./instr.ts";
import { getVecOp, ops } from "./ops/index.ts";
import { countAluSrcComponents } from "./query.ts";
import { SPLAT, Src } from "./src.ts";

/** Rewrites the users of a mov or vec to read its sources, and removes it if unused. `accept` can veto the rewrite. */
export function propagateCopy(copy: AluInstr, accept?: (copy: AluInstr) => boolean): boolean {
  const identitySource = getIdentitySource(copy);
  let progress = false;
  for (let use = copy.firstUse, next: Src | null; use !== null; use = next) {
    next = use.nextUse;
    const user = use.user;
    if (identitySource === null && (user.kind !== "alu" || !canPropagate(copy, user, use))) continue;
    if (!progress && accept !== undefined && !accept(copy)) return false;
    progress = true;
    if (identitySource !== null) use.set(identitySource);
    else if (user.kind === "alu") propagateIntoUse(copy, user, use);
  }
  if (progress && copy.firstUse === null) removeInstr(copy);
  return progress;
}

/** The source of `copy` if it copies one whole value with the identity swizzle, or null. */
function getIdentitySource(copy: AluInstr): Def | null {
  const def = copy.srcs[0].def;
  if (def.numComponents !== copy.numComponents) return null;
  for (let component = 0; component < copy.numComponents; component++) {
    if (getSourceDef(copy, component) !== def || getSourceComponent(copy, component) !== component) return null;
  }
  return def;
}

function getSourceDef(copy: AluInstr, component: number): Def {
  return copy.srcs[copy.op.isVec ? component : 0].def;
}

function getSourceComponent(copy: AluInstr, component: number): number {
  return copy.op.isVec ? copy.srcs[component].swizzle[0] : copy.srcs[0].swizzle[component];
}

function getReadWidth(user: AluInstr, use: Src): number {
  return user.op.output.components === 0 ? user.numComponents : countAluSrcComponents(user, user.srcs.indexOf(use));
}

function readsOneValue(copy: AluInstr, use: Src, width: number): boolean {
  const def = getSourceDef(copy, use.swizzle[0]);
  for (let i = 1; i < width; i++) {
    if (getSourceDef(copy, use.swizzle[i]) !== def) return false;
  }
  return true;
}

function canPropagate(copy: AluInstr, user: AluInstr, use: Src): boolean {
  if (user.op === ops.mov && getVecOp(user.numComponents) !== undefined) return true;
  return readsOneValue(copy, use, getReadWidth(user, use));
}

function propagateIntoUse(copy: AluInstr, user: AluInstr, use: Src): void {
  const width = getReadWidth(user, use);
  const useSwizzle = use.swizzle;
  if (width === 1) {
    use.set(getSourceDef(copy, useSwizzle[0]), SPLAT[getSourceComponent(copy, useSwizzle[0])]);
  } else if (readsOneValue(copy, use, width)) {
    const swizzle = useSwizzle.slice(0, width).map((component) => getSourceComponent(copy, component));
    use.set(getSourceDef(copy, useSwizzle[0]), swizzle);
  } else {
    // A mov that reads components of several values becomes a vec.
    use.unlink();
    user.op = getVecOp(width) ?? user.op;
    user.srcs = useSwizzle
      .slice(0, width)
      .map((i) => new Src(user, getSourceDef(copy, i), SPLAT[getSourceComponent(copy, i)]));
  }
}
