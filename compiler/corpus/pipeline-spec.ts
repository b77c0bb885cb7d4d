/** A pipeline as plain data: a worker rebuilds it from that, and cache keys are hashes of it. */

import { createRequire } from "node:module";
import { inspect } from "node:util";
import { hashContent } from "../cache/hash.ts";
import { getBodies, listNodes, listSteps, type PipelineNode, withBodies } from "../driver/nodes.ts";
import { createPass, type Pass } from "../driver/pass.ts";
import { Pipeline, type PipelineEdit } from "../driver/pipeline.ts";
import { assertDefined, InputError } from "../ir/errors.ts";
import { passCatalog } from "../passes/index.ts";
import { getRules, rulePass } from "../passes/rule-pass.ts";
import type { Rules } from "../rules/pattern.ts";
import { type BundledModule, bundleModule, evaluateModule, withModuleErrors } from "../session/modules.ts";
import { pipeline as getStandardPipeline, type TargetOrPipeline, toPipeline } from "../session/pipelines.ts";

/** Where a thread finds the code of a node. */
type NodeOrigin =
  /** An index into `listBuiltinNodes`. */
  | { readonly kind: "builtin"; readonly index: number; readonly options?: object }
  | { readonly kind: "rules"; readonly name: string; readonly rules: Rules }
  /** An index into the `added` of the pipeline that the module makes of `input`. */
  | { readonly kind: "module"; readonly module: BundledModule; readonly input: PipelineSpec; readonly index: number }
  /** A node without code of its own, such as a fixpoint loop. */
  | { readonly kind: "structure"; readonly node: PipelineNode }
  /** A closure, which runs only on the thread that defined it. Other threads get a placeholder. */
  | { readonly kind: "local"; readonly name: string; readonly parts?: Pass["parts"]; readonly language?: string };

/** An index into `PipelineSpec.origins`, followed by the node's bodies. */
type NodeSpec = readonly [origin: number, ...bodies: (readonly NodeSpec[])[]];

export interface PipelineSpec extends Pick<Pipeline, "name" | "target" | "options"> {
  /** Equal for specs that rebuild to interchangeable pipelines. */
  readonly id: string;
  readonly buildHash: string;
  /** One for each distinct node, so that rebuilding preserves which occurrences are the same pass. */
  readonly origins: readonly NodeOrigin[];
  readonly optimizer: readonly NodeSpec[];
  readonly backEnd: readonly NodeSpec[];
  readonly edits: readonly { readonly kind: PipelineEdit["kind"]; readonly pass?: number }[];
}

export interface ModuleOptions {
  /** Lets workers load a module that reads files or the environment. These must not change while the pipeline is used. */
  readonly useWorkers?: boolean;
}

/** Read on load, because a rebuild replaces the file while this thread keeps running the old code. */
const BUILD_HASH: string = createRequire(import.meta.url)("#dist/build.json").hash;

const moduleOrigins = new WeakMap<PipelineNode, NodeOrigin>();
const builtinNodes = new WeakMap<Pipeline, PipelineNode[]>();
const specs = new WeakMap<Pipeline, PipelineSpec>();
/** On a worker: the pipelines rebuilt so far by spec id, and those that modules made by module id. */
const rebuiltPipelines = new Map<string, Promise<Pipeline>>();

/**
 * Applies a .ts or .js file's default export, a function from pipeline to pipeline. Each worker loads the module
 * again, unless it reads files or the environment: then its passes run on this thread, as they were loaded.
 */
export async function withModule(
  target: TargetOrPipeline,
  path: string,
  options: ModuleOptions = {},
): Promise<Pipeline> {
  const input = toPipeline(target);
  const module = await bundleModule(path);
  return applyModule(module, input, options.useWorkers ?? !module.readsExternalState);
}

async function applyModule(module: BundledModule, input: Pipeline, useWorkers: boolean): Promise<Pipeline> {
  const output = await withModuleErrors<unknown>(module, async () => {
    const { default: transform } = await evaluateModule(module);
    return typeof transform === "function" ? transform(input) : undefined;
  });
  if (!(output instanceof Pipeline)) {
    const example = '(p) => p.after("opt_algebraic", mine)';
    throw new InputError(`its default export must be a function from pipeline to pipeline, such as ${example}`, {
      file: module.path,
    });
  }
  for (const [index, pass] of useWorkers ? output.added.entries() : []) {
    if (input.added.includes(pass)) continue;
    moduleOrigins.set(pass, { kind: "module", module, input: serializePipeline(input), index });
  }
  return output;
}

export function serializePipeline(pipeline: Pipeline): PipelineSpec {
  return specs.getOrInsertComputed(pipeline, () => {
    const indices = new Map<PipelineNode, number>();
    const getIndex = (node: PipelineNode): number => indices.getOrInsert(node, indices.size);
    const serializeNodes = (nodes: readonly PipelineNode[]): NodeSpec[] =>
      nodes.map((node) => [getIndex(node), ...getBodies(node).map(serializeNodes)]);
    const { name, target, options } = pipeline;
    const [optimizer, backEnd] = [pipeline.optimizer, pipeline.backEnd].map(serializeNodes);
    const edits = pipeline.edits.map((edit) => ({ ...edit, pass: "pass" in edit ? getIndex(edit.pass) : undefined }));
    const origins = [...indices.keys()].map((node) => findOrigin(node, pipeline));
    const description = [name, target, formatExactly(options), optimizer, backEnd, edits, origins.map(describeOrigin)];
    const id = hashContent(JSON.stringify(description));
    return { id, buildHash: BUILD_HASH, name, target, options, origins, optimizer, backEnd, edits };
  });
}

export function deserializePipeline(spec: PipelineSpec): Promise<Pipeline> {
  if (spec.buildHash !== BUILD_HASH) throw new Error("nirlab was rebuilt after this session started: restart it");
  return rebuiltPipelines.getOrInsertComputed(spec.id, async () => {
    const standard = getStandardPipeline(spec.target, spec.options);
    const nodes = await Array.fromAsync(spec.origins, (origin) => resolveOrigin(origin, standard));
    const buildNodes = (list: readonly NodeSpec[]): PipelineNode[] =>
      list.map(([index, ...bodies]) => withBodies(nodes[index], bodies.map(buildNodes)));
    const edits = spec.edits.map(({ pass, ...edit }) => (pass === undefined ? edit : { ...edit, pass: nodes[pass] }));
    const parts = { ...spec, optimizer: buildNodes(spec.optimizer), backEnd: buildNodes(spec.backEnd) };
    return new Pipeline(parts, edits as PipelineEdit[]);
  });
}

/**
 * Identifies the function that `nodes`, a part of `pipeline`, compute in this build of the compiler. It is undefined if
 * they run a user's function, whose result may depend on anything.
 */
export function hashNodes(nodes: readonly PipelineNode[], pipeline: Pipeline): string | undefined {
  let isCacheable = true;
  const { added } = pipeline;
  const describeNodes = (list: readonly PipelineNode[]): unknown[] =>
    list.map((node) => {
      const origin = findOrigin(node, pipeline);
      if (origin.kind === "local" || origin.kind === "module") isCacheable = false;
      return [describeOrigin(origin), added.includes(node as Pass), getBodies(node).map(describeNodes)];
    });
  const stepNames = listSteps(nodes).map(({ name }) => name);
  const off = pipeline.off.filter((name) => stepNames.includes(name.split(".")[0])).sort();
  const description = JSON.stringify([
    BUILD_HASH,
    pipeline.target,
    formatExactly(pipeline.options),
    off,
    describeNodes(nodes),
  ]);
  return isCacheable ? hashContent(description) : undefined;
}

/** True if any of `nodes`, or of the nodes in them, can run only on the thread that defined it. */
export function containsLocalNode(nodes: readonly PipelineNode[], pipeline: Pipeline): boolean {
  return listNodes(nodes).some((node) => findOrigin(node, pipeline).kind === "local");
}

function findOrigin(node: PipelineNode, { target, options }: Pipeline): NodeOrigin {
  const code = getCode(node);
  if (code === undefined)
    return {
      kind: "structure",
      node: withBodies(
        node,
        getBodies(node).map(() => []),
      ),
    };
  const builtins = listBuiltinNodes(getStandardPipeline(target, options));
  // An edit copies every node that has a body, and a copy must get the same origin, so only a pass goes by identity.
  const exactIndex = node.kind === "pass" ? builtins.indexOf(node) : -1;
  if (exactIndex >= 0) return { kind: "builtin", index: exactIndex };

  const { name } = node;
  const index = builtins.findIndex(
    (builtin) => builtin.name === name && getCode(builtin)?.every((part, i) => part === code[i]),
  );
  if (node.kind !== "pass") return index >= 0 ? { kind: "builtin", index } : { kind: "local", name };
  if (index >= 0 && isPlainData(node.options)) return { kind: "builtin", index, options: node.options };
  const rules = getRules(node);
  if (rules !== undefined) return { kind: "rules", name, rules };
  return moduleOrigins.get(node) ?? { kind: "local", name, parts: node.parts, language: node.language.name };
}

async function resolveOrigin(origin: NodeOrigin, standard: Pipeline): Promise<PipelineNode> {
  switch (origin.kind) {
    case "structure":
      return origin.node;
    case "builtin": {
      const node = listBuiltinNodes(standard)[origin.index];
      return node.kind === "pass" && origin.options ? node.with(origin.options) : node;
    }
    case "rules":
      return rulePass({ name: origin.name, summary: "", rules: origin.rules });
    case "module": {
      const { module, input, index } = origin;
      const apply = async (): Promise<Pipeline> => applyModule(module, await deserializePipeline(input), true);
      return (await rebuiltPipelines.getOrInsertComputed(module.id, apply)).added[index];
    }
    case "local": {
      const { name, parts } = origin;
      const { language } = standard.steps.find((step) => step.language.name === origin.language) ?? standard.steps[0];
      const run = (): boolean => assertDefined<boolean>(null, `${name} to run on the thread that defined it`);
      return createPass(language, { name, summary: "", parts, run });
    }
  }
}

/** The nodes that every thread has, in the same order. */
function listBuiltinNodes(standard: Pipeline): PipelineNode[] {
  return builtinNodes.getOrInsertComputed(standard, () => [
    ...new Set([...passCatalog.map(({ pass }) => pass), ...listNodes([...standard.optimizer, ...standard.backEnd])]),
  ]);
}

/** The functions and names that identify a node across copies, or undefined if it has no code. */
function getCode(node: PipelineNode): unknown[] | undefined {
  switch (node.kind) {
    case "pass":
      return [node.run];
    case "lowering":
      return [node.lower];
    case "when":
      return [node.test];
    case "variants":
      return [node.select, node.variants.length, ...node.variants.flatMap(({ name, attempt }) => [name, attempt])];
    case "firstThatFits":
      return [node.fits, node.checkpoint];
    default:
      return undefined;
  }
}

function describeOrigin(origin: NodeOrigin): string {
  if (origin.kind === "module") return `module ${origin.module.id} ${origin.index}`;
  if (origin.kind === "structure") return `${origin.node.kind} ${origin.node.name}`;
  return origin.kind === "builtin" && !origin.options ? `builtin ${origin.index}` : formatExactly(origin);
}

/** Unlike JSON, this distinguishes NaN from null and -0 from 0, which rules can hold. */
function formatExactly(value: unknown): string {
  return inspect(value, { depth: null, maxArrayLength: null, maxStringLength: null });
}

function isPlainData(value: unknown): boolean {
  try {
    structuredClone(value);
    return true;
  } catch {
    return false;
  }
}
