import { existsSync, realpathSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { formatProgress } from "../../compiler/host.ts";
import { formatNotebook, parseNotebook } from "../../kernel/notebook/format.ts";
import { runNotebook } from "../../kernel/notebook/run.ts";
import { readText, writeText } from "../../kernel/script.ts";
import { printFailure, printNote, printResult, showStatus } from "./output.ts";

/** Runs a notebook in its own directory, as Jupyter does, and writes it to `output` or to standard output. */
export async function runNotebookFile(file: string, output: string | undefined): Promise<void> {
  const original = parseNotebook(readText(file), file);
  const isInPlace = output !== undefined && existsSync(output) && realpathSync(output) === realpathSync(file);
  const originalDirectory = process.cwd();

  process.chdir(dirname(resolve(file)));
  const { notebook, failure } = await runNotebook(original, (done, total) =>
    showStatus(formatProgress({ id: 0, label: file, done, total, finished: false })),
  );
  process.chdir(originalDirectory);
  showStatus("");

  if (failure) printFailure(`${file}: ${failure.cell} failed\n${failure.error.traceback.join("\n")}`);
  if (output === undefined) printResult(formatNotebook(notebook));
  // Writing a partial run would erase the outputs of the cells that did not run.
  else if (failure && isInPlace) printNote(`${file} is left as it was`);
  else await writeText(output, formatNotebook(notebook));
}
