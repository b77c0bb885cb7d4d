import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { createFullTapes, tapes } from "./choices.ts";
import { Coverage, properties } from "./properties.ts";
import { ruleCases, tryRule } from "./rules.ts";

describe("random programs", () => {
  test.each([
    ["orders", 200],
    ["printing", 30],
    ["nir", 20],
    ["glsl", 12],
    ["stages", 20],
    ["machine", 20],
  ])("%s", async (name, numRuns) => {
    const coverage = new Coverage();
    await fc.assert(
      fc.property(tapes, (tape) => properties[name](tape, coverage)),
      { numRuns, seed: 7 },
    );
    expect(coverage.compared).toBeGreaterThan(0.9 * numRuns);
  });
});

describe("rules", async () => {
  const instances = await createFullTapes(40, 1);

  test("each rule fires, and holds on edge values at every bit size that it matches", async () => {
    const more = await createFullTapes(300, 2);
    const neverFired = ruleCases.filter(
      (rule) => tryRule(rule, instances).size === 0 && tryRule(rule, more).size === 0,
    );
    expect(neverFired.map(({ name }) => name)).toEqual([]);
  });

  test.each([
    [
      "shift counts that do not wrap",
      [
        ["ishl", ["ishl", "a", "#b"], "#c"],
        ["ishl", "a", ["iadd", "b", "c"]],
      ],
    ],
    [
      "a 32-bit mask at 64 bits",
      [
        ["ishl", ["ushr", "a@64", 2], 2],
        ["iand", "a", 0xfffffffc],
      ],
    ],
    [
      "a comparison negated past NaN",
      [
        ["inot", ["flt", "a", "b"]],
        ["fge", "a", "b"],
      ],
    ],
    ["a zero's sign", [["fadd", "a", 0], "a"]],
  ] as const)("a wrong rule is detected: %s", (name, rule) => {
    expect(() => tryRule({ name, rule, isApproximate: false }, instances)).toThrow(/ bits turns /);
  });
});
