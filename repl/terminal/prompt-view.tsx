import { Box, Text, useCursor } from "ink";
import type { ReactElement } from "react";
import stringWidth from "string-width";
import wrapAnsi from "wrap-ansi";
import type { SignatureHint } from "../../kernel/evaluator/protocol.ts";
import type { InputBuffer } from "./editor.ts";
import { highlight, toDisplayText } from "./highlight.ts";

/** The content shown below the input buffer. */
export type Footer =
  | { readonly kind: "note"; readonly text: string }
  | { readonly kind: "signature"; readonly hint: SignatureHint }
  | { readonly kind: "choices"; readonly matches: readonly string[]; readonly selected: number };

interface PromptProps {
  readonly buffer: InputBuffer;
  readonly footer: Footer | undefined;
  readonly color: boolean;
  readonly columns: number;
  readonly rows: number;
}

const PROMPT = "nirlab> ";
const CONTINUATION = "   ...> ";
const MAX_FOOTER_ROWS = 6;

/** Formats an entered cell for the scrollback. */
export function formatEcho(code: string, color: boolean): string {
  return PROMPT + highlight(code, color).join(`\n${CONTINUATION}`);
}

/** A long buffer scrolls, because Ink erases the scrollback if its output is as tall as the terminal. */
export function PromptView({ buffer, footer, color, columns, rows }: PromptProps): ReactElement {
  const width = Math.max(2, columns - PROMPT.length - 1);
  const footerRows = Math.min(MAX_FOOTER_ROWS, Math.floor(rows / 3));
  const height = Math.max(1, rows - footerRows - 1);

  const linesBefore = toDisplayText(buffer.text.slice(0, buffer.cursor)).split("\n");
  const cursorLine = linesBefore.length - 1;
  const firstLine = Math.max(0, cursorLine - height);
  const lines = highlight(buffer.text, color).slice(firstLine, cursorLine + height);
  const wrapped = lines.map((line, index) => addPrompts(wrapLine(line, width), firstLine + index));

  const rowsToCursor = wrapLine(linesBefore[cursorLine], width);
  const cursorLineRows = wrapped[cursorLine - firstLine];
  // Highlighting trims trailing spaces, but the cursor may be positioned in them.
  while (cursorLineRows.length < rowsToCursor.length) cursorLineRows.push(" ");
  const cursorRow = wrapped.slice(0, cursorLine - firstLine).flat().length + rowsToCursor.length - 1;
  const top = Math.max(0, cursorRow - height + 1);
  useCursor().setCursorPosition({ x: PROMPT.length + stringWidth(rowsToCursor.at(-1) ?? ""), y: cursorRow - top });

  const shownRows = wrapped.flat().slice(top, top + height);
  return (
    <Box flexDirection="column" width={columns}>
      <Text wrap="truncate">{shownRows.join("\n")}</Text>
      {footer && footerRows > 0 && <FooterView footer={footer} columns={columns} rows={footerRows} />}
    </Box>
  );
}

function FooterView({ footer, columns, rows }: { footer: Footer; columns: number; rows: number }): ReactElement {
  if (footer.kind === "choices") return <Text>{formatChoices(footer.matches, footer.selected, columns, rows)}</Text>;
  if (footer.kind === "note") {
    return (
      <Text dimColor wrap="truncate">
        {toDisplayText(footer.text)}
      </Text>
    );
  }
  const { before, active, after } = footer.hint;
  const maxWidth = Math.max(8, columns - active.length - 1);
  return (
    <Text wrap="truncate">
      <Text dimColor>{toDisplayText(before.length > maxWidth ? `…${before.slice(-maxWidth)}` : before)}</Text>
      <Text bold>{toDisplayText(active)}</Text>
      <Text dimColor>{toDisplayText(after)}</Text>
    </Text>
  );
}

/** Formats the page of completions that contains the selected match, in columns. */
function formatChoices(matches: readonly string[], selected: number, columns: number, rows: number): string {
  const cellWidth = Math.min(columns, matches.reduce((widest, match) => Math.max(widest, match.length), 0) + 3);
  const perRow = Math.floor(columns / cellWidth);
  const pageSize = matches.length <= perRow * rows ? matches.length : perRow * Math.max(1, rows - 1);
  const pageStart = Math.max(0, selected - (selected % pageSize));
  const cells = matches.slice(pageStart, pageStart + pageSize).map((match, index) => {
    const mark = pageStart + index === selected ? ">" : " ";
    return `${mark}${toDisplayText(match)}`.padEnd(cellWidth).slice(0, cellWidth);
  });
  const lines: string[] = [];
  while (cells.length > 0) lines.push(cells.splice(0, perRow).join(""));
  const omittedCount = matches.length - pageStart - pageSize;
  return [...lines, ...(omittedCount > 0 ? [` … ${omittedCount} more`] : [])].join("\n");
}

function addPrompts(rows: readonly string[], line: number): string[] {
  const prompt = line === 0 ? PROMPT : CONTINUATION;
  return rows.map((row, index) => (index === 0 ? prompt : " ".repeat(prompt.length)) + row);
}

function wrapLine(line: string, width: number): string[] {
  return wrapAnsi(line, width, { hard: true, trim: false, wordWrap: false }).split("\n");
}
