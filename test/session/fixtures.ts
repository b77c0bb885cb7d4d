import { createRequire } from "node:module";
import { vi } from "vitest";

/** The built library as Node loads it, which is the copy that workers and modules see. */
export const nirlab = createRequire(import.meta.url)("nirlab");
const { build, defineRules, types } = nirlab;

/** An if whose then branch is empty, with handles to some of its parts. */
export function buildEmptyThen() {
  const parts = {};
  const s = build("fragment", (b) => {
    parts.x = b.loadVar(b.input(types.float, "x"));
    parts.color = b.output(types.vec4, "color");
    parts.unused = b.fneg(b.fneg(parts.x));
    const dark = b.flt(parts.x, b.immFloat(0.5));
    b.pushIf(dark);
    b.pushElse();
    b.storeVar(parts.color, b.vec4(parts.x, parts.x, parts.x, b.b2f32(dark)));
    b.popIf();
  });
  return { s, ...parts };
}

/** Defines rules that are known to be wrong, suppressing the warning. */
export function defineWrongRules(name, rules) {
  const warn = vi.spyOn(console, "warn").mockImplementation(() => {});
  const pass = defineRules(name, rules);
  warn.mockRestore();
  return pass;
}

/** Correct, but several instructions longer per fmax. */
export const slowRules = {
  slowMax: [
    ["~fmax", "a", "b"],
    ["bcsel", ["flt", ["ffloor", ["fadd", "a", ["fneg", "b"]]], 0], "b", "a"],
  ],
};
