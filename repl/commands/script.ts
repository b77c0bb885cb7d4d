import { text } from "node:stream/consumers";
import { formatProgress } from "../../compiler/host.ts";
import { Evaluator } from "../../kernel/evaluator/evaluator.ts";
import type { Cell, DisplayOptions, Output } from "../../kernel/evaluator/protocol.ts";
import { readCells, splitScript } from "../../kernel/script.ts";
import { getDisplayText, printFailure, printNote, printResult, showStatus } from "./output.ts";

/** Runs the code, or else the file, or else standard input. The value of each cell's last expression is printed. */
export async function runScript(code: string | undefined, argv: readonly string[]): Promise<void> {
  const cells = await loadCells(code, argv[0]);
  const color = process.stdout.isTTY === true && process.stdout.hasColors();
  const displayOptions: DisplayOptions = { medium: "script", color, width: process.stdout.columns || 120 };
  const scriptArgv = code === undefined ? argv.slice(1) : argv;
  const evaluator = new Evaluator({ onOutput: printOutput, argv: scriptArgv, unattended: true });
  try {
    for (const cell of cells) {
      const { error, exitCode } = await evaluator.execute(cell, displayOptions);
      process.exitCode = exitCode;
      if (error) (cell.mayThrow ? printNote : printFailure)(error.traceback.join("\n"));
      if ((error && !cell.mayThrow) || exitCode !== undefined) return;
    }
    process.exitCode = await evaluator.drain();
  } finally {
    await evaluator.close();
  }
}

async function loadCells(code: string | undefined, file = "-"): Promise<Cell[]> {
  if (code !== undefined) return splitScript(code, "<eval>");
  return file === "-" ? splitScript(await text(process.stdin), "<stdin>") : readCells(file);
}

function printOutput(output: Output): void {
  if (output.kind === "progress") {
    showStatus(formatProgress(output.progress));
  } else if (output.kind === "stream") {
    showStatus("");
    process[output.name].write(output.text);
  } else {
    printResult(`${getDisplayText(output.data)}\n`);
  }
}
