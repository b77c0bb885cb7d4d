/** The results of running, testing or checking a corpus. */
import {
  formatCpuTime,
  formatRun,
  getApplication,
  getMetricHeading,
  getReportedMeasures,
  type ProgramStatistics,
} from "../report/index.ts";
import type { Failure } from "../session/errors.ts";
import {
  type Cell,
  escapeControls,
  fold,
  formatCount,
  heading,
  hint,
  paragraph,
  preformatted,
  stack,
  table,
  VIEW,
  type View,
  Viewable,
} from "../view/index.ts";
import type { FileRecord } from "./file-record.ts";

const FAILURES_SHOWN = 3;

export interface Verdict {
  readonly file: string;
  readonly status: "passed" | "failed" | "skipped";
  /** The reason for a failure or skip, or the extent of a passed check. */
  readonly message: string;
  /** For a check: the blocks that ran, of those that are reachable. */
  readonly blocks?: { readonly reached: number; readonly total: number };
}

/** The output for one file, as a command prints it. */
export interface FileOutput {
  readonly file: string;
  readonly text: string;
  readonly failures: readonly Failure[];
  /** The stages that the target has no back end for. */
  readonly skipped?: readonly Failure[];
}

/** The statistics of each stage and variant of a file, under the names that tables list. */
export function listStatistics({ programs }: FileRecord): ProgramStatistics[] {
  return programs.flatMap(({ name, statistics }) => {
    const file = escapeProgramName(name);
    return statistics.map((row) => ({ file, ...row }));
  });
}

/** Escapes a program's name for a run: a line break could forge another line, and parsing trims leading space. */
export function escapeProgramName(name: string): string {
  const escapeCharacter = (character: string): string => `\\u{${character.charCodeAt(0).toString(16)}}`;
  return escapeControls(name)
    .replaceAll("\n", "\\n")
    .replace(/^\s|[\u2028\u2029]/g, escapeCharacter);
}

export function createFailuresView(failures: readonly Failure[]): View | false {
  if (failures.length === 0) return false;
  const listMessages = (subset: readonly Failure[]): View =>
    preformatted(subset.map(({ message }) => message).join("\n"));
  const rest = failures.slice(FAILURES_SHOWN);
  return stack(
    paragraph(`${formatCount(failures.length, "shader")} failed to compile`, "warning"),
    listMessages(failures.slice(0, FAILURES_SHOWN)),
    rest.length > 0 && fold(`${rest.length} more (.failures)`, listMessages(rest)),
  );
}

export function formatSkippedCount(skipped: readonly Failure[]): string {
  return `Left out ${formatCount(skipped.length, "stage")} with no back end.`;
}

/** The statistics of a corpus under one pipeline. */
export class Run extends Viewable {
  private readonly title: string;
  /** One for each stage and variant. */
  readonly programs: readonly ProgramStatistics[];
  readonly failures: readonly Failure[];
  /** The stages that the target has no back end for. */
  readonly skipped: readonly Failure[];
  /** Undefined if any result came from the cache, because the time would not measure the compiler. */
  readonly cpuSeconds: number | undefined;
  private readonly shaderCount: number;

  constructor(
    title: string,
    programs: readonly ProgramStatistics[],
    failures: readonly Failure[],
    skipped: readonly Failure[],
    cpuSeconds: number | undefined,
    shaderCount: number,
  ) {
    super();
    this.title = title;
    this.programs = programs;
    this.failures = failures;
    this.skipped = skipped;
    this.cpuSeconds = cpuSeconds;
    this.shaderCount = shaderCount;
  }

  /** What the statistics do not cover, one sentence each. */
  get notes(): string[] {
    return this.skipped.length > 0 ? [formatSkippedCount(this.skipped)] : [];
  }

  /** The closing line, from which a report takes the CPU time. */
  get footer(): string {
    return this.cpuSeconds === undefined ? "" : `${formatCpuTime(this.cpuSeconds, this.shaderCount)}\n`;
  }

  /** The run as shader-db prints one, for `report` or report.py. */
  override toString(): string {
    return formatRun(this.programs) + this.footer;
  }

  [VIEW](): View {
    const { programs } = this;
    const measures = getReportedMeasures({ programs });
    const totals = new Map<string, number[]>();
    const all = new Array<number>(measures.length + 1).fill(0);
    for (const { file, values } of programs) {
      const sums = totals.get(getApplication(file)) ?? all.map(() => 0);
      totals.set(getApplication(file), sums);
      [1, ...measures.map((name) => values[name] ?? 0)].forEach((value, column) => {
        sums[column] += value;
        all[column] += value;
      });
    }
    const rows = [...totals, ["total", all] as const].map(([name, sums]): Cell[] => [name, ...sums]);
    const columns = ["application", "programs", ...measures.map(getMetricHeading)];
    return stack(
      heading(this.title),
      createFailuresView(this.failures),
      table(columns, rows),
      ...this.notes.map((note) => hint(note)),
    );
  }
}

/** The verdict on each file of a corpus, from a test or a check. */
export class Verdicts extends Viewable {
  readonly passed: number;
  readonly failed: number;
  readonly skipped: number;
  readonly all: readonly Verdict[];

  constructor(all: readonly Verdict[]) {
    super();
    this.all = all;
    const countStatus = (status: Verdict["status"]): number =>
      all.filter((verdict) => verdict.status === status).length;
    this.passed = countStatus("passed");
    this.failed = countStatus("failed");
    this.skipped = countStatus("skipped");
  }

  /** "12 passed, 0 failed, 1 skipped". */
  get summary(): string {
    return `${this.passed} passed, ${this.failed} failed, ${this.skipped} skipped`;
  }

  /** For a check: the number of blocks that ran, and of reachable blocks. */
  get blocks(): { reached: number; total: number } {
    const sumBlocks = (key: "reached" | "total"): number =>
      this.all.reduce((total, { blocks }) => total + (blocks?.[key] ?? 0), 0);
    return { reached: sumBlocks("reached"), total: sumBlocks("total") };
  }

  /** `blocks` as a sentence, or the empty string if no check ran. */
  get coverage(): string {
    const { reached, total } = this.blocks;
    if (total === 0) return "";
    const percent = Math.floor((100 * reached) / total);
    return `The trials reached ${reached} of ${total} blocks (${percent}%). This is testing, not proof.`;
  }

  [VIEW](): View {
    const listMessages = (status: Verdict["status"]): View | false => {
      const selected = this.all.filter((verdict) => verdict.status === status);
      const texts = selected.map(({ file, message }) => (message.startsWith(file) ? message : `${file}: ${message}`));
      return (
        selected.length > 0 && fold(`${selected.length} ${status}`, preformatted(texts.join("\n")), status === "failed")
      );
    };
    return stack(
      listMessages("failed"),
      listMessages("skipped"),
      this.coverage !== "" && hint(this.coverage),
      paragraph(this.summary, this.failed > 0 ? "warning" : undefined),
    );
  }
}
