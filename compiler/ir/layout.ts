import type { Type } from "./types.ts";
import { getArrayType, getChildType, getMatrixType, getStructType, getVectorType, isOpaque } from "./types.ts";

/** "scalar" aligns to the component size, "opencl" aligns a vector to its size, and "vec4" aligns to 16 bytes. */
export type LayoutRules = "std140" | "std430" | "scalar" | "opencl" | "vec4";

export interface Layout {
  /** The type with its strides and offsets. */
  readonly type: Type;
  readonly size: number;
  readonly alignment: number;
}

export function alignUp(value: number, alignment: number): number {
  return Math.ceil(value / alignment) * alignment;
}

/** The size of one component in memory. A boolean takes 4 bytes. */
export function getComponentBytes(type: Type): number {
  return type.bitSize === 1 ? 4 : type.bitSize / 8;
}

/** Assigns offsets and strides to `type`. Explicit offsets and row-major matrices are preserved. */
export function computeLayout(type: Type, rules: LayoutRules, rowMajor = false): Layout {
  const minAlignment = rules === "std140" || rules === "vec4" ? 16 : 1;
  switch (type.kind) {
    case "scalar":
    case "vector":
      return computeVectorLayout(type, rules);
    case "matrix": {
      const byRows = rowMajor || type.rowMajor;
      const vector = computeVectorLayout(getVectorType(type.base, byRows ? type.length : type.components), rules);
      const alignment = Math.max(vector.alignment, minAlignment);
      const stride = alignUp(vector.size, alignment);
      const size = stride * (byRows ? type.components : type.length);
      return { type: getMatrixType(type.base, type.length, type.components, stride, byRows), size, alignment };
    }
    case "array": {
      const element = computeLayout(getChildType(type, 0), rules, rowMajor);
      const alignment = Math.max(element.alignment, minAlignment);
      const stride = alignUp(element.size, alignment);
      return { type: getArrayType(element.type, type.length, stride), size: stride * type.length, alignment };
    }
    case "struct":
      return computeStructLayout(type, rules, rowMajor, minAlignment);
    default:
      return { type, size: 0, alignment: 1 };
  }
}

function computeVectorLayout(type: Type, rules: LayoutRules): Layout {
  const bytes = getComponentBytes(type);
  const paddedSize = bytes * (type.components === 3 ? 4 : type.components);
  const size = rules === "opencl" ? paddedSize : bytes * type.components;
  const alignment = rules === "scalar" ? bytes : rules === "vec4" ? Math.max(16, paddedSize) : paddedSize;
  return { type: getVectorType(type.base, type.components), size, alignment };
}

function computeStructLayout(type: Type, rules: LayoutRules, rowMajor: boolean, minAlignment: number): Layout {
  let end = 0;
  let alignment = minAlignment;
  const fields = type.fields.map((field) => {
    const member = computeLayout(field.type, rules, rowMajor);
    const memberAlignment = type.packed ? 1 : member.alignment;
    const offset = field.offset >= 0 ? field.offset : alignUp(end, memberAlignment);
    end = Math.max(end, offset + member.size);
    alignment = Math.max(alignment, memberAlignment);
    return { name: field.name, type: member.type, offset };
  });
  return { type: getStructType(type.name, fields, type), size: alignUp(end, alignment), alignment };
}

/** The byte stride of an array deref of an explicitly laid-out `type`. */
export function getElementStride(type: Type): number {
  if (type.kind === "matrix" && type.rowMajor) return getComponentBytes(type);
  return type.kind === "vector" && type.stride === 0 ? getComponentBytes(type) : type.stride;
}

/** Cached by type key, because each access to a block member queries the size of the whole block. */
const structSizes: number[] = [];

/** Bytes from the start of an explicitly laid-out type to the end of its last member, without tail padding. */
export function getExplicitSize(type: Type): number {
  if (isOpaque(type) || type.kind === "void") return 0;
  if (type.kind === "scalar") return getComponentBytes(type);
  if (type.kind === "struct") {
    const { key, fields } = type;
    structSizes[key] ??= fields.reduce((end, field) => Math.max(end, field.offset + getExplicitSize(field.type)), 0);
    return structSizes[type.key];
  }
  if (type.length === 0) return 0;
  return getElementStride(type) * (type.length - 1) + getExplicitSize(getChildType(type, 0));
}

export function hasExplicitLayout(type: Type): boolean {
  if (type.kind === "struct") return type.fields.every((field) => field.offset >= 0 && hasExplicitLayout(field.type));
  if (type.kind !== "array" && type.kind !== "matrix") return true;
  const element = getChildType(type, 0);
  return (type.stride > 0 || getExplicitSize(element) === 0) && hasExplicitLayout(element);
}

/** `type` without its explicit layout. */
export function getBareType(type: Type): Type {
  if (type.kind === "vector") return getVectorType(type.base, type.components);
  if (type.kind === "matrix") return getMatrixType(type.base, type.length, type.components);
  if (type.kind === "array") return getArrayType(getBareType(getChildType(type, 0)), type.length);
  if (type.kind !== "struct") return type;
  const fields = type.fields.map((field) => ({ name: field.name, type: getBareType(field.type) }));
  return getStructType(type.name, fields);
}
