// Long dependency chains and histories must not cost an optimization loop iteration, or memory, per element.
import { expect, test } from "vitest";
import { convertFromSsa, glsl, lowerRegsToSsa, lowerVarsToSsa, optDce } from "../../compiler/index.ts";

const generateLines = (count, line) => Array.from({ length: count }, (_, index) => line(index)).join("\n");

const compileFragment = (body) =>
  glsl("fragment", `#version 330\nin vec4 v; out vec4 c; uniform sampler2D t; void main() { c = v;\n${body} }`);

const countIterations = (shader) => shader.trace("skl").steps.filter(({ name }) => name === "opt_dead_cf").length;

test("a chain of constant ifs folds in a few iterations", () => {
  const shader = compileFragment(
    `int k = 0; ${generateLines(300, (i) => `if (k == ${i}) k++; else c = texture(t, c.xy);`)} c.x = k;`,
  );
  expect(countIterations(shader)).toBeLessThan(5);
  expect(shader.optimized().execute({ v: [1, 2, 3, 4] }).outputs.c).toEqual([300, 2, 3, 4]);
});

test("a chain of dead ifs is removed in a few iterations", () => {
  const shader = compileFragment(
    `vec4 b = v; ${generateLines(300, (i) => `if (b.x > ${i}.0) b += textureLod(t, b.xy, 0.0);`)}`,
  );
  expect(countIterations(shader)).toBeLessThan(5);
  expect(shader.optimized().shader.entry.blocks).toHaveLength(1);
});

test("undo restores the sources of an instruction removed many steps earlier", () => {
  const shader = compileFragment("float x = v.x; while (x < v.y) x += v.z; c.x = x;");
  shader.run(lowerVarsToSsa);
  const text = shader.toString();
  const phi = shader.instrs.find(({ kind }) => kind === "phi");
  const sources = phi.srcs.map(({ def }) => def);
  for (let step = 0; step < 60; step++) shader.run([convertFromSsa, lowerRegsToSsa, optDce][step % 3]);
  expect(phi.removed).toBe(true);

  shader.undo(60);
  expect(shader.toString()).toBe(text);
  expect(shader.instrs.includes(phi)).toBe(true);
  expect(phi.srcs.map(({ def }, index) => def === sources[index])).toEqual([true, true]);
});
