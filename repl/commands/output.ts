// Results go to standard output, progress and errors to standard error.
import { escapeControls } from "../../compiler/host.ts";
import type { MimeBundle } from "../../kernel/evaluator/protocol.ts";

const ERASE_LINE = "\r\x1b[K";

let isStatusShown = false;

export function printResult(text: string): void {
  showStatus("");
  process.stdout.write(text);
}

/** Prints an error and sets exit code 1. The command continues. */
export function printFailure(message: string): void {
  printNote(message);
  process.exitCode = 1;
}

export function printNote(message: string): void {
  showStatus("");
  process.stderr.write(`${escapeControls(message)}\n`);
}

/** Shows a status line that the next output replaces, if stderr is a terminal. */
export function showStatus(text: string): void {
  if (!process.stderr.isTTY || (text === "" && !isStatusShown)) return;
  process.stderr.write(ERASE_LINE + escapeControls(text).slice(0, (process.stderr.columns || 80) - 1));
  isStatusShown = text !== "";
}

/** The terminal representation of a MIME bundle. */
export function getDisplayText(data: MimeBundle): string {
  if ("text/plain" in data) return data["text/plain"];
  return escapeControls(data["text/markdown"] ?? `[${Object.keys(data)}: shown only in a notebook]`);
}
