import { Attributes, NO_ATTRIBUTES, TexAttributes } from "./attributes.ts";
import { appendNode } from "./clone.ts";
import { type Block, type CfList, If, Loop } from "./control-flow.ts";
import { addPhiSource, linkInstr } from "./edit.ts";
import { type Def, type Instr, InstrNode, type PhiInstr } from "./instr.ts";
import { defineIntrinsic, type IntrinsicOp } from "./intrinsics.ts";
import { allOps } from "./ops/index.ts";
import { BIT_SIZES, EXPLICIT_SWIZZLE, RECORDS, STANDARD_INTRINSICS, TAGS, TYPE_FLAGS } from "./serialize.ts";
import { StreamReader } from "./serialize-stream.ts";
import { type FunctionImpl, Shader } from "./shader.ts";
import { createSrcArray, IDENTITY, SPLAT, Src, type Swizzle } from "./src.ts";
import type { BaseType, SamplerDim, StructField, Type, TypeKind } from "./types.ts";
import { getChildType, isScalarOrVector, types } from "./types.ts";
import { type Constant, Variable, type VariableMode } from "./variable.ts";

/** The inverse of `serializeShader`. */
export function deserializeShader(bytes: Uint8Array): Shader {
  return new Deserializer(new StreamReader(bytes)).readShader();
}

class Deserializer {
  private readonly shader: Shader;
  private readonly nextId: number;
  private readonly byId: (Instr | Block | If | Variable)[];
  private readonly types: Type[] = [types.void];
  /** Resolved after the function is read, because a phi may refer to later values and blocks. */
  private phiSources: [phi: PhiInstr, def: number, pred: number][] = [];
  private readonly input: StreamReader;

  constructor(input: StreamReader) {
    this.input = input;
    const [stage, name, nextId, info, signatures] = JSON.parse(input.readString());
    this.shader = new Shader(stage, name);
    this.shader.info = info;
    this.nextId = nextId;
    this.byId = new Array(nextId);
    for (const signature of signatures) this.shader.addFunction(signature.name, signature);
  }

  readShader(): Shader {
    const { shader, input, byId } = this;
    shader.constantData = input.readBytes();
    shader.variables = this.readVariables();
    for (const impl of shader.functions) {
      impl.locals = this.readVariables();
      impl.endBlock.id = input.readUint();
      this.phiSources = [];
      this.readCfList(impl.body, impl);
      for (const [phi, def, pred] of this.phiSources) addPhiSource(phi, byId[pred] as Block, byId[def] as Def);
      this.restoreUseOrder();
    }
    shader.nextId = this.nextId;
    return shader;
  }

  private readType(): Type {
    const typeIndex = this.input.readUint();
    if (typeIndex > 0) return this.types[typeIndex];
    const type = this.readTypeDefinition();
    this.types.push(type);
    return type;
  }

  private readTypeDefinition(): Type {
    const input = this.input;
    const kind = input.readString() as TypeKind;
    const name = input.readString();
    const base = name as BaseType;
    const dim = input.readString() as SamplerDim;
    const components = input.readUint();
    const length = input.readUint();
    const stride = input.readUint();
    const flags = input.readUint();
    const [rowMajor, isBlock, packed, isArrayed, isShadow] = TYPE_FLAGS.map((_, bit) => (flags & (1 << bit)) !== 0);
    switch (kind) {
      case "scalar":
      case "vector":
        return types.vector(base, components, stride);
      case "matrix":
        return types.matrix(base, length, components, stride, rowMajor);
      case "array":
        return types.array(this.readType(), length, stride);
      case "struct": {
        const readField = (): StructField => ({
          name: input.readString(),
          offset: input.readUint() - 1,
          type: this.readType(),
        });
        return types.struct(name, Array.from({ length }, readField), { isBlock, packed });
      }
      case "void":
        return types.void;
      case "bare_sampler":
        return types.sampler;
      case "atomic_uint":
        return types.atomicUint;
      default:
        return types.opaque(kind, dim, { base, isArrayed, isShadow });
    }
  }

  private readVariables(): Variable[] {
    const input = this.input;
    return Array.from({ length: input.readUint() }, () => {
      const variable = input.readRecord(new Variable("uniform", this.readType(), ""), RECORDS.variable);
      if (input.readUint() !== 0) variable.initializer = this.readConstant(variable.type);
      this.byId[variable.id] = variable;
      return variable;
    });
  }

  private readConstant(type: Type): Constant {
    const length = type.length;
    if (isScalarOrVector(type))
      return { values: Array.from({ length }, () => this.input.readBits(type.bitSize)), elements: [] };
    return { values: [], elements: Array.from({ length }, (_, index) => this.readConstant(getChildType(type, index))) };
  }

  private readCfList(list: CfList, impl: FunctionImpl): void {
    const { input, byId } = this;
    for (;;) {
      const block = list.last;
      block.id = input.readUint();
      byId[block.id] = block;
      let tag: (typeof TAGS)[number];
      for (;;) {
        const header = input.readUint();
        tag = TAGS[header & 15];
        if (tag === "end") return;
        if (tag === "if" || tag === "loop") break;
        linkInstr(block, block.last, this.readInstr(tag, header >> 4));
      }

      const id = input.readUint();
      const origin = input.readUint();
      const node = tag === "if" ? new If(impl, byId[input.readUint()] as Def) : new Loop(impl);
      node.id = id;
      node.origin = origin;
      appendNode(list, node, impl.createBlock());
      if (node.kind === "if") {
        byId[id] = node;
        this.readCfList(node.thenList, impl);
        this.readCfList(node.elseList, impl);
      } else {
        node.unroll = input.readString() as Loop["unroll"];
        this.readCfList(node.body, impl);
      }
    }
  }

  private readInstr(kind: Instr["kind"], flags: number): Instr {
    const { input, byId } = this;
    const shape = input.readUint();
    const node = new InstrNode(kind, null, shape & 31, BIT_SIZES[shape >> 5]);
    const instr = node as unknown as Instr;
    node.exact = (flags & 1) !== 0;
    node.divergent = (flags & 2) !== 0;
    node.id = input.readUint();
    node.origin = input.readUint();
    byId[node.id] = instr;
    this.readInstrFields(node);

    const count = input.readUint();
    if (instr.kind === "phi") {
      for (let i = 0; i < count; i++) this.phiSources.push([instr, input.readUint(), input.readUint()]);
    } else if (count > 0) {
      node.srcs = createSrcArray(count);
      for (let i = 0; i < count; i++) {
        node.srcs[i] = new Src(instr, byId[input.readUint()] as Def, kind === "alu" ? this.readSwizzle() : IDENTITY);
      }
    }
    return instr;
  }

  private readInstrFields(node: InstrNode): void {
    const input = this.input;
    switch (node.kind) {
      case "alu":
        node.op = allOps[input.readUint()];
        break;
      case "const": {
        const values = [input.readBits(node.bitSize)];
        for (let i = 1; i < node.numComponents; i++) values.push(input.readBits(node.bitSize));
        node.values = values;
        break;
      }
      case "intrinsic":
        node.op = this.readIntrinsic();
        node.attrs = this.readAttributes();
        break;
      case "deref":
        node.op = input.readString() as Instr["op"];
        node.mode = input.readString() as VariableMode;
        node.type = this.readType();
        node.variable = (this.byId[input.readUint()] as Variable | undefined) ?? null;
        node.field = input.readUint();
        node.attrs = this.readAttributes();
        break;
      case "tex":
        node.op = input.readString() as Instr["op"];
        node.attrs = input.readRecord(new TexAttributes(), RECORDS.texAttributes);
        break;
      case "jump":
        node.op = input.readString() as Instr["op"];
        break;
      case "call":
        node.op = this.shader.functions[input.readUint()];
        break;
    }
  }

  private readIntrinsic(): IntrinsicOp {
    const opCode = this.input.readUint();
    if (opCode > 0) return STANDARD_INTRINSICS[opCode - 1];
    const row: IntrinsicOp = JSON.parse(this.input.readString());
    return defineIntrinsic(row.name, row, row.unknown);
  }

  private readAttributes(): Attributes {
    return this.input.skipDefaultRecord() ? NO_ATTRIBUTES : this.input.readRecord(new Attributes(), RECORDS.attributes);
  }

  private readSwizzle(): Swizzle {
    const code = this.input.readUint();
    if (code < EXPLICIT_SWIZZLE) return code === 0 ? IDENTITY : SPLAT[code - 1];
    const swizzle: number[] = [];
    for (let remaining = code - EXPLICIT_SWIZZLE; remaining > 0; remaining--) swizzle.push(this.input.readUint());
    return swizzle;
  }

  private restoreUseOrder(): void {
    for (let id = this.input.readUint(); id !== 0; id = this.input.readUint()) {
      const user = this.byId[id] as Instr | If;
      const srcIndex = this.input.readUint();
      const use = user.kind === "if" ? user.condition : user.srcs[srcIndex];
      use.unlink();
      use.link();
    }
  }
}
