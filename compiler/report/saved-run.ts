/** Parses a run as users save it: copied from a terminal or a web page, or truncated. */
import { stripVTControlCharacters } from "node:util";
import { metricSets } from "./metrics.ts";
import { type ProgramStatistics, parseRun, type RunData } from "./run.ts";

/** A line with statistics that cannot be parsed. */
export interface UnreadableLine {
  /** 1-based. */
  readonly line: number;
  readonly reason: string;
}

const STATISTICS_START = /shader ?: ?\d[\d,.' ]*[a-z]|Shader Stats/gi;
const STATISTICS_FIELD = /\d (inst|loops|cycles|sends),|spills:fills|[SV]GPRS: |Max Waves: /;

/** Every line that holds statistics is either in the run, or is returned as the first unreadable line. */
export function parseSavedRun(text: string): RunData | UnreadableLine {
  const lines = text.split(/\r\n?|\n/).map(normalizeLine);
  const programs = new Map<number, ProgramStatistics>();
  let cpuSeconds: number | undefined;
  for (const [index, line] of lines.entries()) {
    const parsed = parseRun(line);
    if (parsed.cpuSeconds !== undefined) cpuSeconds = (cpuSeconds ?? 0) + parsed.cpuSeconds;
    const reason = findSyntaxError(line, parsed.programs[0]);
    if (reason !== undefined) return { line: index + 1, reason };
    if (parsed.programs.length > 0) programs.set(index + 1, parsed.programs[0]);
  }
  return findIncompleteLine(programs) ?? { programs: [...programs.values()], cpuSeconds };
}

/** Removes color codes and invisible characters. A file's name keeps its own spaces if the separator is intact. */
function normalizeLine(rawLine: string): string {
  const line = stripVTControlCharacters(rawLine).replace(/(?!\t)[\p{Cc}\u200b\u2060\ufeff]/gu, "");
  const nameLength = Math.max(0, line.lastIndexOf(" - "));
  return line.slice(0, nameLength).trimEnd() + line.slice(nameLength).replace(/\s+/g, " ");
}

function findSyntaxError(line: string, program: ProgramStatistics | undefined): string | undefined {
  const startCount = line.match(STATISTICS_START)?.length ?? 0;
  if (startCount > 1) return "it holds the statistics of more than one program";
  if (program === undefined) {
    if (startCount === 0 && !STATISTICS_FIELD.test(line)) return undefined;
    return 'expected "FILE - STAGE shader: N inst, ..." or "FILE - Shader Stats: SGPRS: N ..."';
  }
  const { primary } = metricSets[program.family];
  if (program.values[primary] === undefined) return `it has no value for ${primary}`;
  const [number] = /\d+[,.' ]\d{3}\b/.exec(line.slice(line.lastIndexOf(" - "))) ?? [];
  return number && `expected an integer without separators, but got "${number}"`;
}

/** A measure that is absent would count as 0. Intel's vec4 and scalar back ends may print different measures. */
function findIncompleteLine(programs: ReadonlyMap<number, ProgramStatistics>): UnreadableLine | undefined {
  const getGroup = ({ family, variant }: ProgramStatistics): string => `${family} ${variant === "vec4"}`;
  const expected = new Map<string, string[]>();
  for (const program of programs.values()) {
    const measures = Object.keys(program.values);
    if (measures.length > (expected.get(getGroup(program))?.length ?? 0)) expected.set(getGroup(program), measures);
  }
  for (const [line, program] of programs) {
    const missing = expected.get(getGroup(program))?.filter((measure) => program.values[measure] === undefined);
    if (missing?.length) return { line, reason: `it has no value for ${missing.join(", ")}, unlike other lines` };
  }
  return undefined;
}
