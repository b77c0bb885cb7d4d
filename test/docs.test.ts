import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { nirlab } from "./nirlab.ts";
import { ROOT } from "./paths.ts";

const pages = [".", "docs"].flatMap((directory) =>
  readdirSync(join(ROOT, directory)).map((name) => join(directory, name)),
);

/** A page as a script with the same line numbers: each `ts` block is a cell. One marked `ts fragment` is left out. */
function extractExamples(page) {
  let inExample = false;
  const lines = readFileSync(join(ROOT, page), "utf8")
    .split("\n")
    .map((line) => {
      if (!line.startsWith("```")) return inExample ? line : "";
      inExample = line === "```ts";
      return inExample ? "// %%" : "";
    });
  return lines.join("\n").trimEnd();
}

test.each(pages.filter((page) => page.endsWith(".md") && extractExamples(page) !== ""))(
  "the examples of %s run",
  (page) => {
    const { status, stderr } = nirlab([], { input: extractExamples(page), cwd: ROOT });
    expect(status, stderr.replaceAll("<stdin>", page)).toBe(0);
  },
);

test("each example of the README prints a table with helped programs, and no warning", () => {
  const { stdout, stderr } = nirlab([], { input: extractExamples("README.md"), cwd: ROOT });
  expect(stdout + stderr).not.toMatch(/warning|wrong|No changes/i);
  expect(stdout.match(/^instructions in affected programs: .*\nhelped: [1-9]/gm)).toHaveLength(2);
});
