import type { DeviceInfo } from "../backend/common/device-info.ts";
import type { StageExecutor } from "../device/stage.ts";
import type { Language } from "../driver/language.ts";
import type { Pipeline } from "../driver/pipeline.ts";
import type { InstructionInfo, Line } from "../ir/listing.ts";
import type { MetricSet, StageStatistics } from "../report/index.ts";

export interface PipelineOptions {
  /** Keep Intel's SIMD32 whenever it compiles without spilling. */
  readonly simd32?: boolean;
  /** Allocate from so few registers that ordinary shaders spill, to test spilling. */
  readonly forceSpills?: boolean;
}

/** A GPU's description, pipeline and back ends. */
export interface Target {
  readonly summary: string;
  readonly device: DeviceInfo;
  readonly metricSet: MetricSet;
  pipeline(options?: PipelineOptions): Pipeline;
  /** One for each machine IR that its pipeline can end in. */
  readonly backEnds: readonly BackEnd[];
}

/** The register pressure of one register file at each instruction. */
export interface Pressure {
  readonly file: string;
  readonly limit: number;
  /** By instruction id, in program order. */
  readonly live: readonly { readonly id: number; readonly registers: number }[];
  /** A remark on this program, such as how many fewer registers would allow another wave. */
  readonly note?: string;
}

/** The queries on a machine IR. */
export interface BackEnd<Machine = unknown> {
  readonly language: Language<Machine>;
  /** The names that `getListing` takes. The first is the default. */
  readonly syntaxes: readonly string[];
  /** Valid at any point in the pipeline. */
  getListing(machine: Machine, syntax?: string): Line[];
  /** One entry per instruction in the listing. */
  describeInstructions(machine: Machine): InstructionInfo[];
  /** How many of the listing's lines are instructions, at any point in the pipeline. */
  countInstructions(machine: Machine): number;
  /** The statistics of a finished program. */
  getStatistics(machine: Machine): StageStatistics;
  getPressure(machine: Machine): Pressure[];
  /** A simulator of a finished program. The host binds it by the variables of the NIR that it was compiled from. */
  createExecutor(machine: Machine): StageExecutor;
}
