// Converts evaluator output to Jupyter's format, used in both protocol messages and notebook files.
import { formatProgress } from "../../compiler/host.ts";
import type { CellError, DisplayOptions, MimeBundle, Outcome, Output } from "../evaluator/protocol.ts";

interface RichContent {
  readonly data: MimeBundle;
  readonly metadata: object;
  readonly transient?: { readonly display_id: string };
  readonly execution_count?: number;
}

export type OutputMessage =
  | { readonly type: "stream"; readonly content: { readonly name: string; readonly text: string } }
  | { readonly type: "display_data" | "update_display_data" | "execute_result"; readonly content: RichContent }
  | { readonly type: "error"; readonly content: { ename: string; evalue: string; traceback: readonly string[] } };

export const NOTEBOOK_DISPLAY: DisplayOptions = { medium: "notebook", color: false, width: 110 };

export const KERNEL_SPEC = { name: "nirlab", display_name: "nirlab", language: "typescript" };

export const LANGUAGE_INFO = {
  name: "typescript",
  version: "6",
  mimetype: "text/typescript",
  file_extension: ".ts",
  pygments_lexer: "typescript",
  codemirror_mode: { name: "javascript", typescript: true },
};

/** `bars` holds the ids of the visible progress bars, which are updated in place. */
export function toOutputMessage(output: Output, executionCount: number, bars = new Set<number>()): OutputMessage {
  switch (output.kind) {
    case "stream":
      return { type: "stream", content: { name: output.name, text: output.text } };
    case "result":
      return { type: "execute_result", content: { data: output.data, metadata: {}, execution_count: executionCount } };
    case "display":
      return createDisplayMessage(output.data, output.id, output.update);
    case "progress": {
      const { id, finished } = output.progress;
      const isShown = bars.has(id);
      if (finished) bars.delete(id);
      else bars.add(id);
      const text = formatProgress(output.progress);
      return createDisplayMessage({ "text/plain": text }, `progress-${process.pid}-${id}`, isShown);
    }
  }
}

export function toErrorMessage({ name, message, traceback }: CellError): OutputMessage {
  return { type: "error", content: { ename: name, evalue: message, traceback } };
}

/** A cell's error. In a notebook, `process.exit` only ends its cell, and is reported as an error. */
export function getCellError({ error, exitCode }: Outcome): CellError | undefined {
  if (exitCode === undefined) return error;
  const message = `process.exit(${exitCode}) ended the cell; the variables are kept`;
  return { name: "Exit", message, traceback: [message] };
}

function createDisplayMessage(data: MimeBundle, id: string | undefined, update: boolean): OutputMessage {
  const transient = id === undefined ? undefined : { display_id: id };
  return { type: update ? "update_display_data" : "display_data", content: { data, metadata: {}, transient } };
}
