/** The token class of a span, for syntax highlighting. */
export type SpanRole = "plain" | "keyword" | "op" | "type" | "value" | "variable" | "label" | "number" | "comment";

export interface Span {
  readonly text: string;
  readonly role: SpanRole;
  /** The id of the value, block or variable that the span names. */
  readonly id?: number;
  /** Whether a narrow view may omit the span, as with Intel's `{ align1 1Q }`. */
  readonly isOptional?: boolean;
}

/** The properties of a machine instruction that are compared between two compiles. */
export interface InstructionInfo {
  readonly id: number;
  /** The opcode, without predicate, width or encoding suffix. */
  readonly op: string;
  /** The encoding after register allocation, such as "v_add_f32_e32 with a literal". */
  readonly encoding: string;
  /** A copy that a later pass may fold into its user. */
  readonly isFoldableCopy?: boolean;
}

/** One printed line of NIR or machine code. Highlighting, diffs and annotations all work on these. */
export interface Line {
  readonly spans: readonly Span[];
  /** The id of the instruction, block or variable that the line shows. */
  readonly id?: number;
  /** A NIR line's source line, or the id of the NIR instruction that a machine instruction came from. */
  readonly origin?: number;
}

export function formatListing(lines: readonly Line[]): string {
  return lines.map((line) => `${line.spans.map((span) => span.text).join("")}\n`).join("");
}
