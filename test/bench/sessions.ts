// The same cells, timed through each interface that users call. Each session is a fresh process with an empty cache.
import { mkdtempSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { ROOT } from "../paths.ts";
import { createExecuteStep, installKernel, runKernelSession } from "../peers/jupyter.ts";
import { Terminal } from "../peers/terminal.ts";
import { timeCommand } from "./measure.ts";

/** An expression to run and show, which must be JavaScript too; or text to complete, and a name that is offered. */
export type Cell = { readonly code: string } | { readonly typed: string; readonly offers: string };

/** Runs `setUp`, whose last statement gives a value, and returns the wall seconds of each cell after it. */
export type Session = (directory: string, setUp: string, cells: readonly Cell[]) => Promise<(number | undefined)[]>;

const POLL_MS = 5;

/** A program that imports nirlab, and formats each value as `console.log` does. It has no completion. */
export const timeInLibrary: Session = async (directory, setUp, cells) => {
  const timings = cells.map((cell) => ("code" in cell ? `await time(async () => ${cell.code})` : "null"));
  const program = `
    import { inspect } from "node:util";
    Object.assign(globalThis, await import("${pathToFileURL(join(ROOT, "dist", "index.js"))}"));
    ${setUp};
    async function time(cell) {
      const start = performance.now();
      inspect(await cell());
      return (performance.now() - start) / 1000;
    }
    console.log(JSON.stringify([${timings.join(", ")}]));`;
  const file = join(directory, "program.mjs");
  writeFileSync(file, program);
  const { stdout } = timeCommand([process.execPath, file], { env: { ...process.env, ...createEmptyCache(directory) } });
  return JSON.parse(stdout).map((seconds: number | null) => seconds ?? undefined);
};

/** From the key press to the answer on a tmux screen. */
export const timeInRepl: Session = async (directory, setUp, cells) => {
  const terminal = new Terminal(directory, { columns: 160, rows: 80, env: createEmptyCache(directory) });
  const time = async (text: string, key: string, answer: RegExp | string): Promise<number> => {
    await terminal.clear();
    terminal.paste(text);
    await terminal.waitFor(text.trim().slice(-20), POLL_MS);
    const start = performance.now();
    terminal.press(key);
    await terminal.waitFor(answer, POLL_MS);
    return (performance.now() - start) / 1000;
  };
  try {
    await time(setUp, "Enter", /.\nnirlab>$/);
    const times: number[] = [];
    for (const cell of cells) {
      times.push(
        await ("code" in cell ? time(cell.code, "Enter", /.\nnirlab>$/) : time(cell.typed, "Tab", cell.offers)),
      );
      if (/^\w*Error/m.test(terminal.captureScreen())) throw new Error(terminal.captureScreen());
      if ("typed" in cell) terminal.press("C-c");
    }
    return times;
  } finally {
    terminal.close();
  }
};

/** From the request to the reply, in Jupyter's client. */
export const timeInKernel: Session = async (directory, setUp, cells) => {
  const steps = [{ code: setUp }, ...cells].map((cell) =>
    "code" in cell ? createExecuteStep(cell.code) : { request: "complete", arguments: { code: cell.typed } },
  );
  const results = runKernelSession(steps, {
    env: { ...installKernel(directory), ...createEmptyCache(directory) },
    cwd: directory,
  });
  const failed = results.find(({ reply }) => reply.status !== "ok");
  if (failed) throw new Error(failed.reply.traceback.join("\n"));
  return results.slice(1).map(({ seconds }) => seconds);
};

function createEmptyCache(directory: string): { NIRLAB_CACHE: string } {
  return { NIRLAB_CACHE: mkdtempSync(join(directory, "cache-")) };
}
