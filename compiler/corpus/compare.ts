import { isDeepStrictEqual } from "node:util";
import type { Pipeline } from "../driver/pipeline.ts";
import { formatPipelineLabel } from "../driver/pipeline-view.ts";
import { assertDefined, InputError } from "../ir/errors.ts";
import type { ProgramStatistics, ReportOptions } from "../report/index.ts";
import type { RulePass } from "../session/define.ts";
import type { Failure } from "../session/errors.ts";
import { type ExplainedRow, explain } from "../session/explain/explain.ts";
import { createLiveProgram } from "../session/live/load.ts";
import type { LiveProgram } from "../session/live/program.ts";
import type { LiveShader } from "../session/live/shader.ts";
import { readSource } from "../session/read.ts";
import { parseStage } from "../session/stages.ts";
import { findTarget } from "../targets/index.ts";
import { EXTENDED_CHECKS } from "../verify/check/policy.ts";
import { Comparison, type Miscompile } from "./comparison.ts";
import { FileChecker } from "./file-checker.ts";
import { compileRange } from "./file-compilation.ts";
import type { FileRecord, ProgramRecord } from "./file-record.ts";
import { findProgram, type SourceFile } from "./file-state.ts";
import { IncrementalCompiler } from "./incremental-compiler.ts";
import type { JobScheduler } from "./job-scheduler.ts";
import { escapeProgramName, listStatistics } from "./results.ts";

export interface CompareOptions extends ReportOptions {
  /** If false, the programs that an added pass changed are not executed. */
  readonly check?: boolean;
}

interface CheckedProgram {
  readonly name: string;
  /** The index of the pipeline that changed it. */
  readonly side: number;
  readonly status: ProgramRecord["check"];
}

/** Compiles each file with both pipelines, and accumulates the table. */
export class Comparer {
  private readonly compilers: readonly IncrementalCompiler[];
  /** The index of the pipeline with fewer edits. It is compiled first, so that the other can reuse its results. */
  private readonly baseline: number;
  private readonly statistics: [ProgramStatistics[], ProgramStatistics[]] = [[], []];
  private readonly failures: Failure[] = [];
  private readonly skipped: Failure[] = [];
  private readonly miscompiles: Miscompile[] = [];
  /** The changed programs that passed the quick check. */
  private readonly passed: CheckedProgram[] = [];
  private readonly checks = { tested: 0, untested: 0 };
  /** By listed name. They are kept so that `explain` uses the text that was measured, even if the file changes. */
  private readonly sources = new Map<string, SourceFile>();
  private readonly pipelines: readonly [Pipeline, Pipeline];
  private readonly scheduler: JobScheduler;
  private readonly options: CompareOptions;

  constructor(pipelines: readonly [Pipeline, Pipeline], scheduler: JobScheduler, options: CompareOptions) {
    this.pipelines = pipelines;
    this.scheduler = scheduler;
    this.options = options;
    const [before, after] = pipelines.map(({ target }) => findTarget(target));
    if (before.metricSet !== after.metricSet)
      throw new InputError(
        `${before.device.name} and ${after.device.name} cannot be compared: they have no metric in common`,
      );
    this.compilers = pipelines.map((pipeline) => new IncrementalCompiler(pipeline, scheduler, options.check ?? true));
    this.baseline = pipelines[1].edits.length < pipelines[0].edits.length ? 1 : 0;
  }

  async compile(source: SourceFile): Promise<FileRecord[]> {
    const first = await this.compilers[this.baseline].compile(source);
    const second = await this.compilers[1 - this.baseline].compile(source);
    return this.baseline === 0 ? [first, second] : [second, first];
  }

  add(source: SourceFile, records: readonly FileRecord[]): void {
    const [before, after] = records.map(listStatistics);
    const isEqual = isDeepStrictEqual(before, after);
    this.statistics[0].push(...before);
    // Most files are unchanged, and sharing their statistics halves the memory of a large table.
    this.statistics[1].push(...(isEqual ? before : after));
    const messages = new Map(records.flatMap(({ failures }) => failures).map((failure) => [failure.message, failure]));
    this.failures.push(...messages.values());
    this.skipped.push(...records[records[1].skipped.length > 0 ? 1 : 0].skipped);
    const checked = new Map<string, CheckedProgram>();
    // If both sides checked a program, the side with more edits counts, unless the other failed.
    for (const side of [this.baseline, 1 - this.baseline]) {
      for (const { name, check: status } of records[side].programs) {
        if (!isEqual || status !== undefined) this.sources.set(escapeProgramName(name), source);
        if (status !== undefined && checked.get(name)?.status !== "failed") checked.set(name, { name, side, status });
      }
    }
    for (const program of checked.values()) {
      this.checks[program.status === "skipped" ? "untested" : "tested"]++;
      if (program.status === "passed") this.passed.push(program);
      if (program.status === "failed") this.miscompiles.push(this.createMiscompile(program.name, program.side));
    }
  }

  /** Checks a sample of the changed programs, evenly spaced over the corpus, with a larger budget. */
  async runExtendedChecks(): Promise<void> {
    if (this.miscompiles.length > 0) return;
    const stride = Math.ceil(this.passed.length / EXTENDED_CHECKS.programs);
    const sample = this.passed.filter((_, index) => index % stride === 0);
    const work = EXTENDED_CHECKS.work / sample.length;
    await this.scheduler.forEach(
      sample,
      async ({ name, side }) => {
        const job = { source: this.getSource(name), name, work };
        const isWrong = await this.scheduler.run("failsExtendedCheck", job, this.pipelines[side]);
        return isWrong ? [this.createMiscompile(name, side, work)] : [];
      },
      (found) => this.miscompiles.push(...found),
    );
  }

  finish(total: number, unreadable: readonly Failure[]): Comparison {
    const { pipelines, checks } = this;
    // The smallest shader makes the clearest counterexample.
    const getFileSize = ({ file }: Miscompile): number => this.getSource(file).bytes.length;
    this.miscompiles.sort((a, b) => getFileSize(a) - getFileSize(b));
    // Computed now, before the user can change a variable that a closure reads.
    void this.miscompiles[0]?.counterexample;
    const [before, after] = this.statistics.map((programs) => ({ programs }));
    return new Comparison([before, after], this.options, {
      title: pipelines.map(formatPipelineLabel).join("  →  "),
      failures: [...unreadable, ...this.failures],
      skipped: this.skipped,
      miscompiles: this.miscompiles,
      ruleProblems: [...new Set(pipelines.flatMap(({ added }) => added))]
        .flatMap((pass) => (pass as Partial<RulePass>).problems ?? [])
        .map(({ message }) => message),
      checks,
      files: { total, recompiled: this.compilers[1 - this.baseline].compiledCount },
      explain: (question) => explain(this.loadShader(question).getSource(), pipelines, question),
      load: (question) => this.loadShader(question),
    });
  }

  /** `work` is the budget of the extended check that found the miscompile, if the quick check did not. */
  private createMiscompile(file: string, side: number, work?: number): Miscompile {
    const pipeline = this.pipelines[side];
    let text: string | undefined;
    const findCounterexample = (): string => {
      const source = this.getSource(file);
      const changed = findProgram(compileRange({ source }, { pipeline }).state, file);
      const suspect = changed && new FileChecker(source, { pipeline }).checkNir(changed, work).trial;
      const program = this.loadProgram(file);
      const report = program.check(pipeline, { suspect });
      return (report.status === "failed" ? report : program.check(pipeline, { machine: true })).message;
    };
    return {
      file,
      get counterexample(): string {
        text ??= findCounterexample();
        return text;
      },
    };
  }

  private loadShader(question: ExplainedRow): LiveShader {
    const program = this.loadProgram(question.program.file);
    return program.shaders.length === 1 ? program.shaders[0] : program.stage(parseStage(question.program.stage));
  }

  private getSource(name: string): SourceFile {
    return assertDefined(this.sources.get(escapeProgramName(name)), `the source of ${name}`);
  }

  private loadProgram(name: string): LiveProgram {
    const { file, bytes, settings } = this.getSource(name);
    const { programs, text } = readSource(file, bytes, settings);
    const program = programs.find((program) => escapeProgramName(program.name) === escapeProgramName(name));
    return createLiveProgram(assertDefined(program, `${file} to hold ${name}`), text());
  }
}
