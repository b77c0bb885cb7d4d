/** The conditions that a pattern can require of a value, with Mesa's names. */
import { getFloatRange, Range } from "../analysis/range.ts";
import type { Def } from "../ir/instr.ts";
import { constInt, hasOneUse } from "../ir/query.ts";
import type { Swizzle } from "../ir/src.ts";

/** Tests the `width` components of `def` that `swizzle` reads. */
export type Condition = (def: Def, swizzle: Swizzle, width: number) => boolean;

function createComponentCondition(test: (def: Def, component: number) => boolean): Condition {
  return (def, swizzle, width) => {
    for (let i = 0; i < width; i++) if (!test(def, swizzle[i])) return false;
    return true;
  };
}

function createIntegerCondition(test: (value: number) => boolean): Condition {
  return createComponentCondition((def, component) => def.kind === "const" && test(constInt(def, component)));
}

function createRangeCondition(flags: number): Condition {
  return createComponentCondition((def, component) => (getFloatRange(def, component) & flags) === flags);
}

function isPowerOfTwo(value: number): boolean {
  return value > 0 && value <= 2 ** 31 && (value & (value - 1)) === 0;
}

const isUsedByIf: Condition = (def) => def.uses.some((use) => use.user.kind === "if");

export const conditions: Readonly<Record<string, Condition>> = {
  is_used_once: hasOneUse,
  is_used_by_if: isUsedByIf,
  is_not_used_by_if: (def, swizzle, width) => !isUsedByIf(def, swizzle, width),
  is_not_const: (def) => def.kind !== "const",
  is_pos_power_of_two: createIntegerCondition(isPowerOfTwo),
  is_neg_power_of_two: createIntegerCondition((value) => isPowerOfTwo(-value)),
  is_not_negative: createRangeCondition(Range.notNegative),
  is_zero_to_one: createRangeCondition(Range.notNegative | Range.atMostOne),
  is_integral: createRangeCondition(Range.integral),
  is_a_number: createRangeCondition(Range.isNumber),
  is_finite: createRangeCondition(Range.finite),
};
