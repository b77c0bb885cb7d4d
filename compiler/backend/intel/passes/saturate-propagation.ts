import { allEqual, countReads, countWrites } from "../analysis/use-counts.ts";
import { log } from "../analysis/write-log.ts";
import type { Inst } from "../ir/instruction.ts";
import { defineIntelPass } from "../ir/language.ts";
import { Cond, eu } from "../ir/opcodes.ts";
import { F, NEGATE } from "../ir/reg.ts";

/**
 * Clamps a value where it is computed, when only the clamped value is read.
 *
 *     mul v1, v2, v3
 *     mov.sat v4, -v1   =>   mul.sat v4, -v2, v3
 */
export const intelSaturatePropagation = defineIntelPass({
  name: "intel_saturate_propagation",
  summary: "Moves saturation into the instruction that computes the value",
  parts: { saturate: "A saturating MOV of a value that nothing else reads" },
  idempotent: true,
  run(program, ctx) {
    const { insts } = program;
    if (!insts.some(isClamp)) return false;
    const readCounts = countReads(program);
    const writeCounts = countWrites(program);
    log.start(program);
    let progress = false;
    for (let ip = 0; ip < insts.length; ip++) {
      const clamp = insts[ip];
      const defIp = isClamp(clamp) ? log.lastWrites[clamp.srcs[0].nr] : -1;
      if (defIp >= 0 && log.dominates(defIp) && canClamp(insts[defIp], clamp)) {
        const def = insts[defIp];
        const count = def.writeCount();
        if (!allEqual(readCounts, def.dst.nr, count, 1) || !allEqual(writeCounts, def.dst.nr, count, 1)) {
          ctx.reject(clamp, "the value is also read unclamped, or has several definitions");
        } else if (ctx.fire("saturate", clamp)) {
          moveClamp(def, clamp, defIp >= log.blockStart && allEqual(writeCounts, clamp.dst.nr, count, 1));
          progress = true;
        }
      }
      log.record(clamp, ip);
    }
    if (progress) program.sweep();
    return progress;
  },
});

function isClamp(inst: Inst): boolean {
  if (!inst.saturate || inst.op !== eu.mov || inst.cond !== Cond.None || inst.isPartialWrite) return false;
  const src = inst.srcs[0];
  return src.isVirtual && src.type === F && inst.dst.type === F && src.offset === 0 && src.region === null;
}

function canClamp(def: Inst, clamp: Inst): boolean {
  const src = clamp.srcs[0];
  if (!def.op.saturates || def.flagsWritten() !== 0 || def.dst.type !== F || def.isPartialWrite) return false;
  // A scalar has the same value in every lane, so a read of element 0 covers the whole result.
  const readsWholeResult = src.isPacked || (src.stride === 0 && def.noMask && def.execSize === 8);
  if (def.dst.nr !== src.nr || !readsWholeResult || !def.sameLanes(clamp)) return false;
  if (src.modifiers === 0) return true;
  const isLinear = def.op === eu.mul || def.op === eu.add || def.op === eu.mad;
  return src.modifiers === NEGATE && isLinear && !def.saturate && def.srcs[0].type === F;
}

function moveClamp(def: Inst, clamp: Inst, retargetsDef: boolean): void {
  if (clamp.srcs[0].modifiers !== 0) {
    def.srcs[0] = def.srcs[0].negated();
    if (def.op !== eu.mul) def.srcs[1] = def.srcs[1].negated();
  }
  def.saturate = true;
  if (retargetsDef) {
    def.dst = clamp.dst;
    clamp.remove();
  } else {
    clamp.saturate = false;
    clamp.srcs[0] = clamp.srcs[0].withModifiers(0);
  }
}
