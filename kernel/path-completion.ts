import { readdirSync } from "node:fs";
import type { Completions } from "./evaluator/protocol.ts";

/** Completes the last part of `path`, which ends at `cursor`. */
export function completePath(path: string, cursor: number): Completions {
  const directory = path.slice(0, path.lastIndexOf("/") + 1);
  const prefix = path.slice(directory.length);
  const isMatch = (name: string): boolean => name.startsWith(prefix) && (prefix !== "" || !name.startsWith("."));
  return { start: cursor - prefix.length, end: cursor, matches: listDirectory(directory || ".").filter(isMatch) };
}

function listDirectory(directory: string): string[] {
  try {
    return readdirSync(directory, { withFileTypes: true }).map((file) => file.name + (file.isDirectory() ? "/" : ""));
  } catch {
    return [];
  }
}
