import type { BitSize, NumberKind } from "../types.ts";

/** The type of an ALU op's source or result. */
export interface OperandType {
  readonly kind: NumberKind;
  /** 0 if unsized. All unsized operands of an instruction have the same bit size. */
  readonly bitSize: BitSize | 0;
  /** 0 if the op is per-component. */
  readonly components: number;
}

/** Evaluates one component. Floats are numbers, integers are signed or unsigned by type, and booleans are 0 or 1. */
export type Compute = (bitSize: number, a: number, b: number, c: number, d: number) => number | bigint | boolean;
/** Like `Compute`, for ops with a 64-bit integer source. All integer sources are then bigints. */
export type ComputeWide = (bitSize: number, a: bigint, b: bigint, c: bigint, d: bigint) => number | bigint | boolean;
/** Evaluates an op with fixed component counts on whole vectors. */
export type Combine = (bitSize: number, ...sources: number[][]) => (number | bigint | boolean)[];

export interface OpTraits {
  /** Whether the first two sources can be swapped. */
  readonly commutative?: boolean;
  /** Needed only if `compute` is not also correct for bigints. */
  readonly wide?: ComputeWide;
}

/** The definition of an ALU op. Exactly one of `compute` and `combine` is set. */
export interface OpRow<Inputs extends readonly OperandType[] = readonly OperandType[]> {
  readonly output: OperandType;
  readonly inputs: Inputs;
  readonly commutative: boolean;
  readonly compute: Compute | null;
  readonly wide: ComputeWide | null;
  readonly combine: Combine | null;
}

export type UnaryRow = OpRow<readonly [OperandType]>;
export type BinaryRow = OpRow<readonly [OperandType, OperandType]>;

export function operand(kind: NumberKind, bitSize: BitSize | 0 = 0, components = 0): OperandType {
  return { kind, bitSize, components };
}

export const float = operand("float");
export const int = operand("int");
export const uint = operand("uint");
export const float32 = operand("float", 32);
export const int32 = operand("int", 32);
export const uint32 = operand("uint", 32);
export const bool1 = operand("bool", 1);
export const bool32 = operand("bool", 32);

export const commutative = { commutative: true };

export function lanewise<const Inputs extends readonly OperandType[]>(
  output: OperandType,
  inputs: Inputs,
  compute: Compute,
  traits: OpTraits = {},
): OpRow<Inputs> {
  const { commutative = false, wide = null } = traits;
  return { output, inputs, commutative, compute, wide, combine: null };
}

export function horizontal<const Inputs extends readonly OperandType[]>(
  output: OperandType,
  inputs: Inputs,
  combine: Combine,
  { commutative = false }: OpTraits = {},
): OpRow<Inputs> {
  return { output, inputs, commutative, compute: null, wide: null, combine };
}

export function unary(type: OperandType, compute: Compute, traits?: OpTraits): UnaryRow {
  return lanewise(type, [type], compute, traits);
}

export function binary(type: OperandType, compute: Compute, traits?: OpTraits): BinaryRow {
  return lanewise(type, [type, type], compute, traits);
}

/** One op for each size, named `${prefix}${size}${suffix}`. */
export function family<Prefix extends string, const Size extends number, Row, Suffix extends string = "">(
  prefix: Prefix,
  sizes: readonly Size[],
  row: (size: Size) => Row,
  suffix?: Suffix,
): Record<`${Prefix}${Size}${NoInfer<Suffix>}`, Row> {
  const entries = sizes.map((size) => [`${prefix}${size}${suffix ?? ""}`, row(size)]);
  return Object.fromEntries(entries);
}
