import { getMetric, type MetricSet, metricSets } from "./metrics.ts";
import { sum } from "./numbers.ts";
import { getProgramName, type ProgramStatistics, type RunData } from "./run.ts";

export interface ReportOptions {
  /** Leave out the lists of programs (`-s`). */
  readonly summaryOnly?: boolean;
  /** Leave out measures that did not change (`-c`). */
  readonly changesOnly?: boolean;
  /** Only these measures, in this order (`-m`). */
  readonly measures?: readonly string[];
  /** Only this stage, such as "FS" or "FS SIMD16" (`-S`). */
  readonly stage?: string;
  /** Also compare programs whose number of loops changed. */
  readonly ignoreLoops?: boolean;
  /** The layout of that year's report.py. Neither lists a program's change in spills and fills, as the default does. */
  readonly style?: "2016" | "2022";
}

/** One program in both runs. */
export interface Pair {
  readonly before: ProgramStatistics;
  readonly after: ProgramStatistics;
}

export interface Totals {
  readonly before: number;
  readonly after: number;
}

export interface MeasureDifference {
  readonly measure: string;
  /** The pairs that count for this measure. */
  readonly shared: readonly Pair[];
  /** Least changed first, as report.py lists them. */
  readonly helped: readonly Pair[];
  readonly hurt: readonly Pair[];
}

export interface RunDifference {
  readonly metricSet: MetricSet;
  readonly pairs: readonly Pair[];
  readonly measures: readonly MeasureDifference[];
  readonly lost: readonly ProgramStatistics[];
  readonly gained: readonly ProgramStatistics[];
  readonly cpuSeconds?: Totals;
}

const MEASURES_2016 = ["instructions", "cycles", "loops", "spills", "fills"];

/** Pairs the programs of two runs, and classifies them as helped, hurt, lost or gained. */
export function compareRuns(before: RunData, after: RunData, options: ReportOptions = {}): RunDifference {
  const beforePrograms = indexPrograms(before, options.stage);
  const afterPrograms = indexPrograms(after, options.stage);
  const pairs: Pair[] = [];
  for (const [name, program] of beforePrograms) {
    const counterpart = afterPrograms.get(name);
    if (counterpart) pairs.push({ before: program, after: counterpart });
  }
  const hasCpuTime = before.cpuSeconds !== undefined && after.cpuSeconds !== undefined;
  return {
    metricSet: metricSets[(before.programs[0] ?? after.programs[0])?.family ?? "intel"],
    pairs,
    measures: (options.measures ?? getReportedMeasures(before, options)).map((name) =>
      compareMeasure(name, pairs, options),
    ),
    lost: listMissingPrograms(afterPrograms, beforePrograms),
    gained: listMissingPrograms(beforePrograms, afterPrograms),
    cpuSeconds: hasCpuTime ? { before: before.cpuSeconds ?? 0, after: after.cpuSeconds ?? 0 } : undefined,
  };
}

/** The measures that a run's report shows by default. */
export function getReportedMeasures(run: RunData, options: ReportOptions = {}): readonly string[] {
  const first = run.programs[0];
  const reported = first && metricSets[first.family].reported;
  return reported ?? (options.style === "2016" ? MEASURES_2016 : Object.keys(first?.values ?? {}));
}

/** The pairs in which any of these measures changed. */
export function getAffectedPairs(measures: readonly MeasureDifference[]): Pair[] {
  return [...new Set(measures.flatMap(({ helped, hurt }) => [...helped, ...hurt]))];
}

export function getValues(pair: Pair, measure: string): Totals {
  return { before: pair.before.values[measure] ?? 0, after: pair.after.values[measure] ?? 0 };
}

export function getTotals(pairs: readonly Pair[], measure: string): Totals {
  const values = pairs.map((pair) => getValues(pair, measure));
  return { before: sum(values.map((value) => value.before)), after: sum(values.map((value) => value.after)) };
}

/** The change relative to `before`, or 0 if `before` is 0. */
export function getRelativeChange({ before, after }: Totals): number {
  return before === 0 ? 0 : (after - before) / before;
}

export function isImprovement(measure: string, { before, after }: Totals): boolean {
  return getMetric(measure).isHigherBetter ? after > before : after < before;
}

/** report.py keeps a name's last line. si-report.py pairs a file's lines in order, so its duplicates are numbered. */
function indexPrograms(run: RunData, stage: string | undefined): Map<string, ProgramStatistics> {
  const programs = new Map<string, ProgramStatistics>();
  const countByName = new Map<string, number>();
  for (const program of run.programs) {
    if (stage && !isInStage(program, stage)) continue;
    const name = getProgramName(program);
    const repeatCount = countByName.get(name) ?? 0;
    countByName.set(name, repeatCount + 1);
    programs.set(
      metricSets[program.family].script === "si-report.py" && repeatCount > 0 ? `${name} #${repeatCount}` : name,
      program,
    );
  }
  return programs;
}

export function isInStage(program: ProgramStatistics, stage: string): boolean {
  const normalizeStage = (name: string): string => name.toUpperCase().replace(/^PS/, "FS");
  return [program.stage, `${program.stage} ${program.variant}`].map(normalizeStage).includes(normalizeStage(stage));
}

function listMissingPrograms(
  run: Map<string, ProgramStatistics>,
  other: Map<string, ProgramStatistics>,
): ProgramStatistics[] {
  return [...other]
    .filter(([name]) => !run.has(name))
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .map(([, program]) => program);
}

function compareMeasure(measure: string, pairs: readonly Pair[], options: ReportOptions): MeasureDifference {
  // Unrolling trades a loop for instructions, which would read as a regression in every other measure.
  const comparesAll = measure === "loops" || options.ignoreLoops;
  const shared = comparesAll ? pairs : pairs.filter((pair) => pair.before.values.loops === pair.after.values.loops);
  const getMagnitude = (pair: Pair): number => {
    const values = getValues(pair, measure);
    return values.before === 0 ? values.after : Math.abs(getRelativeChange(values));
  };
  const changed = shared.filter((pair) => getMagnitude(pair) !== 0).sort((a, b) => getMagnitude(a) - getMagnitude(b));
  const isHelped = (pair: Pair): boolean => isImprovement(measure, getValues(pair, measure));
  return { measure, shared, helped: changed.filter(isHelped), hurt: changed.filter((pair) => !isHelped(pair)) };
}
