import { Builder } from "../../../ir/builder.ts";
import { IrError } from "../../../ir/errors.ts";
import { evaluateAlu, getOperandBitSize } from "../../../ir/evaluate.ts";
import type { Def, Instr } from "../../../ir/instr.ts";
import type { Bits } from "../../../ir/numbers.ts";
import { Shader } from "../../../ir/shader.ts";
import { type Type, types } from "../../../ir/types.ts";
import type { Constant } from "../../../ir/variable.ts";
import type { Expander } from "../value.ts";
import {
  createArray,
  createCompositeConstant,
  createVectorConstant,
  emitImmediate,
  isMatrix,
  mapArray,
  runExpander,
} from "../value.ts";
import type { ConstantExpression, Expression } from "./tree.ts";

/** Creates an operation. If all operands are constant, expands and evaluates it with the op table instead. */
export function createOperation(
  type: Type,
  expander: Expander,
  operands: readonly Expression[],
  speculatable = true,
): Expression {
  if (!operands.every(isConstant)) return { kind: "operation", type, expander, operands, speculatable };
  scratch ??= new ScratchBuilder(new Shader("compute").addFunction("fold"));
  const b = scratch;
  const values = mapArray(operands, (operand) => emitImmediate(b, operand.value, operand.type));
  const result = runExpander(expander, b, values);
  const cache = new Map<Def, readonly Bits[]>();
  const fold = (def: Def): Constant => createVectorConstant(evaluate(def, cache));
  return createConstant(type, isMatrix(result) ? createCompositeConstant(mapArray(result, fold)) : fold(result));
}

/** Creates an operation that depends on more than its operands, and so is never a constant expression. */
export function createRunTimeOperation(type: Type, expander: Expander, operands: readonly Expression[]): Expression {
  return { kind: "operation", type, expander, operands, speculatable: false };
}

export function isConstant(expression: Expression): expression is ConstantExpression {
  return expression.kind === "constant";
}

export function createConstant(type: Type, value: Constant): ConstantExpression {
  return { kind: "constant", type, value };
}

export function createScalar(type: Type, bits: number): ConstantExpression {
  return createConstant(type, createVectorConstant([bits]));
}

export function getIntegerValue({ type, value }: ConstantExpression): number {
  return type === types.int ? Number(value.values[0]) | 0 : Number(value.values[0]);
}

/** Creates instructions without inserting them, so that none accumulate between folds. */
class ScratchBuilder extends Builder {
  override insert<Kind extends Instr>(instr: Kind): Kind {
    instr.block = this.impl.body.first;
    return instr;
  }
}

let scratch: ScratchBuilder | undefined;

function evaluate(def: Def, cache: Map<Def, readonly Bits[]>): readonly Bits[] {
  if (def.kind === "const") return def.values;
  if (def.kind !== "alu") throw new IrError(`A constant expression expanded to an instruction of kind ${def.kind}`);
  return cache.getOrInsertComputed(def, () => {
    const sources = mapArray(def.srcs, (src, index) => {
      const values = evaluate(src.def, cache);
      return createArray(def.op.inputs[index].components || def.numComponents, (lane) => values[src.swizzle[lane]]);
    });
    const sizes = mapArray(def.srcs, (src) => src.def.bitSize);
    return evaluateAlu(def.op, getOperandBitSize(def.op, sizes), sources);
  });
}
