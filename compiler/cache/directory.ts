import { mkdirSync, readdirSync, rmSync, statSync, utimesSync } from "node:fs";
import Module, { createRequire } from "node:module";
import { join, resolve } from "node:path";

const MAX_COMPILE_CACHE_BYTES = 128 << 20;
const SIZE_CHECK_INTERVAL_MS = 10 * 60_000;

/** `NIRLAB_CACHE`, or the platform's cache directory. */
export function getCacheDirectory(): string {
  const envPaths: typeof import("env-paths") = createRequire(import.meta.url)("env-paths");
  return process.env.NIRLAB_CACHE || envPaths.default("nirlab", { suffix: "" }).cache;
}

/** Caches the bytecode of the modules that this thread, and the threads and processes that it starts, load from now on. */
export function enableCompileCache(): void {
  const directory = resolve(getCacheDirectory(), "nirlab-compile-cache");
  try {
    mkdirSync(directory, { recursive: true });
    limitCompileCache(directory);
  } catch {
    // Without a cache, the start is only slower.
    return;
  }
  Module.enableCompileCache(directory);
  process.env.NODE_COMPILE_CACHE ??= directory;
}

/** Node never evicts an entry, and each build has new file names. The directory's mtime records the last check. */
function limitCompileCache(directory: string): void {
  if (Date.now() - statSync(directory).mtimeMs < SIZE_CHECK_INTERVAL_MS) return;
  const paths = readdirSync(directory, { recursive: true, encoding: "utf8" }).map((name) => join(directory, name));
  if (paths.reduce((bytes, path) => bytes + statSync(path).size, 0) > MAX_COMPILE_CACHE_BYTES) {
    rmSync(directory, { recursive: true });
  } else {
    utimesSync(directory, new Date(), new Date());
  }
}
