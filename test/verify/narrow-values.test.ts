import { describe, expect, test } from "vitest";
import { execute } from "../../compiler/execute/index.ts";
import { compileGlsl } from "../../compiler/frontend/glsl/index.ts";
import { buildShader } from "../../compiler/ir/builder.ts";
import { getArrayType, getMatrixType, getVectorType, types } from "../../compiler/ir/types.ts";
import { findTarget } from "../../compiler/targets/index.ts";
import { checkEquivalent, checkPipeline } from "../../compiler/verify/index.ts";

const skl = findTarget("skl").pipeline();

describe("a denormal result of ldexp", () => {
  const compileVertex = (value) =>
    compileGlsl(
      "vertex",
      `#version 450\nin float a; out float y; void main() { float x = clamp(a, 2, 3); y = ${value}; }`,
    );

  test.each(["ldexp(x, -135)", "-ldexp(x, -129) * 0.5", "ldexp(x, -131) * 1e30", "float(ldexp(x, -140) > 0.0)"])(
    "may be kept or flushed: %s",
    (value) => {
      const { status, message } = checkPipeline(compileVertex(value), skl);
      expect(status, message).not.toBe("failed");
    },
  );

  test.each([
    ["ldexp(x, -135)", "ldexp(x, -115)"],
    ["ldexp(x, -20)", "0.0"],
  ])("%s is still not %s", (before, after) => {
    expect(checkEquivalent(compileVertex(before), compileVertex(after)).status).toBe("failed");
  });
});

describe("16-bit inputs and outputs", () => {
  const half4 = getVectorType("float16", 4);
  const buildConversion = (swizzle) =>
    buildShader("vertex", (b) => {
      b.storeVar(b.output(half4, "color"), b.f2f16(b.swizzle(b.loadVar(b.input(types.vec4, "position")), swizzle)));
    });

  test.each([
    half4,
    getVectorType("int16", 3),
    getArrayType(getVectorType("uint16", 2), 2),
    getMatrixType("float16", 2, 3),
  ])("$name is in the same slot components before and after lower_io", (type) => {
    const shader = buildShader("vertex", (b) => b.copyVar(b.output(type, "result"), b.input(type, "given")));
    const { status, message } = checkPipeline({ name: "", shaders: [shader] }, skl);
    expect(status, message).toBe("passed");
  });

  test("each component is defined and compared", () => {
    const shader = buildConversion([0, 1, 2, 3]);
    expect(execute(shader, { position: [1, 2, 3, 4] }).outputs.color).toEqual([1, 2, 3, 4]);
    const [right, wrong] = [shader, buildConversion([0, 1, 2, 2])].map((ir) => ({ name: "", shaders: [ir] }));
    expect(checkPipeline(right, skl).status).toBe("passed");
    expect(checkEquivalent(right, wrong).status).toBe("failed");
  });
});
