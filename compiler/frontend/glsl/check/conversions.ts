import type { Def } from "../../../ir/instr.ts";
import { type BaseType, baseTypes, getVectorType, isScalarOrVector, type Type } from "../../../ir/types.ts";
import { type Language, parseAvailability } from "../language.ts";
import type { Position } from "../syntax/source-map.ts";
import type { Expander } from "../value.ts";
import { createOperation } from "./fold.ts";
import type { Expression } from "./tree.ts";
import type { Unit } from "./unit.ts";

const TO_FLOAT = parseAvailability("120 EXT_shader_implicit_conversions");
const TO_UINT = parseAvailability("400 ARB_gpu_shader5 EXT_shader_implicit_conversions");

export function canConvertBase(from: BaseType, to: BaseType, language: Language): boolean {
  if (to === "float") return (from === "int" || from === "uint") && language.has(TO_FLOAT);
  return to === "uint" && from === "int" && language.has(TO_UINT);
}

export function canConvert(from: Type, to: Type, language: Language): boolean {
  const sameShape = isScalarOrVector(from) && from.kind === to.kind && from.components === to.components;
  return sameShape && canConvertBase(from.base, to.base, language);
}

/** Converts `value` implicitly to `expected`, or fails. `description` names the value in the error message. */
export function coerce(unit: Unit, value: Expression, expected: Type, pos: Position, description: string): Expression {
  if (value.type === expected) return value;
  if (!canConvert(value.type, expected, unit.language)) unit.expectType(value.type, expected, pos, description);
  return convert(value, expected.base);
}

/** Converts a scalar or vector to another base type, as a constructor does. */
export function convert(value: Expression, to: BaseType): Expression {
  const { base, components } = value.type;
  return base === to ? value : createOperation(getVectorType(to, components), createConverter(base, to), [value]);
}

export function createConverter(from: BaseType, to: BaseType): Expander {
  return (b, value: Def) => b.convert(value, baseTypes[from].kind, baseTypes[to].kind);
}
