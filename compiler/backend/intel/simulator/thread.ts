import { Memory } from "../../../device/memory.ts";
import { type Bindings, STEP_LIMIT, StepLimitError } from "../../../device/stage.ts";
import { findJumps, type JumpTargets } from "../analysis/jumps.ts";
import type { Inst } from "../ir/instruction.ts";
import { decodeMessage, type MessageName } from "../ir/messages.ts";
import { Cond, eu, Predicate } from "../ir/opcodes.ts";
import type { IntelProgram } from "../ir/program.ts";
import { ADDRESS, FLAGS, REG_BYTES } from "../ir/reg.ts";
import { SAMPLER_TABLE_FIELD } from "../ir/sampler-messages.ts";
import { DecodedInst, runAlu } from "./alu.ts";
import { RegisterState } from "./registers.ts";
import { Request, SAMPLER_TABLE } from "./request.ts";

/** The handler of each message that a stage's threads may send. */
export type SharedFunctions = Partial<Record<MessageName, (request: Request) => void>>;

/** A program, decoded once for all of its threads. */
export class Kernel {
  readonly code: DecodedInst[];
  readonly jumps: (JumpTargets | undefined)[];
  readonly messages: (MessageName | null)[];
  readonly constants: Memory;
  readonly program: IntelProgram;

  constructor(program: IntelProgram) {
    this.program = program;
    const { insts, device, layout } = program;
    this.constants = new Memory(layout.constants.length);
    this.constants.bytes.set(layout.constants);
    const jumps = findJumps(program);
    this.code = insts.map((inst) => new DecodedInst(inst, device));
    this.jumps = insts.map((_, ip) => jumps.get(ip));
    this.messages = insts.map(({ send }) => send && decodeMessage(device, send.sfid, send.descriptor));
  }
}

/**
 * One hardware thread. Executes final instructions under execution masks, without access to the NIR. A lane that a
 * branch disables is recorded in `resumeMasks` at the instruction where it resumes.
 */
export class Thread {
  readonly registers = new RegisterState();
  readonly scratch: Memory;
  hasEnded = false;

  private ip = 0;
  private stepCount = 0;
  private activeMask = 0;
  private readonly resumeMasks: Int32Array;
  readonly kernel: Kernel;
  private readonly handlers: SharedFunctions;

  constructor(kernel: Kernel, handlers: SharedFunctions) {
    this.kernel = kernel;
    this.handlers = handlers;
    this.scratch = new Memory(kernel.program.scratchBytes);
    this.resumeMasks = new Int32Array(kernel.code.length + 1);
  }

  /** Resets the thread, with its first `laneCount` lanes enabled. */
  start(laneCount: number): void {
    this.registers.reset();
    this.registers.i32[SAMPLER_TABLE_FIELD] = SAMPLER_TABLE;
    this.scratch.u32.fill(0);
    this.resumeMasks.fill(0);
    this.activeMask = getLowMask(laneCount);
    this.ip = this.stepCount = 0;
    this.hasEnded = false;
  }

  /** Runs until the thread ends, or waits at a barrier. */
  run(bindings: Bindings): void {
    const { code, jumps } = this.kernel;
    while (!this.hasEnded) {
      if (++this.stepCount > STEP_LIMIT) throw new StepLimitError();
      const ip = this.ip++;
      this.activeMask |= this.resumeMasks[ip];
      this.resumeMasks[ip] = 0;
      const { inst } = code[ip];
      const channels = Math.imul(inst.writeMask, 0x11111111) & getLowMask(inst.execSize);
      const enabledMask = (inst.noMask ? -1 : this.activeMask >>> inst.group) & channels;
      const predicate = inst.predicate === Predicate.None ? -1 : this.readPredicate(inst);

      if (inst.op.sources === 0) {
        const targets = jumps[ip];
        if (targets !== undefined) this.executeBranch(inst, targets, enabledMask & predicate);
        if (inst.op === eu.wait) return;
      } else if (inst.send !== null) {
        this.executeSend(inst, ip, enabledMask & predicate, bindings);
      } else {
        const mask = inst.op === eu.sel ? enabledMask : enabledMask & predicate;
        if (mask === 0) continue;
        const trueMask = runAlu(this.registers, code[ip], mask, predicate);
        if (inst.cond !== Cond.None && inst.op.setsFlag) this.setFlag(inst, mask, trueMask);
      }
    }
  }

  private executeBranch({ op }: Inst, { jip, uip }: JumpTargets, takenMask: number): void {
    if (op === eu.while) {
      this.resumeMasks[this.ip] |= this.activeMask & ~takenMask;
      this.activeMask = takenMask;
      if (takenMask !== 0) this.ip = jip;
      return;
    }
    if (op === eu.haltTarget) return;
    const disabledMask = op === eu.endif ? 0 : op === eu.if ? this.activeMask & ~takenMask : takenMask;
    const resumeIp = op === eu.break ? uip + 1 : op === eu.continue || op === eu.halt ? uip : jip;
    this.resumeMasks[resumeIp] |= disabledMask;
    this.activeMask &= ~disabledMask;
    if (this.activeMask === 0 && this.resumeMasks[this.ip] === 0) this.ip = jip;
  }

  private executeSend(inst: Inst, ip: number, mask: number, bindings: Bindings): void {
    const name = this.kernel.messages[ip];
    const handler = name === null ? undefined : this.handlers[name];
    if (handler === undefined || inst.send === null) throw new Error(`No handler for message ${name} in this stage`);
    const descriptor = inst.send.indirect ? this.registers.i32[ADDRESS * 8] : inst.send.descriptor;
    if (mask !== 0) handler(new Request(this, inst, descriptor, mask, bindings));
    this.hasEnded = inst.send.endOfThread;
  }

  /** The index of the 32-bit flag register that holds an instruction's bits. */
  private getFlagWord({ flag }: Inst): number {
    return (FLAGS * REG_BYTES) / 4 + (flag >> 1);
  }

  private readPredicate(inst: Inst): number {
    const bits = this.registers.u32[this.getFlagWord(inst)] >>> getFlagShift(inst);
    let predicate = bits;
    if (inst.predicate !== Predicate.Normal) {
      let quadBits = bits >>> (inst.predicate - Predicate.X);
      if (inst.predicate === Predicate.Any4) quadBits = bits | (bits >>> 1) | (bits >>> 2) | (bits >>> 3);
      if (inst.predicate === Predicate.All4) quadBits = bits & (bits >>> 1) & (bits >>> 2) & (bits >>> 3);
      predicate = Math.imul(quadBits & 0x11111111, 15);
    }
    return inst.predicateInverse ? ~predicate : predicate;
  }

  private setFlag(inst: Inst, mask: number, trueMask: number): void {
    const { i32 } = this.registers;
    const word = this.getFlagWord(inst);
    i32[word] = (i32[word] & ~(mask << getFlagShift(inst))) | ((trueMask & mask) << getFlagShift(inst));
  }
}

function getFlagShift({ flag, group }: Inst): number {
  return (flag & 1) * 16 + group;
}

function getLowMask(count: number): number {
  return count >= 32 ? -1 : (1 << count) - 1;
}
