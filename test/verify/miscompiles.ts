/** Wrong rewrites, each a pass that fires wherever its pattern occurs, as a faulty rule would. */
import { eachStage } from "../../compiler/driver/nodes.ts";
import { Pipeline } from "../../compiler/driver/pipeline.ts";
import { attributes, createTexAttributes } from "../../compiler/ir/attributes.ts";
import { enclosingLoop, isInside } from "../../compiler/ir/control-flow.ts";
import { removeInstr } from "../../compiler/ir/edit.ts";
import { ops } from "../../compiler/ir/ops/index.ts";
import { asAlu, constFloat, texSource } from "../../compiler/ir/query.ts";
import { nirPass, rewriteInstrs } from "../../compiler/passes/define.ts";

/** `matches` selects instructions, and `rewrite` modifies one or returns its replacement. */
function defineMiscompile(name, kind, matches, rewrite, early = false) {
  const run = (shader, ctx) =>
    rewriteInstrs(
      shader,
      ctx,
      kind,
      (b, instr) => matches(instr) && ctx.fire("fault", instr) && (rewrite(instr, b) ?? true),
    );
  return { early, pass: nirPass({ name, summary: "A seeded fault", parts: { fault: "The wrong rewrite" }, run }) };
}

const isOp = (op) => (instr) => instr.op?.name === op;
const getSource = (b, instr, index) => b.movAlu(instr.srcs[index], instr.numComponents);
const areDistinct = (a, b) => a.def !== b.def || a.swizzle[0] !== b.swizzle[0];

function swapSources(first, second) {
  const { def, swizzle } = first;
  first.set(second.def, second.swizzle);
  second.set(def, swizzle);
}

const swapOperands = (op, i = 0, j = 1, early = false) =>
  defineMiscompile(
    `swap_${op}_operands`,
    "alu",
    (alu) => isOp(op)(alu) && areDistinct(alu.srcs[i], alu.srcs[j]),
    (alu) => swapSources(alu.srcs[i], alu.srcs[j]),
    early,
  );

const replaceOp = (from, to, early = false) =>
  defineMiscompile(`${from}_as_${to}`, "alu", isOp(from), (alu) => void Object.assign(alu, { op: ops[to] }), early);

const dropOp = (op, early = false) =>
  defineMiscompile(`drop_${op}`, "alu", isOp(op), (alu, b) => getSource(b, alu, 0), early);

const removeIntrinsic = (name, matches, early = false) =>
  defineMiscompile(name, "intrinsic", matches, (instr) => removeInstr(instr), early);

const changeAttributes = (name, op, change, matches = () => true) =>
  defineMiscompile(
    name,
    "intrinsic",
    (instr) => isOp(op)(instr) && matches(instr),
    (instr) => void Object.assign(instr, { attrs: attributes(change(instr.attrs), instr.attrs) }),
  );

const changeTexSource = (name, type, change, early = false) =>
  defineMiscompile(
    name,
    "tex",
    (tex) => texSource(tex, type) !== undefined && tex.op !== "txs" && tex.op !== "txf",
    (tex, b) => {
      const src = texSource(tex, type);
      src.set(change(b, src.def));
    },
    early,
  );

const isLoopCondition = (alu) =>
  enclosingLoop(alu.block) !== null && /^[iu](ge|lt)$/.test(alu.op.name) && alu.numComponents === 1;
const isConstant = (src) => src.def.kind === "const";
const EARLY = true;

export const miscompiles = [
  swapOperands("fsub", 0, 1, EARLY),
  swapOperands("fdiv", 0, 1, EARLY),
  swapOperands("fpow", 0, 1, EARLY),
  swapOperands("flrp", 0, 1, EARLY),
  swapOperands("flt"),
  swapOperands("fge"),
  swapOperands("bcsel", 1, 2),
  swapOperands("ishl", 0, 1, EARLY),

  replaceOp("fmin", "fmax"),
  replaceOp("fmax", "fmin"),
  replaceOp("ffloor", "ftrunc", EARLY),
  replaceOp("ffloor", "fceil", EARLY),
  replaceOp("frsq", "frcp"),
  replaceOp("fsin", "fcos", EARLY),
  replaceOp("fexp2", "flog2"),
  replaceOp("feq", "fneu"),
  replaceOp("ieq", "ine"),
  replaceOp("iand", "ior"),
  replaceOp("ior", "ixor", EARLY),
  replaceOp("ilt", "ult", EARLY),
  replaceOp("ishr", "ushr", EARLY),
  replaceOp("i2f32", "u2f32", EARLY),
  replaceOp("imul", "iadd", EARLY),

  dropOp("fneg"),
  dropOp("fabs"),
  dropOp("fsat"),
  dropOp("ffract"),
  dropOp("inot", EARLY),

  defineMiscompile(
    "negate_flt_past_nan",
    "alu",
    isOp("flt"),
    (alu, b) => b.inot(b.fge(getSource(b, alu, 0), getSource(b, alu, 1))),
    EARLY,
  ),
  defineMiscompile(
    "flt_or_equal",
    "alu",
    isOp("flt"),
    (alu, b) => b.fge(getSource(b, alu, 1), getSource(b, alu, 0)),
    EARLY,
  ),
  defineMiscompile(
    "wrong_shift_mask",
    "alu",
    (alu) => /^[iu]sh[lr]$/.test(alu.op.name),
    (alu, b) => b.alu(alu.op, getSource(b, alu, 0), b.iandImm(getSource(b, alu, 1), 3)),
    EARLY,
  ),
  defineMiscompile(
    "loop_off_by_one",
    "alu",
    isLoopCondition,
    (alu, b) => b.alu(alu.op, b.iaddImm(getSource(b, alu, 0), 1), getSource(b, alu, 1)),
    EARLY,
  ),
  defineMiscompile(
    "constant_off_by_a_hundredth",
    "alu",
    (alu) => isOp("fmul")(alu) && isConstant(alu.srcs[1]) && constFloat(alu.srcs[1].def) !== 0,
    (alu, b) => b.fmul(getSource(b, alu, 0), b.fmulImm(getSource(b, alu, 1), 1.01)),
    EARLY,
  ),
  defineMiscompile(
    "distribute_without_factor",
    "alu",
    (alu) => isOp("fmul")(alu) && asAlu(alu.srcs[0].def, ops.fadd) && alu.srcs[0].def.numComponents === 1,
    (alu, b) =>
      b.fadd(b.fmul(getSource(b, alu.srcs[0].def, 0), getSource(b, alu, 1)), getSource(b, alu.srcs[0].def, 1)),
  ),
  defineMiscompile(
    "forget_swizzle",
    "alu",
    (alu) => alu.srcs[0].swizzle[0] > 0 && !alu.op.isVec && alu.op !== ops.mov,
    (alu) =>
      alu.srcs[0].set(
        alu.srcs[0].def,
        alu.srcs[0].swizzle.map(() => 0),
      ),
  ),
  defineMiscompile(
    "dot_without_last_term",
    "alu",
    isOp("fdot3"),
    (alu) => void Object.assign(alu, { op: ops.fdot2 }),
    EARLY,
  ),
  defineMiscompile("value_as_undef", "alu", isOp("fsqrt"), (alu, b) => b.undef(alu.numComponents, alu.bitSize)),
  defineMiscompile(
    "exchange_phi_sources",
    "phi",
    (phi) =>
      phi.block.prev?.kind === "if" &&
      phi.srcs.length === 2 &&
      areDistinct(...phi.srcs) &&
      phi.srcs.every(({ def }) => !isInside(def.block, phi.block.prev)),
    (phi) => swapSources(...phi.srcs),
  ),
  defineMiscompile(
    "loop_phi_keeps_first_value",
    "phi",
    (phi) =>
      phi.block.parent.owner.kind === "loop" &&
      phi.block.prev === null &&
      phi.uses.some((use) => /^f/.test(use.user.op?.name)),
    (phi) => phi.srcs.find(({ pred }) => pred === phi.block.parent.owner.prev).def,
  ),
  defineMiscompile(
    "negate_branch",
    "alu",
    (alu) => alu.uses.some((use) => use.user.kind === "if"),
    (alu, b) => b.inot(b.alu(alu.op, ...alu.srcs.map((src, i) => b.movAlu(src, alu.op.inputs[i].components || 1)))),
  ),
  defineMiscompile(
    "drop_return",
    "jump",
    (jump) => jump.op === "return" && jump.block.parent.owner.kind === "if",
    (jump) => removeInstr(jump),
    EARLY,
  ),

  removeIntrinsic("drop_output_store", (store) => isOp("store_output")(store) && store.block.last === store),
  removeIntrinsic(
    "drop_conditional_store",
    (store) => isOp("store_deref")(store) && store.block.parent.owner.kind === "if",
    EARLY,
  ),
  removeIntrinsic("drop_discard", (instr) => /^(terminate|demote)/.test(instr.op.name)),
  removeIntrinsic("drop_image_store", (instr) => /^image_.*store/.test(instr.op.name)),
  removeIntrinsic("drop_buffer_store", isOp("store_ssbo")),
  changeAttributes(
    "narrow_write_mask",
    "store_output",
    ({ writeMask }) => ({ writeMask: writeMask & 7 }),
    ({ attrs }) => attrs.writeMask === 15,
  ),
  changeAttributes("uniform_offset_off_by_a_word", "load_uniform", ({ base }) => ({ base: base + 4 })),
  changeAttributes(
    "wrong_interpolation",
    "load_barycentric_pixel",
    () => ({ interpMode: "noperspective" }),
    ({ attrs }) => attrs.interpMode !== "noperspective",
  ),
  changeAttributes(
    "atomic_add_as_max",
    "ssbo_atomic",
    () => ({ atomicOp: "umax" }),
    ({ attrs }) => attrs.atomicOp === "iadd",
  ),
  defineMiscompile(
    "ddx_as_ddy",
    "intrinsic",
    (instr) => /^ddx/.test(instr.op.name),
    (instr, b) => b.ddy(instr.srcs[0].def),
  ),
  defineMiscompile(
    "index_off_by_one",
    "deref",
    (deref) => deref.op === "array" && !isConstant(deref.srcs[1]),
    (deref, b) => deref.srcs[1].set(b.iaddImm(deref.srcs[1].def, 1)),
    EARLY,
  ),

  defineMiscompile(
    "wrong_texture",
    "tex",
    (tex) => tex.attrs.textureIndex > 0,
    (tex) => void Object.assign(tex, { attrs: createTexAttributes({ textureIndex: 0 }, tex.attrs) }),
  ),
  changeTexSource("transpose_texture", "coord", (b, coord) =>
    coord.numComponents < 2 ? b.fneg(coord) : b.swizzle(coord, [1, 0, 2, 3].slice(0, coord.numComponents)),
  ),
  changeTexSource("ignore_projector", "projector", (b) => b.immFloat(1), EARLY),
  changeTexSource("ignore_bias", "bias", (b) => b.immFloat(0), EARLY),
  changeTexSource("ignore_texel_offset", "offset", (b, offset) => b.immZero(offset.numComponents), EARLY),
];

/** Inserts a faulty pass before or after the pipeline's NIR passes. */
export function injectMiscompile(pipeline, { pass, early }) {
  const fault = eachStage("seeded fault", [pass]);
  const optimizer = early ? [fault, ...pipeline.optimizer] : [...pipeline.optimizer, fault];
  return new Pipeline({ ...pipeline, optimizer });
}
