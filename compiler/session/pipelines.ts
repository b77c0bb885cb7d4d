import type { Pass } from "../driver/pass.ts";
import { Pipeline } from "../driver/pipeline.ts";
import { createUnknownNameError } from "../driver/suggest.ts";
import { InputError } from "../ir/errors.ts";
import type { Shader } from "../ir/shader.ts";
import { passCatalog } from "../passes/index.ts";
import { nirLanguage } from "../passes/language.ts";
import { findTarget } from "../targets/index.ts";
import type { PipelineOptions } from "../targets/target.ts";

/** A target name selects that target's standard pipeline. */
export type TargetOrPipeline = string | Pipeline;

/** Cached so that standard nodes can be recognized by identity in edited pipelines. */
const standardPipelines = new Map<string, Pipeline>();

/**
 * A target's standard pipeline, from linking to register allocation. `without`, `after`, `before`, `replace` and
 * `minimal` each return a modified copy.
 */
export function pipeline(target = "skl", options: PipelineOptions = {}): Pipeline {
  const enabled = Object.fromEntries(Object.entries(options).filter(([, value]) => value));
  const key = JSON.stringify([target, enabled]);
  return standardPipelines.getOrInsertComputed(key, () => findTarget(target).pipeline(enabled));
}

/** The standard pipeline of the same target and options. */
export function getStandardPipeline({ target, options }: Pipeline): Pipeline {
  return pipeline(target, options);
}

export function toPipeline(target: TargetOrPipeline | undefined): Pipeline {
  if (target instanceof Pipeline) return target;
  if (target === undefined || typeof target === "string") return pipeline(target);
  throw new InputError('Expected a target such as "skl", or a pipeline such as pipeline("skl").after("opt_cse", pass)');
}

/** Looks up a built-in pass by name. A pass object is returned as is. */
export function resolvePass(pass: Pass | string): Pass {
  if (typeof pass === "string") {
    const names = passCatalog.map((entry) => entry.pass.name);
    if (!names.includes(pass)) throw createUnknownNameError("pass", pass, names);
    return passCatalog[names.indexOf(pass)].pass;
  }
  if (pass?.kind === "pass") return pass;
  throw new InputError("Expected a pass or its name; definePass(name, fn) creates a pass from a function");
}

export function resolveNirPass(passOrName: Pass<Shader> | string): Pass<Shader> {
  const pass = resolvePass(passOrName);
  if (pass.language === nirLanguage) return pass as Pass<Shader>;
  throw new InputError(`${pass.name} works on ${pass.language.name}, not on one shader's NIR; use trace() to see it`);
}
