import { IntTable } from "../../common/int-table.ts";
import type { Inst } from "../ir/instruction.ts";
import { eu } from "../ir/opcodes.ts";
import type { IntelProgram } from "../ir/program.ts";

/**
 * Tracks register writes during a forward walk, to tell whether an earlier instruction's operands are unchanged.
 * Control flow is structured, so no data-flow analysis is needed: an instruction dominates the rest of its branch or
 * loop body, and a register is unchanged unless it was written since, or is written later and a back edge can carry
 * that write here.
 */
class WriteLog {
  /** For each register, the index of the last instruction so far that wrote it, or -1. */
  lastWrites: Int32Array = new Int32Array(0);
  blockStart = 0;
  private insts: readonly Inst[] = [];
  private registerCount = 0;
  /** For each register, its last write in the whole program. Found at the first loop. */
  private finalWrites: Int32Array | null = null;
  /** For each instruction, the index of the enclosing IF, ELSE or DO, plus one. */
  private scopes: Int32Array = new Int32Array(0);
  private isClosed: Int32Array = new Int32Array(0);
  private scope = 0;
  private readonly outerScopes: number[] = [];
  private readonly outerLoops: number[] = [];
  private loopStart = -1;
  private readonly tables = [new IntTable(), new IntTable(), new IntTable(), new IntTable()];

  start(program: IntelProgram): this {
    this.insts = program.insts;
    this.registerCount = program.registerCount;
    this.lastWrites = this.tables[0].getFilled(this.registerCount, -1);
    this.scopes = this.tables[1].getUninitialized(this.insts.length);
    this.isClosed = this.tables[2].getUninitialized(this.insts.length + 1);
    this.isClosed[0] = this.scope = this.blockStart = 0;
    this.loopStart = -1;
    this.finalWrites = null;
    return this;
  }

  /** Call for each instruction in order, once it has its final form. */
  record(inst: Inst, ip: number): void {
    this.scopes[ip] = this.scope;
    if (inst.op.unit === "flow") this.recordBranch(inst, ip);
    const { nr } = inst.dst;
    for (let i = inst.writeCount() - 1; i >= 0; i--) this.lastWrites[nr + i] = ip;
  }

  /** Whether the instruction at `ip` dominates the current one. */
  dominates(ip: number): boolean {
    return this.isClosed[this.scopes[ip]] === 0;
  }

  /** Whether no instruction after index `ip` can have written these registers. */
  isUnchanged(ip: number, nr: number, count: number): boolean {
    const writes = ip < this.loopStart && this.finalWrites !== null ? this.finalWrites : this.lastWrites;
    for (let i = 0; i < count; i++) if (writes[nr + i] > ip) return false;
    return true;
  }

  private recordBranch({ op }: Inst, ip: number): void {
    this.blockStart = ip + 1;
    if (op === eu.else || op === eu.endif || op === eu.while) {
      this.isClosed[this.scope] = 1;
      this.scope = this.outerScopes.pop() ?? 0;
    }
    if (op === eu.if || op === eu.else || op === eu.do) {
      this.outerScopes.push(this.scope);
      this.scope = ip + 1;
      this.isClosed[this.scope] = 0;
    }
    if (op === eu.while) this.loopStart = this.outerLoops.pop() ?? -1;
    if (op === eu.do) {
      this.outerLoops.push(this.loopStart);
      this.loopStart = ip;
      this.finalWrites ??= this.findFinalWrites();
    }
  }

  private findFinalWrites(): Int32Array {
    const finalWrites = this.tables[3].getFilled(this.registerCount, -1);
    for (let ip = 0; ip < this.insts.length; ip++) {
      const inst = this.insts[ip];
      for (let i = inst.writeCount() - 1; i >= 0; i--) finalWrites[inst.dst.nr + i] = ip;
    }
    return finalWrites;
  }
}

/** Passes do not nest, so they share one log and its tables. */
export const log = new WriteLog();
