import { divergence } from "../../analysis/divergence.ts";
import { dominance, isReachable } from "../../analysis/dominance.ts";
import { analyses } from "../../analysis/index.ts";
import { liveDefs } from "../../analysis/liveness.ts";
import { loopAnalysis } from "../../analysis/loops.ts";
import { blockIndex, instrIndex, type MetadataName } from "../../analysis/metadata.ts";
import type { Block } from "../../ir/control-flow.ts";
import type { Def } from "../../ir/instr.ts";
import { printShaderLines } from "../../ir/print.ts";
import type { FunctionImpl, Shader } from "../../ir/shader.ts";
import { nirLanguage } from "../../passes/language.ts";
import type { Cell, CodeLine, GraphEdge, GraphNode, View } from "../../view/view.ts";
import { formatCount, heading, hint, stack, table } from "../../view/view.ts";
import { Figure, VIEW, Viewable } from "../../view/viewable.ts";

const PROPERTIES: Record<MetadataName, string> = {
  block_index: ".blockIndex",
  instr_index: ".instrIndex",
  dominance: ".dominance",
  live_defs: ".liveness",
  loop_analysis: ".loops",
  divergence: ".divergence",
};
const MAX_LISTED_VALUES = 12;

type Annotations = Map<number | undefined, Pick<CodeLine, "margin" | "note" | "mark">>;
type Annotator = (impl: FunctionImpl, annotations: Annotations, getName: (def: Def) => string) => void;

/** The analyses of a shader. Reading an analysis computes it, as a pass that requires it would. */
export class Metadata extends Viewable {
  private readonly getShader: () => Shader;

  constructor(getShader: () => Shader) {
    super();
    this.getShader = getShader;
  }

  /** The names of the analyses that are valid now. */
  get valid(): string[] {
    return getValidMetadata(this.getShader());
  }

  /** Computes each of the analyses `names` that is not valid. */
  require(...names: MetadataName[]): this {
    nirLanguage.metadata?.require(this.getShader(), names);
    return this;
  }

  /** The IR with each block's index. */
  get blockIndex(): Figure {
    return this.annotateIr((impl, annotations) => {
      for (const block of blockIndex.of(impl)) annotations.set(block.id, { margin: String(block.index) });
    });
  }

  /** The IR with each instruction's index. */
  get instrIndex(): Figure {
    return this.annotateIr((impl, annotations) => {
      instrIndex.of(impl);
      for (const instr of impl.instrs) annotations.set(instr.id, { margin: String(instr.index) });
    });
  }

  /** The dominator tree, with each block's dominance frontier. */
  get dominance(): Figure {
    return showFunctions(this.getShader(), createDominatorTree);
  }

  /** The IR with the number of 32-bit components live after each instruction, and the values live into each block. */
  get liveness(): Figure {
    return this.annotateIr((impl, annotations, getName) => {
      const liveness = liveDefs.of(impl);
      for (const [instr, count] of liveness.pressure()) annotations.set(instr.id, { margin: String(count) });
      for (const block of impl.blocks) {
        const liveIn = [...liveness.liveIn[block.index]];
        const overflow = liveIn.length > MAX_LISTED_VALUES ? ` and ${liveIn.length - MAX_LISTED_VALUES} more` : "";
        const names = liveIn.slice(0, MAX_LISTED_VALUES).map(getName).join(" ");
        if (liveIn.length > 0) annotations.set(block.id, { note: `live in: ${names}${overflow}` });
      }
    });
  }

  /** The IR with each value, if and loop marked "div" (divergent) or "con" (convergent). */
  get divergence(): Figure {
    return this.annotateIr((impl, annotations) => {
      const result = divergence.of(impl);
      const mark = (id: number, divergent: boolean): void => {
        annotations.set(id, divergent ? { margin: "div", mark: "focus" } : { margin: "con" });
      };
      for (const instr of impl.instrs) if (instr.numComponents > 0) mark(instr.id, instr.divergent);
      for (const { next } of impl.blocks) {
        if (next?.kind === "if") mark(next.id, next.condition.def.divergent);
        if (next?.kind === "loop") mark(next.id, result.hasDivergentBreak(next) || result.hasDivergentContinue(next));
      }
    });
  }

  /** Each loop's trip count, terminators and induction variables. */
  get loops(): Figure {
    const shader = this.getShader();
    const getName = createNameLookup(shader);
    return showFunctions(shader, (impl) => {
      const loops = loopAnalysis.of(impl);
      if (loops.length === 0) return hint("no loops");
      const rows = loops.map((info): Cell[] => [
        getBlockName(info.loop.body.first),
        info.maxTripCount === null ? "unknown" : `${info.isExact ? "" : "at most "}${info.maxTripCount}`,
        info.terminators.map(({ node }) => `if ${getName(node.condition.def)}`).join(", "),
        info.inductionVariables.map(({ phi, update }) => `${getName(phi)} (${update.op.name})`).join(", "),
        info.cost,
        info.complexity ?? "",
      ]);
      return table(["header", "trips", "terminators", "induction", "cost", "complex"], rows);
    });
  }

  [VIEW](): View {
    const valid = this.valid;
    const rows = analyses.map(({ name }): Cell[] => [
      name,
      [valid.includes(name) ? { text: "valid", role: "good" } : { text: "not valid", role: "comment" }],
      PROPERTIES[name],
    ]);
    return table(["metadata", "state", "content"], rows);
  }

  private annotateIr(annotate: Annotator): Figure {
    const shader = this.getShader();
    const annotations: Annotations = new Map();
    const getName = createNameLookup(shader);
    for (const impl of shader.functions) annotate(impl, annotations, getName);
    const lines = printShaderLines(shader).map((line) => ({ ...line, ...annotations.get(line.id) }));
    return new Figure({ kind: "code", lines });
  }
}

export function getValidMetadata(shader: Shader): string[] {
  return nirLanguage.metadata?.listValid(shader) ?? [];
}

/** Makes exactly `names` valid. Analyses computed only as dependencies are invalidated again. */
export function restoreMetadata(shader: Shader, names: readonly string[]): void {
  nirLanguage.metadata?.require(shader, names);
  for (const analysis of analyses.filter(({ name }) => !names.includes(name))) {
    for (const impl of shader.functions) analysis.drop(impl);
  }
}

/** The control-flow graph of each function. */
export function showCfg(shader: Shader): Figure {
  return showFunctions(shader, (impl) => {
    const nodes = [...impl.blocks, impl.endBlock].map(createBlockNode);
    const edges = impl.blocks.flatMap((block) =>
      block.successors.map((successor, index, successors): GraphEdge => {
        const label = successors.length === 2 ? ["then", "else"][index] : undefined;
        return { from: getBlockName(block), to: getBlockName(successor), label, back: successor.index <= block.index };
      }),
    );
    return { kind: "graph", nodes, edges };
  });
}

function createDominatorTree(impl: FunctionImpl): View {
  const { frontiers } = dominance.of(impl);
  const blocks = impl.blocks.filter(isReachable).sort((a, b) => a.domPre - b.domPre);
  const depths = new Map<Block | null, number>();
  const nodes = blocks.map((block): GraphNode => {
    const depth = (depths.get(block.idom) ?? -1) + 1;
    depths.set(block, depth);
    const frontier = frontiers[block.index].map(getBlockName).join(" ");
    return { name: getBlockName(block), depth, detail: frontier ? `frontier: ${frontier}` : undefined };
  });
  const edges = blocks.flatMap((b) => (b.idom ? [{ from: getBlockName(b.idom), to: getBlockName(b) }] : []));
  return { kind: "graph", nodes, edges };
}

function showFunctions(shader: Shader, draw: (impl: FunctionImpl) => View): Figure {
  const showsNames = shader.functions.length > 1;
  return new Figure(stack(...shader.functions.flatMap((impl) => [showsNames && heading(impl.name), draw(impl)])));
}

function createNameLookup(shader: Shader): (def: Def) => string {
  const spans = printShaderLines(shader).flatMap((line) => line.spans.filter((span) => span.role === "value"));
  const names = new Map(spans.map((span) => [span.id, span.text]));
  return (def) => names.get(def.id) ?? "";
}

function getBlockName(block: Block): string {
  return `b${block.index}`;
}

function createBlockNode(block: Block): GraphNode {
  let depth = 0;
  for (let owner = block.parent.owner; owner.kind !== "function"; owner = owner.parent.owner) depth++;
  const count = block.instrs.length - (block.jump ? 1 : 0);
  const contents = [count > 0 && formatCount(count, "instr"), block.jump?.op].filter(Boolean).join(", ");
  return { name: getBlockName(block), detail: block === block.impl.endBlock ? "end" : contents || undefined, depth };
}
