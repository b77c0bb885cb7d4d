/** Launches waves for a draw or a dispatch: fills their arguments according to the ABI, and collects their results. */
import { Memory } from "../../../device/memory.ts";
import type * as device from "../../../device/stage.ts";
import { FRAGMENT_WORDS, VERTEX_WORDS } from "../../../device/stage.ts";
import { assertDefined, IrError } from "../../../ir/errors.ts";
import { VaryingSlot } from "../../../ir/locations.ts";
import type { Stage } from "../../../ir/shader.ts";
import { AfterPosition, ExportTarget, Sgpr, Vgpr } from "../abi.ts";
import { ops } from "../ir/ops.ts";
import type { Instr, Program } from "../ir/program.ts";
import { FIRST_VGPR, M0_REG, UNDEF } from "../ir/value.ts";
import { countUsedRegisters } from "../statistics.ts";
import { Core, NO_UNITS } from "./core.ts";
import { createHandle, Pointer, Resource, Resources } from "./resources.ts";
import { MachineFault, Wave } from "./wave.ts";

/** Creates an executor that simulates a fully compiled program, for draws or dispatches. */
export function simulate(program: Program): device.StageExecutor {
  if (program.phase !== "hardware") throw new IrError(`Cannot simulate phase=${program.phase}: expected hardware`);
  const StageLauncher = assertDefined(LAUNCHERS[program.stage], `a launcher for ${program.stage} shaders`);
  return new StageLauncher(program);
}

class Launcher {
  protected readonly core: Core;
  private waves: Wave[] = [];
  private resources: Resources | null = null;
  protected readonly program: Program;

  constructor(program: Program) {
    this.program = program;
    this.core = new Core(program);
  }

  protected bind(bindings: device.Bindings, waveCount = 1): Resources {
    if (this.resources === null || waveCount !== this.waves.length) {
      this.resources = new Resources(this.program, bindings, waveCount);
      const vgprCount = countUsedRegisters(this.program).vgpr;
      this.waves = Array.from({ length: waveCount }, () => new Wave(this.program.device.waveSize, vgprCount));
    }
    this.resources.bindings = bindings;
    return this.resources;
  }

  /** Starts a wave, with the arguments that every stage has. */
  protected launch(index: number, isActive: (lane: number) => boolean): Wave {
    const { program } = this;
    const wave = this.waves[index];
    wave.launch(isActive);
    wave.sgprs[Sgpr.internal] = Pointer.internal;
    wave.sgprs[Sgpr.buffers] = program.io.directUniforms ? createHandle(Resource.uniforms) : Pointer.buffers;
    wave.sgprs[Sgpr.images] = Pointer.images;
    wave.sgprs[program.io.argumentSgprs] = index * wave.size * program.scratchBytes;
    return wave;
  }
}

/** The outputs that the rasterizer reads, which it takes from position exports only. */
const RASTERIZER_SLOTS: readonly number[] = (
  ["POS", "PSIZ", "LAYER", "VIEWPORT", "CLIP_DIST0", "CLIP_DIST1", "CULL_DIST0", "CULL_DIST1"] as const
).map((name) => VaryingSlot[name]);

class VertexSimulator extends Launcher implements device.VertexStage {
  readonly stage = "vertex";

  run(batch: device.VertexBatch, bindings: device.Bindings): void {
    const { inputs, outputs } = this.program.io;
    const resources = this.bind(bindings);
    const wave = this.launch(0, (lane) => lane < batch.count);
    wave.sgprs[Sgpr.firstVertex] = batch.firstVertex;
    wave.sgprs[Sgpr.drawId] = batch.drawId;
    wave.sgprs[Sgpr.baseInstance] = batch.baseInstance;
    wave.sgprs[Sgpr.vertexBuffers] = Pointer.vertexBuffers;
    const handle = createHandle(Resource.vertexBuffer);
    for (let i = 0; i < 4; i++) wave.sgprs[Sgpr.firstVertexBuffer + i] = resources.getDescriptorWord(handle, i);
    for (let lane = 0; lane < batch.count; lane++) {
      wave.vgprs[wave.getRow(Vgpr.vertexId) + lane] = batch.vertexId[lane] - batch.firstVertex;
      wave.vgprs[wave.getRow(Vgpr.instanceId) + lane] = batch.instanceId;
    }

    this.core.run(wave, resources, {
      ...NO_UNITS,
      fetchVertex(buffer, index, lane, out) {
        if ((index | 0) !== batch.vertexId[lane]) throw new MachineFault(`lane ${lane} fetches wrong vertex ${index}`);
        for (let c = 0; c < 4; c++) out.u32[c] = batch.inputs.u32[lane * VERTEX_WORDS + inputs[buffer] * 4 + c];
      },
      runExport(_, { srcs, imm }) {
        for (const [channel, src] of srcs.entries()) {
          const word = outputs.get(4 * imm + channel);
          if (word !== undefined && imm >= ExportTarget.parameter && RASTERIZER_SLOTS.includes(word >> 2)) continue;
          for (let i = 0; i < wave.laneCount && src !== UNDEF && word !== undefined; i++) {
            batch.outputs.u32[wave.lanes[i] * VERTEX_WORDS + word] = wave.read(src, wave.lanes[i]);
          }
        }
      },
    });
  }
}

/** A placeholder for the LDS offset of the primitive's attributes. */
const PRIMITIVE_MASK = 0x5eed0000;

class FragmentSimulator extends Launcher implements device.FragmentStage {
  readonly stage = "fragment";

  run(batch: device.FragmentBatch, bindings: device.Bindings): void {
    const resources = this.bind(bindings);
    const wave = this.launch(0, (lane) => lane < batch.count && batch.covered[lane] !== 0);
    if (wave.laneCount === 0) return;
    wave.sgprs[Sgpr.primitiveMask] = PRIMITIVE_MASK;
    for (let dword = 0; dword < 2; dword++) {
      const nibbles = batch.sampleLocations.subarray(8 * dword, 8 * dword + 8);
      wave.sgprs[Sgpr.sampleLocations + dword] = nibbles.reduceRight((packed, nibble) => (packed << 4) | nibble, 0);
    }
    this.fillArguments(wave, batch);

    this.core.run(wave, resources, {
      ...NO_UNITS,
      interpolate: (_, instr) => this.interpolate(wave, instr, batch),
      // A main part's only export is the null export after all pixels are discarded.
      runExport() {},
      readFramebuffer(x, y, lane, out) {
        const isLanePixel = x === (batch.x[lane] & 0xffff) && y === (batch.y[lane] & 0xffff);
        if (!isLanePixel) throw new MachineFault(`lane ${lane} reads the wrong pixel, (${x}, ${y})`);
        for (let c = 0; c < 4; c++) out.u32[c] = batch.framebuffer.u32[4 * lane + c];
      },
    });

    for (let lane = 0; lane < batch.count; lane++) {
      const isAlive = wave.state === "returned" && wave.isActive(lane);
      if (batch.covered[lane] !== 0 && !isAlive) batch.discarded[lane] = 1;
      if (batch.covered[lane] === 0 && isAlive) throw new MachineFault(`helper lane ${lane} is returned as a pixel`);
    }
    for (const [vgpr, word] of this.program.io.outputs) {
      for (const lane of wave.lanes.subarray(0, wave.laneCount)) {
        batch.outputs.u32[lane * FRAGMENT_WORDS + word] = wave.vgprs[wave.getRow(FIRST_VGPR + vgpr) + lane];
      }
    }
  }

  private fillArguments(wave: Wave, batch: device.FragmentBatch): void {
    const { floats, vgprs } = wave;
    for (let pair = 0; pair < 6; pair += 2) {
      floats.set(batch.perspective.i, wave.getRow(Vgpr.perspective + pair));
      floats.set(batch.perspective.j, wave.getRow(Vgpr.perspective + pair + 1));
      floats.set(batch.linear.i, wave.getRow(Vgpr.linear + pair));
      floats.set(batch.linear.j, wave.getRow(Vgpr.linear + pair + 1));
    }
    const { positionMask, positionAtCorner } = this.program.io;
    const center = positionAtCorner ? 0 : 0.5;
    for (let lane = 0; lane < batch.count; lane++) {
      let reg = Vgpr.position;
      if (positionMask & 1) floats[wave.getRow(reg++) + lane] = batch.x[lane] + center;
      if (positionMask & 2) floats[wave.getRow(reg++) + lane] = batch.y[lane] + center;
      if (positionMask & 4) floats[wave.getRow(reg++) + lane] = batch.z[lane];
      if (positionMask & 8) floats[wave.getRow(reg++) + lane] = 1 / batch.inverseW[lane];
      floats[wave.getRow(reg + AfterPosition.frontFace) + lane] = batch.frontFacing ? 1 : -1;
      vgprs[wave.getRow(reg + AfterPosition.ancillary) + lane] = 0;
      vgprs[wave.getRow(reg + AfterPosition.coverage) + lane] = batch.covered[lane] ? 1 : 0;
      vgprs[wave.getRow(reg + AfterPosition.pixel) + lane] = (batch.x[lane] & 0xffff) | (batch.y[lane] << 16);
    }
  }

  private interpolate(wave: Wave, { op, defs, srcs, imm }: Instr, batch: device.FragmentBatch): void {
    if (wave.sgprs[M0_REG] !== PRIMITIVE_MASK) throw new MachineFault("M0 does not hold the primitive's mask");
    const { floats, lanes, laneCount } = wave;
    const { vertices, primitiveId } = batch;
    const word = 4 * this.program.io.inputs[imm >> 2] + (imm & 3);
    const result = wave.getRow(defs[0].reg);
    if (op === ops.v_interp_mov_f32) {
      const bits = word === 4 * VaryingSlot.PRIMITIVE_ID ? primitiveId : vertices.u32[word];
      for (let i = 0; i < laneCount; i++) wave.vgprs[result + lanes[i]] = bits;
      return;
    }
    const isP1 = op === ops.v_interp_p1_f32;
    const origin = vertices.f32[word];
    const slope = Math.fround(vertices.f32[word + (isP1 ? 1 : 2) * VERTEX_WORDS] - origin);
    const weight = wave.getRow(srcs[0].reg);
    for (let i = 0; i < laneCount; i++) {
      const lane = lanes[i];
      floats[result + lane] = slope * floats[weight + lane] + (isP1 ? origin : floats[result + lane]);
    }
  }
}

class ComputeSimulator extends Launcher implements device.ComputeStage {
  readonly stage = "compute";

  run({ id, count, size }: device.Workgroup, bindings: device.Bindings): void {
    const invocationCount = size[0] * size[1] * size[2];
    const { waveSize } = this.program.device;
    const waveCount = Math.ceil(invocationCount / waveSize);
    const resources = this.bind(bindings, waveCount);
    const units = { ...NO_UNITS, lds: new Memory(this.program.ldsBytes) };
    let waves = Array.from({ length: waveCount }, (_, index) => {
      const wave = this.launch(index, (lane) => index * waveSize + lane < invocationCount);
      wave.sgprs.set(count, Sgpr.workgroupCount);
      wave.sgprs.set(size, Sgpr.workgroupSize);
      wave.sgprs.set(id, Sgpr.workgroupId);
      for (let lane = 0; lane < wave.laneCount; lane++) {
        const localIndex = index * waveSize + lane;
        wave.vgprs[wave.getRow(Vgpr.localId) + lane] = localIndex % size[0];
        wave.vgprs[wave.getRow(Vgpr.localId + 1) + lane] = Math.floor(localIndex / size[0]) % size[1];
        wave.vgprs[wave.getRow(Vgpr.localId + 2) + lane] = localIndex / (size[0] * size[1]);
      }
      return wave;
    });
    while (waves.length > 0) {
      for (const wave of waves) this.core.run(wave, resources, units);
      waves = waves.filter((wave) => wave.state === "at barrier");
    }
  }
}

/** The launchers share only abi.ts with the selector's stage ABIs, so simulation detects a mismatch. */
const LAUNCHERS: Partial<Record<Stage, new (program: Program) => device.StageExecutor>> = {
  vertex: VertexSimulator,
  fragment: FragmentSimulator,
  compute: ComputeSimulator,
};
