// Rebuilds dist/ if a source changed: the library, the command line, the workers and the library's declarations.
import { execFile } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync, globSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { basename, dirname, join, posix } from "node:path";
import { promisify } from "node:util";
import { build } from "esbuild";
import writeFileAtomic from "write-file-atomic";

const root = dirname(import.meta.dirname);
const dist = join(root, "dist");
const typesDirectory = join(dist, "types");
const stampPath = join(dist, "sources.sha256");

const sources = globSync("{compiler,kernel,repl,scripts}/**/*.{ts,tsx}", { cwd: root }).sort();
const sourceHash = hashTexts([...sources, "tsconfig.json", "package.json"].map((path) => readText(join(root, path))));
if (!existsSync(stampPath) || readText(stampPath) !== sourceHash) {
  rmSync(stampPath, { force: true });
  await Promise.all([bundleEntryPoints(), emitDeclarations()]);
  writeFileSync(stampPath, sourceHash);
}

/** All entry points share their chunks, so that a thread holds one copy of the compiler. */
async function bundleEntryPoints(): Promise<void> {
  const workers = sources.filter((path) => /-(worker|process)\.ts$/.test(path));
  const { outputFiles } = await build({
    absWorkingDir: root,
    entryPoints: [
      { in: "compiler/index.ts", out: "index" },
      { in: "repl/main.ts", out: "nirlab" },
      { in: "kernel/jupyter/main.ts", out: "kernel" },
      ...workers.map((path) => ({ in: path, out: basename(path, ".ts") })),
    ],
    outdir: dist,
    bundle: true,
    splitting: true,
    format: "esm",
    platform: "node",
    target: "node26",
    packages: "external",
    sourcemap: "linked",
    sourcesContent: false,
    logLevel: "warning",
    write: false,
  }).catch(() => process.exit(1));

  const files = new Map(outputFiles.map((file) => [basename(file.path), file.text]));
  files.set("build.json", `${JSON.stringify({ hash: hashTexts([...files.values()]) })}\n`);
  mkdirSync(dist, { recursive: true });
  for (const [name, text] of files) {
    // Atomic, because a running process may load a chunk meanwhile.
    writeFileAtomic.sync(join(dist, name), text, { mode: text.startsWith("#!") ? 0o755 : 0o644, fsync: false });
  }
  for (const name of globSync("*.{js,map}", { cwd: dist })) {
    if (!files.has(name)) rmSync(join(dist, name), { force: true });
  }
}

async function emitDeclarations(): Promise<void> {
  rmSync(typesDirectory, { recursive: true, force: true });
  // node_modules/.bin/tsc may belong to another of the installed TypeScript versions.
  const tsc = join(dirname(createRequire(import.meta.url).resolve("typescript/package.json")), "bin", "tsc");
  const project = join(root, "scripts", "tsconfig.types.json");
  await promisify(execFile)(process.execPath, [tsc, "-p", project]).catch((error: { stdout: string }) => {
    console.error(error.stdout || error);
    process.exit(1);
  });
  writeFileSync(join(typesDirectory, "bundle.d.ts"), bundleDeclarations());
}

/** Joins the declarations into one file of ambient modules, against which a cell is checked several times faster. */
function bundleDeclarations(): string {
  const getModuleName = (path: string): string => (path === "index.ts" ? "nirlab" : `nirlab/${path.slice(0, -3)}`);
  // The set grows during iteration, to every file that the public names reach.
  const paths = new Set(["index.ts"]);
  let bundle = "";
  for (const path of paths) {
    const text = readText(join(typesDirectory, path.replace(/\.ts$/, ".d.ts"))).replace(/^(export )?declare /gm, "$1");
    const body = text.replace(/(?<=from |import\()"(\.[^"]*\.ts)"/g, (_match, specifier: string) => {
      const imported = posix.join(path, "..", specifier);
      paths.add(imported);
      return `"${getModuleName(imported)}"`;
    });
    bundle += `declare module "${getModuleName(path)}" {\n${body}}\n`;
  }
  return bundle;
}

function hashTexts(texts: readonly string[]): string {
  return createHash("sha256").update(texts.join("\0")).digest("hex");
}

function readText(path: string): string {
  return readFileSync(path, "utf8");
}
