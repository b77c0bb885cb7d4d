import { defineAmdPass } from "../ir/language.ts";
import { rebuildLinearCfg } from "../ir/linear-graph.ts";
import { ops } from "../ir/ops.ts";
import { type Block, countInstrs, type Program } from "../ir/program.ts";

/**
 * Splits very long code into segments, with an island of trampolines between adjacent segments. A branch across more
 * than one segment goes from island to island, which needs no register.
 *
 *              s_branch next
 *     island:  s_branch far
 *     next:    ...
 */
export const amdLongBranches = defineAmdPass({
  name: "amd_long_branches",
  summary: "Routes out-of-range branches through trampolines",
  /** Instructions per segment. A branch spans 32,767 dwords: at most two per instruction, the rest for trampolines. */
  options: { stretch: 7000 },
  essential: true,
  run(program, ctx) {
    if (program.blocks.length === 1 || countInstrs(program) <= 2 * ctx.options.stretch) return false;
    if (!ctx.fire("relay", null)) return false;
    const segments = splitIntoSegments(program, ctx.options.stretch);
    const segmentByBlock = new Map(segments.flatMap((blocks, i) => blocks.map((block) => [block, i] as const)));
    // Island `n` follows segment `n`, and has one trampoline per target.
    const islands = segments.map(() => new Map<Block, Block>());
    const routeBranch = (from: number, target: Block): Block => {
      const to = segmentByBlock.get(target) ?? from;
      if (Math.abs(to - from) <= 1) return target;
      const next = from + Math.sign(to - from);
      const island = islands[Math.min(from, next)];
      return island.getOrInsertComputed(target, () => createJumpBlock(program, routeBranch(next, target)));
    };
    for (const [block, segment] of segmentByBlock) {
      for (const instr of block.instrs) instr.target &&= routeBranch(segment, instr.target);
    }

    program.blocks = [];
    for (const [segment, blocks] of segments.entries()) {
      const trampolines = [...islands[segment].values()];
      const bypass = trampolines.length > 0 ? [createJumpBlock(program, segments[segment + 1][0])] : [];
      for (const block of [...blocks, ...bypass, ...trampolines]) program.append(block);
    }
    rebuildLinearCfg(program);
    return true;
  },
});

/** Returns the blocks of each segment. A block that crosses a segment boundary is split. */
function splitIntoSegments(program: Program, segmentSize: number): Block[][] {
  const segments: Block[][] = [[]];
  const lastParts = new Map<Block, Block>();
  let remaining = segmentSize;
  for (const block of program.blocks) {
    let part = block;
    segments[segments.length - 1].push(part);
    while (part.instrs.length > remaining) {
      const tail = program.block();
      tail.instrs = part.instrs.splice(remaining);
      tail.logicalPreds = [part];
      segments.push([tail]);
      part = tail;
      remaining = segmentSize;
    }
    remaining -= part.instrs.length;
    lastParts.set(block, part);
  }
  for (const block of program.blocks) block.logicalPreds = block.logicalPreds.map((b) => lastParts.get(b) ?? b);
  return segments;
}

function createJumpBlock(program: Program, target: Block): Block {
  const block = program.block();
  block.instrs.push(Object.assign(program.instr(ops.s_branch, [], []), { target }));
  return block;
}
