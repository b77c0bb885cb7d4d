/** Keeps a loaded array or struct in memory when it is too large for an SSA value per element. */
import type { DerefInstr } from "../../ir/instr.ts";
import { getChildType, type Type } from "../../ir/types.ts";
import type { Variable } from "../../ir/variable.ts";
import type { Context } from "./context.ts";
import { MemoryValue, type Value } from "./values.ts";

/** A value stored in a temporary, at `path`. Only the instruction that defines the value writes the temporary. */
export class LargeAggregate extends MemoryValue {
  private readonly ctx: Context;
  private readonly variable: Variable;
  private readonly load: (deref: DerefInstr) => Value;
  private readonly path: readonly number[];

  constructor(ctx: Context, variable: Variable, load: (deref: DerefInstr) => Value, path: readonly number[] = []) {
    super();
    this.ctx = ctx;
    this.variable = variable;
    this.load = load;
    this.path = path;
  }

  get type(): Type {
    return this.path.reduce((type, index) => getChildType(type, index), this.variable.type);
  }

  getElement(index: number): LargeAggregate {
    if (index >= this.type.length) this.ctx.fail(`a ${this.type.name} has no element ${index}`);
    return new LargeAggregate(this.ctx, this.variable, this.load, [...this.path, index]);
  }

  /** Loads every scalar and vector, for an instruction that needs them as SSA values. */
  expand(): Value {
    return this.load(this.buildDeref());
  }

  storeTo(destination: DerefInstr, access: number): void {
    this.copyElements(destination, this.buildDeref(), access);
  }

  private buildDeref(): DerefInstr {
    const { b } = this.ctx;
    return this.path.reduce((parent, index) => b.derefMember(parent, index), b.derefVar(this.variable));
  }

  /** After OpCopyLogical the two types have the same shape, but their structs may have different names. */
  private copyElements(to: DerefInstr, from: DerefInstr, access: number): void {
    const { ctx } = this;
    const { kind, length } = to.type;
    ctx.countWork(1);
    if (ctx.getLocalType(to.type) === ctx.getLocalType(from.type)) {
      ctx.b.copyDeref(to, from, access);
    } else if (kind !== from.type.kind || length !== from.type.length || (kind !== "array" && kind !== "struct")) {
      ctx.fail(`a ${from.type.name} cannot be stored to a ${to.type.name}`);
    } else if (kind === "array") {
      this.copyElements(ctx.b.derefArrayWildcard(to), ctx.b.derefArrayWildcard(from), access);
    } else {
      for (let i = 0; i < length; i++) this.copyElements(ctx.b.derefStruct(to, i), ctx.b.derefStruct(from, i), access);
    }
  }
}
