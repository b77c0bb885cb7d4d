import * as fc from "fast-check";
import { describe, expect, it } from "vitest";
import { InputError } from "../../../compiler/ir/errors.ts";
import { printShader } from "../../../compiler/ir/print.ts";
import { compileProgram, readBundledShaders } from "./compile.ts";

const files = readBundledShaders();

describe("the bundled shaders with editor-specific formatting", () => {
  const printShaders = (text) => compileProgram(text).shaders.map((shader) => printShader(shader));

  const subset = files.filter((_, index) => index % 2 === 0);
  const clean = subset.map(({ text }) => printShaders(text));

  it.each([
    ["CRLF and a BOM", (text) => `\ufeff${text.replaceAll("\n", "\r\n")}`],
    ["tabs and trailing spaces", (text) => text.replaceAll("    ", "\t").replaceAll("\n", " \t\n")],
    ["non-ASCII comments", (text) => text.replaceAll(";\n", "; // \u00e9\u4e2d\u{1f600}\n")],
    ["no final newline", (text) => text.trimEnd()],
  ])("compile the same with %s", (_, transform) => {
    for (const [index, { text }] of subset.entries()) expect(printShaders(transform(text))).toEqual(clean[index]);
  });
});

describe("mutated GLSL", () => {
  const tokens = files.map(({ text }) => text.match(/\w+(?:\.\d+)?|\s+|[^\w\s]/g));
  const isWord = (token) => /^\w/.test(token);
  const extras =
    "void [] [2] .length() ++ ?: , = ( ) { } 0 -1 1e99 0xffffffffu ## \\ /* const out inout struct return continue gl_in";
  const vocabulary = [...new Set([...tokens.flat(), ...extras.split(" ")])];

  /** Replacing a word with another from the same file often still parses, and so reaches the later phases. */
  function mutate(original, edits) {
    const result = [...original];
    const words = original.flatMap((token, index) => (isWord(token) ? [index] : []));
    for (const [kind, target, choice] of edits) {
      const word = words[target % words.length];
      if (kind === "exchange") result[word] = original[words[choice % words.length]];
      else if (kind === "replace") result[word] = vocabulary[choice % vocabulary.length];
      else if (kind === "insert") result[word] += ` ${vocabulary[choice % vocabulary.length]} `;
      else if (kind === "delete") result.fill("", word, word + (choice % 8) + 1);
      else result.fill("", word);
    }
    return result.join("");
  }

  it("gives valid IR or an error with a source location", async () => {
    const kind = fc.constantFrom(
      "exchange",
      "exchange",
      "exchange",
      "replace",
      "replace",
      "insert",
      "delete",
      "truncate",
    );
    const number = fc.noBias(fc.nat());
    const edits = fc.array(fc.tuple(kind, number, number), { minLength: 1, maxLength: 2 });
    const runs = Number(process.env.NIRLAB_FUZZ ?? 1500);
    let accepted = 0;
    const property = fc.property(fc.nat(files.length - 1), edits, (file, changes) => {
      try {
        compileProgram(mutate(tokens[file], changes));
        accepted++;
      } catch (error) {
        if (!(error instanceof InputError)) throw error;
        expect(error.place.file).toBe("test.shader_test");
      }
    });
    await fc.assert(property, { numRuns: runs, seed: process.env.NIRLAB_FUZZ ? undefined : 1 });
    expect(accepted).toBeGreaterThan(runs / 50);
  }, 3_600_000);
});
