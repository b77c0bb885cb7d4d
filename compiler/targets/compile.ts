/** The one entry point that runs a pipeline: `optimize` for its NIR passes, and `generate` for its back end. */
import type { PipelineNode } from "../driver/nodes.ts";
import type { Pipeline } from "../driver/pipeline.ts";
import { runNodes } from "../driver/runner.ts";
import type { RunOptions } from "../driver/step.ts";
import { assertDefined, UnsupportedError } from "../ir/errors.ts";
import { requireMain } from "../ir/missing-main.ts";
import type { Program, Shader } from "../ir/shader.ts";
import { nirLanguage, programLanguage } from "../passes/language.ts";
import { findTarget } from "./index.ts";
import type { BackEnd } from "./target.ts";

/** The machine code of one stage in one variant. */
export interface Machine {
  /** The final NIR that `ir` was compiled from. */
  readonly shader: Shader;
  readonly variant: string | null;
  readonly backEnd: BackEnd;
  readonly ir: unknown;
}

/** Omits `off`, because the pipeline supplies the disabled switches. */
export type CompileOptions = Omit<RunOptions, "off">;

/** Runs a pipeline's NIR passes, or only `nodes`, on `program` in place. */
export function optimize(
  program: Program,
  pipeline: Pipeline,
  { nodes = pipeline.optimizer, observer, checked }: CompileOptions & { readonly nodes?: readonly PipelineNode[] } = {},
): Program {
  runNodes(nodes, { ir: program, language: programLanguage }, { off: pipeline.off, observer, checked });
  return program;
}

/** Compiles one stage's final NIR. */
export function generate(shader: Shader, pipeline: Pipeline, { observer, checked }: CompileOptions = {}): Machine[] {
  requireMain(shader);
  if (!hasBackEnd(shader, pipeline)) throw createNoBackEndError(shader, pipeline);
  const input = { ir: shader, language: nirLanguage, stage: shader.stage };
  const units = runNodes(pipeline.backEnd, input, { off: pipeline.off, observer, checked });
  if (units.length === 0) throw new Error(`${pipeline.target} could not compile ${nirLanguage.getLabel(shader)}`);
  return units.map(({ ir, language, variant }) => ({ shader, variant, ir, backEnd: getBackEnd(pipeline, language) }));
}

export function hasBackEnd({ stage }: Shader, { target }: Pipeline): boolean {
  return stage in findTarget(target).device.stageAbis;
}

export function createNoBackEndError({ stage, name }: Shader, { target }: Pipeline): UnsupportedError {
  return new UnsupportedError(`${target} has no back end for ${stage} shaders`, { file: name || undefined });
}

export function getBackEnd(pipeline: Pipeline, language: unknown): BackEnd {
  const backEnd = findTarget(pipeline.target).backEnds.find((candidate) => candidate.language === language);
  return assertDefined(backEnd, "a pipeline that ends in machine code");
}

export function countInstrs(shader: Shader): number {
  let count = 0;
  for (const impl of shader.functions) {
    for (const block of impl.blocks) {
      for (let instr = block.first; instr !== null; instr = instr.next) count++;
    }
  }
  return count;
}
