/**
 * Fuses a multiplication into the additions that use it:
 *
 *     fadd (fneg (fmul a, b)), c      =>      ffma (fneg a), b, c
 *
 * The product is fused only if all of its uses can be, since it would otherwise be computed twice.
 */
import { CONTROL_FLOW } from "../analysis/metadata.ts";
import type { Builder } from "../ir/builder.ts";
import type { AluSource } from "../ir/builder-values.ts";
import { removeIfUnused, replaceInstr } from "../ir/edit.ts";
import type { AluInstr, Def } from "../ir/instr.ts";
import { type AluOp, ops } from "../ir/ops/index.ts";
import { hasOneUse } from "../ir/query.ts";
import { composeSwizzles, IDENTITY, type Src } from "../ir/src.ts";
import { nirPass, rewriteInstrs } from "./define.ts";

export const optPeepholeFfma = nirPass({
  name: "opt_peephole_ffma",
  summary: "Fuses a multiplication into the additions that use it",
  options: {
    /** The hardware ffma takes no immediates, so fusing with two single-use constants adds instructions. */
    avoidConstants: true,
  },
  preserves: CONTROL_FLOW,
  run: (shader, ctx) =>
    rewriteInstrs(shader, ctx, "alu", (b, add) => {
      if (add.op !== ops.fadd || add.exact || add.srcs[0].def === add.srcs[1].def) return false;
      const products = add.srcs.map((src) => findFusableProduct(src.def));
      // Prefer a single-use product: the other product may still be fused elsewhere.
      const side =
        products[0] === null || (products[1] !== null && !hasOneUse(products[0]) && hasOneUse(products[1])) ? 1 : 0;
      const product = products[side];
      if (product === null) return false;
      const needsTwoConstants = isSingleUseConstant(add.srcs[1 - side]) && product.srcs.some(isSingleUseConstant);
      if ((ctx.options.avoidConstants && needsTwoConstants) || !ctx.fire("fuse", add)) return false;

      const term = add.srcs[side];
      const sources = [...emitFactors(b, term, add), add.srcs[1 - side]];
      replaceInstr(add, b.rawAlu(ops.ffma, sources, add.numComponents, add.bitSize));
      removeIfUnused(term.def);
      return true;
    }),
});

export function isModifier(op: AluOp): boolean {
  return op === ops.fneg || op === ops.fabs || op === ops.mov;
}

function isSingleUseConstant({ def }: Src): boolean {
  return def.kind === "const" && hasOneUse(def);
}

function findFusableProduct(start: Def): AluInstr | null {
  let def = start;
  while (def.kind === "alu" && isModifier(def.op)) def = def.srcs[0].def;
  return def.kind === "alu" && def.op === ops.fmul && !def.exact && areAllUsesFadd(def) ? def : null;
}

function areAllUsesFadd(def: Def): boolean {
  for (let use = def.firstUse; use !== null; use = use.nextUse) {
    const user = use.user;
    if (user.kind !== "alu" || user.exact || !(user.op === ops.fadd || (isModifier(user.op) && areAllUsesFadd(user))))
      return false;
  }
  return true;
}

/** Returns the two factors of `term`, with the product's fneg and fabs modifiers applied to the factors. */
function emitFactors(b: Builder, term: AluSource, add: AluInstr): AluSource[] {
  const alu = term.def as AluInstr;
  const sources = alu.srcs.map(({ def, swizzle }) => ({
    def,
    swizzle: composeSwizzles(swizzle, term.swizzle, add.numComponents),
  }));
  if (alu.op === ops.fmul) return sources;

  const [first, second] = emitFactors(b, sources[0], add);
  const applyModifier = (source: AluSource): AluSource => ({
    def: b.rawAlu(alu.op, [source], add.numComponents, add.bitSize),
    swizzle: IDENTITY,
  });
  if (alu.op === ops.mov) return [first, second];
  return [applyModifier(first), alu.op === ops.fabs ? applyModifier(second) : second];
}
