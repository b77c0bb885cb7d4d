import {
  computeStatistics,
  createIntelBackEnd,
  getVariantName,
  type IntelDeviceInfo,
  type IntelProgram,
  intelLanguage,
  isVec4,
  ivyBridge,
  printIga,
  printProgram,
  registerPressure,
  sandyBridge,
  simulate,
  skylake,
} from "../backend/intel/index.ts";
import { eu } from "../backend/intel/ir/opcodes.ts";
import { describeInstructions } from "../backend/intel/print/mesa.ts";
import { when } from "../driver/nodes.ts";
import { Pipeline } from "../driver/pipeline.ts";
import type { Shader } from "../ir/shader.ts";
import { copyProp } from "../passes/copy-prop.ts";
import { lowerNonUniformAccess } from "../passes/lower-non-uniform-access.ts";
import { lowerScans } from "../passes/lower-scans.ts";
import { lowerAlu } from "../passes/opt-algebraic.ts";
import { optDce } from "../passes/opt-dce.ts";
import { optMove } from "../passes/opt-move.ts";
import { optShrinkVectors } from "../passes/opt-shrink-vectors.ts";
import { optSink } from "../passes/opt-sink.ts";
import type { LowerableOp } from "../passes/rules/lowering.ts";
import { metricSets } from "../report/index.ts";
import { createNirPipeline } from "./nir-pipeline.ts";
import type { BackEnd, Target } from "./target.ts";

const backEnd: BackEnd<IntelProgram> = {
  language: intelLanguage,
  syntaxes: ["mesa", "iga"],
  getListing: (program, syntax) => (syntax === "iga" ? printIga(program) : printProgram(program)),
  describeInstructions,
  countInstructions: ({ insts }) => insts.filter(({ op }) => op !== eu.do).length,
  getStatistics: (program) => ({
    stage: program.abi.name,
    variant: getVariantName(program),
    family: "intel",
    values: computeStatistics(program),
    scheduled: "scheduled",
    details: { mode: program.scheduleMode, Promoted: program.promotedConstants },
  }),
  getPressure(program) {
    const live = registerPressure(program).map((registers, ip) => ({ id: program.insts[ip].id, registers }));
    return [{ file: program.device.grf.name, limit: program.device.grf.count, live }];
  },
  createExecutor: simulate,
};

/** An Align16 region cannot address part of a dword. */
const EXTRACTIONS: readonly LowerableOp[] = ["extract_u8", "extract_i8", "extract_u16", "extract_i16"];

/** Loads are not moved: sinking them costs more cycles than the lower register pressure saves. */
const MOVE_OPTIONS = { move: ["comparisons", "copies"] } as const;

function createTarget(device: IntelDeviceInfo, summary: string): Target {
  const isVector = (shader: Shader): boolean => isVec4(device, shader);
  return {
    summary,
    device,
    metricSet: metricSets.intel,
    backEnds: [backEnd],
    pipeline: (options = {}) =>
      new Pipeline({
        target: device.name,
        options,
        optimizer: createNirPipeline({
          vector: isVector,
          late: [
            when("vec4", isVector, [lowerAlu(EXTRACTIONS), optShrinkVectors, copyProp, optDce]),
            optSink.with(MOVE_OPTIONS),
            optMove.with(MOVE_OPTIONS),
            lowerNonUniformAccess,
          ],
          early: [lowerScans.with({ subgroupSize: Math.max(...device.subgroupSizes) })],
          legalOps: device.legalOps,
          lowerTexOptions: { txdCubeMap: true, txdShadow: device.generation < 9, txdClamp: true, rectOffset: true },
          hasIntegerDivide: true,
          ffma: "withoutImmediates",
          maxSelectElements: 16,
        }),
        backEnd: [createIntelBackEnd(device, options)],
      }),
  };
}

export const intelTargets: readonly Target[] = [
  createTarget(skylake, "Intel Skylake (generation 9)"),
  createTarget(ivyBridge, "Intel Ivy Bridge (generation 7)"),
  createTarget(sandyBridge, "Intel Sandy Bridge (generation 6)"),
];
