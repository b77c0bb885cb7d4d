import { describe, expect, it } from "vitest";
import { execute } from "../../../compiler/execute/index.ts";
import { VaryingSlot } from "../../../compiler/ir/locations.ts";
import { compileProgram, getInputError } from "./compile.ts";

function link(...sections) {
  const text = sections.map(([stage, source]) => `[${stage} shader]\n${source}\n`).join("");
  return compileProgram(`[require]\nGLSL >= 4.50\n${text}`).shaders;
}

function getSlots(shader, mode) {
  const variables = shader.variables.filter((variable) => variable.mode === mode && !variable.name.startsWith("gl_"));
  return Object.fromEntries(variables.map(({ name, location }) => [name, location - VaryingSlot.VAR0]));
}

describe("linking GLSL", () => {
  it("matches varyings by name or location, and allocates around explicit locations", () => {
    const [vertex, fragment] = link(
      [
        "vertex",
        "out float unused; out mat2 m; layout(location = 1) out vec2 a; out Data { float f; } data; void main() {}",
      ],
      [
        "fragment",
        "in Data { float f; }; layout(location = 1) in vec2 b; in mat2 m; out vec2 c; void main() { c = m * b * f; }",
      ],
    );
    expect(getSlots(fragment, "shader_in")).toEqual({ "Data.f": 0, b: 1, m: 2 });
    expect(getSlots(vertex, "shader_out")).toEqual({ "Data.f": 0, a: 1, m: 2, unused: 4 });
  });

  it("packs varyings by component when they would not fit otherwise", () => {
    const names = Array.from({ length: 100 }, (_, index) => `v${index}`);
    const [vertex, fragment] = link(
      ["vertex", `out float ${names}; void main() { ${names.map((name, index) => `${name} = ${index};`).join(" ")} }`],
      ["fragment", `in float ${names}; out float sum; void main() { sum = ${names.join(" + ")}; }`],
    );
    const getLocations = (shader) =>
      shader.variables.filter(({ name }) => name[0] === "v").map((v) => v.location * 4 + v.component);
    expect(new Set(getLocations(vertex)).size).toBe(100);
    expect(getLocations(fragment)).toEqual(getLocations(vertex));
    expect(execute(fragment, execute(vertex, {}).outputs).outputs.sum).toBe(4950);
  });

  it("packs a long array of scalars four to a location", () => {
    const [vertex, fragment] = link(
      ["vertex", "out float list[100]; void main() { for (int i = 0; i < 100; i++) list[i] = i * i; }"],
      ["fragment", "in float list[100]; uniform int i; out float c; void main() { c = list[i]; }"],
    );
    expect(execute(fragment, { ...execute(vertex, {}).outputs, i: 97 }).outputs.c).toBe(97 * 97);
  });

  it("allows unreachable code to read an unwritten input", () => {
    const source = "in float f; out float c; float unused() { return f; } void main() { c = 2.0; if (false) c = f; }";
    const [, fragment] = link(["vertex", "void main() {}"], ["fragment", source]);
    expect(execute(fragment, {}).outputs.c).toBe(2);
  });

  it.each([
    ["fixed-function state in 1.40", "#version 140\nvoid main() { gl_FragColor = vec4(8.0 + gl_Fog.end); }"],
    ["the length of gl_FragData", "#version 120\nvoid main() { gl_FragColor = vec4(gl_FragData.length()); }"],
    ["all extensions at once", "#extension all : warn\nvoid main() { gl_FragColor = vec4(1 << 3); }"],
    [
      "'unsigned int'",
      "#extension GL_EXT_gpu_shader4 : require\nvoid main() { unsigned int n = unsigned int(8.5); gl_FragColor = vec4(n); }",
    ],
  ])("accepts %s, with any line ending", (_what, source) => {
    for (const ending of ["\n", "\r\n", "\r"]) {
      const [fragment] = compileProgram(
        `[require]\nGLSL >= 1.10\n[fragment shader]\n${source}`.replaceAll("\n", ending),
      ).shaders;
      expect(execute(fragment, {}).outputs.gl_FragColor).toEqual([8, 8, 8, 8]);
    }
  });

  it("allows a captured program to mix an unversioned source with a newer source", () => {
    const capture = `[require]\nGLSL >= 1.50\n[vertex shader]\nvoid main() { gl_Position = ftransform(); }
[fragment shader]\n#version 150\nout vec4 c; void main() { c = vec4(1); }\n`;
    expect(compileProgram(capture).shaders[0].variables.map(({ name }) => name)).toContain("gl_Vertex");
    expect(getInputError(() => compileProgram(`${capture}[test]\n`)).reason).toContain("not available in GLSL 1.50");
  });

  it("links several sources of a stage", () => {
    const [vertex] = link(
      [
        "vertex",
        "out float y; float list[]; float base = 10.0; void fill(); void main() { fill(); y = list[0] + base; }",
      ],
      ["vertex", "float list[]; float base; void fill() { list[5] = base; list[0] = list[5] * 2.0; }"],
    );
    expect(execute(vertex, {}).outputs.y).toBe(30);
  });

  it.each([
    [
      "has no such output",
      ["vertex", "void main() {}"],
      ["fragment", "in float f; out float c; void main() { c = f; }"],
    ],
    ["is vec2 here, but float", ["vertex", "out float f; void main() {}"], ["fragment", "in vec2 f; void main() {}"]],
    [
      "is int here, but float",
      ["vertex", "uniform float u; void main() {}"],
      ["fragment", "uniform int u; void main() {}"],
    ],
    ["never defined", ["vertex", "void f(); void main() { f(); }"]],
    ["defined in two sources", ["vertex", "void main() {}"], ["vertex", "void main() {}"]],
    ["has no main()", ["vertex", "void f() {}"]],
    ["needs layout(local_size_x", ["compute", "void main() {}"]],
    ["overlaps", ["vertex", "layout(location = 0) out mat2 a; layout(location = 1) out vec2 b; void main() {}"]],
    ["mesh shaders are not supported", ["mesh", "void main() {}"]],
  ])("reports '%s'", (message, ...sections) => {
    expect(getInputError(() => link(...sections)).reason).toContain(message);
  });

  // Each case gives the largest valid N. `|` separates the vertex stage from the fragment stage.
  it.each([
    ["layout(binding = N) uniform sampler2D s;", 191, "binding 192 is out of range"],
    ["layout(binding = N) uniform sampler2D s[2][3];", 186, "bindings 187 to 192 are out of range"],
    ["layout(binding = N) writeonly uniform image2D s;", 31, "out of range"],
    ["layout(binding = N) uniform Block { float f; } b[2];", 94, "out of range"],
    ["layout(binding = N) buffer Block { float f[]; };", 95, "out of range"],
    ["layout(binding = N) uniform atomic_uint c[8];", 15, "out of range"],
    ["layout(binding = N) uniform atomic_uint;", 15, "out of range"],
    ["layout(binding = 0, offset = N * 4) uniform atomic_uint c;", 4095, "first 16384 bytes"],
    [
      "layout(binding = 0) uniform atomic_uint c[N]; | layout(binding = 0, offset = 8) uniform atomic_uint d;",
      2,
      "'d' overlaps 'c'",
    ],
    ["layout(location = N) uniform float a[2];", 98302, "past the last location"],
    [
      "layout(location = 1) uniform mat4 a[N]; layout(location = 4) uniform float b;",
      3,
      "'b' overlaps 'a' at location 4",
    ],
    [
      "layout(location = N) uniform struct S { mat2 m; int i[2]; } a; | layout(location = 4) uniform float b;",
      1,
      "overlaps",
    ],
    ["layout(location = N) uniform float a; | layout(location = 2) uniform float a;", 2, "another location"],
    ["layout(binding = N) uniform sampler2D s; | layout(binding = 2) uniform sampler2D s;", 2, "another binding"],
  ])("accepts %s up to N = %i", (declarations, maximum, message) => {
    const linkWith = (n) => {
      const sources = declarations.replace("N", n).split("|");
      return link(...sources.map((text, i) => [["vertex", "fragment"][i], `${text} void main() {}`]));
    };
    expect(() => linkWith(maximum)).not.toThrow();
    expect(getInputError(() => linkWith(maximum + 1)).reason).toContain(message);
  });

  it("accepts any binding for a Vulkan descriptor", () => {
    const [shader] = link(["vertex", "layout(set = 0, binding = 1000) uniform sampler2D s; void main() {}"]);
    expect(shader.variables[0].binding).toBe(1000);
  });

  it("rejects ARB assembly at its section", () => {
    const error = getInputError(() => compileProgram("[require]\nGL >= 1.3\n\n[fragment program]\n!!ARBfp1.0\nEND\n"));
    expect(error.message).toContain("test.shader_test:4:1: ARB assembly is not supported");
  });

  it("counts lines from the top of the file, and takes the dialect from [require]", () => {
    const error = getInputError(() =>
      compileProgram("# note\n[require]\nGLSL ES >= 1.00\n\n[fragment shader]\n\nfloat x;\n"),
    );
    expect(error.place.line).toBe(7);
    expect(error.reason).toContain("needs a precision");
  });
});
