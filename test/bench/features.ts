// Interactive latency: a step on an ubershader, and each other feature on a small and a large input.
import { join } from "node:path";
import { type Entry, formatSeconds, median, type Row } from "./measure.ts";
import { getMesaSeconds, REFERENCE, SHADER_DB, UBERSHADERS } from "./reference.ts";
import { type Cell, timeInKernel, timeInLibrary, timeInRepl } from "./sessions.ts";

const UBERSHADER = join(UBERSHADERS, "120.shader_test");
const quotePath = (...parts: string[]): string => JSON.stringify(join(...parts));

/** In this order each changes the shader. The first is the first step of its session, and the third rewrites it all. */
const STEPS = ["lowerVarsToSsa", "lowerReturns", "inlineFunctions", "lowerAluToScalar", "optIf"];

export async function* measureSteps(directory: string): AsyncGenerator<Row> {
  const setUp = `const uber = load(${quotePath(UBERSHADER)}).fragment; uber.stage`;
  const cells = STEPS.map((pass) => ({ code: `uber.run(${pass})` }));
  for (const [name, session] of Object.entries({ kernel: timeInKernel, REPL: timeInRepl })) {
    const sessions: number[][] = [];
    for (let round = 0; round < 5; round++) sessions.push(await session(directory, setUp, cells));
    for (const [index, pass] of STEPS.entries()) {
      const work = `${pass} on an ubershader, shown in the ${name}${index === 0 ? ", as its first step" : ""}`;
      const ours = median(sessions.map((times) => times[index]));
      yield { work, ours, peer: "Mesa", theirs: getMesaSeconds(UBERSHADER), goal: 1 };
    }
  }
}

const LARGE = join(UBERSHADERS, "102.shader_test");
const TESTS = join(REFERENCE, "corpus/piglit/run");
const REPORTS = join(REFERENCE, "mesa/reports");

const SET_UP = `const skl = pipeline("skl"), lazy = skl.without("opt_algebraic");
const small = load("glass.shader_test"), large = load(${quotePath(LARGE)});
const [smallRow] = (await corpus().filter("glass").compare(skl, lazy)).hurt("instructions");
const [largeRow] = (await corpus(${quotePath(LARGE)}).compare(skl, lazy)).hurt("instructions");
const isWorse = isHurt(skl, lazy); skl.target`;

const FEATURES: readonly [feature: string, input: string, cell: Cell][] = [
  ["explain", "a small shader", { code: "smallRow.explain()" }],
  ["explain", "an ubershader", { code: "largeRow.explain()" }],
  ["reduce", "a small shader", { code: "small.fragment.reduce(isWorse)" }],
  ["reduce", "an ubershader", { code: "large.fragment.reduce(isWorse)" }],
  ["render", "a small shader, 256 by 256", { code: "small.render({ width: 256 })" }],
  ["render", "a ray marcher, 512 by 512", { code: 'load("clouds.shader_test").render({ width: 512 })' }],
  ["test", "one file", { code: `await corpus(${quotePath(TESTS)}).filter((_, index) => index === 0).test()` }],
  [
    "test",
    "every tenth of piglit's",
    { code: `await corpus(${quotePath(TESTS)}).filter((_, index) => index % 10 === 5).test()` },
  ],
  [
    "report",
    "35 programs",
    { code: `report(${quotePath(REPORTS, "raw-skl-loops.txt")}, ${quotePath(REPORTS, "raw-skl-unrolled.txt")})` },
  ],
  [
    "report",
    "3,900 programs",
    { code: `report(${quotePath(REPORTS, "raw-ivb.txt")}, ${quotePath(REPORTS, "raw-skl.txt")})` },
  ],
  ["completion", "a member", { typed: "small.fragment.toB", offers: "toBuilder" }],
  ["completion", "among all names", { typed: "lowerVarsToS", offers: "lowerVarsToSsa" }],
  ["completion", "a path, among 2,000 files", { typed: `load("${SHADER_DB}/skia/1243.sh`, offers: "1243.shader_test" }],
];

export async function* measureFeatures(directory: string): AsyncGenerator<Entry> {
  const cells = FEATURES.map(([, , cell]) => cell);
  const columns: (number | undefined)[][] = [];
  for (const session of [timeInLibrary, timeInRepl, timeInKernel])
    columns.push(await session(directory, SET_UP, cells));
  for (const [index, [feature, input]] of FEATURES.entries()) {
    const [Library, REPL, Kernel] = columns.map(({ [index]: time }) => (time === undefined ? "" : formatSeconds(time)));
    yield { Feature: feature, Input: input, Library, REPL, Kernel };
  }
}
