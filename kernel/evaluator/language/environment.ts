// The declarations that every cell is checked against. A new checker is created per cell, at a cost that grows with the
// file count, so JavaScript's declarations are joined into one file and the library's into another.
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { type TS, ts } from "./typescript.ts";

const require = createRequire(import.meta.url);
const root = toPosixPath(dirname(require.resolve("nirlab/package.json")));
const LIBRARY = `${root}/dist/types/bundle.d.ts`;
export const NODE_TYPES = toPosixPath(join(dirname(require.resolve("@types/node/package.json")), "index.d.ts"));
/** JavaScript's declarations. The version without doc comments parses twice as fast, and is used by default. */
export const GLOBALS = "/nirlab/lib.globals.d.ts";
export const DOCUMENTED_GLOBALS = "/nirlab/lib.documented.d.ts";

export const OPTIONS: TS.CompilerOptions = {
  target: ts.ScriptTarget.ESNext,
  noLib: true,
  module: ts.ModuleKind.ESNext,
  moduleResolution: ts.ModuleResolutionKind.Bundler,
  // Interactive code such as `const xs = []` and `(x) => x` must not need annotations.
  strict: false,
  allowImportingTsExtensions: true,
  resolveJsonModule: true,
  skipLibCheck: true,
  noEmit: true,
  types: [],
  paths: { nirlab: [LIBRARY], tslab: [toPosixPath(require.resolve("tslab").replace(/\.js$/, ".d.ts"))] },
};

/** The only lib.*.d.ts file that is a module, and therefore cannot be concatenated with the others. */
export const ITERATOR_HELPERS = getLibPath("es2025.iterator");

/** `console` is declared here since loading @types/node for it would double the start-up time. */
const CELL_GLOBALS = `
interface Console { log(...data: any[]): void; error(...data: any[]): void; warn(...data: any[]): void }
declare var console: Console;
/** Describes a function, object, type or pass from its doc comments. With no argument, lists what is preloaded. */
declare function help(topic?: unknown): object;
/** Shows a value now, as if it were a cell's result. Its methods show HTML, Markdown, SVG or pictures. */
declare const display: ((value: unknown) => void) & import("tslab").Display;
`;

/** The text of `DOCUMENTED_GLOBALS`. */
export function readGlobals(): string {
  const seen = new Set([ITERATOR_HELPERS]);
  const readLib = (lib: string): string => {
    const path = getLibPath(lib);
    if (seen.has(path)) return "";
    seen.add(path);
    const text = readFileSync(path, "utf8");
    const references = [...text.matchAll(/^\/\/\/ <reference lib="(.*)"/gm)];
    return references.map(([, name]) => readLib(name)).join("") + text;
  };
  return CELL_GLOBALS + readLib("esnext");
}

function getLibPath(lib: string): string {
  return toPosixPath(join(ts.getDefaultLibFilePath(OPTIONS), `../lib.${lib}.d.ts`));
}

/** True if the file cannot change during a session, so that its text and resolution can be cached. */
export function isImmutable(path: string): boolean {
  if (path === GLOBALS || path === DOCUMENTED_GLOBALS) return true;
  return path.startsWith(`${dirname(LIBRARY)}/`) || path.includes("/node_modules/");
}

/** TypeScript uses forward slashes on every platform. */
export function toPosixPath(path: string): string {
  return path.replaceAll("\\", "/");
}
