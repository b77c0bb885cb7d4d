/** Final machine code in the syntax that Intel's assembler, iga64, takes. */
import { InputError } from "../../../ir/errors.ts";
import type { Line, Span } from "../../../ir/listing.ts";
import { findJumps } from "../analysis/jumps.ts";
import type { Inst } from "../ir/instruction.ts";
import { Cond, eu, Predicate } from "../ir/opcodes.ts";
import { type IntelProgram, Phase } from "../ir/program.ts";
import { ABS, INDIRECT, NEGATE, type Reg, UQ, V } from "../ir/reg.ts";
import { needsThreadSwitch } from "../ir/restrictions.ts";
import { formatFlag, getExDesc, getRegion, getRegName, getSendName, toHex } from "./operands.ts";

const CONDITIONS = ["", "eq", "ne", "gt", "ge", "lt", "le"];
const PREDICATES = ["", "", ".any4h", ".all4h"];

export function printIga(program: IntelProgram): Line[] {
  const { insts } = program;
  if (program.phase !== Phase.Allocated || insts.some((inst) => inst.align16)) {
    throw new InputError("iga64's syntax has neither virtual registers nor Align16 swizzles", { file: program.name });
  }
  const jumps = findJumps(program);
  const labeled = new Set([...jumps.values()].flatMap(({ jip, uip }) => [jip, uip]));
  const lines: Line[] = [];
  for (const [ip, inst] of insts.entries()) {
    if (labeled.has(ip)) lines.push({ spans: [{ text: `L${ip}:`, role: "label" }] });
    if (inst.op === eu.do) continue;
    const { jip = -1, uip = -1 } = jumps.get(ip) ?? {};
    const labels = [jip, uip].filter((target) => target >= 0).map((ip): Span => ({ text: ` L${ip}`, role: "label" }));
    const spans: Span[] = [
      { text: formatPredicate(inst).padEnd(16), role: "keyword" },
      { text: formatMnemonic(inst).padEnd(28), role: "op" },
      ...labels,
      ...formatOperands(program, inst).map((text): Span => ({ text: ` ${text.padEnd(18)}`, role: "value" })),
    ];
    lines.push({ spans, id: inst.id, origin: inst.origin < 0 ? undefined : inst.origin });
  }
  return lines;
}

function formatPredicate(inst: Inst): string {
  const flag = `${inst.predicateInverse ? "~" : ""}${formatFlag(inst)}${PREDICATES[inst.predicate]}`;
  const parts = [...(inst.noMask ? ["W"] : []), ...(inst.predicate === Predicate.None ? [] : [flag])];
  return parts.length === 0 ? "" : `(${parts.join("&")})`;
}

function formatMnemonic(inst: Inst): string {
  if (inst.op === eu.nop) return "nop";
  const cond = inst.cond === Cond.None ? "" : ` (${CONDITIONS[inst.cond]})${formatFlag(inst)}`;
  return `${inst.send === null ? inst.op.igaName : getSendName(inst)} (${inst.execSize}|M${inst.group})${cond}`;
}

function formatOperands({ device }: IntelProgram, inst: Inst): string[] {
  const { op, dst, srcs, send } = inst;
  if (op === eu.wait) return ["n0.0<0;1,0>:ud"];
  if (op.sources === 0) return [];
  if (send !== null) {
    const descriptors = [toHex(getExDesc(inst) | send.sfid, 1), send.indirect ? "a0.0" : toHex(send.descriptor)];
    const payloads = srcs.map((src) => getRegName(src, "r")[0]);
    return [`${getRegName(dst, "r")[0]}:ud`, ...payloads, ...descriptors, ...(send.endOfThread ? ["{EOT}"] : [])];
  }
  // iga64 reads generation 7 as Haswell, where a float CMP cannot have Ivy Bridge's null destination of type D.
  const type = formatType(needsThreadSwitch(inst, device) && srcs[0].type.isFloat ? srcs[0] : dst);
  const target = `${inst.saturate ? "(sat)" : ""}${formatRegister(dst)}<${Math.max(1, dst.stride)}>${type}`;
  const options = op === eu.mach ? ["{AccWrEn}"] : needsThreadSwitch(inst, device) ? ["{Switch}"] : [];
  return [target, ...srcs.map((_, index) => formatSource(inst, index)), ...options];
}

function formatRegister(reg: Reg): string {
  if (reg.nr === INDIRECT) return "r[a0.0]";
  return reg.isNull ? "null" : getRegName(reg, "r").join(".");
}

function formatType({ type }: Reg): string {
  return `:${type.name.toLowerCase()}`;
}

function formatSource(inst: Inst, index: number): string {
  const src = inst.srcs[index];
  if (src.isImmediate) {
    if (src.type === UQ) return `${toHex(src.highBits)}${toHex(src.bits).slice(2)}:uq`;
    const isDecimal = src.type.isSigned && !src.type.isFloat && src.type !== V;
    return `${isDecimal ? src.bits : toHex(src.bits, 1)}${formatType(src)}`;
  }
  const negate = src.modifiers & NEGATE ? (inst.op.modifiers === "logic" ? "~" : "-") : "";
  const [vstride, width, stride] = getRegion(src, inst.execSize);
  // iga64 writes Align16 three-source operands as the Align1 regions that mean the same.
  const threeSource = index === 2 ? `${stride}` : `${stride * 2};${stride}`;
  const region = inst.op.sources === 3 ? threeSource : `${vstride};${width},${stride}`;
  return `${negate}${src.modifiers & ABS ? "(abs)" : ""}${formatRegister(src)}<${region}>${formatType(src)}`;
}
