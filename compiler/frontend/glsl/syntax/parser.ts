import type * as ast from "./ast.ts";
import { Token } from "./atoms.ts";
import { parseDeclaration, startsDeclaration } from "./parse-declaration.ts";
import { parseExpression } from "./parse-expression.ts";
import type { TokenStream } from "./preprocessor.ts";
import type { Position } from "./source-map.ts";
import { TokenCursor } from "./token-cursor.ts";

/** Parses by recursive descent. No symbol table is needed: two consecutive identifiers start a declaration. */
export function parseUnit(stream: TokenStream): ast.TopLevel[] {
  const p = new TokenCursor(stream);
  const unit: ast.TopLevel[] = [];
  while (!p.is(Token.End)) {
    if (p.accept(Token.Semicolon)) continue;
    const declaration = parseDeclaration(p);
    if (declaration.kind === "prototype" && p.is(Token.LeftBrace)) {
      unit.push({ kind: "function", pos: declaration.pos, prototype: declaration, body: parseCompoundStatement(p) });
    } else {
      p.expect(Token.Semicolon, "';'");
      unit.push(declaration);
    }
  }
  return unit;
}

function parseCompoundStatement(p: TokenCursor): ast.Statement[] {
  const { pos } = p;
  const body: ast.Statement[] = [];
  p.expect(Token.LeftBrace, "'{'");
  while (!p.accept(Token.RightBrace)) {
    if (p.is(Token.End)) p.fail("this '{' is never closed", pos);
    body.push(parseStatement(p));
  }
  return body;
}

function parseStatement(p: TokenCursor): ast.Statement {
  p.enterNesting();
  if (p.is(Token.LeftBracket)) skipAttributes(p);
  const statement = parseStatementByKind(p);
  p.leaveNesting();
  return statement;
}

/** Attributes such as `[[unroll]]` are hints, which a compiler may ignore. */
function skipAttributes(p: TokenCursor): void {
  if (!p.language.extensions.has("GL_EXT_control_flow_attributes")) return;
  p.advance();
  p.expect(Token.LeftBracket, "'['");
  while (!p.is(Token.RightBracket) && !p.is(Token.End)) p.advance();
  p.expect(Token.RightBracket, "']]'");
  p.expect(Token.RightBracket, "']]'");
}

function parseStatementByKind(p: TokenCursor): ast.Statement {
  const { pos } = p;
  switch (p.kind) {
    case Token.LeftBrace:
      return { kind: "block", pos, body: parseCompoundStatement(p) };
    case Token.If: {
      p.advance();
      const condition = parseParenthesized(p);
      const ifTrue = parseStatement(p);
      return { kind: "if", pos, condition, ifTrue, ifFalse: p.accept(Token.Else) ? parseStatement(p) : undefined };
    }
    case Token.For:
      return parseFor(p, pos);
    case Token.While:
      return parseWhile(p, pos);
    case Token.Do:
      return parseDoWhile(p, pos);
    case Token.Switch:
      p.advance();
      return { kind: "switch", pos, selector: parseParenthesized(p), body: parseCompoundStatement(p) };
    case Token.Case:
    case Token.Default: {
      const label = p.advance().kind === Token.Case ? parseExpression(p) : undefined;
      p.expect(Token.Colon, "':'");
      return { kind: "case", pos, label };
    }
    case Token.Jump: {
      const keyword = p.advance();
      const value = keyword.text === "return" && !p.is(Token.Semicolon) ? parseExpression(p) : undefined;
      p.expect(Token.Semicolon, "';'");
      return { kind: "jump", pos, keyword, value };
    }
    default:
      return parseSimpleStatement(p);
  }
}

function parseSimpleStatement(p: TokenCursor): ast.Statement {
  const { pos } = p;
  if (p.accept(Token.Semicolon)) return { kind: "block", pos, body: [] };
  const statement: ast.Statement = startsDeclaration(p)
    ? parseDeclaration(p)
    : { kind: "expression", pos, expression: parseExpression(p) };
  p.expect(Token.Semicolon, "';'");
  return statement;
}

function parseParenthesized(p: TokenCursor): ast.Expression {
  p.expect(Token.LeftParen, "'('");
  const expression = parseExpression(p);
  p.expect(Token.RightParen, "')'");
  return expression;
}

function parseLoopCondition(p: TokenCursor): ast.Expression | ast.Variables {
  if (!startsDeclaration(p)) return parseExpression(p);
  const node = parseDeclaration(p);
  if (node.kind === "variables" && node.declarators.length === 1 && node.declarators[0].initializer) return node;
  return p.fail("a loop condition can declare only one variable, with an initializer", node.pos);
}

function parseFor(p: TokenCursor, pos: Position): ast.Loop {
  p.advance();
  p.expect(Token.LeftParen, "'('");
  const init = parseSimpleStatement(p);
  const condition = p.is(Token.Semicolon) ? undefined : parseLoopCondition(p);
  p.expect(Token.Semicolon, "';'");
  const step = p.is(Token.RightParen) ? undefined : parseExpression(p);
  p.expect(Token.RightParen, "')'");
  return { kind: "loop", pos, init, condition, step, body: parseStatement(p), isDoWhile: false };
}

function parseWhile(p: TokenCursor, pos: Position): ast.Loop {
  p.advance();
  p.expect(Token.LeftParen, "'('");
  const condition = parseLoopCondition(p);
  p.expect(Token.RightParen, "')'");
  return { kind: "loop", pos, init: undefined, condition, step: undefined, body: parseStatement(p), isDoWhile: false };
}

function parseDoWhile(p: TokenCursor, pos: Position): ast.Loop {
  p.advance();
  const body = parseStatement(p);
  p.expect(Token.While, "'while'");
  const condition = parseParenthesized(p);
  p.expect(Token.Semicolon, "';'");
  return { kind: "loop", pos, init: undefined, condition, step: undefined, body, isDoWhile: true };
}
