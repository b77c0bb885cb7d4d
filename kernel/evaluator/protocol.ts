// The messages between the host (REPL, kernel or notebook runner) and the evaluator's type checker and runtime.
import { type BirpcReturn, createBirpc } from "birpc";
import type { Progress, View } from "../../compiler/host.ts";

/** One value in several formats, keyed by MIME type. Binary formats are in base64. */
export type MimeBundle = Record<string, string>;

export interface CellError {
  readonly name: string;
  readonly message: string;
  /** The full error text as displayed, including the message line. */
  readonly traceback: readonly string[];
  readonly isInterrupt?: boolean;
}

export type Output =
  | { readonly kind: "stream"; readonly name: "stdout" | "stderr"; readonly text: string }
  | { readonly kind: "display"; readonly data: MimeBundle; readonly id?: string; readonly update: boolean }
  | { readonly kind: "result"; readonly data: MimeBundle }
  | { readonly kind: "progress"; readonly progress: Progress };

/** The output destination. Long listings are truncated in a terminal or a notebook, but not in a script. */
export interface DisplayOptions {
  readonly medium: "terminal" | "notebook" | "script";
  readonly color: boolean;
  readonly width: number;
}

export interface Cell {
  readonly code: string;
  /** The name used in error messages: "cell 3", or a script's path. */
  readonly name: string;
  /** The absolute path of the source file. Imports are relative to it, or else to the working directory. */
  readonly file?: string;
  /** If true, a script or `.load` continues after an error in this cell. */
  readonly mayThrow?: boolean;
  /** The cell's value is returned in its outcome. It is neither output nor kept in `_`. */
  readonly isQuery?: boolean;
}

/** A cell as JavaScript: an async function of the runtime's hooks that returns the cell's value. */
export interface CompiledCell {
  readonly javascript: string;
  readonly sourceMap: string;
  /** The top-level variables that the cell assigns in the shared scope. */
  readonly variables: readonly string[];
  /** The documentation for the argument of each `help` call. */
  readonly topics: readonly (View | undefined)[];
}

export interface Outcome {
  readonly error?: CellError;
  /** Set if the cell called `process.exit`. */
  readonly exitCode?: number;
  /** Set if the cell failed after it started running: code that repeats its side effects and then fails. */
  readonly replayCode?: string;
  /** The value of a cell with `isQuery`. */
  readonly data?: MimeBundle;
}

export interface RunOutcome extends Outcome {
  /** The variables whose declarations were reached. */
  readonly declared: readonly string[];
}

export interface Completions {
  readonly start: number;
  readonly end: number;
  readonly matches: readonly string[];
}

export interface SignatureHint {
  readonly before: string;
  /** The parameter under the cursor. */
  readonly active: string;
  readonly after: string;
}

/** The stepper's summary of a trace. A step's `group` is its stage and variant. */
export interface TraceOutline {
  readonly title: string;
  readonly steps: readonly { readonly name: string; readonly group: string; readonly progress: boolean }[];
}

export type StepPane = "diff" | "ir";

export interface RuntimeHost {
  output(output: Output): void;
}

export interface RuntimeData {
  /** A shared counter of the outputs that were posted but not yet written to the host. */
  readonly backlog: Int32Array;
  readonly unattended: boolean;
}

/** Sent from the evaluator process to the host. The host sends only RPC messages. */
export type ProcessEvent =
  | { readonly kind: "rpc"; readonly message: unknown }
  | { readonly kind: "error"; readonly message: string }
  | { readonly kind: "output"; readonly output: Output };

/** The variable through which compiled cells reach the runtime. */
export const HOOKS = "$cell";

/** The variable that holds the last result. */
export const LAST_RESULT = "_";

export const INTERRUPTED: CellError = {
  name: "Interrupted",
  message: "the variables are kept",
  traceback: ["Interrupted. The variables are kept."],
  isInterrupt: true,
};

interface Port {
  on(event: "message", listener: (message: unknown) => void): unknown;
  postMessage(message: unknown): void;
}

/** Exposes `local` over `port`, and returns an asynchronous proxy for the remote functions. */
export function connect<Remote extends object, Local extends object = object>(
  port: Port,
  local: Local,
): BirpcReturn<Remote, Local> {
  return createBirpc<Remote, Local>(local, {
    post: (message) => port.postMessage(message),
    on: (listener) => port.on("message", listener),
    bind: "functions",
    timeout: -1,
  });
}
