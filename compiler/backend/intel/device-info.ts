import type { DeviceInfo, RegisterFile } from "../common/device-info.ts";
import { B, D, DF, F, HF, Q, type RegType, UB, UD, UQ, UW, V, VF, W } from "./ir/reg.ts";
import { getLegalOps } from "./select/legal-ops.ts";
import { computeAbi, fragmentAbi, type IntelStageAbi, scalarVertexAbi, vec4VertexAbi } from "./stage-abis.ts";

const LATENCIES = {
  arithmetic: 10,
  plane: 12,
  math: 16,
  pow: 24,
  integerDivide: 28,
  branch: 0,
  sampler: 750,
  renderTarget: 300,
  urb: 200,
  dataPort: 100,
  gateway: 90,
  threadSpawner: 10,
};
export type LatencyClass = keyof typeof LATENCIES;

/** The capabilities of one generation of Intel's execution units. The back end tests these, never the device name. */
export interface IntelDeviceInfo extends DeviceInfo<IntelStageAbi> {
  /** 6 is Sandy Bridge, 7 Ivy Bridge and 9 Skylake. It selects message encodings. */
  readonly generation: 6 | 7 | 9;
  readonly grf: RegisterFile;
  /** Write-only registers that hold every message's payload. The count is 0 where payloads are general registers. */
  readonly mrf: RegisterFile;
  readonly flags: RegisterFile;
  readonly types: ReadonlySet<RegType>;
  /** Modeled: cycles from the end of an instruction's or message's issue until its result can be read. */
  readonly latencies: Readonly<Record<LatencyClass, number>>;
  /** Hardware threads that share one execution unit. */
  readonly threadsPerUnit: number;
  readonly maxWorkgroupThreads: number;
  /** A message may take its payload from two separate ranges of registers. */
  readonly splitSends: boolean;
  /** The widest Align16 instruction. Every three-source instruction is one. */
  readonly align16Width: 8 | 16;
  readonly mathWidth: 8 | 16;
  /** Whether math takes source modifiers and scalar regions. */
  readonly mathRegions: boolean;
  /** Whether math takes an immediate as its second source. */
  readonly mathImmediate: boolean;
  /** The widest CMP that writes a register as well as the flag. */
  readonly compareWidth: 8 | 16;
  readonly controlFlowWidth: 16 | 32;
  /** The 16-bit flag subregister that marks helper and discarded pixels: 1 is f0.1 and 2 is f1.0. */
  readonly discardFlag: 1 | 2;
  /** Whether a render-target write takes the live pixels from its predicate, rather than from its header. */
  readonly predicatedTargetWrite: boolean;
  /** Whether there is a render-target read message. Without it the sampler reads the target. */
  readonly targetRead: boolean;
  /** Whether MUL takes 32 bits of both sources. Otherwise it takes 16 bits of one. */
  readonly dwordMultiply: boolean;
  /** Whether a logic instruction's negate modifier inverts the bits. */
  readonly logicNot: boolean;
  /** BFE, BFI, BFREV, CBIT, FBH, FBL, ADDC, SUBB and half-float conversions. */
  readonly bitInstructions: boolean;
  readonly hasCsel: boolean;
  /** Whether PLN's barycentrics must start at an even register. */
  readonly alignedBarycentrics: boolean;
  readonly maxPushRegisters: number;
  /**
   * The size of the sampler table. A descriptor indexes 16; beyond that, the header must offset the table's address.
   */
  readonly samplers: number;
  /** Whether the sampler has the level-zero messages, and can return fewer than four channels. */
  readonly shortSamples: boolean;
  /** Whether typed surface messages go through the render cache, which has a fence of its own. */
  readonly typedRenderCache: boolean;
}

function defineFile(name: string, count: number, bytes: number): RegisterFile {
  return { name, count, bytes, isPerLane: false };
}

function defineDevice(fields: Omit<IntelDeviceInfo, "registerFiles" | "laneMask" | "legalOps">): IntelDeviceInfo {
  const registerFiles = [fields.grf, fields.mrf, fields.flags].filter(({ count }) => count > 0);
  const laneMask = { file: fields.flags, bytes: Math.max(...fields.subgroupSizes) / 8 };
  return { ...fields, registerFiles, laneMask, legalOps: getLegalOps(fields) };
}

const BASE_TYPES = [B, UB, W, UW, D, UD, F, V, VF];

export const skylake = defineDevice({
  name: "skl",
  generation: 9,
  subgroupSizes: [8, 16, 32],
  stageAbis: { vertex: scalarVertexAbi, fragment: fragmentAbi, compute: computeAbi },
  grf: defineFile("GRF", 128, 32),
  mrf: defineFile("MRF", 0, 32),
  flags: defineFile("flag", 2, 4),
  types: new Set([...BASE_TYPES, HF, Q, UQ, DF]),
  latencies: LATENCIES,
  threadsPerUnit: 7,
  maxWorkgroupThreads: 56,
  splitSends: true,
  align16Width: 16,
  mathWidth: 16,
  mathRegions: true,
  mathImmediate: true,
  compareWidth: 16,
  controlFlowWidth: 32,
  discardFlag: 2,
  predicatedTargetWrite: true,
  targetRead: true,
  dwordMultiply: true,
  logicNot: true,
  bitInstructions: true,
  hasCsel: true,
  alignedBarycentrics: false,
  maxPushRegisters: 64,
  samplers: 128,
  shortSamples: true,
  typedRenderCache: false,
});

export const ivyBridge = defineDevice({
  ...skylake,
  name: "ivb",
  generation: 7,
  stageAbis: { ...skylake.stageAbis, vertex: vec4VertexAbi },
  types: new Set([...BASE_TYPES, DF]),
  threadsPerUnit: 8,
  maxWorkgroupThreads: 64,
  splitSends: false,
  align16Width: 8,
  mathImmediate: false,
  compareWidth: 8,
  predicatedTargetWrite: false,
  targetRead: false,
  dwordMultiply: false,
  logicNot: false,
  hasCsel: false,
  samplers: 16,
  shortSamples: false,
  typedRenderCache: true,
});

export const sandyBridge = defineDevice({
  ...ivyBridge,
  name: "snb",
  generation: 6,
  stageAbis: { vertex: vec4VertexAbi, fragment: fragmentAbi },
  mrf: defineFile("MRF", 24, 32),
  flags: defineFile("flag", 1, 4),
  types: new Set(BASE_TYPES),
  threadsPerUnit: 5,
  maxWorkgroupThreads: 0,
  mathWidth: 8,
  mathRegions: false,
  compareWidth: 16,
  controlFlowWidth: 16,
  discardFlag: 1,
  bitInstructions: false,
  alignedBarycentrics: true,
  maxPushRegisters: 32,
  typedRenderCache: false,
});
