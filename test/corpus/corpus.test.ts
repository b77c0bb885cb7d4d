import { spawn } from "node:child_process";
import { once } from "node:events";
import { copyFileSync, mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { text as readText } from "node:stream/consumers";
import * as fc from "fast-check";
import { beforeAll, describe, expect, test, vi } from "vitest";
import { nirlab as command, createTemporaryDirectory } from "../nirlab.ts";
import { NIRLAB, ROOT } from "../paths.ts";
import { defineWrongRules, nirlab, slowRules } from "../session/fixtures.ts";

const { corpus, definePass, defineRules, ops, pipeline, rewriteInstrs, withModule } = nirlab;

const directory = createTemporaryDirectory();
const shaders = join(directory, "game");
const fragment = (body) => `#version 330\nin vec4 p; uniform int n; out vec4 o;\nvoid main() { ${body} }\n`;
const skl = pipeline("skl");
const jobs = 1;

mkdirSync(shaders);
writeFileSync(join(shaders, "max.frag"), fragment("o = vec4(max(p.x, p.y) * p.z);"));
writeFileSync(join(shaders, "plain.frag"), fragment("o = p * 2.0 + p.wzyx;"));
writeFileSync(
  join(shaders, "loop.frag"),
  fragment("o = p; for (int i = 0; i < n; i++) { if (o.x > 1.0) {} else o *= sin(p.y) + sin(p.y); }"),
);
copyFileSync(join(ROOT, "notebooks/shaders/ocean/water.shader_test"), join(shaders, "water.shader_test"));
const db = corpus(shaders, { jobs });

beforeAll(() => {
  vi.stubEnv("NIRLAB_CACHE", join(directory, "cache"));
  return () => vi.unstubAllEnvs();
});

const runCold = async (p) => (await corpus(shaders, { jobs, cache: false }).run(p)).programs;
const maxToSelect = (isOn = () => true) =>
  definePass("select", (shader, ctx) =>
    rewriteInstrs(shader, ctx, "alu", (b, alu) => {
      if (alu.op !== ops.fmax || !isOn() || !ctx.fire("max", alu)) return false;
      const [x, y] = alu.srcs.map((src) => b.movAlu(src, alu.numComponents));
      return b.bcsel(b.flt(b.ffloor(b.fadd(x, b.fneg(y))), b.immFloat(0)), y, x);
    }),
  );

describe("compare", () => {
  test("compiles again only what a change can reach", async () => {
    const table = await db.compare(skl, skl.after("opt_algebraic", defineRules("poor", slowRules)));
    expect(table.recompiled).toBe(2);
    expect(table.hurt("instructions").map((row) => row.file)).toContain(join(shaders, "max.frag"));
    expect(table.miscompiles).toEqual([]);
    expect(table.toString()).toMatch(/^total instructions in shared programs: \d+ -> \d+/);
    expect((await db.compare(skl.without("opt_memcpy"), skl)).recompiled).toBe(0);
  });

  test("cached, incremental and cold results are the same over random pipelines", async () => {
    const added = [
      defineRules("poor", slowRules),
      maxToSelect(),
      nirlab.optCse,
      defineRules("idle", { r: [["fneg", ["fneg", "a"]], "a"] }),
    ];
    const optional = skl.steps.filter((step) => step.kind === "pass" && !step.essential).map(({ name }) => name);
    const switches = skl.switches.filter(
      (name) => optional.includes(name.split(".")[0]) && !name.startsWith("opt_algebraic."),
    );
    const edit = fc.oneof(
      fc.constantFrom(...switches).map((name) => ({ kind: "without", name })),
      fc.record({
        kind: fc.constantFrom("before", "after"),
        name: fc.constantFrom("opt_algebraic", "opt_cse", "lower_io", "opt_dce", "opt_algebraic_late"),
        pass: fc.constantFrom(...added),
        nth: fc.constantFrom(undefined, 0, -1),
      }),
    );
    const property = fc.property(fc.array(edit, { minLength: 1, maxLength: 3 }), async (edits) => {
      const changed = edits.reduce((p, edit) => p.edit(edit), skl);
      const expected = await runCold(changed);
      expect(expected.length).toBeGreaterThan(0);
      const incremental = (await db.compare(skl, changed, { check: false })).toJSON().programs;
      const sorted = (rows) => rows.map((row) => JSON.stringify(row)).sort();
      expect(
        sorted(incremental.flatMap(({ file, variant, after }) => (after ? [[file, variant, after]] : []))),
      ).toEqual(sorted(expected.map(({ file, variant, values }) => [file, variant, values])));
      expect((await db.run(changed)).programs).toEqual(expected);
    });
    await fc.assert(property, { numRuns: 30, seed: 1 });
  });

  test("an idle closure sees every stage, and leaves the baseline's results standing", async () => {
    for (const anchor of ["lower_io", "opt_algebraic", "opt_algebraic_late"]) {
      const seen = new Set();
      const watch = definePass("watch", ({ name, stage }) => !seen.add(`${name} ${stage}`));
      expect((await db.compare(skl, skl.after(anchor, watch))).toString()).toBe("No changes.\n");
      expect(seen.size).toBe(5);
    }
  });

  test("a fault that only one rare input shows is found, in the program that has it", async () => {
    const file = join(directory, "rare.frag");
    writeFileSync(file, fragment("o = p; if (n == 77777) for (int i = 0; i < int(p.w); i++) o.x = max(o.x, o.y);"));
    const swap = defineWrongRules("mine", {
      swap: [
        ["fmax", "a", "b"],
        ["fmin", "a", "b"],
      ],
    });
    const { miscompiles } = await corpus(file, { jobs }).compare(skl, skl.after("opt_algebraic", swap));
    expect(miscompiles).toHaveLength(1);
    expect(miscompiles[0].counterexample).toContain("n = 77777");
  });

  test("a closure sees its variables as they are now", async () => {
    let isOn = false;
    const changed = skl.after(
      "opt_algebraic",
      maxToSelect(() => isOn),
    );
    expect((await db.compare(skl, changed)).hurt()).toEqual([]);
    isOn = true;
    expect((await db.compare(skl, changed)).hurt().length).toBeGreaterThan(0);
  });

  test("a wrong rule is flagged above the numbers, with inputs that show it, cached or not", async () => {
    const changed = skl.after(
      "opt_algebraic",
      defineWrongRules("mine", {
        swap: [
          ["fmax", "a", "b"],
          ["fmin", "a", "b"],
        ],
      }),
    );
    await db.run(changed);
    for (let round = 0; round < 2; round++) {
      const shown = (await db.compare(skl, changed)).toString();
      expect(shown).toMatch(/^WRONG RESULTS: 2 programs.*\n.*max\.frag: Results differ/);
      expect(shown).toContain("First wrong after mine (swap)");
      expect(shown).toMatch(/^ {2}p.* = /m);
    }
  });

  test("a pass is held to its progress flag and to what it preserves, on every IR", async () => {
    const { intel, programLanguage } = nirlab;
    const swap = (instrs, from, to) => {
      for (const instr of instrs) if (instr.op === from) instr.op = to;
      return false;
    };
    const swapInNir = (shader) => swap(shader.entry.instrs, ops.fmax, ops.fmin);
    const linkPass = skl.steps.find(({ language }) => language === programLanguage).name;
    const addIf = (shader, ctx) =>
      rewriteInstrs(shader, ctx, "alu", (b, alu) => {
        if (alu.op !== ops.fmax) return false;
        b.pushIf(b.flt(b.immFloat(0), b.immFloat(1)));
        b.popIf();
        return true;
      });
    const unreported = /faulty changed .*max\.frag.* but reported no progress/;
    for (const [anchor, run, settings, message] of [
      ["opt_algebraic", swapInNir, {}, unreported],
      [linkPass, ({ shaders }) => shaders.some(swapInNir), { language: programLanguage }, unreported],
      [
        "intel_select",
        ({ insts }) => swap(insts, intel.ops.mul, intel.ops.add),
        { language: intel.language },
        unreported,
      ],
      ["opt_algebraic", () => true, {}, /faulty reported progress but did not change/],
      [
        "opt_algebraic",
        addIf,
        { requires: ["live_defs"], preserves: ["live_defs"] },
        /faulty claims to preserve live_defs/,
      ],
    ]) {
      const { failures } = await db.filter("max").compare(skl, skl.after(anchor, definePass("faulty", run, settings)));
      expect(failures).toMatchObject([{ message: expect.stringMatching(message) }]);
    }
  });

  test("a pass that builds something and takes it out again has changed nothing", async () => {
    const buildAndRemove = definePass("try_out", (shader, ctx) =>
      rewriteInstrs(shader, ctx, "alu", (b) => {
        nirlab.removeInstr(b.immFloat(7));
        return false;
      }),
    );
    expect((await db.filter("max").compare(skl, skl.after("opt_algebraic", buildAndRemove))).toString()).toBe(
      "No changes.\n",
    );
  });

  test("a table keeps to what was measured when a closure's variable changes afterwards", async () => {
    let isOn = true;
    const negate = definePass("negate", (shader, ctx) =>
      rewriteInstrs(shader, ctx, "alu", (b, alu) => isOn && alu.op === ops.fmax && b.fsin(b.movAlu(alu.srcs[0], 1))),
    );
    const table = await db.filter("max").compare(skl, skl.after("opt_algebraic", negate));
    isOn = false;
    expect(table.toString()).toContain("max.frag: Results differ");
    expect(() => [...table.hurt("cycles"), ...table.helped("cycles")][0].explain()).toThrow(
      "no longer compiles as in the table",
    );
  });

  test("a file with an odd name has one row for each program, which explains itself", async () => {
    const odd = join(directory, "odd");
    mkdirSync(odd);
    for (const name of ["a\nb", "c\x1b[1m", "d\u2028e"])
      copyFileSync(join(shaders, "max.frag"), join(odd, `${name}.frag`));
    const changed = skl.after("opt_algebraic", defineRules("poor", slowRules));
    const rows = (await corpus(odd, { jobs }).compare(skl, changed, { stage: "FS SIMD8" })).hurt();
    expect(rows.map((row) => row.explain().pass)).toEqual(["poor", "poor", "poor"]);
    expect(rows.toMarkdown()).toContain("| 2 |");
  });

  test("a wrong pass on machine code is flagged too", async () => {
    const { intel } = nirlab;
    const swap = (program) => {
      const products = program.insts.filter((inst) => inst.op === intel.ops.mul);
      for (const inst of products) inst.op = intel.ops.add;
      return products.length > 0;
    };
    const changed = skl.after("intel_select", definePass("swap", swap, { language: intel.language }));
    const table = await db.filter("max").compare(skl, changed);
    expect(table.failures).toEqual([]);
    expect(table.miscompiles).toHaveLength(1);
  });

  test("an idle replacement of an essential back-end pass does not give a clean table", async () => {
    const idle = definePass("idle", () => false, { language: nirlab.intel.language });
    const table = await db.filter("water").compare(skl, skl.replace("intel_combine_constants", idle));
    expect(table.toString()).toContain("cannot be an immediate");
  });

  test("a back-end change to a program with a skipped stage counts as untested", async () => {
    const { language, ops: eu } = nirlab.intel;
    const replaceMul = ({ insts }) =>
      insts.filter((inst) => inst.op === eu.mul).map((inst) => Object.assign(inst, { op: eu.add })).length > 0;
    const changed = skl.after("intel_select", definePass("replace_mul", replaceMul, { language }));
    const table = await corpus(undefined, { jobs }).filter("wireframe").compare(skl, changed);
    expect(table.notes).toContain("1 changed program was not tested.");
  });

  test("a built-in pass keeps the options that it was given", () => {
    const move = ["copies"];
    const pass = nirlab.optSink.with({ move });
    move.push("comparisons");
    expect(pass.options.move).toEqual(["copies"]);
  });

  test("a worker refuses a pipeline from another build", async () => {
    const { deserializePipeline } = await import("../../compiler/corpus/pipeline-spec.ts");
    expect(() => deserializePipeline({ buildHash: "other" })).toThrow("nirlab was rebuilt");
  });

  test("a wrong pass on NIR is flagged in the back end too", async () => {
    const swap = defineWrongRules("mine", {
      swap: [
        ["fmax", "a", "b"],
        ["fmin", "a", "b"],
      ],
    });
    const { miscompiles } = await db.filter("max").compare(skl, skl.before("intel_select", swap));
    expect(miscompiles).toHaveLength(1);
    expect(miscompiles[0].counterexample).toContain("First wrong after mine (swap)");
  });

  test("a pass that replaces an added one in the back end does not inherit its results", async () => {
    const idle = skl.before("intel_select", defineRules("idle", { r: [["fneg", ["fneg", "a"]], "a"] }));
    const replaced = idle.replace("idle", defineRules("poor", slowRules));
    const { programs } = await db.run(idle);
    const expected = await runCold(replaced);
    expect(expected).not.toEqual(programs);
    expect((await db.run(replaced)).programs).toEqual(expected);
  });

  test("minimal keeps a standard pass only where it was added, in a corpus as in one shader", async () => {
    const changed = skl.after("lower_io", nirlab.optCse).minimal();
    expect(changed.steps.filter(({ name }) => name === "opt_cse")).toHaveLength(1);
    const water = db.filter("water");
    const rows = (await water.run(changed)).programs;
    const live = nirlab.load(water.files[0]).stats(changed);
    expect(rows.map(({ values }) => values.instructions)).toEqual(live.map(({ instructions }) => instructions));
  });

  test("a renamed built-in pass is not taken for an idle closure", async () => {
    const changed = skl.minimal().after("lower_io", { ...nirlab.optCse, name: "early_cse" });
    const { programs } = await db.run(skl.minimal());
    const expected = await runCold(changed);
    expect(expected).not.toEqual(programs);
    expect((await db.run(changed)).programs).toEqual(expected);
  });

  test("a row explains itself down to the rule", async () => {
    const table = await db.compare(skl, skl.after("opt_algebraic", defineRules("poor", slowRules)));
    const explanation = table
      .hurt()
      .find((row) => row.file.endsWith("water.shader_test"))
      .explain();
    expect(explanation).toMatchObject({ pass: "poor", part: "slowMax", cause: "work" });
    expect(explanation.rewrite.toString().match(/^-.*fmax/gm)).toHaveLength(1);
    expect(explanation.code.toString()).toMatch(/- sel.*│ \+ rndd/);
  });

  test("a switch that only reorders is explained as scheduling", async () => {
    const table = await corpus(undefined, { jobs }).filter("post").compare(skl.without("intel_post_schedule"), skl);
    expect([...table.helped("cycles"), ...table.hurt("cycles")][0].explain()).toMatchObject({
      pass: "intel_post_schedule",
      cause: "scheduling",
    });
  });

  test("a gained variant's explanation says what became of it on the other side", async () => {
    const [row] = (await db.filter("plain").compare(skl, pipeline("skl", { simd32: true }))).gained();
    expect(row.explain().toString()).toMatch(/SIMD32: gained\nBefore the change, SIMD32 is (not tried|compiled)/);
  });

  test("the table can be exported", async () => {
    const table = await db.compare(skl.without("opt_cse"), skl);
    const [row] = table.helped();
    expect(table.toCsv()).toContain(`${row.file},${row.stage},${row.variant},${row.before},${row.after},`);
    expect(JSON.parse(JSON.stringify(table)).programs).toContainEqual(expect.objectContaining({ file: row.file }));
    expect(table.toMarkdown()).toMatch(/^\| game \|/m);
  });
});

test("one shader's failure is reported with its file, and the rest are compiled", async () => {
  const bad = join(directory, "bad.frag");
  writeFileSync(bad, fragment("o = nothing;"));
  const run = await corpus([bad, join(directory, "gone.frag"), shaders], { jobs }).run();
  expect(run.failures.map(({ message }) => message.split("\n")[0])).toEqual([
    expect.stringMatching(/bad\.frag:3:\d+: .*nothing/),
    expect.stringMatching(/gone\.frag: no such file/),
  ]);
  expect(run.programs).toEqual(await runCold(skl));
});

test("an empty directory or a link to itself is one failure, and the rest are compiled", async () => {
  const [empty, links] = [join(directory, "empty"), join(directory, "links")];
  for (const path of [empty, links]) mkdirSync(path);
  symlinkSync("self.frag", join(links, "self.frag"));
  const run = await corpus([empty, links, shaders], { jobs }).run();
  expect(run.failures.map(({ message }) => message)).toEqual([
    `${empty}: this directory contains no shader files`,
    expect.stringMatching(/self\.frag: too many symbolic links/),
  ]);
  expect(run.programs).toEqual(await runCold(skl));
  expect(() => corpus(empty)).toThrow("contains no shader files");
});

test("saved runs: color codes are removed, inst is a measure, and a stage that is not there is refused", () => {
  const [before, after] = [7, 9].map((count) => {
    const file = join(directory, `${count}.txt`);
    writeFileSync(file, `a\x1b[1m - FS SIMD8 shader: ${count} inst, 0 loops\nThread 0 took ${count}.00 seconds\n`);
    return file;
  });
  const text = nirlab.report(before, after, { measures: ["inst"] }).text();
  expect(text).toMatch(/^instructions HURT: +a FS SIMD8/);
  expect(text).toContain("Total CPU time (seconds): 7 -> 9 (28.57%)");
  expect(() => nirlab.report(before, after, { stage: "FZ" })).toThrow('Unknown stage "FZ"');
});

test("a stage with no back end is skipped, and the others are counted", async () => {
  const run = await corpus(undefined, { jobs }).filter("wireframe").run();
  expect(run.failures).toEqual([]);
  expect(run.skipped).toMatchObject([{ message: expect.stringContaining("no back end for geometry") }]);
  expect(run.programs.map(({ stage }) => stage)).toEqual(expect.arrayContaining(["VS", "FS"]));
});

test("find counts matches and gives the live shader at each", async () => {
  const matches = await db.find(["fmul", ["fmax", "a", "b"], "c"], { after: "opt_algebraic" });
  const match = matches.find(({ file }) => file.endsWith("max.frag"));
  expect(match.instr.op).toBe(ops.fmul);
  expect(match.line).toBe(3);
  expect(match.shader.stats()[0].instructions).toBe(nirlab.load(match.file).stats()[0].instructions);
  const sines = (after) => db.filter("loop").find((instr) => instr.op === ops.fsin, { after });
  expect([(await sines("input")).length, (await sines()).length]).toEqual([2, 1]);
});

describe("the cache", () => {
  test("follows a module's imports, and an error names the module's line", async () => {
    const [main, helper] = [join(directory, "main.ts"), join(directory, "helper.ts")];
    writeFileSync(main, 'import { mine } from "./helper.ts";\nexport default (p) => p.after("opt_algebraic", mine);\n');
    const compareWith = async (source) => {
      writeFileSync(helper, `import { definePass, defineRules } from "nirlab";\nexport const mine = ${source};\n`);
      return db.compare(skl, await withModule(skl, main));
    };
    expect((await compareWith('definePass("mine", (): boolean => false)')).hurt()).toEqual([]);
    expect((await compareWith(`defineRules("mine", ${JSON.stringify(slowRules)})`)).hurt().length).toBeGreaterThan(0);
    const { failures } = await compareWith('definePass("mine", () => { throw new Error("oops"); })');
    expect(failures[0].message).toMatch(/mine failed on .*loop\.frag \(fragment\): oops \(.*helper\.ts:2:\d+\)$/);
  });

  const writeSweepModule = (name, expression) => {
    writeFileSync(
      join(directory, name),
      `import { definePass, ops, rewriteOps } from "nirlab";
       ${expression.includes("readFileSync") ? 'import { readFileSync } from "node:fs";' : ""}
       const isEnabled = ${expression} === "1";
       const split = definePass("split", (shader, ctx) => rewriteOps(shader, ctx, [ops.ffma], (b, alu) => {
         if (!isEnabled) return false;
         const [x, y, z] = alu.srcs.map((src) => b.movAlu(src, 1));
         return b.fadd(b.fmul(x, y), z);
       }));
       export default (p) => p.after("opt_algebraic_late", split, { nth: -1 });`,
    );
    return join(directory, name);
  };
  const parameterFile = join(directory, "parameter.txt");
  const setParameter = (value) => {
    vi.stubEnv("SPLIT", value);
    writeFileSync(parameterFile, value);
  };

  test.each([
    ["the environment", "process.env.SPLIT"],
    ["a file", `readFileSync(${JSON.stringify(parameterFile)}, "utf8")`],
  ])("does not serve an earlier table to a module that reads %s", async (_, expression) => {
    const module = writeSweepModule("sweep.ts", expression);
    const water = db.filter("water");
    const pipelines = [];
    for (const value of ["0", "1", "0"]) {
      setParameter(value);
      const { stdout } = command(["compare", "-s", "-c", "-j", "1", "--with", module, ...water.files]);
      expect(stdout.includes("No changes")).toBe(value === "0");
      pipelines.push(await withModule(skl, module));
    }
    const isHurt = [];
    for (const changed of pipelines) isHurt.push((await water.compare(skl, changed)).hurt().length > 0);
    expect(isHurt).toEqual([false, true, false]);
  });

  test("follows a shader's source and its includes", async () => {
    const [file, header] = [join(directory, "includes.frag"), join(directory, "value.glsl")];
    const count = async () => (await corpus(file, { jobs }).run()).programs[0].values.instructions;
    writeFileSync(file, fragment("o = p;"));
    const plain = await count();
    writeFileSync(
      file,
      fragment("o = VALUE;").replace(
        "\n",
        '\n#extension GL_GOOGLE_include_directive : require\n#include "value.glsl"\n',
      ),
    );
    writeFileSync(header, "#define VALUE sin(p)\n");
    expect(await count()).toBeGreaterThan(plain);
    writeFileSync(header, "#define VALUE p\n");
    expect(await count()).toBe(plain);
  });

  test("tells one set of macros from another", async () => {
    const file = join(directory, "macro.frag");
    writeFileSync(file, fragment("o = VALUE;"));
    const count = async (VALUE) =>
      (await corpus(file, { jobs, defines: { VALUE } }).run()).programs[0].values.instructions;
    expect(await count("sin(p)")).toBeGreaterThan(await count("p"));
  });

  const runWithCache = (cache, ...args) =>
    command(["run", "-j", "1", ...args], { env: { NIRLAB_CACHE: cache } }).stdout;
  const removeCpuTime = (stdout) => stdout.replace(/^Thread 0 took.*\n/m, "");

  test("serves another process, which compiles a damaged entry again", () => {
    const cache = join(directory, "other cache");
    const first = runWithCache(cache, shaders);
    expect(first).toContain("Thread 0 took");
    using database = new DatabaseSync(join(cache, "results.sqlite"));
    const update = database.prepare("UPDATE entries SET value = ? WHERE key = ?");
    for (const { key, value } of database.prepare("SELECT key, value FROM entries").all()) {
      update.run(
        typeof value === "string" ? value.replace('"instructions":', "$&9") : value.with(400, ~value[400]),
        key,
      );
    }
    const recompiled = runWithCache(cache, shaders);
    expect(recompiled).toContain("Thread 0 took");
    expect(removeCpuTime(recompiled)).toBe(removeCpuTime(first));
    expect(runWithCache(cache, shaders)).toBe(removeCpuTime(first));
  });

  test("is replaced if its file is not a database, and is optional if it cannot be created", () => {
    const cache = join(directory, "damaged cache");
    mkdirSync(cache);
    writeFileSync(join(cache, "results.sqlite"), "not a database\n".repeat(1000));
    const expected = removeCpuTime(runWithCache(cache, "--no-cache", shaders));
    expect(removeCpuTime(runWithCache(cache, shaders))).toBe(expected);
    expect(runWithCache(cache, shaders)).toBe(expected);
    expect(removeCpuTime(runWithCache(join(shaders, "max.frag", "cache"), shaders))).toBe(expected);
  });

  test("holds a pipeline that is not an edit of a standard one, which also runs on the workers", async () => {
    const appendToFinish = (node) => (node.name === "finish" ? { ...node, body: [...node.body, loop] } : node);
    const loop = { kind: "fixpoint", name: "cleanup", body: [defineRules("poor", slowRules), nirlab.optDce] };
    const custom = new skl.constructor({ ...skl, name: "custom", optimizer: skl.optimizer.map(appendToFinish) });
    const water = db.filter("water");
    const expected = nirlab
      .load(water.files[0])
      .stats(custom)
      .map(({ instructions }) => instructions);
    const table = await water.compare(skl, custom);
    expect(table.toJSON().programs.map(({ after }) => after.instructions)).toEqual(expected);
    expect(table.hurt().length).toBeGreaterThan(0);
    expect(nirlab.renderText(nirlab.viewOf(table))).toMatch(/^skl +→ +custom\n/);
    expect([table.recompiled, (await water.compare(skl, custom)).recompiled]).toEqual([1, 0]);
  });

  test("gives no CPU time for a run that started from half-compiled files", () => {
    const cache = join(directory, "half cache");
    runWithCache(cache, shaders);
    const args = ["--without", "intel_cse", "--without", "opt_cse", shaders];
    expect(runWithCache(cache, ...args)).toBe(removeCpuTime(runWithCache(cache, "--no-cache", ...args)));
  });

  test("is shared by processes that run at once, one of which is killed as it writes", async () => {
    const [cache, bundled] = [join(directory, "shared cache"), join(ROOT, "notebooks/shaders")];
    const start = () => spawn(process.execPath, [NIRLAB, "run", "-j", "1", bundled], { env: { NIRLAB_CACHE: cache } });
    const [killed, survivor] = [start(), start()];
    killed.stdout.once("data", () => killed.kill("SIGKILL"));
    const [output] = await Promise.all([readText(survivor.stdout), once(killed, "exit")]);
    const expected = removeCpuTime(runWithCache(cache, "--no-cache", bundled));
    expect(removeCpuTime(output)).toBe(expected);
    expect(runWithCache(cache, bundled)).toBe(expected);
  });
});

test("a pass that exits, or uses up its worker's memory, fails only its own file", () => {
  const module = join(directory, "greedy.js");
  writeFileSync(
    module,
    `import { definePass } from "nirlab";
     export default (p) => p.after("opt_cse", definePass("greedy", ({ name }) => {
       if (name.endsWith("plain.frag")) process.exit(3);
       for (const arrays = []; name.endsWith("max.frag"); ) arrays.push(new Array(50_000).fill(0.5));
       return false;
     }));`,
  );
  const env = { NODE_OPTIONS: "--max-old-space-size=80" };
  const { status, stdout, stderr } = command(["run", "-j", "1", "--no-cache", "--with", module, shaders], { env });
  expect(stderr.trim().split("\n")).toEqual([
    expect.stringMatching(/max\.frag: .*memory/),
    expect.stringMatching(/plain\.frag.*process\.exit/),
  ]);
  expect(stdout).toMatch(/loop\.frag.*water\.shader_test/s);
  expect(status).toBe(1);
});

test("an interrupt ends a run whose pass loops on a worker, and the next run works", async () => {
  const module = join(directory, "spin.js");
  writeFileSync(
    module,
    'import { definePass } from "nirlab";\nexport default (p) => p.after("opt_cse", definePass("spin", () => { for (;;); }));',
  );
  const running = db.run(await withModule(skl, module));
  setTimeout(nirlab.interruptTasks, 200);
  await expect(running).rejects.toThrow("interrupted");
  expect((await db.check()).summary).toBe("4 passed, 0 failed, 0 skipped");
});
