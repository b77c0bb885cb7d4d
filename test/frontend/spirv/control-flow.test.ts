import * as fc from "fast-check";
import { describe, expect, it } from "vitest";
import { execute } from "../../../compiler/execute/index.ts";
import { findTarget } from "../../../compiler/targets/index.ts";
import { optimizeCopy } from "../../../compiler/verify/runnable.ts";
import { buildVertexModule, readSpirvShader } from "./assemble.ts";
import { loopAndSwitch } from "./samples.ts";

const runLanes = (shader, seeds) =>
  execute(shader, {}, { lanes: seeds.map((seed) => ({ seed })) }).lanes.map((lane) => lane.result);

describe("structured control flow", () => {
  it("falls through cases, and breaks and continues a loop from inside a switch", () => {
    expect(runLanes(readSpirvShader(loopAndSwitch), [0, 5, 6, 8])).toEqual([0, 8, 9, 11]);
  });

  it("guards the continue construct at the top of its loop, and lowers the switch to a single-iteration loop", () => {
    const { entry } = readSpirvShader(loopAndSwitch);
    const loop = entry.body.first.next;
    const guard = loop.body.first.next;
    expect(guard.condition.def.srcs[0].def.variable.name).toBe("cont");
    expect(guard.thenList.first.instrs.some((instr) => instr.op?.name === "iadd")).toBe(true);
    expect(guard.next.next.body.last.jump.op).toBe("break");
    expect(entry.locals.map((local) => local.name)).toContain("fallthrough");
  });
});

describe("an arbitrary control-flow graph", () => {
  const MAX_STEPS = 24;

  /**
   * Each block hashes its index into a value that selects its successor. Phis carry the hash and the remaining steps.
   */
  function buildModule(graph) {
    const getSuccessors = (block) => (graph[block].length === 0 ? ["exit"] : graph[block].map((next) => `b${next}`));
    const formatPhiSources = (label, name, first) => {
      const blocks = [...graph.keys()].filter((block) => getSuccessors(block).includes(label));
      return [...blocks.map((block) => `%${name}${block} %pick${block}`), label === "b0" ? `${first} %entry` : ""].join(
        " ",
      );
    };
    const blocks = graph.map(({ length }, block) => {
      const [first, second, ...rest] = getSuccessors(block).map((label) => `%${label}`);
      const cases = [second, ...rest].map((label, value) => `${value} ${label}`).join(" ");
      const conditional = `%odd${block} = OpINotEqual %bool %way${block} %c0; OpBranchConditional %odd${block} ${first} ${second}`;
      return `
        %b${block} = OpLabel
        %hashIn${block} = OpPhi %int ${formatPhiSources(`b${block}`, "hash", "%start")}
        %stepsIn${block} = OpPhi %int ${formatPhiSources(`b${block}`, "steps", `%c${MAX_STEPS}`)}
        %scaled${block} = OpIMul %int %hashIn${block} %c29; %hash${block} = OpIAdd %int %scaled${block} %c${block + 1}
        %steps${block} = OpISub %int %stepsIn${block} %c1; %empty${block} = OpIEqual %bool %steps${block} %c0
        OpBranchConditional %empty${block} %stop${block} %pick${block}
        %stop${block} = OpLabel; OpStore %result %hash${block}; OpReturn
        %pick${block} = OpLabel
        %high${block} = OpShiftRightLogical %int %hash${block} %c7
        %way${block} = OpBitwiseAnd %int %high${block} %c${length > 2 ? 3 : 1}
        ${length > 2 ? `OpSwitch %way${block} ${first} ${cases}` : length === 2 ? conditional : `OpBranch ${first}`}`;
    });
    const exit = `%exit = OpLabel; %last = OpPhi %int ${formatPhiSources("exit", "hash")}; OpStore %result %last; OpReturn`;
    return buildVertexModule({
      body: `%entry = OpLabel; %start = OpLoad %int %seed; OpBranch %b0 ${blocks.join("")}\n${exit}`,
    });
  }

  function evaluateGraph(graph, seed) {
    let hash = seed;
    for (let block = 0, stepsLeft = MAX_STEPS; block !== undefined && stepsLeft > 0; stepsLeft--) {
      const [first, ...rest] = graph[block];
      hash = (Math.imul(hash, 29) + block + 1) | 0;
      block = rest.length === 1 ? (hash & 0x80 ? first : rest[0]) : (rest[(hash >>> 7) & 3] ?? first);
    }
    return hash;
  }

  it("executes correctly, reducible or not, before and after optimization", async () => {
    const pipeline = findTarget("skl").pipeline();
    const seeds = Array.from({ length: 8 }, (_, lane) => lane * 7919 + 13);
    const steps = fc.oneof(
      fc.integer({ min: 1, max: 2 }),
      fc.integer({ min: 1, max: 4 }),
      fc.integer({ min: -4, max: 1 }),
    );
    const graphs = fc
      .array(fc.array(steps, { minLength: 1, maxLength: 3 }), { minLength: 1, maxLength: 9 })
      .map((rows) => rows.map((row, block) => row.map((step) => block + step).filter((next) => next in rows)));
    let irreducibleCount = 0;
    const property = fc.property(fc.noBias(graphs), (graph) => {
      const shader = readSpirvShader(buildModule(graph));
      const expected = seeds.map((seed) => evaluateGraph(graph, seed));
      if (shader.entry.locals.some((local) => local.name.startsWith("at_block"))) irreducibleCount++;
      expect(runLanes(shader, seeds)).toEqual(expected);
      expect(runLanes(optimizeCopy({ name: "", shaders: [shader] }, pipeline).shaders[0], seeds)).toEqual(expected);
    });
    const numRuns = Number(process.env.NIRLAB_FUZZ ?? 1500) / 15;
    await fc.assert(property, { numRuns: Math.ceil(numRuns), seed: 1 });
    expect(irreducibleCount).toBeGreaterThan(0);
    expect(irreducibleCount).toBeLessThan(numRuns / 2);
  }, 3_600_000);
});
