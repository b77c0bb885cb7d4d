import type { LanguageMethod } from "./evaluator-process.ts";
import { ProcessHandle, type ProcessOptions } from "./process-handle.ts";
import type { Cell, DisplayOptions, Outcome, Output } from "./protocol.ts";

export interface EvaluatorOptions extends ProcessOptions {
  /** Receives all output, including that of timers between cells. */
  readonly onOutput: (output: Output) => void;
}

type Service = ProcessHandle["service"];

/** Type-checks and runs TypeScript cells in a shared scope. Used by the REPL, the kernel and scripts. */
export class Evaluator {
  private processHandle: ProcessHandle | undefined;
  private isBusy = false;
  private readonly options: EvaluatorOptions;

  /** A host may pass a `processHandle` that it forked early, because the type checker is the slowest part to start. */
  constructor(options: EvaluatorOptions, processHandle?: ProcessHandle) {
    this.options = options;
    this.processHandle = this.start(processHandle);
  }

  /** Completion, signature hints and inspection. Available while a cell is running. */
  get language(): Pick<Service, LanguageMethod> {
    return this.service;
  }

  /** The last result as a trace, for the stepper. */
  get trace(): Pick<Service, "getTraceOutline" | "getStepLines"> {
    return this.service;
  }

  /** Runs one cell. Calls must not overlap. A cell with a type error does not run. */
  async execute(cell: Cell, displayOptions: DisplayOptions): Promise<Outcome> {
    this.isBusy = true;
    try {
      return await this.service.execute(cell, displayOptions);
    } catch (thrown) {
      const { name, message } = thrown instanceof Error ? thrown : new Error(String(thrown));
      return { error: { name, message, traceback: [`${name}: ${message}`] } };
    } finally {
      this.isBusy = false;
    }
  }

  /** Stops the running cell, or a timer that hangs between cells. The variables are kept. */
  async interrupt(): Promise<void> {
    // The call fails only if the process ends, which also stops the cell.
    await this.service.interrupt().catch(() => {});
  }

  /** Waits for the pending timers and tasks of all cells, and returns the exit code that they set. */
  drain(): Promise<number> {
    return this.service.drain().catch(() => 1);
  }

  async close(): Promise<void> {
    const { processHandle } = this;
    this.processHandle = undefined;
    await processHandle?.terminate();
  }

  private get service(): Service {
    this.processHandle ??= this.start();
    return this.processHandle.service;
  }

  private start(processHandle = new ProcessHandle(this.options)): ProcessHandle {
    processHandle.onOutput(this.options.onOutput);
    processHandle.service.startRuntime.asEvent();
    void processHandle.failure.then((cause) => this.handleCrash(processHandle, cause));
    return processHandle;
  }

  /** Handles a crash of the type checker or runtime, such as out-of-memory. The next request restarts both. */
  private handleCrash(processHandle: ProcessHandle, cause: Error): void {
    if (this.processHandle !== processHandle) return;
    const error = new Error(`the evaluator stopped, and its variables are lost: ${cause.message}`);
    if (!this.isBusy) this.options.onOutput({ kind: "stream", name: "stderr", text: `${error.message}\n` });
    processHandle.service.$close(error);
    void this.close();
  }
}
