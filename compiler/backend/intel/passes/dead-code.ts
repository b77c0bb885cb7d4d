import { addReads, allEqual, countReads } from "../analysis/use-counts.ts";
import type { Inst } from "../ir/instruction.ts";
import { defineIntelPass } from "../ir/language.ts";
import { Cond, Predicate } from "../ir/opcodes.ts";
import { nullReg } from "../ir/reg.ts";

/** Walks backward, so that one run removes a whole dead expression. */
export const intelDeadCode = defineIntelPass({
  name: "intel_dead_code",
  summary: "Removes instructions whose registers and flags nothing reads",
  parts: {
    instruction: "Nothing that it writes is read",
    destination: "Only its flag is read, so it writes to null",
    flag: "Its conditional modifier is not read",
  },
  idempotent: true,
  run(program, ctx) {
    const { insts, persistentFlags } = program;
    const readCounts = countReads(program);
    let liveFlags = persistentFlags;
    let progress = false;
    for (let ip = insts.length - 1; ip >= 0; ip--) {
      const inst = insts[ip];
      const { dst } = inst;
      if (inst.op.unit === "flow") liveFlags = persistentFlags;
      const flags = inst.flagsWritten();
      const isUnread = dst.isNull || (dst.isVirtual && allEqual(readCounts, dst.nr, inst.writeCount(), 0));
      if (isUnread && !inst.hasSideEffects) {
        if ((flags & liveFlags) === 0 && ctx.fire("instruction", inst)) {
          addReads(readCounts, inst, -1);
          inst.remove();
          progress = true;
          continue;
        }
        if (flags !== 0 && !dst.isNull && inst.op.sources !== 3 && ctx.fire("destination", inst)) {
          inst.dst = nullReg(dst.type);
          progress = true;
        }
      } else if (hasOptionalCondition(inst) && (flags & liveFlags) === 0 && ctx.fire("flag", inst)) {
        inst.cond = Cond.None;
        progress = true;
      }
      if (inst.predicate === Predicate.None && inst.execSize >= 8) liveFlags &= ~flags | persistentFlags;
      liveFlags |= inst.flagsRead();
    }
    if (progress) program.sweep();
    return progress;
  },
});

/** False for CMP and SEL, whose condition defines the operation, and for a MOV to a flag register, which has none. */
function hasOptionalCondition({ op, cond }: Inst): boolean {
  return cond !== Cond.None && op.setsFlag && op.evaluate !== null;
}
