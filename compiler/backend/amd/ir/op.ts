import type { AtomicOp } from "../../../device/memory.ts";

/** GFX8's instruction encodings. A "pseudo" op has none and is expanded or dropped after register allocation. */
export type Format = ScalarFormat | VectorFormat | "vintrp" | "ds" | "mubuf" | "mimg" | "exp" | "pseudo";
type ScalarFormat = "sop1" | "sop2" | "sopk" | "sopc" | "sopp" | "smem";
type VectorFormat = "vop1" | "vop2" | "vopc" | "vop3";

/** Computes one lane. The op's signature gives each source's type: float, signed or unsigned. */
export type Evaluate = (a: number, b: number, c: number) => number;

export type Access = "load" | "store" | "atomic" | "format" | "sample" | "gather" | "lod" | "size" | "permute";

/** The operands in an image op's address besides the coordinates, in address order. */
export interface ImageAddress {
  readonly offset?: boolean;
  readonly bias?: boolean;
  readonly compare?: boolean;
  readonly gradients?: boolean;
  /** The level of detail follows the coordinates, or is 0. */
  readonly level?: "explicit" | "zero";
  /** A minimum level of detail follows the coordinates. */
  readonly clamp?: boolean;
}

/** The optional columns of a row. `swapped` and `inverse` name other rows. */
export type OpTraits = Partial<Pick<Op, Column> & Record<"swapped" | "inverse", string>>;
type Column = "scc" | "carry" | "access" | "bytes" | "atomic" | "returns" | "address" | "effects" | "modifierSources";

/**
 * One row of the op table, which drives the printer, encoder, validator, passes and simulator. A signature is the
 * result type, a colon and the source types: `f` float, `i` signed, `u` unsigned, `m` lane mask (64 bits for SALU).
 */
export class Op {
  name = "";
  readonly format: Format;
  readonly opcode: number;
  readonly result: string;
  readonly sources: string;
  readonly evaluate: Evaluate;
  /** SCC after a scalar op, from its unwrapped result and its sources. */
  readonly scc: ((result: number, a: number, b: number) => boolean) | null = null;
  /** The op that gives the same result with its first two sources exchanged. */
  swapped: Op | null = null;
  /** The comparison that holds exactly when this one does not. */
  inverse: Op | null = null;
  /** Whether the op also writes a lane mask of carries or borrows. */
  readonly carry: boolean = false;
  readonly access: Access | null = null;
  /** Bytes transferred per lane. */
  readonly bytes: number = 0;
  readonly atomic: AtomicOp | null = null;
  /** Whether an LDS atomic returns the old value. Other atomics do so if `glc` is set. */
  readonly returns: boolean | null = null;
  readonly address: ImageAddress = {};
  /** Whether the op has side effects, so that it cannot be removed or reordered. */
  readonly effects: boolean = false;
  readonly isValu: boolean;
  readonly isSalu: boolean;
  /** Whether the op uses the vector memory unit and counts in `vmcnt`. */
  readonly isVmem: boolean;
  /** The first source that belongs to a vector of consecutive VGPRs, or -1. */
  readonly firstVectorSource: number;
  /** One bit for each source that takes the neg and abs modifiers. */
  readonly modifierSources: number = 0;
  readonly traits: OpTraits;

  constructor(format: Format, opcode: number, signature = ":", evaluate = throwNotEvaluable, traits: OpTraits = {}) {
    this.traits = traits;
    this.format = format;
    this.opcode = opcode;
    [this.result, this.sources] = signature.split(":");
    this.evaluate = evaluate;
    // Every column has an initializer, so that all rows keep one shape.
    Object.assign(this, traits, { swapped: null, inverse: null });
    this.effects = traits.effects ?? (this.access === "store" || this.access === "atomic");
    this.isValu = format.startsWith("vop");
    this.isSalu = format.startsWith("sop") && format !== "sopp";
    this.isVmem = format === "mubuf" || format === "mimg";
    this.firstVectorSource = this.isVmem || format === "ds" ? 2 : -1;
    const floatSources = [...this.sources].reduce((mask, type, i) => (type === "f" ? mask | (1 << i) : mask), 0);
    this.modifierSources = traits.modifierSources ?? floatSources;
  }
}

const throwNotEvaluable: Evaluate = () => {
  throw new Error("Cannot evaluate an op that has no evaluate function");
};

export function defineFormat(format: Format): (opcode: number, ...row: [string, Evaluate?, OpTraits?]) => Op {
  return (...row) => new Op(format, ...row);
}
