import { escapeControls } from "../../compiler/host.ts";
import type { Cell } from "./protocol.ts";

const MAX_SHOWN_COLUMNS = 160;

/** Formats `name:line:column: message`, followed by the source line with a caret. */
export function formatMessage(cell: Cell, position: number, message: string, length = 1): string[] {
  const lines = cell.code.slice(0, position).split(/\r\n?|\n/);
  const line = lines.length - 1;
  const column = lines[line].length;
  const location = `${escapeControls(cell.name)}:${line + 1}:${column + 1}`;
  return [`${location}: ${message}`, ...formatSourceFrame(cell.code, line, column, length)];
}

/** Formats a source line with carets under `column`. `line` and `column` are zero-based. */
export function formatSourceFrame(code: string, line: number, column: number, length = 1): string[] {
  const text = (code.split(/\r\n?|\n/)[line] ?? "").replaceAll("\t", " ");
  const startColumn = column < MAX_SHOWN_COLUMNS ? 0 : column - MAX_SHOWN_COLUMNS / 2;
  const excerpt = text.slice(startColumn, startColumn + MAX_SHOWN_COLUMNS);
  const caretCount = Math.max(1, Math.min(length, startColumn + excerpt.length - column));
  const lineNumber = String(line + 1);
  return [
    `  ${lineNumber} | ${escapeControls(excerpt)}`,
    `  ${" ".repeat(lineNumber.length)} | ${" ".repeat(column - startColumn)}${"^".repeat(caretCount)}`,
  ];
}
