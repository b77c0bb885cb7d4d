/** Takes a file from its final NIR to its statistics. */
import { DependencyRecorder, type DependencySet } from "../cache/dependency-set.ts";
import { hashContent } from "../cache/hash.ts";
import { requireMain } from "../ir/missing-main.ts";
import { serializeShader } from "../ir/serialize.ts";
import type { Shader } from "../ir/shader.ts";
import type { StageStatistics } from "../report/index.ts";
import { createFailure, type Failure } from "../session/errors.ts";
import { UserPassGuard } from "../session/guard.ts";
import { createNoBackEndError, generate, hasBackEnd } from "../targets/compile.ts";
import type { CheckResult } from "../verify/index.ts";
import type { FileChecker } from "./file-checker.ts";
import type { CompileContext } from "./file-compilation.ts";
import { type FileResult, type FileState, mapPrograms } from "./file-state.ts";
import { getPartition } from "./partition.ts";

export interface ProgramRecord {
  readonly name: string;
  readonly stageCount: number;
  /** One for each stage and variant. */
  readonly statistics: readonly StageStatistics[];
  readonly dependencies: DependencySet;
  /** Present if the program was checked, because an added pass changed it. */
  readonly check?: CheckResult["status"];
}

export interface FileRecord extends FileResult {
  readonly programs: readonly ProgramRecord[];
  /** The stages that the target has no back end for. */
  readonly skipped: readonly Failure[];
}

interface StageRecord {
  readonly statistics: readonly StageStatistics[];
  /** An added pass in the back end made progress. */
  readonly isChanged: boolean;
  readonly dependencies?: DependencySet;
}

export function createFileRecord(state: FileState, context: CompileContext, checker?: FileChecker): FileRecord {
  const { pipeline } = context;
  const stageFailures: Failure[] = [];
  const skipped: Failure[] = [];
  const result = mapPrograms(state, (program): ProgramRecord => {
    const { name, shaders } = program;
    for (const shader of shaders) requireMain(shader);
    // Before the back end, which consumes the NIR.
    let check = checker?.needsCheck(program) ? checker.checkNir(program).status : undefined;

    const stages: StageRecord[] = [];
    for (const shader of shaders) {
      try {
        if (hasBackEnd(shader, pipeline)) stages.push(compileStage(shader, context));
        else skipped.push(createFailure(name, createNoBackEndError(shader, pipeline)));
      } catch (error) {
        stageFailures.push(createFailure(name, error));
      }
    }
    if (checker && check !== "failed" && stages.some(({ isChanged }) => isChanged || checker.replacesBackEndPass)) {
      check = stages.length === shaders.length ? checker.checkMachineCode(name) : "skipped";
    }
    const dependencies = [program, ...stages].flatMap((record) => record.dependencies ?? []);
    const statistics = stages.flatMap((stage) => stage.statistics);
    return { name, stageCount: stages.length, statistics, dependencies, check };
  });
  return { ...result, failures: [...result.failures, ...stageFailures], skipped };
}

/** The result is keyed by the final NIR, so the back end runs only on the stages that an edit has changed. */
function compileStage(shader: Shader, { pipeline, store, isRecording }: CompileContext): StageRecord {
  const { backEndHash } = getPartition(pipeline);
  const key = store && backEndHash && `stage ${backEndHash} ${hashContent(serializeShader(shader))}`;
  const cached = key ? store.get<StageRecord>(key) : undefined;
  if (cached !== undefined) return cached;

  const guard = UserPassGuard.create(pipeline);
  const recorder = isRecording ? new DependencyRecorder(guard) : undefined;
  const statistics = generate(shader, pipeline, { observer: recorder ?? guard }).map(({ backEnd, ir }) =>
    backEnd.getStatistics(ir),
  );
  const record = { statistics, isChanged: guard?.changed ?? false, dependencies: recorder?.dependencies };
  if (key && isRecording) store.set(key, record);
  return record;
}
