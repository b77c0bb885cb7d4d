/**
 * A pass's private table of one integer per id. The storage is reused between runs to avoid allocation, and holds no
 * references that would keep a shader alive.
 */
export class SideTable {
  private values = new Int32Array(1024);

  /** Returns at least `length` uninitialized entries, valid until the next call. */
  reserve(length: number): Int32Array {
    if (this.values.length < length) this.values = new Int32Array(2 * length);
    return this.values;
  }
}
