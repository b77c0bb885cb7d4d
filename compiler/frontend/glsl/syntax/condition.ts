import { glslLimits } from "../limits.ts";
import { type Atom, Token } from "./atoms.ts";
import { NEWLINE } from "./lexer.ts";
import { DEFINED, type MacroTable } from "./macros.ts";

/** Evaluates the integer expressions of `#if` and `#line`, whose macros are already expanded. */
export class DirectiveExpression {
  private index = 0;
  private depth = 0;
  private readonly tokens: readonly Atom[];
  private readonly macros: MacroTable;

  constructor(tokens: readonly Atom[], macros: MacroTable) {
    this.tokens = tokens;
    this.macros = macros;
  }

  get isAtEnd(): boolean {
    return this.index >= this.tokens.length;
  }

  evaluate(): number {
    return this.evaluateBinary(Token.LogicalOr, true);
  }

  expectEnd(): void {
    if (!this.isAtEnd) this.fail(`unexpected '${this.peek().text}' in a preprocessor expression`);
  }

  /** `active` is false in a short-circuited operand, where only syntax errors are reported. */
  private evaluateBinary(minPrecedence: Token, active: boolean): number {
    let left = this.evaluateUnary(active);
    for (let operator = this.peek(); operator.kind >= minPrecedence; operator = this.peek()) {
      this.index++;
      const isShortCircuited = operator.kind === (left === 0 ? Token.LogicalAnd : Token.LogicalOr);
      const right = this.evaluateBinary((operator.kind + 1) as Token, active && !isShortCircuited);
      const isDivision = operator.text === "/" || operator.text === "%";
      if (isDivision && right === 0 && active) this.fail("division by zero in a preprocessor expression");
      const apply = OPERATORS[operator.text] ?? this.fail(`'${operator.text}' is not a preprocessor operator`);
      left = Number(apply(left, right));
    }
    return left;
  }

  private evaluateUnary(active: boolean): number {
    if (++this.depth > glslLimits.macroNesting) {
      this.fail(`a preprocessor expression is nested beyond the limit of ${glslLimits.macroNesting}`);
    }
    const value = this.evaluateOperand(this.advance(), active);
    this.depth--;
    return value;
  }

  private evaluateOperand(tok: Atom, active: boolean): number {
    if (tok === DEFINED) return this.evaluateDefined();
    if (tok.kind === Token.Int || tok.kind === Token.Uint) return tok.value;
    if (tok.kind === Token.Additive) return tok.text === "-" ? -this.evaluateUnary(active) : this.evaluateUnary(active);
    if (tok.kind === Token.Not)
      return tok.text === "~" ? ~this.evaluateUnary(active) : Number(this.evaluateUnary(active) === 0);
    if (tok.kind === Token.LeftParen) {
      const value = this.evaluateBinary(Token.LogicalOr, active);
      this.expectRightParen();
      return value;
    }
    if (!tok.isWord) this.fail(`expected an integer in a preprocessor expression, found '${tok.text}'`);
    if (active && this.macros.host.language.es) this.fail(`'${tok.text}' is not a defined macro`);
    return 0;
  }

  private evaluateDefined(): number {
    const parenthesized = this.peek().kind === Token.LeftParen;
    if (parenthesized) this.index++;
    const name = this.advance();
    if (!name.isWord) this.fail("'defined' needs a macro name");
    if (parenthesized) this.expectRightParen();
    return Number(this.macros.get(name.original ?? name) !== undefined);
  }

  private expectRightParen(): void {
    if (this.advance().kind !== Token.RightParen) this.fail("expected ')' in a preprocessor expression");
  }

  private peek(): Atom {
    return this.isAtEnd ? NEWLINE : this.tokens[this.index];
  }

  private advance(): Atom {
    return this.tokens[this.index++] ?? NEWLINE;
  }

  private fail(message: string): never {
    return this.macros.host.fail(message);
  }
}

const OPERATORS: Record<string, ((a: number, b: number) => number | boolean) | undefined> = {
  "||": (a, b) => a !== 0 || b !== 0,
  "&&": (a, b) => a !== 0 && b !== 0,
  "|": (a, b) => a | b,
  "^": (a, b) => a ^ b,
  "&": (a, b) => a & b,
  "==": (a, b) => a === b,
  "!=": (a, b) => a !== b,
  "<": (a, b) => a < b,
  ">": (a, b) => a > b,
  "<=": (a, b) => a <= b,
  ">=": (a, b) => a >= b,
  "<<": (a, b) => a * 2 ** (b & 63),
  ">>": (a, b) => Math.floor(a / 2 ** (b & 63)),
  "+": (a, b) => a + b,
  "-": (a, b) => a - b,
  "*": (a, b) => a * b,
  "/": (a, b) => Math.trunc(a / b),
  "%": (a, b) => a % b,
};
