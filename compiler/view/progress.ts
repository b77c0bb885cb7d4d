/** The state of a long-running task. The last report has `finished` set, even after a failure. */
export interface Progress {
  readonly id: number;
  readonly label: string;
  readonly done: number;
  readonly total: number;
  readonly finished: boolean;
}

export type ProgressListener = (progress: Progress) => void;

/** The rejection reason of a task stopped by `interruptTasks`. */
export class InterruptedError extends Error {
  override readonly name = "InterruptedError";

  constructor() {
    super("interrupted");
  }
}

interface Registry {
  readonly listeners: Set<ProgressListener>;
  readonly running: Set<Task>;
  nextId: number;
}

const REPORT_INTERVAL_MS = 100;
const REGISTRY: unique symbol = Symbol.for("nirlab.tasks");

/** Stored on the global object, since a host and the library may come from different bundles. */
const globals = globalThis as { [REGISTRY]?: Registry };
globals[REGISTRY] ??= { listeners: new Set(), running: new Set(), nextId: 1 };
const registry = globals[REGISTRY];

/**
 * Subscribes to the progress of tasks on this thread, at most ten reports a second. Returns an unsubscribe function.
 */
export function onProgress(listener: ProgressListener): () => void {
  registry.listeners.add(listener);
  return () => registry.listeners.delete(listener);
}

/** Stops every task on this thread, with its workers. A host calls this on Ctrl-C. */
export function interruptTasks(): void {
  for (const task of [...registry.running]) task.interrupt();
}

/** Runs `job` as a task that hosts can display and interrupt. */
export async function withTask<T>(label: string, total: number, job: (task: Task) => Promise<T>): Promise<T> {
  const task = new Task(label, total);
  try {
    return await job(task);
  } finally {
    task.finish();
  }
}

/** Formats a one-line progress bar, such as `skl [#####     ] 120/240`. Empty once the task has finished. */
export function formatProgress(progress: Progress, barWidth = 24): string {
  if (progress.finished) return "";
  const filled = Math.min(barWidth, Math.round((barWidth * progress.done) / Math.max(1, progress.total)));
  return `${progress.label} [${"#".repeat(filled).padEnd(barWidth)}] ${progress.done}/${progress.total}`;
}

export class Task {
  private readonly id = registry.nextId++;
  private readonly controller = new AbortController();
  private doneCount = 0;
  /** Starts at the creation time, so a task that ends within the first interval shows no progress bar. */
  private lastReportTime = performance.now();
  private hasReported = false;
  private readonly label: string;
  private readonly total: number;

  constructor(label: string, total: number) {
    this.label = label;
    this.total = total;
    registry.running.add(this);
  }

  get signal(): AbortSignal {
    return this.controller.signal;
  }

  advance(count = 1): void {
    // `count` is negative when a reduction step grows the shader.
    this.doneCount = Math.max(0, Math.min(this.total, this.doneCount + count));
    if (performance.now() - this.lastReportTime >= REPORT_INTERVAL_MS && !this.signal.aborted) this.report(false);
  }

  interrupt(): void {
    this.controller.abort(new InterruptedError());
    this.finish();
  }

  finish(): void {
    if (registry.running.delete(this) && this.hasReported) this.report(true);
  }

  private report(finished: boolean): void {
    this.lastReportTime = performance.now();
    this.hasReported = true;
    const { id, label, doneCount: done, total } = this;
    for (const listener of registry.listeners) listener({ id, label, done, total, finished });
  }
}
