/**
 * Runs the cases in machine/*.golden. `npm run golden` rewrites their listings. A case is:
 *
 *     === TITLE
 *     {"pass": NAME, "target": NAME, "stage": STAGE}     optionally with the pass's "options", and switches "without"
 *     GLSL, to which the #version line is added
 *     --- before
 *     --- after
 *
 * The listings are those around the first run of the pass that changes the code.
 */
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { listSteps, mapSteps } from "../../compiler/driver/nodes.ts";
import { runNodes } from "../../compiler/driver/runner.ts";
import { compileGlsl } from "../../compiler/frontend/glsl/index.ts";
import { formatListing } from "../../compiler/ir/listing.ts";
import { nirLanguage } from "../../compiler/passes/language.ts";
import { getBackEnd, optimize } from "../../compiler/targets/compile.ts";
import { findTarget, targets } from "../../compiler/targets/index.ts";

function parseCase(text: string) {
  const input = text.split(/^--- before\n/m)[0];
  const [title, settings, ...source] = input.split("\n");
  return { input, title, source: source.join("\n"), ...JSON.parse(settings) };
}

const directory = join(import.meta.dirname, "machine");
const files = readdirSync(directory).map((name) => {
  const path = join(directory, name);
  return { name, path, cases: readFileSync(path, "utf8").split(/^=== /m).slice(1).map(parseCase) };
});

function runCase({ title, pass, target, stage, source, options, without = [] }) {
  const pipeline = findTarget(target)
    .pipeline()
    .without(...without);
  const [shader] = optimize(compileGlsl(stage, `#version 450\n${source}`), pipeline).shaders;
  const nodes = mapSteps(pipeline.backEnd, (step) => [
    options && step.kind === "pass" && step.name === pass ? step.with(options) : step,
  ]);
  const print = ({ ir, language }) =>
    (language === nirLanguage
      ? nirLanguage.getFingerprint(ir)
      : formatListing(getBackEnd(pipeline, language).getListing(ir))
    ).trimEnd();

  const changes = [];
  let before = "";
  const observer = {
    enter(node, unit) {
      if (node.name === pass) before = print(unit);
    },
    leave(node, unit, progress) {
      if (node.name === pass && progress && print(unit) !== before) changes.push({ before, after: print(unit) });
    },
  };
  runNodes(nodes, { ir: shader, language: nirLanguage, stage }, { off: pipeline.off, checked: true, observer });
  expect(changes.length, `${pass} changes nothing in "${title}"`).toBeGreaterThan(0);
  return changes[0];
}

describe.each(files)("$name", ({ path, cases }) => {
  test("each pass makes progress, with the expected listings", async () => {
    const updated = cases.map((testCase) => {
      const { before, after } = runCase(testCase);
      return `=== ${testCase.input}--- before\n${before}\n--- after\n${after}\n`;
    });
    await expect(updated.join("\n")).toMatchFileSnapshot(path);
  });
});

test("every machine pass and instruction selector has a case", () => {
  const tested = new Set(files.flatMap(({ cases }) => cases.map(({ pass }) => pass)));
  const steps = targets.flatMap((target) => listSteps(target.pipeline().backEnd));
  const machineSteps = steps.filter(({ language }) => language !== nirLanguage);
  expect(new Set(machineSteps.map(({ name }) => name).filter((name) => !tested.has(name)))).toEqual(new Set());
});
