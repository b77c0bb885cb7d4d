/** The device description that the back end and the simulator read, and occupancy calculations. */
import type { DeviceInfo, RegisterFile } from "../common/device-info.ts";
import type { LaneMask, WaveSize } from "./ir/lane-mask.ts";
import type { RegisterKind } from "./ir/value.ts";
import type { AmdStageAbi } from "./stage-abis.ts";

export interface AmdRegisterFile extends RegisterFile {
  readonly countPerSimd: number;
  /** A wave's allocation is a multiple of this. */
  readonly granule: number;
  /** Registers that a wave's allocation holds beyond those in use, such as VCC. */
  readonly reserved: number;
}

export interface AmdDeviceInfo extends DeviceInfo<AmdStageAbi>, Readonly<Record<RegisterKind, AmdRegisterFile>> {
  readonly waveSize: WaveSize;
  readonly laneMask: LaneMask;
  readonly maxWavesPerSimd: number;
  readonly ldsBytesPerSimd: number;
  /** Allocation granules in bytes. `scratchGranule` is per wave. */
  readonly ldsGranule: number;
  readonly scratchGranule: number;
  /** In issue slots. All but `takenBranch`, an estimate, are wait states that software must insert. */
  readonly latencies: Readonly<
    Record<"laneReadToVmem" | "laneReadToLaneSelect" | "valuToDpp" | "wideStoreToOverwrite" | "takenBranch", number>
  >;
}

export function roundUp(count: number, granule: number): number {
  return Math.ceil(count / granule) * granule;
}

export function countAllocatedRegisters(file: AmdRegisterFile, usedCount: number): number {
  return roundUp(usedCount + file.reserved, file.granule);
}

/** The wave count per SIMD if each wave uses `usedCount` registers of `file`. */
export function getMaxWaves(device: AmdDeviceInfo, file: AmdRegisterFile, usedCount: number): number {
  return Math.min(device.maxWavesPerSimd, Math.floor(file.countPerSimd / countAllocatedRegisters(file, usedCount)));
}

/** The maximum number of registers of `file` per wave at an occupancy of `waveCount`. */
export function getRegisterBudget(file: AmdRegisterFile, waveCount: number): number {
  return Math.floor(file.countPerSimd / waveCount / file.granule) * file.granule - file.reserved;
}
