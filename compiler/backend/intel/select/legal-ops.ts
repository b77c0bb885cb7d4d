import { type AluOp, allOps, type OperandType } from "../../../ir/ops/index.ts";
import type { BitSize } from "../../../ir/types.ts";
import type { LegalOps } from "../../common/device-info.ts";
import type { IntelDeviceInfo } from "../device-info.ts";
import { DOT_PRODUCTS, VECTOR_TESTS } from "../vec4/alu.ts";
import { instrRules } from "./alu.ts";
import { aluRules, bitRules } from "./alu-rules.ts";
import { getCond } from "./conditions.ts";
import { SELECTED_BIT_SIZES } from "./selector.ts";

/** The ops in the selector's rule tables, each at the bit sizes at which all of its operands can be selected. */
export function getLegalOps(device: Pick<IntelDeviceInfo, "bitInstructions" | "stageAbis">): LegalOps {
  const hasVec4 = Object.values(device.stageAbis).some((abi) => abi.isVec4);
  const hasRule = (op: AluOp): boolean => {
    if (op.name in bitRules) return device.bitInstructions;
    if (DOT_PRODUCTS.has(op) || VECTOR_TESTS.has(op)) return hasVec4;
    return op.isVec || aluRules[op.index] !== undefined || instrRules.has(op) || getCond(op) !== undefined;
  };
  return new Map(allOps.filter(hasRule).map((op) => [op, getBitSizes([op.output, ...op.inputs])]));
}

function getBitSizes(operands: readonly OperandType[]): readonly BitSize[] {
  const unsized = operands.filter(({ bitSize }) => bitSize === 0);
  if (unsized.length === 0) return SELECTED_BIT_SIZES.filter((size) => size === operands[0].bitSize);
  return SELECTED_BIT_SIZES.filter((size) => size > 1 || unsized.every(({ kind }) => kind !== "float"));
}
