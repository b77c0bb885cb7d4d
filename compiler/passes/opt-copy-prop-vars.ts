/**
 * Copy propagation for memory that cannot be promoted to SSA: outputs, buffers and indirectly indexed arrays.
 *
 *   store a[i], x; load a[i]    =>   x
 *   copy t, u; load t[i]        =>   load u[i]
 *   x = load a; store a, x      =>   x = load a
 *
 * One walk over the structured control flow suffices. A branch inherits the entries from before it, and its own changes
 * are undone at its end.
 */
import { CONTROL_FLOW } from "../analysis/metadata.ts";
import type { PassContext } from "../driver/pass.ts";
import { Builder } from "../ir/builder.ts";
import { type Block, blocksIn, type CfList } from "../ir/control-flow.ts";
import { derefSource, removeDerefIfUnused } from "../ir/deref.ts";
import { removeInstr, replaceInstr } from "../ir/edit.ts";
import type { DerefInstr, Instr, IntrinsicInstr } from "../ir/instr.ts";
import { intrinsics } from "../ir/intrinsics.ts";
import { getVecOp } from "../ir/ops/index.ts";
import { chaseScalar, type Scalar } from "../ir/query.ts";
import type { FunctionImpl } from "../ir/shader.ts";
import { forEachFunction, nirPass } from "./define.ts";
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
import { isLargeCopy } from "./var-copies.ts";

export const optCopyPropVars = nirPass({
  name: "opt_copy_prop_vars",
  summary: "Forwards stores, loads and copies of variables to later loads",
  parts: {
    load: "Replaces a load with the value last stored to or loaded from its address",
    copy: "Reads the source of a copy instead of its destination",
    store: "Removes a store or a copy that writes the value already in memory",
  },
  preserves: CONTROL_FLOW,
  run: (shader, ctx) =>
    hasWritableVariables(shader) && forEachFunction(shader, (impl) => new CopyPropagator(impl, ctx).run()),
});

/** The known contents of `address`: the component `values`, or a copy of `source` until that storage is written. */
interface CopyEntry {
  readonly address: Address;
  readonly values: readonly (Scalar | null)[];
  readonly source: Address | null;
  readonly timestamp: number;
}

type Write = NonNullable<ReturnType<typeof getWrittenMemory>>;

const NO_ENTRIES: readonly CopyEntry[] = [];

class CopyPropagator {
  private readonly entries = new Map<Storage, readonly CopyEntry[]>();
  /** The non-private alias classes that have had entries. */
  private readonly visibleStorages = new Set<Storage>();
  private readonly undoLog: [Storage, readonly CopyEntry[]][] = [];
  /** All writes so far. A timestamp is an index into this list. */
  private readonly writes: Write[] = [];
  private readonly lastWritten = new Map<Storage | "visible" | "everything", number>();
  private readonly b: Builder;
  private progress = false;
  private readonly impl: FunctionImpl;
  private readonly ctx: PassContext;

  constructor(impl: FunctionImpl, ctx: PassContext) {
    this.impl = impl;
    this.ctx = ctx;
    this.b = new Builder(impl);
  }

  run(): boolean {
    this.visitList(this.impl.body);
    return this.progress;
  }

  private visitList(list: CfList): void {
    this.visitBlock(list.first);
    for (let node = list.first.next; node !== null; node = node.next.next) {
      const firstWrite = this.writes.length;
      if (node.kind === "if") {
        this.visitScope(node.thenList);
        this.visitScope(node.elseList);
        for (let i = firstWrite; i < this.writes.length; i++) this.invalidate(this.writes[i]);
      } else {
        // Through the back edge, a write anywhere in the loop can precede any instruction of the loop.
        for (const block of blocksIn(node)) {
          for (let instr = block.first; instr !== null; instr = instr.next) this.recordWrite(instr);
        }
        this.visitScope(node.body);
      }
      this.visitBlock(node.next);
    }
  }

  private visitScope(list: CfList): void {
    const start = this.undoLog.length;
    this.visitList(list);
    for (const [storage, entries] of this.undoLog.splice(start).reverse()) this.entries.set(storage, entries);
  }

  private visitBlock(block: Block): void {
    for (let instr = block.first; instr !== null; instr = instr.next) {
      if (instr.kind !== "intrinsic") this.recordWrite(instr);
      else if (instr.op === intrinsics.load_deref) this.visitLoad(instr);
      else if (instr.op === intrinsics.store_deref) this.visitStore(instr);
      else if (instr.op === intrinsics.copy_deref) this.visitCopy(instr);
      else this.recordWrite(instr);
    }
  }

  private visitLoad(load: IntrinsicInstr): void {
    if (!isWritable(derefSource(load).mode)) return;
    const address = this.forwardCopy(load, 0, load.attrs.access);
    if (address === null || !isWritable(address.deref.mode)) return;
    const cached = this.getKnownValues(address);
    const isKnown =
      cached.length > 0 && getVecOp(cached.length) !== undefined && cached.every((scalar) => scalar !== null);
    if (isKnown && this.ctx.fire("load", load)) {
      replaceInstr(load, this.b.at(load).vecScalars(cached));
      this.progress = true;
      return;
    }
    const length = load.numComponents;
    const values = Array.from({ length }, (_, component) => cached[component] ?? { def: load, component });
    this.addEntry(address, values, null);
  }

  private visitStore(store: IntrinsicInstr): void {
    const address = getTrackedAddress(store, 0, store.attrs.access);
    if (address === null) {
      this.recordWrite(store);
      return;
    }
    const value = store.srcs[1].def;
    const cached = this.getKnownValues(address);
    const values = Array.from({ length: value.numComponents }, (_, component) =>
      (store.attrs.writeMask >> component) & 1 ? chaseScalar(value, component) : (cached[component] ?? null),
    );
    const isSame = (scalar: Scalar | null, i: number): boolean =>
      scalar?.def === cached[i]?.def && scalar?.component === cached[i]?.component;
    if (values.every(isSame) && this.removeRedundant(store)) return;
    this.recordWrite(store);
    this.addEntry(address, values, null);
  }

  private visitCopy(copy: IntrinsicInstr): void {
    const source = this.forwardCopy(copy, 1, copy.attrs.srcAccess);
    const destination = getTrackedAddress(copy, 0, copy.attrs.access);
    const isTracked = source !== null && destination !== null;
    const isDisjoint = isTracked && source.storage !== destination.storage;
    const isSelfCopy = isTracked && !isDisjoint && compareAddresses(destination, source) === "equal";
    if (isSelfCopy && this.removeRedundant(copy)) return;
    this.recordWrite(copy);
    // Reading a buffer at each use costs more than reading a temporary's copy of it, unless that is in scratch memory.
    if (isDisjoint && (typeof source.storage !== "string" || isLargeCopy(copy))) this.addEntry(destination, [], source);
  }

  private removeRedundant(write: IntrinsicInstr): boolean {
    if (!this.ctx.fire("store", write)) return false;
    removeInstr(write);
    this.progress = true;
    return true;
  }

  /** If a copy wrote the address of `read`, redirects `read` to the copy's source. Returns the resulting address. */
  private forwardCopy(read: IntrinsicInstr, operand: number, access: number): Address | null {
    const address = getTrackedAddress(read, operand, access);
    if (address === null) return null;
    const covers = (other: Address): boolean => ["equal", "contains"].includes(compareAddresses(other, address));
    const entry = this.getEntries(address.storage).findLast((copy) => this.isValidCopy(copy) && covers(copy.address));
    if (entry?.source == null || !this.ctx.fire("copy", read)) return address;

    const deref = rebaseDeref(this.b.at(read), address, entry.address, entry.source);
    read.srcs[operand].set(deref);
    removeDerefIfUnused(address.deref);
    this.progress = true;
    return getAddress(deref);
  }

  private isValidCopy({ source, timestamp }: CopyEntry): boolean {
    if (source === null) return false;
    if (!isWritable(source.deref.mode)) return true;
    const isWritten = (storage: Storage | "visible" | "everything"): boolean =>
      (this.lastWritten.get(storage) ?? 0) > timestamp;
    if (isWritten(source.storage) || isWritten("everything")) return false;
    return isPrivate(source.storage) || !isWritten("visible");
  }

  private getEntries(storage: Storage): readonly CopyEntry[] {
    return this.entries.get(storage) ?? NO_ENTRIES;
  }

  private getKnownValues(address: Address): readonly (Scalar | null)[] {
    const isMatch = (entry: CopyEntry): boolean =>
      entry.source === null && compareAddresses(entry.address, address) === "equal";
    return this.getEntries(address.storage).findLast(isMatch)?.values ?? [];
  }

  private addEntry(address: Address, values: CopyEntry["values"], source: Address | null): void {
    const entry = { address, values, source, timestamp: this.writes.length };
    if (!isPrivate(address.storage)) this.visibleStorages.add(address.storage);
    this.setEntries(address.storage, [...this.getEntries(address.storage).slice(1 - MAX_TRACKED_ACCESSES), entry]);
  }

  private setEntries(storage: Storage, entries: readonly CopyEntry[]): void {
    this.undoLog.push([storage, this.getEntries(storage)]);
    if (entries.length > 0) this.entries.set(storage, entries);
    else this.entries.delete(storage);
  }

  private recordWrite(instr: Instr): void {
    const write = getWrittenMemory(instr);
    if (write === null) return;
    this.writes.push(write);
    this.invalidate(write);
  }

  private invalidate(write: Write): void {
    const target = typeof write === "string" ? write : (getAddress(write) ?? "everything");
    this.lastWritten.set(typeof target === "string" ? target : target.storage, this.writes.length);
    if (typeof target === "string") {
      for (const storage of target === "everything" ? this.entries.keys() : this.visibleStorages) {
        if (this.entries.has(storage)) this.setEntries(storage, NO_ENTRIES);
      }
      return;
    }
    const entries = this.getEntries(target.storage);
    const disjointEntries = entries.filter((entry) => compareAddresses(entry.address, target) === "disjoint");
    if (disjointEntries.length < entries.length) this.setEntries(target.storage, disjointEntries);
  }
}

function getTrackedAddress(instr: IntrinsicInstr, operand: number, access: number): Address | null {
  const address = getAddress(derefSource(instr, operand));
  return address === null || isVolatile(address, access) ? null : address;
}

/** Builds the deref within a copy's `source` that corresponds to `address` within its `destination`. */
function rebaseDeref(b: Builder, address: Address, destination: Address, source: Address): DerefInstr {
  const indices = address.path.filter((_, i) => destination.path[i]?.op === "array_wildcard");
  const steps = source.path.slice(1).map((step) => (step.op === "array_wildcard" ? (indices.shift() ?? step) : step));
  const root = b.derefVar(source.path[0].variable as NonNullable<DerefInstr["variable"]>);
  steps.push(...address.path.slice(destination.path.length));
  return steps.reduce((parent, step) => b.derefFollower(parent, step), root);
}
