/**
 * Text tests of passes. A file holds any number of these:
 *
 *     === a title
 *     run opt_sink {"move":["copies"]}
 *     without opt_sink.alu
 *     fires copies                      (or: refuses SOME WORDS OF THE REASON)
 *     --- input
 *     NIR text
 *     --- expected
 *     the fired parts, the preserved metadata and the resulting NIR
 *
 * The lines above the input are written by hand and state the test's purpose. The expected part is generated.
 */
import { analyses } from "../analysis/index.ts";
import { type Observer, runPass } from "../driver/step.ts";
import { cloneShader } from "../ir/clone.ts";
import { InputError } from "../ir/errors.ts";
import { printShader } from "../ir/print.ts";
import type { Shader } from "../ir/shader.ts";
import type { NirPass } from "../passes/define.ts";

export interface TextTest {
  readonly title: string;
  readonly pass: string;
  readonly options: object;
  readonly without: readonly string[];
  /** Parts that must fire. With none, the pass must make no progress. */
  readonly fires: readonly string[];
  /** Text that must appear in the pass's reasons for refusing. */
  readonly refuses: readonly string[];
  readonly input: string;
  readonly expected: string;
}

/** The result of one validated run of a pass. */
export interface Outcome {
  readonly shader: Shader;
  readonly progress: boolean;
  readonly fired: readonly string[];
  readonly reasons: readonly string[];
  /** The metadata that the pass preserved. */
  readonly kept: readonly string[];
}

/** Runs `pass` on a copy of `input`. The driver validates the result and recomputes all preserved metadata. */
export function observePass(pass: NirPass, input: Shader, without: readonly string[] = []): Outcome {
  const shader = cloneShader(input);
  for (const impl of shader.functions) for (const analysis of analyses) analysis.of(impl);
  const fired = new Set<string>();
  const reasons = new Set<string>();
  const observer: Observer = {
    fire: (_pass, part) => Boolean(fired.add(part)),
    reject: (_pass, _subject, reason) => void reasons.add(reason),
  };
  const progress = runPass(pass, shader, { checked: true, observer, off: without });
  const kept = analyses.filter((a) => shader.functions.every((impl) => a.isValid(impl))).map(({ name }) => name);
  return { shader, progress, fired: [...fired], reasons: [...reasons], kept };
}

/** The expected part of a test. */
export function describeOutcome({ shader, progress, fired, kept }: Outcome): string {
  if (!progress) return "// no progress\n";
  return `// fired: ${fired.join(", ")}\n// kept: ${kept.join(", ") || "nothing"}\n${printShader(shader)}`;
}

/** Creates a text test that records the current behavior of `pass` on `input`. */
export function recordTextTest(title: string, pass: NirPass, input: Shader, without: readonly string[] = []): string {
  const outcome = observePass(pass, input, without);
  return formatTextTest({
    title,
    pass: pass.name,
    options: pass.options,
    without,
    fires: outcome.progress ? outcome.fired : [],
    refuses: outcome.progress ? [] : outcome.reasons,
    input: printShader(input),
    expected: describeOutcome(outcome),
  });
}

export function formatTextTest(test: TextTest): string {
  const options = Object.keys(test.options).length > 0 ? ` ${JSON.stringify(test.options)}` : "";
  return [
    `=== ${test.title}`,
    `run ${test.pass}${options}`,
    ...test.without.map((name) => `without ${name}`),
    ...test.fires.map((part) => `fires ${part}`),
    ...test.refuses.map((words) => `refuses ${words}`),
    "--- input",
    test.input.trimEnd(),
    "--- expected",
    `${test.expected.trimEnd()}\n`,
  ].join("\n");
}

/** A test's expected part may be missing, as it is before the first update. */
export function parseTextTests(text: string, file: string): TextTest[] {
  const [, ...sections] = text.split(/^=== /m);
  return sections.map((section) => {
    const [head, input = "", expected = ""] = section.split(/^--- (?:input|expected)\r?\n/m);
    const [title, ...lines] = head.trim().split(/\r?\n/);
    const unknownLine = lines.find((line) => !/^(run|without|fires|refuses) /.test(line));
    const getValues = (word: string): string[] =>
      lines.filter((line) => line.startsWith(`${word} `)).map((line) => line.slice(word.length + 1));
    const run = /^(\w+)(.*)$/.exec(getValues("run")[0] ?? "");
    if (unknownLine !== undefined) throw new InputError(`"${title}" has an unknown line, "${unknownLine}"`, { file });
    if (run === null) throw new InputError(`"${title}" has no line "run PASS"`, { file });
    const options: object = JSON.parse(run[2] || "{}");
    const [without, fires, refuses] = ["without", "fires", "refuses"].map(getValues);
    return { title, pass: run[1], options, without, fires, refuses, input, expected };
  });
}
