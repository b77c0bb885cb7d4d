import { deserializeShader } from "../ir/deserialize.ts";
import { InputError } from "../ir/errors.ts";
import type { Instr } from "../ir/instr.ts";
import { printShaderLines } from "../ir/print.ts";
import type { Stage } from "../ir/shader.ts";
import { getApplication } from "../report/index.ts";
import type { Failure } from "../session/errors.ts";
import { toViewableList, type ViewableList } from "../session/list.ts";
import { createLinkage, type LiveShader } from "../session/live/shader.ts";
import { findMatches, type Matcher } from "../session/matching.ts";
import {
  type Cell,
  fold,
  formatCount,
  heading,
  paragraph,
  stack,
  table,
  VIEW,
  type View,
  Viewable,
} from "../view/index.ts";
import type { SerializedFile } from "./file-state.ts";
import { createFailuresView } from "./results.ts";

const MAX_LISTED = 200;
const CONTEXT_LINES = 4;

/** The stage that contains some matches. Its live shader is created on first access. */
class MatchedStage {
  private live: LiveShader | undefined;
  private readonly saved: SerializedFile["programs"][number];
  private readonly index: number;
  private readonly readSource: () => string;

  constructor(saved: SerializedFile["programs"][number], index: number, readSource: () => string) {
    this.saved = saved;
    this.index = index;
    this.readSource = readSource;
  }

  get shader(): LiveShader {
    if (this.live === undefined) {
      const shaders = this.saved.shaders.map((bytes) => deserializeShader(bytes));
      this.live = createLinkage({ name: this.saved.name, shaders }, this.readSource(), "find").shaders[this.index];
    }
    return this.live;
  }
}

/** One instruction of a corpus that matches a pattern. */
export class Match extends Viewable {
  readonly file: string;
  readonly stage: Stage;
  /** The source line, or 0 if it is unknown. */
  readonly line: number;
  private readonly id: number;
  private readonly matchedStage: MatchedStage;

  constructor(file: string, stage: Stage, line: number, id: number, matchedStage: MatchedStage) {
    super();
    this.file = file;
    this.stage = stage;
    this.line = line;
    this.id = id;
    this.matchedStage = matchedStage;
  }

  /** The live shader, at the point in the pipeline where it was searched. */
  get shader(): LiveShader {
    return this.matchedStage.shader;
  }

  /** The matching instruction in that shader. */
  get instr(): Instr {
    const instr = this.shader.instrs.find(({ id }) => id === this.id);
    if (instr === undefined)
      throw new InputError("The matching instruction has since been removed; undo() brings it back");
    return instr;
  }

  [VIEW](): View {
    const lines = printShaderLines(this.shader.shader);
    const lineIndex = lines.findIndex(({ id }) => id === this.id);
    const context = lines.slice(Math.max(0, lineIndex - CONTEXT_LINES), lineIndex + CONTEXT_LINES + 1);
    return stack(heading(`${this.file}${this.line ? `:${this.line}` : ""} (${this.stage})`), {
      kind: "code",
      lines: context.map((line) => ({ ...line, mark: line.id === this.id ? "focus" : undefined })),
    });
  }
}

export function findMatchesInFile(file: SerializedFile, matcher: Matcher, readSource: () => string): Match[] {
  return file.programs.flatMap((saved) =>
    saved.shaders.flatMap((bytes, index) => {
      const shader = deserializeShader(bytes);
      const matchedStage = new MatchedStage(saved, index, readSource);
      return findMatches(shader, matcher).map(
        ({ id, origin }) => new Match(saved.name, shader.stage, origin, id, matchedStage),
      );
    }),
  );
}

/** Every match, as an array that shows its counts by application. */
export type Matches = ViewableList<Match> & { readonly failures: readonly Failure[] };

export function createMatchList(matches: Match[], fileCount: number, failures: readonly Failure[]): Matches {
  const createView = (items: readonly Match[]): View => {
    const counts = new Map<string, { matches: number; files: Set<string> }>();
    for (const { file } of items) {
      const count = counts.get(getApplication(file)) ?? { matches: 0, files: new Set() };
      counts.set(getApplication(file), { matches: count.matches + 1, files: count.files.add(file) });
    }
    const rows = [...counts]
      .map(([name, count]): Cell[] => [name, count.matches, count.files.size])
      .sort((a, b) => Number(b[1]) - Number(a[1]));
    const locations = items
      .slice(0, MAX_LISTED)
      .map(({ file, stage, line }, index): Cell[] => [index, file, stage, line || ""]);
    const programCount = new Set(items.map(({ file }) => file)).size;
    const summary = `${formatCount(items.length, "match", "matches")} in ${formatCount(programCount, "program")}; ${formatCount(fileCount, "file")} searched`;
    return stack(
      createFailuresView(failures),
      paragraph(summary, "heading"),
      items.length > 0 && table(["application", "matches", "programs"], rows),
      items.length > 0 &&
        fold("[n] shows a match, and [n].shader is its live shader", table(["#", "file", "stage", "line"], locations)),
    );
  };
  return Object.defineProperty(toViewableList(matches, createView), "failures", { value: failures }) as Matches;
}
