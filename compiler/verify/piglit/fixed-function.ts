/** Shaders that emulate the fixed-function stages, with lighting, fog and texturing off. */
import { type Builder, buildShader } from "../../ir/builder.ts";
import type { Def } from "../../ir/instr.ts";
import { FragResult, VaryingSlot, VertAttrib } from "../../ir/locations.ts";
import type { Program, Shader } from "../../ir/shader.ts";
import { types } from "../../ir/types.ts";
import { gatherSlotUsage } from "../slot-usage.ts";

export const FIXED_FUNCTION = "fixed function";

/** Adds a fixed-function vertex or fragment stage if `program` lacks one. */
export function withFixedFunction(program: Program): Program {
  const shaders = [...program.shaders];
  if (shaders.some(({ stage }) => stage === "compute" || stage === "kernel")) return program;
  if (shaders.at(-1)?.stage !== "fragment") shaders.push(buildFixedFragment());
  if (shaders[0].stage !== "vertex") shaders.unshift(buildFixedVertex(gatherSlotUsage(shaders[0]).inputs));
  return { ...program, shaders };
}

function buildFixedFragment(): Shader {
  const body = (b: Builder): void => {
    const color = b.loadVar(b.input(types.vec4, "gl_Color", { location: VaryingSlot.COL0 }));
    b.storeVar(b.output(types.vec4, "gl_FragColor", { location: FragResult.COLOR }), color);
  };
  return buildShader("fragment", body, FIXED_FUNCTION);
}

function buildFixedVertex(inputs: ReadonlyMap<number, unknown>): Shader {
  const body = (b: Builder): void => {
    const loadAttribute = (location: number): Def =>
      b.loadVar(b.input(types.vec4, `attribute${location}`, { location }));
    const storeVarying = (location: number, value: Def): void => {
      b.storeVar(b.output(types.vec4, `varying${location}`, { location }), value);
    };
    const vertex = loadAttribute(VertAttrib.POS);
    const matrix = b.derefVar(b.uniform(types.mat4, "gl_ModelViewProjectionMatrix"));
    const getTerm = (c: number): Def => b.fmul(b.loadDeref(b.derefArray(matrix, c)), b.swizzle(vertex, [c, c, c, c]));
    const position = [0, 1, 2, 3].map(getTerm).reduce((sum, term) => b.fadd(sum, term));
    storeVarying(VaryingSlot.POS, position);
    storeVarying(VaryingSlot.CLIP_VERTEX, vertex);

    const loadedAttributes = new Map<number, Def>();
    for (const slot of inputs.keys()) {
      const source = findAttribute(slot);
      if (source !== undefined) storeVarying(slot, loadedAttributes.getOrInsertComputed(source, loadAttribute));
    }
  };
  return buildShader("vertex", body, FIXED_FUNCTION);
}

/** OpenGL leaves user varyings undefined here. They get texture coordinate 0, which gives a useful image. */
function findAttribute(slot: number): number | undefined {
  if (slot === VaryingSlot.COL0) return VertAttrib.COLOR0;
  if (slot === VaryingSlot.COL1) return VertAttrib.COLOR1;
  if (slot >= VaryingSlot.TEX0 && slot < VaryingSlot.PSIZ) return VertAttrib.TEX0 + slot - VaryingSlot.TEX0;
  return slot >= VaryingSlot.VAR0 ? VertAttrib.TEX0 : undefined;
}
