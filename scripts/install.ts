// Installs the dependencies if any is missing or differs from the locked version, so that a new clone needs only Node.
// With --runtime, development dependencies are not checked.
import { spawnSync } from "node:child_process";
import { existsSync, lstatSync, mkdirSync, readFileSync, realpathSync, unlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import manifest from "../package.json" with { type: "json" };

const root = dirname(import.meta.dirname);
const locked = readJson<{ packages: Record<string, { version: string }> }>("package-lock.json")?.packages;
const needed = { ...manifest.dependencies, ...(process.argv.includes("--runtime") ? {} : manifest.devDependencies) };
const missing = Object.keys(needed).filter((name) => !isInstalled(name));

removeTemporaryGlobalLink();
if (missing.length > 0) install();

/**
 * To prepare a git dependency, npm runs `npm install` in a temporary clone. Under `npm install -g` that command inherits
 * the global flag, and replaces the package's destination with a link to the clone, which is deleted afterwards.
 * This restores the empty directory. Nothing else is lost with it, because package.json has `bundleDependencies`:
 * npm extracts such a package before its dependencies, and any other concurrently with them.
 */
function removeTemporaryGlobalLink(): void {
  const { _PACOTE_NO_PREPARE_: gitDependencies, npm_config_global_prefix: prefix } = process.env;
  if (!gitDependencies || !prefix) return;
  const destination = join(prefix, process.platform === "win32" ? "" : "lib", "node_modules", manifest.name);
  if (!existsSync(destination) || !lstatSync(destination).isSymbolicLink()) return;
  if (realpathSync(destination) !== realpathSync(root)) return;
  unlinkSync(destination);
  mkdirSync(destination);
}

function isInstalled(name: string): boolean {
  const version = readJson<{ version: string }>(`node_modules/${name}/package.json`)?.version;
  return version !== undefined && version === (locked?.[`node_modules/${name}`]?.version ?? version);
}

function install(): void {
  if (lstatSync(join(root, "node_modules"), { throwIfNoEntry: false })?.isSymbolicLink()) {
    console.error(`Not installing into the symbolic link node_modules, which lacks the locked ${missing.join(", ")}.`);
    return;
  }
  console.error("Installing dependencies...");
  // A global install runs `prepare` with its own settings in the environment; these flags override them.
  const flags = "--global=false --include=dev --dry-run=false --ignore-scripts --no-audit --no-fund";
  const command = `npm ${locked ? "ci" : "install"} ${flags}`;
  const { status } = spawnSync(command, { cwd: root, shell: true, stdio: ["ignore", process.stderr, "inherit"] });
  if (status !== 0) process.exit(status ?? 1);
}

function readJson<T>(path: string): T | undefined {
  return existsSync(join(root, path)) ? JSON.parse(readFileSync(join(root, path), "utf8")) : undefined;
}
