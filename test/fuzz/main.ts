/** `npm run fuzz`: the properties of properties.ts on many programs, and every rule on many edge values. */
import { Command, InvalidArgumentError, Option } from "commander";
import * as fc from "fast-check";
import { createFullTapes, tapes } from "./choices.ts";
import { Coverage, properties } from "./properties.ts";
import { ruleCases, tryRule } from "./rules.ts";

/** The fraction of programs for each property. A whole pipeline costs several times as much as a pass sequence. */
const FRACTIONS: Readonly<Record<string, number>> = {
  orders: 0.815,
  machine: 0.005,
  printing: 0.05,
  nir: 0.06,
  glsl: 0.04,
  stages: 0.03,
};
const PROGRAMS_PER_RULE_INSTANCE = 100;

function parseWholeNumber(text: string): number {
  if (!/^\d+$/.test(text)) throw new InvalidArgumentError("Expected a whole number.");
  return Number(text);
}

const options = new Command("npm run fuzz --")
  .option("--programs <count>", "how many programs to try", parseWholeNumber, 100_000)
  .option("--seed <number>", "the same seed gives the same programs", parseWholeNumber, 1)
  .addOption(new Option("--only <property>", "test only this property").choices([...Object.keys(properties), "rules"]))
  .option("--parts", "list how often each rewrite fired")
  .parse()
  .opts<{ programs: number; seed: number; only?: string; parts?: boolean }>();

const coverage = new Coverage();
for (const [name, property] of Object.entries(properties)) {
  if (options.only !== undefined && options.only !== name) continue;
  const numRuns = Math.ceil(options.programs * (options.only ? 1 : FRACTIONS[name]));
  try {
    await fc.assert(
      fc.property(tapes, (tape) => property(tape, coverage)),
      { numRuns, seed: options.seed },
    );
    console.log(`${name}: ${numRuns} programs, clean`);
  } catch (error) {
    process.exitCode = 1;
    console.log(`${name}: failed, and reduced to this:\n${((error.cause ?? error) as Error).message}`);
  }
}

if (options.only === undefined || options.only === "rules") {
  const instances = await createFullTapes(Math.ceil(options.programs / PROGRAMS_PER_RULE_INSTANCE), options.seed);
  for (const test of ruleCases) tryRule(test, instances);
  console.log(`rules: ${ruleCases.length} rules, ${instances.length} instances of each, clean`);
}

if (options.parts) for (const [part, count] of [...coverage.fired].sort()) console.log(`${count}\t${part}`);
const { user, system } = process.cpuUsage();
console.log(
  `${coverage.compared} of ${coverage.programs} runs had a defined result to compare, ` +
    `${coverage.fired.size} kinds of rewrite fired, and it took ${Math.round((user + system) / 1e6)} s of CPU.`,
);
