import { type Instance, render, useStdout } from "ink";
import type { ReactElement, ReactNode } from "react";
import type { DisplayOptions } from "../../kernel/evaluator/protocol.ts";

/** Renders the live region for a terminal of the given size. */
export type Renderer = (size: { readonly columns: number; readonly rows: number }) => ReactNode;

/** A longer unterminated line is flushed, so that output without newlines cannot exhaust the host's memory. */
const MAX_PARTIAL_LINE_LENGTH = 1 << 20;
const CLEAR = "\x1b[2J\x1b[H";
/** Without `interactive`, Ink draws nothing live if `CI` is set, even on a terminal. */
const INK_OPTIONS = { interactive: true, exitOnCtrlC: false, patchConsole: false, maxFps: 1000 };

/** The terminal: a live region that Ink redraws, below printed text that scrolls normally. */
export class Screen {
  readonly color = process.stdout.hasColors();
  private ink: Instance | undefined;
  private renderer: Renderer = () => undefined;
  private writeAbove: (text: string) => void = () => {};
  private pendingText = "";
  private partialLength = 0;
  private scheduled = false;
  private isFullScreen = false;

  constructor() {
    process.stdout.on("resize", () => this.scheduleRedraw());
  }

  get displayOptions(): DisplayOptions {
    return { medium: "terminal", color: this.color, width: this.size.columns };
  }

  /** A terminal that does not know its size reports 0. */
  get size(): Parameters<Renderer>[0] {
    return { columns: process.stdout.columns || 80, rows: process.stdout.rows || 24 };
  }

  /** The unterminated last line of output, which the live region shows. */
  get partialLine(): string {
    return this.pendingText.slice(this.pendingText.lastIndexOf("\n") + 1);
  }

  draw(renderer: Renderer): void {
    this.renderer = renderer;
    this.scheduleRedraw();
  }

  write(text: string): void {
    this.pendingText += text;
    const newlineIndex = text.lastIndexOf("\n");
    this.partialLength = newlineIndex < 0 ? this.partialLength + text.length : text.length - newlineIndex - 1;
    if (this.partialLength > MAX_PARTIAL_LINE_LENGTH) this.write("\n");
    this.scheduleRedraw();
  }

  /** Prints whole lines, starting on a new line. */
  print(text: string): void {
    this.endLine();
    this.write(`${text}\n`);
  }

  endLine(): void {
    if (this.partialLine !== "") this.write("\n");
  }

  clear(): void {
    this.detach();
    process.stdout.write(CLEAR);
    this.scheduleRedraw();
  }

  /** Output is buffered while full-screen mode is on. */
  setFullScreen(enabled: boolean): void {
    this.detach();
    this.renderer = () => undefined;
    this.isFullScreen = enabled;
  }

  /** Flushes buffered output and removes the live region until the next draw. */
  detach(): void {
    const { renderer } = this;
    this.renderer = () => undefined;
    this.flush();
    this.ink?.clear();
    this.ink?.unmount();
    this.ink = undefined;
    this.renderer = renderer;
    this.scheduled = false;
  }

  /** Coalesces a burst of keys or output into one redraw. */
  private scheduleRedraw(): void {
    if (this.scheduled) return;
    this.scheduled = true;
    setImmediate(() => this.scheduled && this.flush());
  }

  private flush(): void {
    this.scheduled = false;
    const frame = <this.Frame>{this.renderer(this.size)}</this.Frame>;
    if (this.ink) this.ink.rerender(frame);
    else this.ink = render(frame, { ...INK_OPTIONS, alternateScreen: this.isFullScreen });

    const end = this.pendingText.lastIndexOf("\n") + 1;
    if (end === 0 || this.isFullScreen) return;
    this.writeAbove(this.pendingText.slice(0, end));
    this.pendingText = this.pendingText.slice(end);
  }

  private readonly Frame = ({ children }: { children: ReactNode }): ReactElement => {
    this.writeAbove = useStdout().write;
    return <>{children}</>;
  };
}
