// From an edit to its table, in a kernel that already has the baseline, through Jupyter's client.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { NIRLAB } from "../paths.ts";
import { type Row, timeCommand } from "./measure.ts";
import { getMesaSeconds, MESA_FACTORS, SHADER_DB } from "./reference.ts";
import { timeInKernel } from "./sessions.ts";

const SET_UP = `
  import { writeFileSync } from "node:fs";
  const db = corpus(${JSON.stringify(SHADER_DB)}, { jobs: 2 }), skl = pipeline("skl");
  let table = await db.compare(skl, skl);
  const closure = (name: string) => {
    const root = patternMatcher(["fsqrt", "a"]);
    return definePass(name, (shader, ctx) =>
      rewriteInstrs(shader, ctx, "alu", (b, alu) => {
        const match = root(alu);
        if (!match || alu.exact || match.a.def.op !== ops.fmul || !ctx.fire("root", alu)) return false;
        return b.fexp2(b.fmulImm(b.flog2(b.movAlu(match.a, alu.numComponents)), 0.5));
      }));
  };
  const rule = (search: Pattern, replacement: Pattern) =>
    skl.after("opt_algebraic_late", defineRules("mine", { rule: [search, replacement] }));`;

/** Each change, with its goal as a share of Mesa's whole run if it proves narrow. */
const EDITS: readonly [work: string, pipeline: string, goal: number][] = [
  ["a switch off", 'skl.without("opt_if.condition_alu")', 0.1],
  ["a new rule", 'rule(["~ffloor", ["fmul", "a", "b"]], ["fneg", ["fceil", ["fmul", ["fneg", "a"], "b"]]])', 0.1],
  ["a closure inside the optimization loop", 'skl.after("opt_algebraic", closure("inside"))', 0.25],
  ["a closure after the loop", 'skl.before("opt_algebraic_late", closure("after"))', 0.1],
  ["a wide switch", 'skl.without("opt_peephole_select")', 0.1],
  ["a wide rule", 'rule(["fmax", "a", "b"], ["fneg", ["fmin", ["fneg", "a"], ["fneg", "b"]]])', 0.1],
];

/** The share of the instructions that the changed programs may hold, and what a wider change may take beyond them. */
const NARROW = 0.1;
const WIDE_ALLOWANCE = 0.05;

export async function* measureEdits(directory: string): AsyncGenerator<Row> {
  const getTablePath = (index: number): string => join(directory, `${index}.json`);
  const cells = EDITS.flatMap(([, changed], index) => [
    { code: `table = await db.compare(skl, ${changed})` },
    { code: `writeFileSync(${JSON.stringify(getTablePath(index))}, JSON.stringify(table))` },
  ]);
  const seconds = await timeInKernel(directory, SET_UP, cells);
  const mesa = MESA_FACTORS.skl * getMesaSeconds(SHADER_DB);
  for (const [index, [name, , goal]] of EDITS.entries()) {
    const { files, share } = findChangedFiles(getTablePath(index));
    const work = `the table for ${name}: ${files.length} programs, ${(100 * share).toFixed(1)}% of the instructions`;
    const ours = seconds[2 * index];
    if (share < NARROW) {
      yield { work, ours, peer: "Mesa", theirs: mesa, goal };
    } else {
      const cold = timeCommand([process.execPath, NIRLAB, "run", "-j", "2", "--no-cache", ...files]).wall;
      yield { work, ours, peer: "their cold run, and 0.05 of Mesa", theirs: cold + WIDE_ALLOWANCE * mesa, goal: 1 };
    }
  }
}

/** The files whose statistics differ in a saved table, and their share of its instructions. */
function findChangedFiles(path: string): { files: string[]; share: number } {
  const { programs, failures, miscompiles } = JSON.parse(readFileSync(path, "utf8"));
  if (failures.length + miscompiles.length > 0)
    throw new Error(`an edit is wrong: ${failures[0]?.message ?? miscompiles}`);
  const differing = programs.filter(({ before, after }) => JSON.stringify(before) !== JSON.stringify(after));
  const files = new Set<string>(differing.map(({ file }) => file));
  const countInstructions = (rows): number => rows.reduce((sum, { before }) => sum + (before?.instructions ?? 0), 0);
  return {
    files: [...files],
    share: countInstructions(programs.filter(({ file }) => files.has(file))) / countInstructions(programs),
  };
}
