import { GrowthMonitor } from "./growth.ts";
import type { Language, LinkedLanguage } from "./language.ts";
import type { BuiltVariant, FirstThatFits, Fixpoint, Lowering, PipelineNode, Variants } from "./nodes.ts";
import type { Pass } from "./pass.ts";
import { type Observer, PassError, type RunOptions, runStep, type Unit, validateAfter } from "./step.ts";

/** Real shaders converge in a few rounds, so cycle detection starts only after this many. */
const CYCLE_DETECTION_ROUND = 12;
/** The maximum number of rounds that do not shrink the code. */
const MAX_ROUNDS = 200;

/** The passes known to make no progress on the unit's current state. A Set would allocate on each `clear`. */
class ConvergedPasses {
  private readonly passes: Pass[] = [];
  private count = 0;

  has(pass: Pass): boolean {
    for (let index = 0; index < this.count; index++) if (this.passes[index] === pass) return true;
    return false;
  }

  add(pass: Pass): void {
    this.passes[this.count++] = pass;
  }

  clear(): void {
    this.count = 0;
  }
}

/** A unit and the runner's state for it. */
class UnitState implements Unit {
  readonly converged = new ConvergedPasses();
  /** Set on early termination: the kept variants, or empty if the unit cannot be built. */
  results: Unit[] | null = null;
  stageStates: UnitState[] = [];
  /** The monitor of the innermost running fixpoint loop. */
  growth: GrowthMonitor | null = null;
  ir: unknown;
  language: Language<unknown>;
  readonly stage: string | null;
  readonly variant: string | null;

  constructor(ir: unknown, language: Language<unknown>, stage: string | null, variant: string | null) {
    this.ir = ir;
    this.language = language;
    this.stage = stage;
    this.variant = variant;
  }
}

/** Runs `nodes` on `input.ir`, in place up to the first lowering. Returns one unit, or one per kept variant. */
export function runNodes<IR>(
  nodes: readonly PipelineNode[],
  input: { readonly ir: IR; readonly language: Language<IR>; readonly stage?: string },
  options: RunOptions = {},
): Unit[] {
  const unit = new UnitState(input.ir, input.language, input.stage ?? null, null);
  new Runner(options).runAll(nodes, unit);
  return unit.results ?? [unit];
}

function formatPassParts(name: string, parts: ReadonlySet<string>): string {
  return parts.size > 0 ? `${name} (${[...parts].join(", ")})` : name;
}

class Runner {
  private readonly tracer: Observer | null;
  private readonly options: RunOptions;

  constructor(options: RunOptions) {
    this.options = options;
    const observer = options.observer;
    this.tracer = observer?.enter || observer?.leave ? observer : null;
  }

  runAll(nodes: readonly PipelineNode[], unit: UnitState): boolean {
    let progress = false;
    for (let i = 0; i < nodes.length && unit.results === null; i++) {
      if (this.runTraced(nodes[i], unit)) progress = true;
    }
    return progress;
  }

  private runTraced(node: PipelineNode, unit: UnitState): boolean {
    if (this.tracer === null) return this.run(node, unit);
    this.tracer.enter?.(node, unit);
    const start = performance.now();
    const progress = this.run(node, unit);
    this.tracer.leave?.(node, unit, progress, performance.now() - start);
    return progress;
  }

  private run(node: PipelineNode, unit: UnitState): boolean {
    switch (node.kind) {
      case "pass":
        return this.runPass(node, unit);
      case "checkpoint":
        return false;
      case "fixpoint":
        return this.runFixpoint(node, unit);
      case "when":
        return node.test(unit.ir) && this.runAll(node.body, unit);
      case "onProgress":
        if (!this.runAll(node.trigger, unit)) return false;
        this.runAll(node.body, unit);
        return true;
      case "eachStage":
        return this.runStages(node.body, unit);
      case "lowering":
        return this.runLowering(node, unit);
      case "variants":
        return this.runVariants(node, unit);
      case "firstThatFits":
        return this.runAttempts(node, unit);
    }
  }

  private runPass(pass: Pass, unit: UnitState): boolean {
    if (unit.converged.has(pass)) return false;
    const progress = runStep(pass, unit, this.options);
    if (progress) {
      unit.converged.clear();
      for (let i = 0, stageStates = unit.stageStates; i < stageStates.length; i++) stageStates[i].converged.clear();
      if (unit.growth?.isGrowing && unit.language.measure) unit.growth.recordPass(pass, unit.language.measure(unit.ir));
    }
    if (!pass.closure && (!progress || pass.idempotent)) unit.converged.add(pass);
    return progress;
  }

  private runFixpoint(node: Fixpoint, unit: UnitState): boolean {
    const outerGrowth = unit.growth;
    unit.growth = null;
    const progress = this.runRounds(node, unit);
    unit.growth = outerGrowth;
    return progress;
  }

  private runRounds(node: Fixpoint, unit: UnitState): boolean {
    let fingerprints: Set<string> | null = null;
    let minLength = Infinity;
    let roundsLeft = MAX_ROUNDS;
    for (let round = 0; ; round++) {
      if (!this.runAll(node.body, unit)) return round > 0;
      if (round > 0) this.checkGrowth(node, unit);
      if (round < CYCLE_DETECTION_ROUND) continue;
      fingerprints ??= new Set();
      const fingerprint = unit.language.getFingerprint(unit.ir);
      if (fingerprint.length < minLength) {
        minLength = fingerprint.length;
        fingerprints.clear();
      } else if (fingerprints.has(fingerprint) || --roundsLeft === 0) {
        throw this.createCycleError(node, unit);
      }
      fingerprints.add(fingerprint);
    }
  }

  private checkGrowth(node: Fixpoint, unit: UnitState): void {
    const size = unit.language.measure?.(unit.ir);
    if (size === undefined) return;
    unit.growth ??= new GrowthMonitor(size);
    if (!unit.growth.recordRound(size)) return;
    const names = unit.growth.growingPasses.map((pass) => this.describePendingRewrites(pass, unit));
    const growth = `keeps growing ${unit.language.getLabel(unit.ir)}, now to ${size.instructions} instructions`;
    throw new PassError(node.name, `The loop "${node.name}" ${growth}. These passes add to it: ${names.join(", ")}`);
  }

  /** The name of `pass` and the parts that would fire next. The rewrites are refused, so the code does not grow. */
  private describePendingRewrites(pass: Pass, unit: UnitState): string {
    if (pass.essential || Object.keys(pass.parts).length === 0) return pass.name;
    const parts = new Set<string>();
    const observer: Observer = {
      fire(_pass, part) {
        parts.add(part);
        return false;
      },
    };
    runStep(pass, unit, { off: this.options.off, observer });
    return formatPassParts(pass.name, parts);
  }

  /** Runs two more rounds to find the passes that still make progress. */
  private createCycleError(node: Fixpoint, unit: UnitState): PassError {
    const cyclingPasses = new Map<string, Set<string>>();
    const observer: Observer = {
      fire(pass, part) {
        cyclingPasses.getOrInsert(pass.name, new Set()).add(part);
        return true;
      },
      leave(step, _unit, progress) {
        if (progress && step.kind === "pass") cyclingPasses.getOrInsert(step.name, new Set());
      },
    };
    new Runner({ off: this.options.off, observer }).runAll([...node.body, ...node.body], unit);
    const names = [...cyclingPasses].map(([name, parts]) => formatPassParts(name, parts)).join(", ");
    const label = unit.language.getLabel(unit.ir);
    return new PassError(node.name, `The loop "${node.name}" does not converge on ${label}. Cycling passes: ${names}`);
  }

  private runStages(body: readonly PipelineNode[], unit: UnitState): boolean {
    const language = unit.language as LinkedLanguage<unknown, unknown>;
    unit.stageStates = language.stages(unit.ir).map(({ name, ir }) => {
      return unit.stageStates.find((prior) => prior.ir === ir) ?? new UnitState(ir, language.stageLanguage, name, null);
    });
    let progress = false;
    for (const stage of unit.stageStates) if (this.runAll(body, stage)) progress = true;
    if (progress) unit.converged.clear();
    return progress;
  }

  private runLowering(node: Lowering, unit: UnitState): boolean {
    const lowered = node.lower(unit.ir);
    if (lowered === null) {
      unit.results = [];
      return false;
    }
    unit.ir = lowered;
    unit.language = node.language;
    unit.converged.clear();
    if (this.options.checked) validateAfter(node.name, unit);
    return true;
  }

  private runVariants(node: Variants, unit: UnitState): boolean {
    const built: (BuiltVariant & Unit)[] = [];
    for (const variant of node.variants) {
      if (variant.attempt?.(unit.ir, built) === false) continue;
      const ir = variant.body[0]?.kind === "lowering" ? unit.ir : unit.language.clone(unit.ir);
      const branch = new UnitState(ir, unit.language, unit.stage, variant.name);
      this.runAll(variant.body, branch);
      for (const result of branch.results ?? [branch]) {
        built.push({ ir: result.ir, language: result.language, stage: unit.stage, variant: variant.name });
      }
    }
    const selected = node.select(built);
    unit.results = built.filter((result) => selected.includes(result));
    return true;
  }

  private runAttempts(node: FirstThatFits, unit: UnitState): boolean {
    const initialIr = unit.ir;
    for (const [index, attempt] of node.attempts.entries()) {
      const isLast = index === node.attempts.length - 1;
      const restore = isLast ? undefined : node.checkpoint?.(initialIr);
      unit.ir = isLast || restore ? initialIr : unit.language.clone(initialIr);
      unit.converged.clear();
      this.runAll(attempt, unit);
      if (node.fits(unit.ir)) return true;
      restore?.();
    }
    unit.results = [];
    return true;
  }
}
