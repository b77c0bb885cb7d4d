// The start-up time of each interface, against a minimal program of its kind.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { NIRLAB } from "../paths.ts";
import { createExecuteStep, installKernel, installStockKernel, runKernelSession } from "../peers/jupyter.ts";
import { Terminal } from "../peers/terminal.ts";
import { measureInterleaved, median, type Row, timeCommand } from "./measure.ts";

const BARE_INK = `
  import { render, Text } from "${import.meta.resolve("ink")}";
  import React from "${import.meta.resolve("react")}";
  render(React.createElement(Text, null, "nirlab>"));
  process.stdin.resume();
`;

export async function* measureStartUp(directory: string): AsyncGenerator<Row> {
  const node = process.execPath;
  writeFileSync(join(directory, "bare-ink.mjs"), BARE_INK);
  const timePrompt = async (program: string): Promise<number> => {
    const start = performance.now();
    const terminal = new Terminal(directory, { command: [node, program], env: { CI: "false" } });
    await terminal.waitFor("nirlab>", 10);
    const seconds = (performance.now() - start) / 1000;
    terminal.close();
    return seconds;
  };
  const prompt = await measureInterleaved(
    () => timePrompt(NIRLAB),
    () => timePrompt("bare-ink.mjs"),
  );
  yield { work: "nirlab to its prompt", peer: "a bare Ink program", ...prompt, goal: 1.3 };

  const small = join(directory, "small.frag");
  writeFileSync(
    small,
    "#version 330\nin vec2 uv; uniform sampler2D s; out vec4 c; void main() { c = texture(s, uv); }",
  );
  const asm = await measureInterleaved(
    () => timeCommand([node, NIRLAB, "asm", small]).wall,
    () => timeCommand([node, "-e", "0"]).wall,
  );
  yield { work: "nirlab asm of a small shader", peer: "node -e 0", ...asm, goal: 6 };

  yield* measureKernels(directory);
}

async function* measureKernels(directory: string): AsyncGenerator<Row> {
  const env = installKernel(directory);
  installStockKernel(directory);

  const cells = ["const a = 1; a + 1", ...Array.from({ length: 15 }, (_, n) => `const v${n} = a + ${n}; v${n}`)];
  const steps = cells.map((code) => createExecuteStep(code));
  const warm = { nirlab: [], tslab: [] };
  const timeFirstResult = (kernel: keyof typeof warm): number => {
    const [first, ...rest] = runKernelSession(steps, { kernel, env, cwd: directory }).map(({ seconds }) => seconds);
    warm[kernel].push(...rest);
    return first;
  };
  const first = await measureInterleaved(
    () => timeFirstResult("nirlab"),
    () => timeFirstResult("tslab"),
  );
  const peer = "the stock tslab kernel";
  yield { work: "kernel start to first result", peer, ...first, goal: 0.5 };
  yield { work: "a simple warm cell", peer, ours: median(warm.nirlab), theirs: median(warm.tslab), goal: 0.5 };
}
