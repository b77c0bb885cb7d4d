import type { Builder } from "./builder.ts";
import { assertDefined } from "./errors.ts";
import type { AluInstr, ConstInstr } from "./instr.ts";
import { type Bits, decode, encode } from "./numbers.ts";
import type { AluOp } from "./ops/index.ts";
import type { Compute } from "./ops/row.ts";
import { countAluSrcComponents, getAluBitSize } from "./query.ts";

/** Evaluates one component of a per-component op on raw bits. */
export type LaneKernel = (a: Bits, b: Bits, c: Bits, d: Bits) => Bits;

/** The bit size of the unsized operands of `op`. */
export function getOperandBitSize(op: AluOp, sourceBitSizes: readonly number[]): number {
  const unsizedIndex = op.inputs.findIndex((input) => input.bitSize === 0);
  return sourceBitSizes[Math.max(unsizedIndex, 0)];
}

const kernels: LaneKernel[][] = [];

/** The kernel of a per-component op whose unsized operands have `bitSize` bits. */
export function getLaneKernel(op: AluOp, bitSize: number): LaneKernel {
  kernels[op.index] ??= [];
  kernels[op.index][bitSize] ??= createKernel(op, bitSize);
  return kernels[op.index][bitSize];
}

function createKernel(op: AluOp, bitSize: number): LaneKernel {
  const { output, inputs } = op;
  const isInteger = (type: typeof output): boolean => type.kind === "int" || type.kind === "uint";
  const isWide = inputs.some((type) => isInteger(type) && (type.bitSize || bitSize) === 64);
  // JavaScript's operators also accept bigints, so most ops need no `wide` variant.
  const compute = assertDefined(isWide && op.wide ? (op.wide as unknown as Compute) : op.compute, "a per-component op");
  const [readA, readB, readC, readD] = [0, 1, 2, 3].map((index): ((bits: Bits) => number) => {
    const type = inputs[index];
    if (type === undefined) return () => 0;
    const size = type.bitSize || bitSize;
    if (isWide && isInteger(type)) return (bits) => BigInt(decode(type.kind, bits, size)) as unknown as number;
    return (bits) => decode(type.kind, bits, size) as number;
  });
  const resultSize = output.bitSize || bitSize;
  return (a, b, c, d) => encode(output.kind, compute(bitSize, readA(a), readB(b), readC(c), readD(d)), resultSize);
}

/** Evaluates any ALU op. Each source is the raw bits of its components, already swizzled. */
export function evaluateAlu(op: AluOp, bitSize: number, sources: readonly (readonly Bits[])[]): Bits[] {
  if (op.combine === null) {
    const kernel = getLaneKernel(op, bitSize);
    const [a, b = a, c = a, d = a] = sources;
    return a.map((bits, lane) => kernel(bits, b[lane], c[lane], d[lane]));
  }
  const values = op.inputs.map((type, index) =>
    sources[index].map((bits) => decode(type.kind, bits, type.bitSize || bitSize) as number),
  );
  return op.combine(bitSize, ...values).map((value) => encode(op.output.kind, value, op.output.bitSize || bitSize));
}

export function hasConstantSources(alu: AluInstr): boolean {
  const srcs = alu.srcs;
  for (let i = 0; i < srcs.length; i++) if (srcs[i].def.kind !== "const") return false;
  return true;
}

/** Emits the constant result of an ALU instruction whose sources are all constants. */
export function foldAlu(b: Builder, alu: AluInstr): ConstInstr {
  if (alu.numComponents === 1 && alu.op.combine === null) {
    const kernel = getLaneKernel(alu.op, getAluBitSize(alu));
    const bits = kernel(getScalarBits(alu, 0), getScalarBits(alu, 1), getScalarBits(alu, 2), getScalarBits(alu, 3));
    return b.immBits([bits], alu.bitSize);
  }
  const sources = alu.srcs.map(({ def, swizzle }, index) => {
    const values: Bits[] = [];
    for (let i = 0; i < countAluSrcComponents(alu, index); i++) values.push((def as ConstInstr).values[swizzle[i]]);
    return values;
  });
  return b.immBits(evaluateAlu(alu.op, getAluBitSize(alu), sources), alu.bitSize);
}

function getScalarBits({ srcs }: AluInstr, index: number): Bits {
  return index < srcs.length ? (srcs[index].def as ConstInstr).values[srcs[index].swizzle[0]] : 0;
}
