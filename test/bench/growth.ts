// How each pass, each back end, the check and the diff grow with a shader, measured warm and inside this process.

import type { Observer } from "../../compiler/driver/step.ts";
import { runPass } from "../../compiler/driver/step.ts";
import { compileGlsl } from "../../compiler/frontend/glsl/index.ts";
import { cloneProgram, cloneShader } from "../../compiler/ir/clone.ts";
import type { Program, Shader } from "../../compiler/ir/shader.ts";
import { copyProp, inlineFunctions, lowerReturns, lowerVarsToSsa, passCatalog } from "../../compiler/passes/index.ts";
import { nirLanguage } from "../../compiler/passes/language.ts";
import { ShaderSnapshot, showDiff } from "../../compiler/session/live/snapshot.ts";
import { pipeline } from "../../compiler/session/pipelines.ts";
import { countInstrs, generate, optimize } from "../../compiler/targets/compile.ts";
import { targetNames, targets } from "../../compiler/targets/index.ts";
import { checkEquivalent } from "../../compiler/verify/index.ts";
import type { Entry } from "./measure.ts";
import { type Cost, Meter } from "./meter.ts";
import { generateShader, SHAPES } from "./shapes.ts";

const SCALE = 10;
/** The order in which the small (0) and large (1) shader are measured. The minimum of each counts. */
const MEASUREMENT_ORDER = [0, 0, 1, 0, 0, 1, 0, 0];
/** A pass that costs less than this on the large shader is below the measurement noise. */
const NOISE_FLOOR = { seconds: 0.005, bytes: 5e6 };

/** A traversal that only visits each instruction. Its growth beyond `SCALE` is due to CPU cache misses. */
const TRAVERSAL = "traversal";
const SPILL_MEASURES = ["spills", "spilledSgprs", "spilledVgprs"];
const TOTAL_COLUMNS = [...targetNames, "check", "diff"];

export function* measureGrowth(): Generator<Entry> {
  for (const shape of Object.keys(SHAPES)) yield measureShape(shape);
}

/**
 * Each cell is the ratio of the large shader's time to the small one's, then the same for allocated bytes. A star means
 * that only the large shader spills, so the two do different work.
 */
export function measureShape(shape: string): Entry {
  const [{ costs: small, ...smallActivity }, { costs: large, ...largeActivity }] = measureSizes(shape);
  const getSpillMarker = (name: string): string =>
    largeActivity.spilling.has(name) && !smallActivity.spilling.has(name) ? "*" : "";
  const getRatio = (name: string, kind: keyof Cost): number => large.get(name)[kind] / small.get(name)[kind];
  // A pass that only very long code needs, such as branch relaxation, has no small case to compare with.
  const isComparable = (name: string): boolean =>
    small.has(name) && smallActivity.activePasses.has(name) === largeActivity.activePasses.has(name);
  const passes = [...large.keys()].filter(
    (name) => isComparable(name) && name !== TRAVERSAL && !TOTAL_COLUMNS.includes(name),
  );
  const findWorstPass = (kind: keyof Cost): string => {
    const measurable = passes.filter((name) => large.get(name)[kind] >= NOISE_FLOOR[kind]);
    const [name] = measurable.sort((a, b) => getRatio(b, kind) - getRatio(a, kind));
    const spills = targets.some(
      (target) =>
        target.pipeline().steps.some((step) => step.name === name && step.language !== nirLanguage) &&
        getSpillMarker(target.device.name),
    );
    return `${name} ${getRatio(name, kind).toFixed(0)}${spills ? "*" : ""}`;
  };
  const formatRatios = (name: string): string =>
    `${getRatio(name, "seconds").toFixed(0)}, ${getRatio(name, "bytes").toFixed(0)}${getSpillMarker(name)}`;
  return {
    Shape: shape,
    ...Object.fromEntries(TOTAL_COLUMNS.map((name) => [name, large.has(name) ? formatRatios(name) : ""])),
    "Worst pass in time": findWorstPass("seconds"),
    Traversal: getRatio(TRAVERSAL, "seconds").toFixed(0),
    "Worst pass in memory": findWorstPass("bytes"),
  };
}

interface Measurement {
  readonly costs: Map<string, Cost>;
  /** The passes that made progress in a pipeline, and the targets that spilled. */
  readonly activePasses: Set<string>;
  readonly spilling: Set<string>;
}

function measureSizes(shape: string): Measurement[] {
  const programs = [1, SCALE].map((scale) => compileGlsl("fragment", generateShader(shape, scale)));
  const best: Measurement[] = [];
  for (const size of MEASUREMENT_ORDER) {
    const measurement = measure(programs[size]);
    best[size] ??= measurement;
    for (const [name, { seconds, bytes }] of measurement.costs) {
      const known = best[size].costs.get(name);
      best[size].costs.set(name, { seconds: Math.min(seconds, known.seconds), bytes: Math.min(bytes, known.bytes) });
    }
  }
  return best;
}

function measure(program: Program): Measurement {
  const [activePasses, spilling] = [new Set<string>(), new Set<string>()];
  const meter = new Meter();
  const observer = createPassTimer(meter, activePasses);
  let final = program;
  for (const name of targetNames) {
    final = optimize(cloneProgram(program), pipeline(name), { observer });
    meter.measure(TRAVERSAL, () => countInstrs(final.shaders[0]));
    const shader = cloneShader(final.shaders[0]);
    // Sandy Bridge has no storage buffers.
    if (name === "snb" && shader.variables.some(({ mode }) => mode === "ssbo")) continue;
    const machines = meter.measure(name, () => generate(shader, pipeline(name), { observer }));
    const values = machines.map(({ backEnd, ir }) => backEnd.getStatistics(ir).values);
    if (values.some((sample) => SPILL_MEASURES.some((measure) => sample[measure] > 0))) spilling.add(name);
  }
  meter.measure("check", () => checkEquivalent(program, final));

  const ssa = cloneShader(program.shaders[0]);
  const before = new ShaderSnapshot(ssa);
  for (const pass of [lowerReturns, inlineFunctions, lowerVarsToSsa, copyProp]) runPass(pass, ssa);
  const after = new ShaderSnapshot(ssa);
  meter.measure("diff", () => String(showDiff(before, after)));
  runOtherPasses(ssa, meter);
  return { costs: meter.costs, activePasses, spilling };
}

/** Adds up all the runs of each pass, over all the pipelines. */
function createPassTimer(meter: Meter, activePasses: Set<string>): Observer {
  let stop: (() => void) | undefined;
  return {
    enter(node) {
      if (node.kind === "pass" || node.kind === "lowering") stop = meter.start(node.name);
    },
    leave(node, _unit, progress) {
      stop?.();
      if (progress) activePasses.add(node.name);
      stop = undefined;
    },
  };
}

/** The NIR passes that no pipeline ran, each alone on a copy. */
function runOtherPasses(shader: Shader, meter: Meter): void {
  let copy = cloneShader(shader);
  for (const { pass } of passCatalog) {
    if (pass.language !== nirLanguage || meter.costs.has(pass.name)) continue;
    if (meter.measure(pass.name, () => runPass(pass, copy))) copy = cloneShader(shader);
  }
}
