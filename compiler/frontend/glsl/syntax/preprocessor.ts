import type { DepthTextureMode } from "../language.ts";
import { getDialectExtensions, getUnsupportedFeature, Language, supportsExtension, VERSIONS } from "../language.ts";
import { glslLimits } from "../limits.ts";
import { type Atom, intern, Token } from "./atoms.ts";
import { DirectiveExpression } from "./condition.ts";
import { END, Lexer, NEWLINE } from "./lexer.ts";
import { MacroExpander, type MacroHost, MacroTable, tokenize } from "./macros.ts";
import { type Position, SourceMap } from "./source-map.ts";

/** Resolves `#include`: `path` as written, `from` the including file. Returns undefined if there is no such file. */
export type IncludeResolver = (path: string, from: string) => { name: string; text: string } | undefined;

/** Options for reading GLSL. */
export interface GlslOptions {
  /** Predefined macros, as given by `-D`. */
  readonly defines?: Readonly<Record<string, string | number>>;
  readonly include?: IncludeResolver;
  /** Defines `VULKAN`. Vulkan's qualifiers and built-ins are accepted with or without it. */
  readonly vulkan?: boolean;
  /** OpenGL's DEPTH_TEXTURE_MODE, compiled into the shader as in a driver's variant. Defaults to "luminance". */
  readonly depthTextureMode?: DepthTextureMode;
}

export interface GlslSource {
  readonly file: string;
  readonly text: string;
  /** The line of the file on which `text` starts. */
  readonly firstLine: number;
  /** The dialect of a source without `#version`, if the containing file specifies one. */
  readonly defaultVersion?: { readonly version: number; readonly es: boolean };
}

/** A preprocessed shader. The last token is `END`. */
export interface TokenStream {
  readonly tokens: readonly Atom[];
  readonly positions: readonly Position[];
  readonly sources: SourceMap;
  readonly language: Language;
}

/** Runs the preprocessor. A token produced by a macro has the position of the macro's name. */
export function preprocess(source: GlslSource, options: GlslOptions): TokenStream {
  return new Preprocessor(source, options).run();
}

/** GL_EXT_gpu_shader4 spells `uint` in two words. */
function joinUnsignedInt(tokens: Atom[], positions: Position[]): void {
  let length = 0;
  for (let index = 0; index < tokens.length; index++, length++) {
    const isPair = tokens[index].text === "unsigned" && tokens[index + 1]?.text === "int";
    positions[length] = positions[index];
    tokens[length] = isPair ? intern("uint") : tokens[index];
    if (isPair) index++;
  }
  tokens.length = length;
  positions.length = length;
}

interface Conditional {
  readonly position: Position;
  taken: boolean;
  sawElse: boolean;
}

const [IF, IFDEF, IFNDEF, ELIF, ELSE, ENDIF, DEFINE] = "if ifdef ifndef elif else endif define"
  .split(" ")
  .map((name) => intern(name));

class Preprocessor implements MacroHost {
  readonly language: Language;
  private readonly sources = new SourceMap();
  private readonly macros: MacroTable;
  private readonly conditionals: Conditional[] = [];
  /** The suspended including files, each with its number of open conditionals. */
  private readonly includeStack: { lexer: Lexer; conditionals: number }[] = [];
  private readonly includedOnce = new Set<string>();
  private includeCount = 0;
  private lexer: Lexer;
  /** The error position: the directive or macro invocation being read. */
  private position: Position = 0;
  private versionAllowed = true;
  /** Set by `#line`. Errors ignore it and report physical lines, which the user can find in the file. */
  private lineOffset = 1;
  private fileNumber = 0;
  private readonly options: GlslOptions;

  constructor(source: GlslSource, options: GlslOptions) {
    this.options = options;
    this.macros = new MacroTable(this);
    this.language = new Language(options.vulkan ?? false, options.depthTextureMode ?? "luminance");
    if (source.defaultVersion) Object.assign(this.language, source.defaultVersion);
    this.lexer = this.openFile(source.file, source.text, source.firstLine);
    for (const [name, value] of Object.entries(options.defines ?? {})) {
      const words = tokenize(name);
      if (words.length !== 1 || !words[0].isWord) this.fail(`cannot define '${name}': it is not a valid macro name`);
      this.macros.define(words[0], undefined, tokenize(String(value)));
    }
  }

  run(): TokenStream {
    const tokens: Atom[] = [];
    const positions: Position[] = [];
    const expander = new MacroExpander(this.macros, () => this.readSourceToken(), 0);
    for (let token = this.readSourceToken(); token !== END; token = this.readSourceToken()) {
      this.versionAllowed = false;
      this.position = this.lexer.position;
      if (!token.maybeMacro || !expander.expand(token)) {
        tokens.push(token);
        positions.push(this.position);
      }
      while (token.maybeMacro && expander.hasPending()) {
        const expanded = expander.read();
        if (expanded.maybeMacro && expander.expand(expanded)) continue;
        tokens.push(expanded.original ?? expanded);
        positions.push(this.position);
      }
      if (tokens.length > glslLimits.tokens) this.fail(`the shader exceeds the limit of ${glslLimits.tokens} tokens`);
    }
    if (this.language.extensions.has("GL_EXT_gpu_shader4")) joinUnsignedInt(tokens, positions);
    tokens.push(END);
    positions.push(positions.at(-1) ?? 0);
    return { tokens, positions, sources: this.sources, language: this.language };
  }

  getLineNumber(): number {
    return this.lexer.file.findLineIndex(this.lexer.position) + this.lineOffset;
  }

  getFileNumber(): number {
    return this.fileNumber;
  }

  fail(message: string): never {
    return this.sources.fail(this.position, message);
  }

  private openFile(name: string, text: string, firstLine: number): Lexer {
    const tooLong = this.sources.length + text.length > glslLimits.sourceLength;
    const file = this.sources.add(name, tooLong ? "" : text, firstLine);
    if (tooLong) this.fail(`the shader exceeds the limit of ${glslLimits.sourceLength} characters`);
    return new Lexer(file);
  }

  /** The next token outside directives and excluded text. */
  private readSourceToken(): Atom {
    for (;;) {
      const { lexer } = this;
      const token = lexer.next();
      if (token.kind === Token.Hash && lexer.startsLine) {
        lexer.inDirective = true;
        this.handleDirective(this.readDirectiveName());
        lexer.inDirective = false;
        this.versionAllowed = false;
      } else if (token !== END || !this.leaveFile()) {
        return token;
      }
    }
  }

  private leaveFile(): boolean {
    if (this.conditionals.length > this.countOuterConditionals()) this.failUnterminated();
    const includer = this.includeStack.pop();
    if (includer !== undefined) this.lexer = includer.lexer;
    return includer !== undefined;
  }

  private readDirectiveName(): Atom {
    const name = this.lexer.next();
    this.position = this.lexer.position;
    return name;
  }

  private handleDirective(name: Atom): void {
    if (name === DEFINE) this.handleDefine();
    else if (name === IF || name === IFDEF || name === IFNDEF) this.openConditional(name);
    else if (name === ELIF || name === ELSE || name === ENDIF) this.continueConditional(name);
    else if (name.text === "undef") this.macros.undefine(this.readMacroName("undef"));
    else if (name.text === "version") this.handleVersion(this.readRestOfLine());
    else if (name.text === "extension") this.handleExtension(this.readRestOfLine());
    else if (name.text === "pragma") this.handlePragma(this.readRestOfLine());
    else if (name.text === "line") this.handleLine(this.readRestOfLine());
    else if (name.text === "include") this.handleInclude(this.lexer.readRestOfLine());
    else if (name.text === "error") this.fail(`#error ${this.lexer.readRestOfLine()}`);
    else if (name !== NEWLINE) this.fail(`unknown directive '#${name.text}'`);
  }

  private readRestOfLine(): Atom[] {
    const tokens: Atom[] = [];
    for (let token = this.lexer.next(); token !== NEWLINE; token = this.lexer.next()) {
      if (tokens.push(token) > glslLimits.tokens)
        this.fail(`a directive exceeds the limit of ${glslLimits.tokens} tokens`);
    }
    return tokens;
  }

  private readMacroName(directive: string): Atom {
    const name = this.lexer.next();
    if (!name.isWord || this.lexer.next() !== NEWLINE) this.fail(`#${directive} takes one macro name`);
    return name;
  }

  private handleDefine(): void {
    const name = this.lexer.next();
    if (!name.isWord) this.fail("#define needs a macro name");
    const parameters = this.lexer.isFollowedByParen() ? this.readMacroParameters() : undefined;
    this.macros.define(name, parameters, this.readRestOfLine());
  }

  private readMacroParameters(): Atom[] {
    const parameters = new Set<Atom>();
    this.lexer.next();
    let token = this.lexer.next();
    while (token.kind !== Token.RightParen) {
      if (parameters.size > 0) {
        if (token.kind !== Token.Comma) this.fail(`expected ',' or ')' after a macro parameter, found '${token.text}'`);
        token = this.lexer.next();
      }
      if (!token.isWord) this.fail(`expected a macro parameter, found '${token.text}'`);
      if (parameters.has(token)) this.fail(`macro parameter '${token.text}' appears twice`);
      parameters.add(token);
      token = this.lexer.next();
    }
    return [...parameters];
  }

  private openConditional(name: Atom): void {
    const { position } = this;
    const taken =
      name === IF ? this.evaluateCondition() : (name === IFDEF) === !!this.macros.get(this.readMacroName(name.text));
    this.conditionals.push({ position, taken, sawElse: false });
    if (!taken) this.skipExcluded();
  }

  private continueConditional(name: Atom): void {
    if (!this.enterBranch(name)) this.skipExcluded();
  }

  /** Handles `#elif`, `#else` or `#endif`. Returns whether the following text is included. */
  private enterBranch(name: Atom): boolean {
    if (this.conditionals.length === this.countOuterConditionals()) this.fail(`#${name.text} without #if`);
    const conditional = this.conditionals[this.conditionals.length - 1];
    if (name !== ELIF && this.lexer.next() !== NEWLINE) this.fail(`unexpected text after #${name.text}`);
    if (name === ENDIF) {
      this.conditionals.pop();
      return true;
    }
    if (conditional.sawElse) this.fail(`#${name.text} after #else`);
    conditional.sawElse = name === ELSE;
    if (conditional.taken) return false;
    conditional.taken = name === ELSE || this.evaluateCondition();
    return conditional.taken;
  }

  private skipExcluded(): void {
    for (let nesting = 0; this.lexer.skipToDirective();) {
      const name = this.readDirectiveName();
      if (name === IF || name === IFDEF || name === IFNDEF) nesting++;
      else if (nesting > 0) nesting -= name === ENDIF ? 1 : 0;
      else if ((name === ELIF || name === ELSE || name === ENDIF) && this.enterBranch(name)) return;
    }
    this.failUnterminated();
  }

  private countOuterConditionals(): number {
    return this.includeStack.at(-1)?.conditionals ?? 0;
  }

  private failUnterminated(): never {
    return this.sources.fail(this.conditionals[this.conditionals.length - 1].position, "this #if has no #endif");
  }

  private evaluateCondition(): boolean {
    const expression = new DirectiveExpression(this.macros.expandAll(this.readRestOfLine(), true), this.macros);
    const value = expression.evaluate();
    expression.expectEnd();
    return value !== 0;
  }

  private handleVersion([versionToken, profileToken, extraToken]: (Atom | undefined)[]): void {
    if (!this.versionAllowed) this.fail("#version must come before anything else");
    if (versionToken?.kind !== Token.Int || extraToken) this.fail("#version takes a number and an optional profile");
    const version = versionToken.value;
    const profile = profileToken?.text;
    const es = profile === "es" || version === 100;
    if (!VERSIONS[es ? "es" : "desktop"].includes(version))
      this.fail(`there is no GLSL ${es ? "ES " : ""}version ${versionToken.text}`);
    const profiles = version < 150 ? [] : es ? ["es"] : ["core", "compatibility"];
    if (profile !== undefined && !profiles.includes(profile)) {
      this.fail(`version ${version} has no profile '${profile}'`);
    }
    Object.assign(this.language, {
      version,
      es,
      hasVersionDirective: true,
      compatibility: profile === "compatibility",
    });
  }

  private handleExtension(tokens: Atom[]): void {
    if (tokens.length !== 3 || tokens[1].kind !== Token.Colon) this.fail("expected '#extension name : behavior'");
    const name = tokens[0].text;
    const behavior = tokens[2].text;
    if (!["require", "enable", "warn", "disable"].includes(behavior)) {
      this.fail(`an extension's behavior is require, enable, warn or disable, not '${behavior}'`);
    }
    if (name === "all" && (behavior === "require" || behavior === "enable")) {
      this.fail(`'all' extensions cannot be set to ${behavior}`);
    }
    if (behavior === "disable") {
      if (name === "all") this.sources.unsupportedExtensions.clear();
      else this.sources.unsupportedExtensions.delete(name);
    } else if (name === "all") {
      for (const extension of getDialectExtensions(this.language.es)) this.language.extensions.add(extension);
    } else if (supportsExtension(name, this.language.es)) {
      this.language.extensions.add(name);
      if (name.startsWith("GL_KHR_shader_subgroup_")) this.language.extensions.add("GL_KHR_shader_subgroup_basic");
      // Divergence analysis detects nonuniform indices, so the qualifier and the constructor expand to nothing.
      if (name === "GL_EXT_nonuniform_qualifier") this.macros.define(intern("nonuniformEXT"), undefined, []);
      if (name === "GL_ARB_compatibility") this.language.compatibility = true;
    } else {
      const feature = getUnsupportedFeature(name);
      // Enabling the extension lets its keywords be reported as unsupported where they are used.
      if (feature !== undefined) this.language.extensions.add(name);
      // Enabling an unknown extension is legal, but these two features define different shader stages.
      if (behavior === "require" || feature === "ray tracing" || feature === "mesh shaders") {
        this.sources.failUnsupported(
          this.position,
          `extension ${name}${feature ? ` (${feature})` : ""} is not supported`,
        );
      }
      this.sources.unsupportedExtensions.add(name);
    }
  }

  private handlePragma(tokens: Atom[]): void {
    const text = tokens.map((token) => token.text).join(" ");
    if (text === "STDGL invariant ( all )") this.language.allInvariant = true;
    if (text === "once") this.includedOnce.add(this.lexer.file.name);
  }

  private handleLine(tokens: Atom[]): void {
    const quoteIndex = tokens.findIndex((token) => token.text === '"');
    const numbers = this.macros.expandAll(quoteIndex < 0 ? tokens : tokens.slice(0, quoteIndex), false);
    const expression = new DirectiveExpression(numbers, this.macros);
    const line = expression.evaluate();
    if (!expression.isAtEnd) this.fileNumber = expression.evaluate();
    expression.expectEnd();
    // Before GLSL 3.30 the number is that of the directive's own line.
    const nextLine = this.language.es || this.language.version >= 330 ? line : line + 1;
    this.lineOffset = nextLine - (this.lexer.file.findLineIndex(this.lexer.position) + 1);
  }

  private handleInclude(argument: string): void {
    const pathMatch = /^(?:"([^"]+)"|<([^>]+)>)\s*(?:\/\/.*|\/\*.*\*\/)?$/.exec(argument);
    if (pathMatch === null) this.fail('expected #include "file"');
    const path = pathMatch[1] ?? pathMatch[2];
    if (this.includeStack.length >= glslLimits.includeDepth) {
      this.fail(`includes are nested beyond the limit of ${glslLimits.includeDepth}`);
    }
    if (++this.includeCount > glslLimits.includes) {
      this.fail(`the shader exceeds the limit of ${glslLimits.includes} includes`);
    }
    const includedFile = this.options.include?.(path, this.lexer.file.name);
    if (includedFile === undefined) this.fail(`cannot find the included file '${path}'`);
    if (this.includedOnce.has(includedFile.name)) return;
    this.includeStack.push({ lexer: this.lexer, conditionals: this.conditionals.length });
    this.lexer = this.openFile(includedFile.name, includedFile.text, 1);
  }
}
