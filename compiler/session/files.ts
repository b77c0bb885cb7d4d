/** Finding and reading shader files. */
import { type Dirent, existsSync, readdirSync, readFileSync, realpathSync, statSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join, sep } from "node:path";
import { getSystemErrorMap } from "node:util";
import { isShaderFile } from "../frontend/index.ts";
import { inputLimits } from "../frontend/limits.ts";
import { InputError } from "../ir/errors.ts";

/** The directory of the shaders bundled with nirlab. */
export function getBundledDirectory(): string {
  return join(dirname(createRequire(import.meta.url).resolve("nirlab/package.json")), "notebooks", "shaders");
}

export function readFile(file: string, path = file): Buffer {
  return withFileError(file, () => {
    const stats = statSync(path);
    if (stats.isDirectory()) throw new InputError("expected a file, but this is a directory", { file });
    if (stats.size <= inputLimits.fileSize) return rejectWideEncoding(readFileSync(path), file);
    throw new InputError(`the file is larger than ${inputLimits.fileSize >> 20} MB`, { file });
  });
}

/** Windows PowerShell's `>` writes UTF-16. No binary format that nirlab reads starts with these bytes. */
function rejectWideEncoding(bytes: Buffer, file: string): Buffer {
  const leadingBytes = bytes.toString("hex", 0, 4);
  if (!/^(fffe|feff|0000feff|((?!00)..00){2}|(00(?!00)..){2})/.test(leadingBytes)) return bytes;
  const encoding = leadingBytes === "fffe0000" || leadingBytes === "0000feff" ? "UTF-32" : "UTF-16";
  throw new InputError(`the file is encoded as ${encoding}: save it as UTF-8`, { file });
}

/** A file to read, or a directory that yielded no files, with the error. */
export interface FoundFile {
  readonly file: string;
  readonly error?: unknown;
}

/** Lists the shader files under directory `path` recursively, sorted by name. Any other path is returned as is. */
export function findShaderFiles(path: string): FoundFile[] {
  if (!isDirectory(path)) return [{ file: path }];
  const found = walkDirectory(path, []);
  if (found.length > 0) return found;
  return [{ file: path, error: new InputError("this directory contains no shader files", { file: path }) }];
}

/** Also false for an inaccessible path; reading it reports the error. */
function isDirectory(path: string): boolean {
  return existsSync(path) && statSync(path).isDirectory();
}

/** Follows symbolic links. `ancestors` holds real paths, to detect cycles. */
function walkDirectory(directory: string, ancestors: readonly string[]): FoundFile[] {
  let entries: Dirent[];
  try {
    entries = withFileError(directory, () => readdirSync(directory, { withFileTypes: true }));
  } catch (error) {
    return [{ file: directory, error }];
  }
  const realPath = realpathSync(directory);
  if (ancestors.includes(realPath)) return [];
  const prefix = directory.endsWith(sep) ? directory : directory + sep;
  return entries
    .filter((entry) => !entry.name.startsWith("."))
    .sort((a, b) => (a.name < b.name ? -1 : 1))
    .flatMap((entry) => {
      const path = prefix + entry.name;
      if (entry.isSymbolicLink() ? isDirectory(path) : entry.isDirectory())
        return walkDirectory(path, [...ancestors, realPath]);
      return isShaderFile(entry.name) ? [{ file: path }] : [];
    });
}

function withFileError<T>(file: string, action: () => T): T {
  try {
    return action();
  } catch (error) {
    const reason = getSystemErrorMap().get((error as NodeJS.ErrnoException).errno ?? 0)?.[1];
    throw reason === undefined ? error : new InputError(reason, { file });
  }
}
