/** Loads one stage's lowered uniforms in another stage, whose default uniform block has a different layout. */
import { attributes } from "../../ir/attributes.ts";
import type { Builder } from "../../ir/builder.ts";
import type { Def, IntrinsicInstr } from "../../ir/instr.ts";
import { intrinsics } from "../../ir/intrinsics.ts";
import { alignUp, getExplicitSize } from "../../ir/layout.ts";
import { asIntrinsic } from "../../ir/query.ts";
import type { Shader } from "../../ir/shader.ts";
import { stripArrays } from "../../ir/types.ts";
import type { Variable } from "../../ir/variable.ts";

export interface SharedUniform {
  readonly load: IntrinsicInstr;
  readonly variable: Variable;
}

/** Returns the uniform that `def` loads at a constant offset, if `reader` can load it too. */
export function findSharedUniform(def: Def, reader: Shader): SharedUniform | null {
  const load = asIntrinsic(def, intrinsics.load_uniform);
  const offset = load?.srcs[0].def;
  if (load === null || offset?.kind !== "const" || offset.values[0] !== 0 || load.bitSize !== 32) return null;
  const variable = load.block.impl.shader.variables.find((other) => containsByte(other, load.attrs.base));
  if (variable === undefined) return null;
  const copy = findSameUniform(reader, variable);
  return copy === undefined || copy.type === variable.type ? { load, variable } : null;
}

/** Loads one component of the uniform in the builder's shader, declaring the variable there if necessary. */
export function loadSharedUniform(b: Builder, { load, variable }: SharedUniform, component: number): Def {
  const copy = findSameUniform(b.shader, variable) ?? declareUniformCopy(b.shader, variable);
  const base = copy.driverLocation + load.attrs.base + 4 * component - variable.driverLocation;
  return b.rawIntrinsic(load.op, [b.immInt(0)], 1, 32, attributes({ base, range: 4, valueType: load.attrs.valueType }));
}

function containsByte({ mode, type, name, driverLocation }: Variable, byte: number): boolean {
  const hasData = mode === "uniform" && name !== "" && stripArrays(type).components > 0;
  return hasData && driverLocation >= 0 && byte >= driverLocation && byte < driverLocation + getExplicitSize(type);
}

function findSameUniform(shader: Shader, { name }: Variable): Variable | undefined {
  return shader.variables.find((other) => other.mode === "uniform" && other.name === name);
}

/** A vec4 back end requires 16-byte alignment, which wastes little space on a scalar back end. */
function declareUniformCopy(shader: Shader, variable: Variable): Variable {
  const copy = variable.clone();
  copy.id = shader.nextId++;
  copy.driverLocation = alignUp(shader.info.uniformSize, 16);
  shader.info.uniformSize = copy.driverLocation + getExplicitSize(copy.type);
  shader.variables.push(copy);
  return copy;
}
