import { mkdirSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { toFileError } from "../script.ts";
import { KERNEL_SPEC } from "./messages.ts";

/** Registers the kernel for this user, or under a prefix such as a virtual environment. Returns its directory. */
export function installKernel(prefix?: string): string {
  const { name, ...spec } = KERNEL_SPEC;
  const dataDirectory = prefix === undefined ? getUserDataDirectory() : join(prefix, "share", "jupyter");
  const directory = resolve(dataDirectory, "kernels", name);
  const program = createRequire(import.meta.url).resolve("#dist/kernel.js");
  const argv = [process.execPath, program, "{connection_file}"];
  try {
    mkdirSync(directory, { recursive: true });
    writeFileSync(join(directory, "kernel.json"), `${JSON.stringify({ argv, ...spec }, undefined, 2)}\n`);
  } catch (error) {
    throw toFileError(directory, error);
  }
  return directory;
}

/** Jupyter's per-user data directory, computed here so that installation does not need Python. */
function getUserDataDirectory(): string {
  const { JUPYTER_DATA_DIR, APPDATA, XDG_DATA_HOME } = process.env;
  if (JUPYTER_DATA_DIR) return JUPYTER_DATA_DIR;
  if (process.platform === "darwin") return join(homedir(), "Library", "Jupyter");
  if (process.platform === "win32" && APPDATA) return join(APPDATA, "jupyter");
  return join(XDG_DATA_HOME || join(homedir(), ".local", "share"), "jupyter");
}
