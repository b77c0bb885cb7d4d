/** Common predicates for `reduce`. */
import { isImprovement } from "../../report/index.ts";
import { checkPipeline } from "../../verify/index.ts";
import { getErrorMessage } from "../errors.ts";
import { type TargetOrPipeline, toPipeline } from "../pipelines.ts";
import type { Measure } from "./machine-code.ts";
import type { LiveShader } from "./shader.ts";

export type Predicate = (shader: LiveShader) => boolean;

/** Matches a shader whose behavior changes after a pipeline's NIR passes or, with `machine`, in its machine code. */
export function miscompiles(target?: TargetOrPipeline, { machine = false } = {}): Predicate {
  const pipeline = toPipeline(target);
  return (shader) =>
    checkPipeline(shader.getSource().program, pipeline, { machine, explain: false }).status === "failed";
}

/** Matches a shader whose compile throws an error that contains `message`. */
export function fails(target?: TargetOrPipeline, message: string | RegExp = ""): Predicate {
  const pipeline = toPipeline(target);
  return (shader) => {
    try {
      shader.stats(pipeline);
      return false;
    } catch (error) {
      return typeof message === "string"
        ? getErrorMessage(error).includes(message)
        : getErrorMessage(error).search(message) >= 0;
    }
  };
}

/** Matches a shader with a variant whose `measure` is worse with pipeline `after` than with `before`. */
export function isHurt(before: TargetOrPipeline, after: TargetOrPipeline, measure?: Measure): Predicate {
  const pipelines = [toPipeline(before), toPipeline(after)];
  return (shader) => {
    const [oldRows, newRows] = pipelines.map((pipeline) => shader.stats(pipeline));
    return oldRows.some((row) => {
      const name = measure ?? ("codeSize" in row ? "codeSize" : "instructions");
      const newRow = newRows.find(({ variant }) => variant === row.variant);
      return newRow !== undefined && isImprovement(name, { before: newRow[name], after: row[name] });
    });
  };
}
