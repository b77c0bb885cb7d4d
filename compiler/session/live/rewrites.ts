/** The rewrites that a pass reports through `ctx.fire` and `ctx.reject`. */

import type { Subject } from "../../driver/language.ts";
import type { Pass } from "../../driver/pass.ts";
import { type Observer, runPass } from "../../driver/step.ts";
import { cloneShader } from "../../ir/clone.ts";
import { formatListing } from "../../ir/listing.ts";
import { printShaderLines } from "../../ir/print.ts";
import type { Shader } from "../../ir/shader.ts";
import { passCatalog } from "../../passes/index.ts";
import { nirLanguage } from "../../passes/language.ts";
import { countInstrs } from "../../targets/compile.ts";
import { formatCount, hint, type Span, stack, table, type View } from "../../view/index.ts";
import { toViewableList, type ViewableList } from "../list.ts";

/** One rewrite: the part of the pass that made it, and the id of the rewritten IR node. */
export interface Firing {
  readonly part: string;
  readonly id: number | undefined;
}

/** An IR node that a pass considered, and the decision. */
export interface Candidate {
  readonly subject: string;
  /** The source line, if known. */
  readonly line: number | undefined;
  readonly rewritten: boolean;
  /** The part that made the rewrite, or the precondition that failed. */
  readonly reason: string;
}

export interface Suggestion {
  readonly pass: Pass<Shader>;
  readonly name: string;
  readonly rewrites: string;
  /** The change in the number of instructions. */
  readonly instructions: number;
}

/** Formats part counts in descending order, such as "fold ×3, merge". */
export function summarizeFirings(firings: readonly Firing[], maxParts = 3): string {
  const counts = new Map<string, number>();
  for (const { part } of firings) counts.set(part, (counts.get(part) ?? 0) + 1);
  const sorted = [...counts].sort((a, b) => b[1] - a[1]);
  const parts = sorted.slice(0, maxParts).map(([part, count]) => (count > 1 ? `${part} ×${count}` : part));
  if (sorted.length > maxParts) parts.push(`${sorted.length - maxParts} more`);
  return parts.join(", ");
}

export function collectFirings(firings: Firing[]): Observer {
  return { fire: (_pass, part, subject) => firings.push({ part, id: subject?.id }) > 0 };
}

/** Formats a signed change in a count. A decrease is green. */
export function formatDelta(delta: number): Span {
  return { text: delta === 0 ? "" : `${delta > 0 ? "+" : ""}${delta}`, role: delta < 0 ? "good" : "bad" };
}

/** Runs `pass` on a copy of `shader`, and lists the accepted and rejected candidates. */
export function findCandidates(shader: Shader, pass: Pass<Shader>): ViewableList<Candidate> {
  const lines = new Map(printShaderLines(shader).map((line) => [line.id, line]));
  const candidates = new Map<string, Candidate>();
  const addCandidate = (subject: Subject | null, rewritten: boolean, reason: string): boolean => {
    const line = subject === null ? undefined : lines.get(subject.id);
    let text = subject ? "(made by the pass)" : "";
    if (line) text = formatListing([line]).trim().replace(/\s+/g, " ").replace(/ \{$/, "");
    candidates.set(`${subject?.id} ${reason}`, { subject: text, line: line?.origin || undefined, rewritten, reason });
    return true;
  };
  const observer: Observer = {
    fire: (_pass, part, subject) => addCandidate(subject, true, part),
    reject: (_pass, subject, reason) => addCandidate(subject, false, reason),
  };
  const progress = runPass(pass, cloneShader(shader), { observer });
  return toViewableList([...candidates.values()], (items) => createCandidatesView(pass.name, progress, items));
}

function createCandidatesView(name: string, progress: boolean, candidates: readonly Candidate[]): View {
  if (candidates.length === 0)
    return hint(progress ? `${name} would make progress, but reports no rewrite` : `${name} finds no candidate here`);
  const rejectedCount = candidates.filter((candidate) => !candidate.rewritten).length;
  const rows = candidates.map(({ subject, line, rewritten, reason }) => [
    line ?? "",
    subject,
    [{ text: rewritten ? "yes: " : "no: ", role: rewritten ? "good" : "bad" }, { text: reason }],
  ]);
  const summary = `${name} would make ${formatCount(candidates.length - rejectedCount, "rewrite")} and reject ${rejectedCount}`;
  return stack(hint(summary), table(["line", "candidate", "rewritten?"], rows));
}

/** Lists the built-in passes that would change `shader`. Passes that throw on it are omitted. */
export function suggestPasses(shader: Shader): ViewableList<Suggestion> {
  const before = countInstrs(shader);
  const suggestions: Suggestion[] = [];
  let copy = cloneShader(shader);
  for (const pass of passCatalog.map((entry) => entry.pass as Pass<Shader>)) {
    if (pass.language !== nirLanguage) continue;
    const firings: Firing[] = [];
    try {
      if (!runPass(pass, copy, { observer: collectFirings(firings) })) continue;
      const instructions = countInstrs(copy) - before;
      suggestions.push({ pass, name: pass.name, rewrites: summarizeFirings(firings), instructions });
    } catch {
      // Many lowerings need earlier ones to have run.
    }
    copy = cloneShader(shader);
  }
  return toViewableList(suggestions, createSuggestionsView);
}

function createSuggestionsView(suggestions: readonly Suggestion[]): View {
  if (suggestions.length === 0) return hint("no pass would change this shader");
  const rows = suggestions.map((s) => [[{ text: s.name, role: "op" }], [formatDelta(s.instructions)], s.rewrites]);
  return table(["pass", "instructions", "rewrites"], rows);
}
