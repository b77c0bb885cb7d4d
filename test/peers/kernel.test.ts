import { beforeAll, expect, test } from "vitest";
import { createTemporaryDirectory } from "../nirlab.ts";
import { createExecuteStep, getPublished, installKernel, runKernelSession } from "./jupyter.ts";

const directory = createTemporaryDirectory();
const steps = {
  info: { request: "kernel_info" },
  result: createExecuteStep("/** The answer. */\nconst answer = { value: 42 }; console.log('hi'); answer.value"),
  rich: createExecuteStep("help(answer)"),
  thrown: createExecuteStep("await new Promise((r) => setTimeout(r, 200)); throw new RangeError('far')", {
    queued: true,
  }),
  behind: createExecuteStep("console.log('must not run')"),
  burst: createExecuteStep("for (let i = 0; i < 3000; i++) display.text(String(i))"),
  hang: createExecuteStep("console.log('spinning'); await 0; for (;;) {}", { interrupt: "stream" }),
  exit: createExecuteStep("process.exit(0)"),
  after: createExecuteStep("answer.value"),
  complete: { request: "complete", arguments: { code: "'😀'; answer.va", cursor_pos: 14 } },
  inspect: { request: "inspect", arguments: { code: "answer", cursor_pos: 3 } },
  unfinished: { request: "is_complete", arguments: { code: "if (answer) {" } },
  history: { request: "history", arguments: { hist_access_type: "tail", n: 1 } },
  comms: { request: "comm_info" },
};
const responses = {};

beforeAll(() => {
  const results = runKernelSession(Object.values(steps), { env: installKernel(directory), cwd: directory });
  for (const [index, name] of Object.keys(steps).entries()) responses[name] = results[index];
});

test("a result is an execute_result, after what was printed", () => {
  expect(responses.result.reply).toMatchObject({ status: "ok", execution_count: 1 });
  expect(responses.result.published).toMatchObject([
    { type: "status" },
    { type: "execute_input", execution_count: 1 },
    { type: "stream", name: "stdout", text: "hi\n" },
    { type: "execute_result", execution_count: 1, data: { "text/plain": "42" } },
  ]);
});

test("a live object is HTML with a text fallback", () => {
  const [{ data }] = getPublished(responses.rich, "execute_result");
  expect(data["text/html"]).toContain("<p>The answer.</p>");
  expect(data["text/plain"]).toContain("\nThe answer.\n");
});

test("an error is an error message, and the cells queued behind it do not run", () => {
  expect(getPublished(responses.thrown, "error")).toMatchObject([{ ename: "RangeError", evalue: "far" }]);
  expect(responses.thrown.reply).toMatchObject({ status: "error", ename: "RangeError" });
  expect(responses.behind.reply.status).toBe("aborted");
  expect(getPublished(responses.behind, "stream")).toEqual([]);
});

test("a burst of output arrives whole", () => {
  const shown = getPublished(responses.burst, "display_data").map(({ data }) => Number(data["text/plain"]));
  expect(shown).toEqual([...Array(3000).keys()]);
});

test("an interrupt and process.exit keep the variables", () => {
  expect([responses.hang.reply.ename, responses.exit.reply.ename]).toEqual(["Interrupted", "Exit"]);
  expect(getPublished(responses.after, "execute_result")[0].data["text/plain"]).toBe("42");
});

test("the other requests get their replies", () => {
  expect(responses.info.reply).toMatchObject({ status: "ok", language_info: { name: "typescript" } });
  expect(responses.complete.reply).toMatchObject({ matches: ["value"], cursor_start: 12, cursor_end: 14 });
  expect(responses.inspect.reply.data["text/plain"]).toContain("The answer.");
  expect(responses.unfinished.reply.status).toBe("incomplete");
  expect(responses.history.reply.history).toEqual([[0, 7, "answer.value"]]);
  expect(responses.comms).toMatchObject({ type: "comm_info_reply", reply: { comms: {} } });
});

test("the kernel survives a cell that fills the heap with a few large arrays", () => {
  const env = { ...installKernel(directory), NODE_OPTIONS: "--max-old-space-size=300" };
  const cells = ["const all = []; for (;;) all.push(Array(3e7).fill(0.5))", "6 * 7"];
  const [filled, after] = runKernelSession(
    cells.map((code) => createExecuteStep(code)),
    { env, cwd: directory },
  );
  expect(filled.reply.evalue).toMatch(/variables are lost.*out of memory/);
  expect(getPublished(after, "execute_result")).toMatchObject([{ execution_count: 2, data: { "text/plain": "42" } }]);
});

const runSteps = (steps) => runKernelSession(steps, { env: installKernel(directory), cwd: directory });

test("is_complete tells complete, incomplete and invalid code apart", () => {
  const samples = {
    complete: ["", "1 + 1", "await 1", "{ a: 1 }", "unknownName()", "const n: number = 'text'", "import 'node:fs'"],
    incomplete: ["1 +", "f(", "`open", "/* open", "class A {"],
    invalid: ["1 +* 2", "f())", "'open", "1 = 2", "const c;", "break", "let a; let a", "1 +* {"],
  };
  const expected = Object.entries(samples).flatMap(([status, codes]) => codes.map((code) => [code, status]));
  const results = runSteps(expected.map(([code]) => ({ request: "is_complete", arguments: { code } })));
  expect(results.map(({ reply }, index) => [expected[index][0], reply.status])).toEqual(expected);
});

test("history requests select by range, tail and pattern, with output", () => {
  const cells = ["const a = 8", "a / 2", "a +\n1", "a / 2"];
  const rows = (...lines) => lines.map((line) => [0, line, cells[line - 1]]);
  const queries = [
    [{ hist_access_type: "range" }, rows(1, 2, 3, 4)],
    [{ hist_access_type: "range", start: 2, stop: 4 }, rows(2, 3)],
    [{ hist_access_type: "range", session: -1 }, []],
    [{ hist_access_type: "tail", n: 0 }, []],
    [{ hist_access_type: "tail", n: 9 }, rows(1, 2, 3, 4)],
    [{ hist_access_type: "search", pattern: "a*" }, rows(2, 3, 4)],
    [{ hist_access_type: "search", pattern: "a*", unique: true }, rows(3, 4)],
    [{ hist_access_type: "search", pattern: "*+?1*" }, rows(3)],
    [{ hist_access_type: "search", pattern: "a / ?", n: 1 }, rows(4)],
    [
      { hist_access_type: "range", stop: 3, output: true },
      [
        [0, 1, [cells[0], null]],
        [0, 2, [cells[1], "4"]],
      ],
    ],
  ];
  const requests = queries.map(([query]) => ({ request: "history", arguments: query }));
  const results = runSteps([...cells.map((code) => createExecuteStep(code)), ...requests]).slice(cells.length);
  expect(results.map(({ reply }) => reply.history)).toEqual(queries.map(([, expected]) => expected));
});

test("user expressions are evaluated after the cell, each by itself, and leave _ alone", () => {
  const user_expressions = { thrown: "JSON.parse('{')", twice: "a * 2", nothing: "undefined", statement: "let b" };
  const [result, after] = runSteps([
    { request: "execute", arguments: { code: "const a = 4; a", user_expressions } },
    createExecuteStep("_"),
  ]);
  expect(result.reply.user_expressions).toMatchObject({
    thrown: { status: "error", ename: "SyntaxError" },
    twice: { status: "ok", data: { "text/plain": "8" }, metadata: {} },
    nothing: { status: "ok", data: { "text/plain": "undefined" } },
    statement: { status: "error", ename: "CompileError" },
  });
  expect(getPublished(result, "execute_result")).toHaveLength(1);
  expect(getPublished(after, "execute_result")).toMatchObject([{ execution_count: 2, data: { "text/plain": "4" } }]);
});
