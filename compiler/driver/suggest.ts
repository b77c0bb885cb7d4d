import { closest, distance } from "fastest-levenshtein";

/** The error for a `name` that is not in `known`. It suggests the closest match, if there is a close one. */
export function createUnknownNameError(kind: string, name: string, known: readonly string[]): Error {
  const nearest = known.length > 0 ? closest(name, known) : "";
  const isNear = nearest !== "" && distance(name, nearest) <= Math.max(2, name.length / 2);
  const hint = isNear ? nearest : known.find((candidate) => name !== "" && candidate.includes(name));
  if (hint !== undefined) return new UnknownNameError(`Unknown ${kind} "${name}". Did you mean "${hint}"?`);
  const choices = known.length > 0 && known.length <= 8 ? ` Choose from ${known.join(", ")}.` : "";
  return new UnknownNameError(`Unknown ${kind} "${name}".${choices}`);
}

/** A pass, switch, target or option that does not exist. It is a usage error, not a compiler bug. */
export class UnknownNameError extends Error {
  override name = "UnknownNameError";
}
