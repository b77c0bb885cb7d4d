import { Memory } from "../../../device/memory.ts";
import type { Bindings, ComputeStage, Workgroup } from "../../../device/stage.ts";
import { WORKGROUP_ID_FIELDS } from "../ir/layout.ts";
import { createDataPort } from "./data-port.ts";
import { writePushConstants } from "./push-constants.ts";
import { RenderCache } from "./render-cache.ts";
import { handleSample } from "./sampler.ts";
import { type Kernel, Thread } from "./thread.ts";

/** Runs a workgroup's threads in turn, each as far as its next barrier. */
export class ComputeSimulator implements ComputeStage {
  readonly stage = "compute";
  private readonly threads: Thread[];
  private readonly shared: Memory;
  /** By thread index. Empty where the cache is not modeled. */
  private readonly renderCaches: RenderCache[];
  private readonly kernel: Kernel;

  constructor(kernel: Kernel) {
    this.kernel = kernel;
    const { layout, width, device } = kernel.program;
    this.shared = new Memory(layout.sharedBytes);
    // Running the threads in turn implements barriers, so the gateway message needs no handler.
    const handlers = { sample: handleSample, barrier: () => {}, endThread: () => {} };
    const length = Math.ceil(layout.workgroupSize / width);
    // Without an image barrier a stale read is the source's data race, and must not be reported as a miscompile.
    const isCached = device.typedRenderCache && layout.hasImageBarrier;
    this.renderCaches = isCached ? Array.from({ length }, () => new RenderCache()) : [];
    const ports = Array.from({ length }, (_, index) => createDataPort(this.shared, this.renderCaches[index]));
    this.threads = ports.map((port) => new Thread(kernel, { ...port, ...handlers }));
  }

  run(group: Workgroup, bindings: Bindings): void {
    const { layout, width } = this.kernel.program;
    const [groupCountX, groupCountY, groupCountZ] = group.count;
    const [sizeX, sizeY] = group.size;
    this.shared.u32.fill(0);
    for (const [threadIndex, thread] of this.threads.entries()) {
      this.renderCaches.at(threadIndex)?.flush();
      thread.start(Math.min(width, layout.workgroupSize - threadIndex * width));
      for (const [axis, field] of WORKGROUP_ID_FIELDS.entries()) thread.registers.u32[field] = group.id[axis];
      for (let lane = 0; lane < width; lane++) {
        const index = threadIndex * width + lane;
        const id = [index % sizeX, Math.floor(index / sizeX) % sizeY, Math.floor(index / (sizeX * sizeY))];
        for (let c = 0; c < 3; c++) thread.registers.u32[layout.inputStart * 8 + c * width + lane] = id[c];
      }
      writePushConstants(thread, bindings, { threadIndex, groupCountX, groupCountY, groupCountZ });
    }
    while (this.threads.some((thread) => !thread.hasEnded)) {
      for (const [index, thread] of this.threads.entries()) {
        const cache = this.renderCaches.at(index);
        cache?.restoreWrites();
        thread.run(bindings);
        if (thread.hasEnded) cache?.flush();
        else cache?.hideWrites();
      }
    }
  }
}
