import { randomUUID } from "node:crypto";
import { createRequire, registerHooks, SourceMap } from "node:module";
import { dirname, join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import type { BuildFailure, Plugin } from "esbuild";
import type { PassError } from "../driver/step.ts";
import { InputError } from "../ir/errors.ts";
import { readsExternalState } from "./module-inputs.ts";

/** A user's module with everything that it imports, as one script. */
export interface BundledModule {
  readonly path: string;
  readonly code: string;
  readonly sourceMap: string;
  /** Unique to one load, because equal sources can evaluate differently in another environment. */
  readonly id: string;
  /** True if re-evaluating the module, later or on another thread, may produce different passes. */
  readonly readsExternalState: boolean;
}

const MODULE_SCHEME = "nirlab-module:";

/** The modules loaded on this thread, by the URL that their frames have in a stack trace. */
const loadedModules = new Map<string, BundledModule>();

/** Imports a .ts or .js file, bypassing the module cache. Its imports of "nirlab" resolve to the running library. */
export async function importModule(path: string): Promise<Record<string, unknown>> {
  return evaluateModule(await bundleModule(path));
}

export async function bundleModule(file: string): Promise<BundledModule> {
  const { build, stop } = await import("esbuild");
  const path = resolve(file);
  const url = JSON.stringify(pathToFileURL(path).href);
  const library = getLibraryUrl();
  const resolveLibrary: Plugin = {
    name: "nirlab",
    setup: (bundler) => bundler.onResolve({ filter: /^nirlab$/ }, () => ({ path: library, external: true })),
  };
  const { outputFiles, metafile } = await build({
    entryPoints: [path],
    absWorkingDir: dirname(path),
    outfile: "module.js",
    bundle: true,
    write: false,
    metafile: true,
    format: "esm",
    platform: "node",
    target: "node26",
    sourcemap: "external",
    sourcesContent: false,
    logLevel: "silent",
    define: { "import.meta.url": url },
    // Bundled CommonJS packages still require Node's own modules.
    banner: { js: `const require = process.getBuiltinModule("node:module").createRequire(${url});` },
    plugins: [resolveLibrary],
  })
    .catch((failure: BuildFailure) => {
      throw toInputError(file, failure);
    })
    // Jupyter interrupts the whole process group, and esbuild does not restart a child that was killed.
    .finally(stop);
  const [sourceMap, code] = outputFiles.map((output) => output.text);
  const imports = metafile.outputs["module.js"].imports.map((entry) => entry.path).filter((entry) => entry !== library);
  const isStateful = await readsExternalState(code.slice(code.indexOf("\n")), imports); // Skips the banner line.
  return { path, code, sourceMap, id: randomUUID(), readsExternalState: isStateful };
}

/** Runs `action`, which executes code of `module`, and rethrows errors with their source file and line. */
export async function withModuleErrors<T>(module: BundledModule, action: () => Promise<T>): Promise<T> {
  try {
    return await action();
  } catch (error) {
    const location = getFrameLocations(error).find((frame) => frame.startsWith(MODULE_SCHEME));
    const message = error instanceof Error ? error.message.replace(getLibraryUrl(), "nirlab") : String(error);
    throw new InputError(message, { file: location === undefined ? module.path : mapModuleLocations(location) });
  }
}

/** Each load has a unique URL, so Node always re-evaluates the module. */
export function evaluateModule(module: BundledModule): Promise<Record<string, unknown>> {
  const url = MODULE_SCHEME + module.id;
  loadedModules.set(url, module);
  const hooks = registerHooks({
    resolve: (specifier, context, next) => (specifier === url ? { url, shortCircuit: true } : next(specifier, context)),
    load: (loadedUrl, context, next) =>
      loadedUrl === url ? { format: "module", source: module.code, shortCircuit: true } : next(loadedUrl, context),
  });
  return import(/* @vite-ignore */ url).finally(() => hooks.deregister());
}

/** The innermost stack location of `error` in a user's cell, script or module, such as "cell 3:7:12". */
export function findUserFrame(error: PassError): string | undefined {
  // Frames common to both stacks belong to the caller that started the compile.
  const outerLocations = getFrameLocations(error);
  const root = dirname(createRequire(import.meta.url).resolve("nirlab/package.json"));
  const internalPrefixes = ["node:", pathToFileURL(join(root, "dist")).href, join(root, "compiler")];
  const location = getFrameLocations(error.cause).find(
    (frame) => !outerLocations.includes(frame) && !internalPrefixes.some((prefix) => frame.startsWith(prefix)),
  );
  return location && mapModuleLocations(location);
}

/**
 * Each frame's "file:line:column", innermost first. V8 discards an error's call sites when its stack is first read,
 * which `node:assert` does before it throws, so only the text is always available.
 */
function getFrameLocations(error: unknown): string[] {
  const stack = error instanceof Error ? (error.stack ?? "") : "";
  return [...stack.matchAll(/^\s+at (?:async )?(?:.*? \()?(.+:\d+:\d+)\)?$/gm)].map(([, location]) => location);
}

/** Replaces each bundled-module location in the stack trace `text` with its source location. */
export function mapModuleLocations(text: string): string {
  return text.replace(
    /(nirlab-module:[\w-]+):(\d+):(\d+)/g,
    (location, script: string, line: string, column: string) => {
      const module = loadedModules.get(script);
      const origin = module && new SourceMap(JSON.parse(module.sourceMap)).findOrigin(Number(line), Number(column));
      if (!module || !origin || !("fileName" in origin)) return location;
      return `${resolve(dirname(module.path), origin.fileName)}:${origin.lineNumber}:${origin.columnNumber}`;
    },
  );
}

function getLibraryUrl(): string {
  return pathToFileURL(createRequire(import.meta.url).resolve("#dist/index.js")).href;
}

function toInputError(file: string, failure: BuildFailure): Error {
  const first = failure.errors?.[0];
  if (first === undefined) return failure;
  if (first.location === null) return new InputError("no such module", { file });
  const { line, column, lineText } = first.location;
  const source = resolve(dirname(resolve(file)), first.location.file);
  return new InputError(first.text, { file: source, line, column: column + 1, sourceLine: lineText });
}
