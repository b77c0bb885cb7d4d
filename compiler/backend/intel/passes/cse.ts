import { IntTable } from "../../common/int-table.ts";
import { isCoalescingPayload } from "../analysis/payloads.ts";
import { log } from "../analysis/write-log.ts";
import type { Inst } from "../ir/instruction.ts";
import { defineIntelPass } from "../ir/language.ts";
import { Cond, eu, Predicate } from "../ir/opcodes.ts";
import type { IntelProgram } from "../ir/program.ts";
import { FIRST_MRF, type Reg } from "../ir/reg.ts";

/** Replaces an instruction by a copy of an equivalent earlier result, and removes redundant flag comparisons. */
export const intelCse = defineIntelPass({
  name: "intel_cse",
  summary: "Reuses the results of equal instructions",
  parts: {
    expression: "Arithmetic",
    payload: "A LOAD_PAYLOAD becomes a coalescing copy of an equal one",
    flag: "A comparison whose result is still in the flag",
  },
  run(program, ctx) {
    const { insts } = program;
    const mask = (1 << (33 - Math.clz32(insts.length))) - 1;
    const buckets = table.getFilled(mask + 1, -1);
    log.start(program);
    let flagWriter = -1;
    let progress = false;
    for (let ip = 0; ip < insts.length; ip++) {
      const inst = insts[ip];
      if (inst.flagsWritten() !== 0) {
        const isCandidate = flagWriter >= log.blockStart && inst.dst.isNull && inst.predicate === Predicate.None;
        if (isCandidate && isSameValue(insts[flagWriter], flagWriter, inst) && ctx.fire("flag", inst)) inst.remove();
        else flagWriter = ip;
      } else if (isExpression(program, inst)) {
        let slot = hashInst(inst) & mask;
        while (buckets[slot] >= 0 && !areEqual(insts[buckets[slot]], inst)) slot = (slot + 1) & mask;
        const part = inst.op === eu.loadPayload ? "payload" : "expression";
        if (buckets[slot] >= 0 && isAvailable(insts[buckets[slot]], buckets[slot], inst) && ctx.fire(part, inst)) {
          replaceWithCopy(insts[buckets[slot]], inst);
          progress = true;
        } else {
          buckets[slot] = ip;
        }
      }
      log.record(inst, ip);
    }
    return program.sweep() || progress;
  },
});

const table = new IntTable();

function isExpression(program: IntelProgram, inst: Inst): boolean {
  const { op } = inst;
  if (!inst.dst.isVirtual || op === eu.send || op === eu.mach || inst.predicate !== Predicate.None) return false;
  if (op === eu.loadPayload) return !isCoalescingPayload(program, inst) && !isUniformPayload(inst);
  return !inst.isCopy && !inst.isPartialWrite && inst.dst.type.size === 4 && !(op === eu.mov && inst.srcs[0].nr < 0);
}

/** Such a payload is as cheap to rebuild as to copy, and reusing it would only raise register pressure. */
function isUniformPayload(inst: Inst): boolean {
  return inst.srcs.length === 1 && inst.srcs[0].isUniform;
}

function hashInst({ srcs, op }: Inst): number {
  let hash = op.name.length;
  for (let i = 0; i < srcs.length; i++) {
    const src = srcs[i];
    hash = Math.imul(hash + src.nr * 32 + src.offset + src.bits, 0x9e3779b1);
  }
  return hash >>> 9;
}

function areEqual(a: Inst, b: Inst): boolean {
  if (a.op !== b.op || a.srcs.length !== b.srcs.length || a.dst.type !== b.dst.type) return false;
  for (let i = 0; i < a.srcs.length; i++) if (!a.srcs[i].equals(b.srcs[i])) return false;
  const sameControls = a.saturate === b.saturate && a.cond === b.cond && a.flag === b.flag && a.align16 === b.align16;
  return sameControls && a.predicate === b.predicate && a.headerSize === b.headerSize && a.sameLanes(b);
}

function isSameValue(earlier: Inst, earlierIp: number, inst: Inst): boolean {
  const isUnchanged = ({ nr, isVirtual }: Reg, index: number): boolean =>
    (nr < FIRST_MRF || isVirtual) && log.isUnchanged(earlierIp - 1, nr, inst.readCount(index));
  return areEqual(earlier, inst) && inst.srcs.every(isUnchanged);
}

function isAvailable(earlier: Inst, earlierIp: number, inst: Inst): boolean {
  const isIntact = log.dominates(earlierIp) && log.isUnchanged(earlierIp, earlier.dst.nr, earlier.writeCount());
  return isIntact && isSameValue(earlier, earlierIp, inst);
}

function replaceWithCopy(earlier: Inst, inst: Inst): void {
  if (inst.op === eu.loadPayload) {
    inst.srcs = inst.srcs.map((src, index) => earlier.dst.retype(src.type).plusBytes(inst.payloadOffset(index) * 32));
    return;
  }
  inst.op = eu.mov;
  inst.srcs = [earlier.dst];
  inst.saturate = false;
  inst.cond = Cond.None;
}
