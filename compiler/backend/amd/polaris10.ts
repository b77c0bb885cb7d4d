import type { AmdDeviceInfo } from "./device.ts";
import { createLaneMask } from "./ir/lane-mask.ts";
import { legalOps } from "./select/alu.ts";
import { stageAbis } from "./stage-abis.ts";

const waveSize = 64;
const sgpr = { name: "SGPR", count: 102, bytes: 4, isPerLane: false, countPerSimd: 800, granule: 16, reserved: 2 };
const vgpr = { name: "VGPR", count: 256, bytes: 4, isPerLane: true, countPerSimd: 256, granule: 4, reserved: 0 };

export const polaris10: AmdDeviceInfo = {
  name: "polaris10",
  generation: 8,
  waveSize,
  subgroupSizes: [waveSize],
  sgpr,
  vgpr,
  registerFiles: [vgpr, sgpr],
  laneMask: createLaneMask(sgpr, waveSize),
  // The hardware supports 10, but Mesa reports at most 8 on Polaris10.
  maxWavesPerSimd: 8,
  // A compute unit's four SIMDs share 64 KiB.
  ldsBytesPerSimd: 16384,
  ldsGranule: 512,
  scratchGranule: 1024,
  // The wait states are from the GCN3 reference.
  latencies: { laneReadToVmem: 5, laneReadToLaneSelect: 4, valuToDpp: 2, wideStoreToOverwrite: 1, takenBranch: 6 },
  legalOps,
  stageAbis,
};
