// The full-screen stepper: a trace's steps on the left, the selected step's diff or IR on the right.
import { Box, Text } from "ink";
import type { ReactElement } from "react";
import sliceAnsi from "slice-ansi";
import type { StepPane, TraceOutline } from "../../kernel/evaluator/protocol.ts";
import { toDisplayText } from "./highlight.ts";
import type { Keystroke } from "./keyboard.ts";
import type { Console } from "./prompt.tsx";

const LIST_WIDTH = 34;
/** On a narrower terminal the list is hidden. */
const MIN_COLUMNS_FOR_LIST = 90;
/** The title, the key help, and the last row, which Ink keeps for the cursor. */
const RESERVED_ROWS = 3;
const PAN_COLUMNS = 16;
const KEY_HELP = "←→ step  ↑↓ scroll  tab diff/IR  a idle  / search  n next  <> pan  q quit";

export async function stepThrough(console: Console, outline: TraceOutline): Promise<void> {
  console.screen.setFullScreen(true);
  try {
    await new Stepper(console, outline).run();
  } finally {
    console.screen.setFullScreen(false);
  }
}

class Stepper {
  private showsIdle: boolean;
  private index: number;
  private pane: StepPane = "diff";
  private lines: readonly string[] = [];
  private scrollY = 0;
  private scrollX = 0;
  private query = "";
  private status = KEY_HELP;
  private readonly console: Console;
  private readonly outline: TraceOutline;

  constructor(console: Console, outline: TraceOutline) {
    this.console = console;
    this.outline = outline;
    this.showsIdle = !outline.steps.some((step) => step.progress);
    this.index = outline.steps.findIndex((step) => step.progress || this.showsIdle);
  }

  async run(): Promise<void> {
    const { evaluator, screen } = this.console;
    for (let loadedKey = ""; ;) {
      // Skip loading while keys are queued, so that key repeat stays responsive.
      if (loadedKey !== `${this.index} ${this.pane}` && !this.console.keyboard.isBusy) {
        loadedKey = `${this.index} ${this.pane}`;
        this.lines = await evaluator.trace.getStepLines(this.index, this.pane, screen.displayOptions);
        this.scrollY = 0;
      }
      const { chord, text } = await this.readKey();
      this.status = KEY_HELP;
      if (["q", "escape", "ctrl-c", "ctrl-d"].includes(chord)) return;
      if (text === "/") await this.readQuery();
      else this.handleKey(text || chord);
    }
  }

  private get height(): number {
    return Math.max(1, this.console.screen.size.rows - RESERVED_ROWS);
  }

  /** The indices of the steps in the list. */
  private get listedIndices(): number[] {
    const { steps } = this.outline;
    return [...steps.keys()].filter((index) => this.showsIdle || steps[index].progress || index === this.index);
  }

  private readKey(): Promise<Keystroke> {
    this.console.screen.draw(({ columns }) => this.render(columns));
    return this.console.keyboard.next();
  }

  private handleKey(key: string): void {
    const { listedIndices: listed, height } = this;
    const position = listed.indexOf(this.index);
    const steps: Record<string, number> = { left: position - 1, h: position - 1, right: position + 1, l: position + 1 };
    const jumps: Record<string, number> = { home: 0, g: 0, end: listed.length - 1, G: listed.length - 1 };
    const scrolls: Record<string, number> = { up: -1, k: -1, down: 1, j: 1, pageup: -height, pagedown: height };
    const scroll = key === " " ? height : (scrolls[key] ?? 0);

    this.index = listed[steps[key] ?? jumps[key]] ?? this.index;
    this.scrollY = Math.max(0, Math.min(this.scrollY + scroll, this.lines.length - height));
    if (key === "<" || key === ">") this.scrollX = Math.max(0, this.scrollX + (key === "<" ? -1 : 1) * PAN_COLUMNS);
    if (key === "tab") this.pane = this.pane === "diff" ? "ir" : "diff";
    if (key === "a") this.showsIdle = !this.showsIdle;
    if (key === "n") this.findNext();
  }

  private async readQuery(): Promise<void> {
    for (this.query = ""; ;) {
      this.status = `/${this.query}`;
      const { chord, text } = await this.readKey();
      this.status = KEY_HELP;
      if (chord === "escape" || chord === "ctrl-c") return;
      if (chord === "return") return this.findNext();
      this.query = chord === "backspace" ? this.query.slice(0, -1) : this.query + text;
    }
  }

  /** Selects the next listed step whose label contains the query, wrapping around at the end. */
  private findNext(): void {
    const matches = this.listedIndices.filter((index) => this.getLabel(index).includes(this.query));
    if (matches.length === 0) this.status = `No listed step matches ${this.query}`;
    this.index = matches.find((index) => index > this.index) ?? matches[0] ?? this.index;
  }

  private getLabel(index: number): string {
    const { group, name } = this.outline.steps[index];
    return toDisplayText(`${group} ${name}`.trim());
  }

  private render(columns: number): ReactElement {
    const { listedIndices: listed, height, scrollY: top, lines } = this;
    const position = listed.indexOf(this.index);
    const firstRow = Math.max(0, Math.min(position - (height >> 1), listed.length - height));
    const range = lines.length > height ? `, lines ${top + 1}-${top + height} of ${lines.length}` : "";
    const title = `${position + 1}/${listed.length} ${this.getLabel(this.index)}: ${this.pane}${range}`;
    const code = lines.slice(top, top + height).map((line) => sliceAnsi(line, this.scrollX, this.scrollX + columns));
    return (
      <Box flexDirection="column" width={columns}>
        <Text bold wrap="truncate">{`${title}  (${toDisplayText(this.outline.title)})`}</Text>
        <Box height={height}>
          {columns >= MIN_COLUMNS_FOR_LIST && (
            <Box flexDirection="column" flexShrink={0} width={LIST_WIDTH} marginRight={1}>
              {listed.slice(firstRow, firstRow + height).map((index) => this.renderRow(index))}
            </Box>
          )}
          <Box flexGrow={1} flexBasis={0} overflow="hidden">
            <Box flexShrink={0}>
              <Text>{code.join("\n")}</Text>
            </Box>
          </Box>
        </Box>
        <Text dimColor wrap="truncate">
          {toDisplayText(this.status)}
        </Text>
      </Box>
    );
  }

  private renderRow(index: number): ReactElement {
    const isSelected = index === this.index;
    return (
      <Text key={index} inverse={isSelected} dimColor={!this.outline.steps[index].progress} wrap="truncate-middle">
        {`${isSelected ? ">" : " "} ${this.getLabel(index)}`}
      </Text>
    );
  }
}
