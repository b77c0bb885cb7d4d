/**
 * Emits a loop's iterations in sequence, staying in SSA form. A terminator with a known outcome is replaced with the
 * taken branch. Any other terminator remains an if, and the following code is nested in its continue branch. Loop-
 * invariant instructions, which are most of a typical blur loop, are emitted only once.
 */

import type { LoopInfo, Terminator } from "../../analysis/loops.ts";
import { reinsertCf, removeCfNode } from "../../ir/cf-edit.ts";
import { appendNode, cloneCf, cloneInstr, Remap } from "../../ir/clone.ts";
import { type Block, blocksIn, CfList, If, isInside, Loop } from "../../ir/control-flow.ts";
import { beforeCfNode } from "../../ir/cursor.ts";
import { addPhiSource, linkInstr, phiSource, replaceInstr } from "../../ir/edit.ts";
import { assertDefined } from "../../ir/errors.ts";
import { createInstr, type Def, type Instr, type PhiInstr } from "../../ir/instr.ts";
import type { FunctionImpl } from "../../ir/shader.ts";
import { SideTable } from "../../ir/side-table.ts";
import { canMerge } from "../instr-equality.ts";
import { closeLoop } from "../lcssa.ts";

/** Replaces a loop that has a maximum trip count. */
export function unrollFully(info: LoopInfo): void {
  const unroller = new Unroller(info);
  let results: Def[] | null = null;
  for (let iteration = 0; results === null; iteration++) results = unroller.emitIteration(iteration);
  unroller.replaceLoop(results);
}

/** Replaces a loop with `count` iterations followed by a clone of the loop. Returns the remap table of the clone. */
export function unrollPartially(info: LoopInfo, count: number): Remap {
  const unroller = new Unroller(info);
  for (let iteration = 0; iteration < count; iteration++) unroller.emitIteration(iteration);
  unroller.replaceLoop(unroller.emitRemainder());
  return unroller.remap;
}

/** A terminator that remains an if. `results` are the exit phis' values when it breaks. */
interface EarlyExit {
  readonly after: Block;
  readonly breakList: CfList;
  readonly continueList: CfList;
  readonly results: readonly Def[];
}

const VARYING = 0;
const INVARIANT = 1;
const invarianceTable = new SideTable();

/** Marks the loop-invariant values in the body's top-level blocks. Their first copies dominate all later iterations. */
function markInvariants(loop: Loop): Int32Array {
  const invariance = invarianceTable.reserve(loop.prev.impl.shader.nextId);
  for (const block of blocksIn(loop)) {
    for (let instr = block.first; instr !== null; instr = instr.next) {
      let isInvariant = block.parent === loop.body && instr.kind !== "phi" && canMerge(instr);
      for (let i = 0; isInvariant && i < instr.srcs.length; i++) {
        const { def } = instr.srcs[i];
        isInvariant = invariance[def.id] === INVARIANT || !isInside(def.block, loop);
      }
      invariance[instr.id] = isInvariant ? INVARIANT : VARYING;
    }
  }
  return invariance;
}

class Unroller {
  readonly remap = new Remap();
  private readonly loop: Loop;
  private readonly impl: FunctionImpl;
  private readonly terminators: Map<If | Loop, Terminator>;
  private readonly headerPhis: PhiInstr[];
  private readonly exitPhis: PhiInstr[];
  private readonly earlyExits: EarlyExit[] = [];
  /** By id. Null for a loop that never repeats. */
  private readonly invariance: Int32Array | null;
  private readonly root: CfList;
  /** The list to which code is currently appended. */
  private outputList: CfList;
  /** The header phis' values for the next iteration. */
  private carriedValues: Def[];
  private iteration = 0;

  constructor({ loop, terminators }: LoopInfo) {
    closeLoop(loop);
    this.loop = loop;
    this.impl = loop.prev.impl;
    this.terminators = new Map(terminators.map((terminator) => [terminator.node, terminator]));
    this.headerPhis = loop.body.first.phis;
    this.exitPhis = loop.next.phis;
    this.root = new CfList(loop.parent.owner, this.impl.createBlock());
    this.outputList = this.root;
    this.carriedValues = this.getPhiValues(this.headerPhis, loop.prev);
    this.invariance = loop.body.last.jump?.op === "break" ? null : markInvariants(loop);
  }

  /** Returns the exit phis' values if the loop is certain to end in this iteration. */
  emitIteration(iteration: number): Def[] | null {
    const { body } = this.loop;
    this.iteration = iteration;
    for (const [index, phi] of this.headerPhis.entries()) this.remap.set<Instr>(phi, this.carriedValues[index]);
    this.emitInstrs(body.first, false);

    for (let node = body.first.next; node !== null; node = node.next.next) {
      const terminator = this.terminators.get(node);
      if (terminator === undefined) {
        this.emitNode(node);
        this.emitInstrs(node.next, true);
        continue;
      }
      const breaks = terminator.breaks[iteration] ?? null;
      if (breaks === true) return this.emitExit(terminator.breakList);
      if (breaks === null) this.emitEarlyExit(terminator);
      this.emitList(terminator.continueList);
      for (const phi of node.next.phis) this.remap.set<Instr>(phi, this.remap.getDef(phi.srcs[0].def));
      this.emitInstrs(node.next, false);
    }

    if (body.last.jump?.op === "break") return this.getPhiValues(this.exitPhis, body.last);
    this.carriedValues = this.getPhiValues(this.headerPhis, body.last);
    return null;
  }

  /** Emits a clone of the loop that continues after the iterations emitted so far. */
  emitRemainder(): Def[] {
    const preheader = this.outputList.last;
    this.remap.set(this.loop.prev, preheader);
    this.emitNode(this.loop);
    const copy = preheader.next as Loop;
    copy.unroll = "never";
    for (const [index, phi] of copy.body.first.phis.entries())
      phiSource(phi, preheader)?.set(this.carriedValues[index]);
    return this.exitPhis.map((phi) => this.append(cloneInstr(phi, this.remap)));
  }

  /** `lastResults` are the exit phis' values when no early exit is taken. */
  replaceLoop(lastResults: readonly Def[]): void {
    let results = lastResults;
    for (const exit of this.earlyExits.toReversed()) {
      results = results.map((value, index) => {
        const phi = createInstr("phi", null, value.numComponents, value.bitSize);
        phi.origin = this.exitPhis[index].origin;
        addPhiSource(phi, exit.breakList.last, exit.results[index]);
        addPhiSource(phi, exit.continueList.last, value);
        linkInstr(exit.after, exit.after.last, phi);
        return phi;
      });
    }
    reinsertCf(this.root, beforeCfNode(this.loop));
    for (const [index, phi] of this.exitPhis.entries()) replaceInstr(phi, results[index]);
    removeCfNode(this.loop);
  }

  private emitEarlyExit({ node, breakList }: Terminator): void {
    const copy = new If(this.impl, this.remap.getDef(node.condition.def));
    copy.origin = node.origin;
    appendNode(this.outputList, copy, this.impl.createBlock());
    const breaksInThen = breakList === node.thenList;
    const [onBreak, onContinue] = breaksInThen ? [copy.thenList, copy.elseList] : [copy.elseList, copy.thenList];
    this.outputList = onBreak;
    const results = this.emitExit(breakList);
    this.earlyExits.push({ after: copy.next, breakList: onBreak, continueList: onContinue, results });
    this.outputList = onContinue;
  }

  private emitExit(breakList: CfList): Def[] {
    this.emitList(breakList);
    return this.getPhiValues(this.exitPhis, breakList.last);
  }

  private emitList(list: CfList): void {
    this.emitInstrs(list.first, true);
    for (let node = list.first.next; node !== null; node = node.next.next) {
      this.emitNode(node);
      this.emitInstrs(node.next, true);
    }
  }

  /** Clones a block's instructions, except for its jump, which targets the loop being removed. */
  private emitInstrs(block: Block, withPhis: boolean): void {
    this.remap.set(block, this.outputList.last);
    for (let instr = block.first; instr !== null; instr = instr.next) {
      if (instr.kind === "jump" || (instr.kind === "phi" && !withPhis)) continue;
      if (this.iteration === 0 || this.invariance?.[instr.id] !== INVARIANT) this.append(cloneInstr(instr, this.remap));
    }
  }

  private emitNode(node: If | Loop): void {
    const copy = node.kind === "if" ? new If(this.impl, this.remap.getDef(node.condition.def)) : new Loop(this.impl);
    const cloneList = (list: CfList): CfList => Object.assign(cloneCf(list, this.remap), { owner: copy });
    copy.origin = node.origin;
    if (node.kind === "if" && copy.kind === "if") {
      copy.thenList = cloneList(node.thenList);
      copy.elseList = cloneList(node.elseList);
    } else if (node.kind === "loop" && copy.kind === "loop") {
      copy.unroll = node.unroll;
      copy.body = cloneList(node.body);
    }
    appendNode(this.outputList, copy, this.impl.createBlock());
  }

  private append<Kind extends Instr>(instr: Kind): Kind {
    linkInstr(this.outputList.last, this.outputList.last.last, instr);
    return instr;
  }

  private getPhiValues(phis: readonly PhiInstr[], pred: Block): Def[] {
    return phis.map((phi) => this.remap.getDef(assertDefined(phiSource(phi, pred), "a phi source for each edge").def));
  }
}
