import { Inspectable, paragraph, VIEW, type View } from "../view/index.ts";
import { Block, CfList, getNextBlock, getSoleSuccessor, NO_BLOCKS } from "./control-flow.ts";
import { assertDefined } from "./errors.ts";
import type { Instr } from "./instr.ts";
import { printShaderLines } from "./print.ts";
import { createShaderInfo, type ShaderInfo } from "./shader-info.ts";
import type { BitSize, Type } from "./types.ts";
import { Variable, type VariableMode } from "./variable.ts";

/** The stages, in the order of a graphics pipeline. */
export const stages = ["vertex", "tess_ctrl", "tess_eval", "geometry", "fragment", "compute", "kernel"] as const;
export type Stage = (typeof stages)[number];

/** Linked shaders in stage order. A single shader is a program with one stage. */
export interface Program {
  readonly name: string;
  readonly shaders: Shader[];
}

const NO_DATA = new Uint8Array(0);

export class Shader extends Inspectable {
  /** The next id for an instruction, a block, an if, a loop or a variable. Ids are dense enough to index tables. */
  nextId = 1;
  /** The variables of every mode but function_temp. */
  variables: Variable[] = [];
  functions: FunctionImpl[] = [];
  /** The data that load_constant reads. Clones share the array, so replace it instead of modifying it. */
  constantData: Uint8Array = NO_DATA;
  info: ShaderInfo = createShaderInfo();
  readonly stage: Stage;
  /** Usually the file name. */
  name: string;

  constructor(stage: Stage, name = "") {
    super();
    this.stage = stage;
    this.name = name;
  }

  /** The function where execution starts. */
  get entry(): FunctionImpl {
    const { functions } = this;
    let index = 0;
    while (index < functions.length && !functions[index].isEntry) index++;
    return assertDefined(functions[index], "the shader to have an entry point");
  }

  addVariable(mode: Exclude<VariableMode, "function_temp">, type: Type, name: string): Variable {
    const variable = new Variable(mode, type, name);
    variable.id = this.nextId++;
    this.variables.push(variable);
    return variable;
  }

  /** Adds an empty function. */
  addFunction(name: string, { params = [] as Param[], isEntry = false } = {}): FunctionImpl {
    const impl = new FunctionImpl(this, name, params, isEntry);
    this.functions.push(impl);
    return impl;
  }

  [VIEW](): View {
    return { kind: "code", lines: printShaderLines(this) };
  }
}

export interface Param {
  readonly numComponents: number;
  readonly bitSize: BitSize;
}

/** A function with its body. */
export class FunctionImpl extends Inspectable {
  readonly kind = "function";
  locals: Variable[] = [];
  body: CfList;
  /** The target of returns. It is always empty, and is not in `blocks`. */
  readonly endBlock: Block;
  /** The results of the analyses that are valid, by name. See analysis/metadata.ts. */
  readonly metadata = new Map<string, unknown>();
  /** Set by a pass that did not change this function, to preserve all of the function's metadata. */
  untouched = false;
  private cachedBlocks: Block[] | null = null;
  readonly shader: Shader;
  name: string;
  params: Param[];
  isEntry: boolean;

  constructor(shader: Shader, name: string, params: Param[], isEntry: boolean) {
    super();
    this.shader = shader;
    this.name = name;
    this.params = params;
    this.isEntry = isEntry;
    this.body = new CfList(this, this.createBlock());
    this.endBlock = this.createBlock();
    this.endBlock.parent = this.body;
  }

  /** The blocks in program order. A control flow edit replaces this array instead of modifying it. */
  get blocks(): readonly Block[] {
    return this.cachedBlocks ?? this.indexBlocks();
  }

  /** A copy of the instruction list in program order, safe to iterate during edits. */
  get instrs(): Instr[] {
    const instrs: Instr[] = [];
    for (let i = 0, blocks = this.blocks; i < blocks.length; i++) {
      const block = blocks[i];
      for (let instr = block.first; instr !== null; instr = instr.next) instrs.push(instr);
    }
    return instrs;
  }

  addLocal(type: Type, name: string): Variable {
    const variable = new Variable("function_temp", type, name);
    variable.id = this.shader.nextId++;
    this.locals.push(variable);
    return variable;
  }

  /** Creates a block that is not yet in a list. */
  createBlock(): Block {
    return new Block(this, this.shader.nextId++);
  }

  /** Must be called after blocks or jumps change. The functions of edit.ts and cf-edit.ts call it. */
  invalidateBlockIndex(): void {
    this.cachedBlocks = null;
  }

  /** Computes block indices and predecessors, unless they are up to date. */
  indexBlocks(): readonly Block[] {
    if (this.cachedBlocks !== null) return this.cachedBlocks;
    const blocks: Block[] = [];
    for (let block: Block | null = this.body.first; block !== null; block = getNextBlock(block)) {
      block.index = blocks.length;
      block.cachedPredecessors = NO_BLOCKS;
      blocks.push(block);
    }
    this.endBlock.index = blocks.length;
    this.endBlock.cachedPredecessors = NO_BLOCKS;

    for (let i = 0; i < blocks.length; i++) {
      const block = blocks[i];
      const successor = getSoleSuccessor(block);
      if (successor !== null) addPredecessor(successor, block);
      else if (block.next?.kind === "if" && block.jump === null) {
        addPredecessor(block.next.thenList.first, block);
        addPredecessor(block.next.elseList.first, block);
      }
    }
    this.cachedBlocks = blocks;
    return blocks;
  }

  [VIEW](): View {
    return paragraph(`impl ${this.name}`);
  }
}

/** Most blocks have one or two predecessors, but V8's `push` would allocate capacity for 17. */
function addPredecessor(block: Block, pred: Block): void {
  const predecessors = block.cachedPredecessors as Block[];
  if (predecessors.length === 0) block.cachedPredecessors = [pred];
  else if (predecessors.length === 1) block.cachedPredecessors = [predecessors[0], pred];
  else predecessors.push(pred);
}
