import { assertDefined } from "../../ir/errors.ts";
import type { Program, Stage } from "../../ir/shader.ts";
import type { Input } from "../input.ts";
import { parseShaderTest } from "../shader-test/index.ts";
import { compileGlsl, compileShaderTest, type GlslOptions } from "./index.ts";

/** The extension of a standalone shader names its stage: `blur.frag` or `blur.frag.glsl`. */
export const GLSL_FILE = /\.(vert|tesc|tese|geom|frag|comp)(?:\.glsl)?$/i;

const STAGES: Readonly<Record<string, Stage>> = {
  vert: "vertex",
  tesc: "tess_ctrl",
  tese: "tess_eval",
  geom: "geometry",
  frag: "fragment",
  comp: "compute",
};

export function openGlsl(file: string, bytes: Uint8Array, options: GlslOptions): Input {
  const stage = STAGES[assertDefined(GLSL_FILE.exec(file), "a GLSL file's name")[1].toLowerCase()];
  return createSingleProgramInput(file, bytes, (text) => compileGlsl(stage, text, { ...options, file }));
}

export function openShaderTest(file: string, bytes: Uint8Array, options: GlslOptions): Input {
  return createSingleProgramInput(file, bytes, (text) => compileShaderTest(parseShaderTest(text, file), options));
}

function createSingleProgramInput(name: string, bytes: Uint8Array, compile: (text: string) => Program): Input {
  return { entries: [{ name, read: () => compile(new TextDecoder().decode(bytes)) }], warnings: [] };
}
