import * as fc from "fast-check";
import { expect, it } from "vitest";
import { openInput } from "../../compiler/frontend/index.ts";
import { parseNir } from "../../compiler/frontend/nir/index.ts";
import { InputError } from "../../compiler/ir/errors.ts";
import { printShader } from "../../compiler/ir/print.ts";
import { samples as texts } from "./nir/samples.ts";
import { assemble, buildArchive, buildRecord, encodeModule, readSpirvShader } from "./spirv/assemble.ts";
import { samples as modules } from "./spirv/samples.ts";

const numRuns = Number(process.env.NIRLAB_FUZZ ?? 800);
const number = fc.noBias(fc.nat());
const edits = fc.array(fc.tuple(number, number, number), { minLength: 1, maxLength: 3 });

/** Replaces, deletes and repeats tokens. A token from the same input often still parses, which tests later stages. */
function mutate(original, changes, corrupt) {
  const tokens = [...original];
  for (const [kind, position, seed] of changes) {
    const index = position % tokens.length;
    if (kind % 8 === 0) tokens.splice(index, 1 + (seed % 5));
    else if (kind % 8 === 1) tokens.splice(index, 0, ...tokens.slice(index, index + 1 + (seed % 12)));
    else tokens[index] = kind % 8 < 4 ? corrupt(tokens[index], seed) : original[seed % original.length];
  }
  return tokens;
}

const toWords = (bytes) => Array.from({ length: bytes.length / 4 }, (_, index) => bytes.readUInt32LE(index * 4));
const corruptWord = (word, seed) =>
  [0, word + 1, word - 1, word ^ (1 << (seed % 31)), (word & ~0xffff) | (seed % 400), ~0][seed % 6];
const INVALID_TOKENS = [
  ...'{}()[]%&*#"@=,.:\n',
  "~0",
  "-1",
  "99999999999",
  "16",
  "64",
  "1e999",
  "x17",
  "phi",
  "loop {",
  "\0",
];

it.each([
  {
    file: "mutant.spv",
    inputs: modules.map((text) => toWords(assemble(text))),
    odd: corruptWord,
    join: (words) => new Uint8Array(Uint32Array.from(words).buffer),
  },
  {
    file: "mutant.foz",
    inputs: [
      [...buildArchive(...modules.slice(0, 2).map((text, hash) => buildRecord(4, hash, encodeModule(assemble(text)))))],
    ],
    odd: (_, seed) => seed % 256,
    join: (bytes) => Uint8Array.from(bytes),
  },
  {
    file: "mutant.nir",
    inputs: [...texts, ...modules.map((text) => printShader(readSpirvShader(text)))].map((text) =>
      text.match(/ *(?:%?\w+|\S)|\n/g),
    ),
    odd: (_, seed) => INVALID_TOKENS[seed % INVALID_TOKENS.length],
    join: (tokens) => Buffer.from(tokens.join("")),
  },
])(
  "$file gives IR that round-trips through text, or an error that names the file",
  async ({ file, inputs, odd: corrupt, join }) => {
    let acceptedCount = 0;
    const property = fc.property(fc.nat(inputs.length - 1), edits, (input, changes) => {
      let shaders = [];
      try {
        shaders = openInput(file, join(mutate(inputs[input], changes, corrupt))).entries.flatMap(
          (entry) => entry.read().shaders,
        );
      } catch (error) {
        if (!(error instanceof InputError)) throw error;
        expect(error.place.file).toContain(file);
      }
      for (const text of shaders.map((shader) => printShader(shader))) expect(printShader(parseNir(text))).toBe(text);
      acceptedCount += shaders.length;
    });
    await fc.assert(property, { numRuns, seed: process.env.NIRLAB_FUZZ ? undefined : 1 });
    expect(acceptedCount).toBeGreaterThan(numRuns / 50);
  },
  3_600_000,
);
