import { describe, expect, it } from "vitest";
import { execute } from "../../../compiler/execute/index.ts";
import { openInput } from "../../../compiler/frontend/index.ts";
import { parseNir, parseNirLog } from "../../../compiler/frontend/nir/index.ts";
import { buildShader } from "../../../compiler/ir/builder.ts";
import { cloneProgram } from "../../../compiler/ir/clone.ts";
import { printShader } from "../../../compiler/ir/print.ts";
import { types } from "../../../compiler/ir/types.ts";
import { findTarget } from "../../../compiler/targets/index.ts";
import { optimizeCopy } from "../../../compiler/verify/runnable.ts";
import { compileProgram, getInputError, readBundledShaders } from "../glsl/compile.ts";
import { readSpirvShader } from "../spirv/assemble.ts";
import { samples as modules } from "../spirv/samples.ts";
import { earlyDump, handWritten, lateDump, samples } from "./samples.ts";

const pipeline = findTarget("skl").pipeline();
const optimizeShader = (shader) => optimizeCopy({ name: "", shaders: [shader] }, pipeline).shaders[0];

function expectRoundTrip(shader) {
  const text = printShader(shader);
  const copy = parseNir(text);
  expect(printShader(copy)).toBe(text);
  const normalizeVariables = ({ variables }) =>
    variables.map((variable) => ({ ...variable, id: 0, origin: 0, type: variable.type.key }));
  expect(normalizeVariables(copy)).toEqual(normalizeVariables(shader));
  expect(copy.info).toEqual(shader.info);
}

describe("printed NIR round-trips", () => {
  it("for the bundled shaders, before and after optimization", () => {
    for (const { text } of readBundledShaders().filter((_, index) => index % 4 === 0)) {
      const program = compileProgram(text);
      for (const shader of [...program.shaders, ...optimizeCopy(cloneProgram(program), pipeline).shaders])
        expectRoundTrip(shader);
    }
  });

  it("for SPIR-V, kernels and dumps", () => {
    for (const shader of [...modules.map((text) => readSpirvShader(text)), ...samples.map((text) => parseNir(text))])
      expectRoundTrip(shader);
  });

  it("for arbitrary names", () => {
    const names = [
      "",
      "",
      "a b",
      "a#0",
      "vec4",
      "none",
      "highp",
      "block",
      "ssbo",
      "x\n\u001b[2J",
      "\u00e9",
      '"',
      "//",
      "(",
      "r8_unorm",
      "9",
    ];
    const shader = buildShader("compute", (b) => {
      for (const [index, name] of names.entries()) {
        const fields = names.map((field) => ({ name: field, type: types.array(types.float, index + 1) }));
        const variable = b.variable(index % 2 ? "shared" : "function_temp", types.struct(name, fields), name);
        b.derefStruct(b.derefVar(variable), index);
        b.call(b.shader.addFunction(name));
      }
    });
    expectRoundTrip(shader);
    expect(printShader(shader)).not.toMatch(/[^\P{Cc}\n]/u);
  });
});

describe("hand-written NIR", () => {
  it("needs no header, labels, shapes or indices", () => {
    expect(execute(parseNir(handWritten), { range: [1, 7], "light.color": [0, 0, 2] }).outputs.total).toBe(17);
  });

  it.each([
    ["%a = fadd %b, %b", "x.nir:1:11: %b is not defined before this line"],
    ["%a = load_const (1)\n%b = fad %a, %a", "x.nir:2:6: unknown op fad; the nearest is fadd"],
    ["%a = load_const (1, 2)\n%b = mov %a.z", "x.nir:2:1: source 0 reads component 2 of a value that has 2"],
    ["decl_var vec44 a", "x.nir:1:10: unknown type vec44"],
    ["8 %a = load_const (0x100)", "0x100 does not fit in 8 bits"],
    [
      "%a = load_const (true)\nif %a {\n%b = inot %a\n}\n  %c = inot %b",
      "x.nir:5:3: a source is defined in b1, which does not dominate b3",
    ],
    ["loop {", "x.nir:1:6: this loop is never closed"],
    ["break", "a break must be inside a loop"],
    ["impl main {\ncall main\n}", "x.nir:2:1: main is recursive"],
    ["impl main {\n@terminate", "the text ends before the function's closing"],
    ["shader: MESA_SHADER_MESH", "mesh shaders are not supported"],
    ["decl_var vec4[99999][99999] a = null", "more than 4194304 scalars"],
    ["decl_var vec4[200000] a = null", "the initializers hold more than 500000 scalars"],
    ["loop {\n".repeat(600), "nested more than 500 deep"],
  ])("reports the error's location: %#", (text, message) => {
    const error = getInputError(() => parseNir(text, "x.nir"));
    expect(error.message).toContain(message);
    expect(error.place.sourceLine).toBe(text.split("\n")[error.place.line - 1]);
  });
});

describe("Mesa's dumps", () => {
  it("execute and optimize with their registers and 32-bit booleans", () => {
    const shader = parseNir(lateDump);
    expect(printShader(shader)).toContain("Cube (dim)");
    for (const form of [shader, optimizeShader(parseNir(lateDump))]) {
      const runShader = (ray) => execute(form, { ray, sky: [0, 0.25, 0, 1] }).outputs.shade;
      expect([runShader([1, -2, 0]), runShader([1, 2, 0]), runShader([0, 2, 1])]).toEqual([2, 0.25, 0]);
    }
  });

  it("have structs inferred from derefs, and system variables lowered", () => {
    const shader = parseNir(earlyDump);
    expect(printShader(shader)).toContain("decl_struct Span { ivec2 ends; }\ndecl_struct Tap { Span span; }");
    expect(execute(optimizeShader(shader), { "taps[1].span.ends": [1, 40], gl_VertexID: 2 }).outputs.picked).toBe(42);
  });

  it("report a block whose layout is needed but missing", () => {
    const shader = parseNir(earlyDump.replaceAll("uniform", "ubo"), "x.nir");
    expect(() => optimizeShader(shader)).toThrow("x.nir:13: the dump does not give the layout of Tap");
  });

  it("keep unknown ops, which execution rejects by name", () => {
    const text = lateDump
      .replace("fneg %2.y", "fneg_acme %2.y")
      .replace("// succs: b4", "@flush_acme (%8) (lanes=3, mode(a, b))");
    const printed = printShader(optimizeShader(parseNir(text)));
    expect(printed).toMatch(/@fneg_acme.*@flush_acme \(%\d+\) \(lanes=3, mode\(a, b\)\)/s);
    expect(() => execute(parseNir(text), { ray: [0, 1, 0] })).toThrow(/_acme/);
  });

  const clean = [lateDump, earlyDump].map((text) => printShader(parseNir(text)));
  const log = `Running...\nNIR (final form) for fragment shader:\n${lateDump}\nNative code {\n  mov(8) g1\n${earlyDump}done: 2\n`;

  it.each([
    ["unmodified", (text) => text],
    ["with CRLF and a BOM", (text) => `\ufeff${text.replaceAll("\n", "\r\n")}`],
    ["with tabs and trailing whitespace", (text) => text.replaceAll("    ", "\t").replaceAll("\n", " \t\n")],
    ["with non-ASCII comments", (text) => text.replaceAll("// preds:", "// \u00e9\u4e2d preds:")],
    ["copied from a web page", (text) => text.replaceAll(" ", "\u00a0")],
    ["with CR alone", (text) => text.replaceAll("\n", "\r")],
    ["with ANSI colors", (text) => text.replace(/^.+$/gm, "\u001b[32m$&\u001b[0m")],
    ["quoted in an email", (text) => text.replace(/^/gm, "> ")],
    ["with a logger's prefix", (text) => text.replace(/^/gm, (_, offset) => `[${1000 + offset}] MESA: info: `)],
  ])("are found in a log %s", (_, change) => {
    expect(parseNirLog(change(log)).map((shader) => printShader(shader))).toEqual(clean);
  });

  it("are read from a log that also has an invalid shader", () => {
    const [bad, good] = openInput("run.log", Buffer.from(log.replace("%2.y", "%2.q"))).entries;
    expect(getInputError(bad.read).place).toMatchObject({ file: "run.log", line: 20 });
    expect(good.read().shaders[0].stage).toBe("vertex");
  });
});
