import { isScalarOrVector } from "../../../ir/types.ts";
import { findRootSymbol } from "../check/access.ts";
import type { Argument, Expression, FunctionSymbol } from "../check/tree.ts";

/**
 * Whether passing argument `index` (an array, struct or matrix) by reference equals GLSL's copy-in/copy-out. The
 * argument must be a local, which the callee cannot access by name, and nothing else in the call may modify it.
 */
export function canPassByReference(callee: FunctionSymbol, args: readonly Argument[], index: number): boolean {
  const { value, direction, type } = args[index];
  const root = findRootSymbol(value);
  if (root?.variable.mode !== "function_temp" || isScalarOrVector(type)) return false;
  if (direction === "in" && callee.definition?.parameters[index].written !== false) return false;
  return args.every((other, otherIndex) => {
    if (mayAssign(other.value)) return false;
    const areBothInputs = direction === "in" && other.direction === "in";
    return otherIndex === index || areBothInputs || findRootSymbol(other.value) !== root;
  });
}

function mayAssign(node: Expression): boolean {
  switch (node.kind) {
    case "constant":
    case "variable":
      return false;
    case "field":
    case "swizzle":
      return mayAssign(node.base);
    case "index":
      return mayAssign(node.base) || mayAssign(node.index);
    case "operation":
      return node.operands.some(mayAssign);
    default:
      return true;
  }
}
