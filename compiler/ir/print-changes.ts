/** Lines of two shader states for a diff. They are compared as IR and printed lazily, since a diff shows few lines. */
import { isDeepStrictEqual } from "node:util";
import type { Block } from "./control-flow.ts";
import type { Instr, InstrNode } from "./instr.ts";
import type { Span } from "./listing.ts";
import { type LineForm, Printer, type Subject } from "./print.ts";
import { Names } from "./print-names.ts";
import { SpanOutput } from "./print-output.ts";
import { countAluSrcComponents } from "./query.ts";
import type { Shader } from "./shader.ts";

export interface ComparableLine {
  /** Equal for two lines, one from each state, that print the same code. */
  readonly key: number | string;
  readonly spans: readonly Span[];
}

/**
 * Values, blocks and variables keep their names from `before`, and new ones get higher numbers. Block edges are
 * omitted, since they would repeat every control flow change. Neither shader may change while its lines are in use.
 */
export function createComparableLines(before: Shader, after: Shader): [ComparableLine[], ComparableLine[]] {
  const names = new Names(before, false);
  const previous = new LazyPrinter(before, names, null);
  previous.printShader();
  const current = new LazyPrinter(after, new Names(after, false, names), previous.subjects);
  current.printShader();
  return [previous.lines, current.lines];
}

const FORM_KEYS = { whole: 0, opening: 0, label: 0, else: 1, closing: 2 } satisfies Record<LineForm, number>;

type SubjectsById = (Subject | undefined)[];

class LazyPrinter extends Printer {
  readonly lines: ComparableLine[] = [];
  readonly subjects: SubjectsById;
  private readonly previous: SubjectsById | null;
  private readonly printed: SpanOutput;

  constructor(shader: Shader, names: Names, previous: SubjectsById | null, printed = new SpanOutput()) {
    super(shader, {}, printed, names);
    this.previous = previous;
    this.printed = printed;
    this.subjects = new Array(shader.nextId);
  }

  override printShader(): void {
    super.printShader();
    this.flushHeadings();
  }

  protected override printLine(form: LineForm, indent: string, subject: Subject): void {
    if (this.printed.lines.length > 0) this.flushHeadings();
    this.subjects[subject.id] = subject;
    const key = 3 * subject.id + FORM_KEYS[form];
    const isChanged =
      this.previous !== null && FORM_KEYS[form] === 0 && !isSameSubject(this.previous[subject.id], subject);
    const { valueWidth } = this;
    const printSpans = (): readonly Span[] => {
      this.valueWidth = valueWidth;
      super.printLine(form, indent, subject);
      return this.printed.lines.pop()?.spans ?? [];
    };
    this.lines.push(new LazyLine(isChanged ? -key : key, printSpans));
  }

  protected override printBlockStart(block: Block, indent: string): void {
    this.printLine("label", indent, block);
  }

  protected override printBlockEnd(): void {}

  /** Lines without a subject are printed eagerly and compared as text. */
  private flushHeadings(): void {
    for (const { spans } of this.printed.lines.splice(0)) {
      this.lines.push({ key: spans.map(({ text }) => text).join(""), spans });
    }
  }
}

class LazyLine implements ComparableLine {
  private printed: readonly Span[] | null = null;
  readonly key: number;
  private readonly printSpans: () => readonly Span[];

  constructor(key: number, printSpans: () => readonly Span[]) {
    this.key = key;
    this.printSpans = printSpans;
  }

  get spans(): readonly Span[] {
    this.printed ??= this.printSpans();
    return this.printed;
  }
}

/** Whether two states of a subject would print identically with stable ids. */
function isSameSubject(old: Subject | undefined, current: Subject): boolean {
  switch (current.kind) {
    case "block":
      return old?.kind === "block" && isSameFunction(old, current);
    case "if":
      if (old?.kind !== "if") return false;
      return old.condition.def.id === current.condition.def.id && isSameFunction(old.prev, current.prev);
    case "loop":
      return old?.kind === "loop" && old.unroll === current.unroll;
    case "variable":
      return old !== undefined && hasSameFields(old, current);
    default:
      return old?.kind === current.kind && isSameInstr(old, current) && hasSameSources(old, current);
  }
}

function isSameFunction(old: Block, current: Block): boolean {
  return old.impl.endBlock.id === current.impl.endBlock.id;
}

function isSameInstr(old: Instr, current: Instr): boolean {
  if (!isSameFunction(old.block, current.block)) return false;
  if (old.kind === "call" && current.kind === "call") return old.op.name === current.op.name;
  const a = old as unknown as InstrNode;
  const b = current as unknown as InstrNode;
  return (
    a.op === b.op &&
    a.numComponents === b.numComponents &&
    a.bitSize === b.bitSize &&
    a.exact === b.exact &&
    a.mode === b.mode &&
    a.type === b.type &&
    a.field === b.field &&
    a.variable?.id === b.variable?.id &&
    a.variable?.name === b.variable?.name &&
    (a.attrs === b.attrs || hasSameFields(a.attrs, b.attrs)) &&
    (a.values === b.values || hasSameFields(a.values, b.values))
  );
}

function hasSameSources(old: Instr, current: Instr): boolean {
  if (old.srcs.length !== current.srcs.length) return false;
  for (let i = 0; i < current.srcs.length; i++) {
    const { def, pred, swizzle } = current.srcs[i];
    const oldSrc = old.srcs[i].pred?.id === pred?.id ? old.srcs[i] : old.srcs.find((src) => src.pred?.id === pred?.id);
    if (oldSrc?.def.id !== def.id) return false;
    if (current.kind !== "alu" || oldSrc.swizzle === swizzle) continue;
    for (let c = countAluSrcComponents(current, i) - 1; c >= 0; c--) if (oldSrc.swizzle[c] !== swizzle[c]) return false;
  }
  return true;
}

function hasSameFields(old: object, current: object): boolean {
  for (const name in current) {
    const a: unknown = old[name as never];
    const b: unknown = current[name as never];
    if (a !== b && (typeof b !== "object" || !isDeepStrictEqual(a, b))) return false;
  }
  return true;
}
