import { expect, test } from "vitest";
import { compareRuns, formatReport, parseRun } from "../../compiler/report/index.ts";
import { formatTwoDecimals } from "../../compiler/report/numbers.ts";

const line = (file, instructions, loops = 0, stage = "FS SIMD8") =>
  `${file} - ${stage} shader: ${instructions} inst, ${loops} loops, 50 cycles, 0:0 spills:fills, 2 sends`;
const amdLine = (vgprs, waves) =>
  `a/1 - Shader Stats: SGPRS: 16 VGPRS: ${vgprs} Code Size: 52 LDS: 0 Scratch: 0 Max Waves: ${waves} ` +
  "Spilled SGPRs: 0 Spilled VGPRs: 0 PrivMem VGPRs: 0 (PS, W64)";
const report = (before, after, options) =>
  formatReport(compareRuns(parseRun(before.join("\n")), parseRun(after.join("\n")), options), options);

test("a file's name may hold spaces", () => {
  const [program] = parseRun(line("my game/1 - a.shader_test", 7)).programs;
  expect(program).toMatchObject({
    file: "my game/1 - a.shader_test",
    stage: "FS",
    values: { instructions: 7, sends: 2 },
  });
});

test("a run saved with a byte order mark and CRLF reads the same", () => {
  const lines = [line("a", 7), amdLine(16, 8)];
  expect(parseRun(`\ufeff${lines.join("\r\n")}\r\n`)).toEqual(parseRun(lines.join("\n")));
});

test("exact ties round to even", () => {
  expect([0.125, 0.375, -0.125, 28.125, 1.005, 2.5].map(formatTwoDecimals)).toEqual([
    "0.12",
    "0.38",
    "-0.12",
    "28.12",
    "1.00",
    "2.50",
  ]);
});

test("a program whose loops changed counts only with ignoreLoops", () => {
  const [before, after] = [[line("a", 10, 1)], [line("a", 30, 0)]];
  const options = { measures: ["instructions"], summaryOnly: true };
  expect(report(before, after, options)).toContain("total instructions in shared programs: 0 -> 0");
  expect(report(before, after, { ...options, ignoreLoops: true })).toContain("10 -> 30 (200.00%)");
});

test("a stage can be picked", () => {
  const run = (count) => [line("a", count), line("a", 100, 0, "VS SIMD8")];
  expect(report(run(10), run(5), { stage: "fs" })).toContain(
    "total instructions in shared programs: 10 -> 5 (-50.00%)",
  );
});

test("more waves are better, and more registers worse", () => {
  const text = report([amdLine(40, 6)], [amdLine(44, 8)]);
  expect(text).toMatch(/^vgprs HURT: +a\/1 PS W64: +40 -> 44 \(10.00%\)$/m);
  expect(text).toMatch(/^maxWaves helped: /m);
});
