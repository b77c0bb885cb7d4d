import { spawnSync } from "node:child_process";

/** One line of a table of any other shape, by the headings of its columns. */
export type Entry = Readonly<Record<string, string>>;

/** One line of the table against peers. Times are in seconds. */
export interface Row {
  readonly work: string;
  readonly ours: number;
  readonly peer: string;
  readonly theirs: number;
  /** The target upper bound of `ours / theirs`. */
  readonly goal: number;
}

export interface Timing {
  readonly wall: number;
  /** User and system time of the process and its children. */
  readonly cpu: number;
  readonly stdout: string;
  readonly stderr: string;
}

/** Runs a command, which must succeed unless `mayFail` is set. */
export function timeCommand(command: readonly string[], { mayFail = false, ...options } = {}): Timing {
  const script = '"$@"; status=$?; times >&3; exit $status';
  const start = performance.now();
  const { status, output } = spawnSync("sh", ["-c", script, "sh", ...command], {
    encoding: "utf8",
    maxBuffer: 1 << 30,
    stdio: ["ignore", "pipe", "pipe", "pipe"],
    ...options,
  });
  const wall = (performance.now() - start) / 1000;
  const [, stdout, stderr, times] = output.map(String);
  if (status !== 0 && !mayFail)
    throw new Error(`${command.join(" ")} exited with ${status}:\n${stderr.slice(0, 2000)}`);
  const children = [...times.split("\n")[1].matchAll(/(\d+)m([\d.]+)s/g)];
  const cpu = children.reduce((sum, [, minutes, seconds]) => sum + 60 * Number(minutes) + Number(seconds), 0);
  return { wall, cpu, stdout, stderr };
}

export function formatSeconds(seconds: number): string {
  return seconds < 1 ? `${Math.round(seconds * 1000)} ms` : `${seconds.toFixed(1)} s`;
}

export function formatVerdict(value: number, goal: number, unit = ""): string {
  return `${Number(goal.toFixed(2))}${unit}, ${value <= goal ? "met" : "missed"}`;
}

export function median(values: readonly number[]): number {
  return values.toSorted((a, b) => a - b)[values.length >> 1];
}

/** The median of each of the figures that a round gives. */
export function measureMedians(rounds: number, round: () => number[]): number[] {
  const figures = Array.from({ length: rounds }, round);
  return figures[0].map((_, index) => median(figures.map((row) => row[index])));
}

/** The medians of two interleaved measurements, so that drift affects both equally. */
export async function measureInterleaved(
  ours: () => number | Promise<number>,
  theirs: () => number | Promise<number>,
): Promise<{ ours: number; theirs: number }> {
  const pairs: number[][] = [];
  for (let round = 0; round < 7; round++) pairs.push([await ours(), await theirs()]);
  return { ours: median(pairs.map(([first]) => first)), theirs: median(pairs.map(([, second]) => second)) };
}
