// Whole processes on much more input than usual: a large shader, copies of a corpus, and a long history.
import { cpSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { NIRLAB, ROOT } from "../paths.ts";
import { type Entry, formatSeconds, formatVerdict, timeCommand } from "./measure.ts";
import { SHADER_DB, UBERSHADERS } from "./reference.ts";
import { generateShader } from "./shapes.ts";

const REPORT_PEAK = `data:text/javascript,
  import { isMainThread } from "node:worker_threads";
  if (isMainThread) process.on("exit", () => console.error("peak", process.resourceUsage().maxRSS));`;

/** Converts out of SSA and back repeatedly: each step changes hundreds of instructions. */
const createHistoryScript = (steps: number): string => `
  const uber = load(${JSON.stringify(join(UBERSHADERS, "120.shader_test"))}).fragment;
  for (const pass of [lowerReturns, inlineFunctions, lowerGlobalVarsToLocal, lowerVarsToSsa]) uber.run(pass);
  for (let step = 0; step < ${steps}; step++) {
    if (!uber.run([convertFromSsa, lowerRegsToSsa, optDce][step % 3]).progress) throw new Error("an idle step");
  }
  uber.undo(${steps});`;

/** The CPU seconds of a Node process, and the sum of the peak resident megabytes that it and its children report. */
function measureProcess(...args: string[]): { cpu: number; peak: number } {
  const { cpu, stderr } = timeCommand([process.execPath, "--import", REPORT_PEAK, ...args]);
  const peaks = [...stderr.matchAll(/^peak (\d+)$/gm)].map(([, kilobytes]) => Number(kilobytes));
  return { cpu, peak: Math.round(peaks.reduce((sum, peak) => sum + peak) / 1024) };
}

export function* measureScaling(directory: string): Generator<Entry> {
  const createEntry = (Work: string, { cpu, peak }: ReturnType<typeof measureProcess>, ...goals: string[]): Entry => ({
    Work,
    CPU: formatSeconds(cpu),
    "Peak memory": `${peak} MB`,
    Goal: goals.join("; "),
  });
  const formatGrowth = (what: string, ratio: number, goal: number): string =>
    `${ratio.toFixed(1)} times ${what}: ${formatVerdict(ratio, goal)}`;

  for (const shape of ["long and flat", "deeply nested", "thousands of variables"]) {
    const [small, large] = [1, 10].map((scale) => {
      const file = join(directory, `${scale}.frag`);
      writeFileSync(file, generateShader(shape, scale));
      return measureProcess(NIRLAB, "run", "--no-cache", file);
    });
    const goals = [
      formatGrowth("the time", large.cpu / small.cpu, 15),
      formatGrowth("the memory", large.peak / small.peak, 15),
    ];
    yield createEntry(`nirlab run of ten ubershaders' size, ${shape}`, large, ...goals);
  }

  const copies = join(directory, "corpus");
  for (let copy = 0; copy < 10; copy++) cpSync(SHADER_DB, join(copies, String(copy)), { recursive: true });
  const [one, ten] = [SHADER_DB, copies].map((path) => measureProcess(NIRLAB, "run", "-j", "2", path));
  const goals = [formatGrowth("one copy's time", ten.cpu / one.cpu, 11), formatVerdict(ten.peak, 1000, " MB")];
  yield createEntry("ten copies of shader-db on two workers, filling the cache", ten, ...goals);

  const table = measureProcess(NIRLAB, "compare", "-j", "2", "--without", "opt_if.condition_uses", copies);
  yield createEntry("a table on those ten copies", table, formatVerdict(table.peak, 1000, " MB"));

  const program = join(directory, "history.mjs");
  const preload = `Object.assign(globalThis, await import("${pathToFileURL(join(ROOT, "dist", "index.js"))}"));`;
  writeFileSync(program, preload + createHistoryScript(1000));
  const alone = measureProcess(program);
  yield createEntry("1,000 steps on an ubershader, through the library", alone, formatVerdict(alone.peak, 500, " MB"));

  // Cells run in a child process, which is killed and so runs no exit handler.
  const reportPeak = 'console.error("peak " + process.resourceUsage().maxRSS)';
  const cell = measureProcess(NIRLAB, "-e", `${createHistoryScript(1000)}\n// %%\n${reportPeak}`);
  yield createEntry("the same in a cell, the type checker included", cell, formatVerdict(cell.peak, 500, " MB"));
}
