import { type CodeLine, heading, stack, type View } from "../view/index.ts";
import type { PipelineNode } from "./nodes.ts";
import type { Pipeline, PipelineEdit } from "./pipeline.ts";

/** The name and edits of a pipeline, such as "skl, without opt_cse, mine after opt_algebraic". */
export function formatPipelineLabel({ name, edits }: Pipeline): string {
  return [name, ...edits.map(formatEdit)].join(", ");
}

function formatEdit(edit: PipelineEdit): string {
  if (edit.kind === "minimal") return "minimal";
  if (edit.kind === "without") return `without ${edit.name}`;
  return `${edit.pass.name} ${edit.kind === "replace" ? "for" : edit.kind} ${edit.name}`;
}

export function createPipelineView(pipeline: Pipeline): View {
  const addedPasses = new Set<unknown>(pipeline.edits.map((edit) => "pass" in edit && edit.pass));
  const lines: CodeLine[] = [];
  const writeLine = (depth: number, text: string, role: string, rest: Partial<CodeLine> = {}): void => {
    lines.push({ spans: [{ text: "  ".repeat(depth) + text, role }], ...rest });
  };
  const writeNodes = (nodes: readonly PipelineNode[], depth: number): void => {
    for (const node of nodes) {
      if (node.kind === "pass" || node.kind === "lowering") {
        const mark = addedPasses.has(node) ? "added" : pipeline.off.includes(node.name) ? "removed" : undefined;
        const disabledParts = pipeline.off.filter((name) => name.startsWith(`${node.name}.`));
        const note = disabledParts.length > 0 ? `without ${disabledParts.join(", ")}` : undefined;
        writeLine(depth, node.name, "op", { mark, note });
        continue;
      }
      for (const [title, body] of getSections(node)) {
        writeLine(depth, `${title}:`, "keyword");
        writeNodes(body, depth + 1);
      }
    }
  };
  writeNodes([...pipeline.optimizer, ...pipeline.backEnd], 0);
  return stack(heading(formatPipelineLabel(pipeline)), { kind: "code", lines });
}

function getSections(node: PipelineNode): [title: string, body: readonly PipelineNode[]][] {
  switch (node.kind) {
    case "fixpoint":
      return [[`until nothing changes (${node.name})`, node.body]];
    case "when":
      return [[`when ${node.name}`, node.body]];
    case "eachStage":
      return [[`each stage (${node.name})`, node.body]];
    case "onProgress":
      return Object.entries({ try: node.trigger, "on progress": node.body });
    case "variants":
      return node.variants.map((variant) => [variant.name, variant.body]);
    case "firstThatFits":
      return node.attempts.map((attempt, index) => [`${node.name}, attempt ${index + 1}`, attempt]);
    default:
      return [];
  }
}
