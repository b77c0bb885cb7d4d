// Whole runs through the command line, against Mesa and spirv-opt.
import { join } from "node:path";
import { NIRLAB } from "../paths.ts";
import { measureMedians, type Row, type Timing, timeCommand } from "./measure.ts";
import {
  getMesaSeconds,
  MESA_FACTORS,
  MESA_UBERSHADER_FACTOR,
  REFERENCE,
  SHADER_DB,
  timeMesa,
  UBERSHADERS,
} from "./reference.ts";

const run = (...args: string[]): Timing => timeCommand([process.execPath, NIRLAB, "run", ...args]);

/** Timings drift by 10% within a minute, so every figure is the median of interleaved rounds. */
const ROUNDS = 3;

export function* measureColdRuns(): Generator<Row> {
  const targets = Object.entries(MESA_FACTORS);
  // Sandy Bridge has no images, so like Mesa it refuses one program.
  const timeColdRun = (target: string, path: string): number =>
    timeCommand([process.execPath, NIRLAB, "run", "-p", target, "-j", "1", "--no-cache", path], {
      mayFail: target === "snb",
    }).cpu;
  const [mesa, ...ours] = measureMedians(ROUNDS, () => [
    timeMesa(SHADER_DB),
    ...targets.map(([name]) => timeColdRun(name, SHADER_DB)),
  ]);
  for (const [index, [target, factor]] of targets.entries()) {
    yield { work: `shader-db on ${target}, CPU`, ours: ours[index], peer: "Mesa", theirs: factor * mesa, goal: 0.5 };
  }
  const [uber, mesaUber] = measureMedians(ROUNDS, () => [timeColdRun("skl", UBERSHADERS), timeMesa(UBERSHADERS)]);
  const theirs = MESA_UBERSHADER_FACTOR * mesaUber;
  yield { work: "the ubershaders on skl, CPU", ours: uber, peer: "Mesa", theirs, goal: 0.75 };
}

export function* measureWorkersAndCache(): Generator<Row> {
  run(SHADER_DB);
  const [one, two, cached] = measureMedians(ROUNDS, () => {
    const runs = [run("-j", "1", "--no-cache", SHADER_DB), run("-j", "2", "--no-cache", SHADER_DB), run(SHADER_DB)];
    const statistics = runs.map(({ stdout }) => stdout.replace(/^Thread .*\n/gm, ""));
    if (new Set(statistics).size !== 1) throw new Error("one worker, two workers and the cache disagree");
    return runs.map(({ wall }) => wall);
  });
  yield { work: "shader-db on two workers", ours: two, peer: "one worker", theirs: one, goal: 1 / 1.3 };
  const theirs = MESA_FACTORS.skl * getMesaSeconds(SHADER_DB);
  yield { work: "shader-db again, from the cache", ours: cached, peer: "Mesa", theirs, goal: 0.05 };
}

/** Both sides refuse a few modules, so neither's exit code counts. */
export function* measureSpirv(directory: string): Generator<Row> {
  const modules = join(REFERENCE, "corpus/spirv/vulkan");
  const execArgs = ["spirv-opt", "-O", "{}", "-o", join(directory, "optimized.spv"), ";"];
  const [ours, theirs] = measureMedians(ROUNDS, () => [
    timeCommand([process.execPath, NIRLAB, "opt", "-j", "1", modules], { mayFail: true }).cpu,
    timeCommand(["find", modules, "-name", "*.spv", "-exec", ...execArgs], { mayFail: true }).cpu,
  ]);
  yield { work: "reading and optimizing Vulkan's SPIR-V, CPU", ours, peer: "spirv-opt -O", theirs, goal: 1 };
}
