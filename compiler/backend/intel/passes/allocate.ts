import { IntTable } from "../../common/int-table.ts";
import { RegisterFile } from "../../common/register-file.ts";
import { computePressure, findLiveRanges, type LiveRanges } from "../analysis/liveness.ts";
import { findRegisterRuns, type RegisterRuns } from "../analysis/register-runs.ts";
import { defineIntelPass } from "../ir/language.ts";
import { eu } from "../ir/opcodes.ts";
import { type IntelProgram, Phase } from "../ir/program.ts";
import { FIRST_VIRTUAL, GRF_COUNT } from "../ir/reg.ts";
import { FIRST_EOT_GRF, getMinWidth } from "../ir/restrictions.ts";
import { chooseSpills, spillRuns } from "./spill.ts";

export interface AllocateOptions {
  /** `needed` spills only at the narrowest width that the shader can have. `all` spills everything, as a test. */
  readonly spill: "never" | "needed" | "all";
}

/**
 * Assigns each register run to hardware registers that are free over its live ranges. Round-robin assignment comes
 * first, since it gives the post-RA scheduler no false dependencies; first fit is the fallback. A program that does not
 * fit and may not spill is left unchanged.
 */
export const intelAllocate = defineIntelPass<AllocateOptions>({
  name: "intel_allocate_registers",
  summary: "Assigns hardware registers, spilling where necessary and allowed",
  options: { spill: "needed" },
  essential: true,
  run(program, ctx) {
    if (program.phase === Phase.Allocated) return false;
    const firstTemporary = program.registerCount;
    for (let round = 0; ; round++) {
      const ranges = findLiveRanges(program);
      const runs = findRegisterRuns(program);
      const spillsAll = ctx.options.spill === "all" && round === 0;
      const allocator = new Allocator(program, ranges, runs);
      const assignment = spillsAll ? null : allocator.allocate();
      if (assignment !== null) {
        program.reusesRegisters = !allocator.avoidsReuse;
        ctx.fire("assign", null);
        rewriteRegisters(program, assignment);
        return true;
      }
      if (!maySpill(program, ctx.options)) return ctx.reject(null, "register pressure requires spilling");
      const spilled = chooseSpills(program, ranges, runs, firstTemporary, spillsAll ? "all" : round);
      if (spilled.length === 0 && !spillsAll) return round > 0;
      ctx.fire("spill", null);
      spillRuns(program, runs, spilled);
    }
  },
});

function maySpill({ device, abi, layout, width }: IntelProgram, { spill }: AllocateOptions): boolean {
  return spill === "all" || (spill === "needed" && width === getMinWidth(device, abi, layout.workgroupSize));
}

const registerFile = new RegisterFile(GRF_COUNT);
const assignmentTable = new IntTable();
const constraintTable = new IntTable();
const orderTable = new IntTable();

// Constraints on a register's assignment.
const IS_LAST_RESPONSE_REG = 1;
const IS_EVEN = 2;
const IS_EOT = 4;
const IS_ENQUEUED = 8;

class Allocator {
  /** Whether no hardware register was assigned to two runs. */
  avoidsReuse = true;
  private readonly assignment: Int32Array;
  private readonly constraints: Int32Array;
  /** The runs in order of first write. Runs of the end-of-thread message are in `eotRuns` instead. */
  private readonly order: Int32Array;
  private readonly eotRuns: number[] = [];
  private readonly program: IntelProgram;
  private readonly ranges: LiveRanges;
  private readonly runs: RegisterRuns;

  constructor(program: IntelProgram, ranges: LiveRanges, runs: RegisterRuns) {
    this.program = program;
    this.ranges = ranges;
    this.runs = runs;
    const { insts, registerCount, device } = program;
    const { first } = runs;
    const constraints = constraintTable.getFilled(registerCount, 0);
    for (const src of insts[insts.length - 1].srcs) {
      if (!src.isVirtual) continue;
      if (constraints[first[src.nr]] === 0) this.eotRuns.push(first[src.nr]);
      constraints[first[src.nr]] |= IS_ENQUEUED;
      constraints[src.nr] |= IS_EOT;
    }
    const order = orderTable.getUninitialized(registerCount);
    let runCount = 0;
    const enqueue = (run: number): void => {
      if (!(constraints[run] & IS_ENQUEUED)) order[runCount++] = run;
      constraints[run] |= IS_ENQUEUED;
    };
    for (let i = 0; i < insts.length; i++) {
      const inst = insts[i];
      if (inst.dst.isVirtual) enqueue(first[inst.dst.nr]);
      if (inst.send !== null && inst.dst.isVirtual)
        constraints[inst.dst.nr + inst.writeCount() - 1] |= IS_LAST_RESPONSE_REG;
      if (inst.op === eu.pln && device.alignedBarycentrics) constraints[inst.srcs[1].nr] |= IS_EVEN;
    }
    for (let nr = FIRST_VIRTUAL; nr < registerCount; nr++) if (ranges.end[nr] >= 0) enqueue(first[nr]);
    this.constraints = constraints;
    this.order = order.subarray(0, runCount);
    this.assignment = assignmentTable.getUninitialized(registerCount);
  }

  /** The hardware register for each virtual register, or null if allocation fails. */
  allocate(): Int32Array | null {
    if (this.allocateInOrder(true, 1)) return this.assignment;
    const pressure = computePressure(this.program, this.ranges).subarray(0, this.program.insts.length * 2);
    if (pressure.some((liveCount) => liveCount > this.program.device.grf.count)) return null;

    const { size } = this.runs;
    const { start } = this.ranges;
    this.order.sort((a, b) => size[b] - size[a] || start[a] - start[b]);
    if (this.allocateInOrder(false, 1)) return this.assignment;
    this.order.sort((a, b) => start[a] - start[b]);
    return this.allocateInOrder(false, Math.min(2, this.program.width >> 3)) ? this.assignment : null;
  }

  private allocateInOrder(isRoundRobin: boolean, alignment: number): boolean {
    const grfCount = this.program.device.grf.count;
    const { start, end } = this.ranges;
    registerFile.clear();
    for (let nr = 0; nr < GRF_COUNT; nr++) if (end[nr] >= 0) registerFile.occupy(nr, start[nr], end[nr]);
    for (const run of this.eotRuns) {
      let base = GRF_COUNT - this.runs.size[run];
      while (base >= 0 && !this.canAssign(run, base)) base--;
      if (base < 0) return false;
      this.assignRun(run, base);
    }

    let nextGrf = this.program.layout.payloadEnd;
    for (const run of this.order) {
      const size = this.runs.size[run];
      const step = size > 1 ? alignment : 1;
      let base = isRoundRobin ? nextGrf : 0;
      for (let triedCount = 0; base + size > grfCount || !this.canAssign(run, base); triedCount += step) {
        if (triedCount > grfCount) return false;
        base = base + step >= grfCount ? 0 : base + step;
      }
      this.assignRun(run, base);
      this.avoidsReuse &&= isRoundRobin && base === nextGrf && base + size <= FIRST_EOT_GRF;
      nextGrf = base + size;
    }
    return true;
  }

  private canAssign(run: number, base: number): boolean {
    const { start, end } = this.ranges;
    for (let i = this.runs.size[run] - 1; i >= 0; i--) {
      if (!registerFile.isFree(base + i, start[run + i], end[run + i])) return false;
      const constraints = this.constraints[run + i];
      if (constraints & IS_LAST_RESPONSE_REG && base + i === GRF_COUNT - 1) return false;
      if (constraints & IS_EVEN && (base + i) % 2 === 1) return false;
      if (constraints & IS_EOT && base + i < FIRST_EOT_GRF) return false;
    }
    return true;
  }

  private assignRun(run: number, base: number): void {
    for (let i = 0; i < this.runs.size[run]; i++) {
      registerFile.occupy(base + i, this.ranges.start[run + i], this.ranges.end[run + i]);
      this.assignment[run + i] = base + i;
    }
  }
}

function rewriteRegisters(program: IntelProgram, assignment: Int32Array): void {
  for (let i = 0, insts = program.insts; i < insts.length; i++) {
    const inst = insts[i];
    const { dst, srcs } = inst;
    if (dst.nr >= FIRST_VIRTUAL) inst.dst = dst.at(assignment[dst.nr]);
    for (let s = 0; s < srcs.length; s++) {
      if (srcs[s].nr >= FIRST_VIRTUAL) srcs[s] = srcs[s].at(assignment[srcs[s].nr]);
    }
    if (inst.op === eu.mov && inst.dst.nr === srcs[0].nr && inst.isCopy && srcs[0].isPlain) inst.remove();
  }
  program.sweep();
  program.virtualStarts = [FIRST_VIRTUAL];
  program.phase = Phase.Allocated;
}
