import { existsSync, globSync, mkdirSync, statSync, truncateSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { createTemporaryDirectory, nirlab } from "../nirlab.ts";

const cwd = createTemporaryDirectory();

test("a script with a BOM and CRLF gets its arguments and relative imports, and its timers complete", () => {
  mkdirSync(join(cwd, "sub"));
  writeFileSync(join(cwd, "sub", "twice.ts"), "export const twice = (n: number): number => n * 2;");
  const lines = [
    "\ufeff#!/usr/bin/env nirlab",
    'import { twice } from "./twice.ts";',
    'setTimeout(() => { console.error("late"); process.exitCode = 3 }, 10);',
    "twice(Number(process.argv[3]))",
  ];
  writeFileSync(join(cwd, "sub", "main.ts"), lines.join("\r\n"));
  expect(nirlab(["sub/main.ts", "-n", "21"], { cwd })).toEqual({ status: 3, stdout: "42\n", stderr: "late\n" });
});

test("piped input gives plain output, and an error gives the line of the whole script", () => {
  const { status, stdout, stderr } = nirlab([], { input: "const x = [1]; x\n// %%\nconst x = null;\nx.y\n// %%\n5" });
  expect({ status, stdout }).toEqual({ status: 1, stdout: "[ 1 ]\n" });
  expect(stderr).toMatch(/^TypeError: Cannot read properties of null.*at <stdin>:4:3\n$/s);
});

test("a pass that is defined where it is inserted has its types, and a list has a view's methods", () => {
  const code = `const p = pipeline().after("opt_cse", definePass("p", (shader) => shader.stage === "compute"));
    load("blit.shader_test").fragment.stats(p).toMarkdown().includes("FS SIMD8")`;
  expect(nirlab(["-e", code])).toEqual({ status: 0, stdout: "true\n", stderr: "" });
});

test("wrong usage exits with 2, and a missing file with 1", () => {
  expect(nirlab(["kernl"])).toMatchObject({ status: 2, stderr: 'Unknown command "kernl". Did you mean "kernel"?\n' });
  expect(nirlab(["notebook", "run"]).status).toBe(2);
  expect(nirlab(["gone.ts"], { cwd })).toMatchObject({ status: 1, stderr: "gone.ts: no such file or directory\n" });
});

test.each([
  ["await 1;\nawait new Promise(() => {})", "2:1"],
  ["const f = async () => { await 1; await new Promise(() => {}) };\nconst x = await f()", "2:11"],
  ["async function* g() { yield 1; await new Promise(() => {}) }\nfor await (const x of g()) await x", "2:1"],
  ["await corpus().find(['fneg', 'a']);\n// %%\nawait new Promise(() => {})", "3:1"],
  ["1;\nimport './stuck.ts'", "2:1"],
])("a script fails where it awaits a promise that never settles: %j", (code, location) => {
  writeFileSync(join(cwd, "stuck.ts"), "export const never = await new Promise(() => {});");
  const { status, stderr } = nirlab(["-e", code], { cwd });
  expect(status).toBe(1);
  expect(stderr).toContain(`<eval>:${location}: this waits for a promise that can never settle`);
});

test("a command fails if its module awaits a promise that never settles", () => {
  writeFileSync(join(cwd, "stuck-with.ts"), "export default await new Promise(() => {});");
  const { status, stderr } = nirlab(["run", "--with", "stuck-with.ts", "."], { cwd });
  expect({ status, stderr }).toEqual({ status: 1, stderr: expect.stringContaining("can never settle") });
});

test.runIf(process.platform === "linux")(
  "a directory that cannot be created disables the cache, and fails an install",
  () => {
    const env = { NIRLAB_CACHE: "/proc/nirlab/cache" };
    expect(nirlab(["-e", "(await corpus().run('skl')) && 1"], { env })).toMatchObject({ status: 0, stdout: "1\n" });
    expect(nirlab(["kernel", "install", "--prefix", "/proc/nirlab"])).toMatchObject({
      status: 1,
      stderr: "/proc/nirlab/share/jupyter/kernels/nirlab: no such file or directory\n",
    });
  },
);

test("a timer's process.exit counts even if it fires just as the last cell ends", () => {
  expect(nirlab(["-e", "void setImmediate(() => process.exit(5))"], { cwd }).status).toBe(5);
});

test("cells have Node 26's JavaScript, and a top-level using ends with its cell", () => {
  const code = `using stack = new DisposableStack(); stack.defer(() => console.log("disposed"));
    const doubled = [1, 2].values().map((x) => x * 2).toArray(); new Map<number, number[]>().getOrInsert(0, doubled)
// %%
[stack.disposed, doubled.length]`;
  expect(nirlab(["-e", code])).toEqual({ status: 0, stderr: "", stdout: "disposed\n[ 2, 4 ]\n[ true, 2 ]\n" });
});

test("the compile cache is filled, and cleared once it exceeds its size limit", () => {
  const env = { NIRLAB_CACHE: join(cwd, "cache"), NODE_COMPILE_CACHE: undefined };
  const directory = join(env.NIRLAB_CACHE, "nirlab-compile-cache");
  const staleEntry = join(directory, "stale");
  for (const megabytes of [1, 200]) {
    nirlab(["-e", "1"], { env });
    // Only the type checker's thread loads a module with this much bytecode.
    const sizes = globSync(`${directory}/*/*`).map((path) => statSync(path).size);
    expect(Math.max(...sizes)).toBeGreaterThan(2 << 20);
    writeFileSync(staleEntry, "");
    truncateSync(staleEntry, megabytes << 20);
    utimesSync(directory, 0, 0);
    nirlab(["--version"], { env });
    expect(existsSync(staleEntry)).toBe(megabytes === 1);
  }
});
