/** A program in a form that can run: as NIR for the interpreter, or as machine code for a simulator. */
import type { StageExecutor } from "../device/stage.ts";
import type { Pipeline } from "../driver/pipeline.ts";
import { runNodes } from "../driver/runner.ts";
import type { Observer } from "../driver/step.ts";
import { cloneProgram, cloneShader } from "../ir/clone.ts";
import { UnsupportedError } from "../ir/errors.ts";
import type { Program, Shader } from "../ir/shader.ts";
import { nirLanguage } from "../passes/language.ts";
import { lowerBlendEquationAdvanced } from "../passes/lower-blend-equation-advanced.ts";
import { lowerReturns } from "../passes/lower-returns.ts";
import { createNoBackEndError, generate, hasBackEnd, optimize } from "../targets/compile.ts";

export interface RunnableStage {
  /** The NIR that runs, or that the machine code was compiled from. */
  readonly shader: Shader;
  readonly simulator?: StageExecutor;
  /** Such as "SIMD16". */
  readonly variant?: string | null;
}

/** The stages of a program, in order. */
export type Runnable = readonly RunnableStage[];

export function toRunnable(program: Program): Runnable {
  return program.shaders.map((shader) => ({ shader }));
}

/** Lowers advanced blending, since only the lowered shader computes the blended color. */
export function lowerBlending(stage: RunnableStage): RunnableStage {
  if (stage.simulator !== undefined || stage.shader.info.advancedBlendModes === 0) return stage;
  const shader = cloneShader(stage.shader);
  runNodes([lowerReturns, lowerBlendEquationAdvanced], { ir: shader, language: nirLanguage });
  return { shader };
}

/** A copy of a program after a pipeline's NIR passes. */
export function optimizeCopy(program: Program, pipeline: Pipeline, observer?: Observer): Program {
  return optimize(cloneProgram(program), pipeline, { observer });
}

/** Compiles final NIR to machine code. Each variant of a stage appears in at least one result. */
export function compileToRunnables(optimized: Program, pipeline: Pipeline, observer?: Observer): Runnable[] {
  const unsupported = optimized.shaders.find((shader) => !hasBackEnd(shader, pipeline));
  // Only the reason is used, because callers add the file name.
  if (unsupported !== undefined) throw new UnsupportedError(createNoBackEndError(unsupported, pipeline).reason);
  const stages = optimized.shaders.map((shader) =>
    generate(cloneShader(shader), pipeline, { observer }).map(
      ({ shader, variant, backEnd, ir }): RunnableStage => ({ shader, variant, simulator: backEnd.createExecutor(ir) }),
    ),
  );
  const count = Math.max(...stages.map((variants) => variants.length));
  return Array.from({ length: count }, (_, i) => stages.map((variants) => variants[Math.min(i, variants.length - 1)]));
}
