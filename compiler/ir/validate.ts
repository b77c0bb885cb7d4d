/** Checks every invariant that passes rely on, in linear time. It neither reads nor changes cached analyses. */
import { type Block, type CfList, getSoleSuccessor, type If, type Loop } from "./control-flow.ts";
import { IrError } from "./errors.ts";
import type { Instr, PhiInstr } from "./instr.ts";
import { printSubject, type Subject } from "./print.ts";
import type { FunctionImpl, Shader } from "./shader.ts";
import type { Src } from "./src.ts";
import { getChildType, isScalarOrVector, type Type } from "./types.ts";
import { checkInstr } from "./validate-instr.ts";
import type { Constant, Variable } from "./variable.ts";

/** A violated IR invariant. */
export class ValidationError extends IrError {
  override name = "ValidationError";
  /** The message without the printed instruction. */
  readonly reason: string;
  /** The source line of the invalid code, or 0. */
  readonly origin: number;

  constructor(message: string, reason: string, origin: number) {
    super(message);
    this.reason = reason;
    this.origin = origin;
  }
}

/** Throws a `ValidationError` for the first violated invariant, if any. */
export function validateShader(shader: Shader): void {
  new Validator(shader).run();
}

class Validator {
  /** The object that owns each id. */
  private readonly owners: (Subject | undefined)[];
  /** The program-order position of each instruction, by id. */
  private readonly positions: Int32Array;
  private instrCount = 0;
  /** False until the links of every function are checked, because printing a corrupt list might not terminate. */
  private canPrint = false;
  private readonly shader: Shader;

  constructor(shader: Shader) {
    this.shader = shader;
    this.owners = new Array(shader.nextId);
    this.positions = new Int32Array(shader.nextId);
  }

  run(): void {
    const { functions, variables } = this.shader;
    for (const impl of functions) this.checkLinks(impl);
    this.canPrint = true;
    if (functions.filter((impl) => impl.isEntry).length > 1) this.fail(null, "the shader has several entry points");
    for (const variable of variables) this.checkVariable(variable, false);
    const functionSet = new Set(functions);
    for (const impl of functions) this.checkFunction(impl, functionSet);
  }

  private fail(subject: Subject | null, reason: string): never {
    const formatSubject = ({ kind, id }: Subject): string =>
      this.canPrint ? printSubject(this.shader, id) : `${kind} #${id}`;
    const subjectText = subject === null ? "" : `\n  ${formatSubject(subject)}`;
    const origin = subject !== null && "origin" in subject ? subject.origin : 0;
    const originText = origin > 0 ? `  (from line ${origin})` : "";
    throw new ValidationError(`Invalid NIR: ${reason}${subjectText}${originText}`, reason, origin);
  }

  private claimId(subject: Subject): void {
    const id = subject.id;
    if (!(id > 0 && id < this.shader.nextId)) this.fail(subject, `id ${id} was not allocated by this shader`);
    const owner = this.owners[id];
    if (owner !== undefined) this.fail(subject, owner === subject ? "linked twice" : `id ${id} is used twice`);
    this.owners[id] = subject;
  }

  private checkLinks(impl: FunctionImpl): void {
    if (impl.shader !== this.shader) this.fail(null, `function ${impl.name} belongs to another shader`);
    const blocks: Block[] = [];
    this.checkList(impl.body, impl, impl, blocks, false);
    if (impl.endBlock.first !== null) this.fail(impl.endBlock, "the end block must be empty");

    const cachedBlocks = impl.blocks;
    let edgeBalance = -impl.endBlock.predecessors.length;
    for (const [index, block] of blocks.entries()) {
      if (cachedBlocks[index] !== block || block.index !== index) this.failStale(block);
      edgeBalance += block.successors.length - block.predecessors.length;
      for (const pred of block.predecessors) {
        if (getSoleSuccessor(pred) !== block && !pred.successors.includes(block)) this.failStale(block);
      }
    }
    if (edgeBalance !== 0 || cachedBlocks.length !== blocks.length) this.failStale(impl.body.first);
  }

  private failStale(block: Block): never {
    this.fail(block, "control flow was changed without a call to invalidateBlockIndex");
  }

  private checkList(list: CfList, owner: CfList["owner"], impl: FunctionImpl, blocks: Block[], inLoop: boolean): void {
    if (list.owner !== owner) this.fail(list.first, "the list has the wrong owner");
    let prevNode: If | Loop | null = null;
    for (let block = list.first; ; block = prevNode.next) {
      this.claimId(block);
      if (block.parent !== list || block.prev !== prevNode || block.impl !== impl)
        this.fail(block, "the links are broken");
      blocks.push(block);
      this.checkInstrList(block, inLoop);

      const node = block.next;
      if (node === null) {
        if (list.last !== block) this.fail(block, "list.last is not the last block of the list");
        return;
      }
      this.claimId(node);
      if (node.parent !== list || node.prev !== block) this.fail(node, "the links are broken");
      if (node.kind === "if") {
        this.checkList(node.thenList, node, impl, blocks, inLoop);
        this.checkList(node.elseList, node, impl, blocks, inLoop);
      } else {
        this.checkList(node.body, node, impl, blocks, true);
      }
      prevNode = node;
    }
  }

  private checkInstrList(block: Block, inLoop: boolean): void {
    let prev: Instr | null = null;
    for (let instr = block.first; instr !== null; instr = instr.next) {
      this.claimId(instr);
      this.positions[instr.id] = ++this.instrCount;
      if (instr.block !== block || instr.prev !== prev) this.fail(instr, "the links are broken");
      if (instr.kind === "jump" && !inLoop && (instr.op === "break" || instr.op === "continue"))
        this.fail(instr, `a ${instr.op} must be inside a loop`);
      prev = instr;
    }
    if (block.last !== prev) this.fail(block, "block.last is not the last instruction of the block");
  }

  private checkVariable(variable: Variable, isLocal: boolean): void {
    this.claimId(variable);
    if (isLocal !== (variable.mode === "function_temp"))
      this.fail(variable, "the mode must be function_temp if and only if the variable is local");
    if (variable.initializer !== null && !matchesType(variable.initializer, variable.type)) {
      this.canPrint = false;
      this.fail(variable, `the initializer of ${variable.name} does not match the type ${variable.type.name}`);
    }
  }

  private checkFunction(impl: FunctionImpl, functions: ReadonlySet<FunctionImpl>): void {
    for (const variable of impl.locals) this.checkVariable(variable, true);
    const locals = new Set(impl.locals);
    const tree = new DominatorTree(impl.blocks);
    let unlistedUseCount = 0;
    for (const block of impl.blocks) {
      for (let instr = block.first; instr !== null; instr = instr.next) {
        if (instr.prev?.kind === "jump") this.fail(instr, `nothing can follow a ${instr.prev.op} in its block`);
        if (instr.kind === "phi") this.checkPhi(instr);
        for (const src of instr.srcs) this.checkSource(src, instr, src.pred ?? block, tree);
        const error = checkInstr(instr);
        if (error !== null) this.fail(instr, error);
        if (instr.kind === "call" && !functions.has(instr.op)) this.fail(instr, "the callee is not in the shader");
        if (instr.kind === "deref" && instr.variable !== null) {
          const { id, mode } = instr.variable;
          const isDeclared = mode === "function_temp" ? locals.has(instr.variable) : this.owners[id] === instr.variable;
          if (!isDeclared) this.fail(instr, "the variable is not declared");
        }
        unlistedUseCount += instr.srcs.length - this.countUses(instr);
      }
      const node = block.next;
      if (node?.kind === "if") {
        this.checkSource(node.condition, node, block, tree);
        if (node.condition.def.numComponents !== 1) this.fail(node, "the condition must be a scalar");
        unlistedUseCount++;
      }
    }
    if (unlistedUseCount !== 0) this.failOnDanglingUse(impl);
  }

  private checkPhi(phi: PhiInstr): void {
    if (phi.prev !== null && phi.prev.kind !== "phi") this.fail(phi, "phis must come first in their block");
    const missingPreds = new Set<Block | null>(phi.block.predecessors);
    for (const src of phi.srcs) {
      if (!missingPreds.delete(src.pred)) this.fail(phi, "a source's block is not a predecessor, or is repeated");
    }
    for (const pred of missingPreds) this.fail(phi, `the phi has no source for its predecessor b${pred?.index}`);
  }

  /** `block` is the block of the use. For a phi source, it is the predecessor. */
  private checkSource(src: Src, user: Instr | If, block: Block, tree: DominatorTree): void {
    const { def, prevUse } = src;
    if (src.user !== user) this.fail(user, "a source belongs to another instruction");
    if (this.owners[def.id] !== def || def.block.impl !== block.impl)
      this.fail(user, `a source is a value that ${def.removed ? "has been removed" : "belongs to another function"}`);
    if (def.numComponents === 0) this.fail(user, "a source is an instruction that defines no value");
    if (prevUse === null ? def.firstUse !== src : prevUse.nextUse !== src || prevUse.def !== def)
      this.fail(user, "a source is not in its value's use list: change sources with src.set");
    if (user.kind !== "phi" && src.pred !== null) this.fail(user, "only a phi's sources have predecessors");

    const isLater = def.block.index > block.index;
    const isLaterInBlock =
      user.kind !== "phi" && user.kind !== "if" && this.positions[def.id] >= this.positions[user.id];
    if (isLaterInBlock || (isLater && user.kind !== "phi")) this.fail(user, "a value is used before its definition");
    if (!tree.dominates(def.block, block))
      this.fail(user, `a source is defined in b${def.block.index}, which does not dominate b${block.index}`);
  }

  private countUses(def: Instr): number {
    let count = 0;
    let prev: Src | null = null;
    for (let use = def.firstUse; use !== null; use = use.nextUse) {
      if (use.prevUse !== prev || use.def !== def)
        this.fail(def, "the use list is corrupt: change sources with src.set");
      prev = use;
      count++;
    }
    return count;
  }

  private failOnDanglingUse(impl: FunctionImpl): never {
    const isDangling = (use: Src): boolean =>
      this.owners[use.user.id] !== use.user || (use.user.kind !== "if" && !use.user.srcs.includes(use));
    const def = impl.instrs.find((instr) => instr.uses.some(isDangling));
    this.fail(def ?? null, "a value lists a use that is not in its function");
  }
}

function matchesType({ values, elements }: Constant, type: Type): boolean {
  if (isScalarOrVector(type)) return values.length === type.components;
  return elements.length === type.length && elements.every((child, i) => matchesType(child, getChildType(type, i)));
}

/** A private dominator tree by block index, so that validation does not depend on possibly stale metadata. */
class DominatorTree {
  /** A block's subtree is the pre-order range [start, start + size). An unreachable block has size 0. */
  private readonly starts: Int32Array;
  private readonly sizes: Int32Array;

  constructor(blocks: readonly Block[]) {
    const parents = new Int32Array(blocks.length);
    const starts = new Int32Array(blocks.length);
    const sizes = new Int32Array(blocks.length);
    sizes[0] = 1;
    for (const { index, predecessors } of blocks) {
      let parent = -1;
      // Visiting the predecessors in reverse makes the candidate ascend the tree only once.
      for (let i = predecessors.length - 1; i >= 0; i--) {
        let other = predecessors[i].index;
        if (other >= index || sizes[other] === 0) continue;
        if (parent < 0) parent = other;
        while (parent !== other) {
          if (parent > other) parent = parents[parent];
          else other = parents[other];
        }
      }
      parents[index] = parent;
      if (parent >= 0) sizes[index] = 1;
    }
    for (let index = blocks.length - 1; index > 0; index--) {
      if (parents[index] >= 0) sizes[parents[index]] += sizes[index];
    }
    const nextOffsets = new Int32Array(blocks.length).fill(1);
    for (const [index, parent] of parents.entries()) {
      if (parent < 0) continue;
      starts[index] = starts[parent] + nextOffsets[parent];
      nextOffsets[parent] += sizes[index];
    }
    this.starts = starts;
    this.sizes = sizes;
  }

  /** Everything dominates an unreachable block. */
  dominates(parent: Block, child: Block): boolean {
    const offset = this.starts[child.index] - this.starts[parent.index];
    return this.sizes[child.index] === 0 || (offset >= 0 && offset < this.sizes[parent.index]);
  }
}
