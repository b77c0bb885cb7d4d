/** Explains why a program's statistics differ between two pipelines. */
import { BEFORE_SCHEDULING } from "../../driver/nodes.ts";
import type { Pipeline } from "../../driver/pipeline.ts";
import { formatPipelineLabel } from "../../driver/pipeline-view.ts";
import type { Observer } from "../../driver/step.ts";
import { InputError } from "../../ir/errors.ts";
import type { InstructionInfo } from "../../ir/listing.ts";
import { formatChange, getProgramName, type ProgramStatistics } from "../../report/index.ts";
import type { Machine } from "../../targets/compile.ts";
import { isolateRewrite } from "../../verify/bisect.ts";
import { createSideBySideView } from "../../view/diff.ts";
import type { Cell, CodeLine, View } from "../../view/view.ts";
import { fold, formatCount, heading, hint, paragraph, stack, table } from "../../view/view.ts";
import { Figure, VIEW, Viewable } from "../../view/viewable.ts";
import { withErrorLocation } from "../errors.ts";
import { Compiled, type Source } from "../live/compiled.ts";
import { collectStatistics, type Measure } from "../live/machine-code.ts";
import { createSnapshot, type RecordedStep } from "../live/recorder.ts";
import { formatDelta } from "../live/rewrites.ts";
import { MachineSnapshot, type Snapshot, showDiff } from "../live/snapshot.ts";
import { type EncodingChange, findEncodingChanges, type Listings } from "./encodings.ts";
import { alignSteps, type Difference, findFirstDifference, type Steps } from "./first-difference.ts";
import type { RecordedCompile } from "./sides.ts";
import { describeVariantStatus, recordCompile, selectCommonVariant, selectVariant } from "./sides.ts";

/** The comparison row to explain. */
export interface ExplainedRow {
  readonly program: ProgramStatistics;
  readonly measure: string;
  readonly before: number | undefined;
  readonly after: number | undefined;
}

/**
 * "work": different ops were selected. "encoding": the same ops are encoded differently. "scheduling": only instruction
 * order or register allocation differs.
 */
export type Cause = "work" | "encoding" | "scheduling";

/** The measures that depend directly on instruction encoding. */
const ENCODING_MEASURES = ["codeSize", "cycles"];

const MAX_LISTED_OPS = 8;
const NO_DIFFERENCE = "Both compiles make the same rewrites; their targets or options differ.";

/** Why a program was helped, hurt, lost or gained. */
export class Explanation extends Viewable {
  /** The first pass at which the two compiles differ, and its part or rule. */
  readonly pass: string | undefined;
  readonly part: string | undefined;
  /** The diff of that rewrite. */
  readonly rewrite: Figure;
  /** How the difference in size grows or shrinks through later passes. */
  readonly growth: Figure;
  /** The machine code side by side. */
  readonly code: Figure;
  readonly cause: Cause;
  private readonly summary: View;

  constructor(source: Source<unknown>, pipelines: readonly [Pipeline, Pipeline], row: ExplainedRow) {
    super();
    const compiles = pipelines.map((pipeline) => recordCompile(source, pipeline));
    const requested = row.program.variant;
    assertSameStatistics(compiles, row);
    const variant = selectCommonVariant(compiles, requested);
    const [before, after] = compiles.map((compile) => selectVariant(compile, variant));
    const steps: Steps = [before.steps, after.steps];
    const difference = findFirstDifference(steps, pipelines, source.stage);
    this.pass = difference?.step.node.name;
    this.part = difference?.step.firings[difference.firing]?.part;
    this.rewrite = difference ? diffRewrite(source, pipelines[difference.side], difference) : new Figure(hint("none"));
    this.growth = new Figure(createGrowthTable(steps, source.stage));
    this.code = new Figure(createSideBySideView(["before", "after"], before.listing, after.listing, getLineKey));

    const listings = steps.map(getListings);
    const encodings = before.machine && after.machine ? findEncodingChanges(listings) : [];
    const isSameWork = encodings.length > 0 && differOnlyByFoldedCopies(listings);
    const changes = isSameWork ? [] : countOpChanges(listings.map((side) => side.unscheduled));
    const isEncoding = encodings.length > 0 && ENCODING_MEASURES.includes(row.measure);
    this.cause = changes.length > 0 ? "work" : isEncoding ? "encoding" : "scheduling";
    this.summary = stack(
      heading(`${getProgramName(row.program)}: ${formatOutcome(row)}`),
      ...compiles.map(
        (compile, side) =>
          !compile.machines.has(requested) &&
          paragraph(`${side === 0 ? "Before" : "After"} the change, ${describeVariantStatus(compile, requested)}.`),
      ),
      variant !== requested && hint(`The rest describes ${variant}, which both pipelines compile.`),
      paragraph(formatCause(this.cause, changes, encodings)),
      showOtherMeasures(before.machine, after.machine, row.measure),
      heading(difference ? formatDifference(difference, pipelines) : NO_DIFFERENCE),
    );
  }

  [VIEW](): View {
    return stack(
      this.summary,
      this.pass !== undefined && this.rewrite[VIEW](),
      heading("Size difference by pass:"),
      this.growth[VIEW](),
      fold("The machine code, side by side (.code)", this.code[VIEW](), true),
    );
  }
}

export function explain(...args: ConstructorParameters<typeof Explanation>): Explanation {
  return withErrorLocation(() => new Explanation(...args));
}

/** Throws if the statistics have changed since the comparison, as captured variables or included files can. */
function assertSameStatistics(compiles: readonly RecordedCompile[], row: ExplainedRow): void {
  const [before, after] = compiles.map(({ machines }) => {
    const machine = machines.get(row.program.variant);
    return machine && collectStatistics([machine])[0][row.measure as Measure];
  });
  if (before === row.before && after === row.after) return;
  throw new InputError(
    `${getProgramName(row.program)} no longer compiles as in the table (${formatOutcome(row)}). ` +
      "A variable that a pass reads, or an included file, has changed; compare again",
  );
}

function formatOutcome({ measure, before, after }: ExplainedRow): string {
  if (before === undefined) return "gained";
  return after === undefined ? "lost" : `${measure} ${formatChange({ before, after })}`;
}

function formatDifference({ side, step, firing }: Difference, pipelines: readonly Pipeline[]): string {
  const part = step.firings[firing]?.part;
  const location = step.stage === null ? "while linking" : `in the ${step.stage} shader`;
  const compileLabel = side === 0 ? "the compile before the change" : "the compile after the change";
  return `The compiles first differ at ${step.node.name}${part ? ` (${part})` : ""} ${location}. Only ${compileLabel} (${formatPipelineLabel(pipelines[side])}) does this:`;
}

function diffRewrite(source: Source<unknown>, pipeline: Pipeline, { step, firing }: Difference): Figure {
  const isDivisible = step.node.kind === "pass" && !step.node.essential && step.firings.length > 1;
  if (!isDivisible) return showDiff(step.before, step.after);
  const compile = (observer: Observer): Machine[] => new Compiled(source, pipeline, observer).machines;
  const { before, after } = isolateRewrite(compile, step.firstRewrite + firing);
  return showDiff(createSnapshot(before, pipeline), createSnapshot(after, pipeline));
}

function createGrowthTable(steps: Steps, stage: string | undefined): View {
  const rows: Cell[][] = [];
  const sizes = [0, 0];
  let lastDifference = 0;
  const [before, after] = steps.map((side) => side.filter((step) => step.stage === stage));
  for (const pair of alignSteps([before, after])) {
    for (const [side, step] of pair.entries()) if (step) sizes[side] = step.after.instructions;
    const step = pair[0] ?? pair[1];
    const difference = sizes[1] - sizes[0];
    if (step && difference !== lastDifference) {
      const role = step.after instanceof MachineSnapshot ? "keyword" : "op";
      rows.push([[{ text: step.node.name, role }], ...sizes, difference === 0 ? "0" : [formatDelta(difference)]]);
    }
    lastDifference = difference;
  }
  return rows.length > 0
    ? table(["after", "size before", "size after", "difference"], rows)
    : hint("The sizes are equal after every pass.");
}

function getListings(steps: readonly RecordedStep[]): Listings {
  const last = steps.at(-1)?.after;
  const unscheduled = steps.find((step) => step.checkpoint?.name === BEFORE_SCHEDULING.name)?.before ?? last;
  const describeInstructions = (snapshot?: Snapshot): InstructionInfo[] =>
    snapshot instanceof MachineSnapshot ? snapshot.describeInstructions() : [];
  return { unscheduled: describeInstructions(unscheduled), final: describeInstructions(last) };
}

/** The change in each op's count just before scheduling, by descending magnitude. */
function countOpChanges(sides: readonly (readonly InstructionInfo[])[]): [string, number][] {
  const counts = new Map<string, number>();
  for (const [side, instructions] of sides.entries()) {
    for (const { op } of instructions) counts.set(op, (counts.get(op) ?? 0) + (side === 0 ? -1 : 1));
  }
  return [...counts].filter(([, change]) => change !== 0).sort((a, b) => Math.abs(b[1]) - Math.abs(a[1]));
}

/** A copy of a literal does not count as work if it is later folded into its use. */
function differOnlyByFoldedCopies([before, after]: readonly Listings[]): boolean {
  const withoutCopies = [before, after].map((side) => side.unscheduled.filter((inst) => !inst.isFoldableCopy));
  return before.final.length === after.final.length && countOpChanges(withoutCopies).length === 0;
}

function describeEncodings(encodings: readonly EncodingChange[]): string {
  const items = encodings.map(({ before, after, count }) => `${count} × ${before} -> ${after}`);
  return truncateList(items, "other change").join("; ");
}

function truncateList(items: readonly string[], noun: string): string[] {
  const omittedCount = items.length - MAX_LISTED_OPS;
  return [...items.slice(0, MAX_LISTED_OPS), ...(omittedCount > 0 ? [`and ${formatCount(omittedCount, noun)}`] : [])];
}

function formatCause(cause: Cause, changes: readonly [string, number][], encodings: readonly EncodingChange[]): string {
  if (cause !== "work" && encodings.length > 0) {
    const title = cause === "encoding" ? "Encoding" : "Operands, scheduling and allocation";
    return `${title}: both select the same ops in the same numbers, but these are encoded differently: ${describeEncodings(encodings)}.`;
  }
  if (changes.length === 0)
    return "Only scheduling and allocation: up to the scheduler, both hold the same ops in the same numbers.";
  const items = changes.map(([op, change]) => `${formatDelta(change).text} ${op}`);
  const opList = truncateList(items, "other op").join(", ");
  return `Real work: before scheduling and allocation the code already differs by ${opList}.`;
}

function showOtherMeasures(before: Machine | undefined, after: Machine | undefined, measure: string): View | undefined {
  if (before === undefined || after === undefined) return undefined;
  const [[oldRow], [newRow]] = [before, after].map((machine) => collectStatistics([machine]));
  const changed = (Object.keys(oldRow) as Measure[]).filter((key) => key !== measure && oldRow[key] !== newRow[key]);
  if (changed.length === 0) return undefined;
  return hint(`Also: ${changed.map((key) => `${key} ${oldRow[key]} -> ${newRow[key]}`).join(", ")}.`);
}

/** A diff key without register numbers, since allocation renumbers nearly all of them after the first difference. */
function getLineKey({ spans }: CodeLine): string {
  return spans
    .map(({ text, role }) => (role === "op" || role === "number" ? text : text.replace(/[\d.\s]+/g, "")))
    .join("");
}
