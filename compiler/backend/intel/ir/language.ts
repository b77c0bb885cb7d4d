import type { Language } from "../../../driver/language.ts";
import { createPass, type Pass, type PassDefinition } from "../../../driver/pass.ts";
import { formatListing } from "../../../ir/listing.ts";
import { formatInst, printProgram } from "../print/mesa.ts";
import { Inst } from "./instruction.ts";
import type { IntelProgram } from "./program.ts";
import { validateProgram } from "./validate.ts";

/** Such as "SIMD16" or "vec4". */
export function getVariantName(program: IntelProgram): string {
  return program.isVec4 ? "vec4" : `SIMD${program.width}`;
}

export const intelLanguage: Language<IntelProgram> = {
  name: "intel",
  clone: (program) => program.clone(),
  validate: validateProgram,
  measure: ({ insts }) => ({ instructions: insts.length, loopsAndCalls: 0 }),
  getFingerprint: (program) => `${program.phase}\n${formatListing(printProgram(program))}`,
  getLabel: (program) => `${program.name}, ${program.stage} ${getVariantName(program)}`,
  describe: (program, subject) => (subject instanceof Inst ? formatInst(program, subject) : `#${subject.id}`),
};

/** Defines a pass over Intel's machine IR. The built-in passes use it too. */
export function defineIntelPass<Options extends object = object>(
  definition: PassDefinition<IntelProgram, Options>,
): Pass<IntelProgram, Options> {
  return createPass(intelLanguage, definition);
}
