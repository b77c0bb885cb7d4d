import { formatPipelineLabel } from "../../driver/pipeline-view.ts";
import { PassError } from "../../driver/step.ts";
import { type Figure, Viewable } from "../../view/index.ts";
import { getErrorMessage, withErrorLocation } from "../errors.ts";
import { UserPassGuard } from "../guard.ts";
import type { ViewableList } from "../list.ts";
import { type TargetOrPipeline, toPipeline } from "../pipelines.ts";
import { type Bisection, bisect, type CompilePredicate } from "./bisection.ts";
import { Compiled, type Source } from "./compiled.ts";
import { Assembly, type AssemblyOptions, type Statistics } from "./machine-code.ts";
import { Recorder } from "./recorder.ts";
import { Trace } from "./trace.ts";

/** Base class of live shaders and programs. Each method links and compiles a copy of all stages. */
export abstract class Compilable<Live> extends Viewable {
  protected abstract getSource(): Source<Live>;

  /** Machine code statistics for a target or a pipeline, one row per variant. */
  stats(target?: TargetOrPipeline): ViewableList<Statistics> {
    return withErrorLocation(() => this.compile(target).stats);
  }

  /** The machine code. `.annotated` shows the origin of each instruction. */
  asm(target?: TargetOrPipeline, options: AssemblyOptions = {}): Assembly {
    return withErrorLocation(() => new Assembly(this.compile(target).machines, this.getSource().text, options));
  }

  /** A chart of register pressure over the machine code. */
  pressure(target?: TargetOrPipeline, options: Pick<AssemblyOptions, "simd"> = {}): Figure {
    return this.asm(target, options).pressure;
  }

  /** Records every step of the pipeline, back end included. If a pass fails, the earlier steps are kept. */
  trace(target?: TargetOrPipeline): Trace<Live> {
    const [source, pipeline] = [this.getSource(), toPipeline(target)];
    const recorder = new Recorder(pipeline);
    let failure: string | undefined;
    try {
      void new Compiled(source, pipeline, recorder).machines;
    } catch (error) {
      if (!(error instanceof PassError)) throw error;
      failure = getErrorMessage(error);
    }
    const title = `${[source.program.name, source.stage].filter(Boolean).join(" ")} on ${formatPipelineLabel(pipeline)}`;
    return new Trace(title, recorder.steps, (shader) => source.createHandle(shader), failure);
  }

  /**
   * Finds the first rewrite after which `predicate` is true, by binary search over the number of rewrites allowed.
   *
   *     s.bisect((c) => c.check().status === "failed", myPipeline)
   */
  bisect(predicate: CompilePredicate<Live>, target?: TargetOrPipeline): Bisection {
    return withErrorLocation(() => bisect(this.getSource(), toPipeline(target), predicate));
  }

  protected compile(target: TargetOrPipeline | undefined): Compiled<Live> {
    const pipeline = toPipeline(target);
    return new Compiled(this.getSource(), pipeline, UserPassGuard.create(pipeline));
  }
}
