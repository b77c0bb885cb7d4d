import { IrError } from "../../../ir/errors.ts";
import type { IntelDeviceInfo } from "../device-info.ts";
import { formatInst } from "../print/mesa.ts";
import type { Inst, SendInfo } from "./instruction.ts";
import { decodeMessage, getMlen, getRlen, HEADER_PRESENT, isDualSourceWrite, messages, Sfid } from "./messages.ts";
import { Cond, eu, type Opcode, Predicate } from "./opcodes.ts";
import { type IntelProgram, Phase } from "./program.ts";
import { FIRST_MRF, GRF_COUNT, type Reg, regsOverlap, V, VF } from "./reg.ts";
import { checkSource, encodesImmediate, FIRST_EOT_GRF, getMaxExecSize, isCompressibleSource } from "./restrictions.ts";
import { decodeSampler, MAX_SAMPLER_PAYLOAD, requiresHeader } from "./sampler-messages.ts";

/** Throws unless `program` is well formed and satisfies the hardware restrictions that apply in its phase. */
export function validateProgram(program: IntelProgram): void {
  const scopes: Opcode[] = [];
  const ids = new Set<number>();
  let writtenFlags = program.persistentFlags;
  for (const [index, inst] of program.insts.entries()) {
    const endsThread = inst.send?.endOfThread === true;
    const error =
      (ids.has(inst.id) ? "duplicate instruction id" : null) ??
      (endsThread !== (index === program.insts.length - 1) ? "only the last instruction has EOT" : null) ??
      (inst.op !== eu.mov && inst.flagsRead() & ~writtenFlags ? "flag read without a write in the block" : null) ??
      checkNesting(inst.op, scopes) ??
      checkControls(inst, program) ??
      checkOperands(inst, program) ??
      checkTypes(inst, program) ??
      checkSend(inst, program) ??
      (program.phase === Phase.Allocated ? checkEncoding(inst, program) : null);
    if (error !== null) {
      throw new IrError(`Invalid ${program.device.name} code: ${error}\n  ${formatInst(program, inst)}`);
    }
    ids.add(inst.id);
    writtenFlags = inst.op.unit === "flow" ? program.persistentFlags : writtenFlags | inst.flagsWritten();
  }
  if (scopes.length > 0) throw new IrError(`Invalid ${program.device.name} code: ${scopes[0].name} is never closed`);
}

function checkNesting(op: Opcode, scopes: Opcode[]): string | null {
  if (op === eu.break || op === eu.continue) return scopes.includes(eu.do) ? null : "jump outside a loop";
  if (op === eu.else || op === eu.endif || op === eu.while) {
    const opener = scopes.pop();
    const isMatched = op === eu.while ? opener === eu.do : opener === eu.if || (op === eu.endif && opener === eu.else);
    if (!isMatched) return "mismatched control flow";
  }
  if (op === eu.if || op === eu.else || op === eu.do) scopes.push(op);
  return null;
}

function checkControls(inst: Inst, { device, width }: IntelProgram): string | null {
  const { op, execSize } = inst;
  if (op === eu.removed) return "a removed instruction was not swept";
  if (op.sources >= 0 && inst.srcs.length !== op.sources) return `${op.name} takes ${op.sources} sources`;
  if (op.needs !== null && !device[op.needs]) return `${device.name} has no ${op.name}`;
  if (execSize > 32 || execSize & (execSize - 1) || inst.group % execSize !== 0) return "invalid execSize or group";
  if (!inst.noMask && inst.group + execSize > width) return "group + execSize exceeds the dispatch width";
  if (inst.saturate && !op.saturates) return `${op.name} cannot saturate`;
  const hasCond = inst.cond !== Cond.None;
  const hasPredicate = inst.predicate !== Predicate.None;
  if (op === eu.sel) return hasCond !== hasPredicate ? null : "SEL takes either a predicate or a condition";
  if (op === eu.cmp || op === eu.csel) return hasCond ? null : `${op.name} needs a condition`;
  if (hasCond && !op.setsFlag) return `${op.name} takes no conditional modifier`;
  const flags = inst.flagsRead() | inst.flagsWritten();
  return flags >= 1 << (device.flags.count * device.flags.bytes) ? "flag register out of range" : null;
}

function checkOperands(inst: Inst, program: IntelProgram): string | null {
  const { dst } = inst;
  if (dst.isImmediate || dst.modifiers !== 0 || dst.region !== null) return "invalid destination operand";
  if (dst.isNull && inst.op.sources === 3) return "a three-source instruction cannot write to null";
  if (dst.isMessage && (inst.op.unit === "math" || inst.op === eu.send)) return `${inst.op.name} cannot write an MRF`;
  const rangeError = checkRange(dst, inst.writeCount(), program);
  if (rangeError !== null) return rangeError;
  for (const [index, src] of inst.srcs.entries()) {
    if (src.isNull && inst.op === eu.loadPayload) continue;
    if (src.isImmediate && program.phase > Phase.Selected && !encodesImmediate(inst, index, program.device)) {
      return `source ${index} cannot be an immediate`;
    }
    const error = checkSource(inst, index, src, program.device) ?? checkRange(src, inst.readCount(index), program);
    if (error !== null) return `source ${index}: ${error}`;
  }
  return null;
}

function checkRange(reg: Reg, count: number, program: IntelProgram): string | null {
  if (reg.nr < 0) return null;
  if (reg.offset % reg.type.size !== 0) return "an operand is not aligned to its type";
  const end = reg.nr + count;
  if (reg.isFixed) return end <= GRF_COUNT ? null : "an operand runs past the register file";
  if (reg.isMessage) return end <= FIRST_MRF + program.device.mrf.count ? null : "message register out of range";
  if (!reg.isVirtual) return null;
  if (program.phase === Phase.Allocated) return "a virtual register remains after allocation";
  const isInRange = reg.nr < program.registerCount && end <= program.virtualStarts[program.findVirtual(reg.nr) + 1];
  return isInRange ? null : "an operand runs past its virtual register";
}

function checkTypes({ op, dst, srcs, cond }: Inst, { device }: IntelProgram): string | null {
  if (op.irregular || srcs.length === 0) return null;
  if ([dst, ...srcs].some(({ type }) => !device.types.has(type))) return "unsupported operand type";
  if (srcs.some((src) => (src.type === V || src.type === VF) && !src.isImmediate)) return "only immediates are vectors";
  const { isFloat } = srcs[0].type;
  if (srcs.some((src) => src.type.isFloat !== isFloat)) return "float and integer sources are mixed";
  if (op.modifiers === "logic" && isFloat) return `${op.name} takes integers`;
  if (op.sources === 3 && srcs.some((src) => src.type !== dst.type)) return "three-source operands share one type";
  if (op.unit === "math" && isFloat === (op === eu.intdiv || op === eu.intmod)) return `wrong type for ${op.name}`;
  if (op === eu.mul && !isFloat && cond !== Cond.None) return "an integer MUL leaves the flag undefined";
  if (dst.nr >= 0 && dst.type.size < srcs[0].type.size && dst.stride * dst.type.size !== srcs[0].type.size) {
    return "a narrow destination must keep the execution type's spacing";
  }
  return null;
}

function checkSend(inst: Inst, { device }: IntelProgram): string | null {
  const { send, srcs } = inst;
  if ((send !== null) !== (inst.op === eu.send)) return "a send, and only a send, has a descriptor";
  if (send === null) return null;
  const name = decodeMessage(device, send.sfid, send.descriptor);
  if (name === null || messages[name] !== send.message) return "the descriptor encodes another message";
  if (srcs.length !== (send.exMlen > 0 ? 2 : 1)) return "the source count does not match ex_mlen";
  if (srcs.length === 2 && !device.splitSends) return `${device.name} has no split sends`;
  if (srcs[0].isMessage !== device.mrf.count > 0) return "the payload is in the wrong register file";
  if (!(send.descriptor & HEADER_PRESENT) && isHeaderRequired(send, device)) return "the message requires a header";
  const length = getMlen(send.descriptor);
  if (length === 0 || length + send.exMlen > (send.sfid === Sfid.Sampler ? MAX_SAMPLER_PAYLOAD : 15)) {
    return "the payload is empty or too long";
  }
  if (srcs.length === 2 && regsOverlap(srcs[0], length, srcs[1], send.exMlen)) return "the two payloads overlap";
  return inst.dst.isNull === (getRlen(send.descriptor) === 0) ? null : "the destination does not match rlen";
}

function isHeaderRequired({ message, descriptor }: SendInfo, device: IntelDeviceInfo): boolean {
  if (message === messages.targetWrite) return isDualSourceWrite(descriptor);
  const type = message === messages.sample ? decodeSampler(device, descriptor).type : undefined;
  return type !== undefined && requiresHeader(type);
}

/** The rules that apply only to final code. */
function checkEncoding(inst: Inst, { device }: IntelProgram): string | null {
  const { op, dst, srcs, send } = inst;
  if (op.unit === "pseudo" && op !== eu.broadcast) return "a pseudo-instruction remains";
  if (inst.execSize > getMaxExecSize(inst, device)) return `execSize=${inst.execSize} is too wide for ${device.name}`;
  const writeCount = inst.writeCount();
  if (send !== null) {
    if (send.endOfThread && srcs.some((src) => src.nr < FIRST_EOT_GRF)) {
      return "the EOT payload must come from g112 or above";
    }
    const overlaps = srcs.some((src, index) => regsOverlap(dst, writeCount, src, inst.readCount(index)));
    return overlaps && dst.nr + writeCount === GRF_COUNT
      ? "a response that overlaps its payload cannot use g127"
      : null;
  }
  if (writeCount > 2) return "the destination spans more than two registers";
  for (const [index, src] of srcs.entries()) {
    const readCount = inst.readCount(index);
    if (readCount > 2 && !op.irregular) return `source ${index} spans more than two registers`;
    if (writeCount === 2 && device.generation < 8 && !op.irregular && !isCompressibleSource(src, index, dst)) {
      return `the region of source ${index} is invalid with a destination of two registers`;
    }
    // The hardware executes a compressed instruction as two consecutive halves.
    const secondHalf = op === eu.pln ? src.plusBytes(index * 64) : src.fromLane(inst.execSize / 2);
    if (writeCount === 2 && regsOverlap(dst, 1, secondHalf, src.nr + readCount - secondHalf.nr)) {
      return `the first half overwrites source ${index} of the second half`;
    }
  }
  return null;
}
