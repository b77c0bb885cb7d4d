import { describe, expect, it } from "vitest";
import { compileShader, getInputError } from "./compile.ts";

describe("errors in GLSL", () => {
  it("give the file, line, column and text", () => {
    const error = getInputError(() => compileShader("fragment", "void main() {\n\tvec3 v = vec3(1.0) + vec2(1.0);\n}"));
    expect(error.place).toEqual({
      file: "test.glsl",
      line: 2,
      column: 21,
      sourceLine: "\tvec3 v = vec3(1.0) + vec2(1.0);",
    });
    expect(error.reason).toBe("operator '+' cannot take vec3 and vec2");
  });

  it.each([
    ["110", "void main() { float x = 1; }", "must be float, not int"],
    ["110", "void main() { int x = 5 % 2; }", "it needs GLSL 1.30"],
    ["120", "uint x;", "'uint' is not available in GLSL 1.20"],
    ["330", "void main() { float x = 1.0 }", "expected ';', found '}'"],
    ["330", "void main() { {", "never closed"],
    ["330", "float x = 1.0.0;", "expected ';'"],
    ["330", "float caf\u00e9;", "unexpected character '\u00e9'"],
    ["330", "void unused() { missing = 1; } void main() {}", "'missing' is not declared"],
    ["330", "void main() { if (false) missing(); }", "'missing' is not declared"],
    ["330", "void main() { sin(1.0, 2.0); }", "no overload matches the call sin(float, float)"],
    ["330", "void main() { bitCount(1); }", "it needs GLSL 4.00 or GL_ARB_gpu_shader5"],
    ["330", "void main() { gl_VertexID; }", "not available in a fragment shader"],
    ["330", "uniform float u; void main() { u = 1.0; }", "which is a uniform"],
    ["330", "void main() { vec2 v; v.xx = v; }", "repeats a component"],
    ["330", "void main() { float a[2]; a[2] = 0.0; }", "index 2 is outside float[2]"],
    ["330", "in int i;", "must be flat"],
    ["330", "void g(); void f() { g(); } void g() { f(); } void main() {}", "recursive"],
    ["330", "layout(triangles) in;", "cannot qualify 'in' in a fragment shader"],
    ["330", "layout(location = 8) out vec4 c;", "does not fit"],
    ["300 es", "float x;", "needs a precision"],
    ["300 es", "uniform sampler3D volume;", "declare 'precision mediump sampler3D;'"],
    ["300 es", "void f() { precision lowp sampler3D; } uniform sampler3D volume;", "needs a precision"],
    ["300 es", "struct S { highp float a[2]; }; in S s;", "nests arrays or structs"],
    ["310 es", "layout(rgba8) uniform highp image2D i;", "must be readonly or writeonly"],
    ["420", "uniform image2D i;", "needs a format"],
    ["420", "writeonly uniform image2D i; void f(image2D p) {} void main() { f(i); }", "lacks a memory qualifier"],
    ["420", "void f(readonly float x) {}", "takes no memory qualifier"],
    ["420", "struct S { atomic_uint n; };", "cannot hold an atomic counter"],
    ["330", "layout(index = 1) out vec4 c;", "needs a location"],
    ["330", "in B { float gl_x; } b;", "the prefix gl_ is reserved"],
    ["440", "in B { layout(location = 1) float x; float y; };", "one for each of its members"],
    ["400", "double d;", "doubles are not supported"],
    ["400", "float x = 1.0lf;", "doubles are not supported"],
    ["400", "subroutine void kind();", "subroutines are not supported"],
    ["450", "int64_t wide;", "64-bit integers are not supported"],
  ])("in version %s, reject %s", (version, source, message) => {
    expect(getInputError(() => compileShader("fragment", `#version ${version}\n${source}`)).reason).toContain(message);
  });

  it.each([
    ["out gl_PerVertex { vec4 gl_Position; }; void main() { gl_PointSize = 1.0; }", "left out of the redeclared"],
    ["void main() { gl_PointSize = 1.0; } out gl_PerVertex { float gl_PointSize; };", "after 'gl_PointSize' is used"],
    ["out gl_PerVertex { int gl_VertexID; };", "has no member 'gl_VertexID'"],
    ["layout(stream = 1) out float x;", "only a geometry shader has streams"],
    ["layout(xfb_offset = 2) out float x;", "multiple of 4"],
  ])("in a vertex shader, reject %s", (source, message) => {
    expect(getInputError(() => compileShader("vertex", `#version 450\n${source}`)).reason).toContain(message);
  });
});
