import { createUnknownNameError, Figure, hint, type View } from "../../../compiler/host.ts";
import type { Pass } from "../../../compiler/index.ts";
import { createPassView } from "../../../compiler/introspection.ts";
import { getBuiltInPasses, getSwitchNames } from "../pass-names.ts";

/** Implements `help(value)`. `documentation` is the type checker's documentation for the argument. */
export function getHelp(documentation: View | undefined, value: unknown): Figure {
  const pass = typeof value === "string" ? getBuiltInPasses().get(value.split(".")[0]) : value;
  if (isPass(pass)) return new Figure(createPassView(pass));
  if (documentation) return new Figure(documentation);
  if (typeof value === "string") throw createUnknownNameError("pass or switch", value, getSwitchNames());
  return new Figure(hint("No documentation found. help() lists what is preloaded."));
}

function isPass(value: unknown): value is Pass {
  return typeof value === "object" && value !== null && "kind" in value && value.kind === "pass";
}
