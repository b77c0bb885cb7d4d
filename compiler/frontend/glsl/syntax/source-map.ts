import { InputError, type SourceLocation, UnsupportedError } from "../../../ir/errors.ts";

/** A character offset into the concatenation of a shader's source files. */
export type Position = number;

/** One file of a shader, or one section of a container, ready for the lexer. */
export class SourceFile {
  /** The text with line continuations removed. Offsets index this string. */
  readonly text: string;
  private readonly original: string;
  private lineStarts: number[] | undefined;
  readonly name: string;
  /** The line of the file on which `source` starts. */
  readonly firstLine: number;
  readonly base: Position;

  constructor(name: string, source: string, firstLine: number, base: Position) {
    this.name = name;
    this.firstLine = firstLine;
    this.base = base;
    const withoutBom = source.charCodeAt(0) === 0xfeff ? source.slice(1) : source;
    this.original = withoutBom.includes("\r") ? withoutBom.replace(/\r\n?/g, "\n") : withoutBom;
    this.text = this.original.includes("\\") ? this.original.replace(CONTINUATION, "") : this.original;
  }

  /** Returns the zero-based index of the line of this source that contains `position`. */
  findLineIndex(position: Position): number {
    const starts = this.getLineStarts();
    const offset = position - this.base;
    let low = 0;
    let high = starts.length - 1;
    while (low < high) {
      const middle = (low + high + 1) >> 1;
      if (starts[middle] <= offset) low = middle;
      else high = middle - 1;
    }
    return low;
  }

  getLocation(position: Position): SourceLocation {
    const index = this.findLineIndex(position);
    return {
      file: this.name,
      line: this.firstLine + index,
      column: position - this.base - this.getLineStarts()[index] + 1,
      sourceLine: this.original.split("\n", index + 1)[index],
    };
  }

  /** The offset in `text` of each line of `original`, so that a continued line keeps its own number. */
  private getLineStarts(): number[] {
    if (this.lineStarts !== undefined) return this.lineStarts;
    const { original } = this;
    const hasContinuations = original.length !== this.text.length;
    const starts = [0];
    let removedLength = 0;
    for (let end = original.indexOf("\n"); end >= 0; end = original.indexOf("\n", end + 1)) {
      if (hasContinuations) removedLength += getContinuationLength(original, end);
      starts.push(end + 1 - removedLength);
    }
    this.lineStarts = starts;
    return starts;
  }
}

/** Whitespace after the backslash is allowed, because it is invisible in an editor. */
const CONTINUATION = /\\[ \t]*\n/g;

function getContinuationLength(text: string, newlineIndex: number): number {
  let index = newlineIndex - 1;
  while (text[index] === " " || text[index] === "\t") index--;
  return text[index] === "\\" ? newlineIndex - index + 1 : 0;
}

/** The files of one shader. Maps positions to source locations. */
export class SourceMap {
  private readonly files: SourceFile[] = [];
  /** The total length of the files. */
  length = 0;
  /** Enabled but unsupported extensions. Errors list them, since their unknown syntax may be the cause. */
  readonly unsupportedExtensions = new Set<string>();

  add(name: string, source: string, firstLine: number): SourceFile {
    const file = new SourceFile(name, source, firstLine, this.length);
    this.files.push(file);
    this.length += file.text.length + 1;
    return file;
  }

  /** Returns the line number of `position` within its file. */
  getLine(position: Position): number {
    const file = this.findFile(position);
    return file.firstLine + file.findLineIndex(position);
  }

  fail(position: Position, message: string): never {
    throw new InputError(this.addExtensionNote(message), this.findFile(position).getLocation(position));
  }

  failUnsupported(position: Position, message: string): never {
    throw new UnsupportedError(this.addExtensionNote(message), this.findFile(position).getLocation(position));
  }

  private addExtensionNote(message: string): string {
    const names = [...this.unsupportedExtensions];
    if (names.length === 0) return message;
    return `${message} (the shader enables ${names.join(", ")}, which ${names.length === 1 ? "is" : "are"} not supported)`;
  }

  private findFile(position: Position): SourceFile {
    return this.files.findLast((file) => file.base <= position) ?? this.files[0];
  }
}
