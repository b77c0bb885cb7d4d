import { describe, expect, it } from "vitest";
import { preprocess } from "../../../compiler/frontend/glsl/syntax/preprocessor.ts";
import { getInputError } from "./compile.ts";

function expand(text, options = {}) {
  const { tokens } = preprocess({ file: "main.frag", text, firstLine: 1 }, options);
  return tokens
    .slice(0, -1)
    .map((token) => token.text)
    .join(" ");
}

function createResolver(files) {
  return (name) => (name in files ? { name, text: files[name] } : undefined);
}

describe("the GLSL preprocessor", () => {
  it.each([
    ["operators by longest match", "a<<=b+++1.e-3^^.5", "a <<= b ++ + 1.e-3 ^^ .5"],
    ["a hexadecimal number that ends in E", "0xE+1", "0xE + 1"],
    ["nested calls", "#define TWICE(x) (x + x)\nTWICE(TWICE(a))", "( ( a + a ) + ( a + a ) )"],
    ["a macro in its own expansion", "#define a b a\n#define b a\n#define ID(x) x\nID(a)", "a a"],
    ["a function-like name without a call", "#define f(x) x\nf + f\n(1)", "f + 1"],
    ["a call whose name comes from a macro", "#define g f\n#define f(x) [x]\ng(2)", "[ 2 ]"],
    ["a space before the parenthesis", "#define f (x)\nf", "( x )"],
    ["commas in parentheses", "#define FIRST(a, b) a\nFIRST(f(1, 2), 3)", "f ( 1 , 2 )"],
    [
      "pasting before expansion",
      "#define N 2\n#define J(a, b) a ## b\n#define K(a, b) J(a, b)\nJ(v, N) K(v, N)",
      "vN v2",
    ],
    ["pasting an empty argument", "#define J(a, b) x a ## b y\nJ(, z) J(z, ) J(, )", "x z y x z y x y"],
    ["continued lines", "#define A 1 \\\n + 2\nA fl\\\noat __LINE__", "1 + 2 float 4"],
    ["a comment across a directive", "#define A 1 /*\n*/ + 2\nA", "1 + 2"],
    ["#undef", "#define A 1\n#undef A\nA", "A"],
    ["#elif", "#if 0\na\n#elif 1 + 2 * 3 == 7\nb\n#elif 1 / 0\nc\n#else\nd\n#endif", "b"],
    ["excluded nesting", "#ifdef X\n#if $\n#else\n#endif\n/*\n#endif */\n#else\nb\n#endif", "b"],
    ["defined", "#define A\n#if defined A && !defined(B) && (1 || 1 / 0)\nyes\n#endif", "yes"],
    ["#line", "#version 330\n#line 40 7\n__LINE__ __FILE__ __VERSION__", "40 7 330"],
    ["ES macros", "#version 300 es\nGL_ES GL_ARB_gpu_shader5", "1 GL_ARB_gpu_shader5"],
  ])("handles %s", (_, source, expected) => {
    expect(expand(source)).toBe(expected);
  });

  it("applies predefined macros before #version", () => {
    expect(expand("#version 330\n#if TAPS > 2\nSCALE\n#endif", { defines: { TAPS: 3, SCALE: "0.5 * x" } })).toBe(
      "0.5 * x",
    );
  });

  it("includes files, honoring #pragma once", () => {
    const include = createResolver({ "a.h": '#pragma once\n#include "b.h"\na', "b.h": "b" });
    expect(expand('#include "a.h"\n#include <a.h> // again\n#include "b.h"\nend', { include })).toBe("b a b end");
  });

  it("locates an error in the included file", () => {
    const include = createResolver({ "a.h": "\n  #error too old" });
    const error = getInputError(() => expand('#include "a.h"', { include }));
    expect(error.message).toBe("a.h:2:4: #error too old\n    #error too old\n     ^");
  });

  it.each([
    ["#if 1\nx", "this #if has no #endif"],
    ["#if 0\n#else\n#else\n#endif", "#else after #else"],
    ["#define A 1\n#define A 2", "already defined"],
    ["#define f(a) a\nf(1, 2)", "takes 1 arguments, not 2"],
    ["#define f(a) a\nf(1", "never closed"],
    ["/* open", "never closed"],
    ["x\n#version 330", "must come before"],
    ["#version 331", "no GLSL version 331"],
    ['#include "gone.h"', "cannot find the included file 'gone.h'"],
    ["#extension GL_EXT_ray_tracing : enable", "ray tracing"],
    ["#extension GL_EXT_mesh_shader : require", "mesh shaders"],
    ["#extension GL_ARB_gpu_shader_int64 : require", "64-bit integers"],
  ])("rejects %j", (source, message) => {
    expect(getInputError(() => expand(source)).reason).toContain(message);
  });
});
