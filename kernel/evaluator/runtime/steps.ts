// A trace stays on the runtime thread; the stepper requests one step's text at a time.

import { renderText, viewOf } from "../../../compiler/host.ts";
import { Trace } from "../../../compiler/introspection.ts";
import type { DisplayOptions, StepPane, TraceOutline } from "../protocol.ts";

export function getTraceOutline(value: unknown): TraceOutline | undefined {
  if (!(value instanceof Trace)) return undefined;
  const steps = value.steps.map(({ name, stage, variant, progress }) => {
    return { name, group: [stage, variant].filter(Boolean).join(" "), progress };
  });
  return { title: value.title, steps };
}

export function getStepLines(value: unknown, index: number, pane: StepPane, options: DisplayOptions): string[] {
  const view = value instanceof Trace ? viewOf(value.steps[index][pane]) : undefined;
  return view ? renderText(view, { ...options, unfold: true }).split("\n") : [];
}
