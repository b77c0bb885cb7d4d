import type { StageExecutor } from "../../../device/stage.ts";
import { IrError } from "../../../ir/errors.ts";
import type { Stage } from "../../../ir/shader.ts";
import { type IntelProgram, Phase } from "../ir/program.ts";
import { validateProgram } from "../ir/validate.ts";
import { ComputeSimulator } from "./compute.ts";
import { FragmentSimulator } from "./fragment.ts";
import { Kernel } from "./thread.ts";
import { VertexSimulator } from "./vertex.ts";

/** Launchers share no code with the selector's stage ABIs, so a wrong payload layout produces a wrong result. */
const LAUNCHERS: Partial<Record<Stage, new (kernel: Kernel) => StageExecutor>> = {
  vertex: VertexSimulator,
  fragment: FragmentSimulator,
  compute: ComputeSimulator,
};

/** Creates a simulator of a final program, with the fixed-function units that dispatch it and handle its messages. */
export function simulate(program: IntelProgram): StageExecutor {
  if (program.phase !== Phase.Allocated) throw new IrError("Only register-allocated code can be simulated");
  validateProgram(program);
  const Launcher = LAUNCHERS[program.stage];
  if (Launcher === undefined) throw new IrError(`The simulator has no launcher for stage=${program.stage}`);
  return new Launcher(new Kernel(program));
}
