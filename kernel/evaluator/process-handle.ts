import { type ChildProcess, fork } from "node:child_process";
import { createRequire } from "node:module";
import type { BirpcReturn } from "birpc";
import type { EvaluatorService } from "./evaluator-process.ts";
import { connect, type Output, type ProcessEvent } from "./protocol.ts";

export interface ProcessOptions {
  /** The arguments in the cells' `process.argv`, after the program name. */
  readonly argv?: readonly string[];
  /** Non-interactive mode: a cell fails instead of hanging if it awaits a promise that can never settle. */
  readonly unattended?: boolean;
}

/** The host's V8 flags that also apply to cells, such as --max-old-space-size. */
const INHERITED_FLAG = /^--(max[-_].*=|expose[-_]gc)/;

/** The host's handle on the child process in which cells are checked and run: evaluator-process.ts. */
export class ProcessHandle {
  readonly service: BirpcReturn<EvaluatorService, object>;
  /** Resolves only if a thread or the process ends abnormally. */
  readonly failure: Promise<Error>;
  private readonly child: ChildProcess;
  private readonly closed: Promise<void>;

  constructor({ argv = [], unattended = false }: ProcessOptions = {}) {
    const entry = createRequire(import.meta.url).resolve("#dist/evaluator-process.js");
    const child = fork(entry, [unattended ? "unattended" : "attended", ...argv], {
      execArgv: process.execArgv.filter((flag) => INHERITED_FLAG.test(flag)),
      serialization: "advanced",
    });
    this.child = child;
    this.closed = new Promise((resolve) => child.on("close", () => resolve()));
    this.failure = new Promise((resolve) => {
      child.on("message", (event: ProcessEvent) => event.kind === "error" && resolve(new Error(event.message)));
      child.on("error", resolve);
      child.on("close", (code, signal) => resolve(new Error(describeTermination(code, signal))));
    });
    this.service = connect<EvaluatorService>(
      {
        on: (name, listener) =>
          child.on(name, (event: ProcessEvent) => event.kind === "rpc" && listener(event.message)),
        // A send fails only if the process has ended, which `failure` reports with its cause.
        postMessage: (message) => child.send(message as object, () => {}),
      },
      {},
    );
  }

  onOutput(listener: (output: Output) => void): void {
    this.child.on("message", (event: ProcessEvent) => event.kind === "output" && listener(event.output));
  }

  terminate(): Promise<void> {
    this.child.kill("SIGKILL");
    return this.closed;
  }
}

function describeTermination(code: number | null, signal: NodeJS.Signals | null): string {
  const description = `its process ended with ${signal ?? `exit code ${code}`}`;
  // V8 aborts or traps on a failed allocation; the system's out-of-memory killer sends SIGKILL.
  const mayBeMemory = signal === "SIGABRT" || signal === "SIGTRAP" || signal === "SIGKILL" || code === 134;
  return mayBeMemory ? `${description}, most likely because it ran out of memory` : description;
}
