/** The values that an id can have during the translation of a function. */
import type { Def, DerefInstr } from "../../ir/instr.ts";

/** A scalar, vector or deref; the elements of a matrix, array or struct; or a texture and sampler pair. */
export type Value = Def | readonly Value[];

/** A pointer that no deref can express, such as one to a system value or to a block that is split into variables. */
export class VirtualPointer {
  readonly getChild: (index: Def | number) => DerefInstr | VirtualPointer;
  readonly load: () => Value;
  readonly store: (value: Value) => void;

  constructor(getChild: VirtualPointer["getChild"], load: () => Value, store: (value: Value) => void) {
    this.getChild = getChild;
    this.load = load;
    this.store = store;
  }
}

/** The result of OpImageTexelPointer, which only atomics can use. */
export class TexelPointer {
  readonly image: DerefInstr;
  readonly coordinate: Def;
  readonly sample: Def;

  constructor(image: DerefInstr, coordinate: Def, sample: Def) {
    this.image = image;
    this.coordinate = coordinate;
    this.sample = sample;
  }
}

/** An array or a struct that stays in memory. */
export abstract class MemoryValue {
  abstract expand(): Value;
}

export type Operand = Value | MemoryValue | VirtualPointer | TexelPointer;

export function isComposite(operand: Operand): operand is readonly Value[] {
  return Array.isArray(operand);
}
