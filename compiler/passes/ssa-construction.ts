/**
 * Promotes loads and stores of numbered slots (variable leaves or registers) to SSA values and phis.
 *
 * Control flow is structured, so one walk suffices. The walk tracks each slot's current value and an undo log. An if
 * merges the changes that its branches logged, and a loop header gets a phi for each slot that the loop writes.
 */
import { Builder } from "../ir/builder.ts";
import type { Block, CfList, If, Loop } from "../ir/control-flow.ts";
import { addPhiSource, createEntryUndef, linkInstr, removeInstr, replaceInstr } from "../ir/edit.ts";
import { createInstr, type Def, type IntrinsicInstr, type PhiInstr } from "../ir/instr.ts";
import { getStoreValueSrc } from "../ir/query.ts";
import type { FunctionImpl } from "../ir/shader.ts";
import type { BitSize } from "../ir/types.ts";

/**
 * Replaces `accesses`, which are loads and stores in program order. `slotById` maps each access id to a slot index
 * below `slotCount`.
 */
export function promoteToSsa(
  impl: FunctionImpl,
  accesses: readonly IntrinsicInstr[],
  slotById: Int32Array,
  slotCount: number,
): void {
  new SsaBuilder(impl, accesses, slotById, slotCount).visitList(impl.body);
}

type Value = Def | null;

interface LoopState {
  readonly slots: readonly number[];
  /** Parallel to `slots`. */
  readonly phis: readonly PhiInstr[];
  readonly exits: { readonly block: Block; readonly values: readonly Value[] }[];
}

class SsaBuilder {
  private readonly values: Value[];
  private readonly componentCounts: number[];
  private readonly bitSizes: BitSize[];
  /** By slot: the index of the last block from which a read is reachable. No phi is needed in later blocks. */
  private readonly liveRangeEnd: number[];
  /** By slot: the block index of the first write, if all accesses follow in that block's list. Otherwise -1. */
  private readonly liveRangeStart: number[];
  private readonly visitStamps: number[];
  private readonly loggedSlots: number[] = [];
  private readonly loggedValues: Value[] = [];
  private readonly builder: Builder;
  private loop: LoopState | null = null;
  private depth = 0;
  private accessIndex = 0;
  private stamp = 0;
  private readonly impl: FunctionImpl;
  private readonly accesses: readonly IntrinsicInstr[];
  private readonly slotById: Int32Array;

  constructor(impl: FunctionImpl, accesses: readonly IntrinsicInstr[], slotById: Int32Array, slotCount: number) {
    this.impl = impl;
    this.accesses = accesses;
    this.slotById = slotById;
    this.values = new Array<Value>(slotCount).fill(null);
    this.componentCounts = new Array<number>(slotCount).fill(0);
    this.bitSizes = new Array<BitSize>(slotCount).fill(32);
    this.liveRangeEnd = new Array<number>(slotCount).fill(-1);
    this.liveRangeStart = new Array<number>(slotCount).fill(-1);
    this.visitStamps = new Array<number>(slotCount).fill(-1);
    this.builder = new Builder(impl);
    this.computeLiveRanges();
  }

  private computeLiveRanges(): void {
    const { blocks } = this.impl;
    const lastReaching = findLastReachingBlocks(blocks);
    for (let i = 0, accesses = this.accesses; i < accesses.length; i++) {
      const access = accesses[i];
      const { block } = access;
      const slot = this.slotById[access.id];
      const data = access.numComponents > 0 ? access : getStoreValueSrc(access).def;
      const isFullWrite = data !== access && access.attrs.writeMask === (1 << data.numComponents) - 1;
      if (isFullWrite && this.componentCounts[slot] === 0) this.liveRangeStart[slot] = block.index;
      if (this.liveRangeStart[slot] >= 0 && block.index > blocks[this.liveRangeStart[slot]].parent.last.index)
        this.liveRangeStart[slot] = -1;
      this.componentCounts[slot] = data.numComponents;
      this.bitSizes[slot] = data.bitSize;
      if (isFullWrite) this.visitStamps[slot] = block.index;
      else if (this.visitStamps[slot] !== block.index) this.liveRangeEnd[slot] = lastReaching[block.index];
    }
    for (let slot = 0; slot < this.liveRangeStart.length; slot++) {
      if (this.liveRangeStart[slot] < 0) continue;
      this.liveRangeEnd[slot] = Math.min(this.liveRangeEnd[slot], blocks[this.liveRangeStart[slot]].parent.last.index);
    }
    this.visitStamps.fill(0);
  }

  visitList(list: CfList): void {
    for (let block = list.first; ;) {
      this.visitBlock(block);
      const node = block.next;
      if (node === null) return;
      this.depth++;
      if (node.kind === "if") this.visitIf(node);
      else this.visitLoop(node);
      block = node.next;
    }
  }

  private visitBlock(block: Block): void {
    const accesses = this.accesses;
    while (this.accessIndex < accesses.length && accesses[this.accessIndex].block === block) {
      const access = accesses[this.accessIndex++];
      if (access.numComponents > 0) replaceInstr(access, this.readSlot(this.slotById[access.id]));
      else this.visitStore(access);
    }
    const jump = block.jump;
    if (jump?.op === "continue") this.addBackEdge(block);
    if (jump?.op === "break")
      this.loop?.exits.push({ block, values: this.loop.slots.map((slot) => this.values[slot]) });
  }

  private visitStore(store: IntrinsicInstr): void {
    const slot = this.slotById[store.id];
    const mask = store.attrs.writeMask;
    let value = getStoreValueSrc(store).def;
    if (mask !== (1 << value.numComponents) - 1) {
      const old = this.readSlot(slot);
      const scalars = [];
      for (let i = 0; i < value.numComponents; i++) scalars.push({ def: mask & (1 << i) ? value : old, component: i });
      value = this.builder.at(store).vecScalars(scalars);
    }
    this.writeSlot(slot, value);
    removeInstr(store);
  }

  private visitIf(node: If): void {
    const start = this.loggedSlots.length;
    const join = node.next;
    this.visitList(node.thenList);
    const thenSlots = this.findChangedSlots(start, join);
    const thenValues = thenSlots.map((slot) => this.values[slot]);
    this.rollBack(start);

    this.visitList(node.elseList);
    const elseSlots = this.findChangedSlots(start, join);
    const elseValues = elseSlots.map((slot) => this.values[slot]);
    const elseValuesOfThenSlots = thenSlots.map((slot) => this.values[slot]);
    this.rollBack(start);
    this.depth--;

    const stamp = ++this.stamp;
    for (let i = 0; i < thenSlots.length; i++) {
      this.visitStamps[thenSlots[i]] = stamp;
      this.mergeBranches(node, thenSlots[i], thenValues[i], elseValuesOfThenSlots[i]);
    }
    for (let i = 0; i < elseSlots.length; i++) {
      const slot = elseSlots[i];
      if (this.visitStamps[slot] !== stamp) this.mergeBranches(node, slot, this.values[slot], elseValues[i]);
    }
  }

  private mergeBranches(node: If, slot: number, thenValue: Value, elseValue: Value): void {
    const thenEnd = node.thenList.last;
    const elseEnd = node.elseList.last;
    if (thenEnd.jump !== null || thenValue === elseValue) {
      this.writeSlot(slot, elseValue);
    } else if (elseEnd.jump !== null) {
      this.writeSlot(slot, thenValue);
    } else {
      const phi = this.createPhi(node.next, slot, node.origin);
      addPhiSource(phi, thenEnd, thenValue ?? this.getUndef(slot));
      addPhiSource(phi, elseEnd, elseValue ?? this.getUndef(slot));
      this.writeSlot(slot, phi);
    }
  }

  private visitLoop(node: Loop): void {
    const start = this.loggedSlots.length;
    const slots = this.findWrittenSlots(node);
    const phis = slots.map((slot) => {
      const phi = this.createPhi(node.body.first, slot, node.origin);
      if (node.prev.jump === null) addPhiSource(phi, node.prev, this.readSlot(slot));
      this.writeSlot(slot, phi);
      return phi;
    });

    const outer = this.loop;
    const exits: LoopState["exits"] = [];
    this.loop = { slots, phis, exits };
    this.visitList(node.body);
    if (node.body.last.jump === null) this.addBackEdge(node.body.last);
    this.loop = outer;
    this.rollBack(start);
    this.depth--;

    for (const [i, slot] of slots.entries()) {
      if (exits.length === 0 || this.liveRangeEnd[slot] < node.next.index) continue;
      if (exits.every(({ values }) => values[i] === exits[0].values[i])) {
        this.writeSlot(slot, exits[0].values[i]);
        continue;
      }
      const phi = this.createPhi(node.next, slot, node.origin);
      for (const { block, values } of exits) addPhiSource(phi, block, values[i] ?? this.getUndef(slot));
      this.writeSlot(slot, phi);
    }
  }

  private addBackEdge(block: Block): void {
    if (this.loop === null) return;
    const { slots, phis } = this.loop;
    for (let i = 0; i < slots.length; i++) addPhiSource(phis[i], block, this.readSlot(slots[i]));
  }

  private findWrittenSlots(loop: Loop): number[] {
    const slots: number[] = [];
    const stamp = ++this.stamp;
    const accesses = this.accesses;
    const header = loop.body.first.index;
    for (let i = this.accessIndex; i < accesses.length && accesses[i].block.index < loop.next.index; i++) {
      const slot = this.slotById[accesses[i].id];
      if (accesses[i].numComponents > 0 || this.visitStamps[slot] === stamp) continue;
      this.visitStamps[slot] = stamp;
      if (this.liveRangeEnd[slot] >= header && this.liveRangeStart[slot] < header) slots.push(slot);
    }
    return slots;
  }

  private findChangedSlots(start: number, join: Block): number[] {
    const slots: number[] = [];
    const stamp = ++this.stamp;
    for (let i = start; i < this.loggedSlots.length; i++) {
      const slot = this.loggedSlots[i];
      if (this.visitStamps[slot] !== stamp && this.liveRangeEnd[slot] >= join.index) slots.push(slot);
      this.visitStamps[slot] = stamp;
    }
    return slots;
  }

  private rollBack(start: number): void {
    for (let i = this.loggedSlots.length - 1; i >= start; i--) this.values[this.loggedSlots[i]] = this.loggedValues[i];
    this.loggedSlots.length = start;
    this.loggedValues.length = start;
  }

  private readSlot(slot: number): Def {
    return this.values[slot] ?? this.getUndef(slot);
  }

  private writeSlot(slot: number, value: Value): void {
    if (this.depth > 0) {
      this.loggedSlots.push(slot);
      this.loggedValues.push(this.values[slot]);
    }
    this.values[slot] = value;
  }

  private getUndef(slot: number): Def {
    return createEntryUndef(this.impl, this.componentCounts[slot], this.bitSizes[slot]);
  }

  private createPhi(block: Block, slot: number, origin: number): PhiInstr {
    const phi = createInstr("phi", null, this.componentCounts[slot], this.bitSizes[slot]);
    phi.origin = origin;
    linkInstr(block, null, phi);
    return phi;
  }
}

/** For each block, the index of the last block that can reach it: the end of its outermost loop, or itself. */
function findLastReachingBlocks(blocks: readonly Block[]): number[] {
  let last = -1;
  return blocks.map(({ index, parent }) => {
    if (index > last) last = parent.owner.kind === "loop" ? parent.last.index : index;
    return last;
  });
}
