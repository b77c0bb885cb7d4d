import type { Evaluator } from "../../kernel/evaluator/evaluator.ts";
import { completeCommand, isCommand } from "./dot-commands.ts";
import * as editor from "./editor.ts";
import { createBuffer, EMPTY, type InputBuffer } from "./editor.ts";
import type { History } from "./history.ts";
import type { Keyboard, Keystroke } from "./keyboard.ts";
import { type Footer, formatEcho, PromptView } from "./prompt-view.tsx";
import type { Screen } from "./screen.tsx";

export interface Console {
  readonly screen: Screen;
  readonly keyboard: Keyboard;
  readonly history: History;
  readonly evaluator: Evaluator;
}

const HINT_DELAY_MS = 120;
const EDITOR_NOTE: Footer = { kind: "note", text: "Editor mode: Ctrl-D runs the cell, Ctrl-C drops it" };

/** Reads one cell, or returns undefined to exit. In editor mode, Enter only inserts a newline. */
export function readCell(console: Console, editorMode = false): Promise<string | undefined> {
  return new Prompt(console, editorMode).read();
}

class Prompt {
  private buffer = EMPTY;
  private footer: Footer | undefined;
  /** The index of the displayed history entry, or `entries.length` for new input, which `savedInput` preserves. */
  private historyIndex: number;
  private savedInput = EMPTY;
  /** The buffer just after Enter auto-indented a new line. */
  private autoIndented: InputBuffer | undefined;
  private killBuffer = "";
  private hintTimer: NodeJS.Timeout | undefined;
  /** A key that ended a search or completion, and has yet to be processed. */
  private pendingKey: Keystroke | undefined;
  private isReading = true;
  private readonly console: Console;
  private readonly editorMode: boolean;

  constructor(console: Console, editorMode: boolean) {
    this.console = console;
    this.editorMode = editorMode;
    this.historyIndex = console.history.entries.length;
  }

  async read(): Promise<string | undefined> {
    const { screen } = this.console;
    for (let previousChord = ""; ;) {
      const key = await this.readKey();
      const { text } = this.buffer;
      if (key.chord === "ctrl-c") {
        if (text === "" && previousChord === "ctrl-c") return this.finish(undefined);
        if (text !== "" || this.editorMode) return this.finish("");
        this.footer = { kind: "note", text: "Ctrl-C again or Ctrl-D leaves" };
      } else if (key.chord === "ctrl-d" && (this.editorMode || text === "")) {
        return this.finish(this.editorMode ? text : undefined);
      } else if (key.chord === "return" && !(await this.needsMoreInput())) {
        return this.finish(text);
      } else if (key.chord === "ctrl-l") {
        screen.clear();
      } else if (key.chord === "ctrl-z") {
        screen.detach();
        await this.console.keyboard.suspend();
      } else {
        await this.handleKey(key);
        this.updateHint();
      }
      previousChord = key.chord;
    }
  }

  private async readKey(): Promise<Keystroke> {
    this.draw();
    const key = this.pendingKey ?? (await this.console.keyboard.next());
    this.pendingKey = undefined;
    return key;
  }

  private finish(result: string | undefined): string | undefined {
    const { screen } = this.console;
    this.isReading = false;
    clearTimeout(this.hintTimer);
    screen.draw(() => undefined);
    screen.print(formatEcho(this.buffer.text, screen.color));
    return result;
  }

  private async needsMoreInput(): Promise<boolean> {
    const { text } = this.buffer;
    if (this.editorMode) return true;
    // Three blank lines submit a cell that cannot be completed, which shows its error.
    if (text.trim() === "" || isCommand(text) || /(\n *){3}$/.test(text)) return false;
    return this.console.evaluator.language.isUnfinished(text);
  }

  private async handleKey({ chord, text }: Keystroke): Promise<void> {
    const { buffer } = this;
    const edited = editor.applyKey(buffer, chord);
    if (edited) {
      this.buffer = edited.buffer;
      this.killBuffer = edited.killed || this.killBuffer;
    } else if (chord === "return" || chord === "meta-return") {
      // Queued input is a paste, which has its own indentation.
      this.buffer = this.console.keyboard.isBusy ? editor.insert(buffer, "\n") : editor.breakLine(buffer);
      this.autoIndented = this.buffer;
    } else if (chord === "up" || chord === "ctrl-p") {
      this.buffer = editor.moveVertically(buffer, -1) ?? this.recallHistory(this.historyIndex - 1);
    } else if (chord === "down" || chord === "ctrl-n") {
      this.buffer = editor.moveVertically(buffer, 1) ?? this.recallHistory(this.historyIndex + 1);
    } else if (chord === "tab") {
      if (buffer.text !== "" && editor.isAtIndentation(buffer)) this.buffer = editor.insert(buffer, editor.INDENT);
      else await this.complete();
    } else if (chord === "ctrl-r") {
      await this.searchHistory();
    } else if (chord === "ctrl-y") {
      this.buffer = editor.insert(buffer, this.killBuffer);
    } else if (text !== "") {
      this.buffer = buffer === this.autoIndented ? editor.startLine(buffer, text) : editor.insert(buffer, text);
    }
  }

  private recallHistory(index: number): InputBuffer {
    const { entries } = this.console.history;
    if (index < 0 || index > entries.length) return this.buffer;
    if (this.historyIndex === entries.length) this.savedInput = this.buffer;
    this.historyIndex = index;
    return index === entries.length ? this.savedInput : createBuffer(entries[index]);
  }

  /** Inserts the common prefix of the matches and lists them. Each further Tab selects the next match. */
  private async complete(): Promise<void> {
    const { buffer } = this;
    const commandMatches = isCommand(buffer.text) ? completeCommand(buffer.text, buffer.cursor) : undefined;
    const code = buffer.text.replace(/^\s*\.[a-z]+/, (command) => " ".repeat(command.length));
    const { start, end, matches } =
      commandMatches ?? (await this.console.evaluator.language.complete(code, buffer.cursor));
    if (matches.length === 0) return;
    this.buffer = editor.replace(buffer, start, end, matches.reduce(getCommonPrefix));
    for (let selected = -1; matches.length > 1;) {
      this.footer = { kind: "choices", matches, selected };
      const key = await this.readKey();
      if (key.chord !== "tab") {
        this.pendingKey = key;
        return;
      }
      selected = (selected + 1) % matches.length;
      this.buffer = editor.replace(buffer, start, end, matches[selected]);
    }
  }

  /** Reverse history search. Ctrl-R again finds an older match, and Ctrl-G cancels. */
  private async searchHistory(): Promise<void> {
    const { history } = this.console;
    const { historyIndex } = this;
    for (let query = "", failed = false; ;) {
      this.footer = { kind: "note", text: `${failed ? "no match for" : "search history"}: ${query}` };
      const key = await this.readKey();
      if (key.chord === "ctrl-g" || key.chord === "ctrl-c") {
        this.buffer = this.recallHistory(historyIndex);
        return;
      }
      if (key.text === "" && key.chord !== "ctrl-r" && key.chord !== "backspace") {
        this.pendingKey = key;
        return;
      }
      query = key.chord === "backspace" ? [...query].slice(0, -1).join("") : query + key.text;
      const matchIndex = history.search(query, key.chord === "ctrl-r" ? this.historyIndex : history.entries.length);
      failed = matchIndex < 0;
      if (!failed) this.buffer = this.recallHistory(matchIndex);
    }
  }

  /** The current signature hint stays until the next arrives, to avoid flicker. */
  private updateHint(): void {
    const { buffer } = this;
    const isInCall = buffer.text.slice(0, buffer.cursor).includes("(") && !isCommand(buffer.text);
    if (!isInCall || this.footer?.kind !== "signature") this.footer = undefined;
    clearTimeout(this.hintTimer);
    if (!isInCall) return;
    this.hintTimer = setTimeout(async () => {
      const hint = await this.console.evaluator.language
        .getSignature(buffer.text, buffer.cursor)
        .catch(() => undefined);
      if (!this.isReading || this.buffer !== buffer || (this.footer && this.footer.kind !== "signature")) return;
      this.footer = hint && { kind: "signature", hint };
      this.draw();
    }, HINT_DELAY_MS);
  }

  private draw(): void {
    const { screen } = this.console;
    const footer = this.footer ?? (this.editorMode ? EDITOR_NOTE : undefined);
    screen.draw((size) => <PromptView buffer={this.buffer} footer={footer} color={screen.color} {...size} />);
  }
}

function getCommonPrefix(first: string, second: string): string {
  let length = 0;
  while (length < first.length && first[length] === second[length]) length++;
  return first.slice(0, length);
}
