import { dirname } from "node:path";
import { escapeControls, type View } from "../../../compiler/host.ts";
import type { Cell, CellError, CompiledCell, Completions, SignatureHint } from "../protocol.ts";
import { formatMessage } from "../source-frame.ts";
import { createOverview, describeNode, describeSymbol } from "./documentation.ts";
import { NODE_TYPES } from "./environment.ts";
import { type CellModule, CellProject } from "./project.ts";
import { completeString } from "./string-completion.ts";
import { isUnfinished, parseCell } from "./syntax.ts";
import { transpile } from "./transpile.ts";
import { type TS, ts } from "./typescript.ts";

/** "Cannot find name", "Cannot find module" and similar errors, which loading @types/node may resolve. */
const MISSING_NAME_CODES = new Set([2304, 2307, 2339, 2503, 2551, 2552, 2580, 2584, 2591, 2694, 2882]);
/** The checker, not the parser, reports some of JavaScript's early errors: codes below 2000, and these. */
const EARLY_ERROR_CODES = new Set([2300, 2357, 2364, 2451]);
const MAX_ERRORS_SHOWN = 10;

/** The TypeScript services: checking and compiling cells, completion, signature hints and inspection. */
export class Language {
  private readonly project = new CellProject();
  private pendingCommit: ((declared: readonly string[]) => void) | undefined;

  /** Checks a cell's types and compiles it. Call `commit` once it has run. */
  compile(cell: Cell): CompiledCell | { readonly error: CellError } {
    const syntax = parseCell(cell.code);
    if (syntax.referenced.has("help")) this.project.loadDocumentation();
    const module = this.project.open(syntax, cell.file ? dirname(cell.file) : process.cwd());
    let diagnostics = this.getDiagnostics(module);
    if (diagnostics.some(({ code }) => MISSING_NAME_CODES.has(code)) && this.project.addRootFile(NODE_TYPES)) {
      diagnostics = this.getDiagnostics(module);
    }
    if (diagnostics.length > 0) return { error: toCellError(diagnostics, module, cell) };

    const calls = this.findHelpCalls(module);
    const topics = calls.map((call) => this.getHelpTopic(call));
    const textStart = module.offset - module.syntax.offset;
    const helpEnds = calls.map(({ end }) => end - textStart);
    const compiled = transpile(module.syntax.text, helpEnds);
    const typeNames = [...module.syntax.declared.keys()].filter((name) => !compiled.variables.includes(name));
    const declareNames = this.project.close(module);
    this.pendingCommit = (declared) => declareNames([...typeNames, ...declared]);
    return { ...compiled, topics };
  }

  /** Exposes the last compiled cell's types to later cells, along with the variables in `declared`. */
  commit(declared: readonly string[]): void {
    this.pendingCommit?.(declared);
    this.pendingCommit = undefined;
  }

  readonly isUnfinished = isUnfinished;

  /** Whether `code` has a syntax error, as opposed to a type error or an unknown name. */
  hasSyntaxError(code: string): boolean {
    const module = this.project.open(parseCell(code), process.cwd());
    if (this.project.service.getSyntacticDiagnostics(module.path).length > 0) return true;
    return this.getDiagnostics(module).some(({ code }) => code < 2000 || EARLY_ERROR_CODES.has(code));
  }

  async complete(code: string, cursor: number): Promise<Completions> {
    const stringCompletions = await completeString(code, cursor);
    if (stringCompletions && stringCompletions.matches.length > 0) return stringCompletions;
    const completions = this.getCompletions(code, cursor);
    const mayNeedNodeTypes = completions.matches.length === 0 && !stringCompletions;
    return mayNeedNodeTypes && this.project.addRootFile(NODE_TYPES) ? this.getCompletions(code, cursor) : completions;
  }

  /** The signature of the call that the cursor is in. */
  getSignature(code: string, cursor: number): SignatureHint | undefined {
    const { path, offset } = this.project.open(parseCell(code), process.cwd());
    const help = this.project.service.getSignatureHelpItems(path, offset + cursor, undefined);
    if (!help) return undefined;
    const { prefixDisplayParts, parameters, suffixDisplayParts } = help.items[help.selectedItemIndex];
    const texts = parameters.map(({ displayParts }) => toSingleLine(displayParts));
    const index = Math.max(0, Math.min(help.argumentIndex, texts.length - 1));
    const earlier = texts.slice(0, index).map((text) => `${text}, `);
    const later = texts.slice(index + 1).map((text) => `, ${text}`);
    return {
      before: toSingleLine(prefixDisplayParts) + earlier.join(""),
      active: texts[index] ?? "",
      after: later.join("") + toSingleLine(suffixDisplayParts),
    };
  }

  /** Describes the name at the cursor, or else the function whose arguments the cursor is in. */
  inspect(code: string, cursor: number): View | undefined {
    this.project.loadDocumentation();
    const { path, offset } = this.project.open(parseCell(code), process.cwd());
    const position = offset + cursor;
    let subject: TS.Node | undefined;
    const visit = (node: TS.Node): void => {
      if (position < node.getStart() || position > node.end) return;
      if (ts.isIdentifier(node)) subject = node;
      else if (ts.isCallExpression(node)) subject = node.expression;
      ts.forEachChild(node, visit);
    };
    const checker = this.project.program.getTypeChecker();
    this.project.program.getSourceFile(path)?.forEachChild(visit);
    return subject && checker.getSymbolAtLocation(subject) ? describeNode(checker, subject) : undefined;
  }

  /** Warms up the checker to reduce first-use latency. With `library`, also loads the library's declarations. */
  warmUp(library: boolean): void {
    const code = `const warm = [${library ? "help" : 1}].length; warm`;
    this.getDiagnostics(this.project.open(parseCell(code), process.cwd()));
    transpile(code, []);
    if (library) this.getCompletions(code, code.length);
  }

  private getDiagnostics({ path, offset }: CellModule): TS.Diagnostic[] {
    const { service } = this.project;
    const syntactic = service.getSyntacticDiagnostics(path);
    const diagnostics = syntactic.length > 0 ? syntactic : service.getSemanticDiagnostics(path);
    return diagnostics.filter(({ start = 0 }) => start >= offset);
  }

  private getCompletions(code: string, cursor: number): Completions {
    const { path, offset } = this.project.open(parseCell(code), process.cwd(), true);
    const entries = this.project.service.getCompletionsAtPosition(path, offset + cursor, undefined)?.entries ?? [];
    // Replace the word before the cursor, unless the entries have a replacement span, as inside a string.
    const span = entries[0]?.replacementSpan;
    const word = /[\p{ID_Continue}$]*$/u.exec(code.slice(Math.max(0, cursor - 200), cursor))?.[0] ?? "";
    const start = span ? span.start - offset : cursor - word.length;
    const prefix = code.slice(start, cursor);
    const matches = entries
      .filter(({ name, kind }) => name.startsWith(prefix) && kind !== ts.ScriptElementKind.warning)
      .map(({ name }) => name);
    return { start, end: cursor, matches: [...new Set(matches)] };
  }

  private findHelpCalls({ path, syntax }: CellModule): TS.CallExpression[] {
    if (!syntax.referenced.has("help")) return [];
    const checker = this.project.program.getTypeChecker();
    const preloaded = checker.resolveName("help", undefined, ts.SymbolFlags.Function, false);
    const calls: TS.CallExpression[] = [];
    const visit = (node: TS.Node): void => {
      if (ts.isCallExpression(node) && checker.getSymbolAtLocation(node.expression) === preloaded) calls.push(node);
      ts.forEachChild(node, visit);
    };
    this.project.program.getSourceFile(path)?.forEachChild(visit);
    return calls;
  }

  private getHelpTopic({ arguments: [argument] }: TS.CallExpression): View | undefined {
    const exports = this.project.getLibraryExports();
    const checker = this.project.program.getTypeChecker();
    if (!argument) return createOverview(checker, exports);
    if (!ts.isStringLiteralLike(argument)) return describeNode(checker, argument);
    const symbol = exports.find(({ name }) => name === argument.text);
    return symbol && describeSymbol(checker, symbol);
  }
}

function toCellError(diagnostics: readonly TS.Diagnostic[], module: CellModule, cell: Cell): CellError {
  const messages = diagnostics.map(formatDiagnostic);
  const traceback = diagnostics.slice(0, MAX_ERRORS_SHOWN).flatMap(({ start = 0, length, code }, index) => {
    return formatMessage(cell, start - module.offset, `error TS${code}: ${messages[index]}`, length);
  });
  if (diagnostics.length > MAX_ERRORS_SHOWN) traceback.push(`and ${diagnostics.length - MAX_ERRORS_SHOWN} more`);
  return { name: "CompileError", message: messages[0], traceback };
}

function formatDiagnostic({ messageText }: TS.Diagnostic): string {
  // To the checker, an earlier cell's constant is an import.
  const text = ts.flattenDiagnosticMessageText(messageText, "\n");
  return escapeControls(text.replace("because it is an import", "because it is a constant"));
}

function toSingleLine(parts: TS.SymbolDisplayPart[]): string {
  return ts.displayPartsToString(parts).replace(/\s+/g, " ");
}
