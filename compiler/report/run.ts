import { type Family, metricSets } from "./metrics.ts";

/** What was counted in the machine code of one stage in one variant. */
export interface StageStatistics {
  /** The driver's name for the stage: "VS", "FS", "PS". */
  readonly stage: string;
  /** "SIMD8", "vec4", "W64". */
  readonly variant: string;
  readonly family: Family;
  readonly values: Readonly<Record<string, number>>;
  /** The first word of the line's scheduling field, which report.py repeats after each listed program. */
  readonly scheduled?: string;
  /** The fields of the driver's line that are not measures, by their labels in that line. */
  readonly details?: Readonly<Record<string, string | number>>;
}

/** One line of a run. */
export interface ProgramStatistics extends StageStatistics {
  readonly file: string;
}

export interface RunData {
  readonly programs: readonly ProgramStatistics[];
  readonly cpuSeconds?: number;
}

/** Parses the output of shader-db's or nirlab's `run`. Lines of any other kind are ignored. */
export function parseRun(text: string): RunData {
  const programs: ProgramStatistics[] = [];
  let cpuSeconds: number | undefined;
  for (const line of text.split("\n").map((rawLine) => rawLine.trim())) {
    const program = Object.values(metricSets)
      .values()
      .map((set) => set.parseLine(line))
      .find(Boolean);
    if (program) programs.push(program);
    const thread = /^Thread \d+ took ([\d.]+) seconds/.exec(line);
    if (thread) cpuSeconds = (cpuSeconds ?? 0) + Number(thread[1]);
  }
  return { programs, cpuSeconds };
}

/** The driver's shader-db line, without the file name before it. */
export function formatStatistics(statistics: StageStatistics): string {
  return metricSets[statistics.family].formatLine(statistics);
}

export function formatRun(programs: readonly ProgramStatistics[]): string {
  return programs.map((program) => `${program.file} - ${formatStatistics(program)}\n`).join("");
}

/** The closing line of a run, from which report.py takes the CPU time. */
export function formatCpuTime(seconds: number, shaderCount: number): string {
  return `Thread 0 took ${seconds.toFixed(2)} seconds and compiled ${shaderCount} shaders (not including SIMD16)`;
}

/** "water.shader_test FS SIMD8". */
export function getProgramName(program: ProgramStatistics): string {
  return [program.file, program.stage, program.variant].filter(Boolean).join(" ");
}

/** A file's application is the name of its directory. */
export function getApplication(file: string): string {
  return file.split(/[\\/]/).at(-2) ?? ".";
}
