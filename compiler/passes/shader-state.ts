import type { CapturedState } from "../driver/language.ts";
import { deserializeShader } from "../ir/deserialize.ts";
import { printShader } from "../ir/print.ts";
import { serializeShader } from "../ir/serialize.ts";
import type { Shader } from "../ir/shader.ts";

/** Computing an analysis is not a change. */
const WITHOUT_METADATA = { divergence: false };

/**
 * A serialized shader snapshot: several times faster to create than the printed text, and much smaller than a clone.
 */
export class ShaderState implements CapturedState<Shader> {
  private readonly bytes: Uint8Array;
  private readonly nextId: number;
  private readonly structureHash: number;

  constructor(shader: Shader) {
    this.bytes = serializeShader(shader, WITHOUT_METADATA);
    this.nextId = shader.nextId;
    this.structureHash = hashStructure(shader);
  }

  isIdentical(shader: Shader): boolean {
    return Buffer.compare(this.bytes, serializeShader(shader, WITHOUT_METADATA)) === 0;
  }

  /** Like `isIdentical`, but ignores `nextId`, which an undone step may have advanced. */
  matchesIgnoringNextId(shader: Shader): boolean {
    return this.isIdentical(
      shader.nextId === this.nextId ? shader : Object.create(shader, { nextId: { value: this.nextId } }),
    );
  }

  isSameCode(shader: Shader): boolean {
    // Printing is needed only if the hashes match but the bytes differ, which different ids alone can cause.
    if (hashStructure(shader) !== this.structureHash) return false;
    return this.matchesIgnoringNextId(shader) || printShader(shader) === printShader(this.restore());
  }

  restore(): Shader {
    return deserializeShader(this.bytes);
  }
}

/** A scratch table. It needs no clearing: only phis, whose sources are skipped, can use a value defined later. */
let indicesById = new Int32Array(0);

/** Hashes the ops, their order and the use-def edges. Shaders that print identically have the same hash. */
function hashStructure(shader: Shader): number {
  if (indicesById.length < shader.nextId) indicesById = new Int32Array(2 * shader.nextId);
  let count = 0;
  let hash = 0;
  for (const impl of shader.functions) {
    for (const block of impl.blocks) {
      for (let instr = block.first; instr !== null; instr = instr.next) {
        indicesById[instr.id] = ++count;
        hash = (Math.imul(hash, 31) + (instr.kind === "alu" ? instr.op.index : 0)) | 0;
        if (instr.kind === "phi") continue;
        for (let i = 0; i < instr.srcs.length; i++)
          hash = (Math.imul(hash, 31) + indicesById[instr.srcs[i].def.id]) | 0;
      }
      hash = (Math.imul(hash, 31) + count) | 0;
    }
  }
  return hash;
}
