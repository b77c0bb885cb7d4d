/**
 * Conversion between SSA values and registers. Passes that restructure control flow first demote the affected values.
 */

import { dominance, dominates } from "../analysis/dominance.ts";
import { CONTROL_FLOW } from "../analysis/metadata.ts";
import { Builder } from "../ir/builder.ts";
import { cloneInstr } from "../ir/clone.ts";
import type { Block } from "../ir/control-flow.ts";
import { afterBlockBeforeJump, afterInstrAndPhis, afterPhis, beforeInstr, type Cursor } from "../ir/cursor.ts";
import { removeInstr, replaceInstr } from "../ir/edit.ts";
import { type Def, type IntrinsicInstr, isDef } from "../ir/instr.ts";
import { intrinsics } from "../ir/intrinsics.ts";
import { asIntrinsic, useBlock } from "../ir/query.ts";
import type { FunctionImpl } from "../ir/shader.ts";
import { SideTable } from "../ir/side-table.ts";
import type { Src } from "../ir/src.ts";
import { forEachFunction, nirPass } from "./define.ts";
import { promoteToSsa } from "./ssa-construction.ts";

export const lowerRegsToSsa = nirPass({
  name: "lower_regs_to_ssa",
  summary: "Turns registers into SSA values and phis",
  preserves: CONTROL_FLOW,
  essential: true,
  idempotent: true,
  run: (shader, ctx) =>
    forEachFunction(shader, (impl) => registersToSsa(impl, (register) => ctx.fire("register", register))),
});

const slotTable = new SideTable();

/** Turns a function's registers, other than arrays, into SSA values. Returns whether there were any. */
export function registersToSsa(impl: FunctionImpl, accept?: (register: IntrinsicInstr) => boolean): boolean {
  const slots = slotTable.reserve(impl.shader.nextId);
  const registers: IntrinsicInstr[] = [];
  const candidates: IntrinsicInstr[] = [];
  for (let i = 0, blocks = impl.blocks; i < blocks.length; i++) {
    const block = blocks[i];
    for (let instr = block.first; instr !== null; instr = instr.next) {
      if (instr.kind !== "intrinsic") continue;
      if (instr.op === intrinsics.load_reg || instr.op === intrinsics.store_reg) candidates.push(instr);
      if (instr.op !== intrinsics.decl_reg) continue;
      slots[instr.id] = instr.attrs.numArrayElems === 0 && (accept?.(instr) ?? true) ? registers.push(instr) - 1 : -1;
    }
  }
  if (registers.length === 0) return false;

  for (const access of candidates) slots[access.id] = slots[access.srcs[access.srcs.length - 1].def.id];
  const accesses = candidates.filter((access) => slots[access.id] >= 0);
  promoteToSsa(impl, accesses, slots, registers.length);
  for (const register of registers) removeInstr(register);
  return true;
}

/** Replaces a block's phis by registers that its predecessors store. Returns whether it had any. */
export function phisToRegisters(block: Block): boolean {
  const phis = block.phis;
  if (phis.length === 0) return false;
  const b = new Builder(block.impl);
  const registers = phis.map((phi) => b.declReg(phi.numComponents, phi.bitSize));

  // The stores read the loaded values, so phis that use each other keep their parallel-copy semantics.
  b.cursor = afterPhis(block);
  const loads = registers.map((register) => b.loadReg(register));
  for (const [index, phi] of phis.entries()) {
    for (const { def, pred } of phi.srcs) {
      if (pred === null || def.kind === "undef") continue;
      b.cursor = afterBlockBeforeJump(pred);
      b.storeReg(def, registers[index]);
    }
  }
  for (const [index, phi] of phis.entries()) replaceInstr(phi, loads[index]);
  return true;
}

/** Demotes to registers the values of `block` that are used outside it. Returns progress. */
export function defsToRegisters(block: Block): boolean {
  const b = new Builder(block.impl);
  let progress = false;
  // Reverse order, since rematerializing a deref adds uses of earlier values.
  for (const instr of block.instrs.reverse()) {
    if (!isDef(instr) || asIntrinsic(instr, intrinsics.decl_reg)) continue;
    const escaping = instr.uses.filter(({ user }) => user.kind === "phi" || user.kind === "if" || user.block !== block);
    if (escaping.length === 0) continue;
    demoteUses(b, instr, escaping);
    progress = true;
  }
  return progress;
}

/** Repairs uses that are not dominated by their definitions. On paths that bypass a definition, the value is undef. */
export function repairSsa(impl: FunctionImpl): boolean {
  dominance.of(impl);
  const b = new Builder(impl);
  let progress = false;
  for (const instr of impl.instrs.reverse()) {
    let invalidUses: Src[] | null = null;
    for (let use = instr.firstUse; use !== null; use = use.nextUse) {
      if (dominates(instr.block, useBlock(use))) continue;
      invalidUses ??= [];
      invalidUses.push(use);
    }
    if (invalidUses === null || !isDef(instr)) continue;
    demoteUses(b, instr, invalidUses);
    progress = true;
  }
  return registersToSsa(impl) || progress;
}

/** The cursor immediately before `use` is read. */
export function beforeUse(use: Src): Cursor {
  const user = use.user;
  return user.kind === "if" || user.kind === "phi" ? afterBlockBeforeJump(useBlock(use)) : beforeInstr(user);
}

/** Routes `uses` through a register. Constants and derefs are rematerialized instead, since a deref phi is invalid. */
function demoteUses(b: Builder, def: Def, uses: readonly Src[]): void {
  let register: IntrinsicInstr | null = null;
  if (def.kind !== "const" && def.kind !== "undef" && def.kind !== "deref") {
    register = b.declReg(def.numComponents, def.bitSize);
    b.cursor = afterInstrAndPhis(def);
    b.storeReg(def, register);
  }
  for (const use of uses) {
    b.cursor = beforeUse(use);
    use.set(register === null ? b.insert(cloneInstr(def)) : b.loadReg(register));
  }
}
