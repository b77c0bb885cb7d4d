import type { Availability } from "../language.ts";

/** Token kinds. Operators of one precedence level share a kind. */
export const Token = {
  End: 0,
  Newline: 1,
  Invalid: 2,
  // Words
  Identifier: 3,
  Reserved: 4,
  TypeName: 5,
  Qualifier: 6,
  Layout: 7,
  Precision: 8,
  Struct: 9,
  If: 10,
  Else: 11,
  For: 12,
  While: 13,
  Do: 14,
  Switch: 15,
  Case: 16,
  Default: 17,
  Jump: 18,
  Bool: 19,
  // Numbers
  Int: 20,
  Uint: 21,
  Float: 22,
  // Punctuation
  LeftParen: 23,
  RightParen: 24,
  LeftBracket: 25,
  RightBracket: 26,
  LeftBrace: 27,
  RightBrace: 28,
  Dot: 29,
  Comma: 30,
  Colon: 31,
  Semicolon: 32,
  Question: 33,
  Hash: 34,
  Paste: 35,
  Assign: 36,
  CompoundAssign: 37,
  IncDec: 38,
  Not: 39,
  // Binary operators, in order of increasing precedence
  LogicalOr: 40,
  LogicalXor: 41,
  LogicalAnd: 42,
  BitOr: 43,
  BitXor: 44,
  BitAnd: 45,
  Equality: 46,
  Relation: 47,
  Shift: 48,
  Additive: 49,
  Multiplicative: 50,
} as const;
export type Token = (typeof Token)[keyof typeof Token];

const NO_CODES: readonly number[] = [];

/** An interned token: equal spellings share one object, which is classified only once. */
export class Atom {
  /** The value of a number. */
  value = 0;
  /** The error message for a malformed token. */
  error: string | undefined = undefined;
  /** The error message for a token that is valid GLSL but unsupported. */
  unsupportedError: string | undefined = undefined;
  /** The versions in which this word is a keyword; undefined for all versions. */
  availability: Availability | undefined = undefined;
  /** The versions in which this word is reserved while it is not a keyword. */
  reservedIn: Availability | undefined = undefined;
  /** Whether any shader has defined this word as a macro. If false, the macro table lookup is skipped. */
  maybeMacro = false;
  /** Set on the non-expandable copy of a macro name that occurs in its own expansion. */
  original: Atom | undefined = undefined;
  /** Whether a module-level table refers to this atom, so that it must never be evicted. */
  permanent = false;
  /** The character codes of `text`; empty unless the atom is interned. */
  codes: readonly number[] = NO_CODES;
  readonly text: string;
  kind: Token;
  readonly hash: number;

  constructor(text: string, kind: Token, hash: number) {
    this.text = text;
    this.kind = kind;
    this.hash = hash;
  }

  get isWord(): boolean {
    return this.kind >= Token.Identifier && this.kind <= Token.Bool;
  }
}

const INITIAL_SLOTS = 1 << 14;
const MAX_ATOMS = 100_000;

let slots: (Atom | undefined)[] = new Array(INITIAL_SLOTS).fill(undefined);
let atomCount = 0;

export function updateHash(hash: number, code: number): number {
  return (Math.imul(hash, 16777619) ^ code) & 0x3fffffff;
}

/** V8 reads a typed array of code units twice as fast as a string, which may be a slice or a rope. */
export function toCodeUnits(text: string): Uint16Array {
  const bytes = Buffer.from(text, "utf16le");
  return new Uint16Array(bytes.buffer, bytes.byteOffset, text.length);
}

/** Interns `source[start..end)`. The lexer computes `hash` while scanning. */
export function internRange(source: Uint16Array, start: number, end: number, hash: number): Atom {
  const mask = slots.length - 1;
  const length = end - start;
  for (let slot = hashToSlot(hash) & mask; ; slot = (slot + 1) & mask) {
    const entry = slots[slot];
    if (entry === undefined) return createAtom(source.subarray(start, end), hash);
    if (entry.hash !== hash || entry.codes.length !== length) continue;
    const { codes } = entry;
    let matchLength = 0;
    while (matchLength < length && codes[matchLength] === source[start + matchLength]) matchLength++;
    if (matchLength === length) return entry;
  }
}

/** Interns `text` permanently, for use in module-level tables. */
export function intern(text: string, kind?: Token): Atom {
  const codes = toCodeUnits(text);
  const interned = internRange(codes, 0, text.length, codes.reduce(updateHash, 0));
  interned.permanent = true;
  if (kind !== undefined) interned.kind = kind;
  return interned;
}

/** Bounds the table size in a long-lived process. Only safe between programs. */
export function evictAtoms(): void {
  if (atomCount > MAX_ATOMS) rehash(INITIAL_SLOTS, (entry) => entry.permanent);
}

function hashToSlot(hash: number): number {
  return Math.imul(hash, 0x9e3779b1) >>> 9;
}

function createAtom(codes: Uint16Array, hash: number): Atom {
  if (atomCount * 2 >= slots.length) rehash(slots.length * 2, () => true);
  const text = Buffer.from(codes.buffer, codes.byteOffset, codes.byteLength).toString("utf16le");
  const newAtom = new Atom(text, Token.Identifier, hash);
  newAtom.codes = [...codes];
  if (/^\.?\d/.test(text)) classifyNumber(newAtom);
  else if (!/^\w/.test(text)) markInvalid(newAtom, `unexpected character '${text}'`);
  insertAtom(newAtom);
  return newAtom;
}

function insertAtom(newAtom: Atom): void {
  const mask = slots.length - 1;
  let slot = hashToSlot(newAtom.hash) & mask;
  while (slots[slot] !== undefined) slot = (slot + 1) & mask;
  slots[slot] = newAtom;
  atomCount++;
}

function rehash(size: number, shouldKeep: (entry: Atom) => boolean): void {
  const oldSlots = slots;
  slots = new Array(size).fill(undefined);
  atomCount = 0;
  for (const entry of oldSlots) if (entry !== undefined && shouldKeep(entry)) insertAtom(entry);
}

const INTEGER = /^(0[xX][\da-fA-F]+|0[0-7]*|[1-9]\d*)([uU]?)([lL]?)$/;
const FLOAT = /^((?:\d+\.\d*|\.\d+)(?:[eE][+-]?\d+)?|\d+[eE][+-]?\d+)([fF]|lf|LF)?$/;

function classifyNumber(atom: Atom): void {
  const { text } = atom;
  const float = FLOAT.exec(text);
  const integer = float ? null : INTEGER.exec(text);
  if (float) {
    atom.kind = Token.Float;
    atom.value = Math.fround(Number(float[1]));
    if (float[2]?.length === 2) markUnsupported(atom, `doubles are not supported ('${text}')`);
  } else if (integer) {
    atom.kind = integer[2] ? Token.Uint : Token.Int;
    atom.value = /^0\d/.test(text) ? Number.parseInt(integer[1], 8) : Number(integer[1]);
    if (integer[3]) markUnsupported(atom, `64-bit integers are not supported ('${text}')`);
  } else {
    markInvalid(atom, `'${text}' is not a valid number`);
  }
}

function markInvalid(atom: Atom, message: string): void {
  atom.kind = Token.Invalid;
  atom.error = message;
}

function markUnsupported(atom: Atom, reason: string): void {
  atom.kind = Token.Invalid;
  atom.unsupportedError = reason;
}
