import { NO_WAIT, packCounts, unpackCounts } from "../ir/counters.ts";
import { defineAmdPass } from "../ir/language.ts";
import { ops } from "../ir/ops.ts";
import type { Instr } from "../ir/program.ts";
import { isRegister, REG_COUNT, type Value } from "../ir/value.ts";

/**
 * The hardware does not track the registers of outstanding loads and exports, only their counts. This pass inserts an
 * `s_waitcnt` before the first instruction that accesses such a register. A back edge waits for all outstanding
 * operations, so one pass in code order is enough.
 */
export const amdWaitCounts = defineAmdPass({
  name: "amd_wait_counts",
  summary: "Waits for loads and exports before their registers are used",
  essential: true,
  run(program) {
    const predStates: number[][] = program.blocks.map(() => []);
    let progress = false;
    scoreboard.reset();
    for (const block of program.blocks) {
      scoreboard.merge(predStates[block.index]);
      const code: Instr[] = [];
      for (let i = 0; i < block.instrs.length; i++) {
        const instr = block.instrs[i];
        const isBackEdge = instr.target !== null && instr.target.index <= block.index;
        const counts = scoreboard.getWaitCounts(block.instrs, i, isBackEdge);
        if (counts !== NO_WAIT_IMM) {
          const wait = program.instr(ops.s_waitcnt, [], [], instr.origin);
          wait.imm = counts;
          scoreboard.record(wait);
          code.push(wait);
          progress = true;
        }
        code.push(instr);
        if (!instr.op.isValu) scoreboard.record(instr);
        if (instr.target !== null) scoreboard.save(predStates[instr.target.index]);
        if (instr.op === ops.s_branch || instr.op === ops.s_endpgm) scoreboard.clearPending();
      }
      block.instrs = code;
    }
    return progress;
  },
});

const NO_WAIT_IMM = packCounts(NO_WAIT.vm, NO_WAIT.exp, NO_WAIT.lgkm);

/** A wait also covers this many following instructions, about the interval between consecutive loads' results. */
const LOOK_AHEAD = 3;

/** One hardware counter. Each operation gets the next score, and a register is pending while its score > `done`. */
class Counter {
  readonly scores = new Int32Array(REG_COUNT);
  issued = 0;
  done = 0;
  /** A superset of the pending registers. */
  private pending: number[] = [];

  get isIdle(): boolean {
    return this.done === this.issued;
  }

  reset(): void {
    this.scores.fill(0);
    this.issued = this.done = 0;
    this.pending = [];
  }

  issue(values: Value[]): void {
    this.issued++;
    for (let j = 0; j < values.length; j++) {
      const value = values[j];
      for (let i = 0; i < value.size && isRegister(value); i++) this.setScore(value.reg + i, this.issued);
    }
  }

  /** The maximum of `initial` and the scores of the registers of `values`. */
  getMaxScore(values: Value[], initial: number): number {
    let score = initial;
    for (let j = 0; j < values.length; j++) {
      const { reg, size } = values[j];
      for (let i = 0; i < size; i++) score = Math.max(score, this.scores[reg + i]);
    }
    return score;
  }

  /** Appends three numbers per pending register: `tag`, the register, and the count of later operations. */
  save(tag: number, state: number[]): void {
    this.pending = this.isIdle ? [] : this.pending.filter((reg) => this.scores[reg] > this.done);
    for (const reg of this.pending) state.push(tag, reg, this.issued - this.scores[reg]);
  }

  /** Shifts the pending scores up, so that scores of any representable age are above `done`. */
  rebase(): void {
    this.pending = this.pending.filter((reg) => this.scores[reg] > this.done);
    const ages = this.pending.map((reg) => Math.min(this.issued - this.scores[reg], NO_WAIT.vm));
    this.done = this.issued;
    this.issued += NO_WAIT.vm + 1;
    for (const [i, reg] of this.pending.entries()) this.scores[reg] = this.issued - ages[i];
  }

  setScore(reg: number, score: number): void {
    if (this.scores[reg] <= this.done) this.pending.push(reg);
    this.scores[reg] = Math.max(this.scores[reg], score);
  }
}

class Scoreboard {
  private readonly vm = new Counter();
  private readonly exp = new Counter();
  private readonly lgkm = new Counter();
  private readonly counters = [this.vm, this.exp, this.lgkm];
  /** The value of `vm.issued` at the last scalar load. */
  private vmAtLastScalar = 0;

  reset(): void {
    for (const counter of this.counters) counter.reset();
    this.vmAtLastScalar = 0;
  }

  clearPending(): void {
    for (const counter of this.counters) counter.done = counter.issued;
  }

  save(state: number[]): void {
    for (let tag = 0; tag < this.counters.length; tag++) this.counters[tag].save(tag, state);
  }

  /** Merges the outstanding operations that `save` recorded in a predecessor. */
  merge(state: number[]): void {
    let rebasedMask = 0;
    for (let i = 0; i < state.length; i += 3) {
      const counter = this.counters[state[i]];
      if (((rebasedMask >> state[i]) & 1) === 0) counter.rebase();
      rebasedMask |= 1 << state[i];
      counter.setScore(state[i + 1], counter.issued - Math.min(state[i + 2], NO_WAIT.vm));
    }
  }

  getWaitCounts(instrs: Instr[], index: number, waitsForAll: boolean): number {
    const { vm, exp, lgkm } = this;
    const { defs, srcs } = instrs[index];
    if (vm.isIdle && lgkm.isIdle && exp.isIdle) return NO_WAIT_IMM;
    let vmScore = vm.isIdle ? 0 : waitsForAll ? Math.max(...vm.scores) : vm.getMaxScore(srcs, vm.getMaxScore(defs, 0));
    const waitsForVm = vmScore > vm.done;
    for (let i = index + 1; waitsForVm && i <= index + LOOK_AHEAD && i < instrs.length && !instrs[i].op.isVmem; i++) {
      vmScore = vm.getMaxScore(instrs[i].srcs, vmScore);
    }
    const waitsForExp = !exp.isIdle && (waitsForAll || exp.getMaxScore(defs, 0) > exp.done);
    // Scalar loads complete out of order. Waiting for those issued before an awaited vector load costs nothing.
    const isLgkmWaitFree = waitsForVm && vmScore > this.vmAtLastScalar;
    const waitsForLgkm =
      !lgkm.isIdle && (waitsForAll || isLgkmWaitFree || lgkm.getMaxScore(srcs, lgkm.getMaxScore(defs, 0)) > lgkm.done);
    return packCounts(
      waitsForVm ? Math.min(vm.issued - vmScore, NO_WAIT.vm - 1) : NO_WAIT.vm,
      waitsForExp ? 0 : NO_WAIT.exp,
      waitsForLgkm ? 0 : NO_WAIT.lgkm,
    );
  }

  record({ op, defs, srcs, imm }: Instr): void {
    const { vm, exp, lgkm } = this;
    if (op.isVmem) vm.issue(defs);
    else if (op === ops.exp) exp.issue(srcs);
    else if (op.format === "smem" || op.format === "ds") {
      lgkm.issue(defs);
      this.vmAtLastScalar = vm.issued;
    } else if (op === ops.s_waitcnt) {
      const counts = unpackCounts(imm);
      if (counts.vm < NO_WAIT.vm) vm.done = Math.max(vm.done, vm.issued - counts.vm);
      if (counts.exp === 0) exp.done = exp.issued;
      if (counts.lgkm === 0) lgkm.done = lgkm.issued;
    }
  }
}

const scoreboard = new Scoreboard();
