/**
 * Rewrites constructs that occur only in Mesa's dumps into the forms that the other passes expect:
 *
 *     %1 = flt32 %a, %b                     %0 = flt %a, %b
 *     if %1                          =>     %1 = b2b32 %0
 *                                           if (ine %1, 0)
 *     @load_deref (&gl_VertexID)     =>     @load_vertex_id
 */
import { CONTROL_FLOW } from "../analysis/metadata.ts";
import { Builder } from "../ir/builder.ts";
import { afterBlockBeforeJump } from "../ir/cursor.ts";
import { derefSource, derefVariable } from "../ir/deref.ts";
import { InputError, UnsupportedError } from "../ir/errors.ts";
import type { AluInstr, Def, DerefInstr, IntrinsicInstr } from "../ir/instr.ts";
import { type IntrinsicOp, intrinsics } from "../ir/intrinsics.ts";
import { hasExplicitLayout } from "../ir/layout.ts";
import { ops } from "../ir/ops/index.ts";
import { findSystemValue } from "../ir/print-variable.ts";
import type { Shader } from "../ir/shader.ts";
import type { Src } from "../ir/src.ts";
import { stripArrays } from "../ir/types.ts";
import { nirPass, rewriteInstrs } from "./define.ts";

export const lowerDriverForms = nirPass({
  name: "lower_driver_forms",
  summary: "Turns a dump's 32-bit booleans into 1-bit ones, and its system variables into intrinsics",
  preserves: CONTROL_FLOW,
  essential: true,
  idempotent: true,
  run(shader, ctx) {
    let progress = rewriteInstrs(shader, ctx, "any", (b, instr) => {
      if (instr.kind === "deref") checkLayout(shader, instr);
      if (instr.kind === "alu") return hasWideBoolean(instr) && ctx.fire("boolean", instr) && narrowAlu(b, instr);
      if (instr.kind !== "intrinsic") return false;
      if (instr.op === intrinsics.load_deref && derefVariable(derefSource(instr))?.mode === "system") {
        return ctx.fire("system_value", instr) && loadSystemValue(b, derefSource(instr));
      }
      return isWideIntrinsic(instr) && ctx.fire("boolean", instr) && narrowIntrinsic(b, instr);
    });
    for (const block of shader.functions.flatMap((impl) => impl.blocks)) {
      const node = block.next;
      if (node?.kind !== "if" || node.condition.def.bitSize === 1 || !ctx.fire("boolean", node)) continue;
      const b = new Builder(block.impl);
      b.cursor = afterBlockBeforeJump(block);
      narrowSource(b, node.condition);
      progress = true;
    }
    return progress;
  },
});

/** Whether `shader` was parsed from a dump, identified by header lines that are not modeled. */
export function isDump(shader: Shader): boolean {
  return shader.info.unparsed.length > 0;
}

/** Rejects a block without an explicit layout, since assigning a default layout could read the wrong bytes. */
function checkLayout(shader: Shader, { variable, mode, origin }: DerefInstr): void {
  if (variable === null || (mode !== "ubo" && mode !== "ssbo" && mode !== "push_const")) return;
  const block = stripArrays(variable.type);
  if (hasExplicitLayout(block)) return;
  const reason = `the dump does not give the layout of ${block.name}; add a decl_struct line with its offsets`;
  throw new InputError(reason, { file: shader.name, line: origin || undefined });
}

function narrowSource(b: Builder, src: Src): void {
  src.set(b.convert(src.def, "int", "bool"));
}

function hasWideBoolean({ op, srcs }: AluInstr): boolean {
  if (op.isComparison && op.output.bitSize === 32) return true;
  return op.inputs[0].kind === "bool" && srcs[0].def.bitSize !== 1;
}

const COMPARISONS = ["flt", "fge", "feq", "fneu", "ilt", "ige", "ieq", "ine", "ult", "uge"] as const;
/** Maps each comparison with a 32-bit result to its 1-bit counterpart. */
const narrowComparisons = new Map(COMPARISONS.map((name) => [ops[`${name}32`], ops[name]]));

function narrowAlu(b: Builder, alu: AluInstr): Def | true {
  const comparison = narrowComparisons.get(alu.op);
  if (comparison !== undefined) return b.b2b32(b.rawAlu(comparison, alu.srcs, alu.numComponents, 1));
  narrowSource(b, alu.srcs[0]);
  if (alu.op === ops.b32csel) alu.op = ops.bcsel;
  return true;
}

const BOOLEAN_SOURCE_OPS: readonly IntrinsicOp[] = [
  ...[intrinsics.terminate_if, intrinsics.demote_if],
  ...[intrinsics.vote_any, intrinsics.vote_all, intrinsics.ballot],
];

function isWideIntrinsic({ op, srcs, bitSize }: IntrinsicInstr): boolean {
  return (op.bitSize === 1 && bitSize !== 1) || (BOOLEAN_SOURCE_OPS.includes(op) && srcs[0].def.bitSize !== 1);
}

function narrowIntrinsic(b: Builder, instr: IntrinsicInstr): Def | true {
  if (BOOLEAN_SOURCE_OPS.includes(instr.op) && instr.srcs[0].def.bitSize !== 1) narrowSource(b, instr.srcs[0]);
  if (instr.op.bitSize !== 1 || instr.bitSize === 1) return true;
  const sources = instr.srcs.map((src) => src.def);
  return b.b2b32(b.intrinsic(instr.op, sources));
}

/** The only array among the system values, gl_SampleMaskIn, has one element. */
function loadSystemValue(b: Builder, deref: DerefInstr): Def {
  const { variable, origin } = deref;
  if (variable === null) {
    const parentValue = loadSystemValue(b, derefSource(deref));
    return parentValue.numComponents === 1 ? parentValue : b.vectorExtract(parentValue, deref.srcs[1].def);
  }
  const op = findSystemValue(variable.location);
  if (op?.srcs.length === 0 && op.dest === stripArrays(variable.type).components) {
    return b.convert(b.intrinsic(op), "uint", "uint", stripArrays(variable.type).bitSize);
  }
  const location = { file: b.shader.name, line: origin || undefined };
  throw new UnsupportedError(`the system value ${variable.name} is not supported`, location);
}
