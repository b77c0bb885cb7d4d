/** `check` cannot detect a wrong block layout, because both of its sides share it, so glslang is the reference. */
import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { compileGlsl } from "../../compiler/frontend/glsl/index.ts";
import { readPrograms } from "../../compiler/frontend/index.ts";
import { parseShaderTest } from "../../compiler/frontend/shader-test/index.ts";
import { InputError } from "../../compiler/ir/errors.ts";
import { stripArrays } from "../../compiler/ir/types.ts";
import { readBundledShaders } from "../frontend/glsl/compile.ts";
import { createTemporaryDirectory } from "../nirlab.ts";
import { SUFFIXES } from "./glslang.ts";
import { reference, sampleCorpus } from "./reference.ts";
import { vulkanShaders } from "./vulkan-shaders.ts";

const modulePath = join(createTemporaryDirectory(), "layout.spv");
const BLOCK_DECLARATION = /\b(uniform|buffer)\s+\w+\s*\{/;
const SAMPLE_SIZE = 40;

/** Lists each offset, stride and matrix order in `type`, one per line. */
function listLayout(type, path) {
  if (type.kind === "matrix") return [`${path}: stride ${type.stride}, rowMajor ${type.rowMajor}`];
  if (type.kind === "array") return [`${path}: stride ${type.stride}`, ...listLayout(type.element, `${path}[]`)];
  return type.fields.flatMap(({ name, offset, type }) => [
    `${path}.${name}: offset ${offset}`,
    ...listLayout(type, `${path}.${name}`),
  ]);
}

function listBlockLayouts({ shaders: [shader] }) {
  const blocks = shader.variables.filter(({ mode }) => ["ubo", "ssbo", "push_const"].includes(mode));
  return blocks.flatMap(({ mode, type }) => listLayout(stripArrays(type), `${mode} ${stripArrays(type).name}`));
}

/** Compares the layouts of every block in `source`. Returns false if either compiler rejects it. */
function compareLayouts({ name, stage, source }) {
  const options = ["-V", "--amb", "--aml", "--stdin", "-S", SUFFIXES[stage], "-o", modulePath];
  const { error, status } = spawnSync("glslangValidator", options, { input: source });
  if (error) throw error;
  if (status !== 0) return false;
  try {
    const actual = listBlockLayouts(compileGlsl(stage, source, { vulkan: true }));
    const expected = listBlockLayouts(readPrograms("layout.spv", readFileSync(modulePath))[0]);
    expect(actual.toSorted(), name).toEqual(expected.toSorted());
    return true;
  } catch (error) {
    if (error instanceof InputError) return false;
    throw error;
  }
}

/** Lists the sources that declare a block, rewritten to GLSL 4.50, where glslang accepts the most of them. */
function listBlockSources({ name, text }) {
  const stages = { "tessellation control": "tess_ctrl", "tessellation evaluation": "tess_eval" };
  return parseShaderTest(text, name).sections.flatMap((section) => {
    const kind = /^(.*) shader$/.exec(section.name)?.[1];
    if (kind === undefined || !BLOCK_DECLARATION.test(section.text)) return [];
    // Vulkan has no uniforms outside blocks, and no `shared` or `packed` layout.
    const body = section.text
      .replace(/^\s*#\s*(version|extension GL_ARB_(uniform_buffer_object|arrays_of_arrays)).*/gm, "")
      .replace(/^\s*uniform\s+(?![^;]*(sampler|image|\{))/gm, "")
      .replace(/(?<=layout\s*\([^)]*)\b(shared|packed)\b/g, "std140");
    return [{ name, stage: stages[kind] ?? kind, source: `#version 450\n${body}` }];
  });
}

const STRUCTS = `#version 450
  #extension GL_EXT_scalar_block_layout : enable
  struct Small { float x; };
  struct Mixed { vec3 a; bool b; mat3x2 c; vec2 d[3]; };
  struct Nested { int a; Small b[2]; Mixed c; mat2x3 d[2]; uint e; };`;

const MEMBER_LISTS = [
  "float a[3]; vec2 b[2]; vec3 c[2]; float d; ivec4 e; bvec3 f; uint g[2][3];",
  "mat2 a; mat3 b; float c; mat2x4 d; layout(row_major) mat4x2 e[2]; layout(column_major) mat3x2 f; int g;",
  "Small a; float b; Mixed c[2]; layout(row_major) Nested d; Nested e[2][2]; vec2 f;",
  "float a; layout(offset = 64) vec2 b; float c; layout(offset = 160) int e;",
  "layout(offset = 128) mat2 a; layout(offset = 0) vec3 b; float c; layout(offset = 64) vec2 d[2];",
];

const BLOCK_QUALIFIERS = [
  "buffer",
  "uniform",
  "layout(push_constant) uniform",
  "layout(std140) buffer",
  "layout(std430) uniform",
  "layout(scalar) buffer",
  "layout(row_major) buffer",
  "layout(scalar, row_major) uniform",
  "layout(push_constant, std140) uniform",
  "layout(std430, align = 16) buffer",
  "layout(std140, row_major) buffer; buffer",
  "layout(scalar, row_major) uniform; layout(push_constant) uniform",
];

describe("offsets and strides equal glslang's", () => {
  it.each(BLOCK_QUALIFIERS)("in a block declared '%s'", (qualifiers) => {
    for (const members of MEMBER_LISTS) {
      const tail = qualifiers.endsWith("buffer") && !members.includes("offset = 0") ? "vec3 tail[];" : "";
      const source = `${STRUCTS}\n${qualifiers} Block { ${members} ${tail} } block;\nvoid main() {}`;
      expect(compareLayouts({ name: members, stage: "fragment", source }), members).toBe(true);
    }
  });

  // glslang ignores `align` unless the block itself names its packing, contrary to the GLSL specification.
  it.each(["std140", "std430", "scalar"])("with aligned members in a %s block", (packing) => {
    const members = "float a; layout(align = 32) float b; layout(offset = 80, align = 64) int c; vec2 d;";
    const source = `${STRUCTS}\nlayout(${packing}) buffer Block { ${members} };\nvoid main() {}`;
    expect(compareLayouts({ name: members, stage: "fragment", source })).toBe(true);
  });

  it("in the bundled shaders and the Vulkan samples", () => {
    const sources = [...readBundledShaders().flatMap(listBlockSources), ...vulkanShaders];
    expect(sources.filter(compareLayouts).length).toBeGreaterThan(15);
  });

  it.skipIf(!reference).each(["shader-db", "piglit/run", "piglit/run-extended"])("in %s", (directory) => {
    const sources = sampleCorpus(directory, ".shader_test", 1).flatMap((name) =>
      listBlockSources({ name, text: readFileSync(name, "utf8") }),
    );
    const step = process.env.NIRLAB_SWEEP ? 1 : Math.ceil(sources.length / SAMPLE_SIZE);
    const compared = sources.filter((source, index) => index % step === 0 && compareLayouts(source));
    expect(compared.length).toBeGreaterThan(0);
  });
});
