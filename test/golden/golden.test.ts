/** Runs the text tests in this directory. `npm run golden` regenerates their expected output. */
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { analyses } from "../../compiler/analysis/index.ts";
import { parseNir } from "../../compiler/frontend/nir/index.ts";
import type { NirPass } from "../../compiler/passes/define.ts";
import { passCatalog } from "../../compiler/passes/index.ts";
import { checkEquivalent } from "../../compiler/verify/index.ts";
import {
  describeOutcome,
  formatTextTest,
  observePass,
  parseTextTests,
  type TextTest,
} from "../../compiler/verify/text-test.ts";

const files = readdirSync(import.meta.dirname)
  .filter((name) => name.endsWith(".golden"))
  .map((name) => {
    const path = join(import.meta.dirname, name);
    return { name, path, tests: parseTextTests(readFileSync(path, "utf8"), name) };
  });

function getPass({ pass, options }: TextTest): NirPass {
  const entry = passCatalog.find((item) => item.pass.name === pass);
  if (entry === undefined) throw new Error(`Unknown pass ${pass}`);
  return (entry.pass as NirPass).with(options);
}

describe.each(files)("$name", ({ path, tests }) => {
  test.each(tests.map((item) => [item.title, item] as const))("%s", (_, textTest) => {
    const { fires, refuses, without } = textTest;
    const pass = getPass(textTest);
    const input = parseNir(textTest.input);
    const outcome = observePass(pass, input, without);
    expect(outcome.fired).toEqual(fires.length > 0 ? expect.arrayContaining([...fires]) : []);
    expect(outcome.progress).toBe(fires.length > 0);
    for (const words of refuses) expect(outcome.reasons.join("\n")).toContain(words);

    const preserved = outcome.progress ? pass.preserves : analyses.map(({ name }) => name);
    expect(outcome.kept).toEqual(expect.arrayContaining([...preserved]));
    if (!outcome.progress) return;
    expect(checkEquivalent(input, outcome.shader, { trials: 6 }).message).toMatch(/^No difference found/);
    const switches = fires.map((part) => `${pass.name}.${part}`);
    const switchedOff = observePass(pass, input, [...without, ...switches]).fired;
    expect(switchedOff.filter((part) => fires.includes(part))).toEqual([]);
  });

  test("the expected output is up to date", async () => {
    const updated = tests.map((item) => {
      const expected = describeOutcome(observePass(getPass(item), parseNir(item.input), item.without));
      return formatTextTest({ ...item, expected });
    });
    await expect(updated.join("\n")).toMatchFileSnapshot(path);
  });
});

test("every switch of a pass that is tested here has a test in which it fires", () => {
  const all = files.flatMap(({ tests }) => tests);
  const tested = new Set(all.flatMap(({ pass, fires }) => fires.map((part) => `${pass}.${part}`)));
  const passes = files.map(({ name }) => passCatalog.find(({ pass }) => `${pass.name}.golden` === name)?.pass);
  const switches = passes.flatMap((pass) => Object.keys(pass?.parts ?? {}).map((part) => `${pass?.name}.${part}`));
  expect(switches.filter((name) => !tested.has(name))).toEqual([]);
});
