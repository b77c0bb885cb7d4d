import { divergence } from "../../../analysis/divergence.ts";
import type { Block as NirBlock } from "../../../ir/control-flow.ts";
import { UnsupportedError } from "../../../ir/errors.ts";
import type { IntrinsicInstr, Instr as NirInstr } from "../../../ir/instr.ts";
import { intrinsics } from "../../../ir/intrinsics.ts";
import type { Shader } from "../../../ir/shader.ts";
import { ExportTarget } from "../abi.ts";
import { type AmdDeviceInfo, roundUp } from "../device.ts";
import { ops } from "../ir/ops.ts";
import { Flag, type Instr, Program } from "../ir/program.ts";
import { ALL_ONES, UNDEF } from "../ir/value.ts";
import { selectAlu } from "./alu.ts";
import { ControlFlow } from "./control-flow.ts";
import { imageRules } from "./images.ts";
import { inputRules } from "./inputs.ts";
import { laneRules } from "./lanes.ts";
import { memoryRules } from "./memory.ts";
import { Outputs } from "./outputs.ts";
import { Phis } from "./phis.ts";
import { type IntrinsicRule, Selector } from "./selector.ts";
import { selectTexture } from "./texture.ts";
import { countTableSlots, ShaderUsageInfo } from "./usage-info.ts";

/** Translates lowered NIR in LCSSA form to GCN code in SSA form, one instruction at a time, without combining. */
export function selectInstructions(shader: Shader, device: AmdDeviceInfo): Program {
  const { stage, info } = shader;
  const abi = device.stageAbis[stage];
  if (abi === undefined) {
    throw new UnsupportedError(`the AMD back end does not support ${stage} shaders`, { file: shader.name });
  }
  divergence.of(shader.entry);
  const usage = new ShaderUsageInfo(shader);
  const program = new Program(shader.name, stage, device, abi, {
    ...abi.getArguments(usage),
    outputs: new Map(),
    directUniforms: !usage.usesBuffers,
    ...countTableSlots(shader),
    positionMask: usage.positionMask,
    positionAtCorner: info.pixelCenterInteger,
    constantData: shader.constantData,
  });
  program.scratchBytes = program.privateBytes = roundUp(info.scratchSize, 4);
  program.ldsBytes = info.sharedSize;
  program.workgroupSize = info.workgroupSize[0] * info.workgroupSize[1] * info.workgroupSize[2];
  const selection = new Selection(new Selector(shader, program, usage));
  for (const block of shader.entry.blocks) selection.selectBlock(block);
  return selection.finish();
}

/** Phis are selected per block. An unoptimized shader may have derefs that no load or store uses. */
function needsNoCode(instr: NirInstr): boolean {
  if (instr.kind === "phi" || instr.kind === "undef") return true;
  return instr.kind === "deref" && instr.uses.every(({ user }) => user.kind === "deref");
}

const intrinsicRules: (IntrinsicRule | undefined)[] = [];
for (const [name, rule] of Object.entries({ ...inputRules, ...memoryRules, ...imageRules, ...laneRules })) {
  intrinsicRules[intrinsics[name as keyof typeof intrinsics].index] = rule;
}

class Selection {
  private readonly flow: ControlFlow;
  private readonly phis: Phis;
  private readonly outputs: Outputs;
  /** The index in the first block at which to insert the prologue. */
  private readonly prologueIndex: number;
  private readonly s: Selector;

  constructor(s: Selector) {
    this.s = s;
    this.flow = new ControlFlow(s);
    this.phis = new Phis(s);
    this.outputs = new Outputs(s);
    const { priority, hasHelperLanes } = s.program.abi;
    if (priority !== undefined) s.emit(ops.s_setprio, [], [], Flag.blockStart).imm = priority;
    if (hasHelperLanes && s.usage.lastWqmNode !== null) {
      s.liveLanes = s.program.variable(s.lm.regClass);
      s.emit(s.lm.mov, [s.liveLanes], [s.lm.exec], Flag.pinned);
      s.emit(s.lm.wqm, [s.lm.exec], [s.lm.exec], Flag.pinned);
    }
    this.prologueIndex = s.block.instrs.length;
  }

  selectBlock(block: NirBlock): void {
    const { s, flow, phis } = this;
    const { owner } = block.parent;
    phis.selectPhis(block, owner.kind === "loop" && block.prev === null);
    s.nirInstr = null;
    if (block.prev !== null) {
      flow.reconverge();
      if (block.prev === s.usage.lastWqmNode) this.exitWqm();
    }
    for (let instr = block.first; instr !== null; instr = instr.next) {
      s.nirInstr = instr;
      if (instr.kind === "alu") selectAlu(s, instr);
      else if (instr.kind !== "const") this.selectOther(instr);
    }
    phis.endBlocks[block.index] = s.block;

    s.nirInstr = block.next?.kind === "if" ? block.next.condition.def : null;
    if (block.next?.kind === "if") flow.beginIf(block.next);
    else if (block.next?.kind === "loop") flow.beginLoop(s.usage.getLoopInfo(block.next));
    else if (owner.kind === "loop") phis.finishLoop(flow.endLoop());
    else if (owner.kind === "if" && block.parent === owner.thenList) flow.beginElse();
    else if (owner.kind === "if") flow.endIf();
  }

  private selectOther(instr: NirInstr): void {
    const { s } = this;
    if (instr.kind === "intrinsic") this.selectIntrinsic(instr);
    else if (instr.kind === "tex") s.define(instr, selectTexture(s, instr));
    else if (instr.op === "break" || instr.op === "continue") this.flow.emitLoopJump(instr.op);
    else if (!needsNoCode(instr)) s.failUnsupported(`a ${instr.kind === "jump" ? instr.op : instr.kind}`);
    if (instr === s.usage.lastWqmNode) this.exitWqm();
  }

  private selectIntrinsic(instr: IntrinsicInstr): void {
    const { s } = this;
    const { op, srcs } = instr;
    const rule = intrinsicRules[op.index];
    const isDemote = op === intrinsics.demote || op === intrinsics.demote_if;
    if (rule !== undefined) s.define(instr, rule(s, instr));
    else if (op === intrinsics.store_output) this.outputs.store(instr);
    else if (isDemote || op === intrinsics.terminate || op === intrinsics.terminate_if) {
      // Demoting a terminated lane to a helper is cheaper, but the helper might never exit a later loop.
      const stayAsHelpers = isDemote || instr.block.index > s.usage.lastLoopBlock;
      this.flow.emitDiscard(srcs.length > 0 ? s.read(srcs[0]) : ALL_ONES, stayAsHelpers);
    } else s.failUnsupported(op.name);
  }

  private exitWqm(): void {
    const { s } = this;
    if (s.liveLanes !== null) s.emit(s.lm.mov, [s.lm.exec], [s.liveLanes], Flag.pinned);
    s.liveLanes = null;
  }

  finish(): Program {
    const { s, flow } = this;
    const { program } = s;
    const returnedVgprs = program.abi.emitOutputs?.(this.outputs) ?? null;
    s.nirInstr = null;
    if (flow.earlyExit !== null) {
      // The epilog follows the main part, so the main path branches over the early exit.
      const end = program.block();
      end.logicalPreds.push(s.block);
      flow.emitJump(end);
      flow.enterOutOfLine(flow.earlyExit);
      s.emit(ops.exp, [], [UNDEF, UNDEF, UNDEF, UNDEF], Flag.done | Flag.vm).imm = ExportTarget.null;
      s.emit(ops.s_endpgm, [], []);
      flow.enterOutOfLine(end);
    }
    s.emit(returnedVgprs === null ? ops.s_endpgm : ops.p_end, [], returnedVgprs ?? []);

    // Argument copies come first, so that their precolored registers are freed before other values are defined.
    const isArgument = (instr: Instr): boolean => instr.op === ops.p_copy;
    const prologue = s.prologue.instrs.toSorted((a, b) => Number(isArgument(b)) - Number(isArgument(a)));
    program.blocks[0].instrs.splice(this.prologueIndex, 0, ...prologue);
    return program;
  }
}
