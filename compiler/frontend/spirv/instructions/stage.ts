/** Stage-specific instructions: derivatives, demote and geometry shader output. */
import type { Def } from "../../../ir/instr.ts";
import { intrinsics } from "../../../ir/intrinsics.ts";
import type { Stage } from "../../../ir/shader.ts";
import type { Context, Handler, Handlers } from "../context.ts";

type Precision = "" | "_fine" | "_coarse";

export function requireStage(stage: Stage, handler: Handler): Handler {
  return (ctx, inst) =>
    ctx.shader.stage === stage ? handler(ctx, inst) : inst.fail(`only valid in a ${stage} shader`);
}

function emitDerivative(ctx: Context, axis: "x" | "y", precision: Precision): Def {
  return ctx.b.intrinsic(intrinsics[`dd${axis}${precision}`], [ctx.getSrc(0)]);
}

function derivative(axis: "x" | "y", precision: Precision): Handler {
  return requireStage("fragment", (ctx) => emitDerivative(ctx, axis, precision));
}

function fwidth(precision: Precision): Handler {
  return requireStage("fragment", (ctx) =>
    ctx.b.fadd(ctx.b.fabs(emitDerivative(ctx, "x", precision)), ctx.b.fabs(emitDerivative(ctx, "y", precision))),
  );
}

function streamIntrinsic(name: "emit_vertex" | "end_primitive"): Handler {
  return requireStage("geometry", (ctx, inst) => {
    ctx.b.intrinsic(intrinsics[name], [], { streamId: inst.operandCount > 0 ? ctx.getInteger(inst.getWord(0)) : 0 });
  });
}

export const stageHandlers: Handlers = {
  DPdx: derivative("x", ""),
  DPdy: derivative("y", ""),
  DPdxFine: derivative("x", "_fine"),
  DPdyFine: derivative("y", "_fine"),
  DPdxCoarse: derivative("x", "_coarse"),
  DPdyCoarse: derivative("y", "_coarse"),
  Fwidth: fwidth(""),
  FwidthFine: fwidth("_fine"),
  FwidthCoarse: fwidth("_coarse"),
  DemoteToHelperInvocation: requireStage("fragment", (ctx) => {
    ctx.b.demote();
  }),
  IsHelperInvocationEXT: requireStage("fragment", (ctx) => ctx.b.isHelperInvocation()),
  EmitVertex: streamIntrinsic("emit_vertex"),
  EmitStreamVertex: streamIntrinsic("emit_vertex"),
  EndPrimitive: streamIntrinsic("end_primitive"),
  EndStreamPrimitive: streamIntrinsic("end_primitive"),
};
