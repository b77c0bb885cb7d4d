import type { Block } from "../../../ir/control-flow.ts";
import type { Def, Instr } from "../../../ir/instr.ts";
import { intrinsics } from "../../../ir/intrinsics.ts";
import type { FunctionImpl, Shader } from "../../../ir/shader.ts";
import type { Variable } from "../../../ir/variable.ts";

/**
 * A dependence graph node: an instruction, a variable or a function parameter. An if, loop or function node represents
 * control dependence: whether and how often its body runs.
 */
type GraphNode = Instr | Variable | object;

/**
 * Marks as exact all arithmetic that a `precise` or `invariant` variable depends on, through variables, calls and the
 * conditions that guard stores, breaks and returns. The analysis is flow-insensitive, and so conservative.
 */
export function markExact(shader: Shader, roots: Iterable<Variable>): void {
  const inputs = new DependenceGraph(shader).inputs;
  const reached = new Set<GraphNode>(roots);
  for (const node of reached) for (const input of inputs.get(node) ?? []) reached.add(input);
  for (const impl of shader.functions) {
    for (const instr of impl.instrs) if (instr.kind === "alu" && reached.has(instr)) instr.exact = true;
  }
}

/** Maps each node to its data and control dependences. */
class DependenceGraph {
  readonly inputs = new Map<GraphNode, GraphNode[]>();

  constructor(shader: Shader) {
    for (const impl of shader.functions) {
      for (const block of impl.blocks) this.visitControlFlow(block);
      for (const instr of impl.instrs) this.visit(impl, instr);
    }
  }

  private visitControlFlow({ next, jump, parent: { owner } }: Block): void {
    if (next !== null) this.addEdge(next, owner);
    if (next?.kind === "if") this.addEdge(next, next.condition.def);
    if (jump === null) return;
    // Everything in the loop or function that a jump leaves depends on whether the jump is taken.
    let target = owner;
    while (target.kind !== "function" && (target.kind !== "loop" || jump.op === "return")) target = target.parent.owner;
    this.addEdge(target, owner);
  }

  private visit(impl: FunctionImpl, instr: Instr): void {
    for (const { def } of instr.srcs) this.addEdge(instr, def);
    if (instr.kind === "deref" && instr.variable !== null) this.addEdge(instr, instr.variable);
    if (instr.kind === "phi") this.addEdge(instr, instr.block.prev ?? instr.block.parent.owner);
    if (instr.kind === "call") {
      this.addEdge(instr.op, instr.block.parent.owner);
      for (const [index, { def }] of instr.srcs.entries()) {
        this.addEdge(instr.op.params[index], def);
        if (def.kind === "deref") this.visitWrite(impl, instr, def, instr.op.params[index]);
      }
    }
    if (instr.kind !== "intrinsic") return;
    if (instr.op === intrinsics.load_param) this.addEdge(instr, impl.params[instr.attrs.paramIdx]);
    if (instr.op === intrinsics.store_deref || instr.op === intrinsics.copy_deref)
      this.visitWrite(impl, instr, instr.srcs[0].def, instr);
  }

  private visitWrite(impl: FunctionImpl, writer: Instr, destination: Def, source: GraphNode): void {
    let root = destination;
    while (root.kind === "deref" && root.variable === null) root = root.srcs[0].def;
    const node = root.kind === "intrinsic" ? impl.params[root.attrs.paramIdx] : root.kind === "deref" && root.variable;
    if (!node) return;
    this.addEdge(node, source);
    this.addEdge(node, writer.block.parent.owner);
  }

  private addEdge(node: GraphNode, input: GraphNode): void {
    this.inputs.getOrInsert(node, []).push(input);
  }
}
