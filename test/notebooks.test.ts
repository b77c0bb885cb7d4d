import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { nirlab } from "./nirlab.ts";
import { ROOT } from "./paths.ts";

const directory = join(ROOT, "notebooks");

test.each(readdirSync(directory).filter((name) => name.endsWith(".ipynb")))("%s runs on the bundled corpus", (name) => {
  const env = { SHADER_DB: undefined, MESA_NIR: undefined };
  const { status, stdout, stderr } = nirlab(["notebook", "run", join(directory, name)], { env });
  expect({ status, stderr }).toEqual({ status: 0, stderr: "" });

  const cells = JSON.parse(stdout).cells.filter((cell) => cell.cell_type === "code");
  expect(cells.filter((cell) => cell.outputs.length === 0)).toEqual([]);
  expect(stdout).not.toMatch(/WRONG RESULTS|failed to compile/);
});
