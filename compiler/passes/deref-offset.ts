import type { Builder } from "../ir/builder.ts";
import { constantIndex, getDerefStride } from "../ir/deref.ts";
import type { Def, DerefInstr } from "../ir/instr.ts";
import { getChildType, type Type } from "../ir/types.ts";

/** An offset, split into a constant part and a run-time part. */
export interface Offset {
  constant: number;
  dynamic: Def | null;
  /** A power of two that divides the dynamic part. */
  alignment: number;
}

/** Returns the element stride of an array deref, or the member offset of a struct deref. */
export type OffsetLayout = (step: DerefInstr, parent: Type) => number;

export const byteLayout: OffsetLayout = (step, parent) =>
  step.op === "struct" ? parent.fields[step.field].offset : getDerefStride(step);

/** Creates a tightly packed layout in which `getSize` gives the size of each type. */
export function createPackedLayout(getSize: (type: Type) => number): OffsetLayout {
  return (step, parent) => {
    if (step.op !== "struct") return getSize(getChildType(parent, 0));
    return parent.fields.slice(0, step.field).reduce((sum, field) => sum + getSize(field.type), 0);
  };
}

/** Emits the sum of the offsets of `path[startDepth]` to `path[endDepth - 1]`. */
export function emitPathOffset(
  b: Builder,
  path: readonly DerefInstr[],
  startDepth: number,
  layout: OffsetLayout,
  endDepth = path.length,
): Offset {
  const offset: Offset = { constant: 0, dynamic: null, alignment: 1 << 30 };
  for (let depth = startDepth; depth < endDepth; depth++) {
    const step = path[depth];
    if (step.op === "cast") continue;
    const stride = layout(step, path[depth - 1].type);
    const index = step.op === "struct" ? 1 : constantIndex(step);
    if (index !== null) {
      offset.constant = (offset.constant + Math.imul(index, stride)) | 0;
    } else if (stride !== 0) {
      const term = b.imulImm(b.convert(step.srcs[1].def, "int", "int"), stride);
      offset.dynamic = offset.dynamic === null ? term : b.iadd(offset.dynamic, term);
      offset.alignment = Math.min(offset.alignment, stride & -stride);
    }
  }
  return offset;
}

/** Emits `constant + dynamic + extraOffset` as one value. */
export function emitOffset(b: Builder, { constant, dynamic }: Offset, extraOffset = 0): Def {
  return dynamic === null ? b.immInt(constant + extraOffset) : b.iaddImm(dynamic, constant + extraOffset);
}
