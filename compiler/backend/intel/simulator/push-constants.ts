import type { Bindings } from "../../../device/stage.ts";
import type { DriverValue } from "../ir/layout.ts";
import type { Thread } from "./thread.ts";

export type DriverValues = Partial<Record<DriverValue, number>>;

/** Writes the push constants to a new thread's registers. */
export function writePushConstants({ registers, kernel }: Thread, bindings: Bindings, values: DriverValues = {}): void {
  const { pushed, pushStart } = kernel.program.layout;
  for (let i = 0; i < pushed.length; i++) {
    const { source, offset } = pushed[i];
    let word: number | undefined;
    if (source === "uniforms") word = bindings.uniforms.load(offset);
    else word = typeof source === "number" ? bindings.ubos[source]?.load(offset) : values[source];
    registers.u32[pushStart * 8 + i] = word ?? 0;
  }
}
