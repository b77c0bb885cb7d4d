import {
  countSizeComponents,
  createTexAttributes,
  type TexAttributes,
  type TexOp,
  type TexSrcType,
} from "./attributes.ts";
import { checkValue, OpBuilder } from "./builder-core.ts";
import { assertDefined, IrError } from "./errors.ts";
import { type AluInstr, type ConstInstr, createInstr, type Def, type TexInstr, type UndefInstr } from "./instr.ts";
import { type Bits, encodeFloat, encodeInt } from "./numbers.ts";
import { type AluOp, findOp, getVecOp, ops } from "./ops/index.ts";
import type { Scalar } from "./query.ts";
import { createSrcArray, isIdentitySwizzle, listComponents, SPLAT, Src, type Swizzle } from "./src.ts";
import { type BitSize, baseTypes, checkComponentCount, type NumberKind, stripArrays } from "./types.ts";

/** An ALU source with its swizzle. `Src` implements this interface. */
export interface AluSource {
  readonly def: Def;
  readonly swizzle: Swizzle;
}

/** Builder methods for constants, vectors, conversions and texture instructions. */
export class ValueBuilder extends OpBuilder {
  /** A constant from raw bits, one for each component. */
  immBits(values: readonly Bits[], bitSize: BitSize): ConstInstr {
    checkShape("A constant", values.length, bitSize);
    const constant = createInstr("const", null, values.length, bitSize);
    constant.values = values;
    return this.insert(constant);
  }

  immFloat(value: number, bitSize: 16 | 32 | 64 = 32): ConstInstr {
    return this.immBits([encodeFloat(value, bitSize)], bitSize);
  }

  immInt(value: number | bigint, bitSize: BitSize = 32): ConstInstr {
    if (typeof value === "number" && !Number.isInteger(value))
      throw new IrError(`immInt expected an integer, not ${value}`);
    return this.immBits([encodeInt(value, bitSize)], bitSize);
  }

  immBool(value: boolean): ConstInstr {
    return this.immBits([Number(value)], 1);
  }

  /** A vector of 32-bit floats. */
  immVec(...values: number[]): ConstInstr {
    const bits = values.map((value) => encodeFloat(value, 32));
    return this.immBits(bits, 32);
  }

  /** A vector of 32-bit integers. */
  immIvec(...values: number[]): ConstInstr {
    const bits = values.map((value) => encodeInt(value, 32));
    return this.immBits(bits, 32);
  }

  immZero(components = 1, bitSize: BitSize = 32): ConstInstr {
    return this.immBits(new Array<Bits>(components).fill(encodeInt(0, bitSize)), bitSize);
  }

  undef(components = 1, bitSize: BitSize = 32): UndefInstr {
    checkShape("An undef", components, bitSize);
    return this.insert(createInstr("undef", null, components, bitSize));
  }

  /** Emits an ALU instruction with explicit swizzles, without checking its arguments. */
  rawAlu(op: AluOp, sources: readonly AluSource[], components: number, bitSize: BitSize): AluInstr {
    const alu = this.insert(createInstr("alu", op, components, bitSize));
    const srcs = createSrcArray(sources.length);
    for (let i = 0; i < sources.length; i++) srcs[i] = new Src(alu, sources[i].def, sources[i].swizzle);
    alu.srcs = srcs;
    alu.exact = this.exact;
    return alu;
  }

  /** Returns the swizzled source as a value. Emits a mov unless the swizzle is the identity. */
  movAlu({ def, swizzle }: AluSource, components: number): Def {
    const isIdentity = components === def.numComponents && isIdentitySwizzle(swizzle, components);
    return isIdentity ? def : this.rawAlu(ops.mov, [{ def, swizzle }], components, def.bitSize);
  }

  /** Reorders components. `order` is a list of indices or a string such as "zyx". */
  swizzle(value: Def, order: readonly number[] | string): Def {
    checkValue(value, "swizzle", 0);
    const swizzle = typeof order === "string" ? [...order].map((letter) => "xyzw".indexOf(letter)) : order;
    checkShape("A swizzle", swizzle.length, value.bitSize);
    for (let i = 0; i < swizzle.length; i++) {
      const component = swizzle[i];
      if (component >= 0 && component < value.numComponents) continue;
      throw new IrError(`swizzle expected components below ${value.numComponents}, but got ${order}`);
    }
    return this.movAlu({ def: value, swizzle: swizzle.length === 1 ? SPLAT[swizzle[0]] : swizzle }, swizzle.length);
  }

  channel(value: Def, component: number): Def {
    return this.swizzle(value, [component]);
  }

  /** The first `components` of a vector. */
  trimVector(value: Def, components: number): Def {
    return this.swizzle(value, listComponents(components));
  }

  /** Extends a vector with undefined components. */
  padVector(value: Def, components: number): Def {
    if (components === value.numComponents) return value;
    const padding = this.undef(1, value.bitSize);
    const getScalar = (component: number): Scalar =>
      component < value.numComponents ? { def: value, component } : { def: padding, component: 0 };
    return this.vecScalars(listComponents(components).map(getScalar));
  }

  /** Gathers scalars into a vector. */
  vec(scalars: readonly Def[]): Def {
    return scalars.length === 1 ? scalars[0] : this.alu(requireVecOp(scalars.length), ...scalars);
  }

  /** Gathers components of other values into a vector. */
  vecScalars(scalars: readonly Scalar[]): Def {
    const sources = scalars.map(({ def, component }) => ({ def, swizzle: SPLAT[component] }));
    if (sources.length === 1) return this.movAlu(sources[0], 1);
    return this.rawAlu(requireVecOp(sources.length), sources, sources.length, sources[0].def.bitSize);
  }

  /** The component at an index that may be known only at run time. */
  vectorExtract(vector: Def, index: Def): Def {
    if (index.kind === "const") {
      const component = Number(index.values[0]);
      return component < vector.numComponents ? this.channel(vector, component) : this.undef(1, vector.bitSize);
    }
    let result = this.channel(vector, 0);
    for (let i = 1; i < vector.numComponents; i++) {
      result = this.bcsel(this.ieq(index, this.immInt(i, index.bitSize)), this.channel(vector, i), result);
    }
    return result;
  }

  /** A vector with one component replaced. */
  vectorInsert(vector: Def, scalar: Def, index: Def): Def {
    const lanes = listComponents(vector.numComponents);
    if (index.kind === "const") {
      const target = Number(index.values[0]);
      const inserted = { def: scalar, component: 0 };
      return this.vecScalars(lanes.map((component) => (component === target ? inserted : { def: vector, component })));
    }
    const positions = lanes.map((component) => encodeInt(component, index.bitSize));
    return this.bcsel(this.ieq(index, this.immBits(positions, index.bitSize)), scalar, vector);
  }

  /** The dot product at any width. */
  fdot(a: Def, b: Def): AluInstr {
    return this.alu(a.numComponents === 1 ? ops.fmul : getSizedOp("fdot", a.numComponents), a, b);
  }

  /** Whether any component of a boolean vector is true. */
  bany(value: Def): Def {
    if (value.numComponents === 1) return value;
    return this.alu(getSizedOp("bany_inequal", value.numComponents), value, this.immBool(false));
  }

  /** Whether every component of a boolean vector is true. */
  ball(value: Def): Def {
    if (value.numComponents === 1) return value;
    return this.alu(getSizedOp("ball_iequal", value.numComponents), value, this.immBool(true));
  }

  iaddImm(value: Def, amount: number): Def {
    return amount === 0 ? value : this.iadd(value, this.immInt(amount, value.bitSize));
  }

  imulImm(value: Def, factor: number): Def {
    return factor === 1 ? value : this.imul(value, this.immInt(factor, value.bitSize));
  }

  iandImm(value: Def, mask: number | bigint): Def {
    return this.iand(value, this.immInt(mask, value.bitSize));
  }

  faddImm(value: Def, amount: number): Def {
    return this.fadd(value, this.immFloat(amount, value.bitSize as 32));
  }

  fmulImm(value: Def, factor: number): Def {
    return this.fmul(value, this.immFloat(factor, value.bitSize as 32));
  }

  /** Converts by value, as a GLSL constructor does. */
  convert(value: Def, from: NumberKind, to: NumberKind, bitSize: BitSize = to === "bool" ? 1 : 32): Def {
    const isReinterpretation = from === to || (from !== "float" && from !== "bool" && to !== "float" && to !== "bool");
    if (isReinterpretation && bitSize === value.bitSize) return value;
    if (to === "bool" && from !== "bool") {
      return this.alu(from === "float" ? ops.fneu : ops.ine, value, this.immZero(1, value.bitSize));
    }
    const target = isReinterpretation ? from : from === "bool" && to === "uint" ? "int" : to;
    return this.alu(getSizedOp(`${from[0]}2${target[0]}`, bitSize), value);
  }

  /** Reinterprets the bits of `value` as a vector of `bitSize`-bit components. */
  bitcastVector(value: Def, bitSize: BitSize): Def {
    if (bitSize === value.bitSize) return value;
    const count = (value.numComponents * value.bitSize) / bitSize;
    if (!Number.isInteger(count) || bitSize === 1 || value.bitSize === 1) {
      throw new IrError(`bitcastVector cannot cast ${value.bitSize}x${value.numComponents} to bitSize=${bitSize}`);
    }
    const emitComponent = (_: unknown, index: number): Def => {
      const firstBit = index * bitSize;
      const first = Math.floor(firstBit / value.bitSize);
      if (bitSize < value.bitSize) {
        const shifted = this.ushr(this.channel(value, first), this.immInt(firstBit % value.bitSize));
        return this.convert(shifted, "uint", "uint", bitSize);
      }
      const pieces = Array.from({ length: bitSize / value.bitSize }, (_, piece) => {
        const widened = this.convert(this.channel(value, first + piece), "uint", "uint", bitSize);
        return this.ishl(widened, this.immInt(piece * value.bitSize));
      });
      return pieces.reduce((low, high) => this.ior(low, high));
    };
    return this.vec(Array.from({ length: count }, emitComponent));
  }

  /**
   * Emits a texture instruction, as in `b.tex("txl", { texture_deref: d, sampler_deref: d, coord, lod })`. Attributes
   * missing from `options` are derived from the texture's type.
   */
  tex(op: TexOp, sources: Partial<Record<TexSrcType, Def | null>>, options: Partial<TexAttributes> = {}): TexInstr {
    const srcTypes = (Object.keys(sources) as TexSrcType[]).filter((type) => sources[type]);
    const defs = srcTypes.map((type) => sources[type] as Def);
    for (let i = 0; i < defs.length; i++) checkValue(defs[i], op, i);

    const texture = sources.texture_deref;
    const type = texture?.kind === "deref" ? stripArrays(texture.type) : null;
    const isQuery = op === "txs" || op === "query_levels" || op === "texture_samples";
    const kind = isQuery ? "int" : op === "lod" || type === null ? "float" : baseTypes[type.base].kind;
    const attrs = createTexAttributes({
      dim: type?.dim ?? "2D",
      isArray: type?.isArrayed ?? false,
      isShadow: Boolean(sources.comparator),
      destType: op === "samples_identical" || kind === "bool" ? "bool1" : `${kind}32`,
      ...options,
      srcTypes,
    });
    const tex = createInstr("tex", op, countTexResultComponents(op, attrs), attrs.destType === "bool1" ? 1 : 32);
    tex.attrs = attrs;
    return this.insertWithSources(tex, defs);
  }
}

export function countTexResultComponents(op: TexOp, attrs: TexAttributes): number {
  if (op === "txs") return countSizeComponents(attrs.dim, attrs.isArray);
  if (op === "lod") return 2;
  if (op === "query_levels" || op === "texture_samples" || op === "samples_identical") return 1;
  return attrs.isShadow && op !== "tg4" ? 1 : 4;
}

function getSizedOp(prefix: string, size: number): AluOp {
  return findOp(`${prefix}${size}`) ?? assertDefined<AluOp>(null, `a valid size for ${prefix}, not ${size}`);
}

function requireVecOp(count: number): AluOp {
  return getVecOp(count) ?? assertDefined<AluOp>(null, `1 to 5, 8 or 16 components for a vector, not ${count}`);
}

function checkShape(caller: string, components: number, bitSize: number): void {
  checkComponentCount(caller, components);
  if (bitSize === 32 || bitSize === 1 || bitSize === 8 || bitSize === 16 || bitSize === 64) return;
  throw new IrError(`${caller} expected 1, 8, 16, 32 or 64 bits, not ${bitSize}`);
}
