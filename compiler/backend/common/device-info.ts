/** The device description that shared code reads. Each back end extends these types with its own fields. */
import type { AluInstr } from "../../ir/instr.ts";
import type { AluOp } from "../../ir/ops/index.ts";
import type { Stage } from "../../ir/shader.ts";
import type { BitSize } from "../../ir/types.ts";

export interface RegisterFile {
  /** As statistics and pressure charts name it, such as "GRF" or "VGPR". */
  readonly name: string;
  /** The number of registers that one thread or wave can allocate. */
  readonly count: number;
  /** The size of one register: for each lane if `isPerLane`, otherwise in total. */
  readonly bytes: number;
  readonly isPerLane: boolean;
}

/** A value's register file and its size in bytes. */
export interface RegisterClass {
  readonly file: RegisterFile;
  readonly bytes: number;
}

/** The bit sizes at which instruction selection supports each NIR op. */
export type LegalOps = ReadonlyMap<AluOp, readonly BitSize[]>;

/** An instruction's bit size in `legalOps` is that of its unsized operands, or of its result if it has none. */
export function isLegalAlu(legalOps: LegalOps, { op, srcs, bitSize }: AluInstr): boolean {
  const index = op.output.bitSize === 0 ? -1 : op.inputs.findIndex((input) => input.bitSize === 0);
  return legalOps.get(op)?.includes(index < 0 ? bitSize : srcs[index].def.bitSize) === true;
}

/** How one shader stage receives its inputs and delivers its outputs. */
export interface StageAbi {
  /** As the driver's statistics name the stage, such as "VS" or "PS". */
  readonly name: string;
}

export interface DeviceInfo<Abi extends StageAbi = StageAbi> {
  /** The target's name, such as "skl". */
  readonly name: string;
  readonly generation: number;
  /** The wave sizes or SIMD widths that code is compiled for. */
  readonly subgroupSizes: readonly number[];
  readonly registerFiles: readonly RegisterFile[];
  /** The class of a boolean with one bit for each lane of the largest subgroup. */
  readonly laneMask: RegisterClass;
  readonly legalOps: LegalOps;
  /** A stage is supported if and only if it has an entry. */
  readonly stageAbis: Readonly<Partial<Record<Stage, Abi>>>;
}
