/** The runner and the check on samples of the public corpora. `nirlab test` and `nirlab check` run all of them. */
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { compileShaderTest } from "../../compiler/frontend/glsl/index.ts";
import { parseShaderTest } from "../../compiler/frontend/shader-test/index.ts";
import { findTarget } from "../../compiler/targets/index.ts";
import { hashName } from "../../compiler/verify/check/trial.ts";
import { checkPipeline, runTest } from "../../compiler/verify/index.ts";
import { isCaughtByExtendedCheck, isCaughtByFullCheck, seedMiscompiles } from "../verify/seeded.ts";

const reference = process.env.NIRLAB_REFERENCE;

/** Lists a directory's tests in a fixed pseudo-random order. */
function listShuffled(directory) {
  const root = join(reference, "corpus", directory);
  return readdirSync(root, { recursive: true })
    .filter((name) => name.endsWith(".shader_test"))
    .sort((a, b) => hashName(a) - hashName(b))
    .map((name) => ({ name, read: () => readFileSync(join(root, name), "utf8") }));
}

const compile = ({ name, read }) => compileShaderTest(parseShaderTest(read(), name));

describe.skipIf(reference === undefined)("on the public corpora", () => {
  const pipeline = findTarget("skl").pipeline();

  test.each(["input", "optimized", "machine"])("piglit's tests give no wrong answer on %s", (on) => {
    const results = listShuffled("piglit/run")
      .slice(0, 600)
      .map(({ name, read }) => runTest(read(), name, { on }));
    expect(results.filter(({ status }) => status === "failed")).toEqual([]);
    expect(results.filter(({ status }) => status === "passed").length).toBeGreaterThanOrEqual(597);
  });

  test.each([false, true])("shader-db gives no false positive (machine code: %s)", (machine) => {
    const results = listShuffled("shader-db")
      .slice(0, 80)
      .map((file) => checkPipeline(compile(file), pipeline, { machine }));
    expect(results.filter(({ status }) => status !== "passed")).toEqual([]);
    const sum = (key) => results.reduce((total, { blocks }) => total + blocks[key], 0);
    expect(sum("reached") / sum("total")).toBeGreaterThanOrEqual(0.8);
  });

  test.for([
    ["check, which names their pass", isCaughtByFullCheck],
    ["the extended check of compare", isCaughtByExtendedCheck],
  ])("seeded miscompiles are caught by %s", { timeout: 600_000 }, ([, detect]) => {
    // Applications come first. Piglit adds features that they lack, such as storage buffers.
    const applications = listShuffled("shader-db").filter(({ name }, i) => i % (name.includes("skia") ? 20 : 2) === 0);
    const features = listShuffled("piglit/run").filter(({ name }) =>
      /storage_buffer|compute_shader|bias|Offset/.test(name),
    );
    const outcomes = seedMiscompiles([...applications, ...features].map(compile), pipeline, 20, detect);
    const caught = outcomes.filter((outcome) => outcome.caught);
    const caughtFirst = caught.filter(({ tried }) => tried === 1);
    const missed = outcomes.filter((outcome) => !outcome.caught).map(({ name, tried }) => `${name} (${tried} tried)`);
    console.log(
      `${caught.length} of ${outcomes.length} caught, ${caughtFirst.length} in the first program; missed: ${missed.join(", ")}`,
    );
    expect(outcomes.length).toBeGreaterThanOrEqual(40);
    expect(caught.length / outcomes.length).toBeGreaterThanOrEqual(0.95);
  });
});
