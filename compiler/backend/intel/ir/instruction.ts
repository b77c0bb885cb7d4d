import { getMlen, getRlen, type Message, type Sfid } from "./messages.ts";
import { Cond, eu, type Opcode, Predicate } from "./opcodes.ts";
import { FLAGS, NULL, type Reg, XYZW } from "./reg.ts";

/** The immutable fields of a send other than its operands. */
export interface SendInfo {
  readonly message: Message;
  readonly sfid: Sfid;
  /** With `indirect`, the hardware takes the descriptor from a0.0, which holds these bits and a surface index. */
  readonly descriptor: number;
  readonly indirect: boolean;
  /** Registers in the second part of a split payload. */
  readonly exMlen: number;
  readonly endOfThread: boolean;
}

export const ALL_CHANNELS = 15;

/** One EU instruction, of any kind. Passes modify instructions in place. */
export class Inst {
  /** The first lane. It selects the execution-mask and flag bits. */
  group = 0;
  /** WE_all: the instruction ignores the execution mask. */
  noMask = false;
  saturate = false;
  cond: Cond = Cond.None;
  predicate: Predicate = Predicate.None;
  predicateInverse = false;
  /** The 16-bit flag subregister of `cond` and `predicate`: 0 is f0.0 and 3 is f1.1. */
  flag = 0;
  /** Whether sources have swizzles and the destination a write mask. */
  align16 = false;
  writeMask = ALL_CHANNELS;
  /** Whether the channels outside the write mask are undefined, so that the write counts as complete. */
  startsValue = false;
  /** For LOAD_PAYLOAD, the number of leading whole-register sources; for BROADCAST, the register count of src0. */
  headerSize = 0;
  send: SendInfo | null = null;
  id: number;
  /** The id of the originating NIR instruction, or -1. */
  origin: number;
  op: Opcode;
  execSize: number;
  dst: Reg;
  srcs: Reg[];

  constructor(id: number, origin: number, op: Opcode, execSize: number, dst: Reg, srcs: Reg[]) {
    this.id = id;
    this.origin = origin;
    this.op = op;
    this.execSize = execSize;
    this.dst = dst;
    this.srcs = srcs;
  }

  clone(id: number = this.id): Inst {
    const copy = new Inst(id, this.origin, this.op, this.execSize, this.dst, this.srcs.slice());
    copy.group = this.group;
    copy.noMask = this.noMask;
    copy.saturate = this.saturate;
    copy.cond = this.cond;
    copy.predicate = this.predicate;
    copy.predicateInverse = this.predicateInverse;
    copy.flag = this.flag;
    copy.align16 = this.align16;
    copy.writeMask = this.writeMask;
    copy.startsValue = this.startsValue;
    copy.headerSize = this.headerSize;
    copy.send = this.send;
    return copy;
  }

  /** Marks the instruction for deletion by `program.sweep()`. */
  remove(): void {
    this.op = eu.removed;
    this.dst = NULL;
    this.srcs = [];
    this.cond = Cond.None;
    this.predicate = Predicate.None;
  }

  /** The number of registers that source `index` reads, starting at its `nr`. */
  readCount(index: number): number {
    const src = this.srcs[index];
    if (src.nr < 0) return 0;
    return this.op.irregular ? this.countIrregularReads(index) : src.span(this.execSize);
  }

  private countIrregularReads(index: number): number {
    const { send, op } = this;
    if (send !== null) return index === 0 ? getMlen(send.descriptor) : send.exMlen;
    if (op === eu.loadPayload) return index < this.headerSize ? 1 : this.srcs[index].span(this.execSize);
    if (op === eu.broadcast) return index === 0 ? this.headerSize : 1;
    return index === 0 ? 1 : this.execSize >> 2;
  }

  /** The number of registers written, starting at `dst.nr`. */
  writeCount(): number {
    if (this.dst.nr < 0) return 0;
    if (!this.op.irregular) return this.dst.span(this.execSize);
    if (this.send !== null) return getRlen(this.send.descriptor);
    return this.op === eu.loadPayload ? this.payloadOffset(this.srcs.length) : this.dst.span(this.execSize);
  }

  /** For LOAD_PAYLOAD: the offset in registers of source `index` within the destination. */
  payloadOffset(index: number): number {
    return index <= this.headerSize ? index : this.headerSize + (index - this.headerSize) * (this.execSize >> 3);
  }

  /** Whether a destination register keeps part of its old contents in an active lane. */
  get isPartialWrite(): boolean {
    if (this.predicate !== Predicate.None && this.op !== eu.sel) return true;
    if (this.send !== null) return false;
    const { dst } = this;
    if ((this.writeMask !== ALL_CHANNELS && !this.startsValue) || dst.offset !== 0 || dst.stride !== 1) return true;
    return ((this.execSize * dst.type.size) & 31) !== 0;
  }

  /** Whether this is a MOV that changes no bits, apart from source modifiers. */
  get isCopy(): boolean {
    if (this.op !== eu.mov || this.saturate || this.cond !== Cond.None || this.isPartialWrite) return false;
    const { type, swizzle } = this.srcs[0];
    const dstType = this.dst.type;
    if (swizzle !== XYZW || type.size !== 4) return false;
    return type === dstType || (dstType.size === 4 && !type.isFloat && !dstType.isFloat);
  }

  /** Whether the instruction must be kept even if its result is unused. */
  get hasSideEffects(): boolean {
    if (this.send !== null) return this.send.message.memory === "write";
    // A MACH without a destination is emitted for its write to the accumulator.
    return this.op.sources === 0 || (this.op === eu.mach && this.dst.isNull);
  }

  /** The mask of the bytes of f0 and f1 that this instruction reads. */
  flagsRead(): number {
    let mask = this.predicate === Predicate.None ? 0 : this.getLaneFlags();
    if (this.srcs.length > 0 && this.srcs[0].nr === FLAGS) mask |= getOperandFlags(this.srcs[0]);
    return mask;
  }

  /** The mask of the bytes of f0 and f1 that this instruction writes. */
  flagsWritten(): number {
    if (this.cond !== Cond.None && this.op.setsFlag) return this.getLaneFlags();
    return this.dst.nr === FLAGS ? getOperandFlags(this.dst) : 0;
  }

  private getLaneFlags(): number {
    return ((1 << ((this.execSize + 7) >> 3)) - 1) << (this.flag * 2 + (this.group >> 3));
  }

  /** Whether both instructions execute for the same lanes. */
  sameLanes(other: Inst): boolean {
    const sameGroup = this.execSize === other.execSize && this.group === other.group;
    return sameGroup && this.noMask === other.noMask && this.writeMask === other.writeMask;
  }
}

function getOperandFlags(reg: Reg): number {
  return ((1 << reg.type.size) - 1) << reg.offset;
}
