import { UnsupportedError } from "../../../ir/errors.ts";
import type { Def, IntrinsicInstr, Instr as NirInstr } from "../../../ir/instr.ts";
import type { IntrinsicName } from "../../../ir/intrinsics.ts";
import { allOps } from "../../../ir/ops/index.ts";
import type { Shader } from "../../../ir/shader.ts";
import type { Src } from "../../../ir/src.ts";
import { createIntTables } from "../../common/int-table.ts";
import { copyArgument, type ScratchAccess, setUpScratch } from "../abi.ts";
import type { AmdDeviceInfo } from "../device.ts";
import type { LaneMask } from "../ir/lane-mask.ts";
import type { Op } from "../ir/op.ts";
import { ops } from "../ir/ops.ts";
import { type Block, Flag, type Instr, type Program } from "../ir/program.ts";
import { ALL_ONES, constant, getRegClass, isLiteral, s1, UNDEF, type Value, v1, ZERO } from "../ir/value.ts";
import type { ShaderUsageInfo } from "./usage-info.ts";

/** Selects one intrinsic, and returns its result's components. */
export type IntrinsicRule = (s: Selector, instr: IntrinsicInstr) => readonly Value[];
export type IntrinsicRules = Partial<Record<IntrinsicName, IntrinsicRule>>;

/** For each device and NIR op index, the union of the legal bit sizes, which are powers of two. */
const legalSizesByDevice = new WeakMap<AmdDeviceInfo, number[]>();
const tables = createIntTables("firstComponents");

/** Instruction selection state and builder: the insertion block, and the machine value of each NIR component. */
export class Selector {
  block: Block;
  /** The NIR instruction being selected. */
  nirInstr: NirInstr | null = null;
  /** Code for the start of the program, emitted on demand. */
  readonly prologue: Block;
  /** In whole-quad mode, the mask of lanes that are neither helpers nor discarded. */
  liveLanes: Value | null = null;

  private readonly components: Value[] = [];
  /** By def id: the index of its first component in `components`. */
  private readonly firstComponents: Int32Array;
  private readonly prologueCache = new Map<string | number, Value>();
  /** The values that dominating code has loaded, and their keys in insertion order. */
  private readonly scopedCache = new Map<number | Value, Value[]>();
  private readonly scopeKeys: (number | Value)[] = [];
  private scratchAccess: ScratchAccess | null = null;
  readonly shader: Shader;
  readonly program: Program;
  readonly usage: ShaderUsageInfo;
  readonly lm: LaneMask;
  readonly legalSizes: readonly number[];

  constructor(shader: Shader, program: Program, usage: ShaderUsageInfo) {
    this.usage = usage;
    this.lm = program.device.laneMask;
    this.legalSizes = legalSizesByDevice.getOrInsertComputed(program.device, ({ legalOps }) =>
      allOps.map((op) => legalOps.get(op)?.reduce<number>((union, bitSize) => union | bitSize, 0) ?? 0),
    );
    this.shader = shader;
    this.program = program;
    this.firstComponents = tables.firstComponents.getUninitialized(shader.nextId);
    this.prologue = program.block();
    this.block = program.block();
    program.append(this.block);
    this.emit(ops.p_start, [], []);
  }

  failUnsupported(feature: string): never {
    const line = this.nirInstr?.origin || undefined;
    throw new UnsupportedError(`the AMD back end does not support ${feature}`, { file: this.shader.name, line });
  }

  emit(op: Op, defs: Value[], srcs: Value[], flags = 0): Instr {
    const instr = this.program.instr(op, defs, srcs, this.nirInstr === null ? -1 : this.nirInstr.id);
    instr.flags = flags;
    this.block.instrs.push(instr);
    return instr;
  }

  emitVgpr(op: Op, ...srcs: Value[]): Value {
    const result = this.program.temp(v1);
    this.emit(op, op.carry ? [result, this.program.temp(this.lm.regClass)] : [result], srcs);
    return result;
  }

  /** Emits an op with one SGPR or lane mask result, and returns the result. */
  emitSgpr(op: Op, ...srcs: Value[]): Value {
    const result = this.program.temp(op.result === "m" ? this.lm.regClass : s1);
    this.emit(op, [result], srcs);
    return result;
  }

  /** Emits `valuOp` if `a` or `b` is in a VGPR, and otherwise `saluOp`. */
  emitBinary(saluOp: Op, valuOp: Op, a: Value, b: Value): Value {
    return a.kind === "vgpr" || b.kind === "vgpr" ? this.emitVgpr(valuOp, a, b) : this.emitSgpr(saluOp, a, b);
  }

  add(value: Value, amount: number): Value {
    if (value.kind === "constant") return constant(value.bits + amount);
    return amount === 0 ? value : this.emitBinary(ops.s_add_i32, ops.v_add_u32, value, constant(amount));
  }

  shiftLeft(value: Value, count: number): Value {
    if (value.kind === "constant") return constant(value.bits << count);
    if (value.kind === "vgpr") return this.emitVgpr(ops.v_lshlrev_b32, constant(count), value);
    return this.emitSgpr(ops.s_lshl_b32, value, constant(count));
  }

  /** `whenTrue` if a scalar comparison of `a` and `b` holds, else `whenFalse`. */
  selectScalar(compareOp: Op, a: Value, b: Value, whenTrue: Value, whenFalse: Value, regClass = s1): Value {
    const result = this.program.temp(regClass);
    this.emit(ops.p_select, [result], [a, b, whenTrue, whenFalse]).test = compareOp;
    return result;
  }

  /** The lane mask that is all ones if a scalar comparison of `a` and `b` holds, else zero. */
  compareScalar(compareOp: Op, a: Value, b: Value): Value {
    return this.selectScalar(compareOp, a, b, ALL_ONES, ZERO, this.lm.regClass);
  }

  emitFmov(value: Value, neg: number, abs: number, flags = 0): Value {
    const move = this.emit(ops.p_fmov, [this.program.temp(v1)], [value], flags);
    move.neg = neg;
    move.abs = abs;
    return move.defs[0];
  }

  /** Emits `mask & exec`. The bits of inactive lanes in a lane mask are otherwise undefined. */
  andExec(mask: Value): Value {
    return this.emitSgpr(this.lm.and, mask, this.lm.exec);
  }

  /** Emits a mask that is all ones if `mask` is set in any active lane, else zero. */
  voteAny(mask: Value): Value {
    return this.compareScalar(this.lm.cmp_lg, this.andExec(mask), ZERO);
  }

  toVgpr(value: Value): Value {
    return value.kind === "vgpr" ? value : this.emitVgpr(ops.p_copy, value);
  }

  /** Converts a value that is equal in all active lanes to a scalar operand. */
  toUniform(value: Value): Value {
    if (value === UNDEF) return ZERO;
    return value.kind === "vgpr" ? this.emitSgpr(ops.v_readfirstlane_b32, value) : value;
  }

  /** Converts a uniform value to a scalar operand that is not a literal. */
  toSgpr(value: Value): Value {
    return isLiteral(value) ? this.emitSgpr(ops.p_copy, value) : this.toUniform(value);
  }

  /** Starts the definition of `def`. The caller then calls `pushComponent` for each component in order. */
  beginDef(def: Def): void {
    this.firstComponents[def.id] = this.components.length;
  }

  pushComponent(component: Value): void {
    this.components.push(component);
  }

  define(def: Def, components: readonly Value[]): void {
    this.beginDef(def);
    for (let c = 0; c < def.numComponents; c++) this.pushComponent(components[c] ?? UNDEF);
  }

  getComponent(def: Def, component: number): Value {
    if (def.kind === "undef") return UNDEF;
    if (def.kind !== "const") return this.components[this.firstComponents[def.id] + component];
    const bits = Number(def.values[component]);
    return def.bitSize === 1 && bits !== 0 ? ALL_ONES : constant(bits);
  }

  read(src: Src, component = 0): Value {
    return this.getComponent(src.def, src.swizzle[component]);
  }

  readAll(src: Src, count = src.def.numComponents): Value[] {
    const values: Value[] = [];
    for (let c = 0; c < count; c++) values.push(this.read(src, c));
    return values;
  }

  getArgument(reg: number, size = 1): Value {
    return this.emitOnce(-1 - reg, () => copyArgument(this.program, this.prologue.instrs, reg, size));
  }

  /** Calls `emit` in the prologue on the first use of `key`. Numeric keys are for arguments and tables. */
  emitOnce(key: string | number, emit: () => Value): Value {
    const cached = this.prologueCache.get(key);
    if (cached !== undefined) return cached;
    const { block } = this;
    this.block = this.prologue;
    const value = emit();
    this.block = block;
    this.prologueCache.set(key, value);
    return value;
  }

  /** The 64-bit pointer to the table whose 32-bit address is the argument in `reg`. */
  getTable(reg: number): Value {
    return this.emitOnce(reg, () => this.createVector([this.getArgument(reg), ZERO]));
  }

  createVector(dwords: Value[]): Value {
    const value = this.program.temp(getRegClass("sgpr", 4 * dwords.length));
    this.emit(ops.p_vector, [value], dwords);
    return value;
  }

  /** Loads `size` dwords of the descriptor table in `reg`, or reuses a dominating load. */
  loadDescriptor(reg: number, offset: Value, size: 1 | 4 | 8): Value {
    const load = (): Value[] => {
      const result = this.program.temp(getRegClass("sgpr", 4 * size));
      const op = size === 1 ? ops.s_load_dword : size === 4 ? ops.s_load_dwordx4 : ops.s_load_dwordx8;
      this.emit(op, [result], [this.getTable(reg), this.toSmemOffset(offset)]);
      return [result];
    };
    return (offset.kind === "constant" ? this.emitCached((offset.bits * 16 + reg) * 16 + size, load) : load())[0];
  }

  /** The offset operand of a scalar load, whose immediate has 20 bits. */
  toSmemOffset(offset: Value): Value {
    const isTooLarge = offset.kind === "constant" && offset.bits >>> 20 !== 0;
    return isTooLarge ? this.emitSgpr(ops.p_copy, offset) : this.toUniform(offset);
  }

  /** Calls `emit` unless dominating code has a result for `key`, which is a number or the result's source value. */
  emitCached(key: number | Value, emit: () => Value[]): Value[] {
    if (!this.scopedCache.has(key)) this.scopeKeys.push(key);
    return this.scopedCache.getOrInsertComputed(key, emit);
  }

  get scopeDepth(): number {
    return this.scopeKeys.length;
  }

  /** Removes the cache entries added since `scopeDepth` was `depth`. */
  leaveScope(depth: number): void {
    while (this.scopeKeys.length > depth) this.scopedCache.delete(this.scopeKeys.pop() ?? 0);
  }

  get scratch(): ScratchAccess {
    this.scratchAccess ??= setUpScratch(this.program, this.prologue.instrs);
    return this.scratchAccess;
  }

  /** Emits a vector memory op. `resource` is its descriptor, and its scalar offset or sampler. */
  emitMemory(op: Op, resultCount: number, resource: [Value, Value], address: Value[], data: Value[] = []): Instr {
    const defs: Value[] = [];
    for (let i = 0; i < resultCount; i++) defs.push(this.program.temp(v1));
    const instr = this.emit(op, defs, [...resource, ...address, ...data]);
    instr.addressSize = address.length;
    return instr;
  }

  /** Calls `emit` with helper lanes disabled, as they must not write memory. */
  withoutHelpers<Result>(emit: () => Result): Result {
    if (this.liveLanes === null) return emit();
    const saved = this.program.temp(this.lm.regClass);
    this.emit(this.lm.and_saveexec, [saved], [this.liveLanes], Flag.pinned);
    const result = emit();
    this.emit(this.lm.mov, [this.lm.exec], [saved], Flag.pinned);
    return result;
  }
}
