/** Operand formatting shared by Mesa's syntax and iga64's. */
import type { Inst } from "../ir/instruction.ts";
import { messages } from "../ir/messages.ts";
import { ACCUMULATOR, ADDRESS, FIRST_MRF, FLAGS, type Reg } from "../ir/reg.ts";

export function toHex(value: number, digits = 8): string {
  return `0x${(value >>> 0).toString(16).padStart(digits, "0")}`;
}

/** A hardware register's name, such as "acc0", and the index of its first element. */
export function getRegName(reg: Reg, generalPrefix: string): [name: string, element: number] {
  const element = reg.offset / reg.type.size;
  if (reg.isFixed) return [generalPrefix + reg.nr, element];
  if (reg.isMessage) return [`m${reg.nr - FIRST_MRF}`, element];
  if (reg.nr === FLAGS) return [`f${reg.offset >> 2}`, (reg.offset & 3) / reg.type.size];
  const names: Record<number, string> = { [ACCUMULATOR]: "acc0", [ADDRESS]: "a0" };
  return [names[reg.nr] ?? "null", element];
}

/** A source's vertical stride, width and horizontal stride. No row of a region may cross a register. */
export function getRegion(reg: Reg, execSize: number): [number, number, number] {
  if (reg.region !== null) return [reg.region.vstride, reg.region.width, reg.stride];
  if (reg.stride === 0 || execSize === 1) return [0, 1, 0];
  const width = Math.min(execSize, 8, 32 / (reg.stride * reg.type.size));
  return [width * reg.stride, width, reg.stride];
}

export function formatFlag({ flag }: Inst): string {
  return `f${flag >> 1}.${flag & 1}`;
}

/** The extended descriptor, without the bits that are encoded in other fields. */
export function getExDesc(inst: Inst): number {
  return (inst.send?.exMlen ?? 0) << 6;
}

/** A render-target read or write waits for earlier threads on the same pixels, which makes it a SENDC. */
export function getSendName({ send, srcs }: Inst): string {
  const isSendc = send?.message === messages.targetWrite || send?.message === messages.targetRead;
  return `send${srcs.length === 2 ? "s" : ""}${isSendc ? "c" : ""}`;
}
