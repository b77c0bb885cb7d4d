import { listSteps } from "../driver/nodes.ts";
import type { Pipeline } from "../driver/pipeline.ts";
import { assertDefined } from "../ir/errors.ts";
import { serializeShader } from "../ir/serialize.ts";
import type { Program } from "../ir/shader.ts";
import { getStandardPipeline } from "../session/pipelines.ts";
import { countInstrs } from "../targets/compile.ts";
import { getExtendedBudget, getFileSeed, getQuickBudget } from "../verify/check/policy.ts";
import { type CheckResult, checkPipeline, runCheck } from "../verify/index.ts";
import { toRunnable } from "../verify/runnable.ts";
import { type CompileContext, compileRange } from "./file-compilation.ts";
import { type FileState, findProgram, type ProgramState, readFileState, type SourceFile } from "./file-state.ts";

/** Checks the programs of one file that an added pass changed, for `compare`. */
export class FileChecker {
  /** Such a replacement can change the machine code without making progress itself. */
  readonly replacesBackEndPass: boolean;
  private readonly source: SourceFile;
  private readonly context: CompileContext;
  private input: FileState | undefined;
  private standard: FileState | undefined;

  constructor(source: SourceFile, context: CompileContext) {
    this.source = source;
    this.context = context;
    const { edits, backEnd } = context.pipeline;
    this.replacesBackEndPass = edits.some((edit) => edit.kind === "replace" && listSteps(backEnd).includes(edit.pass));
  }

  /** A pass that replaces another can change the final NIR without making progress itself. */
  needsCheck(program: ProgramState): boolean {
    if (program.isChanged) return true;
    if (!this.context.pipeline.edits.some(({ kind }) => kind === "replace")) return false;
    const serialize = ({ shaders }: Program): Buffer => Buffer.concat(shaders.map((shader) => serializeShader(shader)));
    const standard = this.findStandardProgram(program.name);
    return standard === undefined || !serialize(standard).equals(serialize(program));
  }

  /** Checks a program's final NIR: with the quick budget, or with `work` for an extended check. */
  checkNir(changed: Program, work?: number): Pick<CheckResult, "status" | "trial"> {
    const { name } = changed;
    const standard = this.findStandardProgram(name);
    if (standard === undefined) return { status: "skipped" };

    const seed = getFileSeed(this.source.bytes);
    const instructionCount = changed.shaders.reduce((total, shader) => total + countInstrs(shader), 0);
    return runCheck(
      {
        getSource: () => this.getInputProgram(name),
        standard,
        compile: () => ({ candidates: [toRunnable(changed)] }),
      },
      work === undefined ? getQuickBudget(seed, instructionCount) : getExtendedBudget(seed, work),
    );
  }

  /** The full check, for a change in the back end. It is skipped if the standard pipeline fails it too. */
  checkMachineCode(name: string): CheckResult["status"] {
    const { pipeline } = this.context;
    const getStatus = (candidate: Pipeline): CheckResult["status"] =>
      checkPipeline(this.getInputProgram(name), candidate, { machine: true, explain: false }).status;
    const status = getStatus(pipeline);
    return status === "failed" && getStatus(getStandardPipeline(pipeline)) === "failed" ? "skipped" : status;
  }

  private findStandardProgram(name: string): Program | undefined {
    const { pipeline, store } = this.context;
    this.standard ??= compileRange({ source: this.source }, { pipeline: getStandardPipeline(pipeline), store }).state;
    return findProgram(this.standard, name);
  }

  private getInputProgram(name: string): Program {
    this.input ??= readFileState(this.source);
    return assertDefined(findProgram(this.input, name), `${this.source.file} to hold ${name}`);
  }
}
