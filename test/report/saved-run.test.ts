import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { report } from "../../compiler/corpus/comparison.ts";

const directory = mkdtempSync(join(tmpdir(), "nirlab-saved-run-"));
afterAll(() => rmSync(directory, { recursive: true }));

const intelLine = (file, instructions, spills = "0:0") =>
  `${file} - FS SIMD8 shader: ${instructions} inst, 0 loops, 50 cycles, ${spills} spills:fills, 2 sends`;
const amdLine = (file, size) => `${file} - Shader Stats: SGPRS: 16 VGPRS: 4 Code Size: ${size} Max Waves: 8 (PS, W64)`;

function compareRuns(before, after, options) {
  const paths = Object.entries({ before, after }).map(([name, content]) => {
    writeFileSync(join(directory, name), content);
    return join(directory, name);
  });
  return report(...paths, options).text();
}

test.each([
  ["a colored line", (line) => `\x1b[32m${line}\x1b[0m`],
  ["colored numbers", (line) => line.replace(/\d+/g, "\x1b[01;31m\x1b[K$&\x1b[m\x1b[K")],
  ["no-break spaces", (line) => line.replaceAll(" ", "\u00a0")],
  ["one no-break space", (line) => line.replace(/ (?=cycles|Size)/, "\u00a0")],
  ["tabs", (line) => line.replaceAll(" ", "\t")],
  ["doubled spaces", (line) => line.replaceAll(" ", "  ")],
  ["a zero-width space", (line) => `\u200b${line}`],
  ["a progress line before it", (line) => `50%\r${line}`],
])("%s reads as the clean line does", (_title, change) => {
  for (const format of [intelLine, amdLine]) {
    const before = `${format("a", 10)}\n${format("b", 20)}\n`;
    const expected = compareRuns(before, `${format("a", 10)}\n${format("b", 24)}\n`);
    expect(expected).toContain("30 -> 34");
    expect(compareRuns(before, `${format("a", 10)}\n${change(format("b", 24))}\n`)).toBe(expected);
  }
});

test.each([
  [intelLine("b", 20).replace(" - ", " – "), 'expected "FILE - STAGE shader'],
  [intelLine("b", 20).slice(0, 45), "no value for cycles, spills, fills, sends"],
  [intelLine("b", "1,200"), "expected"],
  [intelLine("b", 20) + intelLine("c", 30), "more than one program"],
  [amdLine("b", "1,200"), 'without separators, but got "1,200"'],
  [amdLine("b", 20).slice(0, 36), "no value for codeSize"],
])("an unreadable line is named: %s", (line, reason) => {
  const run = () => compareRuns(intelLine("a", 1), `${intelLine("a", 1)}\n\n${line}\n`);
  expect(run).toThrow("after:3: cannot read this statistics line");
  expect(run).toThrow(reason);
});

test("a driver's other messages are ignored", () => {
  const noise = "ERROR: failed to compile fragment shader: 0:12(3): error\na - SIMD16 shader failed to compile\n";
  expect(compareRuns(intelLine("a", 10), noise + intelLine("a", 5))).toContain("10 -> 5");
});

test("UTF-16 is named, in either byte order, with or without a byte order mark", () => {
  for (const mark of ["\ufeff", ""]) {
    const encode = () => Buffer.from(mark + intelLine("a", 1), "utf16le");
    for (const bytes of [encode(), encode().swap16()])
      expect(() => compareRuns(bytes, intelLine("a", 1))).toThrow("before: the file is encoded as UTF-16");
  }
});

test("a listed program shows its change in spills and fills, except under those measures", () => {
  const runs = [intelLine("a", 10, "0:4"), intelLine("a", 20, "3:6")];
  const text = compareRuns(...runs);
  expect(text).toMatch(/^instructions HURT: .* 10 -> 20 \(100.00%\) \(spills: 0 -> 3; fills: 4 -> 6 \(50.00%\)\)$/m);
  expect(text).toMatch(/^spills HURT: .* 0 -> 3$/m);
  expect(compareRuns(...runs, { style: "2022" })).not.toContain("(spills:");
});
