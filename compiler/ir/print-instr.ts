import type { AluInstr, DerefInstr, Instr, IntrinsicInstr, TexInstr } from "./instr.ts";
import { decodeInt } from "./numbers.ts";
import { formatAttributes, getComponentLetters } from "./print-attributes.ts";
import { formatConstantUse, formatLoadConst } from "./print-constant.ts";
import { getFieldNames, type Names } from "./print-names.ts";
import type { Output } from "./print-output.ts";
import type { Src } from "./src.ts";
import type { Type } from "./types.ts";

/** A deref path in a comment is truncated after this many steps. */
const MAX_PATH_STEPS = 16;

/** Prints the text after an instruction's "=". It must tolerate invalid IR, which validation errors print. */
export class InstrPrinter {
  private readonly names: Names;
  private readonly out: Output;

  constructor(names: Names, out: Output) {
    this.names = names;
    this.out = out;
  }

  print(instr: Instr): void {
    const { out, names } = this;
    switch (instr.kind) {
      case "alu":
        this.printAlu(instr);
        break;
      case "deref":
        this.printDeref(instr);
        break;
      case "intrinsic":
        this.printIntrinsic(instr);
        break;
      case "tex":
        this.printTex(instr);
        break;
      case "const":
        out.write("load_const ", "op");
        out.write(formatLoadConst(instr), "number");
        break;
      case "undef":
        out.write("undefined", "op");
        break;
      case "jump":
        out.write(instr.op, "keyword");
        break;
      case "call":
        out.write("call ", "keyword");
        out.write(names.getFunctionName(instr.op), "label");
        this.printSources(instr.srcs, " ", (src) => this.printSource(src));
        break;
      case "phi": {
        out.write("phi", "op");
        const sorted = [...instr.srcs].sort((a, b) => (a.pred?.index ?? 0) - (b.pred?.index ?? 0));
        this.printSources(sorted, " ", (src) => {
          out.write(src.pred === null ? "?" : names.getBlockName(src.pred), "label", src.pred?.id);
          out.write(": ");
          this.printSource(src);
        });
      }
    }
  }

  printSource(src: Src, swizzle = ""): void {
    this.printValue(src);
    if (src.def.kind === "const") this.out.write(` (${formatConstantUse(src, src.def)})`, "number");
    this.out.write(swizzle);
  }

  private printValue(src: Src | undefined): void {
    this.out.write(src === undefined ? "%missing" : this.names.getValueName(src.def), "value", src?.def.id);
  }

  private printSources(srcs: readonly Src[], opening: string, printItem: (src: Src, index: number) => void): void {
    for (let index = 0; index < srcs.length; index++) {
      this.out.write(index === 0 ? opening : ", ");
      printItem(srcs[index], index);
    }
  }

  private printAlu(instr: AluInstr): void {
    this.out.write(instr.exact ? `${instr.op.name}!` : instr.op.name, "op");
    this.printSources(instr.srcs, " ", (src, index) => {
      const readWidth = instr.op.inputs[index]?.components || instr.numComponents;
      const letters = getComponentLetters(src.def.numComponents);
      let swizzle = ".";
      let isIdentity = readWidth === src.def.numComponents;
      for (let component = 0; component < readWidth; component++) {
        swizzle += letters[src.swizzle[component]] ?? "?";
        isIdentity &&= src.swizzle[component] === component;
      }
      this.printSource(src, isIdentity ? "" : swizzle);
    });
  }

  private printIntrinsic(instr: IntrinsicInstr): void {
    const out = this.out;
    out.write(`@${instr.op.name}`, "op");
    this.printSources(instr.srcs, " (", (src) => this.printSource(src));
    if (instr.srcs.length > 0) out.write(")");
    const attributes = formatAttributes(instr.op, instr.attrs, this.names.shader.stage);
    if (attributes !== "") out.write(` (${attributes})`);
  }

  private printTex(instr: TexInstr): void {
    const { out } = this;
    const attrs = instr.attrs;
    out.write(`(${attrs.destType})`, "type");
    out.write(instr.op, "op");
    this.printSources(instr.srcs, " ", (src, index) => {
      this.printSource(src);
      out.write(` (${attrs.srcTypes[index]})`);
    });

    const texture = getTextureType(instr);
    const notes: string[] = [];
    if (instr.op === "tg4" || attrs.component !== 0) notes.push(`${attrs.component} (gather_component)`);
    const offsets = attrs.gatherOffsets;
    const pairs = offsets && [0, 2, 4, 6].map((i) => `(${offsets[i]}, ${offsets[i + 1]})`);
    if (pairs !== null) notes.push(`{ ${pairs.join(", ")} } (offsets)`);
    if (texture === null || attrs.textureIndex !== 0 || attrs.samplerIndex !== 0) {
      notes.push(`${attrs.textureIndex} (texture)`, `${attrs.samplerIndex} (sampler)`);
    }
    if (attrs.nonUniform) notes.push("texture non-uniform");
    // Mesa omits the dimension and the shadow flag. They are printed only if the sources do not imply them.
    if (attrs.dim !== (texture?.dim ?? "2D") || attrs.isArray !== (texture?.isArrayed ?? false)) {
      notes.push(`${attrs.dim}${attrs.isArray ? "Array" : ""} (dim)`);
    }
    if (attrs.isShadow !== attrs.srcTypes.includes("comparator")) notes.push(`${attrs.isShadow} (shadow)`);
    if (notes.length > 0) out.write(`${instr.srcs.length > 0 ? "," : ""} ${notes.join(", ")}`);
  }

  private printDeref(instr: DerefInstr): void {
    const { out, names } = this;
    const [parent, index] = instr.srcs;
    out.write(`deref_${instr.op} `, "op");
    if (instr.op === "var") {
      out.write("&");
      out.write(this.formatPath(instr), "variable", instr.variable?.id);
    } else if (instr.op === "cast") {
      out.write(`(${names.getTypeName(instr.type)} *)`, "type");
      this.printValue(parent);
    } else if (instr.op === "struct") {
      out.write("&");
      this.printValue(parent);
      out.write(`->${getFieldName(instr)}`);
    } else {
      out.write(instr.op === "ptr_as_array" ? "&(" : "&(*");
      this.printValue(parent);
      out.write(")[");
      if (instr.op === "array_wildcard") out.write("*");
      else this.printValue(index);
      out.write("]");
    }
    out.write(` (${instr.mode} ${names.getTypeName(instr.type)})`, "type");

    if (instr.op === "cast") {
      const { ptrStride, alignMul, alignOffset } = instr.attrs;
      out.write(`  (ptr_stride=${ptrStride}, align_mul=${alignMul}, align_offset=${alignOffset})`);
    } else if (instr.op !== "var") {
      out.write(`  // &${this.formatPath(instr)}`, "comment");
    }
  }

  /** The full path of a deref, in C syntax. */
  private formatPath(deref: DerefInstr, depth = 0): string {
    const names = this.names;
    if (deref.op === "var") return deref.variable === null ? "?" : names.getVariableName(deref.variable);
    const parent = deref.srcs[0]?.def;
    if (parent === undefined || depth > MAX_PATH_STEPS) return "...";
    if (deref.op === "cast") return `((${names.getTypeName(deref.type)} *)${names.getValueName(parent)})`;
    if (parent.kind !== "deref") return "?";

    const base = this.formatPath(parent, depth + 1);
    if (deref.op === "struct") return `${base}${parent.op === "cast" ? "->" : "."}${getFieldName(deref)}`;
    const index = deref.srcs[1]?.def;
    const subscript =
      index?.kind === "const" ? decodeInt(index.values[0], index.bitSize) : index && names.getValueName(index);
    const isPointer = deref.op === "ptr_as_array";
    if (isPointer === (parent.op === "cast")) return `${base}[${subscript ?? "*"}]`;
    return `(${isPointer ? "&" : "*"}${base})[${subscript ?? "*"}]`;
  }
}

/** The type of a texture instruction's texture_deref source, or null. */
export function getTextureType(instr: TexInstr): Type | null {
  const def = instr.srcs[instr.attrs.srcTypes.indexOf("texture_deref")]?.def;
  return def?.kind === "deref" ? def.type : null;
}

function getFieldName(deref: DerefInstr): string {
  const parent = deref.srcs[0]?.def;
  return (parent?.kind === "deref" ? getFieldNames(parent.type)[deref.field] : undefined) ?? `#${deref.field}`;
}
