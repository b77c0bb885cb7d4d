import { allEqual } from "../analysis/use-counts.ts";
import { log } from "../analysis/write-log.ts";
import type { Inst } from "../ir/instruction.ts";
import { defineIntelPass } from "../ir/language.ts";
import { Cond, eu, Predicate, SWAPPED } from "../ir/opcodes.ts";
import { ABS, NEGATE } from "../ir/reg.ts";

/**
 * Replaces a comparison with zero by a conditional modifier on the instruction that computes the value.
 *
 *     add v1, v2, v3
 *     cmp.ge.f0.0 null, v1, 0   =>   add.ge.f0.0 v1, v2, v3
 */
export const intelCmodPropagation = defineIntelPass({
  name: "intel_cmod_propagation",
  summary: "Moves comparisons with zero into conditional modifiers",
  parts: {
    result: "The instruction that computes the value sets the flag",
    retest: "A CMP's result is tested while the flag still holds it",
  },
  run(program, ctx) {
    const { insts } = program;
    if (!insts.some(isZeroTest)) return false;
    log.start(program);
    let lastFlagWrite = -1;
    let lastFlagRead = -1;
    for (let ip = 0; ip < insts.length; ip++) {
      const test = insts[ip];
      const defIp = isZeroTest(test) ? log.lastWrites[test.srcs[0].nr] : -1;
      if (defIp >= log.blockStart && defIp >= lastFlagWrite && definesSource(insts[defIp], defIp, test)) {
        const def = insts[defIp];
        const cond = test.srcs[0].modifiers & NEGATE ? SWAPPED[test.cond] : test.cond;
        if (def.op === eu.cmp) {
          const isRedundant = cond === Cond.NZ && !test.srcs[0].type.isFloat && def.flag === test.flag;
          if (isRedundant && ctx.fire("retest", test)) test.remove();
        } else if (defIp >= lastFlagRead && canSetFlag(def, test) && ctx.fire("result", test)) {
          def.cond = cond;
          def.flag = test.flag;
          lastFlagWrite = defIp;
          test.remove();
        }
      }
      if (test.flagsWritten() !== 0) lastFlagWrite = ip;
      if (test.flagsRead() !== 0) lastFlagRead = ip;
      log.record(test, ip);
    }
    return program.sweep();
  },
});

function isZeroTest({ op, dst, srcs, cond, predicate }: Inst): boolean {
  if (cond === Cond.None || !dst.isNull || predicate !== Predicate.None || !srcs[0].isVirtual) return false;
  if (srcs[0].modifiers & ABS && cond !== Cond.Z && cond !== Cond.NZ) return false;
  return op === eu.mov ? dst.type === srcs[0].type : op === eu.cmp && srcs[1].isImmediate && srcs[1].bits === 0;
}

function definesSource(def: Inst, defIp: number, test: Inst): boolean {
  const value = test.srcs[0];
  const isSameRegion = value.nr === def.dst.nr && value.isPacked;
  const isFullWrite = def.sameLanes(test) && !def.isPartialWrite && def.dst.type.size === value.type.size;
  return isSameRegion && isFullWrite && allEqual(log.lastWrites, value.nr, test.readCount(0), defIp);
}

function canSetFlag(def: Inst, test: Inst): boolean {
  const { type, modifiers } = test.srcs[0];
  if (!def.op.setsFlag || def.cond !== Cond.None || def.saturate) return false;
  if (type.isFloat) return def.dst.type === type && def.srcs[0].type.isFloat;
  // The flag comes from the result before it wraps, so only logic instructions agree with an integer test.
  const isExact = def.op.modifiers === "logic" || def.op === eu.shr || def.op === eu.asr;
  const isEquality = test.cond === Cond.Z || test.cond === Cond.NZ;
  return isExact && (isEquality || (def.dst.type === type && modifiers === 0));
}
