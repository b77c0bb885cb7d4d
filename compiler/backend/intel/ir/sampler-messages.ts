/** The sampler's message types and their parameter layouts. */
import type { IntelDeviceInfo } from "../device-info.ts";

/** `_` is an ignored slot. Omitted trailing parameters read as zero. */
export type SamplerParameter = "_" | Coordinate | "ref" | "lod" | "si" | "mcs" | "mcsh" | "offu" | "offv" | Gradient;
type Coordinate = "u" | "v" | "r" | "ai";
type Gradient = `d${"u" | "v" | "r"}d${"x" | "y"}`;

type Action = "sample" | "fetch" | "gather" | "lod" | "size" | "samples";
type LodMode = "quad" | "gradients" | "explicit";

export interface SamplerMessage {
  readonly name: string;
  readonly code: number;
  readonly action: Action;
  /** Where the level of detail comes from. With `quad`, a `lod` parameter is a bias. */
  readonly level: LodMode;
  readonly parameters: Readonly<Partial<Record<IntelDeviceInfo["generation"], readonly SamplerParameter[]>>>;
  /** The layout in SIMD4x2 mode, with four parameters per register. */
  readonly vec4Parameters: readonly SamplerParameter[] | undefined;
}

/** One layout each for generations 6, 7 and 9, and for SIMD4x2. It is empty where the message does not exist. */
function define(name: string, code: number, action: Action, level: LodMode, layouts: string[]): SamplerMessage {
  const [gen6, gen7, gen9 = gen7, vec4 = gen6] = layouts;
  const parseLayout = (text: string) => (text === "" ? undefined : (text.split(" ") as SamplerParameter[]));
  const parameters = { 6: parseLayout(gen6), 7: parseLayout(gen7), 9: parseLayout(gen9) };
  return { name, code, action, level, parameters, vec4Parameters: parseLayout(vec4) };
}

const COORDS = "u v r ai";
const OFFSET = "u v offu offv r";
const PO_C = `ref ${OFFSET}`;
const GRADIENTS = "u dudx dudy v dvdx dvdy r drdx drdy ai";

export const samplerMessages = {
  sample: define("sample", 0, "sample", "quad", [COORDS, COORDS]),
  bias: define("sample_b", 1, "sample", "quad", [`${COORDS} lod`, `lod ${COORDS}`]),
  lod: define("sample_l", 2, "sample", "explicit", [`${COORDS} lod`, `lod ${COORDS}`]),
  compare: define("sample_c", 3, "sample", "quad", [`${COORDS} ref`, `ref ${COORDS}`]),
  gradients: define("sample_d", 4, "sample", "gradients", [`${COORDS} dudx dudy dvdx dvdy drdx drdy`, GRADIENTS]),
  biasCompare: define("sample_b_c", 5, "sample", "quad", [`${COORDS} ref lod`, `ref lod ${COORDS}`]),
  lodCompare: define("sample_l_c", 6, "sample", "explicit", [`${COORDS} ref lod`, `ref lod ${COORDS}`]),
  fetch: define("ld", 7, "fetch", "explicit", ["u v r lod si", "u lod v r", "u v lod r"]),
  gather: define("gather4", 8, "gather", "explicit", [COORDS, COORDS]),
  queryLod: define("lod", 9, "lod", "quad", [COORDS, COORDS]),
  size: define("resinfo", 10, "size", "explicit", ["lod", "lod"]),
  samples: define("sampleinfo", 11, "samples", "explicit", ["_", "_"]),
  gatherCompare: define("gather4_c", 16, "gather", "explicit", ["", `ref ${COORDS}`, `ref ${COORDS}`, `${COORDS} ref`]),
  gatherOffset: define("gather4_po", 17, "gather", "explicit", ["", OFFSET, OFFSET, "u v r _ offu offv"]),
  gatherOffsetCompare: define("gather4_po_c", 18, "gather", "explicit", ["", PO_C, PO_C, "u v r ref offu offv"]),
  gradientsCompare: define("sample_d_c", 20, "sample", "gradients", ["", "", `ref ${GRADIENTS}`]),
  levelZero: define("sample_lz", 24, "sample", "explicit", ["", "", COORDS]),
  levelZeroCompare: define("sample_c_lz", 25, "sample", "explicit", ["", "", `ref ${COORDS}`]),
  fetchLevelZero: define("ld_lz", 26, "fetch", "explicit", ["", "", "u v r"]),
  fetchSampleWide: define("ld2dms_w", 28, "fetch", "explicit", ["", "", "si mcs mcsh u v r"]),
  fetchMcs: define("ld_mcs", 29, "fetch", "explicit", ["", "u v r", "u v r", "u v r"]),
  fetchSample: define("ld2dms", 30, "fetch", "explicit", ["", "si mcs u v r", "si mcs u v r", "u v r _ si mcs"]),
} as const;

/** A gather takes its channel from the header. sampleinfo has no parameters, and a message cannot be empty. */
export function requiresHeader({ action }: SamplerMessage): boolean {
  return action === "gather" || action === "samples";
}

/** The position, in the header's dword 2, of the four bits that each leave one channel out of the response. */
export const CHANNEL_DISABLE_SHIFT = 12;

/** The longest payload that the sampler takes, in registers. */
export const MAX_SAMPLER_PAYLOAD = 11;

/** The values of the descriptor's SIMD mode field. */
export const SAMPLER_MODES = ["SIMD4x2", "SIMD8", "SIMD16"] as const;

function getModeShift(device: IntelDeviceInfo): number {
  return device.generation === 6 ? 16 : 17;
}

/** A sampler descriptor's type and mode fields. The surface goes in bits 0 to 7, and the sampler in 8 to 11. */
export function encodeSampler(device: IntelDeviceInfo, type: SamplerMessage, mode: number): number {
  return (type.code << 12) | (mode << getModeShift(device));
}

export function decodeSampler(device: IntelDeviceInfo, descriptor: number): { type?: SamplerMessage; mode: number } {
  const code = (descriptor & ((1 << getModeShift(device)) - 1)) >>> 12;
  const type = Object.values(samplerMessages).find((message) => message.code === code);
  return { type, mode: (descriptor >>> getModeShift(device)) & 3 };
}

/** The number of samplers that a descriptor can index, relative to the table address in g0 or the header. */
export const DESCRIPTOR_SAMPLERS = 16;
export const SAMPLER_TABLE_FIELD = 3;
export const SAMPLER_STATE_BYTES = 16;
