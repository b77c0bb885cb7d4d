/** Decodes sampler messages, and filters with the shared texture sampler. */
import { Memory } from "../../../device/memory.ts";
import { DEFAULT_SAMPLER, gather, queryLod, SampleRequest, sample } from "../../../device/sampler.ts";
import { NO_TEXTURE } from "../../../device/texture.ts";
import { getRlen } from "../ir/messages.ts";
import {
  CHANNEL_DISABLE_SHIFT,
  DESCRIPTOR_SAMPLERS,
  decodeSampler,
  SAMPLER_STATE_BYTES,
  SAMPLER_TABLE_FIELD,
  type SamplerMessage,
  type SamplerParameter,
  samplerMessages,
} from "../ir/sampler-messages.ts";
import { getBuffer, getImage } from "./data-port.ts";
import { type Request, SAMPLER_TABLE } from "./request.ts";

/** Fetches the render target's color at a pixel, for one of the thread's lanes. */
export type TargetReader = (lane: number, x: number, y: number, out: Memory) => void;

const lookup = new SampleRequest();
const texel = Memory.allocateWords(4);
const AXES = ["u", "v", "r"] as const;
const GRADIENTS = AXES.map((axis) => [`d${axis}dx`, `d${axis}dy`] as const);
/** The multisample control value of every pixel: each of sixteen samples is in a plane of its own. */
const MCS = { mcs: 0x76543210, mcsh: 0xfedcba98 | 0 } as const;

/** A message's parameters. In SIMD4x2 mode a register holds four, and lanes 0 and 4 are the two vertices. */
interface Parameters {
  has(name: SamplerParameter): boolean;
  float(name: SamplerParameter, lane: number): number;
  int(name: SamplerParameter, lane: number): number;
}

function decodeParameters(request: Request, names: readonly SamplerParameter[], width: number): Parameters {
  const readParameter = (words: Int32Array | Float32Array, name: SamplerParameter, lane: number): number => {
    const index = names.indexOf(name);
    const word = request.bodyStart * 8 + (width === 0 ? (index >> 2) * 8 + (index & 3) : index * width) + lane;
    return index < 0 || word >= request.length * 8 ? 0 : words[word];
  };
  return {
    has: (name) => names.includes(name),
    float: (name, lane) => readParameter(request.floats, name, lane),
    int: (name, lane) => readParameter(request.payload, name, lane),
  };
}

export function handleSample(request: Request, readTarget?: TargetReader): void {
  const { device } = request.program;
  const { type, mode } = decodeSampler(device, request.descriptor);
  const names = mode === 0 ? type?.vec4Parameters : type?.parameters[device.generation];
  if (type === undefined || names === undefined) throw new Error(`Invalid sampler message: mode=${mode}`);
  const width = mode * 8;
  const parameters = decodeParameters(request, names, width);
  const channels = getResponseChannels(request, mode);
  for (const lane of request.lanes) {
    if (width === 0 && lane % 4 !== 0) continue;
    if (type === samplerMessages.fetchMcs) texel.i32.set([MCS.mcs, MCS.mcsh, 0, 0]);
    else if (type.action === "fetch") fetchTexel(request, parameters, lane, readTarget);
    else if (type.action === "size") querySize(request, parameters.int("lod", lane));
    else if (type.action === "samples") texel.u32.fill(1);
    else filterTexture(request, type, parameters, lane);
    for (const [index, channel] of channels.entries()) request.respond(index * (width || 1) + lane, texel.i32[channel]);
  }
}

/** The header's channel mask selects the channels. Only without a header does Skylake infer them from rlen. */
function getResponseChannels({ bodyStart, payload, descriptor, program }: Request, mode: number): number[] {
  const disabledMask = bodyStart === 0 ? 0 : payload[2] >> CHANNEL_DISABLE_SHIFT;
  const channels = [0, 1, 2, 3].filter((channel) => !(disabledMask & (1 << channel)));
  const expected = mode === 0 ? 1 : channels.length * mode;
  const actual = getRlen(descriptor);
  if (actual !== expected && (bodyStart !== 0 || !program.device.shortSamples)) {
    throw new Error(`Invalid sampler message: rlen=${actual}, but its channel mask returns ${expected} registers`);
  }
  return channels;
}

function getTexture({ surface, bindings }: Request): typeof NO_TEXTURE {
  return (surface?.kind === "texture" && bindings.textures[surface.index]) || NO_TEXTURE;
}

function getSamplerIndex({ bodyStart, payload, descriptor }: Request): number {
  const table = bodyStart === 0 ? SAMPLER_TABLE : payload[SAMPLER_TABLE_FIELD];
  return (table - SAMPLER_TABLE) / SAMPLER_STATE_BYTES + ((descriptor >> 8) & (DESCRIPTOR_SAMPLERS - 1));
}

function getTexelOffset({ bodyStart, payload }: Request, axis: number): number {
  return bodyStart === 0 ? 0 : (payload[2] << (20 + 4 * axis)) >> 28;
}

function fetchTexel(request: Request, parameters: Parameters, lane: number, readTarget?: TargetReader): void {
  const [u, v, r] = AXES.map((name, axis) => parameters.int(name, lane) + getTexelOffset(request, axis));
  const kind = request.surface?.kind;
  if (kind === "texture") {
    for (const name of ["mcs", "mcsh"] as const) {
      if (parameters.has(name) && parameters.int(name, lane) !== MCS[name]) {
        throw new Error(`Invalid multisample fetch: parameter ${name} is not the result of ld_mcs`);
      }
    }
    const texture = getTexture(request);
    const { dim, arrayed } = texture.levels[0];
    // For a 1D or 2D surface that is not an array, r is still an array index, and only 0 is in range.
    const isOutOfRange = r !== 0 && !arrayed && (dim === "1d" || dim === "2d") && texture !== NO_TEXTURE;
    texture.fetch(isOutOfRange ? -1 : u, v, r, parameters.int("lod", lane), texel);
  } else if (kind === "target") readTarget?.(request.inst.group + lane, u, v, texel);
  // A constant buffer is bound as four floats at every byte.
  else for (let c = 0; c < 4; c++) texel.u32[c] = getBuffer(request).load((u >>> 0) + c * 4);
}

function querySize(request: Request, lod: number): void {
  const kind = request.surface?.kind;
  if (kind === "texture") {
    const texture = getTexture(request);
    texture.querySize(lod, texel);
    // Generation 6 reports a depth of 0 for a surface with one layer.
    if (request.program.device.generation === 6 && texture.levels[0].sliceCount === 1) texel.u32[2] = 0;
  } else if (kind === "image") {
    const image = getImage(request);
    image.querySize(texel);
    // A cube image is bound as a 2D array of its faces.
    if (image.dim === "cube") texel.u32[2] = image.sliceCount;
  } else texel.u32[0] = getBuffer(request).bytes.length;
}

function filterTexture(request: Request, type: SamplerMessage, parameters: Parameters, lane: number): void {
  const quad = lane & ~3;
  lookup.reset();
  for (let axis = 0; axis < 3; axis++) {
    const name = AXES[axis];
    lookup.coord[axis] = parameters.float(name, lane);
    lookup.offset[axis] = getTexelOffset(request, axis);
    if (type.level === "quad") {
      lookup.ddx[axis] = parameters.float(name, quad + 1) - parameters.float(name, quad);
      lookup.ddy[axis] = parameters.float(name, quad + 2) - parameters.float(name, quad);
    } else if (type.level === "gradients") {
      lookup.ddx[axis] = parameters.float(GRADIENTS[axis][0], lane);
      lookup.ddy[axis] = parameters.float(GRADIENTS[axis][1], lane);
    }
  }
  lookup.coord[3] = parameters.float("ai", lane);
  // Offsets in the payload have six bits.
  lookup.offset[0] += (parameters.int("offu", lane) << 26) >> 26;
  lookup.offset[1] += (parameters.int("offv", lane) << 26) >> 26;
  lookup.explicitLod = type.level === "explicit";
  lookup.lod = parameters.float("lod", lane);
  lookup.shadow = parameters.has("ref");
  lookup.reference = parameters.float("ref", lane);

  const { dim } = getTexture(request).levels[0];
  if (dim === "cube" && type.level === "gradients") throw new Error(`${type.name} is invalid on a cube surface`);
  if (dim === "rect" && lookup.offset.some((offset) => offset !== 0)) {
    throw new Error(`${type.name} takes no texel offset with unnormalized coordinates`);
  }

  const { program, bindings, bodyStart, payload } = request;
  const sampler = bindings.samplers[program.layout.samplers[getSamplerIndex(request)]] ?? DEFAULT_SAMPLER;
  if (type.action === "sample") sample(getTexture(request), sampler, lookup, texel);
  else if (type.action === "lod") queryLod(getTexture(request), sampler, lookup, texel);
  else gather(getTexture(request), sampler, lookup, bodyStart === 0 ? 0 : (payload[2] >> 16) & 3, texel);
}
