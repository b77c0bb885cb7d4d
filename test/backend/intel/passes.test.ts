import { describe, expect, test } from "vitest";
import { registerPressure } from "../../../compiler/backend/intel/analysis/liveness.ts";
import {
  isCoalescingPayload,
  isCopyPayload,
  isIdentityPayload,
  isMultiCopyPayload,
} from "../../../compiler/backend/intel/analysis/payloads.ts";
import { skylake } from "../../../compiler/backend/intel/device-info.ts";
import { InstBuilder } from "../../../compiler/backend/intel/ir/builder.ts";
import { defineIntelPass, intelLanguage } from "../../../compiler/backend/intel/ir/language.ts";
import { ThreadLayout } from "../../../compiler/backend/intel/ir/layout.ts";
import { eu } from "../../../compiler/backend/intel/ir/opcodes.ts";
import { IntelProgram } from "../../../compiler/backend/intel/ir/program.ts";
import { D, F, immF, register } from "../../../compiler/backend/intel/ir/reg.ts";
import { intelCopyPropagation } from "../../../compiler/backend/intel/passes/copy-propagation.ts";
import { compileGlsl } from "../../../compiler/frontend/glsl/index.ts";
import { checkPipeline } from "../../../compiler/verify/index.ts";
import { compile, expectSameResults, getPipeline } from "./compile.ts";
import { createHighPressureShader, expressions, wrapBody } from "./sources.ts";

const skl = getPipeline("skl", { simd32: true });
const wrapFragment = (body) =>
  `#version 450\nin vec4 a; uniform vec4 u; uniform sampler2D s, t; uniform samplerCube c; out vec4 r;\nvoid main() { ${body} }`;

describe("each optimization saves instructions", () => {
  test.each([
    ["intel_saturate_propagation", "r = clamp(-(a * u), 0.0, 1.0);", /mul\.sat/],
    ["intel_cmod_propagation", "float x = a.x * a.y; r = vec4(x); if (x < 0.0) r = texture(s, a.xy);", /mul\.l\.f0\.0/],
    ["intel_register_coalesce", "r = texture(s, a.xy * 2.0);", /^(?![\s\S]*mov)/],
    ["intel_control_flow", "r = a; while (r.x < u.x) r = r * r + 1.0;", /\(.f0\.0\) (break|while)/],
    ["intel_cse", "r = texture(c, a.xyz) + texture(c, a.xyz, 1.0);", /math inv/],
  ])("%s", (name, body, pattern) => {
    const on = compile("fragment", wrapFragment(body), skl)[8];
    const off = compile("fragment", wrapFragment(body), skl.without(name))[8];
    expect(on.text).toMatch(pattern);
    expect(on.instructions).toBeLessThan(off.instructions);
  });

  test("intel_compute_to_mrf", () => {
    const snb = getPipeline("snb");
    expect(compile("fragment", wrapFragment("r = a * u;"), snb)[8].text).toMatch(/mul\(8\) m\d/);
    expect(compile("fragment", wrapFragment("r = a * u;"), snb.without("intel_compute_to_mrf"))[8].text).toMatch(
      /mov\(8\) m\d/,
    );
  });

  test("constants of three-source instructions share loads, and their negations", () => {
    const { text, program } = compile("fragment", wrapFragment("r = fma(a, u, vec4(0.3, -0.3, 0.7, 0.7));"), skl)[8];
    expect(program.promotedConstants).toBe(2);
    expect(text.match(/mov\(\d\)/g)).toEqual(["mov(1)"]);
  });

  test("scheduling hides a sample's latency", () => {
    const source = wrapFragment("r = sin(texture(s, a.xy)); r += texture(t, a.zw);");
    const unscheduled = skl.without("intel_schedule", "intel_post_schedule");
    expect(compile("fragment", source, skl)[8].cycles).toBeLessThan(
      compile("fragment", source, unscheduled)[8].cycles * 0.7,
    );
  });

  test("the code is correct with any one pass disabled", () => {
    const names = new Set(
      skl.steps.filter((step) => step.name.startsWith("intel_") && step.essential === false).map(({ name }) => name),
    );
    expect(names.size).toBeGreaterThanOrEqual(10);
    const source = wrapBody("fragment", `${expressions.loops} vec4 looped = r; ${expressions.conditions} r += looped;`);
    for (const name of names) expectSameResults(compileGlsl("fragment", source), skl.without(name), 1);
  });
});

describe("LOAD_PAYLOAD", () => {
  const program = new IntelProgram("", skylake, "fragment", 8, new ThreadLayout());
  const b = new InstBuilder(program, { insts: [], origin: -1 });
  const triple = b.temp(F, 3);
  const [x, y, z] = [0, 1, 2].map((index) => b.component(triple, index));
  const other = b.temp(F);

  test.each([
    ["a whole register in order", [x, y, z], "copy identity coalescing"],
    ["part of a register in order", [x, y], "copy identity"],
    ["a register shuffled", [y, x, z], "copy"],
    ["two registers", [z, other], "copy multi-copy"],
    ["a modifier", [x, y.negated(), z], ""],
    ["an immediate", [x, immF(1)], ""],
    ["hardware registers in order", [register(2, F), register(3, F)], "fixed-identity"],
  ])("of %s", (_, srcs, expected) => {
    const payload = b.loadPayload(b.temp(F, srcs.length), srcs);
    const classes = {
      copy: isCopyPayload(payload, "virtual"),
      identity: isIdentityPayload(program, payload, "virtual"),
      coalescing: isCoalescingPayload(program, payload),
      "multi-copy": isMultiCopyPayload(program, payload),
      "fixed-identity": isIdentityPayload(program, payload, "fixed"),
    };
    expect(
      Object.keys(classes)
        .filter((name) => classes[name])
        .join(" "),
    ).toBe(expected);
  });

  test("propagation into another removes the barycentrics' two shuffles", () => {
    const disabled = skl.without("intel_copy_propagation.payload_into_payload");
    const [on, off] = [skl, disabled].map((pipeline) => compile("fragment", wrapFragment("r = a;"), pipeline));
    expect(on[16].text).toMatch(/pln\(16\) \S+ \S+ g2</);
    expect([8, 16, 32].map((width) => off[width].instructions - on[width].instructions)).toEqual([0, 4, 8]);
    expectSameResults(compileGlsl("fragment", wrapFragment("r = a;")), disabled);
  });

  test("without the guard, CSE and copy propagation undo each other, and the driver reports it", () => {
    const source = wrapFragment("r = texture(s, a.xy, a.z) + texture(t, a.xy, a.z);");
    const unguarded = skl.replace("intel_copy_propagation", intelCopyPropagation.with({ guardPayloads: false }));
    expect(compile("fragment", source, skl)[8].sends).toBe(3);
    expect(() => compile("fragment", source, unguarded)).toThrow(
      /does not converge.*intel_cse \(payload\), intel_copy_propagation \(payload_into_payload\)/,
    );
  });
});

describe("widths", () => {
  const getWidths = (source, pipeline) => Object.keys(compile("fragment", source, pipeline, false)).join();

  test("SIMD32 is kept when it is modeled as faster, or requested", () => {
    expect(getWidths(wrapFragment("r = texture(s, a.xy);"), getPipeline("skl"))).toBe("8,16,32");
    expect(getWidths(wrapFragment("r = sin(a) * cos(a.yzwx);"), getPipeline("skl"))).toBe("8,16");
    expect(getWidths(wrapFragment("r = sin(a) * cos(a.yzwx);"), skl)).toBe("8,16,32");
  });

  test("a width that would spill is dropped", () => {
    const variants = compile("fragment", createHighPressureShader(20), skl, false);
    expect(Object.keys(variants)).toEqual(["8"]);
    expect(variants[8].spills).toBe(0);
    expect(Math.max(...registerPressure(variants[8].program))).toBeGreaterThanOrEqual(80);
  });
});

describe("the validator", () => {
  const findInst = (program, op) => program.insts.find((inst) => inst.op === op);
  const source = wrapFragment("r = fma(a, u, vec4(sin(a.x))) * texture(s, a.yz);");

  test.each([
    ["skl", (p) => (findInst(p, eu.mad).srcs[1] = immF(1)), /cannot be an immediate/],
    ["skl", (p) => (findInst(p, eu.mul).srcs[0] = register(3, D)), /float and integer sources are mixed/],
    ["skl", (p) => (p.insts.at(-1).srcs[0] = register(20, F)), /g112 or above/],
    ["skl", (p) => (findInst(p, eu.mul).dst = findInst(p, eu.mul).srcs[0].plusBytes(32)), /first half overwrites/],
    ["ivb", (p) => (findInst(p, eu.mad).execSize = 16), /too wide for ivb/],
    ["snb", (p) => (findInst(p, eu.sin).srcs[0] = register(3, F).negated()), /math takes only plain registers/],
    ["snb", (p) => (findInst(p, eu.pln).srcs[1] = register(3, F)), /even register/],
  ])("rejects invalid %s code (%#)", (target, corrupt, message) => {
    const { program } = compile("fragment", source, getPipeline(target))[16];
    corrupt(program);
    expect(() => intelLanguage.validate(program)).toThrow(message);
  });
});

test("the check detects and names a user's incorrect back-end pass", () => {
  const dropNegation = defineIntelPass({
    name: "drop_negation",
    summary: "",
    run(program, ctx) {
      const modified = program.insts.filter(
        (inst) => inst.srcs.some((src) => src.modifiers !== 0) && ctx.fire("drop", inst),
      );
      for (const inst of modified) inst.srcs = inst.srcs.map((src) => src.withModifiers(0));
      return modified.length > 0;
    },
  });
  const result = checkPipeline(
    compileGlsl("fragment", wrapFragment("r = a - u;")),
    skl.after("intel_cse", dropNegation),
    {
      machine: true,
    },
  );
  expect(result.status).toBe("failed");
  expect(result.culprit?.pass).toBe("drop_negation");
});

test("a three-source instruction that only sets the flag keeps its destination register", () => {
  const { text } = compile(
    "fragment",
    wrapFragment("if (mix(a.x, a.y, a.z) != 0.0) r = texture(s, a.xy); else r = u;"),
  )[8];
  expect(text).toMatch(/lrp\.n?z\.f0\.0\(8\) g\d+/);
});

test("clearing the flag for a ballot is not removed as a dead condition", () => {
  const source = `#version 450
    uniform sampler2D s[2]; flat in int k; out vec4 r; void main() { r = texelFetch(s[k & 1], ivec2(0), 0); }`;
  expect(Object.keys(compile("fragment", source, skl))).toContain("16");
});
