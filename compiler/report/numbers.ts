import { createRequire } from "node:module";

export interface Summary {
  readonly min: number;
  readonly max: number;
  readonly mean: number;
  readonly median: number;
}

/** Two decimals as Python prints them: an exact tie goes to the even digit, where `toFixed` rounds it up. */
export function formatTwoDecimals(value: number): string {
  // Only odd multiples of 1/8 lie exactly halfway between two hundredths.
  const isTie = Math.abs((value * 8) % 2) === 1;
  return (isTie ? (2 * Math.round(value * 50)) / 100 : value).toFixed(2);
}

export function formatPercent(fraction: number): string {
  return fraction !== 0 && Math.abs(fraction) < 0.0001 ? "<.01%" : `${formatTwoDecimals(fraction * 100)}%`;
}

export function sum(values: readonly number[]): number {
  return values.reduce((total, value) => total + value, 0);
}

export function summarize(values: readonly number[]): Summary {
  const sorted = values.toSorted((a, b) => a - b);
  const middle = (sorted.length - 1) / 2;
  return {
    min: sorted[0],
    max: sorted[sorted.length - 1],
    mean: sum(values) / values.length,
    median: (sorted[Math.floor(middle)] + sorted[Math.ceil(middle)]) / 2,
  };
}

/** The 95% confidence interval of the mean, by Student's t. */
export function computeConfidenceInterval(values: readonly number[]): readonly [number, number] {
  const distributions: typeof import("jstat").default = createRequire(import.meta.url)("jstat");
  const count = values.length;
  const mean = sum(values) / count;
  const variance = sum(values.map((value) => (value - mean) ** 2)) / (count - 1);
  const margin = Math.sqrt(variance / count) * distributions.studentt.inv(0.975, count - 1);
  return [mean - margin, mean + margin];
}
