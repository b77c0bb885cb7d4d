import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, describe, expect, test, vi } from "vitest";
import { renderText } from "../../compiler/view/index.ts";
import { Evaluator } from "../../kernel/evaluator/evaluator.ts";

const directory = mkdtempSync(join(tmpdir(), "nirlab-"));
let outputs = [];
let cellCount = 0;
const evaluator = new Evaluator({ onOutput: (output) => outputs.push(output) });

afterAll(async () => {
  await evaluator.close();
  rmSync(directory, { recursive: true });
});

async function run(code, file = undefined) {
  outputs = [];
  const displayOptions = { medium: "notebook", color: false, width: 100 };
  const outcome = await evaluator.execute({ code, name: `cell ${++cellCount}`, file }, displayOptions);
  return { ...outcome, data: outputs.find(({ kind }) => kind === "result")?.data };
}

async function evaluate(code, file = undefined) {
  const { error, data } = await run(code, file);
  expect(error?.traceback).toBeUndefined();
  return data?.["text/plain"];
}

const getPrinted = () => outputs.map((output) => output.text ?? "").join("");

describe("variables", () => {
  test("shorthand properties read an earlier cell, and leading braces parse as an object if possible", async () => {
    await evaluate("const x = 1");
    expect(await evaluate("({x})")).toBe("{ x: 1 }");
    expect(await evaluate("{q: 1}")).toBe("{ q: 1 }");
    expect(await evaluate("{ const inner = 2; console.log(inner) }")).toBeUndefined();
    expect(getPrinted()).toBe("2\n");
  });

  test("a function sees a later cell's assignment and redefinition", async () => {
    await evaluate("let n = 1; const k = 10; function sum() { return n + k }");
    await evaluate("n = 2");
    expect(await evaluate("const k = 20; sum()")).toBe("22");
  });

  test("a cell that throws keeps the declarations that it reached, and only those", async () => {
    await evaluate("const late = 'old'");
    await run("const early = 1; JSON.parse('{'); const late = 2, never = 3");
    expect(await evaluate("[early, late.toUpperCase()]")).toBe("[ 1, 'OLD' ]");
    expect((await run("never")).error.name).toBe("CompileError");
  });

  test("every kind of declaration carries over", async () => {
    await evaluate(`
      export const { a, b: [c = 3, , ...d], ...rest } = { a: 1, b: [undefined, 0, 4], e: 5 };
      const hoisted = twice(2);
      function twice(v: number) { return v * 2 }
      class Point { static origin = new Point(0); constructor(public at: number) {} }
      enum Color { Red, Green }
      interface Named { name: string }
    `);
    const code = "const p: Point = Point.origin, m: Named = { name: 'm' }; [a, c, d, rest, hoisted, p.at, Color[1]]";
    expect(await evaluate(code)).toBe("[ 1, 3, [ 4 ], { e: 5 }, 4, 0, 'Green' ]");
  });

  test("variables are plain bindings in the library's own realm, not a proxy's or a new context's", async () => {
    expect(await evaluate("let total = 0; for (let i = 0; i < 2e7; i++) total += i & 1; total")).toBe("10000000");
    expect(await evaluate("['total' in globalThis, new InterruptedError() instanceof Error]")).toBe("[ false, true ]");
  });

  test("a cell may shadow a preloaded name or a global, for cells only", async () => {
    await evaluate("const before = () => typeof renderHtml");
    expect(await evaluate("const renderHtml = 1, Set = 2; [renderHtml + Set, before()]")).toBe("[ 3, 'function' ]");
    expect(await evaluate("typeof globalThis.Set")).toBe("'function'");
  });

  test("_ is the last result, with its type", async () => {
    await evaluate("'abc'");
    await evaluate("const silent = 0");
    expect(await evaluate("_.length")).toBe("3");
    expect((await run("_.length")).error.message).toContain("does not exist on type 'number'");
  });

  test("top-level await and for await", async () => {
    await evaluate("async function* numbers() { yield 1; yield await Promise.resolve(2) }");
    expect(await evaluate("const got = []; for await (const v of numbers()) got.push(v); got")).toBe("[ 1, 2 ]");
  });
});

describe("errors", () => {
  test("a type error reports its location, and the cell does not run", async () => {
    const { error } = await run("console.log('ran')\nconst bad: number = 'a'");
    expect(error.traceback).toEqual([
      `cell ${cellCount}:2:7: error TS2322: Type 'string' is not assignable to type 'number'.`,
      "  2 | const bad: number = 'a'",
      "    |       ^^^",
    ]);
    expect(getPrinted()).toBe("");
  });

  test("a constant of an earlier cell cannot be assigned to", async () => {
    await evaluate("const fixed = 1");
    expect((await run("fixed = 2")).error.message).toBe("Cannot assign to 'fixed' because it is a constant.");
  });

  test("a stack trace has the cells' source lines", async () => {
    await evaluate("interface Gone {\n}\n\nfunction fail() {\n  throw new Error('no');\n}");
    expect((await run("\nfail()")).error.traceback).toEqual([
      "Error: no",
      "  5 |   throw new Error('no');",
      "    |         ^",
      `    at fail (cell ${cellCount - 1}:5:9)`,
      `    at cell ${cellCount}:2:1`,
    ]);
  });

  test("process.exit and a timer's error preserve the variables", async () => {
    expect((await run("const alive = 1; process.exit(3)")).exitCode).toBe(3);
    await evaluate("setTimeout(() => { throw new Error('late') }); Promise.reject(new Error('unheard')); 0");
    await vi.waitFor(() => expect(getPrinted()).toMatch(/unheard.*late/s));
    expect(await evaluate("alive")).toBe("1");
  });
});

describe("interrupt", () => {
  const tick = "await new Promise((resolve) => setTimeout(resolve, 1))";
  test.each([
    ["a loop", "for (;;) {}"],
    ["a loop after an await", `${tick}; for (;;) {}`],
    ["a loop that catches", "for (;;) try { for (;;) {} } catch {}"],
    ["a loop in a timer", "await new Promise(() => setTimeout(() => { for (;;) {} }))"],
    ["a loop in an immediate", "await new Promise(() => setImmediate(() => { for (;;) {} }))"],
    ["endless microtasks", "for (;;) await 0"],
    ["endless printing", "for (;;) console.log('more')"],
    ["a regular expression", "/(a+)+$/.test('a'.repeat(60) + '!')"],
    ["a promise that never settles", "await new Promise(() => {})"],
    ["a loop that waits", `for (;;) { ${tick}; spins++ }`],
    ["for await", `for await (const _v of Array(1e6).fill(0)) { ${tick}; spins++ }`],
  ])("stops %s and keeps the variables", async (_name, hang) => {
    const running = run(`let spins = 0; const kept = ${cellCount}; console.log('started'); ${hang}`);
    await vi.waitFor(() => expect(getPrinted()).toContain("started"), 30_000);
    await evaluator.interrupt();
    expect((await running).error.name).toBe("Interrupted");
    expect(await evaluate(`const seen = spins; ${tick}; ${tick}; [kept, spins - seen]`)).toBe(
      `[ ${cellCount - 2}, 0 ]`,
    );
  });
});

describe("imports", () => {
  const script = join(directory, "script.ts");

  test("nirlab is the preloaded library, in a directory where it is not installed", async () => {
    expect(await evaluate("import * as lab from 'nirlab'; lab.viewOf === viewOf", script)).toBe("true");
  });

  test("packages come from the cell's directory", async () => {
    const packageDirectory = join(directory, "node_modules", "only-esm");
    mkdirSync(packageDirectory, { recursive: true });
    writeFileSync(join(packageDirectory, "package.json"), '{ "type": "module", "exports": { "import": "./main.js" } }');
    writeFileSync(join(packageDirectory, "main.js"), "export default 6; export const seven = 7;");
    await evaluate("import six, { seven as other } from 'only-esm'; import { sep } from 'node:path'", script);
    expect(await evaluate("six * other + sep.length")).toBe("43");
  });

  test("tslab's display shows, and updates in place", async () => {
    await evaluate("import * as tslab from 'tslab'; const d = tslab.newDisplay(); d.html('<b>1</b>'); d.text('2')");
    expect(outputs).toMatchObject([
      { data: { "text/html": "<b>1</b>" }, update: false },
      { data: { "text/plain": "2" }, update: true, id: outputs[0].id },
    ]);
  });
});

describe("language services", () => {
  test("completion follows types, earlier cells and strings", async () => {
    await evaluate("const gpu = { lanes: 8, launch(mode: 'fast' | 'far' | 'slow') {} }");
    const complete = (code) => evaluator.language.complete(code, code.length);
    expect(await complete("gpu.la")).toEqual({ start: 4, end: 6, matches: ["lanes", "launch"] });
    expect((await complete("gp")).matches).toEqual(["gpu"]);
    expect((await complete("renderMark")).matches).toEqual(["renderMarkdown"]);
    expect(await complete("gpu.launch('fa")).toEqual({ start: 12, end: 14, matches: ["fast", "far"] });
  });

  test("hints, inspection and help come from types and doc comments", async () => {
    await evaluate("/** Adds two numbers. */\nfunction add(left: number, right: number) { return left + right }");
    expect(await evaluator.language.getSignature("add(1, ", 7)).toEqual({
      before: "add(left: number, ",
      active: "right: number",
      after: "): number",
    });
    const described = "add(left: number, right: number): number\nAdds two numbers.";
    expect(renderText(await evaluator.language.inspect("add(1, ", 6))).toBe(described);
    expect(await evaluate("help(add)")).toBe(described);
    expect(await evaluate("help()")).toContain("renderMarkdown");
  });

  test.each([
    ["if (1) {", true],
    ["f(1, // why", true],
    ["`a", true],
    ["x.", true],
    ["/* a", true],
    ["{ a: 1,", true],
    ["{ a: 1, b: 2 }", false],
    ["await (x)", false],
    ["1 +* 2", false],
    ["'a", false],
  ])("%s is unfinished: %s", async (code, expected) => {
    expect(await evaluator.language.isUnfinished(code)).toBe(expected);
  });
});
