// An introductory session, run in the real REPL and through Jupyter's client.
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { createTemporaryDirectory } from "../nirlab.ts";
import { createExecuteStep, getPublished, installKernel, runKernelSession } from "./jupyter.ts";
import { Terminal } from "./terminal.ts";

const directory = createTemporaryDirectory();

/** Each cell with its expected output. */
const session = [
  [
    `const s = build("fragment", (b) => {
      const x = b.loadVar(b.input(types.float, "x"));
      const color = b.output(types.vec4, "color");
      const dark = b.flt(x, b.immFloat(0.5));
      b.pushIf(dark);
      b.pushElse();
      b.storeVar(color, b.vec4(x, x, x, b.b2f32(dark)));
      b.popIf();
    });
    const water = load("water.shader_test").fragment;
    s.run(optIf)`,
    /opt_if: progress.*\+ +1 +%\d+ = inot/s,
  ],
  ['s.run(optSink.with({ move: ["copies"] }))', /opt_sink: no progress/],
  ["s.undo(); s.history", /1 +opt_if/],
  ["s.metadata", /dominance +(not )?valid/],
  ['s.stats("skl")', /FS SIMD16 +\d+/],
  ['s.asm("skl")', /pln\(8\)/],
  ["s.cfg", /b0 → b1/],
  ['s.trace("skl")', /intel_allocate_registers/],
  ["s.check()", /No difference found/],
  ['help("opt_if.loop_terminator")', /opt_if\.peel_initial_if/],
  ['const db = corpus(); await db.find(["fneg", "a"])', /\d+ matches in/],
  [
    `const skl = pipeline("skl");
    const table = await db.compare(skl.without("opt_if.loop_terminator"), skl);
    table.toString()`,
    /^total instructions in shared programs: \d+ -> \d+ \(-/,
  ],
  ['await table.helped("instructions")[0].explain()', /first differ at opt_if \(loop_terminator\)/],
  ['skl.without("opt_iff")', /Did you mean "opt_if"\?/],
];

describe("the REPL", () => {
  let terminal: Terminal;
  beforeAll(() => {
    terminal = new Terminal(directory, { columns: 120, rows: 24 });
  });
  afterAll(() => terminal.close());

  test("runs the session", async () => {
    for (const [code, shown] of session) expect(await terminal.run(code)).toMatch(shown);
  });

  test("completes a switch", async () => {
    await terminal.clear();
    terminal.type('skl.without("opt_if.loop\t');
    await terminal.waitFor('skl.without("opt_if.loop_terminator');
    terminal.press("C-c");
  });

  test("steps through a trace on the full screen, and restores the previous screen", async () => {
    await terminal.clear();
    terminal.type('.step water.trace("skl")\r');
    await terminal.waitFor(/^1\/\d+ .*: diff/);
    terminal.type("/fragment opt_if\r");
    await terminal.waitFor(/^\d+\/\d+ fragment opt_if: diff.*> fragment opt_if.*q quit$/s);
    terminal.press("Tab");
    await terminal.waitFor(/opt_if: ir, lines 1-21 of .*shader: MESA_SHADER_FRAGMENT/s);
    terminal.press("PageDown", "Down");
    await terminal.waitFor("opt_if: ir, lines 23-43");
    terminal.press("End");
    await terminal.waitFor(/^(\d+)\/\1 fragment SIMD\d+ intel_/);
    terminal.tmux("resize-window", "-x", "60", "-y", "10");
    await terminal.waitFor(/^.*intel_.*lines 1-7(.*\n){8}←→ step.*$/);
    terminal.press("q");
    await terminal.waitFor(/^nirlab> \.step water\.trace\("skl"\)\nnirlab>$/);
  });
});

test("a notebook runs the session, with a progress bar that is updated in place", () => {
  const long = "await corpus(undefined, { cache: false }).run('polaris10'); 0";
  const steps = [...session.map(([code]) => code), long].map((code) => createExecuteStep(code));
  for (const step of steps) step.arguments.stop_on_error = false;
  const results = runKernelSession(steps, { env: installKernel(directory), cwd: directory });

  session.forEach(([, shown], index) => {
    const [result] = getPublished(results[index], "execute_result");
    expect(result?.data["text/plain"] ?? results[index].reply.evalue).toMatch(shown);
  });
  const [bar, ...others] = getPublished(results.at(-1), "display_data");
  expect(others).toEqual([]);
  expect(bar.data["text/plain"]).toMatch(/\[[# ]+\] \d+\/\d+/);
  const last = getPublished(results.at(-1), "update_display_data").at(-1);
  expect(last).toMatchObject({ transient: bar.transient, data: { "text/plain": "" } });
});
