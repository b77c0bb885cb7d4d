/** Advanced blending, as compiled and executed, against the formulas of KHR_blend_equation_advanced. */
import { describe, expect, test } from "vitest";
import { execute } from "../../compiler/execute/index.ts";
import { compileGlsl } from "../../compiler/frontend/glsl/index.ts";
import { advancedBlendModes } from "../../compiler/ir/blend-modes.ts";
import { findTarget } from "../../compiler/targets/index.ts";
import { Random } from "../../compiler/verify/check/trial.ts";
import { compileToRunnables, optimizeCopy, toRunnable } from "../../compiler/verify/runnable.ts";

const getLuminance = ([r, g, b]) => 0.3 * r + 0.59 * g + 0.11 * b;
const getSaturation = (color) => Math.max(...color) - Math.min(...color);

function withLuminance(base, model) {
  const level = getLuminance(model);
  const color = base.map((c) => c + level - getLuminance(base));
  const [low, high] = [Math.min(...color), Math.max(...color)];
  if (low < 0) return color.map((c) => level + ((c - level) * level) / (level - low));
  return high > 1 ? color.map((c) => level + ((c - level) * (1 - level)) / (high - level)) : color;
}

function withSaturation(base, model) {
  return base.map((c) =>
    getSaturation(base) > 0 ? ((c - Math.min(...base)) * getSaturation(model)) / getSaturation(base) : 0,
  );
}

const perChannel = (f) => (source, dest) => source.map((s, c) => f(s, dest[c]));
const hardlight = (s, d) => (s <= 0.5 ? 2 * s * d : 1 - 2 * (1 - s) * (1 - d));

const FORMULAS = {
  multiply: perChannel((s, d) => s * d),
  screen: perChannel((s, d) => s + d - s * d),
  overlay: perChannel((s, d) => hardlight(d, s)),
  darken: perChannel(Math.min),
  lighten: perChannel(Math.max),
  colordodge: perChannel((s, d) => (d <= 0 ? 0 : s < 1 ? Math.min(1, d / (1 - s)) : 1)),
  colorburn: perChannel((s, d) => (d >= 1 ? 1 : s > 0 ? 1 - Math.min(1, (1 - d) / s) : 0)),
  hardlight: perChannel(hardlight),
  softlight: perChannel((s, d) => {
    if (s <= 0.5) return d - (1 - 2 * s) * d * (1 - d);
    return d + (2 * s - 1) * (d <= 0.25 ? d * ((16 * d - 12) * d + 3) : Math.sqrt(d) - d);
  }),
  difference: perChannel((s, d) => Math.abs(d - s)),
  exclusion: perChannel((s, d) => s + d - 2 * s * d),
  hsl_hue: (source, dest) => withLuminance(withSaturation(source, dest), dest),
  hsl_saturation: (source, dest) => withLuminance(withSaturation(dest, source), dest),
  hsl_color: (source, dest) => withLuminance(source, dest),
  hsl_luminosity: (source, dest) => withLuminance(dest, source),
};

/** Input and output colors are premultiplied. */
function blend(mode, source, dest) {
  const unpremultiply = ([r, g, b, a]) => [r, g, b].map((c) => (a === 0 ? 0 : c / a));
  const [both, sourceOnly, destOnly] = [source[3] * dest[3], source[3] * (1 - dest[3]), dest[3] * (1 - source[3])];
  const mixed = FORMULAS[mode](unpremultiply(source), unpremultiply(dest));
  const color = mixed.map(
    (c, i) => c * both + unpremultiply(source)[i] * sourceOnly + unpremultiply(dest)[i] * destOnly,
  );
  return [...color, both + sourceOnly + destOnly];
}

const random = new Random(1);
function createRandomColor() {
  const alpha = random.pick([0, 0.5, 0.5, 0.25, 1, 1]);
  return [0, 1, 2]
    .map(() => Math.fround(random.pick([0, 1, random.next(), random.next(), random.next()])) * alpha)
    .concat(alpha);
}
const PAIRS = Array.from({ length: 12 }, () => [createRandomColor(), createRandomColor()]);

const program = compileGlsl(
  "fragment",
  `#version 150
  #extension GL_KHR_blend_equation_advanced : require
  layout(blend_support_all_equations) out;
  uniform vec4 paint; out vec4 color;
  void main() { color = paint; }`,
);

describe.each(["NIR", "skl", "polaris10"])("on %s", (form) => {
  const pipeline = findTarget(form === "NIR" ? "skl" : form).pipeline();
  const final = optimizeCopy(program, pipeline);
  const [{ shader, simulator }] = form === "NIR" ? toRunnable(final) : compileToRunnables(final, pipeline)[0];
  const run = (mode, paint, dest) =>
    execute(shader, { paint, gl_LastFragData: dest, gl_AdvancedBlendModeMESA: mode }, { executor: simulator }).outputs
      .color;

  test.each(advancedBlendModes)("%s", (mode) => {
    for (const [paint, dest] of PAIRS) {
      const expected = blend(mode, paint, dest).map((value) => expect.closeTo(value, 4));
      expect(run(advancedBlendModes.indexOf(mode) + 1, paint, dest)).toEqual(expected);
    }
  });

  test("mode 0 leaves the color unchanged", () => {
    expect(run(0, [0.25, 0.5, 0, 0.5], [1, 1, 1, 1])).toEqual([0.25, 0.5, 0, 0.5]);
  });
});
