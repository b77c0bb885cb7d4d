/** Dispatches each intrinsic to the code that prepares it, and converts lowered offsets to addresses. */
import { derefSource, derefVariable } from "../ir/deref.ts";
import type { DerefInstr, IntrinsicInstr } from "../ir/instr.ts";
import { type IntrinsicStorage, intrinsics } from "../ir/intrinsics.ts";
import { isDerivative } from "../ir/query.ts";
import { type AddressMap, getSlotOffset, isFetchOnly, prepareIndex, VERTEX_BYTES } from "./addresses.ts";
import { prepareBarycentric, prepareDerivative, prepareFbFetch, prepareInterp, prepareWBound } from "./fragment.ts";
import { prepareImage } from "./images.ts";
import { type ExecState, REGION_BYTES, REGION_SHIFT, Regions, type Row, type Step } from "./state.ts";
import { prepareSubgroupOp } from "./subgroup.ts";
import { SYSTEM_VALUES } from "./system-values.ts";
import { listScalars, prepareAtomic, prepareLoad, prepareMemcpy, prepareStore } from "./transfers.ts";
import { getComponentOffsets } from "./values.ts";

export class IntrinsicPreparer {
  private readonly state: ExecState;
  private readonly addresses: AddressMap;
  private readonly instr: IntrinsicInstr;
  private readonly steps: Step[];

  constructor(state: ExecState, addresses: AddressMap, instr: IntrinsicInstr, steps: Step[]) {
    this.state = state;
    this.addresses = addresses;
    this.instr = instr;
    this.steps = steps;
  }

  prepare(): void {
    const { state, instr, steps } = this;
    const { name, unknown } = instr.op;
    const step = unknown ? undefined : (this.prepareByName(name) ?? this.prepareByFamily());
    if (step === undefined) throw state.createUnsupported(`the intrinsic ${name}`, instr);
    if (step !== true) steps.push(step);
  }

  /** Returns the step, true if the steps were already appended, or undefined if `name` is not handled here. */
  private prepareByName(name: string): Step | true | undefined {
    const { state, addresses, instr } = this;
    switch (name) {
      case "load_deref":
      case "interp_deref_at_centroid":
      case "interp_deref_at_sample":
      case "interp_deref_at_offset":
        return this.loadDeref();
      case "store_deref":
        return this.store(1, this.getScalar(0), getComponentOffsets(addresses.getType(instr.srcs[0].def)));
      case "copy_deref":
        return this.copyDeref();
      case "memcpy_deref":
        return prepareMemcpy(state, instr);
      case "deref_atomic":
      case "deref_atomic_swap":
        return prepareAtomic(state, instr, this.getScalar(0), 1);
      case "deref_buffer_array_length":
        return this.prepareSize(this.getScalar(0), addresses.getType(instr.srcs[0].def).stride);
      case "get_ssbo_size":
        return this.prepareSize(this.getBufferAddress(Regions.ssbos, 0), 1);
      case "decl_reg": {
        const { numComponents, numArrayElems, bitSize } = instr.attrs;
        state.registers.push(...state.alias(instr, state.allocateRows(numComponents * (numArrayElems || 1), bitSize)));
        return true;
      }
      case "load_reg":
        return state.prepareCopy(state.getRows(instr), this.getRegister(0, instr.numComponents), instr.bitSize);
      case "store_reg": {
        const { def } = instr.srcs[0];
        const isWritten = (_: Row, c: number): boolean => (instr.attrs.writeMask & (1 << c)) !== 0;
        const destination = this.getRegister(1, def.numComponents).filter(isWritten);
        return state.prepareCopy(destination, state.getRows(def).filter(isWritten), def.bitSize);
      }
      case "load_input":
      case "load_per_vertex_input":
        return this.load(this.getSlotAddress(Regions.inputs));
      case "load_interpolated_input": {
        if (instr.bitSize !== 32) return undefined;
        const address = this.getSlotAddress(Regions.inputs);
        return prepareInterp(state, state.getRows(instr), address, this.getOffsets(instr), state.getSrc(instr, 0));
      }
      case "load_output":
      case "load_per_vertex_output":
        if (state.shader.stage === "fragment") return prepareFbFetch(state, instr);
        return this.load(this.getSlotAddress(Regions.outputs));
      case "store_output":
      case "store_per_vertex_output":
        return this.store(0, this.getSlotAddress(Regions.outputs));
      case "emit_vertex":
      case "end_primitive":
        return (lanes) => {
          if (instr.attrs.streamId === 0) for (const lane of lanes) state.launch.emit?.(lane, name === "emit_vertex");
        };
      // A workgroup's lanes run in lockstep, so a barrier only affects race detection.
      case "barrier":
        return () => state.tracker?.barrier();
      case "is_helper_invocation":
        return this.prepareValue((lane) => state.helper[lane]);
      default:
        return undefined;
    }
  }

  private prepareByFamily(): Step | true | undefined {
    const { state, instr } = this;
    const { op } = instr;
    if (op.attrs.includes("imageDim")) return prepareImage(state, this.addresses, instr);
    if (op.storage !== null) return op.storage === "input" ? undefined : this.prepareLoweredAccess(op.storage);
    if (isDerivative(op)) return prepareDerivative(state, instr);
    if (op.attrs.includes("interpMode")) {
      const offset = op === intrinsics.load_barycentric_at_offset ? state.getSrc(instr, 0) : null;
      return prepareBarycentric(state, state.getRows(instr), instr.attrs.interpMode, offset);
    }
    const read = SYSTEM_VALUES[op.name];
    if (read === undefined) return prepareSubgroupOp(state, instr);
    const bound = state.tracker?.regrouping && op.name.includes("subgroup") ? Infinity : 0;
    const step = this.prepareValue((lane, c) => read(state.launch, lane, c, state.shader.info), bound);
    if (op !== intrinsics.load_frag_coord || !state.tracker?.rounding) return step;
    this.steps.push(step);
    return prepareWBound(state, state.getRows(instr)[3]);
  }

  private getScalar(index: number): Row {
    return this.state.getSrc(this.instr, index)[0];
  }

  private getRegister(index: number, componentCount: number): Row[] {
    const first = this.instr.attrs.base * componentCount;
    return this.state.getSrc(this.instr, index).slice(first, first + componentCount);
  }

  private loadDeref(): Step | true {
    const { state, instr } = this;
    const deref = derefSource(instr);
    if (isFetchOnly(state.shader, derefVariable(deref))) return prepareFbFetch(state, instr);
    const offsets = getComponentOffsets(this.addresses.getType(deref));
    const offset = instr.op === intrinsics.interp_deref_at_offset ? state.getSrc(instr, 1) : null;
    const weights = deref.type.base === "float" ? this.getBarycentrics(deref, offset) : null;
    if (weights === null) return this.load(this.getScalar(0), offsets);
    return prepareInterp(state, state.getRows(instr), this.getScalar(0), offsets, weights);
  }

  /** Source and destination may have different layouts, and may contain wildcards. */
  private copyDeref(): true {
    const { state, addresses, instr, steps } = this;
    const [to, from] = [0, 1].map((index) => listScalars(addresses, derefSource(instr, index)));
    const weights = this.getBarycentrics(derefSource(instr, 1), null);
    const temp = state.allocateRow(64);
    const [dst, src] = [this.getScalar(0), this.getScalar(1)];
    for (const [i, { offset, type }] of from.entries()) {
      if (weights !== null && type.base === "float") steps.push(prepareInterp(state, [temp], src, [offset], weights));
      else steps.push(prepareLoad(state, temp, type.bitSize, src, offset));
      steps.push(prepareStore(state, temp, type.bitSize, dst, to[i].offset));
    }
    return true;
  }

  /** The barycentrics for a deref of an interpolated fragment input. Null for any other deref. */
  private getBarycentrics(deref: DerefInstr, offset: readonly Row[] | null): Row[] | null {
    const { state } = this;
    const mode = derefVariable(deref)?.interpolation ?? "smooth";
    if (state.shader.stage !== "fragment" || deref.mode !== "shader_in" || mode === "flat") return null;
    const weights = state.allocateRows(2, 32);
    this.steps.push(prepareBarycentric(state, weights, mode, offset));
    return weights;
  }

  /** The offsets of tightly packed components. In an I/O slot, each component takes at least a word. */
  private getOffsets({ numComponents, bitSize }: { numComponents: number; bitSize: number }): number[] {
    const minStride = bitSize === 1 || this.instr.op.attrs.includes("location") ? 4 : 1;
    return Array.from({ length: numComponents }, (_, c) => c * Math.max(minStride, bitSize / 8));
  }

  private load(address: Row, offsets = this.getOffsets(this.instr)): true {
    const { state, instr } = this;
    for (const [c, row] of state.getRows(instr).entries()) {
      this.steps.push(prepareLoad(state, row, instr.bitSize, address, offsets[c]));
    }
    return true;
  }

  private store(valueIndex: number, address: Row, offsets = this.getOffsets(this.instr.srcs[valueIndex].def)): true {
    const { state, instr } = this;
    const { def } = instr.srcs[valueIndex];
    for (const [c, row] of state.getRows(def).entries()) {
      if (instr.attrs.writeMask & (1 << c)) this.steps.push(prepareStore(state, row, def.bitSize, address, offsets[c]));
    }
    return true;
  }

  /** Returns a row that holds `base` plus source `index` times `stride`. */
  private addIndex(base: Row, index: number, stride: number, limit = Math.floor(REGION_BYTES / stride)): Row {
    const { state } = this;
    const { def } = this.instr.srcs[index];
    if (def.kind === "const" && def.values[0] === 0) return base;
    const result = state.allocateRow();
    this.steps.push(prepareIndex(state, result, base, this.getScalar(index), stride, limit));
    return result;
  }

  private getSlotAddress(region: number): Row {
    const { state, instr } = this;
    const { location, component, dualSourceIndex } = instr.attrs;
    const offset = getSlotOffset(state.shader.stage, location, component, dualSourceIndex > 0);
    const { load_per_vertex_input, load_per_vertex_output, store_per_vertex_output } = intrinsics;
    const isPerVertex = [load_per_vertex_input, load_per_vertex_output, store_per_vertex_output].includes(instr.op);
    const last = instr.srcs.length - 1;
    const slot = this.addIndex(state.getConstant(region * REGION_BYTES + offset), last, 16);
    return isPerVertex ? this.addIndex(slot, last - 1, VERTEX_BYTES) : slot;
  }

  private getBufferAddress(firstRegion: number, index: number): Row {
    const end = firstRegion === Regions.ubos ? Regions.ssbos : Regions.end;
    return this.addIndex(this.state.getConstant(firstRegion * REGION_BYTES), index, REGION_BYTES, end - firstRegion);
  }

  private prepareLoweredAccess(storage: IntrinsicStorage): Step | true {
    const { state, instr } = this;
    const isStore = instr.op.dest === null;
    let srcIndex = isStore ? 1 : 0;
    let address: Row;
    if (storage === "global") address = this.getScalar(srcIndex++);
    else if (storage === "ubo" || storage === "ssbo") {
      address = this.getBufferAddress(storage === "ubo" ? Regions.ubos : Regions.ssbos, srcIndex++);
      address = this.addIndex(address, srcIndex++, 1);
    } else {
      const pushConstants = this.addresses.resources.uniforms.find((ref) => ref.variable.mode === "push_const");
      const start = instr.attrs.base + (storage === "push_constant" ? (pushConstants?.offset ?? 0) : 0);
      const region =
        storage === "shared" || storage === "scratch" || storage === "constant" ? Regions[storage] : Regions.uniforms;
      address = this.addIndex(state.getConstant(region * REGION_BYTES + start), srcIndex++, 1, -1);
    }
    if (isStore) return this.store(0, address);
    return instr.op.purity === "effect" ? prepareAtomic(state, instr, address, srcIndex) : this.load(address);
  }

  /** Counts the elements of `stride` bytes between `address` and the end of its buffer. */
  private prepareSize(address: Row, stride: number): Step {
    const { state } = this;
    return this.prepareValue((lane) => {
      const pointer = state.u32[address + lane];
      return Math.max(0, state.regions[pointer >>> REGION_SHIFT].size - (pointer % REGION_BYTES)) / stride;
    });
  }

  private prepareValue(value: (lane: number, component: number) => number, bound = 0): Step {
    const { state } = this;
    const rows = state.getRows(this.instr);
    return (lanes) => {
      for (let c = 0; c < rows.length; c++) {
        for (const lane of lanes) state.u32[rows[c] + lane] = value(lane, c);
        if (bound !== 0) state.bounds.fill(bound, rows[c], rows[c] + state.width);
      }
    };
  }
}
