/** The GLSL front end: preprocess, parse and check each source, link each stage and the program, then build IR. */
import { InputError, UnsupportedError } from "../../ir/errors.ts";
import { type Program, type Stage, stages } from "../../ir/shader.ts";
import { getSectionLocation, type Section, type ShaderTest } from "../shader-test/index.ts";
import { checkUnit } from "./check/index.ts";
import type { Unit } from "./check/unit.ts";
import { emitShader } from "./emit/index.ts";
import type { Language } from "./language.ts";
import { linkProgram } from "./link/program.ts";
import { linkStage } from "./link/stage.ts";
import { evictAtoms } from "./syntax/atoms.ts";
import { type GlslOptions, type GlslSource, preprocess } from "./syntax/preprocessor.ts";

export { glslLimits } from "./limits.ts";
export type { GlslOptions, IncludeResolver } from "./syntax/preprocessor.ts";

/**
 * Compiles one shader source into a single-stage program. The source may be incomplete: without `main`, all functions
 * are emitted along with a placeholder entry point. A function without a body cannot be executed.
 */
export function compileGlsl(
  stage: Stage,
  text: string,
  options: GlslOptions & { readonly file?: string } = {},
): Program {
  const file = options.file ?? `<${stage} shader>`;
  const glslStages = Object.values(SECTION_STAGES);
  if (!glslStages.includes(stage)) {
    throw new InputError(`GLSL has no ${stage} stage; its stages are ${glslStages.join(", ")}`, { file });
  }
  evictAtoms();
  const linked = linkStage([checkUnit(stage, preprocess({ file, text, firstLine: 1 }, options))], false);
  linkProgram([linked], true);
  return { name: file, shaders: [emitShader(linked, file)] };
}

/** Compiles and links the shaders of a .shader_test file. */
export function compileShaderTest(test: ShaderTest, options: GlslOptions = {}): Program {
  const { file, requirements } = test;
  evictAtoms();
  const units = new Map<Stage, { section: Section; units: Unit[] }>();
  for (const section of test.sections) {
    const stage = getSectionStage(test, section);
    if (stage === undefined) continue;
    const text = section.name.endsWith("passthrough") ? PASSTHROUGH : section.text;
    const source: GlslSource = { file, text, firstLine: section.firstLine, defaultVersion: requirements.glsl };
    const stream = preprocess(source, options);
    stream.language.compatibility ||= requirements.compatibility || mayBeCompatibility(test, stream.language);
    units.getOrInsert(stage, { section, units: [] }).units.push(checkUnit(stage, stream));
  }
  if (units.size === 0) throw new InputError("this .shader_test file has no shader, and so no main()", { file });

  const linked = stages.flatMap((stage) => {
    const sources = units.get(stage);
    if (sources === undefined) return [];
    const linkedStage = linkStage(sources.units, true);
    if (linkedStage.main === undefined)
      throw new InputError(`the ${stage} shader has no main()`, getSectionLocation(test, sources.section));
    if (stage === "compute" && units.size > 1)
      throw new InputError(
        "a compute shader cannot be linked with other stages",
        getSectionLocation(test, sources.section),
      );
    return [linkedStage];
  });
  linkProgram(linked, requirements.separable);
  return { name: file, shaders: linked.map((stage) => emitShader(stage, file)) };
}

/**
 * GLSL 1.40 has no profiles, so the application's context decides. A captured program (no `[test]` section) requires
 * the highest version among its sources, although a source without `#version` was written for 1.10.
 */
function mayBeCompatibility({ sections }: ShaderTest, { version, hasVersionDirective }: Language): boolean {
  return version === 140 || (!hasVersionDirective && !sections.some(({ name }) => name === "test"));
}

const SECTION_STAGES: Readonly<Record<string, Stage | undefined>> = {
  "vertex shader": "vertex",
  "tessellation control shader": "tess_ctrl",
  "tessellation evaluation shader": "tess_eval",
  "geometry shader": "geometry",
  "fragment shader": "fragment",
  "compute shader": "compute",
};

/** The source of `[vertex shader passthrough]`. */
const PASSTHROUGH = `#if __VERSION__ >= 130
#define attribute in
#endif
attribute vec4 piglit_vertex; void main() { gl_Position = piglit_vertex; }`;

/** Returns undefined for a section without code. Throws for code other than GLSL. */
function getSectionStage(test: ShaderTest, section: Section): Stage | undefined {
  const { name } = section;
  const stage = name === "vertex shader passthrough" ? "vertex" : SECTION_STAGES[name];
  if (stage !== undefined || name === "require" || name === "test" || name === "vertex data") return stage;
  let subject = `[${name}] is`;
  if (name.endsWith(" program")) subject = "ARB assembly is";
  else if (/^(mesh|task) /.test(name)) subject = "mesh shaders are";
  throw new UnsupportedError(`${subject} not supported`, getSectionLocation(test, section));
}
