/** The metrics that each vendor's driver reports, and the syntax of its shader-db line. */
import type { ProgramStatistics, StageStatistics } from "./run.ts";

export interface Metric {
  /** The label in the driver's line, and in si-report.py's totals if that differs. The default is the metric's name. */
  readonly label?: string;
  readonly totalLabel?: string;
  readonly unit?: string;
  /** Computed by a model, not counted in the emitted code. */
  readonly isModeled?: boolean;
  readonly isHigherBetter?: boolean;
}

export interface MetricSet {
  /** In the order of the driver's line. */
  readonly metrics: Readonly<Record<string, Metric>>;
  /** The metric of `helped`, `hurt` and `totals` by default. */
  readonly primary: string;
  /** The shader-db script whose table these metrics get. */
  readonly script: "report.py" | "si-report.py";
  /** The metrics in that table, if they are not those of the run's first line. */
  readonly reported?: readonly string[];
  /** The line without the file name before it. */
  formatLine(statistics: StageStatistics): string;
  parseLine(line: string): ProgramStatistics | undefined;
}

const intel: MetricSet = {
  metrics: { instructions: {}, loops: {}, cycles: { isModeled: true }, spills: {}, fills: {}, sends: {} },
  primary: "instructions",
  script: "report.py",
  formatLine: ({ stage, variant, values: { instructions, loops, cycles, spills, fills, sends }, details }) =>
    `${stage} ${variant} shader: ${instructions} inst, ${loops} loops, ${cycles} cycles, ${spills}:${fills} spills:fills, ` +
    `${sends} sends, scheduled with mode ${details?.mode}, Promoted ${details?.Promoted} constants`,
  parseLine(line) {
    const [, file, stage, variant = "", fields = ""] = /^(.+) - (\S+)(?: (\S+))? shader: (.*)$/.exec(line) ?? [];
    const values: Record<string, number> = {};
    for (const [, counts, names] of fields.matchAll(/(?:^|, )([\d:]+) ([a-z:]+)\.?(?=, |$)/g)) {
      for (const [index, name] of names.split(":").entries()) {
        values[name === "inst" ? "instructions" : name] = Number(counts.split(":")[index] ?? 0);
      }
    }
    const scheduled = /, (scheduled) with mode /.exec(fields)?.[1];
    return values.instructions === undefined ? undefined : { file, stage, variant, family: "intel", values, scheduled };
  },
};

const amd: MetricSet = {
  metrics: {
    sgprs: { label: "SGPRS" },
    vgprs: { label: "VGPRS" },
    codeSize: { label: "Code Size", unit: "bytes" },
    lds: { label: "LDS", unit: "blocks" },
    scratchSize: { label: "Scratch", totalLabel: "Scratch size", unit: "dwords per thread" },
    maxWaves: { label: "Max Waves", isHigherBetter: true },
    spilledSgprs: { label: "Spilled SGPRs" },
    spilledVgprs: { label: "Spilled VGPRs" },
    privateVgprs: { label: "PrivMem VGPRs", totalLabel: "Private memory VGPRs" },
  },
  primary: "codeSize",
  script: "si-report.py",
  reported: ["sgprs", "vgprs", "spilledSgprs", "spilledVgprs", "privateVgprs", "scratchSize", "codeSize", "maxWaves"],
  formatLine({ stage, variant, values, details = {} }) {
    const fields = [...AMD_NAMES].map(([label, name]) => `${label}: ${values[name]} `).join("");
    const detailFields = Object.entries(details).map(([label, value]) => `${label}: ${value} `);
    return `Shader Stats: ${fields}${detailFields.join("")}(${stage}, ${variant})`;
  },
  parseLine(line) {
    const match = /^(.+) - Shader Stats: (.*?)(?: \((\w+)(?:, (\w+))?\))?$/.exec(line);
    if (!match) return undefined;
    const [, file, fields, stage = "", variant = ""] = match;
    const values: Record<string, number> = {};
    for (const [, label, count] of fields.matchAll(/([A-Za-z][A-Za-z ]*): (\d+)/g)) {
      const name = AMD_NAMES.get(label);
      if (name) values[name] = Number(count);
    }
    return { file, stage, variant, family: "amd", values };
  },
};

const AMD_NAMES = new Map(Object.entries(amd.metrics).map(([name, { label }]) => [label, name]));

/** By family. A line is parsed by the first set that accepts it. */
export const metricSets = { amd, intel };
export type Family = keyof typeof metricSets;

const allMetrics: Readonly<Record<string, Metric>> = { ...amd.metrics, ...intel.metrics };

/** A saved run may hold a measure that no set defines. It is taken as counted, and lower is better. */
export function getMetric(name: string): Metric {
  return allMetrics[name] ?? {};
}

/** The column heading of a measure. */
export function getMetricHeading(name: string): string {
  return getMetric(name).isModeled ? `${name} (modeled)` : name;
}
