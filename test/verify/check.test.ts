import { describe, expect, test } from "vitest";
import { compileGlsl } from "../../compiler/frontend/glsl/index.ts";
import { ops } from "../../compiler/ir/ops/index.ts";
import { nirPass, rewriteInstrs } from "../../compiler/passes/define.ts";
import { findTarget } from "../../compiler/targets/index.ts";
import { checkEquivalent, checkPipeline } from "../../compiler/verify/index.ts";
import { injectMiscompile } from "./miscompiles.ts";

const compileVertex = (body) =>
  compileGlsl(
    "vertex",
    `#version 430
    in float a, b, c; in int i, j; uniform sampler2D image; out float y;
    void main() { ${body.includes(";") ? body : `y = ${body};`} }`,
  );
const getStatus = (before, after) => checkEquivalent(compileVertex(before), compileVertex(after)).status;

describe("legal transformations pass", () => {
  test.each([
    ["reassociation", "(a + b) + c", "a + (b + c)"],
    ["fusion", "a * b + c", "fma(a, b, c)"],
    ["distribution", "a * (b - c)", "a * b - a * c"],
    ["a reciprocal", "a / b", "a * (1.0 / b)"],
    ["assuming finite values", "a * 0.0 + b", "b"],
    ["the edge of a floor", "floor(a / 3.0 * 3.0)", "floor(a)"],
    ["the edge of a comparison", "float(a + 0.1 < b)", "float(a < b - 0.1)"],
    [
      "the sign of a NaN or of -0, under precise",
      "precise float t = sign(a); y = t;",
      "a < 0.0 ? -1.0 : float(a != 0.0)",
    ],
    ["the bits of a zero", "float(floatBitsToUint(a + 0.0))", "float(floatBitsToUint(a))"],
    ["an unset variable", "float t; if (a > 0.0) t = b; y = t;", "b"],
    ["an index out of range", "float t[2] = float[](a, a); y = t[i];", "a"],
    ["division by zero", "float(i / j * j + i % j)", "float(j == 0 ? 77 : i / j * j + i % j)"],
  ])("%s", (_name, before, after) => expect(getStatus(before, after)).toBe("passed"));
});

describe("a difference is found", () => {
  test.each([
    ["a small error", "a * b", "a * b * 1.0001"],
    ["a comparison negated past NaN", "float(a < b)", "float(!(a >= b))"],
    ["an exact boundary", "float(a < 0.5)", "float(a <= 0.5)"],
    ["a shift's wrapped count", "float((i << j) << 1)", "float(j >= 31 ? 0 : i << (j + 1))"],
    ["reassociation under precise", "precise float t = (a + b) + c; y = t;", "a + (b + c)"],
    ["the sign of zero under precise", "precise float t = a + 0.0; y = t;", "a"],
    ["a defined value made undefined", "b", "float t; if (a > 0.0) t = b; y = t;"],
    ["a branch that needs coverage guidance", "y = a; if (i == j + 70123) if (b == 19.25) y = c;", "a"],
    ["a float loop that is off by one", "y = 0.0; for (float k = 0.0; k < 4.0; k++) y += a;", "a * 5.0"],
    ["a shifted texture lookup", "texture(image, vec2(a, b)).x", "textureOffset(image, vec2(a, b), ivec2(1, 0)).x"],
    ["a loop that no longer ends", "a", "while (i != i + 1) y = a;"],
  ])("%s", (_name, before, after) => expect(getStatus(before, after)).toBe("failed"));
});

test("results of data races are ignored, and race-free results are compared", () => {
  const compileCompute = (body) =>
    compileGlsl(
      "compute",
      `#version 430\nlayout(local_size_x = 4) in; buffer B { uint v[]; }; void main() { uint n = gl_LocalInvocationIndex; ${body} }`,
    );
  expect(checkEquivalent(compileCompute("v[0] = n;"), compileCompute("v[0] = 3u - n;")).status).toBe("passed");
  expect(checkEquivalent(compileCompute("v[0] = 1u;"), compileCompute("v[0] = 2u;")).status).toBe("failed");
  expect(checkEquivalent(compileCompute("v[n] = n;"), compileCompute("v[n] = 3u - n;")).status).toBe("failed");
  expect(checkEquivalent(compileCompute("atomicAdd(v[0], n);"), compileCompute("atomicAdd(v[0], 1u);")).status).toBe(
    "failed",
  );
});

test.each([
  ["a read that a later store races with", "seen = v[0]; v[0] = seen + 1u;", "skipped"],
  ["atomics that do not commute", "atomicXor(v[0], n); atomicMax(v[0], n * 3u); seen = n;", "passed"],
  ["one word per pixel, without a race", "seen = v[n]; v[n] = seen + 1u;", "passed"],
])("GPU thread order does not cause a failure: %s", (_name, body, status) => {
  const program = compileGlsl(
    "fragment",
    `#version 430
    buffer B { uint v[1024]; }; out uint seen;
    void main() { uint n = (uint(gl_FragCoord.x) & 31u) + 32u * (uint(gl_FragCoord.y) & 31u); ${body} }`,
  );
  expect(checkPipeline(program, findTarget("skl").pipeline(), { machine: true }).status).toBe(status);
});

test("reports block coverage, and that the check is not a proof", () => {
  const shader = compileVertex("y = a; if (i * i < -5 && i > -9 && i < 9) y = b;");
  const { message, blocks } = checkEquivalent(shader, shader);
  expect(blocks.reached).toBe(blocks.total - 1);
  expect(message).toMatch(
    /^No difference found in \d+ trials, which reached \d+ of \d+ blocks. This is testing, not proof.$/,
  );
  expect(getStatus("float t; y = t;", "a")).toBe("skipped");
});

test("reports minimal inputs, and the failing pass and rule", () => {
  const rules = { fmul: (b, x, y) => b.fmul(y, x), fmax: (b, x, y) => b.fmin(x, y) };
  const pass = nirPass({
    name: "mine",
    summary: "One right rule and one wrong one",
    run: (shader, ctx) =>
      rewriteInstrs(shader, ctx, "alu", (b, alu) => {
        if ((alu.op !== ops.fmul && alu.op !== ops.fmax) || !ctx.fire(`rewrite_${alu.op.name}`, alu)) return null;
        return rules[alu.op.name](b, ...alu.srcs.map((src) => b.movAlu(src, 1)));
      }),
  });
  const result = checkPipeline(
    compileVertex("a * c + max(b, 0.0) + c * c"),
    injectMiscompile(findTarget("skl").pipeline(), { pass, early: false }),
  );
  expect(result.culprit).toMatchObject({ pass: "mine", rule: "rewrite_fmax", stage: "vertex" });
  expect(result.counterexample).toMatchObject({ expected: "1", actual: "0" });
  expect(Object.entries(result.counterexample.inputs)).toEqual([[expect.stringMatching(/^b, vertex \d$/), "1"]]);
});

test("a feature that the back end lacks skips the check, with the reason", () => {
  const source =
    "#version 430\nlayout(rgba8) uniform image2D image; void main() { imageStore(image, ivec2(0), vec4(1.0)); }";
  const result = checkPipeline(compileGlsl("fragment", source), findTarget("snb").pipeline(), { machine: true });
  expect(result).toMatchObject({ status: "skipped", message: expect.stringContaining("does not support") });
});

test.each(["a", "b", "m[1]"])(
  "attributes that share a location hold the same values, whichever is read: %s",
  (used) => {
    const program = compileGlsl(
      "vertex",
      `#version 430
    layout(location = 1) in vec4 a; layout(location = 0) in mat4 m; layout(location = 1) in vec4 b;
    void main() { gl_Position = ${used}; }`,
    );
    for (const machine of [false, true]) {
      expect(checkPipeline(program, findTarget("skl").pipeline(), { machine }).status).toBe("passed");
    }
  },
);
