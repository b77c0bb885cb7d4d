import { hint, Inspectable, VIEW, type View } from "../view/index.ts";
import { type Attributes, attributes, NO_ATTRIBUTES } from "./attributes.ts";
import type { Block } from "./control-flow.ts";
import { afterBlock, afterInstr, beforeBlock, type Cursor, getCursorBlock, getCursorPrev } from "./cursor.ts";
import { formatShape, insertInstrAfter, setSources } from "./edit.ts";
import { IrError } from "./errors.ts";
import { type AluInstr, createInstr, type Def, type Instr, InstrNode, type IntrinsicInstr } from "./instr.ts";
import { ANY, DATA, type IntrinsicOp, type IntrinsicRows, intrinsics } from "./intrinsics.ts";
import { type AluOp, type AluOpRows, allOps } from "./ops/index.ts";
import type { FunctionImpl, Shader } from "./shader.ts";
import { createSrcArray, IDENTITY, SPLAT, Src } from "./src.ts";
import { type BitSize, checkComponentCount } from "./types.ts";

/** An intrinsic's indices, and the size of its result if the sources do not determine it. */
export type IntrinsicOptions = Partial<Attributes> & { readonly components?: number; readonly bits?: BitSize };

/** The builder's cursor, and checked construction of ALU instructions and intrinsics. */
class BuilderCore extends Inspectable {
  /** Whether new ALU instructions are marked exact. */
  exact = false;
  /** The source line assigned to new instructions. */
  origin = 0;
  private block: Block;
  private prev: Instr | null;
  private beforeAnchor: Instr | null = null;
  readonly impl: FunctionImpl;

  /** Starts at the end of the function. */
  constructor(impl: FunctionImpl) {
    super();
    this.impl = impl;
    this.block = impl.body.last;
    this.prev = this.block.last;
  }

  get shader(): Shader {
    return this.impl.shader;
  }

  /** The insertion point of the next instruction. */
  get cursor(): Cursor {
    this.updatePosition();
    if (this.prev === null) return this.block.first === null ? afterBlock(this.block) : beforeBlock(this.block);
    return afterInstr(this.prev);
  }

  set cursor(cursor: Cursor) {
    this.block = getCursorBlock(cursor);
    this.prev = getCursorPrev(cursor);
    this.beforeAnchor = cursor.where === "before" ? cursor.instr : null;
  }

  /** Moves the cursor before `instr`, and copies its origin and exact flag for the replacement code. */
  at(instr: Instr): this {
    this.block = instr.block;
    this.prev = instr.prev;
    this.beforeAnchor = instr;
    this.origin = instr.origin;
    this.exact = instr.kind === "alu" && instr.exact;
    return this;
  }

  /** Whether the cursor follows a jump, where no instruction can be inserted. */
  get isAfterJump(): boolean {
    this.updatePosition();
    return this.prev?.kind === "jump";
  }

  /** Recomputes the position, since adjacent instructions may have been removed or moved to another block. */
  private updatePosition(): void {
    const anchor = this.beforeAnchor;
    if (anchor !== null && !anchor.removed) {
      this.block = anchor.block;
      this.prev = anchor.prev;
      return;
    }
    while (this.prev?.removed) this.prev = this.prev.prev;
    if (this.prev !== null) this.block = this.prev.block;
  }

  /** Inserts `instr` at the cursor and advances the cursor. */
  insert<Kind extends Instr>(instr: Kind): Kind {
    this.updatePosition();
    if (instr.origin === 0) instr.origin = this.origin;
    insertInstrAfter(this.block, this.prev, instr);
    this.prev = instr;
    return instr;
  }

  /** Emits any ALU op. For a per-component op, scalar sources are replicated to the width of the others. */
  alu(op: AluOp, ...sources: Def[]): AluInstr {
    const inputs = op.inputs;
    checkSourceCount(op.name, inputs.length, sources);
    let bitSize: BitSize | 0 = 0;
    let components = 1;
    for (let i = 0; i < inputs.length; i++) {
      const source = sources[i];
      checkValue(source, op.name, i);
      const expected = inputs[i].bitSize || bitSize;
      if (expected !== 0 && expected !== source.bitSize) throw createSourceError(op.name, i, `${expected}-bit`, source);
      if (inputs[i].bitSize === 0) bitSize = source.bitSize;
      if (inputs[i].kind === "float" && source.bitSize < 16)
        throw createSourceError(op.name, i, "a 16, 32 or 64-bit float", source);
      if (source.numComponents > components) components = source.numComponents;
    }

    const alu = createInstr("alu", op, op.output.components || components, op.output.bitSize || bitSize || 32);
    const srcs = createSrcArray(inputs.length);
    for (let i = 0; i < inputs.length; i++) {
      const expected = inputs[i].components || components;
      const actual = sources[i].numComponents;
      if (actual !== expected && actual !== 1)
        throw createSourceError(op.name, i, `${expected} components wide`, sources[i]);
    }
    if (this.isAfterJump) throw new IrError("Nothing can follow a jump in its block");
    for (let i = 0; i < inputs.length; i++) {
      srcs[i] = new Src(alu, sources[i], sources[i].numComponents === 1 ? SPLAT[0] : IDENTITY);
    }
    alu.srcs = srcs;
    alu.exact = this.exact;
    return this.insert(alu);
  }

  /** Emits any intrinsic. The result has the size of the data source, unless `op` or `options` specify one. */
  intrinsic(op: IntrinsicOp, sources: readonly Def[] = [], options?: IntrinsicOptions): IntrinsicInstr {
    checkSourceCount(op.name, op.srcs.length, sources);
    let data: Def | null = null;
    for (let i = 0; i < sources.length; i++) {
      checkValue(sources[i], op.name, i);
      const expected = op.srcs[i];
      if (expected === DATA) data ??= sources[i];
      else if (expected !== ANY && sources[i].numComponents !== expected) {
        throw createSourceError(op.name, i, `${expected} component${expected === 1 ? "" : "s"} wide`, sources[i]);
      }
    }

    const { components = data?.numComponents ?? 1, bits, ...indices } = options ?? {};
    checkComponentCount(op.name, components);
    const last = sources.at(-1);
    const bitSize = bits ?? (op.bitSize || (data ?? (op.attrs.includes("atomicOp") ? last : null))?.bitSize || 32);
    const fullMask = data !== null && op.attrs.includes("writeMask") ? (1 << data.numComponents) - 1 : 0;
    const attrs = options || fullMask ? attributes({ writeMask: fullMask, ...indices }) : NO_ATTRIBUTES;
    return this.rawIntrinsic(op, sources, op.dest === null ? 0 : op.dest || components, bitSize, attrs);
  }

  /** Emits an intrinsic without checking its arguments. */
  rawIntrinsic(
    op: IntrinsicOp,
    sources: readonly Def[],
    components: number,
    bitSize: BitSize,
    attrs: Attributes,
  ): IntrinsicInstr {
    const instr = createInstr("intrinsic", op, components, bitSize);
    instr.attrs = attrs;
    return this.insertWithSources(instr, sources);
  }

  /** Inserts `instr` and sets its sources. */
  insertWithSources<Kind extends Instr>(instr: Kind, sources: readonly Def[]): Kind {
    this.insert(instr);
    if (sources.length > 0) setSources(instr, sources);
    return instr;
  }

  [VIEW](): View {
    return hint(`a builder in ${this.impl.name} of the ${this.impl.shader.stage} shader`);
  }
}

/** Throws unless `value` is an SSA value that is still in its shader. */
export function checkValue(value: Def, opName: string, index: number): void {
  if (!((value as unknown) instanceof InstrNode)) {
    const hint = typeof value === "number" ? ` (try b.immFloat(${value}) or b.immInt(${value}))` : "";
    throw new IrError(
      `${opName} expected source ${index} to be an SSA value, but got ${describeNonValue(value)}${hint}`,
    );
  }
  if (value.numComponents === 0) throw new IrError(`Source ${index} of ${opName} defines no value`);
  if (value.removed) throw new IrError(`Source ${index} of ${opName} is an instruction that has been removed`);
}

function checkSourceCount(caller: string, count: number, sources: readonly Def[]): void {
  if (sources.length !== count) throw new IrError(`${caller} expected ${count} sources, but got ${sources.length}`);
}

function describeNonValue(value: unknown): string {
  if (typeof value !== "object" || value === null) return String(value);
  return "kind" in value && value.kind === "variable" ? "a variable (try b.loadVar)" : "another kind of object";
}

export function createSourceError(caller: string, index: number, expected: string, actual: Def): IrError {
  return new IrError(`${caller} expected source ${index} to be ${expected}, but it is ${formatShape(actual)}`);
}

type CamelCase<Name> = Name extends `${infer Head}_${infer Rest}` ? `${Head}${Capitalize<CamelCase<Rest>>}` : Name;
type Values<Tuple> = Extract<{ -readonly [Index in keyof Tuple]: Def }, unknown[]>;

type AluMethods = {
  [Name in keyof AluOpRows as CamelCase<Name>]: (...sources: Values<AluOpRows[Name]["inputs"]>) => AluInstr;
};

/** Intrinsics with explicit builder methods, because their result sizes and checks depend on a type. */
type ExplicitMethods =
  "load_deref" | "store_deref" | "copy_deref" | "load_param" | "decl_reg" | "load_reg" | "store_reg";

type IntrinsicMethods = {
  [Name in Exclude<keyof IntrinsicRows, ExplicitMethods> as CamelCase<Name>]: (
    ...args: [...Values<IntrinsicRows[Name]["srcs"]>, options?: IntrinsicOptions]
  ) => IntrinsicInstr;
};

export function toCamelCase(name: string): string {
  return name.replace(/_(.)/g, (_, letter: string) => letter.toUpperCase());
}

function createOpMethods(): object {
  const methods: Record<string, unknown> = {};
  for (const op of allOps) {
    methods[toCamelCase(op.name)] = function (this: BuilderCore, ...sources: Def[]): AluInstr {
      return this.alu(op, ...sources);
    };
  }
  for (const op of Object.values(intrinsics)) {
    methods[toCamelCase(op.name)] = function (this: BuilderCore, ...args: unknown[]): IntrinsicInstr {
      const last = args.at(-1);
      const hasOptions = args.length > op.srcs.length && !(last instanceof InstrNode);
      const sources = (hasOptions ? args.slice(0, -1) : args) as Def[];
      return this.intrinsic(op, sources, hasOptions ? (last as IntrinsicOptions) : undefined);
    };
  }
  return methods;
}

class WithOpMethods extends BuilderCore {}
Object.assign(WithOpMethods.prototype, createOpMethods());

/** A builder with one method for each ALU op and intrinsic. */
export const OpBuilder = WithOpMethods as new (impl: FunctionImpl) => BuilderCore & AluMethods & IntrinsicMethods;
