/** Machine code in the syntax of Mesa's disassembler. A virtual register is `v12`, and its second part `v12+1`. */
import { bitsToFloat } from "../../../device/memory.ts";
import type { InstructionInfo, Line, Span } from "../../../ir/listing.ts";
import { findBlocks, findPredecessors } from "../analysis/blocks.ts";
import { findJumps, type JumpTargets } from "../analysis/jumps.ts";
import { ALL_CHANNELS, type Inst, type SendInfo } from "../ir/instruction.ts";
import { ATOMIC_OPS, getMlen, getRlen, getUrbSlot, messages, SFID_NAMES, TARGET_WRITE } from "../ir/messages.ts";
import { Cond, eu } from "../ir/opcodes.ts";
import type { IntelProgram } from "../ir/program.ts";
import { ABS, F, INDIRECT, NEGATE, type Reg, UQ, V, VF, vfToFloat, XYZW } from "../ir/reg.ts";
import { needsThreadSwitch } from "../ir/restrictions.ts";
import { decodeSampler, SAMPLER_MODES } from "../ir/sampler-messages.ts";
import { formatFlag, getExDesc, getRegion, getRegName, getSendName, toHex } from "./operands.ts";

const COLUMN = 16;
const CONDITIONS = ["", "z", "nz", "g", "ge", "l", "le"];
const PREDICATES = ["", "", ".any4h", ".all4h", ".x", ".y", ".z", ".w"];

export function printProgram(program: IntelProgram): Line[] {
  const { insts } = program;
  const jumps = findJumps(program);
  const targets = [...jumps.values()].flatMap(({ jip, uip }) => (uip < 0 ? [jip] : [jip, uip]));
  const labels = new Map([...new Set(targets)].sort((a, b) => a - b).map((ip, label) => [ip, `LABEL${label}`]));
  const blocks = findBlocks(insts);
  const predecessors = findPredecessors(blocks);

  const lines: Line[] = [];
  const addComment = (text: string): number => lines.push({ spans: [{ text, role: "comment" }] });
  for (const [index, block] of blocks.entries()) {
    addComment(`   START B${index}${predecessors[index].map((predecessor) => ` <-B${predecessor}`).join("")}`);
    for (let ip = block.start; ip < block.end; ip++) {
      const inst = insts[ip];
      if (labels.has(ip)) lines.push({ spans: [{ text: `${labels.get(ip)}:`, role: "label" }] });
      if (inst.op === eu.do) continue;
      const spans = formatSpans(program, inst, formatJumps(jumps.get(ip), labels));
      lines.push({ spans, id: inst.id, origin: inst.origin < 0 ? undefined : inst.origin });
    }
    addComment(`   END B${index}${block.successors.map((successor) => ` ->B${successor}`).join("")}`);
  }
  return lines;
}

/** Formats one instruction without column padding. */
export function formatInst(program: IntelProgram, inst: Inst): string {
  const texts = formatSpans(program, inst, []).map((span) => span.text);
  return texts.join("").replace(/ +/g, " ");
}

/** An encoding is the execution size, and a send's message and lengths or an ALU instruction's operand types. */
export function describeInstructions(program: IntelProgram): InstructionInfo[] {
  const describeOperands = ({ op, dst, srcs, send }: Inst): string => {
    if (send !== null) return ` ${formatMessage(program, send, false)}`;
    const types = [dst, ...srcs].map(({ isImmediate, type }) => (isImmediate ? `immediate ${type.name}` : type.name));
    return op.sources === 0 ? "" : ` (${types.join(", ")})`;
  };
  return program.insts.flatMap((inst) => {
    const op = formatOpcode(inst);
    return inst.op === eu.do ? [] : [{ id: inst.id, op, encoding: `${op}(${inst.execSize})${describeOperands(inst)}` }];
  });
}

function formatJumps(targets: JumpTargets | undefined, labels: Map<number, string>): Span[] {
  if (targets === undefined) return [];
  const jip: Span = { text: `JIP: ${labels.get(targets.jip)}`, role: "label" };
  return targets.uip < 0 ? [jip] : [jip, { text: `UIP: ${labels.get(targets.uip)}`, role: "label" }];
}

function formatSpans(program: IntelProgram, inst: Inst, jumps: Span[]): Span[] {
  const fields: Span[] = [{ text: formatMnemonic(inst), role: "op" }, ...jumps];
  if (inst.op.sources !== 0) {
    fields.push(formatDst(program, inst), ...inst.srcs.map((src) => formatSrc(program, inst, src)));
  }
  const { send } = inst;
  if (send !== null) {
    fields.push({ text: send.indirect ? "a0<0>UD" : toHex(send.descriptor), role: "number" });
    if (send.exMlen > 0) fields.push({ text: toHex(getExDesc(inst)), role: "number" });
    fields.push({ text: `${SFID_NAMES[send.sfid]} MsgDesc: ${formatMessage(program, send, true)}`, role: "comment" });
  }

  const spans: Span[] = [];
  let column = 0;
  const padTo = (target: number): void => {
    const text = " ".repeat(Math.max(1, target - column));
    spans.push({ text, role: "plain" });
    column += text.length;
  };
  for (const [index, field] of fields.entries()) {
    if (index > 0) padTo(index * COLUMN);
    spans.push(field);
    column += field.text.length;
  }
  padTo(4 * COLUMN);
  spans.push({ text: formatOptions(program, inst), role: "comment", isOptional: true });
  return spans;
}

function formatMnemonic(inst: Inst): string {
  const sign = inst.predicateInverse ? "-" : "+";
  const predicate = inst.predicate ? `(${sign}${formatFlag(inst)}${PREDICATES[inst.predicate]}) ` : "";
  const flag = inst.cond !== Cond.None && inst.op.setsFlag ? `.${formatFlag(inst)}` : "";
  return `${predicate}${formatOpcode(inst)}${flag}(${inst.execSize})`;
}

function formatOpcode(inst: Inst): string {
  const name = inst.send === null ? inst.op.name : getSendName(inst);
  return `${name}${inst.saturate ? ".sat" : ""}${inst.cond === Cond.None ? "" : `.${CONDITIONS[inst.cond]}`}`;
}

function formatReg(program: IntelProgram, reg: Reg, prefix: string, suffix: string): Span {
  const element = reg.offset === 0 ? "" : `.${reg.offset / reg.type.size}`;
  if (reg.isVirtual) {
    const id = program.findVirtual(reg.nr);
    const part = reg.nr - program.virtualStarts[id];
    return { text: `${prefix}v${id}${part === 0 ? "" : `+${part}`}${element}${suffix}`, role: "value" };
  }
  const [name, index] = reg.nr === INDIRECT ? ["g[a0]", 0] : getRegName(reg, "g");
  return { text: `${prefix}${name}${index === 0 ? "" : `.${index}`}${suffix}`, role: "value" };
}

function formatDst(program: IntelProgram, inst: Inst): Span {
  const { dst, writeMask } = inst;
  if (inst.send !== null) return formatReg(program, dst, "", inst.srcs.length === 2 ? "UD" : "<1>UW");
  const channels = [..."xyzw"].filter((_, channel) => writeMask & (1 << channel)).join("");
  const mask = writeMask === ALL_CHANNELS ? "" : `.${channels}`;
  return formatReg(program, dst, "", `<${Math.max(1, dst.stride)}>${mask}${dst.type.name}`);
}

function formatSrc(program: IntelProgram, inst: Inst, src: Reg): Span {
  if (src.isImmediate) return { text: formatImmediate(src), role: "number" };
  if (inst.send !== null) return formatReg(program, src, "", inst.srcs.length === 2 ? "UD" : "<8,8,1>UD");
  const negate = src.modifiers & NEGATE ? (inst.op.modifiers === "logic" ? "~" : "-") : "";
  const prefix = negate + (src.modifiers & ABS ? "(abs)" : "");
  if (inst.align16 && src.isUniform && inst.op.sources < 3) {
    // Align16 has no scalar region: it reads the vec4 around the value, through a swizzle.
    const channel = "xyzw"[(src.offset >> 2) & 3];
    return formatReg(program, src.at(src.nr, src.offset & 16), prefix, `<0>.${channel}${src.type.name}`);
  }
  return formatReg(program, src, prefix, `<${formatRegion(inst, src)}>${formatSwizzle(src.swizzle)}${src.type.name}`);
}

function formatRegion(inst: Inst, src: Reg): string {
  if (inst.op.sources === 3) return src.isUniform ? "0,1,0" : "4,4,1";
  return inst.align16 ? `${src.region?.vstride ?? 4 * src.stride}` : getRegion(src, inst.execSize).join(",");
}

function formatSwizzle(swizzle: number): string {
  if (swizzle === XYZW) return "";
  const letters = [0, 2, 4, 6].map((shift) => "xyzw"[(swizzle >> shift) & 3]);
  return `.${letters.every((letter) => letter === letters[0]) ? letters[0] : letters.join("")}`;
}

function formatImmediate({ type, bits, highBits }: Reg): string {
  if (type === F) return `${toHex(bits, 1)}F /* ${Number(bitsToFloat(bits).toPrecision(6))}F */`;
  if (type === VF) {
    const elements = [0, 8, 16, 24].map((shift) => `${vfToFloat((bits >> shift) & 255)}F`);
    return `${toHex(bits, 1)}VF /* [${elements.join(", ")}]VF */`;
  }
  if (type === UQ) return `${toHex(highBits)}${toHex(bits).slice(2)}UQ`;
  if (type === V) return `${toHex(bits)}V`;
  return `${type.isSigned ? bits : toHex(bits, type.size * 2)}${type.name}`;
}

/** Without `hasIndices`, omits the surface and sampler indices, the offset and the last render target flag. */
function formatMessage(program: IntelProgram, send: SendInfo, hasIndices: boolean): string {
  const { message, descriptor, exMlen } = send;
  const { device } = program;
  const formatIndex = (text: string): string => (hasIndices ? text : "");
  const surface = formatIndex(` Surface = ${descriptor & 255}`);
  let text = `${message.name}${surface}`;
  if (message === messages.sample) {
    const { type, mode } = decodeSampler(device, descriptor);
    text = `${type?.name} ${SAMPLER_MODES[mode]}${surface}${formatIndex(` Sampler = ${(descriptor >> 8) & 15}`)}`;
  } else if (message === messages.targetWrite) {
    const mode = ["SIMD16", "", "SIMD8/DualSrcLow", "SIMD8/DualSrcHigh", "SIMD8"][(descriptor >> 8) & 7];
    const high = descriptor & TARGET_WRITE.highSlots ? " Hi" : "";
    text = `RT write ${mode}${high}${descriptor & TARGET_WRITE.last ? formatIndex(" LastRT") : ""}${surface}`;
  } else if (message === messages.urbWrite) {
    text =
      formatIndex(`offset ${getUrbSlot(program, descriptor)} `) + (program.isVec4 ? "write interleave" : "SIMD8 write");
  } else if (message === messages.untypedAtomic || message === messages.typedAtomic) {
    text = `${message.name} ${ATOMIC_OPS[(descriptor >> 8) & 15]}${surface}`;
  } else if (message === messages.spill || message === messages.fill) {
    text = device.generation === 6 ? message.name : message.name + formatIndex(` offset ${(descriptor & 0xfff) * 32}`);
  } else if ([messages.barrier, messages.endThread, messages.fence, messages.renderFence].includes(message)) {
    text = message.name;
  }
  const exMlenText = exMlen > 0 ? ` ex_mlen ${exMlen}` : "";
  return `${text} mlen ${getMlen(descriptor)}${exMlenText} rlen ${getRlen(descriptor)}`;
}

function formatOptions({ device }: IntelProgram, inst: Inst): string {
  const { execSize, group } = inst;
  const words = [inst.align16 || inst.op.sources === 3 ? "align16" : "align1"];
  if (inst.noMask) words.push("WE_all");
  if (execSize < 8) words.push(`${(group >> 2) + 1}N`);
  else if (execSize < 32) words.push(`${group / execSize + 1}${execSize === 8 ? "Q" : "H"}`);
  if (needsThreadSwitch(inst, device)) words.push("switch");
  if (inst.op === eu.mach) words.push("AccWrEnable");
  if (inst.send?.endOfThread) words.push("EOT");
  return `{ ${words.join(" ")} };`;
}
