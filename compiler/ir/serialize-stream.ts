/** The byte stream of a serialized shader: variable-length integers and interned strings. */
import type { Bits } from "./numbers.ts";

/** The field names and defaults of a class. Only fields that differ from their default are written. */
export class RecordShape {
  readonly names: readonly string[];
  readonly defaults: readonly unknown[];
  readonly isWritten: readonly boolean[];

  constructor(defaults: object, excluded: readonly string[] = []) {
    this.names = Object.keys(defaults);
    this.defaults = Object.values(defaults);
    this.isWritten = this.names.map((name) => !excluded.includes(name));
  }
}

/** The encodings of a field value. */
const [AS_NUMBER, AS_STRING, AS_JSON] = [0, 1, 2];

/** Only one writer is active at a time, so all writers share this buffer. */
let scratch = Buffer.allocUnsafe(1 << 16);

export class StreamWriter {
  private length = 0;
  private readonly strings = new Map<string, number>();

  private reserve(bytes: number): void {
    if (this.length + bytes > scratch.length) scratch = Buffer.concat([scratch], 2 * (this.length + bytes));
  }

  /** An unsigned 32-bit integer. */
  writeUint(value: number): void {
    if (this.length + 5 > scratch.length) this.reserve(5);
    let rest = value >>> 0;
    for (; rest > 0x7f; rest >>>= 7) scratch[this.length++] = (rest & 0x7f) | 0x80;
    scratch[this.length++] = rest;
  }

  writeBits(value: Bits, bitSize: number): void {
    if (bitSize === 64) this.writeUint(Number(BigInt(value) >> 32n));
    this.writeUint(typeof value === "bigint" ? Number(value & 0xffffffffn) : value);
  }

  writeBytes(bytes: Uint8Array): void {
    this.writeUint(bytes.length);
    this.reserve(bytes.length);
    scratch.set(bytes, this.length);
    this.length += bytes.length;
  }

  writeString(text: string): void {
    const stringIndex = this.strings.get(text);
    this.writeUint(stringIndex ?? 0);
    if (stringIndex !== undefined) return;
    this.strings.set(text, this.strings.size + 1);
    const size = Buffer.byteLength(text);
    this.writeUint(size);
    this.reserve(size);
    this.length += scratch.write(text, this.length);
  }

  /** Writes the non-default fields of `object`, an instance of the shape's class. */
  writeRecord(object: object, { defaults, isWritten }: RecordShape): void {
    let field = 0;
    for (const name in object) {
      const value = (object as Record<string, unknown>)[name];
      if (value !== defaults[field] && isWritten[field] && value !== undefined) this.writeField(field, value);
      field++;
    }
    this.writeUint(0);
  }

  private writeField(field: number, value: unknown): void {
    const header = (field + 1) << 2;
    if (typeof value === "number" && value === value >>> 0) {
      this.writeUint(header | AS_NUMBER);
      this.writeUint(value);
    } else {
      this.writeUint(header | (typeof value === "string" ? AS_STRING : AS_JSON));
      this.writeString(typeof value === "string" ? value : JSON.stringify(value));
    }
  }

  finish(): Uint8Array {
    return new Uint8Array(scratch.subarray(0, this.length));
  }
}

export class StreamReader {
  private position = 0;
  private readonly strings: string[] = [""];
  private readonly buffer: Buffer;

  constructor(bytes: Uint8Array) {
    this.buffer = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
  }

  readUint(): number {
    let value = 0;
    for (let shift = 0; ; shift += 7) {
      const byte = this.buffer[this.position++];
      value |= (byte & 0x7f) << shift;
      if (!(byte > 0x7f)) return value >>> 0;
    }
  }

  readBits(bitSize: number): Bits {
    return bitSize === 64 ? (BigInt(this.readUint()) << 32n) | BigInt(this.readUint()) : this.readUint();
  }

  readBytes(): Uint8Array {
    const size = this.readUint();
    this.position += size;
    return new Uint8Array(this.buffer.subarray(this.position - size, this.position));
  }

  readString(): string {
    const stringIndex = this.readUint();
    if (stringIndex > 0) return this.strings[stringIndex];
    const size = this.readUint();
    this.position += size;
    const text = this.buffer.toString("utf8", this.position - size, this.position);
    this.strings.push(text);
    return text;
  }

  /** Reads the written fields into `object`, a new instance of the shape's class. */
  readRecord<Fields extends object>(object: Fields, { names }: RecordShape): Fields {
    for (let header = this.readUint(); header !== 0; header = this.readUint()) {
      const encoded = (header & 3) === AS_NUMBER ? this.readUint() : this.readString();
      const value: unknown = (header & 3) === AS_JSON ? JSON.parse(encoded as string) : encoded;
      (object as Record<string, unknown>)[names[(header >> 2) - 1]] = value;
    }
    return object;
  }

  /** Consumes the next record if all its fields have their defaults. Returns whether it did. */
  skipDefaultRecord(): boolean {
    if (this.buffer[this.position] !== 0) return false;
    this.position++;
    return true;
  }
}
