/** Decodes the words of a SPIR-V module into instructions. */
import { InputError, UnsupportedError } from "../../ir/errors.ts";
import { Op, opcodesWithResult, opcodesWithType } from "../../spirv/grammar.ts";
import { inputLimits } from "../limits.ts";

export type OpName = keyof typeof Op;
export type EnumTable<Name extends string> = Readonly<Record<Name, number>>;

const MAGIC = 0x07230203;
const SWAPPED_MAGIC = 0x03022307;
const HEADER_WORD_COUNT = 5;

const namesByTable = new WeakMap<object, Map<number, string>>();
const invertTable = (table: object): Map<number, string> =>
  new Map(Object.entries(table).map(([name, value]) => [value, name]));

/** Looks up the name of `value` in one of the grammar's enumerations. */
export function findEnumName<Name extends string>(table: EnumTable<Name>, value: number): Name | undefined {
  const names = namesByTable.getOrInsertComputed(table, invertTable);
  return names.get(value) as Name | undefined;
}

const typedOpcodes = new Set(opcodesWithType);
const resultOpcodes = new Set(opcodesWithResult);

export class Inst {
  readonly op: OpName;
  /** The result type id and the result id, or 0 if the opcode has none. */
  readonly type: number;
  readonly result: number;
  private readonly words: Uint32Array;
  private readonly firstOperand: number;
  /** The number of operand words after the result type and result id. */
  readonly operandCount: number;
  readonly file: string;
  /** The instruction's offset in the module, in words. */
  readonly offset: number;

  constructor(op: OpName, words: Uint32Array, offset: number, file: string, firstOperand?: number) {
    const opcode = words[offset] & 0xffff;
    let next = offset + 1;
    this.op = op;
    this.type = typedOpcodes.has(opcode) ? words[next++] : 0;
    this.result = resultOpcodes.has(opcode) ? words[next++] : 0;
    this.words = words;
    this.firstOperand = firstOperand ?? next;
    this.operandCount = offset + (words[offset] >>> 16) - this.firstOperand;
    this.file = file;
    this.offset = offset;
  }

  getWord(index: number): number {
    if (index >= this.operandCount) this.fail("too few operands");
    return this.words[this.firstOperand + index];
  }

  getWords(index: number): number[] {
    const words: number[] = [];
    for (let i = index; i < this.operandCount; i++) words.push(this.words[this.firstOperand + i]);
    return words;
  }

  /** Reads operand `index` as a name from the enumeration `table`. */
  getEnum<Name extends string>(table: EnumTable<Name>, index: number, description: string): Name {
    return findEnumName(table, this.getWord(index)) ?? this.fail(`unknown ${description} ${this.getWord(index)}`);
  }

  /** Reads a string operand. Also returns the index of the next operand. */
  getString(index: number): [text: string, next: number] {
    const bytes: number[] = [];
    for (;;) {
      const byte = (this.getWord(index + (bytes.length >> 2)) >>> (8 * (bytes.length & 3))) & 0xff;
      if (byte === 0) break;
      bytes.push(byte);
    }
    const text = Buffer.from(bytes).toString();
    // Names are printed in terminals and listings, where control characters would be interpreted.
    return [text.replace(/\p{Cc}/gu, "?"), index + (bytes.length >> 2) + 1];
  }

  /** Returns a view of this instruction with opcode `op`, whose operands start at operand `index`. */
  reinterpret(op: OpName, index: number): Inst {
    return new Inst(op, this.words, this.offset, this.file, this.firstOperand + index);
  }

  fail(reason: string): never {
    throw new InputError(`Op${this.op}: ${reason}`, { file: this.file, wordOffset: this.offset });
  }

  failUnsupported(reason: string): never {
    throw new UnsupportedError(`Op${this.op}: ${reason}`, { file: this.file, wordOffset: this.offset });
  }
}

export function isSpirv(bytes: Buffer): boolean {
  return bytes.length >= 4 && [MAGIC, SWAPPED_MAGIC].includes(bytes.readUInt32LE(0));
}

/** Converts a module in either byte order to words. */
export function toWords(bytes: Buffer, file: string): Uint32Array {
  checkSize(bytes.length, file);
  if (!isSpirv(bytes)) throw new InputError("not binary SPIR-V: invalid magic number", { file, wordOffset: 0 });
  const words = new Uint32Array(bytes.length >> 2);
  if (bytes.length % 4 !== 0)
    throw new InputError("the module ends in the middle of a word", { file, wordOffset: words.length });
  const copy = Buffer.from(words.buffer);
  bytes.copy(copy);
  if (words[0] !== MAGIC) copy.swap32();
  return words;
}

function checkSize(byteLength: number, file: string): void {
  if (byteLength > inputLimits.moduleSize) {
    throw new InputError(`the module is larger than ${inputLimits.moduleSize >> 20} MB`, { file });
  }
}

export function decodeInstructions(words: Uint32Array, file: string, visit: (inst: Inst) => void): void {
  const fail = (reason: string, wordOffset: number): never => {
    throw new InputError(reason, { file, wordOffset });
  };
  checkSize(words.byteLength, file);
  if (words.length < HEADER_WORD_COUNT || words[0] !== MAGIC) fail("the module has no SPIR-V header", 0);
  const [major, minor] = [words[1] >>> 16, (words[1] >>> 8) & 0xff];
  if (major !== 1 || minor > 6) {
    throw new UnsupportedError(`SPIR-V ${major}.${minor} is not supported, only 1.0 to 1.6`, { file, wordOffset: 1 });
  }

  for (let offset = HEADER_WORD_COUNT; offset < words.length;) {
    const opcode = words[offset] & 0xffff;
    const end = offset + (words[offset] >>> 16);
    const op = findEnumName(Op, opcode) ?? fail(`unknown opcode ${opcode}`, offset);
    const inst = new Inst(op, words, offset, file);
    if (end > words.length) fail(`the module ends in the middle of Op${op}`, offset);
    if (inst.operandCount < 0) fail(`Op${op} has too few words`, offset);
    visit(inst);
    offset = end;
  }
}
