/**
 * Removes a write to a variable that is fully overwritten in the same block before any possible read.
 *
 *   store out.xy, a
 *   store out.xyzw, b    =>    store out.xyzw, b
 */
import { CONTROL_FLOW } from "../analysis/metadata.ts";
import type { PassContext } from "../driver/pass.ts";
import type { Block } from "../ir/control-flow.ts";
import { derefSource } from "../ir/deref.ts";
import { removeInstr } from "../ir/edit.ts";
import type { DerefInstr, IntrinsicInstr } from "../ir/instr.ts";
import { intrinsics } from "../ir/intrinsics.ts";
import { canReorder } from "../ir/query.ts";
import { isScalarOrVector } from "../ir/types.ts";
import { forEachFunction, nirPass, visitAll } from "./define.ts";
import {
  type Address,
  compareAddresses,
  getAddress,
  getWrittenMemory,
  hasWritableVariables,
  isPrivate,
  isVolatile,
  isWritable,
  MAX_TRACKED_ACCESSES,
  type Storage,
} from "./deref-alias.ts";

export const optDeadWriteVars = nirPass({
  name: "opt_dead_write_vars",
  summary: "Removes a store or copy that is overwritten before anything reads it",
  preserves: CONTROL_FLOW,
  run: (shader, ctx) =>
    hasWritableVariables(shader) &&
    forEachFunction(shader, (impl) => {
      const unreadWrites: UnreadWrites = new Map();
      return visitAll(impl.blocks, (block) => removeDeadWrites(block, unreadWrites, ctx));
    }),
});

interface Write {
  readonly instr: IntrinsicInstr;
  readonly address: Address;
  /** The components not yet overwritten. */
  mask: number;
}

/** The writes not yet read, by alias class. */
type UnreadWrites = Map<Storage, Write[]>;

const ALL_COMPONENTS = 0xffff;

function removeDeadWrites(block: Block, unreadWrites: UnreadWrites, ctx: PassContext): boolean {
  if (unreadWrites.size > 0) unreadWrites.clear();
  let progress = false;
  for (let instr = block.first; instr !== null; instr = instr.next) {
    if (instr.kind === "call") unreadWrites.clear();
    if (instr.kind !== "intrinsic") continue;

    if (instr.op === intrinsics.store_deref || instr.op === intrinsics.copy_deref) {
      if (instr.op === intrinsics.copy_deref) recordRead(derefSource(instr, 1), unreadWrites);
      if (recordWrite(instr, unreadWrites, ctx)) progress = true;
    } else if (unreadWrites.size > 0 && !canReorder(instr)) {
      const written = getWrittenMemory(instr);
      if (instr.op === intrinsics.load_deref) recordRead(derefSource(instr), unreadWrites);
      else if (written !== null && typeof written !== "string") recordRead(written, unreadWrites);
      // A barrier, emit_vertex or lane termination makes earlier writes visible to other invocations or stages.
      else
        for (const storage of unreadWrites.keys())
          if (written === "everything" || !isPrivate(storage)) unreadWrites.delete(storage);
    }
  }
  return progress;
}

function recordRead(deref: DerefInstr, unreadWrites: UnreadWrites): void {
  if (!isWritable(deref.mode)) return;
  const address = getAddress(deref);
  const writes = address && unreadWrites.get(address.storage);
  if (address === null) unreadWrites.clear();
  else if (writes) {
    const disjoint = writes.filter((write) => compareAddresses(write.address, address) === "disjoint");
    unreadWrites.set(address.storage, disjoint);
  }
}

function recordWrite(instr: IntrinsicInstr, unreadWrites: UnreadWrites, ctx: PassContext): boolean {
  const address = getAddress(derefSource(instr));
  if (address === null || isVolatile(address, instr.attrs.access | instr.attrs.srcAccess)) return false;
  const { type } = address.deref;
  const fullMask = isScalarOrVector(type) ? (1 << type.components) - 1 : ALL_COMPONENTS;
  const mask = instr.op === intrinsics.store_deref ? instr.attrs.writeMask : fullMask;

  let progress = false;
  const remaining: Write[] = [];
  for (const earlier of unreadWrites.get(address.storage)?.slice(1 - MAX_TRACKED_ACCESSES) ?? []) {
    const relation = compareAddresses(address, earlier.address);
    if (relation === "equal") earlier.mask &= ~mask;
    else if (relation === "contains" && mask === fullMask) earlier.mask = 0;
    if (earlier.mask !== 0) remaining.push(earlier);
    else if (ctx.fire("remove", earlier.instr)) {
      removeInstr(earlier.instr);
      progress = true;
    }
  }
  remaining.push({ instr, address, mask });
  unreadWrites.set(address.storage, remaining);
  return progress;
}
