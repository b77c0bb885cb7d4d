import { describe, expect, it } from "vitest";
import { execute } from "../../../compiler/execute/index.ts";
import { compileProgram, compileShader, getInputError } from "./compile.ts";

function compileBlock(declaration, options = {}) {
  return compileShader("fragment", `#version 450\n${declaration}\nvoid main() {}`, options).variables[0].type;
}

describe("the default layout of a block", () => {
  it.each([
    ["buffer", true, 4],
    ["buffer", false, 16],
    ["layout(set = 0) buffer", false, 4],
    ["layout(std140) buffer", true, 16],
    ["layout(std140) buffer; layout(set = 0) buffer", true, 16],
    ["layout(row_major) buffer; buffer", true, 4],
    ["uniform", true, 16],
    ["layout(std140) uniform; layout(push_constant) uniform", true, 4],
  ])("gives '%s' with vulkan=%s a float stride of %d", (qualifiers, vulkan, stride) => {
    expect(compileBlock(`${qualifiers} Table { float cells[3]; };`, { vulkan }).fields[0].type.stride).toBe(stride);
  });
});

describe("explicit offsets", () => {
  const members = "{ layout(offset = 32) vec2 scale; layout(offset = 4) float bias; float limit; }";

  it("may be in any order in Vulkan, and an implicit one follows the previous member", () => {
    const getOffsets = (type) => type.fields.map((field) => field.offset);
    expect(getOffsets(compileBlock(`uniform Settings ${members};`, { vulkan: true }))).toEqual([32, 4, 8]);
    expect(getOffsets(compileBlock(`layout(push_constant) uniform Settings ${members};`))).toEqual([32, 4, 8]);
  });

  it("must increase in OpenGL", () => {
    expect(getInputError(() => compileBlock(`uniform Settings ${members};`)).reason).toContain("at least 40");
  });

  it.each([
    ["layout(offset = 16) vec4 a; layout(offset = 20) float b;", "'b' at offset 20 overlaps 'a'"],
    ["layout(offset = 16) vec4 a; layout(offset = 0) float b; vec4 c;", "'c' at offset 16 overlaps 'a'"],
    ["layout(offset = 64) float a; layout(offset = 0) float b[];", "'a' at offset 64 overlaps 'b'"],
  ])("must not overlap: %s", (body, message) => {
    expect(getInputError(() => compileBlock(`buffer Table { ${body} };`, { vulkan: true })).reason).toBe(message);
  });
});

describe("a compute shader without a local size", () => {
  const source = "#version 450\nvoid main() {}";

  it("has one invocation in Vulkan", () => {
    expect(compileShader("compute", source, { vulkan: true }).info.workgroupSize).toEqual([1, 1, 1]);
  });

  it("can read gl_WorkGroupSize in Vulkan, after which the size is fixed", () => {
    const reader = `${source}\nconst uint width = gl_WorkGroupSize.x; shared float row[width + 1u];`;
    expect(compileShader("compute", reader, { vulkan: true }).variables[0].type.length).toBe(2);
    const resized = `${reader}\nlayout(local_size_x = 8) in;`;
    expect(getInputError(() => compileShader("compute", resized, { vulkan: true })).reason).toContain("contradicts");
  });

  it("takes each axis from its own declaration in Vulkan", () => {
    const split = `${source}\nlayout(local_size_x = 8) in; layout(local_size_y = 4) in;`;
    expect(compileShader("compute", split, { vulkan: true }).info.workgroupSize).toEqual([8, 4, 1]);
    const conflicting = `${split} layout(local_size_x = 2) in;`;
    expect(getInputError(() => compileShader("compute", conflicting, { vulkan: true })).reason).toContain(
      "contradicts",
    );
  });

  it("is an error in OpenGL", () => {
    expect(getInputError(() => compileShader("compute", source)).reason).toContain("local_size_x");
  });
});

describe("an unsupported extension", () => {
  const compile = (directives, code) => compileShader("fragment", `#version 450\n${directives}\n${code}`);

  it.each([
    ["GL_EXT_buffer_reference", "enable", "layout(buffer_reference) buffer Link { int next; };"],
    ["GL_EXT_shader_16bit_storage", "warn", "buffer Halves { float16_t first; };"],
    ["GL_ARB_shader_clock", "enable", "void main() { clock2x32ARB(); }"],
    ["GL_ARB_gpu_shader_fp64", "enable", "double wide;"],
  ])("is named by a later error: %s : %s", (name, behavior, code) => {
    const { reason } = getInputError(() => compile(`#extension ${name} : ${behavior}`, code));
    expect(reason).toContain(`the shader enables ${name}, which is not supported`);
  });

  it("is accepted if unused, and is not reported after being disabled", () => {
    const enable = "#extension GL_ARB_shader_clock : enable";
    expect(compile(enable, "void main() {}").stage).toBe("fragment");
    const { reason } = getInputError(() =>
      compile(`${enable}\n#extension GL_ARB_shader_clock : disable`, "int x = y;"),
    );
    expect(reason).toBe("'y' is not declared");
  });
});

describe("GLSL 1.20", () => {
  it.each(["GL_ARB_separate_shader_objects", "GL_ARB_explicit_attrib_location"])("has in and out with %s", (name) => {
    const header = `#version 120\n#extension ${name} : require`;
    const { shaders } = compileProgram(`[vertex shader]\n${header}
      in vec4 corner; out vec4 shade; void main() { gl_Position = corner; shade = corner; }
      \n[fragment shader]\n${header}
      in vec4 shade; out vec4 pixel; void main() { pixel = shade * 2.0; }`);
    expect(execute(shaders[1], { shade: [1, 2, 3, 4] }).outputs.pixel).toEqual([2, 4, 6, 8]);
  });

  it("has neither without an extension", () => {
    expect(getInputError(() => compileShader("vertex", "#version 120\nin vec4 corner;")).reason).toContain("GLSL 1.30");
  });
});

describe("the derivative of a constant", () => {
  it.each(["dFdx", "dFdy", "fwidth", "dFdxFine", "dFdyCoarse", "fwidthFine"])("is a constant zero: %s", (name) => {
    const source = `#version 450
      const vec2 slope = ${name}(vec2(3.0, -1.0));
      out vec2 pixel;
      void main() { float sized[int(slope.x) + 2]; pixel = slope + float(sized.length()); }`;
    expect(execute(compileShader("fragment", source)).outputs.pixel).toEqual([2, 2]);
  });
});

describe("an invariant output", () => {
  it.each([
    ["a break", "", "for (int i = 0; i < 4; i++) { if (x * x > float(i)) break; level += 1.0; }"],
    ["a return", "", "if (x * x > 1.0) return; level = 1.0;"],
    ["a call", "void raise() { level = 1.0; }", "if (x * x > 1.0) raise();"],
  ])("makes the condition of %s exact", (_, functions, body) => {
    const source = `#version 450\nin float x; invariant out float level; ${functions} void main() { level = 0.0; ${body} }`;
    const products = compileShader("vertex", source).entry.instrs.filter((instr) => instr.op?.name === "fmul");
    expect(products.map((instr) => instr.exact)).toEqual([true]);
  });
});
