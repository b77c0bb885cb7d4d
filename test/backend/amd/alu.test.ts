import { expect, test } from "vitest";
import { buildShader } from "../../../compiler/ir/builder.ts";
import { allOps } from "../../../compiler/ir/ops/index.ts";
import { types } from "../../../compiler/ir/types.ts";
import { checkPipeline } from "../../../compiler/verify/index.ts";
import { polaris10 } from "./compile.ts";

/** These ops occur only in OpenCL kernels and in code for vec4 GPUs. */
const UNSUPPORTED = /nextafter|_rtz_|_replicated|fdph/;

const hasPlainSizes = (op) =>
  [op.output, ...op.inputs].every(({ bitSize, components }) => [0, 1, 32].includes(bitSize) && components <= 4);
const testedOps = allOps.filter((op) => hasPlainSizes(op) && !UNSUPPORTED.test(op.name));

/** Builds a shader that applies `op` once to divergent values and once to uniforms. */
function buildOpShader(op) {
  return buildShader("vertex", (b) => {
    for (const kind of ["input", "uniform"] as const) {
      const sources = op.inputs.map((input, index) => {
        if (op.name.startsWith("extract_") && index === 1) return b.immInt(1);
        const type = input.kind === "float" ? types.vec4 : types.ivec4;
        const value = b.trimVector(b.loadVar(b[kind](type, `${kind}${index}`)), input.components || 1);
        if (input.kind !== "bool") return value;
        const condition = b.ilt(value, b.immInt(0));
        return input.bitSize === 32 ? b.b2b32(condition) : condition;
      });
      const result = b.alu(op, ...sources);
      const type = op.output.kind === "float" ? types.vec4 : types.ivec4;
      const value = b.padVector(result.bitSize === 1 ? b.b2i32(result) : result, 4);
      b.storeVar(b.output(type, `from_${kind}`, { interpolation: "flat" }), value, (1 << result.numComponents) - 1);
    }
  });
}

test("every 32-bit ALU op matches its NIR evaluation, on the VALU and the SALU", () => {
  const failures = testedOps.flatMap((op) => {
    try {
      const result = checkPipeline(buildOpShader(op), polaris10.pipeline(), {
        machine: true,
        trials: 8,
        explain: false,
      });
      return result.status === "passed" ? [] : [`${op.name}: ${result.message}`];
    } catch (error) {
      return [`${op.name}: ${error.message}`];
    }
  });
  expect(failures).toEqual([]);
  expect(testedOps.length).toBeGreaterThan(120);
});
