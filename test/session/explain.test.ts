import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { compileGlsl } from "../../compiler/frontend/glsl/index.ts";
import { findEncodingChanges } from "../../compiler/session/explain/encodings.ts";
import { generate, optimize } from "../../compiler/targets/compile.ts";
import { findTarget } from "../../compiler/targets/index.ts";
import { defineWrongRules, nirlab } from "./fixtures.ts";

const directory = mkdtempSync(join(tmpdir(), "nirlab-explain-"));
afterAll(() => rmSync(directory, { recursive: true }));

/** Applies `rule` on the baseline side, so the row shows the cost of removing the rule. */
function compareWithRule(value, rule) {
  const file = join(directory, "shader.frag");
  writeFileSync(file, `#version 450\nin vec3 v; out float o; void main() { o = ${value}; }`);
  const base = nirlab.pipeline("polaris10");
  const changed = base.before("amd_select", defineWrongRules("mine", { rule }));
  return nirlab.corpus(file, { jobs: 1 }).compare(changed, base);
}

test.each([
  ["abs(v.x) * v.y", [["fabs", "a"], "a"], "1 × v_mul_f32_e32 -> v_mul_f32_e64"],
  [
    "v.x + 0.75",
    [
      ["fadd", "a", 0.75],
      ["fadd", "a", 0.5],
    ],
    "1 × v_add_f32_e32 -> v_add_f32_e32 with a literal",
  ],
  ["abs(v.x) * v.y + v.z", [["fabs", "a"], "a"], "1 × v_mac_f32_e32 -> v_mad_f32"],
])("a longer encoding of %s is the cause on AMD", async (value, rule, text) => {
  const table = await compareWithRule(value, rule);
  const explanation = table.hurt("codeSize")[0].explain();
  expect(explanation.cause).toBe("encoding");
  expect(explanation.toString().replace(/\s+/g, " ")).toContain(text);
});

test.each([
  ["o = float(n);", "o = float(uint(n));", "mov(8) (F, D)", "mov(8) (F, UD)"],
  ["o = v.x + v.y;", "o = v.x + 0.75;", "add(8) (F, F, F)", "add(8) (F, F, immediate F)"],
  [
    "o = texture(s, v.xy).x;",
    "o = texture(s, v.xy).w;",
    expect.stringMatching(/rlen 1$/),
    expect.stringMatching(/rlen 4$/),
  ],
])("Intel's encodings differ between %s and %s", (first, second, before, after) => {
  const pipeline = findTarget("skl").pipeline();
  const listings = [first, second].map((body) => {
    const header = "#version 450\nin vec3 v; flat in int n; uniform sampler2D s; out float o;";
    const program = compileGlsl("fragment", `${header} void main() { ${body} }`);
    const [{ backEnd, ir }] = generate(optimize(program, pipeline).shaders[0], pipeline);
    const instructions = backEnd.describeInstructions(ir);
    return { unscheduled: instructions, final: instructions };
  });
  expect(findEncodingChanges(listings)).toContainEqual({ before, after, count: 1 });
});
