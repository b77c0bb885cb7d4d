/**
 * Before SPIR-V 1.4 there is no OpCopyLogical, so glslang copies between types of different layouts element by element:
 *
 *     %e = OpCompositeExtract %value 0
 *     %p = OpAccessChain %pointer 0       =>      one copy of %value to %pointer
 *     OpStore %p %e
 *     ...
 */
import { getChildType, isScalarOrVector, type Type } from "../../ir/types.ts";
import type { Inst } from "./binary.ts";
import type { Context } from "./context.ts";
import { getPointerAccess, storeOperand } from "./instructions/memory.ts";
import { LargeAggregate } from "./large-aggregate.ts";
import type { SpirvFunction } from "./module.ts";

export class ElementCopyMatcher {
  private useCounts: Map<number, number> | undefined;
  private readonly ctx: Context;
  private readonly source: SpirvFunction;

  constructor(ctx: Context, source: SpirvFunction) {
    this.ctx = ctx;
    this.source = source;
  }

  /** Translates a large aggregate's copy that begins at `start`. Returns the index after it, or null for no match. */
  translateCopy(insts: readonly Inst[], start: number): number | null {
    const { ctx } = this;
    const extract = insts[start];
    if (extract.op !== "CompositeExtract" || insts[start + 1]?.op !== "AccessChain") return null;
    const value = ctx.results.get(extract.getWord(0));
    if (!(value instanceof LargeAggregate)) return null;
    const pointerId = insts[start + 1].getWord(0);
    const end = this.matchCopy(insts, start, value.type, extract.getWord(0), pointerId);
    if (end === null) return null;
    ctx.inst = insts[start + 1];
    const pointer = ctx.getPointer(pointerId);
    if (ctx.getPointeeType(ctx.getValueType(pointerId)).length !== value.type.length) return null;
    storeOperand(ctx, pointer, value, getPointerAccess(ctx, pointerId, pointer));
    return end;
  }

  /** The intermediate results are never defined, so they must have no uses outside the copy. */
  private matchCopy(insts: readonly Inst[], start: number, type: Type, value: number, pointer: number): number | null {
    let next: number | null = start;
    for (let index = 0; index < type.length && next !== null; index++) {
      const [extract, chain, store]: (Inst | undefined)[] = insts.slice(next, next + 3);
      if (!hasOperands(extract, "CompositeExtract", value, index)) return null;
      if (chain?.op !== "AccessChain" || chain.operandCount !== 2 || chain.getWord(0) !== pointer) return null;
      if (this.ctx.constants.get(chain.getWord(1))?.values[0] !== index) return null;

      const elementType = getChildType(type, index);
      const isStored = hasOperands(store, "Store", chain.result, extract.result);
      if (!isStored && isScalarOrVector(elementType)) return null;
      const expectedUses = isStored ? 1 : elementType.length;
      if (this.countUses(extract.result) !== expectedUses || this.countUses(chain.result) !== expectedUses) return null;
      next = isStored ? next + 3 : this.matchCopy(insts, next + 2, elementType, extract.result, chain.result);
    }
    return next;
  }

  /** An upper bound, as literals are counted too. Extract indices are excluded, because they often equal ids. */
  private countUses(id: number): number {
    if (this.useCounts === undefined) {
      const counts = new Map<number, number>();
      for (const inst of this.source.blocks.flatMap(({ insts, terminator }) => [...insts, terminator])) {
        const wordCount = inst.op === "CompositeExtract" ? 1 : inst.operandCount;
        for (let i = 0; i < wordCount; i++) counts.set(inst.getWord(i), (counts.get(inst.getWord(i)) ?? 0) + 1);
      }
      this.useCounts = counts;
    }
    return this.useCounts.get(id) ?? 0;
  }
}

function hasOperands(inst: Inst | undefined, op: Inst["op"], first: number, second: number): inst is Inst {
  return inst?.op === op && inst.operandCount === 2 && inst.getWord(0) === first && inst.getWord(1) === second;
}
