import { type AdvancedBlendMode, advancedBlendModes } from "../ir/blend-modes.ts";
import { Builder } from "../ir/builder.ts";
import type { Def, DerefInstr } from "../ir/instr.ts";
import { FragResult } from "../ir/locations.ts";
import type { Shader } from "../ir/shader.ts";
import { types } from "../ir/types.ts";
import type { Variable } from "../ir/variable.ts";
import { nirPass } from "./define.ts";

/**
 * No supported GPU has fixed-function KHR_blend_equation_advanced, so a shader that declares `blend_support_*` blends
 * in shader code, with the equation selected by a uniform:
 *
 *     color = c;        ->        color = c;
 *                                 if (gl_AdvancedBlendModeMESA != 0)
 *                                    color = blend(color, framebuffer);
 *
 * The pass appends to the entry point, so returns must be lowered and outputs must still be variables.
 */
export const lowerBlendEquationAdvanced = nirPass({
  name: "lower_blend_equation_advanced",
  summary: "Implements advanced blending in the fragment shader, with a framebuffer read",
  essential: true,
  idempotent: true,
  run(shader, ctx) {
    const declaredModes = shader.info.advancedBlendModes;
    const outputs = declaredModes === 0 ? [] : findColorOutputs(shader);
    if (outputs.length === 0 || !ctx.fire("blend", null)) return false;

    const b = new Builder(shader.entry);
    const framebuffer = b.output(types.vec4, "blend_destination", { location: FragResult.DATA0, fbFetch: true });
    const mode = b.loadVar(b.uniform(types.uint, "gl_AdvancedBlendModeMESA"));
    const source = loadColor(b, outputs);
    const emitBlended = (): Def => emitBlend(b, source, b.loadVar(framebuffer), mode, declaredModes);
    const result = emitIfElse(b, b.ieq(mode, b.immInt(0)), () => source, emitBlended);
    storeColor(b, outputs, result);
    shader.info.advancedBlendModes = 0;
    return true;
  },
});

/** The variables of color output 0. Several variables can share the location by `component`. */
function findColorOutputs(shader: Shader): Variable[] {
  return shader.variables.filter(({ mode, location, index }) => {
    return mode === "shader_out" && index === 0 && (location === FragResult.DATA0 || location === FragResult.COLOR);
  });
}

function emitColorDeref(b: Builder, output: Variable): DerefInstr {
  return output.type.kind === "array" ? b.derefArray(b.derefVar(output), 0) : b.derefVar(output);
}

function loadColor(b: Builder, outputs: Variable[]): Def {
  const fallback = b.immVec(0, 0, 0, 1);
  const scalars = [0, 1, 2, 3].map((component) => ({ def: fallback as Def, component }));
  for (const output of outputs) {
    const def = b.loadDeref(emitColorDeref(b, output));
    for (let component = 0; component < def.numComponents; component++) {
      scalars[output.component + component] = { def, component };
    }
  }
  return b.vecScalars(scalars);
}

function storeColor(b: Builder, outputs: Variable[], color: Def): void {
  for (const output of outputs) {
    const deref = emitColorDeref(b, output);
    b.storeDeref(deref, b.swizzle(color, "xyzw".slice(output.component, output.component + deref.type.components)));
  }
}

/** Emits an if/else and returns the phi of the two branches' values. */
function emitIfElse(b: Builder, condition: Def, emitThen: () => Def, emitElse: () => Def): Def {
  b.pushIf(condition);
  const thenValue = emitThen();
  b.pushElse();
  const elseValue = emitElse();
  b.popIf();
  return b.ifPhi(thenValue, elseValue);
}

/** Weights the blended, source and destination colors by their pixel coverage. */
function emitBlend(b: Builder, source: Def, destination: Def, mode: Def, declaredModes: number): Def {
  const sourceColor = unpremultiply(b, source);
  const destinationColor = unpremultiply(b, destination);
  const isMode: ModeTest = (...names) =>
    names.map((name): Def => b.ieq(mode, b.immInt(advancedBlendModes.indexOf(name) + 1))).reduce((x, y) => b.ior(x, y));
  const emitFamilies = ([{ modes, equation }, ...others]: ModeFamily[]): Def => {
    const emitEquation = (): Def => equation(b, sourceColor, destinationColor, isMode);
    return others.length === 0
      ? emitEquation()
      : emitIfElse(b, isMode(...modes), emitEquation, () => emitFamilies(others));
  };
  const isDeclared = (name: AdvancedBlendMode): boolean =>
    (declaredModes & (1 << advancedBlendModes.indexOf(name))) !== 0;
  const blended = emitFamilies(FAMILIES.filter(({ modes }) => modes.some(isDeclared)));

  const sourceAlpha = b.channel(source, 3);
  const destinationAlpha = b.channel(destination, 3);
  const overlap = b.fmul(sourceAlpha, destinationAlpha);
  const onlySource = b.fmul(sourceAlpha, emitOneMinus(b, destinationAlpha));
  const onlyDestination = b.fmul(destinationAlpha, emitOneMinus(b, sourceAlpha));
  const sourceTerms = b.fadd(b.fmul(blended, overlap), b.fmul(sourceColor, onlySource));
  const color = b.fadd(sourceTerms, b.fmul(destinationColor, onlyDestination));
  const alpha = b.fadd(b.fadd(overlap, onlySource), onlyDestination);
  return b.vec4(b.channel(color, 0), b.channel(color, 1), b.channel(color, 2), alpha);
}

/**
 * A channel equal to alpha must give exactly 1, where dodge and burn are discontinuous, but GPU division is inexact. If
 * alpha is 0 the color has zero weight, so the result only has to be finite.
 */
function unpremultiply(b: Builder, color: Def): Def {
  const rgb = b.trimVector(color, 3);
  const alpha = b.channel(color, 3);
  const scale = b.bcsel(b.feq(alpha, b.immFloat(0)), alpha, b.frcp(alpha));
  return b.bcsel(b.feq(rgb, alpha), b.immFloat(1), b.fmul(rgb, scale));
}

/** Emits a test of whether the selected blend mode is in `modes`. */
type ModeTest = (...modes: AdvancedBlendMode[]) => Def;

/** Modes that differ only in a few operands, and so share their code. Drawing with an undeclared mode is an error. */
interface ModeFamily {
  readonly modes: AdvancedBlendMode[];
  equation(b: Builder, source: Def, destination: Def, isMode: ModeTest): Def;
}

const FAMILIES: ModeFamily[] = [
  { modes: ["multiply", "screen", "exclusion"], equation: emitBilinear },
  { modes: ["overlay", "hardlight"], equation: emitHardLight },
  { modes: ["darken", "lighten", "difference"], equation: emitMinMax },
  { modes: ["colordodge", "colorburn"], equation: emitDodgeOrBurn },
  { modes: ["softlight"], equation: emitSoftLight },
  { modes: ["hsl_hue", "hsl_saturation", "hsl_color", "hsl_luminosity"], equation: emitHsl },
];

function emitOneMinus(b: Builder, value: Def): Def {
  return b.fsub(b.immFloat(1), value);
}

/** Multiply is s·d, screen s + d - s·d, and exclusion s + d - 2·s·d. */
function emitBilinear(b: Builder, s: Def, d: Def, isMode: ModeTest): Def {
  const product = b.fmul(s, d);
  const weight = b.bcsel(isMode("screen"), b.immFloat(-1), b.immFloat(-2));
  return b.bcsel(isMode("multiply"), product, b.fadd(b.fmul(product, weight), b.fadd(s, d)));
}

/** Both cases are symmetric in s and d, so overlay differs from hard light only in which color selects the case. */
function emitHardLight(b: Builder, s: Def, d: Def, isMode: ModeTest): Def {
  const dark = b.fmulImm(b.fmul(s, d), 2);
  const light = b.fsub(b.faddImm(b.fmulImm(b.fadd(s, d), 2), -1), dark);
  return b.bcsel(b.fge(b.immFloat(0.5), b.bcsel(isMode("overlay"), d, s)), dark, light);
}

function emitMinMax(b: Builder, s: Def, d: Def, isMode: ModeTest): Def {
  const [low, high] = [b.fmin(s, d), b.fmax(s, d)];
  return b.bcsel(isMode("difference"), b.fsub(high, low), b.bcsel(isMode("darken"), low, high));
}

/** Burn is dodge with its operands and its result complemented. */
function emitDodgeOrBurn(b: Builder, s: Def, d: Def, isMode: ModeTest): Def {
  const isBurn = b.b2f32(isMode("colorburn"));
  const sign = b.faddImm(b.fmulImm(isBurn, -2), 1);
  const invertIfBurn = (value: Def): Def => b.fadd(b.fmul(value, sign), isBurn);
  const zero = b.immFloat(0);
  const numerator = invertIfBurn(d);
  const denominator = b.fsub(emitOneMinus(b, isBurn), b.fmul(s, sign));
  const dodged = b.bcsel(b.fge(zero, denominator), b.immFloat(1), b.fsat(b.fdiv(numerator, denominator)));
  return invertIfBurn(b.bcsel(b.fge(zero, numerator), zero, dodged));
}

function emitSoftLight(b: Builder, s: Def, d: Def): Def {
  const cubic = b.faddImm(b.fmul(b.faddImm(b.fmulImm(d, 16), -12), d), 3);
  const darkens = b.fge(b.immFloat(0.5), s);
  const polynomial = b.fmul(d, b.bcsel(darkens, emitOneMinus(b, d), cubic));
  const shift = b.bcsel(b.ior(darkens, b.fge(b.immFloat(0.25), d)), polynomial, b.fsub(b.fsqrt(d), d));
  return b.fadd(d, b.fmul(b.faddImm(b.fmulImm(s, 2), -1), shift));
}

/**
 * All four HSL modes take their hue from `base`. The offset of `base` from its own gray is scaled to the target
 * saturation, scaled again to fit in [0, 1], and added to the gray of the target luminosity.
 */
function emitHsl(b: Builder, s: Def, d: Def, isMode: ModeTest): Def {
  const [zero, one] = [b.immFloat(0), b.immFloat(1)];
  const usesSourceHue = isMode("hsl_hue", "hsl_color");
  const base = b.bcsel(usesSourceHue, s, d);
  const other = b.bcsel(usesSourceHue, d, s);
  const baseGray = emitLuminosity(b, base);
  const gray = b.bcsel(isMode("hsl_saturation"), baseGray, emitLuminosity(b, other));

  const [low, high] = [emitMinChannel(b, base), emitMaxChannel(b, base)];
  const saturation = b.fsub(high, low);
  const isSaturated = b.flt(zero, saturation);
  const otherSaturation = b.fsub(emitMaxChannel(b, other), emitMinChannel(b, other));
  const saturationScale = b.bcsel(isSaturated, b.fdiv(otherSaturation, saturation), zero);
  const scale = b.bcsel(isMode("hsl_hue", "hsl_saturation"), saturationScale, one);

  const below = b.fsub(baseGray, low);
  const above = b.fsub(high, baseGray);
  const headroom = emitOneMinus(b, gray);
  const upperScale = b.bcsel(b.flt(headroom, b.fmul(above, scale)), b.fdiv(headroom, above), scale);
  const clampedScale = b.bcsel(b.flt(gray, b.fmul(below, scale)), b.fdiv(gray, below), upperScale);
  return b.fadd(b.fmul(b.fsub(base, baseGray), clampedScale), gray);
}

function emitMinChannel(b: Builder, color: Def): Def {
  return b.fmin(b.fmin(b.channel(color, 0), b.channel(color, 1)), b.channel(color, 2));
}

function emitMaxChannel(b: Builder, color: Def): Def {
  return b.fmax(b.fmax(b.channel(color, 0), b.channel(color, 1)), b.channel(color, 2));
}

function emitLuminosity(b: Builder, color: Def): Def {
  return b.fdot(color, b.immVec(0.3, 0.59, 0.11));
}
