/** A reusable side table. Most programs are short, so allocating a typed array would cost more than the pass. */
export class IntTable {
  private array = new Int32Array(0);

  /** Returns at least `size` elements, the first `size` set to `value`. Overwrites the previous call's array. */
  getFilled(size: number, value: number): Int32Array {
    return this.getUninitialized(size).fill(value, 0, size);
  }

  /** Returns at least `size` elements with unspecified contents. */
  getUninitialized(size: number): Int32Array {
    if (this.array.length < size) this.array = new Int32Array(Math.max(1024, size * 2));
    return this.array;
  }
}

/** Creates one `IntTable` per name, for a pass to reuse across runs. */
export function createIntTables<const Names extends string[]>(...names: Names): Record<Names[number], IntTable> {
  return Object.fromEntries(names.map((name) => [name, new IntTable()])) as Record<Names[number], IntTable>;
}

/** Returns a copy of `array` with twice the length. */
export function growArray(array: Int32Array): Int32Array<ArrayBuffer> {
  const larger = new Int32Array(array.length * 2);
  larger.set(array);
  return larger;
}
