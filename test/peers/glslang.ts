/** Compares the GLSL front end with the SPIR-V front end applied to glslang's output. */
import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { compileGlsl } from "../../compiler/frontend/glsl/index.ts";
import { readPrograms } from "../../compiler/frontend/index.ts";
import { checkEquivalent } from "../../compiler/verify/index.ts";

export const SUFFIXES = {
  vertex: "vert",
  tess_ctrl: "tesc",
  tess_eval: "tese",
  geometry: "geom",
  fragment: "frag",
  compute: "comp",
};

function runTool(program, args, input = "") {
  const { error, status, stdout, stderr } = spawnSync(program, args, { input, encoding: "utf8" });
  if (error) throw error;
  return status === 0 ? null : stdout + stderr;
}

/** Returns glslang's module before and after spirv-opt, or glslang's error output. */
export function compileWithGlslang(directory, stage, source, target) {
  const [plain, optimized] = [join(directory, "plain.spv"), join(directory, "optimized.spv")];
  const options = [
    "--target-env",
    target,
    "--auto-map-locations",
    "--auto-map-bindings",
    "--stdin",
    "-S",
    SUFFIXES[stage],
  ];
  const errorOutput = runTool("glslangValidator", [...options, "-o", plain], source);
  if (errorOutput !== null) return { errorOutput, modules: [] };
  const files = runTool("spirv-opt", ["-O", plain, "-o", optimized]) === null ? [plain, optimized] : [plain];
  return { errorOutput, modules: files.map((file) => readFileSync(file)) };
}

/** Each compiler assigns implicit locations and bindings differently, so variables are matched by name. */
export function compareFrontEnds(stage, source, module, target) {
  const [expected] = compileGlsl(stage, source, { vulkan: target !== "opengl" }).shaders;
  const [actual] = readPrograms("glslang.spv", module)[0].shaders;
  for (const variable of actual.variables) {
    const match = expected.variables.find(({ name, mode }) => name === variable.name && mode === variable.mode);
    if (match === undefined) continue;
    const { location, component, binding, descriptorSet } = match;
    Object.assign(variable, { location, component, binding, descriptorSet });
  }
  return checkEquivalent(expected, actual, { trials: 8, explain: false });
}
