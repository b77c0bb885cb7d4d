import type { DriverValue, PushedWord } from "../ir/layout.ts";
import type { IntelProgram } from "../ir/program.ts";
import { type Reg, register, UD } from "../ir/reg.ts";
import { CHUNKS_PER_BUFFER, getChunkId, type ShaderUsage } from "./usage.ts";

/** The number of push ranges. The default uniform block uses one. */
const MAX_PUSH_RANGES = 4;
/** The most consecutive unread chunks that one pushed range may contain. */
const MAX_GAP = 3;

interface ChunkRange {
  readonly first: number;
  last: number;
  readCount: number;
}

/**
 * Chooses the push constants. The driver gathers the default block word by word, so only words that are read take
 * space. Uniform buffers are pushed as a few whole ranges. All other constants are pulled by messages.
 */
export class PushConstants {
  private readonly driverWords = new Map<DriverValue, number>();
  private readonly uniformWords = new Map<number, number>();
  private readonly chunkWords = new Map<number, number>();
  private readonly firstReg: Reg;

  /** Fills `layout.pushed`, using at most `maxRegisters` registers. */
  constructor({ layout, device, abi }: IntelProgram, usage: ShaderUsage, maxRegisters: number) {
    this.firstReg = register(layout.pushStart, UD);
    const { pushed } = layout;
    const maxWords = Math.min(maxRegisters, device.maxPushRegisters) * 8;
    const driverValues = abi.readDriverValue === undefined ? usage.driverValues : [];
    for (const source of driverValues) this.driverWords.set(source, pushed.push({ source, offset: 0 }) - 1);
    for (const offset of usage.uniformWords) {
      if (pushed.length < maxWords) this.uniformWords.set(offset, pushed.push({ source: "uniforms", offset }) - 1);
    }
    if (usage.bufferChunks.size === 0 || maxWords === 0) return;

    const rangeCount = MAX_PUSH_RANGES - Number(pushed.length > 0);
    while (pushed.length % 8 !== 0) pushed.push({ source: "uniforms", offset: 0 });
    for (const { first, last } of rankRanges(usage.bufferChunks).slice(0, rangeCount)) {
      for (let chunk = first; chunk <= last && pushed.length < maxWords; chunk++) {
        this.chunkWords.set(chunk, pushed.length);
        pushed.push(...getChunkWords(chunk));
      }
    }
  }

  getDriverValue(value: DriverValue): Reg | null {
    return this.getWord(this.driverWords.get(value), 0);
  }

  getUniform(offset: number): Reg | null {
    return this.getWord(this.uniformWords.get(offset), 0);
  }

  getBufferWord(index: number, offset: number): Reg | null {
    return this.getWord(this.chunkWords.get(getChunkId(index, offset)), (offset & 31) >> 2);
  }

  private getWord(index: number | undefined, offset: number): Reg | null {
    return index === undefined ? null : this.firstReg.element(index + offset);
  }
}

function rankRanges(chunks: ReadonlyMap<number, number>): ChunkRange[] {
  const ranges: ChunkRange[] = [];
  for (const [chunk, readCount] of [...chunks].sort(([a], [b]) => a - b)) {
    const range = ranges.at(-1);
    if (range !== undefined && chunk - range.last <= MAX_GAP + 1) {
      range.last = chunk;
      range.readCount += readCount;
    } else {
      ranges.push({ first: chunk, last: chunk, readCount });
    }
  }
  return ranges.sort((a, b) => b.readCount - a.readCount);
}

function getChunkWords(chunk: number): PushedWord[] {
  const source = Math.floor(chunk / CHUNKS_PER_BUFFER);
  return Array.from({ length: 8 }, (_, word) => ({ source, offset: (chunk % CHUNKS_PER_BUFFER) * 32 + word * 4 }));
}
