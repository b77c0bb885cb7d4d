/**
 * Structurizes a control-flow graph into nested statements, with or without SPIR-V's merge instructions.
 *
 * A block with one predecessor is emitted inline at its branch. Any other block is a "follower" of its immediate
 * dominator: it is emitted after a scope around the dominator's code, and a branch to it exits that scope. Most such
 * branches fall off the end of their statement list. A scope that needs a jump becomes a single-iteration loop.
 */
import { inputLimits } from "../../limits.ts";
import { isReducible, type Node } from "./graph.ts";
import { NaturalLoops } from "./natural-loops.ts";

/** A loop or scope that is the target of a break or continue. */
export interface Construct {
  /** A scope without jumps needs no loop. */
  hasJumps: boolean;
}

export interface Jump {
  readonly kind: "break" | "continue";
  readonly construct: Construct;
}

export interface Case {
  readonly target: Node;
  readonly body: Statement[];
}

export type Statement =
  | Jump
  /** A block's instructions, and its terminator if it has no successors. */
  | { readonly kind: "code"; readonly node: Node }
  /** Tests whether `node` branches to `target`. */
  | { readonly kind: "if"; node: Node; target: Node; taken: Statement[]; other: Statement[] }
  | { readonly kind: "scope"; readonly construct: Construct; readonly body: Statement[] }
  | LoopStatement
  /** Runs each case that `node` selects or that an earlier case falls through to. */
  | { readonly kind: "cases"; readonly node: Node; readonly cases: readonly Case[] }
  | { readonly kind: "enter"; readonly target: Node }
  /** A loop that runs the most recently entered block in each iteration. */
  | { readonly kind: "dispatch"; readonly cases: readonly Case[] };

export interface LoopStatement {
  readonly kind: "loop";
  readonly header: Node;
  readonly construct: Construct;
  readonly body: Statement[];
  /** The continue construct. */
  readonly continuing: Statement[];
}

/** A position in the statements. `jump` reaches it from the code that is currently being built. */
interface Label {
  jump: Jump | null;
}

type ListBuilder = (out: Statement[], end: Label) => Node | null;

/** Thrown if the merge instructions are inconsistent with the graph. */
class InvalidNestingError extends Error {}

export function structurize(nodes: readonly Node[]): Statement[] {
  if (!isReducible(nodes)) return buildDispatchLoop(nodes);
  try {
    return new Structurizer(nodes).run();
  } catch (error) {
    if (error instanceof InvalidNestingError) return buildDispatchLoop(nodes);
    throw error;
  }
}

/** An irreducible graph has no nested form, so the function becomes a state machine with a state per block. */
function buildDispatchLoop(nodes: readonly Node[]): Statement[] {
  const cases = nodes.map((node) => {
    const body: Statement[] = [{ kind: "code", node }];
    for (const target of node.successors) {
      const taken: Statement[] = [{ kind: "enter", target }];
      body.push(node.successors.length === 1 ? taken[0] : { kind: "if", node, target, taken, other: [] });
    }
    return { target: node, body };
  });
  return [{ kind: "dispatch", cases }];
}

class Structurizer {
  /** By node order: the followers inside a header's loop, and the followers after the loop. */
  private readonly innerFollowers: Node[][];
  private readonly outerFollowers: Node[][];
  private readonly continueTargets = new Map<Node, Node>();
  /** The nodes that must not be emitted inline at a branch. */
  private readonly nonInlineNodes = new Set<Node>();
  private readonly labels = new Map<Node, Label>();
  /** The fall-through targets, each with the end label of the preceding case. */
  private readonly fallThroughs = new Map<Node, { end: Label }>();
  private depth = 0;
  private readonly nodes: readonly Node[];

  constructor(nodes: readonly Node[]) {
    this.nodes = nodes;
    this.innerFollowers = nodes.map(() => []);
    this.outerFollowers = nodes.map(() => []);
    const loops = new NaturalLoops(nodes);
    for (const node of nodes) {
      const parent = node.idom;
      if (parent === null) continue;
      const exitedLoop = loops.findOutermostExited(parent, node);
      const hasOnePredecessor = node.forwardEdges.length === 1 && node.forwardEdges[0] === parent;
      if (exitedLoop !== null) this.outerFollowers[exitedLoop.order].push(node);
      else if (parent.merge === node) this.outerFollowers[parent.order].push(node);
      else if (parent.continueTarget === node) this.continueTargets.set(parent, node);
      else if (hasOnePredecessor) continue;
      else this.innerFollowers[parent.order].push(node);
      this.nonInlineNodes.add(node);
    }
  }

  run(): Statement[] {
    return this.buildList({ jump: null }, (out, end) => this.appendNode(this.nodes[0], out, end));
  }

  /** Builds a statement list that falls through to `end`. `buildBody` returns the next node to append, if any. */
  private buildList(end: Label, buildBody: ListBuilder): Statement[] {
    if (++this.depth > inputLimits.nesting) {
      this.nodes[0].block.label.fail(`control flow is nested more than ${inputLimits.nesting} deep`);
    }
    const out: Statement[] = [];
    for (let next = buildBody(out, end); next !== null;) next = this.appendNode(next, out, end);
    this.depth--;
    return out;
  }

  private appendNode(node: Node, out: Statement[], end: Label): Node | null {
    const outerFollowers = this.outerFollowers[node.order];
    if (node.backEdges.length > 0 || node.block.merge?.op === "LoopMerge") {
      return this.appendFollowers(outerFollowers, out, end, (list, exit) => this.appendLoop(node, list, exit));
    }
    out.push({ kind: "code", node });
    if (this.isSimpleSwitch(node)) {
      return this.appendFollowers(outerFollowers, out, end, (list, exit) => this.appendSwitch(node, list, exit));
    }
    const followers = [...this.innerFollowers[node.order], ...outerFollowers];
    return this.appendFollowers(followers, out, end, (list, exit) => this.appendBranch(node, list, exit));
  }

  /** Appends `followers`, each after a scope around the previous ones. Returns the last follower. */
  private appendFollowers(followers: Node[], out: Statement[], end: Label, buildBody: ListBuilder): Node | null {
    const follower = followers.at(-1);
    if (follower === undefined) return buildBody(out, end);
    const rest = followers.slice(0, -1);
    out.push(this.buildScope(follower, (list, exit) => this.appendFollowers(rest, list, exit, buildBody)));
    return follower;
  }

  /** Builds a scope. Within its body, a branch to `target` exits the scope. */
  private buildScope(target: Node | null, buildBody: ListBuilder): Statement {
    const construct = { hasJumps: false };
    const label: Label = { jump: { kind: "break", construct } };
    const shadowed = target && this.labels.get(target);
    if (target !== null) this.labels.set(target, label);
    const body = this.buildList(label, buildBody);
    if (target !== null && shadowed) this.labels.set(target, shadowed);
    else if (target !== null) this.labels.delete(target);
    return { kind: "scope", construct, body };
  }

  private appendLoop(header: Node, out: Statement[], end: Label): null {
    const construct = { hasJumps: true };
    const outerJump = end.jump;
    end.jump = { kind: "break", construct };

    const continueTarget = this.continueTargets.get(header) ?? null;
    const latch: Label = { jump: { kind: "continue", construct } };
    this.labels.set(continueTarget ?? header, latch);
    const inner = this.innerFollowers[header.order];
    const body = this.buildList(latch, (list) => {
      list.push({ kind: "code", node: header });
      return this.appendFollowers(inner, list, latch, (stmts, exit) => this.appendBranch(header, stmts, exit));
    });
    this.labels.delete(continueTarget ?? header);

    const hasLatch = continueTarget !== null && !isEmptyLatch(continueTarget, header);
    const continuing = hasLatch ? [this.buildScope(header, this.appendNode.bind(this, continueTarget))] : [];
    end.jump = outerJump;
    out.push({ kind: "loop", header, construct, body, continuing });
    return null;
  }

  /** Whether `node` is a structured switch whose only blocks with several predecessors are fall-through cases. */
  private isSimpleSwitch(node: Node): boolean {
    if (node.block.terminator.op !== "Switch" || node.block.merge === null) return false;
    return this.innerFollowers[node.order].every((follower) => node.successors.includes(follower));
  }

  /** Lowers a switch to a single-iteration loop, with an if for each case. */
  private appendSwitch(node: Node, out: Statement[], end: Label): null {
    const construct = { hasJumps: true };
    const outerJump = end.jump;
    end.jump = { kind: "break", construct };
    const fallThroughTargets = new Set(this.innerFollowers[node.order]);
    const currentCase = { end };
    for (const target of fallThroughTargets) this.fallThroughs.set(target, currentCase);

    const targets = node.successors
      .filter((target) => this.labels.get(target) !== end)
      .sort((a, b) => a.order - b.order);
    const cases = targets.map((target) => {
      this.fallThroughs.delete(target);
      const body = this.buildScope(null, (list, exit) => {
        currentCase.end = exit;
        return fallThroughTargets.has(target) ? target : this.appendGoto(target, list, exit);
      });
      return { target, body: [body] };
    });
    end.jump = outerJump;
    out.push({ kind: "scope", construct, body: [{ kind: "cases", node, cases }] });
    return null;
  }

  private appendBranch(node: Node, out: Statement[], end: Label): Node | null {
    const { successors, block } = node;
    const buildArm = (target: Node): Statement[] => this.buildList(end, (list) => this.appendGoto(target, list, end));
    if (successors.length < 2) return successors.length === 0 ? null : this.appendGoto(successors[0], out, end);
    if (block.terminator.op === "Switch") return this.appendIfChain(node, 1, out, end);

    // If one successor is only a jump, the other is emitted after the if, as for a loop's exit condition.
    const [target, other] = successors;
    const needsJump = (successor: Node): boolean => this.labels.has(successor) && this.labels.get(successor) !== end;
    const inlined =
      block.merge?.op === "SelectionMerge" ? null : needsJump(other) ? target : needsJump(target) ? other : null;
    const taken = inlined === target ? [] : buildArm(target);
    out.push({ kind: "if", node, target, taken, other: inlined === other ? [] : buildArm(other) });
    return inlined && this.appendGoto(inlined, out, end);
  }

  /** Lowers a switch to an if-else chain over its successors from `index` on. The default is the last else. */
  private appendIfChain(node: Node, index: number, out: Statement[], end: Label): Node | null {
    const target = node.successors[index];
    if (target === undefined) return this.appendGoto(node.successors[0], out, end);
    const taken = this.buildList(end, (list) => this.appendGoto(target, list, end));
    const other = this.buildList(end, (list) => this.appendIfChain(node, index + 1, list, end));
    out.push({ kind: "if", node, target, taken, other });
    return null;
  }

  /** Appends a branch to `target`. Returns `target` if its code must be emitted inline instead. */
  private appendGoto(target: Node, out: Statement[], end: Label): Node | null {
    const fallThrough = this.fallThroughs.get(target);
    if (fallThrough !== undefined) out.push({ kind: "enter", target });
    const label = fallThrough?.end ?? this.labels.get(target);
    if (label === undefined) {
      if (this.nonInlineNodes.has(target)) throw new InvalidNestingError();
      // A second branch, such as an unexpected back edge, must not emit the block again.
      this.nonInlineNodes.add(target);
      return target;
    }
    if (label !== end && label.jump !== null) {
      label.jump.construct.hasJumps = true;
      out.push(label.jump);
    }
    return null;
  }
}

/** Whether a continue target only branches to `header`, which has no phis for it to store. */
function isEmptyLatch({ block, successors }: Node, header: Node): boolean {
  const hasPhis = header.block.insts.some((inst) => inst.op === "Phi");
  return block.insts.length === 0 && successors.length === 1 && successors[0] === header && !hasPhis;
}
