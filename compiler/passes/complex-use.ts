/**
 * A variable has a complex use if an instruction other than a load, store or copy uses its address. Such a use can
 * depend on the variable's layout, so the variable can be neither split nor resized.
 */
import { forEachDeref } from "../ir/deref.ts";
import type { DerefInstr } from "../ir/instr.ts";
import { intrinsics } from "../ir/intrinsics.ts";
import type { FunctionImpl } from "../ir/shader.ts";
import type { Src } from "../ir/src.ts";
import type { Variable } from "../ir/variable.ts";

/** Describes the first complex use of `deref` or its children, such as "a memcpy source". Null if there is none. */
function findComplexUse(deref: DerefInstr, allowMemcpyDestination: boolean): string | null {
  for (let use = deref.firstUse; use !== null; use = use.nextUse) {
    const reason = isPathStep(use)
      ? findComplexUse(use.user as DerefInstr, allowMemcpyDestination)
      : describeUse(use, allowMemcpyDestination);
    if (reason !== null) return reason;
  }
  return null;
}

/** Maps each variable that has a complex use in `functions` to a description of that use. */
export function findComplexVariables(functions: FunctionImpl[], allowMemcpyDestination = false): Map<Variable, string> {
  const complexVariables = new Map<Variable, string>();
  forEachDeref({ functions }, (deref) => {
    const { variable } = deref;
    if (variable === null || complexVariables.has(variable)) return;
    const reason = findComplexUse(deref, allowMemcpyDestination);
    if (reason !== null) complexVariables.set(variable, `${formatVariableName(variable)} is also ${reason}`);
  });
  return complexVariables;
}

/** Formats a variable for a rejection reason. Variables of a stripped SPIR-V module have no name, only a type. */
export function formatVariableName({ name, type }: Variable): string {
  return name === "" ? `the unnamed ${type.name}` : `\`${name}\``;
}

function isPathStep(use: Src): boolean {
  const { user } = use;
  return user.kind === "deref" && user.srcs[0] === use && user.op !== "cast" && user.op !== "ptr_as_array";
}

function describeUse(use: Src, allowMemcpyDestination: boolean): string | null {
  const { user } = use;
  switch (user.kind) {
    case "if":
      return "an if's condition";
    case "phi":
      return "a phi's source";
    case "call":
      return `passed to ${user.op.name}`;
    case "deref":
      if (user.srcs[0] !== use) return "used as an index";
      return user.op === "cast" ? "cast to another pointer" : "the base of pointer arithmetic";
    case "alu":
      return `an operand of ${user.op.name}`;
    case "intrinsic":
      break;
    default:
      return "used by a texture instruction";
  }

  const isFirst = user.srcs[0] === use;
  switch (user.op) {
    case intrinsics.load_deref:
    case intrinsics.copy_deref:
      return null;
    case intrinsics.store_deref:
      return isFirst ? null : "stored as a pointer";
    case intrinsics.memcpy_deref:
      if (isFirst) return allowMemcpyDestination ? null : "a memcpy destination";
      return "a memcpy source";
    case intrinsics.deref_atomic:
    case intrinsics.deref_atomic_swap:
      return "used by an atomic";
    default:
      return `used by ${user.op.name}`;
  }
}
