import { describe, expect, test } from "vitest";
import { divergence } from "../../compiler/analysis/divergence.ts";
import { liveDefs } from "../../compiler/analysis/liveness.ts";
import { loopAnalysis } from "../../compiler/analysis/loops.ts";
import { runPass } from "../../compiler/driver/step.ts";
import { execute } from "../../compiler/execute/index.ts";
import { compileGlsl } from "../../compiler/frontend/glsl/index.ts";
import { buildShader } from "../../compiler/ir/builder.ts";
import type { Instr } from "../../compiler/ir/instr.ts";
import { ops } from "../../compiler/ir/ops/index.ts";
import type { Shader } from "../../compiler/ir/shader.ts";
import { types } from "../../compiler/ir/types.ts";
import { findComplexVariables } from "../../compiler/passes/complex-use.ts";
import * as passes from "../../compiler/passes/index.ts";

/** Compiles a vertex shader to SSA. `lane` is divergent, `all` is uniform, and `r` is the output. */
function compileToSsa(body: string): Shader {
  const source = `#version 430\nin int lane; uniform int all_; out int r;\nvoid main() { r = 0; ${body.replaceAll("all", "all_")} }`;
  const [shader] = compileGlsl("vertex", source).shaders;
  const { lowerVarsToSsa, copyProp, optConstantFolding, optRemovePhis, optDce } = passes;
  for (const pass of [lowerVarsToSsa, copyProp, optConstantFolding, optRemovePhis, optDce]) runPass(pass, shader);
  return shader;
}

/** Each test marks the value under test as the shader's only xor. */
function findMarkedValue(shader: Shader): Instr {
  const found = shader.entry.instrs.filter((instr) => instr.op === ops.ixor);
  expect(found).toHaveLength(1);
  return found[0];
}

describe("divergence", () => {
  test.each([
    [false, "r = all ^ 1;"],
    [true, "r = lane ^ 1;"],
    [false, "int v = 1; if (all > 0) v = 2; r = v ^ 1;"],
    [true, "int v = 1; if (lane > 0) v = 2; r = v ^ 1;"],
    [false, "if (lane > 0) r = all ^ 1;"],
    [false, "int i = 0; while (i < all) i++; r = i ^ 1;"],
    [true, "int i = 0; while (i < lane) i++; r = i ^ 1;"],
    [false, "for (int i = 0; i < lane; i++) r += i ^ 1;"],
    [true, "int i = 0; while (i < 9) { r += i ^ 1; if (lane > 1) { i += 2; continue; } i++; }"],
    [true, "int i = 0; for (;;) { i++; if (lane > i) continue; if (all < i) break; } r = i ^ 1;"],
    [true, "int a = 0, b = 0, c = 0; for (int i = 0; i < all; i++) { r = a ^ 1; a = b; b = c; c = lane; }"],
  ])("%s: %s", (expected, body) => {
    const shader = compileToSsa(body);
    divergence.of(shader.entry);
    expect(findMarkedValue(shader).divergent).toBe(expected);
  });

  test("in LCSSA a counter that escapes a divergent loop stays uniform inside it", () => {
    const shader = compileToSsa("int i = 0; for (; i < lane; i++) r += i ^ 1; r += i;");
    divergence.of(shader.entry);
    expect(findMarkedValue(shader).divergent).toBe(true);
    runPass(passes.convertToLcssa, shader);
    divergence.of(shader.entry);
    expect(findMarkedValue(shader).divergent).toBe(false);
    expect(shader.entry.body.last.phis.map((phi) => phi.divergent)).toEqual([true]);
  });
});

describe("loop analysis", () => {
  test.each([
    "int i = 0; i < 7; i++",
    "int i = 7; i >= 0; i -= 2",
    "int i = 3; i < 3; i++",
    "int i = 1; i < 1000; i *= 3",
    "uint i = 0x80000000u; i != 0u; i >>= 4",
    "int i = 0x7ffffffd; i > 0; i++",
    "float f = 0.0; f < 1.0; f += 0.1",
    "int i = 0, j = 9; i < j; i++, j -= 2",
    "ivec2 v = ivec2(0, 5); v.y > v.x; v += ivec2(1, -1)",
  ])("the trip count of for (%s) equals the executed iteration count", (head) => {
    const shader = compileToSsa(`for (${head}) r++;`);
    const [{ maxTripCount, isExact }] = loopAnalysis.of(shader.entry);
    expect({ maxTripCount, isExact }).toEqual({ maxTripCount: execute(shader).outputs.r, isExact: true });
  });

  test.each([
    [4, "for (int i = 0; i < 4; i++) if (i == lane) break;"],
    [4, "for (int i = 0; i < min(all, 4); i++) r++;"],
    [null, "for (int i = 0; i < max(all, 4); i++) r++;"],
    [null, "for (int i = all; i < 4; i++) r++;"],
    [null, "for (int i = 0; i != 5; i += 2) r++;"],
  ])("at most %s trips: %s", (count, body) => {
    const [{ maxTripCount, isExact }] = loopAnalysis.of(compileToSsa(body).entry);
    expect({ maxTripCount, isExact }).toEqual({ maxTripCount: count, isExact: false });
  });
});

describe("liveness", () => {
  test("a value is live through a loop that uses it, and not after", () => {
    const shader = compileToSsa("int v = lane ^ 1; for (int i = 0; i < all; i++) r += v;");
    const { liveIn, liveOut } = liveDefs.of(shader.entry);
    const formatMembership = (sets: readonly Set<Instr>[]) =>
      sets.map((set) => Number(set.has(findMarkedValue(shader)))).join("");
    // The blocks: entry, header, break, else, rest of the body, exit.
    expect(formatMembership(liveIn)).toBe("010110");
    expect(formatMembership(liveOut)).toBe("110110");
  });
});

describe("complex use", () => {
  test.each([
    ["a memcpy destination", null],
    ["a memcpy source", "a memcpy source"],
    ["used by an atomic", "used by an atomic"],
  ])("being %s is complex; with allowMemcpyDestination the reason is %s", (reason, reasonIfAllowed) => {
    buildShader("compute", (b) => {
      const variable = b.local(types.array(types.int, 2), "v");
      const whole = b.derefVar(variable);
      const getReason = (allowMemcpyDestination = false) =>
        findComplexVariables([b.impl], allowMemcpyDestination).get(variable) ?? null;
      const [element, other, four] = [b.derefArray(whole, 1), b.derefVar(b.local(types.int, "w")), b.immInt(4)];
      b.storeDeref(element, b.loadDeref(element));
      expect(getReason()).toBeNull();

      if (reason === "used by an atomic") b.derefAtomic(element, four);
      else if (reason === "a memcpy source") b.memcpyDeref(other, element, four);
      else b.memcpyDeref(element, other, four);
      expect(getReason()).toBe(`\`v\` is also ${reason}`);
      expect(getReason(true)).toBe(reasonIfAllowed && `\`v\` is also ${reasonIfAllowed}`);
    });
  });
});
