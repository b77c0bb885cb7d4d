import { type Lowering, mapSteps, type PipelineNode } from "../driver/nodes.ts";
import type { Pass } from "../driver/pass.ts";
import { Pipeline } from "../driver/pipeline.ts";
import type { Observer, Unit } from "../driver/step.ts";

/** The rewrite found by a bisection, with the code just before and just after it. */
export interface Rewrite {
  /** Zero-based, among the rewrites that can be refused. */
  readonly index: number;
  readonly pass: Pass;
  readonly part: string;
  readonly subject: string | null;
  readonly before: Unit;
  readonly after: Unit;
}

export type BisectOutcome =
  | { readonly kind: "never" | "always"; readonly rewrites: number }
  | { readonly kind: "found"; readonly rewrites: number; readonly rewrite: Rewrite };

/** Compiles from the start under an observer. */
export type Compile<Result> = (observer: Observer) => Result;

/** The part name for a pass that reports no individual rewrites. */
export const WHOLE_PASS = "the whole pass";

/** Gates each run of a user's pass as one rewrite, since such a pass need not call `ctx.fire`. */
export function withGatedPasses(pipeline: Pipeline): Pipeline {
  const gateStep = (step: Pass | Lowering): PipelineNode[] => {
    if (step.kind !== "pass" || !step.closure) return [step];
    return [{ ...step, run: (ir, ctx) => ctx.fire(WHOLE_PASS, null) && step.run(ir, ctx) }];
  };
  const nodes = { optimizer: mapSteps(pipeline.optimizer, gateStep), backEnd: mapSteps(pipeline.backEnd, gateStep) };
  return new Pipeline({ ...pipeline, ...nodes }, pipeline.edits);
}

/** Allows the first `limit` rewrites and refuses the rest. Essential passes are not counted. */
class RewriteLimiter implements Observer {
  firedCount = 0;
  private readonly limit: number;

  constructor(limit: number) {
    this.limit = limit;
  }

  fire(pass: Pass): boolean {
    if (pass.essential) return true;
    if (this.firedCount >= this.limit) return false;
    this.firedCount++;
    return true;
  }
}

/**
 * Finds a rewrite such that `predicate` is false if optimization stops just before it, and true just after it. If a
 * result compiles lazily, `finish` must force the rest of the compile.
 */
export function bisectRewrites<Result>(
  compile: Compile<Result>,
  predicate: (result: Result) => boolean,
  finish: (result: Result) => unknown = () => {},
): BisectOutcome {
  const unlimited = new RewriteLimiter(Infinity);
  const isTrueAtEnd = predicate(compile(unlimited));
  const rewrites = unlimited.firedCount;
  if (!isTrueAtEnd) return { kind: "never", rewrites };
  if (predicate(compile(new RewriteLimiter(0)))) return { kind: "always", rewrites };

  const index = bisectIndex(rewrites, (limit) => predicate(compile(new RewriteLimiter(limit)))) - 1;
  return { kind: "found", rewrites, rewrite: isolateRewrite((observer) => finish(compile(observer)), index) };
}

/** Finds an index where `predicate` turns from false to true, given that it is false at 0 and true at `last`. */
export function bisectIndex(last: number, predicate: (index: number) => boolean): number {
  let [low, high] = [0, last];
  while (high - low > 1) {
    const middle = (low + high) >>> 1;
    if (predicate(middle)) high = middle;
    else low = middle;
  }
  return high;
}

/**
 * Isolates rewrite `index`. A pass may be in the middle of other work when it calls `fire`, so the two states are the
 * results of that pass run with the rewrite refused and with it allowed.
 */
export function isolateRewrite(compile: Compile<unknown>, index: number): Rewrite {
  const refused = stopAtRewrite(compile, index, false);
  return { ...refused, index, before: refused.unit, after: stopAtRewrite(compile, index, true).unit };
}

type RewriteSite = Pick<Rewrite, "pass" | "part" | "subject">;
type StoppedRewrite = RewriteSite & { readonly unit: Unit };

/** Compiles until the observer calls `stop`, and returns its argument, or undefined if the compile ends first. */
export function compileUntil<T>(
  compile: Compile<unknown>,
  createObserver: (stop: (value: T) => never) => Observer,
): T | undefined {
  const signal: { value?: T } = {};
  const stop = (value: T): never => {
    signal.value = value;
    throw signal;
  };
  try {
    compile(createObserver(stop));
  } catch (thrown) {
    if (thrown !== signal) throw thrown;
  }
  return signal.value;
}

function stopAtRewrite(compile: Compile<unknown>, index: number, allow: boolean): StoppedRewrite {
  const limiter = new RewriteLimiter(allow ? index + 1 : index);
  let site: RewriteSite | undefined;
  const reached = compileUntil<StoppedRewrite>(compile, (stop) => ({
    fire(pass, part, subject, unit) {
      if (!pass.essential && limiter.firedCount === index) {
        site ??= { pass, part, subject: subject && unit.language.describe(unit.ir, subject) };
      }
      return limiter.fire(pass);
    },
    leave(_node, { ir, language, stage, variant }) {
      if (site) stop({ ...site, unit: { ir, language, stage, variant } });
    },
  }));
  if (reached !== undefined) return reached;
  throw new Error(`Rewrite ${index} did not recur: a pass is not deterministic`);
}
