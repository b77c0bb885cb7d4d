import { type Bindings, VERTEX_WORDS, type VertexBatch, type VertexStage } from "../../../device/stage.ts";
import { VaryingSlot } from "../../../ir/locations.ts";
import type { InputSlot, ThreadLayout } from "../ir/layout.ts";
import { getUrbSlot } from "../ir/messages.ts";
import { createDataPort } from "./data-port.ts";
import { type DriverValues, writePushConstants } from "./push-constants.ts";
import type { Request } from "./request.ts";
import { handleSample } from "./sampler.ts";
import { type Kernel, Thread } from "./thread.ts";

/** Runs eight vertices per thread, or two in vec4 form. The URB handle is the vertex's index in the batch. */
export class VertexSimulator implements VertexStage {
  readonly stage = "vertex";
  private readonly thread: Thread;
  private batch: VertexBatch | null = null;

  constructor(kernel: Kernel) {
    checkClipDistanceSlots(kernel.program.layout);
    const handleUrbWrite = (request: Request): void => this.writeUrb(request);
    this.thread = new Thread(kernel, { ...createDataPort(), sample: handleSample, urbWrite: handleUrbWrite });
  }

  run(batch: VertexBatch, bindings: Bindings): void {
    const { layout, isVec4 } = this.thread.kernel.program;
    const { registers } = this.thread;
    const verticesPerThread = isVec4 ? 2 : 8;
    this.batch = batch;
    for (let first = 0; first < batch.count; first += verticesPerThread) {
      const count = Math.min(verticesPerThread, batch.count - first);
      this.thread.start(isVec4 ? count * 4 : count);
      writePushConstants(this.thread, bindings);
      for (let vertex = 0; vertex < count; vertex++) {
        registers.u32[(isVec4 ? 0 : 8) + vertex] = first + vertex;
        for (let word = 0; word < layout.inputs.length * 4; word++) {
          const value = fetchAttribute(batch, first + vertex, layout.inputs[word >> 2], word & 3);
          registers.u32[layout.inputStart * 8 + this.getDwordIndex(word, vertex)] = value;
        }
      }
      this.thread.run(bindings);
    }
  }

  /** The dword index of a vertex's `word` in consecutive registers that hold whole slots. */
  private getDwordIndex(word: number, vertex: number): number {
    return this.thread.kernel.program.isVec4 ? (word >> 2) * 8 + vertex * 4 + (word & 3) : word * 8 + vertex;
  }

  private writeUrb({ program, lanes, payload, length, descriptor }: Request): void {
    const { layout, isVec4 } = program;
    const outputs: Int32Array | number[] = this.batch?.outputs.i32 ?? [];
    const first = getUrbSlot(program, descriptor) * 4;
    const words = layout.urbWords.slice(first).slice(0, (length - 1) * (isVec4 ? 4 : 1));
    for (const vertex of isVec4 ? lanes.filter((lane) => lane % 4 === 0).map((lane) => lane / 4) : lanes) {
      for (const [index, word] of words.entries()) {
        const value = payload[8 + this.getDwordIndex(index, vertex)];
        if (word >= 0) outputs[payload[vertex] * VERTEX_WORDS + word] = value;
        // The clipper reads the header's flags, layer and viewport index whether or not the shader stores them.
        else if (first + index < 4 && value !== 0) throw new Error(`Unused vertex header dword ${index} is not 0`);
      }
    }
  }
}

/** With user clipping, the clipper takes dwords 8 to 15 of a URB entry as the eight clip distances. */
function checkClipDistanceSlots({ urbWords }: ThreadLayout): void {
  const first = VaryingSlot.CLIP_DIST0 * 4;
  if (!urbWords.some((word) => word >= first && word < first + 8)) return;
  const index = urbWords.slice(8, 16).findIndex((word, distance) => word >= 0 && word !== first + distance);
  if (index >= 0) throw new Error(`Dword ${8 + index} of the vertex header is not clip distance ${index}`);
}

function fetchAttribute(batch: VertexBatch, vertex: number, slot: InputSlot, component: number): number {
  if (typeof slot === "number") return batch.inputs.u32[vertex * VERTEX_WORDS + slot * 4 + component];
  const { firstVertex, baseInstance, instanceId, drawId } = batch;
  const values: DriverValues = { firstVertex, baseInstance, instanceId, drawId, vertexId: batch.vertexId[vertex] };
  return values[slot[component]] ?? 0;
}
