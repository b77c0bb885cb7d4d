/** Finds the elements and components of each temporary array of vectors that are both written and read. */
import { constantIndex, derefPath, derefSource, derefVariable } from "../../ir/deref.ts";
import type { DerefInstr, IntrinsicInstr } from "../../ir/instr.ts";
import { intrinsics } from "../../ir/intrinsics.ts";
import { getVecOp } from "../../ir/ops/index.ts";
import { asIntrinsic, chaseScalar, componentsRead } from "../../ir/query.ts";
import { getChildType, type Type } from "../../ir/types.ts";
import type { Variable } from "../../ir/variable.ts";
import { getArrayLevels } from "./temporaries.ts";

export interface LevelUsage {
  readonly type: Type;
  highestRead: number;
  highestWritten: number;
  isPinned: boolean;
  readonly linked: LevelUsage[];
  /** The length after shrinking. */
  size: number;
}

export interface Usage {
  readonly variable: Variable;
  readonly leaf: Type;
  readonly levels: readonly LevelUsage[];
  read: number;
  written: number;
  keepsAllComponents: boolean;
  /** The most recent reason that prevented shrinking, phrased to follow the variable's name. */
  pinReason: string | null;
  readonly linked: Usage[];
  /** The components that remain after shrinking, in ascending order. */
  kept: number[];
}

const ALL_COMPONENTS = 0xffff;

export class UsageAnalysis {
  private readonly usages = new Map<Variable | null, Usage>();

  constructor(variables: readonly Variable[], accesses: readonly IntrinsicInstr[]) {
    for (const variable of variables) this.usages.set(variable, createUsage(variable));
    for (const access of accesses) {
      const deref = derefSource(access);
      if (access.op === intrinsics.load_deref) this.markAccess(deref, "read", componentsRead(access));
      else if (access.op === intrinsics.store_deref) this.markAccess(deref, "written", getChangedComponents(access));
      else this.markCopy(deref, derefSource(access, 1));
    }
  }

  /**
   * Groups the variables linked by copies, and sets `kept` and each level's `size` so that copied types still match.
   */
  findLinkedGroups(): Usage[][] {
    const usages = [...this.usages.values()];
    for (const group of findConnectedComponents(usages.flatMap((usage) => usage.levels))) {
      const size = group.reduce((max, level) => Math.max(max, getRequiredLength(level)), 1);
      for (const level of group) level.size = size;
    }
    const groups = findConnectedComponents(usages);
    for (const group of groups) {
      let mask = 0;
      for (const usage of group) mask |= usage.keepsAllComponents ? ALL_COMPONENTS : usage.read & usage.written;
      for (const usage of group) usage.kept = getKeptComponents(mask, usage.leaf.components);
    }
    return groups;
  }

  private markAccess(deref: DerefInstr, kind: "read" | "written", componentMask: number): void {
    const usage = this.usages.get(derefVariable(deref));
    if (usage === undefined) return;
    const steps = derefPath(deref).slice(1);
    if (steps.length > usage.levels.length) {
      usage.keepsAllComponents = true;
      usage.pinReason = "has a component that is accessed by index";
    }
    usage[kind] |= componentMask;
    for (const [depth, level] of usage.levels.entries()) {
      const index = steps[depth]?.op === "array" ? constantIndex(steps[depth]) : level.type.length - 1;
      if (kind === "written" && index === null) {
        level.isPinned = true;
        usage.pinReason = "is written at an index that is not constant";
      }
      if (componentMask === 0) continue;
      const highestKey = kind === "read" ? "highestRead" : "highestWritten";
      level[highestKey] = Math.max(level[highestKey], index ?? Infinity);
    }
  }

  private markCopy(destination: DerefInstr, source: DerefInstr): void {
    this.markAccess(destination, "written", ALL_COMPONENTS);
    this.markAccess(source, "read", ALL_COMPONENTS);
    for (const [deref, other] of [
      [destination, source],
      [source, destination],
    ]) {
      const usage = this.usages.get(derefVariable(deref));
      if (usage === undefined) continue;
      const otherUsage = this.usages.get(derefVariable(other));
      const levels = getCopiedLevels(deref, usage);
      // A vector variable is never linked to a variable that holds only one of its components.
      if (otherUsage !== undefined && otherUsage.leaf.components === usage.leaf.components) {
        usage.linked.push(otherUsage);
        for (const [depth, level] of getCopiedLevels(other, otherUsage).entries()) levels[depth]?.linked.push(level);
        continue;
      }
      usage.keepsAllComponents = true;
      usage.pinReason = "is copied to or from a variable that cannot shrink";
      for (const level of levels) level.isPinned = true;
    }
  }
}

function createUsage(variable: Variable): Usage {
  const types = getArrayLevels(variable.type);
  return {
    variable,
    leaf: getChildType(types[types.length - 1], 0),
    levels: types.map((type) => ({ type, highestRead: 0, highestWritten: 0, isPinned: false, linked: [], size: 0 })),
    read: 0,
    written: 0,
    keepsAllComponents: false,
    pinReason: null,
    linked: [],
    kept: [],
  };
}

/** A component that is written back from a load of the same deref is not changed. */
function getChangedComponents(store: IntrinsicInstr): number {
  const value = store.srcs[1].def;
  let mask = store.attrs.writeMask;
  for (let component = 0; component < value.numComponents; component++) {
    const origin = chaseScalar(value, component);
    const load = origin.component === component ? asIntrinsic(origin.def, intrinsics.load_deref) : null;
    if (load?.srcs[0].def === store.srcs[0].def) mask &= ~(1 << component);
  }
  return mask;
}

/** The array levels that a copy spans: the wildcard levels of `deref`, and the levels below it. */
function getCopiedLevels(deref: DerefInstr, { levels }: Usage): LevelUsage[] {
  const steps = derefPath(deref).slice(1);
  return levels.filter((_, depth) => steps[depth]?.op !== "array");
}

function getRequiredLength({ type, isPinned, highestRead, highestWritten }: LevelUsage): number {
  return isPinned ? type.length : Math.min(highestRead + 1, highestWritten + 1, type.length);
}

/** The components in `mask`, padded with other components to a valid vector size. */
export function getKeptComponents(mask: number, count: number): number[] {
  const allComponents = Array.from({ length: count }, (_, component) => component);
  const keptComponents = allComponents.filter((component) => (mask >> component) & 1);
  for (const component of allComponents) {
    if (keptComponents.length === 0 || getVecOp(keptComponents.length) !== undefined) break;
    if (!keptComponents.includes(component)) keptComponents.push(component);
  }
  return keptComponents.sort((a, b) => a - b);
}

/** The connected components of an undirected graph. */
function findConnectedComponents<Node extends { readonly linked: readonly Node[] }>(nodes: readonly Node[]): Node[][] {
  const visited = new Set<Node>();
  const groups: Node[][] = [];
  for (const start of nodes) {
    if (visited.has(start)) continue;
    const group = new Set([start]);
    for (const node of group) {
      visited.add(node);
      for (const other of node.linked) group.add(other);
    }
    groups.push([...group]);
  }
  return groups;
}
