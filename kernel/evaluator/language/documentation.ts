// `help` and inspection: types and doc comments, as views.
import { heading, hint, paragraph, preformatted, stack, table, type View } from "../../../compiler/host.ts";
import { type TS, ts } from "./typescript.ts";

/** The library's directories in the order that `help()` lists them. Only the first group shows summaries. */
const GROUPS = "session driver passes rules ir analysis targets backend verify report view".split(" ");

/** Describes an expression or a name: its type, doc comment and members. */
export function describeNode(checker: TS.TypeChecker, node: TS.Node): View | undefined {
  const symbol = checker.getSymbolAtLocation(node);
  if (symbol) return describeSymbol(checker, symbol);
  return ts.isExpression(node) ? stack(...describeType(checker, checker.getTypeAtLocation(node), "")) : undefined;
}

export function describeSymbol(checker: TS.TypeChecker, alias: TS.Symbol): View {
  const symbol = resolveAlias(checker, alias);
  const isType = (symbol.flags & (ts.SymbolFlags.Class | ts.SymbolFlags.Interface | ts.SymbolFlags.TypeAlias)) !== 0;
  const type = isType ? checker.getDeclaredTypeOfSymbol(symbol) : checker.getTypeOfSymbol(symbol);
  const [title, ...rest] = describeType(checker, type, isType ? "" : alias.name);
  const comment = getDocComment(checker, symbol);
  return stack(title, !isType && comment !== "" && paragraph(comment), ...rest);
}

/** Lists the preloaded names, grouped by source directory. */
export function createOverview(checker: TS.TypeChecker, exports: readonly TS.Symbol[]): View {
  const groups = new Map<string, TS.Symbol[]>(GROUPS.map((group) => [group, []]));
  for (const alias of exports) {
    const symbol = resolveAlias(checker, alias);
    if ((symbol.flags & ts.SymbolFlags.Value) === 0 || alias.declarations?.some(ts.isTypeOnlyExportDeclaration))
      continue;
    // The bundled declarations name each module after its path, as in "nirlab/ir/builder".
    const directory = checker.getFullyQualifiedName(symbol).split("/")[1] ?? "other";
    groups.getOrInsert(directory === "corpus" ? "session" : directory, []).push(alias);
  }
  const [[, mainSymbols], ...otherGroups] = groups;
  const functions = mainSymbols.filter((alias) => (resolveAlias(checker, alias).flags & ts.SymbolFlags.Class) === 0);
  const sections = otherGroups.filter(([, symbols]) => symbols.length > 0);
  return stack(
    createMemberTable(checker, "start here", functions),
    ...sections.flatMap(([group, symbols]) => [heading(group), paragraph(symbols.map(({ name }) => name).join(", "))]),
    hint('help(x) describes any of these, any value or method, or a pass by its name: help("opt_if").'),
  );
}

function describeType(checker: TS.TypeChecker, type: TS.Type, name: string): (View | false)[] {
  const signatures = type.getCallSignatures().map((signature) => name + checker.signatureToString(signature));
  const expansion = type.aliasSymbol && name === "" ? ts.TypeFormatFlags.InTypeAlias : ts.TypeFormatFlags.None;
  const typeText = checker.typeToString(type, undefined, expansion);
  const title = signatures.length > 0 ? signatures.join("\n") : name === "" ? typeText : `${name}: ${typeText}`;
  const owner = type.aliasSymbol ?? type.getSymbol();
  const comment = owner && signatures.length === 0 && !isStandardLibrary(owner) ? getDocComment(checker, owner) : "";
  const members = type.getProperties().filter(isListed);
  const memberTable = members.length > 0 && createMemberTable(checker, "member", members);
  return [preformatted(title, true), comment !== "" && paragraph(comment), memberTable];
}

function createMemberTable(checker: TS.TypeChecker, title: string, symbols: readonly TS.Symbol[]): View {
  const rows = symbols.map((alias) => {
    const symbol = resolveAlias(checker, alias);
    const type = checker.getTypeOfSymbol(symbol);
    const parameters = type.getCallSignatures()[0]?.parameters.map(({ name }) => name.replace(/^__\d+$/, "{…}"));
    const label = parameters ? `${alias.name}(${parameters.join(", ")})` : alias.name;
    const summary = getDocComment(checker, symbol).split(/(?<=[.?])\s/)[0];
    const fallback = parameters ? "" : [{ text: checker.typeToString(type), role: "type" }];
    return [[{ text: label, role: "op" }], summary === "" ? fallback : summary];
  });
  return table([title, ""], rows, true);
}

function isListed(member: TS.Symbol): boolean {
  const declaration = member.declarations?.[0];
  const flags = declaration ? ts.getCombinedModifierFlags(declaration) : ts.ModifierFlags.None;
  const isHidden =
    (flags & ts.ModifierFlags.NonPublicAccessibilityModifier) !== 0 ||
    /^(__@|#)/.test(member.name) ||
    member.getJsDocTags().some(({ name }) => name === "internal");
  return !isStandardLibrary(member) && !isHidden;
}

/** True for JavaScript built-ins, whose many members would clutter the listing. */
function isStandardLibrary(symbol: TS.Symbol): boolean {
  return /\/lib\.[\w.]+\.d\.ts$/.test(symbol.declarations?.[0]?.getSourceFile().fileName ?? "");
}

/** The doc comment with hard line breaks removed from its prose, so that it wraps to the display width. */
function getDocComment(checker: TS.TypeChecker, symbol: TS.Symbol): string {
  return ts.displayPartsToString(symbol.getDocumentationComment(checker)).replace(/(?<=\S)\n(?=[\w`"(])/g, " ");
}

function resolveAlias(checker: TS.TypeChecker, symbol: TS.Symbol): TS.Symbol {
  return symbol.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(symbol) : symbol;
}
