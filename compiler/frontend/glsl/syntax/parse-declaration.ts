import type * as ast from "./ast.ts";
import { type Atom, Token } from "./atoms.ts";
import { parseAssignment, parseDimensions, parseInitializer, parseList } from "./parse-expression.ts";
import type { TokenCursor } from "./token-cursor.ts";

const NO_QUALIFIERS: readonly ast.Qualifier[] = [];

/** Whether a declaration starts here, rather than an expression. */
export function startsDeclaration(p: TokenCursor): boolean {
  switch (p.kind) {
    case Token.Qualifier:
    case Token.Layout:
    case Token.Precision:
    case Token.Struct:
      return true;
    case Token.TypeName:
      return p.peekPastBrackets() !== Token.LeftParen;
    case Token.Identifier:
      return p.peekPastBrackets() === Token.Identifier;
    default:
      return false;
  }
}

/** Parses a declaration up to, but excluding, its `;` or function body. */
export function parseDeclaration(p: TokenCursor): ast.Declaration {
  const { pos } = p;
  if (p.accept(Token.Precision)) {
    const precision = p.expect(Token.Qualifier, "lowp, mediump or highp");
    return { kind: "precision", pos, precision, type: parseType(p) };
  }
  const qualifiers = parseQualifiers(p);
  if (qualifiers.length > 0) {
    if (p.is(Token.Semicolon)) return { kind: "qualifiers", pos, qualifiers, names: [] };
    const nextKind = p.is(Token.Identifier) ? p.peek(1) : Token.End;
    if (nextKind === Token.LeftBrace) return parseInterfaceBlock(p, qualifiers);
    if (nextKind === Token.Semicolon || nextKind === Token.Comma) {
      return { kind: "qualifiers", pos, qualifiers, names: parseDeclarators(p) };
    }
  }
  const type = parseType(p);
  if (p.is(Token.Identifier) && p.peek(1) === Token.LeftParen) return parsePrototype(p, qualifiers, type);
  return { kind: "variables", pos, qualifiers, type, declarators: p.is(Token.Semicolon) ? [] : parseDeclarators(p) };
}

function parseQualifiers(p: TokenCursor): readonly ast.Qualifier[] {
  if (!p.is(Token.Qualifier) && !p.is(Token.Layout)) return NO_QUALIFIERS;
  const qualifiers: ast.Qualifier[] = [];
  while (p.is(Token.Qualifier) || p.is(Token.Layout)) {
    const { pos, kind } = p;
    qualifiers.push({ pos, word: p.advance(), layout: kind === Token.Layout ? parseLayout(p) : undefined });
  }
  return qualifiers;
}

function parseLayout(p: TokenCursor): ast.LayoutItem[] {
  const items: ast.LayoutItem[] = [];
  p.expect(Token.LeftParen, "'('");
  do {
    const { pos } = p;
    if (!p.token.isWord) p.failUnexpected("a layout qualifier");
    const name = p.advance().text;
    items.push({ pos, name, value: p.accept(Token.Assign) ? parseAssignment(p) : undefined });
  } while (p.accept(Token.Comma));
  p.expect(Token.RightParen, "',' or ')'");
  return items;
}

function parseType(p: TokenCursor): ast.TypeSpecifier {
  const { pos } = p;
  let name: Atom | undefined;
  let members: ast.Variables[] | undefined;
  const isKeyword = p.is(Token.TypeName);
  if (p.accept(Token.Struct)) {
    name = p.is(Token.Identifier) ? p.advance() : undefined;
    members = parseMembers(p);
  } else {
    name = isKeyword ? p.advance() : p.expect(Token.Identifier, "a type");
  }
  return { pos, name, isKeyword, members, dimensions: parseDimensions(p) };
}

function parseMembers(p: TokenCursor): ast.Variables[] {
  const members: ast.Variables[] = [];
  p.expect(Token.LeftBrace, "'{'");
  p.enterNesting();
  do {
    const { pos } = p;
    const qualifiers = parseQualifiers(p);
    members.push({ kind: "variables", pos, qualifiers, type: parseType(p), declarators: parseDeclarators(p) });
    p.expect(Token.Semicolon, "';'");
  } while (!p.accept(Token.RightBrace));
  p.leaveNesting();
  return members;
}

function parseDeclarators(p: TokenCursor): ast.Declarator[] {
  const declarators = [parseDeclarator(p)];
  while (p.accept(Token.Comma)) declarators.push(parseDeclarator(p));
  return declarators;
}

function parseDeclarator(p: TokenCursor): ast.Declarator {
  const { pos } = p;
  const name = p.expect(Token.Identifier, "a name");
  const dimensions = parseDimensions(p);
  return { pos, name, dimensions, initializer: p.accept(Token.Assign) ? parseInitializer(p) : undefined };
}

function parseInterfaceBlock(p: TokenCursor, qualifiers: readonly ast.Qualifier[]): ast.InterfaceBlock {
  const { pos } = p;
  const name = p.advance();
  const members = parseMembers(p);
  const instance = p.is(Token.Semicolon) ? undefined : parseDeclarator(p);
  return { kind: "interface", pos, qualifiers, name, members, instance };
}

function parsePrototype(p: TokenCursor, qualifiers: readonly ast.Qualifier[], type: ast.TypeSpecifier): ast.Prototype {
  const { pos } = p;
  const name = p.advance();
  return { kind: "prototype", pos, qualifiers, returnType: type, name, parameters: parseList(p, parseParameter) };
}

function parseParameter(p: TokenCursor): ast.Parameter {
  const { pos } = p;
  const qualifiers = parseQualifiers(p);
  const type = parseType(p);
  const name = p.is(Token.Identifier) ? p.advance() : undefined;
  return { pos, qualifiers, type, name, dimensions: parseDimensions(p) };
}
