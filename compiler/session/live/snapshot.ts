import type { Unit } from "../../driver/step.ts";
import { formatListing, type InstructionInfo, type Line } from "../../ir/listing.ts";
import { printShader, printShaderLines } from "../../ir/print.ts";
import { type ComparableLine, createComparableLines } from "../../ir/print-changes.ts";
import type { Shader } from "../../ir/shader.ts";
import { ShaderState } from "../../passes/shader-state.ts";
import { countInstrs } from "../../targets/compile.ts";
import type { BackEnd } from "../../targets/target.ts";
import { createDiffView, createKeyedDiffView } from "../../view/diff.ts";
import { type CodeLine, type CodeView, Figure, hint } from "../../view/index.ts";

/** An immutable copy of the IR at one step. */
export interface Snapshot {
  readonly instructions: number;
  getLines(): Line[];
  getText(): string;
}

const RECENT_COPIES = 4;
/** An LRU cache of restored shaders: consecutive diffs share a snapshot, as one step's `after` is the next `before`. */
const recentCopies = new Map<ShaderSnapshot, Shader>();

export class ShaderSnapshot extends ShaderState implements Snapshot {
  readonly instructions: number;

  constructor(shader: Shader) {
    super(shader);
    this.instructions = countInstrs(shader);
  }

  getText(): string {
    return printShader(this.getSharedCopy());
  }

  getLines(): Line[] {
    return printShaderLines(this.getSharedCopy());
  }

  /** Returns a cached copy, which the caller must not modify. */
  getSharedCopy(): Shader {
    const copy = recentCopies.get(this) ?? this.restore();
    recentCopies.delete(this);
    recentCopies.set(this, copy);
    const [oldest] = recentCopies.keys();
    if (recentCopies.size > RECENT_COPIES) recentCopies.delete(oldest);
    return copy;
  }
}

export class ProgramSnapshot implements Snapshot {
  readonly stages: readonly ShaderSnapshot[];

  constructor(stages: readonly ShaderSnapshot[]) {
    this.stages = stages;
  }

  get instructions(): number {
    return this.stages.reduce((total, stage) => total + stage.instructions, 0);
  }

  getText(): string {
    return this.stages.map((stage) => stage.getText()).join("");
  }

  getLines(): Line[] {
    return this.stages.flatMap((stage) => stage.getLines());
  }
}

export class MachineSnapshot implements Snapshot {
  readonly instructions: number;
  private readonly ir: unknown;
  private readonly backEnd: BackEnd;

  constructor(unit: Unit, backEnd: BackEnd) {
    this.backEnd = backEnd;
    this.ir = unit.language.clone(unit.ir);
    this.instructions = backEnd.countInstructions(unit.ir);
  }

  getText(): string {
    return formatListing(this.getLines());
  }

  getLines(): Line[] {
    return this.backEnd.getListing(this.ir);
  }

  describeInstructions(): InstructionInfo[] {
    return this.backEnd.describeInstructions(this.ir);
  }
}

export function showListing(snapshot: Snapshot): Figure {
  return new Figure({ kind: "code", lines: snapshot.getLines() });
}

export function showDiff(before: Snapshot, after: Snapshot): Figure {
  const view = before === after ? undefined : diffSnapshots(before, after);
  return new Figure(view?.lines.length ? view : hint("no change"));
}

function diffSnapshots(before: Snapshot, after: Snapshot): CodeView {
  const [oldStages, newStages] = [getStages(before), getStages(after)];
  if (oldStages.length === 0 || oldStages.length !== newStages.length)
    return createDiffView(before.getLines(), after.getLines());
  const lines = oldStages.flatMap((old, index) => {
    if (old === newStages[index]) return [];
    const [earlier, later] = createComparableLines(old.getSharedCopy(), newStages[index].getSharedCopy());
    const changes = createKeyedDiffView<ComparableLine>(earlier, later, (line) => line.key).lines;
    const header: CodeLine = { spans: [{ text: `⋯ the ${old.getSharedCopy().stage} shader` }], mark: "gap" };
    return oldStages.length > 1 && changes.length > 0 ? [header, ...changes] : changes;
  });
  return { kind: "code", lines };
}

function getStages(snapshot: Snapshot): readonly ShaderSnapshot[] {
  return snapshot instanceof ProgramSnapshot ? snapshot.stages : snapshot instanceof ShaderSnapshot ? [snapshot] : [];
}
