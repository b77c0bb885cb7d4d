/**
 * Prints NIR in Mesa 25's syntax, extended with the state that Mesa omits but a pass can change (struct definitions,
 * array strides, descriptor sets), so that two shaders print identically only if they are the same code.
 */

import type { Block, CfList, If, Loop } from "./control-flow.ts";
import type { Instr, InstrNode } from "./instr.ts";
import type { Line } from "./listing.ts";
import { getInfoKey } from "./print-attributes.ts";
import { InstrPrinter } from "./print-instr.ts";
import { Names } from "./print-names.ts";
import { type Output, SpanOutput, TextOutput } from "./print-output.ts";
import { printStruct, printVariable } from "./print-variable.ts";
import { listVariables } from "./query.ts";
import type { FunctionImpl, Shader } from "./shader.ts";
import { createShaderInfo, type ShaderInfo } from "./shader-info.ts";
import type { Variable } from "./variable.ts";

export interface PrintOptions {
  /** Names values and blocks by their ids rather than densely, so that a diff shows only what changed. */
  readonly stableIds?: boolean;
  /** Marks each value "div" or "con". Divergence metadata must be valid. */
  readonly divergence?: boolean;
}

/** A shader as NIR text. */
export function printShader(shader: Shader, options: PrintOptions = {}): string {
  const out = new TextOutput();
  new Printer(shader, options, out).printShader();
  return out.text;
}

/** Like `printShader`, but returns lines of spans tagged with ids and origins. */
export function printShaderLines(shader: Shader, options: PrintOptions = {}): Line[] {
  const out = new SpanOutput();
  new Printer(shader, options, out).printShader();
  return out.lines;
}

/** One line for the instruction, block, if, loop or variable with this id. */
export function printSubject(shader: Shader, id: number, options: PrintOptions = {}): string {
  const subject = findSubject(shader, id);
  if (subject === undefined) return `#${id} (removed)`;
  const out = new TextOutput();
  new Printer(shader, options, out).printSubject(subject);
  return out.text;
}

export type Subject = Instr | Block | If | Loop | Variable;

/** The instruction's line, or a note that it has been removed. */
export function describeInstr({ id, kind, op, block, removed }: Instr | InstrNode): string {
  if (!removed) return printSubject(block.impl.shader, id);
  return `(this ${typeof op === "string" ? op : (op?.name ?? kind)} has been removed from its shader)`;
}

function findSubject(shader: Shader, id: number): Subject | undefined {
  for (const impl of shader.functions) {
    for (const block of impl.blocks) {
      if (block.id === id) return block;
      if (block.next?.id === id) return block.next;
      for (let instr = block.first; instr !== null; instr = instr.next) if (instr.id === id) return instr;
    }
  }
  return listVariables(shader).find((variable) => variable.id === id);
}

const INDENT = "    ";
const SHAPE_WIDTH = "32x16 ".length;
const DEFAULT_INFO = createShaderInfo();

/** The kind of line: a complete statement, the opening of an if or loop, a block label, an else or a closing brace. */
export type LineForm = "whole" | "opening" | "label" | "else" | "closing";

const LINE_SUFFIXES = { whole: "", opening: " {", label: ":", else: " {", closing: "}" };

export class Printer {
  protected valueWidth = 0;
  private readonly instrPrinter: InstrPrinter;
  private readonly shader: Shader;
  private readonly options: PrintOptions;
  private readonly out: Output;
  private readonly names: Names;

  constructor(shader: Shader, options: PrintOptions, out: Output, names = new Names(shader, !!options.stableIds)) {
    this.shader = shader;
    this.options = options;
    this.out = out;
    this.names = names;
    this.instrPrinter = new InstrPrinter(names, out);
  }

  printShader(): void {
    const { shader, names, out } = this;
    for (const line of formatHeader(shader)) {
      out.write(line, "comment");
      out.endLine();
    }
    for (const type of names.structs) {
      printStruct(type, names, out);
      out.endLine();
    }
    for (const variable of shader.variables) this.printLine("whole", "", variable);
    for (const [index, impl] of shader.functions.entries()) {
      if (index > 0) out.endLine();
      this.printFunction(impl);
    }
  }

  /** Prints the first line of `subject`, without indentation. */
  printSubject(subject: Subject): void {
    const { names, out } = this;
    switch (subject.kind) {
      case "variable":
        printVariable(subject, names, out);
        break;
      case "block":
        out.write("block ", "keyword");
        out.write(names.getBlockName(subject), "label", subject.id);
        break;
      case "if":
        out.write("if ", "keyword");
        this.instrPrinter.printSource(subject.condition);
        break;
      case "loop":
        out.write("loop", "keyword");
        out.write({ auto: "", always: " (unroll)", never: " (dont_unroll)" }[subject.unroll]);
        break;
      default:
        this.printInstr(subject);
    }
  }

  protected printLine(form: LineForm, indent: string, subject: Subject): void {
    const { out } = this;
    const showsSubject = form !== "else" && form !== "closing";
    out.write(form === "else" ? `${indent}} ` : indent);
    if (form === "else") out.write("else", "keyword");
    if (showsSubject) this.printSubject(subject);
    out.write(LINE_SUFFIXES[form]);
    out.endLine(showsSubject ? subject : undefined);
  }

  protected printBlockStart(block: Block, indent: string): void {
    const { names, out } = this;
    const isEmpty = block.first === null;
    out.write(indent);
    this.printSubject(block);
    out.write(":  ".padEnd(isEmpty ? 0 : this.getResultPadding().length - `block ${names.getBlockName(block)}`.length));
    this.printEdges("// preds:", block.predecessors);
    if (isEmpty) this.printEdges(", succs:", block.successors);
    out.endLine(block);
  }

  protected printBlockEnd(block: Block, indent: string): void {
    if (block.first === null) return;
    this.out.write(indent + this.getResultPadding());
    this.printEdges("// succs:", block.successors);
    this.out.endLine();
  }

  /** The padding that replaces the size and name of a result. */
  private getResultPadding(): string {
    if (this.valueWidth === 0) return "";
    return " ".repeat((this.options.divergence ? 4 : 0) + SHAPE_WIDTH + this.valueWidth + " = ".length);
  }

  private printTextLine(text: string): void {
    this.out.write(text);
    this.out.endLine();
  }

  private printFunction(impl: FunctionImpl): void {
    const { names, out } = this;
    this.valueWidth = names.getValueWidth(impl);

    out.write("decl_function ", "keyword");
    out.write(names.getFunctionName(impl), "label");
    this.printTextLine(` (${impl.params.map(formatShape).join(", ")})${impl.isEntry ? " (entrypoint)" : ""}`);
    out.endLine();
    out.write("impl ", "keyword");
    out.write(names.getFunctionName(impl), "label");
    this.printTextLine(" {");
    for (const variable of impl.locals) this.printLine("whole", INDENT, variable);
    this.printCfList(impl.body, INDENT);
    this.printLine("label", INDENT, impl.endBlock);
    this.printLine("closing", "", impl.endBlock);
  }

  private printCfList(list: CfList, indent: string): void {
    for (let block: Block | undefined = list.first; block !== undefined; block = block.next?.next) {
      this.printBlockStart(block, indent);
      for (let instr = block.first; instr !== null; instr = instr.next) this.printLine("whole", indent, instr);
      this.printBlockEnd(block, indent);
      const node = block.next;
      if (node === null) return;
      this.printLine("opening", indent, node);
      this.printCfList(node.kind === "if" ? node.thenList : node.body, indent + INDENT);
      if (node.kind === "if") {
        this.printLine("else", indent, node);
        this.printCfList(node.elseList, indent + INDENT);
      }
      this.printLine("closing", indent, node);
    }
  }

  private printEdges(heading: string, blocks: readonly Block[]): void {
    this.out.write(heading, "comment");
    for (const block of blocks) {
      this.out.write(" ");
      this.out.write(this.names.getBlockName(block), "label", block.id);
    }
  }

  private printInstr(instr: Instr): void {
    const out = this.out;
    if (instr.numComponents === 0) {
      out.write(this.getResultPadding());
    } else {
      const name = this.names.getValueName(instr);
      const width = this.valueWidth === 0 ? 0 : SHAPE_WIDTH + this.valueWidth - name.length;
      if (this.options.divergence) out.write(instr.divergent ? "div " : "con ", "keyword");
      out.write(`${formatShape(instr)} `.padEnd(width), "type");
      out.write(name, "value", instr.id);
      out.write(" = ");
    }
    this.instrPrinter.print(instr);
  }
}

function formatShape({ bitSize, numComponents }: { bitSize: number; numComponents: number }): string {
  return numComponents === 1 ? String(bitSize) : `${bitSize}x${numComponents}`;
}

function formatHeader({ stage, name, info, constantData }: Shader): string[] {
  const lines = [`shader: MESA_SHADER_${stage.toUpperCase()}`];
  if (name !== "") lines.push(`name: ${name.replace(/\p{Cc}/gu, "?").trim()}`);
  for (const key of Object.keys(DEFAULT_INFO) as (keyof ShaderInfo)[]) {
    const value = info[key];
    if (key === "unparsed" || String(value) === String(DEFAULT_INFO[key])) continue;
    lines.push(`${getInfoKey(key)}: ${Array.isArray(value) ? value.join(", ") : value}`);
  }
  if (constantData.length > 0) lines.push(`constant_data: ${Buffer.from(constantData).toString("hex")}`);
  return [...lines, ...info.unparsed];
}
