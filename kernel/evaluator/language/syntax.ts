// Syntactic analysis of a cell.
import { type TS, ts } from "./typescript.ts";

export interface CellSyntax {
  /** The cell's code, in parentheses if it is an object literal that would otherwise be read as a block. */
  readonly text: string;
  /** The offset of the original code in `text`. */
  readonly offset: number;
  /** Top-level names, each mapped to whether it is mutable. */
  readonly declared: ReadonlyMap<string, boolean>;
  /** Every identifier that might refer to something outside the cell. */
  readonly referenced: ReadonlySet<string>;
  /** The source of the final expression, which is the cell's result. */
  readonly result?: string;
}

const UNTERMINATED_STRING = 1002;
const UNTERMINATED_TEMPLATE = 1160;

export function parseCell(code: string): CellSyntax {
  const wrapped = `(${code.replace(/;\s*$/, "")}\n)`;
  const isObject = /^\s*\{/.test(code) && getSyntaxErrors(parseSource(wrapped)).length === 0;
  const text = isObject ? wrapped : code.replace(/^#!/, "//");
  const file = parseSource(text);
  const last = file.statements.at(-1);
  return {
    text,
    offset: isObject ? 1 : 0,
    declared: new Map(file.statements.flatMap(getDeclarations)),
    referenced: collectIdentifiers(file),
    result: last && ts.isExpressionStatement(last) ? last.expression.getText(file) : undefined,
  };
}

/** Whether `code` is an incomplete program: its first syntax error is at the end of the input. */
export function isUnfinished(code: string): boolean {
  const file = parseSource(parseCell(code).text);
  const [first] = getSyntaxErrors(file);
  if (first === undefined || first.code === UNTERMINATED_STRING) return false;
  return first.start >= file.endOfFileToken.pos || first.code === UNTERMINATED_TEMPLATE;
}

export function getBoundNames(name: TS.BindingName): string[] {
  if (ts.isIdentifier(name)) return [name.text];
  return name.elements.flatMap((element) => (ts.isBindingElement(element) ? getBoundNames(element.name) : []));
}

function parseSource(text: string): TS.SourceFile {
  return ts.createSourceFile("cell.ts", text, {
    languageVersion: ts.ScriptTarget.Latest,
    jsDocParsingMode: ts.JSDocParsingMode.ParseNone,
  });
}

function getSyntaxErrors(file: TS.SourceFile): readonly TS.DiagnosticWithLocation[] {
  const options = { noLib: true, noResolve: true, types: [], moduleDetection: ts.ModuleDetectionKind.Force };
  // Reparse: a program marks files as modules only while parsing them, and top-level await requires a module.
  const host = ts.createCompilerHost(options);
  host.getSourceFile = (name, settings) => ts.createSourceFile(name, file.text, settings);
  return ts.createProgram([file.fileName], options, host).getSyntacticDiagnostics();
}

function getDeclarations(statement: TS.Statement): [name: string, mutable: boolean][] {
  if (ts.isVariableStatement(statement)) {
    const { declarations, flags } = statement.declarationList;
    const mutable = (flags & (ts.NodeFlags.Const | ts.NodeFlags.Using)) === 0;
    return declarations.flatMap(({ name }) => getBoundNames(name)).map((name) => [name, mutable]);
  }
  if (ts.isImportDeclaration(statement)) {
    const { name, namedBindings } = statement.importClause ?? {};
    const bindings = namedBindings && ts.isNamedImports(namedBindings) ? namedBindings.elements : [namedBindings];
    const names = [name, ...bindings.map((binding) => binding?.name)];
    return names.flatMap((identifier) => (identifier ? [[identifier.text, false]] : []));
  }
  const isNamed =
    ts.isFunctionDeclaration(statement) ||
    ts.isClassDeclaration(statement) ||
    ts.isEnumDeclaration(statement) ||
    ts.isInterfaceDeclaration(statement) ||
    ts.isTypeAliasDeclaration(statement) ||
    (ts.isModuleDeclaration(statement) && (statement.flags & ts.NodeFlags.GlobalAugmentation) === 0);
  return isNamed && statement.name && ts.isIdentifier(statement.name) ? [[statement.name.text, false]] : [];
}

function collectIdentifiers(file: TS.SourceFile): Set<string> {
  const names = new Set<string>();
  const pending: TS.Node[] = [file];
  for (let node = pending.pop(); node; node = pending.pop()) {
    if (ts.isIdentifier(node)) names.add(node.text);
    else if (ts.isPropertyAccessExpression(node)) pending.push(node.expression);
    else ts.forEachChild(node, (child) => void pending.push(child));
  }
  return names;
}
