/**
 * Turns derefs of inputs and outputs into intrinsics that name a location:
 *
 *     @load_deref (&uv)      =>      @load_interpolated_input (@load_barycentric_pixel, 0) (io location=VARYING_SLOT_VAR0)
 */
import { CONTROL_FLOW } from "../analysis/metadata.ts";
import { type Attributes, attributes, type ValueTypeName } from "../ir/attributes.ts";
import { Builder } from "../ir/builder.ts";
import { afterBlockBeforeJump } from "../ir/cursor.ts";
import {
  constantIndex,
  derefParent,
  derefPath,
  derefSource,
  derefVariable,
  forEachDeref,
  removeDerefIfUnused,
} from "../ir/deref.ts";
import { removeInstr, replaceInstr } from "../ir/edit.ts";
import { IrError } from "../ir/errors.ts";
import type { Def, DerefInstr, IntrinsicInstr } from "../ir/instr.ts";
import { type IntrinsicOp, intrinsics } from "../ir/intrinsics.ts";
import { VaryingSlot } from "../ir/locations.ts";
import { asIntrinsic } from "../ir/query.ts";
import type { Shader, Stage } from "../ir/shader.ts";
import type { Src } from "../ir/src.ts";
import { type BaseType, baseTypes, countSlots, isScalarOrVector, type Type } from "../ir/types.ts";
import type { InterpMode, Variable, VariableMode } from "../ir/variable.ts";
import { nirPass, rewriteInstrs } from "./define.ts";
import { createPackedLayout, emitPathOffset } from "./deref-offset.ts";
import { widenComponentAccess } from "./lower-vars-to-ssa.ts";
import { createEntryBuilder } from "./variables.ts";

export const lowerIoToTemporaries = nirPass({
  name: "lower_io_to_temporaries",
  summary: "Redirects output writes to temporaries, which are copied out at the shader's end or at each emit_vertex",
  preserves: CONTROL_FLOW,
  essential: true,
  run(shader, ctx) {
    // Tessellation control invocations read each other's outputs.
    if (shader.stage === "tess_ctrl") return false;
    const outputs = shader.variables
      .filter(({ mode, driverLocation }) => mode === "shader_out" && driverLocation < 0)
      .filter((output) => !isOnlyFetched(shader, output) && ctx.fire("output", output));
    if (outputs.length === 0) return false;
    const entry = shader.entry;
    const hasCalls = shader.functions.length > 1;
    const temporaries = new Map<Variable | null, Variable>();
    for (const output of outputs) {
      const name = `out@${output.name}-temp`;
      const { type } = output;
      temporaries.set(output, hasCalls ? shader.addVariable("shader_temp", type, name) : entry.addLocal(type, name));
    }
    forEachDeref(shader, (deref) => {
      if (deref.mode !== "shader_out") return;
      deref.variable = temporaries.get(deref.variable) ?? deref.variable;
      deref.mode = deref.variable?.mode ?? derefParent(deref)?.mode ?? deref.mode;
    });

    const entryBuilder = createEntryBuilder(entry);
    for (const [output, temporary] of temporaries) {
      if (output?.fbFetch) entryBuilder.copyVar(temporary, output);
    }
    for (const b of createFlushBuilders(shader)) {
      for (const output of outputs) {
        b.origin = output.origin;
        const temporary = temporaries.get(output) ?? output;
        if (isScalarOrVector(output.type)) b.storeVar(output, b.loadVar(temporary));
        else b.copyVar(output, temporary);
      }
    }
    return true;
  },
});

/** Copying a read-only framebuffer-fetch output back would overwrite another variable at the same location. */
function isOnlyFetched(shader: Shader, output: Variable): boolean {
  if (!output.fbFetch) return false;
  const isRead = ({ user }: Src): boolean => user.kind === "deref" || asIntrinsic(user, intrinsics.load_deref) !== null;
  let isReadOnly = true;
  forEachDeref(shader, (deref) => {
    if (deref.mode === "shader_out" && derefVariable(deref) === output) isReadOnly &&= deref.uses.every(isRead);
  });
  return isReadOnly;
}

function createFlushBuilders(shader: Shader): Builder[] {
  if (shader.stage === "geometry") {
    const emitVertexInstrs = shader.functions.flatMap((impl) =>
      impl.instrs.filter((instr) => asIntrinsic(instr, intrinsics.emit_vertex)),
    );
    return emitVertexInstrs.map((emit) => new Builder(emit.block.impl).at(emit));
  }
  return shader.entry.endBlock.predecessors.map((block) => {
    const b = new Builder(block.impl);
    b.cursor = afterBlockBeforeJump(block);
    return b;
  });
}

export const lowerIo = nirPass({
  name: "lower_io",
  summary: "Turns loads and stores of inputs and outputs into intrinsics that name their locations",
  preserves: CONTROL_FLOW,
  essential: true,
  idempotent: true,
  run(shader, ctx) {
    const isIo = (mode: VariableMode): boolean => mode === "shader_in" || mode === "shader_out";
    const variables = shader.variables.filter(({ mode, driverLocation }) => isIo(mode) && driverLocation < 0);
    if (variables.length === 0 || !ctx.fire("lower", null)) return false;
    for (const variable of variables) variable.driverLocation = Math.max(variable.location, 0);

    rewriteInstrs(shader, ctx, "intrinsic", (b, access) => {
      const deref = access.srcs[0]?.def;
      if (deref?.kind !== "deref" || !isIo(deref.mode)) return false;
      if (deref.op === "array" && derefSource(deref).type.kind === "vector") lowerComponentAccess(b, access);
      else lowerAccess(b, access);
      removeDerefIfUnused(deref);
      return true;
    });
    return true;
  },
});

function lowerComponentAccess(b: Builder, access: IntrinsicInstr): void {
  const vector = derefSource(derefSource(access));
  const oldUses = new Set(vector.uses);
  widenComponentAccess(b, access);
  for (const use of vector.uses.reverse()) {
    if (!oldUses.has(use) && use.user.kind === "intrinsic") lowerAccess(b.at(use.user), use.user);
  }
}

/** Whether the variable's outermost array is indexed by vertex. */
export function isPerVertex(variable: Variable, stage: Stage): boolean {
  if (variable.patch || variable.type.kind !== "array") return false;
  if (variable.mode === "shader_out") return stage === "tess_ctrl";
  return variable.mode === "shader_in" && (stage === "tess_ctrl" || stage === "tess_eval" || stage === "geometry");
}

/** The `dest_type` or `src_type` of an access. Booleans are stored as 32 bits. */
export function getValueType(type: Type): ValueTypeName {
  return VALUE_TYPES[type.base];
}

const VALUE_TYPES = Object.fromEntries(
  Object.entries(baseTypes).map(([base, { kind, bitSize }]) => [base, `${kind}${bitSize === 1 ? 32 : bitSize}`]),
) as Readonly<Record<BaseType, ValueTypeName>>;

const slotLayout = createPackedLayout(countSlots);

function lowerAccess(b: Builder, access: IntrinsicInstr): void {
  const deref = derefSource(access);
  const variable = derefVariable(deref);
  if (variable === null || access.op === intrinsics.copy_deref) {
    throw new IrError("Expected a load or store of a variable: run inline_functions and lower_var_copies first");
  }
  const path = derefPath(deref);
  const perVertex = isPerVertex(variable, b.shader.stage);
  const { location, component, dynamic, numSlots } = getIoLocation(b, variable, path, perVertex ? 2 : 1);
  const offset = dynamic ?? b.immInt(0);
  const address = perVertex ? [path[1].srcs[1].def, offset] : [offset];
  const isStore = access.op === intrinsics.store_deref;
  const op = chooseIntrinsic(variable, deref.type, b.shader.stage, isStore);
  const attrs = attributes({
    base: location,
    range: op === intrinsics.load_interpolated_input ? 0 : numSlots,
    writeMask: access.attrs.writeMask,
    component,
    location,
    numSlots,
    dualSourceIndex: op === intrinsics.store_output ? variable.index : 0,
    valueType: getValueType(deref.type),
  });

  if (isStore) {
    const value = access.srcs[1].def;
    b.rawIntrinsic(op, [value.bitSize === 1 ? b.b2b32(value) : value, ...address], 0, 32, attrs);
    removeInstr(access);
    return;
  }
  const sources = op === intrinsics.load_interpolated_input ? [emitBarycentric(b, access, variable), offset] : address;
  const value = b.rawIntrinsic(op, sources, access.numComponents, access.bitSize === 1 ? 32 : access.bitSize, attrs);
  replaceInstr(access, access.bitSize === 1 ? b.convert(value, "int", "bool") : value);
}

interface IoLocation {
  readonly location: number;
  readonly component: number;
  readonly dynamic: Def | null;
  readonly numSlots: number;
}

function getIoLocation(b: Builder, variable: Variable, path: readonly DerefInstr[], startDepth: number): IoLocation {
  if (variable.compact) {
    const index = constantIndex(path[startDepth]);
    if (index === null) throw new IrError(`${variable.name} is indexed at run time: run lower_indirect_derefs first`);
    const flatIndex = variable.component + index;
    return { location: variable.location + (flatIndex >> 2), component: flatIndex & 3, dynamic: null, numSlots: 1 };
  }
  const { constant, dynamic } = emitPathOffset(b, path, startDepth, slotLayout);
  const numSlots =
    dynamic === null ? countSlots(path[path.length - 1].type) : countSlots(path[startDepth - 1].type) - constant;
  return { location: variable.location + constant, component: variable.component, dynamic, numSlots };
}

function chooseIntrinsic(variable: Variable, type: Type, stage: Stage, isStore: boolean): IntrinsicOp {
  const perVertex = isPerVertex(variable, stage);
  if (isStore) return perVertex ? intrinsics.store_per_vertex_output : intrinsics.store_output;
  if (variable.mode === "shader_out") return perVertex ? intrinsics.load_per_vertex_output : intrinsics.load_output;
  if (perVertex) return intrinsics.load_per_vertex_input;
  const isFloat = type.base === "float" || type.base === "float16";
  const isInterpolated = stage === "fragment" && isFloat && variable.interpolation !== "flat";
  return isInterpolated ? intrinsics.load_interpolated_input : intrinsics.load_input;
}

function emitBarycentric(b: Builder, access: IntrinsicInstr, variable: Variable): Def {
  // Without a qualifier, only COL0 and COL1 follow the application's shade model.
  const isColor = variable.location === VaryingSlot.COL0 || variable.location === VaryingSlot.COL1;
  const attrs = INTERPOLATIONS[variable.interpolation === "none" && !isColor ? "smooth" : variable.interpolation];
  const sources = access.srcs.length > 1 ? [access.srcs[1].def] : [];
  return b.rawIntrinsic(getBarycentricOp(access.op, variable), sources, 2, 32, attrs);
}

const INTERPOLATIONS: Readonly<Record<InterpMode, Attributes>> = {
  none: attributes({ interpMode: "none" }),
  smooth: attributes({ interpMode: "smooth" }),
  flat: attributes({ interpMode: "flat" }),
  noperspective: attributes({ interpMode: "noperspective" }),
};

function getBarycentricOp(access: IntrinsicOp, { centroid, sample }: Variable): IntrinsicOp {
  if (access === intrinsics.interp_deref_at_offset) return intrinsics.load_barycentric_at_offset;
  if (access === intrinsics.interp_deref_at_sample) return intrinsics.load_barycentric_at_sample;
  if (access === intrinsics.interp_deref_at_centroid || centroid) return intrinsics.load_barycentric_centroid;
  return sample ? intrinsics.load_barycentric_sample : intrinsics.load_barycentric_pixel;
}
