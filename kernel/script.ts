// Scripts: TypeScript files in which a line `// %%` starts a new cell, so that a name may be declared again.
import { readFileSync, statSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { resolve } from "node:path";
import { InputError } from "../compiler/host.ts";
import type { Cell } from "./evaluator/protocol.ts";
import type { SavedCell } from "./notebook/format.ts";
import { formatNotebook, getSource, hasTag, parseNotebook, RAISES_EXCEPTION, toNotebook } from "./notebook/format.ts";

const CELL_MARK = "// %%";
const MAY_THROW_MARK = `${CELL_MARK} ${RAISES_EXCEPTION}`;

/** The cells of a script or, by its extension, of a notebook. */
export function readCells(path: string): Cell[] {
  if (/\.(shader_test|vert|tesc|tese|geom|frag|comp|glsl|spv|foz|nir)$/i.test(path)) {
    const message = "this is a shader, not a script: give it to `nirlab run`, or to load() in a cell";
    throw new InputError(message, { file: path });
  }
  const text = readText(path);
  const file = resolve(path);
  if (!path.endsWith(".ipynb")) return splitScript(text, path).map((cell) => ({ ...cell, file }));
  const cells = parseNotebook(text, path).cells.filter((cell) => cell.cell_type === "code");
  return cells.map((cell, index) => ({
    code: getSource(cell),
    name: `${path} cell ${index + 1}`,
    file,
    mayThrow: hasTag(cell, RAISES_EXCEPTION),
  }));
}

/** Splits a script into cells, each padded with blank lines so that errors report the script's line numbers. */
export function splitScript(text: string, name: string): Cell[] {
  let line = 0;
  return text.split(new RegExp(`^(?=${CELL_MARK})`, "m")).map((part) => {
    const code = "\n".repeat(line) + part;
    line += part.split("\n").length - 1;
    return { code, name, mayThrow: part.split("\n", 1)[0].trimEnd() === MAY_THROW_MARK };
  });
}

/** Formats `cells` as a notebook or a script, according to the extension of `path`. */
export function formatCells(cells: readonly SavedCell[], path: string): string {
  const marks = new RegExp(`^${CELL_MARK}.*`, "gm");
  const trimmed = cells.map((cell) => ({ ...cell, code: cell.code.replace(marks, "").trim() }));
  if (path.endsWith(".ipynb")) return formatNotebook(toNotebook(trimmed));
  return trimmed.map(({ code, mayThrow }) => `${mayThrow ? MAY_THROW_MARK : CELL_MARK}\n${code}\n`).join("\n");
}

export function readText(path: string): string {
  try {
    return new TextDecoder().decode(readFileSync(path));
  } catch (error) {
    throw toFileError(path, error);
  }
}

/** Writes atomically, so that a crash or a full disk leaves the old file intact. */
export async function writeText(path: string, text: string): Promise<void> {
  const { default: writeFileAtomic } = await import("write-file-atomic");
  // A device or a pipe, such as /dev/stdout, is written to and must not be replaced.
  const isSpecial = statSync(path, { throwIfNoEntry: false })?.isFile() === false;
  await (isSpecial ? writeFile(path, text) : writeFileAtomic(path, text)).catch((error) => {
    throw toFileError(path, error);
  });
}

/** Converts "ENOENT: no such file or directory, open 'a'" to "a: no such file or directory". */
export function toFileError(path: string, error: unknown): InputError {
  return new InputError((error as Error).message.replace(/^E[A-Z]+: ([^,]*).*/s, "$1"), { file: path });
}
