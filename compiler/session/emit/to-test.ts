import type { Lowering } from "../../driver/nodes.ts";
import type { Pass } from "../../driver/pass.ts";
import { InputError } from "../../ir/errors.ts";
import type { Shader } from "../../ir/shader.ts";
import type { NirPass } from "../../passes/define.ts";
import { nirLanguage } from "../../passes/language.ts";
import { recordTextTest } from "../../verify/text-test.ts";

/** Formats a golden test of running `step` on `input`. */
export function formatGoldenTest(step: Pass | Lowering, input: Shader, without: readonly string[] = []): string {
  if (step.kind !== "pass" || step.language !== nirLanguage)
    throw new InputError(`${step.name} is not a pass on one stage's NIR`);
  const passSwitches = without.filter((name) => name.startsWith(`${step.name}.`));
  return recordTextTest(`${step.name} on ${nirLanguage.getLabel(input)}`, step as NirPass, input, passSwitches);
}
