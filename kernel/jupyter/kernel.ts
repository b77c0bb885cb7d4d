// The Jupyter kernel: https://jupyter-client.readthedocs.io/en/stable/messaging.html, over the evaluator.
import { createRequire } from "node:module";
import { renderText } from "../../compiler/host.ts";
import { Evaluator } from "../evaluator/evaluator.ts";
import type { ProcessHandle } from "../evaluator/process-handle.ts";
import type { Output } from "../evaluator/protocol.ts";
import { type HistoryEntry, type HistoryRequest, queryHistory } from "./history.ts";
import { getCellError, LANGUAGE_INFO, NOTEBOOK_DISPLAY, toErrorMessage, toOutputMessage } from "./messages.ts";
import { type Publish, type RequestHandler, serveJupyter } from "./server.ts";

/** The union of the fields of all supported requests. */
interface RequestContent extends HistoryRequest {
  readonly code: string;
  readonly cursor_pos: number;
  readonly silent?: boolean;
  readonly store_history?: boolean;
  readonly stop_on_error?: boolean;
  readonly restart?: boolean;
  readonly user_expressions?: Readonly<Record<string, string>>;
}

/** Stream output is buffered for this long, because Jupyter's server drops messages above 1,000 per second. */
const STREAM_DELAY_MS = 20;
const WARM_UP_DELAY_MS = 1000;

export async function startKernel(connectionFile: string, processHandle: ProcessHandle): Promise<void> {
  let kernel: Kernel | undefined;
  process.on("SIGINT", () => kernel?.interrupt());
  // Exit if the Jupyter server was killed, instead of becoming an orphan.
  const parentPid = process.ppid;
  if (process.env.JPY_PARENT_PID) setInterval(() => process.ppid !== parentPid && process.exit(1), 2000).unref();
  await serveJupyter(connectionFile, () => {
    kernel = new Kernel(processHandle);
    return kernel;
  });
}

class Kernel implements RequestHandler {
  private readonly evaluator: Evaluator;
  private warmUpTimer: NodeJS.Timeout | undefined;
  private isWarm = false;
  private readonly history: HistoryEntry[] = [];
  /** The running cell, if the history stores it. */
  private currentEntry: HistoryEntry | undefined;
  private readonly progressBars = new Set<number>();
  /** Publishes to the latest cell, which also receives later output from timers. */
  private publish: Publish = () => {};
  private bufferedStream: Extract<Output, { kind: "stream" }> | undefined;
  private lastFailureTime = Number.NEGATIVE_INFINITY;

  constructor(processHandle: ProcessHandle) {
    this.evaluator = new Evaluator({ onOutput: (output) => this.handleOutput(output) }, processHandle);
    this.evaluator.language.warmUp.asEvent(false);
    this.scheduleWarmUp();
  }

  async handleRequest(type: string, content: unknown, publish: Publish, time: number): Promise<object | undefined> {
    const request = content as RequestContent;
    switch (type) {
      case "kernel_info_request":
        return getKernelInfo();
      case "execute_request":
        // The cells that were queued behind a failed one are not run.
        return time < this.lastFailureTime ? { status: "aborted" } : this.execute(request, publish);
      case "complete_request":
        return this.complete(request);
      case "inspect_request":
        return this.inspect(request);
      case "is_complete_request":
        return this.checkCompleteness(request.code);
      case "history_request":
        return { status: "ok", history: queryHistory(this.history, request) };
      case "comm_info_request":
        return { status: "ok", comms: {} };
      case "interrupt_request":
        await this.interrupt();
        return { status: "ok" };
      case "shutdown_request":
        return { status: "ok", restart: request.restart === true };
      default:
        return undefined;
    }
  }

  interrupt(): Promise<void> {
    return this.evaluator.interrupt();
  }

  close(): void {
    clearTimeout(this.warmUpTimer);
    void this.evaluator.close();
  }

  /** Uses the first idle period between cells to warm up completion and the library's declarations. */
  private scheduleWarmUp(): void {
    if (this.isWarm) return;
    this.warmUpTimer = setTimeout(() => {
      this.isWarm = true;
      this.evaluator.language.warmUp.asEvent(true);
    }, WARM_UP_DELAY_MS).unref();
  }

  private async execute(request: RequestContent, publish: Publish): Promise<object> {
    const { code, silent = false, store_history = true, stop_on_error = true } = request;
    clearTimeout(this.warmUpTimer);
    this.currentEntry = store_history && !silent ? { line: this.history.length + 1, code, result: null } : undefined;
    if (this.currentEntry) this.history.push(this.currentEntry);
    const execution_count = this.history.length;
    this.flushStream();
    this.publish = silent ? () => {} : publish;
    this.publish("execute_input", { code, execution_count });

    const outcome = await this.evaluator.execute({ code, name: `cell ${execution_count}` }, NOTEBOOK_DISPLAY);
    this.scheduleWarmUp();
    this.flushStream();
    const error = getCellError(outcome);
    if (!error) {
      const user_expressions = await this.evaluateExpressions(request.user_expressions ?? {});
      return { status: "ok", execution_count, payload: [], user_expressions };
    }
    const { type, content } = toErrorMessage(error);
    this.publish(type, content);
    if (stop_on_error && !silent) this.lastFailureTime = performance.now();
    return { status: "error", execution_count, ...content };
  }

  private async evaluateExpressions(expressions: Readonly<Record<string, string>>): Promise<object> {
    const results: [string, object][] = [];
    for (const [name, expression] of Object.entries(expressions)) {
      // The parentheses reject statements, which could declare variables.
      const cell = { code: `(${expression}\n)`, name: `user expression ${name}`, isQuery: true };
      const outcome = await this.evaluator.execute(cell, NOTEBOOK_DISPLAY);
      const error = getCellError(outcome);
      const value = { status: "ok", data: outcome.data, metadata: {} };
      results.push([name, error ? { status: "error", ...toErrorMessage(error).content } : value]);
    }
    this.flushStream();
    return Object.fromEntries(results);
  }

  private async checkCompleteness(code: string): Promise<object> {
    const { language } = this.evaluator;
    if (await language.isUnfinished(code)) return { status: "incomplete", indent: "" };
    return { status: (await language.hasSyntaxError(code)) ? "invalid" : "complete" };
  }

  private async complete({ code, cursor_pos }: RequestContent): Promise<object> {
    const { start, matches } = await this.evaluator.language.complete(code, toUtf16Index(code, cursor_pos));
    const cursor_start = [...code.slice(0, start)].length;
    return { status: "ok", matches, cursor_start, cursor_end: cursor_pos, metadata: {} };
  }

  private async inspect({ code, cursor_pos }: RequestContent): Promise<object> {
    const view = await this.evaluator.language.inspect(code, toUtf16Index(code, cursor_pos));
    const data = view ? { "text/plain": renderText(view, { color: true }) } : {};
    return { status: "ok", found: view !== undefined, data, metadata: {} };
  }

  private handleOutput(output: Output): void {
    if (output.kind === "result" && this.currentEntry) this.currentEntry.result = output.data["text/plain"];
    if (output.kind === "stream" && output.name === this.bufferedStream?.name) {
      this.bufferedStream = { ...output, text: this.bufferedStream.text + output.text };
      return;
    }
    this.flushStream();
    if (output.kind === "stream") {
      this.bufferedStream = output;
      setTimeout(() => this.flushStream(), STREAM_DELAY_MS);
    } else {
      this.publishOutput(output);
    }
  }

  private flushStream(): void {
    if (this.bufferedStream) this.publishOutput(this.bufferedStream);
    this.bufferedStream = undefined;
  }

  private publishOutput(output: Output): void {
    const { type, content } = toOutputMessage(output, this.history.length, this.progressBars);
    this.publish(type, content);
  }
}

function getKernelInfo(): object {
  const { version, description } = createRequire(import.meta.url)("nirlab/package.json");
  return {
    status: "ok",
    protocol_version: "5.3",
    implementation: "nirlab",
    implementation_version: version,
    language_info: LANGUAGE_INFO,
    banner: `nirlab ${version}: ${description}. Try help().`,
    help_links: [],
  };
}

/** Converts Jupyter's code point offset to a UTF-16 index. */
function toUtf16Index(code: string, codePoints: number): number {
  return [...code].slice(0, codePoints).join("").length;
}
