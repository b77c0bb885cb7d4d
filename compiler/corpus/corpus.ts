import { availableParallelism } from "node:os";
import { dirname, relative, resolve } from "node:path";
import { serialize } from "node:v8";
import { hashContent } from "../cache/hash.ts";
import { Store } from "../cache/store.ts";
import { listSteps } from "../driver/nodes.ts";
import { formatPipelineLabel } from "../driver/pipeline-view.ts";
import { createUnknownNameError } from "../driver/suggest.ts";
import { InputError } from "../ir/errors.ts";
import { formatRun, getApplication, type ProgramStatistics } from "../report/index.ts";
import { createFailure, type Failure } from "../session/errors.ts";
import { type FoundFile, findShaderFiles, getBundledDirectory, readFile } from "../session/files.ts";
import { type Matcher, toPredicate } from "../session/matching.ts";
import { resolvePass, type TargetOrPipeline, toPipeline } from "../session/pipelines.ts";
import { decodeText, type ReadSettings } from "../session/read.ts";
import { formatCount, heading, stack, table, VIEW, type View, Viewable, withTask } from "../view/index.ts";
import { type CompareOptions, Comparer } from "./compare.ts";
import type { Comparison } from "./comparison.ts";
import type { SerializedFile, SourceFile } from "./file-state.ts";
import { IncrementalCompiler } from "./incremental-compiler.ts";
import { JobScheduler } from "./job-scheduler.ts";
import { createMatchList, findMatchesInFile, type Match, type Matches } from "./matches.ts";
import { getPartition } from "./partition.ts";
import { type FileOutput, listStatistics, Run, type Verdict, Verdicts } from "./results.ts";

export interface CorpusOptions extends ReadSettings {
  /** The number of worker threads. The default is one for each core, up to 8. */
  readonly jobs?: number;
  /** If false, the cache on disk is neither read nor written. */
  readonly cache?: boolean;
}

export interface FindOptions {
  /** Searches the NIR after the last run of this pass, or with "input", as read. The default is the final NIR. */
  readonly after?: string;
  readonly pipeline?: TargetOrPipeline;
}

/** The shader files at `paths`, which are files or directories. The default is the bundled shaders. */
export function corpus(paths?: string | readonly string[], options: CorpusOptions = {}): Corpus {
  if (paths === undefined) {
    const baseDirectory = dirname(getBundledDirectory());
    return new Corpus(
      findShaderFiles(getBundledDirectory()).map(({ file }) => ({ file: relative(baseDirectory, file), path: file })),
      options,
    );
  }
  const found = [paths].flat().flatMap(findShaderFiles);
  const entries = [...new Map(found.map((entry) => [entry.file, { ...entry, path: resolve(entry.file) }])).values()];
  // A single unreadable path throws immediately. Among several paths, it is a failure in each run.
  if (typeof paths === "string" && entries[0].file === paths) readEntry(entries[0]);
  return new Corpus(entries, options);
}

/** `file` is the name as given, which tables show. `path` is absolute. */
interface Entry extends FoundFile {
  readonly path: string;
}

function readEntry({ file, path, error }: Entry): Uint8Array {
  if (error !== undefined) throw error;
  return readFile(file, path);
}

/** The callbacks of a loop over the files. `onResult` and `onFailure` are called in the order of the files. */
interface FileHandlers<Result> {
  process(source: SourceFile): Promise<Result>;
  onResult(result: Result, source: SourceFile): void;
  /** For a file that could not be read, or that crashed its worker. */
  onFailure(failure: Failure): void;
}

/** Many shaders, to compile, compare, search and test on worker threads. Files are read anew each time. */
export class Corpus extends Viewable {
  private readonly entries: readonly Entry[];
  private readonly options: CorpusOptions;

  constructor(entries: readonly Entry[], options: CorpusOptions) {
    super();
    this.entries = entries;
    this.options = options;
    const { jobs = 1 } = options;
    if (!Number.isInteger(jobs) || jobs < 1) throw new InputError(`Invalid jobs=${jobs}: expected a positive integer`);
  }

  get files(): string[] {
    return this.entries.map(({ file }) => file);
  }

  /** The files whose names contain a string, match a regular expression, or satisfy a predicate. */
  filter(test: string | RegExp | ((file: string, index: number) => boolean)): Corpus {
    const isSelected = ({ file }: Entry, index: number): boolean => {
      if (typeof test === "function") return test(file, index);
      return typeof test === "string" ? file.includes(test) : file.search(test) >= 0;
    };
    return new Corpus(this.entries.filter(isSelected), this.options);
  }

  /** Compiles every program. A shader that fails is recorded in `failures`, and the run continues. */
  async run(target?: TargetOrPipeline, { onFile }: { onFile?: (output: FileOutput) => void } = {}): Promise<Run> {
    const pipeline = toPipeline(target);
    const start = process.cpuUsage();
    const [failures, skipped, programs]: [Failure[], Failure[], ProgramStatistics[]] = [[], [], []];
    let shaderCount = 0;
    using store = this.openCache();
    const hasCacheHits = await this.runTask(pipeline.target, store, async (scheduler) => {
      const compiler = new IncrementalCompiler(pipeline, scheduler, false);
      await this.forEachFile(scheduler, {
        process: (source) => compiler.compile(source),
        onResult(record, { file }) {
          const statistics = listStatistics(record);
          for (const { stageCount } of record.programs) shaderCount += stageCount;
          programs.push(...statistics);
          failures.push(...record.failures);
          skipped.push(...record.skipped);
          onFile?.({ file, text: formatRun(statistics), failures: record.failures, skipped: record.skipped });
        },
        onFailure(failure) {
          failures.push(failure);
          onFile?.({ file: failure.file, text: "", failures: [failure] });
        },
      });
      return scheduler.hasCacheHits;
    });
    const { user, system } = process.cpuUsage(start);
    const cpuSeconds = hasCacheHits ? undefined : (user + system) / 1e6;
    return new Run(formatPipelineLabel(pipeline), programs, failures, skipped, cpuSeconds, shaderCount);
  }

  /**
   * The shader-db table from one pipeline to another. Only files that the change can affect are recompiled. Programs
   * that an added pass changes are executed, to check that their results are the same.
   */
  async compare(before: TargetOrPipeline, after: TargetOrPipeline, options: CompareOptions = {}): Promise<Comparison> {
    if (after === undefined) throw new InputError("compare expected two pipelines: before and after");
    const pipelines = [toPipeline(before), toPipeline(after)] as const;
    // Even without the disk cache, the second pipeline reuses the results of the first.
    using store = this.openCache() ?? Store.openInMemory();
    return await this.runTask("compare", store, async (scheduler) => {
      const comparer = new Comparer(pipelines, scheduler, options);
      const unreadable: Failure[] = [];
      await this.forEachFile(scheduler, {
        process: (source) => comparer.compile(source),
        onResult: (records, source) => comparer.add(source, records),
        onFailure: (failure) => unreadable.push(failure),
      });
      await comparer.runExtendedChecks();
      return comparer.finish(this.entries.length, unreadable);
    });
  }

  /** The instructions that match a pattern such as `["fneg", ["fneg", "a"]]`, or that satisfy a predicate. */
  async find(matcher: Matcher, { after, pipeline: target }: FindOptions = {}): Promise<Matches> {
    const pipeline = toPipeline(target);
    const names = ["input", ...listSteps(pipeline.optimizer).map(({ name }) => name)];
    if (after !== undefined && !names.includes(after)) throw createUnknownNameError("NIR pass", after, names);
    const accepts = toPredicate(matcher);
    const matches: Match[] = [];
    const failures: Failure[] = [];
    using store = this.openCache();
    await this.runTask("find", store, (scheduler) => {
      const compiler = new IncrementalCompiler(pipeline, scheduler, false);
      const { hash } = getPartition(pipeline);
      return this.forEachFile(scheduler, {
        async process(source) {
          if (after === undefined) return compiler.optimize(source);
          const key = hash && source.hash && `after ${after} ${hash} ${source.hash}`;
          return (
            scheduler.findCached<SerializedFile>(key) ??
            scheduler.run("captureAfterPass", { source, after }, pipeline, key)
          );
        },
        onResult(state, source) {
          failures.push(...state.failures);
          for (const match of findMatchesInFile(state, accepts, () => decodeText(source.bytes))) matches.push(match);
        },
        onFailure: (failure) => failures.push(failure),
      });
    });
    return createMatchList(matches, this.entries.length, failures);
  }

  /** Passes each file's NIR text to `onFile`, after a pipeline's NIR passes or after only the named `passes`. */
  async optimize(
    target: TargetOrPipeline,
    { passes, onFile }: { passes?: readonly string[]; onFile: (output: FileOutput) => void },
  ): Promise<{ failures: Failure[] }> {
    const pipeline = toPipeline(target);
    for (const name of passes ?? []) if (!pipeline.added.some((pass) => pass.name === name)) resolvePass(name);
    const failures: Failure[] = [];
    const emitOutput = (result: FileOutput): void => {
      failures.push(...result.failures);
      onFile(result);
    };
    await this.runTask("opt", undefined, (scheduler) =>
      this.forEachFile(scheduler, {
        process: (source) => scheduler.run("print", { source, passes }, pipeline),
        onResult: (result, { file }) => emitOutput({ file, ...result }),
        onFailure: (failure) => emitOutput({ file: failure.file, text: "", failures: [failure] }),
      }),
    );
    return { failures };
  }

  /** Runs each file's `[test]` section: on the IR as read ("input"), "optimized", or on a target's machine code. */
  async test({
    on = "input",
    onVerdict,
  }: {
    on?: TargetOrPipeline;
    onVerdict?: (verdict: Verdict) => void;
  } = {}): Promise<Verdicts> {
    const form = on === "input" || on === "optimized" ? on : "machine";
    const pipeline = toPipeline(form === "machine" ? on : undefined);
    return this.collectVerdicts(
      "test",
      (scheduler, source) => scheduler.run("test", { source, on: form }, pipeline),
      onVerdict,
    );
  }

  /** Checks each program against its final NIR, or with `machine`, against its machine code. */
  async check(
    target?: TargetOrPipeline,
    { machine = false, onVerdict }: { machine?: boolean; onVerdict?: (verdict: Verdict) => void } = {},
  ): Promise<Verdicts> {
    const pipeline = toPipeline(target);
    return this.collectVerdicts(
      "check",
      (scheduler, source) => scheduler.run("check", { source, machine }, pipeline),
      onVerdict,
    );
  }

  [VIEW](): View {
    const counts = new Map<string, number>();
    for (const { file } of this.entries) counts.set(getApplication(file), (counts.get(getApplication(file)) ?? 0) + 1);
    return stack(
      heading(`a corpus of ${formatCount(this.entries.length, "file")}`),
      table(["application", "files"], [...counts]),
    );
  }

  private openCache(): Store | undefined {
    return this.options.cache === false ? undefined : Store.openOnDisk();
  }

  private async collectVerdicts(
    label: string,
    process: (scheduler: JobScheduler, source: SourceFile) => Promise<Verdict[]>,
    onVerdict?: (verdict: Verdict) => void,
  ): Promise<Verdicts> {
    const collected: Verdict[] = [];
    const addVerdict = (verdict: Verdict): void => {
      collected.push(verdict);
      onVerdict?.(verdict);
    };
    await this.runTask(label, undefined, (scheduler) =>
      this.forEachFile(scheduler, {
        process: (source) => process(scheduler, source),
        onResult: (verdicts) => verdicts.forEach(addVerdict),
        onFailure: (failure) => addVerdict({ ...failure, status: "failed" }),
      }),
    );
    return new Verdicts(collected);
  }

  /** Runs `body` as a task that reports its progress and can be interrupted. */
  private async runTask<Result>(
    label: string,
    store: Store | undefined,
    body: (scheduler: JobScheduler) => Promise<Result>,
  ): Promise<Result> {
    if (this.entries.length === 0) throw new InputError("This corpus has no files");
    const threadCount = this.options.jobs ?? Math.min(8, availableParallelism());
    const result = await withTask(label, this.entries.length, (task) =>
      body(new JobScheduler(threadCount, task, store)),
    );
    store?.evict();
    return result;
  }

  private forEachFile<Result>(scheduler: JobScheduler, handlers: FileHandlers<Result>): Promise<void> {
    const { defines, vulkan, specialisation } = this.options;
    const settings = { defines, vulkan, specialisation };
    const settingsHash = hashContent(serialize(settings));
    const processEntry = async (entry: Entry): Promise<() => void> => {
      try {
        const [file, bytes] = [entry.file, readEntry(entry)];
        const source = {
          file,
          bytes,
          settings,
          hash: scheduler.store && hashContent(settingsHash + file) + hashContent(bytes),
        };
        const result = await handlers.process(source);
        return () => handlers.onResult(result, source);
      } catch (error) {
        return () => handlers.onFailure(createFailure(entry.file, error));
      }
    };
    return scheduler.forEach(this.entries, processEntry, (report) => report());
  }
}
