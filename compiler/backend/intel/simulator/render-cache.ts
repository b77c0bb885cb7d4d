import type { Image } from "../../../device/texture.ts";

interface PendingWrite {
  readonly words: Uint32Array;
  /** The texel's other value: the previous one while the write is visible, and the written one while it is hidden. */
  readonly saved: Uint32Array;
}

/** One thread's typed writes on Ivy Bridge. Other threads see them after a render-cache fence or the thread's end. */
export class RenderCache {
  private readonly pending: PendingWrite[] = [];

  /** Call before the write. */
  recordWrite(image: Image, u: number, v: number, r: number): void {
    const first = image.locateTexel(u, v, r);
    if (first < 0) return;
    const words = image.texels.u32.subarray(first, first + 4);
    this.pending.push({ words, saved: words.slice() });
  }

  flush(): void {
    this.pending.length = 0;
  }

  /** Call when the thread yields to the others. */
  hideWrites(): void {
    for (const write of this.pending.toReversed()) swapTexel(write);
  }

  /** Call when the thread resumes. */
  restoreWrites(): void {
    for (const write of this.pending) swapTexel(write);
  }
}

function swapTexel({ words, saved }: PendingWrite): void {
  const current = words.slice();
  words.set(saved);
  saved.set(current);
}
