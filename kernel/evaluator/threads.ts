import { setTimeout as delay } from "node:timers/promises";
import { Worker, type WorkerOptions } from "node:worker_threads";
import type { BirpcReturn } from "birpc";
import type { Language } from "./language/language.ts";
import type { Cell, DisplayOptions, Outcome, Output, RuntimeData, RuntimeHost } from "./protocol.ts";
import { connect, INTERRUPTED } from "./protocol.ts";
import type { RuntimeWorker } from "./runtime/runtime-worker.ts";

export interface ThreadOptions {
  readonly argv: string[];
  readonly unattended: boolean;
  /** Call `onSent` once the output is written. A cell blocks while too many outputs are pending. */
  readonly sendOutput: (output: Output, onSent: () => void) => void;
  readonly onError: (error: Error) => void;
}

interface RuntimeThread {
  readonly rpc: BirpcReturn<RuntimeWorker, RuntimeHost>;
  readonly loaded: Promise<void>;
  readonly exitCode: Promise<number>;
}

/** A runtime that does not respond to an interrupt within this time is assumed to be in a loop. */
const INTERRUPT_TIMEOUT_MS = 50;
const RETRY_MS = 500;
/** The name by which the inspector finds the runtime. */
const RUNTIME_NAME = "nirlab runtime";

/** Manages the type checker and runtime threads in the evaluator process. */
export class Threads {
  readonly language: BirpcReturn<Language, object>;
  private runtimeThread: RuntimeThread | undefined;
  private state: "idle" | "compiling" | "canceled" | "running" = "idle";
  private pendingInterrupt: Promise<void> | undefined;
  private readonly options: ThreadOptions;

  constructor(options: ThreadOptions) {
    this.options = options;
    const resourceLimits = { maxYoungGenerationSizeMb: 48, stackSizeMb: 16 };
    this.language = connect<Language>(this.startWorker("language", { execArgv: [], resourceLimits }), {});
  }

  /** Starts on first use, so that it does not compete with a host that is still starting. */
  get runtime(): RuntimeThread {
    this.runtimeThread ??= this.startRuntime();
    return this.runtimeThread;
  }

  async execute(cell: Cell, displayOptions: DisplayOptions): Promise<Outcome> {
    if (this.pendingInterrupt) await this.pendingInterrupt;
    try {
      this.state = "compiling";
      const compiled = await this.language.compile(cell);
      if (this.state !== "compiling") return { error: INTERRUPTED };
      if ("error" in compiled) return compiled;
      this.state = "running";
      const { declared, ...outcome } = await this.runtime.rpc.run(cell, compiled, displayOptions);
      this.language.commit.asEvent(declared);
      return outcome;
    } finally {
      this.state = "idle";
    }
  }

  interrupt(): Promise<void> {
    if (this.state === "compiling") this.state = "canceled";
    this.pendingInterrupt ??= this.stopRuntime().finally(() => {
      this.pendingInterrupt = undefined;
    });
    return this.pendingInterrupt;
  }

  drain(): Promise<number> {
    this.runtime.rpc.release.asEvent();
    return this.runtime.exitCode;
  }

  private async stopRuntime(): Promise<void> {
    const respondsWithin = (ms: number): Promise<boolean> => {
      const response = Promise.allSettled([this.runtime.rpc.interrupt()]).then(() => true);
      return Promise.race([response, delay(ms, false, { ref: false })]);
    };
    // Terminating execution while the library is loading would leave it half initialized.
    await this.runtime.loaded;
    let responded = await respondsWithin(INTERRUPT_TIMEOUT_MS);
    while (!responded) {
      const { terminateExecution } = await import("./terminate.ts");
      const detach = terminateExecution(RUNTIME_NAME);
      responded = await respondsWithin(RETRY_MS);
      detach();
    }
  }

  private startRuntime(): RuntimeThread {
    const { argv, unattended, sendOutput } = this.options;
    const workerData: RuntimeData = { backlog: new Int32Array(new SharedArrayBuffer(4)), unattended };
    const worker = this.startWorker("runtime", {
      name: RUNTIME_NAME,
      workerData,
      argv,
      // The first flag keeps termination inside a timer from aborting the process; the second is for cell imports.
      execArgv: ["--no-force-async-hooks-checks", "--experimental-import-meta-resolve"],
      resourceLimits: { maxYoungGenerationSizeMb: 96, stackSizeMb: 16 },
    });
    const decrementBacklog = (): void => {
      Atomics.sub(workerData.backlog, 0, 1);
      Atomics.notify(workerData.backlog, 0);
    };
    const rpc = connect<RuntimeWorker, RuntimeHost>(worker, { output: (out) => sendOutput(out, decrementBacklog) });
    return { rpc, loaded: rpc.waitUntilReady(), exitCode: new Promise((resolve) => worker.on("exit", resolve)) };
  }

  private startWorker(name: "language" | "runtime", options: WorkerOptions): Worker {
    const entry = new URL(import.meta.resolve(`#dist/${name}-worker.js`));
    return new Worker(entry, options).on("error", this.options.onError);
  }
}
