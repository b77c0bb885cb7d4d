/** One side of an explanation: a recorded compile, restricted to one variant. */

import type { Pipeline } from "../../driver/pipeline.ts";
import type { Line } from "../../ir/listing.ts";
import type { Machine } from "../../targets/compile.ts";
import type { CodeLine } from "../../view/index.ts";
import { Compiled, type Source } from "../live/compiled.ts";
import { collectStatistics } from "../live/machine-code.ts";
import { type RecordedStep, Recorder } from "../live/recorder.ts";
import { MachineSnapshot } from "../live/snapshot.ts";

export interface RecordedCompile {
  readonly steps: readonly RecordedStep[];
  /** Keyed by the variant name used in comparison rows. */
  readonly machines: ReadonlyMap<string, Machine>;
}

export interface Side {
  /** The steps on the NIR, and those of the back end that lead to the variant. */
  readonly steps: readonly RecordedStep[];
  readonly machine: Machine | undefined;
  readonly listing: readonly CodeLine[];
}

export function recordCompile(source: Source<unknown>, pipeline: Pipeline): RecordedCompile {
  // The comparison already ran this compile, so only user closures can behave differently and need validation.
  const hasClosure = pipeline.steps.some((step) => step.kind === "pass" && step.closure);
  const recorder = new Recorder(pipeline, hasClosure);
  const { machines } = new Compiled(source, pipeline, recorder);
  const byVariant = new Map(machines.map((machine) => [collectStatistics([machine])[0].variant, machine]));
  return { steps: recorder.steps, machines: byVariant };
}

/** Returns `requested` if both compiles attempted that variant, otherwise the widest variant that both produced. */
export function selectCommonVariant(compiles: readonly RecordedCompile[], requested: string): string {
  if (compiles.every((compile) => compile.machines.has(requested) || wasStarted(compile, requested))) return requested;
  return [...compiles[0].machines.keys()].findLast((variant) => compiles[1].machines.has(variant)) ?? requested;
}

/** Describes why `compile` did not produce `variant`. */
export function describeVariantStatus(compile: RecordedCompile, variant: string): string {
  if (!wasStarted(compile, variant)) return `${variant} is not tried, or its instructions cannot be selected`;
  const getLastStep = (name: string | null): string | undefined =>
    compile.steps.findLast((step) => step.variant === name)?.node.name;
  const lastStep = getLastStep(variant);
  const isFinished = compile.machines.values().some((machine) => getLastStep(machine.variant) === lastStep);
  return isFinished
    ? `${variant} is compiled, but discarded as unprofitable`
    : `${variant} is abandoned at ${lastStep} because it does not fit`;
}

export function selectVariant(compile: RecordedCompile, variant: string): Side {
  const machine = compile.machines.get(variant);
  const steps = compile.steps.filter((step) => step.variant === null || step.variant === (machine?.variant ?? variant));
  const last = steps.at(-1)?.after;
  // For an abandoned variant, show its last recorded state.
  const listing = machine?.backEnd.getListing(machine.ir) ?? (last instanceof MachineSnapshot ? last.getLines() : []);
  return { steps, machine, listing: listing.map(compactLine) };
}

function wasStarted({ steps }: RecordedCompile, variant: string): boolean {
  return steps.some((step) => step.variant === variant && step.after instanceof MachineSnapshot);
}

/** Removes column padding and optional spans so that two listings fit side by side. */
function compactLine({ spans }: Line): CodeLine {
  const requiredSpans = spans.filter(({ isOptional }) => !isOptional);
  const collapseSpaces = (text: string, index: number): string =>
    (/\s$/.test(requiredSpans[index - 1]?.text ?? " ") ? text.trimStart() : text).replace(/\s+/g, " ");
  return { spans: requiredSpans.map((span, index) => ({ ...span, text: collapseSpaces(span.text, index) })) };
}
