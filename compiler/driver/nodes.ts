import type { Language } from "./language.ts";
import type { Pass } from "./pass.ts";

/** One element of a pipeline. The IR type changes at each `Lowering` node. */
export type PipelineNode =
  Pass | Checkpoint | Fixpoint | When | OnProgress | EachStage | Lowering | Variants | FirstThatFits;

/** A no-op that marks a point where the cache saves the state and `explain` compares states. */
export interface Checkpoint {
  readonly kind: "checkpoint";
  readonly name: string;
}

/** Repeats its body until nothing makes progress. */
export interface Fixpoint {
  readonly kind: "fixpoint";
  readonly name: string;
  readonly body: readonly PipelineNode[];
}

/** Runs its body on the units that satisfy `test`, such as those of one stage. */
export interface When<IR = unknown> {
  readonly kind: "when";
  readonly name: string;
  test(ir: IR): boolean;
  readonly body: readonly PipelineNode[];
}

/** Runs `trigger`, and the clean-up in `body` only if that made progress. */
export interface OnProgress {
  readonly kind: "onProgress";
  readonly name: string;
  readonly trigger: readonly PipelineNode[];
  readonly body: readonly PipelineNode[];
}

/** Runs its body on each stage of a linked program. Link passes run between such nodes. */
export interface EachStage {
  readonly kind: "eachStage";
  readonly name: string;
  readonly body: readonly PipelineNode[];
}

/** Translates to another IR without modifying the input. `lower` returns null if this variant cannot be built. */
export interface Lowering<From = unknown, To = unknown> {
  readonly kind: "lowering";
  readonly name: string;
  readonly language: Language<To>;
  lower(ir: From): To | null;
}

export interface BuiltVariant<IR = unknown> {
  readonly variant: string;
  readonly ir: IR;
}

export interface Variant<From = unknown, To = unknown> {
  readonly name: string;
  /** Whether to compile this variant, given the variants already built. */
  attempt?(ir: From, built: readonly BuiltVariant<To>[]): boolean;
  readonly body: readonly PipelineNode[];
}

/** Compiles one input in several variants, such as one per SIMD width. It must be the last node. */
export interface Variants<From = unknown, To = unknown> {
  readonly kind: "variants";
  readonly name: string;
  readonly variants: readonly Variant<From, To>[];
  /** Which of the built variants to keep. */
  select(built: readonly BuiltVariant<To>[]): readonly BuiltVariant<To>[];
}

/** Tries each schedule from the same state until `fits` reports a successful allocation, or else drops the variant. */
export interface FirstThatFits<IR = unknown> {
  readonly kind: "firstThatFits";
  readonly name: string;
  readonly attempts: readonly (readonly PipelineNode[])[];
  fits(ir: IR): boolean;
  /** A cheaper alternative to cloning: returns a function that undoes a failed attempt in place. */
  checkpoint?(ir: IR): () => void;
}

export function checkpoint(name: string): Checkpoint {
  return { kind: "checkpoint", name };
}

/** Every back end has this checkpoint before it schedules and allocates. */
export const BEFORE_SCHEDULING = checkpoint("unscheduled");

export function fixpoint(name: string, body: readonly PipelineNode[]): Fixpoint {
  return { kind: "fixpoint", name, body };
}

export function when<IR>(name: string, test: (ir: IR) => boolean, body: readonly PipelineNode[]): When<IR> {
  return { kind: "when", name, test, body };
}

export function onProgress(trigger: readonly PipelineNode[], body: readonly PipelineNode[]): OnProgress {
  return { kind: "onProgress", name: `after ${trigger.map((node) => node.name).join(", ")}`, trigger, body };
}

export function eachStage(name: string, body: readonly PipelineNode[]): EachStage {
  return { kind: "eachStage", name, body };
}

export function lowering<From, To>(
  name: string,
  language: Language<To>,
  lower: (ir: From) => To | null,
): Lowering<From, To> {
  return { kind: "lowering", name, language, lower };
}

export function variants<From, To>(node: Omit<Variants<From, To>, "kind">): Variants<From, To> {
  return { kind: "variants", ...node };
}

export function firstThatFits<IR>(node: Omit<FirstThatFits<IR>, "kind">): FirstThatFits<IR> {
  return { kind: "firstThatFits", ...node };
}

/** The node lists directly inside `node`, in execution order. */
export function getBodies(node: PipelineNode): readonly (readonly PipelineNode[])[] {
  if (node.kind === "onProgress") return [node.trigger, node.body];
  if (node.kind === "variants") return node.variants.map(({ body }) => body);
  if (node.kind === "firstThatFits") return node.attempts;
  return "body" in node ? [node.body] : [];
}

/** A copy of `node` with other `bodies`, ordered as by `getBodies`. A node without bodies is returned as it is. */
export function withBodies(node: PipelineNode, bodies: readonly (readonly PipelineNode[])[]): PipelineNode {
  if (node.kind === "onProgress") return { ...node, trigger: bodies[0], body: bodies[1] };
  if (node.kind === "firstThatFits") return { ...node, attempts: bodies };
  if (node.kind !== "variants") return "body" in node ? { ...node, body: bodies[0] } : node;
  return { ...node, variants: node.variants.map((variant, index) => ({ ...variant, body: bodies[index] })) };
}

/** A copy of `nodes` with each pass or lowering replaced by the result of `replace`, called in execution order. */
export function mapSteps(
  nodes: readonly PipelineNode[],
  replace: (step: Pass | Lowering) => readonly PipelineNode[],
): PipelineNode[] {
  const mapBody = (body: readonly PipelineNode[]): PipelineNode[] => mapSteps(body, replace);
  return nodes.flatMap((node) => (isStep(node) ? replace(node) : [withBodies(node, getBodies(node).map(mapBody))]));
}

/** Every node at any depth, in execution order. */
export function listNodes(nodes: readonly PipelineNode[]): PipelineNode[] {
  return nodes.flatMap((node) => [node, ...getBodies(node).flatMap(listNodes)]);
}

/** Every occurrence of a pass or lowering, in execution order. */
export function listSteps(nodes: readonly PipelineNode[]): (Pass | Lowering)[] {
  return listNodes(nodes).filter(isStep);
}

function isStep(node: PipelineNode): node is Pass | Lowering {
  return node.kind === "pass" || node.kind === "lowering";
}
