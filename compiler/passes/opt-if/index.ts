/**
 * Rewrites of ifs, and of the loop headers that front ends build from them, in three phases:
 *
 * 1. Condition propagation and header phi rewrites, which require dominance and preserve control flow.
 * 2. Branch rewrites, innermost if first.
 * 3. Peeling. Values stay in registers until the pass ends, so no rewrite that assumes SSA may follow.
 */
import { CONTROL_FLOW, preserveMetadata } from "../../analysis/metadata.ts";
import type { PassContext } from "../../driver/pass.ts";
import { cfNodesInnermostFirst } from "../../ir/control-flow.ts";
import type { FunctionImpl } from "../../ir/shader.ts";
import { nirPass, visitAll } from "../define.ts";
import { registersToSsa } from "../registers.ts";
import { invertEmptyThen, mergeWithPrevious, simplifyTerminator } from "./branches.ts";
import { evaluateConditions } from "./conditions.ts";
import { simplifyHeader } from "./header-phis.ts";
import { peelInitialIf } from "./peel.ts";

export const optIf = nirPass({
  name: "opt_if",
  summary: "Simplifies ifs, propagates conditions into branches, and peels a loop's first-iteration test",
  parts: {
    peel_initial_if: "Peels an if at the top of a loop that only tests for the first iteration",
    simplification: "Inverts an if whose then branch is empty",
    loop_terminator: "Moves the branch that does not break out of an if whose other branch does",
    condition_uses: "Replaces a condition with true or false inside the branches that determine its value",
    condition_alu: "Propagates a condition's value through one inot, b2i, iand, ior or bcsel",
    merge: "Merges two adjacent ifs that have the same condition",
    split_alu_of_phi: "Computes a loop header's ALU instruction before the loop and at its end instead",
    bcsel_of_phi: "Turns a select on the first iteration into a header phi",
  },
  requires: CONTROL_FLOW,
  run: (shader, ctx) =>
    visitAll(shader.functions, (impl) => {
      // The pass invalidates metadata itself, since the first phase preserves more than the others.
      impl.untouched = true;
      return impl.body.first.next !== null && optimizeFunction(impl, ctx);
    }),
});

function optimizeFunction(impl: FunctionImpl, ctx: PassContext): boolean {
  const nodes = cfNodesInnermostFirst(impl);
  const ifs = nodes.filter((node) => node.kind === "if");
  const loops = nodes.filter((node) => node.kind === "loop");

  const evaluated = evaluateConditions(ifs, ctx);
  const changedValues = visitAll(loops, (loop) => simplifyHeader(loop, ctx)) || evaluated;

  let changedFlow = false;
  for (const node of ifs) {
    if (mergeWithPrevious(node, ctx)) changedFlow = true;
    if (simplifyTerminator(node, ctx)) changedFlow = true;
    if (invertEmptyThen(node, ctx)) changedFlow = true;
  }

  const peeled = visitAll(loops, (loop) => peelInitialIf(loop, ctx));
  if (peeled) registersToSsa(impl);

  if (changedFlow || peeled) impl.metadata.clear();
  else if (changedValues) preserveMetadata(impl, CONTROL_FLOW);
  return changedValues || changedFlow || peeled;
}
