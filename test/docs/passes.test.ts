/** docs/pass-reference.md is generated from the pass catalog. `npm run golden` regenerates it. */
import { diffLines } from "diff";
import { expect, test } from "vitest";
import type { Pass } from "../../compiler/driver/pass.ts";
import { runPass } from "../../compiler/driver/step.ts";
import { parseNirLog } from "../../compiler/frontend/nir/index.ts";
import { printShader } from "../../compiler/ir/print.ts";
import { type CatalogEntry, passCatalog } from "../../compiler/passes/index.ts";
import { nirLanguage } from "../../compiler/passes/language.ts";

const MAX_SWITCHES = 12;
const MAX_DIFF_LINES = 24;

/** Runs a pass on its example with validation, and returns the removed and added lines. */
function getChangedLines({ pass, example = "" }: CatalogEntry): string[] {
  const program = { name: "", shaders: parseNirLog(example) };
  const printProgram = () =>
    program.shaders
      .flatMap((shader) => printShader(shader, { stableIds: true }).split("\n"))
      .map((line) =>
        line
          .replace(/\/\/.*/, "")
          .replace(/\s+/g, " ")
          .trim(),
      )
      .filter((line) => line !== "" && !line.startsWith("block "))
      .join("\n");
  const before = printProgram();
  runPass(pass as Pass, pass.language === nirLanguage ? program.shaders[0] : program, { checked: true });
  return diffLines(before, printProgram())
    .filter(({ added, removed }) => added || removed)
    .flatMap(({ added, value }) =>
      value
        .trimEnd()
        .split("\n")
        .map((line) => `${added ? "+" : "-"} ${line}`),
    );
}

function formatSection(entry: CatalogEntry): string {
  const { name, summary, options, parts, requires, preserves, essential } = entry.pass;
  const formatCode = (words: readonly string[]) => words.map((word) => `\`${word}\``).join(", ") || "nothing";
  const settings = Object.entries(options).map(([option, value]) => `${option}: ${JSON.stringify(value)}`);
  const facts = [
    `Requires ${formatCode(requires)}; preserves ${formatCode(preserves)}.`,
    essential && "Essential.",
    settings.length > 0 && `Options: ${formatCode(settings)}.`,
  ];
  const switches = Object.entries(parts).map(([part, text]) => `| \`${name}.${part}\` | ${text} |`);
  const lines = getChangedLines(entry);
  const ellipsis = lines.length > MAX_DIFF_LINES ? [`  and ${lines.length - MAX_DIFF_LINES} more lines`] : [];
  return [
    `## ${name}`,
    `${summary}.`,
    facts.filter(Boolean).join(" "),
    switches.length > MAX_SWITCHES
      ? `Each rule is a switch. \`passes.${name}\` lists them.`
      : switches.length > 0 && ["| Switch | Covers |", "|---|---|", ...switches].join("\n"),
    ["```diff", ...lines.slice(0, MAX_DIFF_LINES), ...ellipsis, "```"].join("\n"),
  ]
    .filter(Boolean)
    .join("\n\n");
}

test.each(passCatalog.map((entry) => [entry.pass.name, entry] as const))("%s changes its example", (_, entry) => {
  expect(getChangedLines(entry)).not.toEqual([]);
});

test("the reference is up to date", async () => {
  const introduction = `# Pass reference

Every built-in NIR pass, with the lines that it changes in a small example. In a cell, \`passes.opt_if\` shows one with
its whole example. [Passes](passes.md) explains how they work together. Later steps depend on an essential
pass, so \`pipeline(target).minimal()\` keeps it.

\`npm run golden\` generates this page from \`compiler/passes/index.ts\`.`;
  const page = [introduction, ...passCatalog.map(formatSection)].join("\n\n");
  await expect(`${page}\n`).toMatchFileSnapshot("../../docs/pass-reference.md");
});
