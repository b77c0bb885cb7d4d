/** How each shader stage's threads start, receive inputs, write outputs and end. */
import type { StageAbi } from "../common/device-info.ts";
import type { DriverValue } from "./ir/layout.ts";
import type { IntelProgram } from "./ir/program.ts";
import type { Reg } from "./ir/reg.ts";
import { endComputeThread } from "./select/compute.ts";
import { initHelperMask } from "./select/discard.ts";
import { fetchBarycentrics, getFlatInput } from "./select/fragment-inputs.ts";
import { writeRenderTargets } from "./select/fragment-outputs.ts";
import { selectScalarBody } from "./select/index.ts";
import type { Selector } from "./select/selector.ts";
import { layOutPixels } from "./select/thread-payload.ts";
import type { ShaderUsage } from "./select/usage.ts";
import { layOutAttributes, readVertexInput, readVertexValue, writeUrbEntry } from "./select/vertex.ts";
import { selectVec4Thread } from "./vec4/index.ts";

export interface IntelStageAbi extends StageAbi {
  /** The supported SIMD dispatch widths, in ascending order. */
  readonly widths: readonly number[];
  /** A thread holds two vertices in Align16 form. */
  readonly isVec4?: boolean;
  /** Some lanes may be helpers, whose writes to memory must be masked. */
  readonly hasHelperInvocations?: boolean;
  /** Threads form workgroups, which share barriers and are dispatched at a single width. */
  readonly hasWorkgroups?: boolean;
  /** The number of payload registers before the push constants, g0 included, and after them. */
  layOutPayload(program: IntelProgram, usage: ShaderUsage): [fixedCount: number, inputCount: number];
  readInput?(s: Selector, location: number, component: number): Reg;
  /** If absent, driver-supplied values are push constants. */
  readDriverValue?(s: Selector, value: DriverValue): Reg;
  /** Selects the input setup, body, output writes and end of thread. False if they are impossible at this width. */
  selectThread(s: Selector): boolean;
}

export const scalarVertexAbi: IntelStageAbi = {
  name: "VS",
  widths: [8],
  layOutPayload: ({ layout }, usage) => [2, 4 * layOutAttributes(layout, usage)],
  readInput: readVertexInput,
  readDriverValue: readVertexValue,
  selectThread(s) {
    selectScalarBody(s);
    writeUrbEntry(s);
    return true;
  },
};

export const vec4VertexAbi: IntelStageAbi = {
  ...scalarVertexAbi,
  isVec4: true,
  layOutPayload: ({ layout }, usage) => [1, layOutAttributes(layout, usage)],
  selectThread: selectVec4Thread,
};

export const fragmentAbi: IntelStageAbi = {
  name: "FS",
  widths: [8, 16, 32],
  hasHelperInvocations: true,
  layOutPayload: ({ layout, width }, usage) => [layOutPixels(layout, width, usage), 2 * layout.inputs.length],
  readInput: getFlatInput,
  selectThread(s) {
    if (s.usage.needsHelperMask) initHelperMask(s);
    for (const mode of s.usage.barycentrics) fetchBarycentrics(s, mode);
    selectScalarBody(s);
    return writeRenderTargets(s);
  },
};

export const computeAbi: IntelStageAbi = {
  name: "CS",
  widths: [8, 16, 32],
  hasWorkgroups: true,
  layOutPayload: ({ width }) => [1, (3 * width) / 8],
  selectThread(s) {
    selectScalarBody(s);
    endComputeThread(s);
    return true;
  },
};
