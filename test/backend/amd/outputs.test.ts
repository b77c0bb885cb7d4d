import { expect, test } from "vitest";
import { simulate } from "../../../compiler/backend/amd/simulator/stages.ts";
import { execute } from "../../../compiler/execute/index.ts";
import { compile } from "./compile.ts";

test.each([
  [0, 1],
  [2, 3],
  [5, 3],
  [1, 7],
])("%i clip and %i cull distances reach the rasterizer", (clipCount, cullCount) => {
  const arrays = Object.entries({ gl_ClipDistance: clipCount, gl_CullDistance: cullCount })
    .filter(([, length]) => length > 0)
    .map(([name, length], index) => ({ name, values: Array.from({ length }, (_, i) => 10 * index + i + 1) }));
  const source = `#version 450
    in float scale;
    ${arrays.map(({ name, values }) => `out float ${name}[${values.length}];`).join(" ")}
    void main() {
      gl_Position = vec4(scale);
      ${arrays.flatMap(({ name, values }) => values.map((value, i) => `${name}[${i}] = ${value} * scale;`)).join(" ")}
    }`;
  const { nir, machine, text } = compile("vertex", source);
  const { outputs } = execute(nir, { scale: 1 }, { executor: simulate(machine) });
  for (const { name, values } of arrays) expect(outputs[name]).toEqual(values);
  expect(text.match(/exp pos/g)).toHaveLength(1 + Math.ceil((clipCount + cullCount) / 4));
});

test("a wait state separates a wide store from the epilog, which may overwrite its data", () => {
  const { machine } = compile(
    "fragment",
    `#version 450
    layout(std430) buffer Data { vec4 stored; };
    in vec4 p;
    void main() { stored = p; }`,
  );
  const names = machine.blocks.flatMap((block) => block.instrs.map(({ op }) => op.name));
  expect(names.slice(-3)).toEqual(["buffer_store_dwordx4", "s_nop", "p_end"]);
});
