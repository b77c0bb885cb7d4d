import { eu } from "../ir/opcodes.ts";
import type { IntelProgram } from "../ir/program.ts";

/**
 * A branch's target indices. The thread jumps to `jip` when no lane remains active. `uip` is where the lanes that the
 * branch disabled resume, or -1 if the branch has no UIP.
 */
export interface JumpTargets {
  jip: number;
  uip: number;
}

/** Each branch's targets, by its index. */
export function findJumps({ insts, device }: IntelProgram): Map<number, JumpTargets> {
  const jumps = new Map<number, JumpTargets>();
  const haltTarget = insts.findIndex((inst) => inst.op === eu.haltTarget);
  /** Each open IF, ELSE or DO, with the nested branches whose JIP is its end. */
  const openScopes: { index: number; branch: JumpTargets; pending: JumpTargets[] }[] = [];
  const loopExits: JumpTargets[][] = [];

  for (const [index, { op }] of insts.entries()) {
    if (op.unit !== "flow" && op !== eu.halt && op !== eu.haltTarget) continue;
    const targets = { jip: index + 1, uip: -1 };
    if (op !== eu.do) jumps.set(index, targets);
    const closedScope = op === eu.else || op === eu.endif || op === eu.while ? openScopes.pop() : undefined;
    for (const inner of closedScope?.pending ?? []) inner.jip = index;

    if (op === eu.if || op === eu.do) {
      openScopes.push({ index, branch: targets, pending: op === eu.if ? [targets] : [] });
      if (op === eu.do) loopExits.push([]);
    } else if (op === eu.else && closedScope) {
      closedScope.branch.jip = index + 1;
      openScopes.push({ index, branch: closedScope.branch, pending: [targets] });
    } else if (op === eu.while && closedScope) {
      targets.jip = closedScope.index + 1;
      for (const exit of loopExits.pop() ?? []) exit.uip = index;
    } else if (op === eu.haltTarget) {
      targets.uip = index + 1;
    } else {
      if (op === eu.halt) [targets.jip, targets.uip] = [haltTarget, haltTarget + 1];
      else if (closedScope) closedScope.branch.uip = (jumps.get(closedScope.index) ?? closedScope.branch).uip = index;
      else loopExits.at(-1)?.push(targets);
      openScopes.at(-1)?.pending.push(targets);
    }
  }
  // ELSE has had a UIP since generation 8, and IF since generation 7.
  for (const [index, targets] of jumps) {
    const { op } = insts[index];
    if ((op === eu.else && device.generation < 8) || (op === eu.if && device.generation < 7)) targets.uip = -1;
  }
  return jumps;
}
