import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { NIRLAB } from "../paths.ts";

const TIMEOUT_MS = 100_000;

let serverCount = 0;

/** The REPL in a tmux server of its own, whose socket and history are in `directory`. */
export class Terminal {
  constructor(directory, { columns = 100, rows = 30, env = {}, command = [process.execPath, NIRLAB] } = {}) {
    this.socket = join(directory, `tmux-${serverCount++}`);
    const variables = Object.entries({ NIRLAB_HISTORY: join(directory, "history"), TERM: "xterm-256color", ...env });
    const assignments = variables.map((pair) => pair.join("="));
    const program = ["env", "-u", "NO_COLOR", "-u", "FORCE_COLOR", ...assignments, ...command];
    const script = '"$@"; echo "exit code $?"; read line';
    this.tmux("new", "-d", "-c", directory, "-x", `${columns}`, "-y", `${rows}`, "sh", "-c", script, "sh", ...program);
  }

  tmux(...args) {
    return execFileSync("tmux", ["-u", "-S", this.socket, "-f", "/dev/null", ...args], { encoding: "utf8" });
  }

  /** Captures the screen. `-e` keeps the colors, and `-S -` adds the scrollback. */
  captureScreen(...flags) {
    return this.tmux("capture-pane", "-p", ...flags).trimEnd();
  }

  press(...keys) {
    this.tmux("send-keys", ...keys);
  }

  type(text) {
    // tmux treats a trailing semicolon as a command separator.
    this.press("-l", "--", text.replace(/;$/, "\\;"));
  }

  paste(text) {
    this.tmux("set-buffer", "--", text.replace(/;$/, "\\;"));
    this.tmux("paste-buffer", "-p");
  }

  /** Waits until the screen matches. */
  async waitFor(pattern, intervalMs = 50) {
    for (const deadline = Date.now() + TIMEOUT_MS; ; await delay(intervalMs)) {
      const screen = this.captureScreen();
      if (typeof pattern === "string" ? screen.includes(pattern) : pattern.test(screen)) return;
      if (Date.now() > deadline) throw new Error(`The screen never showed ${pattern}:\n${screen}`);
    }
  }

  /** Enters a cell on an empty screen, waits for the next prompt, and returns the output. */
  async run(code) {
    await this.clear();
    this.paste(code);
    this.press("Enter");
    await this.waitFor(/.\nnirlab>$/);
    const lines = this.captureScreen("-J", "-S", "-").split("\n").slice(0, -1);
    return lines
      .slice(lines.findLastIndex((line) => /^(nirlab| {3}\.\.\.)>/.test(line)) + 1)
      .map((line) => line.trimEnd())
      .join("\n");
  }

  async clear() {
    await this.waitFor(/nirlab>$/);
    this.press("C-l");
    await this.waitFor(/^nirlab>$/);
    this.tmux("clear-history");
  }

  close() {
    this.tmux("kill-server");
  }
}
