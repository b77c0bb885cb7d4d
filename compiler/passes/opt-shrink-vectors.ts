/**
 * Removes the unread components of vectors.
 *
 *   32x4 a = fadd x, y                32x2 a = fadd x.yw, y.yw
 *   32x2 b = fneg a.yw          =>    32x2 b = fneg a.xy
 *
 * Only ALU users can be reswizzled, so a value with any other user is not shrunk. Iterating in reverse shrinks a whole
 * chain in one run.
 */
import { CONTROL_FLOW } from "../analysis/metadata.ts";
import type { PassContext } from "../driver/pass.ts";
import { attributes } from "../ir/attributes.ts";
import { Builder } from "../ir/builder.ts";
import { afterBlockBeforeJump } from "../ir/cursor.ts";
import { assertDefined } from "../ir/errors.ts";
import type { AluInstr, Def, Instr, IntrinsicInstr, PhiInstr } from "../ir/instr.ts";
import { DATA, type IntrinsicOp } from "../ir/intrinsics.ts";
import { getVecOp } from "../ir/ops/index.ts";
import { componentsRead } from "../ir/query.ts";
import { Access } from "../ir/variable.ts";
import { forEachFunction, nirPass } from "./define.ts";
import { getKeptComponents } from "./split-vars/vec-array-usage.ts";

export const optShrinkVectors = nirPass({
  name: "opt_shrink_vectors",
  summary: "Removes the unread components of vectors",
  options: { shrinkStart: true },
  parts: {
    alu: "ALU instructions and vecs",
    constant: "Constants and undefined values",
    load: "Trailing components of loads, and with shrinkStart also leading components of input loads",
    phi: "Phis",
  },
  preserves: CONTROL_FLOW,
  run: (shader, ctx) =>
    forEachFunction(shader, (impl) => {
      let progress = false;
      for (const block of impl.blocks.toReversed()) {
        for (let instr = block.last; instr !== null; instr = instr.prev) {
          if (instr.numComponents > 1 && instr.firstUse !== null && shrinkVector(instr as Def, ctx)) progress = true;
        }
      }
      return progress;
    }),
});

function shrinkVector(def: Def, ctx: PassContext<{ shrinkStart: boolean }>): boolean {
  const part = getPart(def);
  if (part === null) return false;
  let mask = componentsRead(def);
  if (mask === (1 << def.numComponents) - 1) return false;
  for (let use = def.firstUse; use !== null; use = use.nextUse) {
    if (use.user.kind !== "alu") return ctx.reject(def, "the value has a user that cannot swizzle");
  }

  if (def.kind === "intrinsic") {
    // An input load has a `component` attribute, so both leading and trailing components can be removed.
    const canMoveStart = ctx.options.shrinkStart && def.op.storage === "input" && def.bitSize === 32;
    const end = 32 - Math.clz32(mask);
    // Padding to a valid vector size adds the lowest components, so a padded range must start at 0 to stay contiguous.
    const start = canMoveStart && end <= 4 ? mask & -mask : 1;
    mask = (1 << end) - start;
  }
  const keptComponents = getKeptComponents(mask, def.numComponents);
  if (keptComponents.length === def.numComponents || !ctx.fire(part, def)) return false;

  if (def.kind === "alu") shrinkAlu(def, keptComponents);
  else if (def.kind === "phi") shrinkPhi(def, keptComponents);
  else if (def.kind === "intrinsic") skipLeadingComponents(def, keptComponents[0]);
  else if (def.kind === "const") def.values = keptComponents.map((component) => def.values[component]);
  def.numComponents = keptComponents.length;
  for (let use = def.firstUse; use !== null; use = use.nextUse) {
    use.swizzle = use.swizzle.map((component) => Math.max(0, keptComponents.indexOf(component)));
  }
  return true;
}

function getPart(instr: Instr): string | null {
  switch (instr.kind) {
    case "alu":
      return instr.op.isVec || instr.op.output.components === 0 ? "alu" : null;
    case "const":
    case "undef":
      return "constant";
    case "phi":
      return "phi";
    case "intrinsic":
      return isLoad(instr.op) && (instr.attrs.access & Access.volatile) === 0 ? "load" : null;
    default:
      return null;
  }
}

/** A load of an input, or of memory by offset. */
function isLoad({ storage, dest }: IntrinsicOp): boolean {
  return dest === DATA && storage !== null && storage !== "deref" && storage !== "output" && storage !== "image";
}

function shrinkAlu(alu: AluInstr, keptComponents: readonly number[]): void {
  if (!alu.op.isVec) {
    for (const src of alu.srcs) src.swizzle = keptComponents.map((component) => src.swizzle[component]);
    return;
  }
  for (const [component, src] of alu.srcs.entries()) {
    if (!keptComponents.includes(component)) src.unlink();
  }
  alu.srcs = keptComponents.map((component) => alu.srcs[component]);
  alu.op = assertDefined(getVecOp(keptComponents.length), "a vector size");
}

/** Narrows each source with a mov, so that the source can then be shrunk too. */
function shrinkPhi(phi: PhiInstr, keptComponents: readonly number[]): void {
  const b = new Builder(phi.block.impl).at(phi);
  for (const src of phi.srcs) {
    b.cursor = afterBlockBeforeJump(assertDefined(src.pred, "a phi source to have a predecessor"));
    src.set(b.swizzle(src.def, keptComponents));
  }
}

function skipLeadingComponents(load: IntrinsicInstr, count: number): void {
  if (count > 0) load.attrs = attributes({ component: load.attrs.component + count }, load.attrs);
}
