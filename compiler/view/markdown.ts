import { escapeControls, findNumericColumns } from "./style.ts";
import { renderText } from "./terminal.ts";
import type { Cell, TableView, View } from "./view.ts";
import { toPlainText } from "./view.ts";

/** Renders a view as GitHub Flavored Markdown, without truncation. */
export function renderMarkdown(view: View): string {
  switch (view.kind) {
    case "text":
      return view.tone ? `**${escapeMarkdown(view.text)}**` : escapeMarkdown(view.text);
    case "table":
      return renderTable(view);
    case "stack":
      return view.children.map(renderMarkdown).join("\n\n");
    case "fold":
      return `**${escapeMarkdown(view.summary)}**\n\n${renderMarkdown(view.body)}`;
    case "image":
      return `![rendered picture](data:image/png;base64,${Buffer.from(view.png).toString("base64")})`;
    default:
      return renderCodeBlock(view);
  }
}

/** Renders a table as CSV (RFC 4180). Text that a spreadsheet would run as a formula gets a leading quote. */
export function renderCsv(view: TableView): string {
  const formatField = (cell: Cell): string => {
    if (typeof cell === "number") return String(cell);
    const text = toPlainText(cell).replace(/^(?=\s*[=+\-@]|[\t\r])/, "'");
    return /[",\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
  };
  return [view.columns, ...view.rows].map((row) => `${row.map(formatField).join(",")}\r\n`).join("");
}

function escapeMarkdown(text: Cell): string {
  return escapeControls(toPlainText(text))
    .replace(/[\\`*_[\]<>|#&~$]/g, "\\$&")
    .replaceAll("\n", "<br>");
}

function renderTable(view: TableView): string {
  const formatRow = (cells: readonly string[]): string => `| ${cells.join(" | ")} |`;
  const delimiterRow = findNumericColumns(view).map((numeric) => (numeric ? "--:" : "---"));
  const rows = view.rows.map((row) => formatRow(row.map(escapeMarkdown)));
  return [formatRow(view.columns.map(escapeMarkdown)), formatRow(delimiterRow), ...rows].join("\n");
}

function renderCodeBlock(view: View): string {
  const text = renderText(view);
  const isDiff = view.kind === "code" && view.lines.some(({ mark }) => mark === "added" || mark === "removed");
  let fence = "```";
  while (text.includes(fence)) fence += "`";
  return `${fence}${isDiff ? "diff" : ""}\n${text}\n${fence}`;
}
