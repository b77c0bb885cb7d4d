import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { formatNotebook, parseNotebook, toNotebook } from "../../kernel/notebook/format.ts";
import { createTemporaryDirectory, nirlab } from "../nirlab.ts";

const directory = createTemporaryDirectory();

const createNotebook = (codes) => toNotebook(codes.map((code) => ({ code })));

test("a run stores the final outputs, and preserves all other fields", () => {
  const notebook = createNotebook([
    "import { newDisplay } from 'tslab'; const d = newDisplay(); d.text('old'); console.log(1); console.log(2)",
    "throw new Error('expected')",
    "d.text('new'); (await import('./beside.ts')).default",
  ]);
  notebook.cells[1].metadata.tags = ["raises-exception"];
  notebook.cells.push({ cell_type: "markdown", id: "m", metadata: { theirs: 1 }, source: "# é", attachments: {} });
  const input = join(directory, "good.ipynb");
  writeFileSync(input, formatNotebook(notebook));
  writeFileSync(join(directory, "beside.ts"), "export default 7");

  const { status, stdout } = nirlab(["notebook", "run", input]);
  const { cells, ...rest } = JSON.parse(stdout);
  expect(status).toBe(0);
  expect(cells[0].outputs).toEqual([
    { output_type: "display_data", data: { "text/plain": ["new"] }, metadata: {} },
    { output_type: "stream", name: "stdout", text: ["1\n", "2\n"] },
  ]);
  expect(cells[1].outputs).toMatchObject([{ output_type: "error", ename: "Error", evalue: "expected" }]);
  expect(cells[2].outputs).toEqual([
    { output_type: "execute_result", execution_count: 3, data: { "text/plain": ["7"] }, metadata: {} },
  ]);
  expect({ ...rest, cells: cells.slice(3) }).toEqual({ ...notebook, cells: notebook.cells.slice(3) });
  expect(readFileSync(input, "utf8")).toBe(formatNotebook(notebook));
});

test("a failed run does not replace its own input", () => {
  const input = join(directory, "bad.ipynb");
  const text = formatNotebook(createNotebook(["throw 1", "2"]));
  writeFileSync(input, text);
  const { status, stderr } = nirlab(["notebook", "run", input, "-o", "bad.ipynb"], { cwd: directory });
  expect(status).toBe(1);
  expect(stderr).toContain("bad.ipynb: cell 1 failed\nUncaught 1");
  expect(readFileSync(input, "utf8")).toBe(text);
});

test("a cell that awaits a promise that never settles fails, and later cells can still await", () => {
  const notebook = createNotebook([
    "await new Promise(() => {})",
    "await new Promise((done) => setTimeout(done, 5, 7))",
  ]);
  notebook.cells[0].metadata.tags = ["raises-exception"];
  const input = join(directory, "stuck.ipynb");
  writeFileSync(input, formatNotebook(notebook));
  expect(JSON.parse(nirlab(["notebook", "run", input]).stdout).cells).toMatchObject([
    { outputs: [{ ename: "UnsettledAwait" }] },
    { outputs: [{ data: { "text/plain": ["7"] } }] },
  ]);
});

test.each([
  ["{", "not a notebook"],
  ["null", "not a notebook"],
  ['{"nbformat": 3}', "nbformat 3 is not supported"],
  ['{"nbformat": 4, "cells": [null]}', "cell 1 has no source"],
  ['{"nbformat": 4, "cells": [], "metadata": {"kernelspec": {"language": "python"}}}', "this is a python notebook"],
])("%s is rejected", (text, reason) => {
  expect(() => parseNotebook(text, "a.ipynb")).toThrow(`a.ipynb: ${reason}`);
});
