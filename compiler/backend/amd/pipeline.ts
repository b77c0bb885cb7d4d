import { BEFORE_SCHEDULING, lowering, type PipelineNode, when } from "../../driver/nodes.ts";
import type { Shader } from "../../ir/shader.ts";
import { convertToLcssa } from "../../passes/lcssa.ts";
import { lowerNonUniformAccess } from "../../passes/lower-non-uniform-access.ts";
import { lowerScans } from "../../passes/lower-scans.ts";
import { amdAllocateRegisters } from "./allocate/allocate.ts";
import type { AmdDeviceInfo } from "./device.ts";
import { gcn } from "./ir/language.ts";
import { amdBranches } from "./passes/branches.ts";
import { amdCombine } from "./passes/combine.ts";
import { amdConditions } from "./passes/conditions.ts";
import { amdDeadCode } from "./passes/dead-code.ts";
import { amdHazards } from "./passes/hazards.ts";
import { amdIsolatePhis } from "./passes/isolate-phis.ts";
import { amdLegalize } from "./passes/legalize.ts";
import { amdLongBranches } from "./passes/long-branches.ts";
import { amdLowerPseudo } from "./passes/lower-pseudo.ts";
import { amdMergeScalarLoads } from "./passes/merge-scalar-loads.ts";
import { amdInputModifiers, amdOutputModifiers } from "./passes/modifiers.ts";
import { amdSchedule } from "./passes/schedule.ts";
import { amdShrink } from "./passes/shrink.ts";
import { amdWaitCounts } from "./passes/wait-counts.ts";
import { selectInstructions } from "./select/select.ts";

const hasLoops = (shader: Shader): boolean => shader.entry.blocks.some((block) => block.next?.kind === "loop");

/** The steps from one stage's final NIR to machine code. */
export function createBackEndPipeline(device: AmdDeviceInfo, forceSpills: boolean): PipelineNode[] {
  return [
    lowerScans,
    lowerNonUniformAccess,
    when("loops", hasLoops, [convertToLcssa.with({ skipBoolInvariants: false })]),
    lowering("amd_select", gcn, (shader: Shader) => selectInstructions(shader, device)),
    amdInputModifiers,
    amdCombine,
    amdOutputModifiers,
    amdConditions,
    amdMergeScalarLoads,
    amdDeadCode,
    amdLegalize,
    amdIsolatePhis,
    BEFORE_SCHEDULING,
    amdSchedule,
    forceSpills ? amdAllocateRegisters.with({ spillAll: true }) : amdAllocateRegisters,
    amdLowerPseudo,
    amdShrink,
    amdBranches,
    amdWaitCounts,
    amdHazards,
    amdLongBranches,
  ];
}
