import type { Dimensions, Expression, Initializer } from "./ast.ts";
import { Token } from "./atoms.ts";
import type { TokenCursor } from "./token-cursor.ts";

const NO_DIMENSIONS: Dimensions = [];

export function parseExpression(p: TokenCursor): Expression {
  const first = parseAssignment(p);
  if (!p.is(Token.Comma)) return first;
  const items = [first];
  while (p.accept(Token.Comma)) items.push(parseAssignment(p));
  return { kind: "sequence", pos: first.pos, items };
}

/** Parses an expression without a top-level comma operator. */
export function parseAssignment(p: TokenCursor): Expression {
  p.enterNesting();
  let result = parseBinary(p, Token.LogicalOr);
  const { pos } = p;
  if (p.accept(Token.Question)) {
    const ifTrue = parseExpression(p);
    p.expect(Token.Colon, "':'");
    result = { kind: "conditional", pos, condition: result, ifTrue, ifFalse: parseAssignment(p) };
  } else if (p.is(Token.Assign) || p.is(Token.CompoundAssign)) {
    result = { kind: "assign", pos, operator: p.advance(), left: result, right: parseAssignment(p) };
  }
  p.leaveNesting();
  return result;
}

export function parseInitializer(p: TokenCursor): Initializer {
  const { pos } = p;
  if (!p.accept(Token.LeftBrace)) return parseAssignment(p);
  p.enterNesting();
  const items = [parseInitializer(p)];
  while (p.accept(Token.Comma) && !p.is(Token.RightBrace)) items.push(parseInitializer(p));
  p.expect(Token.RightBrace, "',' or '}'");
  p.leaveNesting();
  return { kind: "list", pos, items };
}

/** Parses any number of `[size]` and `[]` suffixes. */
export function parseDimensions(p: TokenCursor): Dimensions {
  if (!p.is(Token.LeftBracket)) return NO_DIMENSIONS;
  const dimensions: (Expression | undefined)[] = [];
  while (p.accept(Token.LeftBracket)) {
    p.enterNesting();
    dimensions.push(p.is(Token.RightBracket) ? undefined : parseAssignment(p));
    p.expect(Token.RightBracket, "']'");
  }
  for (const _ of dimensions) p.leaveNesting();
  return dimensions;
}

/** Precedence climbing: the kinds of the binary operators are their precedences. */
function parseBinary(p: TokenCursor, minPrecedence: Token): Expression {
  const outerChainLength = p.beginChain();
  let left = parseUnary(p);
  while (p.kind >= minPrecedence) {
    const { pos, kind } = p;
    left = { kind: "binary", pos, operator: p.advance(), left, right: parseBinary(p, (kind + 1) as Token) };
    p.extendChain();
  }
  p.endChain(outerChainLength);
  return left;
}

function parseUnary(p: TokenCursor): Expression {
  const { pos, kind } = p;
  if (kind !== Token.Additive && kind !== Token.Not && kind !== Token.IncDec) return parsePostfix(p);
  const operator = p.advance();
  p.enterNesting();
  const operand = parseUnary(p);
  p.leaveNesting();
  if (kind === Token.IncDec) return { kind: "step", pos, operator, operand, postfix: false };
  return { kind: "unary", pos, operator, operand };
}

function parsePostfix(p: TokenCursor): Expression {
  let base = parsePrimary(p);
  for (;;) {
    const { pos, kind } = p;
    if (kind === Token.Dot) {
      p.advance();
      base = parseMember(p, base);
    } else if (kind === Token.LeftBracket) {
      p.advance();
      base = { kind: "index", pos, base, index: parseExpression(p) };
      p.expect(Token.RightBracket, "']'");
    } else if (kind === Token.IncDec) {
      base = { kind: "step", pos, operator: p.advance(), operand: base, postfix: true };
    } else {
      return base;
    }
    p.extendChain();
  }
}

function parseMember(p: TokenCursor, base: Expression): Expression {
  const { pos } = p;
  const name = p.expect(Token.Identifier, "a member name");
  if (!p.accept(Token.LeftParen)) return { kind: "field", pos, base, name };
  if (name.text !== "length") p.fail(`'${name.text}' is not a method; the only one is length()`, pos);
  p.expect(Token.RightParen, "')', as length() takes no arguments");
  return { kind: "length", pos, base };
}

function parsePrimary(p: TokenCursor): Expression {
  const { pos } = p;
  switch (p.kind) {
    case Token.Identifier:
      return p.peekPastBrackets() === Token.LeftParen ? parseCall(p) : { kind: "name", pos, name: p.advance() };
    case Token.TypeName:
      return parseCall(p);
    case Token.Float:
    case Token.Int:
    case Token.Uint:
    case Token.Bool:
      return { kind: "literal", pos, token: p.advance() };
    case Token.LeftParen: {
      p.advance();
      const inner = parseExpression(p);
      p.expect(Token.RightParen, "')'");
      return inner;
    }
    default:
      return p.failUnexpected("an expression");
  }
}

function parseCall(p: TokenCursor): Expression {
  const { pos } = p;
  const isKeyword = p.is(Token.TypeName);
  const callee = p.advance();
  const dimensions = parseDimensions(p);
  return { kind: "call", pos, callee, isKeyword, dimensions, args: parseList(p, parseAssignment) };
}

/** Parses a parenthesized list of arguments or parameters. `(void)` is an empty list. */
export function parseList<Item>(p: TokenCursor, parseItem: (p: TokenCursor) => Item): Item[] {
  p.expect(Token.LeftParen, "'('");
  const items: Item[] = [];
  if (p.is(Token.TypeName) && p.token.text === "void" && p.peek(1) === Token.RightParen) p.advance();
  if (!p.is(Token.RightParen)) {
    do items.push(parseItem(p));
    while (p.accept(Token.Comma));
  }
  p.expect(Token.RightParen, "',' or ')'");
  return items;
}
