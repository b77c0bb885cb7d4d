import { inspect } from "node:util";
import { describe, expect, test } from "vitest";
import { renderText, viewOf } from "../../compiler/view/index.ts";
import { buildEmptyThen, defineWrongRules, nirlab } from "./fixtures.ts";

const { build, corpus, definePass, glsl, load, nir, ops, optDce, optIf, pipeline, removeInstr, rewriteInstrs } = nirlab;

describe("history", () => {
  test("a step shows only what changed, and undo reverts it", () => {
    const { s } = buildEmptyThen();
    const before = s.toString();
    const step = s.run(optDce);
    const changed = step.diff
      .toString()
      .split("\n")
      .filter((line) => /^[+-]/.test(line));
    expect(changed.map((line) => line.replace(/\s+/g, " "))).toEqual(["- 32 %2 = fneg %1", "- 32 %3 = fneg %2"]);
    expect(s.run(optDce).progress).toBe(false);
    expect(s.history.map(({ name }) => name)).toEqual(["build", "opt_dce", "opt_dce"]);
    expect(() => s.undo(3)).toThrow("there are only 2");
    expect(() => s.undo(-1)).toThrow("expected a number of steps");
    expect(s.history.toHtml().match(/opt_dce/g)).toHaveLength(2);
    expect(s.undo(2).toString()).toBe(before);
    expect(() => s.undo()).toThrow("no step to undo");
  });

  test("a fork of an earlier state is independent", () => {
    const { s } = buildEmptyThen();
    s.run(optDce);
    const fork = s.history[0].fork();
    fork.run("opt_if");
    expect(fork.toString()).toContain("fneg");
    expect(s.toString()).not.toContain("inot");
  });

  test("a handle reports that its instruction was removed, and works again after an undo", () => {
    const { s, unused, color } = buildEmptyThen();
    const b = s.builder;
    s.run(optDce);
    s.run(optIf);
    expect(nirlab.renderText(nirlab.viewOf(unused))).toBe("(this fneg has been removed from its shader)");
    expect(() => b.fabs(unused)).toThrow("has been removed");

    s.undo(2);
    b.storeVar(color, b.vec4(unused, unused, unused, unused));
    expect(s.execute({ x: 0.25 }).outputs.color).toEqual([0.25, 0.25, 0.25, 0.25]);
    expect(s.history.map(({ name }) => name)).toEqual(["build", "edit"]);
  });

  test("an edit drops the metadata, and a broken one can be undone", () => {
    const { s, x } = buildEmptyThen();
    const before = s.toString();
    s.metadata.require("dominance");
    const added = s.builder.fabs(x);
    expect(s.metadata.valid).toEqual([]);
    s.undo();
    expect(added.removed).toBe(true);

    removeInstr(x);
    expect(() => s.run(optDce)).toThrow("undo() reverts it");
    expect(s.undo().toString()).toBe(before);
  });

  test("an if may stay open between cells", () => {
    const s = build("fragment");
    s.builder.pushIf(s.builder.immBool(true));
    expect(() => s.run(optDce)).toThrow("Expected popIf");
    s.builder.popIf();
    expect(s.run("opt_dead_cf").progress).toBe(true);
  });

  test("a step reports the metadata that it kept and dropped", () => {
    const { s } = buildEmptyThen();
    s.metadata.require("dominance", "live_defs");
    expect(s.run(optDce)).toMatchObject({ kept: ["dominance"], dropped: ["live_defs"] });
    expect(s.undo().metadata.valid).toEqual(["dominance", "live_defs"]);
  });
});

describe("a user's pass", () => {
  test("that throws is named with its instruction, and leaves the shader as it was", () => {
    const { s, unused } = buildEmptyThen();
    const before = s.toString();
    const throwing = definePass("throwing", (shader, ctx) =>
      rewriteInstrs(shader, ctx, "alu", (_b, alu) => {
        if (alu === unused) removeInstr(alu);
        if (alu.op === ops.flt) throw new Error("oops");
        return false;
      }),
    );
    expect(() => s.run(throwing)).toThrow(/throwing failed on the fragment shader, at `.*flt.*`: oops/);
    expect(s.toString()).toBe(before);
    expect(unused.removed).toBe(false);
  });

  test("that is wrong is found by check, with its rule", () => {
    const { s } = buildEmptyThen();
    s.run(optDce);
    s.run(
      defineWrongRules("mine", {
        fine: [
          ["b2f32", "a"],
          ["bcsel", "a", "1.0", "0.0"],
        ],
        flipped: [
          ["flt", "a", "#b"],
          ["flt", "b", ["fabs", "a"]],
        ],
      }),
    );
    s.run(optIf);
    expect(s.check()).toMatchObject({ equal: false, culprit: { pass: "mine", rule: "flipped" } });
    expect(s.undo(2).check().equal).toBe(true);
  });
});

test("suggest lists the passes that would change it, and why lists rejected candidates", () => {
  const { s } = buildEmptyThen();
  const names = s.suggest().map(({ name }) => name);
  expect(names).toEqual(expect.arrayContaining(["opt_dce", "opt_if"]));
  expect(names).not.toContain("opt_loop_unroll");

  const loop = glsl(
    "fragment",
    "#version 330\nuniform int n; out float o;\nvoid main() { o = 0.0;\nfor (int i = 0; i < n; i++) o += 1.0; }",
  );
  loop.run("lower_vars_to_ssa");
  expect(loop.why("opt_loop_unroll")).toMatchObject([{ subject: "loop", line: 4, rewritten: false }]);
  expect(loop.history).toHaveLength(2);
});

test("analyses are shown beside the IR", () => {
  const { s } = buildEmptyThen();
  expect(s.metadata.divergence.toString()).toMatch(/div │ .*flt/);
  expect(s.metadata.divergence.toString()).toMatch(/con │ .*load_const/);
  expect(s.metadata.liveness.toString()).toMatch(/block b2:.*live in: %1 %5/);
  expect(s.metadata.dominance.toString().split("\n")[0]).toBe("b0 → b1, b2, b3");
  expect(s.cfg.toHtml()).toContain("<svg");
});

describe("compiling", () => {
  test("the minimal pipeline shows the effect of one step", () => {
    const s = glsl("fragment", "#version 330\nin vec2 p; out vec4 o;\nvoid main() { o = vec4(sin(p.x) + sin(p.x)); }");
    const count = () => s.stats(pipeline("skl").minimal())[0].instructions;
    const before = count();
    for (const pass of ["opt_copy_prop_vars", "copy_prop", "opt_cse"]) s.run(pass);
    expect(count()).toBeLessThan(before);
  });

  test("machine instructions map to their source lines", () => {
    const s = glsl(
      "fragment",
      "#version 330\nin vec2 p; out vec4 o;\nvoid main() {\n  float wave = sin(p.x);\n  o = vec4(wave); }",
    );
    for (const target of ["skl", "polaris10"]) {
      expect(s.asm(target).annotated.toString()).toMatch(
        /4 │ \/\/ float wave = sin\(p.x\);\n(4 │ .*\n)*4 │ .*sin.*\/\/ .*fsin/,
      );
    }
  });

  test("a trace runs from the input to the machine code, and can be searched", () => {
    const water = load("water.shader_test").fragment;
    const trace = water.trace("skl");
    const last = trace.steps.findLast((step) => step.variant === "SIMD8");
    expect(water.asm("skl", { simd: 8 }).toString()).toContain(last.ir.toString().split("\n")[5]);
    expect(trace.search("inline_functions")[0].fork().toString()).not.toContain("call ");
    expect(trace.search("no such text")).toEqual([]);
  });

  test("bisect finds the rewrite after which something is true", () => {
    const water = load("water.shader_test").fragment;
    const fused = water.bisect((compiled) => compiled.shader.find(["ffma", "a", "b", "c"]).length >= 20);
    expect(fused.pass).toBe("opt_peephole_ffma");
    expect(fused.diff.toString().match(/^\+.*ffma/gm)).toHaveLength(1);
    expect(water.bisect(() => false).found).toBe(false);
  });

  test("bisect finds a pass that never calls fire", () => {
    const silent = definePass("silent", (shader, ctx) =>
      rewriteInstrs(
        shader,
        ctx,
        "alu",
        (b, alu) => alu.op === ops.fmax && b.rawAlu(ops.fmin, alu.srcs, alu.numComponents, 32),
      ),
    );
    const s = glsl("fragment", "#version 330\nin vec2 p; out vec4 o;\nvoid main() { o = vec4(max(p.x, p.y)); }");
    expect(s.bisect((compiled) => !compiled.check().equal, pipeline().after("opt_algebraic", silent)).pass).toBe(
      "silent",
    );
  });

  test("reduce shrinks a miscompile to a few instructions", () => {
    const broken = pipeline().after(
      "opt_algebraic",
      defineWrongRules("mine", {
        swap: [
          ["fmax", "a", "b"],
          ["fmin", "a", "b"],
        ],
      }),
    );
    const small = load("water.shader_test").fragment.reduce(nirlab.miscompiles(broken));
    expect(small.instrs.length).toBeLessThanOrEqual(12);
    expect(small.toString()).toContain("fmax");
    expect(nirlab.check(small, small.optimized(broken)).equal).toBe(false);
  });
});

test("toBuilder's code builds the same shader, as read and optimized", () => {
  const rebuild = (code) => new Function(...Object.keys(nirlab), `return ${code}`)(...Object.values(nirlab));
  const printWithoutName = (s) => s.toString().replace(/^name: .*\n/m, "");
  for (const file of corpus().files.filter((_, index) => index % 3 === 0)) {
    for (const shader of load(file).shaders) {
      for (const s of [shader, shader.optimized()])
        expect(printWithoutName(rebuild(s.toBuilder()))).toBe(printWithoutName(s));
    }
  }
});

test("toTest writes the step as a golden test", () => {
  const { s } = buildEmptyThen();
  const before = s.toString();
  const text = s.run(optIf).toTest();
  expect(text).toMatch(/^=== opt_if on .*\nrun opt_if/);
  expect(text).toContain("fires simplification");
  expect(nir(/--- input\n(.*?)--- /s.exec(text)[1]).toString()).toBe(before);
});

test("passes lists every pass, and an unknown name suggests the nearest", () => {
  expect(nirlab.renderText(nirlab.viewOf(nirlab.passes))).toMatch(/opt_if .*\n.*\.loop_terminator/);
  expect(() => buildEmptyThen().s.run("opt_iff")).toThrow('Did you mean "opt_if"?');
});

test("a check that compared nothing is not equal", () => {
  const endless = nirlab.build("fragment", (b) => {
    b.pushLoop();
    b.popLoop();
  });
  expect(nirlab.check(endless, endless.fork())).toMatchObject({ status: "skipped", equal: false });
});

describe("undo and fork restore the metadata that was valid", () => {
  const failing = definePass("failing", () => {
    throw new Error("failed");
  });
  const edit = (s) => s.builder.immInt(7);
  test.each([
    [
      "undo",
      (s) => {
        s.run(optDce);
        return s.undo();
      },
    ],
    [
      "undo of two steps",
      (s) => {
        s.run(optDce);
        s.run(optIf);
        return s.undo(2);
      },
    ],
    [
      "undo of a pending edit",
      (s) => {
        edit(s);
        return s.undo();
      },
    ],
    [
      "undo of a recorded edit",
      (s) => {
        edit(s);
        expect(s.history).toHaveLength(2);
        return s.undo();
      },
    ],
    [
      "a failed pass",
      (s) => {
        expect(() => s.run(failing)).toThrow("failed");
        return s;
      },
    ],
    [
      "a fork of a step",
      (s) => {
        s.run(optDce);
        return s.history[0].fork();
      },
    ],
    ["a fork", (s) => s.fork()],
  ])("%s", (_name, restore) => {
    const { s } = buildEmptyThen();
    const expected = ["dominance", "live_defs", "divergence"];
    expect(s.metadata.require(...expected).valid).toEqual(expected);
    expect(s.history).toHaveLength(1);
    const liveness = s.metadata.liveness.toString();
    const restored = restore(s);
    expect(restored.metadata.valid).toEqual(expected);
    expect(restored.metadata.liveness.toString()).toBe(liveness);
  });
});

test("toString() gives the whole view of every object that has one", () => {
  const { s } = buildEmptyThen();
  const { entry } = s.shader;
  const [instr] = s.find(["fneg", "a"]);
  const objects = [pipeline("skl"), nirlab.passes, optIf, optIf.with({}), definePass("mine", () => false), s.shader];
  for (const object of [...objects, entry, entry.blocks[0], entry.blocks[0].next, instr, instr.srcs[0], s.builder]) {
    expect(object.toString()).toBe(renderText(viewOf(object), { unfold: true }));
  }
  expect(pipeline("skl").toString()).toContain("intel_allocate_registers");
});

test("IR objects and pipelines have a readable display", () => {
  const { shader } = nirlab.glsl("vertex", "attribute float a; varying float y; void main() { y = -a; }");
  const negation = shader.entry.instrs.find(({ op }) => op === nirlab.ops.fneg);
  expect(inspect(negation)).toMatch(/%\d+ = fneg %\d+/);
  expect(inspect(negation.firstUse)).toMatch(/^a use of .* = fneg/);
  expect(inspect(shader.entry)).toBe("impl main");
  expect(String(shader)).toContain("impl main {");
  expect(String(nirlab.pipeline("skl").without("opt_cse"))).toMatch(/^skl, without opt_cse\n.*until nothing changes/s);
});
