import { UnsupportedError } from "../../../ir/errors.ts";
import type { Stage } from "../../../ir/shader.ts";
import type { IntelDeviceInfo } from "../device-info.ts";
import type { IntelStageAbi } from "../stage-abis.ts";
import type { Inst } from "./instruction.ts";
import { ThreadLayout } from "./layout.ts";
import { eu } from "./opcodes.ts";
import { FIRST_VIRTUAL, type Reg, type RegType, register } from "./reg.ts";

/** The compilation phase, which determines the validation rules. */
export const Phase = {
  /** Any width, pseudo-instructions, and immediates in any source. */
  Selected: 0,
  /** Immediates appear only where the hardware can encode them. */
  ConstantsCombined: 1,
  /** Hardware registers only. */
  Allocated: 2,
} as const;
export type Phase = (typeof Phase)[keyof typeof Phase];

/**
 * One thread's program: a flat list of instructions with structured IF, ELSE, ENDIF, DO and WHILE. Flags are hardware
 * registers throughout. Only `persistentFlags` are live across blocks.
 */
export class IntelProgram {
  insts: Inst[] = [];
  phase: Phase = Phase.Selected;
  nextId = 0;
  /** The register number at which each virtual register starts, and then one past the last. */
  virtualStarts: number[] = [FIRST_VIRTUAL];
  /** The mask of the flag bytes that mark helper and discarded pixels. */
  persistentFlags = 0;
  /** Bytes of per-thread memory: private arrays, then spills. */
  scratchBytes = 0;
  /** Whether allocation reused a register, which adds dependencies that the pre-RA scheduler did not see. */
  reusesRegisters = false;
  spilled = false;
  promotedConstants = 0;
  scheduleMode = "none";
  readonly name: string;
  readonly device: IntelDeviceInfo;
  readonly stage: Stage;
  readonly abi: IntelStageAbi;
  /** Lanes in a thread: 8, 16 or 32. A vec4 thread has 8, for two vertices. */
  readonly width: number;
  readonly layout: ThreadLayout;
  /** Whether a thread holds two vertices in Align16 form. */
  readonly isVec4: boolean;

  constructor(name: string, device: IntelDeviceInfo, stage: Stage, width: number, layout = new ThreadLayout()) {
    this.name = name;
    this.device = device;
    this.stage = stage;
    const abi = device.stageAbis[stage];
    if (abi === undefined) throw this.unsupported(`${stage} shaders`);
    this.abi = abi;
    this.width = width;
    this.layout = layout;
    this.isVec4 = this.abi.isVec4 === true;
  }

  /** The error for input that this back end cannot compile. */
  unsupported(feature: string, line?: number): UnsupportedError {
    return new UnsupportedError(`The ${this.device.name} back end does not support ${feature}`, {
      file: this.name,
      line,
    });
  }

  /** One past the highest register number: the size of a table indexed by register. */
  get registerCount(): number {
    return this.virtualStarts[this.virtualStarts.length - 1];
  }

  /** A new virtual register of `size` hardware registers. */
  allocate(size: number, type: RegType): Reg {
    const nr = this.registerCount;
    this.virtualStarts.push(nr + size);
    return register(nr, type);
  }

  /** The index of the virtual register that contains register number `nr`. */
  findVirtual(nr: number): number {
    let low = 0;
    let high = this.virtualStarts.length - 1;
    while (high - low > 1) {
      const middle = (low + high) >> 1;
      if (this.virtualStarts[middle] <= nr) low = middle;
      else high = middle;
    }
    return low;
  }

  /** Drops the instructions that were removed. Returns whether there were any. */
  sweep(): boolean {
    const { insts } = this;
    const instCount = insts.length;
    let keptCount = 0;
    for (let i = 0; i < instCount; i++) if (insts[i].op !== eu.removed) insts[keptCount++] = insts[i];
    insts.length = keptCount;
    return keptCount < instCount;
  }

  clone(): IntelProgram {
    const copy = new IntelProgram(this.name, this.device, this.stage, this.width, this.layout);
    const insts = this.insts.map((inst) => inst.clone());
    return Object.assign(copy, this, { insts, virtualStarts: this.virtualStarts.slice() });
  }
}
