/** Classifies the instructions that opt_sink and opt_move may move closer to their uses. */
import type { PassContext } from "../driver/pass.ts";
import type { AluInstr, Def, Instr, IntrinsicInstr } from "../ir/instr.ts";
import { intrinsics } from "../ir/intrinsics.ts";
import { ops } from "../ir/ops/index.ts";
import { canReorder } from "../ir/query.ts";

/** Each kind is a value of the `move` option, and a switch of both passes. */
export const moveKinds = {
  const_undef: "Constants and undefined values",
  load_ubo: "Loads from uniform buffers",
  load_input: "Loads of inputs and of the fragment's position",
  comparisons: "Comparisons and their negations",
  copies: "Movs, vecs and b2i32",
  load_ssbo: "Loads from storage buffers that can be reordered",
  load_uniform: "Loads of default-block uniforms and push constants",
  alu: "Other ALU instructions with at most one non-constant source",
} as const;

export type MoveKind = keyof typeof moveKinds;

export interface MoveOptions {
  readonly move: readonly MoveKind[];
}

export const MOVE_ALL: MoveOptions = { move: Object.keys(moveKinds) as MoveKind[] };

/** Throws for an unknown kind, which would otherwise be silently ignored. */
export function checkMoveOptions({ move }: MoveOptions): void {
  const unknownKind = move.find((kind) => !Object.hasOwn(moveKinds, kind));
  if (unknownKind !== undefined) throw new Error(`"${unknownKind}" is not one of ${Object.keys(moveKinds).join(", ")}`);
}

/** Returns the kind of `instr` if the `move` option includes that kind, otherwise null. */
export function getMovableKind(instr: Instr, ctx: PassContext<MoveOptions>): MoveKind | null {
  const kind = classifyInstr(instr, ctx);
  if (kind === null || ctx.options.move.includes(kind)) return kind;
  if (ctx.listening) ctx.reject(instr, `${kind} is not among the move options`);
  return null;
}

function classifyInstr(instr: Instr, ctx: PassContext): MoveKind | null {
  switch (instr.kind) {
    case "const":
    case "undef":
      return "const_undef";
    case "alu":
      return classifyAlu(instr, ctx);
    case "intrinsic":
      return classifyIntrinsic(instr, ctx);
    default:
      return null;
  }
}

function classifyAlu(alu: AluInstr, ctx: PassContext): MoveKind | null {
  const { op, srcs } = alu;
  if (op === ops.mov || op.isVec || op === ops.b2i32) return "copies";
  if (op.isComparison || op === ops.inot || op === ops.b2b1) return "comparisons";
  let nonConstant: Def | null = null;
  for (let i = 0; i < srcs.length; i++) {
    const { def } = srcs[i];
    if (def.kind === "const" || def === nonConstant) continue;
    if (nonConstant !== null) {
      ctx.reject(alu, "moving the instruction would keep two values live instead of one");
      return null;
    }
    nonConstant = def;
  }
  return "alu";
}

function classifyIntrinsic(instr: IntrinsicInstr, ctx: PassContext): MoveKind | null {
  switch (instr.op) {
    case intrinsics.load_input:
    case intrinsics.load_interpolated_input:
    case intrinsics.load_per_vertex_input:
    case intrinsics.load_frag_coord:
      return "load_input";
    case intrinsics.load_uniform:
    case intrinsics.load_push_constant:
      return "load_uniform";
    case intrinsics.load_ubo:
    case intrinsics.load_ssbo:
      if (canReorder(instr)) return instr.op === intrinsics.load_ubo ? "load_ubo" : "load_ssbo";
      ctx.reject(instr, "the loaded memory may change");
      return null;
    default:
      return null;
  }
}
