import { expect, test } from "vitest";
import { analyses } from "../../compiler/analysis/index.ts";
import { runPass } from "../../compiler/driver/step.ts";
import { compileGlsl } from "../../compiler/frontend/glsl/index.ts";
import type { NirPass } from "../../compiler/passes/define.ts";
import { shrinkVecArrayVars, splitArrayVars, splitStructVars } from "../../compiler/passes/index.ts";

const cases = [
  [splitStructVars, "Pair t", "t.a"],
  [splitArrayVars, "float t[4]", "t[1]"],
  [shrinkVecArrayVars, "float t[4]", "t[1]"],
].map(([pass, declaration, lvalue]) => ({ pass: pass as NirPass, declaration, lvalue }));

/** Computes all metadata, runs `pass`, and returns the metadata that each function preserved. */
function getPreservedMetadata(pass: NirPass, globals: string, body: string): Record<string, string[]> {
  const source = `#version 430
struct Pair { float a, b; };
out float r;
${globals}
float other() { return 1.0; }
void main() { ${body} }`;
  const [shader] = compileGlsl("fragment", source).shaders;
  for (const impl of shader.functions) for (const analysis of analyses) analysis.of(impl);
  expect(runPass(pass, shader, { checked: true })).toBe(true);
  return Object.fromEntries(shader.functions.map((impl) => [impl.name, [...impl.metadata.keys()].sort()]));
}

const CONTROL_FLOW = ["block_index", "dominance"];
const ALL_METADATA = analyses.map(({ name }) => name).sort();

test.each(cases)("$pass.name of a local preserves other functions' metadata", ({ pass, declaration, lvalue }) => {
  const kept = getPreservedMetadata(pass, "", `${declaration}; ${lvalue} = other(); r = ${lvalue};`);
  expect(kept).toEqual({ main: CONTROL_FLOW, other: ALL_METADATA });
});

test.each(cases)("$pass.name of a global invalidates every function's metadata", ({ pass, declaration, lvalue }) => {
  const kept = getPreservedMetadata(pass, `${declaration};`, `${lvalue} = other(); r = ${lvalue};`);
  expect(kept).toEqual({ main: CONTROL_FLOW, other: CONTROL_FLOW });
});

test("a non-temporary mode is an error", () => {
  const [shader] = compileGlsl("fragment", "void main() {}").shaders;
  const modes = ["uniform"] as never;
  expect(() => runPass(splitArrayVars.with({ modes }), shader)).toThrow(/Invalid mode uniform/);
});
