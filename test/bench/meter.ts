// The time and the allocation of steps inside this process.
import { GCProfiler, getHeapStatistics, setFlagsFromString } from "node:v8";

export interface Cost {
  /** Wall time without GC pauses, which fall on whichever step happens to fill the heap. */
  seconds: number;
  /** Allocated, on the heap and in buffers, whether or not they were kept. */
  bytes: number;
}

/** Adds up costs by name. Measurements may nest. */
export class Meter {
  readonly costs = new Map<string, Cost>();

  constructor() {
    // Memory that concurrent sweeping frees would be subtracted from the running step.
    setFlagsFromString("--no-concurrent-array-buffer-sweeping");
    setFlagsFromString("--no-concurrent-sweeping");
  }

  /** Starts a measurement, and returns the function that ends it. */
  start(name: string): () => void {
    const profiler = new GCProfiler();
    profiler.start();
    const used = getUsedBytes();
    const start = performance.now();
    return () => {
      const milliseconds = performance.now() - start;
      const cost = this.costs.get(name) ?? { seconds: 0, bytes: 0 };
      this.costs.set(name, cost);
      cost.seconds += milliseconds / 1000;
      cost.bytes += getUsedBytes() - used;
      for (const { beforeGC, afterGC, cost: microseconds } of profiler.stop().statistics) {
        const [before, after] = [beforeGC.heapStatistics, afterGC.heapStatistics];
        cost.bytes += before.usedHeapSize + before.externalMemory - after.usedHeapSize - after.externalMemory;
        cost.seconds -= microseconds / 1e6;
      }
    };
  }

  measure<Result>(name: string, work: () => Result): Result {
    const stop = this.start(name);
    const result = work();
    stop();
    return result;
  }
}

function getUsedBytes(): number {
  const { used_heap_size, external_memory } = getHeapStatistics();
  return used_heap_size + external_memory;
}
