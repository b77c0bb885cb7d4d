import { type Block, DETACHED, type If, type Loop } from "../../ir/control-flow.ts";
import { type Instr, InstrNode } from "../../ir/instr.ts";
import type { FunctionImpl, Shader } from "../../ir/shader.ts";
import { createSrcArray } from "../../ir/src.ts";
import type { Variable } from "../../ir/variable.ts";

/** A removed instruction keeps its sources for this many steps, so that it can still be inspected. */
const RECENT_STEPS = 32;
const NO_SOURCES = createSrcArray(0);

type TrackedNode = Instr | Block | If | Loop | Variable;

/**
 * Restores a shader to an earlier state while preserving object identity, so that references to instructions, blocks
 * and variables held in cell variables are valid again after an undo.
 */
export class IdentityTracker {
  private readonly byId: (TrackedNode | undefined)[] = [];
  /** The shader's objects at the last `trackObjects` or `restoreInPlace`. */
  private currentNodes: readonly TrackedNode[] = [];
  /** For each of the latest steps, the instructions that it removed. */
  private readonly removals: InstrNode[][] = [];
  /** Keyed by end block id, because functions have no id. */
  private readonly functions = new Map<number, FunctionImpl>();
  private readonly shader: Shader;

  constructor(shader: Shader) {
    this.shader = shader;
  }

  /** Records the shader's current objects. Call it before any operation that may remove objects. */
  trackObjects(): void {
    const nodes: readonly object[] = this.currentNodes;
    this.removals.push(nodes.filter((node) => node instanceof InstrNode).filter((instr) => instr.removed));
    if (this.removals.length > RECENT_STEPS) this.removals.shift()?.forEach(releaseOperands);
    this.currentNodes = collectNodes(this.shader);
    // Grow the array first: ids are unordered, and sparse writes would put it in V8's slow dictionary mode.
    while (this.byId.length < this.shader.nextId) this.byId.push(undefined);
    for (const node of this.currentNodes) this.byId[node.id] = node;
    for (const impl of this.shader.functions) this.functions.set(impl.endBlock.id, impl);
  }

  /** Moves the contents of `copy` into the shader. `untracked` lists instructions created since `trackObjects`. */
  restoreInPlace(copy: Shader, untracked: readonly Instr[]): void {
    for (const node of [...this.currentNodes, ...untracked]) if (node instanceof InstrNode) node.block = DETACHED;
    const nodes = collectNodes(copy);
    const originals = new Map<unknown, object>([[copy, this.shader]]);
    for (const node of nodes) originals.set(node, this.byId[node.id] ?? node);
    for (const impl of copy.functions) originals.set(impl, this.functions.get(impl.endBlock.id) ?? impl);

    const nextId = Math.max(this.shader.nextId, copy.nextId);
    const ownedObjects = [...copy.functions.map((impl) => impl.body), ...nodes.flatMap(getOwnedObjects)];
    for (const object of [copy, ...copy.functions, ...nodes, ...ownedObjects]) {
      const target = (originals.get(object) ?? object) as Record<string, unknown>;
      for (const [key, value] of Object.entries(object)) target[key] = remapValue(value, originals);
    }
    this.shader.nextId = nextId;
    this.currentNodes = collectNodes(this.shader);
  }
}

/** Clears the references of a removed instruction, which retain most of its memory. An undo restores them. */
function releaseOperands(instr: InstrNode): void {
  if (!instr.removed) return;
  instr.srcs = NO_SOURCES;
  instr.prev = instr.next = instr.firstUse = null;
}

function remapValue(value: unknown, originals: Map<unknown, object>): unknown {
  if (typeof value !== "object" || value === null) return value;
  if (Array.isArray(value) && originals.has(value[0])) return value.map((item) => originals.get(item));
  return originals.get(value) ?? value;
}

function collectNodes(shader: Shader): TrackedNode[] {
  const nodes: TrackedNode[] = [...shader.variables];
  for (const impl of shader.functions) {
    for (const variable of impl.locals) nodes.push(variable);
    for (const block of [...impl.blocks, impl.endBlock]) {
      nodes.push(block);
      if (block.next !== null) nodes.push(block.next);
      for (let instr = block.first; instr !== null; instr = instr.next) nodes.push(instr);
    }
  }
  return nodes;
}

/** The sources and control-flow lists of `owner`, which have no ids. */
function getOwnedObjects(owner: TrackedNode): readonly object[] {
  if (owner.kind === "if") return [owner.condition, owner.thenList, owner.elseList];
  if (owner.kind === "loop") return [owner.body];
  return "srcs" in owner ? owner.srcs : [];
}
