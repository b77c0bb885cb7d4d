import { Inspectable, VIEW, type View } from "../view/index.ts";
import { type Lowering, listSteps, mapSteps, type PipelineNode } from "./nodes.ts";
import type { Pass } from "./pass.ts";
import { createPipelineView } from "./pipeline-view.ts";
import { createUnknownNameError, UnknownNameError } from "./suggest.ts";

export interface Placement {
  /** Picks one occurrence, counted from 0, or from the end if negative. The default is all of them. */
  readonly nth?: number;
}

/** One change to a pipeline. */
export type PipelineEdit =
  | { readonly kind: "without"; readonly name: string }
  | { readonly kind: "minimal" }
  | ({ readonly kind: "before" | "after" | "replace"; readonly name: string; readonly pass: Pass } & Placement);

export interface PipelineParts {
  /** The name of the unedited pipeline in tables. The default is the target's name. */
  readonly name?: string;
  /** The target's name. */
  readonly target: string;
  /** The options that the pipeline was built with, such as `simd32`. */
  readonly options: object;
  /** The steps from a loaded program to its final NIR. */
  readonly optimizer: readonly PipelineNode[];
  /** The steps from one stage's final NIR to its machine code. */
  readonly backEnd: readonly PipelineNode[];
}

/** A whole compile, from linking to register allocation, as immutable data. Each method returns a new pipeline. */
export class Pipeline extends Inspectable implements PipelineParts {
  readonly name: string;
  readonly target: string;
  readonly options: object;
  readonly optimizer: readonly PipelineNode[];
  readonly backEnd: readonly PipelineNode[];
  readonly edits: readonly PipelineEdit[];
  /** The pipeline before the last edit. */
  readonly parent: Pipeline | undefined;
  /** The passes inserted by edits, and all other closure passes. */
  readonly added: readonly Pass[];

  constructor(parts: PipelineParts, edits: readonly PipelineEdit[] = [], parent?: Pipeline) {
    super();
    this.name = parts.name ?? parts.target;
    this.target = parts.target;
    this.options = parts.options;
    this.optimizer = parts.optimizer;
    this.backEnd = parts.backEnd;
    this.edits = edits;
    this.parent = parent;
    const inserted = edits.flatMap((edit) => ("pass" in edit ? [edit.pass] : []));
    const closures = this.steps.filter((step): step is Pass => step.kind === "pass" && step.closure);
    this.added = [...inserted, ...new Set(closures).difference(new Set(inserted))];
  }

  /** Every occurrence of a pass or lowering, in execution order. */
  get steps(): (Pass | Lowering)[] {
    return listSteps([...this.optimizer, ...this.backEnd]);
  }

  /** The names that `without` takes: each pass, and each `pass.part`. */
  get switches(): string[] {
    const passes = this.steps.filter((step) => step.kind === "pass");
    const names = passes.flatMap(({ name, parts }) => [name, ...Object.keys(parts).map((part) => `${name}.${part}`)]);
    const { mandatory } = this;
    return [...new Set(names)].filter((name) => !mandatory.includes(name));
  }

  /** The essential machine code passes. They cannot be disabled, since no later step would detect illegal code. */
  private get mandatory(): string[] {
    const steps = listSteps(this.backEnd);
    const machineCodeSteps = steps.slice(steps.findIndex((step) => step.kind === "lowering"));
    return machineCodeSteps.flatMap((step) => (step.kind === "pass" && step.essential ? [step.name] : []));
  }

  /** The switches that are off. */
  get off(): string[] {
    return this.edits.flatMap((edit) => (edit.kind === "without" ? [edit.name] : []));
  }

  /** Switches off passes, or named parts of them such as "opt_if.loop_terminator". */
  without(...names: string[]): Pipeline {
    return names.reduce<Pipeline>((pipeline, name) => pipeline.edit({ kind: "without", name }), this);
  }

  /** Inserts `pass` after each occurrence of the named pass, inside the enclosing fixpoint loop. */
  after(name: string, pass: Pass, placement: Placement = {}): Pipeline {
    return this.edit({ kind: "after", name, pass, ...placement });
  }

  /** Inserts `pass` before each occurrence of the named pass, inside the enclosing fixpoint loop. */
  before(name: string, pass: Pass, placement: Placement = {}): Pipeline {
    return this.edit({ kind: "before", name, pass, ...placement });
  }

  /** Replaces each occurrence of the named pass with `pass`. */
  replace(name: string, pass: Pass, placement: Placement = {}): Pipeline {
    return this.edit({ kind: "replace", name, pass, ...placement });
  }

  /** Keeps only the steps that code generation requires, to measure the effect of passes run manually. */
  minimal(): Pipeline {
    return this.edit({ kind: "minimal" });
  }

  /** Applies one edit. */
  edit(requested: PipelineEdit): Pipeline {
    // A built-in pass is inserted as a copy, so that the added occurrences differ by identity from the original ones.
    const isBuiltIn =
      "pass" in requested && this.steps.includes(requested.pass) && !this.added.includes(requested.pass);
    const edit = isBuiltIn ? { ...requested, pass: requested.pass.with({}) } : requested;
    const replace = this.createReplacer(edit);
    const optimizer = mapSteps(this.optimizer, replace);
    const backEnd = mapSteps(this.backEnd, replace);
    return new Pipeline({ ...this, optimizer, backEnd }, [...this.edits, edit], this);
  }

  private createReplacer(edit: PipelineEdit): (step: Pass | Lowering) => PipelineNode[] {
    if (edit.kind === "minimal") {
      const { added } = this;
      return (step) => (step.kind === "lowering" || step.essential || added.includes(step) ? [step] : []);
    }
    if (edit.kind === "without") {
      if (this.mandatory.includes(edit.name))
        throw new UnknownNameError(`"${edit.name}" cannot be switched off: the machine code would be illegal.`);
      if (!this.switches.includes(edit.name)) throw this.createMissingError("pass or switch", edit.name, this.switches);
      return (step) => [step];
    }

    if (edit.pass?.kind !== "pass")
      throw new TypeError(`${edit.kind} expected a pass. definePass(name, fn) creates one from a function`);
    const selectedIndices = this.selectOccurrences(edit.name, edit.nth);
    let occurrence = 0;
    return (step) => {
      if (step.name !== edit.name || !selectedIndices.includes(occurrence++)) return [step];
      const readsInput = step.kind === "lowering" && edit.kind !== "after";
      const { name, language } = edit.pass;
      if (!readsInput && step.language !== language)
        throw new Error(`${name} works on ${language.name}, but ${step.name} is a step on ${step.language.name}`);
      if (edit.kind === "replace") return [edit.pass];
      return edit.kind === "after" ? [step, edit.pass] : [edit.pass, step];
    };
  }

  private createMissingError(kind: string, name: unknown, known: readonly string[]): Error {
    if (typeof name !== "string") return new TypeError(`Expected the name of a ${kind} as a string, such as "opt_cse"`);
    const error = createUnknownNameError(kind, name, known);
    error.message += ` The ${this.target} pipeline has none by that name.`;
    return error;
  }

  private selectOccurrences(name: string, nth: number | undefined): number[] {
    const names = this.steps.map((step) => step.name);
    const occurrences = names.filter((other) => other === name).map((_, index) => index);
    if (occurrences.length === 0) throw this.createMissingError("pass", name, [...new Set(names)]);
    if (nth === undefined) return occurrences;
    const selectedIndex = occurrences.at(nth);
    if (selectedIndex !== undefined) return [selectedIndex];
    throw new RangeError(`${name} occurs ${occurrences.length} times, so nth cannot be ${nth} (it counts from 0)`);
  }

  [VIEW](): View {
    return createPipelineView(this);
  }
}
