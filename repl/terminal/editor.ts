// The input buffer and its editing keys. Buffers are immutable: each edit returns a new one.
import type { Key } from "node:readline";

export interface InputBuffer {
  readonly text: string;
  /** An index into the text, never inside a grapheme. */
  readonly cursor: number;
}

export const EMPTY: InputBuffer = { text: "", cursor: 0 };

export const INDENT = "  ";
const WORD_BEFORE = /[\p{ID_Continue}$]*[^\p{ID_Continue}$]*$/u;
const WORD_AFTER = /^[^\p{ID_Continue}$]*[\p{ID_Continue}$]*/u;

type Bindings = Readonly<Record<string, (buffer: InputBuffer) => number>>;

/** Emacs bindings as in readline, keyed by `getChord`. Each function returns the position to move or delete to. */
const MOVES: Bindings = {
  left: findPreviousChar,
  "ctrl-b": findPreviousChar,
  right: findNextChar,
  "ctrl-f": findNextChar,
  "ctrl-left": findWordStart,
  "meta-left": findWordStart,
  "meta-b": findWordStart,
  "ctrl-right": findWordEnd,
  "meta-right": findWordEnd,
  "meta-f": findWordEnd,
  home: findLineStart,
  "ctrl-a": findLineStart,
  end: findLineEnd,
  "ctrl-e": findLineEnd,
};
const DELETIONS: Bindings = { backspace: findPreviousChar, delete: findNextChar, "ctrl-d": findNextChar };
const KILLS: Bindings = {
  "ctrl-w": findWordStart,
  "meta-backspace": findWordStart,
  "meta-d": findWordEnd,
  "ctrl-u": findLineStart,
  "ctrl-k": (buffer) => (findLineEnd(buffer) === buffer.cursor ? findNextChar(buffer) : findLineEnd(buffer)),
};

/** A key's name with its modifier, such as "ctrl-a". */
export function getChord({ name = "", ctrl, meta }: Key): string {
  return `${ctrl ? "ctrl-" : ""}${meta && name !== "escape" ? "meta-" : ""}${name === "enter" ? "return" : name}`;
}

/** Applies a movement or deletion key, or returns undefined for any other key. `killed` is the text for Ctrl-Y. */
export function applyKey(buffer: InputBuffer, chord: string): { buffer: InputBuffer; killed?: string } | undefined {
  if (chord in MOVES) return { buffer: { ...buffer, cursor: MOVES[chord](buffer) } };
  const target = (DELETIONS[chord] ?? KILLS[chord])?.(buffer);
  if (target === undefined) return undefined;
  const [start, end] = [Math.min(buffer.cursor, target), Math.max(buffer.cursor, target)];
  const killed = chord in KILLS ? buffer.text.slice(start, end) : undefined;
  return { buffer: replace(buffer, start, end, ""), killed };
}

export function createBuffer(text: string): InputBuffer {
  return { text, cursor: text.length };
}

export function replace({ text }: InputBuffer, start: number, end: number, inserted: string): InputBuffer {
  return { text: text.slice(0, start) + inserted + text.slice(end), cursor: start + inserted.length };
}

export function insert(buffer: InputBuffer, inserted: string): InputBuffer {
  return replace(buffer, buffer.cursor, buffer.cursor, inserted);
}

/** Inserts the first text of an auto-indented line. A closing bracket removes one indentation level. */
export function startLine(buffer: InputBuffer, text: string): InputBuffer {
  const isClosingBracket = /^[)\]}]/.test(text) && getLinePrefix(buffer).endsWith(INDENT);
  return replace(buffer, buffer.cursor - (isClosingBracket ? INDENT.length : 0), buffer.cursor, text);
}

/** Inserts a newline with the current indentation, plus one level after an opening bracket. */
export function breakLine(buffer: InputBuffer): InputBuffer {
  const line = getLinePrefix(buffer);
  const indentation = line.slice(0, line.length - line.trimStart().length);
  return insert(buffer, `\n${indentation}${/[([{]$/.test(line.trimEnd()) ? INDENT : ""}`);
}

export function isAtIndentation(buffer: InputBuffer): boolean {
  return getLinePrefix(buffer).trim() === "";
}

/** The cursor on the line above or below, or undefined if there is none. */
export function moveVertically(buffer: InputBuffer, direction: -1 | 1): InputBuffer | undefined {
  const adjacentOffset = direction < 0 ? findLineStart(buffer) - 1 : findLineEnd(buffer) + 1;
  if (adjacentOffset < 0 || adjacentOffset > buffer.text.length) return undefined;
  const adjacent = { ...buffer, cursor: adjacentOffset };
  const target = Math.min(findLineStart(adjacent) + getLinePrefix(buffer).length, findLineEnd(adjacent));
  return { ...buffer, cursor: getGrapheme(buffer.text, target)?.index ?? target };
}

function getLinePrefix(buffer: InputBuffer): string {
  return buffer.text.slice(findLineStart(buffer), buffer.cursor);
}

function findLineStart({ text, cursor }: InputBuffer): number {
  return text.slice(0, cursor).lastIndexOf("\n") + 1;
}

function findLineEnd({ text, cursor }: InputBuffer): number {
  const index = text.indexOf("\n", cursor);
  return index < 0 ? text.length : index;
}

function findPreviousChar({ text, cursor }: InputBuffer): number {
  return getGrapheme(text, cursor - 1)?.index ?? 0;
}

function findNextChar({ text, cursor }: InputBuffer): number {
  return cursor + (getGrapheme(text, cursor)?.segment.length ?? 0);
}

function findWordStart({ text, cursor }: InputBuffer): number {
  // An end-anchored pattern is tried at every start position, so limit the input to avoid quadratic time.
  return cursor - (WORD_BEFORE.exec(text.slice(Math.max(0, cursor - 200), cursor))?.[0].length ?? 0);
}

function findWordEnd({ text, cursor }: InputBuffer): number {
  return cursor + (WORD_AFTER.exec(text.slice(cursor))?.[0].length ?? 0);
}

function getGrapheme(text: string, index: number): Intl.SegmentData | undefined {
  return new Intl.Segmenter().segment(text).containing(index);
}
