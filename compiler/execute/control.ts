/** Turns structured control flow into closures that split and join lists of lanes. */
import { StepLimitError } from "../device/stage.ts";
import { type Block, type CfList, getSoleSuccessor, type If, type Loop } from "../ir/control-flow.ts";
import { phiSource } from "../ir/edit.ts";
import { assertDefined } from "../ir/errors.ts";
import type { CallInstr, Instr, IntrinsicInstr, JumpOp } from "../ir/instr.ts";
import { intrinsics } from "../ir/intrinsics.ts";
import type { FunctionImpl } from "../ir/shader.ts";
import type { AddressMap } from "./addresses.ts";
import { prepareAlu } from "./alu.ts";
import { IntrinsicPreparer } from "./intrinsics.ts";
import type { ExecState, Lanes, Row, Step } from "./state.ts";
import { prepareTex } from "./textures.ts";
import { prepareInitializers } from "./transfers.ts";

/** Runs a control-flow region and returns the lanes that fall through its end. */
export type Flow = (lanes: Lanes) => Lanes;

/** The lanes that have jumped and resume at the jump's target. */
type PendingJumps = Record<JumpOp, Lanes>;

interface Callee {
  params: Row[][];
  run: Flow;
}

const NO_LANES: Lanes = [];
const DISCARDS = [intrinsics.terminate, intrinsics.terminate_if, intrinsics.demote, intrinsics.demote_if];

export class FlowBuilder {
  /** An entry is null while its function is being prepared, which detects recursion. */
  private readonly callees = new Map<FunctionImpl, Callee | null>();
  private readonly pending: PendingJumps = { break: NO_LANES, continue: NO_LANES, return: NO_LANES, halt: NO_LANES };
  private readonly state: ExecState;
  private readonly addresses: AddressMap;

  constructor(state: ExecState, addresses: AddressMap) {
    this.state = state;
    this.addresses = addresses;
  }

  /** Builds the whole shader. The result's `params` are the rows of a kernel's arguments. */
  buildEntry(): Callee {
    const { shader } = this.state;
    const { params, run } = this.getCallee(shader.entry);
    const globals = shader.variables.filter((variable) => variable.mode !== "uniform");
    const initialize = this.buildSequence(prepareInitializers(this.state, this.addresses, globals));
    const runEntry: Flow = (lanes) => {
      Object.assign(this.pending, { break: NO_LANES, continue: NO_LANES, return: NO_LANES, halt: NO_LANES });
      return run(initialize(lanes));
    };
    return { params, run: runEntry };
  }

  private getCallee(impl: FunctionImpl): Callee {
    const cached = this.callees.get(impl);
    if (cached === null) throw this.state.createUnsupported(`recursion, as in ${impl.name}`);
    if (cached !== undefined) return cached;
    this.callees.set(impl, null);

    const { state, pending } = this;
    const params = impl.params.map((param) => state.allocateRows(param.numComponents, param.bitSize));
    const initialize = this.buildSequence(prepareInitializers(state, this.addresses, impl.locals));
    const body = this.buildList(impl.body, params);
    const run: Flow = (lanes) => {
      const outerReturn = pending.return;
      pending.return = NO_LANES;
      const returned = mergeLanes(body(initialize(lanes)), pending.return);
      pending.return = outerReturn;
      return returned;
    };
    this.callees.set(impl, { params, run });
    return { params, run };
  }

  private buildList(list: CfList, params: Row[][]): Flow {
    const flows: Flow[] = [];
    for (let block = list.first; ; block = block.next.next) {
      this.buildBlock(block, params, flows);
      if (block.next === null) break;
      flows.push(block.next.kind === "if" ? this.buildIf(block.next, params) : this.buildLoop(block.next, params));
    }
    if (flows.length === 1) return flows[0];
    return (entryLanes) => {
      let lanes = entryLanes;
      for (let i = 0; i < flows.length && lanes.length > 0; i++) lanes = flows[i](lanes);
      return lanes;
    };
  }

  private buildBlock(block: Block, params: Row[][], flows: Flow[]): void {
    const { state, pending } = this;
    const { id, jump } = block;
    let steps: Step[] = state.recordsBlocks ? [(lanes) => state.reached.set(id, lanes)] : [];
    for (let instr = block.first; instr !== null; instr = instr.next) {
      const flow = this.buildInstr(instr, params, steps);
      if (flow === null) continue;
      flows.push(this.buildSequence(steps), flow);
      steps = [];
    }
    this.copyPhiSources(block, steps);
    flows.push(this.buildSequence(steps));
    if (jump === null) return;
    const { op } = jump;
    flows.push((lanes) => {
      if (op !== "halt") pending[op] = mergeLanes(pending[op], lanes);
      return NO_LANES;
    });
  }

  /** Appends an instruction's steps. Returns a flow for calls and discards, which can terminate lanes. */
  private buildInstr(instr: Instr, params: Row[][], steps: Step[]): Flow | null {
    const { state, addresses } = this;
    switch (instr.kind) {
      case "alu":
        prepareAlu(state, instr, steps);
        break;
      case "const":
        state.alias(instr, instr.values.map(state.getConstant, state));
        break;
      case "undef":
        state.alias(instr, new Array(instr.numComponents).fill(state.getUndef(instr.bitSize)));
        break;
      case "deref":
        addresses.prepareDeref(instr, steps);
        break;
      case "tex":
        steps.push(prepareTex(state, addresses, instr));
        break;
      case "call":
        return this.buildCall(instr, steps);
      case "intrinsic":
        if (DISCARDS.includes(instr.op)) return this.buildDiscard(instr);
        if (instr.op === intrinsics.load_param) state.alias(instr, params[instr.attrs.paramIdx]);
        else new IntrinsicPreparer(state, addresses, instr, steps).prepare();
    }
    return null;
  }

  private buildSequence(steps: Step[]): Flow {
    const { state } = this;
    return (lanes) => {
      state.stepCount += steps.length + 1;
      state.work += steps.length * lanes.length;
      for (let i = 0; i < steps.length; i++) steps[i](lanes);
      return lanes;
    };
  }

  /** Phi sources are copied in parallel at the end of the predecessor, since a phi may read another phi. */
  private copyPhiSources(block: Block, steps: Step[]): void {
    const { state } = this;
    const phis = getSoleSuccessor(block)?.phis ?? [];
    const finalCopies: Step[] = [];
    for (const phi of phis) {
      let from = state.getRows(assertDefined(phiSource(phi, block), "a phi to have a source for each predecessor").def);
      if (phis.length > 1 || phi.numComponents > 1) {
        const temp = state.allocateRows(phi.numComponents, phi.bitSize);
        steps.push(state.prepareCopy(temp, from, phi.bitSize));
        from = temp;
      }
      finalCopies.push(state.prepareCopy(state.getRows(phi), from, phi.bitSize));
    }
    for (const step of finalCopies) steps.push(step);
  }

  private buildIf(node: If, params: Row[][]): Flow {
    const [condition] = this.state.getRows(node.condition.def);
    const thenFlow = this.buildList(node.thenList, params);
    const elseFlow = this.buildList(node.elseList, params);
    return (lanes) => {
      const [taken, others] = this.splitLanes(lanes, condition);
      return mergeLanes(taken.length > 0 ? thenFlow(taken) : NO_LANES, others.length > 0 ? elseFlow(others) : NO_LANES);
    };
  }

  /** Splits `lanes` by `condition`. A lane whose condition is indeterminate is stopped and recorded. */
  private splitLanes(lanes: Lanes, condition: Row): [Lanes, Lanes] {
    const { state } = this;
    const taken: number[] = [];
    const others: number[] = [];
    for (const lane of lanes) {
      if (state.isUnknown(condition, lane)) state.tracker?.indeterminateLanes.add(lane);
      else (state.i32[condition + lane] === 0 ? others : taken).push(lane);
    }
    return [taken, others];
  }

  private buildLoop(node: Loop, params: Row[][]): Flow {
    const { state, pending } = this;
    const body = this.buildList(node.body, params);
    return (entryLanes) => {
      const { break: outerBreak, continue: outerContinue } = pending;
      pending.break = NO_LANES;
      for (let lanes = entryLanes; lanes.length > 0;) {
        if (state.stepCount > state.stepLimit) throw new StepLimitError(state.stepLimit);
        pending.continue = NO_LANES;
        lanes = mergeLanes(body(lanes), pending.continue);
      }
      const exited = pending.break;
      pending.break = outerBreak;
      pending.continue = outerContinue;
      return exited;
    };
  }

  private buildCall(call: CallInstr, steps: Step[]): Flow {
    const { state } = this;
    const { params, run } = this.getCallee(call.op);
    for (const [index, rows] of params.entries()) {
      steps.push(state.prepareCopy(rows, state.getSrc(call, index), call.op.params[index].bitSize));
    }
    return (lanes) => {
      // Calls can multiply the work without any loop.
      if (state.stepCount > state.stepLimit) throw new StepLimitError(state.stepLimit);
      return run(lanes);
    };
  }

  private buildDiscard(instr: IntrinsicInstr): Flow {
    const { state } = this;
    const condition = instr.srcs.length > 0 ? state.getSrc(instr, 0)[0] : state.getConstant(1);
    const isDemote = instr.op === intrinsics.demote || instr.op === intrinsics.demote_if;
    return (lanes) => {
      const [discarded, others] = this.splitLanes(lanes, condition);
      for (const lane of discarded) {
        state.helper[lane] = 1;
        if (state.launch.fragments) state.launch.fragments.discarded[lane] = 1;
      }
      return isDemote ? mergeLanes(discarded, others) : others;
    };
  }
}

/** Merges two sorted lane lists. */
function mergeLanes(a: Lanes, b: Lanes): Lanes {
  if (a.length === 0) return b;
  if (b.length === 0) return a;
  const merged: number[] = [];
  for (let i = 0, j = 0; i < a.length || j < b.length;) {
    merged.push(j === b.length || (i < a.length && a[i] < b[j]) ? a[i++] : b[j++]);
  }
  return merged;
}
