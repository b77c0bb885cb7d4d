import { InputError } from "../../../ir/errors.ts";
import type { Shader } from "../../../ir/shader.ts";
import type { ThreadLayout } from "../ir/layout.ts";
import type { IntelProgram } from "../ir/program.ts";
import { PushConstants } from "./push-constants.ts";
import type { ShaderUsage } from "./usage.ts";

/** Registers that push constants must leave free for the shader's temporaries. */
const RESERVED_REGISTERS = 24;
const MAX_PAYLOAD = 120;

/** Lays out the thread payload: g0 and the stage's fixed registers, then push constants, then inputs. */
export function layOutPayload(program: IntelProgram, shader: Shader, usage: ShaderUsage): PushConstants {
  const { layout, abi, device } = program;
  layout.inputs.push(...[...usage.inputs].sort((a, b) => a - b));
  const [fixedCount, inputGrfCount] = abi.layOutPayload(program, usage);
  layout.pushStart = fixedCount;
  const freeCount = device.grf.count - RESERVED_REGISTERS - layout.pushStart - inputGrfCount;
  const push = new PushConstants(program, usage, freeCount);
  layout.inputStart = layout.pushStart + Math.ceil(layout.pushed.length / 8);
  layout.payloadEnd = layout.inputStart + inputGrfCount;
  if (layout.payloadEnd > MAX_PAYLOAD) {
    const message = `${layout.inputs.length} input slots do not fit in ${device.name}'s registers`;
    throw new InputError(message, { file: shader.name });
  }
  layout.constants = shader.constantData;
  layout.sharedBytes = shader.info.sharedSize;
  layout.workgroupSize = shader.info.workgroupSize.reduce((product, extent) => product * extent);
  return push;
}

/** Returns the first register after the pixels' values. */
export function layOutPixels(layout: ThreadLayout, width: number, usage: ShaderUsage): number {
  const halfCount = Math.ceil(width / 16);
  let nextGrf = 1 + halfCount;
  const reserve = (isNeeded: boolean, valueCount: number): number => {
    const first = nextGrf;
    if (isNeeded) nextGrf += (valueCount * Math.min(16, width)) >> 3;
    return isNeeded ? first : -1;
  };
  for (let half = 0; half < halfCount; half++) {
    layout.pixels.push({
      coordinates: 1 + half,
      perspective: reserve(usage.barycentrics.has("perspective"), 2),
      linear: reserve(usage.barycentrics.has("linear"), 2),
      depth: reserve((usage.fragCoordMask & 4) !== 0, 1),
      w: reserve((usage.fragCoordMask & 8) !== 0, 1),
      coverage: reserve(usage.readsCoverage, 1),
    });
  }
  return nextGrf;
}
