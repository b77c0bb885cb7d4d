import { expect, test } from "vitest";
import { fixpoint } from "../../compiler/driver/nodes.ts";
import { runNodes } from "../../compiler/driver/runner.ts";
import { compileGlsl } from "../../compiler/frontend/glsl/index.ts";
import { ops } from "../../compiler/ir/ops/index.ts";
import { measureShader } from "../../compiler/ir/query.ts";
import { nirPass, rewriteOps } from "../../compiler/passes/define.ts";
import { nirLanguage } from "../../compiler/passes/language.ts";
import { optDce } from "../../compiler/passes/opt-dce.ts";
import { rulePass } from "../../compiler/passes/rule-pass.ts";
import { optimize } from "../../compiler/targets/compile.ts";
import { findTarget } from "../../compiler/targets/index.ts";

const compileVertex = (body) =>
  compileGlsl("vertex", `#version 450\nin float a, b; out float y; void main() { ${body} }`);
const defineRules = (name, rules) => rulePass({ name, summary: "", rules });
const runLoop = (shader, passes) => runNodes([fixpoint("mine", passes)], { ir: shader, language: nirLanguage });
const skl = findTarget("skl").pipeline();

test.each([1, 300])("a rule that matches its own replacement is named early, with %i matches", (count) => {
  const rules = defineRules("split", {
    roots: [
      ["fmul", "a", "b"],
      ["fmul", ["fmul", ["fsqrt", "a"], "b"], ["fsqrt", "a"]],
    ],
  });
  const program = compileVertex(`y = a; ${"y = sin(y) * b;".repeat(count)}`);
  expect(() => optimize(program, skl.after("opt_algebraic", rules))).toThrow(
    /split failed .* keeps growing by the rule roots/,
  );
  expect(program.shaders[0].nextId).toBeLessThan(100_000);
});

test("rules that grow the code only through each other are named", () => {
  const createSum = (op) => ["fadd", [op, "a"], [op, ["fneg", "a"]]];
  const first = defineRules("first", { toCos: [["fsin", "a"], createSum("fcos")] });
  const second = defineRules("second", { toSin: [["fcos", "a"], createSum("fsin")] });
  const [shader] = compileVertex("y = sin(a);").shaders;
  expect(() => runLoop(shader, [first, second, optDce])).toThrow(/keeps growing .*: first \(toCos\), second$/);
  expect(measureShader(shader).instructions).toBeLessThan(150_000);
});

test("a function that doubles the code is named", () => {
  const double = nirPass({
    name: "double",
    summary: "",
    run: (shader, ctx) =>
      rewriteOps(shader, ctx, [ops.fsin], (b, { srcs }) => b.fadd(b.fsin(srcs[0].def), b.fsin(srcs[0].def))),
  });
  const [shader] = compileVertex("y = sin(a);").shaders;
  expect(() => runLoop(shader, [double, optDce])).toThrow(/"mine" keeps growing .*: double$/);
  expect(measureShader(shader).instructions).toBeLessThan(100_000);
});

test("a lowering that takes many rewrites at many instructions is allowed", () => {
  const nestOp = (op, depth) => (depth === 0 ? "a" : [op, nestOp(op, depth - 1)]);
  const lower = defineRules("lower", {
    sin: [["fsin", "a"], nestOp("fcos", 20)],
    cos: [["fcos", "a"], nestOp("fexp2", 6)],
  });
  const [shader] = compileVertex(`y = a; ${"y = sin(y);".repeat(300)}`).shaders;
  runLoop(shader, [lower, optDce]);
  expect(shader.entry.instrs.filter(({ op }) => op === ops.fexp2)).toHaveLength(300 * 20 * 6);
});

test("unrolling a deep loop nest is allowed", () => {
  const loops = [..."ijklmn"].map((name) => `for (int ${name} = 0; ${name} < 4; ${name}++)`).join(" ");
  const program = compileVertex(`float x = a; ${loops} { ${"x = sin(x);".repeat(8)} } y = x;`);
  for (const { next } of program.shaders[0].entry.blocks) if (next?.kind === "loop") next.unroll = "always";
  optimize(program, skl);
  expect(program.shaders[0].entry.instrs.filter(({ op }) => op === ops.fsin)).toHaveLength(8 * 4 ** 6);
});
