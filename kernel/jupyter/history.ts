// The cells of this kernel's session, as history_request selects them. Earlier sessions are not stored.

export interface HistoryRequest {
  readonly hist_access_type?: "range" | "tail" | "search";
  readonly output?: boolean;
  readonly session?: number | null;
  readonly start?: number | null;
  readonly stop?: number | null;
  readonly n?: number | null;
  readonly pattern?: string | null;
  readonly unique?: boolean;
}

export interface HistoryEntry {
  /** The execution count. */
  readonly line: number;
  readonly code: string;
  /** The plain text of the cell's result. */
  result: string | null;
}

type HistoryRow = [session: number, line: number, content: string | [code: string, result: string | null]];

/** A request's session number is relative unless it is positive, so 0 is always the current session. */
const CURRENT_SESSION = 0;

export function queryHistory(entries: readonly HistoryEntry[], request: HistoryRequest): HistoryRow[] {
  const selected = selectEntries(entries, request);
  return selected.map(({ line, code, result }) => [CURRENT_SESSION, line, request.output ? [code, result] : code]);
}

function selectEntries(entries: readonly HistoryEntry[], request: HistoryRequest): readonly HistoryEntry[] {
  const { hist_access_type, session, start, stop, n, pattern, unique } = request;
  const takeLast = (items: readonly HistoryEntry[]): HistoryEntry[] =>
    items.slice(Math.max(0, items.length - (n ?? Infinity)));
  switch (hist_access_type) {
    case "tail":
      return takeLast(entries);
    case "range": {
      if ((session ?? CURRENT_SESSION) !== CURRENT_SESSION) return [];
      // As in IPython, `stop` is exclusive and a negative line counts from the end.
      const resolveLine = (line: number): number => (line < 0 ? entries.length + 1 + line : line);
      return entries.filter(({ line }) => line >= resolveLine(start ?? 0) && line < resolveLine(stop ?? Infinity));
    }
    case "search": {
      const glob = compileGlob(pattern ?? "*");
      const matches = entries.filter(({ code }) => glob.test(code));
      const latest = new Map(matches.map((entry) => [entry.code, entry]));
      return takeLast(unique ? matches.filter((entry) => latest.get(entry.code) === entry) : matches);
    }
    default:
      throw new TypeError(`Invalid hist_access_type=${hist_access_type}: expected range, tail or search`);
  }
}

/** `*` and `?` match any characters, unlike in a path glob. Inner `*`s are atomic, so matching cannot take exponential time. */
function compileGlob(pattern: string): RegExp {
  const literals = pattern.split("*").map((part) => part.split("?").map(RegExp.escape).join("."));
  const parts = literals.map((literal, index) => {
    if (index === 0) return literal;
    return index === literals.length - 1 ? `.*${literal}` : `(?=(?<g${index}>.*?${literal}))\\k<g${index}>`;
  });
  return new RegExp(`^${parts.join("")}$`, "su");
}
