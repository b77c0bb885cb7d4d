import { IntTable } from "../../common/int-table.ts";
import { findRegisterRuns, type RegisterRuns } from "../analysis/register-runs.ts";
import { ValueSegments } from "../analysis/value-segments.ts";
import type { Inst } from "../ir/instruction.ts";
import { defineIntelPass } from "../ir/language.ts";
import type { IntelProgram } from "../ir/program.ts";
import { FIRST_VIRTUAL } from "../ir/reg.ts";

/**
 * Assigns a copy's source and destination the same registers, and removes the copy. Values are then computed directly
 * into payloads, and phis merge with their sources. The shorter run is merged into the longer, and must fit inside it.
 */
export const intelRegisterCoalesce = defineIntelPass({
  name: "intel_register_coalesce",
  summary: "Merges the two sides of a copy where they never hold different values at once",
  parts: { copy: "A MOV between virtual registers" },
  run(program, ctx) {
    const copies = program.insts.filter(isCandidate).reverse();
    if (copies.length === 0) return false;
    const coalescer = new Coalescer(program, copies);
    for (const copy of copies) {
      const reason = coalescer.planMerge(copy);
      if (reason !== null) ctx.reject(copy, reason);
      else if (ctx.fire("copy", copy)) {
        coalescer.commitMerge();
        copy.remove();
      }
    }
    if (!program.sweep()) return false;
    coalescer.rewriteRegisters();
    return true;
  },
});

function isCandidate(inst: Inst): boolean {
  return inst.isCopy && inst.dst.isVirtual && inst.srcs[0].isVirtual && inst.srcs[0].isPlain;
}

/** The end-of-thread message must be in the last sixteen registers, and some responses cannot use g127. */
const MAX_EOT_REGISTERS = 15;
const UNWRITTEN = -2;
const ALL_LANES = -1;

const segments = new ValueSegments();
const trackedTable = new IntTable();
const mergedTable = new IntTable();
const laneTable = new IntTable();

class Coalescer {
  private readonly runs: RegisterRuns;
  /** For each register, the register that it has been merged into, or 0. */
  private readonly mergedInto: Int32Array;
  /** The group of eight lanes of each register. Liveness is per lane, so only registers of the same group can merge. */
  private readonly lanes: Int32Array;
  private eotRuns: number[];
  // The planned merge: `size` registers starting at `srcNr` move to `dstNr`.
  private srcNr = 0;
  private dstNr = 0;
  private size = 0;
  private readonly program: IntelProgram;

  constructor(program: IntelProgram, copies: readonly Inst[]) {
    this.program = program;
    const { insts, registerCount } = program;
    this.runs = findRegisterRuns(program);
    const { first, size } = this.runs;
    const isTracked = trackedTable.getFilled(registerCount, 0);
    const trackRun = (nr: number): void => {
      for (let i = size[first[nr]] - 1; i >= 0; i--) isTracked[first[nr] + i] = 1;
    };
    for (const copy of copies) {
      trackRun(copy.dst.nr);
      trackRun(copy.srcs[0].nr);
    }
    segments.build(program, isTracked);

    this.mergedInto = mergedTable.getFilled(registerCount, 0);
    this.lanes = laneTable.getFilled(registerCount, UNWRITTEN);
    for (let j = 0; j < insts.length; j++) {
      const inst = insts[j];
      if (!inst.dst.isVirtual || !isTracked[inst.dst.nr]) continue;
      for (let i = inst.writeCount() - 1; i >= 0; i--) {
        this.lanes[inst.dst.nr + i] = inst.noMask ? ALL_LANES : (inst.group + ((i * 8) % inst.execSize)) >> 3;
      }
    }
    this.eotRuns = insts[insts.length - 1].srcs.filter((src) => src.isVirtual).map((src) => first[src.nr]);
  }

  /** Plans the merge that would remove `copy`. Returns the reason if it is not possible. */
  planMerge(copy: Inst): string | null {
    const { first, size } = this.runs;
    const source = this.findRoot(copy.srcs[0].nr);
    const target = this.findRoot(copy.dst.nr);
    this.size = 0;
    if (source === target) return null;
    if (first[source] === first[target]) return "both sides are parts of one run";

    const movesSource = size[first[source]] <= size[first[target]];
    const moved = movesSource ? source : target;
    const kept = movesSource ? target : source;
    const keptSize = size[first[kept]];
    this.srcNr = first[moved];
    this.dstNr = kept - (moved - this.srcNr);
    this.size = size[this.srcNr];
    if (this.dstNr < first[kept] || this.dstNr + this.size > first[kept] + keptSize) return "the runs do not line up";
    if (this.eotRuns.includes(this.srcNr)) {
      const eotRegisterCount = this.eotRuns.reduce((sum, run) => sum + size[run], keptSize - this.size);
      if (eotRegisterCount > MAX_EOT_REGISTERS) return "the end-of-thread payload would not fit";
    }
    for (let i = 0; i < this.size; i++) {
      const a = this.lanes[this.srcNr + i];
      const b = this.lanes[this.dstNr + i];
      if (a !== b && a !== UNWRITTEN && b !== UNWRITTEN) return "the registers hold different lanes";
      if (segments.interfere(this.srcNr + i, this.dstNr + i)) return "both sides are live with different values";
    }
    return null;
  }

  commitMerge(): void {
    const { srcNr, dstNr, size, lanes } = this;
    for (let i = 0; i < size; i++) {
      segments.mergeInto(dstNr + i, srcNr + i);
      this.mergedInto[srcNr + i] = dstNr + i;
      lanes[dstNr + i] = Math.max(lanes[dstNr + i], lanes[srcNr + i]);
    }
    const movesEot = size > 0 && this.eotRuns.includes(srcNr);
    if (movesEot) this.eotRuns = this.eotRuns.map((run) => (run === srcNr ? this.runs.first[dstNr] : run));
  }

  rewriteRegisters(): void {
    const { mergedInto } = this;
    for (let i = 0, insts = this.program.insts; i < insts.length; i++) {
      const inst = insts[i];
      const { dst, srcs } = inst;
      if (dst.nr >= FIRST_VIRTUAL && mergedInto[dst.nr] !== 0) inst.dst = dst.at(this.findRoot(dst.nr));
      for (let s = 0; s < srcs.length; s++) {
        const { nr } = srcs[s];
        if (nr >= FIRST_VIRTUAL && mergedInto[nr] !== 0) srcs[s] = srcs[s].at(this.findRoot(nr));
      }
    }
  }

  private findRoot(nr: number): number {
    let root = nr;
    while (this.mergedInto[root] !== 0) root = this.mergedInto[root];
    if (root !== nr) this.mergedInto[nr] = root;
    return root;
  }
}
