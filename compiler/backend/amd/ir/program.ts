import type { Stage } from "../../../ir/shader.ts";
import type { AmdDeviceInfo } from "../device.ts";
import type { AmdStageAbi } from "../stage-abis.ts";
import type { Op } from "./op.ts";
import { NO_REG, type RegClass, Value } from "./value.ts";

/** The bits of `Instr.flags`. */
export const Flag = {
  /** Control-flow code, such as an exec restore, that must precede the rest of its block. */
  blockStart: 1,
  /** Control-flow code, such as a branch, that must follow the rest of its block. */
  blockEnd: 2,
  /** A scheduling barrier that is never removed: it writes exec or accesses volatile memory. */
  pinned: 4,
  /** Inexact float rewrites are not allowed. */
  exact: 8,
  clamp: 16,
  /** Source 0 is read through the quad permutation in `imm`. */
  dpp: 32,
  glc: 64,
  offen: 128,
  idxen: 256,
  /** An image is an array or a cube. */
  da: 512,
  done: 1024,
  /** The export's exec mask is the valid mask of pixels. */
  vm: 2048,
  /** A sample's coordinates are in texels. */
  unorm: 4096,
} as const;

/** Flags that prevent moving or removing an instruction. */
export const IMMOVABLE_FLAGS = Flag.blockStart | Flag.blockEnd | Flag.pinned;

/** Output modifiers, by their encoding. */
export const OUTPUT_SCALES = [1, 2, 4, 0.5];

/** A machine instruction. All ops share this class and ignore the fields that do not apply. */
export class Instr {
  readonly id: number;
  /** The id of the NIR instruction that it was selected from, or -1. */
  readonly origin: number;
  op: Op;
  defs: Value[];
  srcs: Value[];
  flags = 0;
  /** Float modifiers, one bit per source. `abs` is applied first. */
  neg = 0;
  abs = 0;
  /** An index into OUTPUT_SCALES. */
  omod = 0;
  /** A byte offset, an image's dmask, an export's target, an attribute's `4 * index + channel`, or a SOPP's operand. */
  imm = 0;
  /** The number of address sources of a memory op. */
  addressSize = 0;
  /** The comparison of a `p_select`. */
  test: Op | null = null;
  target: Block | null = null;

  constructor(id: number, origin: number, op: Op, defs: Value[], srcs: Value[]) {
    this.id = id;
    this.origin = origin;
    this.op = op;
    this.defs = defs;
    this.srcs = srcs;
  }
}

/**
 * A block has edges in two CFGs. The wave follows the linear CFG, through both sides of a divergent if. A lane follows
 * the logical CFG, which is NIR's. SGPR liveness uses the linear CFG, and VGPR liveness the logical CFG.
 */
export class Block {
  readonly id: number;
  /** The index in `Program.blocks`, which is in code order. */
  index = -1;
  loopDepth = 0;
  instrs: Instr[] = [];
  preds: Block[] = [];
  logicalPreds: Block[] = [];
  /** For a reconvergence block, the block that precedes the divergent if or loop. */
  divergenceBlock: Block | null = null;

  constructor(id: number) {
    this.id = id;
  }
}

/** The information that the driver needs to bind a program's inputs and read its outputs. */
export interface ProgramIo {
  /** The location of each vertex buffer, or of each interpolated attribute. */
  inputs: number[];
  /** The `4 * slot + component` of each export's `4 * target + channel`, or of each VGPR that is returned. */
  outputs: Map<number, number>;
  /** Whether `Sgpr.buffers` holds the default uniform block's address instead of a descriptor table. */
  directUniforms: boolean;
  /** The slots in the tables of buffers and of images. One slot of null descriptors follows each table. */
  bufferSlotCount: number;
  imageSlotCount: number;
  /** One bit for each component of a fragment's position that the hardware supplies. */
  positionMask: number;
  /** Whether the position is the pixel's corner instead of its center, as set in SPI_BARYC_CNTL. */
  positionAtCorner: boolean;
  constantData: Uint8Array;
  /** The number of VGPRs that the hardware initializes, whether or not they are read. */
  argumentVgprs: number;
  /** The number of SGPRs that the hardware initializes. The wave's scratch offset follows them. */
  argumentSgprs: number;
}

/** The compilation phase, which determines the invariants that the validator checks. */
export type Phase = "ssa" | "variables" | "allocated" | "hardware";

/** One shader stage in GCN instructions. */
export class Program {
  phase: Phase = "ssa";
  blocks: Block[] = [];
  /** Every temporary, by index. */
  values: Value[] = [];
  nextId = 0;
  /** Whether all operands satisfy the encoding constraints. */
  isLegal = false;
  /** Whether each temporary's `uses` is up to date. */
  hasUses = false;
  /** The cached live-out value indices of each block, or null if invalidated. */
  liveOut: number[][] | null = null;
  /** Bytes of scratch memory per lane: private arrays first, then spills. */
  scratchBytes = 0;
  privateBytes = 0;
  ldsBytes = 0;
  workgroupSize = 0;
  hasDivergentLoop = false;
  spilledSgprs = 0;
  spilledVgprs = 0;
  readonly name: string;
  readonly stage: Stage;
  readonly device: AmdDeviceInfo;
  readonly abi: AmdStageAbi;
  readonly io: ProgramIo;

  constructor(name: string, stage: Stage, device: AmdDeviceInfo, abi: AmdStageAbi, io: ProgramIo) {
    this.name = name;
    this.stage = stage;
    this.device = device;
    this.abi = abi;
    this.io = io;
  }

  get hasRegisters(): boolean {
    return this.phase === "allocated" || this.phase === "hardware";
  }

  temp(regClass: RegClass): Value {
    const value = new Value(regClass.kind, this.values.length, regClass, 0, NO_REG);
    this.values.push(value);
    return value;
  }

  /** A temporary that is not in SSA form. */
  variable(regClass: RegClass): Value {
    const value = this.temp(regClass);
    value.isVariable = true;
    return value;
  }

  /** Creates an instruction without inserting it. */
  instr(op: Op, defs: Value[], srcs: Value[], origin = -1): Instr {
    const instr = new Instr(this.nextId++, origin, op, defs, srcs);
    for (let i = 0; i < defs.length; i++) {
      const def = defs[i];
      if (def.index >= 0 && !def.isVariable) def.def = instr;
    }
    return instr;
  }

  /** Creates a block without inserting it; see `append`. */
  block(): Block {
    return new Block(this.nextId++);
  }

  append(block: Block): void {
    block.index = this.blocks.length;
    this.blocks.push(block);
  }
}

export function countInstrs(program: Program): number {
  return program.blocks.reduce((count, block) => count + block.instrs.length, 0);
}

/** Calls `rewrite` on each instruction in order, and returns whether any call made progress. */
export function rewriteInstrs({ blocks }: Program, rewrite: (instr: Instr, block: Block) => boolean): boolean {
  let progress = false;
  for (let j = 0; j < blocks.length; j++) {
    const block = blocks[j];
    for (let i = 0; i < block.instrs.length; i++) if (rewrite(block.instrs[i], block)) progress = true;
  }
  return progress;
}

export function hasNoModifiers(instr: Instr): boolean {
  return (instr.neg | instr.abs | instr.omod | (instr.flags & (Flag.clamp | Flag.dpp))) === 0;
}

/** Whether `instr` has no side effects, so that it can be moved, or removed if its results are unused. */
export function isPure(instr: Instr): boolean {
  return !instr.op.effects && (instr.flags & IMMOVABLE_FLAGS) === 0;
}

/** Exchanges two sources, with their modifiers. */
export function swapSources(instr: Instr, a: number, b: number): void {
  const { srcs } = instr;
  const first = srcs[a];
  srcs[a] = srcs[b];
  srcs[b] = first;
  instr.neg = swapBits(instr.neg, a, b);
  instr.abs = swapBits(instr.abs, a, b);
}

function swapBits(mask: number, a: number, b: number): number {
  return ((mask >> a) ^ (mask >> b)) & 1 ? mask ^ ((1 << a) | (1 << b)) : mask;
}

/** The index at which to append to `block`: before the instructions with `Flag.blockEnd`. */
export function findBodyEnd(block: Block): number {
  let end = block.instrs.length;
  while (end > 0 && block.instrs[end - 1].flags & Flag.blockEnd) end--;
  return end;
}
