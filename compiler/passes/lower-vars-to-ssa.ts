/**
 * Turns the scalars and vectors inside function_temp variables into SSA values:
 *
 *     @store_deref (&v[1], %1)
 *     %2 = @load_deref (&v[1])      =>   uses of %2 read %1
 *
 * An indirectly indexed array stays in memory. So does a whole variable whose address escapes or that is an operand of
 * a large copy.
 */

import { CONTROL_FLOW } from "../analysis/metadata.ts";
import type { PassContext } from "../driver/pass.ts";
import { Builder } from "../ir/builder.ts";
import { constantIndex, derefSource, derefVariable, removeDerefIfUnused } from "../ir/deref.ts";
import { removeInstr, replaceInstr } from "../ir/edit.ts";
import type { DerefInstr, IntrinsicInstr } from "../ir/instr.ts";
import { intrinsics } from "../ir/intrinsics.ts";
import type { FunctionImpl } from "../ir/shader.ts";
import { SideTable } from "../ir/side-table.ts";
import { countLeaves, isOpaque, type Type } from "../ir/types.ts";
import { Access, type Variable } from "../ir/variable.ts";
import { forEachFunction, nirPass } from "./define.ts";
import { promoteToSsa } from "./ssa-construction.ts";
import { expandCopy, isLargeCopy } from "./var-copies.ts";

export const lowerVarsToSsa = nirPass({
  name: "lower_vars_to_ssa",
  summary: "Turns local variables into SSA values and phis",
  preserves: CONTROL_FLOW,
  essential: true,
  run: (shader, ctx) => forEachFunction(shader, (impl) => impl.locals.length > 0 && lowerFunction(impl, ctx)),
});

/** Maps a local, deref or access id to its first leaf index (counted over all locals), UNTRACKED or OUT_OF_BOUNDS. */
const leafTable = new SideTable();
const UNTRACKED = -1;
const OUT_OF_BOUNDS = -2;
const MAX_LEAVES = 1 << 14;

function lowerFunction(impl: FunctionImpl, ctx: PassContext): boolean {
  let usage = new LeafUsage(impl);
  const simplified = simplifyAccesses(impl, usage, ctx);
  if (simplified) usage = new LeafUsage(impl);
  for (const copy of usage.copies) {
    for (const src of copy.srcs) usage.pinVariable(derefVariable(src.def));
  }

  const visited = new Uint8Array(usage.pinned.length);
  const accesses: IntrinsicInstr[] = [];
  for (const access of usage.accesses) {
    const leaf = usage.leafById[access.srcs[0].def.id];
    if (usage.pinned[leaf] === 0 && visited[leaf] === 0 && !ctx.fire("promote", access)) usage.pinned[leaf] = 1;
    visited[leaf] = 1;
    if (usage.pinned[leaf] !== 0) continue;
    usage.leafById[access.id] = leaf;
    accesses.push(access);
  }
  if (accesses.length === 0) return simplified;

  promoteToSsa(impl, accesses, usage.leafById, usage.pinned.length);
  for (let i = 0; i < accesses.length; i++) removeDerefIfUnused(derefSource(accesses[i]));
  return true;
}

/** Lowers copies, single-component accesses and out-of-bounds accesses, so that only whole-leaf accesses remain. */
function simplifyAccesses(impl: FunctionImpl, usage: LeafUsage, ctx: PassContext): boolean {
  if (usage.copies.length === 0 && usage.irregularAccesses.length === 0) return false;
  const b = new Builder(impl);
  let progress = false;
  for (const copy of usage.copies) {
    if (!copy.srcs.some((src) => usage.isPromotable(derefVariable(src.def)))) continue;
    if (isLargeCopy(copy) || !ctx.fire("copy", copy)) continue;
    expandCopy(b.at(copy), copy, "accesses");
    progress = true;
  }
  const { irregularAccesses, leafById } = progress ? new LeafUsage(impl) : usage;
  for (const access of irregularAccesses) {
    if (!ctx.fire("access", access)) continue;
    const deref = derefSource(access);
    if (leafById[deref.id] !== OUT_OF_BOUNDS) widenComponentAccess(b.at(access), access);
    else removeAccess(b.at(access), access);
    removeDerefIfUnused(deref);
    progress = true;
  }
  return progress;
}

/** Removes an access that is out of bounds. A load's result becomes undefined. */
export function removeAccess(b: Builder, access: IntrinsicInstr): void {
  if (access.numComponents > 0) replaceInstr(access, b.undef(access.numComponents, access.bitSize));
  else removeInstr(access);
}

/** Turns a load or store of one component, `v[i]`, into an access of the whole vector. */
export function widenComponentAccess(b: Builder, access: IntrinsicInstr): void {
  const component = derefSource(access);
  const vector = derefSource(component);
  const index = component.srcs[1].def;
  if (access.numComponents > 0) {
    const sources = [vector, ...access.srcs.slice(1).map((src) => src.def)];
    const loaded = b.rawIntrinsic(access.op, sources, vector.type.components, access.bitSize, access.attrs);
    replaceInstr(access, b.vectorExtract(loaded, index));
    return;
  }
  const value = access.srcs[1].def;
  const constant = constantIndex(component);
  if (constant === null) b.storeDeref(vector, b.vectorInsert(b.loadDeref(vector), value, index));
  else if (constant < vector.type.components)
    b.storeDeref(vector, b.swizzle(value, new Array(vector.type.components).fill(0)), 1 << constant);
  removeInstr(access);
}

const fieldStarts: number[][] = [];

function getFieldLeafOffset(struct: Type, field: number): number {
  fieldStarts[struct.key] ??= [0];
  const starts = fieldStarts[struct.key];
  for (let i = starts.length - 1; i < field; i++) starts.push(starts[i] + countLeaves(struct.fields[i].type));
  return starts[field];
}

/** Indexes the leaves (scalars and vectors) of a function's locals, collects accesses, and pins leaves to memory. */
class LeafUsage {
  readonly leafById: Int32Array;
  readonly pinned: Uint8Array;
  readonly accesses: IntrinsicInstr[] = [];
  readonly copies: IntrinsicInstr[] = [];
  /** Single-component and out-of-bounds accesses. */
  readonly irregularAccesses: IntrinsicInstr[] = [];

  constructor(impl: FunctionImpl) {
    this.leafById = leafTable.reserve(impl.shader.nextId);
    let leafCount = 0;
    for (let i = 0, locals = impl.locals; i < locals.length; i++) {
      const variable = locals[i];
      const count = countLeaves(variable.type);
      const isTracked = variable.initializer === null && count <= MAX_LEAVES && !isOpaque(variable.type);
      this.leafById[variable.id] = isTracked ? leafCount : UNTRACKED;
      if (isTracked) leafCount += count;
    }
    this.pinned = new Uint8Array(leafCount);

    for (let i = 0, blocks = impl.blocks; i < blocks.length; i++) {
      const block = blocks[i];
      for (let instr = block.first; instr !== null; instr = instr.next) {
        if (instr.kind === "deref") this.visitDeref(instr);
        else if (instr.kind === "intrinsic") this.visitIntrinsic(instr);
      }
    }
  }

  isPromotable(variable: Variable | null): boolean {
    if (variable?.mode !== "function_temp") return false;
    const first = this.leafById[variable.id];
    return first >= 0 && !this.pinned.subarray(first, first + countLeaves(variable.type)).includes(1);
  }

  pinVariable(variable: Variable | null): void {
    if (variable?.mode === "function_temp" && this.leafById[variable.id] >= 0)
      this.pinLeaves(this.leafById[variable.id], variable.type);
  }

  private pinLeaves(firstLeaf: number, type: Type): void {
    this.pinned.fill(1, firstLeaf, firstLeaf + countLeaves(type));
  }

  private visitDeref(deref: DerefInstr): void {
    const isLocal = deref.mode === "function_temp";
    this.leafById[deref.id] = isLocal ? this.getFirstLeaf(deref) : UNTRACKED;
    if (isLocal && escapes(deref)) this.pinVariable(derefVariable(deref));
  }

  private getFirstLeaf(deref: DerefInstr): number {
    if (deref.variable !== null) return this.leafById[deref.variable.id];
    if (deref.op !== "struct" && deref.op !== "array") return UNTRACKED;
    const { id, type } = derefSource(deref);
    const first = this.leafById[id];
    if (first < 0 || type.kind === "vector") return first;

    if (deref.op === "struct") return first + getFieldLeafOffset(type, deref.field);
    const index = constantIndex(deref);
    if (index !== null) return index < type.length ? first + index * countLeaves(deref.type) : OUT_OF_BOUNDS;
    this.pinLeaves(first, type);
    return UNTRACKED;
  }

  private visitIntrinsic(instr: IntrinsicInstr): void {
    if (instr.op === intrinsics.copy_deref) this.copies.push(instr);
    if (instr.op !== intrinsics.load_deref && instr.op !== intrinsics.store_deref) return;
    const deref = derefSource(instr);
    const leaf = this.leafById[deref.id];
    if (leaf === UNTRACKED) return;
    const isComponent = deref.op === "array" && derefSource(deref).type.kind === "vector";
    if (leaf === OUT_OF_BOUNDS || isComponent) this.irregularAccesses.push(instr);
    if (leaf === OUT_OF_BOUNDS) return;
    if (isComponent) this.pinned[leaf] |= 2;
    else this.accesses.push(instr);
  }
}

/** Whether `deref` has a use other than as the address of a non-volatile access or the parent of a child deref. */
function escapes(deref: DerefInstr): boolean {
  for (let use = deref.firstUse; use !== null; use = use.nextUse) {
    const user = use.user;
    if (user.kind === "deref") {
      if (user.op === "cast" || user.op === "ptr_as_array" || user.srcs[0] !== use) return true;
    } else if (user.kind !== "intrinsic" || user.attrs.access & Access.volatile) {
      return true;
    } else if (user.op !== intrinsics.copy_deref) {
      if ((user.op !== intrinsics.load_deref && user.op !== intrinsics.store_deref) || user.srcs[0] !== use)
        return true;
    }
  }
  return false;
}
