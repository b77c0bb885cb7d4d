import { describe, expect, it } from "vitest";
import { glslLimits } from "../../../compiler/frontend/glsl/index.ts";
import { compileShader, getInputError } from "./compile.ts";

const generateLines = (count, line) => Array.from({ length: count }, (_, index) => line(index)).join("\n");
const wrapInMain = (body) => `#version 450\nin float x; out float y;\nvoid main() { ${body} }`;
const nest = (open, inner, close, depth) => open.repeat(depth) + inner + close.repeat(depth);

describe("the limits of the GLSL front end", () => {
  it.each([
    ["size", () => " ".repeat(glslLimits.sourceLength + 1)],
    ["tokens", () => ";".repeat(glslLimits.tokens + 1)],
    ["macros that double", () => `${generateLines(60, (i) => `#define M${i + 1} M${i} M${i}`)}\n#define M0\nM60`],
    ["arguments that double", () => `#define D(a) a a\n${nest("D(", "x", ")", 60)}`],
    ["pastes that double", () => `#define P(a) a ## a\n#define D(a) P(a)\n${nest("D(", "x", ")", 60)}`],
    ["macro calls in arguments", () => `#define I(a) a\n${nest("I(", "x", ")", 5000)}`],
    ["parentheses in #if", () => `#if ${nest("(", "1", ")", 5000)}\n#endif`],
    ["parentheses", () => wrapInMain(`y = ${nest("(", "x", ")", 50_000)};`)],
    ["signs", () => wrapInMain(`y = ${"- ".repeat(50_000)}x;`)],
    ["braces", () => wrapInMain(nest("{", "", "}", 50_000))],
    ["else if", () => wrapInMain("if (x < 0.0) y = x; else ".repeat(5000))],
    ["a chain of operators", () => wrapInMain(`y = x${" + x".repeat(50_000)};`)],
    ["chains inside chains", () => wrapInMain(`y = ${nest("(", "x", `${" + x".repeat(900)})`, 100)};`)],
    ["a chain of swizzles", () => wrapInMain(`y = x${".x".repeat(50_000)};`)],
    ["array dimensions", () => wrapInMain(`float a${"[1]".repeat(50_000)};`)],
    ["an array", () => wrapInMain("float a[2000000000];")],
    ["an implied size", () => wrapInMain("mat4 a[]; a[1000000] = mat4(x);")],
    [
      "structs that double",
      () => `struct S0 { float a; };\n${generateLines(60, (i) => `struct S${i + 1} { S${i} a, b; };`)}`,
    ],
    [
      "structs in structs",
      () => `struct S0 { float a; };\n${generateLines(5000, (i) => `struct S${i + 1} { S${i} a; };`)}`,
    ],
    ["comparing huge arrays", () => wrapInMain("float a[1000000], b[1000000]; y = float(a == b);")],
    ["one huge statement", () => wrapInMain(`mat4 m = mat4(x); y = (${"inverse(m), ".repeat(10_000)}x);`)],
    [
      "calls that double",
      () =>
        `void f0() {}\n${generateLines(60, (i) => `void f${i + 1}() { f${i}(); f${i}(); }`)}\nvoid main() { f60(); }`,
    ],
    [
      "a chain of calls",
      () => `void f0() {}\n${generateLines(5000, (i) => `void f${i + 1}() { f${i}(); }`)}\nvoid main() { f5000(); }`,
    ],
  ])("reject %s", (_, source) => {
    expect(getInputError(() => compileShader("vertex", source())).reason).toMatch(/limit of \d+/);
  });

  it.each([
    ["itself", (name) => ({ name, text: '#include "a"' })],
    [
      "twice at each level",
      (name) => ({ name, text: name.length > 40 ? "" : `#include "${name}a"\n#include "${name}b"` }),
    ],
  ])("reject a file that includes %s", (_, include) => {
    expect(getInputError(() => compileShader("vertex", '#include "a"', { include })).reason).toMatch(/limit of \d+/);
  });

  it("accept code just within the limits", () => {
    const depth = glslLimits.nesting - 8;
    const chain = " + x".repeat(glslLimits.operatorChain - 8);
    const shader = compileShader(
      "vertex",
      wrapInMain(`${"if (x < 0.0) ".repeat(depth)} y = x${chain}; y = ${nest("sin(", "x", ")", depth)};`),
    );
    expect(shader.entry.blocks.length).toBe(3 * depth + 1);
  });
});
