/**
 * Converts out of SSA. A phi is coalesced into one register with each source whose live range does not interfere, so
 * most phis need no copy.
 *
 *   loop {                            store_reg 0, r
 *     i = phi(0, j)                   loop {
 *     j = iadd i, 1             =>      j = iadd (load_reg r), 1
 *   }                                   store_reg j, r
 *                                     }
 */
import { type Liveness, liveDefs } from "../analysis/liveness.ts";
import { CONTROL_FLOW, instrIndex } from "../analysis/metadata.ts";
import type { PassContext } from "../driver/pass.ts";
import { Builder } from "../ir/builder.ts";
import type { Block } from "../ir/control-flow.ts";
import { afterBlockBeforeJump, afterInstr } from "../ir/cursor.ts";
import { phiSource, removeInstr } from "../ir/edit.ts";
import { assertDefined } from "../ir/errors.ts";
import type { Def, IntrinsicInstr, PhiInstr } from "../ir/instr.ts";
import type { FunctionImpl } from "../ir/shader.ts";
import { forEachFunction, nirPass } from "./define.ts";
import { beforeUse } from "./registers.ts";

export const convertFromSsa = nirPass({
  name: "convert_from_ssa",
  summary: "Replaces phis with registers, coalescing sources whose live ranges do not interfere",
  parts: { coalesce: "Assigns a phi's register to its source, which avoids a copy" },
  requiresLazily: ["instr_index", "live_defs"],
  preserves: CONTROL_FLOW,
  essential: true,
  idempotent: true,
  run: (shader, ctx) => forEachFunction(shader, (impl) => convertFunction(impl, ctx)),
});

/** Values that share a register. */
interface MergeSet {
  readonly members: Def[];
  /** The members defined or live in each block. Two members can interfere only in a block that lists both. */
  readonly byBlock: Map<Block, Def[]>;
  register: IntrinsicInstr | null;
}

function convertFunction(impl: FunctionImpl, ctx: PassContext): boolean {
  const phis = impl.blocks.flatMap((block) => block.phis);
  if (phis.length === 0) return false;
  const mergeSets = buildMergeSets(impl, phis, ctx);

  const b = new Builder(impl);
  const getRegister = (def: Def): IntrinsicInstr => {
    const mergeSet = assertDefined(mergeSets.get(def), "a member of a web");
    mergeSet.register ??= b.declReg(def.numComponents, def.bitSize);
    return mergeSet.register;
  };
  const members = [...mergeSets]
    .filter(([def, mergeSet]) => def.kind === "phi" || mergeSet.members.length > 1)
    .map(([def]) => def);
  for (const def of members) moveIntoRegister(b, def, getRegister(def));

  const registerDefs = new Set(members);
  for (const block of impl.blocks) {
    const blockPhis = block.phis;
    for (const pred of blockPhis.length > 0 ? block.predecessors : []) {
      const copies = blockPhis
        .map((phi) => ({ phi, source: assertDefined(phiSource(phi, pred), "a phi source for each edge").def }))
        .filter(({ phi, source }) => source.kind !== "undef" && mergeSets.get(source) !== mergeSets.get(phi));
      // Emitting all loads before all stores gives parallel-copy semantics.
      b.cursor = afterBlockBeforeJump(pred);
      const values = copies.map(({ source }) => (registerDefs.has(source) ? b.loadReg(getRegister(source)) : source));
      for (const [index, { phi }] of copies.entries()) b.storeReg(values[index], getRegister(phi));
    }
  }
  for (const phi of phis) removeInstr(phi);
  return true;
}

function moveIntoRegister(b: Builder, def: Def, register: IntrinsicInstr): void {
  b.origin = def.origin;
  for (const use of def.uses) {
    if (use.user.kind === "phi") continue;
    b.cursor = beforeUse(use);
    use.set(b.loadReg(register));
  }
  if (def.kind === "phi") return;
  b.cursor = afterInstr(def);
  b.storeReg(def, register);
}

function buildMergeSets(impl: FunctionImpl, phis: readonly PhiInstr[], ctx: PassContext): Map<Def, MergeSet> {
  instrIndex.of(impl);
  const liveness = liveDefs.of(impl);
  const mergeSets = new Map<Def, MergeSet>();
  for (const phi of phis) {
    for (const def of [phi, ...phi.srcs.map((src) => src.def)]) {
      // Rematerializing these kinds is cheaper than keeping them in a register.
      if (def.kind === "const" || def.kind === "undef" || def.kind === "deref") continue;
      mergeSets.set(def, { members: [def], byBlock: new Map([[def.block, [def]]]), register: null });
    }
  }
  for (const block of impl.blocks) {
    for (const def of liveness.liveIn[block.index]) mergeSets.get(def)?.byBlock.set(block, [def]);
  }

  for (const phi of phis) {
    for (const { def } of phi.srcs) {
      const [phiSet, sourceSet] = [mergeSets.get(phi), mergeSets.get(def)];
      if (phiSet === undefined || sourceSet === undefined || phiSet === sourceSet) continue;
      const [small, large] = phiSet.byBlock.size < sourceSet.byBlock.size ? [phiSet, sourceSet] : [sourceSet, phiSet];
      if (setsInterfere(small, large, liveness)) ctx.reject(phi, "the phi's live range overlaps that of a source");
      else if (ctx.fire("coalesce", phi)) unionMergeSets(large, small, mergeSets);
    }
  }
  return mergeSets;
}

function setsInterfere(small: MergeSet, large: MergeSet, liveness: Liveness): boolean {
  for (const [block, defs] of small.byBlock) {
    const others = large.byBlock.get(block) ?? [];
    if (defs.some((def) => others.some((other) => defsInterfere(def, other, block, liveness)))) return true;
  }
  return false;
}

/** `a` and `b` must both be live-in to `block` or defined in it. */
function defsInterfere(a: Def, b: Def, block: Block, liveness: Liveness): boolean {
  const [earlier, later] = a.block !== block || (b.block === block && a.index < b.index) ? [a, b] : [b, a];
  // A block's phis are written in parallel on entry, while all live-in values are live.
  return later.block !== block || later.kind === "phi" || liveness.isLiveAfter(earlier, later);
}

function unionMergeSets(large: MergeSet, small: MergeSet, mergeSets: Map<Def, MergeSet>): void {
  for (const def of small.members) {
    large.members.push(def);
    mergeSets.set(def, large);
  }
  for (const [block, defs] of small.byBlock) large.byBlock.set(block, [...(large.byBlock.get(block) ?? []), ...defs]);
}
