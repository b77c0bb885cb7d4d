// Maps stack traces and errors back to the cells' TypeScript source.
import { SourceMap } from "node:module";
import { inspect } from "node:util";
import { escapeControls } from "../../../compiler/host.ts";
import { mapModuleLocations } from "../../../compiler/introspection.ts";
import type { Cell, CellError, CompiledCell } from "../protocol.ts";
import { formatSourceFrame } from "../source-frame.ts";

interface Script {
  readonly cell: Cell;
  readonly map: SourceMap;
}

interface Frame {
  /** The formatted stack trace line. */
  readonly text: string;
  readonly script: string;
  /** Set for a cell's frame. The line and column count from 0. */
  readonly origin?: Parameters<typeof formatSourceFrame>;
}

/** The directory of the built files, used to tell library frames from user frames. */
const LIBRARY_DIRECTORY = new URL(".", import.meta.url).href;
const NATIVE_ERRORS = [TypeError, RangeError, ReferenceError];
const MAX_FRAMES_SHOWN = 10;

export class CellStacks {
  private readonly scripts = new Map<string, Script>();
  private readonly frames = new WeakMap<Error, Frame[]>();

  /**
   * Rewrites stacks at creation, so that the library also sees cell lines when it reports an error in a user's pass.
   */
  constructor() {
    Error.stackTraceLimit = 40;
    Error.prepareStackTrace = (error, sites) => {
      const frames = sites.map((site) => this.resolveFrame(site));
      this.frames.set(error, frames);
      return [Error.prototype.toString.call(error), ...frames.map(({ text }) => text)].join("\n");
    };
  }

  /** Returns the cell's JavaScript with a unique sourceURL, which maps its frames back to the cell. */
  register(cell: Cell, compiled: CompiledCell): string {
    const name = `nirlab-cell-${this.scripts.size}`;
    this.scripts.set(name, { cell, map: new SourceMap(JSON.parse(compiled.sourceMap)) });
    return `${compiled.javascript}\n//# sourceURL=${name}`;
  }

  /** Formats an error as its message, the cell's source line and the user's frames. */
  describe(thrown: unknown): CellError {
    if (!(thrown instanceof Error)) {
      const message = escapeControls(inspect(thrown));
      return { name: "Uncaught", message, traceback: [`Uncaught ${message}`] };
    }
    // V8 calls `prepareStackTrace` when `stack` is first read.
    const allFrames = (thrown.stack && this.frames.get(thrown)) || [];
    const frames = allFrames.filter(({ script }) => !script.startsWith("node:"));
    const userFrames = frames.filter(({ script }) => !script.startsWith(LIBRARY_DIRECTORY));
    const origin = userFrames.find((frame) => frame.origin)?.origin;
    // Library frames are shown only for native errors, which indicate a bug. Deliberate errors have a full message.
    const isNativeError = NATIVE_ERRORS.some((errorClass) => thrown.constructor === errorClass);
    const libraryFrames = isNativeError ? frames.slice(0, Math.min(3, Math.max(0, frames.indexOf(userFrames[0])))) : [];
    const shownFrames = userFrames.length === 0 && isNativeError ? frames : [...libraryFrames, ...userFrames];
    const message = escapeControls(thrown.message);
    const traceback = [
      ...`${thrown.name}: ${message}`.split("\n"),
      ...(origin ? formatSourceFrame(...origin) : []),
      ...shownFrames.slice(0, MAX_FRAMES_SHOWN).map(({ text }) => escapeControls(mapModuleLocations(text))),
    ];
    return { name: thrown.name, message, traceback };
  }

  private resolveFrame(site: NodeJS.CallSite): Frame {
    const script = site.getScriptNameOrSourceURL() ?? "";
    const { cell, map } = this.scripts.get(script) ?? {};
    const [line, column] = [site.getLineNumber() ?? 0, site.getColumnNumber() ?? 0];
    // Line 1 is the wrapper function's header.
    const entry = map?.findEntry(line - 2, column - 1);
    if (!cell || !entry) return { text: `    at ${site}`, script };
    const origin: Frame["origin"] =
      "originalLine" in entry ? [cell.code, entry.originalLine, entry.originalColumn] : undefined;
    const location = origin ? `${cell.name}:${origin[1] + 1}:${origin[2] + 1}` : cell.name;
    // V8 calls a cell's anonymous functions "eval".
    const isAnonymous = site.getFunctionName() === "eval";
    const text = isAnonymous ? location : String(site).replace(`${script}:${line}:${column}`, () => location);
    return { text: `    at ${text}`, script, origin };
  }
}
