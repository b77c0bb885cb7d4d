import { describe, expect, it } from "vitest";
import { parseShaderTest } from "../../compiler/frontend/shader-test/index.ts";
import { readBundledShaders } from "../frontend/glsl/compile.ts";
import { Choices, createFullTapes } from "../fuzz/choices.ts";
import { generateGlsl } from "../fuzz/random-glsl.ts";
import { createTemporaryDirectory } from "../nirlab.ts";
import { compareFrontEnds, compileWithGlslang } from "./glslang.ts";
import { vulkanShaders } from "./vulkan-shaders.ts";

const directory = createTemporaryDirectory();

function expectSameResults(stage, source, target) {
  const { errorOutput, modules } = compileWithGlslang(directory, stage, source, target);
  expect(errorOutput).toBeNull();
  for (const module of modules)
    expect(compareFrontEnds(stage, source, module, target), source).toMatchObject({ status: "passed" });
}

describe("GLSL, and glslang's SPIR-V of it before and after spirv-opt, give the same results", () => {
  it.each(vulkanShaders)("$name", ({ stage, source }) => {
    for (const target of ["vulkan1.1", "vulkan1.3"]) expectSameResults(stage, source, target);
  });

  it("for random control flow", async () => {
    for (const tape of await createFullTapes(Number(process.env.NIRLAB_FUZZ ?? 20), 1)) {
      expectSameResults("fragment", generateGlsl(new Choices(tape)), "opengl");
    }
  });

  it("for the bundled shaders that SPIR-V can express", () => {
    const statuses = readBundledShaders().flatMap(({ name, text }) =>
      parseShaderTest(text, name).sections.flatMap((section) => {
        const stage = /^(vertex|fragment|geometry|compute) shader$/.exec(section.name)?.[1];
        // SPIR-V has no advanced blending, and glslang silently drops it.
        if (stage === undefined || section.text.includes("blend_support")) return [];
        const source = section.text.replace(/#version.*/, "#version 450");
        const [module] = compileWithGlslang(directory, stage, source, "opengl").modules;
        return module === undefined ? [] : [{ name, status: compareFrontEnds(stage, source, module, "opengl").status }];
      }),
    );
    expect(statuses.filter(({ status }) => status === "failed")).toEqual([]);
    expect(statuses.filter(({ status }) => status === "passed").length).toBeGreaterThan(40);
  });
});
