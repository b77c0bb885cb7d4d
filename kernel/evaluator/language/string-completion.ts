// Completion in string arguments. The callee's name selects files, targets, passes or switches.
import { completePath } from "../../path-completion.ts";
import type { Completions } from "../protocol.ts";

/** Matches a call that ends in an unterminated string argument, after any complete string arguments. */
const OPEN_STRING = /(\w+)\(\s*(?:["'][^"'\n]*["']\s*,\s*)*["']([^"'\n]*)$/;

const PATH_CALLEES = ["load", "loadAll", "corpus", "report", "importModule"];
const TARGET_CALLEES = ["pipeline", "stats", "asm", "trace", "pressure", "optimized"];
const PASS_CALLEES = ["run", "why", "after", "before", "replace"];
const SWITCH_CALLEES = ["without", "help"];

export async function completeString(code: string, cursor: number): Promise<Completions | undefined> {
  const [, callee, prefix] = OPEN_STRING.exec(code.slice(Math.max(0, cursor - 500), cursor)) ?? [];
  if (PATH_CALLEES.includes(callee)) return completePath(prefix, cursor);
  if (![...TARGET_CALLEES, ...PASS_CALLEES, ...SWITCH_CALLEES].includes(callee)) return undefined;

  const { getBuiltInPasses, getSwitchNames, TARGET_NAMES } = await import("../pass-names.ts");
  let names: Iterable<string> = TARGET_NAMES;
  if (PASS_CALLEES.includes(callee)) names = getBuiltInPasses().keys();
  if (SWITCH_CALLEES.includes(callee)) names = getSwitchNames();
  const matches = [...names].filter((name) => name.startsWith(prefix)).sort();
  return { start: cursor - prefix.length, end: cursor, matches };
}
