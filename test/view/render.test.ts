import { describe, expect, test } from "vitest";
import { createDiffView, createSideBySideView } from "../../compiler/view/diff.ts";
import {
  fold,
  InterruptedError,
  interruptTasks,
  paragraph,
  preformatted,
  renderCsv,
  renderHtml,
  renderMarkdown,
  renderText,
  stack,
  table,
  toPlainText,
  withTask,
} from "../../compiler/view/index.ts";

const hostile = '<img src=x onerror="go()">\x1b[2J';
const everyKind = stack(
  paragraph(hostile, "warning"),
  { kind: "code", lines: [{ spans: [{ text: hostile, role: "op" }], margin: hostile, note: hostile }] },
  { kind: "sideBySide", titles: [hostile, hostile], rows: [[{ spans: [{ text: hostile }] }, undefined]] },
  fold(hostile, table([hostile], [[hostile]]), true),
  {
    kind: "graph",
    nodes: [
      { name: hostile, detail: hostile, depth: 0 },
      { name: "b", depth: 1 },
    ],
    edges: [{ from: hostile, to: "b", label: hostile }],
  },
  { kind: "chart", title: hostile, xLabel: hostile, values: [1, 3, 2], limit: { value: 4, label: hostile } },
  { kind: "bars", title: hostile, bars: [{ label: hostile, value: 2 }] },
);

describe("user text is escaped", () => {
  test("in HTML and SVG", () => {
    const html = renderHtml(everyKind);
    expect(html).not.toMatch(/<img|<script|onerror="/);
    expect(html).toContain("&#60;img");
    expect(html).not.toContain("NaN");
  });

  test("in a terminal", () => {
    expect(renderText(everyKind)).not.toContain("\x1b");
    expect(renderText(everyKind, { color: true })).not.toContain("\x1b[2J");
  });

  test("in CSV", () => {
    const csv = renderCsv(table(["file", "n"], [['=HYPERLINK("x"),y', -3]]));
    expect(csv).toBe('file,n\r\n"\'=HYPERLINK(""x""),y",-3\r\n');
  });

  test("in Markdown", () => {
    expect(renderMarkdown(table(["file"], [["a|<b>"]]))).toBe("| file |\n| --- |\n| a\\|\\<b\\> |");
    expect(renderMarkdown(preformatted("```"))).toBe("````\n```\n````");
  });
});

test("long listings are folded", () => {
  const long = preformatted(Array.from({ length: 5000 }, (_, index) => `line ${index}`).join("\n"));
  expect(renderText(long, { maxLines: 2 })).toBe("line 0\nline 1\n… 4998 more lines; .toString() gives everything");
  expect(renderHtml(long)).toContain("<summary>4960 more lines</summary>");
  expect(renderHtml(long)).not.toContain("line 4999");
});

test("table columns line up around wide characters", () => {
  const rows = [
    ["水", 1],
    ["abc", 100],
  ];
  expect(renderText(table(["f", "n"], rows))).toBe("f      n\n水     1\nabc  100");
});

describe("diffs", () => {
  const value = (id, number) => ({ text: `%${number}`, role: "value", id });
  const line = (def, op, ...sources) => ({ spans: [def, { text: ` = ${op} ` }, ...sources] });

  test("renumbering is no change, and a new value gets a new name", () => {
    const before = [line(value(1, 0), "dead"), line(value(2, 1), "load"), line(value(3, 2), "fneg", value(2, 1))];
    const after = [
      line(value(2, 0), "load"),
      line(value(3, 1), "fneg", value(2, 0)),
      line(value(9, 2), "fabs", value(3, 1)),
    ];
    expect(renderText(createDiffView(before, after))).toBe("- %0 = dead\n  %1 = load\n  %2 = fneg %1\n+ %3 = fabs %2");
  });

  test("side by side, an added line is paired with the removed line", () => {
    const lines = (text) => [...text].map((letter) => ({ spans: [{ text: letter }] }));
    const { rows } = createSideBySideView(["old", "new"], lines("abcd"), lines("axd"), (line) =>
      toPlainText(line.spans),
    );
    expect(rows.map((row) => row.map((cell) => cell?.spans[0].text ?? " ").join(""))).toEqual(["aa", "bx", "c ", "dd"]);
  });
});

test("a host can interrupt a running task", async () => {
  const waiting = withTask(
    "wait",
    1,
    ({ signal }) => new Promise((_, reject) => signal.addEventListener("abort", () => reject(signal.reason))),
  );
  interruptTasks();
  await expect(waiting).rejects.toBeInstanceOf(InterruptedError);
});
