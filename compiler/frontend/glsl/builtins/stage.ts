/** The built-in functions that belong to one stage: derivatives, interpolation, primitives and ftransform. */
import type { Builder } from "../../../ir/builder.ts";
import type { Def, DerefInstr } from "../../../ir/instr.ts";
import { type IntrinsicOp, intrinsics } from "../../../ir/intrinsics.ts";
import { useVariable } from "../check/access.ts";
import type { Expression } from "../check/tree.ts";
import type { Unit } from "../check/unit.ts";
import { since } from "../language.ts";
import type { Position } from "../syntax/source-map.ts";
import type { Expander } from "../value.ts";
import { matrixTimesVector } from "./matrix-math.ts";
import { FRAGMENT, type Row, runTime, type Table, type Traits } from "./overload.ts";
import { lookUpBuiltIn } from "./variables.ts";

const DERIVATIVES: Traits = { since: "110 300es OES_standard_derivatives", stages: FRAGMENT };
const DERIVATIVE_CONTROL: Traits = { ...DERIVATIVES, since: "450 ARB_derivative_control" };
const INTERPOLATION = runTime(since.sampleInterpolation, FRAGMENT);
const GEOMETRY = runTime(since.geometry, ["geometry"]);
const DEMOTE = runTime("EXT_demote_to_helper_invocation", FRAGMENT);
const FTRANSFORM: Traits = { since: since.fixedFunction, stages: ["vertex"] };
const STREAMS: Traits = { ...GEOMETRY, since: "400 ARB_gpu_shader5" };

/** The derivative of a constant is zero, and is itself a constant expression. */
function emitDerivative(b: Builder, op: IntrinsicOp, value: Def): Def {
  return value.kind === "const" ? b.immZero(value.numComponents, value.bitSize) : b.intrinsic(op, [value]);
}

function createDerivativeTable(suffix: string, x: IntrinsicOp, y: IntrinsicOp, traits: Traits): Table {
  const fwidth: Expander = (b, value: Def) =>
    b.fadd(b.fabs(emitDerivative(b, x, value)), b.fabs(emitDerivative(b, y, value)));
  return {
    [`dFdx${suffix}`]: [["F (F)", (b, value: Def) => emitDerivative(b, x, value), traits]],
    [`dFdy${suffix}`]: [["F (F)", (b, value: Def) => emitDerivative(b, y, value), traits]],
    [`fwidth${suffix}`]: [["F (F)", fwidth, traits]],
  };
}

function interpolationRows(signature: string, op: IntrinsicOp): Row[] {
  const expander: Expander = (b, interpolant: DerefInstr, ...sources: Def[]) =>
    b.intrinsic(op, [interpolant, ...sources], { components: interpolant.type.components });
  return [[signature, expander, INTERPOLATION]];
}

function createStreamOp(op: IntrinsicOp): Expander {
  return (b, stream?: Def) =>
    b.intrinsic(op, [], { streamId: stream?.kind === "const" ? Number(stream.values[0]) : 0 });
}

function getTransformOperands(unit: Unit, pos: Position): Expression[] {
  return ["gl_ModelViewProjectionMatrix", "gl_Vertex"].flatMap((name) => {
    const symbol = lookUpBuiltIn(unit, name, pos);
    return symbol?.kind === "variable" ? [useVariable(symbol)] : [];
  });
}

export const stageFunctions: Table = {
  ...createDerivativeTable("", intrinsics.ddx, intrinsics.ddy, DERIVATIVES),
  ...createDerivativeTable("Fine", intrinsics.ddx_fine, intrinsics.ddy_fine, DERIVATIVE_CONTROL),
  ...createDerivativeTable("Coarse", intrinsics.ddx_coarse, intrinsics.ddy_coarse, DERIVATIVE_CONTROL),
  interpolateAtCentroid: interpolationRows("F (input F)", intrinsics.interp_deref_at_centroid),
  interpolateAtSample: interpolationRows("F (input F, int)", intrinsics.interp_deref_at_sample),
  interpolateAtOffset: interpolationRows("F (input F, vec2)", intrinsics.interp_deref_at_offset),
  helperInvocationEXT: [["bool ()", (b) => b.isHelperInvocation(), DEMOTE]],
  EmitVertex: [["void ()", createStreamOp(intrinsics.emit_vertex), GEOMETRY]],
  EndPrimitive: [["void ()", createStreamOp(intrinsics.end_primitive), GEOMETRY]],
  EmitStreamVertex: [["void (constant int)", createStreamOp(intrinsics.emit_vertex), STREAMS]],
  EndStreamPrimitive: [["void (constant int)", createStreamOp(intrinsics.end_primitive), STREAMS]],
  ftransform: [["vec4 ()", matrixTimesVector, { ...FTRANSFORM, implicitOperands: getTransformOperands }]],
};
