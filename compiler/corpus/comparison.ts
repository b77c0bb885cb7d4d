import { createUnknownNameError } from "../driver/suggest.ts";
import { InputError } from "../ir/errors.ts";
import {
  compareRuns,
  createApplicationTable,
  createChangeCell,
  createChangeHistogram,
  createProgramTable,
  createReportView,
  formatReport,
  getAffectedPairs,
  getProgramName,
  getSummaryOptions,
  getTotals,
  isInStage,
  type MeasureDifference,
  type Pair,
  type ProgramStatistics,
  parseSavedRun,
  type ReportOptions,
  type RunData,
  type RunDifference,
  type Totals,
} from "../report/index.ts";
import type { Failure } from "../session/errors.ts";
import type { ExplainedRow, Explanation } from "../session/explain/explain.ts";
import { readFile } from "../session/files.ts";
import { toViewableList, type ViewableList } from "../session/list.ts";
import type { LiveShader } from "../session/live/shader.ts";
import { decodeText } from "../session/read.ts";
import {
  type Cell,
  escapeControls,
  Figure,
  fold,
  formatCount,
  heading,
  hint,
  paragraph,
  preformatted,
  renderCsv,
  renderText,
  stack,
  table,
  VIEW,
  type View,
  Viewable,
} from "../view/index.ts";
import { createFailuresView, formatSkippedCount } from "./results.ts";

type ProgramKey = Pick<ProgramStatistics, "file" | "stage" | "variant">;
type Values = ProgramStatistics["values"];

/** A comparison as plain data. A lost or gained program has null on one side. */
export interface ComparisonData {
  readonly programs: readonly (ProgramKey & { readonly before: Values | null; readonly after: Values | null })[];
  readonly failures: readonly Failure[];
  /** The names of the miscompiled programs. */
  readonly miscompiles: readonly string[];
}

/** A program whose results differ after an added pass changed it. */
export interface Miscompile {
  readonly file: string;
  /** Both results, the first wrong pass and the inputs. Computed on first access. */
  readonly counterexample: string;
}

/** The context of two runs that this process compiled. Saved runs have none. */
export interface Provenance {
  readonly title: string;
  readonly failures: readonly Failure[];
  /** The stages that the target has no back end for. */
  readonly skipped: readonly Failure[];
  readonly miscompiles: readonly Miscompile[];
  /** The warnings from testing each added rule on edge values. */
  readonly ruleProblems: readonly string[];
  /** The programs that added passes changed, by whether they could be tested. */
  readonly checks: { readonly tested: number; readonly untested: number };
  readonly files: { readonly total: number; readonly recompiled: number };
  explain(question: ExplainedRow): Explanation;
  load(question: ExplainedRow): LiveShader;
}

/** One program's row in a table. */
export class Row extends Viewable {
  readonly file: string;
  readonly stage: string;
  readonly variant: string;
  /** The measure's values. A lost program has no `after`, and a gained one no `before`. */
  readonly before: number | undefined;
  readonly after: number | undefined;
  private readonly question: ExplainedRow;
  private readonly provenance: Provenance | undefined;

  constructor(question: ExplainedRow, provenance: Provenance | undefined) {
    super();
    this.question = question;
    this.provenance = provenance;
    ({ file: this.file, stage: this.stage, variant: this.variant } = question.program);
    this.before = question.before;
    this.after = question.after;
  }

  /** The input shader, as a live shader. */
  get shader(): LiveShader {
    return this.origin.load(this.question);
  }

  /** The first difference between the two compiles, its effect after each pass, and the machine code side by side. */
  explain(): Explanation {
    return this.origin.explain(this.question);
  }

  get cells(): Cell[] {
    const { before, after } = this;
    const change =
      before === undefined || after === undefined ? "" : createChangeCell(this.question.measure, { before, after });
    return [getProgramName(this.question.program), before ?? "", after ?? "", change];
  }

  [VIEW](): View {
    return table(["program", `${this.question.measure} before`, "after", "change"], [this.cells]);
  }

  private get origin(): Provenance {
    if (this.provenance !== undefined) return this.provenance;
    throw new InputError("This row comes from saved runs, which do not hold the shaders; use corpus(...).compare(...)");
  }
}

/** Two runs side by side: shader-db's table, and the programs behind it. */
export class Comparison extends Viewable {
  /** The shaders that either pipeline could not compile. */
  readonly failures: readonly Failure[];
  /** The stages that the target has no back end for. */
  readonly skipped: readonly Failure[];
  readonly miscompiles: readonly Miscompile[];
  /** The number of files that the changed pipeline compiled. The others had valid cached results. */
  readonly recompiled: number;
  private readonly difference: RunDifference;
  private readonly runs: readonly [RunData, RunData];
  private readonly options: ReportOptions;
  private readonly provenance: Provenance | undefined;

  constructor(runs: readonly [RunData, RunData], options: ReportOptions, provenance?: Provenance) {
    super();
    this.runs = runs;
    this.options = options;
    this.provenance = provenance;
    this.failures = provenance?.failures ?? [];
    this.skipped = provenance?.skipped ?? [];
    this.miscompiles = provenance?.miscompiles ?? [];
    this.recompiled = provenance?.files.recompiled ?? 0;
    this.difference = this.computeDifference(options);
  }

  /** True if neither side has a program, so that nothing was measured. */
  get isEmpty(): boolean {
    return this.runs.every(({ programs }) => programs.length === 0);
  }

  /** What the table does not cover, one sentence each: untested programs and skipped stages. */
  get notes(): string[] {
    const untested = this.provenance?.checks.untested ?? 0;
    return [
      ...(untested > 0 ? [`${formatCount(untested, "changed program was", "changed programs were")} not tested.`] : []),
      ...(this.skipped.length > 0 ? [formatSkippedCount(this.skipped)] : []),
    ];
  }

  /** The programs that got better in a measure, the most changed first. The default is instructions, or code size. */
  helped(measure?: string): ViewableList<Row> {
    return this.listChangedRows("helped", measure);
  }

  /** The programs that got worse in a measure, the most changed first. The default is instructions, or code size. */
  hurt(measure?: string): ViewableList<Row> {
    return this.listChangedRows("hurt", measure);
  }

  /** The programs that only the first pipeline builds, such as a SIMD16 variant. */
  lost(): ViewableList<Row> {
    return this.createRows(this.difference.lost.map((before) => ({ before })));
  }

  /** The programs that only the second pipeline builds. */
  gained(): ViewableList<Row> {
    return this.createRows(this.difference.gained.map((after) => ({ after })));
  }

  /** A measure's totals over all shared programs, and over those in which it changed (for AMD, in which any did). */
  totals(measure?: string): { all: Totals; affected: Totals } {
    const difference = this.getMeasure(measure);
    const affected = getAffectedPairs(
      this.difference.metricSet.script === "si-report.py" ? this.difference.measures : [difference],
    );
    return { all: getTotals(difference.shared, difference.measure), affected: getTotals(affected, difference.measure) };
  }

  /** The totals of each application, which is the directory that holds a file. */
  byApplication(): Figure {
    return new Figure(createApplicationTable(this.difference));
  }

  /** A histogram of the programs by relative change. */
  plot(measure?: string): Figure {
    return new Figure(createChangeHistogram(this.getMeasure(measure)));
  }

  /** The full output of report.py or si-report.py, with the lists of programs, below any warning. */
  text(options: ReportOptions = {}): string {
    if (this.isEmpty) return `${this.describeEmptyTable()}\n`;
    const merged = { ...this.options, ...options };
    const warning = this.createMiscompileView();
    return `${warning ? `${renderText(warning)}\n\n` : ""}${escapeControls(formatReport(this.computeDifference(merged), merged))}`;
  }

  /** The summary of what changed, ready for a commit message. */
  override toString(): string {
    const failures = createFailuresView(this.failures);
    return `${failures ? `${renderText(failures)}\n\n` : ""}${this.text(getSummaryOptions(this.difference))}`;
  }

  /** One line for each program, with each measure before and after. */
  toCsv(): string {
    return renderCsv(createProgramTable(this.difference));
  }

  /** For `JSON.stringify`: every program before and after, with the failures and miscompiles. */
  toJSON(): ComparisonData {
    const { pairs, lost, gained } = this.difference;
    const getKey = ({ file, stage, variant }: ProgramStatistics): ProgramKey => ({ file, stage, variant });
    const programs = [
      ...pairs.map(({ before, after }) => ({ ...getKey(before), before: before.values, after: after.values })),
      ...lost.map((program) => ({ ...getKey(program), before: program.values, after: null })),
      ...gained.map((program) => ({ ...getKey(program), before: null, after: program.values })),
    ];
    return { programs, failures: this.failures, miscompiles: this.miscompiles.map(({ file }) => file) };
  }

  [VIEW](): View {
    const { provenance } = this;
    return stack(
      provenance && heading(provenance.title),
      this.createMiscompileView(),
      createFailuresView(this.failures),
      this.isEmpty ? paragraph(this.describeEmptyTable(), "warning") : createReportView(this.difference, this.options),
      provenance && !this.isEmpty && hint(formatFootnote(provenance, this.notes, this.difference)),
    );
  }

  private describeEmptyTable(): string {
    const { failures, skipped } = this;
    const reasons = [
      failures.length > 0 && `${formatCount(failures.length, "shader")} failed to compile`,
      skipped.length > 0 &&
        `${formatCount(skipped.length, "stage was", "stages were")} skipped (${skipped[0].message})`,
    ].filter((reason) => reason !== false);
    return escapeControls(`Nothing was measured: ${reasons.join(", and ") || "the input files hold no shaders"}.`);
  }

  private createMiscompileView(): View | undefined {
    const [first, ...others] = this.miscompiles;
    const ruleProblems = this.provenance?.ruleProblems ?? [];
    if (first === undefined) {
      return ruleProblems.length > 0
        ? stack(...ruleProblems.map((message) => paragraph(`WARNING: ${message}`, "warning")))
        : undefined;
    }
    const count = this.miscompiles.length;
    const warning = `WRONG RESULTS: ${formatCount(count, "program was", "programs were")} seen to behave differently, so these numbers do not count.`;
    return stack(
      paragraph(warning, "warning"),
      preformatted(`${first.file}: ${first.counterexample}`, true),
      others.length > 0 &&
        fold(`${others.length} more (.miscompiles)`, preformatted(others.map(({ file }) => file).join("\n"))),
    );
  }

  private computeDifference(options: ReportOptions): RunDifference {
    const programs = this.runs.flatMap((run) => run.programs);
    if (programs.length === 0) return compareRuns(...this.runs, options);
    const { stage } = options;
    // A table of no programs would read as "No changes".
    if (stage && !programs.some((program) => isInStage(program, stage))) {
      throw createUnknownNameError("stage", stage, [...new Set(programs.map((program) => program.stage))]);
    }
    const measures = options.measures?.map((name) => resolveMeasureName(name, Object.keys(programs[0].values)));
    return compareRuns(...this.runs, { ...options, measures });
  }

  private getMeasure(name = this.difference.metricSet.primary): MeasureDifference {
    const found = this.difference.measures.find(({ measure }) => measure === name);
    return found ?? this.computeDifference({ ...this.options, measures: [name] }).measures[0];
  }

  private listChangedRows(verdict: "helped" | "hurt", name: string | undefined): ViewableList<Row> {
    const difference = this.getMeasure(name);
    return this.createRows(difference[verdict].toReversed(), difference.measure);
  }

  private createRows(pairs: readonly Partial<Pair>[], measure = this.difference.metricSet.primary): ViewableList<Row> {
    const rows = pairs.flatMap(({ before, after }) => {
      const program = before ?? after;
      const values = { before: before?.values[measure], after: after?.values[measure] };
      return program ? [new Row({ program, measure, ...values }, this.provenance)] : [];
    });
    const columns = ["#", "program", `${measure} before`, "after", "change"];
    return toViewableList(rows, (items) =>
      items.length === 0
        ? hint("none")
        : table(
            columns,
            items.map((row, index) => [index, ...row.cells]),
          ),
    );
  }
}

/** The table for two saved runs, ours or Mesa's. */
export function report(beforePath: string, afterPath: string, options: ReportOptions = {}): Comparison {
  const [before, after] = [beforePath, afterPath].map((file) => {
    const run = parseSavedRun(decodeText(readFile(file)));
    if ("reason" in run)
      throw new InputError(`cannot read this statistics line: ${run.reason}`, { file, line: run.line });
    if (run.programs.length === 0) throw new InputError("it has no shader-db statistics lines", { file });
    if (run.programs.some(({ family }) => family !== run.programs[0].family)) {
      throw new InputError("it mixes Intel's and AMD's statistics lines", { file });
    }
    return run;
  });
  if (before.programs[0].family !== after.programs[0].family) {
    throw new InputError(`${beforePath} and ${afterPath} cannot be compared: one is Intel's and the other AMD's`);
  }
  return new Comparison([before, after], options);
}

/** Also accepts shader-db's spellings, such as "inst" and "Code Size". */
function resolveMeasureName(name: string, known: readonly string[]): string {
  const normalized = name === "inst" ? "instructions" : name.replace(/[\s_]/g, "").toLowerCase();
  const found = known.find((measure) => measure.toLowerCase() === normalized);
  if (found === undefined) throw createUnknownNameError("measure", name, known);
  return found;
}

function formatFootnote(
  { files, checks, miscompiles }: Provenance,
  omissions: readonly string[],
  { metricSet }: RunDifference,
): string {
  const notes = [`Compiled ${files.recompiled} of ${formatCount(files.total, "file")} for the change.`];
  if (checks.tested > 0 && miscompiles.length === 0) {
    notes.push(
      `Ran the ${formatCount(checks.tested, "program")} that it changed and found no difference (testing, not proof).`,
    );
  }
  notes.push(...omissions);
  for (const [name, { isModeled }] of Object.entries(metricSet.metrics)) {
    if (isModeled) notes.push(`${name[0].toUpperCase()}${name.slice(1)} are modeled.`);
  }
  return notes.join(" ");
}
