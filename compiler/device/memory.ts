/** A block of device memory. As on a robust GPU, reads outside it give zero and writes outside it are dropped. */
export class Memory {
  readonly bytes: Uint8Array;
  readonly u32: Uint32Array;
  readonly i32: Int32Array;
  readonly f32: Float32Array;

  /** `byteLength` is rounded up to a multiple of 4. */
  constructor(byteLength: number) {
    const buffer = new ArrayBuffer(Math.ceil(byteLength / 4) * 4);
    this.bytes = new Uint8Array(buffer);
    this.u32 = new Uint32Array(buffer);
    this.i32 = new Int32Array(buffer);
    this.f32 = new Float32Array(buffer);
  }

  /** Allocates `count` 32-bit words. */
  static allocateWords(count: number): Memory {
    return new Memory(count * 4);
  }

  /** Reads an unsigned little-endian value of 1, 2 or 4 bytes. */
  load(offset: number, size = 4): number {
    if (offset < 0 || offset + size > this.bytes.length) return 0;
    if (size === 4 && (offset & 3) === 0) return this.u32[offset >>> 2];
    let value = 0;
    for (let i = 0; i < size; i++) value |= this.bytes[offset + i] << (8 * i);
    return value >>> 0;
  }

  /** Writes the low 1, 2 or 4 bytes of `value`. */
  store(offset: number, value: number, size = 4): void {
    if (offset < 0 || offset + size > this.bytes.length) return;
    if (size === 4 && (offset & 3) === 0) this.u32[offset >>> 2] = value;
    else for (let i = 0; i < size; i++) this.bytes[offset + i] = value >>> (8 * i);
  }

  /** Applies a 32-bit atomic and returns the old value. */
  atomic(op: AtomicOp, offset: number, data: number, compare = 0): number {
    const old = this.load(offset);
    this.store(offset, atomics[op](old, data, compare));
    return old;
  }

  clone(): Memory {
    const copy = new Memory(this.bytes.length);
    copy.bytes.set(this.bytes);
    return copy;
  }
}

/** The memory of an unbound buffer index. */
export const NO_MEMORY = new Memory(0);

const scratch = Memory.allocateWords(1);

export function bitsToFloat(bits: number): number {
  scratch.u32[0] = bits;
  return scratch.f32[0];
}

/** The bits of the 32-bit float nearest to `value`. */
export function floatToBits(value: number): number {
  scratch.f32[0] = value;
  return scratch.u32[0];
}

/** The value that each atomic writes to memory, by NIR's name. The store truncates it to 32 bits. */
const atomics = {
  iadd: (old, data) => old + data,
  imin: (old, data) => Math.min(old | 0, data | 0),
  umin: (old, data) => Math.min(old >>> 0, data >>> 0),
  imax: (old, data) => Math.max(old | 0, data | 0),
  umax: (old, data) => Math.max(old >>> 0, data >>> 0),
  iand: (old, data) => old & data,
  ior: (old, data) => old | data,
  ixor: (old, data) => old ^ data,
  xchg: (_, data) => data,
  cmpxchg: (old, data, compare) => (old >>> 0 === compare >>> 0 ? data : old),
  fadd: (old, data) => floatToBits(bitsToFloat(old) + bitsToFloat(data)),
  fmin: (old, data) => floatToBits(Math.min(bitsToFloat(old), bitsToFloat(data))),
  fmax: (old, data) => floatToBits(Math.max(bitsToFloat(old), bitsToFloat(data))),
} satisfies Record<string, (old: number, data: number, compare: number) => number>;

export type AtomicOp = keyof typeof atomics;
