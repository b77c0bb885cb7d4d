import { createInvalidationPredicate, type InvalidationPredicate } from "../cache/dependency-set.ts";
import type { Pipeline } from "../driver/pipeline.ts";
import { getStateKey } from "./file-compilation.ts";
import type { FileRecord } from "./file-record.ts";
import type { SerializedFile, SourceFile } from "./file-state.ts";
import type { JobScheduler } from "./job-scheduler.ts";
import { getPartition } from "./partition.ts";
import { containsLocalNode } from "./pipeline-spec.ts";

/** A pipeline whose record for a file is also the record of a later one, unless a predicate of the edits between holds. */
interface Ancestor {
  readonly pipeline: Pipeline;
  readonly predicates: readonly InvalidationPredicate[];
}

/** Compiles files with one pipeline, and skips those that its edits cannot affect. */
export class IncrementalCompiler {
  /** The number of files that had no valid cached record. */
  compiledCount = 0;
  private readonly pipeline: Pipeline;
  private readonly scheduler: JobScheduler;
  private readonly check: boolean;
  private readonly ancestors: readonly Ancestor[];
  /** The ancestors that are valid for a file on which the closures are idle. */
  private readonly ancestorsWithoutClosures: readonly Ancestor[];

  /** With `check`, the programs that an added pass changes are executed. */
  constructor(pipeline: Pipeline, scheduler: JobScheduler, check: boolean) {
    this.pipeline = pipeline;
    this.scheduler = scheduler;
    this.check = check;
    this.ancestors = listAncestors(pipeline);
    this.ancestorsWithoutClosures = listAncestors(removeTrailingClosures(pipeline));
  }

  async compile(source: SourceFile): Promise<FileRecord> {
    const cached = this.findRecord(source, this.ancestors);
    if (cached !== undefined) return cached;
    this.compiledCount++;

    const { pipeline, scheduler } = this;
    const { hasClosure, localStart, localEnd, isBackEndLocal } = getPartition(pipeline);
    const job = { source, check: this.isChecked(pipeline) };
    if (!hasClosure) return scheduler.runOnWorker("compile", job, pipeline, this.getRecordKey(source, pipeline));

    const start = { index: localStart, state: await this.optimize(source, localStart) };
    if (isBackEndLocal) return scheduler.runLocally("compile", { ...job, start }, pipeline);
    const idleRecord = this.findRecord(source, this.ancestorsWithoutClosures);
    const closureJob = { source, start, end: localEnd, skipIfIdle: idleRecord !== undefined };
    const state = await scheduler.runLocally("runClosures", closureJob, pipeline);
    if (state === undefined) return idleRecord as FileRecord;
    return scheduler.runOnWorker("compile", { ...job, start: { index: localEnd, state } }, pipeline);
  }

  /** The file's state before the partition's node `end`. The default is its final NIR. */
  async optimize(source: SourceFile, end = getPartition(this.pipeline).nodes.length): Promise<SerializedFile> {
    const { pipeline, scheduler } = this;
    const job = { source, end };
    if (end > getPartition(pipeline).localStart) return scheduler.runLocally("optimize", job, pipeline);
    const key = getStateKey(source, pipeline, end);
    return scheduler.findCached<SerializedFile>(key) ?? scheduler.runOnWorker("optimize", job, pipeline, key);
  }

  private findRecord(source: SourceFile, ancestors: readonly Ancestor[]): FileRecord | undefined {
    for (const { pipeline, predicates } of ancestors) {
      const record = this.scheduler.findCached<FileRecord>(this.getRecordKey(source, pipeline));
      const isInvalid = record?.programs.some(({ dependencies }) => predicates.some((holds) => holds(dependencies)));
      if (isInvalid === false) return record;
    }
    return undefined;
  }

  private getRecordKey(source: SourceFile, pipeline: Pipeline): string | undefined {
    const { hash } = getPartition(pipeline);
    return hash && source.hash && `${this.isChecked(pipeline) ? "checked" : "record"} ${hash} ${source.hash}`;
  }

  private isChecked({ added }: Pipeline): boolean {
    return this.check && added.length > 0;
  }
}

/** `pipeline` itself, and then its parents as far back as every edit has a predicate. */
function listAncestors(pipeline: Pipeline, predicates: readonly InvalidationPredicate[] = []): Ancestor[] {
  const predicate = createInvalidationPredicate(pipeline);
  const earlier = predicate && pipeline.parent ? listAncestors(pipeline.parent, [...predicates, predicate]) : [];
  return [{ pipeline, predicates }, ...earlier];
}

function removeTrailingClosures(pipeline: Pipeline): Pipeline {
  const edit = pipeline.edits.at(-1);
  const insertsClosure =
    (edit?.kind === "before" || edit?.kind === "after") &&
    edit.pass.closure &&
    containsLocalNode([edit.pass], pipeline);
  return insertsClosure && pipeline.parent ? removeTrailingClosures(pipeline.parent) : pipeline;
}
