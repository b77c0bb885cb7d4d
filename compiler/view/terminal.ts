import { createRequire } from "node:module";
import { COLORS, downsample, escapeControls, findNumericColumns, getColor, getMaximum } from "./style.ts";
import type { BarsView, ChartView, GraphView, ImageView, SideBySideView, TableView, View } from "./view.ts";
import { type CodeLine, formatCount, type Span, toPlainText, toSpans } from "./view.ts";

export interface TerminalOptions {
  /** Use ANSI colors. Off by default. */
  readonly color?: boolean;
  /** The width in columns available to charts, pictures and side-by-side code. */
  readonly width?: number;
  /** Longer listings and tables are truncated. The default is unlimited. */
  readonly maxLines?: number;
  /** Show the bodies of closed folds too. */
  readonly unfold?: boolean;
}

type Row = readonly Span[];
type Settings = Required<TerminalOptions>;

/** The number of lines of a listing or table that the prompt shows before truncating. */
export const PROMPT_LINES = 60;

const SIGNS = { added: "+ ", removed: "- ", focus: "> ", gap: "  " };
const MARK_ROLES = { added: "good", removed: "bad", focus: undefined, gap: "comment" };
const EIGHTHS = " ▁▂▃▄▅▆▇█";
const CHART_HEIGHT = 8;
/** The maximum column for notes, so that one long line does not shift every note. */
const NOTE_COLUMN_LIMIT = 64;

/** Renders a view as text, with or without ANSI colors. The result has no final newline. */
export function renderText(view: View, options: TerminalOptions = {}): string {
  const { color = false, width = 120, maxLines = Infinity, unfold = false } = options;
  return renderLines(view, { color, width, maxLines, unfold }).join("\n");
}

function renderLines(view: View, settings: Settings): string[] {
  const formatRows = (rows: readonly Row[]): string[] => rows.map((row) => formatRow(row, settings));
  switch (view.kind) {
    case "text": {
      const text = formatRow(toSpans(view.text), settings);
      if (view.tone === undefined || !settings.color) return text.split("\n");
      return text.split("\n").map((line) => `\x1b[${view.tone === "warning" ? "1;31" : "1"}m${line}\x1b[0m`);
    }
    case "code": {
      const shown = view.whole ? view.lines : view.lines.slice(0, settings.maxLines);
      return formatRows([...renderCode(shown), ...renderOmitted(view.lines.length - shown.length, "line")]);
    }
    case "sideBySide":
      return formatRows(renderSideBySide(view, settings));
    case "table":
      return formatRows(renderTable(view, settings));
    case "stack":
      return view.children.flatMap((child) => renderLines(child, settings));
    case "fold": {
      const isOpen = view.open || settings.unfold;
      const summary = formatRow([{ text: isOpen ? "▾ " : "▸ ", role: "comment" }, ...toSpans(view.summary)], settings);
      const body = isOpen ? renderLines(view.body, { ...settings, width: settings.width - 2 }) : [];
      return [summary, ...body.map((line) => `  ${line}`)];
    }
    case "graph":
      return formatRows(renderGraph(view, settings));
    case "chart":
      return formatRows(renderChart(view, settings));
    case "bars":
      return formatRows(renderBars(view, settings));
    case "image":
      return settings.color ? renderImage(view, settings) : [`[a picture of ${view.width} x ${view.height} pixels]`];
  }
}

function formatRow(row: Row, settings: Settings): string {
  let line = "";
  for (const span of row) {
    const color = settings.color ? getColor(span.role) : undefined;
    const text = escapeControls(span.text);
    line += color === undefined ? text : `\x1b[${COLORS[color].sgr}m${text}\x1b[39m`;
  }
  return line.trimEnd();
}

function getWidth(row: Row): number {
  const text = escapeControls(toPlainText(row));
  if (/^[ -~]*$/.test(text)) return text.length;
  const library: typeof import("string-width") = createRequire(import.meta.url)("string-width");
  return library.default(text);
}

function createPadding(row: Row, width: number): Span {
  return { text: " ".repeat(Math.max(0, width - getWidth(row))) };
}

export function formatOmitted(count: number, noun: string): string {
  return `… ${formatCount(count, `more ${noun}`)}; .toString() gives everything`;
}

function renderOmitted(count: number, noun: string): Row[] {
  return count > 0 ? [[{ text: formatOmitted(count, noun), role: "comment" }]] : [];
}

function applyMark(line: CodeLine, withSign: boolean): Row {
  const role = line.mark && MARK_ROLES[line.mark];
  const sign = withSign ? [{ text: line.mark ? SIGNS[line.mark] : "  ", role: role ?? "keyword" }] : [];
  return [...sign, ...(role ? [{ text: toPlainText(line.spans), role }] : line.spans)];
}

/** Returns a function that formats a line's left margin and right note, padded to align across `lines`. */
export function createCodeLayout(lines: readonly CodeLine[]): (line: CodeLine) => { margin: Row; note: Row } {
  const marginWidth = getMaximum(lines.map((line) => line.margin?.length ?? 0));
  const notedWidths = lines.map((line) => (line.note ? getWidth(line.spans) : 0));
  const noteColumn = Math.min(NOTE_COLUMN_LIMIT, getMaximum(notedWidths));
  return ({ margin = "", note, spans }) => ({
    margin: marginWidth > 0 ? [{ text: `${margin.padStart(marginWidth)} │ `, role: "comment" }] : [],
    note: note ? [createPadding(spans, noteColumn), { text: `  // ${note}`, role: "comment" }] : [],
  });
}

function renderCode(lines: readonly CodeLine[]): Row[] {
  const withSigns = lines.some((line) => line.mark !== undefined);
  const layOutLine = createCodeLayout(lines);
  return lines.map((line) => {
    const { margin, note } = layOutLine(line);
    return [...margin, ...applyMark(line, withSigns), ...note];
  });
}

function renderSideBySide(view: SideBySideView, settings: Settings): Row[] {
  const columnWidth = Math.max(16, Math.floor((settings.width - 3) / 2));
  const renderSide = (line: CodeLine | undefined): Row => truncateRow(line ? applyMark(line, true) : [], columnWidth);
  const separator = { text: " │ ", role: "comment" };
  const joinSides = (left: Row, right: Row): Row => [...left, createPadding(left, columnWidth), separator, ...right];
  const shown = view.rows.slice(0, settings.maxLines);
  return [
    joinSides(renderSide({ spans: toSpans(view.titles[0]) }), renderSide({ spans: toSpans(view.titles[1]) })),
    ...shown.map(([left, right]) => joinSides(renderSide(left), renderSide(right))),
    ...renderOmitted(view.rows.length - shown.length, "line"),
  ];
}

function truncateRow(row: Row, width: number): Row {
  if (getWidth(row) <= width) return row;
  let remaining = width - 1;
  const truncated = row.map((span) => {
    const text = span.text.slice(0, remaining);
    remaining -= text.length;
    return { ...span, text };
  });
  return [...truncated, { text: "…", role: "comment" }];
}

function renderTable(view: TableView, settings: Settings): Row[] {
  const shown = view.whole ? view.rows : view.rows.slice(0, settings.maxLines);
  const header = view.columns.map((text): Row => [{ text, role: "comment" }]);
  const body = shown.map((row) => row.map((cell) => toSpans(typeof cell === "number" ? String(cell) : cell)));
  const grid = view.columns.some(Boolean) ? [header, ...body] : body;
  const widths = view.columns.map((_, column) => getMaximum(grid.map((row) => getWidth(row[column] ?? []))));
  const numeric = findNumericColumns(view);
  const rows = grid.map((row) =>
    row.flatMap((cell, column) => {
      const padding = createPadding(cell, widths[column]);
      return [...(numeric[column] ? [padding, ...cell] : [...cell, padding]), { text: "  " }];
    }),
  );
  return [...rows, ...renderOmitted(view.rows.length - shown.length, "row")];
}

function renderGraph(view: GraphView, settings: Settings): Row[] {
  const shown = view.nodes.slice(0, settings.maxLines);
  const targets = new Map(shown.map((node): [string, string[]] => [node.name, []]));
  for (const edge of view.edges) {
    const edgeLabel = edge.back ? "back" : edge.label;
    targets.get(edge.from)?.push(edgeLabel ? `${edge.to} (${edgeLabel})` : edge.to);
  }
  const rows = shown.map((node): Row => {
    const successors = targets.get(node.name)?.join(", ");
    return [
      { text: "│ ".repeat(node.depth), role: "comment" },
      { text: node.name, role: "block" },
      { text: successors ? ` → ${successors}` : "" },
      { text: node.detail ? `  ${node.detail}` : "", role: "comment" },
    ];
  });
  return [...rows, ...renderOmitted(view.nodes.length - shown.length, "node")];
}

function renderChart(view: ChartView, settings: Settings): Row[] {
  const maxValue = Math.max(1, getMaximum(view.values));
  const axisWidth = String(maxValue).length;
  const columns = downsample(view.values, Math.max(10, settings.width - axisWidth - 2));
  const limit = view.limit ? `; ${view.limit.label}: ${view.limit.value}` : "";
  const rows: Row[] = [[{ text: `${view.title} (peak ${getMaximum(view.values)}${limit})` }]];
  for (let level = CHART_HEIGHT - 1; level >= 0; level--) {
    const filled = columns.map((value) => Math.round(((value / maxValue) * CHART_HEIGHT - level) * 8));
    const label = level === CHART_HEIGHT - 1 ? String(maxValue) : level === 0 ? "0" : "";
    rows.push([
      { text: `${label.padStart(axisWidth)} │`, role: "comment" },
      { text: filled.map((eighths) => EIGHTHS[Math.max(0, Math.min(8, eighths))]).join(""), role: "op" },
    ]);
  }
  rows.push([{ text: `${" ".repeat(axisWidth + 2)}${view.xLabel} 0 to ${view.values.length - 1}`, role: "comment" }]);
  return rows;
}

function renderBars(view: BarsView, settings: Settings): Row[] {
  const labelWidth = getMaximum(view.bars.map((bar) => bar.label.length));
  const maxValue = Math.max(1, getMaximum(view.bars.map((bar) => bar.value)));
  const maxBarWidth = Math.max(5, Math.min(40, settings.width - labelWidth - 10));
  const bars = view.bars.map(({ label, value, role }) => [
    { text: `${label.padStart(labelWidth)} ` },
    { text: "█".repeat(Math.ceil((value / maxValue) * maxBarWidth)), role },
    { text: ` ${value}`, role: "comment" },
  ]);
  return [[{ text: view.title }], ...bars];
}

/** Draws two pixels per character, as the foreground and background colors of an upper half block. */
function renderImage(view: ImageView, settings: Settings): string[] {
  const step = Math.max(1, view.width / Math.min(64, settings.width));
  const formatPixel = (x: number, y: number): string => {
    const offset = 4 * (Math.min(view.height - 1, Math.floor(y)) * view.width + Math.floor(x));
    return view.rgba.subarray(offset, offset + 3).join(";");
  };
  const lines: string[] = [];
  for (let y = 0; y < view.height; y += 2 * step) {
    let line = "";
    for (let x = 0; x < view.width; x += step)
      line += `\x1b[38;2;${formatPixel(x, y)};48;2;${formatPixel(x, y + step)}m▀`;
    lines.push(`${line}\x1b[0m`);
  }
  return lines;
}
