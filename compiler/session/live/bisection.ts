import type { Pipeline } from "../../driver/pipeline.ts";
import type { Observer } from "../../driver/step.ts";
import { bisectRewrites, type Rewrite, WHOLE_PASS, withGatedPasses } from "../../verify/bisect.ts";
import { type Figure, formatCount, hint, paragraph, stack, VIEW, type View, Viewable } from "../../view/index.ts";
import { Compiled, type Source } from "./compiled.ts";
import { createSnapshot } from "./recorder.ts";
import { showDiff } from "./snapshot.ts";

/** The result of `bisect`: the first rewrite after which the predicate is true. */
export class Bisection extends Viewable {
  readonly found: boolean;
  readonly pass: string | undefined;
  /** The pass's part, or the rule. */
  readonly part: string | undefined;
  /** The diff of that rewrite. */
  readonly diff: Figure | undefined;
  private readonly summary: string;
  private readonly rewrite: Rewrite | undefined;

  constructor(summary: string, pipeline: Pipeline, rewrite?: Rewrite) {
    super();
    this.summary = summary;
    this.rewrite = rewrite;
    this.found = rewrite !== undefined;
    this.pass = rewrite?.pass.name;
    this.part = rewrite?.part === WHOLE_PASS ? undefined : rewrite?.part;
    this.diff = rewrite && showDiff(createSnapshot(rewrite.before, pipeline), createSnapshot(rewrite.after, pipeline));
  }

  [VIEW](): View {
    const subject = this.rewrite?.subject;
    return stack(paragraph(this.summary, "heading"), subject ? hint(`at ${subject}`) : undefined, this.diff?.[VIEW]());
  }
}

export type CompilePredicate<Live> = (compiled: Compiled<Live>) => boolean;

export function bisect<Live>(source: Source<Live>, pipeline: Pipeline, predicate: CompilePredicate<Live>): Bisection {
  const gated = withGatedPasses(pipeline);
  const compile = (observer: Observer): Compiled<Live> => new Compiled(source, gated, observer);
  const outcome = bisectRewrites(compile, predicate, (compiled) => compiled.machines);
  if (outcome.kind !== "found") {
    const summary =
      outcome.kind === "never"
        ? `The predicate is false even after all ${formatCount(outcome.rewrites, "rewrite")}`
        : "The predicate is true without any rewrite: the cause is the input or an essential pass";
    return new Bisection(summary, pipeline);
  }
  const { index, pass, part, after } = outcome.rewrite;
  const location = [after.stage ?? "linking", after.variant].filter(Boolean).join(" ");
  const summary = `It becomes true with rewrite ${index + 1} of ${outcome.rewrites}: ${pass.name} (${part}), in ${location}`;
  return new Bisection(summary, pipeline, outcome.rewrite);
}
