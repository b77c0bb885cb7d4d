// Names that are passed as strings, and are therefore unknown to the type checker.
import { type Pass, passes } from "../../compiler/index.ts";
import { targets } from "../../compiler/introspection.ts";

/** The NIR passes and every back end's, by name. */
export function getBuiltInPasses(): Map<string, Pass> {
  const steps = targets.flatMap((target) => target.pipeline().steps).filter((step) => step.kind === "pass");
  return new Map([...steps, ...Object.values(passes)].map((pass) => [pass.name, pass]));
}

/** Each pass, and each `pass.part`. */
export function getSwitchNames(): string[] {
  const builtInPasses = [...getBuiltInPasses().values()];
  return builtInPasses.flatMap(({ name, parts }) => [name, ...Object.keys(parts).map((part) => `${name}.${part}`)]);
}

export const TARGET_NAMES = targets.map((target) => target.device.name);
