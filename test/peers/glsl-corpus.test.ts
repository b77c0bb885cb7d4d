import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { InputError } from "../../compiler/ir/errors.ts";
import { compileProgram, compileShader, readFiles } from "../frontend/glsl/compile.ts";

const reference = process.env.NIRLAB_REFERENCE;

/** Compiles and validates a reference corpus directory. Any error other than InputError fails the test. */
function compileAll(directory) {
  const accepted = [];
  const rejected = [];
  for (const { name, text } of readFiles(join(reference, "corpus", directory), /\.(shader_test|vert|frag)$/)) {
    try {
      if (name.endsWith(".shader_test")) compileProgram(text, name);
      else compileShader(name.endsWith(".vert") ? "vertex" : "fragment", text, { file: name });
      accepted.push(name);
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      rejected.push(error.message);
    }
  }
  expect(accepted.length + rejected.length).toBeGreaterThan(500);
  return { accepted, rejected };
}

describe.skipIf(!reference)("the GLSL front end on public shaders", () => {
  it.each(["shader-db", "piglit/valid"])("compiles all of %s", (directory) => {
    expect(compileAll(directory).rejected).toEqual([]);
  });

  it("links piglit's tests, except for subroutines", () => {
    const { rejected } = compileAll("piglit/run");
    expect(rejected.filter((message) => !message.includes("subroutines are not supported"))).toEqual([]);
  });

  it("rejects piglit's invalid shaders", () => {
    expect(compileAll("piglit/invalid").accepted).toEqual([]);
  });
});
