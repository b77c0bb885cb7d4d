import { globSync, readFileSync } from "node:fs";
import { join, sep } from "node:path";
import { expect, test } from "vitest";
import { ROOT } from "./paths.ts";

/** What each directory or entry point of compiler/, and each host, may import directly. Lower layers come first. */
const ALLOWED_IMPORTS = {
  device: [],
  spirv: [],
  view: [],
  ir: ["view"],
  report: ["view"],
  analysis: ["ir"],
  driver: ["view", "ir"],
  execute: ["device", "ir", "driver"],
  "host.ts": ["view", "ir", "driver"],
  rules: ["ir", "analysis", "driver"],
  passes: ["ir", "analysis", "driver", "rules"],
  backend: ["device", "ir", "report", "analysis", "driver", "passes"],
  cache: ["ir", "driver", "rules", "passes"],
  frontend: ["spirv", "ir", "passes"],
  targets: ["device", "ir", "report", "driver", "passes", "backend"],
  verify: ["device", "view", "ir", "analysis", "driver", "execute", "rules", "passes", "frontend", "targets"],
  session: [
    "view",
    "ir",
    "report",
    "analysis",
    "driver",
    "execute",
    "rules",
    "passes",
    "backend",
    "frontend",
    "targets",
    "verify",
  ],
  corpus: ["view", "ir", "report", "driver", "rules", "passes", "cache", "targets", "verify", "session"],
  "introspection.ts": ["targets", "session"],
  "index.ts": ["view", "ir", "report", "analysis", "driver", "rules", "passes", "session", "corpus"],
  "startup.ts": ["cache", "corpus"],
  kernel: ["host.ts", "introspection.ts", "index.ts", "startup.ts"],
  repl: ["host.ts", "index.ts", "startup.ts", "kernel"],
};

const IO_LAYERS = ["cache", "session", "corpus", "kernel", "repl"];

function getLayer(file) {
  const [top, child] = file.split(sep);
  return top === "compiler" ? child : top;
}

const files = globSync("{compiler,kernel,repl}/**/*.{ts,tsx}", { cwd: ROOT });
const imports = files.flatMap((file) =>
  [...readFileSync(join(ROOT, file), "utf8").matchAll(/(?:from |import[ (])"([^"]+)"/g)].map(([, name]) => ({
    file,
    name,
  })),
);

test("the table has a row for each layer, which names only earlier rows", () => {
  const layers = Object.keys(ALLOWED_IMPORTS);
  expect(new Set(layers)).toEqual(new Set(files.map(getLayer)));
  for (const [index, layer] of layers.entries()) {
    expect(layers.slice(0, index), layer).toEqual(expect.arrayContaining(ALLOWED_IMPORTS[layer]));
  }
});

test("each file imports only its own layer and those in its row", () => {
  const relativeImports = imports.filter(({ name }) => /^\..*\.tsx?$/.test(name));
  const violations = relativeImports.filter(({ file, name }) => {
    const layer = getLayer(file);
    return ![layer, ...ALLOWED_IMPORTS[layer]].includes(getLayer(join(file, "..", name)));
  });
  expect(relativeImports.length).toBeGreaterThan(0);
  expect(violations).toEqual([]);
});

test("only the laboratory and its interfaces touch files, threads or the terminal", () => {
  const ioImports = imports.filter(({ name }) => /^node:(fs|worker_threads|child_process|tty|os)/.test(name));
  expect(ioImports.filter(({ file }) => !IO_LAYERS.includes(getLayer(file)))).toEqual([]);
});
