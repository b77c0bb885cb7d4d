/** Assigns every variable an address, so that a deref is address arithmetic and a pointer is a number. */
import { DUAL_SOURCE_SLOT, VERTEX_WORDS } from "../device/stage.ts";
import { derefParent } from "../ir/deref.ts";
import { assertDefined } from "../ir/errors.ts";
import type { Def, DerefInstr } from "../ir/instr.ts";
import { alignUp, computeLayout, getBareType, getElementStride, getExplicitSize } from "../ir/layout.ts";
import { FragResult, VaryingSlot } from "../ir/locations.ts";
import { constantBits } from "../ir/query.ts";
import type { Shader, Stage } from "../ir/shader.ts";
import { getArrayType, getChildType, getStructType, getVectorType, stripArrays, type Type } from "../ir/types.ts";
import type { Variable, VariableMode } from "../ir/variable.ts";
import { getCounterRef, getVariableName, layOutBuffers, layOutData, type ResourceLayout } from "./resources.ts";
import { type ExecState, REGION_BYTES, REGION_SHIFT, Regions, type Row, type Step } from "./state.ts";
import { getByteSize, type ValueRef } from "./values.ts";

const MAX_BYTES = 2 ** 20;
export const VERTEX_BYTES = VERTEX_WORDS * 4;
/** The maximum vertex count of a patch. Per-patch slots are stored after that many vertices. */
export const MAX_PATCH_VERTICES = 32;
export const PATCH_BYTES = MAX_PATCH_VERTICES * VERTEX_BYTES + (VaryingSlot.PATCH0 + 32) * 16;

/** The byte offset of an input's or an output's slot within its vertex, fragment or patch. */
export function getSlotOffset(stage: Stage, location: number, component: number, dualSource = false): number {
  const isTessLevel = location === VaryingSlot.TESS_LEVEL_OUTER || location === VaryingSlot.TESS_LEVEL_INNER;
  const perPatch = (stage === "tess_ctrl" || stage === "tess_eval") && (isTessLevel || location >= VaryingSlot.PATCH0);
  const slot = dualSource ? DUAL_SOURCE_SLOT : location;
  return (perPatch ? MAX_PATCH_VERTICES * VERTEX_BYTES : 0) + slot * 16 + component * 4;
}

/** The layout of an input or output variable in its slots. */
export function getSlotRef(stage: Stage, variable: Variable): ValueRef {
  const { mode, type, location, component } = variable;
  const isDualSource = stage === "fragment" && mode === "shader_out" && variable.index > 0;
  const offset = getSlotOffset(stage, location, component, isDualSource);
  const layOutVertex = (part: Type): Type =>
    variable.compact ? getArrayType(getChildType(part, 0), part.length, 4) : layOutInSlots(part);
  const arrayedStage =
    stage === "tess_ctrl" || (mode === "shader_in" && (stage === "tess_eval" || stage === "geometry"));
  const perVertex = arrayedStage && type.kind === "array" && offset < VERTEX_BYTES;
  const slotType = layOutVertex(perVertex ? getChildType(type, 0) : type);
  const name = getVariableName(variable);
  return { name, type: perVertex ? getArrayType(slotType, type.length, VERTEX_BYTES) : slotType, offset };
}

function layOutInSlots(type: Type): Type {
  return widenComponents(computeLayout(getBareType(type), "vec4").type);
}

/** An 8-bit or 16-bit component takes a whole 32-bit component of its slot, as it does after lower_io. */
function widenComponents(type: Type): Type {
  if (type.kind === "struct") {
    const fields = type.fields.map((field) => ({ ...field, type: widenComponents(field.type) }));
    return getStructType(type.name, fields, type);
  }
  const isNarrow = type.bitSize === 8 || type.bitSize === 16;
  if (type.kind === "array" || (type.kind === "matrix" && isNarrow)) {
    return getArrayType(widenComponents(getChildType(type, 0)), type.length, type.stride);
  }
  return type.kind === "vector" && isNarrow ? getVectorType(type.base, type.components, 4) : type;
}

/** True for an output that only reads the framebuffer, while another variable writes its location. */
export function isFetchOnly({ variables }: Shader, variable: Variable | null): boolean {
  if (!variable?.fbFetch) return false;
  const isColor = ({ location }: Variable): boolean => location === FragResult.COLOR || location === variable.location;
  return variables.some((other) => other.mode === "shader_out" && !other.fbFetch && isColor(other));
}

/** The pointee of a deref. `address` is -1 if it is only known at run time. */
interface Pointee {
  type: Type;
  address: number;
}

export class AddressMap {
  /** Bytes allocated so far for per-lane and for workgroup variables. */
  privateSize = 0;
  sharedSize: number;
  private readonly refs = new Map<Variable, ValueRef>();
  private readonly pointees = new Map<Def, Pointee>();
  private readonly state: ExecState;
  readonly resources: ResourceLayout;

  constructor(state: ExecState, resources: ResourceLayout) {
    this.state = state;
    this.resources = resources;
    this.sharedSize = state.shader.info.sharedSize;
  }

  /** A variable's laid-out type, with its address as the offset. */
  getRef(variable: Variable): ValueRef {
    return this.refs.getOrInsertComputed(variable, () => this.allocate(variable));
  }

  /** The laid-out type that a deref points at. */
  getType(deref: Def): Type {
    return assertDefined(this.pointees.get(deref), "a deref").type;
  }

  prepareDeref(deref: DerefInstr, steps: Step[]): void {
    const { state } = this;
    const pointee = this.resolveDeref(deref, steps);
    this.pointees.set(deref, pointee);
    if (pointee.address < 0) return;
    state.alias(deref, [state.getConstant(deref.bitSize === 64 ? BigInt(pointee.address) : pointee.address)]);
  }

  private resolveDeref(deref: DerefInstr, steps: Step[]): Pointee {
    const { state } = this;
    if (deref.op === "var") {
      const { type, offset } = this.getRef(assertDefined(deref.variable, "a variable"));
      return { type, address: offset };
    }
    const base = state.getSrc(deref, 0);
    if (deref.op === "cast" || deref.op === "array_wildcard") state.alias(deref, base);
    if (deref.op === "cast") return { type: this.layOutType(deref.mode, deref.type), address: -1 };

    const { type, address } = assertDefined(this.pointees.get(deref.srcs[0].def), "a deref's parent to be a deref");
    const child = deref.op === "ptr_as_array" ? type : getChildType(type, deref.field);
    if (deref.op === "array_wildcard") return { type: child, address };

    const isField = deref.op === "struct";
    const stride = isField ? type.fields[deref.field].offset : this.getStride(deref);
    // Kernel pointer arithmetic is unbounded, but a shading language's index must stay inside its array.
    const isBounded = deref.op === "array" && state.shader.stage !== "kernel";
    const limit = isBounded ? type.length || Math.floor(REGION_BYTES / Math.max(stride, 1)) : -1;
    const constIndex = isField ? 1 : constantBits(deref.srcs[1].def);
    if (address >= 0 && constIndex !== null && (isField || isBounded)) {
      const isOutOfBounds = isBounded && Number(constIndex) >= limit;
      return { type: child, address: isOutOfBounds ? Regions.invalid : address + Number(constIndex) * stride };
    }
    const index = isField ? state.getConstant(1) : state.getSrc(deref, 1)[0];
    steps.push(prepareIndex(state, state.getRows(deref)[0], base[0], index, stride, limit));
    return { type: child, address: -1 };
  }

  /** The byte stride of an array or ptr_as_array deref, or of a ptr_as_array whose parent is `deref`. */
  private getStride(deref: DerefInstr): number {
    const parent = derefParent(deref);
    if (parent !== null && deref.op === "ptr_as_array") return this.getStride(parent);
    if (parent !== null && deref.op === "array") return getElementStride(this.getType(parent));
    return deref.attrs.ptrStride || computeLayout(this.getType(deref), "opencl").size;
  }

  /** A pointer's type decides its layout, so a cast in a callee agrees with the caller's variable. */
  private layOutType(mode: VariableMode, type: Type): Type {
    if (mode === "shader_in" || mode === "shader_out") return layOutInSlots(type);
    return layOutData(type, this.state.shader.stage === "kernel" ? "opencl" : "std430");
  }

  private allocate(variable: Variable): ValueRef {
    const { state, resources } = this;
    const { mode, name, driverLocation } = variable;
    const toRef = (region: number, { type, offset }: Omit<ValueRef, "name">): ValueRef => {
      if (region >= Regions.end) throw state.createUnsupported(`the buffer count that ${name} requires`);
      return { name, type, offset: region * REGION_BYTES + offset };
    };
    if (mode === "system") throw state.createUnsupported(`the system variable ${name}`);
    if (mode === "shader_in" || mode === "shader_out") {
      if (variable.location < 0)
        throw state.createUnsupported(`an input or output without a location, such as ${name}`);
      return toRef(mode === "shader_in" ? Regions.inputs : Regions.outputs, getSlotRef(state.shader.stage, variable));
    }
    const root = resources.derefRoots.get(variable);
    if (root !== undefined) return toRef(Regions.uniforms, root);

    const binding = (mode === "ubo" ? resources.ubos : resources.ssbos).find((entry) => entry.variable === variable);
    if (binding !== undefined) {
      const region = (mode === "ubo" ? Regions.ubos : Regions.ssbos) + binding.index;
      if (stripArrays(variable.type).kind === "atomic_uint") return toRef(region, getCounterRef(variable));
      return toRef(region, { type: layOutBuffers(variable.type), offset: 0 });
    }

    const type = this.layOutType(mode, variable.type);
    const size = alignUp(Math.max(getExplicitSize(type), getByteSize(type, 0)), 16);
    const isShared = mode === "shared" || mode === "global";
    if (isShared && driverLocation >= 0) return toRef(Regions.shared, { type, offset: driverLocation });
    const offset = alignUp(isShared ? this.sharedSize : this.privateSize, 16);
    if (offset + size > MAX_BYTES) throw state.createUnsupported(`more than ${MAX_BYTES} bytes of variables`);
    if (isShared) this.sharedSize = offset + size;
    else this.privateSize = offset + size;
    return toRef(isShared ? Regions.shared : Regions.private, { type, offset });
  }
}

/** Computes `base + index * stride`, or an invalid address if `limit` is not negative and `index >= limit`. */
export function prepareIndex(
  state: ExecState,
  result: Row,
  base: Row,
  index: Row,
  stride: number,
  limit: number,
): Step {
  return (lanes) => {
    const { u32, i32, bounds, tracker } = state;
    for (let i = 0; i < lanes.length; i++) {
      const lane = lanes[i];
      const element = i32[index + lane];
      const baseAddress = u32[base + lane];
      const isOutOfBounds = baseAddress >>> REGION_SHIFT === Regions.invalid || (limit >= 0 && element >>> 0 >= limit);
      u32[result + lane] = isOutOfBounds ? Regions.invalid : baseAddress + element * stride;
      if (tracker !== null) bounds[result + lane] = bounds[base + lane] > 0 || bounds[index + lane] > 0 ? Infinity : 0;
    }
  };
}
