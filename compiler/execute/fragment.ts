/** Fragment-only operations: interpolation, derivatives across a quad, and framebuffer reads. */
import { VERTEX_WORDS } from "../device/stage.ts";
import type { IntrinsicInstr } from "../ir/instr.ts";
import { intrinsics } from "../ir/intrinsics.ts";
import type { InterpMode } from "../ir/variable.ts";
import { getEpsilon } from "./alu-error-bounds.ts";
import {
  type ExecState,
  type Lanes,
  REGION_BYTES,
  REGION_SHIFT,
  Regions,
  type Row,
  type Rows,
  type Step,
} from "./state.ts";
import { EXACT } from "./tracker.ts";

/** Computes barycentrics at the pixel center, or extrapolated to `offset` as hardware does. */
export function prepareBarycentric(state: ExecState, results: Rows, mode: InterpMode, offset: Rows | null): Step {
  return (lanes) => {
    const { f32, launch } = state;
    if (launch.fragments === undefined) return;
    const { i, j } = mode === "noperspective" ? launch.fragments.linear : launch.fragments.perspective;
    for (let c = 0; c < 2; c++) {
      const weights = c === 0 ? i : j;
      for (const lane of lanes) f32[results[c] + lane] = weights[lane];
      if (offset === null) continue;
      for (const lane of lanes) {
        const ddx = weights[lane | 1] - weights[lane & ~1];
        const ddy = weights[lane | 2] - weights[lane & ~2];
        f32[results[c] + lane] += ddx * f32[offset[0] + lane] + ddy * f32[offset[1] + lane];
        if (state.tracker === null) continue;
        // Hardware snaps an offset to sixteenths of a pixel, and clamps it to the pixel.
        const inPixel = offset.every((row) => Math.abs(f32[row + lane]) + Math.abs(state.bounds[row + lane]) < 0.5);
        const snapError = inPixel ? (Math.abs(ddx) + Math.abs(ddy)) / 16 : Infinity;
        state.bounds[results[c] + lane] = state.tracker.rounding ? snapError : 0;
      }
    }
  };
}

/** Interpolates the input at `address` between the primitive's three vertices. */
export function prepareInterp(state: ExecState, results: Rows, address: Row, offsets: number[], [i, j]: Rows): Step {
  return (lanes) => {
    const { u32, f32, tracker, bounds } = state;
    const { memory, bounds: inputBounds } = state.regions[Regions.inputs];
    const vertices = memory.f32;
    for (let c = 0; c < results.length; c++) {
      for (let n = 0; n < lanes.length; n++) {
        const lane = lanes[n];
        const pointer = u32[address + lane];
        const word = ((pointer & (REGION_BYTES - 1)) + offsets[c]) >> 2;
        const v0 = vertices[word];
        const v1 = vertices[word + VERTEX_WORDS];
        const v2 = vertices[word + 2 * VERTEX_WORDS];
        const isConstant = v0 === v1 && v0 === v2;
        f32[results[c] + lane] = isConstant ? v0 : v0 + f32[i + lane] * (v1 - v0) + f32[j + lane] * (v2 - v0);
        if (tracker === null) continue;

        const e0 = inputBounds[word];
        const e1 = inputBounds[word + VERTEX_WORDS];
        const e2 = inputBounds[word + 2 * VERTEX_WORDS];
        const exact = e0 <= 0 && e1 <= 0 && e2 <= 0;
        const propagated = Math.max(Math.abs(e0), Math.abs(e1), Math.abs(e2));
        const magnitude = Math.abs(v0) + Math.abs(v1) + Math.abs(v2);
        const gain = 1 + 2 * (Math.abs(f32[i + lane]) + Math.abs(f32[j + lane]));
        let errorBound = gain * propagated + magnitude * (gain * getEpsilon(32) + bounds[i + lane] + bounds[j + lane]);
        if (!tracker.rounding) errorBound = propagated;
        else if (exact && Number.isNaN(v0)) errorBound = 0;
        else if (exact && isConstant && magnitude < Infinity) errorBound = Math.min(-propagated, EXACT);
        const isUnknown = pointer >>> REGION_SHIFT !== Regions.inputs || state.isUnknown(address, lane);
        bounds[results[c] + lane] = isUnknown || Number.isNaN(errorBound) ? Infinity : errorBound;
      }
    }
  };
}

/** Some hardware delivers w, and the shader takes its reciprocal for gl_FragCoord.w. */
export function prepareWBound(state: ExecState, row: Row): Step {
  return (lanes) => {
    for (const lane of lanes) state.bounds[row + lane] = Math.abs(state.f32[row + lane]) * getEpsilon(32);
  };
}

export function prepareFbFetch(state: ExecState, instr: IntrinsicInstr): Step {
  const results = state.getRows(instr);
  const firstComponent = instr.attrs.component;
  return (lanes) => {
    const colors = state.launch.fragments?.framebuffer.u32;
    for (const [c, row] of results.entries()) {
      for (const lane of lanes) state.u32[row + lane] = colors?.[lane * 4 + firstComponent + c] ?? 0;
    }
  };
}

/** The bit of the lane index that changes along each axis of a quad. */
export const X_AXIS = 1;
export const Y_AXIS = 2;

/** The fine derivative in `lane`. For the quad's first lane it equals the coarse derivative. */
export function getDerivative({ f32 }: ExecState, row: Row, lane: number, axis: number): number {
  return f32[row + (lane | axis)] - f32[row + (lane & ~axis)];
}

/** The error bound of a derivative that may be fine or coarse. Infinity unless the whole quad is active. */
export function getDerivativeBound(state: ExecState, row: Row, lanes: Lanes, lane: number, axis: number): number {
  const { f32, bounds, tracker } = state;
  const quadStart = lane & ~3;
  if (lanes[lanes.indexOf(quadStart) + 3] !== quadStart + 3 || !lanes.includes(quadStart)) return Infinity;
  let total = Math.abs(getDerivative(state, row, quadStart, axis) - getDerivative(state, row, quadStart + 3, axis));
  let propagated = 0;
  for (let other = quadStart; other < quadStart + 4; other++) {
    propagated += tracker?.indeterminateLanes.has(other) ? Infinity : Math.abs(bounds[row + other]);
    total += Math.abs(f32[row + other]) * getEpsilon(32);
  }
  if (!tracker?.rounding) return propagated;
  return Number.isNaN(total) ? Infinity : total + propagated;
}

/** ddx and ddy without a suffix are evaluated as fine derivatives. */
export function prepareDerivative(state: ExecState, instr: IntrinsicInstr): Step {
  if (instr.bitSize !== 32) throw state.createUnsupported(`${instr.bitSize}-bit derivatives`, instr);
  const { ddx, ddx_fine, ddx_coarse, ddy_coarse } = intrinsics;
  const axis = [ddx, ddx_fine, ddx_coarse].includes(instr.op) ? X_AXIS : Y_AXIS;
  const laneMask = [ddx_coarse, ddy_coarse].includes(instr.op) ? ~3 : ~0;
  const results = state.getRows(instr);
  const sources = state.getSrc(instr, 0);
  return (lanes) => {
    for (const [c, row] of sources.entries()) {
      for (const lane of lanes) {
        state.f32[results[c] + lane] = getDerivative(state, row, lane & laneMask, axis);
        if (state.tracker) state.bounds[results[c] + lane] = getDerivativeBound(state, row, lanes, lane, axis);
      }
    }
  };
}
