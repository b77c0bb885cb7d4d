// Syntax highlighting with only a lexer, so that the prompt does not wait for the TypeScript compiler to load.
import jsTokens, { type Token } from "js-tokens";
import { escapeControls, renderText, type Span } from "../../compiler/host.ts";

const KEYWORDS = new Set(
  `as async await break case catch class const continue default delete do else enum export extends finally for from
   function if import in instanceof interface let new of return satisfies switch throw try type typeof var void while
   yield`.split(/\s+/),
);
const CONSTANTS = new Set(["true", "false", "null", "undefined", "this", "NaN", "Infinity"]);

/** Expands tabs to spaces and escapes control characters. */
export function toDisplayText(text: string): string {
  return escapeControls(text).replaceAll("\t", "  ");
}

/** Returns the lines of `code`, each with self-contained color codes. */
export function highlight(code: string, color: boolean): string[] {
  if (!color) return toDisplayText(code).split("\n");
  const lines: Span[][] = [[]];
  let previous = "";
  for (const token of jsTokens(toDisplayText(code))) {
    const role = getRole(token, previous);
    const [first, ...rest] = token.value.split("\n").map((text) => ({ text, role }));
    lines[lines.length - 1].push(first);
    for (const span of rest) lines.push([span]);
    previous = token.value;
  }
  return lines.map((spans) => renderText({ kind: "text", text: spans }, { color }));
}

function getRole({ type, value }: Token, previous: string): string | undefined {
  if (type === "IdentifierName") {
    if (previous === ".") return "op";
    return KEYWORDS.has(value) ? "keyword" : CONSTANTS.has(value) ? "constant" : undefined;
  }
  if (type === "NumericLiteral") return "number";
  if (type.endsWith("Comment")) return "comment";
  return /String|Template|RegularExpression/.test(type) ? "string" : undefined;
}
