import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { ops } from "../../../compiler/backend/amd/ir/ops.ts";
import { validateProgram } from "../../../compiler/backend/amd/ir/validate.ts";
import { register } from "../../../compiler/backend/amd/ir/value.ts";
import { getPressure } from "../../../compiler/backend/amd/pressure.ts";
import { simulate } from "../../../compiler/backend/amd/simulator/stages.ts";
import { getStageStatistics, getStatistics } from "../../../compiler/backend/amd/statistics.ts";
import { execute } from "../../../compiler/execute/index.ts";
import { readPrograms } from "../../../compiler/frontend/index.ts";
import { formatStatistics } from "../../../compiler/report/index.ts";
import { checkPipeline } from "../../../compiler/verify/index.ts";
import { ROOT } from "../../paths.ts";
import { compile, compileProgram, expectSameResults, polaris10 } from "./compile.ts";

const standard = polaris10.pipeline();
const createSource = (body: string) => `#version 450
  uniform vec4 u; uniform ivec4 k; uniform sampler2D t; in vec4 p; flat in ivec4 n; out vec4 color;
  void main() { color = vec4(0); ${body} }`;

describe("each rewrite happens only when its switch is on", () => {
  test.each([
    ["amd_input_modifiers", "color.x = abs(p.x) * p.y;", /v_mul_f32_e64 v\d+, (\|v\d+\|, v|v\d+, \|v)/],
    ["amd_output_modifiers.clamp", "color.x = clamp(p.x + p.y, 0, 1);", /v_add_f32_e64.* clamp/],
    ["amd_output_modifiers.scale", "color.x = sqrt(p.x) * 0.5;", /v_sqrt_f32_e64.* div:2/],
    ["amd_combine.mad", "color.x = p.x * p.y + p.z;", /v_ma[cd]_f32/],
    ["amd_combine.min3", "color.x = min(p.x, min(p.y, p.z));", /v_min3_f32/],
    ["amd_combine.med3", "color.x = clamp(n.x, -3, 9);", /v_med3_i32/],
    ["amd_combine.convert", "color.x = uint(n.x) >> 24;", /v_cvt_f32_ubyte3/],
    ["amd_conditions.bit_test", "if ((k.x & 256) != 0) color = textureLod(t, p.xy, 0);", /s_bitcmp\d_b32 s\d+, 8/],
    ["amd_merge_scalar_loads", "color = u * p + k;", /s_buffer_load_dwordx8/],
    ["amd_legalize.inline_constants", "color.x = p.x + 4;", /v_add_f32_e32 v\d+, 4\.0/],
    ["amd_shrink.literals", "color.x = p.x * 3.5 + p.y;", /v_madmk_f32 v\d+, v\d+, 0x40600000/],
    ["amd_shrink.mac", "color.x = p.x * p.y + p.z;", /v_mac_f32_e32/],
    [
      "amd_schedule.vector",
      "color = sin(texture(t, p.xy) + p) * p; color += texture(t, p.zw);",
      /sample.*sample.*v_sin/s,
    ],
    ["amd_branches.skip", "if (p.x > 0) color.x = sin(p.y) * 9;", /^(?!.*execz).*saveexec/s],
  ])("%s", (name, body, pattern) => {
    const enabled = standard.without("opt_peephole_select");
    expect(compile("fragment", createSource(body), enabled).text).toMatch(pattern);
    expect(compile("fragment", createSource(body), enabled.without(name)).text).not.toMatch(pattern);
    expectSameResults("fragment", createSource(body), enabled);
  });
});

test("the code is correct with any one optional part disabled", () => {
  const file = `${ROOT}/notebooks/shaders/ocean/water.shader_test`;
  const readProgram = () => readPrograms(file, readFileSync(file))[0];
  for (const name of standard.switches.filter((name) => name.startsWith("amd_"))) {
    for (const { machine } of compileProgram(readProgram(), standard.without(name), false)) validateProgram(machine);
    expect(checkPipeline(readProgram(), standard.without(name), { machine: true, trials: 2 }).status, name).toBe(
      "passed",
    );
  }
});

test("an essential step cannot be disabled", () => {
  expect(() => standard.without("amd_wait_counts")).toThrow("cannot be switched off");
});

test("uniform integer work stays on the scalar unit, and branches without exec", () => {
  const { text } = compile("fragment", createSource("for (int i = k.x; i < k.y; i += k.z) color += p * p;"));
  expect(text).toMatch(/s_add_i32.*s_branch/s);
  expect(text).not.toMatch(/exec|v_add_u32|v_cmp/);
});

test("a DPP read has two wait states after a VALU write", () => {
  const { text } = compile("fragment", createSource("color.x = dFdx(p.x * p.y);"));
  expect(text).toMatch(/v_mul_f32_e32 (v\d+).*\n\ts_nop 1\n\tv_mov_b32_dpp v\d+, \1/);
});

test("the simulator faults on a result that is read before its wait", () => {
  const { nir, machine } = compile("fragment", createSource("color = u * p;"));
  const inputs = { u: [1, 2, 3, 4], p: [2, 2, 2, 2] };
  expect(execute(nir, inputs, { executor: simulate(machine) }).outputs.color).toEqual([2, 4, 6, 8]);
  machine.blocks[0].instrs = machine.blocks[0].instrs.filter((instr) => instr.op !== ops.s_waitcnt);
  expect(() => execute(nir, inputs, { executor: simulate(machine) })).toThrow(
    /v_mul_f32.*s\d+ is read before the wait/,
  );
});

test("the validator rejects a second read of the constant bus", () => {
  const { machine } = compile("fragment", createSource("color = u * p;"));
  const product = machine.blocks[0].instrs.find((instr) => instr.op === ops.v_mul_f32);
  product.srcs[1] = register(40);
  expect(() => validateProgram(machine)).toThrow("reads the constant bus twice");
});

test("statistics use radeonsi's format", () => {
  const { machine } = compile("fragment", createSource("color = vec4(0, 1, 0.3, 1);"));
  expect(formatStatistics(getStageStatistics(machine))).toMatch(
    /^Shader Stats: SGPRS: 16 VGPRS: 16 Code Size: 20 LDS: 0 Scratch: 0 Max Waves: 8 /,
  );
});

test("the pressure note reports how many registers to free for another wave, and where", () => {
  const chain = Array.from({ length: 37 }, (_, i) => `float a${i + 1} = sqrt(a${i} + 1);`).join("");
  const fold = Array.from({ length: 37 }, (_, i) => `a37 = sqrt(a37 + a${36 - i});`).join("");
  const { machine } = compile("fragment", createSource(`float a0 = p.x; ${chain} ${fold} color.x = a37;`));
  expect(getStatistics(machine)).toMatchObject({ vgprs: 40, maxWaves: 6 });
  const [vgprs, sgprs] = getPressure(machine);
  expect(Math.max(...vgprs.live.map(({ registers }) => registers))).toBe(38);
  expect(vgprs.note).toMatch(/6 waves\. Free [234] to gain a wave.*free 2 at `v_/);
  expect(sgprs.note).toMatch(/do not limit occupancy/);
});

test("an unsupported stage is rejected by name", () => {
  const source = "#version 450\nlayout(triangles) in; layout(points, max_vertices = 1) out; void main() {}";
  expect(() => compile("geometry", source)).toThrow("polaris10 has no back end for geometry shaders");
});

test("a constant condition is copied to a lane mask register", () => {
  const source = "#version 450\nin vec2 a; out float r; void main() { r = mix(a.x, a.y, true); }";
  expect(compile("fragment", source, standard.minimal()).text).toMatch(/v_cndmask_b32\w* .*, (vcc|s\[\d+:\d+\])$/m);
  expectSameResults("fragment", source, standard.minimal());
});
