import type { Def } from "../../../ir/instr.ts";
import * as matrices from "../../glsl/builtins/matrix-math.ts";
import type { Context, Handlers } from "../context.ts";
import { expansion } from "./handler.ts";

/** The columns of the matrix in operand `index`. */
export function getColumns(ctx: Context, index: number): Def[] {
  const id = ctx.inst.getWord(index);
  const { nir } = ctx.getValueType(id);
  if (nir.kind !== "matrix") ctx.fail(`%${id} must be a matrix`);
  return ctx.asElements(ctx.getValue(id), nir.length).map((column) => ctx.asDef(column));
}

export const matrixHandlers: Handlers = {
  Transpose: (ctx) => matrices.transpose(ctx.b, getColumns(ctx, 0)),
  MatrixTimesScalar(ctx) {
    const scalar = ctx.getSrc(1);
    return getColumns(ctx, 0).map((column) => ctx.b.fmul(column, scalar));
  },
  VectorTimesMatrix: (ctx) => matrices.vectorTimesMatrix(ctx.b, ctx.getSrc(0), getColumns(ctx, 1)),
  MatrixTimesVector: (ctx) => matrices.matrixTimesVector(ctx.b, getColumns(ctx, 0), ctx.getSrc(1)),
  MatrixTimesMatrix: (ctx) => matrices.matrixTimesMatrix(ctx.b, getColumns(ctx, 0), getColumns(ctx, 1)),
  OuterProduct: expansion(matrices.outerProduct),
};
