import { createRequire } from "node:module";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import * as library from "../../../compiler/index.ts";
import type { Cell, CellError, CompiledCell, DisplayOptions, Outcome, Output, RunOutcome } from "../protocol.ts";
import { INTERRUPTED, LAST_RESULT } from "../protocol.ts";
import { formatMessage } from "../source-frame.ts";
import { createDisplayApi, toMimeBundle } from "./display.ts";
import { getHelp } from "./help.ts";
import { importFrom } from "./imports.ts";
import { Scope } from "./scope.ts";
import { CellStacks } from "./stack.ts";

/** The hooks that a compiled cell calls. language/transpile.ts emits the calls by name. */
interface Hooks {
  markDeclared(...names: string[]): void;
  /** Records that the top-level statement or non-first declarator at `position` is starting. */
  markPosition(position: number, isDeclarator?: boolean): void;
  /** Boxes the result, so that a promise is displayed instead of awaited. */
  boxResult(value: unknown): { value: unknown };
  /** Makes an `await` interruptible. `position` is its offset in the cell, if it is at the top level. */
  guardAwait(value: unknown, position?: number): Promise<unknown>;
  guardIteration(values: AnyIterable, position?: number): AsyncIterable<unknown>;
  import(specifier: string): Promise<unknown>;
  getMeta(): { url: string };
  help(topic: number, value?: unknown): object;
}

type AnyIterable = AsyncIterable<unknown> | Iterable<unknown>;
type CellFunction = (hooks: Hooks) => Promise<{ value: unknown } | undefined>;

/** How far a cell has run. */
interface CellProgress {
  readonly declared: string[];
  position: number;
  isDeclarator: boolean;
}

/** Unwinds a cell that called `process.exit`. */
class ExitRequest {}

/** Runs compiled cells, one at a time, with the library preloaded. */
export class Runtime {
  private readonly stacks = new CellStacks();
  private readonly scope: Scope;
  private readonly builtInModules: ReadonlyMap<string, unknown>;
  private displayOptions: DisplayOptions = { medium: "script", color: false, width: 120 };
  private finish: ((outcome: Outcome) => void) | undefined;
  private lastAwait: { readonly cell: Cell; readonly position: number } | undefined;
  private interruptCount = 0;
  private ownsLastResult = true;
  /** The value of the latest cell that had one. */
  lastResult: unknown;
  /** Set if a timer called `process.exit` while no cell was running. */
  pendingExitCode: number | undefined;
  private readonly send: (output: Output) => void;

  constructor(send: (output: Output) => void) {
    this.send = send;
    const tslab = createDisplayApi(send);
    const displayValue = (value: unknown): void =>
      send({ kind: "display", data: toMimeBundle(value, this.displayOptions), update: false });
    this.builtInModules = new Map(Object.entries({ nirlab: library, tslab: { ...tslab, default: tslab } }));
    this.scope = new Scope({
      ...library,
      display: Object.assign(displayValue, tslab.display),
      help: (value?: unknown) => getHelp(undefined, value),
      require: createRequire(join(process.cwd(), "cell")),
    });
    library.onProgress((progress) => send({ kind: "progress", progress }));
  }

  run(cell: Cell, compiled: CompiledCell, displayOptions: DisplayOptions): Promise<RunOutcome> {
    this.displayOptions = displayOptions;
    this.lastAwait = { cell, position: 0 };
    const progress: CellProgress = { declared: [], position: 0, isDeclarator: false };
    return new Promise((resolve) => {
      const finish = (outcome: Outcome): void => {
        if (this.finish === finish) this.finish = undefined;
        const replay = outcome.error && { replayCode: getReplayCode(cell, outcome.error, progress) };
        resolve({ ...outcome, ...replay, declared: progress.declared });
      };
      this.finish = finish;
      // Start the cell on a separate stack, so that terminating it leaves the caller waiting for `finish`.
      Promise.resolve()
        .then(() => this.evaluate(cell, compiled, progress))
        .then(finish, (thrown) => finish({ error: this.stacks.describe(thrown) }));
    });
  }

  /** Ends the running cell and the library's tasks. Pending `await`s never resume. */
  interrupt(): void {
    this.interruptCount++;
    this.finish?.({ error: INTERRUPTED });
    library.interruptTasks();
  }

  /** Fails the running cell, if any, because the promise that it awaits can never settle. */
  failUnsettledAwait(): void {
    if (!this.finish || !this.lastAwait) return;
    const { cell, position } = this.lastAwait;
    const message = "this waits for a promise that can never settle";
    this.finish({ error: { name: "UnsettledAwait", message, traceback: formatMessage(cell, position, message) } });
  }

  /** Replaces `process.exit`, which would end this thread and lose its variables. The host handles the exit code. */
  exit(exitCode: number): never {
    if (this.finish) this.finish({ exitCode });
    else this.pendingExitCode ??= exitCode;
    throw new ExitRequest();
  }

  /** Prints an error that no cell awaits, such as one from a timer. Returns whether anything was printed. */
  reportUncaught(thrown: unknown): boolean {
    if (thrown instanceof ExitRequest || thrown instanceof library.InterruptedError) return false;
    this.send({ kind: "stream", name: "stderr", text: `${this.stacks.describe(thrown).traceback.join("\n")}\n` });
    return true;
  }

  private async evaluate(cell: Cell, compiled: CompiledCell, progress: CellProgress): Promise<Outcome> {
    if (compiled.variables.includes(LAST_RESULT)) this.ownsLastResult = false;
    this.scope.declare([LAST_RESULT, ...compiled.variables]);
    const body = this.scope.evaluate(this.stacks.register(cell, compiled)) as CellFunction;
    const value = (await body(this.createHooks(cell, compiled, progress)))?.value;
    if (cell.isQuery) return { data: toMimeBundle(value, this.displayOptions) };
    if (value === undefined) return {};
    this.lastResult = value;
    if (this.ownsLastResult) {
      this.scope.assign(LAST_RESULT, value);
      progress.declared.push(LAST_RESULT);
    }
    this.send({ kind: "result", data: toMimeBundle(value, this.displayOptions) });
    return {};
  }

  private createHooks(cell: Cell, compiled: CompiledCell, progress: CellProgress): Hooks {
    const url = pathToFileURL(cell.file ?? join(process.cwd(), "cell")).href;
    const recordAwait = (position: number | undefined): void => {
      if (position !== undefined) this.lastAwait = { cell, position };
    };
    const guardAwait: Hooks["guardAwait"] = (value, position) => {
      recordAwait(position);
      const epoch = this.interruptCount;
      return Promise.resolve(value).finally(() => (this.interruptCount === epoch ? undefined : new Promise(() => {})));
    };
    return {
      markDeclared: (...names) => progress.declared.push(...names),
      markPosition: (position, isDeclarator = false) => Object.assign(progress, { position, isDeclarator }),
      boxResult: (value) => ({ value }),
      guardAwait,
      guardIteration: (values, position) => this.iterateInterruptibly(values, () => recordAwait(position)),
      import: async (specifier) => this.builtInModules.get(specifier) ?? importFrom(specifier, url),
      getMeta: () => ({ url }),
      help: (topic, value) => getHelp(compiled.topics[topic], value),
    };
  }

  private async *iterateInterruptibly(values: AnyIterable, onWait: () => void): AsyncIterable<unknown> {
    const epoch = this.interruptCount;
    onWait();
    for await (const value of values) {
      if (this.interruptCount !== epoch) break;
      yield value;
      onWait();
    }
    if (this.interruptCount !== epoch) await new Promise(() => {});
  }
}

/**
 * A cell that threw will throw again on replay, but an interrupted cell might never end, so a rejection is inserted
 * before the interrupted statement. The remaining code is kept for its hoisted declarations. A `throw` would make it
 * unreachable, which changes type checking.
 */
function getReplayCode({ code }: Cell, error: CellError, progress: CellProgress): string | undefined {
  if (error !== INTERRUPTED) return code;
  const { declared, position, isDeclarator } = progress;
  if (position === 0 && declared.length === 0) return undefined;
  const rejection = 'await Promise.reject(new Error("The cell was interrupted here"))';
  return code.slice(0, position) + (isDeclarator ? `{} = ${rejection}, ` : `${rejection};\n`) + code.slice(position);
}
