/** A location in a file: a 1-based line and column for text, or a word offset for a binary. */
export interface SourceLocation {
  readonly file?: string;
  readonly line?: number;
  readonly column?: number;
  readonly wordOffset?: number;
  /** The source text of `line`. */
  readonly sourceLine?: string;
}

/** Invalid or rejected input. It is reported without a stack trace. */
export class InputError extends Error {
  override name = "InputError";
  /** The message without the location. */
  readonly reason: string;
  readonly place: SourceLocation;

  constructor(reason: string, location: SourceLocation = {}) {
    super(formatMessage(reason, location));
    this.reason = reason;
    this.place = location;
  }
}

/** Possibly valid input that needs a feature missing from a front end, a back end or the interpreter. */
export class UnsupportedError extends InputError {}

const MAX_EXCERPT = 160;

function formatMessage(reason: string, { file, line, column, wordOffset, sourceLine }: SourceLocation): string {
  const position = [file, line, column].filter((part) => part !== undefined).join(":");
  const parts = [position, wordOffset === undefined ? "" : `word ${wordOffset}`, reason];
  const message = parts.filter((part) => part !== "").join(": ");
  if (sourceLine === undefined) return message;

  const start = Math.max(0, (column ?? 0) - MAX_EXCERPT / 2);
  const excerpt = sourceLine.slice(start, start + MAX_EXCERPT).replace(/\p{Cc}/gu, " ");
  const caret = column === undefined ? "" : `\n  ${" ".repeat(Math.max(0, column - 1 - start))}^`;
  return `${message}\n  ${excerpt.trimEnd()}${caret}`;
}

/** A misuse of the IR API, such as passing a builder method a value of the wrong bit size. */
export class IrError extends Error {
  override name = "IrError";
}

/** Returns `value`, which an IR invariant requires to be defined. */
export function assertDefined<T>(value: T | null | undefined, description: string): T {
  if (value === null || value === undefined) throw new IrError(`Expected ${description}`);
  return value;
}
