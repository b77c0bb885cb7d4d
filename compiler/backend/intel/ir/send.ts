/** Emits a send and its payload: in message registers, one GRF range or a split send, depending on the device. */

import type { InstBuilder } from "./builder.ts";
import type { Inst } from "./instruction.ts";
import { encodeType, HEADER_PRESENT, type Message } from "./messages.ts";
import { eu } from "./opcodes.ts";
import { ADDRESS, FIRST_MRF, immUD, NULL, type Reg, register, regsOverlap, UD } from "./reg.ts";

export interface SendRequest {
  readonly message: Message;
  /** The descriptor's function-control bits, excluding a data port's message type. */
  readonly control: number;
  /** A scalar to add to the descriptor at run time, such as a surface index. */
  readonly dynamicControl?: Reg;
  readonly header?: readonly Reg[];
  /** Whole registers that follow the header, but are not part of it. */
  readonly wholeRegisters?: readonly Reg[];
  /** One 32-bit value for each lane. A null operand is left unwritten. */
  readonly data?: readonly Reg[];
  readonly endOfThread?: boolean;
  /** Where the payload starts, on hardware with message registers. */
  readonly messageRegister?: number;
}

/** The last three message registers are kept for spills, and m0 is not used. */
export const SPILL_MESSAGE_REGISTER = 21;

/** A vec4 shader keeps the message registers below this number for its outputs. */
const VEC4_MESSAGE_REGISTER = 16;

/** The response is `responseLength` registers from `dst` on. */
export function emitSend(b: InstBuilder, request: SendRequest, dst = NULL, responseLength = 0): Inst {
  const { device } = b.program;
  const { message, data = [], dynamicControl, endOfThread = false } = request;
  const header = [...(request.header ?? []), ...(request.wholeRegisters ?? [])];
  const encoding = message.encodings[device.generation];
  if (encoding === undefined) throw b.program.unsupported(`the ${message.name} message`);

  const dataSize = b.execSize >> 3;
  const parts = [...header, ...data];
  const splitIndex = !device.splitSends ? parts.length : header.length > 0 ? header.length : chooseSplit(b, data);
  const length = header.length + (splitIndex - header.length) * dataSize;
  const exMlen = (parts.length - splitIndex) * dataSize;

  const srcs: Reg[] = [];
  if (device.mrf.count > 0) {
    srcs.push(register(FIRST_MRF + (request.messageRegister ?? allocateMrf(b, length)), UD));
    b.loadPayload(srcs[0], parts, header.length);
  } else {
    srcs.push(gatherPayload(b, parts.slice(0, splitIndex), header.length, length, endOfThread));
  }
  if (exMlen > 0) {
    const extraParts = parts.slice(splitIndex);
    const mustCopy = endOfThread || regsOverlap(extraParts[0], exMlen, srcs[0], length);
    srcs.push(gatherPayload(b, extraParts, 0, exMlen, mustCopy));
  }

  const control = (request.header?.length ? HEADER_PRESENT : 0) | encodeType(device, encoding) | request.control;
  const descriptor = (length << 25) | (responseLength << 20) | control;
  if (dynamicControl) b.allLanes(1).binary(eu.add, register(ADDRESS, UD), dynamicControl, immUD(descriptor));
  const [sfid] = encoding;
  const inst = b.emit(eu.send, dst.retype(UD), srcs);
  inst.send = { message, sfid, descriptor, indirect: dynamicControl !== undefined, exMlen, endOfThread };
  return inst;
}

/** Registers that hold `parts` in order: the parts themselves if already contiguous, or else a new payload. */
function gatherPayload(b: InstBuilder, parts: Reg[], headerSize: number, length: number, mustCopy: boolean): Reg {
  let nextNr = parts[0].nr;
  const isContiguous = parts.every((part, index) => {
    const isAdjacent = part.isPlain && part.nr === nextNr;
    nextNr += index < headerSize ? 1 : b.execSize >> 3;
    return isAdjacent;
  });
  if (isContiguous && !mustCopy && isSameRegister(b, parts[0].nr, nextNr - 1)) return parts[0].retype(UD);
  const payload = b.program.allocate(length, UD);
  b.loadPayload(payload, parts, headerSize);
  return payload;
}

function isSameRegister({ program }: InstBuilder, first: number, last: number): boolean {
  return last < FIRST_MRF || first === last || program.findVirtual(first) === program.findVirtual(last);
}

/**
 * The number of values in the first part of a split payload. A value that shares a virtual register with others, such
 * as one channel of a texel, cannot be computed directly into a payload, so the split is chosen to save the most
 * copies.
 */
function chooseSplit(b: InstBuilder, data: readonly Reg[]): number {
  if (data.length <= 2) return 1;
  const size = b.execSize >> 3;
  const isAdjacent = (i: number): boolean =>
    data[i].isPlain && data[i].nr === data[i - 1].nr + size && isSameRegister(b, data[i - 1].nr, data[i].nr);
  const isTied = (index: number): boolean => {
    const { nr } = data[index];
    if (!data[index].isPlain) return false;
    if (data.findIndex((other) => other.nr === nr) < index) return true;
    return isSameRegister(b, nr - 1, nr) || isSameRegister(b, nr, nr + (b.program.width >> 3));
  };

  let leadingCount = 1;
  while (leadingCount < data.length && isAdjacent(leadingCount)) leadingCount++;
  if (leadingCount > 1) return leadingCount;
  let trailingStart = data.length - 1;
  while (trailingStart > 1 && isAdjacent(trailingStart)) trailingStart--;
  return isTied(trailingStart) ? trailingStart : 1;
}

/** Message registers are assigned round-robin, so that one payload can be built while another is in flight. */
function allocateMrf({ program, output }: InstBuilder, length: number): number {
  if (program.isVec4) return VEC4_MESSAGE_REGISTER;
  const previous = output.insts.findLast((inst) => inst.send !== null);
  const nextMrf = previous ? previous.srcs[0].nr - FIRST_MRF + previous.readCount(0) : 1;
  return nextMrf + length <= SPILL_MESSAGE_REGISTER ? nextMrf : 1;
}

/** A copy of g0 with `control` in dword 2, which is the form of a sampler or scratch header. */
export function emitG0Header(b: InstBuilder, control: number): Reg {
  const header = b.allLanes(8).compute(eu.mov, UD, register(0, UD));
  setField(b, header, 2, immUD(control));
  return header;
}

export function setField(b: InstBuilder, header: Reg, index: number, value: Reg): void {
  b.allLanes(1).mov(header.retype(value.type).plusBytes(index * value.type.size), value);
}
