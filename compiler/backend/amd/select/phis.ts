import type { Block as NirBlock } from "../../../ir/control-flow.ts";
import type { Def, PhiInstr } from "../../../ir/instr.ts";
import { ops } from "../ir/ops.ts";
import { type Block, findBodyEnd, type Instr } from "../ir/program.ts";
import { s1, UNDEF, type Value, v1 } from "../ir/value.ts";
import { hasScalarForm } from "./alu.ts";
import type { Selector } from "./selector.ts";

/** Selects phis. A uniform phi gets an SGPR unless one of its sources is in a VGPR. */
export class Phis {
  /** By NIR block: the machine block in which its code ends. */
  readonly endBlocks: Block[] = [];
  /** The phis of open loops, whose sources are not all selected yet. */
  private readonly pendingPhis = new Map<Block, { phi: PhiInstr; instrs: Instr[] }[]>();
  private readonly s: Selector;

  constructor(s: Selector) {
    this.s = s;
  }

  selectPhis(block: NirBlock, isLoopHeader: boolean): void {
    const { s } = this;
    const pending = [];
    for (let phi = block.first; phi?.kind === "phi"; phi = phi.next) {
      s.nirInstr = phi;
      if (phi.bitSize !== 1 && phi.bitSize !== 32) s.failUnsupported(`${phi.bitSize}-bit phis`);
      const instrs: Instr[] = [];
      s.beginDef(phi);
      for (let c = 0; c < phi.numComponents; c++) {
        const result = s.program.temp(phi.bitSize === 1 ? s.lm.regClass : this.isScalar(phi, c, block) ? s1 : v1);
        instrs.push(s.emit(ops.p_phi, [result], []));
        s.pushComponent(result);
      }
      if (isLoopHeader) pending.push({ phi, instrs });
      else this.setSources(s.block, phi, instrs);
    }
    if (isLoopHeader) this.pendingPhis.set(s.block, pending);
  }

  finishLoop(header: Block): void {
    for (const { phi, instrs } of this.pendingPhis.get(header) ?? []) this.setSources(header, phi, instrs);
  }

  private isScalar(phi: PhiInstr, component: number, block: NirBlock): boolean {
    if (phi.divergent) return false;
    return phi.srcs.every(({ def, pred }) => {
      const isSelected = pred !== null && pred.index < block.index;
      return isSelected ? this.s.getComponent(def, component).kind !== "vgpr" : isLikelyScalar(def, 3);
    });
  }

  private setSources(block: Block, phi: PhiInstr, instrs: Instr[]): void {
    for (const [component, instr] of instrs.entries()) {
      instr.srcs = block.logicalPreds.map(() => UNDEF);
      for (const [i, { def, pred }] of phi.srcs.entries()) {
        const endBlock = this.endBlocks[pred?.index ?? 0];
        const predIndex = block.logicalPreds[i] === endBlock ? i : block.logicalPreds.indexOf(endBlock);
        const source = this.s.getComponent(def, component);
        const needsReadLane = instr.defs[0].kind === "sgpr" && source.kind === "vgpr";
        instr.srcs[predIndex] = needsReadLane ? this.appendReadFirstLane(endBlock, source) : source;
      }
    }
  }

  private appendReadFirstLane(block: Block, source: Value): Value {
    const { program } = this.s;
    const scalar = program.temp(s1);
    block.instrs.splice(findBodyEnd(block), 0, program.instr(ops.v_readfirstlane_b32, [scalar], [source]));
    return scalar;
  }
}

/** Predicts whether a uniform value that is not yet selected gets an SGPR. A misprediction costs one instruction. */
function isLikelyScalar(def: Def, depth: number): boolean {
  if (def.kind === "tex" || (def.kind === "alu" && !hasScalarForm(def.op))) return false;
  if (depth === 0 || (def.kind !== "alu" && def.kind !== "phi")) return true;
  return def.srcs.every((src) => src.def.bitSize === 1 || isLikelyScalar(src.def, depth - 1));
}
