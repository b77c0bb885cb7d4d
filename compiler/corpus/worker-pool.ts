import { createRequire } from "node:module";
import { pathToFileURL } from "node:url";
import type Tinypool from "tinypool";
import type { BatchResponse, JobRequest, JobResponse } from "./corpus-worker.ts";

/** Idle workers are kept this long, because their JIT-compiled code saves the next run seconds. */
const IDLE_TIMEOUT_MS = 30 * 60_000;
const BATCHES_PER_WORKER = 2;
/** A message to a worker costs a tenth of a small shader's compile, so small files are batched. */
const BATCH_JOBS = 12;
const BATCH_BYTES = 32 << 10;

interface QueuedJob {
  readonly request: JobRequest;
  readonly size: number;
  resolve(response: JobResponse): void;
  reject(error: unknown): void;
}

let sharedPool: WorkerPool | undefined;

export function getWorkerPool(threads: number): WorkerPool {
  if (sharedPool?.threads !== threads) {
    sharedPool?.drain();
    sharedPool = new WorkerPool(threads);
  }
  return sharedPool;
}

/** Terminates the workers immediately, because a pass may be in an infinite loop. */
export function terminateWorkers(): void {
  sharedPool?.destroy();
  sharedPool = undefined;
}

class WorkerPool {
  private readonly queue: QueuedJob[] = [];
  private readonly pool: Promise<Tinypool>;
  private activeBatchCount = 0;
  private isDraining = false;
  readonly threads: number;

  constructor(threads: number) {
    this.threads = threads;
    this.pool = import("tinypool").then(({ Tinypool }) =>
      new Tinypool({
        filename: pathToFileURL(createRequire(import.meta.url).resolve("#dist/corpus-worker.js")).href,
        // With 0, no worker would take over the queue of one that crashed.
        minThreads: 1,
        maxThreads: threads,
        concurrentTasksPerWorker: BATCHES_PER_WORKER,
        idleTimeout: IDLE_TIMEOUT_MS,
        // One shader's IR is allocated and freed within a young generation of this size. Several workers get half each.
        resourceLimits: { maxYoungGenerationSizeMb: threads === 1 ? 192 : 96, stackSizeMb: 16 },
      })
        // Only idle workers report errors here, so no job is lost.
        .on("error", () => {}),
    );
  }

  run(request: JobRequest, size: number): Promise<JobResponse> {
    return new Promise((resolve, reject) => {
      this.queue.push({ request, size, resolve, reject });
      this.dispatch();
    });
  }

  /** Terminates the workers after the queued jobs finish. */
  drain(): void {
    this.isDraining = true;
    this.dispatch();
  }

  destroy(): void {
    this.queue.length = 0;
    this.pool.then((pool) => pool.destroy()).catch(() => {});
  }

  private dispatch(): void {
    while (this.queue.length > 0 && this.activeBatchCount < this.threads * BATCHES_PER_WORKER) {
      this.activeBatchCount++;
      void this.send(this.takeBatch()).then(() => {
        this.activeBatchCount--;
        this.dispatch();
      });
    }
    if (this.isDraining && this.activeBatchCount === 0) this.destroy();
  }

  private takeBatch(): QueuedJob[] {
    const maxJobCount = Math.min(BATCH_JOBS, Math.ceil(this.queue.length / this.threads));
    let [count, bytes] = [0, 0];
    while (count < maxJobCount && bytes < BATCH_BYTES) bytes += this.queue[count++].size;
    return this.queue.splice(0, count);
  }

  private async send(batch: readonly QueuedJob[], mayRetry = true): Promise<void> {
    try {
      // Tinypool gives an abortable task a worker of its own, so a second crash fails only the file that causes it.
      const signal = mayRetry ? undefined : new AbortController().signal;
      const { responses, log }: BatchResponse = await (await this.pool).run(
        batch.map(({ request }) => request),
        { signal },
      );
      if (log !== "") console.error(log.trimEnd());
      for (const [index, job] of batch.entries()) job.resolve(responses[index]);
    } catch (error) {
      if (!mayRetry || sharedPool !== this) {
        for (const job of batch) job.reject(error);
        return;
      }
      // Retry each job separately, so that a file that crashes its worker does not fail the rest of its batch.
      for (const job of batch) await this.send([job], false);
    }
  }
}
