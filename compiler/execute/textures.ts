/** Texture instructions, on the device's sampler. */
import { Memory } from "../device/memory.ts";
import { DEFAULT_SAMPLER, gather, queryLod, SampleRequest, type Sampler, sample } from "../device/sampler.ts";
import { NO_TEXTURE, type Texture } from "../device/texture.ts";
import { countCoordComponents, type TexSrcType } from "../ir/attributes.ts";
import type { TexInstr } from "../ir/instr.ts";
import { encodeFloat } from "../ir/numbers.ts";
import { hasImplicitDerivatives, texSource } from "../ir/query.ts";
import type { AddressMap } from "./addresses.ts";
import { getEpsilon, isShortFraction } from "./alu-error-bounds.ts";
import { getDerivative, getDerivativeBound, X_AXIS, Y_AXIS } from "./fragment.ts";
import { type ExecState, type Lanes, REGION_BYTES, type Row, type Rows, type Step } from "./state.ts";
import { EXACT } from "./tracker.ts";

const LOOKUP_WORK = 100;

export function prepareTex(state: ExecState, addresses: AddressMap, tex: TexInstr): Step {
  const lookup = new TextureLookup(state, addresses, tex);
  return (lanes) => {
    state.work += LOOKUP_WORK * lanes.length;
    for (const lane of lanes) lookup.run(lanes, lane);
  };
}

/** The binding table index of the handle that `deref` points at, or -1. */
export function getHandleIndex(state: ExecState, addresses: AddressMap, deref: Row, lane: number): number {
  const address = state.u32[deref + lane];
  return address < REGION_BYTES ? -1 : (addresses.resources.handleIndices.get(address % REGION_BYTES) ?? -1);
}

const request = new SampleRequest();
const texel = Memory.allocateWords(4);
const perturbed = Memory.allocateWords(4);
const texelBounds = new Float64Array(4);
const texelDeltas = new Float64Array(4);

const INTEGER_SOURCES: TexSrcType[] = ["offset", "texture_offset", "sampler_offset", "texture_deref", "sampler_deref"];
const UNSUPPORTED_SOURCES: TexSrcType[] = ["texture_handle", "sampler_handle", "backend1", "backend2"];

class TextureLookup {
  private readonly sources: Partial<Record<TexSrcType, Rows>> = {};
  private readonly results: Rows;
  private readonly axisCount: number;
  private readonly usesImplicitLod: boolean;
  private readonly usesSampler: boolean;
  private texture: Texture = NO_TEXTURE;
  private sampler: Sampler = DEFAULT_SAMPLER;
  private readonly state: ExecState;
  private readonly addresses: AddressMap;
  private readonly tex: TexInstr;

  constructor(state: ExecState, addresses: AddressMap, tex: TexInstr) {
    this.state = state;
    this.addresses = addresses;
    this.tex = tex;
    for (const type of tex.attrs.srcTypes) {
      const def = texSource(tex, type)?.def;
      if (def === undefined) continue;
      if (UNSUPPORTED_SOURCES.includes(type) || def.bitSize === 16) {
        throw state.createUnsupported(`a ${def.bitSize}-bit ${type} as a texture source`, tex);
      }
      this.sources[type] = state.getRows(def);
    }
    this.results = state.getRows(tex);
    this.axisCount = countCoordComponents(tex.attrs.dim);
    this.usesImplicitLod = hasImplicitDerivatives(tex) && state.shader.stage === "fragment";
    this.usesSampler = ["tex", "txb", "txl", "txd", "tg4", "lod"].includes(tex.op);
  }

  run(lanes: Lanes, lane: number): void {
    const { state, tex, results, sources } = this;
    const { textureIndex, samplerIndex, destType } = tex.attrs;
    const { bindings } = state;
    const samplerDeref = sources.sampler_deref ?? sources.texture_deref;
    const texture = this.getIndex(sources.texture_deref, textureIndex, "texture_offset", lane);
    const sampler = this.getIndex(samplerDeref, samplerIndex, "sampler_offset", lane);
    this.texture = bindings.textures[texture] ?? NO_TEXTURE;
    this.sampler = bindings.samplers[sampler] ?? DEFAULT_SAMPLER;

    if (this.usesSampler) {
      this.fillRequest(lane);
      this.filter(texel);
    } else this.fetch(lane);
    for (let c = 0; c < results.length; c++) {
      const word = destType === "float16" && tex.bitSize === 16 ? Number(encodeFloat(texel.f32[c], 16)) : texel.u32[c];
      state.u32[results[c] + lane] = tex.bitSize === 16 ? word & 0xffff : word;
    }
    if (state.tracker === null) return;
    this.computeBounds(lanes, lane, state.tracker.rounding);
    for (let c = 0; c < results.length; c++) state.bounds[results[c] + lane] = texelBounds[c];
  }

  private getIndex(deref: Rows | undefined, baseIndex: number, offset: TexSrcType, lane: number): number {
    if (deref === undefined) return baseIndex + this.readInt(offset, 0, lane);
    return getHandleIndex(this.state, this.addresses, deref[0], lane);
  }

  private readInt(type: TexSrcType, component: number, lane: number): number {
    const row = this.sources[type]?.[component];
    return row === undefined ? 0 : this.state.i32[row + lane];
  }

  private fetch(lane: number): void {
    const getCoord = (c: number): number => this.readInt("coord", c, lane) + this.readInt("offset", c, lane);
    const lod = this.readInt("lod", 0, lane);
    const { op } = this.tex;
    if (op === "txf" || op === "txf_ms") this.texture.fetch(getCoord(0), getCoord(1), getCoord(2), lod, texel);
    else if (op === "txs") this.texture.querySize(lod, texel);
    else texel.u32[0] = op === "query_levels" ? this.texture.levels.length : 1;
  }

  private fillRequest(lane: number): void {
    const { state, axisCount } = this;
    const { f32 } = state;
    const { coord = [], projector, comparator, lod = this.sources.bias, min_lod, ddx, ddy } = this.sources;
    const divisor = projector === undefined ? 1 : f32[projector[0] + lane];
    request.reset();
    for (let c = 0; c < coord.length; c++) request.coord[c] = f32[coord[c] + lane] / (c < axisCount ? divisor : 1);
    for (let c = 0; c < axisCount; c++) {
      request.offset[c] = this.readInt("offset", c, lane);
      if (ddx !== undefined && ddy !== undefined) {
        request.ddx[c] = f32[ddx[c] + lane];
        request.ddy[c] = f32[ddy[c] + lane];
      } else if (this.usesImplicitLod) {
        request.ddx[c] = this.getSlope(coord[c], lane & ~3, X_AXIS);
        request.ddy[c] = this.getSlope(coord[c], lane & ~3, Y_AXIS);
      }
    }
    request.explicitLod = !this.usesImplicitLod && ddx === undefined;
    if (lod !== undefined) request.lod = f32[lod[0] + lane];
    if (min_lod !== undefined) request.minLod = f32[min_lod[0] + lane];
    request.shadow = comparator !== undefined;
    if (comparator !== undefined) request.reference = f32[comparator[0] + lane] / divisor;
  }

  private getSlope(row: Row, lane: number, axis: number): number {
    const { f32 } = this.state;
    const projector = this.sources.projector?.[0];
    if (projector === undefined) return getDerivative(this.state, row, lane, axis);
    const [lowLane, highLane] = [lane & ~axis, lane | axis];
    return f32[row + highLane] / f32[projector + highLane] - f32[row + lowLane] / f32[projector + lowLane];
  }

  private filter(out: Memory): void {
    const { texture, sampler } = this;
    const { component, gatherOffsets } = this.tex.attrs;
    if (this.tex.op === "lod") queryLod(texture, sampler, request, out);
    else if (this.tex.op !== "tg4") sample(texture, sampler, request, out);
    else if (gatherOffsets === null) gather(texture, sampler, request, component, out);
    else {
      // Each offset selects the texel at the origin of its footprint, which a gather returns last.
      const words = [0, 2, 4, 6].map((start) => {
        request.offset.set(gatherOffsets.slice(start, start + 2));
        gather(texture, sampler, request, component, out);
        return out.u32[3];
      });
      out.u32.set(words);
    }
  }

  /** Sets `texelBounds` by sampling again at both ends of each operand's interval. */
  private computeBounds(lanes: Lanes, lane: number, rounding: boolean): void {
    const { state, sources, texture } = this;
    const isFloat = this.usesSampler && texture.levels[0].format.type === "float";
    texelBounds.fill(0);
    for (const type of this.tex.attrs.srcTypes) {
      const continuous = this.usesSampler && !INTEGER_SOURCES.includes(type);
      for (const row of sources[type] ?? []) {
        const bound = state.bounds[row + lane];
        const finite = !continuous || !rounding || Math.abs(state.f32[row + lane]) < 2 ** 20;
        if (bound === Infinity || (bound > 0 && !continuous) || !finite) texelBounds.fill(Infinity);
      }
    }
    const missingSampler = this.usesSampler && this.sampler === DEFAULT_SAMPLER;
    const missingLevel = !this.usesSampler && this.readInt("lod", 0, lane) >>> 0 >= texture.levels.length;
    if (rounding && (texture === NO_TEXTURE || missingSampler || missingLevel)) texelBounds.fill(Infinity);
    if (!rounding || !this.usesSampler || texelBounds[0] === Infinity) return;

    const { coord = [], comparator } = sources;
    for (const [c, row] of coord.entries()) {
      const radius = this.getOperandBound(row, lane, request.coord[c], c < this.axisCount);
      const size = this.tex.attrs.dim === "Rect" ? 1 : texture.levels[0].width;
      if (!(radius * size < 0.25)) texelBounds.fill(Infinity);
      this.perturb(request.coord, c, radius);
    }
    if (comparator !== undefined) {
      this.perturb(request, "reference", this.getOperandBound(comparator[0], lane, request.reference, true));
    }
    if (texture.levels.length > 1 || this.tex.op === "lod") this.perturbLod(lanes, lane);
    for (let c = 0; c < 4; c++) {
      const isStable = texelBounds[c] === 0;
      if (!isFloat) texelBounds[c] = isStable ? 0 : Infinity;
      else if (isStable && isShortFraction(texel.f32[c])) texelBounds[c] = EXACT;
      else texelBounds[c] += (1 + Math.abs(texel.f32[c])) * getEpsilon(this.tex.bitSize);
    }
  }

  /** The error bound of an operand after projection and target-specific lowering. */
  private getOperandBound(row: Row, lane: number, value: number, projected: boolean): number {
    const { f32, bounds } = this.state;
    const projector = projected ? this.sources.projector?.[0] : undefined;
    let error = Math.abs(bounds[row + lane]);
    if (projector !== undefined)
      error = (error + Math.abs(value * bounds[projector + lane])) / Math.abs(f32[projector + lane]);
    return 2 * error + (1 + Math.abs(value)) * getEpsilon(32) * 4;
  }

  private perturbLod(lanes: Lanes, lane: number): void {
    const { state } = this;
    const { coord = [], projector, lod = this.sources.bias, ddx, ddy } = this.sources;
    let radius = 2 ** -12 + (lod === undefined ? 0 : Math.abs(state.bounds[lod[0] + lane]));
    if (!request.explicitLod) {
      let slope = 0;
      let error = 0;
      for (let c = 0; c < this.axisCount; c++) {
        slope = Math.max(slope, Math.abs(request.ddx[c]), Math.abs(request.ddy[c]));
        if (ddx !== undefined && ddy !== undefined) {
          error += Math.abs(state.bounds[ddx[c] + lane]) + Math.abs(state.bounds[ddy[c] + lane]);
        } else for (const axis of [X_AXIS, Y_AXIS]) error += getDerivativeBound(state, coord[c], lanes, lane, axis);
      }
      // Targets project a quad's coordinates in different ways.
      const isProjected = projector !== undefined || this.tex.attrs.dim === "Cube";
      const isMagnified = !isProjected && (slope + error) * this.texture.levels[0].width * 2 ** (request.lod + 1) < 1;
      if (!isMagnified) radius += isProjected || !(error < slope / 8) ? Infinity : (4 * error) / slope;
    }
    if (!(radius < 0.5)) texelBounds.fill(Infinity);
    this.perturb(request, "lod", radius);
  }

  /** Adds the texel's change when `operands[key]` is offset by ±`radius` to `texelBounds`, then restores it. */
  private perturb<Key extends PropertyKey>(operands: Record<Key, number>, key: Key, radius: number): void {
    if (texelBounds[0] === Infinity && texelBounds[3] === Infinity) return;
    const isFloat = this.texture.levels[0].format.type === "float";
    const center = operands[key];
    texelDeltas.fill(0);
    for (let side = -1; side <= 1; side += 2) {
      operands[key] = center + side * radius;
      this.filter(perturbed);
      for (let c = 0; c < 4; c++) {
        const delta = isFloat ? perturbed.f32[c] - texel.f32[c] : perturbed.u32[c] - texel.u32[c];
        texelDeltas[c] = Math.max(texelDeltas[c], Math.abs(delta));
      }
    }
    operands[key] = center;
    for (let c = 0; c < 4; c++) texelBounds[c] += Number.isNaN(texelDeltas[c]) ? Infinity : texelDeltas[c];
  }
}
