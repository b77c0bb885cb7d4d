import { createUnknownNameError } from "../driver/suggest.ts";
import { amdTargets } from "./amd.ts";
import { intelTargets } from "./intel.ts";
import type { Target } from "./target.ts";

export const targets: readonly Target[] = [...intelTargets, ...amdTargets];
export const targetNames: readonly string[] = targets.map(({ device }) => device.name);

export function findTarget(name = "skl"): Target {
  if (!targetNames.includes(name)) throw createUnknownNameError("target", name, targetNames);
  return targets[targetNames.indexOf(name)];
}
