/** A run of text. `role` selects its color; `id` identifies the instruction, block or variable that it refers to. */
export interface Span {
  readonly text: string;
  readonly role?: string;
  readonly id?: number;
}

/** Text that is either plain or made of spans. */
export type RichText = string | readonly Span[];

export type Mark = "added" | "removed" | "focus" | "gap";

export interface CodeLine {
  readonly spans: readonly Span[];
  readonly mark?: Mark;
  /** Shown in a column to the left of the code. */
  readonly margin?: string;
  /** Shown dimmed to the right of the code. */
  readonly note?: string;
}

export interface TextView {
  readonly kind: "text";
  readonly text: RichText;
  readonly tone?: "heading" | "warning";
}

export interface CodeView {
  readonly kind: "code";
  readonly lines: readonly CodeLine[];
  /** Disables folding and truncation, for lines that are already a summary. */
  readonly whole?: boolean;
}

export interface SideBySideView {
  readonly kind: "sideBySide";
  readonly titles: readonly [string, string];
  readonly rows: readonly (readonly [CodeLine | undefined, CodeLine | undefined])[];
}

/** A number stays a number in CSV and JSON, and is aligned to the right. */
export type Cell = RichText | number;

export interface TableView {
  readonly kind: "table";
  readonly columns: readonly string[];
  readonly rows: readonly (readonly Cell[])[];
  readonly whole?: boolean;
}

export interface StackView {
  readonly kind: "stack";
  readonly children: readonly View[];
}

/** Collapsible details. A terminal shows the body only when `open` is set. */
export interface FoldView {
  readonly kind: "fold";
  readonly summary: RichText;
  readonly body: View;
  readonly open?: boolean;
}

export interface GraphNode {
  readonly name: string;
  readonly detail?: string;
  /** The node's indentation in the terminal's outline form of the graph. */
  readonly depth: number;
}

export interface GraphEdge {
  readonly from: string;
  readonly to: string;
  readonly label?: string;
  /** Drawn dashed: a loop's back edge. */
  readonly back?: boolean;
}

export interface GraphView {
  readonly kind: "graph";
  readonly nodes: readonly GraphNode[];
  readonly edges: readonly GraphEdge[];
}

/** Values over a sequence, such as register pressure over a program's instructions. */
export interface ChartView {
  readonly kind: "chart";
  readonly title: string;
  readonly xLabel: string;
  readonly values: readonly number[];
  readonly limit?: { readonly value: number; readonly label: string };
}

/** Labeled horizontal bars, such as a histogram. */
export interface BarsView {
  readonly kind: "bars";
  readonly title: string;
  readonly bars: readonly { readonly label: string; readonly value: number; readonly role?: string }[];
}

export interface ImageView {
  readonly kind: "image";
  readonly width: number;
  readonly height: number;
  /** Four bytes a pixel, top row first. */
  readonly rgba: Uint8Array;
  /** The same pixels as a PNG file. */
  readonly png: Uint8Array;
}

/** A renderer-independent description of displayed output. */
export type View =
  | TextView
  | CodeView
  | SideBySideView
  | TableView
  | StackView
  | FoldView
  | GraphView
  | ChartView
  | BarsView
  | ImageView;

export function toSpans(text: RichText): readonly Span[] {
  return typeof text === "string" ? [{ text }] : text;
}

export function toPlainText(text: Cell): string {
  return typeof text === "object" ? text.map((span) => span.text).join("") : String(text);
}

export function paragraph(text: RichText, tone?: TextView["tone"]): TextView {
  return { kind: "text", text, tone };
}

export function heading(text: string): TextView {
  return paragraph(text, "heading");
}

export function hint(text: string): TextView {
  return paragraph([{ text, role: "comment" }]);
}

/** Stacks views vertically. Skips undefined and false, so that a caller can write `condition && view`. */
export function stack(...children: (View | undefined | false)[]): StackView {
  return { kind: "stack", children: children.filter((child) => child !== undefined && child !== false) };
}

export function fold(summary: RichText, body: View, open = false): FoldView {
  return { kind: "fold", summary, body, open };
}

export function table(columns: readonly string[], rows: readonly (readonly Cell[])[], whole = false): TableView {
  return { kind: "table", columns, rows, whole };
}

/** Text whose line breaks and spacing matter. */
export function preformatted(text: string, whole = false): CodeView {
  const lines = text.replace(/\n$/, "").split("\n");
  return { kind: "code", lines: lines.map((line) => ({ spans: [{ text: line }] })), whole };
}

/** Formats a count with its noun: "1 pass", "2 passes". */
export function formatCount(count: number, singular: string, plural = `${singular}s`): string {
  return `${count} ${count === 1 ? singular : plural}`;
}
