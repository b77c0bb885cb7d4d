import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { encode } from "../../compiler/backend/amd/ir/encode.ts";
import { printProgram } from "../../compiler/backend/amd/ir/print.ts";
import { compileGlsl } from "../../compiler/frontend/glsl/index.ts";
import { readPrograms } from "../../compiler/frontend/index.ts";
import { formatListing } from "../../compiler/ir/listing.ts";
import { runTest } from "../../compiler/verify/index.ts";
import { compileProgram, polaris10 } from "../backend/amd/compile.ts";
import { Choices, createFullTapes } from "../fuzz/choices.ts";
import { generateShader } from "../fuzz/random-shader.ts";
import { assemble } from "./llvm-mc.ts";
import { reference, sampleCorpus } from "./reference.ts";

const BATCH_SIZE = 100;

function expectSameBytes(machines) {
  const listings = machines.map(({ machine }, index) =>
    formatListing(printProgram(machine)).replaceAll("BB", `L${index}_`),
  );
  const expected = assemble(listings.join(""));
  let offset = 0;
  for (const { machine } of machines) {
    const actual = encode(machine);
    const isEqual = Buffer.from(actual.buffer).equals(
      Buffer.from(expected.slice(offset, offset + actual.length).buffer),
    );
    expect(isEqual, machine.name).toBe(true);
    offset += actual.length;
  }
  expect(offset).toBe(expected.length);
}

test.each(["fragment", "vertex", "compute"])("LLVM assembles random %s shaders to our bytes", async (stage) => {
  const pipelines = [polaris10.pipeline(), polaris10.pipeline().minimal()];
  const sources = (await createFullTapes(12, 1, 1000)).map((tape) => generateShader(new Choices(tape), stage));
  expectSameBytes(sources.flatMap((source, i) => compileProgram(compileGlsl(stage, source), pipelines[i % 2], false)));
});

describe.skipIf(!reference)("polaris10 on the reference corpus", () => {
  test.each([false, true])("LLVM assembles shader-db to our bytes (spilling forced: %s)", (forceSpills) => {
    const files = sampleCorpus("shader-db", ".shader_test", forceSpills ? 293 : 47);
    const pipeline = polaris10.pipeline({ forceSpills });
    for (let offset = 0; offset < files.length; offset += BATCH_SIZE) {
      const programs = files
        .slice(offset, offset + BATCH_SIZE)
        .flatMap((file) => readPrograms(file, readFileSync(file)));
      expectSameBytes(programs.flatMap((program) => compileProgram(program, pipeline)));
    }
  });

  test.each([false, true])("the simulator passes piglit (spilling forced: %s)", (forceSpills) => {
    const options = { on: "machine", pipeline: polaris10.pipeline({ forceSpills }) } as const;
    const results = sampleCorpus("piglit/run", ".shader_test", 13).map((file) =>
      runTest(readFileSync(file, "utf8"), file, options),
    );
    expect(results.filter(({ status }) => status === "failed")).toEqual([]);
    expect(results.filter(({ status }) => status === "passed").length / results.length).toBeGreaterThan(0.99);
  });
});
