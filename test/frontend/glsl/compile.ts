import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { execute } from "../../../compiler/execute/index.ts";
import { compileGlsl, compileShaderTest } from "../../../compiler/frontend/glsl/index.ts";
import { parseShaderTest } from "../../../compiler/frontend/shader-test/index.ts";
import { InputError } from "../../../compiler/ir/errors.ts";
import { validateShader } from "../../../compiler/ir/validate.ts";
import { ROOT } from "../../paths.ts";

/** Compiles one source and validates the IR. */
export function compileShader(stage, source, options = {}) {
  const [shader] = compileGlsl(stage, source, { file: "test.glsl", ...options }).shaders;
  validateShader(shader);
  return shader;
}

/** Compiles a .shader_test file and validates the IR. */
export function compileProgram(text, file = "test.shader_test") {
  const program = compileShaderTest(parseShaderTest(text, file));
  for (const shader of program.shaders) validateShader(shader);
  return program;
}

/** Runs a vertex shader that declares `globals` and whose main is `body`. Returns its `result` output. */
export function runMain(type, globals, body, values = {}) {
  const source = `#version 450\nout ${type} result;\n${globals}\nvoid main() {\n${body}\n}`;
  return execute(compileShader("vertex", source), values).outputs.result;
}

/** Returns the InputError that `compile` throws. Other errors are rethrown. */
export function getInputError(compile) {
  try {
    compile();
  } catch (error) {
    if (error instanceof InputError) return error;
    throw error;
  }
  throw new Error("the input was accepted");
}

export function readFiles(directory, pattern) {
  const names = readdirSync(directory, { recursive: true }).filter((name) => pattern.test(name));
  return names.sort().map((name) => ({ name, text: readFileSync(join(directory, name), "utf8") }));
}

export function readBundledShaders() {
  return readFiles(join(ROOT, "notebooks/shaders"), /\.shader_test$/);
}
