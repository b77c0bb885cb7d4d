import { IrError } from "./errors.ts";

export type BitSize = 1 | 8 | 16 | 32 | 64;
export const VECTOR_SIZES = [2, 3, 4, 5, 8, 16] as const;
export type NumberKind = "float" | "int" | "uint" | "bool";

/** The kind, SSA bit size, GLSL name and vector name prefix of each scalar type. */
export const baseTypes = {
  float: { kind: "float", bitSize: 32, name: "float", prefix: "" },
  float16: { kind: "float", bitSize: 16, name: "float16_t", prefix: "f16" },
  double: { kind: "float", bitSize: 64, name: "double", prefix: "d" },
  int: { kind: "int", bitSize: 32, name: "int", prefix: "i" },
  int8: { kind: "int", bitSize: 8, name: "int8_t", prefix: "i8" },
  int16: { kind: "int", bitSize: 16, name: "int16_t", prefix: "i16" },
  int64: { kind: "int", bitSize: 64, name: "int64_t", prefix: "i64" },
  uint: { kind: "uint", bitSize: 32, name: "uint", prefix: "u" },
  uint8: { kind: "uint", bitSize: 8, name: "uint8_t", prefix: "u8" },
  uint16: { kind: "uint", bitSize: 16, name: "uint16_t", prefix: "u16" },
  uint64: { kind: "uint", bitSize: 64, name: "uint64_t", prefix: "u64" },
  bool: { kind: "bool", bitSize: 1, name: "bool", prefix: "b" },
} as const satisfies Record<string, { kind: NumberKind; bitSize: BitSize; name: string; prefix: string }>;

export type BaseType = keyof typeof baseTypes;
export type SamplerDim = "1D" | "2D" | "3D" | "Cube" | "Rect" | "Buf" | "External" | "MS" | "Subpass" | "SubpassMS";
export type OpaqueKind = "sampler" | "texture" | "image";
export type TypeKind =
  "void" | "scalar" | "vector" | "matrix" | "array" | "struct" | OpaqueKind | "bare_sampler" | "atomic_uint";

export interface StructField {
  readonly name: string;
  readonly type: Type;
  /** In bytes, or -1 without an explicit layout. */
  readonly offset: number;
}

/** The type of a variable or a deref. Types are interned, so `===` compares them. */
export interface Type {
  readonly kind: TypeKind;
  /** Unique among the types of one thread. */
  readonly key: number;
  /** The GLSL name, without layout. */
  readonly name: string;
  /** The component type of a scalar, vector or matrix, or the result type of a sampler or image. */
  readonly base: BaseType;
  readonly bitSize: BitSize;
  /** The component count of a scalar or vector, or the row count of a matrix. Otherwise 0. */
  readonly components: number;
  /** The number of array elements (0 if unsized), matrix columns, vector components or struct fields. */
  readonly length: number;
  /** The type of an array's element, a matrix's column or a vector's component. */
  readonly element: Type | null;
  readonly fields: readonly StructField[];
  /** The explicit byte stride of array elements, vector components or a matrix's stored vectors. Otherwise 0. */
  readonly stride: number;
  readonly rowMajor: boolean;
  /** A struct that is an interface block. */
  readonly isBlock: boolean;
  /** A struct with no alignment padding, as OpenCL has. */
  readonly packed: boolean;
  readonly dim: SamplerDim;
  readonly isArrayed: boolean;
  readonly isShadow: boolean;
}

const interned = new Map<string, Type>();

function intern(key: string, kind: TypeKind, name: string, properties: Partial<Type>): Type {
  const existing = interned.get(key);
  if (existing !== undefined) return existing;
  const base = properties.base ?? "uint";
  const type: Type = {
    kind,
    key: interned.size,
    name,
    base,
    bitSize: baseTypes[base].bitSize,
    components: properties.components ?? 0,
    length: properties.length ?? 0,
    element: properties.element ?? null,
    fields: properties.fields ?? [],
    stride: properties.stride ?? 0,
    rowMajor: properties.rowMajor ?? false,
    isBlock: properties.isBlock ?? false,
    packed: properties.packed ?? false,
    dim: properties.dim ?? "2D",
    isArrayed: properties.isArrayed ?? false,
    isShadow: properties.isShadow ?? false,
  };
  interned.set(key, type);
  return type;
}

const fieldIndices = new Map<Type, Map<string, number>>();

/** The index of the first field called `name`, or -1. */
export function findFieldIndex(struct: Type, name: string): number {
  const indexFields = (): Map<string, number> =>
    new Map(struct.fields.map(({ name }, i) => [name, i] as const).reverse());
  return fieldIndices.getOrInsertComputed(struct, indexFields).get(name) ?? -1;
}

export function isValidComponentCount(count: number): boolean {
  return Number.isInteger(count) && count >= 1 && count <= 16;
}

export function checkComponentCount(caller: string, count: number): void {
  if (!isValidComponentCount(count)) throw new IrError(`${caller} expected 1 to 16 components, not ${count}`);
}

const unstridedVectors = new Map<BaseType, Type[]>(Object.keys(baseTypes).map((base) => [base as BaseType, []]));

/** A vector, or a scalar for one component. Only the column of a row-major matrix has a stride. */
export function getVectorType(base: BaseType, components: number, stride = 0): Type {
  const cache = stride === 0 ? unstridedVectors.get(base) : undefined;
  const cached = cache?.[components];
  if (cached !== undefined) return cached;
  checkComponentCount("A vector", components);

  const { name, prefix } = baseTypes[base];
  const shape = { base, components, length: components };
  const vectorName = `${prefix}vec${components}`;
  const type =
    components === 1
      ? intern(name, "scalar", name, shape)
      : intern(`${vectorName}/${stride}`, "vector", vectorName, { ...shape, element: getVectorType(base, 1), stride });
  if (cache !== undefined) cache[components] = type;
  return type;
}

export function getMatrixType(base: BaseType, columns: number, rows: number, stride = 0, rowMajor = false): Type {
  const name = `${baseTypes[base].prefix}mat${columns}${columns === rows ? "" : `x${rows}`}`;
  const element = getVectorType(base, rows, rowMajor ? stride : 0);
  const shape = { base, components: rows, length: columns, element, stride, rowMajor };
  return intern(`${name}/${stride}/${rowMajor}`, "matrix", name, shape);
}

/** An array. Length 0 is unsized. */
export function getArrayType(element: Type, length: number, stride = 0): Type {
  const key = `[${element.key},${length},${stride}`;
  const existing = interned.get(key);
  if (existing !== undefined) return existing;
  const leafName = stripArrays(element).name;
  const name = `${leafName}[${length || ""}]${element.name.slice(leafName.length)}`;
  return intern(key, "array", name, { element, length, stride });
}

export function getStructType(
  name: string,
  members: readonly { name: string; type: Type; offset?: number }[],
  { isBlock = false, packed = false }: { isBlock?: boolean; packed?: boolean } = {},
): Type {
  const fields = members.map((field) => ({ name: field.name, type: field.type, offset: field.offset ?? -1 }));
  const fieldKeys = fields.map((field) => [field.name, field.type.key, field.offset]);
  const key = JSON.stringify([name, isBlock, packed, fieldKeys]);
  return intern(key, "struct", name, { fields, length: fields.length, isBlock, packed });
}

const dimNames: Record<string, string> = { Rect: "2DRect", Buf: "Buffer", External: "ExternalOES", MS: "2DMS" };

/** A combined sampler, a texture without a sampler, or an image. */
export function getOpaqueType(
  kind: OpaqueKind,
  dim: SamplerDim,
  { base = "float", isArrayed = false, isShadow = false }: Partial<Pick<Type, "base" | "isArrayed" | "isShadow">> = {},
): Type {
  const stem = dim.startsWith("Subpass") ? `subpassInput${dim.slice(7)}` : `${kind}${dimNames[dim] ?? dim}`;
  const name = `${baseTypes[base].prefix}${stem}${isArrayed ? "Array" : ""}${isShadow ? "Shadow" : ""}`;
  return intern(`${kind} ${name}`, kind, name, { base, dim, isArrayed, isShadow });
}

export function getBaseType(kind: NumberKind, bitSize: number): BaseType {
  if (kind === "bool" || bitSize === 1) return "bool";
  if (bitSize === 32) return kind;
  const name = kind === "float" && bitSize === 64 ? "double" : `${kind}${bitSize}`;
  if (!(name in baseTypes)) throw new IrError(`Invalid bitSize=${bitSize} for ${kind}`);
  return name as BaseType;
}

export function isScalarOrVector(type: Type): boolean {
  return type.kind === "scalar" || type.kind === "vector";
}

/** Whether values of the type are handles rather than data. */
export function isOpaque({ kind }: Type): boolean {
  return (
    kind === "sampler" || kind === "texture" || kind === "image" || kind === "bare_sampler" || kind === "atomic_uint"
  );
}

/** The innermost element of nested arrays. */
export function stripArrays(type: Type): Type {
  let leaf = type;
  while (leaf.kind === "array" && leaf.element !== null) leaf = leaf.element;
  return leaf;
}

/** The type of field or element `index`. */
export function getChildType(type: Type, index: number): Type {
  const child = type.kind === "struct" ? type.fields[index]?.type : type.element;
  if (!child) throw new IrError(`${type.name} has no ${type.kind === "struct" ? `field ${index}` : "elements"}`);
  return child;
}

/** Sums `getWeight` over the leaves of a type: its scalars, vectors, matrix columns and opaque values. */
export function sumOverLeaves(type: Type, getWeight: (leaf: Type) => number): number {
  if (type.kind === "struct") return type.fields.reduce((sum, field) => sum + sumOverLeaves(field.type, getWeight), 0);
  if (type.kind !== "array" && type.kind !== "matrix") return getWeight(type);
  return type.length * sumOverLeaves(getChildType(type, 0), getWeight);
}

const leafCounts: number[] = [];

export function countLeaves(type: Type): number {
  leafCounts[type.key] ??= sumOverLeaves(type, () => 1);
  return leafCounts[type.key];
}

const UNSIZED_TABLE_LENGTH = 4;

/** The binding table length of an array of blocks or handles. Lowering and the host must agree on unsized arrays. */
export function getTableLength(type: Type): number {
  return type.length || UNSIZED_TABLE_LENGTH;
}

/** The number of binding table entries that an array of blocks or handles occupies. */
export function countTableEntries(type: Type): number {
  return type.kind === "array" ? getTableLength(type) * countTableEntries(getChildType(type, 0)) : 1;
}

/** Whether a ubo or ssbo of this type is an array of buffers, rather than one buffer. */
export function isBlockArray(type: Type): boolean {
  return type.kind === "array" && stripArrays(type).kind === "struct";
}

/** The number of vec4 locations that an input or output of `type` occupies. */
export function countSlots(type: Type): number {
  return sumOverLeaves(type, countLeafSlots);
}

function countLeafSlots({ bitSize, components }: Type): number {
  return bitSize === 64 && components > 2 ? 2 : 1;
}

/** The common types by their GLSL names, and constructors for the others. */
export const types = {
  void: intern("void", "void", "void", {}),
  float: getVectorType("float", 1),
  vec2: getVectorType("float", 2),
  vec3: getVectorType("float", 3),
  vec4: getVectorType("float", 4),
  vec8: getVectorType("float", 8),
  vec16: getVectorType("float", 16),
  int: getVectorType("int", 1),
  ivec2: getVectorType("int", 2),
  ivec3: getVectorType("int", 3),
  ivec4: getVectorType("int", 4),
  uint: getVectorType("uint", 1),
  uvec2: getVectorType("uint", 2),
  uvec3: getVectorType("uint", 3),
  uvec4: getVectorType("uint", 4),
  bool: getVectorType("bool", 1),
  bvec2: getVectorType("bool", 2),
  bvec3: getVectorType("bool", 3),
  bvec4: getVectorType("bool", 4),
  float16: getVectorType("float16", 1),
  double: getVectorType("double", 1),
  int8: getVectorType("int8", 1),
  uint8: getVectorType("uint8", 1),
  int16: getVectorType("int16", 1),
  uint16: getVectorType("uint16", 1),
  int64: getVectorType("int64", 1),
  uint64: getVectorType("uint64", 1),
  mat2: getMatrixType("float", 2, 2),
  mat3: getMatrixType("float", 3, 3),
  mat4: getMatrixType("float", 4, 4),
  sampler1D: getOpaqueType("sampler", "1D"),
  sampler2D: getOpaqueType("sampler", "2D"),
  sampler3D: getOpaqueType("sampler", "3D"),
  samplerCube: getOpaqueType("sampler", "Cube"),
  sampler2DArray: getOpaqueType("sampler", "2D", { isArrayed: true }),
  sampler2DShadow: getOpaqueType("sampler", "2D", { isShadow: true }),
  image2D: getOpaqueType("image", "2D"),
  /** A sampler with no texture, as Vulkan has. */
  sampler: intern("sampler", "bare_sampler", "sampler", {}),
  atomicUint: intern("atomic_uint", "atomic_uint", "atomic_uint", {}),
  vector: getVectorType,
  matrix: getMatrixType,
  array: getArrayType,
  struct: getStructType,
  opaque: getOpaqueType,
};
