/** Vertex attributes, varyings and system values. */
import type { IntrinsicInstr } from "../../../ir/instr.ts";
import { VaryingSlot } from "../../../ir/locations.ts";
import { componentsRead } from "../../../ir/query.ts";
import { AfterPosition, Sgpr, Table, Vgpr } from "../abi.ts";
import { countBits } from "../ir/arithmetic.ts";
import { ops } from "../ir/ops.ts";
import { Flag } from "../ir/program.ts";
import { constant, floatConstant, M0, UNDEF, type Value, v1, ZERO } from "../ir/value.ts";
import { emitDerivative, emitLaneIndex } from "./lanes.ts";
import { FORMAT_LOADS, loadImage } from "./memory.ts";
import type { IntrinsicRule, IntrinsicRules, Selector } from "./selector.ts";

/** The source operand of `v_interp_mov_f32` that names the provoking vertex. */
const PROVOKING_VERTEX = constant(2);

/** The location that an input or output intrinsic accesses. */
export function getLocation(s: Selector, { attrs, srcs }: IntrinsicInstr): number {
  const offset = s.read(srcs[srcs.length - 1]);
  if (offset.kind !== "constant") s.failUnsupported("inputs and outputs with a variable index");
  return attrs.location + offset.bits;
}

function getVertexIndex(s: Selector): Value {
  const emit = (): Value => s.emitVgpr(ops.v_add_u32, s.getArgument(Sgpr.firstVertex), s.getArgument(Vgpr.vertexId));
  return s.emitOnce("vertex index", emit);
}

export function fetchAttribute(s: Selector, instr: IntrinsicInstr): Value[] {
  const location = getLocation(s, instr);
  const buffer = getInputIndex(s, location);
  const attribute = s.emitCached(-1 - location, () => {
    const mask = location === instr.attrs.location ? s.usage.attributeMasks.get(location) : 0xf;
    const count = 32 - Math.clz32(mask || 1);
    const descriptor =
      buffer === 0
        ? s.getArgument(Sgpr.firstVertexBuffer, 4)
        : s.loadDescriptor(Sgpr.vertexBuffers, constant(16 * (buffer - 1)), 4);
    const load = s.emitMemory(FORMAT_LOADS[count - 1], count, [descriptor, ZERO], [getVertexIndex(s)]);
    load.flags = Flag.idxen;
    return [...load.defs];
  });
  return attribute.slice(instr.attrs.component);
}

function getInputIndex({ program }: Selector, location: number): number {
  const { inputs } = program.io;
  return inputs.includes(location) ? inputs.indexOf(location) : inputs.push(location) - 1;
}

/** Reads `count` components of a varying, interpolated with the barycentrics `weights`, or flat if null. */
function readVarying(s: Selector, location: number, first: number, count: number, weights: Value[] | null): Value[] {
  s.emitOnce("m0", () => s.emit(ops.s_mov_b32, [M0], [s.getArgument(Sgpr.primitiveMask)], Flag.pinned).defs[0]);
  const attribute = getInputIndex(s, location);
  const values: Value[] = [];
  for (let c = 0; c < count; c++) {
    values.push(s.program.temp(v1));
    const [op, srcs] = weights === null ? [ops.v_interp_mov_f32, [PROVOKING_VERTEX]] : [ops.p_interp, [...weights]];
    s.emit(op, [values[c]], srcs).imm = 4 * attribute + first + c;
  }
  return values;
}

export const loadFlatVarying: IntrinsicRule = (s, instr) =>
  readVarying(s, getLocation(s, instr), instr.attrs.component, instr.numComponents, null);

/** `offset` is 0 at the sample, 2 at the center and 4 at the centroid. */
function barycentricRule(offset: number): IntrinsicRule {
  return (s, { attrs }) => {
    const reg = (attrs.interpMode === "noperspective" ? Vgpr.linear : Vgpr.perspective) + offset;
    return [s.getArgument(reg), s.getArgument(reg + 1)];
  };
}

const loadCenter = barycentricRule(2);

/** The derivatives are computed in the prologue, since inside a branch other lanes of the quad may be inactive. */
const offsetBarycentrics = (s: Selector, weights: readonly Value[], offset: Value[]): Value[] =>
  weights.map((weight) =>
    (["x", "y"] as const).reduce((sum, axis, c) => {
      const slope = s.emitOnce(`${axis} slope of ${weight.index}`, () => emitDerivative(s, weight, axis, false));
      return s.emitVgpr(ops.v_mad_f32, slope, offset[c], sum);
    }, weight),
  );

function getPsArgument(s: Selector, name: keyof typeof AfterPosition): Value {
  return s.getArgument(Vgpr.position + countBits(s.program.io.positionMask) + AfterPosition[name]);
}

function getSampleId(s: Selector): Value {
  return s.emitVgpr(ops.v_bfe_u32, getPsArgument(s, "ancillary"), constant(8), constant(4));
}

/** The x and y of sample `id` within its pixel, plus `bias`. */
function getSamplePosition(s: Selector, id: Value, bias: number): Value[] {
  const [low, high] = [0, 1].map((dword) => s.getArgument(Sgpr.sampleLocations + dword));
  const locations = s.emitVgpr(ops.v_cndmask_b32, high, low, s.emitSgpr(ops.v_cmp_lt_u32, id, constant(4)));
  // The shift count is taken modulo 32.
  const location = s.emitVgpr(ops.v_lshrrev_b32, s.shiftLeft(id, 3), locations);
  return [0, 4].map((shift) => {
    const sixteenths = s.emitVgpr(ops.v_cvt_f32_u32, s.emitVgpr(ops.v_bfe_u32, location, constant(shift), constant(4)));
    const position = s.emitVgpr(ops.v_mul_f32, floatConstant(1 / 16), sixteenths);
    return bias === 0 ? position : s.emitVgpr(ops.v_add_f32, floatConstant(bias), position);
  });
}

/** The pixel's integer coordinates. */
export function getPixelCoords(s: Selector): Value[] {
  const packed = getPsArgument(s, "pixel");
  return [s.emitVgpr(ops.v_and_b32, constant(0xffff), packed), s.emitVgpr(ops.v_lshrrev_b32, constant(16), packed)];
}

function loadFragCoord(s: Selector): Value[] {
  let reg = Vgpr.position;
  const position = [0, 1, 2, 3].map((c) => ((s.program.io.positionMask >> c) & 1 ? s.getArgument(reg++) : UNDEF));
  if (position[3] !== UNDEF) position[3] = s.emitVgpr(ops.v_rcp_f32, position[3]);
  return position;
}

const loadIsHelper: IntrinsicRule = (s) =>
  s.liveLanes === null ? [ZERO] : s.emit(s.lm.not, [s.program.temp(s.lm.regClass)], [s.liveLanes], Flag.pinned).defs;

const getVec3Argument = (s: Selector, reg: number): Value[] => [0, 1, 2].map((axis) => s.getArgument(reg + axis));

function getWorkgroupSize(s: Selector): Value[] {
  const size = s.shader.info.workgroupSize;
  return size.includes(0) ? getVec3Argument(s, Sgpr.workgroupSize) : size.map(constant);
}

function getLocalId(s: Selector): Value[] {
  return s.shader.info.workgroupSize.map((size, axis) => (size === 1 ? ZERO : s.getArgument(Vgpr.localId + axis)));
}

function getLocalIndex(s: Selector): Value {
  const size = getWorkgroupSize(s);
  const ids = getLocalId(s);
  return ids.reduceRight((sum, id, i) => (sum === ZERO ? id : s.emitVgpr(ops.v_mad_u32_u24, sum, size[i], id)), ZERO);
}

const divideByWaveSize = (s: Selector, value: Value): Value =>
  s.emitSgpr(ops.s_lshr_b32, value, constant(Math.log2(s.program.device.waveSize)));

export const inputRules: IntrinsicRules = {
  load_input: (s, instr) => s.program.abi.loadInput?.(s, instr) ?? s.failUnsupported(instr.op.name),
  load_interpolated_input: (s, instr) => {
    const weights = s.readAll(instr.srcs[0]).map((weight) => s.toVgpr(weight));
    return readVarying(s, getLocation(s, instr), instr.attrs.component, instr.numComponents, weights);
  },
  load_output: (s, instr) => {
    const channels = Math.max(1, componentsRead(instr)) << instr.attrs.component;
    const framebuffer = s.loadDescriptor(Sgpr.internal, constant(Table.framebuffer), 8);
    return loadImage(s, ops.image_load, framebuffer, getPixelCoords(s), channels).slice(instr.attrs.component);
  },
  load_barycentric_sample: barycentricRule(0),
  load_barycentric_pixel: loadCenter,
  load_barycentric_centroid: barycentricRule(4),
  load_barycentric_at_sample: (s, instr) =>
    offsetBarycentrics(s, loadCenter(s, instr), getSamplePosition(s, s.read(instr.srcs[0]), -0.5)),
  load_barycentric_at_offset: (s, instr) => offsetBarycentrics(s, loadCenter(s, instr), s.readAll(instr.srcs[0])),

  load_vertex_id: (s) => [getVertexIndex(s)],
  load_instance_id: (s) => [s.getArgument(Vgpr.instanceId)],
  load_base_vertex: (s) => [s.getArgument(Sgpr.firstVertex)],
  load_base_instance: (s) => [s.getArgument(Sgpr.baseInstance)],
  load_draw_id: (s) => [s.getArgument(Sgpr.drawId)],
  load_view_index: () => [ZERO],

  load_frag_coord: loadFragCoord,
  load_front_face: (s) => [s.emitSgpr(ops.v_cmp_lt_f32, ZERO, getPsArgument(s, "frontFace"))],
  load_primitive_id: (s) => readVarying(s, VaryingSlot.PRIMITIVE_ID, 0, 1, null),
  load_sample_id: (s) => [getSampleId(s)],
  load_sample_pos: (s) => getSamplePosition(s, getSampleId(s), 0),
  load_sample_mask_in: (s) => [getPsArgument(s, "coverage")],
  load_helper_invocation: loadIsHelper,
  is_helper_invocation: loadIsHelper,

  load_local_invocation_id: getLocalId,
  load_workgroup_id: (s) => getVec3Argument(s, Sgpr.workgroupId),
  load_num_workgroups: (s) => getVec3Argument(s, Sgpr.workgroupCount),
  load_workgroup_size: getWorkgroupSize,
  load_subgroup_size: (s) => [constant(s.program.device.waveSize)],
  load_subgroup_invocation: (s) => [emitLaneIndex(s)],
  load_subgroup_id: (s) => [divideByWaveSize(s, s.toUniform(getLocalIndex(s)))],
  load_num_subgroups: (s) => {
    const invocationCount = getWorkgroupSize(s).reduce((product, size) => s.emitSgpr(ops.s_mul_i32, product, size));
    return [divideByWaveSize(s, s.add(invocationCount, s.program.device.waveSize - 1))];
  },
};
