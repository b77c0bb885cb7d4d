/** Checks that need only one instruction. Each function returns an error message, or null if the check passes. */
import { countCoordComponents, countSizeComponents, type TexSrcType } from "./attributes.ts";
import { formatShape } from "./edit.ts";
import type { AluInstr, CallInstr, ConstInstr, Def, DerefInstr, Instr, IntrinsicInstr, TexInstr } from "./instr.ts";
import { ANY, DATA, type IntrinsicOp, indexedImageOps, intrinsics } from "./intrinsics.ts";
import { getBareType } from "./layout.ts";
import { isOpaque, isScalarOrVector, isValidComponentCount } from "./types.ts";
import { READ_ONLY_MODES } from "./variable.ts";

type CheckResult = string | null;

const BIT_SIZES: readonly number[] = [1, 8, 16, 32, 64];

export function checkInstr(instr: Instr): CheckResult {
  if (instr.numComponents !== 0) {
    if (!isValidComponentCount(instr.numComponents)) return "a value must have 1 to 16 components";
    if (!BIT_SIZES.includes(instr.bitSize)) return "a value must have 1, 8, 16, 32 or 64 bits";
  }
  const hasDef = instr.kind === "intrinsic" ? instr.op.dest !== null : instr.kind !== "jump" && instr.kind !== "call";
  if (hasDef !== instr.numComponents > 0) return `the instruction ${hasDef ? "must" : "cannot"} define a value`;

  switch (instr.kind) {
    case "alu":
      return checkSourceCount(instr, instr.op.inputs.length) ?? checkAlu(instr);
    case "deref":
      return checkSourceCount(instr, derefSourceCounts[instr.op]) ?? checkDeref(instr);
    case "intrinsic":
      return checkSourceCount(instr, instr.op.srcs.length) ?? checkSignature(instr) ?? checkIntrinsic(instr);
    case "tex":
      return checkSourceCount(instr, instr.attrs.srcTypes.length) ?? checkTex(instr);
    case "call":
      return checkSourceCount(instr, instr.op.params.length) ?? checkCall(instr);
    case "const":
      return checkSourceCount(instr, 0) ?? checkConst(instr);
    case "undef":
    case "jump":
      return checkSourceCount(instr, 0);
    case "phi": {
      const index = instr.srcs.findIndex((src) => !hasShape(src.def, instr));
      return index < 0 ? null : formatSourceError(instr, index, formatShape(instr));
    }
  }
}

function checkSourceCount(instr: Instr, expected: number): CheckResult {
  return instr.srcs.length === expected ? null : `expected ${expected} sources, but got ${instr.srcs.length}`;
}

function formatSourceError(instr: Instr, index: number, expected: string): string {
  return `source ${index} is ${formatShape(instr.srcs[index].def)}, but must be ${expected}`;
}

function hasShape(def: Instr, { numComponents, bitSize }: { numComponents: number; bitSize: number }): boolean {
  return def.numComponents === numComponents && def.bitSize === bitSize;
}

function checkAlu(instr: AluInstr): CheckResult {
  const { inputs, output } = instr.op;
  let sharedSize = 0;
  for (let index = 0; index < inputs.length; index++) {
    const { def, swizzle } = instr.srcs[index];
    const input = inputs[index];
    const expected = input.bitSize || sharedSize;
    if (expected !== 0 && def.bitSize !== expected) return formatSourceError(instr, index, `${expected}-bit`);
    if (input.bitSize === 0) sharedSize = def.bitSize;
    if (input.kind === "float" && def.bitSize < 16) return formatSourceError(instr, index, "a 16, 32 or 64-bit float");
    const readWidth = input.components || instr.numComponents;
    for (let component = 0; component < readWidth; component++) {
      const selected = swizzle[component];
      if (!(selected >= 0 && selected < def.numComponents))
        return `source ${index} reads component ${selected} of a value that has ${def.numComponents}`;
    }
  }
  const bitSize = output.bitSize || sharedSize || instr.bitSize;
  if (instr.bitSize !== bitSize) return `the result must be ${bitSize}-bit`;
  if (output.kind === "float" && bitSize < 16) return "the result must be a 16, 32 or 64-bit float";
  const isTrimmed = instr.numComponents < output.components && instr.op.isDotProduct;
  const isValidWidth = output.components === 0 || instr.numComponents === output.components || isTrimmed;
  return isValidWidth ? null : `the result must have ${output.components} components`;
}

function checkConst({ values, numComponents, bitSize }: ConstInstr): CheckResult {
  if (values.length !== numComponents) return `expected ${numComponents} constant values, but got ${values.length}`;
  for (const bits of values) {
    const hasType = typeof bits === "bigint" ? bitSize === 64 : bitSize < 64 && bits >>> 0 === bits;
    if (!hasType || bits < 0 || bits >= 2 ** bitSize) return `${bits} is not an unsigned ${bitSize}-bit constant`;
  }
  return null;
}

function checkCall(instr: CallInstr): CheckResult {
  const params = instr.op.params;
  const index = params.findIndex((param, i) => !hasShape(instr.srcs[i].def, param));
  return index < 0 ? null : formatSourceError(instr, index, `${params[index].bitSize}x${params[index].numComponents}`);
}

const derefSourceCounts = { var: 0, struct: 1, array: 2, array_wildcard: 1, ptr_as_array: 2, cast: 1 };

function checkDeref(deref: DerefInstr): CheckResult {
  if (deref.op === "var") {
    const variable = deref.variable;
    if (variable === null) return "the deref has no variable";
    if (deref.mode !== variable.mode) return `the mode must match the variable's, ${variable.mode}`;
    return deref.type === variable.type ? null : `the type must be ${variable.type.name}, with the variable's layout`;
  }
  const parent = deref.srcs[0].def;
  if (!hasShape(parent, deref)) return formatSourceError(deref, 0, formatShape(deref));
  if (deref.op === "cast") return checkAlignment(deref.attrs);
  if (parent.kind !== "deref") return "the parent must be a deref";
  if (deref.mode !== parent.mode) return `the mode must match the parent's, ${parent.mode}`;

  let type = parent.type.element;
  if (deref.op === "struct") {
    type = parent.type.fields[deref.field]?.type ?? null;
  } else if (deref.op === "ptr_as_array") {
    if (parent.op === "var" || parent.op === "struct") return "the parent must be a cast or an array element";
    type = parent.type;
  }
  if (type === null) return `the parent type ${parent.type.name} has no such member`;
  if (deref.type !== type) return `the type must be ${type.name}, with the parent's layout`;
  if (deref.srcs.length < 2 || hasShape(deref.srcs[1].def, { numComponents: 1, bitSize: deref.bitSize })) return null;
  return formatSourceError(deref, 1, `a ${deref.bitSize}-bit scalar`);
}

function checkAlignment({ alignMul, alignOffset }: { alignMul: number; alignOffset: number }): CheckResult {
  if ((alignMul & (alignMul - 1)) !== 0) return "align_mul must be a power of two";
  return alignOffset >= 0 && alignOffset < Math.max(1, alignMul) ? null : "align_offset must be below align_mul";
}

/** Checks the source and result sizes against the intrinsic's definition. */
function checkSignature(instr: IntrinsicInstr): CheckResult {
  const { op, attrs } = instr;
  let width = op.dest === DATA ? instr.numComponents : 0;
  for (let index = 0; index < op.srcs.length; index++) {
    const actual = instr.srcs[index].def.numComponents;
    if (op.srcs[index] === DATA) width ||= actual;
    const expected = op.srcs[index] === DATA ? width : op.srcs[index];
    if (expected !== ANY && actual !== expected) return formatSourceError(instr, index, `${expected} components wide`);
  }
  if (op.dest !== null && op.dest !== DATA && instr.numComponents !== op.dest)
    return `the result must have ${op.dest} components`;
  // Once booleans are lowered to integers, they have 32 bits.
  const isWideBoolean = op.bitSize === 1 && instr.bitSize === 32;
  if (op.dest !== null && op.bitSize !== 0 && instr.bitSize !== op.bitSize && !isWideBoolean)
    return `the result must be ${op.bitSize}-bit`;
  if (op.attrs.includes("writeMask") && attrs.writeMask >> width !== 0) return "the write mask is wider than the value";
  return op.attrs.includes("alignMul") ? checkAlignment(attrs) : null;
}

/** The number of leading sources of `op` that are derefs. */
function countDerefSources(op: IntrinsicOp): number {
  return op.storage !== "deref" ? 0 : op.attrs.includes("srcAccess") ? 2 : 1;
}

function checkIntrinsic(instr: IntrinsicInstr): CheckResult {
  const { op, srcs } = instr;
  for (let index = countDerefSources(op) - 1; index >= 0; index--) {
    if (srcs[index].def.kind !== "deref") return `source ${index} must be a deref`;
  }
  const first = srcs[0]?.def;
  if (first?.kind === "deref" && countDerefSources(op) > 0) return checkDerefAccess(instr, first);

  if (op === intrinsics.load_reg) return checkRegister(first, instr);
  if (op === intrinsics.store_reg) return checkRegister(srcs[1].def, first);
  if (op === intrinsics.load_param) {
    const param = instr.block.impl.params[instr.attrs.paramIdx];
    if (param === undefined) return `the function has no parameter ${instr.attrs.paramIdx}`;
    if (!hasShape(instr, param)) return "the result must have the size of the parameter";
  }
  return null;
}

function checkDerefAccess(instr: IntrinsicInstr, deref: DerefInstr): CheckResult {
  const { op, srcs } = instr;
  const type = deref.type;
  if (indexedImageOps.has(op)) return isOpaque(type) ? null : `source 0 must be an image, not a ${type.name}`;
  if (op.dest === null && READ_ONLY_MODES.includes(deref.mode)) return `cannot write to read-only ${deref.mode} memory`;

  if (op === intrinsics.copy_deref) {
    const source = (srcs[1].def as DerefInstr).type;
    const isSame = source === type || getBareType(source) === getBareType(type);
    return isSame ? null : `cannot copy a ${source.name} to a different type, ${type.name}`;
  }
  if (op !== intrinsics.load_deref && op !== intrinsics.store_deref) return null;
  if (!isScalarOrVector(type)) return `expected a scalar or a vector, not a ${type.name}`;
  const value = op === intrinsics.load_deref ? instr : srcs[1].def;
  const hasSize = value.bitSize === type.bitSize || (type.base === "bool" && value.bitSize === 32);
  if (hasSize && value.numComponents === type.components) return null;
  return `a ${formatShape(value)} value does not match the type ${type.name}`;
}

function checkRegister(register: Def, value: Def): CheckResult {
  if (register.kind !== "intrinsic" || register.op !== intrinsics.decl_reg) return "the register must be a decl_reg";
  return hasShape(value, register.attrs) ? null : `a ${formatShape(value)} value does not match the register's size`;
}

const SCALAR_TEX_SOURCES: readonly TexSrcType[] = ["projector", "comparator", "bias", "lod", "min_lod", "ms_index"];

function checkTex(instr: TexInstr): CheckResult {
  const { op, attrs } = instr;
  const { srcTypes, dim, isArray } = attrs;
  const axisCount = countCoordComponents(dim);
  for (const [index, srcType] of srcTypes.entries()) {
    const def = instr.srcs[index].def;
    if (srcTypes.indexOf(srcType) !== index) return `duplicate ${srcType} source`;
    if (srcType.endsWith("_deref") && (def.kind !== "deref" || !isOpaque(def.type)))
      return `the ${srcType} must be a deref of a texture or a sampler`;
    // The layer is optional for an LOD query, which ignores it, and for a lowered cube, which folds it into the face.
    const mayLackLayer = op === "lod" || dim === "Cube";
    let expected = SCALAR_TEX_SOURCES.includes(srcType) ? 1 : def.numComponents;
    if (srcType === "coord" && !(mayLackLayer && expected === axisCount)) expected = axisCount + Number(isArray);
    if (dim !== "Cube" && (srcType === "offset" || srcType === "ddx" || srcType === "ddy")) expected = axisCount;
    if (def.numComponents !== expected) return `${srcType} needs ${expected} components, not ${def.numComponents}`;
  }

  const hasGradients = srcTypes.includes("backend1") || (srcTypes.includes("ddx") && srcTypes.includes("ddy"));
  if (op === "txd" && !hasGradients) return "txd needs ddx and ddy";
  if (srcTypes.includes("bias") && op !== "txb" && op !== "tg4") return `${op} takes no bias`;
  if (attrs.gatherOffsets !== null && op !== "tg4") return "only tg4 has gather offsets";
  if (instr.numComponents > (op === "txs" ? countSizeComponents(dim, isArray) : 4))
    return "the result has too many components";
  return attrs.destType.endsWith(String(instr.bitSize)) ? null : `the result must be ${attrs.destType}`;
}
