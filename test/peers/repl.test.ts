import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, beforeEach, describe, expect, test } from "vitest";
import { createTemporaryDirectory, nirlab } from "../nirlab.ts";
import { NIRLAB } from "../paths.ts";
import { Terminal } from "./terminal.ts";

const directory = createTemporaryDirectory();

describe("in one run", () => {
  let terminal: Terminal;
  beforeAll(() => {
    terminal = new Terminal(directory, { env: { CI: "true" } });
  });
  beforeEach(() => terminal.clear());
  afterAll(() => terminal.close());

  test("an unfinished cell continues, indented and highlighted, and its lines can be edited", async () => {
    terminal.type("function area(width: number, height: number) {\r");
    await terminal.waitFor(/\.\.\.>$/);
    terminal.type("return width + height\r");
    await terminal.waitFor(/height\n.*\.\.\.>$/);
    terminal.type("}");
    terminal.press("Up", "End", "M-b", "Left", "BSpace", "*", "Down");
    await terminal.waitFor("   ...>   return width * height\n   ...> }");
    expect(terminal.captureScreen("-e")).toContain("\x1b[35mreturn");
    terminal.press("Enter");
    expect(await terminal.run("area(6, 7)")).toBe("42");
    expect(await terminal.run("_ + 1")).toBe("43");
  });

  test("Tab completes, and a call shows its signature", async () => {
    terminal.type("Math.lo\t");
    await terminal.waitFor(/nirlab> Math\.log\n log +log1p +log2 +log10$/);
    terminal.type("\t\t(");
    await terminal.waitFor("nirlab> Math.log1p(\nlog1p(x: number): number");
    terminal.press("C-c");
  });

  test("a paste is one cell, with its tabs, and waits for Enter", async () => {
    terminal.paste("const pasted = `a\tb`\npasted.length");
    await terminal.waitFor(/^nirlab> const pasted = `a {2}b`\n {3}\.\.\.> pasted\.length$/);
    terminal.press("Enter");
    await terminal.waitFor(/\n3\nnirlab>$/);
  });

  test("Ctrl-C stops a loop and keeps the variables", async () => {
    terminal.type("const before = 5; console.log('spin' + 'ning'); for (;;) {}\r");
    await terminal.waitFor("spinning");
    terminal.press("C-c");
    await terminal.waitFor("Interrupted");
    expect(await terminal.run("before")).toBe("5");
  });

  test("an error reports its location, and a mistyped command gets a suggestion", async () => {
    expect(await terminal.run("area('6', 7)")).toMatch(/^cell \d+:1:6: error TS2345: Argument of type 'string'/);
    expect(await terminal.run(".lod x")).toBe('Unknown command ".lod". Did you mean ".load"?');
    expect(await terminal.run(".help Math.abs")).toContain("Returns the absolute value");
  });

  test(".editor takes complete lines until Ctrl-D", async () => {
    terminal.type(".editor\r[1, 2]\r.length\r");
    await terminal.waitFor(/\.length\n.*\nEditor mode/);
    terminal.press("C-d");
    await terminal.waitFor(/\n2\nnirlab>$/);
  });

  test("an import is typed, and read again after an edit", async () => {
    writeFileSync(join(directory, "mine.ts"), "export const size = 1;");
    expect(await terminal.run('import { size } from "./mine.ts"; size.toFixed(1)')).toBe("'1.0'");
    writeFileSync(join(directory, "mine.ts"), 'export const size = "big";');
    expect(await terminal.run('import { size } from "./mine.ts"; size.toUpperCase()')).toBe("'BIG'");
  });

  test("input taller and wider than the terminal scrolls and wraps, through a resize", async () => {
    terminal.paste(`[\n${"0,\n".repeat(50)}"${"界".repeat(20)}"].length`);
    await terminal.waitFor(`"${"界".repeat(20)}"].length`);
    terminal.tmux("resize-window", "-x", "30", "-y", "12");
    await terminal.waitFor(/\n {3}\.\.\.> "界{10}\n {8}界{10}"\n {8}\]\.length$/);
    expect(terminal.tmux("display", "-p", "#{cursor_x}")).toBe("16\n");
    terminal.press("Enter");
    await terminal.waitFor(/\n51\nnirlab>$/);
    terminal.tmux("resize-window", "-x", "100", "-y", "30");
  });
});

test("cells are saved and loaded, history persists, and NO_COLOR is obeyed", async ({ onTestFinished }) => {
  const first = new Terminal(directory, { env: { NO_COLOR: "1" } });
  onTestFinished(() => first.close());
  writeFileSync(join(directory, "taken.ts"), "precious");
  await first.run("const lanes = 8");
  await first.run("not valid");
  await first.run("const lanes = 16; lanes");
  expect(first.captureScreen("-e")).not.toContain("\x1b[");
  expect(await first.run(".save taken.ts")).toContain("exists already");
  expect(await first.run(".save work.ts")).toBe("Saved 2 cells to work.ts");
  await first.run(".save work.ipynb");
  first.press("C-d");
  await first.waitFor("exit code 0");
  expect(readFileSync(join(directory, "taken.ts"), "utf8")).toBe("precious");
  expect(nirlab(["work.ts"], { cwd: directory }).stdout).toBe("16\n");

  const second = new Terminal(directory);
  onTestFinished(() => second.close());
  expect(await second.run(".load work.ipynb")).toBe("16");
  second.press("Up", "Up");
  await second.waitFor(/nirlab> \.save work\.ipynb$/);
  second.press("C-u", "C-r", "lanes", "C-r");
  await second.waitFor(/nirlab> const lanes = 8\nsearch history: lanes$/);
  second.press("Enter");
  expect(await second.run("lanes")).toBe("8");
  second.type("process.exit(4)\r");
  await second.waitFor("exit code 4");
});

test("Ctrl-Z suspends, and the prompt survives running out of memory", async ({ onTestFinished }) => {
  const terminal = new Terminal(directory, { command: ["sh", "-i"], env: { PS1: "shell>" } });
  onTestFinished(() => terminal.close());
  terminal.type(`'${process.execPath}' --max-old-space-size=300 '${NIRLAB}'\r`);
  await terminal.run("const mine = 7");
  terminal.press("C-z");
  await terminal.waitFor(/shell>$/);
  terminal.type("fg\r");
  expect(await terminal.run("mine")).toBe("7");

  const filled = await terminal.run("const all = []; for (;;) all.push(Array(1e5).fill(0.5))");
  expect(filled).toContain("the evaluator stopped, and its variables are lost");
  expect(await terminal.run("6 * 7")).toBe("42");
});

test("however a cell exhausts memory, the prompt, the history and .save survive", async ({ onTestFinished }) => {
  const terminal = new Terminal(directory, { command: [process.execPath, "--max-old-space-size=300", NIRLAB] });
  onTestFinished(() => terminal.close());
  await terminal.run("const early = 5; early");
  const cells = [
    "const all = []; for (;;) all.push(Array(3e7).fill(0.5))",
    // The type checker builds these strings.
    `type Twice<S extends string> = \`\${S}\${S}\`; type Big = ${"Twice<".repeat(28)}"x"${">".repeat(28)};
    type All = Uppercase<\`\${1 | 2 | 3 | 4 | 5 | 6 | 7 | 8}\${Big}\`>`,
    // Simulates the operating system's out-of-memory killer.
    'process.kill(process.pid, "SIGKILL")',
  ];
  for (const cell of cells) expect(await terminal.run(cell)).toMatch(/variables are lost.*out\sof\smemory/s);
  terminal.press("C-r", "early");
  await terminal.waitFor("nirlab> const early = 5; early");
  terminal.press("Enter");
  expect(await terminal.run("6 * 7")).toBe("42");
  await terminal.run(".save survived.ts");
  expect(nirlab(["survived.ts"], { cwd: directory })).toMatchObject({ status: 0, stdout: "5\n5\n42\n" });
});

test(".save keeps the effects of cells that threw or were interrupted", async ({ onTestFinished }) => {
  const terminal = new Terminal(directory);
  onTestFinished(() => terminal.close());
  await terminal.run('const values = [1]; values.push(2), JSON.parse("{"); values.push(-1)');
  const loops = [
    "values.push(3); spin(); function spin(): number { console.log('SPIN'.repeat(2)); for (;;); }",
    "const four = 4, never = spin()",
    "spin()",
  ];
  for (const code of loops) {
    await terminal.clear();
    terminal.type(`${code}\r`);
    await terminal.waitFor("SPINSPIN");
    terminal.press("C-c");
    await terminal.waitFor("Interrupted");
  }
  const expected = "1,2,3,4,function\n";
  await terminal.run("console.log([...values, four, typeof spin].join())");
  for (const file of ["threw.ts", "threw.ipynb"]) {
    expect(await terminal.run(`.save ${file}`)).toBe(`Saved 4 cells to ${file}`);
    expect(nirlab([file], { cwd: directory })).toMatchObject({ status: 0, stdout: expected });
  }
  expect(nirlab(["notebook", "run", "threw.ipynb"], { cwd: directory }).stdout).toContain(JSON.stringify(expected));
  expect(await terminal.run(".load threw.ts")).toContain(expected.trim());
});
