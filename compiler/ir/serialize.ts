/**
 * Encodes a shader as bytes, for worker threads, histories and cache keys. Like a clone, the encoding keeps ids,
 * origins and use order. Equal shaders give equal bytes on every thread. The format is not stable: store NIR text.
 */

import { type Attributes, NO_ATTRIBUTES, TexAttributes } from "./attributes.ts";
import { forEachSharedUse } from "./clone.ts";
import type { Block, CfList } from "./control-flow.ts";
import type { Instr } from "./instr.ts";
import { type IntrinsicOp, intrinsics } from "./intrinsics.ts";
import { RecordShape, StreamWriter } from "./serialize-stream.ts";
import type { FunctionImpl, Shader } from "./shader.ts";
import { IDENTITY, SPLAT, type Swizzle } from "./src.ts";
import { getChildType, type Type, types } from "./types.ts";
import { type Constant, Variable } from "./variable.ts";

const INSTR_KINDS = ["alu", "const", "intrinsic", "deref", "phi", "tex", "undef", "jump", "call"] as const;
/** The tag of each item of a control flow list: an instruction kind, an if, a loop or the end of the list. */
export const TAGS = [...INSTR_KINDS, "if", "loop", "end"] as const;
export const BIT_SIZES = [32, 1, 8, 16, 64] as const;
export const TYPE_FLAGS = ["rowMajor", "isBlock", "packed", "isArrayed", "isShadow"] as const;
/** Swizzle codes: 0 is the identity, followed by the splats. Higher codes are `EXPLICIT_SWIZZLE` plus a length. */
export const EXPLICIT_SWIZZLE = 1 + SPLAT.length;

/** With `divergence` false, the output does not depend on whether divergence analysis has run. */
export function serializeShader(shader: Shader, { divergence = true } = {}): Uint8Array {
  return new Serializer(shader, divergence).writeShader();
}

export const RECORDS = {
  attributes: new RecordShape(NO_ATTRIBUTES),
  texAttributes: new RecordShape(new TexAttributes()),
  variable: new RecordShape(new Variable("uniform", types.void, ""), ["type", "initializer"]),
};
/** The intrinsics whose indices are the same on every thread. */
export const STANDARD_INTRINSICS: readonly IntrinsicOp[] = Object.values(intrinsics);

/** `indexOf` for short lists, where the built-in's call overhead exceeds the search time. */
function findIndex<T>(list: readonly T[], item: T): number {
  let index = 0;
  while (index < list.length && list[index] !== item) index++;
  return index;
}

class Serializer {
  private readonly out = new StreamWriter();
  private readonly typeIndices = new Map<Type, number>();
  private readonly shader: Shader;
  private readonly divergence: boolean;

  constructor(shader: Shader, divergence: boolean) {
    this.shader = shader;
    this.divergence = divergence;
  }

  writeShader(): Uint8Array {
    const { shader, out } = this;
    const signatures = shader.functions.map(({ name, params, isEntry }) => ({
      name,
      params: params.map(({ numComponents, bitSize }) => ({ numComponents, bitSize })),
      isEntry,
    }));
    out.writeString(JSON.stringify([shader.stage, shader.name, shader.nextId, shader.info, signatures]));
    out.writeBytes(shader.constantData);
    this.writeVariables(shader.variables);
    for (const impl of shader.functions) {
      this.writeVariables(impl.locals);
      out.writeUint(impl.endBlock.id);
      this.writeCfList(impl.body);
      this.writeUseOrder(impl);
    }
    return out.finish();
  }

  private writeTag(tag: (typeof TAGS)[number], flags = 0): void {
    this.out.writeUint(findIndex(TAGS, tag) | (flags << 4));
  }

  /** Writes the index of a type that was already written, or else 0 and the type's definition. */
  private writeType(type: Type): void {
    const out = this.out;
    const typeIndex = this.typeIndices.get(type);
    out.writeUint(typeIndex ?? 0);
    if (typeIndex !== undefined) return;
    out.writeString(type.kind);
    out.writeString(type.kind === "struct" ? type.name : type.base);
    out.writeString(type.dim);
    out.writeUint(type.components);
    out.writeUint(type.length);
    out.writeUint(type.stride);
    out.writeUint(TYPE_FLAGS.reduce((flags, name, bit) => flags | (Number(type[name]) << bit), 0));
    if (type.kind === "array") this.writeType(getChildType(type, 0));
    for (const field of type.fields) {
      out.writeString(field.name);
      out.writeUint(field.offset + 1);
      this.writeType(field.type);
    }
    this.typeIndices.set(type, this.typeIndices.size + 1);
  }

  private writeVariables(variables: readonly Variable[]): void {
    this.out.writeUint(variables.length);
    for (const variable of variables) {
      this.writeType(variable.type);
      this.out.writeRecord(variable, RECORDS.variable);
      this.out.writeUint(Number(variable.initializer !== null));
      if (variable.initializer !== null) this.writeConstant(variable.initializer, variable.type);
    }
  }

  private writeConstant({ values, elements }: Constant, type: Type): void {
    for (const bits of values) this.out.writeBits(bits, type.bitSize);
    for (const [index, element] of elements.entries()) this.writeConstant(element, getChildType(type, index));
  }

  private writeCfList(list: CfList): void {
    const out = this.out;
    for (let block: Block = list.first; ;) {
      out.writeUint(block.id);
      for (let instr = block.first; instr !== null; instr = instr.next) this.writeInstr(instr);
      const node = block.next;
      this.writeTag(node?.kind ?? "end");
      if (node === null) return;
      out.writeUint(node.id);
      out.writeUint(node.origin);
      if (node.kind === "if") {
        out.writeUint(node.condition.def.id);
        this.writeCfList(node.thenList);
        this.writeCfList(node.elseList);
      } else {
        out.writeString(node.unroll);
        this.writeCfList(node.body);
      }
      block = node.next;
    }
  }

  private writeInstr(instr: Instr): void {
    const out = this.out;
    const isExact = instr.kind === "alu" && instr.exact;
    this.writeTag(instr.kind, Number(isExact) | (Number(instr.divergent && this.divergence) << 1));
    out.writeUint(instr.numComponents | (findIndex(BIT_SIZES, instr.bitSize) << 5));
    out.writeUint(instr.id);
    out.writeUint(instr.origin);
    this.writeInstrFields(instr);
    const srcs = instr.srcs;
    out.writeUint(srcs.length);
    for (let i = 0; i < srcs.length; i++) {
      out.writeUint(srcs[i].def.id);
      if (instr.kind === "alu") this.writeSwizzle(srcs[i].swizzle);
      else if (instr.kind === "phi") out.writeUint(srcs[i].pred?.id ?? 0);
    }
  }

  private writeInstrFields(instr: Instr): void {
    const out = this.out;
    switch (instr.kind) {
      case "alu":
        out.writeUint(instr.op.index);
        break;
      case "const":
        for (const bits of instr.values) out.writeBits(bits, instr.bitSize);
        break;
      case "intrinsic":
        this.writeIntrinsic(instr.op);
        this.writeAttributes(instr.attrs);
        break;
      case "deref":
        out.writeString(instr.op);
        out.writeString(instr.mode);
        this.writeType(instr.type);
        out.writeUint(instr.variable?.id ?? 0);
        out.writeUint(instr.field);
        this.writeAttributes(instr.attrs);
        break;
      case "tex":
        out.writeString(instr.op);
        out.writeRecord(instr.attrs, RECORDS.texAttributes);
        break;
      case "jump":
        out.writeString(instr.op);
        break;
      case "call":
        out.writeUint(this.shader.functions.indexOf(instr.op));
        break;
    }
  }

  private writeIntrinsic(op: IntrinsicOp): void {
    const isStandard = op.index < STANDARD_INTRINSICS.length;
    this.out.writeUint(isStandard ? op.index + 1 : 0);
    // Writes the whole definition: the reading thread may not have registered an unknown or back-end intrinsic.
    if (!isStandard) this.out.writeString(JSON.stringify({ ...op, index: undefined }));
  }

  private writeAttributes(attrs: Attributes): void {
    if (attrs === NO_ATTRIBUTES) this.out.writeUint(0);
    else this.out.writeRecord(attrs, RECORDS.attributes);
  }

  private writeSwizzle(swizzle: Swizzle): void {
    if (swizzle === IDENTITY) this.out.writeUint(0);
    else if (swizzle === SPLAT[swizzle[0]]) this.out.writeUint(1 + swizzle[0]);
    else {
      this.out.writeUint(EXPLICIT_SWIZZLE + swizzle.length);
      for (const component of swizzle) this.out.writeUint(component);
    }
  }

  /** Writes the uses of each multiply used value in reverse, as (user id, source index) pairs. */
  private writeUseOrder(impl: FunctionImpl): void {
    const out = this.out;
    forEachSharedUse(impl, (use) => {
      out.writeUint(use.user.id);
      out.writeUint(use.user.kind === "if" ? 0 : findIndex(use.user.srcs, use));
    });
    out.writeUint(0);
  }
}
