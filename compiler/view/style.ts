import type { Cell, TableView } from "./view.ts";
import { toPlainText } from "./view.ts";

/** Each color as a terminal SGR code, and as the CSS hue that is mixed with the page's text color. */
export const COLORS = {
  red: { sgr: 31, css: "#f0362f" },
  green: { sgr: 32, css: "#16a34a" },
  yellow: { sgr: 33, css: "#d98200" },
  blue: { sgr: 34, css: "#2f81f7" },
  magenta: { sgr: 35, css: "#b150e8" },
  cyan: { sgr: 36, css: "#0aa2b5" },
  gray: { sgr: 90, css: "#8a8a8a" },
} as const;

type Color = keyof typeof COLORS;

const ROLES_BY_COLOR: Record<Color, string[]> = {
  red: ["bad"],
  green: ["variable", "string", "good"],
  yellow: ["block", "label", "number", "constant"],
  blue: ["op"],
  magenta: ["keyword"],
  cyan: ["value", "register"],
  gray: ["type", "comment"],
};
const ROLE_COLORS = new Map<string | undefined, Color>(
  Object.entries(ROLES_BY_COLOR).flatMap(([color, roles]) => roles.map((role) => [role, color as Color] as const)),
);

/** Returns undefined for a role that is shown as plain text. */
export function getColor(role: string | undefined): Color | undefined {
  return ROLE_COLORS.get(role);
}

// Fast paths: almost no span matches these, and testing is much faster than replacing.
const NON_ASCII = /[^ -~]/;
const NEEDS_ESCAPING = /[^ -~]|[&<>"'$]/;
const UNPRINTABLE = /(?![\t\n])[\p{Cc}\p{Bidi_Control}]/gu;

/** Escapes control characters, so that text from a shader or a file cannot inject terminal sequences. */
export function escapeControls(text: string): string {
  if (!NON_ASCII.test(text)) return text;
  return text.replace(UNPRINTABLE, (character) => `\\u{${character.charCodeAt(0).toString(16)}}`);
}

export function escapeHtml(text: string): string {
  if (!NEEDS_ESCAPING.test(text)) return text;
  return escapeControls(text).replace(/[&<>"'$]/g, (character) => `&#${character.charCodeAt(0)};`);
}

/** Whether each column contains only numbers, and is therefore right-aligned. */
export function findNumericColumns(view: TableView): boolean[] {
  const isQuantity = (cell: Cell | undefined): boolean => /^([-+<]*[\d.]+ ?(%|ms)?)?$/.test(toPlainText(cell ?? ""));
  return view.columns.map((_, column) => view.rows.every((row) => isQuantity(row[column])));
}

/** Downsamples `values` to at most `count` buckets, keeping the maximum of each so that peaks are preserved. */
export function downsample(values: readonly number[], count: number): number[] {
  const result = new Array<number>(Math.min(count, values.length)).fill(0);
  values.forEach((value, index) => {
    const bucket = Math.floor((index * result.length) / values.length);
    result[bucket] = Math.max(result[bucket], value);
  });
  return result;
}

export function getMaximum(values: readonly number[]): number {
  return values.reduce((best, value) => Math.max(best, value), 0);
}
