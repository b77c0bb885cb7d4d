// `npm run bench -- [GROUP...]`: times nirlab and its peer in the same run, and prints the ratios as Markdown tables.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { measureColdRuns, measureSpirv, measureWorkersAndCache } from "./corpus.ts";
import { measureEdits } from "./edits.ts";
import { measureFeatures, measureSteps } from "./features.ts";
import { measureGrowth } from "./growth.ts";
import { type Entry, formatSeconds, formatVerdict, type Row } from "./measure.ts";
import { measureScaling } from "./scaling.ts";
import { measureStartUp } from "./start-up.ts";

const GROUPS: Record<string, (directory: string) => Iterable<Row | Entry> | AsyncIterable<Row | Entry>> = {
  "start-up": measureStartUp,
  cold: measureColdRuns,
  workers: measureWorkersAndCache,
  edits: measureEdits,
  steps: measureSteps,
  spirv: measureSpirv,
  features: measureFeatures,
  growth: measureGrowth,
  scaling: measureScaling,
};

const groupNames = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(GROUPS);
if (!groupNames.every((name) => name in GROUPS)) fail(`The groups are ${Object.keys(GROUPS).join(", ")}.`);
if (groupNames.some((name) => name !== "start-up") && !process.env.NIRLAB_REFERENCE) {
  fail("All groups but start-up need NIRLAB_REFERENCE to name the directory with the corpora and tools/mesa-run.");
}

let headings = "";
for (const name of groupNames) {
  const directory = mkdtempSync(join(tmpdir(), "nirlab-bench-"));
  process.env.NIRLAB_CACHE = join(directory, "cache");
  try {
    for await (const row of GROUPS[name](directory)) printEntry(isRow(row) ? toEntry(row) : row);
  } finally {
    rmSync(directory, { recursive: true });
  }
}

function isRow(row: Row | Entry): row is Row {
  return "ours" in row;
}

function toEntry({ work, ours, peer, theirs, goal }: Row): Entry {
  const ratio = ours / theirs;
  const [Ours, Theirs] = [ours, theirs].map(formatSeconds);
  return { Work: work, Ours, Peer: peer, Theirs, Ratio: ratio.toFixed(2), Goal: formatVerdict(ratio, goal) };
}

/** Starts a new table when the columns change. */
function printEntry(entry: Entry): void {
  const formatLine = (cells: string[]): string => `| ${cells.join(" | ")} |`;
  const columns = Object.keys(entry);
  if (formatLine(columns) !== headings) {
    const alignments = Object.values(entry).map((cell) => (/^[\d.]+( \w+)?$/.test(cell) ? "--:" : "---"));
    console.log(`${headings === "" ? "" : "\n"}${formatLine(columns)}\n${formatLine(alignments)}`);
    headings = formatLine(columns);
  }
  console.log(formatLine(Object.values(entry)));
}

function fail(message: string): never {
  console.error(message);
  process.exit(2);
}
