// The REPL loop: reads a cell or a command, runs it and prints its output.
import { existsSync } from "node:fs";
import { Text } from "ink";
import {
  createUnknownNameError,
  formatCount,
  formatProgress,
  hint,
  InputError,
  paragraph,
  renderText,
  type View,
} from "../../compiler/host.ts";
import type { Evaluator } from "../../kernel/evaluator/evaluator.ts";
import type { Cell, Output } from "../../kernel/evaluator/protocol.ts";
import type { SavedCell } from "../../kernel/notebook/format.ts";
import { getDisplayText } from "../commands/output.ts";
import { COMMANDS, type CommandName, createCommandHelp, expandHome, isCommand } from "./dot-commands.ts";
import { History } from "./history.ts";
import { Keyboard } from "./keyboard.ts";
import { type Console, readCell } from "./prompt.tsx";
import { Screen } from "./screen.tsx";

export class Session implements Console {
  readonly screen = new Screen();
  readonly keyboard = new Keyboard();
  readonly history = new History((message) => this.print(paragraph(message, "warning")));
  /** The cells that took effect, for `.save`. */
  private readonly executedCells: SavedCell[] = [];
  private readonly savedFiles = new Set<string>();
  private cellCount = 0;
  private isRunning = false;
  private wasInterrupted = false;
  private hidesResult = false;
  private exitCode: number | undefined;
  readonly evaluator: Evaluator;

  constructor(evaluator: Evaluator) {
    this.evaluator = evaluator;
    this.keyboard.onInterrupt = () => {
      if (this.isRunning) void evaluator.interrupt();
      return this.isRunning;
    };
  }

  /** Returns the exit code. */
  async run(version: string): Promise<number> {
    this.print(hint(`nirlab ${version}. Try help() or .help`));
    while (this.exitCode === undefined) {
      const text = await readCell(this);
      if (text === undefined) this.exitCode = 0;
      else await this.handleInput(text).catch((error: Error) => this.print(paragraph(error.message, "warning")));
    }
    this.screen.endLine();
    this.screen.detach();
    this.keyboard.setRawMode(false);
    return this.exitCode;
  }

  show(output: Output): void {
    if (output.kind === "stream") this.screen.write(output.text);
    else if (output.kind === "progress") this.showProgress(formatProgress(output.progress));
    else if (output.kind === "display" || !this.hidesResult) this.screen.print(getDisplayText(output.data));
  }

  private async handleInput(text: string): Promise<void> {
    if (text.trim() === "") return;
    this.history.add(text.trimEnd());
    if (!isCommand(text)) {
      await this.execute(this.createCell(text));
      return;
    }
    const [name] = text.trim().split(/\s/, 1);
    if (!(name in COMMANDS)) throw createUnknownNameError("command", name, Object.keys(COMMANDS));
    await this.runCommand(name as CommandName, text.trim().slice(name.length).trim());
  }

  private async runCommand(name: CommandName, argument: string): Promise<void> {
    if (COMMANDS[name][0] === "FILE" && argument === "") throw new Error(`Usage: ${name} FILE`);
    switch (name) {
      case ".help":
        if (argument === "") return this.print(createCommandHelp());
        await this.execute(this.createCell(`help(${/^[a-z]+_/.test(argument) ? JSON.stringify(argument) : argument})`));
        return;
      case ".step":
        return this.stepTrace(argument);
      case ".load":
        return this.load(expandHome(argument));
      case ".save":
      case ".save!":
        return this.save(expandHome(argument), name === ".save!");
      case ".editor":
        return this.handleInput((await readCell(this, true)) ?? "");
      case ".exit":
        this.exitCode = 0;
        return;
    }
  }

  /** Returns whether the cell ran to completion. */
  private async execute(cell: Cell): Promise<boolean> {
    this.isRunning = true;
    this.showProgress("");
    const { error, exitCode, replayCode } = await this.evaluator.execute(cell, this.screen.displayOptions);
    this.isRunning = false;
    this.wasInterrupted = error?.isInterrupt === true;
    this.exitCode = exitCode;
    this.screen.endLine();
    if (error) {
      const [title, ...rest] = error.traceback;
      this.print(paragraph([{ text: title, role: "bad" }]));
      if (rest.length > 0) this.print(paragraph(rest.join("\n")));
    }
    if (replayCode !== undefined) this.executedCells.push({ code: replayCode, mayThrow: true });
    if (error || exitCode !== undefined) return false;
    this.executedCells.push({ code: cell.code });
    return true;
  }

  private async stepTrace(expression: string): Promise<void> {
    this.hidesResult = true;
    const succeeded = expression === "" || (await this.execute(this.createCell(expression)));
    this.hidesResult = false;
    if (!succeeded) return;
    const outline = await this.evaluator.trace.getTraceOutline();
    if (!outline) throw new Error('.step needs a trace, as in .step s.trace("skl")');
    if (outline.steps.length === 0) throw new Error("This trace has no steps");
    const { stepThrough } = await import("./stepper.tsx");
    await stepThrough(this, outline);
  }

  private async load(path: string): Promise<void> {
    const { readCells } = await import("../../kernel/script.ts");
    for (const cell of readCells(path)) {
      const succeeded = await this.execute(cell);
      if (!succeeded && (!cell.mayThrow || this.wasInterrupted || this.exitCode !== undefined)) return;
    }
  }

  private async save(path: string, overwrite: boolean): Promise<void> {
    const { formatCells, writeText } = await import("../../kernel/script.ts");
    if (!overwrite && !this.savedFiles.has(path) && existsSync(path)) {
      throw new InputError("exists already; .save! replaces it", { file: path });
    }
    await writeText(path, formatCells(this.executedCells, path));
    this.savedFiles.add(path);
    this.print(hint(`Saved ${formatCount(this.executedCells.length, "cell")} to ${path}`));
  }

  private createCell(code: string): Cell {
    return { code, name: `cell ${++this.cellCount}` };
  }

  private showProgress(text: string): void {
    if (!this.isRunning) return;
    this.screen.draw(({ columns }) => {
      const line = text || this.screen.partialLine.slice(-columns).split("\r").findLast(Boolean);
      return line && <Text wrap="truncate">{line}</Text>;
    });
  }

  private print(view: View): void {
    this.screen.print(renderText(view, this.screen.displayOptions));
  }
}
