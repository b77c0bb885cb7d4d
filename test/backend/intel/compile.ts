import { expect } from "vitest";
import { computeStatistics, type IntelProgram, printProgram } from "../../../compiler/backend/intel/index.ts";
import { compileGlsl } from "../../../compiler/frontend/glsl/index.ts";
import { formatListing } from "../../../compiler/ir/listing.ts";
import { generate, hasBackEnd, optimize } from "../../../compiler/targets/compile.ts";
import { findTarget } from "../../../compiler/targets/index.ts";
import { checkPipeline } from "../../../compiler/verify/index.ts";

export const TARGETS = ["skl", "ivb", "snb"];

export function getPipeline(target, options = {}) {
  return findTarget(target).pipeline(options);
}

/** Every variant of every stage that the target has, by default validated after each step of the back end. */
export function compileProgram(program, pipeline, checked = true) {
  return optimize(program, pipeline)
    .shaders.filter((shader) => hasBackEnd(shader, pipeline))
    .flatMap((shader) => generate(shader, pipeline, { checked }))
    .map((unit) => unit.ir as IntelProgram);
}

/** The variants of one shader by their width, each with its statistics and its listing. */
export function compile(stage, source, pipeline = getPipeline("skl"), checked = true) {
  const variants = compileProgram(compileGlsl(stage, source), pipeline, checked).map((program) => [
    program.width,
    { program, ...computeStatistics(program), text: formatListing(printProgram(program)).replace(/ +/g, " ") },
  ]);
  return Object.fromEntries(variants);
}

/** Runs every variant in the simulator against the source in the interpreter. */
export function expectSameResults(program, pipeline, trials = 3) {
  const result = checkPipeline(program, pipeline, { machine: true, trials });
  expect(result.status, result.message).toBe("passed");
}
