/** Each bucket of `2 ** BUCKET_BITS` positions has separate lists, which bounds search and insertion time. */
const BUCKET_BITS = 10;

/** The occupied positions of each register, as sorted, closed intervals. This replaces an interference graph. */
export class RegisterFile {
  /** For each bucket and register, the intervals that intersect the bucket: start, end, start, end, ... */
  private readonly lists: number[][] = [];
  private readonly lengths: number[] = [];
  /** Lists from this index on are empty, regardless of `lengths`. */
  private listCount = 0;
  readonly size: number;

  constructor(size: number) {
    this.size = size;
  }

  clear(): void {
    this.listCount = 0;
  }

  isFree(register: number, start: number, end: number): boolean {
    const last = Math.min(this.getListIndex(register, end), this.listCount - 1);
    for (let list = this.getListIndex(register, start); list <= last; list += this.size) {
      const index = this.findInterval(list, start);
      if (index < this.lengths[list]) return this.lists[list][index] > end;
    }
    return true;
  }

  occupy(register: number, start: number, end: number): void {
    const last = this.getListIndex(register, end);
    for (; this.listCount <= last; this.listCount++) {
      if (this.listCount === this.lists.length) this.lists.push([]);
      this.lengths[this.listCount] = 0;
    }
    for (let list = this.getListIndex(register, start); list <= last; list += this.size) this.insert(list, start, end);
  }

  private getListIndex(register: number, position: number): number {
    return (position >> BUCKET_BITS) * this.size + register;
  }

  private insert(list: number, start: number, end: number): void {
    const intervals = this.lists[list];
    const index = this.findInterval(list, start);
    const length = this.lengths[list];
    if (intervals.length === length) intervals.push(0, 0);
    for (let i = length - 1; i >= index; i--) intervals[i + 2] = intervals[i];
    intervals[index] = start;
    intervals[index + 1] = end;
    this.lengths[list] = length + 2;
  }

  /** The index of the first interval that ends at or after `position`. */
  private findInterval(list: number, position: number): number {
    const intervals = this.lists[list];
    const length = this.lengths[list];
    if (length === 0 || intervals[length - 1] < position) return length;
    let low = 0;
    let high = (length >> 1) - 1;
    while (low < high) {
      const middle = (low + high) >> 1;
      if (intervals[middle * 2 + 1] < position) low = middle + 1;
      else high = middle;
    }
    return low * 2;
  }
}
