/** Typed values in memory: lookup of members by name, and conversion to and from JavaScript values. */
import type { Memory } from "../device/memory.ts";
import { InputError } from "../ir/errors.ts";
import { getComponentBytes, getElementStride } from "../ir/layout.ts";
import { type Bits, decode, encode } from "../ir/numbers.ts";
import { baseTypes, findFieldIndex, getChildType, isScalarOrVector, type Type } from "../ir/types.ts";
import type { Constant } from "../ir/variable.ts";

/** A scalar is a number, a bigint or a boolean; a vector, a matrix (by columns) or an array is an array. */
export type Value = number | bigint | boolean | undefined | readonly Value[] | { readonly [member: string]: Value };

/** A reference to a named value of an explicitly laid-out type, at a byte offset. */
export interface ValueRef {
  readonly name: string;
  readonly type: Type;
  readonly offset: number;
}

type ComponentVisitor = (offset: number, bitSize: number, bits: Bits) => void;

/** A struct's field, or an element of an array, a matrix or a vector. */
export function getChildRef({ name, type, offset }: ValueRef, index: number): ValueRef {
  if (type.kind !== "struct") {
    return { name: `${name}[${index}]`, type: getChildType(type, 0), offset: offset + index * getElementStride(type) };
  }
  const field = type.fields[index];
  return { name: name === "" ? field.name : `${name}.${field.name}`, type: field.type, offset: offset + field.offset };
}

/** The element count. For an unsized array, the number of whole elements before byte `end`. */
function getLength({ type, offset }: ValueRef, end: number): number {
  return type.length || (type.stride > 0 ? Math.max(0, Math.floor((end - offset) / type.stride)) : 0);
}

/** Visits every scalar, vector, matrix and opaque value in `ref`. */
export function forEachLeaf(ref: ValueRef, visit: (leaf: ValueRef) => void, end = 0): void {
  if (ref.type.kind !== "array" && ref.type.kind !== "struct") visit(ref);
  else for (let i = 0, length = getLength(ref, end); i < length; i++) forEachLeaf(getChildRef(ref, i), visit, end);
}

/** The byte offset of each component of a scalar, a vector or a matrix, column by column. */
export function getComponentOffsets(type: Type, offset = 0, out: number[] = []): number[] {
  if (type.kind === "scalar") out.push(offset);
  else
    for (let i = 0; i < type.length; i++)
      getComponentOffsets(getChildType(type, 0), offset + i * getElementStride(type), out);
  return out;
}

/** The part of `root` that a path such as `lights[2].color` names, if there is one. */
export function findRef(root: ValueRef, path: string): ValueRef | undefined {
  if (!path.startsWith(root.name)) return undefined;
  const rest = root.name === "" ? `.${path}` : path.slice(root.name.length);
  if (!/^(\.\w+|\[\d+\])*$/.test(rest)) return undefined;
  let ref = root;
  for (const [, field, element] of rest.matchAll(/\.(\w+)|\[(\d+)\]/g)) {
    const { type } = ref;
    const index = field === undefined ? Number(element) : findFieldIndex(type, field);
    const inBounds = index >= 0 && (index < type.length || type.length === 0);
    if (!inBounds || type.kind !== (field === undefined ? "array" : "struct")) return undefined;
    ref = getChildRef(ref, index);
  }
  return ref;
}

export function loadBits(memory: Memory, offset: number, bitSize: number): Bits {
  if (bitSize === 1) return memory.load(offset) === 0 ? 0 : 1;
  if (bitSize !== 64) return memory.load(offset, bitSize / 8);
  return (BigInt(memory.load(offset + 4)) << 32n) | BigInt(memory.load(offset));
}

/** A true boolean is stored as all ones. */
export function storeBits(memory: Memory, offset: number, bitSize: number, bits: Bits): void {
  if (bitSize === 1) memory.store(offset, bits ? -1 : 0);
  else if (bitSize !== 64) memory.store(offset, Number(bits), bitSize / 8);
  else {
    memory.store(offset, Number(BigInt(bits) & 0xffffffffn));
    memory.store(offset + 4, Number(BigInt(bits) >> 32n));
  }
}

/** Visits each component of `constant`, with its offset and bit size in the layout of `ref`. */
export function forEachConstant(ref: ValueRef, constant: Constant, visit: ComponentVisitor): void {
  const { type } = ref;
  const { values, elements } = constant;
  if (isScalarOrVector(type)) {
    for (const [c, byte] of getComponentOffsets(type, ref.offset).entries()) visit(byte, type.bitSize, values[c]);
  } else for (const [i, element] of elements.entries()) forEachConstant(getChildRef(ref, i), element, visit);
}

/** Writes a value. Omitted members are left unchanged, and a matrix may be a flat array. */
export function writeValue(memory: Memory, ref: ValueRef, value: Value): void {
  const { name, type } = ref;
  if (value === undefined) return;
  if (type.kind === "struct") {
    if (typeof value !== "object" || Array.isArray(value)) throw createTypeError(ref, "an object");
    for (const [member, part] of Object.entries(value)) {
      const index = findFieldIndex(type, member);
      if (index < 0) throw new InputError(`${name || type.name} has no member "${member}"`);
      writeValue(memory, getChildRef(ref, index), part);
    }
  } else if (type.kind === "array") {
    if (!Array.isArray(value) || (type.length > 0 && value.length > type.length)) {
      throw createTypeError(ref, type.length > 0 ? `an array of at most ${type.length} elements` : "an array");
    }
    for (const [i, element] of value.entries()) writeValue(memory, getChildRef(ref, i), element);
  } else {
    const offsets = getComponentOffsets(type, ref.offset);
    const scalars = ([value] as unknown[]).flat(2);
    if (scalars.length !== offsets.length || !scalars.every(isScalar)) {
      throw createTypeError(ref, offsets.length === 1 ? "one number" : `${offsets.length} numbers`);
    }
    for (const [c, scalar] of scalars.entries()) {
      storeBits(memory, offsets[c], type.bitSize, encode(baseTypes[type.base].kind, scalar, type.bitSize));
    }
  }
}

function isScalar(value: unknown): value is number | bigint | boolean {
  return typeof value === "number" || typeof value === "bigint" || typeof value === "boolean";
}

function createTypeError({ name, type }: ValueRef, expected: string): InputError {
  return new InputError(`${name} has type ${type.name}, so it takes ${expected}`);
}

/** Reads a value. A component with an infinite error bound reads as undefined. */
export function readValue(memory: Memory, ref: ValueRef, bounds?: Float32Array): Value {
  const { type, offset } = ref;
  if (type.kind === "scalar") {
    if (bounds?.[offset >> 2] === Infinity) return undefined;
    const value = decode(baseTypes[type.base].kind, loadBits(memory, offset, type.bitSize), type.bitSize);
    return type.base === "bool" ? value !== 0 : value;
  }
  const length = getLength(ref, memory.bytes.length);
  const parts = Array.from({ length }, (_, i) => readValue(memory, getChildRef(ref, i), bounds));
  return type.kind === "struct" ? Object.fromEntries(type.fields.map((field, i) => [field.name, parts[i]])) : parts;
}

/** The size in bytes of `type` when its unsized array, if any, has `elementCount` elements. */
export function getByteSize(type: Type, elementCount: number): number {
  if (type.kind === "struct") {
    return type.fields.reduce((end, field) => Math.max(end, field.offset + getByteSize(field.type, elementCount)), 0);
  }
  if (type.kind === "array") return Math.max((type.length || elementCount) * type.stride, 0);
  return type.components === 0 ? 0 : Math.max(...getComponentOffsets(type)) + getComponentBytes(type);
}
