// Reads single keystrokes. Ink's input hooks deliver fast typing as one chunk, and stop reading while Ink is unmounted.
import { EventEmitter, once } from "node:events";
import { emitKeypressEvents, type Interface, type Key } from "node:readline";
import { setTimeout as delay } from "node:timers/promises";
import { getChord } from "./editor.ts";

/** A key press, or a whole paste with chord "paste". `text` is the text to insert. */
export interface Keystroke {
  readonly chord: string;
  readonly text: string;
}

const PASTE_START = "\x1b[200~";
const PASTE_END = "\x1b[201~";
const BRACKETED_PASTE_ON = "\x1b[?2004h";
const BRACKETED_PASTE_OFF = "\x1b[?2004l";

export class Keyboard {
  /** Called immediately on Ctrl-C. If it returns true, the key and all queued input are discarded. */
  onInterrupt: () => boolean = () => false;
  private readonly queue: Keystroke[] = [];
  private readonly events = new EventEmitter();
  private pasteBuffer: string | undefined;

  constructor() {
    emitKeypressEvents(process.stdin, { escapeCodeTimeout: 50 } as unknown as Interface);
    process.stdin.on("keypress", (_text, key: Key) => this.receive(key));
    // The terminal has closed.
    process.stdin.on("end", () => process.exit(1));
    process.on("exit", () => process.stdout.write(BRACKETED_PASTE_OFF));
    this.setRawMode(true);
  }

  /** Whether more keys are queued, as during a paste in a terminal without bracketed paste. */
  get isBusy(): boolean {
    return this.queue.length > 0;
  }

  async next(): Promise<Keystroke> {
    while (this.queue.length === 0) await once(this.events, "key");
    return this.queue.splice(0, 1)[0];
  }

  setRawMode(enabled: boolean): void {
    process.stdin.setRawMode(enabled);
    process.stdout.write(enabled ? BRACKETED_PASTE_ON : BRACKETED_PASTE_OFF);
  }

  /** Stops the job, as Ctrl-Z does in a terminal that is not in raw mode, until the shell resumes it. */
  async suspend(): Promise<void> {
    if (process.platform === "win32") return;
    this.setRawMode(false);
    process.kill(0, "SIGTSTP");
    // Signal delivery is asynchronous, so wait until every thread has stopped.
    await delay(100);
    this.setRawMode(true);
  }

  private receive(key: Key): void {
    const { sequence = "" } = key;
    if (sequence === PASTE_START) {
      this.pasteBuffer = "";
    } else if (sequence === PASTE_END) {
      this.push({ chord: "paste", text: (this.pasteBuffer ?? "").replace(/\r\n?/g, "\n") });
      this.pasteBuffer = undefined;
    } else if (this.pasteBuffer !== undefined) {
      this.pasteBuffer += sequence;
    } else if (getChord(key) === "ctrl-c" && this.onInterrupt()) {
      this.queue.length = 0;
    } else {
      this.push({ chord: getChord(key), text: /\p{Cc}/u.test(sequence) ? "" : sequence });
    }
  }

  private push(keystroke: Keystroke): void {
    this.queue.push(keystroke);
    this.events.emit("key");
  }
}
