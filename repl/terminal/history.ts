import { appendFileSync, existsSync, mkdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import envPaths from "env-paths";

const MAX_ENTRIES = 5000;
const DEFAULT_PATH = join(envPaths("nirlab", { suffix: "" }).data, "history.jsonl");

/**
 * The input history of this and earlier sessions. The file is append-only with one JSON string per line, so that two
 * REPLs can share it and a truncated line loses only that entry.
 */
export class History {
  readonly entries: string[] = [];
  private path: string | undefined = process.env.NIRLAB_HISTORY ?? DEFAULT_PATH;
  private readonly warn: (message: string) => void;

  /** `warn` is called once if the file cannot be used. */
  constructor(warn: (message: string) => void) {
    this.warn = warn;
    this.withFile((path) => {
      const lines = existsSync(path) ? readFileSync(path, "utf8").split("\n") : [];
      this.entries.push(...lines.slice(-MAX_ENTRIES).flatMap(parseEntry));
    });
  }

  add(entry: string): void {
    if (entry === this.entries.at(-1)) return;
    this.entries.push(entry);
    this.withFile((path) => {
      mkdirSync(dirname(path), { recursive: true });
      appendFileSync(path, `\n${JSON.stringify(entry)}`, { mode: 0o600 });
    });
  }

  /** The index of the latest entry before `before` that contains `query`, or -1. */
  search(query: string, before: number): number {
    return this.entries.findLastIndex((entry, index) => index < before && entry.includes(query));
  }

  private withFile(action: (path: string) => void): void {
    try {
      if (this.path) action(this.path);
    } catch (error) {
      this.path = undefined;
      this.warn(`History is not being saved: ${(error as Error).message}`);
    }
  }
}

function parseEntry(line: string): string[] {
  try {
    const entry: unknown = JSON.parse(line);
    return typeof entry === "string" ? [entry] : [];
  } catch {
    return [];
  }
}
