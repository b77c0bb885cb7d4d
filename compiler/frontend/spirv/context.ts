import { Builder } from "../../ir/builder.ts";
import { formatShape } from "../../ir/edit.ts";
import { type CallInstr, type Def, type DerefInstr, InstrNode } from "../../ir/instr.ts";
import { getBareType } from "../../ir/layout.ts";
import { type FunctionImpl, Shader } from "../../ir/shader.ts";
import { getChildType, isScalarOrVector, type Type } from "../../ir/types.ts";
import type { Constant, VariableMode } from "../../ir/variable.ts";
import { inputLimits } from "../limits.ts";
import type { Inst, OpName } from "./binary.ts";
import type { EntryPoint, SpirvModule } from "./module.ts";
import type { SpirvType, StorageClassName } from "./types.ts";
import { isComposite, MemoryValue, type Operand, TexelPointer, type Value, VirtualPointer } from "./values.ts";

/** Translates one instruction, and returns its result if it has one. */
// biome-ignore lint/suspicious/noConfusingVoidType: a handler without a result returns nothing
export type Handler = (ctx: Context, inst: Inst) => Operand | void;
export type Handlers<Name extends string = OpName> = Partial<Record<Name, Handler>>;

const storageModes: Partial<Record<StorageClassName, VariableMode>> = {
  Input: "shader_in",
  Output: "shader_out",
  Uniform: "ubo",
  StorageBuffer: "ssbo",
  PushConstant: "push_const",
  Workgroup: "shared",
  CrossWorkgroup: "global",
  Generic: "generic",
  Private: "shader_temp",
  Function: "function_temp",
};

/** The number of type or value elements that may be visited per allowed instruction. */
const ELEMENTS_PER_INSTRUCTION = 4;

/** The state of translating one entry point. */
export class Context {
  readonly shader: Shader;
  b: Builder;
  /** The current instruction, which is also the location of errors. */
  inst: Inst;
  readonly types = new Map<number, SpirvType>();
  readonly depthImages = new Set<number>();
  readonly constants = new Map<number, Constant>();
  /** For each global variable, a function that emits a pointer to it at the cursor. */
  readonly globals = new Map<number, () => DerefInstr | VirtualPointer>();
  /** The results of the current function. */
  readonly results = new Map<number, Operand>();
  /** The functions called so far, by id. */
  readonly functions = new Map<number, FunctionImpl>();
  readonly callSites = new Map<CallInstr, Inst>();
  /** The ids of descriptors and indices that are not dynamically uniform. */
  readonly nonUniform = new Set<number>();
  /** The coherent and volatile bits of each decorated parameter, and of the pointers and images derived from it. */
  readonly parameterAccess = new Map<number, number>();
  /** Whether the entry point forbids fusing float operations. */
  isAlwaysExact = false;
  private readonly valueTypes = new Map<number, SpirvType>();
  private readonly bareTypes = new Map<Type, Type>();
  private visitedElementCount = 0;
  readonly module: SpirvModule;
  readonly entry: EntryPoint;

  constructor(module: SpirvModule, entry: EntryPoint, name: string) {
    this.module = module;
    this.entry = entry;
    this.shader = new Shader(entry.stage, name);
    this.b = new Builder(this.shader.addFunction(entry.name, { isEntry: true }));
    this.inst = entry.inst;
  }

  fail(reason: string): never {
    return this.inst.fail(reason);
  }

  failUnsupported(reason: string): never {
    return this.inst.failUnsupported(reason);
  }

  /** Counts `elementCount` against the instruction limit, so that a small module cannot expand without bound. */
  countWork(elementCount: number): void {
    this.visitedElementCount += elementCount;
    if (this.shader.nextId + this.visitedElementCount / ELEMENTS_PER_INSTRUCTION > inputLimits.instructions) {
      this.fail(`the shader expands to more than ${inputLimits.instructions} instructions`);
    }
  }

  getType(id: number): SpirvType {
    return this.types.get(id) ?? this.fail(`%${id} is not a type`);
  }

  getValueType(id: number): SpirvType {
    return this.valueTypes.get(id) ?? this.fail(`%${id} is not defined before it is used`);
  }

  /** The type of the current instruction's result. */
  get resultType(): Type {
    return this.getType(this.inst.type).nir;
  }

  declare(inst: Inst): SpirvType {
    const type = this.getType(inst.type);
    this.valueTypes.set(inst.result, type);
    return type;
  }

  define(inst: Inst, result: Operand): void {
    const { nir, storage } = this.declare(inst);
    const isPointer = result instanceof VirtualPointer || result instanceof TexelPointer;
    if (storage === null && !isPointer && !(result instanceof MemoryValue)) this.checkShape(result, nir);
    this.results.set(inst.result, result);
  }

  /** Checks only the outermost level, because the elements were checked when they were defined. */
  checkShape(value: Value, type: Type): void {
    const matches = isScalarOrVector(type)
      ? !isComposite(value) && value.numComponents === type.components && value.bitSize === type.bitSize
      : type.length === 0 || (isComposite(value) && value.length === type.length);
    if (matches) return;
    this.fail(`a ${isComposite(value) ? "composite" : formatShape(value)} value is not of the type ${type.name}`);
  }

  getOperand(id: number): Operand {
    const result = this.results.get(id) ?? this.globals.get(id)?.();
    if (result !== undefined) return result;
    const constant = this.constants.get(id) ?? this.fail(`%${id} is not defined before it is used`);
    return this.materialize(constant, this.getValueType(id).nir);
  }

  getValue(id: number): Value {
    const operand = this.getOperand(id);
    if (operand instanceof VirtualPointer || operand instanceof TexelPointer)
      return this.fail(`%${id} cannot be used as a value`);
    return operand instanceof MemoryValue ? operand.expand() : operand;
  }

  getDef(id: number): Def {
    return this.asDef(this.getOperand(id));
  }

  asDef(operand: Operand): Def {
    return operand instanceof InstrNode ? (operand as Def) : this.fail("expected a scalar or a vector");
  }

  asElements(value: Value, count?: number): readonly Value[] {
    if (isComposite(value) && value.length === (count ?? value.length)) return value;
    return this.fail(count === undefined ? "expected a composite" : `expected a composite of ${count} elements`);
  }

  /** The SSA value of operand `index` of the current instruction. */
  getSrc(index: number): Def {
    return this.getDef(this.inst.getWord(index));
  }

  /** Propagates the parameter access bits and the non-uniformity of the pointer `id` to the current result. */
  inheritAccess(id: number): void {
    const access = this.parameterAccess.get(id);
    if (access !== undefined) this.parameterAccess.set(this.inst.result, access);
    this.inheritNonUniform(id);
  }

  /** Marks the current result as non-uniform if `id` is. */
  inheritNonUniform(id: number): void {
    if (this.nonUniform.has(id)) this.nonUniform.add(this.inst.result);
  }

  /** The unsigned value of a scalar constant. */
  getInteger(id: number): number {
    return Number(this.constants.get(id)?.values[0] ?? this.fail(`%${id} must be a constant`));
  }

  /** A physical pointer may be a plain address, which is cast to a deref at each use. */
  getPointer(id: number): DerefInstr | VirtualPointer {
    const operand = this.getOperand(id);
    if (operand instanceof VirtualPointer) return operand;
    const def = this.asDef(operand);
    const type = this.getValueType(id);
    if (type.storage === null) this.fail(`%${id} must be a pointer`);
    if (this.shader.stage !== "kernel")
      return def.kind === "deref" ? def : this.fail(`%${id} does not point to a variable`);
    const isTyped = def.kind === "deref" && def.type === this.getPointeeType(type) && def.mode === this.getMode(type);
    return isTyped ? def : this.emitCast(def, type);
  }

  getDeref(id: number): DerefInstr {
    const pointer = this.getPointer(id);
    if (pointer instanceof VirtualPointer) this.fail(`the built-in or block %${id} cannot be used as a deref`);
    return pointer;
  }

  emitCast(address: Def, pointerType: SpirvType): DerefInstr {
    return this.b.derefCast(address, this.getMode(pointerType), this.getPointeeType(pointerType));
  }

  /** The deref type of a pointer. Only host-visible memory keeps its explicit layout. */
  getPointeeType({ storage, children }: SpirvType): Type {
    const type = (storage === null ? this.fail("expected a pointer") : children[0]).nir;
    const keepsLayout = storage === "Uniform" || storage === "StorageBuffer" || storage === "PushConstant";
    return keepsLayout ? type : this.getLocalType(type);
  }

  /** The type of a temporary that holds a value of `type`. */
  getLocalType(type: Type): Type {
    if (this.shader.stage === "kernel") return type;
    return this.bareTypes.getOrInsertComputed(type, getBareType);
  }

  getMode({ storage, children }: SpirvType): VariableMode {
    let leaf = storage === null ? this.fail("expected a pointer") : children[0];
    while (leaf.nir.kind === "array") leaf = leaf.children[0];
    if (storage === "UniformConstant") {
      if (this.shader.stage === "kernel") return "constant";
      return leaf.nir.kind === "image" ? "image" : "uniform";
    }
    if (storage === "Uniform" && this.module.getDecorations(leaf.id).has("BufferBlock")) return "ssbo";
    return storageModes[storage ?? "Function"] ?? this.failUnsupported(`the storage class ${storage} is not supported`);
  }

  private materialize({ values, elements }: Constant, type: Type): Value {
    this.countWork(elements.length);
    if (isScalarOrVector(type)) return this.b.immBits(values, type.bitSize);
    return elements.map((element, index) => this.materialize(element, getChildType(type, index)));
  }
}
