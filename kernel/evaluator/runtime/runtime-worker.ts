// The thread that runs cells and owns their variables.

import { flushCompileCache } from "node:module";
import { StringDecoder } from "node:string_decoder";
import { type MessagePort, parentPort, workerData } from "node:worker_threads";
import type { DisplayOptions, Output, RuntimeData, RuntimeHost, StepPane, TraceOutline } from "../protocol.ts";
import { connect } from "../protocol.ts";
import { Runtime } from "./runtime.ts";
import { getStepLines, getTraceOutline } from "./steps.ts";

export interface RuntimeWorker extends Pick<Runtime, "run" | "interrupt"> {
  /** Returns once the library is loaded. */
  waitUntilReady(): void;
  /** The steps of the last result, if that is a trace. */
  getTraceOutline(): TraceOutline | undefined;
  getStepLines(index: number, pane: StepPane, displayOptions: DisplayOptions): string[];
  /** Lets the thread exit once its timers and tasks are done, like a script's process. */
  release(): void;
}

/** Backpressure: a cell blocks while this many outputs are pending, which bounds memory use. */
const MAX_BACKLOG = 256;

// Node writes the compile cache at exit, but this process ends by SIGKILL.
flushCompileCache();
if (parentPort) serve(parentPort, workerData);

function serve(port: MessagePort, { backlog, unattended }: RuntimeData): void {
  const send = (output: Output): void => {
    while (Atomics.load(backlog, 0) >= MAX_BACKLOG) Atomics.wait(backlog, 0, MAX_BACKLOG, 20);
    host.output.asEvent(output);
    Atomics.add(backlog, 0, 1);
  };
  const runtime = new Runtime(send);
  const exitThread = process.exit.bind(process);
  let released = false;
  const host = connect<RuntimeHost, RuntimeWorker>(port, {
    waitUntilReady: () => {},
    run: (cell, compiled, displayOptions) => {
      // With the port unreferenced, "beforeExit" fires if the cell awaits a promise that can never settle.
      if (unattended) port.unref();
      return runtime.run(cell, compiled, displayOptions).finally(() => port.ref());
    },
    interrupt: () => runtime.interrupt(),
    getTraceOutline: () => getTraceOutline(runtime.lastResult),
    getStepLines: (index, pane, displayOptions) => getStepLines(runtime.lastResult, index, pane, displayOptions),
    release: () => {
      released = true;
      if (runtime.pendingExitCode !== undefined) exitThread(runtime.pendingExitCode);
      port.unref();
    },
  });

  for (const name of ["stdout", "stderr"] as const) redirectStream(name, send);
  process.exit = (code) => (released ? exitThread(code) : runtime.exit(Number(code ?? process.exitCode ?? 0)));
  process.on("beforeExit", () => runtime.failUnsettledAwait());
  process.on("uncaughtException", (thrown) => {
    if (runtime.reportUncaught(thrown)) process.exitCode = 1;
  });
}

/** A worker's stdio streams buffer text until the next event loop turn, which a busy cell never reaches. */
function redirectStream(name: "stdout" | "stderr", send: (output: Output) => void): void {
  const decoder = new StringDecoder();
  process[name].write = (chunk: string | Uint8Array, ...rest: unknown[]): boolean => {
    send({ kind: "stream", name, text: decoder.write(chunk) });
    const callback = rest.at(-1);
    if (typeof callback === "function") queueMicrotask(() => callback());
    return true;
  };
}
