/**
 * The interpreter's state. Each component of an SSA value is a row of the register file, with one word per lane (two
 * rows for 64 bits). An instruction is a closure that loops over the active lanes.
 */
import { Memory, NO_MEMORY } from "../device/memory.ts";
import { type Bindings, STEP_LIMIT } from "../device/stage.ts";
import { UnsupportedError } from "../ir/errors.ts";
import type { Instr } from "../ir/instr.ts";
import type { Bits } from "../ir/numbers.ts";
import type { Shader } from "../ir/shader.ts";
import type { Launch } from "./system-values.ts";
import type { ErrorBoundTracker } from "./tracker.ts";

/** The active lanes, in ascending order. */
export type Lanes = readonly number[];
/** Runs one instruction. */
export type Step = (lanes: Lanes) => void;
/** The register file index of one component's lane 0. */
export type Row = number;
export type Rows = readonly Row[];

export interface InterpreterOptions {
  /** Tracks undefined and inexact values. Execution is several times faster without it. */
  tracker?: ErrorBoundTracker;
  /** The bit pattern of undefined values. */
  undefinedBits?: number;
  /** Flushes 32-bit denormal results to zero, as GPUs do for OpenGL. */
  flushDenormals?: boolean;
  /** Records executed blocks in `reached`. Implied by `tracker`. */
  recordsBlocks?: boolean;
  /** The step count after which a run throws StepLimitError. */
  stepLimit?: number;
}

/** An address space: a memory that all lanes share, or that is partitioned by lane. */
export class Region {
  memory = NO_MEMORY;
  /** Bytes that one lane can access. */
  size = 0;
  /** Bytes between the partitions of consecutive lanes, or 0 if shared. */
  laneStride = 0;

  /** The error bound of each word of `memory`, if there is a tracker. */
  bounds: Float32Array = NO_MEMORY.f32;
  /** Per-byte error bounds of the words that an 8-bit or 16-bit store has partly written. */
  readonly splitWords = new Map<number, number[]>();
}

/** An address is 32 bits: a region, then a byte offset in it. */
export const REGION_SHIFT = 24;
export const REGION_BYTES = 2 ** REGION_SHIFT;

/** Region indices. `ubos` and `ssbos` each start a range. An out-of-range array index gives `invalid`. */
export const Regions = {
  invalid: 0,
  private: 1,
  scratch: 2,
  shared: 3,
  uniforms: 4,
  constant: 5,
  inputs: 6,
  outputs: 7,
  ubos: 8,
  ssbos: 128,
  end: 256,
} as const;

const EMPTY_REGION = new Region();

function copyLanes(file: Int32Array | Float32Array, to: Row, from: Row, lanes: Lanes): void {
  for (let i = 0; i < lanes.length; i++) file[to + lanes[i]] = file[from + lanes[i]];
}

export class ExecState {
  u32: Uint32Array = NO_MEMORY.u32;
  i32: Int32Array = NO_MEMORY.i32;
  f32: Float32Array = NO_MEMORY.f32;
  /** The error bound of each register word, if there is a tracker; see tracker.ts. */
  bounds: Float32Array = NO_MEMORY.f32;

  readonly tracker: ErrorBoundTracker | null;
  readonly undefinedBits: number;
  readonly flushDenormals: boolean;
  stepLimit: number;
  stepCount = 0;
  /** The estimated cost of all runs so far, in single-lane ALU instructions. */
  work = 0;
  readonly recordsBlocks: boolean;
  /** With `recordsBlocks`: the lanes that last entered each block, by block id. */
  readonly reached = new Map<number, Lanes>();

  readonly regions: Region[] = new Array(Regions.end).fill(EMPTY_REGION);
  bindings: Bindings = { uniforms: NO_MEMORY, ubos: [], ssbos: [], textures: [], samplers: [], images: [] };
  /** Lanes that must not write memory: uncovered or demoted fragments. */
  readonly helper: Uint8Array;
  launch: Launch = {};

  /** The rows of decl_reg registers, which are undefined when a run starts. */
  readonly registers: Row[] = [];

  private rowCount = 0;
  private readonly rowsById: (Rows | undefined)[];
  private readonly constants = new Map<Bits, Row>();
  private readonly constantsByRow = new Map<Row, Bits>();
  private undefinedRow = -1;
  readonly shader: Shader;
  readonly width: number;

  constructor(shader: Shader, width: number, options: InterpreterOptions) {
    this.shader = shader;
    this.width = width;
    this.tracker = options.tracker ?? null;
    this.recordsBlocks = options.recordsBlocks ?? this.tracker !== null;
    this.undefinedBits = options.undefinedBits ?? 0;
    this.flushDenormals = options.flushDenormals ?? false;
    this.stepLimit = options.stepLimit ?? STEP_LIMIT;
    this.helper = new Uint8Array(width);
    this.rowsById = new Array(shader.nextId);
  }

  bindRegion(index: number, memory: Memory, laneStride = 0): void {
    if (this.regions[index] === EMPTY_REGION) this.regions[index] = new Region();
    const region = this.regions[index];
    region.memory = memory;
    if (region.splitWords.size > 0) region.splitWords.clear();
    if (this.tracker !== null) region.bounds = this.tracker.getBounds(memory);
    region.laneStride = laneStride;
    region.size = laneStride || memory.bytes.length;
  }

  allocateRow(bitSize = 32): Row {
    const row = this.rowCount * this.width;
    this.rowCount += bitSize === 64 ? 2 : 1;
    return row;
  }

  allocateRows(componentCount: number, bitSize: number): Row[] {
    if (componentCount === 1) return [this.allocateRow(bitSize)];
    const rows: Row[] = [];
    for (let c = 0; c < componentCount; c++) rows.push(this.allocateRow(bitSize));
    return rows;
  }

  /** The rows of a value's components, allocated on first use. */
  getRows(def: Instr): Rows {
    return this.rowsById[def.id] ?? this.alias(def, this.allocateRows(def.numComponents, def.bitSize));
  }

  /** The rows of an instruction's source, without any swizzle. */
  getSrc(instr: Instr, index: number): Rows {
    return this.getRows(instr.srcs[index].def);
  }

  /** Maps `def` to existing rows, at no run-time cost. */
  alias(def: Instr, rows: Rows): Rows {
    this.rowsById[def.id] = rows;
    return rows;
  }

  getConstant(bits: Bits): Row {
    const row = this.constants.get(bits) ?? this.allocateRow(typeof bits === "bigint" ? 64 : 32);
    this.constants.set(bits, row);
    this.constantsByRow.set(row, bits);
    return row;
  }

  /** The value of `row` in every lane, if the row is a constant. */
  findConstant(row: Row): Bits | undefined {
    return this.constantsByRow.get(row);
  }

  getUndef(bitSize: number): Row {
    if (this.undefinedRow < 0) {
      this.undefinedRow = this.allocateRow(64);
      this.allocateRow();
    }
    // The third row stays zero, which is valid at every bit size.
    return bitSize >= 32 ? this.undefinedRow : this.undefinedRow + 2 * this.width;
  }

  /** Allocates the register file, after all rows have been assigned. */
  allocate(): void {
    const { width, undefinedRow } = this;
    const file = Memory.allocateWords(this.rowCount * width);
    ({ u32: this.u32, i32: this.i32, f32: this.f32 } = file);
    for (const [bits, row] of this.constants) {
      if (typeof bits === "number") file.u32.fill(bits, row, row + width);
      else for (let lane = 0; lane < width; lane++) this.write(row, lane, 64, bits);
    }
    if (this.tracker !== null) this.bounds = new Float32Array(file.u32.length);
    if (undefinedRow < 0) return;
    file.u32.fill(this.undefinedBits, undefinedRow, undefinedRow + 2 * width);
    this.bounds.fill(Infinity, undefinedRow, undefinedRow + 3 * width);
  }

  read(row: Row, lane: number, bitSize: number): Bits {
    const low = this.u32[row + lane];
    return bitSize === 64 ? (BigInt(this.u32[row + this.width + lane]) << 32n) | BigInt(low) : low;
  }

  write(row: Row, lane: number, bitSize: number, bits: Bits): void {
    if (bitSize !== 64) {
      this.u32[row + lane] = bits as number;
      return;
    }
    this.u32[row + lane] = Number(BigInt(bits) & 0xffffffffn);
    this.u32[row + this.width + lane] = Number(BigInt(bits) >> 32n);
  }

  /** Creates a step that copies each row of `from`, with its error bound, to the matching row of `to`. */
  prepareCopy(to: Rows, from: Rows, bitSize: number): Step {
    return (lanes) => {
      for (let c = 0; c < to.length; c++) {
        copyLanes(this.i32, to[c], from[c], lanes);
        if (bitSize === 64) copyLanes(this.i32, to[c] + this.width, from[c] + this.width, lanes);
        if (this.tracker !== null) copyLanes(this.bounds, to[c], from[c], lanes);
      }
    };
  }

  /** True if a value that is read as an integer, such as a condition or an index, may differ between compiles. */
  isUnknown(row: Row, lane: number): boolean {
    return this.tracker !== null && this.bounds[row + lane] > 0;
  }

  createUnsupported(feature: string, instr?: Instr): UnsupportedError {
    const location = { file: this.shader.name || undefined, line: instr?.origin || undefined };
    return new UnsupportedError(`the interpreter does not support ${feature}`, location);
  }
}
