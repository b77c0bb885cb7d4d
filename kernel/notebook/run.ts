import { Evaluator } from "../evaluator/evaluator.ts";
import type { CellError, Output } from "../evaluator/protocol.ts";
import type { OutputMessage } from "../jupyter/messages.ts";
import { getCellError, NOTEBOOK_DISPLAY, toErrorMessage, toOutputMessage } from "../jupyter/messages.ts";
import { getSource, hasTag, type Notebook, RAISES_EXCEPTION, toStoredOutput } from "./format.ts";

export interface NotebookRun {
  /** A copy with new outputs. The cells after a failed cell have none. */
  readonly notebook: Notebook;
  readonly failure?: { readonly cell: string; readonly error: CellError };
}

/**
 * Runs a notebook's cells in the working directory, without Jupyter. Stops at the first error, and handles the tags
 * `raises-exception` and `skip-execution` as nbconvert does. `onCell` is called as each cell starts.
 */
export async function runNotebook(
  input: Notebook,
  onCell: (done: number, total: number) => void,
): Promise<NotebookRun> {
  const notebook = structuredClone(input);
  const cells = notebook.cells.filter((cell) => cell.cell_type === "code" && !hasTag(cell, "skip-execution"));
  const runnable = cells.filter((cell) => getSource(cell).trim() !== "");
  const recorder = new OutputRecorder();
  const evaluator = new Evaluator({ onOutput: (output) => recorder.record(output), unattended: true });
  let failure: NotebookRun["failure"];

  for (const [index, cell] of runnable.entries()) {
    onCell(index, runnable.length);
    const name = `cell ${recorder.startCell()}`;
    const outcome = await evaluator.execute({ code: getSource(cell), name }, NOTEBOOK_DISPLAY);
    const error = getCellError(outcome);
    if (error) recorder.current.push(toErrorMessage(error));
    if (error && !hasTag(cell, RAISES_EXCEPTION)) {
      failure = { cell: name, error };
      break;
    }
  }
  await evaluator.close();

  for (const cell of cells) Object.assign(cell, { execution_count: null, outputs: [] });
  for (const [index, messages] of recorder.cells.entries()) {
    Object.assign(runnable[index], { execution_count: index + 1, outputs: messages.map(toStoredOutput) });
  }
  return { notebook, failure };
}

/** Collects the final outputs of a notebook: merged streams, the last update of each display, and no progress bars. */
class OutputRecorder {
  readonly cells: OutputMessage[][] = [];
  private readonly displays = new Map<string, { messages: OutputMessage[]; index: number }>();
  current: OutputMessage[] = [];

  /** Returns the cell's execution count. */
  startCell(): number {
    this.current = [];
    return this.cells.push(this.current);
  }

  record(output: Output): void {
    if (output.kind === "progress") return;
    const last = this.current.at(-1);
    if (output.kind === "stream" && last?.type === "stream" && last.content.name === output.name) {
      this.current.splice(-1, 1, toOutputMessage({ ...output, text: last.content.text + output.text }, 0));
      return;
    }
    const message = toOutputMessage(output, this.cells.length);
    if (output.kind === "display" && output.id !== undefined) {
      const slot = this.displays.getOrInsert(output.id, { messages: this.current, index: this.current.length });
      slot.messages[slot.index] = message;
    } else {
      this.current.push(message);
    }
  }
}
