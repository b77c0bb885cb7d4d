import type { BaseType, OpaqueKind, SamplerDim, Type } from "../../ir/types.ts";
import { getChildType, getMatrixType, getOpaqueType, getVectorType, isOpaque, types } from "../../ir/types.ts";

const typesByName = new Map<string, Type | undefined>([
  ["void", types.void],
  ["float", types.float],
  ["int", types.int],
  ["uint", types.uint],
  ["bool", types.bool],
  ["atomic_uint", types.atomicUint],
  ["sampler", types.sampler],
  ["samplerShadow", types.sampler],
]);

/** Looks up a built-in type by name, regardless of the GLSL version. */
export function findBuiltInType(name: string): Type | undefined {
  let type = typesByName.get(name);
  if (type === undefined) {
    type = parseTypeName(name);
    if (type !== undefined) typesByName.set(name, type);
  }
  return type;
}

const BASES: Record<string, BaseType> = { "": "float", i: "int", u: "uint", b: "bool" };
const DIMENSIONS: Record<string, SamplerDim> = {
  "2DRect": "Rect",
  Buffer: "Buf",
  ExternalOES: "External",
  "2DMS": "MS",
};
const OPAQUE = /^([iu]?)(sampler|texture|image)(1D|2DRect|2DMS|2D|3D|Cube|Buffer|ExternalOES)(Array)?(Shadow)?$/;

function parseTypeName(name: string): Type | undefined {
  const vector = /^([iub]?)vec([234])$/.exec(name);
  if (vector) return getVectorType(BASES[vector[1]], Number(vector[2]));
  const matrix = /^mat([234])(?:x([234]))?$/.exec(name);
  if (matrix) return getMatrixType("float", Number(matrix[1]), Number(matrix[2] ?? matrix[1]));
  const subpass = /^([iu]?)subpassInput(MS)?$/.exec(name);
  if (subpass) return getOpaqueType("texture", subpass[2] ? "MS" : "2D", { base: BASES[subpass[1]] });
  const opaque = OPAQUE.exec(name);
  if (opaque === null) return undefined;
  const [, prefix, kind, dim, array, shadow] = opaque;
  const shape = { base: BASES[prefix], isArrayed: Boolean(array), isShadow: Boolean(shadow) };
  return getOpaqueType(kind as OpaqueKind, DIMENSIONS[dim] ?? (dim as SamplerDim), shape);
}

/** A scalar, a vector or a matrix, booleans included. */
export function isBasic(type: Type): boolean {
  return type.components > 0;
}

export function isNumeric(type: Type): boolean {
  return type.components > 0 && type.base !== "bool";
}

export function isInteger(type: Type): boolean {
  return type.components > 0 && (type.base === "int" || type.base === "uint");
}

export function isAggregate(type: Type): boolean {
  return type.kind === "array" || type.kind === "struct";
}

/** Whether `type` or any type nested in it satisfies `predicate`. */
export function containsType(type: Type, predicate: (nestedType: Type) => boolean): boolean {
  if (!isAggregate(type)) return predicate(type);
  // The set visits each distinct type once, however often nested structs repeat it.
  const nestedTypes = new Set([type]);
  for (const nestedType of nestedTypes) {
    if (predicate(nestedType)) return true;
    if (nestedType.kind === "array") nestedTypes.add(getChildType(nestedType, 0));
    for (const field of nestedType.fields) nestedTypes.add(field.type);
  }
  return false;
}

export function containsOpaque(type: Type): boolean {
  return type.components === 0 && containsType(type, isOpaque);
}

export function isUnsizedArray(type: Type): boolean {
  return type.kind === "array" && type.length === 0;
}

const structSizes = new Map<Type, number>();

/** An opaque value counts as one scalar, and an unsized array as one element. */
export function countScalars(type: Type): number {
  if (type.kind === "struct") {
    return structSizes.getOrInsertComputed(type, () => type.fields.reduce((sum, f) => sum + countScalars(f.type), 0));
  }
  if (type.kind === "array") return Math.max(type.length, 1) * countScalars(getChildType(type, 0));
  return type.kind === "matrix" ? type.length * type.components : Math.max(type.components, 1);
}
