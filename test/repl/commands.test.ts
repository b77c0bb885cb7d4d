import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { createTemporaryDirectory, nirlab } from "../nirlab.ts";

const cwd = createTemporaryDirectory();
const run = (...args) => nirlab(args, { cwd });
const write = (name, text) => writeFileSync(join(cwd, name), text);

const createShaderTest = (probe) => `[require]
GLSL >= 1.30
[vertex shader passthrough]
[fragment shader]
#version 130
uniform float a;
void main() { gl_FragColor = vec4(max(a, 0.25), sin(a) * sin(a), 0.0, 1.0); }
[test]
uniform float a 0.0
draw rect -1 -1 2 2
probe all rgba ${probe} 0.0 0.0 1.0
`;
write("good.shader_test", createShaderTest(0.25));
write("wrong.shader_test", createShaderTest(0.75));
write("broken.frag", "void main() { nothing; }");
write("macro.frag", "void main() { gl_FragColor = vec4(LEVEL); }");
write(
  "swap.ts",
  `import { defineRules, type Pipeline } from "nirlab";
   const swap = defineRules("swap", { swap: [["fmax", "a", "b"], ["fmin", "a", "b"]] });
   export default (pipeline: Pipeline) => pipeline.after("opt_algebraic", swap);`,
);

test("run continues after a bad file, and report on two runs matches compare", () => {
  const after = run("run", "-j", "1", "broken.frag", "good.shader_test");
  expect(after.status).toBe(1);
  expect(after.stderr).toMatch(/^broken\.frag:1:15: .*nothing/);
  expect(after.stdout).toMatch(/^good\.shader_test - FS SIMD8 shader: \d+ inst/m);

  const without = ["--without", "opt_cse", "--without", "intel_cse", "-j", "1", "good.shader_test"];
  write("before.txt", run("run", ...without).stdout);
  write("after.txt", after.stdout);
  const table = run("compare", "-s", "-m", "instructions", ...without);
  expect(table).toMatchObject({ status: 0, stdout: expect.stringMatching(/helped: [1-9]\nHURT: 0/) });
  expect(run("report", "-s", "-m", "instructions", "before.txt", "after.txt").stdout).toContain(table.stdout.trim());
});

test("opt prints the input as read, after some passes, or after all", () => {
  const opt = (...args) => run("opt", "-j", "1", "-D", "LEVEL=0.5", ...args, "macro.frag").stdout;
  expect(opt("--passes", "")).toMatch(/0\.500000.*@store_deref/s);
  expect(opt("--passes", "lower_io,opt_dce")).toContain("@store_output");
  expect(opt()).not.toContain("deref");
});

test("asm picks the target, the stage, the width and the syntax", () => {
  const { stdout } = run("asm", "--stage", "fragment", "--simd", "16", "--syntax", "iga", "good.shader_test");
  expect(stdout.match(/[VF]S SIMD\d+/g)).toEqual(["FS SIMD16"]);
  expect(stdout).toContain("math.sin");
  expect(run("asm", "-p", "polaris10", "good.shader_test").stdout).toContain("v_sin_f32");
});

test("test lists the failures and prints totals", () => {
  const { status, stdout } = run("test", "-j", "1", "--on", "skl", "good.shader_test", "wrong.shader_test");
  expect(status).toBe(1);
  expect(stdout).toMatch(/^failed: wrong\.shader_test:.*\n1 passed, 1 failed, 0 skipped\n$/s);
  expect(stdout.match(/wrong\.shader_test/g)).toHaveLength(1);
});

test("a wrong module fails check and compare", () => {
  expect(run("check", "-p", "ivb", "good.shader_test")).toMatchObject({
    status: 0,
    stdout: expect.stringMatching(
      /^The trials reached \d+ of \d+ blocks .* not proof\.\n1 passed, 0 failed, 0 skipped\n$/,
    ),
  });
  expect(run("check", "--with", "swap.ts", "good.shader_test")).toMatchObject({
    status: 1,
    stdout: expect.stringContaining("First wrong after swap"),
  });
  expect(run("compare", "--with", "swap.ts", "good.shader_test")).toMatchObject({
    status: 1,
    stdout: expect.stringMatching(/^WRONG RESULTS/),
  });
});

test("compare measures a pass that a module defines", () => {
  const { stdout } = run("compare", "--with", "swap.ts", "--without", "swap", "good.shader_test");
  expect(stdout).toMatch(/^WRONG RESULTS/);
});

test.each([
  ['\nthrow new Error("oops");', /^\S*faulty\.ts:2:\d+: oops\n$/],
  ['export default (p) =>\n  p.after("opt_cse", null);', /^\S*faulty\.ts:2:\d+: after expected a pass.*\n$/],
  ['import { nope } from "nirlab";\nexport default nope;', /^\S*faulty\.ts: .*'nirlab' .*'nope'\n$/],
])("a module that fails to load or apply is named, without a stack: %j", (source, message) => {
  write("faulty.ts", source);
  const stderr = expect.stringMatching(message);
  expect(run("run", "--with", "faulty.ts", "good.shader_test")).toEqual({ status: 1, stdout: "", stderr });
});

test("a module pass's log output on a worker goes to standard error", () => {
  write(
    "log.ts",
    `import { definePass } from "nirlab";
     const log = definePass("log", ({ stage }) => (console.log("saw", stage), false));
     export default (p) => p.after("opt_algebraic", log, { nth: 0 });`,
  );
  const { stdout, stderr } = run("run", "--no-cache", "--with", "log.ts", "good.shader_test");
  expect(stderr).toMatch(/^(saw vertex\n)+(saw fragment\n)+/);
  expect(stdout).not.toContain("saw");
});

test("report refuses a run that mixes two families", () => {
  write(
    "mixed.txt",
    ["skl", "polaris10"].map((target) => run("run", "-p", target, "good.shader_test").stdout).join(""),
  );
  expect(run("report", "mixed.txt", "mixed.txt")).toMatchObject({
    status: 1,
    stderr: expect.stringContaining("mixes"),
  });
});

test.each([
  [["run", "-p", "skk", "good.shader_test"], 'Did you mean "skl"?'],
  [["run", "--without", "opt_if.loop_terminater", "good.shader_test"], 'Did you mean "opt_if.loop_terminator"?'],
  [["run", "-j", "0", "good.shader_test"], "Expected a positive integer"],
  [["compare", "good.shader_test"], "compare needs --without or --with"],
])("nirlab %j is a usage error", (args, message) => {
  expect(run(...args)).toEqual({ status: 2, stdout: "", stderr: expect.stringContaining(message) });
});

test("a shader given as a script is rejected with a hint", () => {
  expect(run("good.shader_test")).toMatchObject({ status: 1, stderr: expect.stringContaining("`nirlab run`") });
});

test("compare says why nothing was measured, and exits with 1", () => {
  write(
    "points.geom",
    `#version 150
    layout(points) in; layout(points, max_vertices = 1) out;
    void main() { gl_Position = gl_in[0].gl_Position; EmitVertex(); }`,
  );
  const { status, stdout, stderr } = run("compare", "--without", "opt_cse", "points.geom");
  expect(stdout).toMatch(/^Nothing was measured: 1 stage was skipped .*no back end for geometry/);
  expect(stderr).toContain("Left out 1 stage with no back end.");
  expect(status).toBe(1);
  expect(run("compare", "--without", "opt_cse", "broken.frag").stdout).toBe(
    "Nothing was measured: 1 shader failed to compile.\n",
  );
});

test("compare counts the changed programs that it could not test", () => {
  write(
    "endless.frag",
    "#version 130\nuniform float a;\nvoid main() { float x = a; while (x != 0.5 || a != 0.25) x = max(sin(x), 2.0); gl_FragColor = vec4(x); }",
  );
  write(
    "max-to-min.ts",
    `import { definePass, ops, rewriteOps } from "nirlab";
    export default (p) => p.after("lower_io", definePass("max_to_min", (shader, ctx) => rewriteOps(shader, ctx, [ops.fmax],
      (b, alu) => b.fneg(b.fmin(...alu.srcs.map((src) => b.fneg(b.movAlu(src, 1))))))), { nth: 0 });`,
  );
  expect(run("compare", "--with", "max-to-min.ts", "endless.frag").stderr).toContain(
    "1 changed program was not tested.",
  );
});
