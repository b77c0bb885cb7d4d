/** The properties of random programs. A violated property throws, with the program in the message. */

import { analyses } from "../../compiler/analysis/index.ts";
import { runPass } from "../../compiler/driver/step.ts";
import { compileGlsl, compileShaderTest } from "../../compiler/frontend/glsl/index.ts";
import { parseNir } from "../../compiler/frontend/nir/index.ts";
import { parseShaderTest } from "../../compiler/frontend/shader-test/index.ts";
import { cloneProgram, cloneShader } from "../../compiler/ir/clone.ts";
import { printShader } from "../../compiler/ir/print.ts";
import type { Program, Shader } from "../../compiler/ir/shader.ts";
import { validateShader } from "../../compiler/ir/validate.ts";
import type { NirPass } from "../../compiler/passes/define.ts";
import * as passes from "../../compiler/passes/index.ts";
import { programLanguage } from "../../compiler/passes/language.ts";
import { generate, optimize } from "../../compiler/targets/compile.ts";
import { targets } from "../../compiler/targets/index.ts";
import { type CheckResult, checkEquivalent, checkPipeline } from "../../compiler/verify/index.ts";
import { Choices } from "./choices.ts";
import { generateGlsl } from "./random-glsl.ts";
import { generateNir } from "./random-nir.ts";
import { generateShader } from "./random-shader.ts";
import { generateStages } from "./random-stages.ts";

/** Counts what a run exercised, so that a vacuous run does not pass. */
export class Coverage {
  programs = 0;
  /** The number of programs with a defined result to compare. */
  compared = 0;
  /** How often each `pass.part` fired. */
  readonly fired = new Map<string, number>();

  readonly observer = {
    fire: (pass: { name: string }, part: string): boolean => {
      const name = `${pass.name}.${part}`;
      this.fired.set(name, (this.fired.get(name) ?? 0) + 1);
      return true;
    },
  };
}

export type Property = (tape: readonly number[], coverage: Coverage) => void;

/** The passes that accept any valid shader. Passes that need earlier lowering are fuzzed in the targets' pipelines. */
export const standalonePasses: readonly NirPass[] = [
  passes.optDce,
  passes.copyProp,
  passes.optIf,
  passes.optLoop,
  passes.optLoopUnroll,
  passes.optDeadCf,
  passes.optRemovePhis,
  passes.optPeepholeSelect,
  passes.optConstantFolding,
  passes.optAlgebraic,
  passes.optAlgebraicLate,
  passes.optCse,
  passes.optUndef,
  passes.optHoistCommon,
  passes.optSink,
  passes.optMove,
  passes.optGcm,
  passes.optGcm.with({ valueNumber: true }),
  passes.optConditionalDiscard,
  passes.optShrinkVectors,
  passes.optIdivConst,
  passes.convertToLcssa,
  passes.convertToLcssa.with({ skipInvariants: false }),
  passes.convertFromSsa,
  passes.lowerRegsToSsa,
  passes.lowerReturns,
  passes.lowerAluToScalar,
  passes.lowerPhisToScalar,
  passes.lowerVariableInitializers,
  passes.lowerGlobalVarsToLocal,
  passes.removeDeadVariables,
  passes.splitVarCopies,
  passes.lowerVarCopies,
  passes.lowerVarsToSsa,
  passes.lowerIndirectDerefs,
  passes.splitStructVars,
  passes.splitArrayVars,
  passes.shrinkVecArrayVars,
  passes.optCopyPropVars,
  passes.optDeadWriteVars,
  passes.optLargeConstants,
  passes.optDeref,
  passes.optMemcpy,
  passes.lowerMemcpy,
];

/** These passes mask each other's bugs, so they are selected most often. */
const controlFlowPasses = standalonePasses.slice(0, 8);

const TRIALS = 3;
const pipelines = targets.map((target) => target.pipeline());

export const properties: Readonly<Record<string, Property>> = {
  /** A random pass sequence keeps the IR valid, reports correct progress and metadata, and preserves results. */
  orders(tape, coverage) {
    const c = new Choices(tape);
    const isAudited = c.oneIn(4);
    const order = Array.from({ length: 1 + c.nextInt(16) }, () =>
      c.pick(c.oneIn(3) ? controlFlowPasses : standalonePasses),
    );
    const before = generateNir(c, true);
    withProgramText(
      () => `${order.map(({ name }) => name).join(", ")} on\n${printShader(before)}`,
      () => {
        validateShader(before);
        const after = cloneShader(before);
        for (const pass of order) runValidated(pass, after, isAudited, coverage);
        expectEqual(checkEquivalent(before, after, { trials: TRIALS, explain: false }), coverage);
      },
    );
  },

  /** Printing and then parsing changes nothing. */
  printing(tape, coverage) {
    const shader = generateNir(new Choices(tape), true);
    const text = printShader(shader);
    validateShader(shader);
    coverage.programs++;
    coverage.compared++;
    if (printShader(parseNir(text)) !== text) throw new Error(`The printed shader does not round-trip:\n${text}`);
  },

  /** A target's pipeline preserves the results of random NIR, down to machine code. */
  nir(tape, coverage) {
    const c = new Choices(tape);
    const target = c.nextInt(targets.length);
    const shader = generateNir(c, false);
    checkTarget({ name: "", shaders: [shader] }, target, () => printShader(shader), coverage);
  },

  /** A target's pipeline preserves the results of random GLSL. */
  glsl(tape, coverage) {
    const c = new Choices(tape);
    const target = c.nextInt(targets.length);
    const source = generateGlsl(c);
    withProgramText(
      () => source,
      () => checkTarget(compileGlsl("fragment", source), target, () => "that source", coverage),
    );
  },

  /** Linking preserves the results of two stages when it removes, replaces and packs their varyings. */
  stages(tape, coverage) {
    const c = new Choices(tape);
    const target = c.nextInt(targets.length);
    const text = generateStages(c);
    checkTarget(compileShaderTest(parseShaderTest(text, "random.shader_test")), target, () => text, coverage);
  },

  /** A back end validates at each step and preserves results, whether or not the NIR was optimized. */
  machine(tape, coverage) {
    const c = new Choices(tape);
    const target = c.pick(targets);
    const stage = c.pick(
      (["fragment", "vertex", "compute"] as const).filter((name) => name in target.device.stageAbis),
    );
    const options = { simd32: c.oneIn(2), forceSpills: c.oneIn(8) };
    const pipeline = c.oneIn(4) ? target.pipeline({ simd32: options.simd32 }).minimal() : target.pipeline(options);
    const source = generateShader(c, stage);
    withProgramText(
      () => `${target.device.name} with ${JSON.stringify([options, ...pipeline.edits])} on\n${source}`,
      () => {
        const program = compileGlsl(stage, source);
        const result = checkPipeline(program, pipeline, { trials: TRIALS, machine: true });
        expectEqual(result, coverage);
        if (result.status === "skipped") return;
        generate(optimize(program, pipeline).shaders[0], pipeline, { checked: true });
      },
    );
  },
};

/** With `isAudited`, also verifies the pass's progress flag and the metadata that it claims to preserve. */
function runValidated(pass: NirPass, shader: Shader, isAudited: boolean, { observer }: Coverage): void {
  if (isAudited) for (const analysis of analyses) analysis.of(shader.entry);
  if (runPass(pass, shader, { checked: isAudited, observer }) && !isAudited) validateShader(shader);
}

function checkTarget(program: Program, index: number, text: () => string, coverage: Coverage): void {
  const { name, stageAbis } = targets[index].device;
  const pipeline = pipelines[index];
  withProgramText(
    () => `${name} on\n${text()}`,
    () => {
      programLanguage.validate(optimize(cloneProgram(program), pipeline, { observer: coverage.observer }));
      const machine = program.shaders.every(({ stage }) => stage in stageAbis);
      expectEqual(checkPipeline(program, pipeline, { trials: TRIALS, machine }), coverage);
    },
  );
}

function expectEqual({ status, message }: CheckResult, coverage: Coverage): void {
  coverage.programs++;
  if (status === "passed") coverage.compared++;
  if (status === "failed") throw new Error(message);
}

function withProgramText(program: () => string, test: () => void): void {
  try {
    test();
  } catch (error) {
    throw new Error(`${(error as Error).message}\n\nFor ${program()}`, { cause: error });
  }
}
