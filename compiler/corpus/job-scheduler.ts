import { setImmediate } from "node:timers/promises";
import type { Store } from "../cache/store.ts";
import type { Pipeline } from "../driver/pipeline.ts";
import type { Task } from "../view/index.ts";
import { type JobInput, type JobName, type JobOutput, runJob } from "./jobs.ts";
import { getPartition } from "./partition.ts";
import { serializePipeline } from "./pipeline-spec.ts";
import { getWorkerPool, terminateWorkers } from "./worker-pool.ts";

/** Files in flight for each worker, so that none waits for this thread. */
const FILES_PER_WORKER = 32;

/** Runs one task's jobs, on the workers or on this thread. */
export class JobScheduler {
  readonly store: Store | undefined;
  private readonly threadCount: number;
  private readonly task: Task;
  private workerHitCount = 0;
  /** Still set at the next job if an interrupt ended the last one, because termination skips `finally`. */
  private isRunningLocally = false;

  constructor(threadCount: number, task: Task, store: Store | undefined) {
    this.threadCount = threadCount;
    this.task = task;
    this.store = store;
  }

  /** True if any job used a cached result. */
  get hasCacheHits(): boolean {
    return this.workerHitCount + (this.store?.hitCount ?? 0) > 0;
  }

  /** Runs `process` on several items at a time, and calls `onResult` in the order of `items`. */
  async forEach<Item, Result>(
    items: readonly Item[],
    process: (item: Item) => Promise<Result>,
    onResult: (result: Result) => void,
  ): Promise<void> {
    const { signal } = this.task;
    const completed = new Map<number, Result>();
    let [nextStart, nextResult] = [0, 0];
    const processItems = async (): Promise<void> => {
      while (nextStart < items.length && !signal.aborted) {
        const index = nextStart++;
        completed.set(index, await process(items[index]));
        signal.throwIfAborted();
        this.task.advance();
        for (; completed.has(nextResult); completed.delete(nextResult++)) onResult(completed.get(nextResult) as Result);
      }
    };
    const interrupted = new Promise<never>((_, reject) => {
      signal.addEventListener("abort", () => {
        terminateWorkers();
        reject(signal.reason);
      });
    });
    try {
      const loops = Array.from({ length: this.threadCount * FILES_PER_WORKER }, processItems);
      await Promise.race([interrupted, Promise.all(loops)]);
    } finally {
      nextStart = items.length;
    }
  }

  findCached<Value>(cacheKey: string | undefined): Value | undefined {
    return cacheKey === undefined ? undefined : this.store?.get<Value>(cacheKey);
  }

  /** Runs a job on a worker, unless the pipeline has a closure. */
  run<Name extends JobName>(
    name: Name,
    input: JobInput<Name>,
    pipeline: Pipeline,
    cacheKey?: string,
  ): Promise<JobOutput<Name>> {
    if (getPartition(pipeline).hasClosure) return this.runLocally(name, input, pipeline);
    return this.runOnWorker(name, input, pipeline, cacheKey);
  }

  /** The worker stores the output under `cacheKey`, if one is given. */
  async runOnWorker<Name extends JobName>(
    name: Name,
    input: JobInput<Name>,
    pipeline: Pipeline,
    cacheKey?: string,
  ): Promise<JobOutput<Name>> {
    this.task.signal.throwIfAborted();
    const request = { name, input, pipeline: serializePipeline(pipeline), store: this.store?.location, cacheKey };
    const { output, hitCount } = await getWorkerPool(this.threadCount).run(request, input.source.bytes.length);
    this.workerHitCount += hitCount;
    return output as JobOutput<Name>;
  }

  async runLocally<Name extends JobName>(
    name: Name,
    input: JobInput<Name>,
    pipeline: Pipeline,
  ): Promise<JobOutput<Name>> {
    // Yields, so that workers' results and interrupts are handled between two jobs.
    await setImmediate();
    if (this.isRunningLocally) this.task.interrupt();
    this.task.signal.throwIfAborted();
    this.isRunningLocally = true;
    try {
      return runJob(name, input, { pipeline, store: this.store });
    } finally {
      this.isRunningLocally = false;
    }
  }
}
