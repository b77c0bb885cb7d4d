import { isAbsolute } from "node:path";
import { fileURLToPath } from "node:url";
import { importModule } from "../../../compiler/index.ts";

/** Imports `specifier` relative to the URL `parent`. The user's files are reloaded so that edits take effect. */
export async function importFrom(specifier: string, parent: string): Promise<unknown> {
  if (isAbsolute(specifier)) return importModule(specifier);
  if (/^(\.\.?\/|file:)/.test(specifier)) return importModule(fileURLToPath(new URL(specifier, parent)));
  return import(import.meta.resolve(specifier, parent));
}
