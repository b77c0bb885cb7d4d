import { Inspectable, paragraph, VIEW, type View } from "../view/index.ts";
import type { Block, If } from "./control-flow.ts";
import type { Def, Instr } from "./instr.ts";
import { describeInstr } from "./print.ts";

/** The source component that each ALU component reads. Immutable, and often longer than the instruction's width. */
export type Swizzle = readonly number[];

export const IDENTITY: Swizzle = [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15];

/** `SPLAT[c]` replicates component `c`. */
export const SPLAT: readonly Swizzle[] = IDENTITY.map((component) => [...IDENTITY].fill(component));

/** The indices 0 to `count - 1`. `Array.from({ length })` is ten times slower. */
export function listComponents(count: number): number[] {
  return IDENTITY.slice(0, count);
}

/** The swizzle equivalent to applying `inner` and then `outer`, for `width` components. */
export function composeSwizzles(inner: Swizzle, outer: Swizzle, width: number): Swizzle {
  if (width === 1) return SPLAT[inner[outer[0]]];
  const composed: number[] = [];
  for (let i = 0; i < width; i++) composed.push(inner[outer[i]]);
  return composed;
}

export function isIdentitySwizzle(swizzle: Swizzle, width: number): boolean {
  for (let i = 0; i < width; i++) if (swizzle[i] !== i) return false;
  return true;
}

/** Allocates a source array. All source arrays are created here, so that V8 gives them the same elements kind. */
export function createSrcArray(length: number): Src[] {
  const unset = null as unknown as Src;
  if (length === 1) return [unset];
  if (length === 2) return [unset, unset];
  if (length === 3) return [unset, unset, unset];
  const srcs = [unset, unset, unset, unset];
  while (srcs.length < length) srcs.push(unset);
  if (length === 0) srcs.length = 0;
  return srcs;
}

/** A use of a value by an instruction or an if condition. It is a node of the value's use list. */
export class Src extends Inspectable {
  /** Change it with `set`, which updates the use lists. */
  def: Def;
  readonly user: Instr | If;
  /** The identity, except on ALU sources. */
  swizzle: Swizzle;
  /** The predecessor block of a phi source. */
  pred: Block | null;
  prevUse: Src | null = null;
  nextUse: Src | null = null;

  constructor(user: Instr | If, def: Def, swizzle: Swizzle = IDENTITY, pred: Block | null = null) {
    super();
    this.def = def;
    this.user = user;
    this.swizzle = swizzle;
    this.pred = pred;
    this.link();
  }

  /** Makes this use read another value. */
  set(def: Def, swizzle: Swizzle = this.swizzle): void {
    this.unlink();
    this.def = def;
    this.swizzle = swizzle;
    this.link();
  }

  /** Inserts this use at the head of its value's use list. */
  link(): void {
    const next = this.def.firstUse;
    this.prevUse = null;
    this.nextUse = next;
    if (next !== null) next.prevUse = this;
    this.def.firstUse = this;
  }

  unlink(): void {
    const { prevUse, nextUse } = this;
    if (prevUse !== null) prevUse.nextUse = nextUse;
    else if (this.def.firstUse === this) this.def.firstUse = nextUse;
    if (nextUse !== null) nextUse.prevUse = prevUse;
    this.prevUse = null;
    this.nextUse = null;
  }

  [VIEW](): View {
    return paragraph(`a use of ${describeInstr(this.def)}`);
  }
}
