/** The units of work on one file. Inputs and outputs are plain data, so a job can run on any thread. */

import { eachStage } from "../driver/nodes.ts";
import type { Pipeline } from "../driver/pipeline.ts";
import type { Observer } from "../driver/step.ts";
import { printShader } from "../ir/print.ts";
import { serializeShader } from "../ir/serialize.ts";
import type { Program, Shader, Stage } from "../ir/shader.ts";
import { nirLanguage } from "../passes/language.ts";
import type { Failure } from "../session/errors.ts";
import { UserPassGuard } from "../session/guard.ts";
import { resolvePass } from "../session/pipelines.ts";
import { decodeText, resolveInclude } from "../session/read.ts";
import { optimize } from "../targets/compile.ts";
import { checkPipeline, runTest, type TestOptions } from "../verify/index.ts";
import { FileChecker } from "./file-checker.ts";
import { type CompileContext, type CompileRange, compileRange } from "./file-compilation.ts";
import { createFileRecord, type FileRecord } from "./file-record.ts";
import {
  findProgram,
  mapPrograms,
  readFileState,
  type SerializedFile,
  type SourceFile,
  serializeFile,
} from "./file-state.ts";
import type { Verdict } from "./results.ts";

export type JobName = keyof typeof jobs;
export type JobInput<Name extends JobName> = Parameters<(typeof jobs)[Name]>[0];
export type JobOutput<Name extends JobName> = ReturnType<(typeof jobs)[Name]>;

type FileJob<Arguments> = { readonly source: SourceFile } & Readonly<Arguments>;

export function runJob<Name extends JobName>(
  name: Name,
  input: JobInput<Name>,
  context: CompileContext,
): JobOutput<Name> {
  return (jobs[name] as (input: JobInput<Name>, context: CompileContext) => JobOutput<Name>)(input, context);
}

const jobs = {
  /** Compiles to statistics. With `check`, it executes the programs that an added pass changed. */
  compile(job: CompileRange & { check: boolean }, context: CompileContext): FileRecord {
    const checker = job.check ? new FileChecker(job.source, context) : undefined;
    return createFileRecord(compileRange(job, context).state, context, checker);
  },

  optimize(job: CompileRange, context: CompileContext): SerializedFile {
    return serializeFile(compileRange(job, context).state);
  },

  /** Like `optimize`, but with `skipIfIdle` it returns undefined if no closure altered the file. */
  runClosures(job: CompileRange & { skipIfIdle: boolean }, context: CompileContext): SerializedFile | undefined {
    const { state, isIdle } = compileRange(job, context);
    return job.skipIfIdle && isIdle ? undefined : serializeFile(state);
  },

  /** True if the program `name` fails an extended check with a budget of `work`. */
  failsExtendedCheck(
    { source, name, work }: FileJob<{ name: string; work: number }>,
    context: CompileContext,
  ): boolean {
    const changed = findProgram(compileRange({ source }, context).state, name);
    return changed !== undefined && new FileChecker(source, context).checkNir(changed, work).status === "failed";
  },

  /** Each stage after the last run of the pass `after`, or as read for "input". */
  captureAfterPass({ source, after }: FileJob<{ after: string }>, { pipeline }: CompileContext): SerializedFile {
    const state = readFileState(source);
    if (after === "input") return serializeFile(state);
    return mapPrograms(state, (program) => ({ ...program, shaders: captureStages(after, program, pipeline) }));
  },

  /** NIR text after the pipeline's NIR passes, or after only those in `passes`. */
  print(
    { source, passes }: FileJob<{ passes?: readonly string[] }>,
    { pipeline }: CompileContext,
  ): { text: string; failures: readonly Failure[] } {
    const { programs, failures } = mapPrograms(readFileState(source), (program) => {
      if (passes === undefined) optimize(program, pipeline, { observer: UserPassGuard.create(pipeline) });
      for (const name of passes ?? []) runNamedPass(name, program, pipeline);
      return program.shaders.map((shader) => `${printShader(shader)}\n`).join("");
    });
    return { text: programs.join(""), failures };
  },

  test({ source, on }: FileJob<Pick<TestOptions, "on">>, { pipeline }: CompileContext): Verdict[] {
    const { file, bytes, settings } = source;
    return [{ file, ...runTest(decodeText(bytes), file, { ...settings, on, pipeline, include: resolveInclude }) }];
  },

  check({ source, machine }: FileJob<{ machine: boolean }>, { pipeline }: CompileContext): Verdict[] {
    const { programs, failures } = mapPrograms(readFileState(source), (program): Verdict => {
      const { status, message, blocks } = checkPipeline(program, pipeline, { machine });
      return { file: program.name, status, message, blocks };
    });
    return [...programs, ...failures.map((failure): Verdict => ({ ...failure, status: "failed" }))];
  },
};

function captureStages(passName: string, program: Program, pipeline: Pipeline): Uint8Array[] {
  const stages = new Map<Stage, Uint8Array>();
  const observer: Observer = {
    leave(node, { ir }) {
      if (node.kind !== "pass" || node.name !== passName) return;
      for (const shader of ir === program ? program.shaders : [ir as Shader]) {
        stages.set(shader.stage, serializeShader(shader));
      }
    },
  };
  optimize(program, pipeline, { observer });
  return [...stages.values()];
}

function runNamedPass(name: string, program: Program, pipeline: Pipeline): void {
  const pass = pipeline.added.find((added) => added.name === name) ?? resolvePass(name);
  const node = pass.language === nirLanguage ? eachStage(name, [pass]) : pass;
  optimize(program, pipeline, { nodes: [node], checked: true });
}
