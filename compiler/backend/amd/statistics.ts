import type { StageStatistics } from "../../report/index.ts";
import { countAllocatedRegisters, getMaxWaves, roundUp } from "./device.ts";
import { encode } from "./ir/encode.ts";
import type { Program } from "./ir/program.ts";
import { FIRST_VGPR, type RegisterKind, VCC_REG } from "./ir/value.ts";

/** The per-shader statistics that radeonsi reports. */
export type AmdStatistics = {
  /** Allocated counts, including VCC and the arguments, rounded up to the granule. */
  sgprs: number;
  vgprs: number;
  spilledSgprs: number;
  spilledVgprs: number;
  /** Dwords per lane of the arrays in scratch memory. */
  privateVgprs: number;
  /** Bytes per wave. */
  scratchSize: number;
  /** The length of the encoded instructions, in bytes. */
  codeSize: number;
  /** In granules of 512 bytes. */
  lds: number;
  maxWaves: number;
};

export function getStatistics(program: Program): AmdStatistics {
  const { device } = program;
  const used = countUsedRegisters(program);
  return {
    sgprs: countAllocatedRegisters(device.sgpr, used.sgpr),
    vgprs: countAllocatedRegisters(device.vgpr, used.vgpr),
    codeSize: encode(program).byteLength,
    lds: Math.ceil(program.ldsBytes / device.ldsGranule),
    scratchSize: roundUp(program.scratchBytes * device.waveSize, device.scratchGranule),
    maxWaves: getOccupancy(program, used),
    spilledSgprs: program.spilledSgprs,
    spilledVgprs: program.spilledVgprs,
    privateVgprs: program.privateBytes / 4,
  };
}

const OUTPUT_FIELDS = ["LSOutputs", "HSOutputs", "HSPatchOuts", "ESOutputs", "GSOutputs", "VSOutputs", "PSOutputs"];
const NO_OUTPUTS = Object.fromEntries(OUTPUT_FIELDS.map((field) => [field, 0]));

/** The statistics with the other fields of radeonsi's shader-db line. */
export function getStageStatistics(program: Program): StageStatistics {
  const { abi, device, io, hasDivergentLoop } = program;
  return {
    stage: abi.name,
    variant: `W${device.waveSize}`,
    family: "amd",
    values: getStatistics(program),
    details: { ...NO_OUTPUTS, ...abi.countOutputs?.(io), InlineUniforms: 0, DivergentLoop: Number(hasDivergentLoop) },
  };
}

/** The wave count per SIMD, as limited by registers and LDS. */
export function getOccupancy(program: Program, used: Record<RegisterKind, number>): number {
  const { abi, device } = program;
  const ldsWaves = Math.floor(device.ldsBytesPerSimd / (abi.getLdsBytesPerWave?.(program) ?? 0));
  return Math.min(getMaxWaves(device, device.sgpr, used.sgpr), getMaxWaves(device, device.vgpr, used.vgpr), ldsWaves);
}

/** One more than the highest register of each kind that the code writes or the hardware initializes. */
export function countUsedRegisters({ blocks, io }: Program): Record<RegisterKind, number> {
  const used = { sgpr: io.argumentSgprs, vgpr: io.argumentVgprs };
  for (const { instrs } of blocks) {
    for (let j = 0; j < instrs.length; j++) {
      const { op, defs, srcs } = instrs[j];
      // Undefined dwords of a vector operand are never written, but still occupy registers.
      const values = op.firstVectorSource >= 0 ? [...defs, ...srcs] : defs;
      for (let i = 0; i < values.length; i++) {
        const { reg, size, kind } = values[i];
        if (kind === "vgpr") used.vgpr = Math.max(used.vgpr, reg - FIRST_VGPR + size);
        else if (kind === "sgpr" && reg < VCC_REG) used.sgpr = Math.max(used.sgpr, reg + size);
      }
    }
  }
  return used;
}
