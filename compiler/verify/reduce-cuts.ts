/** The transformations that a reduction uses to shrink a shader. They do not preserve semantics. */
import { runPass } from "../driver/step.ts";
import { Builder } from "../ir/builder.ts";
import { removeCfNode } from "../ir/cf-edit.ts";
import { cfNodesInnermostFirst, type If, type Loop } from "../ir/control-flow.ts";
import { afterInstrAndPhis, beforeCfList } from "../ir/cursor.ts";
import { removeInstr, replaceInstr, rewriteUses } from "../ir/edit.ts";
import { type Def, type Instr, isDef } from "../ir/instr.ts";
import { hasSideEffects } from "../ir/query.ts";
import type { FunctionImpl, Shader } from "../ir/shader.ts";
import { getBaseType, getVectorType, type Type } from "../ir/types.ts";
import { optDeadCf } from "../passes/opt-dead-cf.ts";
import { optRemovePhis } from "../passes/opt-remove-phis.ts";

export interface Cut {
  /** The ids of the instructions or control-flow nodes that the cut applies to, in program order. */
  candidates(shader: Shader): number[];
  apply(shader: Shader, ids: ReadonlySet<number>): void;
  /** The cut applies to one candidate per attempt. */
  readonly oneAtATime?: boolean;
}

const dropEffects = createInstrCut(isEffect, removeInstr);

/** Uses a uniform, since a constant would let the optimizer fold away the code of interest. */
const replaceByUniform = createInstrCut<Def>(isComputedValue, (def) => rewriteUses(def, loadNewUniform(def)));

const replaceByConstant = createInstrCut<Def>(isValue, (def) => {
  if (def.kind !== "const") rewriteUses(def, buildAtEntry(def.block.impl).immZero(def.numComponents, def.bitSize));
});

/** Stores one value to a new output, and removes all other side effects. */
const observeOnly: Cut = {
  oneAtATime: true,
  candidates(shader) {
    if (shader.stage !== "vertex" && shader.stage !== "fragment") return [];
    return getInstrs(shader)
      .flatMap((instr) => (isObservable(instr) ? [instr.id] : []))
      .reverse();
  },
  apply(shader, ids) {
    const instrs = getInstrs(shader);
    for (const instr of instrs.filter(isEffect)) removeInstr(instr);
    for (const def of instrs.filter((instr): instr is Def => ids.has(instr.id))) {
      const b = new Builder(def.block.impl);
      b.cursor = afterInstrAndPhis(def);
      const value = def.bitSize === 1 ? b.b2f32(def) : def;
      b.storeVar(b.output(inferType(value), `observed${def.id}`), value);
    }
  },
};

const dropLoops = createNodeCut<Loop>("loop", (loop) => {
  for (const phi of loop.next.phis) replaceInstr(phi, loadNewUniform(phi));
  removeCfNode(loop);
});

export const CUTS: readonly Cut[] = [
  dropEffects,
  createIfCut(false),
  createIfCut(true),
  replaceByUniform,
  dropLoops,
  createBypassCut(0),
  createBypassCut(1),
  createBypassCut(2),
  observeOnly,
  replaceByConstant,
];

/** Lowered code accesses variables by location instead of by deref, so variables with a location are kept. */
export function removeUnusedVariables(shader: Shader): void {
  const instrs = getInstrs(shader);
  const used = new Set(instrs.map((instr) => (instr.kind === "deref" ? instr.variable : null)));
  const hasLoweredIo = instrs.some((instr) => instr.kind === "intrinsic" && instr.op.attrs.includes("location"));
  shader.variables = shader.variables.filter(
    (variable) => used.has(variable) || variable.driverLocation >= 0 || (hasLoweredIo && variable.location >= 0),
  );
  for (const impl of shader.functions) impl.locals = impl.locals.filter((variable) => used.has(variable));
}

function createIfCut(condition: boolean): Cut {
  const cut = createNodeCut<If>("if", (node) => node.condition.set(buildAtEntry(node.prev.impl).immBool(condition)));
  const apply: Cut["apply"] = (shader, ids) => {
    cut.apply(shader, ids);
    runPass(optDeadCf, shader);
    runPass(optRemovePhis, shader);
  };
  return { ...cut, apply };
}

/** Replaces the uses of an ALU instruction with its source `index`. */
function createBypassCut(index: number): Cut {
  const isCandidate = (alu: Instr): boolean => alu.kind === "alu" && alu.srcs[index]?.def.bitSize === alu.bitSize;
  return createInstrCut(isCandidate, (instr) => {
    const { def, swizzle } = instr.srcs[index];
    const sameWidth = def.numComponents === instr.numComponents;
    const b = new Builder(instr.block.impl).at(instr);
    rewriteUses(instr as Def, sameWidth ? def : b.swizzle(def, new Array(instr.numComponents).fill(swizzle[0])));
  });
}

function createCut<T extends { id: number }>(listItems: (shader: Shader) => T[], cut: (item: T) => void): Cut {
  return {
    candidates: (shader) => listItems(shader).map(({ id }) => id),
    apply(shader, ids) {
      for (const item of listItems(shader)) if (ids.has(item.id)) cut(item);
    },
  };
}

function createInstrCut<T extends Instr>(isCandidate: (instr: Instr) => boolean, cut: (instr: T) => void): Cut {
  return createCut((shader) => getInstrs(shader).filter(isCandidate) as T[], cut);
}

function createNodeCut<T extends If | Loop>(kind: T["kind"], cut: (node: T) => void): Cut {
  const isCandidate = (node: If | Loop): node is T => node.kind === kind;
  return createCut(({ functions }) => functions.flatMap(cfNodesInnermostFirst).filter(isCandidate), cut);
}

function getInstrs(shader: Shader): Instr[] {
  return shader.functions.flatMap((impl) => impl.instrs);
}

function isEffect(instr: Instr): boolean {
  return instr.kind !== "jump" && instr.firstUse === null && hasSideEffects(instr);
}

/** True for a used value that is not a pointer, a parameter or a register. */
function isValue(instr: Instr): boolean {
  if (!isDef(instr) || instr.kind === "deref" || instr.firstUse === null) return false;
  return instr.kind !== "intrinsic" || (instr.op.name !== "decl_reg" && instr.op.name !== "load_param");
}

function isComputedValue(instr: Instr): boolean {
  return isValue(instr) && instr.srcs.some(({ def }) => def.srcs.length > 0);
}

function isObservable(instr: Instr): boolean {
  return isComputedValue(instr) && instr.numComponents <= 4 && (instr.bitSize === 32 || instr.bitSize === 1);
}

function buildAtEntry(impl: FunctionImpl): Builder {
  const b = new Builder(impl);
  b.cursor = beforeCfList(impl.body);
  return b;
}

function loadNewUniform(def: Def): Def {
  const b = buildAtEntry(def.block.impl);
  return b.loadVar(b.uniform(inferType(def), `u${def.id}`));
}

/** SSA values are untyped, so the type is inferred from the defining ALU op, or else from an ALU use. */
function inferType(def: Def): Type {
  const isTyped = def.kind === "alu" && def.op.name !== "mov" && def.op.name !== "bcsel" && !def.op.isVec;
  const useKinds = def.uses.flatMap((use) =>
    use.user.kind === "alu" ? [use.user.op.inputs[use.user.srcs.indexOf(use)].kind] : [],
  );
  const kind = isTyped ? def.op.output.kind : useKinds.includes("float") ? "float" : (useKinds[0] ?? "float");
  return getVectorType(getBaseType(kind === "bool" ? "uint" : kind, def.bitSize), def.numComponents);
}
