import { InputError } from "../../ir/errors.ts";
import type { Shader } from "../../ir/shader.ts";
import type { Cell, Span, View } from "../../view/view.ts";
import { fold, formatCount, heading, hint, paragraph, stack, table } from "../../view/view.ts";
import { type Figure, VIEW, Viewable } from "../../view/viewable.ts";
import { formatGoldenTest } from "../emit/to-test.ts";
import { toViewableList, type ViewableList } from "../list.ts";
import type { RecordedStep } from "./recorder.ts";
import { formatDelta, summarizeFirings } from "./rewrites.ts";
import { MachineSnapshot, ShaderSnapshot, type Snapshot, showDiff, showListing } from "./snapshot.ts";

/** Above this instruction count, the trace's view omits the per-step diffs. */
const MAX_INSTRUCTIONS_FOR_ALL_DIFFS = 150;

type HandleFactory<Live> = (shader: Shader) => Live;

/** One run of one pass within a whole compile. */
export class TraceStep<Live> extends Viewable {
  readonly name: string;
  /** The names of the enclosing loops and other pipeline nodes, outermost first. */
  readonly path: readonly string[];
  readonly depth: number;
  /** Null for a pass over the linked program. */
  readonly stage: string | null;
  readonly variant: string | null;
  readonly progress: boolean;
  readonly milliseconds: number;
  /** The index in `trace.steps`. */
  readonly index: number;
  readonly recorded: RecordedStep;
  private readonly createHandle: HandleFactory<Live>;

  constructor(index: number, recorded: RecordedStep, createHandle: HandleFactory<Live>) {
    super();
    this.index = index;
    this.recorded = recorded;
    this.createHandle = createHandle;
    this.name = recorded.node.name;
    this.path = recorded.path;
    this.depth = recorded.path.length;
    this.stage = recorded.stage;
    this.variant = recorded.variant;
    this.progress = recorded.progress;
    this.milliseconds = recorded.milliseconds;
  }

  /** The diff of this step. A lowering to another IR shows its whole output. */
  get diff(): Figure {
    const { node, before, after } = this.recorded;
    if (node.kind === "lowering" && this.progress) return this.ir;
    return showDiff(before, this.progress ? after : before);
  }

  /** The code after the step. */
  get ir(): Figure {
    return showListing(this.recorded.after);
  }

  /** A live shader that starts from the NIR after this step. */
  fork(): Live {
    return this.createHandle(this.restoreNir(this.recorded.after));
  }

  /** This step as the text of a golden test, for a file in test/golden. */
  toTest(): string {
    const { node, before, off } = this.recorded;
    return formatGoldenTest(node, this.restoreNir(before), off);
  }

  get title(): Span[] {
    const { firings } = this.recorded;
    const details = [formatLocation(this), summarizeFirings(firings), `${this.milliseconds.toFixed(1)} ms`];
    const text = ` (${details.filter(Boolean).join("; ")})`;
    return [{ text: `${this.index} ` }, { text: this.name, role: "op" }, { text, role: "comment" }];
  }

  [VIEW](): View {
    return stack(paragraph(this.title), this.diff[VIEW]());
  }

  private restoreNir(state: Snapshot): Shader {
    if (state instanceof ShaderSnapshot) return state.restore();
    throw new InputError(`${this.name} is not a step on one stage's NIR`);
  }
}

/** A whole compile, one pass at a time. */
export class Trace<Live> extends Viewable {
  /** Every pass run, including those without progress. */
  readonly steps: readonly TraceStep<Live>[];
  readonly title: string;
  /** The error message, if the compile failed. */
  readonly error: string | undefined;

  constructor(title: string, recorded: readonly RecordedStep[], createHandle: HandleFactory<Live>, error?: string) {
    super();
    this.title = title;
    this.error = error;
    this.steps = recorded.map((step, index) => new TraceStep(index, step, createHandle));
  }

  /** The steps that made progress. */
  get changes(): ViewableList<TraceStep<Live>> {
    return toStepList(this.steps.filter((step) => step.progress));
  }

  /** The steps whose pass or part name contains `text`, or that changed the number of IR lines containing `text`. */
  search(text: string | RegExp): ViewableList<TraceStep<Live>> {
    const isMatch = (candidate: string): boolean =>
      typeof text === "string" ? candidate.includes(text) : candidate.search(text) >= 0;
    const counts = new Map<Snapshot, number>();
    const countLines = (state: Snapshot): number =>
      counts.getOrInsertComputed(state, () => state.getText().split("\n").filter(isMatch).length);
    const found = this.changes.filter(({ name, recorded: { firings, before, after } }) => {
      const parts = new Set(firings.map(({ part }) => `${name}.${part}`));
      return [name, ...parts].some(isMatch) || countLines(before) !== countLines(after);
    });
    return toStepList(found);
  }

  [VIEW](): View {
    const { changes, steps } = this;
    const total = steps.reduce((sum, step) => sum + step.milliseconds, 0);
    const summary = `${formatCount(steps.length, "step")}, ${changes.length} with progress, ${total.toFixed(0)} ms`;
    const isSmall = changes.every((step) => step.recorded.after.instructions <= MAX_INSTRUCTIONS_FOR_ALL_DIFFS);
    return stack(
      heading(this.title),
      this.error !== undefined && paragraph(this.error, "warning"),
      hint(`${summary}; .steps[n] shows one, and .search(text) finds some`),
      createStepTable(changes, true),
      isSmall && fold("each step's diff", stack(...changes.map((step) => fold(step.title, step.diff[VIEW]())))),
    );
  }
}

function toStepList<Live>(steps: TraceStep<Live>[]): ViewableList<TraceStep<Live>> {
  return toViewableList(steps, (items) => (items.length === 0 ? hint("no step matches") : createStepTable(items)));
}

/** One row per step in `steps`. With `showsNoOps`, each row also counts the preceding steps without progress. */
function createStepTable(steps: readonly TraceStep<unknown>[], showsNoOps = false): View {
  const rows = steps.map((step, row): Cell[] => {
    const { node, before, after, firings } = step.recorded;
    const noOpCount = step.index - (steps[row - 1]?.index ?? -1) - 1;
    return [
      step.index,
      ...(showsNoOps ? [[{ text: noOpCount > 0 ? `+${noOpCount}` : "", role: "comment" }]] : []),
      formatLocation(step),
      [{ text: step.name, role: after instanceof MachineSnapshot ? "keyword" : "op" }],
      after.instructions,
      node.kind === "lowering" ? "" : [formatDelta(after.instructions - before.instructions)],
      step.milliseconds.toFixed(1),
      summarizeFirings(firings, 2),
    ];
  });
  return table(["#", ...(showsNoOps ? ["idle"] : []), "where", "pass", "size", "change", "ms", "rewrites"], rows);
}

function formatLocation({ stage, variant }: TraceStep<unknown>): string {
  return [stage ?? "link", variant].filter(Boolean).join(" ");
}
