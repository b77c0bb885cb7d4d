import { InputError } from "../../../ir/errors.ts";
import { Atom, intern, internRange, Token, toCodeUnits, updateHash } from "./atoms.ts";
import type { Position, SourceFile } from "./source-map.ts";

export const END = new Atom("end of input", Token.End, 0);
export const NEWLINE = new Atom("end of line", Token.Newline, 0);

const Char = {
  Newline: 10,
  Space: 32,
  Hash: 35,
  Star: 42,
  Plus: 43,
  Minus: 45,
  Dot: 46,
  Slash: 47,
  Equals: 61,
  LowerE: 101,
  LowerX: 120,
} as const;

const CharClass = { Other: 0, Blank: 1, Letter: 2, Digit: 3 } as const;

const CHAR_CLASS = new Uint8Array(128);
for (const blank of " \t\v\f") CHAR_CLASS[blank.charCodeAt(0)] = CharClass.Blank;
CHAR_CLASS.fill(CharClass.Letter, 65, 91).fill(CharClass.Letter, 97, 123).fill(CharClass.Letter, 95, 96);
CHAR_CLASS.fill(CharClass.Digit, 48, 58);

const PUNCTUATION: [Token, string][] = [
  [Token.LeftParen, "("],
  [Token.RightParen, ")"],
  [Token.LeftBracket, "["],
  [Token.RightBracket, "]"],
  [Token.LeftBrace, "{"],
  [Token.RightBrace, "}"],
  [Token.Dot, "."],
  [Token.Comma, ","],
  [Token.Colon, ":"],
  [Token.Semicolon, ";"],
  [Token.Question, "?"],
  [Token.Hash, "#"],
  [Token.Paste, "##"],
  [Token.Assign, "="],
  [Token.CompoundAssign, "+= -= *= /= %= &= |= ^= <<= >>="],
  [Token.IncDec, "++ --"],
  [Token.Not, "! ~"],
  [Token.LogicalOr, "||"],
  [Token.LogicalXor, "^^"],
  [Token.LogicalAnd, "&&"],
  [Token.BitOr, "|"],
  [Token.BitXor, "^"],
  [Token.BitAnd, "&"],
  [Token.Equality, "== !="],
  [Token.Relation, "< > <= >="],
  [Token.Shift, "<< >>"],
  [Token.Additive, "+ -"],
  [Token.Multiplicative, "* / %"],
];

// An operator is one character, optionally doubled and optionally followed by `=`. Each form has a lookup table.
const [SINGLE, DOUBLED, WITH_EQUALS, DOUBLED_WITH_EQUALS] = [0, 1, 2, 3].map((): (Atom | undefined)[] =>
  new Array(128).fill(undefined),
);
for (const [kind, spellings] of PUNCTUATION) {
  for (const text of spellings.split(" ")) {
    const twoCharTable = text[1] === "=" ? WITH_EQUALS : DOUBLED;
    const table = [SINGLE, twoCharTable, DOUBLED_WITH_EQUALS][text.length - 1];
    table[text.charCodeAt(0)] = intern(text, kind);
  }
}

/** Splits one file into tokens. */
export class Lexer {
  /** The start position of the last token. */
  position: Position = 0;
  /** Whether the last token was the first of its line. */
  startsLine = false;
  /** While true, the lexer stops at the end of the line and returns `NEWLINE`. */
  inDirective = false;
  private readonly text: string;
  private readonly codes: Uint16Array;
  private readonly base: Position;
  private offset = 0;
  readonly file: SourceFile;

  constructor(file: SourceFile) {
    this.file = file;
    this.text = file.text;
    this.codes = toCodeUnits(file.text);
    this.base = file.base;
  }

  next(): Atom {
    const { codes } = this;
    const { length } = codes;
    let index = this.offset;
    this.startsLine = index === 0;
    while (index < length) {
      const code = codes[index];
      const charClass = code < 128 ? CHAR_CLASS[code] : CharClass.Other;
      if (charClass === CharClass.Blank) {
        index++;
      } else if (code === Char.Newline) {
        if (this.inDirective) break;
        this.startsLine = true;
        index++;
      } else if (code === Char.Slash && this.startsComment(index)) {
        index = this.findCommentEnd(index);
      } else {
        this.position = this.base + index;
        if (charClass === CharClass.Letter) return this.scanWord(index);
        if (charClass === CharClass.Digit) return this.scanNumber(index);
        return this.scanPunctuation(index, code);
      }
    }
    this.offset = index;
    this.position = this.base + index;
    return this.inDirective ? NEWLINE : END;
  }

  /** Whether `(` follows the last token without whitespace, which makes a macro function-like. */
  isFollowedByParen(): boolean {
    return this.text.startsWith("(", this.offset);
  }

  /** Returns the raw remainder of the line, for directives whose argument is not tokenized. */
  readRestOfLine(): string {
    const start = this.offset;
    this.offset = this.findLineEnd(start);
    return this.text.slice(start, this.offset).trim();
  }

  /** Skips excluded text through the next `#` that starts a line. Returns false at the end of the file. */
  skipToDirective(): boolean {
    const { codes } = this;
    const { length } = codes;
    let isLineStart = false;
    let index = this.offset;
    while (index < length) {
      const code = codes[index];
      if (code === Char.Newline) {
        isLineStart = true;
      } else if (code === Char.Slash && this.startsComment(index)) {
        index = this.findCommentEnd(index);
        continue;
      } else if (code === Char.Hash && isLineStart) {
        this.offset = index + 1;
        return true;
      } else if (code > Char.Space) {
        isLineStart = false;
      }
      index++;
    }
    this.offset = index;
    return false;
  }

  private getCode(index: number): number {
    return index < this.codes.length ? this.codes[index] : 0;
  }

  private startsComment(start: number): boolean {
    const second = this.getCode(start + 1);
    return second === Char.Slash || second === Char.Star;
  }

  private findCommentEnd(start: number): number {
    if (this.text.charCodeAt(start + 1) === Char.Slash) return this.findLineEnd(start);
    const end = this.text.indexOf("*/", start + 2);
    if (end < 0) throw new InputError("this comment is never closed", this.file.getLocation(this.base + start));
    return end + 2;
  }

  private findLineEnd(from: number): number {
    const end = this.text.indexOf("\n", from);
    return end < 0 ? this.text.length : end;
  }

  private scanWord(start: number): Atom {
    const { codes } = this;
    let hash = 0;
    let end = start;
    for (; end < codes.length; end++) {
      const code = codes[end];
      if (code >= 128 || CHAR_CLASS[code] < CharClass.Letter) break;
      hash = updateHash(hash, code);
    }
    this.offset = end;
    return internRange(codes, start, end, hash);
  }

  /** Consumes every character that could belong to a number. Interning validates the spelling. */
  private scanNumber(start: number): Atom {
    const { codes } = this;
    const isHex = (this.getCode(start + 1) | 32) === Char.LowerX;
    let hash = 0;
    let dotCount = 0;
    let end = start;
    for (; end < codes.length; end++) {
      const code = codes[end];
      if (code === Char.Plus || code === Char.Minus) {
        if (isHex || (codes[end - 1] | 32) !== Char.LowerE) break;
      } else if (code === Char.Dot) {
        // A second dot starts a swizzle.
        if (dotCount++ > 0) break;
      } else if (code >= 128 || CHAR_CLASS[code] < CharClass.Letter) {
        break;
      }
      hash = updateHash(hash, code);
    }
    this.offset = end;
    return internRange(codes, start, end, hash);
  }

  private scanPunctuation(start: number, code: number): Atom {
    let token = code < 128 ? SINGLE[code] : undefined;
    if (token === undefined) {
      this.offset = start + ((this.text.codePointAt(start) ?? 0) > 0xffff ? 2 : 1);
      return internRange(this.codes, start, this.offset, updateHash(0, code));
    }
    const second = this.getCode(start + 1);
    if (second === Char.Equals) {
      token = WITH_EQUALS[code] ?? token;
    } else if (second === code) {
      const compoundAssign = this.getCode(start + 2) === Char.Equals ? DOUBLED_WITH_EQUALS[code] : undefined;
      token = compoundAssign ?? DOUBLED[code] ?? token;
    } else if (code === Char.Dot && second < 128 && CHAR_CLASS[second] === CharClass.Digit) {
      return this.scanNumber(start);
    }
    this.offset = start + token.text.length;
    return token;
  }
}
