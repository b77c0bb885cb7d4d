import type { Language } from "../language.ts";
import { glslLimits } from "../limits.ts";
import { type Atom, Token } from "./atoms.ts";
import { classifyWord, explainReserved, getUnsupportedError } from "./keywords.ts";
import { END } from "./lexer.ts";
import type { TokenStream } from "./preprocessor.ts";
import type { Position } from "./source-map.ts";

/** The parser's position in the token stream. */
export class TokenCursor {
  token: Atom = END;
  /** The token's kind in this shader's dialect. */
  kind: Token = Token.End;
  pos: Position = 0;
  readonly language: Language;
  private readonly tokens: readonly Atom[];
  private readonly positions: readonly Position[];
  private index = -1;
  private nesting = 0;
  /** The longest operator chain in the expression just parsed, which adds to the depth of its tree. */
  private chainLength = 0;
  private readonly stream: TokenStream;

  constructor(stream: TokenStream) {
    this.stream = stream;
    this.tokens = stream.tokens;
    this.positions = stream.positions;
    this.language = stream.language;
    this.advance();
  }

  /** Consumes and returns the current token. */
  advance(): Atom {
    const consumed = this.token;
    if (this.index < this.tokens.length - 1) this.index++;
    this.token = this.tokens[this.index];
    this.pos = this.positions[this.index];
    this.kind = classifyWord(this.token, this.language);
    return consumed;
  }

  is(kind: Token): boolean {
    return this.kind === kind;
  }

  accept(kind: Token): boolean {
    if (this.kind !== kind) return false;
    this.advance();
    return true;
  }

  expect(kind: Token, description: string): Atom {
    if (this.kind !== kind) this.failUnexpected(description);
    return this.advance();
  }

  /** The kind of the token `distance` ahead. */
  peek(distance: number): Token {
    return classifyWord(this.tokens[Math.min(this.index + distance, this.tokens.length - 1)], this.language);
  }

  /** The kind of the first token after this one and any `[...]` that follow it. */
  peekPastBrackets(): Token {
    let distance = 1;
    for (let bracketDepth = 0; ; distance++) {
      const kind = this.peek(distance);
      if (kind === Token.LeftBracket) bracketDepth++;
      else if (bracketDepth === 0 || bracketDepth > glslLimits.nesting || kind === Token.End) return kind;
      else if (kind === Token.RightBracket) bracketDepth--;
    }
  }

  /** Enters a nesting level. Later phases recurse over the tree and rely on this bound. */
  enterNesting(): void {
    if (++this.nesting > glslLimits.nesting) this.fail(`the code is nested beyond the limit of ${glslLimits.nesting}`);
  }

  leaveNesting(): void {
    this.nesting--;
  }

  /** Counts a left-associative or postfix operator. */
  extendChain(): void {
    if (++this.chainLength > glslLimits.operatorChain) {
      this.fail(`an expression exceeds the limit of ${glslLimits.operatorChain} chained operators`);
    }
  }

  /** Resets the operator count for a new operand. Pass the result to `endChain`. */
  beginChain(): number {
    const outerLength = this.chainLength;
    this.chainLength = 0;
    return outerLength;
  }

  endChain(outerLength: number): void {
    this.chainLength = Math.max(this.chainLength, outerLength);
  }

  failUnexpected(expected: string): never {
    const { token, kind } = this;
    if (token.unsupportedError !== undefined) this.stream.sources.failUnsupported(this.pos, token.unsupportedError);
    if (token.error !== undefined && kind === Token.Invalid) this.fail(token.error);
    if (kind === Token.Reserved) this.failReserved(token, this.pos);
    const previous = this.tokens[Math.max(this.index - 1, 0)];
    if (
      classifyWord(previous, this.language) === Token.Identifier &&
      previous.availability &&
      previous.kind !== Token.Reserved
    ) {
      this.failReserved(previous, this.positions[Math.max(this.index - 1, 0)]);
    }
    return this.fail(`expected ${expected}, found ${token === END ? token.text : `'${token.text}'`}`);
  }

  fail(message: string, pos: Position = this.pos): never {
    return this.stream.sources.fail(pos, message);
  }

  private failReserved(word: Atom, pos: Position): never {
    const message = getUnsupportedError(word);
    if (message !== undefined) this.stream.sources.failUnsupported(pos, message);
    return this.fail(explainReserved(word, this.language), pos);
  }
}
