import { describe, expect, test } from "vitest";
import { dominance } from "../../compiler/analysis/dominance.ts";
import { fixpoint } from "../../compiler/driver/nodes.ts";
import { Pipeline } from "../../compiler/driver/pipeline.ts";
import { runNodes } from "../../compiler/driver/runner.ts";
import { runPass } from "../../compiler/driver/step.ts";
import { Builder, buildShader } from "../../compiler/ir/builder.ts";
import { removeInstr } from "../../compiler/ir/edit.ts";
import { types } from "../../compiler/ir/types.ts";
import { nirPass, rewriteInstrs } from "../../compiler/passes/define.ts";
import { nirLanguage } from "../../compiler/passes/language.ts";
import { optAlgebraic } from "../../compiler/passes/opt-algebraic.ts";
import { optDce } from "../../compiler/passes/opt-dce.ts";
import { rulePass } from "../../compiler/passes/rule-pass.ts";

function buildDoubleNegation() {
  const body = (b) => b.storeVar(b.output(types.float, "y"), b.fneg(b.fneg(b.loadVar(b.input(types.float, "x")))));
  return buildShader("vertex", body, "neg.vert");
}

const createPass = (run, rest = {}) => nirPass({ name: "mine", summary: "", run, ...rest });
const runChecked = (mine, shader = buildDoubleNegation()) => runPass(mine, shader, { checked: true });

describe("a checked step names a pass that", () => {
  test("changes the shader and reports no progress", () => {
    const underreporting = createPass((shader) => !new Builder(shader.entry).immInt(1));
    expect(() => runChecked(underreporting)).toThrow("mine changed neg.vert (vertex) but reported no progress");
  });

  test("reports progress and changes nothing", () => {
    expect(() => runChecked(createPass(() => true))).toThrow(
      "mine reported progress but did not change neg.vert (vertex)",
    );
  });

  test("claims to preserve metadata that it invalidated", () => {
    const addIf = (shader) => {
      const b = new Builder(shader.entry);
      b.pushIf(b.immBool(true));
      return Boolean(b.popIf());
    };
    const stalePreserver = createPass(addIf, { requires: ["dominance"], preserves: ["dominance"] });
    expect(() => runChecked(stalePreserver)).toThrow("mine claims to preserve dominance");
  });

  test("leaves invalid IR", () => {
    const corrupting = createPass((shader) => removeInstr(shader.entry.body.first.first) ?? true);
    expect(() => runChecked(corrupting)).toThrow("mine left neg.vert (vertex) invalid");
  });

  test("throws, with the instruction", () => {
    const throwing = createPass((shader, ctx) => rewriteInstrs(shader, ctx, "alu", (b, alu) => b.fadd(alu)));
    expect(() => runChecked(throwing)).toThrow(
      /mine failed on neg.vert \(vertex\), at `.*fneg.*`: fadd expected 2 sources/,
    );
  });
});

test("a pass without progress keeps all metadata, and a pass with progress keeps only the preserved metadata", () => {
  const shader = buildDoubleNegation();
  const requiresAll = createPass(() => false, { requires: ["dominance", "instr_index"] });
  runPass(requiresAll, shader);
  expect(nirLanguage.metadata.listValid(shader)).toEqual(["instr_index", "dominance"]);
  runPass(optAlgebraic, shader);
  expect(nirLanguage.metadata.listValid(shader)).toEqual(["dominance"]);
  expect(dominance.isStale(shader.entry)).toBe(false);
});

test("a part that is off, or that an observer refuses, does not fire", () => {
  expect(runPass(optAlgebraic, buildDoubleNegation(), { off: ["opt_algebraic.negTwice"] })).toBe(false);
  expect(runPass(optAlgebraic, buildDoubleNegation(), { observer: { fire: () => false } })).toBe(false);
  expect(runPass(optAlgebraic, buildDoubleNegation(), { off: ["opt_algebraic.mulOne"] })).toBe(true);
});

test("a loop whose rules undo each other stops, and names them", () => {
  const expand = rulePass({
    name: "expand",
    summary: "",
    rules: {
      toMul: [
        ["fneg", "a"],
        ["fmul", "a", -1],
      ],
    },
  });
  const fold = rulePass({
    name: "fold",
    summary: "",
    rules: {
      toNeg: [
        ["fmul", "a", -1],
        ["fneg", "a"],
      ],
    },
  });
  const run = () =>
    runNodes([fixpoint("mine", [expand, fold, optDce])], { ir: buildDoubleNegation(), language: nirLanguage });
  expect(run).toThrow(
    'The loop "mine" does not converge on neg.vert (vertex). Cycling passes: expand (toMul), fold (toNeg)',
  );
});

describe("a pipeline", () => {
  const mine = createPass(() => false);
  const base = new Pipeline({
    target: "t",
    options: {},
    optimizer: [optDce, fixpoint("loop", [optAlgebraic, optDce])],
    backEnd: [],
  });
  const formatSteps = (pipeline) => pipeline.steps.map((step) => step.name).join(" ");

  test("inserts a pass at every occurrence or at one, without modifying the original", () => {
    expect(formatSteps(base.after("opt_dce", mine))).toBe("opt_dce mine opt_algebraic opt_dce mine");
    expect(formatSteps(base.before("opt_dce", mine, { nth: -1 }))).toBe("opt_dce opt_algebraic mine opt_dce");
    expect(formatSteps(base.replace("opt_algebraic", mine))).toBe("opt_dce mine opt_dce");
    expect(formatSteps(base)).toBe("opt_dce opt_algebraic opt_dce");
  });

  test("rejects unknown names, and suggests the closest match", () => {
    expect(() => base.without("opt_dec")).toThrow('Did you mean "opt_dce"?');
    expect(() => base.after("opt_dce", mine, { nth: 2 })).toThrow("opt_dce occurs 2 times");
    expect(() => optDce.with({ limit: 1 })).toThrow('opt_dce has no option "limit"');
  });
});
