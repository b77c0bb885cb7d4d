import { allEqual, countReads } from "../analysis/use-counts.ts";
import { log } from "../analysis/write-log.ts";
import type { Inst } from "../ir/instruction.ts";
import { defineIntelPass } from "../ir/language.ts";
import { eu } from "../ir/opcodes.ts";
import { FIRST_MRF } from "../ir/reg.ts";

/** Message registers are write-only, so coalescing does not apply: only a value with no other use can be retargeted. */
export const intelComputeToMrf = defineIntelPass({
  name: "intel_compute_to_mrf",
  summary: "Computes a value straight into the message register that it is copied to",
  parts: { copy: "A MOV to a message register" },
  idempotent: true,
  run(program, ctx) {
    const { insts, device } = program;
    const readCounts = countReads(program);
    const lastUse = new Int32Array(device.mrf.count).fill(-1);
    const markUse = (nr: number, count: number, ip: number) => lastUse.fill(ip, nr - FIRST_MRF, nr - FIRST_MRF + count);
    log.start(program);
    for (let ip = 0; ip < insts.length; ip++) {
      const copy = insts[ip];
      const { dst } = copy;
      if (copy.send !== null) markUse(copy.srcs[0].nr, copy.readCount(0), ip);
      if (dst.isMessage) {
        const count = copy.writeCount();
        const src = copy.srcs[0];
        const mrf = dst.nr - FIRST_MRF;
        const firstFreeIp = Math.max(log.blockStart, lastUse[mrf] + 1, lastUse[mrf + count - 1] + 1);
        const isSoleUse = copy.isCopy && src.isVirtual && src.isPlain && allEqual(readCounts, src.nr, count, 1);
        const defs = isSoleUse ? findDefs(insts, copy, firstFreeIp) : null;
        markUse(dst.nr, count, ip);
        if (defs !== null && ctx.fire("copy", copy)) {
          for (const def of defs) def.dst = def.dst.at(dst.nr + def.dst.nr - src.nr);
          copy.remove();
        }
      }
      log.record(copy, ip);
    }
    return program.sweep();
  },
});

/** The instructions at or after `firstIp` that write exactly the source of `copy`, if all can write an MRF. */
function findDefs(insts: readonly Inst[], copy: Inst, firstIp: number): Set<Inst> | null {
  const first = copy.srcs[0].nr;
  const end = first + copy.readCount(0);
  const defs = new Set<Inst>();
  for (let nr = first; nr < end; nr++) {
    if (log.lastWrites[nr] < firstIp) return null;
    const def = insts[log.lastWrites[nr]];
    if (def.op.unit !== "alu" || def.op === eu.mach || def.isPartialWrite || def.noMask !== copy.noMask) return null;
    if (def.dst.nr < first || def.dst.nr + def.writeCount() > end) return null;
    defs.add(def);
  }
  return defs;
}
