import { intrinsics } from "../../ir/intrinsics.ts";
import type { Shader } from "../../ir/shader.ts";
import { getArrayType, getStructType, isOpaque, stripArrays, types } from "../../ir/types.ts";

const VEC4_BYTES = 16;

/**
 * Converts the variables of a Mesa dump to nirlab's conventions. In nirlab, a variable has a driver location only after
 * its derefs are lowered. Mesa assigns driver locations earlier, and prints 0 for an unassigned one.
 */
export function normalizeMesaVariables(shader: Shader): void {
  const instrs = shader.functions.flatMap((impl) => impl.instrs);
  const dereferenced = new Set(instrs.map((instr) => (instr.kind === "deref" ? instr.variable : null)));
  const loadsUniforms = instrs.some((instr) => instr.op === intrinsics.load_uniform);
  for (const variable of shader.variables) {
    const { mode, type, name } = variable;
    const isLooseUniform = mode === "uniform" && !isOpaque(stripArrays(type));
    if (dereferenced.has(variable) || (isLooseUniform && !loadsUniforms)) {
      variable.driverLocation = -1;
    } else if (mode === "ubo" && type.element === types.vec4) {
      // Mesa's default uniform block is a bare array, and the dump omits its stride.
      const fields = [{ name: "slots", type: getArrayType(types.vec4, type.length, VEC4_BYTES), offset: 0 }];
      variable.type = getStructType(name, fields, { isBlock: true });
    }
  }
}
