import { NO_WAIT, unpackCounts } from "../ir/counters.ts";
import { ops } from "../ir/ops.ts";
import type { Instr } from "../ir/program.ts";
import { EXEC_REG, FIRST_VGPR, formatRegister, isRegister, REG_COUNT, type Value } from "../ir/value.ts";

/** Thrown for machine code that would misbehave on the hardware. */
export class MachineFault extends Error {
  override name = "MachineFault";
}

/** The initial value of every register, chosen so that an uninitialized read gives a visibly wrong result. */
const POISON = 0x7badf00d;

/** The state of one wavefront. */
export class Wave {
  /** By register number, VCC, M0 and exec included. */
  readonly sgprs = new Uint32Array(FIRST_VGPR);
  readonly size: number;
  /** `size` elements per register. */
  readonly vgprs: Uint32Array;
  readonly floats: Float32Array;
  readonly ints: Int32Array;
  scc = false;
  /** The next instruction. */
  pc = 0;
  steps = 0;
  state: "running" | "at barrier" | "returned" | "ended" = "running";
  /** The indices of the active lanes, in the first `laneCount` elements. */
  readonly lanes: Uint8Array;
  laneCount = 0;
  pendingOps = new PendingOps();

  constructor(size: number, vgprCount: number) {
    this.size = size;
    this.lanes = new Uint8Array(size);
    this.vgprs = new Uint32Array(vgprCount * this.size);
    this.floats = new Float32Array(this.vgprs.buffer);
    this.ints = new Int32Array(this.vgprs.buffer);
  }

  /** Resets the wave, and sets exec to the lanes for which `isActive` returns true. */
  launch(isActive: (lane: number) => boolean): void {
    this.sgprs.fill(POISON);
    this.vgprs.fill(POISON);
    this.pc = this.steps = 0;
    this.state = "running";
    this.pendingOps = new PendingOps();
    this.sgprs[EXEC_REG] = this.sgprs[EXEC_REG + 1] = 0;
    for (let lane = 0; lane < this.size; lane++) if (isActive(lane)) this.sgprs[EXEC_REG + (lane >> 5)] |= 1 << lane;
    this.updateActiveLanes();
  }

  /** Call after exec is written. */
  updateActiveLanes(): void {
    this.laneCount = 0;
    for (let lane = 0; lane < this.size; lane++) if (this.isActive(lane)) this.lanes[this.laneCount++] = lane;
  }

  isActive(lane: number): boolean {
    return ((this.sgprs[EXEC_REG + (lane >> 5)] >>> lane) & 1) === 1;
  }

  /** The index in `vgprs` of lane 0 of `reg`. */
  getRow(reg: number): number {
    return (reg - FIRST_VGPR) * this.size;
  }

  /** A scalar operand's dword. A constant is sign-extended. */
  readScalar(operand: Value, dword = 0): number {
    if (operand.kind === "sgpr") return this.sgprs[operand.reg + dword];
    return (dword === 0 ? operand.bits : operand.bits >> 31) >>> 0;
  }

  /** Any operand's bits in one lane. */
  read(operand: Value, lane: number): number {
    return operand.kind === "vgpr" ? this.vgprs[this.getRow(operand.reg) + lane] : this.readScalar(operand);
  }
}

/** Tracks the memory operations and exports that have not been waited for. Accessing their registers is a fault. */
class PendingOps {
  private readonly vmemOps: Instr[] = [];
  private readonly lgkmOps: Instr[] = [];
  private readonly exports: Instr[] = [];
  private readonly pendingWrites = new Uint8Array(REG_COUNT);
  private readonly pendingReads = new Uint8Array(REG_COUNT);

  /** Call before each instruction runs. */
  checkAndRecord(instr: Instr): void {
    const { op, srcs, defs } = instr;
    if (this.vmemOps.length + this.lgkmOps.length + this.exports.length > 0) {
      assertNotPending(srcs, this.pendingWrites, "is read before the wait for its load");
      assertNotPending(defs, this.pendingWrites, "is written before the wait for its load");
      assertNotPending(defs, this.pendingReads, "is written before the wait for its export");
    }
    if (op.isValu || op.isSalu) return;
    if (op === ops.s_waitcnt) this.wait(instr.imm);
    else if (op === ops.exp) {
      this.exports.push(instr);
      setFlags(srcs, this.pendingReads, 1);
    } else if (op.access !== null) {
      (op.isVmem ? this.vmemOps : this.lgkmOps).push(instr);
      setFlags(defs, this.pendingWrites, 1);
    }
  }

  private wait(imm: number): void {
    const { vm, exp, lgkm } = unpackCounts(imm);
    if (vm < NO_WAIT.vm) {
      for (const instr of this.vmemOps.splice(0, this.vmemOps.length - vm)) setFlags(instr.defs, this.pendingWrites, 0);
    }
    // LGKM operations and exports complete out of order, so only a count of zero guarantees completion.
    if (lgkm === 0) for (const instr of this.lgkmOps.splice(0)) setFlags(instr.defs, this.pendingWrites, 0);
    if (exp === 0) for (const instr of this.exports.splice(0)) setFlags(instr.srcs, this.pendingReads, 0);
  }
}

function setFlags(values: Value[], flags: Uint8Array, flag: number): void {
  for (const value of values) {
    for (let i = 0; i < value.size && isRegister(value); i++) flags[value.reg + i] = flag;
  }
}

function assertNotPending(values: Value[], flags: Uint8Array, fault: string): void {
  for (const { reg, size } of values) {
    for (let r = reg; r < reg + size; r++) if (flags[r] === 1) throw new MachineFault(`${formatRegister(r)} ${fault}`);
  }
}
