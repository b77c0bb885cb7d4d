import { ALL_EXTENSIONS, type Language, supportsExtension } from "../language.ts";
import { glslLimits } from "../limits.ts";
import { Atom, intern, Token } from "./atoms.ts";
import { END, Lexer } from "./lexer.ts";
import { SourceFile } from "./source-map.ts";

export interface Macro {
  /** Absent for an object-like macro. */
  readonly parameters: readonly Atom[] | undefined;
  readonly body: readonly Atom[];
  /** True while the expansion is being read, during which the macro's own name is not expanded. */
  expanding: boolean;
}

/** The preprocessor services that macro expansion uses. */
export interface MacroHost {
  readonly language: Language;
  /** The values of `__LINE__` and `__FILE__`. */
  getLineNumber(): number;
  getFileNumber(): number;
  fail(message: string): never;
}

/** A partially read token list: a macro expansion, or a pushed-back token. */
interface Frame {
  readonly tokens: readonly Atom[];
  readonly macro: Macro | undefined;
  index: number;
}

export const DEFINED = intern("defined");

const PREDEFINED = new Map<Atom, (host: MacroHost) => number | false>();

function predefine(name: string, getValue: (host: MacroHost) => number | false): void {
  const word = intern(name);
  word.maybeMacro = true;
  PREDEFINED.set(word, getValue);
}

predefine("__LINE__", (host) => host.getLineNumber());
predefine("__FILE__", (host) => host.getFileNumber());
predefine("__VERSION__", ({ language }) => language.version);
predefine("VULKAN", ({ language }) => language.vulkan && 100);
predefine("GL_ES", ({ language }) => language.es && 1);
predefine("GL_FRAGMENT_PRECISION_HIGH", ({ language }) => (language.es || language.version >= 130) && 1);
predefine("GL_core_profile", ({ language }) => !language.es && language.version >= 150 && !language.compatibility && 1);
predefine("GL_compatibility_profile", ({ language }) => language.version >= 150 && language.compatibility && 1);
for (const name of ALL_EXTENSIONS) predefine(name, ({ language }) => supportsExtension(name, language.es) && 1);

/** Tokenizes a short string that belongs to no source file. */
export function tokenize(text: string): Atom[] {
  const lexer = new Lexer(new SourceFile("<macro>", text, 1, 0));
  const tokens: Atom[] = [];
  for (let token = lexer.next(); token !== END; token = lexer.next()) tokens.push(token);
  return tokens;
}

export class MacroTable {
  private readonly macros = new Map<Atom, Macro>();
  private processedTokenCount = 0;
  readonly host: MacroHost;

  constructor(host: MacroHost) {
    this.host = host;
  }

  get(name: Atom): Macro | undefined {
    if (!name.maybeMacro) return undefined;
    const macro = this.macros.get(name);
    if (macro !== undefined) return macro;
    const value = PREDEFINED.get(name)?.(this.host) ?? false;
    return value === false ? undefined : { parameters: undefined, body: tokenize(String(value)), expanding: false };
  }

  define(name: Atom, parameters: Atom[] | undefined, body: Atom[]): void {
    if (name === DEFINED || name.text.startsWith("GL_")) this.host.fail(`the macro name '${name.text}' is reserved`);
    if (body[0]?.kind === Token.Paste || body.at(-1)?.kind === Token.Paste) {
      this.host.fail("'##' needs a token on each side");
    }
    if (parameters !== undefined && body.some((token) => token.kind === Token.Hash)) {
      this.host.fail("GLSL has no strings, so a macro cannot use '#'");
    }
    const previous = this.get(name);
    if (previous && !(areTokensEqual(previous.parameters, parameters) && areTokensEqual(previous.body, body))) {
      this.host.fail(`macro '${name.text}' is already defined differently`);
    }
    name.maybeMacro = true;
    this.macros.set(name, { parameters, body, expanding: false });
  }

  undefine(name: Atom): void {
    const { text } = name;
    const isBuiltIn = text.startsWith("GL_") ? this.host.language.es : text.startsWith("__") && PREDEFINED.has(name);
    if (isBuiltIn) this.host.fail(`the built-in macro '${text}' cannot be undefined`);
    this.macros.delete(name);
  }

  /** Counts processed tokens against the limit, so that exponentially growing macros are rejected early. */
  countWork(tokenCount: number): void {
    this.processedTokenCount += tokenCount + 1;
    if (this.processedTokenCount > glslLimits.macroWork) {
      this.host.fail(`macro expansion exceeds the limit of ${glslLimits.macroWork} tokens`);
    }
  }

  /** Expands `tokens` in isolation. If `isCondition` is true, the operand of `defined` is not expanded. */
  expandAll(tokens: readonly Atom[], isCondition: boolean, depth = 0): readonly Atom[] {
    if (!tokens.some((token) => token.maybeMacro)) return tokens;
    if (depth > glslLimits.macroNesting) {
      this.host.fail(`macro calls are nested beyond the limit of ${glslLimits.macroNesting}`);
    }
    const expander = new MacroExpander(this, () => END, depth);
    expander.push(tokens, undefined);
    const expanded: Atom[] = [];
    for (let token = expander.next(); token !== END; token = expander.next()) {
      expanded.push(token);
      if (!isCondition || token !== DEFINED) continue;
      const operand = expander.read();
      expanded.push(operand);
      if (operand.kind === Token.LeftParen) expanded.push(expander.read());
    }
    return expanded;
  }
}

function areTokensEqual(a: readonly Atom[] | undefined, b: readonly Atom[] | undefined): boolean {
  if (a === undefined || b === undefined) return a === b;
  return a.length === b.length && a.every((token, index) => token === b[index]);
}

/** Reads tokens from a source, replacing macros as C does. */
export class MacroExpander {
  private readonly frames: Frame[] = [];
  private readonly table: MacroTable;
  private readonly source: () => Atom;
  private readonly depth: number;

  constructor(table: MacroTable, source: () => Atom, depth: number) {
    this.table = table;
    this.source = source;
    this.depth = depth;
  }

  /** The next token that is not a macro. */
  next(): Atom {
    for (;;) {
      const token = this.read();
      if (!token.maybeMacro || !this.expand(token)) return token;
    }
  }

  /** The next token, unexpanded. */
  read(): Atom {
    if (!this.hasPending()) return this.source();
    const top = this.frames[this.frames.length - 1];
    const token = top.tokens[top.index++];
    if (!token.maybeMacro || !this.table.get(token)?.expanding) return token;
    const copy = new Atom(token.text, token.kind, 0);
    copy.original = token;
    return copy;
  }

  /** Whether queued tokens precede the next token of `source`. */
  hasPending(): boolean {
    const { frames } = this;
    while (frames.length > 0) {
      const top = frames[frames.length - 1];
      if (top.index < top.tokens.length) return true;
      if (top.macro !== undefined) top.macro.expanding = false;
      frames.pop();
    }
    return false;
  }

  push(tokens: readonly Atom[], macro: Macro | undefined): void {
    this.table.countWork(tokens.length);
    this.frames.push({ tokens, macro, index: 0 });
    if (macro !== undefined) macro.expanding = true;
  }

  /** If `name` starts a macro invocation, queues the expansion and returns true. */
  expand(name: Atom): boolean {
    const macro = this.table.get(name);
    if (macro === undefined) return false;
    if (macro.parameters === undefined) {
      this.push(macro.body.some(isPaste) ? this.substitute(macro, [], []) : macro.body, macro);
      return true;
    }
    const nextToken = this.read();
    if (nextToken.kind !== Token.LeftParen) {
      if (nextToken !== END) this.push([nextToken], undefined);
      return false;
    }
    const args = this.readArguments(name, macro.parameters.length);
    this.push(this.substitute(macro, macro.parameters, args), macro);
    return true;
  }

  private readArguments(name: Atom, expected: number): Atom[][] {
    const args: Atom[][] = [[]];
    for (let nesting = 0; ;) {
      const token = this.read();
      if (token === END) this.table.host.fail(`the call of macro '${name.text}' is never closed`);
      if (token.kind === Token.LeftParen) nesting++;
      if (token.kind === Token.RightParen && nesting-- === 0) break;
      if (token.kind === Token.Comma && nesting === 0) args.push([]);
      else args[args.length - 1].push(token);
    }
    const actual = expected === 0 && args.length === 1 && args[0].length === 0 ? 0 : args.length;
    if (actual !== expected) this.table.host.fail(`macro '${name.text}' takes ${expected} arguments, not ${actual}`);
    return args;
  }

  private substitute({ body }: Macro, parameters: readonly Atom[], args: Atom[][]): Atom[] {
    const expandedArgs: (readonly Atom[] | undefined)[] = args.map(() => undefined);
    const result: Atom[] = [];
    // After an empty argument, `##` must not paste onto the token that precedes the argument.
    let leftIsEmpty = true;
    for (let index = 0; index < body.length; index++) {
      const token = body[index];
      if (isPaste(token)) continue;
      const afterPaste = index > 0 && isPaste(body[index - 1]);
      const beforePaste = index + 1 < body.length && isPaste(body[index + 1]);
      const parameterIndex = parameters.indexOf(token);
      let tokens: readonly Atom[] = parameterIndex < 0 ? [token] : args[parameterIndex];
      if (parameterIndex >= 0 && !afterPaste && !beforePaste) {
        expandedArgs[parameterIndex] ??= this.table.expandAll(tokens, false, this.depth + 1);
        tokens = expandedArgs[parameterIndex];
      }
      this.table.countWork(tokens.length);
      const shouldPaste: boolean = afterPaste && !leftIsEmpty;
      for (let offset = 0; offset < tokens.length; offset++) {
        if (offset === 0 && shouldPaste) result[result.length - 1] = this.paste(result[result.length - 1], tokens[0]);
        else result.push(tokens[offset]);
      }
      leftIsEmpty = tokens.length === 0 && !shouldPaste;
    }
    return result;
  }

  private paste(left: Atom, right: Atom): Atom {
    const text = left.text + right.text;
    this.table.countWork(text.length);
    const tokens = text === "/*" ? [] : tokenize(text);
    if (tokens.length !== 1) this.table.host.fail(`pasting '${left.text}' and '${right.text}' does not give a token`);
    return tokens[0];
  }
}

function isPaste(token: Atom): boolean {
  return token.kind === Token.Paste;
}
