import { describe, expect, test } from "vitest";
import { compileGlsl } from "../../../compiler/frontend/glsl/index.ts";
import { compile, expectSameResults, getPipeline, TARGETS } from "./compile.ts";
import {
  computeShader,
  createHighPressureShader,
  expressions,
  fragmentShaders,
  gen7Expressions,
  wrapBody,
} from "./sources.ts";

describe.each(TARGETS)("%s code matches its source's results", (target) => {
  const allWidths = getPipeline(target, { simd32: true });
  const spilling = getPipeline(target, { simd32: true, forceSpills: true });
  const bodies = Object.entries({ ...expressions, ...(target === "snb" ? {} : gen7Expressions) });

  test.each(bodies)("%s", (_, body) => {
    for (const stage of ["vertex", "fragment"]) {
      for (const pipeline of [allWidths, spilling, allWidths.minimal()]) {
        expectSameResults(compileGlsl(stage, wrapBody(stage, body)), pipeline, 2);
      }
    }
  });

  test.each(Object.entries(fragmentShaders))("%s", (_, source) => {
    for (const pipeline of [allWidths, spilling]) expectSameResults(compileGlsl("fragment", source), pipeline);
  });

  test("an output that is stored to two channels", () => {
    const source = "#version 450\nin ivec4 i; out ivec3 o; void main() { int x = i.x * 3; o = ivec3(x, x, 2); }";
    expectSameResults(compileGlsl("vertex", source), allWidths);
  });

  test("more outputs than one URB write holds", () => {
    const source = `#version 450\nin vec4 a; out vec4 o[20];
      void main() { gl_Position = a; gl_PointSize = a.x; for (int k = 0; k < 20; k++) o[k] = a * float(k + 2); }`;
    expectSameResults(compileGlsl("vertex", source), allWidths);
  });

  test.skipIf(target === "snb")("shared memory, barriers, atomics, buffers and images", () => {
    for (const pipeline of [getPipeline(target), allWidths, spilling]) {
      expectSameResults(compileGlsl("compute", computeShader), pipeline);
    }
  });

  test("indices into samplers that differ between lanes", () => {
    for (const stage of ["vertex", "fragment"]) {
      const source = wrapBody(stage, "r = textureLod(several[i.x & 1], a.xy, 0.0);");
      expectSameResults(compileGlsl(stage, source), allWidths);
    }
  });

  test("two indexed arrays of samplers that fill the table, one inside structs", () => {
    const source = `#version 450\nin vec4 a; flat in ivec4 i; out vec4 r;
      struct Layer { float weight; sampler2D maps[4]; }; uniform sampler2D first[8]; uniform Layer layers[2];
      void main() { r = textureLod(first[i.x & 7], a.xy, 0.0) + textureLod(layers[i.y & 1].maps[i.z & 3], a.zw, 0.0); }`;
    expectSameResults(compileGlsl("fragment", source), allWidths);
  });

  test.skipIf(target === "snb")("votes, ballots and scans in a workgroup of one thread", () => {
    const extensions = ["vote", "ballot", "arithmetic"].map(
      (name) => `#extension GL_KHR_shader_subgroup_${name} : require\n`,
    );
    const source = `#version 450\n${extensions.join("")} layout(local_size_x = 8) in;
      layout(binding = 0) buffer Data { uvec4 words[8]; };
      void main() {
        uint at = gl_LocalInvocationIndex, x = words[at].x & 15u;
        if (at == 0u || at == 5u) return;
        uint votes = uint(subgroupElect()) + 2u * uint(subgroupAll(x > 3u)) + 4u * uint(subgroupAny(x > 12u));
        words[at] = uvec4(subgroupExclusiveAdd(x), subgroupBallot(x > 7u).x, votes, subgroupBroadcastFirst(x) + subgroupBroadcast(x, 3u));
      }`;
    for (const pipeline of [allWidths, spilling]) expectSameResults(compileGlsl("compute", source), pipeline);
  });

  test("a shader that overflows the registers spills at SIMD8, and has no wider form", () => {
    const variants = compile("fragment", createHighPressureShader(34), allWidths, false);
    expect(Object.keys(variants)).toEqual(["8"]);
    expect(variants[8].spills).toBeGreaterThan(0);
    expect(variants[8].fills).toBeLessThan(100);
    expectSameResults(compileGlsl("fragment", createHighPressureShader(34)), allWidths, 2);
  });
});
