import type { Def, IntrinsicInstr } from "../../../ir/instr.ts";
import { intrinsics } from "../../../ir/intrinsics.ts";
import { ops } from "../../../ir/ops/index.ts";
import { chaseScalar, componentsRead, type Scalar } from "../../../ir/query.ts";
import type { Shader } from "../../../ir/shader.ts";
import { getSlot } from "../select/usage.ts";
import type { VectorRegister } from "./operands.ts";

/** The preferred destination of a value. `components` has the component for each channel of `register`, or -1. */
export interface RegisterHint {
  readonly register: VectorRegister;
  readonly components: readonly number[];
}

/** Hints to compute the sources of an output or vecN in its register. Any channels work, as other users swizzle. */
export class RegisterHints {
  readonly byDef = new Map<Def, RegisterHint>();
  /** The register of each vecN that is read as a vector. */
  readonly vectors = new Map<Def, VectorRegister>();

  /** Hints each channel of `register` as the destination of the corresponding value in `scalars`. */
  addHints(register: VectorRegister, scalars: readonly (Scalar | undefined)[]): void {
    for (const scalar of scalars) {
      const def = scalar?.def;
      if (def?.kind !== "alu" || this.byDef.has(def)) continue;
      const components = [0, 1, 2, 3].map((c) => (scalars[c]?.def === def ? scalars[c].component : -1));
      const coveredMask = components.reduce((mask, component) => (component < 0 ? mask : mask | (1 << component)), 0);
      if ((componentsRead(def) & ~coveredMask) === 0) this.byDef.set(def, { register, components });
    }
  }
}

/** The value stored to each output word (`location * 4 + component`). */
export function findStoredScalars(shader: Shader): Map<number, Scalar> {
  const scalars = new Map<number, Scalar>();
  for (let instr = shader.entry.body.last.first; instr !== null; instr = instr.next) {
    if (instr.op !== intrinsics.store_output) continue;
    const store = instr as IntrinsicInstr;
    for (let c = 0; store.attrs.writeMask >> c; c++) {
      const scalar = chaseScalar(store.srcs[0].def, c);
      if (!(store.attrs.writeMask & (1 << c)) || scalar.def.kind === "undef") continue;
      scalars.set(getSlot(store) * 4 + store.attrs.component + c, scalar);
    }
  }
  return scalars;
}

/** Whether only output stores use `def`, directly or through one vecN or mov. */
export function isOnlyStored(def: Def, throughCopies = true): boolean {
  for (let use = def.firstUse; use !== null; use = use.nextUse) {
    const { user } = use;
    const isCopy = throughCopies && user.kind === "alu" && (user.op.isVec || user.op === ops.mov);
    const isStore = user.kind === "intrinsic" && user.op === intrinsics.store_output;
    if (isCopy ? !isOnlyStored(user, false) : !isStore) return false;
  }
  return true;
}
