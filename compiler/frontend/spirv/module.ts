/** A module's instructions, grouped by section and shared by all its entry points. */
import { InputError } from "../../ir/errors.ts";
import type { Stage } from "../../ir/shader.ts";
import * as spv from "../../spirv/grammar.ts";
import { decodeInstructions, findEnumName, type Inst } from "./binary.ts";
import { supportedCapabilities } from "./capabilities.ts";
import { type DecorationName, type Decorations, supportedDecorations } from "./decorations.ts";

export interface EntryPoint {
  readonly inst: Inst;
  readonly name: string;
  readonly stage: Stage;
  readonly functionId: number;
  readonly interfaceIds: readonly number[];
}

export interface SpirvBlock {
  readonly label: Inst;
  /** Excludes the merge instruction and the terminator. */
  readonly insts: Inst[];
  merge: Inst | null;
  terminator: Inst;
}

export interface SpirvFunction {
  readonly inst: Inst;
  readonly params: Inst[];
  readonly blocks: SpirvBlock[];
}

const NO_DECORATIONS: Decorations = new Map();
const TERMINATORS = /^(Branch|BranchConditional|Switch|Return|ReturnValue|Kill|TerminateInvocation|Unreachable)$/;

const stagesByModel: Partial<Record<keyof typeof spv.ExecutionModel, Stage>> = {
  Vertex: "vertex",
  TessellationControl: "tess_ctrl",
  TessellationEvaluation: "tess_eval",
  Geometry: "geometry",
  Fragment: "fragment",
  GLCompute: "compute",
  Kernel: "kernel",
};

export class SpirvModule {
  readonly entryPoints: EntryPoint[] = [];
  readonly executionModes: Inst[] = [];
  /** Types, constants and variables, in order. */
  readonly globals: Inst[] = [];
  readonly functions = new Map<number, SpirvFunction>();
  readonly instructionSets = new Map<number, string>();
  /** Keyed by `getMemberKey`. */
  private readonly names = new Map<number, string>();
  private readonly decorationsByKey = new Map<number, Map<DecorationName, number>>();
  private readonly definedIds = new Set<number>();
  private currentFunction: SpirvFunction | null = null;
  private currentBlock: SpirvBlock | null = null;
  readonly file: string;

  constructor(words: Uint32Array, file: string) {
    this.file = file;
    decodeInstructions(words, file, (inst) => {
      if (inst.result !== 0 && this.definedIds.has(inst.result)) inst.fail(`%${inst.result} is defined twice`);
      this.definedIds.add(inst.result);
      if (this.currentFunction === null) this.addGlobal(inst);
      else this.addToFunction(this.currentFunction, inst);
    });
    this.currentFunction?.inst.fail("the module ends inside this function");
    if (this.entryPoints.length === 0) throw new InputError("the module has no entry point, such as main()", { file });
  }

  getName(id: number, member = -1): string {
    return this.names.get(getMemberKey(id, member)) ?? "";
  }

  getDecorations(id: number, member = -1): Decorations {
    return this.decorationsByKey.get(getMemberKey(id, member)) ?? NO_DECORATIONS;
  }

  private decorate(key: number, decorations: Iterable<readonly [DecorationName, number]>): void {
    const existing = this.decorationsByKey.getOrInsert(key, new Map());
    for (const [name, operand] of decorations) existing.set(name, operand);
  }

  private readDecoration(inst: Inst, key: number, index: number): void {
    const name = findEnumName(spv.Decoration, inst.getWord(index));
    if (name === undefined || !supportedDecorations.has(name))
      inst.failUnsupported(`the decoration ${name ?? inst.getWord(index)} is not supported`);
    const operand = index + 1 < inst.operandCount ? inst.getWord(index + 1) : 0;
    // A parameter can have several attributes. Only ByVal has an effect, and the others must not overwrite it.
    if (name !== "FuncParamAttr" || operand === spv.FunctionParameterAttribute.ByVal)
      this.decorate(key, [[name, operand]]);
  }

  private addGlobal(inst: Inst): void {
    switch (inst.op) {
      case "Capability": {
        const name = inst.getEnum(spv.Capability, 0, "capability");
        if (!supportedCapabilities.has(name)) inst.failUnsupported(`the capability ${name} is not supported`);
        break;
      }
      case "MemoryModel": {
        const model = inst.getEnum(spv.AddressingModel, 0, "addressing model");
        if (model !== "Logical" && model !== "Physical64")
          inst.failUnsupported(`the addressing model ${model} is not supported`);
        break;
      }
      case "EntryPoint": {
        const model = inst.getEnum(spv.ExecutionModel, 0, "execution model");
        const stage = stagesByModel[model] ?? inst.failUnsupported(`${model} shaders are not supported`);
        const [name, next] = inst.getString(2);
        this.entryPoints.push({ inst, name, stage, functionId: inst.getWord(1), interfaceIds: inst.getWords(next) });
        break;
      }
      case "ExecutionMode":
      case "ExecutionModeId":
        this.executionModes.push(inst);
        break;
      case "ExtInstImport":
        this.instructionSets.set(inst.result, inst.getString(0)[0]);
        break;
      case "Name":
        this.names.set(getMemberKey(inst.getWord(0), -1), inst.getString(1)[0]);
        break;
      case "MemberName":
        this.names.set(getMemberKey(inst.getWord(0), inst.getWord(1)), inst.getString(2)[0]);
        break;
      case "Decorate":
      case "DecorateId":
      case "DecorateString":
        this.readDecoration(inst, getMemberKey(inst.getWord(0), -1), 1);
        break;
      case "MemberDecorate":
      case "MemberDecorateIdEXT":
      case "MemberDecorateString":
        this.readDecoration(inst, getMemberKey(inst.getWord(0), inst.getWord(1)), 2);
        break;
      case "GroupDecorate":
        for (const id of inst.getWords(1)) this.decorate(getMemberKey(id, -1), this.getDecorations(inst.getWord(0)));
        break;
      case "GroupMemberDecorate":
        for (let i = 1; i < inst.operandCount; i += 2) {
          this.decorate(getMemberKey(inst.getWord(i), inst.getWord(i + 1)), this.getDecorations(inst.getWord(0)));
        }
        break;
      case "Function":
        this.currentFunction = { inst, params: [], blocks: [] };
        this.functions.set(inst.result, this.currentFunction);
        break;
      default:
        if (/^(Type|Constant|SpecConstant|Variable$|Undef$)/.test(inst.op)) this.globals.push(inst);
        else if (!/^(Nop|Source|String|Extension|ExtInst|ModuleProcessed|(No)?Line|DecorationGroup)/.test(inst.op)) {
          inst.fail("must be inside a function");
        }
    }
  }

  private addToFunction(func: SpirvFunction, inst: Inst): void {
    const block = this.currentBlock;
    if (block === null) {
      if (inst.op === "FunctionParameter") func.params.push(inst);
      else if (inst.op === "FunctionEnd") this.currentFunction = null;
      else if (inst.op === "Label") {
        this.currentBlock = { label: inst, insts: [], merge: null, terminator: inst };
        func.blocks.push(this.currentBlock);
      } else if (inst.op !== "Line" && inst.op !== "NoLine" && inst.op !== "ExtInst")
        inst.fail("must be inside a block");
    } else if (inst.op === "SelectionMerge" || inst.op === "LoopMerge") {
      block.merge = inst;
    } else if (inst.op === "Label" || inst.op === "FunctionEnd") {
      inst.fail("the previous block has no terminator");
    } else if (inst.result === 0 && TERMINATORS.test(inst.op)) {
      block.terminator = inst;
      this.currentBlock = null;
    } else {
      block.insts.push(inst);
    }
  }
}

/** An instruction has at most 0xffff words, so a member index fits in 16 bits. */
function getMemberKey(id: number, member: number): number {
  return member < 0 ? id : -(id * 0x10000 + member + 1);
}
