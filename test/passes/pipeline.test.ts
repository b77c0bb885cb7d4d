import { describe, expect, test } from "vitest";
import { runPass } from "../../compiler/driver/step.ts";
import { execute } from "../../compiler/execute/index.ts";
import { readPrograms } from "../../compiler/frontend/index.ts";
import { buildShader } from "../../compiler/ir/builder.ts";
import { evaluateAlu } from "../../compiler/ir/evaluate.ts";
import { ops } from "../../compiler/ir/ops/index.ts";
import { printShader } from "../../compiler/ir/print.ts";
import { types } from "../../compiler/ir/types.ts";
import { lowerIdiv, optIdivConst } from "../../compiler/passes/lower-idiv.ts";
import { lowerReturns } from "../../compiler/passes/lower-returns.ts";
import { optimize } from "../../compiler/targets/compile.ts";
import { findTarget } from "../../compiler/targets/index.ts";
import { checkPipeline } from "../../compiler/verify/index.ts";

const skl = findTarget("skl").pipeline();

function readProgram(vertex, fragment) {
  const sections = [
    `[vertex shader]\n#version 430\n${vertex}`,
    fragment ? `[fragment shader]\n#version 430\n${fragment}` : "",
  ];
  return readPrograms("test.shader_test", Buffer.from(sections.join("\n")))[0];
}

/** Checks that the full and minimal pipelines preserve behavior, and returns each optimized stage's text. */
function checkAndOptimize(vertex, fragment) {
  const program = readProgram(vertex, fragment);
  expect(checkPipeline(program, skl).status).toBe("passed");
  expect(checkPipeline(program, skl.minimal()).status).toBe("passed");
  optimize(program, skl, { checked: true });
  return program.shaders.map((shader) => printShader(shader));
}

const countMatches = (text, word) => text.split(word).length - 1;

describe("returns and calls", () => {
  test.each([
    ["a return in a branch", "if (a > 0.0) return 1.0; return a * 3.0;"],
    ["a chain", "if (a > 2.0) return 1.0; else if (a > 1.0) return 2.0; a += 1.0; if (a > 0.0) return a; return 5.0;"],
    ["code after an inner return", "if (a > 0.0) { if (a > 1.0) return 1.0; a *= 4.0; } return a;"],
    [
      "in nested loops",
      "for (int i = 0; i < n % 5; i++) { for (int j = 0; j < i; j++) { a += 1.0; if (a > 3.0) return a; } a *= 0.5; } return -a;",
    ],
    [
      "in a switch",
      "switch (n & 3) { case 0: return 1.0; case 1: a += 2.0; case 2: if (a > 0.0) return a; break; } return 7.0;",
    ],
  ])("%s", (_name, body) => {
    const [text] = checkAndOptimize(`in float x; in int n; out float y; float f(float a) { ${body} }
      float g(float a) { return f(a) + f(a + 1.0); } void main() { y = g(x) + g(-x); }`);
    expect(text).not.toMatch(/\b(call|return)\b/);
  });

  test("a long sequence of returns has bounded nesting depth", () => {
    const statements = Array.from({ length: 200 }, (_, i) => `if (n == ${i}) return a; a = a * 3 + ${i};`);
    const program = readProgram(
      `in int n; out int y; int f(int a) { ${statements.join("\n")} return a; } void main() { y = f(1); }`,
    );
    const [shader] = program.shaders;
    const lanes = [0, 7, 8, 63, 64, 71, 72, 135, 136, 199, 200].map((n) => ({ n }));
    const getResults = () => execute(shader, {}, { lanes }).lanes.map((lane) => lane.y);
    const expected = getResults();
    runPass(lowerReturns, shader);
    expect(getResults()).toEqual(expected);
    const indents = printShader(shader).match(/^ +/gm);
    expect(Math.max(...indents.map((indent) => indent.length))).toBeLessThan(4 * 80);
  });

  test("exponential inlining is rejected", () => {
    const functions = Array.from(
      { length: 40 },
      (_, i) => `float f${i + 1}(float a) { return f${i}(a) + f${i}(a + 1.0); }`,
    );
    const source = `in float x; out float y; float f0(float a) { return a; } ${functions.join("\n")} void main() { y = f40(x); }`;
    expect(() => optimize(readProgram(source), skl)).toThrow(/limit|more than/);
  });
});

describe("variables", () => {
  test("structs, matrices and single components are promoted to SSA", () => {
    const [text] = checkAndOptimize(`in vec4 p; in int i; out vec4 y; struct S { vec4 v[2]; mat2 m; };
      void main() { S s = S(vec4[](p, -p), mat2(p)); S t = s; t.v[1][i & 3] = t.m[1].x; if (i > 4) t.v[0].yz = p.ww; y = t.v[0] + t.v[1]; }`);
    expect(text).not.toContain("deref");
  });

  test.each([
    [4, "bcsel"],
    [40, "load_scratch"],
  ])("an array of %i indexed at run time becomes %s", (length, expected) => {
    const [text] = checkAndOptimize(`in float x; in uint i, j; out float y;
      void main() { float t[${length}]; for (int k = 0; k < ${length}; k++) t[k] = x * float(k); t[i % ${length}u] = 9.0; y = t[j % ${length}u]; }`);
    expect(text).toContain(expected);
  });

  test("row-major matrices, booleans and samplers in structs use the host's layout", () => {
    const [text] = checkAndOptimize(`layout(std140, row_major) uniform B { bool on; mat3 m[2]; } b[2];
      struct S { float scale; sampler2D image; }; uniform S s[2]; in uint i; out vec3 y;
      void main() { y = b[1].on ? b[0].m[i & 1u][2] : s[1].scale * texture(s[1].image, vec2(0.3)).xyz; }`);
    expect(text).not.toContain("deref");
  });
});

describe("linking", () => {
  test("removes dead outputs, and propagates constants and uniforms", () => {
    const [vertex, fragment] = checkAndOptimize(
      "in vec4 p; uniform float u; out vec4 dead, mixed; void main() { gl_Position = p; dead = sin(p); mixed = vec4(p.x, 2.0, u, cos(p.y)); }",
      "in vec4 dead, mixed; out vec4 color; void main() { color = mixed.xyzx; }",
    );
    expect(vertex).not.toMatch(/fsin|fcos|load_uniform/);
    expect(fragment).toContain("load_uniform");
  });

  test("moves affine arithmetic on inputs to the vertex shader, and leaves the rest", () => {
    const [vertex, fragment] = checkAndOptimize(
      "in vec4 p; out vec3 v; flat out int n; void main() { gl_Position = p; v = p.xyz; n = int(p.w); }",
      `in vec3 v; flat in int n; uniform vec2 scale; out vec4 color;
      void main() { color = vec4(v.xy * scale + 0.5, v.z * v.z, float(n * n)); }`,
    );
    expect(vertex).toContain("imul");
    expect(fragment).not.toMatch(/load_uniform|imul/);
    expect(countMatches(fragment, "fmul")).toBe(1);
  });

  test("packs scalars into one slot, but keeps flat ones apart", () => {
    const declareVaryings = (direction) => `${direction} float a, b, c, duplicate; flat ${direction} int n;`;
    const [vertex] = checkAndOptimize(
      `in vec4 p; ${declareVaryings("out")} void main() { gl_Position = p; a = p.x; b = p.y; c = p.z; duplicate = p.x; n = int(p.w); }`,
      `${declareVaryings("in")} out vec4 color; void main() { color = vec4(a * duplicate, b, c, n); }`,
    );
    expect(countMatches(vertex, "@store_output")).toBe(3);
  });
});

describe("control flow", () => {
  test("a small if becomes a select, and nested ifs are merged", () => {
    const [, fragment] = checkAndOptimize(
      "in vec4 p; out vec4 v; void main() { gl_Position = p; v = p; }",
      `in vec4 v; uniform sampler2D image; out vec4 color;
      void main() { color = v; if (v.x > 0.0) color.y += 1.0; if (v.y > 0.0) { if (v.z > 0.0) color = textureLod(image, v.xy, 0.0); } }`,
    );
    expect(countMatches(fragment, "if %")).toBe(1);
  });

  test("constant ifs, unreachable code and loops without side effects are removed", () => {
    const [text] = checkAndOptimize(`in float x; in int n; out float y;
      void main() { float t = x; bool always = true; for (int i = 0; i < (n & 7); i++) t *= x; while (true) { if (always) break; t = 0.0; } y = x; }`);
    expect(text).not.toMatch(/loop|if %/);
  });
});

describe.each(["udiv", "idiv", "umod", "irem", "imod"])("%s lowering", (name) => {
  const highEdges = [2 ** 31 - 1, 2 ** 31, 2 ** 31 + 1, 2 ** 32 - 7, 2 ** 32 - 1];
  const edges = [0, 1, 2, 3, 6, 7, 10, 641, 65535, 123456789, ...highEdges];
  test.each([
    ["by a constant", optIdivConst],
    ["by a reciprocal", lowerIdiv],
  ])("%s", (_title, pass) => {
    for (const divisor of edges.slice(1)) {
      const shader = buildShader("vertex", (b) => {
        b.storeVar(b.output(types.uint, "y"), b.alu(ops[name], b.loadVar(b.input(types.uint, "x")), b.immInt(divisor)));
      });
      expect(runPass(pass, shader)).toBe(true);
      const getResults = execute(shader, {}, { lanes: edges.map((x) => ({ x })) }).lanes.map((lane) => lane.y);
      expect(getResults).toEqual(edges.map((x) => evaluateAlu(ops[name], 32, [[x], [divisor]])[0]));
    }
  });
});
