import { InputError } from "../ir/errors.ts";
import { type CapturedState, captureState, type Language, type Subject } from "./language.ts";
import type { PipelineNode } from "./nodes.ts";
import type { Pass, PassContext } from "./pass.ts";

/** The IR that a pipeline is processing. Observers must clone `ir` to keep a state. */
export interface Unit<IR = unknown> {
  ir: IR;
  language: Language<IR>;
  /** The stage's name, or null for a whole program. */
  readonly stage: string | null;
  /** Such as "SIMD16", or null outside a variants node. */
  readonly variant: string | null;
}

/** Receives the events of a compile. `enter` and `leave` calls nest like the pipeline nodes. */
export interface Observer {
  enter?(node: PipelineNode, unit: Unit): void;
  leave?(node: PipelineNode, unit: Unit, progress: boolean, milliseconds: number): void;
  /** Returns false to refuse the rewrite. The result is ignored for an essential pass. */
  fire?(pass: Pass, part: string, subject: Subject | null, unit: Unit): boolean;
  reject?(pass: Pass, subject: Subject | null, reason: string, unit: Unit): void;
}

export interface RunOptions {
  /** Passes, and `pass.part` switches, that are off. */
  readonly off?: readonly string[];
  /** After each pass, validates the IR and verifies the progress flag and the preserved metadata. */
  readonly checked?: boolean;
  readonly observer?: Observer;
}

/** A pass threw, or failed a check of its result. */
export class PassError extends Error {
  override name = "PassError";
  readonly pass: string;

  constructor(pass: string, message: string, cause?: unknown) {
    super(message, { cause });
    this.pass = pass;
  }
}

class StepContext implements PassContext {
  readonly options: object;
  readonly listening: boolean;
  current: Subject | null = null;
  private readonly pass: Pass;
  private readonly unit: Unit;
  private readonly disabledParts: readonly string[] | null;
  private readonly observer: Observer | null;

  constructor(pass: Pass, unit: Unit, disabledParts: readonly string[] | null, observer: Observer | null) {
    this.pass = pass;
    this.unit = unit;
    this.disabledParts = disabledParts;
    this.observer = observer;
    this.options = pass.options;
    this.listening = observer?.reject !== undefined;
  }

  fire(part: string, subject: Subject | null): boolean {
    if (this.disabledParts?.includes(part)) return false;
    if (this.observer?.fire === undefined) return true;
    return this.observer.fire(this.pass, part, subject, this.unit) || this.pass.essential;
  }

  reject(subject: Subject | null, reason: string): false {
    this.observer?.reject?.(this.pass, subject, reason, this.unit);
    return false;
  }
}

/** Runs one pass on `ir`, in place, and returns whether it made progress. */
export function runPass<IR, Opts extends object>(pass: Pass<IR, Opts>, ir: IR, options: RunOptions = {}): boolean {
  return runStep(pass, { ir, language: pass.language, stage: null, variant: null }, options);
}

/** `runPass` on a unit of a pipeline. */
export function runStep(pass: Pass, unit: Unit, options: RunOptions): boolean {
  const { ir, language } = unit;
  if (language !== pass.language)
    throw new PassError(pass.name, `${pass.name} works on ${pass.language.name}, but was given ${language.name}`);
  const off = options.off;
  if (off?.includes(pass.name)) return false;
  const ctx = new StepContext(pass, unit, off?.length ? listDisabledParts(pass, off) : null, options.observer ?? null);
  const before = options.checked ? captureState(language, ir) : null;

  let progress: boolean;
  try {
    if (pass.requires.length > 0) language.metadata?.require(ir, pass.requires);
    progress = pass.run(ir, ctx);
  } catch (error) {
    throw wrapPassError(pass, unit, ctx.current, error);
  }
  if (typeof progress !== "boolean")
    throw new PassError(pass.name, `${pass.name} must return whether it made progress, but returned ${progress}`);
  language.metadata?.invalidate(ir, progress, pass.preserves);
  if (before !== null) verifyPassResult(pass, unit, progress, before);
  return progress;
}

function listDisabledParts(pass: Pass, off: readonly string[]): string[] | null {
  const prefix = `${pass.name}.`;
  const parts = off.filter((name) => name.startsWith(prefix)).map((name) => name.slice(prefix.length));
  return parts.length > 0 ? parts : null;
}

function wrapPassError(pass: Pass, { ir, language }: Unit, subject: Subject | null, error: unknown): unknown {
  // An InputError is not a failure of the pass, and already has a location.
  if (error instanceof InputError) return error;
  let location = language.getLabel(ir);
  try {
    if (subject !== null) location += `, at \`${language.describe(ir, subject)}\``;
  } catch {
    // A partial rewrite may not be printable, and the original error takes priority.
  }
  return new PassError(pass.name, `${pass.name} failed on ${location}: ${getMessage(error)}`, error);
}

/** Checks IR validity, the progress flag and the preserved metadata after `pass` ran on the state `before`. */
export function verifyPassResult(pass: Pass, unit: Unit, progress: boolean, before: CapturedState<unknown>): void {
  const { ir, language } = unit;
  validateAfter(pass.name, unit);
  const changed = !before.isSameCode(ir);
  const label = language.getLabel(ir);
  const createError = (message: string): PassError => new PassError(pass.name, `${pass.name} ${message}`);
  if (changed && !progress) throw createError(`changed ${label} but reported no progress`);
  if (progress && !changed) throw createError(`reported progress but did not change ${label}`);
  const staleAnalysis = progress ? language.metadata?.findStale(ir) : null;
  if (staleAnalysis) throw createError(`claims to preserve ${staleAnalysis}, but broke it in ${label}`);
}

/** Validates a unit, attributing any error to `step`. */
export function validateAfter(step: string, { ir, language }: Unit): void {
  try {
    language.validate(ir);
  } catch (error) {
    throw new PassError(step, `${step} left ${language.getLabel(ir)} invalid: ${getMessage(error)}`, error);
  }
}

function getMessage(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
