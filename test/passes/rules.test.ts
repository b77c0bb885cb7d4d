import { describe, expect, test } from "vitest";
import { runPass } from "../../compiler/driver/step.ts";
import { execute } from "../../compiler/execute/index.ts";
import { buildShader } from "../../compiler/ir/builder.ts";
import { ops } from "../../compiler/ir/ops/index.ts";
import { types } from "../../compiler/ir/types.ts";
import { optAlgebraic } from "../../compiler/passes/opt-algebraic.ts";
import { loweringRules } from "../../compiler/passes/rules/lowering.ts";
import { compileRule } from "../../compiler/rules/engine.ts";
import { patternMatcher } from "../../compiler/rules/match.ts";
import { checkRule } from "../../compiler/verify/rule-check.ts";

const findProblems = (rules) => Object.entries(rules).flatMap(([name, rule]) => checkRule(name, rule)?.message ?? []);

describe("on edge values, at every bit size", () => {
  test("lowering rules are correct, as inexact rules if they change rounding", () => {
    const rounding = ["fdiv", "fmod", "frem", "flrp", "ffma", "fsqrt", "fsign", "frexp_exp", "frexp_sig"];
    // These lowerings differ only on operands for which the op is undefined.
    const partial = /^(fpow|ldexp|isign|extract_|.?bitfield_(extract|insert))/;
    const rules = Object.entries(loweringRules)
      .filter(([op]) => !partial.test(op))
      .map(([op, [[head, ...rest], replace]]) => [op, [[rounding.includes(op) ? `~${head}` : head, ...rest], replace]]);
    expect(findProblems(Object.fromEntries(rules))).toEqual([]);
  });
});

function buildUnaryShader(type, body) {
  return buildShader("vertex", (b) => b.storeVar(b.output(type, "y"), body(b, b.loadVar(b.input(type, "x")))));
}

test("two shifts merge with their counts wrapped", () => {
  const shader = buildUnaryShader(types.int, (b, x) => b.ishl(b.ishl(x, b.immInt(33)), b.immInt(1)));
  expect(runPass(optAlgebraic, shader, { checked: true })).toBe(true);
  expect(execute(shader, { x: 3 }).outputs.y).toBe(12);
});

test("clearing low bits keeps the high half of 64", () => {
  const shader = buildUnaryShader(types.uint, (b, x) => {
    const wide = b.pack642x32Split(x, x);
    return b.unpack642x32SplitY(b.ishl(b.ushr(wide, b.immInt(2)), b.immInt(2)));
  });
  expect(runPass(optAlgebraic, shader, { checked: true })).toBe(true);
  expect(execute(shader, { x: 7 }).outputs.y).toBe(7);
});

test.each([false, true])("an inexact rule fires unless the instruction is exact (%s)", (exact) => {
  const shader = buildUnaryShader(types.float, (b, x) => Object.assign(b.fadd(x, b.immFloat(0)), { exact }));
  expect(runPass(optAlgebraic, shader, { checked: true })).toBe(!exact);
});

test("a match follows swizzles, and a repeated variable must bind the same components", () => {
  const matchCancellation = patternMatcher(["fadd", "a", ["fneg", "a"]]);
  buildUnaryShader(types.vec2, (b, x) => {
    const swapped = { def: b.fneg(x), swizzle: [1, 0] };
    const add = (swizzle) => b.rawAlu(ops.fadd, [swapped, { def: x, swizzle }], 2, 32);
    expect(matchCancellation(add([0, 1]))).toBeNull();
    expect(matchCancellation(add([1, 0])).a.swizzle).toEqual([1, 0]);
    return x;
  });
});

test("a conversion without a size is the 32-bit one", () => {
  expect(
    compileRule("mine", [
      ["i2f", ["b2i", "a"]],
      ["b2f", "a"],
    ]).replace.op,
  ).toBe(ops.b2f32);
});

test.each([
  [[["fnge", "a"], "a"], 'Rule mine: Unknown ALU op "fnge". Did you mean'],
  [[["fadd", "a"], "a"], "fadd takes 2 sources"],
  [[["fneg", "a"], "b"], 'uses "b", which the search does not bind'],
  [[["fneg", "a(is_nice)"], "a"], 'Unknown condition "is_nice"'],
  [["a", "a"], "to be an expression"],
])("a malformed rule is rejected: %j", (rule, message) => {
  expect(() => compileRule("mine", rule)).toThrow(message);
});
