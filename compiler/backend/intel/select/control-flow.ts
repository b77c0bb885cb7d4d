/** Selects a shader's blocks, ifs and loops, and converts phis to copies. */

import { type Block, type CfList, getSoleSuccessor } from "../../../ir/control-flow.ts";
import { phiSource } from "../../../ir/edit.ts";
import type { AluInstr, Def, Instr, PhiInstr } from "../../../ir/instr.ts";
import { isLegalAlu } from "../../common/device-info.ts";
import { type InstBuilder, setPredicate } from "../ir/builder.ts";
import { eu } from "../ir/opcodes.ts";
import { F, type Reg, VF } from "../ir/reg.ts";
import { setFlag, toTerm } from "./conditions.ts";
import { selectIntrinsic } from "./intrinsics.ts";
import { SELECTED_BIT_SIZES, type Selector, UNDEFINED } from "./selector.ts";
import { selectTexture } from "./texture.ts";

export interface PhiCopy {
  readonly b: InstBuilder;
  readonly dst: Reg;
  src: Reg;
}

/** The operations that differ between scalar and vec4 selection. */
export interface ValueSelector {
  selectAlu(alu: AluInstr): void;
  /** The copies from `source` to `phi`. The first call for a phi also allocates its registers. */
  getPhiCopies(phi: PhiInstr, source: Def): PhiCopy[];
}

export function selectBody(s: Selector, valueSelector: ValueSelector, list: CfList = s.shader.entry.body): void {
  const { b, output } = s;
  s.enterScope();
  for (let block = list.first; ;) {
    selectBlock(s, valueSelector, block);
    const node = block.next;
    if (node === null) break;
    output.origin = node.id;
    if (node.kind === "if") {
      const inverse = setFlag(s, b, toTerm(node.condition));
      setPredicate(b.control(eu.if), inverse);
      selectBody(s, valueSelector, node.thenList);
      output.origin = node.id;
      b.control(eu.else);
      selectBody(s, valueSelector, node.elseList);
    } else {
      b.control(eu.do);
      s.loopDepth++;
      selectBody(s, valueSelector, node.body);
      s.loopDepth--;
    }
    output.origin = node.id;
    b.control(node.kind === "if" ? eu.endif : eu.while);
    block = node.next;
  }
  s.leaveScope();
}

function selectBlock(s: Selector, valueSelector: ValueSelector, block: Block): void {
  for (let instr: Instr | null = block.first; instr !== null; instr = instr.next) {
    // Lowering leaves dead derefs. An instruction that uses a live deref is rejected as unsupported.
    if (instr.kind === "deref") continue;
    s.output.origin = instr.id;
    if (instr.numComponents > 0 && !SELECTED_BIT_SIZES.includes(instr.bitSize)) {
      throw s.unsupported(`${instr.bitSize}-bit values`, instr);
    }
    if (instr.kind === "alu" && !isLegalAlu(s.device.legalOps, instr)) throw s.unsupportedOp(instr);
    if (instr.kind === "alu") valueSelector.selectAlu(instr);
    else if (instr.kind === "intrinsic") selectIntrinsic(s, instr);
    else if (instr.kind === "tex") selectTexture(s, instr);
    else if (instr.kind === "call") throw s.unsupported("calls", instr);
  }
  const successor = getSoleSuccessor(block);
  if (successor?.first?.kind === "phi") copyToPhis(s, valueSelector, block, successor);

  const { jump } = block;
  if (jump === null) return;
  if (jump.op !== "break" && jump.op !== "continue") throw s.unsupported(`an unlowered ${jump.op}`, jump);
  s.output.origin = jump.id;
  s.b.control(jump.op === "break" ? eu.break : eu.continue);
}

/** Each predecessor writes a phi's registers at its end. Coalescing removes most of the copies. */
function copyToPhis(s: Selector, valueSelector: ValueSelector, predecessor: Block, successor: Block): void {
  const copies: (PhiCopy & { origin: number })[] = [];

  for (let phi = successor.first; phi?.kind === "phi"; phi = phi.next) {
    const source = phiSource(phi, predecessor);
    for (const copy of source === undefined ? [] : valueSelector.getPhiCopies(phi, source.def)) {
      if (copy.src === UNDEFINED || copy.src.equals(copy.dst.retype(copy.src.type))) continue;
      copies.push({ b: copy.b, dst: copy.dst, src: copy.src, origin: phi.id });
    }
  }
  // The copies are parallel, so a copy that reads another's destination goes through a temporary.
  const writtenRegs = successor.prev === null ? new Set(copies.map(({ dst }) => dst.nr)) : null;
  for (let i = 0; i < copies.length; i++) {
    const copy = copies[i];
    const { b, dst, src } = copy;
    if (writtenRegs?.has(src.nr) && src.nr !== dst.nr) copy.src = b.compute(eu.mov, src.type, src);
  }
  for (const { b, dst, src, origin } of copies) {
    s.output.origin = origin;
    b.mov(dst.retype(src.type === VF ? F : src.type), src);
  }
}
