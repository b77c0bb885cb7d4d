import { computeLayout } from "../../ir/layout.ts";
import {
  baseTypes,
  getArrayType,
  getBaseType,
  getChildType,
  getMatrixType,
  getOpaqueType,
  getStructType,
  getVectorType,
  type SamplerDim,
  type Type,
  types,
} from "../../ir/types.ts";
import { Dim, ImageFormat, StorageClass } from "../../spirv/grammar.ts";
import { inputLimits } from "../limits.ts";
import type { Inst } from "./binary.ts";
import type { Context } from "./context.ts";
import type { Decorations } from "./decorations.ts";

export type StorageClassName = keyof typeof StorageClass;

export interface SpirvType {
  readonly id: number;
  /** The NIR type, with its decorated layout or OpenCL's layout. A pointer is a 64-bit address. */
  readonly nir: Type;
  /** A struct's members, an array's element or a pointer's pointee. */
  readonly children: readonly SpirvType[];
  /** The storage class of a pointer, and null for other types. */
  readonly storage: StorageClassName | null;
  /** A storage image's format. */
  readonly format: string;
  /** True for an input attachment, which is read as a texture at the fragment's position. */
  readonly isSubpass: boolean;
  readonly scalarCount: number;
  /** The recursive member count, in which an array counts as one element. */
  readonly memberCount: number;
  readonly depth: number;
}

const dims: Partial<Record<keyof typeof Dim, SamplerDim>> = {
  "1D": "1D",
  "2D": "2D",
  "3D": "3D",
  Cube: "Cube",
  Rect: "Rect",
  Buffer: "Buf",
  SubpassData: "2D",
};

const channelKinds: Readonly<Record<string, string>> = {
  "": "unorm",
  Snorm: "snorm",
  f: "float",
  i: "sint",
  ui: "uint",
};

const TYPE_DEFAULTS = { children: [], storage: null, format: "none", isSubpass: false, memberCount: 0, depth: 0 };

/** Reads one of the OpType instructions. */
export function declareType(ctx: Context, inst: Inst): void {
  const define = (nir: Type, overrides: Partial<SpirvType> = {}): void => {
    const type = { id: inst.result, nir, scalarCount: Math.max(1, nir.components), ...TYPE_DEFAULTS, ...overrides };
    if (type.scalarCount > inputLimits.typeSize) inst.fail(`the type has more than ${inputLimits.typeSize} scalars`);
    if (type.depth > inputLimits.nesting) inst.fail(`types are nested more than ${inputLimits.nesting} deep`);
    if (type.memberCount > inputLimits.typeMembers)
      inst.fail(`the type has more than ${inputLimits.typeMembers} members`);
    ctx.countWork(type.memberCount);
    const needsLayout = ctx.shader.stage === "kernel" && (nir.kind === "struct" || nir.kind === "array");
    ctx.types.set(type.id, needsLayout ? { ...type, nir: computeLayout(nir, "opencl").type } : type);
  };
  const getOperandType = (index: number, kind?: Type["kind"]): SpirvType => {
    const type = ctx.getType(inst.getWord(index));
    return kind === undefined || type.nir.kind === kind ? type : inst.fail(`%${type.id} must be a ${kind} type`);
  };

  switch (inst.op) {
    case "TypeVoid":
    case "TypeFunction":
      define(types.void);
      break;
    case "TypeBool":
      define(types.bool);
      break;
    case "TypeInt":
    case "TypeFloat": {
      const kind = inst.op === "TypeFloat" ? "float" : inst.getWord(1) === 0 ? "uint" : "int";
      if (inst.getWord(0) < 8) inst.fail(`invalid ${kind} width ${inst.getWord(0)}`);
      define(getVectorType(getBaseType(kind, inst.getWord(0)), 1));
      break;
    }
    case "TypeVector":
      if (![2, 3, 4, 8, 16].includes(inst.getWord(1))) inst.fail("a vector must have 2, 3, 4, 8 or 16 components");
      define(getVectorType(getOperandType(0, "scalar").nir.base, inst.getWord(1)));
      break;
    case "TypeMatrix": {
      const { base, components } = getOperandType(0, "vector").nir;
      const columns = inst.getWord(1);
      if (baseTypes[base].kind !== "float" || columns < 2 || Math.max(columns, components) > 4) {
        inst.fail("a matrix must have 2 to 4 rows and columns of floats");
      }
      define(getMatrixType(base, columns, components), { scalarCount: columns * components });
      break;
    }
    case "TypeArray":
    case "TypeRuntimeArray": {
      const element = getOperandType(0);
      const length = inst.op === "TypeArray" ? ctx.getInteger(inst.getWord(1)) : 0;
      if (inst.op === "TypeArray" && length === 0) inst.fail("an array must have at least one element");
      const nir = getArrayType(element.nir, length, ctx.module.getDecorations(inst.result).get("ArrayStride"));
      const size = measureAggregate([element], Math.max(1, length));
      define(nir, { ...element, ...size, id: inst.result, nir, storage: null });
      break;
    }
    case "TypeStruct": {
      const members = inst.getWords(0).map((id) => ctx.getType(id));
      define(createStructType(ctx, inst.result, members), measureAggregate(members, 1));
      break;
    }
    case "TypeOpaque":
      define(getStructType(inst.getString(0)[0], []));
      break;
    case "TypePointer":
      define(types.uint64, { children: [getOperandType(1)], storage: inst.getEnum(StorageClass, 0, "storage class") });
      break;
    case "TypeForwardPointer":
      // Before its declaration, only structs refer to the pointer type, and they need only its size.
      ctx.types.set(inst.getWord(0), { ...TYPE_DEFAULTS, id: inst.getWord(0), nir: types.uint64, scalarCount: 1 });
      break;
    case "TypeSampler":
      define(types.sampler);
      break;
    case "TypeImage": {
      const dim = inst.getEnum(Dim, 1, "dimension");
      const isSubpass = dim === "SubpassData";
      const kind = inst.getWord(5) === 2 && !isSubpass ? "image" : "texture";
      const options = { base: getOperandType(0, "scalar").nir.base, isArrayed: inst.getWord(3) !== 0 };
      const format = toMesaFormat(inst.getEnum(ImageFormat, 6, "image format"));
      if (inst.getWord(2) === 1) ctx.depthImages.add(inst.result);
      const nirDim = dims[dim] ?? inst.failUnsupported(`the dimension ${dim} is not supported`);
      define(getOpaqueType(kind, inst.getWord(4) === 0 ? nirDim : "MS", options), { format, isSubpass });
      break;
    }
    case "TypeSampledImage": {
      const { nir, id } = getOperandType(0, "texture");
      define(getOpaqueType("sampler", nir.dim, { ...nir, isShadow: ctx.depthImages.has(id) }));
      break;
    }
    default:
      inst.failUnsupported("this type is not supported");
  }
}

function measureAggregate(children: readonly SpirvType[], elementCount: number): Partial<SpirvType> {
  const scalarCount = elementCount * children.reduce((sum, child) => sum + child.scalarCount, 0);
  return {
    children,
    scalarCount: Math.max(1, scalarCount),
    memberCount: children.reduce((sum, child) => sum + 1 + child.memberCount, 0),
    depth: 1 + children.reduce((max, child) => Math.max(max, child.depth), 0),
  };
}

function createStructType({ module }: Context, id: number, members: readonly SpirvType[]): Type {
  const fields = members.map((member, index) => {
    const decorations = module.getDecorations(id, index);
    const name = module.getName(id, index) || `field${index}`;
    return { name, type: withMatrixLayout(member.nir, decorations), offset: decorations.get("Offset") };
  });
  const decorations = module.getDecorations(id);
  const isBlock = decorations.has("Block") || decorations.has("BufferBlock");
  return getStructType(module.getName(id) || `struct${id}`, fields, { isBlock, packed: decorations.has("CPacked") });
}

/** A matrix's layout decorates the struct member that contains it, possibly inside arrays. */
function withMatrixLayout(type: Type, decorations: Decorations): Type {
  const stride = decorations.get("MatrixStride");
  if (stride === undefined) return type;
  if (type.kind === "array")
    return getArrayType(withMatrixLayout(getChildType(type, 0), decorations), type.length, type.stride);
  if (type.kind !== "matrix") return type;
  return getMatrixType(type.base, type.length, type.components, stride, decorations.has("RowMajor"));
}

/** Mesa's name for a format: Rgba8Snorm is r8g8b8a8_snorm. */
function toMesaFormat(format: keyof typeof ImageFormat): string {
  if (format === "Unknown") return "none";
  if (format === "R11fG11fB10f") return "r11g11b10_float";
  if (format === "Rgb10A2" || format === "Rgb10a2ui") return `r10g10b10a2_${format.endsWith("ui") ? "uint" : "unorm"}`;
  const [channels, bits, kind] = format.split(/(\d+)/);
  return `${[...channels.toLowerCase()].map((channel) => channel + bits).join("")}_${channelKinds[kind]}`;
}
