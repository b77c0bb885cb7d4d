import type { AmdDeviceInfo } from "../backend/amd/device.ts";
import { gcn } from "../backend/amd/ir/language.ts";
import { describeInstructions, listInstructions, printProgram } from "../backend/amd/ir/print.ts";
import type { Program } from "../backend/amd/ir/program.ts";
import { createBackEndPipeline } from "../backend/amd/pipeline.ts";
import { polaris10 } from "../backend/amd/polaris10.ts";
import { getPressure } from "../backend/amd/pressure.ts";
import { simulate } from "../backend/amd/simulator/stages.ts";
import { getStageStatistics } from "../backend/amd/statistics.ts";
import { Pipeline } from "../driver/pipeline.ts";
import { optMove } from "../passes/opt-move.ts";
import { optSink } from "../passes/opt-sink.ts";
import { metricSets } from "../report/index.ts";
import { createNirPipeline } from "./nir-pipeline.ts";
import type { BackEnd, Target } from "./target.ts";

const gcnBackEnd: BackEnd<Program> = {
  language: gcn,
  syntaxes: ["llvm"],
  getListing: printProgram,
  describeInstructions,
  countInstructions: (program) => listInstructions(program).length,
  getStatistics: getStageStatistics,
  getPressure,
  createExecutor: simulate,
};

const createTarget = (device: AmdDeviceInfo, summary: string): Target => ({
  summary,
  device,
  metricSet: metricSets.amd,
  backEnds: [gcnBackEnd],
  pipeline: (options = {}) =>
    new Pipeline({
      target: device.name,
      options,
      optimizer: createNirPipeline({
        legalOps: device.legalOps,
        hasIntegerDivide: false,
        // The back end forms v_mad and v_mac itself, because the benefit depends on their encoded size.
        ffma: "never",
        maxSelectElements: 16,
        maxUnrollIterations: 128,
        late: [optSink, optMove],
      }),
      backEnd: createBackEndPipeline(device, options.forceSpills ?? false),
    }),
});

export const amdTargets: readonly Target[] = [createTarget(polaris10, "AMD Polaris10 (GCN 4, GFX8), wave64")];
