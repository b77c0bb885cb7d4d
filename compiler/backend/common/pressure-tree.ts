/** Register pressure by position, as a segment tree: queries and updates of half-open ranges take log time. */
export class PressureTree {
  private readonly leafCount: number;
  /** By node: the maximum of its subtree, ignoring the `decrements` of its ancestors. */
  private readonly peaks: Int32Array;
  /** By node: the amount subtracted from its whole range. */
  private readonly decrements: Int32Array;

  constructor(pressure: Int32Array) {
    this.leafCount = 2 ** Math.ceil(Math.log2(pressure.length + 1));
    this.peaks = new Int32Array(2 * this.leafCount);
    this.decrements = new Int32Array(2 * this.leafCount);
    this.peaks.set(pressure, this.leafCount);
    for (let node = this.leafCount - 1; node > 0; node--) this.updatePeak(node);
  }

  get peak(): number {
    return this.peaks[1];
  }

  /** Whether more than `limit` registers are in use anywhere in a range. */
  exceeds(limit: number, start: number, end: number, node = 1, low = 0, high = this.leafCount): boolean {
    if (end <= low || high <= start || end <= start || this.peaks[node] <= limit) return false;
    if (start <= low && high <= end) return true;
    const mid = (low + high) >> 1;
    const max = limit + this.decrements[node];
    return this.exceeds(max, start, end, 2 * node, low, mid) || this.exceeds(max, start, end, 2 * node + 1, mid, high);
  }

  /** Subtracts `registers` from the pressure throughout [`start`, `end`). */
  subtract(registers: number, start: number, end: number, node = 1, low = 0, high = this.leafCount): void {
    if (end <= low || high <= start || end <= start) return;
    if (start <= low && high <= end) {
      this.peaks[node] -= registers;
      this.decrements[node] += registers;
      return;
    }
    const mid = (low + high) >> 1;
    this.subtract(registers, start, end, 2 * node, low, mid);
    this.subtract(registers, start, end, 2 * node + 1, mid, high);
    this.updatePeak(node);
  }

  private updatePeak(node: number): void {
    this.peaks[node] = Math.max(this.peaks[2 * node], this.peaks[2 * node + 1]) - this.decrements[node];
  }
}
