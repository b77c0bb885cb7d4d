import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { load, nir } from "../../compiler/session/live/load.ts";
import { createTemporaryDirectory, nirlab } from "../nirlab.ts";
import { assemble, buildArchive } from "./spirv/assemble.ts";

const FILES = {
  "empty.vert": "",
  "empty.geom": "",
  "guarded.comp": "#version 450\nint twice(int x) { return 2 * x; }\n#if 0\nvoid main() {}\n#endif",
  "empty.shader_test": "",
  "requirements.shader_test": "[require]\nGLSL >= 1.10\n",
  "stage.shader_test": "[fragment shader]\n",
  "empty.nir": "",
  "header.nir": "shader: MESA_SHADER_FRAGMENT\n",
  "empty.spv": "",
  "library.spv": assemble("OpCapability Capability.Shader"),
  "empty.foz": "",
  "header.foz": buildArchive(),
};

const directory = createTemporaryDirectory();
for (const [name, contents] of Object.entries(FILES)) writeFileSync(join(directory, name), contents);
const partialShader = join(directory, "guarded.comp");

describe("a file without main", () => {
  it.each(["run", "check", "check -p polaris10", "compare --without opt_cse"])(
    "fails in '%s', for every file type",
    (command) => {
      const { status, stdout, stderr } = nirlab([...command.split(" "), "-j", "1", directory]);
      const lines = (stdout + stderr).split("\n");
      const isReported = (name) => lines.some((line) => line.includes(name) && line.includes("main()"));
      expect(Object.keys(FILES).filter((name) => !isReported(name))).toEqual([]);
      expect(status).not.toBe(0);
    },
  );

  it("is loaded and optimized, but not compiled or checked, even from its NIR text", () => {
    const { status, stdout } = nirlab(["opt", partialShader]);
    expect(status).toBe(0);
    for (const program of [load(partialShader), nir(stdout)]) {
      for (const method of ["stats", "asm", "check"])
        expect(() => program[method]()).toThrow("the compute shader has no main()");
    }
  });
});
