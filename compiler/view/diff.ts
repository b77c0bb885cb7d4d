import { type Aligned, align, type Key } from "./align.ts";
import { type CodeLine, type CodeView, formatCount, type Mark, type SideBySideView, type Span } from "./view.ts";

const CONTEXT_LINES = 2;
const SPACE = 32;
/** Matches the float or integer interpretation printed after a constant's bits. */
const CONSTANT_INTERPRETATION = /(?<=^\(.*)(\)? = .*|\)$)/;

/**
 * Diffs two listings. Spans are compared by id instead of printed number and keep their names from `before`, so
 * renumbering is not a change.
 */
export function createDiffView(before: readonly CodeLine[], after: readonly CodeLine[]): CodeView {
  const renameSpan = createRenamer(before);
  const renamed = after.map((line) => ({ spans: line.spans.map(renameSpan) }));
  return createKeyedDiffView(before, renamed, hashLine);
}

/** Diffs two listings by line key. Never reads `spans`, which may be computed lazily. */
export function createKeyedDiffView<Line extends CodeLine>(
  before: readonly Line[],
  after: readonly Line[],
  getKey: (line: Line) => Key,
): CodeView {
  const lines = selectContext(align(before, after, getKey)).map((row): CodeLine => {
    if (typeof row === "number") return createGapLine(row);
    const old = row[0];
    return old === undefined ? new MarkedLine(row[1], "added") : new MarkedLine(old, row[1] ? undefined : "removed");
  });
  return { kind: "code", lines };
}

class MarkedLine implements CodeLine {
  private readonly line: CodeLine | undefined;
  readonly mark: Mark | undefined;

  constructor(line: CodeLine | undefined, mark: Mark | undefined) {
    this.line = line;
    this.mark = mark;
  }

  get spans(): readonly Span[] {
    return this.line?.spans ?? [];
  }
}

/** Shows two listings side by side, aligned by `getKey`, with long unchanged ranges omitted. */
export function createSideBySideView(
  titles: readonly [string, string],
  before: readonly CodeLine[],
  after: readonly CodeLine[],
  getKey: (line: CodeLine) => string,
): SideBySideView {
  const rows: Aligned<CodeLine>[] = [];
  let nextUnpaired = 0;
  for (const row of selectContext(align(before, after, getKey))) {
    if (typeof row === "number" || isCommon(row)) {
      rows.push(typeof row === "number" ? [createGapLine(row), createGapLine(row)] : row);
      nextUnpaired = rows.length;
    } else if (row[0]) {
      rows.push([{ ...row[0], mark: "removed" }, undefined]);
    } else if (row[1]) {
      // Pair an added line with the first unpaired removed line of its hunk.
      rows[nextUnpaired] = [rows[nextUnpaired]?.[0], { ...row[1], mark: "added" }];
      nextUnpaired++;
    }
  }
  return { kind: "sideBySide", titles, rows };
}

function createGapLine(count: number): CodeLine {
  return { spans: [{ text: `⋯ ${formatCount(count, "line")}` }], mark: "gap" };
}

function isCommon<T>(row: Aligned<T>): boolean {
  return row[0] !== undefined && row[1] !== undefined;
}

/** Returns the changed rows and their context. A number is a count of omitted rows. */
function selectContext<T>(rows: readonly Aligned<T>[]): (Aligned<T> | number)[] {
  const isShown = new Uint8Array(rows.length);
  for (let index = 0; index < rows.length; index++) {
    if (isCommon(rows[index])) continue;
    for (let i = Math.max(0, index - CONTEXT_LINES); i <= index + CONTEXT_LINES; i++) isShown[i] = 1;
  }
  const result: (Aligned<T> | number)[] = [];
  let omittedCount = 0;
  for (let index = 0; index < rows.length; index++) {
    if (isShown[index] && omittedCount > 0 && result.length > 0) result.push(omittedCount);
    if (isShown[index]) result.push(rows[index]);
    omittedCount = isShown[index] ? 0 : omittedCount + 1;
  }
  return result;
}

/**
 * A 53-bit hash of `line`, using ids instead of numbered names. Ignores padding, which varies with name width and
 * nesting, and the interpretation of constants, which varies with their uses.
 */
function hashLine(line: CodeLine): number {
  let [low, high] = [0, 0];
  let followsName = false;
  for (const span of line.spans) {
    const isName = isNumbered(span);
    const text = span.role !== "number" ? span.text : followsName ? "" : span.text.replace(CONSTANT_INTERPRETATION, "");
    followsName = isName;
    for (let index = 0; index < (isName ? 1 : text.length); index++) {
      const code = isName ? ~(span.id ?? 0) : text.charCodeAt(index);
      if (code === SPACE) continue;
      low = Math.imul(low ^ (low >>> 15) ^ code, 0x85ebca6b);
      high = Math.imul(high ^ (high >>> 13) ^ code, 0x9e3779b1);
    }
  }
  return (high >>> 11) * 2 ** 32 + (low >>> 0);
}

/** True for a positional name, such as `%12` or `b3`. */
function isNumbered({ id, role, text }: Span): boolean {
  return id !== undefined && (role === "value" ? text[0] === "%" : role === "label" && text[0] === "b");
}

/** Returns a function that restores a span's name from `before`. New ids are numbered after the highest in `before`. */
function createRenamer(before: readonly CodeLine[]): (span: Span) => Span {
  const names = new Map<number | undefined, string>();
  const nextNumbers = new Map<string, number>();
  for (const line of before) {
    for (const span of line.spans) {
      if (!isNumbered(span) || names.has(span.id)) continue;
      names.set(span.id, span.text);
      nextNumbers.set(span.text[0], Math.max(nextNumbers.get(span.text[0]) ?? 0, Number(span.text.slice(1)) + 1));
    }
  }
  return (span) => {
    if (!isNumbered(span)) return span;
    let text = names.get(span.id);
    if (text === undefined) {
      const number = nextNumbers.get(span.text[0]) ?? 0;
      nextNumbers.set(span.text[0], number + 1);
      text = `${span.text[0]}${number}`;
      names.set(span.id, text);
    }
    return { ...span, text };
  };
}
