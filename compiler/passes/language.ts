/** The pass driver's `Language` implementations for a NIR shader and for a linked program. */

import { analyses } from "../analysis/index.ts";
import { type Analysis, preserveMetadata } from "../analysis/metadata.ts";
import type { CapturedState, Language, LinkedLanguage, MetadataManager } from "../driver/language.ts";
import { createUnknownNameError } from "../driver/suggest.ts";
import { cloneProgram, cloneShader } from "../ir/clone.ts";
import { printShader, printSubject } from "../ir/print.ts";
import { measureShader } from "../ir/query.ts";
import type { Program, Shader } from "../ir/shader.ts";
import { validateShader } from "../ir/validate.ts";
import { ShaderState } from "./shader-state.ts";

export function getAnalysis(name: string): Analysis {
  const analysis = analyses.find((entry) => entry.name === name);
  if (analysis !== undefined) return analysis;
  const validNames = analyses.map((entry) => entry.name);
  throw createUnknownNameError("metadata", name, validNames);
}

const shaderMetadata: MetadataManager<Shader> = {
  require(shader, names) {
    for (const name of names) {
      for (const impl of shader.functions) getAnalysis(name).of(impl);
    }
  },
  invalidate(shader, progress, preserved) {
    for (let i = 0, functions = shader.functions; i < functions.length; i++) {
      const impl = functions[i];
      if (progress && !impl.untouched && impl.metadata.size > 0) preserveMetadata(impl, preserved);
      impl.untouched = false;
    }
  },
  listValid: (shader) =>
    analyses.filter((entry) => shader.functions.some((impl) => entry.isValid(impl))).map((entry) => entry.name),
  findStale: (shader) => analyses.find((entry) => shader.functions.some((impl) => entry.isStale(impl)))?.name ?? null,
};

export const nirLanguage: Language<Shader> = {
  name: "NIR",
  clone: cloneShader,
  validate: validateShader,
  getFingerprint: (shader) => printShader(shader),
  capture: (shader) => new ShaderState(shader),
  getLabel: (shader) => (shader.name === "" ? `the ${shader.stage} shader` : `${shader.name} (${shader.stage})`),
  describe: (shader, subject) => printSubject(shader, subject.id),
  measure: measureShader,
  metadata: shaderMetadata,
};

export const programLanguage: LinkedLanguage<Program, Shader> = {
  name: "a linked program",
  stageLanguage: nirLanguage,
  stages: (program) => program.shaders.map((shader) => ({ name: shader.stage, ir: shader })),
  clone: cloneProgram,
  validate(program) {
    for (const shader of program.shaders) validateShader(shader);
  },
  getFingerprint: (program) => program.shaders.map((shader) => printShader(shader)).join(""),
  capture(program) {
    const states = program.shaders.map((shader) => new ShaderState(shader));
    const compareStages =
      (method: keyof CapturedState<Shader>) =>
      ({ shaders }: Program): boolean =>
        shaders.length === states.length && states.every((state, index) => state[method](shaders[index]));
    return { isIdentical: compareStages("isIdentical"), isSameCode: compareStages("isSameCode") };
  },
  getLabel: (program) => program.name || "the program",
  describe: (_program, subject) => ("name" in subject ? String(subject.name) : `#${subject.id}`),
  metadata: {
    require(program, names) {
      for (const shader of program.shaders) shaderMetadata.require(shader, names);
    },
    invalidate(program, progress, preserved) {
      for (const shader of program.shaders) shaderMetadata.invalidate(shader, progress, preserved);
    },
    listValid: (program) => [...new Set(program.shaders.flatMap(shaderMetadata.listValid))],
    findStale: (program) => program.shaders.map(shaderMetadata.findStale).find((name) => name !== null) ?? null,
  },
};
