import { Block, Instr, Program } from "./program.ts";
import { Value } from "./value.ts";

/** Deep-copies `program`, keeping ids and origins. `io` is shared because no pass changes it. */
export function cloneProgram(program: Program): Program {
  const { name, stage, device, abi, io } = program;
  const copy = Object.assign(new Program(name, stage, device, abi, io), program);
  copy.liveOut = null;
  copy.values = program.values.map((value) => {
    const clone = new Value(value.kind, value.index, value.regClass, value.bits, value.reg);
    clone.isVariable = value.isVariable;
    clone.uses = value.uses;
    return clone;
  });
  copy.blocks = program.blocks.map((block) => Object.assign(new Block(block.id), block));
  const mapValue = (value: Value): Value => (value.index < 0 ? value : copy.values[value.index]);
  const mapBlock = (block: Block): Block => copy.blocks[block.index];

  for (const block of copy.blocks) {
    block.preds = block.preds.map(mapBlock);
    block.logicalPreds = block.logicalPreds.map(mapBlock);
    block.divergenceBlock &&= mapBlock(block.divergenceBlock);
    block.instrs = block.instrs.map((instr) => {
      const clone = Object.assign(new Instr(instr.id, instr.origin, instr.op, [], []), instr);
      clone.defs = instr.defs.map(mapValue);
      clone.srcs = instr.srcs.map(mapValue);
      clone.target &&= mapBlock(clone.target);
      for (const def of instr.defs) if (def.def === instr) mapValue(def).def = clone;
      return clone;
    });
  }
  return copy;
}
