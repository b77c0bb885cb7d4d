/** The supported decorations. Any other is rejected, because ignoring it could change results. */
import { Access } from "../../ir/variable.ts";
import type { Decoration } from "../../spirv/grammar.ts";

export type DecorationName = keyof typeof Decoration;
/** Each decoration's first operand, or 0 where it has none. */
export type Decorations = ReadonlyMap<DecorationName, number>;

// biome-ignore format: a list of names
const translatedDecorations: readonly DecorationName[] = [
  "SpecId", "Block", "BufferBlock", "RowMajor", "ColMajor", "ArrayStride", "MatrixStride", "CPacked", "Offset",
  "BuiltIn", "NoPerspective", "Flat", "Patch", "Centroid", "Sample", "Invariant", "Location", "Component", "Index",
  "XfbBuffer", "Binding", "DescriptorSet", "InputAttachmentIndex", "Restrict", "Volatile", "Coherent", "NonWritable",
  "NonReadable", "NonUniform", "SaturatedConversion", "FPRoundingMode", "NoContraction", "FuncParamAttr",
];

/** docs/inputs.md gives the reason why each can be ignored. */
// biome-ignore format: a list of names
export const ignoredDecorations: readonly DecorationName[] = [
  "RelaxedPrecision", "FPFastMathMode", "NoSignedWrap", "NoUnsignedWrap", "Uniform", "UniformId", "Constant",
  "Alignment", "AlignmentId", "MaxByteOffset", "MaxByteOffsetId", "Aliased", "GLSLShared", "GLSLPacked", "Stream",
  "XfbStride", "LinkageAttributes", "CounterBuffer", "UserSemantic", "UserTypeGOOGLE",
];

export const supportedDecorations = new Set([...translatedDecorations, ...ignoredDecorations]);

/** The `Access` bits that forbid optimizations, and so must never be dropped. */
export const ORDERING_ACCESS = Access.coherent | Access.volatile;

const accessBits: readonly (readonly [DecorationName, number])[] = [
  ["Coherent", Access.coherent],
  ["Volatile", Access.volatile],
  ["Restrict", Access.restrict],
  ["NonWritable", Access.readonly],
  ["NonReadable", Access.writeonly],
];

export function getAccess(decorations: Decorations): number {
  return accessBits.reduce((bits, [name, bit]) => (decorations.has(name) ? bits | bit : bits), 0);
}
