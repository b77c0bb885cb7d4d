import type { Pass } from "../../driver/pass.ts";
import { type ExecuteOptions, type Execution, execute, type NamedValues } from "../../execute/index.ts";
import type { Builder } from "../../ir/builder.ts";
import { cloneShader } from "../../ir/clone.ts";
import { InputError } from "../../ir/errors.ts";
import type { Instr } from "../../ir/instr.ts";
import { printShader, printShaderLines } from "../../ir/print.ts";
import type { Program, Shader, Stage } from "../../ir/shader.ts";
import { countInstrs } from "../../targets/compile.ts";
import type { CheckOptions } from "../../verify/index.ts";
import { reduceShader } from "../../verify/reduce.ts";
import { Figure, formatCount, Task, VIEW, type View } from "../../view/index.ts";
import { type CheckReport, checkSteps } from "../check.ts";
import { generateBuilderCode } from "../emit/to-builder.ts";
import { withErrorLocation } from "../errors.ts";
import { toViewableList, type ViewableList } from "../list.ts";
import { findMatches, type Matcher } from "../matching.ts";
import { resolveNirPass, type TargetOrPipeline } from "../pipelines.ts";
import { Compilable } from "./compilable.ts";
import type { Source } from "./compiled.ts";
import { createHistoryView, Step, type StepRecord } from "./history.ts";
import { Metadata, restoreMetadata, showCfg } from "./metadata.ts";
import { type Candidate, findCandidates, type Suggestion, suggestPasses } from "./rewrites.ts";
import { Timeline } from "./timeline.ts";

/** All linked stages of a program, and their source text. */
export interface Linkage {
  readonly name: string;
  readonly text: string;
  readonly shaders: LiveShader[];
}

/** An interactive shader: run passes on it, edit it, undo, and compile it for a GPU. */
export class LiveShader extends Compilable<LiveShader> {
  readonly stage: Stage;
  /** The analyses: their validity and their results. */
  readonly metadata = new Metadata(() => this.timeline.validated);
  private readonly timeline: Timeline;
  private readonly linkage: Linkage;

  constructor(shader: Shader, linkage: Linkage, startLabel: string) {
    super();
    this.linkage = linkage;
    this.stage = shader.stage;
    this.timeline = new Timeline(shader, startLabel);
  }

  /** The mutable IR. Manual changes are recorded as one step, "edit". */
  get shader(): Shader {
    return this.timeline.exposeIr().shader;
  }

  /** Every instruction, in program order. The objects stay valid across steps and undos. */
  get instrs(): Instr[] {
    return this.shader.functions.flatMap((impl) => impl.instrs);
  }

  /** @internal The instruction count. */
  get size(): number {
    return countInstrs(this.timeline.shader);
  }

  /** A builder that appends to the entry point. An if or a loop may stay open between cells. */
  get builder(): Builder {
    return this.timeline.builder;
  }

  /** The NIR text, highlighted. */
  get ir(): Figure {
    return new Figure(this[VIEW]());
  }

  /** The control-flow graph. */
  get cfg(): Figure {
    return showCfg(this.timeline.shader);
  }

  /** Every step so far. Each step can be displayed, or forked into a new live shader. */
  get history(): ViewableList<Step<LiveShader>> {
    const steps = this.timeline.steps.map((record) => this.createStep(record));
    return toViewableList(steps, createHistoryView);
  }

  /** Runs one pass, given as a value or by name, and validates the result. A pass that fails changes nothing. */
  run(pass: Pass<Shader> | string): Step<LiveShader> {
    return this.createStep(withErrorLocation(() => this.timeline.run(resolveNirPass(pass))));
  }

  /** Undoes the last `steps` steps. Throws without undoing any if there are fewer. */
  undo(steps = 1): this {
    this.timeline.undo(steps);
    return this;
  }

  /** Returns an independent copy of the current state. */
  fork(): LiveShader {
    const source = this.getSource();
    const shader = cloneShader(this.timeline.shader);
    restoreMetadata(shader, this.metadata.valid);
    return source.createHandle(shader, source.program);
  }

  /** Returns a new live shader with the result of a target's or a pipeline's NIR passes. */
  optimized(target?: TargetOrPipeline): LiveShader {
    return withErrorLocation(() => this.compile(target).shader);
  }

  /** The instructions that match a pattern such as `["fneg", ["fneg", "a"]]`, or a predicate. */
  find(matcher: Matcher): Instr[] {
    return findMatches(this.timeline.exposeIr().validated, matcher);
  }

  /** The passes that would change this shader now. */
  suggest(): ViewableList<Suggestion> {
    return suggestPasses(this.timeline.validated);
  }

  /** Lists the rewrites that `pass` would make, and the failed precondition of each rejected candidate. A dry run. */
  why(pass: Pass<Shader> | string): ViewableList<Candidate> {
    return withErrorLocation(() => findCandidates(this.timeline.validated, resolveNirPass(pass)));
  }

  /** Tests the current state for equivalence with the state after loading, or after the last manual edit. */
  check(options?: CheckOptions): CheckReport {
    const steps = this.timeline.steps;
    return checkSteps(steps.slice(steps.findLastIndex((step) => step.kind !== "pass")), options);
  }

  /** Runs one invocation with inputs, uniforms and textures given by name. Omitted values are zero. */
  execute(inputs?: NamedValues, options?: ExecuteOptions): Execution {
    return execute(this.timeline.validated, inputs, options);
  }

  /**
   * Returns the smallest shader found for which `predicate` stays true. `miscompiles`, `fails` and `isHurt` create
   * common predicates. `options.seconds` is a time limit.
   */
  reduce(predicate: (candidate: LiveShader) => boolean, options: { readonly seconds?: number } = {}): LiveShader {
    const { program, createHandle } = this.getSource();
    const bindPredicate = (siblings: Program | undefined) => (shader: Shader) => {
      try {
        return predicate(createHandle(shader, siblings));
      } catch {
        return false;
      }
    };
    // Most failures reproduce without the other stages, and dropping them speeds up each attempt.
    const siblings = bindPredicate(undefined)(cloneShader(this.shader)) ? undefined : program;
    if (siblings && !predicate(this.fork())) throw new InputError("The predicate is false for the initial shader");

    let size = countInstrs(this.shader);
    const task = new Task("reduce: instructions removed", size);
    const onAttempt = (instructions: number): void => {
      task.advance(size - instructions);
      size = instructions;
    };
    try {
      const isInteresting = bindPredicate(siblings);
      const { shader, attempts, isMinimal } = reduceShader(this.shader, isInteresting, { ...options, onAttempt });
      const label = `reduced in ${formatCount(attempts, "attempt")}${isMinimal ? "" : ", until time ran out"}`;
      return createHandle(shader, siblings, label);
    } finally {
      task.finish();
    }
  }

  /** Code that builds this shader again, to paste into a cell. */
  toBuilder(): string {
    return generateBuilderCode(this.timeline.validated);
  }

  /** The last step as the text of a golden test, for a file in test/golden. */
  toTest(): string {
    return this.history[this.history.length - 1].toTest();
  }

  /** The NIR text. */
  override toString(): string {
    return printShader(this.timeline.shader);
  }

  [VIEW](): View {
    return { kind: "code", lines: printShaderLines(this.timeline.shader) };
  }

  /** @internal The current state of all stages, as compile input. */
  getSource(): Source<LiveShader> {
    const { name, text, shaders } = this.linkage;
    const createHandle = (shader: Shader, siblings?: Program, startLabel = "fork"): LiveShader => {
      const stages = siblings?.shaders.map((s) => (s.stage === shader.stage ? shader : cloneShader(s))) ?? [shader];
      return createLinkage({ name, shaders: stages }, text, startLabel).shaders[stages.indexOf(shader)];
    };
    const program = { name, shaders: shaders.map((shader) => shader.timeline.validated) };
    return { program, stage: this.stage, text, createHandle };
  }

  private createStep(record: StepRecord): Step<LiveShader> {
    return new Step(record, (shader) => {
      const { createHandle, program } = this.getSource();
      return createHandle(shader, program);
    });
  }
}

/** Wraps each stage of `program` in a live shader, which takes ownership of the IR. */
export function createLinkage(program: Program, text: string, startLabel: string): Linkage {
  const linkage: Linkage = { name: program.name, text, shaders: [] };
  for (const shader of program.shaders) linkage.shaders.push(new LiveShader(shader, linkage, startLabel));
  return linkage;
}
