/** Functions that create live shaders and programs. */
import { existsSync } from "node:fs";
import { join } from "node:path";
import { compileGlsl, type GlslOptions } from "../../frontend/glsl/index.ts";
import { parseNir } from "../../frontend/nir/index.ts";
import { type Builder, buildShader } from "../../ir/builder.ts";
import { InputError } from "../../ir/errors.ts";
import type { Program, Shader, Stage } from "../../ir/shader.ts";
import { validateShader } from "../../ir/validate.ts";
import { type CheckOptions, checkEquivalent } from "../../verify/index.ts";
import { escapeControls } from "../../view/index.ts";
import { CheckReport } from "../check.ts";
import { getErrorMessage } from "../errors.ts";
import { findShaderFiles, getBundledDirectory, readFile } from "../files.ts";
import type { TargetOrPipeline } from "../pipelines.ts";
import { type ReadSettings, readSource } from "../read.ts";
import { parseStage } from "../stages.ts";
import type { AssemblyOptions } from "./machine-code.ts";
import { LiveProgram } from "./program.ts";
import { createLinkage, LiveShader } from "./shader.ts";

/** Creates a live shader whose entry point `body` builds. `s.builder` continues building from a later cell. */
export function build(stage: Stage, body: (b: Builder) => void = () => {}): LiveShader {
  const shader = buildShader(stage, body);
  validateShader(shader);
  const liveShader = createSingleStage(shader, "", "build");
  // `body` may have kept references to IR objects, so start tracking them for undo.
  void liveShader.shader;
  return liveShader;
}

/** A live shader from GLSL source. */
export function glsl(stage: Stage, source: string, options: GlslOptions = {}): LiveShader {
  return createLinkage(compileGlsl(parseStage(stage), source, options), source, "glsl").shaders[0];
}

/** A live shader from NIR text, as printed by nirlab or Mesa. */
export function nir(text: string): LiveShader {
  return createSingleStage(parseNir(text), text, "nir");
}

/**
 * Loads the program in a .shader_test, GLSL, SPIR-V or NIR file. If `file` does not exist, it is looked up among the
 * bundled shaders. Use `loadAll` for an archive of several programs.
 */
export function load(file: string, settings?: ReadSettings): LiveProgram {
  const programs = loadAll(file, settings);
  if (programs.length === 1) return programs[0];
  throw new InputError(`the file contains ${programs.length} programs; use loadAll()`, { file });
}

/** Loads every readable program in a file, and prints a warning for each unreadable program. */
export function loadAll(file: string, settings?: ReadSettings): LiveProgram[] {
  const bundled = existsSync(file) ? [] : findShaderFiles(getBundledDirectory());
  const bytes = readFile(file, bundled.find((found) => found.file.endsWith(join("/", file)))?.file);
  const { programs, failures, text } = readSource(file, bytes, settings);
  if (programs.length === 0 && failures.length > 0) throw failures[0].error;
  for (const { error } of failures) console.warn(`Warning: ${escapeControls(getErrorMessage(error))}`);
  return programs.map((program) => createLiveProgram(program, text()));
}

export function createLiveProgram(program: Program, text: string): LiveProgram {
  return new LiveProgram(createLinkage(program, text, "load"));
}

/** Tests two shaders or programs for equivalence. On a mismatch, reports the smallest inputs found. */
export function check(before: LiveShader | LiveProgram, after: typeof before, options?: CheckOptions): CheckReport {
  const [a, b] = [before, after].map((unit) => (unit instanceof LiveShader ? unit.shader : unit.getSource().program));
  return new CheckReport(checkEquivalent(a, b, options));
}

/** The machine code of a file's programs as text, of one stage or of all. */
export function assembly(
  file: string,
  target?: TargetOrPipeline,
  options: AssemblyOptions & ReadSettings & { stage?: string } = {},
): string {
  const stage = options.stage === undefined ? undefined : parseStage(options.stage);
  const units = loadAll(file, options).map((program) => (stage === undefined ? program : program.stage(stage)));
  return units.map((unit) => unit.asm(target, options).toString()).join("\n");
}

function createSingleStage(shader: Shader, text: string, startLabel: string): LiveShader {
  return createLinkage({ name: shader.name, shaders: [shader] }, text, startLabel).shaders[0];
}
