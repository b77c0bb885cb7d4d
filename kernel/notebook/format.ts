// Notebook files in nbformat 4. Unknown fields are preserved.
import { randomUUID } from "node:crypto";
import { InputError } from "../../compiler/host.ts";
import type { Cell } from "../evaluator/protocol.ts";
import { KERNEL_SPEC, LANGUAGE_INFO, type OutputMessage } from "../jupyter/messages.ts";

export interface Notebook {
  cells: NotebookCell[];
  metadata: { kernelspec?: { language?: string }; language_info?: object };
  nbformat: number;
  nbformat_minor: number;
}

export interface NotebookCell {
  cell_type: string;
  execution_count?: number | null;
  id?: string;
  metadata: { tags?: string[] };
  outputs?: object[];
  source: string | string[];
}

export function parseNotebook(text: string, file: string): Notebook {
  const createError = (reason: string): InputError => new InputError(reason, { file });
  let notebook: Notebook | null;
  try {
    notebook = JSON.parse(text);
  } catch (error) {
    throw createError(`not a notebook: ${(error as Error).message}`);
  }
  if (typeof notebook?.nbformat !== "number") throw createError("not a notebook: it has no nbformat version");
  if (notebook.nbformat !== 4) throw createError(`nbformat ${notebook.nbformat} is not supported, only 4`);
  if (!Array.isArray(notebook.cells)) throw createError("the notebook has no list of cells");
  const index = notebook.cells.findIndex((cell) => ![cell?.source].flat().every((line) => typeof line === "string"));
  if (index >= 0) throw createError(`cell ${index + 1} has no source`);
  const language = notebook.metadata?.kernelspec?.language ?? KERNEL_SPEC.language;
  if (!/^(type|java)script$/i.test(language)) throw createError(`this is a ${language} notebook, not a TypeScript one`);
  return notebook;
}

/** Uses Jupyter's indentation, to minimize the diff when Jupyter saves the file. */
export function formatNotebook(notebook: Notebook): string {
  return `${JSON.stringify(notebook, undefined, 1)}\n`;
}

/** nbconvert's tag for a cell whose error does not stop the run. */
export const RAISES_EXCEPTION = "raises-exception";

export type SavedCell = Pick<Cell, "code" | "mayThrow">;

export function hasTag(cell: NotebookCell, tag: string): boolean {
  return cell.metadata?.tags?.includes(tag) === true;
}

/** A notebook of code cells that have not been run. */
export function toNotebook(savedCells: readonly SavedCell[]): Notebook {
  const cells = savedCells.map(({ code, mayThrow }) => ({
    cell_type: "code",
    execution_count: null,
    id: randomUUID().slice(0, 8),
    metadata: mayThrow ? { tags: [RAISES_EXCEPTION] } : {},
    outputs: [],
    source: splitLines(code),
  }));
  return { cells, metadata: { kernelspec: KERNEL_SPEC, language_info: LANGUAGE_INFO }, nbformat: 4, nbformat_minor: 5 };
}

export function getSource(cell: NotebookCell): string {
  return [cell.source].flat().join("");
}

/** Converts a message to its nbformat output. */
export function toStoredOutput({ type, content }: OutputMessage): object {
  if (type === "stream") return { name: content.name, output_type: type, text: splitLines(content.text) };
  if (type === "error") return { ...content, output_type: type };
  const data = Object.entries(content.data).map(([key, val]) => [key, key.startsWith("text/") ? splitLines(val) : val]);
  const { execution_count, metadata } = content;
  const output_type = type === "execute_result" ? type : "display_data";
  return { data: Object.fromEntries(data), execution_count, metadata, output_type };
}

function splitLines(text: string): string[] {
  return text.split(/(?<=\n)/);
}
