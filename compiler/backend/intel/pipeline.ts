import {
  BEFORE_SCHEDULING,
  firstThatFits,
  fixpoint,
  lowering,
  onProgress,
  type PipelineNode,
  type Variant,
  variants,
  when,
} from "../../driver/nodes.ts";
import type { Shader } from "../../ir/shader.ts";
import { modelPerformance } from "./analysis/performance.ts";
import type { IntelDeviceInfo } from "./device-info.ts";
import { intelLanguage } from "./ir/language.ts";
import { type IntelProgram, Phase } from "./ir/program.ts";
import { getMinWidth } from "./ir/restrictions.ts";
import { intelAlgebraic } from "./passes/algebraic.ts";
import { type AllocateOptions, intelAllocate } from "./passes/allocate.ts";
import { intelCmodPropagation } from "./passes/cmod-propagation.ts";
import { intelCombineConstants } from "./passes/combine-constants.ts";
import { intelComputeToMrf } from "./passes/compute-to-mrf.ts";
import { intelControlFlow } from "./passes/control-flow.ts";
import { intelCopyPropagation } from "./passes/copy-propagation.ts";
import { intelCse } from "./passes/cse.ts";
import { intelDeadCode } from "./passes/dead-code.ts";
import { intelFinish } from "./passes/finish.ts";
import { intelLowerBarycentrics } from "./passes/lower-barycentrics.ts";
import { intelLowerLoadPayload } from "./passes/lower-load-payload.ts";
import { intelLowerSimdWidth } from "./passes/lower-simd-width.ts";
import { intelRegisterCoalesce } from "./passes/register-coalesce.ts";
import { intelSaturatePropagation } from "./passes/saturate-propagation.ts";
import { intelPostSchedule, intelSchedule } from "./passes/schedule.ts";
import { selectInstructions } from "./select/index.ts";

export interface BackEndOptions {
  /** Keep SIMD32 whenever it does not spill. */
  readonly simd32?: boolean;
  /** Keep every value in scratch memory, at every width. */
  readonly forceSpills?: boolean;
}

/** The modeled speedup that SIMD32 requires, since the model omits partly filled threads and wider divergence. */
const SIMD32_MARGIN = 1.2;

/** The back end, from lowered NIR to final code at each width. Only the narrowest possible width may spill. */
export function createIntelBackEnd(device: IntelDeviceInfo, options: BackEndOptions): PipelineNode {
  const config = { ...options, device };
  const passes = [...createOptimization(device), ...createAllocation(options)];
  const createVariant = (width: number, inVec4: boolean): Variant<Shader, IntelProgram> => ({
    name: inVec4 ? "vec4" : `SIMD${width}`,
    attempt: (shader, built) => isVec4(device, shader) === inVec4 && shouldTry(config, shader, width, built.at(-1)?.ir),
    body: [lowering("intel_select", intelLanguage, (nir: Shader) => selectInstructions(nir, device, width)), ...passes],
  });
  const vec4 = Object.values(device.stageAbis).some((abi) => abi.isVec4) ? [createVariant(8, true)] : [];
  return variants<Shader, IntelProgram>({
    name: "SIMD widths",
    variants: [...vec4, ...device.subgroupSizes.map((width) => createVariant(width, false))],
    select(built) {
      if (built[0]?.ir.abi.hasWorkgroups) return built.slice(-1);
      if (built.length < 3 || options.simd32) return built;
      const [, simd16, simd32] = built.map(({ ir }) => modelPerformance(ir).throughput);
      return simd32 > simd16 * SIMD32_MARGIN ? built : built.slice(0, 2);
    },
  });
}

/** Whether `shader` runs two vertices per thread, without scalarizing its vectors. */
export function isVec4(device: IntelDeviceInfo, shader: Shader): boolean {
  return device.stageAbis[shader.stage]?.isVec4 === true;
}

type Config = BackEndOptions & { readonly device: IntelDeviceInfo };

function shouldTry({ device, ...options }: Config, shader: Shader, width: number, narrower?: IntelProgram): boolean {
  const abi = device.stageAbis[shader.stage];
  // Selection reports the error for a stage without an ABI.
  if (abi === undefined) return true;
  if (!abi.widths.includes(width)) return false;
  const workgroupSize = shader.info.workgroupSize.reduce((product, extent) => product * extent);
  if (width === getMinWidth(device, abi, workgroupSize)) return true;

  if (narrower?.width !== width / 2 || (narrower.spilled && !options.forceSpills)) return false;
  if (abi.hasWorkgroups && workgroupSize <= narrower.width) return false;
  if (width === 16 || options.simd32) return true;
  if (abi.hasWorkgroups) return false;
  const { throughput, throughputBound } = modelPerformance(narrower);
  return throughputBound > throughput * SIMD32_MARGIN;
}

function createOptimization(device: IntelDeviceInfo): PipelineNode[] {
  const propagation = [intelCopyPropagation, intelAlgebraic, intelSaturatePropagation, intelCmodPropagation];
  return [
    fixpoint("intel_optimize", [intelCse, ...propagation, intelDeadCode]),
    onProgress([intelLowerBarycentrics, intelLowerSimdWidth], [intelCopyPropagation, intelDeadCode]),
    intelLowerLoadPayload,
    intelRegisterCoalesce,
    ...(device.mrf.count > 0 ? [intelComputeToMrf] : []),
    onProgress([intelControlFlow], [intelDeadCode]),
    intelCombineConstants,
  ];
}

/** Scheduling and allocation, retried with schedules that trade latency for lower register pressure. */
function createAllocation({ forceSpills }: BackEndOptions): PipelineNode[] {
  const allocate = (spill: AllocateOptions["spill"]): PipelineNode => intelAllocate.with({ spill });
  const forPressure = intelSchedule.with({ mode: "pressure" });
  const attempts = [[intelSchedule, allocate("never")], [allocate("never")], [forPressure, allocate("needed")]];
  return [
    BEFORE_SCHEDULING,
    firstThatFits<IntelProgram>({
      name: "schedule and allocate",
      attempts: forceSpills ? [[allocate("all")]] : attempts,
      fits: (program) => program.phase === Phase.Allocated,
      // A failed attempt has only reordered the instructions.
      checkpoint(program) {
        const insts = program.insts.slice();
        return () => Object.assign(program, { insts, scheduleMode: "none" });
      },
    }),
    when("new dependencies", needsRescheduling, [intelPostSchedule]),
    intelFinish,
  ];
}

function needsRescheduling({ reusesRegisters, scheduleMode }: IntelProgram): boolean {
  return reusesRegisters || scheduleMode !== "top-down";
}
