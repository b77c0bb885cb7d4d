import { InputError } from "../ir/errors.ts";
import type { Instr } from "../ir/instr.ts";
import type { Shader } from "../ir/shader.ts";
import { patternMatcher } from "../rules/match.ts";
import type { Pattern } from "../rules/pattern.ts";

/** A pattern such as `["fneg", ["fneg", "a"]]`, or a predicate on instructions. */
export type Matcher = Pattern | ((instr: Instr, shader: Shader) => unknown);

export function toPredicate(matcher: Matcher): Exclude<Matcher, Pattern> {
  if (typeof matcher === "function") return matcher;
  try {
    return patternMatcher(matcher);
  } catch (error) {
    throw new InputError((error as Error).message);
  }
}

export function findMatches(shader: Shader, matcher: Matcher): Instr[] {
  const isMatch = toPredicate(matcher);
  return shader.functions.flatMap((impl) => impl.instrs.filter((instr) => isMatch(instr, shader)));
}
