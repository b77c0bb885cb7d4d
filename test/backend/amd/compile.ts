import { expect } from "vitest";
import { gcn } from "../../../compiler/backend/amd/ir/language.ts";
import type { Program } from "../../../compiler/backend/amd/ir/program.ts";
import { compileGlsl } from "../../../compiler/frontend/glsl/index.ts";
import { generate, optimize } from "../../../compiler/targets/compile.ts";
import { findTarget } from "../../../compiler/targets/index.ts";
import { checkPipeline } from "../../../compiler/verify/index.ts";

export const polaris10 = findTarget("polaris10");

/** Compiles each stage to final NIR and machine code. With `checked`, validates after each back-end step. */
export function compileProgram(program, pipeline = polaris10.pipeline(), checked = true) {
  return optimize(program, pipeline).shaders.map((nir) => {
    const [unit] = generate(nir, pipeline, { checked });
    return { nir, machine: unit.ir as Program };
  });
}

export function compile(stage, source, pipeline?, checked?) {
  const [{ nir, machine }] = compileProgram(compileGlsl(stage, source), pipeline, checked);
  return { nir, machine, text: gcn.getFingerprint(machine) };
}

/** Asserts that the simulated machine code and the interpreted source give the same results. */
export function expectSameResults(stage, source, pipeline = polaris10.pipeline(), trials = 4) {
  const result = checkPipeline(compileGlsl(stage, source), pipeline, { machine: true, trials });
  expect(result.status, `${result.message}\n${source}`).toBe("passed");
}
