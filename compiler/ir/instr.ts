import { Inspectable, paragraph, VIEW, type View } from "../view/index.ts";
import { type Attributes, NO_ATTRIBUTES, type TexAttributes, type TexOp } from "./attributes.ts";
import { type Block, DETACHED } from "./control-flow.ts";
import type { IntrinsicOp } from "./intrinsics.ts";
import type { Bits } from "./numbers.ts";
import type { AluOp } from "./ops/index.ts";
import { describeInstr } from "./print.ts";
import type { FunctionImpl } from "./shader.ts";
import { createSrcArray, type Src } from "./src.ts";
import type { BitSize, Type } from "./types.ts";
import type { Variable, VariableMode } from "./variable.ts";

/** The fields of every instruction. An instruction that defines an SSA value also represents that value. */
interface InstrBase {
  /** Unique in its shader and never reused. It is 0 until the instruction is first inserted. */
  id: number;
  /** The source line, or 0 if unknown. */
  origin: number;
  /** The index in its function, while instr_index metadata is valid. */
  index: number;
  block: Block;
  prev: Instr | null;
  next: Instr | null;
  srcs: Src[];
  /** 0 if the instruction defines no value. */
  numComponents: number;
  bitSize: BitSize;
  firstUse: Src | null;
  /** Whether the value may differ between lanes, while divergence metadata is valid. */
  divergent: boolean;
  /** Whether the instruction is outside any block. */
  readonly removed: boolean;
  /** A copy of the use list, safe to iterate during edits. Hot loops should follow `firstUse`. */
  readonly uses: Src[];
}

export interface AluInstr extends InstrBase {
  readonly kind: "alu";
  op: AluOp;
  /** Whether rewrites must preserve the result bit for bit. */
  exact: boolean;
}

export type DerefOp = "var" | "struct" | "array" | "array_wildcard" | "ptr_as_array" | "cast";

/** A path into a variable, or a typed pointer. Its sources are its parent, then any index. */
export interface DerefInstr extends InstrBase {
  readonly kind: "deref";
  op: DerefOp;
  mode: VariableMode;
  type: Type;
  /** Set only where `op` is "var". `derefVariable` follows a whole path. */
  variable: Variable | null;
  /** The member that a "struct" deref selects. */
  field: number;
  /** A cast's `ptrStride`, `alignMul` and `alignOffset`. */
  attrs: Attributes;
}

export interface IntrinsicInstr extends InstrBase {
  readonly kind: "intrinsic";
  op: IntrinsicOp;
  attrs: Attributes;
}

export interface TexInstr extends InstrBase {
  readonly kind: "tex";
  op: TexOp;
  attrs: TexAttributes;
}

export interface ConstInstr extends InstrBase {
  readonly kind: "const";
  readonly op: null;
  values: readonly Bits[];
}

export interface UndefInstr extends InstrBase {
  readonly kind: "undef";
  readonly op: null;
}

/** Each source's `pred` is its predecessor block. */
export interface PhiInstr extends InstrBase {
  readonly kind: "phi";
  readonly op: null;
}

export type JumpOp = "break" | "continue" | "return" | "halt";

export interface JumpInstr extends InstrBase {
  readonly kind: "jump";
  readonly op: JumpOp;
}

/** A call defines no value: a result is returned through a deref parameter. */
export interface CallInstr extends InstrBase {
  readonly kind: "call";
  /** The callee. */
  op: FunctionImpl;
}

export type Instr =
  AluInstr | DerefInstr | IntrinsicInstr | TexInstr | ConstInstr | UndefInstr | PhiInstr | JumpInstr | CallInstr;

/** An SSA value, which is the instruction that defines it. */
export type Def = Exclude<Instr, JumpInstr | CallInstr>;

export type InstrOfKind<Kind extends Instr["kind"]> = Extract<Instr, { kind: Kind }>;

/** Shared by all instructions without sources, so it must be replaced rather than pushed to. */
const NO_SRCS = createSrcArray(0);
const NO_VALUES: readonly Bits[] = [];

/** One class for all nine kinds: with a class per kind, every `instr.next` in a pass would be a megamorphic load. */
export class InstrNode extends Inspectable {
  kind: Instr["kind"];
  op: Instr["op"];
  next: Instr | null = null;
  srcs: Src[] = NO_SRCS;
  firstUse: Src | null = null;
  numComponents: number;
  bitSize: BitSize;
  block: Block = DETACHED;
  prev: Instr | null = null;
  id = 0;
  index = 0;
  origin = 0;
  exact = false;
  divergent = false;
  attrs: Attributes | TexAttributes = NO_ATTRIBUTES;
  values = NO_VALUES;
  mode: VariableMode | null = null;
  type: Type | null = null;
  variable: Variable | null = null;
  field = 0;

  constructor(kind: Instr["kind"], op: Instr["op"], numComponents: number, bitSize: BitSize) {
    super();
    this.kind = kind;
    this.op = op;
    this.numComponents = numComponents;
    this.bitSize = bitSize;
  }

  get removed(): boolean {
    return this.block === DETACHED;
  }

  get uses(): Src[] {
    const uses: Src[] = [];
    for (let use = this.firstUse; use !== null; use = use.nextUse) uses.push(use);
    return uses;
  }

  [VIEW](): View {
    return paragraph(describeInstr(this));
  }
}

/** Creates a detached instruction without sources or checks. Prefer the builder, which checks its arguments. */
export function createInstr<Kind extends Instr["kind"]>(
  kind: Kind,
  op: InstrOfKind<Kind>["op"],
  numComponents: number,
  bitSize: BitSize,
): InstrOfKind<Kind> {
  return new InstrNode(kind, op, numComponents, bitSize) as unknown as InstrOfKind<Kind>;
}

/** Copies `instr` without its sources, id and position. */
export function copyInstr<Kind extends Instr>(instr: Kind): Kind {
  const from = instr as unknown as InstrNode;
  const copy = new InstrNode(from.kind, from.op, from.numComponents, from.bitSize);
  copy.origin = from.origin;
  copy.exact = from.exact;
  copy.divergent = from.divergent;
  copy.attrs = from.attrs;
  copy.values = from.values;
  copy.mode = from.mode;
  copy.type = from.type;
  copy.variable = from.variable;
  copy.field = from.field;
  return copy as unknown as Kind;
}

export function isDef(instr: Instr): instr is Def {
  return instr.numComponents > 0;
}
