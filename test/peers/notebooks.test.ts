import { execFileSync } from "node:child_process";
import { mkdirSync, readdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { createTemporaryDirectory, nirlab } from "../nirlab.ts";
import { ROOT } from "../paths.ts";
import {
  createExecuteStep,
  getPublished,
  installKernel,
  installStockKernel,
  runKernelSession,
  runPython,
} from "./jupyter.ts";

const directory = createTemporaryDirectory();
const env = { ...installKernel(directory), SHADER_DB: undefined, MESA_NIR: undefined };
const notebooks = join(ROOT, "notebooks");

function nbconvert(...args) {
  const options = { env, encoding: "utf8", maxBuffer: 1 << 28, stdio: "pipe" };
  return JSON.parse(execFileSync("jupyter", ["nbconvert", "--to", "notebook", "--stdout", ...args], options));
}

test.each(readdirSync(notebooks).filter((name) => name.endsWith(".ipynb")))("nbconvert executes %s", (name) => {
  const { cells } = nbconvert("--execute", join(notebooks, name));
  expect(cells.flatMap((cell) => cell.outputs ?? []).some((output) => output.data?.["text/html"])).toBe(true);
});

test("what `notebook run` writes is valid nbformat", () => {
  const output = join(directory, "tour.ipynb");
  expect(nirlab(["notebook", "run", join(notebooks, "01-tour.ipynb"), "-o", output], { env }).status).toBe(0);
  const validate = "import nbformat, sys; nbformat.validate(nbformat.read(sys.argv[1], 4)); print('valid')";
  expect(runPython(["-c", validate, output])).toBe("valid\n");
});

test("the library works in the stock tslab kernel, as text and as HTML", () => {
  installStockKernel(directory);
  mkdirSync(join(directory, "node_modules"));
  for (const [name, target] of [
    ["nirlab", ROOT],
    ["tslab", join(ROOT, "node_modules", "tslab")],
  ]) {
    symlinkSync(target, join(directory, "node_modules", name));
  }
  const cells = [
    'import { corpus, pipeline } from "nirlab"; import * as tslab from "tslab"; const skl = pipeline("skl");',
    'const table = await corpus().filter("ocean").compare(skl.without("opt_if"), skl); table',
    "tslab.display.html(table.toHtml())",
  ];
  const steps = cells.map((code) => createExecuteStep(code));
  const [, text, html] = runKernelSession(steps, { kernel: "tslab", env, cwd: directory });
  expect(getPublished(text, "stream")[0].text).toContain("total instructions in shared programs");
  expect(getPublished(html, "display_data")[0].data["text/html"]).toContain("total instructions in shared programs");
});
