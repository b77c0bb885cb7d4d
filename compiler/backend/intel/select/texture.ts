import type { TexSrcType } from "../../../ir/attributes.ts";
import type { TexInstr } from "../../../ir/instr.ts";
import { componentsRead, texSource } from "../../../ir/query.ts";
import { messages } from "../ir/messages.ts";
import { Cond, eu, type Opcode } from "../ir/opcodes.ts";
import { D, F, immUD, NULL, NULL_D, type Reg, type RegType, register, UD, VF } from "../ir/reg.ts";
import {
  CHANNEL_DISABLE_SHIFT,
  DESCRIPTOR_SAMPLERS,
  encodeSampler,
  MAX_SAMPLER_PAYLOAD,
  requiresHeader,
  SAMPLER_STATE_BYTES,
  SAMPLER_TABLE_FIELD,
  type SamplerMessage,
  type SamplerParameter,
  samplerMessages,
} from "../ir/sampler-messages.ts";
import { emitG0Header, emitSend } from "../ir/send.ts";
import { gatherChannels, splat } from "../vec4/operands.ts";
import { emitMath } from "./alu-rules.ts";
import type { Selector } from "./selector.ts";
import { indexSampler, indexSurface, sliceLanes, splitMessage, type TableIndex } from "./surfaces.ts";

export type SamplerParameters = Partial<Record<SamplerParameter, Reg>>;

interface TextureBinding extends TableIndex {
  /** Bytes to add to the sampler table's address, when the sampler index may exceed the descriptor's field. */
  readonly tableOffset?: Reg;
}

export interface SamplerRequest extends TextureBinding {
  readonly type: SamplerMessage;
  readonly parameters: SamplerParameters;
  /** The header's third field: texel offsets, and the channel to gather. */
  readonly headerBits?: number;
  readonly resultType: RegType;
  readonly channelMask: number;
}

/** Sends a sampler message, and returns the channels up to the last that is needed. */
export function emitSample(s: Selector, request: SamplerRequest): Reg[] {
  const { type, parameters, headerBits = 0, dynamicControl, tableOffset } = request;
  const layout = type.parameters[s.device.generation];
  if (layout === undefined) throw s.unsupported(`the sampler message ${type.name}`);
  const hasShortResponse = s.device.shortSamples && type.action !== "gather";
  const channelCount = hasShortResponse ? 32 - Math.clz32(request.channelMask | 1) : 4;
  const disabledChannels = ((15 << channelCount) & 15) << CHANNEL_DISABLE_SHIFT;
  const hasHeader = headerBits !== 0 || tableOffset !== undefined || requiresHeader(type);
  const header = hasHeader ? [getSamplerHeader(s, headerBits | disabledChannels, tableOffset)] : [];
  if (s.program.isVec4) return emitVec4Sample(s, request, header);

  // A fetch reads every coordinate, and other messages only those that the surface has.
  const data = layout.map((name) => parameters[name] ?? (type.action === "fetch" ? immUD(0) : NULL));
  while (data.length > 1 && (data[data.length - 1].isNull || isZero(data.at(-1)))) data.pop();

  const fitsSimd16 = header.length + data.length * 2 <= MAX_SAMPLER_PAYLOAD && type.level !== "gradients";
  return splitMessage(s, fitsSimd16 ? 16 : 8, request.resultType, channelCount, (b, dst, responseLength) => {
    const control = request.control | encodeSampler(s.device, type, b.execSize >> 3);
    const message = messages.sample;
    emitSend(b, { message, control, dynamicControl, header, data: sliceLanes(b, data) }, dst, responseLength);
  });
}

/** In SIMD4x2 mode a register holds four parameters, or the four results. */
function emitVec4Sample(s: Selector, request: SamplerRequest, header: readonly Reg[]): Reg[] {
  const { type, parameters, dynamicControl } = request;
  if (type.vec4Parameters === undefined) throw s.unsupported(`the sampler message ${type.name} in a vec4 shader`);
  const values = type.vec4Parameters.map((name) => parameters[name] ?? null);
  while (values.length > 1 && values.at(-1) === null) values.pop();
  const data: Reg[] = [];
  for (let first = 0; first < values.length; first += 4) {
    const gathered = gatherChannels(s.b, values.slice(first, first + 4));
    data.push(gathered.type === VF ? s.b.compute(eu.mov, F, gathered) : gathered);
  }
  const dst = s.b.temp(request.resultType);
  const control = request.control | encodeSampler(s.device, type, 0);
  emitSend(s.b, { message: messages.sample, control, dynamicControl, header, data }, dst, 1);
  return [0, 1, 2, 3].map((channel) => splat(dst, channel));
}

function isZero(value: Reg | undefined): boolean {
  return value === undefined || (value.isImmediate && value.bits === 0);
}

function getSamplerHeader(s: Selector, bits: number, tableOffset: Reg | undefined): Reg {
  const emitHeader = (): Reg => {
    const header = emitG0Header(s.b, bits);
    if (tableOffset === undefined) return header;
    const table = register(0, UD).element(SAMPLER_TABLE_FIELD);
    s.b.allLanes(1).binary(eu.add, header.plusBytes(4 * SAMPLER_TABLE_FIELD), table, tableOffset);
    return header;
  };
  // Only a split send can use one header for several payloads.
  return s.device.splitSends && !tableOffset ? s.getCached(`sampler header ${bits}`, emitHeader) : emitHeader();
}

const COORDINATES = ["u", "v", "r", "ai"] as const;
const AXES = ["u", "v", "r"] as const;
type ParameterBySource = Partial<Record<TexSrcType, SamplerParameter>>;
const SCALAR_SOURCES: ParameterBySource = { comparator: "ref", bias: "lod", lod: "lod", ms_index: "si" };

export function selectTexture(s: Selector, tex: TexInstr): void {
  const parameters = readParameters(s, tex);
  const headerBits = encodeOffsets(s, tex, parameters) | (tex.op === "tg4" ? tex.attrs.component << 16 : 0);
  const type = chooseMessage(s, tex, parameters);
  const { control, dynamicControl, tableOffset } = bindTexture(s, tex, type);
  if (tex.op === "txf_ms" && s.device.generation > 6) {
    // A compressed surface stores each distinct color of a pixel once, and its MCS maps samples to those planes.
    const channelMask = s.device.generation === 9 ? 3 : 1;
    const request = {
      control,
      dynamicControl,
      type: samplerMessages.fetchMcs,
      parameters,
      resultType: UD,
      channelMask,
    };
    [parameters.mcs, parameters.mcsh] = emitSample(s, request);
  }
  const resultType = tex.attrs.destType === "float32" ? F : UD;
  const channelMask = tex.op === "query_levels" ? 8 : componentsRead(tex);
  const request = { control, dynamicControl, tableOffset, type, parameters, headerBits, resultType, channelMask };
  const results = emitSample(s, request);
  if (tex.op === "query_levels") results[0] = emitLevelCount(s, results);
  if (tex.op === "txs" && s.device.generation === 6 && componentsRead(tex) & 4) results[2] = emitLayerCount(s, results);
  for (let c = 0; c < Math.min(results.length, tex.numComponents); c++) s.define(tex, c, results[c]);
}

/** Wa_1940217: resinfo's level count is undefined for a null surface, whose width is 0. */
function emitLevelCount({ b }: Selector, [width, , , levelCount]: Reg[]): Reg {
  b.cmp(Cond.NZ, NULL_D, width, immUD(0));
  return b.select(b.temp(UD), levelCount, immUD(0)).dst;
}

/** Generation 6 reports a depth of 0 for one layer. The width is 0 only where there is no such level or surface. */
function emitLayerCount({ b }: Selector, [width, , depth]: Reg[]): Reg {
  const minimum = b.extreme(Cond.L, b.temp(UD), width, immUD(1)).dst;
  return b.extreme(Cond.GE, b.temp(UD), depth, minimum).dst;
}

function readParameters(s: Selector, tex: TexInstr): SamplerParameters {
  const parameters: SamplerParameters = {};
  for (let index = 0; index < tex.srcs.length; index++) {
    const type = tex.attrs.srcTypes[index];
    const { def } = tex.srcs[index];
    const scalar = SCALAR_SOURCES[type];
    if (scalar !== undefined) {
      parameters[scalar] = s.read(def);
    } else if (type === "coord") {
      for (let c = 0; c < def.numComponents; c++) parameters[COORDINATES[c]] = s.read(def, c);
      if (tex.attrs.dim !== "Cube") continue;
      const direction = AXES.map((_, c) => s.readAs(def, c, F));
      [parameters.u, parameters.v, parameters.r] = normalizeCubeCoord(s, direction);
    } else if (type === "ddx" || type === "ddy") {
      const axis = type === "ddx" ? "x" : "y";
      for (let c = 0; c < def.numComponents; c++) parameters[`d${AXES[c]}d${axis}`] = s.read(def, c);
    } else if (type !== "offset" && type !== "texture_offset" && type !== "sampler_offset") {
      throw s.unsupported(`a texture's ${type} source`, tex);
    }
  }
  const isFetch = tex.op === "txf" || tex.op === "txf_ms";
  if (tex.op === "txs" || tex.op === "query_levels" || isFetch) parameters.lod ??= immUD(0);
  // A fetch checks the range of every coordinate, also of those that the surface does not have.
  if (isFetch) for (const axis of AXES) parameters[axis] ??= immUD(0);
  return parameters;
}

/** The sampler requires a direction whose largest component is 1 or -1. */
function normalizeCubeCoord(s: Selector, direction: Reg[]): Reg[] {
  const { b } = s;
  const largest = direction.map((c) => c.absolute()).reduce((x, y) => b.extreme(Cond.GE, b.temp(F), x, y).dst);
  const scale = emitMath(s, b, eu.inv, largest);
  return direction.map((value) => b.compute(eu.mul, F, value, scale));
}

/** Returns the header bits for offsets that are small constants. A gather's other offsets become parameters. */
function encodeOffsets(s: Selector, tex: TexInstr, parameters: SamplerParameters): number {
  const source = texSource(tex, "offset")?.def;
  if (source === undefined) return 0;
  const offsets = AXES.slice(0, source.numComponents).map((_, axis) => s.readAs(source, axis, D));
  if (offsets.every(({ isImmediate, bits }) => isImmediate && bits >= -8 && bits < 8)) {
    return offsets.reduce((packed, { bits }, axis) => packed | ((bits & 15) << (8 - 4 * axis)), 0);
  }
  if (tex.op !== "tg4") throw s.unsupported("a texel offset that is not a constant from -8 to 7", tex);
  [parameters.offu, parameters.offv] = offsets;
  return 0;
}

function chooseMessage(s: Selector, tex: TexInstr, { ref, lod, offu }: SamplerParameters): SamplerMessage {
  const { op } = tex;
  const types = samplerMessages;
  const isLevelZero = s.device.shortSamples && isZero(lod);
  if (op === "tex") return ref ? types.compare : types.sample;
  if (op === "txb") return ref ? types.biasCompare : types.bias;
  if (op === "txl" && isLevelZero) return ref ? types.levelZeroCompare : types.levelZero;
  if (op === "txl") return ref ? types.lodCompare : types.lod;
  if (op === "txd") return ref ? types.gradientsCompare : types.gradients;
  if (op === "txf") return isLevelZero ? types.fetchLevelZero : types.fetch;
  if (op === "txf_ms") return { 6: types.fetch, 7: types.fetchSample, 9: types.fetchSampleWide }[s.device.generation];
  if (op === "tg4" && offu) return ref ? types.gatherOffsetCompare : types.gatherOffset;
  if (op === "tg4") return ref ? types.gatherCompare : types.gather;
  if (op === "lod") return types.queryLod;
  if (op === "txs" || op === "query_levels") return types.size;
  if (op === "texture_samples") return types.samples;
  throw s.unsupported(op, tex);
}

function bindTexture(s: Selector, tex: TexInstr, { action }: SamplerMessage): TextureBinding {
  const surface = indexSurface(s, "texture", tex.attrs.textureIndex, texSource(tex, "texture_offset")?.def);
  if (action !== "sample" && action !== "gather" && action !== "lod") return surface;
  const entry = indexSampler(s, tex.attrs.samplerIndex, texSource(tex, "sampler_offset")?.def);
  const { tableOffset, ...sampler } = splitSamplerIndex(s, entry);
  const control = surface.control | (sampler.control << 8);
  if (sampler.dynamicControl === undefined) return { control, dynamicControl: surface.dynamicControl, tableOffset };
  const shifted = s.scalar.compute(eu.shl, UD, sampler.dynamicControl, immUD(8)).element(0);
  const combined = s.scalar.compute(eu.or, UD, shifted, surface.dynamicControl ?? immUD(0));
  return { control, dynamicControl: combined.element(0), tableOffset };
}

/** Splits a sampler index into the descriptor's field and a table offset. */
function splitSamplerIndex(s: Selector, entry: TableIndex): TextureBinding {
  const { control, dynamicControl } = entry;
  const mask = DESCRIPTOR_SAMPLERS - 1;
  if ((dynamicControl === undefined ? control : s.program.layout.samplers.length - 1) <= mask) return entry;
  if (dynamicControl === undefined) {
    return { control: control & mask, tableOffset: immUD((control & ~mask) * SAMPLER_STATE_BYTES) };
  }
  const emitScalar = (op: Opcode, x: Reg, y: number): Reg => s.scalar.compute(op, UD, x, immUD(y)).element(0);
  const index = emitScalar(eu.add, dynamicControl, control);
  const tableOffset = emitScalar(eu.shl, emitScalar(eu.and, index, ~mask), Math.log2(SAMPLER_STATE_BYTES));
  return { control: 0, dynamicControl: emitScalar(eu.and, index, mask), tableOffset };
}
