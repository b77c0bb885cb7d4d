/**
 * Replaces an indirect array access with constant-index accesses. A load reads every element and selects the result. A
 * store to a temporary rewrites every element with a select. Any other store emits an if per element.
 */
import type { Builder } from "../ir/builder.ts";
import { constantIndex, derefPath, derefSource, derefVariable, removeDerefIfUnused } from "../ir/deref.ts";
import { removeInstr, replaceInstr } from "../ir/edit.ts";
import type { Def, DerefInstr, IntrinsicInstr } from "../ir/instr.ts";
import { intrinsics } from "../ir/intrinsics.ts";
import type { VariableMode } from "../ir/variable.ts";
import { nirPass, rewriteInstrs } from "./define.ts";
import { isPerVertex } from "./lower-io.ts";

const accessOps = [
  intrinsics.load_deref,
  intrinsics.store_deref,
  intrinsics.interp_deref_at_centroid,
  intrinsics.interp_deref_at_sample,
  intrinsics.interp_deref_at_offset,
];

export const lowerIndirectDerefs = nirPass({
  name: "lower_indirect_derefs",
  summary: "Replaces indirect array accesses with selects or ifs over constant-index accesses",
  options: {
    modes: ["function_temp"] as readonly VariableMode[],
    /** An access that can address more elements than this is not lowered. */
    maxElements: 1 << 12,
  },
  essential: true,
  idempotent: true,
  run: (shader, ctx) =>
    rewriteInstrs(shader, ctx, "intrinsic", (b, access) => {
      const deref = access.srcs[0]?.def;
      if (deref?.kind !== "deref" || deref.op === "var" || !ctx.options.modes.includes(deref.mode)) return false;
      const variable = derefVariable(deref);
      if (variable === null || !accessOps.includes(access.op)) return false;

      const path = derefPath(deref);
      const prefixLength = isPerVertex(variable, shader.stage) ? 2 : 1;
      const lengths = path
        .slice(prefixLength)
        .filter(isDynamic)
        .map((step) => derefSource(step).type.length);
      const elementCount = lengths.reduce((product, length) => product * length, 1);
      if (lengths.length === 0 || elementCount === 0) return false;
      if (elementCount > ctx.options.maxElements) return ctx.reject(access, "the access can address too many elements");
      if (!ctx.fire("lower", access)) return false;

      const rest = path.slice(prefixLength);
      if (access.numComponents > 0) replaceInstr(access, emitLoad(b, access, path[prefixLength - 1], rest));
      else {
        emitStore(b, access, path[prefixLength - 1], rest, null);
        removeInstr(access);
      }
      removeDerefIfUnused(deref);
      return true;
    }),
});

function isDynamic(step: DerefInstr): boolean {
  return step.op === "array" && constantIndex(step) === null;
}

function emitLoad(b: Builder, access: IntrinsicInstr, parent: DerefInstr, [step, ...rest]: readonly DerefInstr[]): Def {
  if (step === undefined) {
    const sources = [parent, ...access.srcs.slice(1).map((src) => src.def)];
    return b.rawIntrinsic(access.op, sources, access.numComponents, access.bitSize, access.attrs);
  }
  if (!isDynamic(step)) return emitLoad(b, access, b.derefFollower(parent, step), rest);

  const index = step.srcs[1].def;
  const emitSelect = (low: number, high: number): Def => {
    if (high - low === 1) return emitLoad(b, access, b.derefArray(parent, low), rest);
    const middle = (low + high) >> 1;
    return b.bcsel(b.ilt(index, b.immInt(middle, index.bitSize)), emitSelect(low, middle), emitSelect(middle, high));
  };
  return emitSelect(0, parent.type.length);
}

function emitStore(
  b: Builder,
  access: IntrinsicInstr,
  parent: DerefInstr,
  [step, ...rest]: readonly DerefInstr[],
  condition: Def | null,
): void {
  if (step !== undefined && !isDynamic(step)) {
    emitStore(b, access, b.derefFollower(parent, step), rest, condition);
  } else if (step !== undefined) {
    const index = step.srcs[1].def;
    for (let element = 0; element < parent.type.length; element++) {
      const isMatch = b.ieq(index, b.immInt(element, index.bitSize));
      const deref = b.derefArray(parent, element);
      emitStore(b, access, deref, rest, condition === null ? isMatch : b.iand(condition, isMatch));
    }
  } else if (condition !== null) {
    const value = access.srcs[1].def;
    const isPrivate = parent.mode === "function_temp" || parent.mode === "shader_temp";
    if (!isPrivate) b.pushIf(condition);
    const stored = isPrivate ? b.bcsel(condition, value, b.loadDeref(parent)) : value;
    b.storeDeref(parent, stored, access.attrs.writeMask, access.attrs.access);
    if (!isPrivate) b.popIf();
  }
}
