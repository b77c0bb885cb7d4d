import type { CallInstr } from "../ir/instr.ts";
import type { FunctionImpl, Shader } from "../ir/shader.ts";
import { inputLimits } from "./limits.ts";

/** Rejects a shader that cannot be inlined, because it is recursive or would exceed `inputLimits`. */
export function checkCallGraph(shader: Shader, reject: (reason: string, call: CallInstr) => never): void {
  if (shader.functions.every((impl) => impl.isEntry && !impl.instrs.some((instr) => instr.kind === "call"))) return;
  const measurements = new Map<FunctionImpl, { size: number; depth: number }>();
  const callStack = new Set<FunctionImpl>();
  const depthError = `calls are nested more than ${inputLimits.nesting} deep`;

  const measureFunction = (impl: FunctionImpl): { size: number; depth: number } => {
    const cached = measurements.get(impl);
    if (cached !== undefined) return cached;
    callStack.add(impl);
    const total = { size: 0, depth: 0 };
    for (const instr of impl.instrs) {
      total.size++;
      if (instr.kind !== "call") continue;
      if (callStack.has(instr.op)) reject(`${instr.op.name} is recursive, and shaders do not support recursion`, instr);
      if (callStack.size > inputLimits.nesting) reject(depthError, instr);
      const callee = measureFunction(instr.op);
      total.size += callee.size;
      total.depth = Math.max(total.depth, callee.depth + 1);
      if (total.depth > inputLimits.nesting) reject(depthError, instr);
      if (total.size > inputLimits.instructions) {
        reject(`with its calls inlined, ${impl.name} has more than ${inputLimits.instructions} instructions`, instr);
      }
    }
    callStack.delete(impl);
    measurements.set(impl, total);
    return total;
  };
  for (const impl of shader.functions) measureFunction(impl);
}
