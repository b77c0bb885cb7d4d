import { InputError, type SourceLocation, UnsupportedError } from "../../ir/errors.ts";

/** A printed name: plain or quoted, with an optional `#N` suffix that disambiguates duplicates. */
const NAME = /(?:"[^"\\]*(?:\\.[^"\\]*){0,9999}"|[\w.$@]*)(?:#\d+)?/y;
const WORD = /[A-Za-z_][\w-]*/y;
const INTEGER = /~0|-?(?:0x[\da-f]+|\d+)/iy;

/** A cursor in one line of NIR text. Every read skips leading whitespace. */
export class Scanner {
  position = 0;
  /** The start position of the last token. */
  start = 0;
  readonly text: string;
  readonly line: number;
  readonly file: string | undefined;

  constructor(text: string, line: number, file: string | undefined) {
    this.text = text;
    this.line = line;
    this.file = file;
  }

  private skipSpaces(): void {
    for (let code = this.text.charCodeAt(this.position); code === 32 || code === 9;) {
      code = this.text.charCodeAt(++this.position);
    }
  }

  /** Whether the rest of the line is empty or a comment. */
  get atEnd(): boolean {
    this.skipSpaces();
    return this.position >= this.text.length || this.text.startsWith("//", this.position);
  }

  peek(literal: string): boolean {
    this.skipSpaces();
    return this.text.startsWith(literal, this.position);
  }

  accept(literal: string): boolean {
    if (!this.peek(literal)) return false;
    this.start = this.position;
    this.position += literal.length;
    return true;
  }

  expect(literal: string): void {
    if (!this.accept(literal)) this.failExpected(`"${literal}"`);
  }

  expectEnd(): void {
    if (!this.atEnd) this.failExpected("the end of the line");
  }

  /** Consumes a match of the sticky `pattern` at the current position, if there is one. */
  match(pattern: RegExp): RegExpExecArray | null {
    this.skipSpaces();
    pattern.lastIndex = this.position;
    const match = pattern.exec(this.text);
    if (match === null) return null;
    this.start = this.position;
    this.position = pattern.lastIndex;
    return match;
  }

  expectMatch(pattern: RegExp, description: string): RegExpExecArray {
    return this.match(pattern) ?? this.failExpected(description);
  }

  readWord(description: string): string {
    return this.expectMatch(WORD, description)[0];
  }

  /** Consumes the next word if whitespace follows it and `predicate` accepts it. */
  acceptWord(predicate: (word: string) => boolean): string | null {
    const savedPosition = this.position;
    const word = this.match(/[A-Za-z_][\w-]*(?=\s)/y)?.[0];
    if (word !== undefined && predicate(word)) return word;
    this.position = savedPosition;
    return null;
  }

  readInteger(description: string): number {
    return parseInteger(this.expectMatch(INTEGER, description)[0]) ?? this.fail(`${description} is out of range`);
  }

  /** Reads a name verbatim. The name may be empty. */
  readName(pattern = NAME): string {
    return this.match(pattern)?.[0] ?? "";
  }

  /** Removes the quotes and the `#N` suffix from a printed name. */
  unquote(printedName: string): string {
    const name = printedName.replace(/#\d+$/, "");
    try {
      return name.startsWith('"') ? JSON.parse(name) : name;
    } catch {
      return this.fail("invalid escape sequence in a quoted name");
    }
  }

  /** Reads a comma-separated list. */
  readList<Item>(readItem: () => Item): Item[] {
    const items = [readItem()];
    while (this.accept(",")) items.push(readItem());
    return items;
  }

  failExpected(description: string): never {
    this.skipSpaces();
    return this.fail(`expected ${description}`, this.position);
  }

  /** Throws an `InputError` at `position`, by default the start of the last token. */
  fail(reason: string, position = this.start): never {
    throw new InputError(reason, this.getLocation(position));
  }

  failUnsupported(reason: string, position = this.start): never {
    throw new UnsupportedError(reason, this.getLocation(position));
  }

  private getLocation(position: number): SourceLocation {
    return { file: this.file, line: this.line, column: position + 1, sourceLine: this.text };
  }
}

/** Parses a 32-bit decimal or hexadecimal integer, where "~0" is -1. Returns null for any other text. */
export function parseInteger(text: string): number | null {
  if (text === "~0") return -1;
  if (!/^-?(0x[\da-f]+|\d+)$/i.test(text)) return null;
  const magnitude = Number(text.replace("-", ""));
  if (magnitude > 0xffffffff) return null;
  return text.startsWith("-") ? -magnitude : magnitude;
}
