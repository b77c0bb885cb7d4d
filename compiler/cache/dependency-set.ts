/**
 * The parts of a pipeline that a compile depended on, as small hashes: the passes and parts that made progress, and the
 * expression shapes present around the algebraic passes. A result stays valid under an edit that touches none of them.
 * A hash collision only causes a recompile.
 */

import { listSteps, type PipelineNode } from "../driver/nodes.ts";
import type { Pass } from "../driver/pass.ts";
import type { Pipeline } from "../driver/pipeline.ts";
import type { Observer, Unit } from "../driver/step.ts";
import type { Shader } from "../ir/shader.ts";
import { optAlgebraic, optAlgebraicLate } from "../passes/opt-algebraic.ts";
import { getRules } from "../passes/rule-pass.ts";
import { compileRule } from "../rules/engine.ts";
import { collectShapeHashes, createNoMatchPredicate, hashName } from "../rules/prefilter.ts";

export type DependencySet = readonly number[];

/** True if an edit can change a compile that has these dependencies. */
export type InvalidationPredicate = (dependencies: DependencySet) => boolean;

/** Shapes are recorded only around these passes, where rules are added: recording costs as much as a pass. */
const RULE_ANCHORS = [optAlgebraic.name, optAlgebraicLate.name];

export class DependencyRecorder implements Observer {
  private readonly next: Observer | undefined;
  private readonly hashes: Set<number>;
  private lastPass: Pass | undefined;
  private lastPart = "";
  /** The shader whose shapes are recorded, if no pass has changed it since. */
  private recordedShader: unknown;

  constructor(next?: Observer, earlier?: DependencySet) {
    this.next = next;
    this.hashes = new Set(earlier);
  }

  get dependencies(): DependencySet {
    return [...this.hashes];
  }

  enter(node: PipelineNode, unit: Unit): void {
    this.next?.enter?.(node, unit);
    if (node.kind === "pass" && unit.ir !== this.recordedShader) this.recordShapes(node, unit);
  }

  fire(pass: Pass, part: string): boolean {
    if (pass !== this.lastPass || part !== this.lastPart) this.hashes.add(hashName(`${pass.name}.${part}`));
    this.lastPass = pass;
    this.lastPart = part;
    return true;
  }

  leave(node: PipelineNode, unit: Unit, progress: boolean, milliseconds: number): void {
    this.next?.leave?.(node, unit, progress, milliseconds);
    if (!progress || node.kind !== "pass") return;
    this.hashes.add(hashName(node.name));
    this.recordedShader = undefined;
    this.recordShapes(node, unit);
  }

  private recordShapes(pass: Pass, { ir }: Unit): void {
    if (!RULE_ANCHORS.includes(pass.name)) return;
    collectShapeHashes(ir as Shader, this.hashes);
    this.recordedShader = ir;
  }
}

/** The predicate of the last edit of `pipeline`, or undefined if that edit can change any compile. */
export function createInvalidationPredicate(pipeline: Pipeline): InvalidationPredicate | undefined {
  const edit = pipeline.edits.at(-1);
  if (edit?.kind === "without") {
    const hash = hashName(edit.name);
    return (dependencies) => dependencies.includes(hash);
  }
  if (edit?.kind !== "after" && edit?.kind !== "before") return undefined;
  const isAnchored =
    RULE_ANCHORS.includes(edit.name) &&
    !pipeline.added.some(({ name }) => name === edit.name) &&
    !listSteps(pipeline.backEnd).includes(edit.pass);
  const rules = isAnchored ? getRules(edit.pass) : undefined;
  if (rules === undefined) return undefined;
  const isUnaffected = createNoMatchPredicate(
    Object.entries(rules).map(([name, rule]) => compileRule(name, rule).search.requirement),
  );
  return (dependencies) => !isUnaffected({ has: (hash) => dependencies.includes(hash) });
}
