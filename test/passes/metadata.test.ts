/** Every built-in pass declares, in `requires` or `requiresLazily`, each analysis that it computes. */
import { globSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { dominance } from "../../compiler/analysis/dominance.ts";
import { Analysis } from "../../compiler/analysis/metadata.ts";
import { runPass } from "../../compiler/driver/step.ts";
import { parseNir, parseNirLog } from "../../compiler/frontend/nir/index.ts";
import { nirPass } from "../../compiler/passes/define.ts";
import { passCatalog } from "../../compiler/passes/index.ts";
import { nirLanguage } from "../../compiler/passes/language.ts";
import { parseTextTests } from "../../compiler/verify/text-test.ts";
import { Choices, createFullTapes } from "../fuzz/choices.ts";
import { standalonePasses } from "../fuzz/properties.ts";
import { generateNir } from "../fuzz/random-nir.ts";
import { ROOT } from "../paths.ts";

/** Runs `pass`, and returns the undeclared analyses that it requested. */
function listUndeclaredAnalyses(pass, ir) {
  const spy = vi.spyOn(Analysis.prototype, "of");
  runPass(pass, ir);
  const requested = new Set(spy.mock.contexts.map((analysis) => analysis.name));
  spy.mockRestore();
  const undeclared = requested.difference(new Set([...pass.requires, ...pass.requiresLazily]));
  return [...undeclared].map((name) => `${pass.name}: ${name}`);
}

test("an undeclared analysis is detected", () => {
  const run = (shader) => dominance.of(shader.entry) === null;
  const shader = generateNir(new Choices([]), false);
  expect(listUndeclaredAnalyses(nirPass({ name: "mine", summary: "", run }), shader)).toEqual(["mine: dominance"]);
});

test("no pass uses an undeclared analysis on its example or its text tests", () => {
  const textTests = globSync(join(ROOT, "test/golden/*.golden")).flatMap((path) =>
    parseTextTests(readFileSync(path, "utf8"), path),
  );
  const undeclared = passCatalog.flatMap(({ pass, example }) => {
    const runs = textTests
      .filter((textTest) => textTest.pass === pass.name)
      .map(({ options, input }) => [pass.with(options), parseNir(input)]);
    const shaders = example === undefined ? [] : parseNirLog(example);
    if (shaders.length > 0) runs.push([pass, pass.language === nirLanguage ? shaders[0] : { name: "", shaders }]);
    return runs.flatMap(([configured, ir]) => listUndeclaredAnalyses(configured, ir));
  });
  expect(undeclared).toEqual([]);
});

test("no pass uses an undeclared analysis on random NIR", async () => {
  const undeclared = (await createFullTapes(40, 1)).flatMap((tape) =>
    standalonePasses.flatMap((pass) => listUndeclaredAnalyses(pass, generateNir(new Choices(tape), true))),
  );
  expect(undeclared).toEqual([]);
});
