/** The variables of a random shader, with their loads, stores, copies, casts and memcpys. */
import type { Builder } from "../../compiler/ir/builder.ts";
import type { Def, DerefInstr } from "../../compiler/ir/instr.ts";
import { computeLayout, getExplicitSize } from "../../compiler/ir/layout.ts";
import { encode } from "../../compiler/ir/numbers.ts";
import { baseTypes, getChildType, isScalarOrVector, type Type, types } from "../../compiler/ir/types.ts";
import type { Constant, Variable } from "../../compiler/ir/variable.ts";
import type { Choices } from "./choices.ts";
import type { Values } from "./nir-values.ts";

const ORDINARY_LEAVES = [types.int, types.ivec2, types.vec4, types.ivec3, types.bool];
/** Each type fills whole words, since the interpreter tracks undefined values per word. */
const UNUSUAL_LEAVES = [types.double, types.vec8, types.vec16, types.vector("int16", 2)];
const PADDED = computeLayout(
  types.struct("Padded", [
    { name: "tag", type: types.int },
    { name: "data", type: types.ivec4 },
  ]),
  "std430",
).type;
const PACKED = types.array(types.int, 4, 4);

export class Memory {
  /** Variables of one type, so that corresponding parts can be copied between them. */
  private readonly variables: Variable[] = [];
  private readonly raw: Variable[] = [];
  private readonly table: Variable | null;
  /** The number of trailing elements of every array and vector that are never used. */
  private readonly unusedCount: number;
  private readonly b: Builder;
  private readonly c: Choices;
  private readonly values: Values;
  private readonly unusual: boolean;

  constructor(b: Builder, c: Choices, values: Values, unusual: boolean) {
    this.b = b;
    this.c = c;
    this.values = values;
    this.unusual = unusual;
    this.unusedCount = c.nextInt(2);
    const type = this.pickType(2);
    for (let count = c.nextInt(3); count > 0; count--) {
      const variable = b.variable(c.oneIn(4) ? "shader_temp" : "function_temp", type, `t${count}`);
      if (c.oneIn(3)) variable.initializer = createConstant(type, count);
      else this.fill(b.derefVar(variable), (leaf) => b.immBits(createConstant(leaf, count).values, leaf.bitSize));
      this.variables.push(variable);
    }
    if (this.variables.length > 0 && !unusual && c.oneIn(3)) this.variables.push(b.uniform(type, "given"));

    this.table = c.oneIn(5) ? b.local(types.array(c.pick(ORDINARY_LEAVES), 9), "table") : null;
    let seed = 0;
    if (this.table)
      this.fill(b.derefVar(this.table), (leaf) => b.immBits(createConstant(leaf, seed++).values, leaf.bitSize));

    for (let count = unusual && c.oneIn(3) ? 3 : 0; count > 0; count--) {
      const rawType = c.pick([types.ivec4, PACKED, PADDED, types.vector("int64", 2)]);
      this.raw.push(b.local(rawType, `raw${count}`, { initializer: createConstant(rawType, count * 10) }));
    }
  }

  /** Emits one access, if there are variables. `counter` is the innermost loop's counter, if known to be small. */
  emitAccess(counter: Def | null): void {
    const { b, c, variables, table, raw } = this;
    const actions: (() => void)[] = [];
    if (variables.length > 0) {
      const temporaries = variables.filter(({ mode }) => mode !== "uniform");
      actions.push(
        () => this.load(this.derefLeaf(b.derefVar(c.pick(variables)), counter)),
        () => this.store(this.derefLeaf(b.derefVar(c.pick(temporaries)), counter)),
        () => this.storeThenLoad(this.derefLeaf(b.derefVar(c.pick(temporaries)), counter)),
        () => this.copy(b.derefVar(c.pick(temporaries)), b.derefVar(c.pick(variables))),
      );
    }
    if (table !== null) actions.push(() => this.load(this.derefLeaf(b.derefVar(table), counter)));
    if (raw.length > 0)
      actions.push(
        () => this.memcpy(),
        () => this.load(this.derefLeaf(this.buildRawPointer(), null)),
      );
    if (actions.length > 0) c.run(...actions);
  }

  private pickType(depth: number): Type {
    const { c } = this;
    const leaf = () => c.pick(this.unusual && c.oneIn(3) ? UNUSUAL_LEAVES : ORDINARY_LEAVES);
    if (depth === 0) return leaf();
    const inner = () => (c.oneIn(2) ? this.pickType(depth - 1) : leaf());
    return c.run(
      () => types.array(inner(), 2 + c.nextInt(3)),
      () =>
        types.struct(
          `S${depth}_${c.nextInt(1000)}`,
          ["a", "b"].map((name) => ({ name, type: inner() })),
        ),
      () => c.pick([types.mat2, types.mat3]),
    );
  }

  private getUsedLength(type: Type): number {
    return type.kind === "struct" ? type.length : Math.max(1, type.length - this.unusedCount);
  }

  private fill(deref: DerefInstr, value: (leaf: Type) => Def): void {
    if (isScalarOrVector(deref.type)) this.b.storeDeref(deref, value(deref.type));
    else for (let i = 0; i < this.getUsedLength(deref.type); i++) this.fill(this.b.derefMember(deref, i), value);
  }

  private derefChild(deref: DerefInstr, counter: Def | null): DerefInstr {
    const { b, c } = this;
    const length = this.getUsedLength(deref.type);
    if (deref.type.kind === "struct" || !c.oneIn(3)) return b.derefMember(deref, c.nextInt(length));
    // A counter may run out of bounds. The result is then undefined, and the IR must still stay valid.
    return b.derefArray(deref, counter !== null && c.oneIn(2) ? counter : this.values.emitIndex(length));
  }

  private derefLeaf(root: DerefInstr, counter: Def | null): DerefInstr {
    let deref = root;
    while (!isScalarOrVector(deref.type)) deref = this.derefChild(deref, counter);
    return deref.type.kind === "vector" && this.c.oneIn(10) ? this.derefChild(deref, null) : deref;
  }

  private load(deref: DerefInstr): void {
    const { b } = this;
    const scalar = b.channel(b.loadDeref(deref), this.c.nextInt(this.getUsedLength(deref.type)));
    // Zero is false, and uniform floats are arbitrary, so a float is observed through a comparison.
    const kind = baseTypes[deref.type.base].kind;
    const isFloat = kind === "float";
    const value = isFloat ? b.flt(scalar, b.immFloat(this.c.nextInt(16), deref.type.bitSize as 32 | 64)) : scalar;
    this.values.observe(b.convert(value, isFloat ? "bool" : kind, "int", 32));
  }

  private store(deref: DerefInstr): void {
    const { b, c } = this;
    const { base, bitSize, components } = deref.type;
    const integers = b.iadd(b.iandImm(this.values.emitInteger(1), 15), b.immIvec(...Array(components).keys()));
    const mask = c.oneIn(3) ? 1 + c.nextInt((1 << Math.min(components, 4)) - 1) : 0xffff;
    b.storeDeref(deref, b.convert(integers, "int", baseTypes[base].kind, bitSize), mask);
  }

  private storeThenLoad(deref: DerefInstr): void {
    this.c.run(
      () => this.store(deref),
      () => this.b.storeDeref(deref, this.b.loadDeref(deref)),
    );
    if (this.c.oneIn(2)) this.emitAccess(null);
    this.c.run(
      () => this.load(deref),
      () => this.store(deref),
    );
  }

  private copy(to: DerefInstr, from: DerefInstr): void {
    const { b, c } = this;
    if (isScalarOrVector(to.type) || c.oneIn(3)) b.copyDeref(to, from);
    else if (to.type.kind === "struct") {
      const field = c.nextInt(2);
      this.copy(b.derefStruct(to, field), b.derefStruct(from, field));
    } else if (c.oneIn(2)) this.copy(b.derefArrayWildcard(to), b.derefArrayWildcard(from));
    else this.copy(this.derefChild(to, null), this.derefChild(from, null));
  }

  private buildRawPointer(): DerefInstr {
    const { b, c } = this;
    const whole = b.derefVar(c.pick(this.raw));
    const start = whole.type === PADDED ? b.derefStruct(whole, "data") : whole;
    const words = () => b.derefCast(start, "function_temp", types.int, { ptrStride: 4 });
    return c.run(
      () => whole,
      () => b.derefCast(whole, "function_temp", whole.type),
      () => b.derefPtrAsArray(words(), c.nextInt(4)),
      () => b.derefPtrAsArray(b.derefPtrAsArray(words(), c.nextInt(2)), this.values.emitIndex(3)),
    );
  }

  private memcpy(): void {
    const { b, c, raw } = this;
    const [to, from] = [c.pick(raw), c.pick(raw)];
    const isWhole = to.type === from.type;
    const buildPointer = (variable: Variable): DerefInstr => {
      const whole = b.derefVar(variable);
      const deref = variable.type === PADDED && !isWhole ? b.derefStruct(whole, "data") : whole;
      return c.oneIn(2)
        ? b.derefCast(deref, "function_temp", c.pick([types.uint8, types.int]), { alignMul: c.pick([0, 0, 4]) })
        : deref;
    };
    const size = c.run<Def>(
      () => b.immInt(isWhole ? getExplicitSize(to.type) : 16),
      () => b.immInt(c.pick([16, 0, 4, 7, 12])),
      () => this.values.emitIndex(9),
    );
    const destination = buildPointer(to);
    b.memcpyDeref(destination, to === from ? destination : buildPointer(from), size);
  }
}

function createConstant(type: Type, seed: number): Constant {
  const length = type.length;
  if (!isScalarOrVector(type)) {
    return {
      values: [],
      elements: Array.from({ length }, (_, i) => createConstant(getChildType(type, i), seed + 2 * i + 1)),
    };
  }
  const { kind } = baseTypes[type.base];
  const getNumber = (i: number) => (kind === "bool" ? (seed + i) % 2 : (seed + i) % 16);
  return { values: Array.from({ length }, (_, i) => encode(kind, getNumber(i), type.bitSize)), elements: [] };
}
