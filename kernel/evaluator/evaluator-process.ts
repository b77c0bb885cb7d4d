// The child process that owns the evaluator's threads. V8 aborts the whole process when one allocation exceeds the heap
// limit, and the OS kills a process that exhausts memory, so cells and the type checker cannot run in the host process.
// The main thread only coordinates, so it can always stop a looping cell.
import { allowEngineFlags } from "../../compiler/startup.ts";
import { connect, type ProcessEvent } from "./protocol.ts";
import type { RuntimeWorker } from "./runtime/runtime-worker.ts";
import { Threads } from "./threads.ts";

export type EvaluatorService = typeof service;
export type LanguageMethod = keyof typeof languageService;

// Ctrl-C and Jupyter signal the whole process group. The host decides what an interrupt does.
process.on("SIGINT", () => {});
// A normal exit would reset the terminal mode to its state at process start while the host is still using it.
process.on("SIGTERM", () => sendEvent({ kind: "error", message: "its process received SIGTERM" }));
process.on("disconnect", killProcess);
if (!process.connected) killProcess();

allowEngineFlags();
const [mode, ...argv] = process.argv.slice(2);
const threads = new Threads({
  argv,
  unattended: mode === "unattended",
  sendOutput: (output, onSent) => sendEvent({ kind: "output", output }, onSent),
  onError: ({ message }) => sendEvent({ kind: "error", message }),
});
const { complete, getSignature, inspect, isUnfinished, hasSyntaxError, warmUp } = threads.language;
const languageService = { complete, getSignature, inspect, isUnfinished, hasSyntaxError, warmUp };
const service = {
  ...languageService,
  execute: threads.execute.bind(threads),
  interrupt: threads.interrupt.bind(threads),
  drain: threads.drain.bind(threads),
  startRuntime: () => threads.runtime.loaded,
  getTraceOutline: () => threads.runtime.rpc.getTraceOutline(),
  getStepLines: (...args: Parameters<RuntimeWorker["getStepLines"]>) => threads.runtime.rpc.getStepLines(...args),
};
connect({ on: process.on.bind(process), postMessage: (message) => sendEvent({ kind: "rpc", message }) }, service);

/** With a callback, a closed channel is not an uncaught error; "disconnect" follows. */
function sendEvent(event: ProcessEvent, onSent: () => void = () => {}): void {
  process.send?.(event, onSent);
}

function killProcess(): void {
  process.kill(process.pid, "SIGKILL");
}
