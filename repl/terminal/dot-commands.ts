// The names, help and completion of dot commands. `Session` executes them.
import { homedir } from "node:os";
import { heading, hint, stack, table, type View } from "../../compiler/host.ts";
import type { Completions } from "../../kernel/evaluator/protocol.ts";
import { completePath } from "../../kernel/path-completion.ts";

export const COMMANDS = {
  ".help": ["[NAME]", "This page, or help(NAME)"],
  ".step": ["[TRACE]", 'Steps through a trace on the full screen: .step s.trace("skl")'],
  ".load": ["FILE", "Runs a .ts or .ipynb file here"],
  ".save": ["FILE", "Saves the cells that ran, as a .ts script or an .ipynb notebook"],
  ".save!": ["FILE", "Like .save, but overwrites an existing file"],
  ".editor": ["", "Reads a cell in which Enter only starts a line"],
  ".exit": ["", "Exits, as Ctrl-D does"],
} as const;

export type CommandName = keyof typeof COMMANDS;

const KEYS = [
  ["Enter", "Runs the cell if it is complete; Alt-Enter always starts a line"],
  ["Tab", "Completes"],
  ["Up, Down, Ctrl-R", "Recall and search the history"],
  ["Ctrl-C", "Stops a cell and keeps the variables"],
];

export function isCommand(text: string): boolean {
  return /^\s*\.(?![\d.])/.test(text);
}

export function createCommandHelp(): View {
  const commands = Object.entries(COMMANDS).map(([name, [argument, summary]]) => [`${name} ${argument}`, summary]);
  return stack(
    heading("Cells are TypeScript, with top-level await and the library preloaded. _ is the last result."),
    table(["command or key", ""], [...commands, ...KEYS], true),
    hint("help() lists the library; help(x) describes anything."),
  );
}

/** Completes a dot command. Returns undefined in the argument of `.help` or `.step`, which is TypeScript. */
export function completeCommand(text: string, cursor: number): Completions | undefined {
  const textBeforeCursor = text.slice(0, cursor);
  if (/^\s*\.(help|step)\s/.test(textBeforeCursor)) return undefined;
  const path = /^\s*\.(?:load|save!?)\s+(.*)$/.exec(textBeforeCursor)?.[1];
  if (path !== undefined) return completePath(expandHome(path), cursor);
  const prefix = textBeforeCursor.trimStart();
  const matches = Object.keys(COMMANDS).filter((name) => name.startsWith(prefix));
  return { start: cursor - prefix.length, end: cursor, matches };
}

export function expandHome(path: string): string {
  return path.replace(/^~(?=\/)/, homedir);
}
