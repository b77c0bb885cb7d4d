/** A pass development workflow, run in the real REPL and the real kernel. */
import { join } from "node:path";
import { stripVTControlCharacters } from "node:util";
import { beforeAll, describe, expect, test } from "vitest";
import { createTemporaryDirectory } from "../nirlab.ts";
import { createExecuteStep, installKernel, runKernelSession } from "./jupyter.ts";
import { Terminal } from "./terminal.ts";

const reference = process.env.NIRLAB_REFERENCE;
const directory = createTemporaryDirectory();
const shaders = join(reference ?? "", "corpus/shader-db/shaders");
const ubershader = join(shaders, "dolphin/ubershaders/120.shader_test");
const env = { NIRLAB_CACHE: join(directory, "cache") };

const cells = {
  setUp: `const skl = pipeline("skl"); const db = corpus(${JSON.stringify(join(shaders, "warsow"))}, { jobs: 1 }); db.files.length`,
  table: `const divide = defineRules("divide", { byRoot: [["~frsq", "a"], ["fdiv", ["fsqrt", "a"], "a"]] });
String(await db.compare(skl, skl.after("opt_algebraic", divide, { nth: 0 }), { check: false })).split("\\n")[0]`,
  wrong: `const swap = defineRules("mine", { swap: [["fmax", "a", "b"], ["fmin", "a", "b"]] });
await db.filter((_, index) => index < 20).compare(skl, skl.after("opt_algebraic", swap))`,
  explain: `const poor = defineRules("poor", {
  xorMax: [["imax@32", "a", "b"], ["ixor", "a", ["iand", ["ixor", "a", "b"], ["ineg", ["b2i32", ["ilt", "a", "b"]]]]]],
});
const uber = ${JSON.stringify(ubershader)};
const table = await corpus(uber, { jobs: 1 }).compare(skl, skl.after("opt_algebraic", poor), { check: false });
await table.hurt("instructions")[0].explain()`,
  reduce: `const seeded = defineRules("seeded", { shift: [["ishr", "a", 8], ["ishr", "a", 7]] });
const small = load(uber).fragment.reduce(miscompiles(skl.after("opt_algebraic", seeded)));
console.log("left:", small.instrs.length, small.find(["ishr", "a", 8]).length)`,
  spin: `const spin = definePass("spin", () => { console.log("spin" + "ning"); for (;;) {} }); const water = load("water.shader_test").fragment; 0`,
  spinInStep: "water.run(spin)",
  spinInCorpus: `await db.compare(skl, skl.after("opt_algebraic", spin))`,
  after: `console.log("kept:", water.history.length, water.run(optDce).name, (await db.compare(skl, skl)).recompiled)`,
};
const INTERRUPTED = ["spinInStep", "spinInCorpus"];

function defineTests(outputs) {
  test("a rule gives its table", () => {
    expect(outputs.table).toMatch(/total instructions in shared programs: \d+ -> \d+ \(\d/);
  });

  test("a wrong rule is flagged when it is defined, and above its table with inputs", () => {
    expect(outputs.wrong).toContain("Rule swap is wrong for a = 2, b = 1");
    expect(outputs.wrong).toMatch(/WRONG RESULTS.*First wrong after mine \(swap\).*[Ii]nput/s);
  });

  test("a hurt ubershader is explained by its rule", () => {
    expect(outputs.explain).toMatch(/Real work.*first differ at poor \(xorMax\).*imax.*ixor/s);
  });

  test("a miscompile in it is reduced to at most 20 instructions", () => {
    const [, size, shifts] = /left: (\d+) (\d+)/.exec(outputs.reduce).map(Number);
    expect(size).toBeLessThanOrEqual(20);
    expect(shifts).toBe(1);
  });

  test("a pass that never ends is interrupted, in a corpus run too, and the variables stay", () => {
    for (const name of INTERRUPTED) expect(outputs[name]).toMatch(/interrupt/i);
    expect(outputs.after).toContain("kept: 1 opt_dce 0");
  });
}

describe.skipIf(!reference)("in the REPL", () => {
  const outputs = {};
  beforeAll(async () => {
    const terminal = new Terminal(directory, { columns: 160, env });
    try {
      for (const [name, code] of Object.entries(cells)) {
        outputs[name] = INTERRUPTED.includes(name) ? await runAndInterrupt(terminal, code) : await terminal.run(code);
      }
    } finally {
      terminal.close();
    }
  }, 600_000);
  defineTests(outputs);
});

async function runAndInterrupt(terminal, code) {
  await terminal.clear();
  terminal.paste(code);
  terminal.press("Enter");
  await terminal.waitFor("spinning");
  terminal.press("C-c");
  await terminal.waitFor(/\nnirlab>$/);
  return terminal.captureScreen();
}

describe.skipIf(!reference)("in a notebook", () => {
  const outputs = {};
  beforeAll(() => {
    const steps = Object.entries(cells).map(([name, code]) =>
      createExecuteStep(code, INTERRUPTED.includes(name) ? { interrupt: "stream" } : {}),
    );
    const results = runKernelSession(steps, { env: { ...installKernel(directory), ...env }, cwd: directory });
    for (const [index, name] of Object.keys(cells).entries()) {
      const texts = results[index].published.map(
        ({ text, data, ename, evalue }) => text ?? data?.["text/plain"] ?? `${ename ?? ""} ${evalue ?? ""}`,
      );
      outputs[name] = stripVTControlCharacters(texts.join("\n"));
    }
  }, 600_000);
  defineTests(outputs);
});
