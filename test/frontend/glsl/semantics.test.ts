import { describe, expect, it } from "vitest";
import { execute } from "../../../compiler/execute/index.ts";
import { compileShader, runMain } from "./compile.ts";

describe("GLSL statements", () => {
  const classify = `
    result = 0;
    for (int i = 0; i < 2; i++) {
      switch (n) {
        case 0: result += 1;
        default: result += 10;
        case 1: case 2: result += 100; break;
        case 3: switch (i) { case 0: continue; } result += 1000;
      }
      result += 10000;
    }`;

  it.each([
    [0, 20222],
    [1, 20200],
    [2, 20200],
    [3, 11000],
    [9, 20220],
  ])("switches on %i", (n, expected) => {
    expect(runMain("int", "uniform int n;", classify, { n })).toBe(expected);
  });

  it("runs the step and the test of a loop on continue", () => {
    const body = `
      int a[4] = int[](0, 0, 0, 0), k = 0, i = 0;
      for (; k < 3; a[k++] += 1) { if (k == 1) continue; a[k] = 5; }
      do { if (++i < 5) continue; i = 100; } while (i < 3);
      while (bool more = i < 7) i += 3;
      result = ivec4(a[0], a[1], a[2], i);`;
    expect(runMain("ivec4", "", body)).toEqual([6, 1, 6, 9]);
  });

  it("short-circuits &&, || and ?:", () => {
    const globals = "uniform bool yes; int calls = 0; bool count(int by) { calls += by; return true; }";
    const body =
      "bool b = !yes && count(1); b = yes || count(2); b = yes && count(4); yes ? count(8) : count(16); result = calls;";
    expect(runMain("int", globals, body, { yes: true })).toBe(12);
  });

  it("scopes a name from the end of its initializer", () => {
    expect(runMain("int", "int x = 3;", "int x = x + 1; { int x = x * 10; result = x; } result += x;")).toBe(44);
  });
});

describe("GLSL values", () => {
  it("writes through swizzles and dynamic indices", () => {
    const body =
      "result = vec4(1, 2, 3, 4); result.wx = result.xw; result.zyx.xy += vec2(10, 20); result.yzw[i] *= 2.0;";
    expect(runMain("vec4", "uniform int i;", body, { i: 1 })).toEqual([4, 22, 26, 1]);
  });

  it("builds a struct or array from itself", () => {
    const body =
      "S s = S(a, 2); s = S(s.y, s.x); int v[2] = {a, 4}; v = int[](v[1], v[0]); result = ivec4(s.x, s.y, v[0], v[1]);";
    expect(runMain("ivec4", "struct S { int x, y; }; uniform int a;", body, { a: 1 })).toEqual([2, 1, 4, 1]);
  });

  it("compares an array as it was before the other operand ran", () => {
    const globals = "int a[2] = int[](1, 2); int[2] change() { a[0] = 5; return a; }";
    expect(runMain("int", globals, "result = int(a == change()) + 2 * int(a == change());")).toBe(2);
  });

  it("copies arguments in and out, evaluating each lvalue once", () => {
    const globals = "int i = 0; void f(inout int a, int b[2], out int c) { i = 7; a += b[0]; b[1] = 9; c = a; }";
    const body = "int v[2] = int[](3, 4); float w; f(v[i++], v, w); result = vec4(v[0], v[1], w, i);";
    expect(runMain("vec4", globals, body)).toEqual([6, 4, 6, 7]);
  });

  it("passes a local array by reference only if that equals copying it", () => {
    const globals = `
      int peek(int a[1], int b) { return a[0] + b; }
      int increment(int a[1]) { return ++a[0]; }
      int both(int a[1], inout int b[1]) { b[0] += 10; return a[0]; }
      void relay(inout int a[1]) { both(a, a); }`;
    const body =
      "int v[1] = {1}; increment(v); result.x = v[0]; result.y = both(v, v); result.z = peek(v, v[0]++); relay(v); result.w = v[0];";
    expect(runMain("ivec4", globals, body)).toEqual([1, 1, 22, 22]);
  });

  it("multiplies non-square matrices from either side", () => {
    const body =
      "mat3x2 m = mat3x2(one, 2, 3, 4, 5, 6); result = vec4(m * vec3(1, 10, 100), (vec2(1, 10) * m).z, (m * transpose(m))[1][0]);";
    expect(runMain("vec4", "uniform float one;", body, { one: 1 })).toEqual([531, 642, 65, 44]);
  });

  it("indexes constants and results at run time", () => {
    const globals =
      "uniform int i; const vec2 table[2][2] = {{vec2(1), vec2(2)}, {vec2(3, 4), vec2(5)}}; mat2 m() { return mat2(6, 7, 8, 9); }";
    expect(runMain("vec3", globals, "result = vec3(table[i][0][i], m()[i].x, mat3(2.0)[i][i]);", { i: 1 })).toEqual([
      4, 8, 2,
    ]);
  });

  it("prefers the overload that needs fewer conversions", () => {
    const globals = "int f(float a, float b) { return 1; } int f(int a, float b) { return 2; }";
    expect(runMain("ivec2", globals, "result = ivec2(f(1, 2), f(1.0, 2));")).toEqual([2, 1]);
  });

  it("sizes arrays by built-in functions of constants", () => {
    const globals =
      "const mat2 m = inverse(mat2(0.25)); float a[int(m[1][1]) + int(length(vec2(3, 4))) + bitCount(7u)];";
    expect(runMain("int", globals, "result = a.length();")).toBe(12);
  });
});

describe("GLSL built-in functions", () => {
  const grid = Array.from({ length: 41 }, (_, step) => Math.fround(step / 20 - 1));
  const evaluate = (expression, points) => {
    const shader = compileShader("vertex", `#version 450\nin float x; out float y; void main() { y = ${expression}; }`);
    return execute(shader, {}, { lanes: points.map((x) => ({ x })) }).lanes.map((lane) => lane.y);
  };

  it.each([
    ["asin(x)", Math.asin, 1e-4],
    ["acos(x)", Math.acos, 1e-4],
    ["atan(x * 9.0)", (x) => Math.atan(x * 9), 7e-6],
    ["atan(sin(x * 3.0), cos(x * 3.0))", (x) => x * 3, 7e-6],
    ["tanh(x * 200.0)", (x) => Math.tanh(x * 200), 1e-6],
    ["asinh(sinh(x * 4.0))", (x) => x * 4, 1e-5],
    ["(inverse(mat4(mat2(x, 2, -1, x))) * mat4(mat2(x, 2, -1, x)))[1].y", () => 1, 1e-6],
  ])("computes %s", (expression, reference, tolerance) => {
    const errors = evaluate(expression, grid).map((y, index) => Math.abs(y - reference(grid[index])));
    expect(Math.max(...errors)).toBeLessThan(tolerance);
  });

  it("counts the lanes of a ballot", () => {
    const source = `#version 450
      #extension GL_KHR_shader_subgroup_ballot : require
      in float x; out uvec4 y;
      void main() {
        uvec4 votes = subgroupBallot(x > 0.0);
        y = uvec4(subgroupBallotBitCount(votes), subgroupBallotExclusiveBitCount(votes), subgroupBallotFindMSB(votes), gl_SubgroupEqMask.x);
      }`;
    const { lanes } = execute(compileShader("vertex", source), {}, { lanes: [1, 0, 1, 0].map((x) => ({ x })) });
    expect(lanes.map((lane) => lane.y)).toEqual([
      [2, 0, 2, 1],
      [2, 1, 2, 2],
      [2, 1, 2, 4],
      [2, 2, 2, 8],
    ]);
  });
});

describe("the IR of a GLSL shader", () => {
  const listAluInstrs = (shader) =>
    shader.functions.flatMap((impl) => impl.instrs).filter((instr) => instr.kind === "alu");

  it("is exact only where a value reaches a precise or invariant variable", () => {
    const shader = compileShader(
      "vertex",
      `#version 450
      in float x; out float loose; invariant gl_Position;
      float half_(float v) { return v * 0.5; }
      void main() { float t = x + 1.0; loose = sin(t); if (x < 2.0) gl_Position.x = half_(t); }`,
    );
    const exact = listAluInstrs(shader).filter((alu) => alu.exact && alu.op.name !== "mov");
    expect(exact.map((alu) => alu.op.name).sort()).toEqual(["fadd", "flt", "fmul"]);
  });

  it("applies a product of matrices to a vector one matrix at a time, unless it must be exact", () => {
    const source = "uniform mat2 a, b, c; in vec2 v; out vec2 y; void main() { y = a * b * c * v; }";
    const values = { a: [1, 2, 3, 4], b: [0, 1, 1, 1], c: [2, 0, 1, 1], v: [1, 10] };
    for (const [prefix, products] of [
      ["", 6],
      ["#pragma STDGL invariant(all)", 10],
    ]) {
      const shader = compileShader("vertex", `#version 450\n${prefix}\n${source}`);
      expect(listAluInstrs(shader).filter((alu) => alu.op.name === "fmul")).toHaveLength(products);
      expect(execute(shader, values).outputs.y).toEqual([76, 108]);
    }
  });

  it("has only the functions that main reaches, and their source lines", () => {
    const shader = compileShader(
      "fragment",
      "float unused(float v) { return cos(v); }\n\nvoid main() {\n  gl_FragDepth = sin(gl_FragCoord.x);\n}",
    );
    expect(shader.functions.map((impl) => impl.name)).toEqual(["main"]);
    expect(listAluInstrs(shader).find((alu) => alu.op.name === "fsin").origin).toBe(4);
  });

  it("reports a function without a body when it is executed", () => {
    const shader = compileShader("vertex", "vec4 elsewhere(); void main() { gl_Position = elsewhere(); }");
    expect(() => execute(shader, {})).toThrow("elsewhere");
  });

  it("takes nonuniformEXT as a qualifier and as a constructor", () => {
    const shader = compileShader(
      "fragment",
      `#version 450
      #extension GL_EXT_nonuniform_qualifier : require
      layout(binding = 0) uniform sampler2D all[4];
      flat in int chosen; out vec4 color;
      void main() { nonuniformEXT int i = chosen; color = texture(all[nonuniformEXT(i)], vec2(0)) ; }`,
    );
    const all = [0, 1, 2, 3].map((red) => [`all[${red}]`, [red, 0, 0, 1]]);
    expect(execute(shader, { chosen: 2, ...Object.fromEntries(all) }).outputs.color).toEqual([2, 0, 0, 1]);
  });

  it("lays out blocks and takes Vulkan's qualifiers", () => {
    const shader = compileShader(
      "fragment",
      `#version 450
      layout(set = 1, binding = 2) uniform Scene { float a; layout(row_major) mat2x3 m; layout(offset = 96) vec3 v; float w; } scene;
      layout(push_constant) uniform Push { float list[2]; float last; };
      layout(binding = 0) uniform texture2D picture;
      layout(binding = 1) uniform sampler state;
      layout(input_attachment_index = 3, binding = 4) uniform subpassInput earlier;
      layout(constant_id = 0) const int TAPS = 2;
      layout(location = 1) out vec4 color;
      void main() { color = texture(sampler2D(picture, state), scene.v.xy) * list[TAPS - 1] + subpassLoad(earlier); }`,
    );
    const findVariable = (name) => shader.variables.find((variable) => variable.name === name);
    expect(findVariable("Scene")).toMatchObject({ mode: "ubo", descriptorSet: 1, binding: 2 });
    expect(findVariable("Scene").type.fields.map((field) => field.offset)).toEqual([0, 16, 96, 108]);
    expect(findVariable("Push").type.fields.map((field) => field.offset)).toEqual([0, 8]);
    expect(findVariable("earlier")).toMatchObject({ mode: "uniform", index: 3 });
  });
});
