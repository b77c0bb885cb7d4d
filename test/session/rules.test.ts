import { expect, test } from "vitest";
import { defineWrongRules, nirlab } from "./fixtures.ts";

const { defineRules } = nirlab;
const findProblem = (search, replace) => defineWrongRules("mine", { rule: [search, replace] }).problems[0]?.message;

test.each([
  [["fneg", ["fneg", "a"]], "a"],
  [["~fadd", "a", 0], "a"],
  [
    ["~fadd", ["fmul", "a", "b"], ["fmul", "a", "c"]],
    ["fmul", "a", ["fadd", "b", "c"]],
  ],
  [
    ["imul", "a", "#b(is_pos_power_of_two)"],
    ["imul", "b", "a"],
  ],
  [
    ["inot", ["ilt", "a", "b"]],
    ["ige", "a", "b"],
  ],
  [["~fabs", "a(is_not_negative)"], "a"],
  [
    ["iand@32", ["ushr", "a", 24], 255],
    ["ushr", "a", 24],
  ],
])("%j -> %j holds", (search, replace) => {
  expect(findProblem(search, replace)).toBeUndefined();
});

test.each([
  [["fadd", "a", 0], "a", "a = -0: the search gives 0, the replacement -0"],
  [["inot", ["flt", "a", "b"]], ["fge", "a", "b"], "NaN"],
  [["~fmax", "a", "b"], ["fmin", "a", "b"], "a = 2, b = 1: the search gives 2, the replacement 1"],
  [["idiv", "a", 2], ["ishr", "a", 1], "a = -1"],
  [["iand", ["ushr", "a", 24], 255], ["ushr", "a", 24], "at 64 bits"],
  [["flt", "a", "b"], ["fmin", "a", "b"], "replaces a 1-bit value with a 32-bit value"],
])("%j -> %j is wrong", (search, replace, expected) => {
  expect(findProblem(search, replace)).toContain(expected);
});

test("a malformed rule is rejected by name", () => {
  expect(() => defineRules("mine", { typo: [["fnge", "a"], "a"] })).toThrow(/Rule typo: .*Did you mean/);
  expect(() => defineRules("mine", { loose: [["fneg", "a"], "b"] })).toThrow('"b", which the search does not bind');
});

test("rules print as nir_opt_algebraic.py's tuples", () => {
  const rules = defineRules("mine", {
    twice: [
      ["~fmul(is_used_once)", "a", 2],
      ["fadd", "a", "a"],
    ],
    never: [["ilt", "a@32", "a"], false],
  });
  expect(rules.toPython()).toBe(
    "(('~fmul(is_used_once)', 'a', 2.0), ('fadd', 'a', 'a')),  # twice\n(('ilt', 'a@32', 'a'), False),  # never\n",
  );
});
