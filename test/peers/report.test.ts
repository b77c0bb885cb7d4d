import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { compareRuns, formatReport, parseRun } from "../../compiler/report/index.ts";

const reference = process.env.NIRLAB_REFERENCE;

describe.skipIf(!reference)("tables against shader-db's own scripts", () => {
  const directory = join(reference ?? "", "mesa/reports");
  const read = (name) => readFileSync(join(directory, name), "utf8");
  const report = (before, after, options) =>
    formatReport(
      compareRuns(parseRun(read(`raw-${before}.txt`)), parseRun(read(`raw-${after}.txt`)), options),
      options,
    );
  const names = reference ? readdirSync(directory).filter((name) => /\.report-\d/.test(name)) : [];

  test.each(names)("%s", (name) => {
    const [, before, after, style, flags] = /^(.+)--(.+)\.report-(\d+)(.*)\.txt$/.exec(name);
    const options = {
      style,
      summaryOnly: flags === "-s-c",
      changesOnly: flags === "-s-c",
      ignoreLoops: flags === "-ignore-loops",
    };
    expect(report(before, after, options)).toBe(read(name));
  });

  test("si-report's totals", () => {
    const [expected] = read("polaris10-llvm--aco.si-report-2022.txt").split("\nIncreases:");
    expect(report("polaris10-llvm", "polaris10-aco", { summaryOnly: true })).toBe(expected);
  });
});
