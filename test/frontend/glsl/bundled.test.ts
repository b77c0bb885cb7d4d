import { describe, expect, it } from "vitest";
import { findTarget } from "../../../compiler/targets/index.ts";
import { optimizeCopy } from "../../../compiler/verify/runnable.ts";
import { compileProgram, readBundledShaders } from "./compile.ts";

describe("the bundled corpus", () => {
  it("triggers the passes that the notebooks demonstrate", () => {
    const fired = new Set();
    const observer = { fire: (pass, part) => Boolean(fired.add(pass.name).add(`${pass.name}.${part}`)) };
    const pipeline = findTarget("polaris10").pipeline();
    for (const { name, text } of readBundledShaders()) optimizeCopy(compileProgram(text, name), pipeline, observer);
    const expected = [
      "opt_if.peel_initial_if",
      "opt_if.simplification",
      "opt_if.loop_terminator",
      "opt_if.condition_uses",
      "opt_if.condition_alu",
      "opt_sink.copies",
      "opt_move.copies",
      "split_struct_vars",
      "split_array_vars",
      "shrink_vec_array_vars",
      "lower_blend_equation_advanced",
    ];
    expect(expected.filter((name) => !fired.has(name))).toEqual([]);
  });
});
