import type { Pipeline } from "../../driver/pipeline.ts";
import type { Observer } from "../../driver/step.ts";
import { cloneProgram } from "../../ir/clone.ts";
import { assertDefined } from "../../ir/errors.ts";
import type { Program, Shader, Stage } from "../../ir/shader.ts";
import { generate, hasBackEnd, type Machine, optimize } from "../../targets/compile.ts";
import { checkEquivalent } from "../../verify/index.ts";
import { CheckReport } from "../check.ts";
import type { ViewableList } from "../list.ts";
import { Assembly, collectStatistics, type Statistics } from "./machine-code.ts";

/** A program to compile. `stage` selects one stage of the result; undefined selects all. */
export interface Source<Live> {
  /** Never modified: compiles work on copies. */
  readonly program: Program;
  readonly stage: Stage | undefined;
  /** The source text that instruction origins refer to. */
  readonly text: string;
  /** Wraps `shader` in a live shader that is linked with the other stages of `siblings`. */
  createHandle(shader: Shader, siblings?: Program, startLabel?: string): Live;
}

/** The results of one compile. Each getter is evaluated lazily, and throws if the compile fails. */
export class Compiled<Live> {
  private finalNir: Program | undefined;
  private machineCode: Machine[] | undefined;
  private readonly source: Source<Live>;
  private readonly pipeline: Pipeline;
  private readonly observer: Observer | undefined;

  constructor(source: Source<Live>, pipeline: Pipeline, observer?: Observer) {
    this.source = source;
    this.pipeline = pipeline;
    this.observer = observer;
  }

  /** The final NIR of every stage. */
  get program(): Program {
    this.finalNir ??= optimize(cloneProgram(this.source.program), this.pipeline, { observer: this.observer });
    return this.finalNir;
  }

  /** The final NIR as a live shader: the selected stage, or else the last. */
  get shader(): Live {
    const copy = cloneProgram(this.program);
    return this.source.createHandle(assertDefined(this.selectStages(copy).at(-1), "a stage"), copy);
  }

  /** Omits stages that the target has no back end for, unless no stage is supported. */
  get machines(): Machine[] {
    if (this.machineCode !== undefined) return this.machineCode;
    const stages = this.selectStages(cloneProgram(this.program));
    const supported = stages.filter((shader) => hasBackEnd(shader, this.pipeline));
    const selected = supported.length > 0 ? supported : stages;
    this.machineCode = selected.flatMap((shader) => generate(shader, this.pipeline, { observer: this.observer }));
    return this.machineCode;
  }

  get stats(): ViewableList<Statistics> {
    return collectStatistics(this.machines);
  }

  get asm(): Assembly {
    return new Assembly(this.machines, this.source.text);
  }

  /** Tests the final NIR against the input. */
  check(): CheckReport {
    return new CheckReport(checkEquivalent(this.source.program, this.program));
  }

  private selectStages(program: Program): Shader[] {
    return program.shaders.filter((shader) => shader.stage === (this.source.stage ?? shader.stage));
  }
}
