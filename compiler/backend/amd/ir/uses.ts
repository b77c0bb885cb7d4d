/** Use counts. Dead instructions do not count as users. */
import { ops } from "./ops.ts";
import { type Instr, isPure, type Program } from "./program.ts";
import type { Value } from "./value.ts";

export function countUses(program: Program): void {
  const { values, blocks } = program;
  for (let i = 0; i < values.length; i++) values[i].uses = 0;
  // Loop header phis read values that are defined later in code order.
  for (const { instrs } of blocks) {
    for (let i = 0; i < instrs.length && instrs[i].op === ops.p_phi; i++) addUses(instrs[i].srcs);
  }
  for (let b = blocks.length - 1; b >= 0; b--) {
    const { instrs } = blocks[b];
    for (let i = instrs.length - 1; i >= 0; i--) {
      const instr = instrs[i];
      if (instr.op !== ops.p_phi && !isDead(instr)) addUses(instr.srcs);
    }
  }
  program.hasUses = true;
}

export function isDead(instr: Instr): boolean {
  const { defs } = instr;
  for (let i = 0; i < defs.length; i++) {
    const def = defs[i];
    if (def.uses > 0 || def.index < 0 || def.isVariable) return false;
  }
  return isPure(instr) && instr.op !== ops.p_phi;
}

/** Replaces one source and updates the use counts. */
export function setSource(instr: Instr, index: number, value: Value): void {
  const oldSrc = instr.srcs[index];
  instr.srcs[index] = value;
  if (value.index >= 0) value.uses++;
  removeUse(oldSrc);
}

/** Replaces all sources and updates the use counts. */
export function setSources(instr: Instr, srcs: Value[]): void {
  const oldSrcs = instr.srcs;
  instr.srcs = srcs;
  addUses(srcs);
  for (let i = 0; i < oldSrcs.length; i++) removeUse(oldSrcs[i]);
}

function addUses(values: Value[]): void {
  for (let i = 0; i < values.length; i++) if (values[i].index >= 0) values[i].uses++;
}

const worklist: Value[] = [];

function removeUse(first: Value): void {
  for (let value: Value | undefined = first; value !== undefined; value = worklist.pop()) {
    if (value.index < 0 || --value.uses > 0 || value.def === null || !isDead(value.def)) continue;
    for (let i = 0, srcs = value.def.srcs; i < srcs.length; i++) worklist.push(srcs[i]);
  }
}
