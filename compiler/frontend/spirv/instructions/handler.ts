/** Constructors for the common kinds of instruction handler. */
import type { Builder } from "../../../ir/builder.ts";
import type { Def } from "../../../ir/instr.ts";
import { type AluOpName, ops } from "../../../ir/ops/index.ts";
import type { Handler } from "../context.ts";
import type { Value } from "../values.ts";

/** Passes an instruction's scalar or vector operands to `expand`, whose arity gives the default operand `count`. */
export function expansion(expand: (b: Builder, ...operands: Def[]) => Value, count = expand.length - 1): Handler {
  return (ctx) => {
    const operands: Def[] = [];
    for (let index = 0; index < count; index++) operands.push(ctx.getSrc(index));
    return expand(ctx.b, ...operands);
  };
}

/** Translates to a single ALU op. Converts operands that NIR requires to be 32-bit, such as a shift count. */
export function alu(name: AluOpName): Handler {
  const op = ops[name];
  return expansion((b, ...operands) => {
    const converted = operands.map((operand, index) => {
      const { kind, bitSize } = op.inputs[index];
      return bitSize === 32 && kind !== "float" && index > 0 ? b.convert(operand, kind, kind, 32) : operand;
    });
    return b.alu(op, ...converted);
  }, op.inputs.length);
}

/** Forbids rewrites that would change how the expansion treats NaN or rounding. */
export function withExact(handler: Handler): Handler {
  return (ctx, inst) => {
    ctx.b.exact = true;
    return handler(ctx, inst);
  };
}
