import { conversionOps } from "./convert.ts";
import { floatOps } from "./float.ts";
import { integerOps } from "./integer.ts";
import { logicOps } from "./logic.ts";
import { packOps } from "./pack.ts";
import type { OpRow } from "./row.ts";

export type { OperandType } from "./row.ts";

const rows = { ...packOps, ...floatOps, ...integerOps, ...logicOps, ...conversionOps };

export type AluOpRows = typeof rows;
export type AluOpName = keyof AluOpRows;

/** An ALU op. The builder, validator, printer, parser, constant folder, rule engine and interpreter use this table. */
export interface AluOp extends OpRow {
  readonly name: AluOpName;
  /** A dense index for per-op tables. */
  readonly index: number;
  /** One of vec2 to vec16. */
  readonly isVec: boolean;
  /** An fdot, replicated or not, or fdph. */
  readonly isDotProduct: boolean;
  /** A per-component comparison of two values. */
  readonly isComparison: boolean;
}

/** Every ALU op, in index order. */
export const allOps: readonly AluOp[] = Object.entries<OpRow>(rows).map(([name, row], index) => ({
  name: name as AluOpName,
  index,
  output: row.output,
  inputs: row.inputs,
  commutative: row.commutative,
  compute: row.compute,
  wide: row.wide,
  combine: row.combine,
  isVec: row.output.components > 1 && row.output.components === row.inputs.length && row.output.kind === "uint",
  isDotProduct: row.combine !== null && row.output.kind === "float" && row.inputs.length === 2,
  isComparison: row.output.kind === "bool" && row.output.components === 0 && row.inputs.length === 2,
}));

const byName = new Map<string, AluOp>(allOps.map((op) => [op.name, op]));

/** The ALU ops by their names in Mesa, as in `instr.op === ops.fadd`. */
export const ops = { ...Object.fromEntries(byName) } as { readonly [Name in AluOpName]: AluOp };

export function findOp(name: string): AluOp | undefined {
  return byName.get(name);
}

const vecOps = Array.from({ length: 17 }, (_, size) => (size === 1 ? ops.mov : findOp(`vec${size}`)));

/** The vecN op for `components` scalars, or mov for one. NIR has vec2 to vec5, vec8 and vec16. */
export function getVecOp(components: number): AluOp | undefined {
  return vecOps[components];
}
