import { type Block, CfList, If, Loop } from "./control-flow.ts";
import { linkInstr } from "./edit.ts";
import { copyInstr, type Def, type Instr, type PhiInstr } from "./instr.ts";
import { type FunctionImpl, type Program, Shader } from "./shader.ts";
import { createSrcArray, Src } from "./src.ts";
import type { Variable } from "./variable.ts";

type Remappable = Instr | Block | Variable;

/** Maps each original to its clone. An object without an entry maps to itself. */
export class Remap {
  /** An open-addressing table of (original, clone) pairs, hashed by id. A Map of objects is four times slower. */
  private slots = createSlots(32);
  private count = 0;
  private functions: Map<FunctionImpl, FunctionImpl> | null = null;

  set<T extends Remappable | FunctionImpl>(original: T, copy: T extends Instr ? Instr : T): void {
    if (original.kind === "function") {
      this.functions ??= new Map();
      this.functions.set(original, copy as FunctionImpl);
      return;
    }
    const slot = this.findSlot(original);
    const isNew = this.slots[slot] === null;
    this.slots[slot] = original;
    this.slots[slot + 1] = copy as Remappable;
    if (isNew && 4 * ++this.count > this.slots.length) this.grow();
  }

  getDef(original: Def): Def {
    return (this.slots[this.findSlot(original) + 1] as Def | null) ?? original;
  }

  getInstr<Kind extends Instr>(original: Kind): Kind {
    return this.getDef(original as Def) as Instr as Kind;
  }

  get<T extends Block | Variable | FunctionImpl>(original: T): T {
    const copy = original.kind === "function" ? this.functions?.get(original) : this.slots[this.findSlot(original) + 1];
    return (copy as T | null | undefined) ?? original;
  }

  private findSlot(original: Remappable): number {
    const { slots } = this;
    const mask = slots.length - 2;
    let slot = (Math.imul(original.id, 0x9e3779b1) >>> 7) & mask;
    while (slots[slot] !== original && slots[slot] !== null) slot = (slot + 2) & mask;
    return slot;
  }

  private grow(): void {
    const oldSlots = this.slots;
    this.slots = createSlots(4 * oldSlots.length);
    for (let oldSlot = 0; oldSlot < oldSlots.length; oldSlot += 2) {
      const original = oldSlots[oldSlot];
      if (original === null) continue;
      const slot = this.findSlot(original);
      this.slots[slot] = original;
      this.slots[slot + 1] = oldSlots[oldSlot + 1];
    }
  }
}

function createSlots(length: number): (Remappable | null)[] {
  return new Array(length).fill(null);
}

/** Returns a detached copy of `instr`. Its sources are the same values, unless `remap` has entries for them. */
export function cloneInstr<Kind extends Instr>(instr: Kind, remap?: Remap): Kind {
  const copy: Instr = copyInstr(instr);
  copySources(instr, copy, remap);
  if (remap !== undefined) {
    remap.set<Instr>(instr, copy);
    if (copy.kind === "deref" && copy.variable !== null) copy.variable = remap.get(copy.variable);
    if (copy.kind === "call") copy.op = remap.get(copy.op);
  }
  return copy as Kind;
}

function copySources(from: Instr, to: Instr, remap: Remap | undefined): void {
  const count = from.srcs.length;
  if (count === 0) return;
  const srcs = createSrcArray(count);
  for (let i = 0; i < count; i++) {
    const { def, swizzle, pred } = from.srcs[i];
    srcs[i] = remap
      ? new Src(to, remap.getDef(def), swizzle, pred && remap.get(pred))
      : new Src(to, def, swizzle, pred);
  }
  to.srcs = srcs;
}

/** Clones `list` with new ids, for `reinsertCf` into `impl`. Outside phis get no sources for the cloned jumps. */
export function cloneCf(list: CfList, remap = new Remap(), impl: FunctionImpl = list.first.impl): CfList {
  const copy = new CfList(list.first.impl === impl ? list.owner : impl, impl.createBlock());
  cloneBody(list, copy, remap, false);
  return copy;
}

function cloneBody(from: CfList, to: CfList, remap: Remap, keepIds: boolean): void {
  const phis: PhiInstr[] = [];
  cloneList(from, to, remap, keepIds, phis);
  // Phi sources are copied last, because a phi may use a value that is defined after it.
  for (const phi of phis) copySources(phi, remap.getInstr(phi), remap);
}

function cloneList(from: CfList, to: CfList, remap: Remap, keepIds: boolean, phis: PhiInstr[]): void {
  const { impl } = to.first;
  for (let block = from.first; ;) {
    cloneBlock(block, to.last, remap, keepIds, phis);
    const node = block.next;
    if (node === null) return;
    const copy = node.kind === "if" ? new If(impl, remap.getDef(node.condition.def)) : new Loop(impl);
    copy.origin = node.origin;
    if (keepIds) copy.id = node.id;
    appendNode(to, copy, impl.createBlock());
    if (node.kind === "if" && copy.kind === "if") {
      cloneList(node.thenList, copy.thenList, remap, keepIds, phis);
      cloneList(node.elseList, copy.elseList, remap, keepIds, phis);
    } else if (node.kind === "loop" && copy.kind === "loop") {
      copy.unroll = node.unroll;
      cloneList(node.body, copy.body, remap, keepIds, phis);
    }
    block = node.next;
  }
}

function cloneBlock(from: Block, to: Block, remap: Remap, keepIds: boolean, phis: PhiInstr[]): void {
  remap.set(from, to);
  if (keepIds) to.id = from.id;
  for (let instr = from.first; instr !== null; instr = instr.next) {
    const copy: Instr = instr.kind === "phi" ? copyInstr(instr) : cloneInstr(instr, remap);
    if (instr.kind === "phi") {
      remap.set<Instr>(instr, copy);
      phis.push(instr);
    }
    if (keepIds) copy.id = instr.id;
    linkInstr(to, to.last, copy);
  }
}

/** Appends an if or loop, and the block after it, to a list that is being built. */
export function appendNode(list: CfList, node: If | Loop, after: Block): void {
  node.parent = list;
  node.prev = list.last;
  node.next = after;
  list.last.next = node;
  after.parent = list;
  after.prev = node;
  list.last = after;
  after.impl.invalidateBlockIndex();
}

/** A deep copy that keeps ids, origins and use order, so that passes give the same results as on the original. */
export function cloneShader(shader: Shader): Shader {
  const copy = new Shader(shader.stage, shader.name);
  copy.info = { ...shader.info, workgroupSize: [...shader.info.workgroupSize], unparsed: [...shader.info.unparsed] };
  copy.constantData = shader.constantData;
  const remap = new Remap();
  const cloneVariable = (variable: Variable): Variable => {
    const clone = variable.clone();
    remap.set(variable, clone);
    return clone;
  };

  copy.variables = shader.variables.map(cloneVariable);
  for (const impl of shader.functions) {
    remap.set(impl, copy.addFunction(impl.name, { params: [...impl.params], isEntry: impl.isEntry }));
  }
  for (const impl of shader.functions) {
    const implCopy = remap.get(impl);
    implCopy.locals = impl.locals.map(cloneVariable);
    implCopy.endBlock.id = impl.endBlock.id;
    cloneBody(impl.body, implCopy.body, remap, true);
    forEachSharedUse(impl, (use) => {
      const clonedUse = findClonedUse(use, remap);
      clonedUse?.set(clonedUse.def);
    });
  }
  copy.nextId = shader.nextId;
  return copy;
}

export function cloneProgram(program: Program): Program {
  return { ...program, shaders: program.shaders.map(cloneShader) };
}

function findClonedUse(use: Src, remap: Remap): Src | null {
  const user = use.user;
  if (user.kind === "if") {
    const node = remap.get(user.prev).next;
    return node?.kind === "if" && node !== user ? node.condition : null;
  }
  const clonedUser = remap.getInstr(user);
  return clonedUser === user ? null : clonedUser.srcs[user.srcs.indexOf(use)];
}

/** Visits the uses of each multiply used value in reverse, so that relinking each one reproduces the use order. */
export function forEachSharedUse(impl: FunctionImpl, visit: (use: Src) => void): void {
  for (const block of impl.blocks) {
    for (let instr = block.first; instr !== null; instr = instr.next) {
      let use = instr.firstUse;
      if (use === null || use.nextUse === null) continue;
      while (use.nextUse !== null) use = use.nextUse;
      for (; use !== null; use = use.prevUse) visit(use);
    }
  }
}
