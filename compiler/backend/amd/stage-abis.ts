/** The properties that differ between shader stages. abi.ts defines the argument registers. */
import type { StageAbi } from "../common/device-info.ts";
import { AfterPosition, ExportTarget, Vgpr } from "./abi.ts";
import { roundUp } from "./device.ts";
import { countBits } from "./ir/arithmetic.ts";
import type { Program, ProgramIo } from "./ir/program.ts";
import { FIRST_VGPR, type Value } from "./ir/value.ts";
import { fetchAttribute, loadFlatVarying } from "./select/inputs.ts";
import type { Outputs } from "./select/outputs.ts";
import type { IntrinsicRule } from "./select/selector.ts";
import type { ShaderUsageInfo } from "./select/usage-info.ts";

export interface AmdStageAbi extends StageAbi {
  /** The operand of an initial `s_setprio`. */
  readonly priority?: number;
  /** Derivatives need whole-quad mode. */
  readonly hasHelperLanes?: boolean;
  /** Waves may synchronize with `s_barrier`. */
  readonly hasWorkgroups?: boolean;
  getArguments(usage: ShaderUsageInfo): Pick<ProgramIo, "argumentSgprs" | "argumentVgprs" | "inputs">;
  readonly loadInput?: IntrinsicRule;
  /** Ends the shader's main part with exports, or returns the VGPRs that an epilog takes. */
  emitOutputs?(outputs: Outputs): Value[] | null;
  /** The output counts of radeonsi's statistics line that are not zero. */
  countOutputs?(io: ProgramIo): Record<string, number>;
  getLdsBytesPerWave?(program: Program): number;
}

/** Three vertices of four floats. */
const LDS_BYTES_PER_ATTRIBUTE = 48;

const listSlots = (words: Iterable<number>): number[] => [...new Set(Array.from(words, (word) => word >> 2))];

const vertex: AmdStageAbi = {
  name: "VS",
  // All later stages wait for vertices, so vertex waves get the highest priority.
  priority: 3,
  getArguments: ({ attributeMasks }) => ({
    argumentSgprs: 16,
    argumentVgprs: 2,
    inputs: [...attributeMasks.keys()].sort((a, b) => a - b),
  }),
  loadInput: fetchAttribute,
  emitOutputs: (outputs) => outputs.exportVertex(),
  countOutputs: ({ outputs }) => ({
    VSOutputs: listSlots(outputs.keys()).filter((target) => target >= ExportTarget.parameter).length,
  }),
};

const fragment: AmdStageAbi = {
  name: "PS",
  hasHelperLanes: true,
  getArguments: ({ positionMask }) => ({
    argumentSgprs: 8,
    argumentVgprs: Vgpr.position - FIRST_VGPR + countBits(positionMask) + AfterPosition.pixel + 1,
    inputs: [],
  }),
  loadInput: loadFlatVarying,
  emitOutputs: (outputs) => outputs.returnFragment(),
  countOutputs: ({ outputs }) => ({ PSOutputs: listSlots(outputs.values()).length }),
  getLdsBytesPerWave: ({ io, device }) => roundUp(io.inputs.length * LDS_BYTES_PER_ATTRIBUTE, device.ldsGranule),
};

const compute: AmdStageAbi = {
  name: "CS",
  hasWorkgroups: true,
  getArguments: () => ({ argumentSgprs: 13, argumentVgprs: 3, inputs: [] }),
  getLdsBytesPerWave: ({ ldsBytes, workgroupSize, device }) =>
    roundUp(ldsBytes, device.ldsGranule) / Math.max(1, Math.ceil(workgroupSize / device.waveSize)),
};

export const stageAbis = { vertex, fragment, compute };
