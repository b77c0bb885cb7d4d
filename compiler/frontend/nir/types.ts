/** Type names, struct definitions, and the structs that a dump uses without defining them. */
import {
  type BaseType,
  baseTypes,
  getArrayType,
  getMatrixType,
  getOpaqueType,
  getStructType,
  getVectorType,
  isValidComponentCount,
  type SamplerDim,
  type Type,
  types,
} from "../../ir/types.ts";
import { inputLimits } from "../limits.ts";
import { Scanner } from "./scanner.ts";

export const samplerDims = "1D 2D 3D Cube Rect Buf External MS Subpass SubpassMS".split(" ") as readonly SamplerDim[];

const DIMENSION = /\[(\d*)(?::(\d+)B)?\]/y;
const NUMERIC = /^(\w*?)(?:vec(\d+)|mat([234])(?:x([234]))?)?(?:x(\d+)a\d+B(RM)?)?$/;
const DEREF_LINE = /(%\w+) = deref_\w+ (?:&(%\w+)->(\S+))?.{0,500}? \([\w|]+ (?=[^()]*\))/;
const bases = Object.keys(baseTypes) as BaseType[];

/** The types that one shader's text can name. */
export class TypeTable {
  private readonly typesByName = new Map<string, Type>();
  /** For each undefined struct: a scanner positioned at the type of each field. */
  private readonly accessedFields = new Map<string, Map<string, Scanner>>();
  private readonly inferring = new Set<string>();
  private readonly scalarCounts = new Map<Type, number>();
  private readonly depths = new Map<Type, number>();
  private initializerScalarCount = 0;
  /** Whether an unknown type name is an opaque struct rather than an error. */
  private readonly isLenient: boolean;

  constructor(lines: readonly Scanner[], isLenient: boolean) {
    this.isLenient = isLenient;
    if (lines.some((line) => line.text.includes("deref_struct"))) this.collectFields(lines);
  }

  read(line: Scanner): Type {
    const name = line.readName() || line.failExpected("a type");
    let type = this.typesByName.get(name) ?? findBuiltInType(name) ?? this.inferStruct(name, line);
    this.typesByName.set(name, type);
    const dimensions: RegExpExecArray[] = [];
    while (line.text[line.position] === "[" && dimensions.length <= inputLimits.nesting)
      dimensions.push(line.expectMatch(DIMENSION, "an array's length"));
    for (const [, length, stride] of dimensions.reverse()) {
      if (Number(stride) > 0xffffffff) line.fail(`array stride ${stride} is out of range`);
      type = this.checkLimits(getArrayType(type, Number(length), Number(stride ?? 0)), line);
    }
    return type;
  }

  /** Parses the text after `decl_struct`. */
  defineStruct(line: Scanner): void {
    const name = line.readName() || line.failExpected("the struct's name");
    const isBlock = line.accept("block");
    const packed = line.accept("packed");
    const fields: { name: string; type: Type; offset: number }[] = [];
    line.expect("{");
    while (!line.accept("}")) {
      const type = this.read(line);
      const field = line.unquote(line.readName());
      fields.push({ name: field, type, offset: line.accept("@") ? line.readInteger("an offset") : -1 });
      if (!line.peek("}")) line.expect(";");
    }
    this.typesByName.set(name, this.checkLimits(getStructType(line.unquote(name), fields, { isBlock, packed }), line));
  }

  /** Enforces the limit on initializers, since `= null` can expand to any number of scalars. */
  countInitializer(type: Type, line: Scanner): void {
    this.initializerScalarCount += this.countScalars(type);
    if (this.initializerScalarCount > inputLimits.instructions) {
      line.fail(`the initializers hold more than ${inputLimits.instructions} scalars`);
    }
  }

  private countScalars(type: Type): number {
    return this.scalarCounts.get(type) ?? (type.kind === "matrix" ? type.length : 1) * type.components;
  }

  private checkLimits(type: Type, line: Scanner): Type {
    const childTypes = type.element === null ? type.fields.map((field) => field.type) : [type.element];
    const length = type.kind === "array" ? Math.max(1, type.length) : 1;
    const scalarCount = length * childTypes.reduce((sum, child) => sum + Math.max(1, this.countScalars(child)), 0);
    const depth = 1 + childTypes.reduce((max, child) => Math.max(max, this.depths.get(child) ?? 0), 0);
    if (scalarCount > inputLimits.typeSize) line.fail(`this type has more than ${inputLimits.typeSize} scalars`);
    if (depth > inputLimits.nesting) line.fail(`types are nested more than ${inputLimits.nesting} deep`);
    this.scalarCounts.set(type, scalarCount);
    this.depths.set(type, depth);
    return type;
  }

  /** Every deref is printed with its type, so each deref_struct gives one field of its parent's type. */
  private collectFields(lines: readonly Scanner[]): void {
    const typeNames = new Map<string, string>();
    for (const { text, line, file } of lines) {
      const match = text.includes("= deref_") ? DEREF_LINE.exec(text) : null;
      if (match === null) continue;
      const [matchedText, value, parent, field] = match;
      const typeScanner = new Scanner(text, line, file);
      typeScanner.position = match.index + matchedText.length;
      typeNames.set(value, text.slice(typeScanner.position, text.indexOf(")", typeScanner.position)));
      const struct = typeNames.get(parent);
      if (struct !== undefined) this.accessedFields.getOrInsert(struct, new Map()).getOrInsert(field, typeScanner);
    }
  }

  /** Creates a struct of the accessed fields, in order of first use and without a layout. */
  private inferStruct(name: string, line: Scanner): Type {
    const accessed = this.accessedFields.get(name);
    if (accessed === undefined && !this.isLenient) line.fail(`unknown type ${name}`);
    if (this.inferring.has(name)) line.fail(`struct ${name} is inferred to be recursive; define it with decl_struct`);
    if (this.inferring.size > inputLimits.nesting) line.fail(`types are nested more than ${inputLimits.nesting} deep`);
    this.inferring.add(name);
    const fields = [...(accessed ?? [])].map(([key, scanner]) => ({
      name: line.unquote(key),
      type: this.read(scanner),
    }));
    this.inferring.delete(name);
    return this.checkLimits(getStructType(line.unquote(name), fields), line);
  }
}

function findBuiltInType(name: string): Type | undefined {
  if (name === "void") return types.void;
  if (name === "atomic_uint") return types.atomicUint;
  if (name === "sampler" || name === "samplerShadow") return types.sampler;
  return /sampler|texture|image|subpassInput/.test(name) ? findOpaqueType(name) : findNumericType(name);
}

function findNumericType(name: string): Type | undefined {
  const [, stem, components, columns, rows, stride = "0", rowMajor] = NUMERIC.exec(name) ?? [];
  const isScalar = components === undefined && columns === undefined;
  const base = bases.find((candidate) => baseTypes[candidate][isScalar ? "name" : "prefix"] === stem);
  if (base === undefined) return undefined;
  if (columns !== undefined) {
    return getMatrixType(base, Number(columns), Number(rows ?? columns), Number(stride), rowMajor !== undefined);
  }
  const count = Number(components ?? 1);
  return isValidComponentCount(count) ? getVectorType(base, count, Number(stride)) : undefined;
}

function findOpaqueType(name: string): Type | undefined {
  const kind = name.includes("sampler") ? "sampler" : name.includes("texture") ? "texture" : "image";
  const options = { isArrayed: name.includes("Array"), isShadow: name.includes("Shadow") };
  // Mesa spells a texture or image without a result type with a "v".
  const typeName = name.replace(/^v/, "");
  for (const base of bases.filter((candidate) => typeName.startsWith(baseTypes[candidate].prefix))) {
    for (const dim of samplerDims) {
      const type = getOpaqueType(kind, dim, { ...options, base });
      if (type.name === typeName) return type;
    }
  }
  return undefined;
}
