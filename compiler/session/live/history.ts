import type { Pass } from "../../driver/pass.ts";
import { InputError } from "../../ir/errors.ts";
import type { Shader } from "../../ir/shader.ts";
import { type Figure, hint, paragraph, type Span, stack, table, VIEW, type View, Viewable } from "../../view/index.ts";
import { formatGoldenTest } from "../emit/to-test.ts";
import { restoreMetadata } from "./metadata.ts";
import { type Firing, formatDelta, summarizeFirings } from "./rewrites.ts";
import { type ShaderSnapshot, showDiff, showListing } from "./snapshot.ts";

export interface StepRecord {
  /** A pass name, "edit" for manual changes, or for the first step how the shader was created. */
  readonly name: string;
  readonly kind: "start" | "edit" | "pass";
  readonly pass?: Pass<Shader>;
  readonly before: ShaderSnapshot;
  readonly after: ShaderSnapshot;
  readonly firings: readonly Firing[];
  /** The metadata that was valid after the step, and the metadata that the step invalidated. */
  readonly kept: readonly string[];
  readonly dropped: readonly string[];
  readonly milliseconds: number;
  /** The metadata last valid in state `after`: `kept`, plus any computed before the next step. */
  validMetadata: readonly string[];
}

/** One step in a live shader's history. */
export class Step<Live> extends Viewable {
  readonly name: string;
  readonly progress: boolean;
  readonly kept: readonly string[];
  readonly dropped: readonly string[];
  readonly milliseconds: number;
  readonly record: StepRecord;
  private readonly createHandle: (shader: Shader) => Live;

  constructor(record: StepRecord, createHandle: (shader: Shader) => Live) {
    super();
    this.record = record;
    this.createHandle = createHandle;
    this.name = record.name;
    this.progress = record.before !== record.after;
    this.kept = record.kept;
    this.dropped = record.dropped;
    this.milliseconds = record.milliseconds;
  }

  /** The diff of this step. Values keep their names from before the step. */
  get diff(): Figure {
    return showDiff(this.record.before, this.record.after);
  }

  /** The shader after the step. */
  get ir(): Figure {
    return showListing(this.record.after);
  }

  /** A new live shader that starts from the state after this step. */
  fork(): Live {
    const shader = this.record.after.restore();
    restoreMetadata(shader, this.record.validMetadata);
    return this.createHandle(shader);
  }

  /** This step as the text of a golden test, for a file in test/golden. */
  toTest(): string {
    const { name, pass, before } = this.record;
    if (pass === undefined) throw new InputError(`toTest() requires a pass step, but this step is "${name}"`);
    return formatGoldenTest(pass, before.restore());
  }

  [VIEW](): View {
    const { name, kind, before, after, firings, kept, dropped, milliseconds } = this.record;
    if (kind === "start") return this.ir[VIEW]();
    const counts = `${before.instructions} → ${after.instructions} instructions`;
    const duration = kind === "pass" && `${milliseconds.toFixed(1)} ms`;
    const details = [this.progress && counts, summarizeFirings(firings), duration];
    const title: Span[] = [
      { text: name, role: "op" },
      this.progress ? { text: ": progress", role: "good" } : { text: ": no progress" },
      { text: ` (${details.filter(Boolean).join("; ")})`, role: "comment" },
    ];
    const metadata = `metadata kept: ${kept.join(", ") || "none"}; dropped: ${dropped.join(", ") || "none"}`;
    const hasMetadata = kept.length + dropped.length > 0;
    return stack(paragraph(title), hasMetadata && hint(metadata), this.progress && this.diff[VIEW]());
  }
}

export function createHistoryView(steps: readonly Step<unknown>[]): View {
  const rows = steps.map(({ record, progress }, index) => [
    index,
    [{ text: record.name, role: progress || record.kind === "start" ? "op" : "comment" }],
    record.after.instructions,
    [formatDelta(record.after.instructions - record.before.instructions)],
    progress || record.kind === "start" ? summarizeFirings(record.firings) : "no progress",
  ]);
  return table(["#", "step", "instructions", "change", "rewrites"], rows);
}
