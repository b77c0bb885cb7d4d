/** The kinds of LOAD_PAYLOAD that only copy registers. */
import type { Inst } from "../ir/instruction.ts";
import { eu, Predicate } from "../ir/opcodes.ts";
import type { IntelProgram } from "../ir/program.ts";

export type PayloadFile = "virtual" | "fixed";

/** Whether `inst` fills a virtual register from whole, unmodified registers of one file, in any order. */
export function isCopyPayload(inst: Inst, file: PayloadFile): boolean {
  const { dst, srcs } = inst;
  if (inst.op !== eu.loadPayload || !dst.isVirtual || inst.saturate || inst.predicate !== Predicate.None) return false;
  const end = dst.nr + inst.writeCount();
  for (let i = 0; i < srcs.length; i++) {
    const src = srcs[i];
    if (!src.isPlain || !(file === "virtual" ? src.isVirtual : src.isFixed)) return false;
    if (src.nr < end && dst.nr < src.nr + inst.readCount(i)) return false;
  }
  return true;
}

/** A copy of one range of registers, in order. */
export function isIdentityPayload(program: IntelProgram, inst: Inst, file: PayloadFile): boolean {
  if (!isCopyPayload(inst, file)) return false;
  const first = inst.srcs[0].nr;
  if (!inst.srcs.every((src, index) => src.nr === first + inst.payloadOffset(index))) return false;
  return file === "fixed" || !isMultiCopyPayload(program, inst);
}

/** A copy of one whole virtual register, which coalescing can remove entirely. */
export function isCoalescingPayload(program: IntelProgram, inst: Inst): boolean {
  if (!isIdentityPayload(program, inst, "virtual")) return false;
  const source = program.findVirtual(inst.srcs[0].nr);
  return program.virtualStarts[source + 1] - program.virtualStarts[source] === inst.writeCount();
}

/** A copy from two or more virtual registers, each of which may be coalesced with its part of the destination. */
export function isMultiCopyPayload(program: IntelProgram, inst: Inst): boolean {
  if (!isCopyPayload(inst, "virtual")) return false;
  const first = program.findVirtual(inst.srcs[0].nr);
  return inst.srcs.some((src) => program.findVirtual(src.nr) !== first);
}
