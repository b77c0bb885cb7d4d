import type { UnsupportedError } from "../../../ir/errors.ts";
import type { AluInstr, Def, Instr, IntrinsicInstr } from "../../../ir/instr.ts";
import type { IntrinsicName } from "../../../ir/intrinsics.ts";
import { componentsRead } from "../../../ir/query.ts";
import type { Shader } from "../../../ir/shader.ts";
import type { Src } from "../../../ir/src.ts";
import type { BitSize } from "../../../ir/types.ts";
import type { IntelDeviceInfo } from "../device-info.ts";
import type { InstBuilder, Output } from "../ir/builder.ts";
import { eu } from "../ir/opcodes.ts";
import type { IntelProgram } from "../ir/program.ts";
import { getRegType, immediate, immUD, NULL, type Reg, type RegType } from "../ir/reg.ts";
import type { PushConstants } from "./push-constants.ts";
import { layOutPayload } from "./thread-payload.ts";
import type { ShaderUsage } from "./usage.ts";

export const SELECTED_BIT_SIZES: readonly BitSize[] = [1, 32];

/** Emits one component of a deferred instruction where it is read. */
type ComputeAlu = (s: Selector, alu: AluInstr, component: number) => Reg;

/** The operand of an undefined value. In a payload, its register is left unwritten. */
export const UNDEFINED = immUD(0);

/** The boolean that f0 holds. */
export interface FlagState {
  readonly value: number;
  readonly inverse: boolean;
  readonly lanes: InstBuilder;
  /** Instructions before this index are known not to overwrite the flag. */
  checkedUpTo: number;
}

/**
 * The state of instruction selection. Each component of each SSA value maps to an operand, so moves, vectors,
 * negations, constants and pushed uniforms need no instruction: their users read the operand directly.
 */
export class Selector {
  readonly device: IntelDeviceInfo;
  readonly program: IntelProgram;
  readonly output: Output;
  /** The builder for uniform values, which take one register at any width. */
  readonly scalar: InstBuilder;
  /** The outputs that are stored and defined, by `location * 4 + component`. */
  readonly outputs = new Map<number, Reg>();
  flag: FlagState | null = null;
  loopDepth = 0;
  usesHalt = false;

  /** By `getValueIndex`. Null for a constant, and for a boolean that is computed only where it is used. */
  private readonly values: (Reg | null)[];
  private readonly cache = new Map<string | number, Reg>();
  private readonly scopes: (string | number)[][] = [[]];
  /** The builder for all of the thread's lanes. */
  readonly b: InstBuilder;
  readonly shader: Shader;
  readonly usage: ShaderUsage;
  readonly push: PushConstants;
  private readonly computeAlu: ComputeAlu;

  constructor(b: InstBuilder, shader: Shader, usage: ShaderUsage, computeAlu: ComputeAlu) {
    this.b = b;
    this.shader = shader;
    this.usage = usage;
    this.push = layOutPayload(b.program, shader, usage);
    this.computeAlu = computeAlu;
    this.program = b.program;
    this.output = b.output;
    this.device = b.program.device;
    this.scalar = this.b.allLanes(8);
    this.values = new Array(usage.valueCount).fill(null);
  }

  getValueIndex(instr: Instr, component: number): number {
    return this.usage.valueIndices[instr.id] + component;
  }

  define(def: Def, component: number, value: Reg): void {
    this.values[this.getValueIndex(def, component)] = value;
  }

  isDefined(def: Def): boolean {
    for (let c = 0; c < def.numComponents; c++) if (this.values[this.getValueIndex(def, c)] !== null) return true;
    return false;
  }

  isDeferred(def: Def): def is AluInstr {
    return def.kind === "alu" && def.numComponents === 1 && this.values[this.getValueIndex(def, 0)] === null;
  }

  /** One component, with the type that it was defined with, and possibly with modifiers. */
  read(def: Def, component = 0): Reg {
    const value = this.values[this.getValueIndex(def, component)];
    if (value !== null) return value;
    if (def.kind === "const") return toImmediate(def.values[component], def.bitSize, getRegType("uint", def.bitSize));
    return def.kind === "alu" ? this.computeAlu(this, def, component) : UNDEFINED;
  }

  /** One component as `type`. Modifiers that belong to another type are applied first. */
  readAs(def: Def, component: number, type: RegType): Reg {
    if (def.kind === "const") return toImmediate(def.values[component], def.bitSize, type);
    const value = this.read(def, component);
    return value.type === type ? value : this.resolve(value).retype(type);
  }

  readSrc(src: Src, component: number, type: RegType): Reg {
    return this.readAs(src.def, src.swizzle[component], type);
  }

  readOrNull(def: Def, component = 0): Reg {
    const value = this.read(def, component);
    return value === UNDEFINED ? NULL : value;
  }

  resolve(value: Reg): Reg {
    if (value.modifiers === 0) return value;
    const b = value.isUniform && this.b.execSize > 8 ? this.scalar : this.b;
    const copy = b.compute(eu.mov, value.type, value);
    return b === this.scalar ? copy.element(0) : copy;
  }

  toPacked(value: Reg): Reg {
    return value.isPlain ? value : this.b.compute(eu.mov, value.type, value);
  }

  /** Returns the value cached for `key` in a dominating scope, or else calls `emit` and caches its result. */
  getCached(key: string | number, emit: () => Reg): Reg {
    let value = this.cache.get(key);
    if (value === undefined) {
      value = emit();
      this.cache.set(key, value);
      this.scopes[this.scopes.length - 1].push(key);
    }
    return value;
  }

  enterScope(): void {
    this.scopes.push([]);
  }

  leaveScope(): void {
    for (const key of this.scopes.pop() ?? []) this.cache.delete(key);
  }

  unsupported(feature: string, instr?: Instr): UnsupportedError {
    return this.program.unsupported(feature, instr?.origin || undefined);
  }

  unsupportedOp(alu: AluInstr): UnsupportedError {
    return this.unsupported(`the ALU op ${alu.op.name}`, alu);
  }
}

export type IntrinsicRule = (s: Selector, instr: IntrinsicInstr) => void;
export type IntrinsicRules = Partial<Record<IntrinsicName, IntrinsicRule>>;

/** Creates the rule of an intrinsic with independent components. Only components that are read are computed. */
export function perComponent(emit: (s: Selector, component: number, instr: IntrinsicInstr) => Reg): IntrinsicRule {
  return (s, instr) => {
    const readMask = componentsRead(instr);
    for (let c = 0; readMask >> c; c++) if (readMask & (1 << c)) s.define(instr, c, emit(s, c, instr));
  };
}

export function getSrcType({ op, srcs }: AluInstr, index: number): RegType {
  return getRegType(op.inputs[index].kind, srcs[index].def.bitSize);
}

/** A true boolean is all ones. */
function toImmediate(bits: number | bigint, bitSize: number, type: RegType): Reg {
  return immediate(type, bitSize === 1 ? -Number(bits) : Number(bits));
}
