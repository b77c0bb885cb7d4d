import {
  type BarsView,
  type Cell,
  fold,
  formatCount,
  preformatted,
  type Span,
  stack,
  type TableView,
  table,
  type View,
} from "../view/view.ts";
import {
  getAffectedPairs,
  getRelativeChange,
  getTotals,
  getValues,
  isImprovement,
  type MeasureDifference,
  type Pair,
  type ReportOptions,
  type RunDifference,
  type Totals,
} from "./difference.ts";
import { formatPercent } from "./numbers.ts";
import { formatReport } from "./report-text.ts";
import { getApplication, getProgramName } from "./run.ts";

/** The edges of the histogram's buckets, in percent. */
const BUCKET_EDGES = [0, 1, 2, 5, 10, 25];

/** The commit-message summary, then each measure's programs and the totals by application, folded. */
export function createReportView(difference: RunDifference, options: ReportOptions): View {
  const summary = formatReport(difference, { ...options, ...getSummaryOptions(difference) });
  const changed = difference.measures.filter(({ helped, hurt }) => helped.length + hurt.length > 0);
  const listPrograms = (title: string, programs: RunDifference["lost"]): View | false =>
    programs.length > 0 &&
    fold(
      `${title}: ${formatCount(programs.length, "program")} (.${title}())`,
      preformatted(programs.map(getProgramName).join("\n")),
    );
  return stack(
    preformatted(summary, true),
    changed.length > 0 && fold("by application (.byApplication())", createApplicationTable(difference)),
    ...changed.map((measure) =>
      fold(
        `${measure.measure}: ${measure.helped.length} helped, ${measure.hurt.length} hurt (.helped("${measure.measure}"), .hurt(…), .plot(…))`,
        stack(createChangeHistogram(measure), createChangeTable(measure)),
      ),
    ),
    listPrograms("lost", difference.lost),
    listPrograms("gained", difference.gained),
  );
}

/** The options for a commit message: report.py's measures that changed, or both of si-report.py's blocks of totals. */
export function getSummaryOptions({ metricSet }: RunDifference): ReportOptions {
  return { summaryOnly: true, changesOnly: metricSet.script === "report.py" };
}

/** Each application's change in each measure that changed anywhere. */
export function createApplicationTable(difference: RunDifference): TableView {
  const changed = difference.measures.filter(({ helped, hurt }) => helped.length + hurt.length > 0);
  const measures = changed.length > 0 ? changed : difference.measures.slice(0, 1);
  const sharedByMeasure = measures.map(({ shared }) => groupByApplication(shared));
  const affected = groupByApplication(getAffectedPairs(measures));
  const rows = [...groupByApplication(difference.pairs)].map(([application, pairs]): Cell[] => [
    application,
    pairs.length,
    affected.get(application)?.length ?? 0,
    ...measures.flatMap(({ measure }, index) => {
      const totals = getTotals(sharedByMeasure[index].get(application) ?? [], measure);
      return [totals.after, createChangeCell(measure, totals)];
    }),
  ]);
  return table(
    ["application", "programs", "affected", ...measures.flatMap(({ measure }) => [measure, "change"])],
    rows,
  );
}

/** A histogram of the programs by relative change. */
export function createChangeHistogram({ measure, helped, hurt }: MeasureDifference): BarsView {
  const createBuckets = (pairs: readonly Pair[], verdict: string, role: string): BarsView["bars"] => {
    const sizes = pairs.map((pair) => 100 * Math.abs(getRelativeChange(getValues(pair, measure))) || Infinity);
    return BUCKET_EDGES.map((low, index) => {
      const high = BUCKET_EDGES[index + 1] ?? Infinity;
      const range = high === Infinity ? `over ${low}%` : `${low}-${high}%`;
      return { label: `${verdict} ${range}`, value: sizes.filter((size) => size > low && size <= high).length, role };
    });
  };
  const bars = [...createBuckets(helped, "helped", "good").toReversed(), ...createBuckets(hurt, "hurt", "bad")];
  const first = bars.findIndex((bar) => bar.value > 0);
  const last = bars.findLastIndex((bar) => bar.value > 0);
  return { kind: "bars", title: `programs by change in ${measure}`, bars: bars.slice(first, last + 1) };
}

/** One row per program, with every measure before and after. */
export function createProgramTable({ pairs, measures, lost, gained }: RunDifference): TableView {
  const names = measures.map(({ measure }) => measure);
  const sides: Partial<Pair>[] = [
    ...pairs,
    ...lost.map((before) => ({ before })),
    ...gained.map((after) => ({ after })),
  ];
  const rows = sides.map(({ before, after }): Cell[] => {
    const { file = "", stage = "", variant = "" } = before ?? after ?? {};
    return [file, stage, variant, ...names.flatMap((name) => [before?.values[name] ?? "", after?.values[name] ?? ""])];
  });
  return table(["file", "stage", "variant", ...names.flatMap((name) => [`${name} before`, `${name} after`])], rows);
}

/** A percentage, green for better and red for worse; empty for no change. */
export function createChangeCell(measure: string, totals: Totals): readonly Span[] {
  if (totals.before === totals.after) return [];
  const fraction = getRelativeChange(totals);
  const text = totals.before === 0 ? `+${totals.after}` : `${fraction > 0 ? "+" : ""}${formatPercent(fraction)}`;
  return [{ text, role: isImprovement(measure, totals) ? "good" : "bad" }];
}

function createChangeTable({ measure, helped, hurt }: MeasureDifference): TableView {
  const rows = [...hurt.toReversed(), ...helped.toReversed()].map((pair): Cell[] => {
    const values = getValues(pair, measure);
    return [getProgramName(pair.before), values.before, values.after, createChangeCell(measure, values)];
  });
  return table(["program", "before", "after", "change"], rows);
}

function groupByApplication(pairs: readonly Pair[]): Map<string, Pair[]> {
  return Map.groupBy(pairs, ({ before }) => getApplication(before.file));
}
