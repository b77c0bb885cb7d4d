/** Finds the shaders in text that may be a whole log or a pasted bug report. */
import { stripVTControlCharacters } from "node:util";
import { InputError } from "../../ir/errors.ts";
import { inputLimits } from "../limits.ts";

/** The lines of one shader. */
export interface ShaderText {
  readonly lines: readonly string[];
  /** The line of the file on which the shader starts, counted from 1. */
  readonly firstLine: number;
}

const SHADER_LINE = /(?<![\w-])shader: MESA_SHADER_\w+$/;
const SHORT_SHADER_LINE = /^\s*shader: \w+$/;
const DECLARATION = /^\s*(decl_|impl )/;
const FUNCTION_LINE = /^\s*(decl_function|impl) /;

export function splitShaders(text: string, file?: string): ShaderText[] {
  const lines = stripVTControlCharacters(text)
    .replace(/^\ufeff/, "")
    .split(/\r\n?|\n/, inputLimits.nirLines + 1);
  if (lines.length > inputLimits.nirLines)
    throw new InputError(`the text has more than ${inputLimits.nirLines} lines`, { file });
  // Text that is copied from a web page has no-break spaces.
  for (const [index, line] of lines.entries()) lines[index] = line.trimEnd().replaceAll("\u00a0", " ");
  const starts = [...lines.keys()].filter((i) => SHADER_LINE.test(lines[i]) || SHORT_SHADER_LINE.test(lines[i]));
  if (starts.length === 0) {
    const hasFunction = lines.some((line) => FUNCTION_LINE.test(line));
    const firstDeclaration = hasFunction ? lines.findIndex((line) => DECLARATION.test(line)) : 0;
    const isHeader = (line: string): boolean => /^\s*(\w+: .*|\/\/.*)?$/.test(line);
    starts.push(lines.slice(0, firstDeclaration).every(isHeader) ? 0 : firstDeclaration);
  }
  return starts.map((start, index) => {
    const shaderLines = stripLinePrefix(lines.slice(start, starts[index + 1]));
    return { lines: shaderLines.slice(0, countShaderLines(shaderLines)), firstLine: start + 1 };
  });
}

/** Replaces a logger's or email client's line prefix with spaces. The first line gives the prefix's width. */
function stripLinePrefix(lines: string[]): string[] {
  const width = SHADER_LINE.exec(lines[0])?.index ?? 0;
  if (lines[0].slice(0, width).trim() === "") return lines;
  const normalizePrefix = (line: string): string => line.slice(0, width).trimEnd().replace(/\d/g, "0");
  const prefix = normalizePrefix(lines[0]);
  return lines.map((line) => (normalizePrefix(line) === prefix ? " ".repeat(width) + line.slice(width) : line));
}

/** Counts the lines up to the closing brace of the shader's last function. */
function countShaderLines(lines: readonly string[]): number {
  let depth = 0;
  let hasFunction = false;
  for (const [index, line] of lines.entries()) {
    const code = line.trim();
    if (depth === 0) {
      if (code.startsWith("impl ")) depth = 1;
      else if (hasFunction && code !== "" && !code.startsWith("//") && !DECLARATION.test(code)) return index;
      hasFunction ||= depth === 1;
    } else if (code.startsWith("}")) {
      if (!/^\}\s*\w+\s*\{/.test(code)) depth--;
    } else if (/^(?:(?:con|div) )?(?:if|loop)\b/.test(code)) {
      depth++;
    }
  }
  return lines.length;
}
