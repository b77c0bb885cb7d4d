import { type CfNode, enclosingLoop, type Loop } from "../../../ir/control-flow.ts";
import type { Instr, IntrinsicInstr, JumpInstr } from "../../../ir/instr.ts";
import { intrinsics } from "../../../ir/intrinsics.ts";
import { componentsRead, hasImplicitDerivatives, isDerivative } from "../../../ir/query.ts";
import type { Shader } from "../../../ir/shader.ts";
import { countTableEntries, isOpaque, stripArrays } from "../../../ir/types.ts";

const DISCARD_OPS = new Set([intrinsics.terminate, intrinsics.terminate_if, intrinsics.demote, intrinsics.demote_if]);
/** The intrinsics other than derivatives that read other lanes of their quad. */
const QUAD_OPS = new Set([
  intrinsics.load_barycentric_at_offset,
  intrinsics.load_barycentric_at_sample,
  intrinsics.quad_broadcast,
  intrinsics.quad_swap_horizontal,
  intrinsics.quad_swap_vertical,
  intrinsics.quad_swap_diagonal,
]);

/** The ways in which lanes can diverge in a loop. */
export interface LoopDivergence {
  hasDivergentBreak: boolean;
  hasDivergentContinue: boolean;
  discards: boolean;
}

/** Whole-shader information that is gathered before instruction selection. */
export class ShaderUsageInfo {
  private readonly loops = new Map<Loop, LoopDivergence>();
  /** The last top-level instruction, if or loop that needs whole-quad mode. */
  lastWqmNode: Instr | CfNode | null = null;
  /** The index of the last block in a loop, or -1. */
  lastLoopBlock = -1;
  usesBuffers = false;
  /** The masks of the components read from the fragment position, and from each vertex attribute. */
  positionMask = 0;
  readonly attributeMasks = new Map<number, number>();

  constructor(shader: Shader) {
    for (const block of shader.entry.blocks) {
      if (block.prev?.kind === "loop") this.lastLoopBlock = block.index - 1;
      for (let instr = block.first; instr !== null; instr = instr.next) {
        if (instr.kind === "alu") continue;
        if (instr.kind === "intrinsic") this.visitIntrinsic(instr);
        else if (instr.kind === "tex" && hasImplicitDerivatives(instr)) this.requireWqm(instr);
        else if (instr.kind === "jump") this.visitJump(instr);
      }
    }
  }

  private visitIntrinsic(instr: IntrinsicInstr): void {
    const { op, attrs } = instr;
    if (op === intrinsics.load_input) {
      const mask = componentsRead(instr) << attrs.component;
      this.attributeMasks.set(attrs.location, (this.attributeMasks.get(attrs.location) ?? 0) | mask);
    } else if (DISCARD_OPS.has(op)) {
      for (let loop = enclosingLoop(instr.block); loop !== null; loop = enclosingLoop(loop))
        this.getLoopInfo(loop).discards = true;
    } else if (op === intrinsics.load_frag_coord) this.positionMask |= componentsRead(instr);
    else if (QUAD_OPS.has(op) || isDerivative(op)) this.requireWqm(instr);
    else if (op.storage === "ubo" || op.storage === "ssbo") this.usesBuffers = true;
  }

  private requireWqm(instr: Instr): void {
    this.lastWqmNode = instr;
    for (let owner = instr.block.parent.owner; owner.kind !== "function"; owner = owner.parent.owner)
      this.lastWqmNode = owner;
  }

  private visitJump({ op, block }: JumpInstr): void {
    let isDivergent = false;
    let owner = block.parent.owner;
    for (; owner.kind === "if"; owner = owner.parent.owner) isDivergent ||= owner.condition.def.divergent;
    if (owner.kind !== "loop" || !isDivergent) return;
    this.getLoopInfo(owner)[op === "break" ? "hasDivergentBreak" : "hasDivergentContinue"] = true;
  }

  getLoopInfo(loop: Loop): LoopDivergence {
    return this.loops.getOrInsert(loop, { hasDivergentBreak: false, hasDivergentContinue: false, discards: false });
  }
}

/** Upper bounds on the slots that the shader's variables take in the descriptor tables. */
export function countTableSlots({ variables }: Shader): { bufferSlotCount: number; imageSlotCount: number } {
  // The host assigns the variables without a `driverLocation` the slots after the others.
  const ends = { buffers: 0, images: 0 };
  const unassigned = { buffers: 0, images: 0 };
  for (const { mode, type, driverLocation } of variables) {
    const element = stripArrays(type);
    const isBuffer = mode === "ubo" || mode === "ssbo" || element.kind === "atomic_uint";
    if (!isBuffer && !isOpaque(element)) continue;
    const table = isBuffer ? "buffers" : "images";
    if (driverLocation < 0) unassigned[table] += countTableEntries(type);
    else ends[table] = Math.max(ends[table], driverLocation + countTableEntries(type));
  }
  return { bufferSlotCount: ends.buffers + unassigned.buffers, imageSlotCount: ends.images + unassigned.images };
}
