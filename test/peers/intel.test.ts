import { spawnSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, describe, expect, test } from "vitest";
import { computeStatistics, eu, printIga } from "../../compiler/backend/intel/index.ts";
import { compileGlsl } from "../../compiler/frontend/glsl/index.ts";
import { readPrograms } from "../../compiler/frontend/index.ts";
import { formatListing } from "../../compiler/ir/listing.ts";
import { checkPipeline, runTest } from "../../compiler/verify/index.ts";
import { compileProgram, getPipeline, TARGETS } from "../backend/intel/compile.ts";
import {
  computeShader,
  expressions,
  fragmentShaders,
  gen7Expressions,
  textureExpressions,
  wrapBody,
} from "../backend/intel/sources.ts";
import { Choices, createFullTapes } from "../fuzz/choices.ts";
import { generateShader } from "../fuzz/random-shader.ts";
import { reference, sampleCorpus } from "./reference.ts";

const directory = mkdtempSync(join(tmpdir(), "nirlab-iga-"));
afterAll(() => rmSync(directory, { recursive: true }));

/** iga64 must assemble each program without diagnostics, to 16 bytes per instruction and workaround NOP. */
function expectAssembles(programs, platform) {
  const [source, binary] = [join(directory, "code.asm"), join(directory, "code.krn")];
  for (const program of programs) {
    writeFileSync(source, formatListing(printIga(program)));
    const { error, stdout, stderr } = spawnSync("iga64", ["-a", `-p=${platform}`, "-Wall", source, "-o", binary], {
      encoding: "utf8",
    });
    expect(error ?? stdout + stderr, program.name).toBe("");
    const nops = program.insts.filter((inst) => inst.op === eu.nop).length;
    expect(statSync(binary).size / 16, program.name).toBe(computeStatistics(program).instructions + nops);
  }
}

const loadPrograms = (files) => files.flatMap((file) => readPrograms(file, readFileSync(file)));

test.each([
  ["skl", "9", false],
  ["skl", "9", true],
  ["ivb", "7p5", false],
])(
  "iga64 assembles every kind of instruction for %s as platform %s (spilling forced: %s)",
  (target, platform, forceSpills) => {
    // As Haswell, iga64 rejects source modifiers on math and to any unsigned MUL, which generation 7 has.
    const excluded = target === "ivb" ? [expressions.math, expressions.division, gen7Expressions["high products"]] : [];
    const bodies = Object.values({ ...expressions, ...gen7Expressions, ...textureExpressions }).filter(
      (body) => !excluded.includes(body),
    );
    const sources = [...bodies.map((body) => wrapBody("fragment", body)), ...Object.values(fragmentShaders)];
    const programs = [
      ...sources.map((source) => compileGlsl("fragment", source)),
      compileGlsl("compute", computeShader),
    ];
    const pipeline = getPipeline(target, { simd32: true, forceSpills });
    expectAssembles(
      programs.flatMap((program) => compileProgram(program, pipeline, false)),
      platform,
    );
  },
);

test.each(["fragment", "vertex", "compute"])("iga64 assembles random %s shaders for skl", async (stage) => {
  const sources = (await createFullTapes(12, 1, 1000)).map((tape) => generateShader(new Choices(tape), stage));
  expectAssembles(
    sources.flatMap((source) => compileProgram(compileGlsl(stage, source), getPipeline("skl"), false)),
    "9",
  );
});

describe.skipIf(!reference)("on the reference corpus", () => {
  test("iga64 assembles shader-db's Skylake code", () => {
    const skl = getPipeline("skl");
    for (const file of sampleCorpus("shader-db", ".shader_test", 41)) {
      for (const program of loadPrograms([file])) expectAssembles(compileProgram(program, skl, false), "9");
    }
  });

  test.each(
    TARGETS.flatMap((target) => [
      [target, false],
      [target, true],
    ]),
  )("%s passes piglit at every width (spilling forced: %s)", (target, forceSpills) => {
    const options = { on: "machine", pipeline: getPipeline(target, { simd32: true, forceSpills }) };
    const results = sampleCorpus("piglit/run", ".shader_test", 29).map((file) =>
      runTest(readFileSync(file, "utf8"), file, options),
    );
    expect(results.filter(({ status }) => status === "failed")).toEqual([]);
    expect(results.filter(({ status }) => status === "passed").length / results.length).toBeGreaterThan(
      target === "snb" ? 0.72 : 0.98,
    );
  });

  test.each(["ivb", "snb"])("%s code matches the results of shader-db's sources", (target) => {
    const results = loadPrograms(sampleCorpus("shader-db", ".shader_test", 83)).map((program) =>
      checkPipeline(program, getPipeline(target), { machine: true, trials: 4 }),
    );
    expect(results.filter(({ status }) => status === "failed")).toEqual([]);
  });

  test.each(["skl", "ivb"])("the SPIR-V compute shaders compile for %s", (target) => {
    const programs = loadPrograms(sampleCorpus("spirv/vulkan", ".comp.spv", 1));
    expect(programs.length).toBeGreaterThan(10);
    for (const program of programs)
      expect(compileProgram(program, getPipeline(target), false), program.name).toHaveLength(1);
  });
});
