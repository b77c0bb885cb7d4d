import { expect, it } from "vitest";
import { parseNir } from "../../compiler/frontend/nir/index.ts";
import { deserializeShader } from "../../compiler/ir/deserialize.ts";
import { printShader } from "../../compiler/ir/print.ts";
import { serializeShader } from "../../compiler/ir/serialize.ts";
import { validateShader } from "../../compiler/ir/validate.ts";
import { lateDump, samples as texts } from "../frontend/nir/samples.ts";
import { readSpirvShader } from "../frontend/spirv/assemble.ts";
import { samples as modules } from "../frontend/spirv/samples.ts";
import { Choices, createFullTapes } from "../fuzz/choices.ts";
import { generateNir } from "../fuzz/random-nir.ts";

function listIdentities({ functions, nextId }) {
  const describeInstr = ({ id, origin, uses }) => [
    id,
    origin,
    uses.map((use) => [use.user.id, use.user.srcs?.indexOf(use)]),
  ];
  return [nextId, functions.flatMap((impl) => impl.instrs.map(describeInstr))];
}

it("keeps a shader's code, ids, origins and order of uses", async () => {
  const shaders = [
    ...[...texts, lateDump.replace("fneg", "fneg_acme")].map((text) => parseNir(text)),
    ...modules.map((text) => readSpirvShader(text)),
    ...(await createFullTapes(40, 1)).map((tape) => generateNir(new Choices(tape), true)),
  ];
  for (const shader of shaders) {
    const bytes = serializeShader(shader);
    const copy = deserializeShader(structuredClone(bytes));
    validateShader(copy);
    const options = { stableIds: true, divergence: true };
    expect(printShader(copy, options)).toBe(printShader(shader, options));
    expect(listIdentities(copy)).toEqual(listIdentities(shader));
    expect(Buffer.compare(serializeShader(copy), bytes)).toBe(0);
  }
});
