import {
  getAffectedPairs,
  getRelativeChange,
  getTotals,
  getValues,
  type MeasureDifference,
  type Pair,
  type ReportOptions,
  type RunDifference,
  type Totals,
} from "./difference.ts";
import { getMetric } from "./metrics.ts";
import { computeConfidenceInterval, formatPercent, formatTwoDecimals, summarize } from "./numbers.ts";
import { getProgramName } from "./run.ts";

const NAME_WIDTH = 50;

/** The text that shader-db prints for two runs: report.py's for Intel, si-report.py's totals for AMD. */
export function formatReport(difference: RunDifference, options: ReportOptions = {}): string {
  const lists = options.summaryOnly ? [] : formatProgramLists(difference, options);
  const summary =
    difference.metricSet.script === "si-report.py"
      ? formatSiReportSummary(difference, options)
      : formatReportSummary(difference, options);
  return `${[...lists, ...summary].join("\n")}\n`;
}

/** "120 -> 90 (-25.00%)". */
export function formatChange({ before, after }: Totals, style?: ReportOptions["style"]): string {
  if (before === 0 || after === 0) return `${before} -> ${after}`;
  const fraction = after / before - 1;
  return `${before} -> ${after} (${style === "2016" ? `${formatTwoDecimals(fraction * 100)}%` : formatPercent(fraction)})`;
}

function formatProgramLists(difference: RunDifference, { style }: ReportOptions): string[] {
  const groups = difference.measures.flatMap(({ measure, helped, hurt }) => {
    const formatLine = (verdict: string, pair: Pair): string => {
      const name = `${getProgramName(pair.before)}: `.padEnd(NAME_WIDTH);
      const scheduled = pair.after.scheduled && style !== "2016" ? ` (scheduled: ${pair.after.scheduled})` : "";
      const spills = style === undefined ? formatSpillChange(pair, measure) : "";
      return `${measure} ${verdict}:   ${name}${formatChange(getValues(pair, measure), style)}${spills}${scheduled}`;
    };
    return [helped.map((pair) => formatLine("helped", pair)), hurt.map((pair) => formatLine("HURT", pair))];
  });
  groups.push(difference.lost.map((program) => `LOST:   ${getProgramName(program)}`));
  groups.push(difference.gained.map((program) => `GAINED: ${getProgramName(program)}`));
  return groups.flatMap((lines) => (lines.length > 0 ? [...lines, ""] : []));
}

/** Spilling explains most large changes in other measures, so a listed program shows it. */
function formatSpillChange(pair: Pair, measure: string): string {
  const [spills, fills] = [getValues(pair, "spills"), getValues(pair, "fills")];
  const isUnchanged = spills.before === spills.after && fills.before === fills.after;
  if (isUnchanged || measure === "spills" || measure === "fills") return "";
  return ` (spills: ${formatChange(spills)}; fills: ${formatChange(fills)})`;
}

function isChanged({ helped, hurt }: MeasureDifference): boolean {
  return helped.length + hurt.length > 0;
}

function formatReportSummary(difference: RunDifference, options: ReportOptions): string[] {
  const { lost, gained, cpuSeconds } = difference;
  const measures = difference.measures.filter((measure) => !options.changesOnly || isChanged(measure));
  const lines = measures.flatMap((measure) => [...formatMeasureSummary(measure, options), ""]);
  if (!options.changesOnly || lost.length + gained.length > 0) {
    lines.push(`LOST:   ${lost.length}`, `GAINED: ${gained.length}`);
  }
  if (lines.length === 0) lines.push("No changes.");
  if (cpuSeconds && options.style !== "2016") {
    const { before, after } = cpuSeconds;
    const change = before === 0 || after === 0 ? "" : ` (${formatPercent(after / before - 1)})`;
    lines.push("", `Total CPU time (seconds): ${formatSeconds(before)} -> ${formatSeconds(after)}${change}`);
  }
  return lines;
}

/** report.py drops a fraction of less than a hundredth. */
function formatSeconds(seconds: number): string {
  return seconds % 1 < 0.01 ? String(Math.trunc(seconds)) : formatTwoDecimals(seconds);
}

function formatMeasureSummary(difference: MeasureDifference, { style }: ReportOptions): string[] {
  const { measure, shared, helped, hurt } = difference;
  const lines = [
    `total ${measure} in shared programs: ${formatChange(getTotals(shared, measure), style)}`,
    `${measure} in affected programs: ${formatChange(getTotals([...helped, ...hurt], measure), style)}`,
    `helped: ${helped.length}`,
    `HURT: ${hurt.length}`,
  ];
  if (style === "2016" || measure === "spills" || measure === "fills") return lines;

  const isMixed = helped.length > 0 && hurt.length > 0;
  if (helped.length > 2 || isMixed)
    lines.push(...formatDistribution("helped stats (abs) ", "helped stats (rel) ", helped, measure));
  if (hurt.length > 2 || isMixed)
    lines.push(...formatDistribution("HURT stats (abs)   ", "HURT stats (rel)   ", hurt, measure));
  if (helped.length + hurt.length > 3) lines.push(...formatSignificance(difference));
  return lines;
}

function formatDistribution(
  absoluteLabel: string,
  relativeLabel: string,
  pairs: readonly Pair[],
  measure: string,
): string[] {
  const values = pairs.map((pair) => getValues(pair, measure));
  const abs = summarize(values.map(({ before, after }) => Math.abs(after - before)));
  const rel = summarize(values.map((value) => Math.abs(getRelativeChange(value))));
  return [
    `${absoluteLabel}min: ${abs.min} max: ${abs.max} x̄: ${formatTwoDecimals(abs.mean)} x̃: ${Math.trunc(abs.median)}`,
    `${relativeLabel}min: ${formatPercent(rel.min)} max: ${formatPercent(rel.max)} x̄: ${formatPercent(rel.mean)} x̃: ${formatPercent(rel.median)}`,
  ];
}

function formatSignificance({ measure, helped, hurt }: MeasureDifference): string[] {
  const values = [...helped, ...hurt].map((pair) => getValues(pair, measure));
  const absolute = computeConfidenceInterval(values.map(({ before, after }) => after - before));
  const relative = computeConfidenceInterval(values.map(getRelativeChange));
  return [
    `95% mean confidence interval for ${measure} value: ${absolute.map(formatTwoDecimals).join(" ")}`,
    `95% mean confidence interval for ${measure} %-change: ${relative.map(formatPercent).join(" ")}`,
    formatVerdict(measure, absolute, relative),
  ];
}

function formatVerdict(
  measure: string,
  absolute: readonly [number, number],
  relative: readonly [number, number],
): string {
  const includesZero = ([low, high]: readonly [number, number]): boolean => low < 0 && high > 0;
  if (includesZero(absolute)) return "Inconclusive result (value mean confidence interval includes 0).";
  if (includesZero(relative)) return "Inconclusive result (%-change mean confidence interval includes 0).";
  if (absolute[0] < 0 !== relative[0] < 0) {
    return "Inconclusive result (value mean confidence interval and %-change mean confidence interval disagree).";
  }
  return `${measure[0].toUpperCase()}${measure.slice(1)} are ${absolute[0] < 0 ? "helped" : "HURT"}.`;
}

function formatSiReportSummary(difference: RunDifference, options: ReportOptions): string[] {
  const { pairs, lost, gained } = difference;
  const measures = difference.measures.filter((measure) => !options.changesOnly || isChanged(measure));
  const affected = getAffectedPairs(measures);
  const formatTotals = (title: string, members: readonly Pair[]): string[] => [
    title,
    ...measures.map(({ measure }) => {
      const { label = measure, totalLabel = label, unit } = getMetric(measure);
      const totals = getTotals(members, measure);
      const change =
        totals.before === 0 && totals.after > 0 ? "inf" : formatTwoDecimals(100 * getRelativeChange(totals));
      return `${totalLabel}: ${totals.before} -> ${totals.after} (${change} %)${unit ? ` ${unit}` : ""}`;
    }),
  ];
  const files = new Set(pairs.map((pair) => pair.before.file));
  const totals = [...formatTotals("Totals:", pairs), "", ...formatTotals("Totals from affected shaders:", affected)];
  return [
    `${pairs.length} shaders in ${files.size} tests`,
    ...(measures.length > 0 ? totals : ["No changes."]),
    ...(lost.length + gained.length > 0 ? ["", `LOST:   ${lost.length}`, `GAINED: ${gained.length}`] : []),
  ];
}
