import type { PassContext } from "../../../driver/pass.ts";
import { defineAmdPass } from "../ir/language.ts";
import type { Op } from "../ir/op.ts";
import { ops } from "../ir/ops.ts";
import type { Instr, Program } from "../ir/program.ts";
import { isDead } from "../ir/uses.ts";
import { constant, type Value } from "../ir/value.ts";

const DWORD_SUFFIXES = ["dword", "dwordx2", "dwordx4", "dwordx8", "dwordx16"] as const;
/** The scalar buffer loads, indexed by log2 of the dword count. */
export const SCALAR_BUFFER_LOADS: readonly Op[] = DWORD_SUFFIXES.map((suffix) => ops[`s_buffer_load_${suffix}`]);
const TABLE_LOADS = DWORD_SUFFIXES.map((suffix) => ops[`s_load_${suffix}`]);

const MAX_DWORDS = 16;
/** Unused dwords also occupy registers. */
const MAX_GAP = 3;

/**
 * Merges loads of adjacent dwords of a buffer into one load, at the position of the first. The load may include unused
 * dwords, since dwords past the buffer's end read as zero.
 *
 *     s_buffer_load_dword %1, %0, 16
 *     s_buffer_load_dwordx2 [%2, %3], %0, 24      =>      s_buffer_load_dwordx4 [%1, %4, %2, %3], %0, 16
 */
export const amdMergeScalarLoads = defineAmdPass({
  name: "amd_merge_scalar_loads",
  summary: "Merges scalar loads of adjacent dwords",
  /** The maximum number of dwords in one batch of merge candidates. */
  options: { batch: 40 },
  requires: ["uses"],
  preserves: ["uses"],
  run(program, ctx) {
    const merger = new ScalarLoadMerger(program);
    for (const block of program.blocks) {
      for (let i = 0; i < block.instrs.length; i++) {
        const instr = block.instrs[i];
        if (instr.op.format !== "smem" || !isMergeable(instr)) continue;
        if (merger.dwordCount + instr.op.bytes / 4 > ctx.options.batch) merger.mergeBatch(ctx);
        merger.dwordCount += instr.op.bytes / 4;
        merger.batch.push({ instr, position: i, first: instr.srcs[1].bits >> 2 });
      }
      merger.mergeBatch(ctx);
      if (merger.merged.size > 0) block.instrs = block.instrs.filter((instr) => !merger.merged.has(instr));
      merger.merged.clear();
    }
    merger.renameDuplicates();
    return merger.progress;
  },
});

/** Whether `instr` loads buffer data or 4-dword descriptors from a constant offset. */
function isMergeable(instr: Instr): boolean {
  const isMergeableKind = instr.srcs[0].size === 4 || instr.defs[0].size === 4;
  return isMergeableKind && instr.srcs[1].kind === "constant" && !isDead(instr);
}

interface Load {
  readonly instr: Instr;
  readonly position: number;
  /** The offset in dwords. */
  readonly first: number;
}

/** One past the last used dword. */
function getUsedEnd({ instr, first }: Load): number {
  return first + (instr.defs.findLastIndex((def) => def.uses > 0) + 1) * instr.defs[0].size;
}

class ScalarLoadMerger {
  batch: Load[] = [];
  dwordCount = 0;
  readonly merged = new Set<Instr>();
  progress = false;
  private readonly duplicates = new Map<Value, Value>();
  private readonly program: Program;

  constructor(program: Program) {
    this.program = program;
  }

  mergeBatch(ctx: PassContext): void {
    const loads = this.batch;
    if (loads.length === 0) return;
    this.batch = [];
    this.dwordCount = 0;
    loads.sort((a, b) => a.instr.srcs[0].index - b.instr.srcs[0].index || a.first - b.first);
    for (let from = 0; from < loads.length;) {
      const { instr, first } = loads[from];
      let to = from + 1;
      let end = getUsedEnd(loads[from]);
      for (; to < loads.length && loads[to].instr.srcs[0] === instr.srcs[0]; to++) {
        const newEnd = Math.max(end, getUsedEnd(loads[to]));
        if (newEnd - first > MAX_DWORDS || loads[to].first - end > MAX_GAP) break;
        end = newEnd;
      }
      if (to > from + 1 && ctx.fire("merge", instr)) this.merge(loads.slice(from, to), end - first);
      from = to;
    }
  }

  private merge(loads: Load[], dwordCount: number): void {
    const { first } = loads[0];
    const firstLoad = loads.reduce((earliest, load) => (load.position < earliest.position ? load : earliest)).instr;
    const log2Count = 32 - Math.clz32(dwordCount - 1);
    const { size, regClass } = firstLoad.defs[0];
    const defs: (Value | undefined)[] = new Array((1 << log2Count) / size).fill(undefined);
    for (const load of loads) {
      for (const [i, def] of load.instr.defs.entries()) {
        if (def.uses === 0) continue;
        const index = (load.first - first) / size + i;
        if (defs[index] === undefined) defs[index] = def;
        else this.duplicates.set(def, defs[index]);
      }
      if (load.instr === firstLoad) continue;
      this.merged.add(load.instr);
      firstLoad.srcs[0].uses--;
    }
    firstLoad.op = (size === 1 ? SCALAR_BUFFER_LOADS : TABLE_LOADS)[log2Count];
    firstLoad.srcs[1] = constant(first * 4);
    firstLoad.defs = defs.map((def) => def ?? this.program.temp(regClass));
    for (const def of firstLoad.defs) def.def = firstLoad;
    this.progress = true;
  }

  /** Where two loads read the same dword, rewrites the uses of the duplicate. */
  renameDuplicates(): void {
    if (this.duplicates.size === 0) return;
    for (const [duplicate, replacement] of this.duplicates) {
      replacement.uses += duplicate.uses;
      duplicate.uses = 0;
    }
    for (const block of this.program.blocks) {
      for (const { srcs } of block.instrs) {
        for (let i = 0; i < srcs.length; i++) {
          if (srcs[i].kind === "sgpr" && srcs[i].uses === 0) srcs[i] = this.duplicates.get(srcs[i]) ?? srcs[i];
        }
      }
    }
  }
}
