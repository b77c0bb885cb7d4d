import { readFileSync, statSync } from "node:fs";
import { dirname, isAbsolute, join } from "node:path";
import type { IncludeResolver } from "../frontend/glsl/index.ts";
import { openInput, type ReadOptions } from "../frontend/index.ts";
import { InputError } from "../ir/errors.ts";
import type { Program } from "../ir/shader.ts";

/** Serializable front-end options: GLSL macros and dialect, and SPIR-V specialization constants. */
export type ReadSettings = Pick<ReadOptions, "defines" | "vulkan" | "specialisation">;

export interface ReadSource {
  readonly programs: readonly Program[];
  /** Read errors, for the whole file or for individual programs. */
  readonly failures: readonly { readonly name: string; readonly error: unknown }[];
  readonly hasIncludes: boolean;
  /** The source text that instruction origins refer to. Empty for a binary file. */
  text(): string;
}

/** Reads all programs in a file, collecting errors in `failures`. */
export function readSource(file: string, bytes: Uint8Array, settings?: ReadSettings): ReadSource {
  const programs: Program[] = [];
  const failures: { name: string; error: unknown }[] = [];
  let hasIncludes = false;
  const tryRead = (name: string, read: () => void): void => {
    try {
      read();
    } catch (error) {
      failures.push({ name, error });
    }
  };
  const include: IncludeResolver = (path, from) => {
    hasIncludes = true;
    return resolveInclude(path, from);
  };
  tryRead(file, () => {
    const { entries, warnings } = openInput(file, bytes, { ...settings, include });
    for (const entry of entries) tryRead(entry.name, () => programs.push(entry.read()));
    for (const warning of warnings) failures.push({ name: file, error: new InputError(warning) });
  });
  // Not a getter: V8 allocates literal accessors in the old generation, and this closure would retain every program.
  return { programs, failures, hasIncludes, text: () => (bytes.includes(0) ? "" : decodeText(bytes)) };
}

export function decodeText(bytes: Uint8Array): string {
  return new TextDecoder().decode(bytes);
}

/** Resolves an #include path relative to the including file. */
export const resolveInclude: IncludeResolver = (path, from) => {
  const name = isAbsolute(path) ? path : join(dirname(from), path);
  return statSync(name, { throwIfNoEntry: false })?.isFile()
    ? { name, text: decodeText(readFileSync(name)) }
    : undefined;
};
