import { assertDefined } from "../../../ir/errors.ts";
import { generatedOps, memoryOps } from "./memory-ops.ts";
import { Op } from "./op.ts";
import { scalarOps } from "./scalar-ops.ts";
import { vectorOps } from "./vector-ops.ts";

const pseudo = (effects = false): Op => new Op("pseudo", 0, ":", undefined, { effects });

const pseudoOps = {
  /** Defines the arguments, each precolored to its ABI register. */
  p_start: pseudo(true),
  /** Ends a fragment shader's main part. Its sources are precolored to the epilog's input registers. */
  p_end: pseudo(true),
  /** One source for each logical predecessor. */
  p_phi: pseudo(),
  p_copy: pseudo(),
  /** Starts a variable's live range with an undefined value. */
  p_undef: pseudo(),
  /** Combines dwords into one multi-register value. */
  p_vector: pseudo(),
  /** Dword `imm` of its source. */
  p_extract: pseudo(),
  /** Moves SGPRs to and from the lanes of a VGPR, from lane `imm` on. */
  p_spill: pseudo(true),
  p_reload: pseudo(),
  /** `test(src0, src1) ? src2 : src3`, as one instruction so that SCC is never live between instructions. */
  p_select: pseudo(),
  /** Both steps of interpolating attribute `imm`, from i and j. */
  p_interp: pseudo(),
  /** A float move with modifiers, which are usually folded into its users. */
  p_fmov: new Op("pseudo", 0, "f:f"),
};

/** The machine ops by name, except the generated atomic and sampling ops. */
export const ops = { ...scalarOps, ...vectorOps, ...memoryOps, ...pseudoOps };

const opsByName = new Map<string, Op>([...Object.entries(ops), ...Object.entries(generatedOps)]);

for (const [name, op] of opsByName) {
  op.name = name;
  if (op.traits.swapped !== undefined) op.swapped = assertDefined(opsByName.get(op.traits.swapped), op.traits.swapped);
  if (op.traits.inverse !== undefined) op.inverse = assertDefined(opsByName.get(op.traits.inverse), op.traits.inverse);
}

export const allOps: readonly Op[] = [...opsByName.values()];
