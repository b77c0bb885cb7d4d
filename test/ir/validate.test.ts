import { describe, expect, it } from "vitest";
import { parseNir } from "../../compiler/frontend/nir/index.ts";
import { attributes } from "../../compiler/ir/attributes.ts";
import { cloneInstr } from "../../compiler/ir/clone.ts";
import { linkInstr, removeInstr, unlinkInstr } from "../../compiler/ir/edit.ts";
import { createInstr } from "../../compiler/ir/instr.ts";
import { formatListing } from "../../compiler/ir/listing.ts";
import { ops } from "../../compiler/ir/ops/index.ts";
import { printShader, printShaderLines, printSubject } from "../../compiler/ir/print.ts";
import { types } from "../../compiler/ir/types.ts";
import { validateShader } from "../../compiler/ir/validate.ts";
import { handWritten } from "../frontend/nir/samples.ts";

function parseSample() {
  const shader = parseNir(handWritten);
  const findInstr = (name) => shader.entry.instrs.find((instr) => (instr.op?.name ?? instr.op ?? instr.kind) === name);
  return {
    shader,
    ...Object.fromEntries(
      ["phi", "fadd", "fge", "fmul", "const", "struct", "store_deref"].map((name) => [name, findInstr(name)]),
    ),
  };
}

function relinkInstr(instr, block, prev) {
  unlinkInstr(instr);
  linkInstr(block, prev, instr);
}

describe("the validator finds", () => {
  it.each([
    ["a value that has been removed", ({ fadd }) => removeInstr(fadd)],
    ["does not dominate", ({ fmul, fadd }) => fmul.srcs[0].set(fadd)],
    ["before its definition", ({ fmul, store_deref }) => relinkInstr(fmul, fmul.block, store_deref)],
    ["change sources with src.set", ({ fmul, fge }) => Object.assign(fmul.srcs[0], { def: fge })],
    ["lists a use that is not in its function", ({ fadd }) => cloneInstr(fadd)],
    ["phis must come first", ({ phi }) => linkInstr(phi.block, null, createInstr("undef", null, 1, 32))],
    ["no source for its predecessor", ({ phi }) => phi.srcs.pop().unlink()],
    ["is not a predecessor", ({ phi }) => Object.assign(phi.srcs[0], { pred: phi.block })],
    ["must be 32-bit", ({ fadd, fge }) => fadd.srcs[1].set(fge)],
    ["expected 3 sources, but got 2", ({ fadd }) => Object.assign(fadd, { op: ops.ffma })],
    ["is not an unsigned 32-bit constant", ({ const: constant }) => Object.assign(constant, { values: [-1] })],
    ["the mode must match the parent's", ({ struct }) => Object.assign(struct, { mode: "shared" })],
    ["the type must be vec3", ({ struct }) => Object.assign(struct, { type: types.ivec3 })],
    ["the variable is not declared", ({ shader }) => shader.variables.pop()],
    ["write mask", ({ store_deref }) => Object.assign(store_deref, { attrs: attributes({ writeMask: 3 }) })],
    ["is used twice", ({ fadd, fge }) => Object.assign(fadd, { id: fge.id })],
    ["the links are broken", ({ fadd, fge }) => Object.assign(fadd, { block: fge.block })],
    ["invalidateBlockIndex", ({ fadd }) => linkInstr(fadd.block, fadd, createInstr("jump", "break", 0, 32))],
  ])("%s", (message, corrupt) => {
    const found = parseSample();
    corrupt(found);
    expect(() => validateShader(found.shader)).toThrow(message);
  });

  it("the instruction and its source line", () => {
    const { shader, fmul, fadd } = parseSample();
    fmul.srcs[0].set(fadd);
    expect(() => validateShader(shader)).toThrow(/\n {2}32 %\d+ = fmul! %\d+, %\d+\.z {2}\(from line 27\)$/);
  });
});

describe("the printer", () => {
  it("prints the same text as spans, tagged with ids and origins", () => {
    const { shader, fadd } = parseSample();
    const lines = printShaderLines(shader);
    expect(formatListing(lines)).toBe(printShader(shader));
    const line = lines.find(({ id }) => id === fadd.id);
    expect(line.origin).toBe(fadd.origin);
    expect(line.spans.filter(({ role }) => role === "value").map(({ id }) => id)).toEqual(
      [fadd, ...fadd.srcs.map((src) => src.def)].map(({ id }) => id),
    );
    expect(printSubject(shader, fadd.id)).toMatch(/^32 %\d+ = fadd %\d+, %\d+$/);
  });

  it("changes no other line for a new instruction, with stable ids", () => {
    const { shader } = parseSample();
    const printLines = () => printShader(shader, { stableIds: true }).split("\n");
    const before = printLines();
    linkInstr(shader.entry.body.first, null, createInstr("undef", null, 4, 16));
    expect(printLines().filter((line) => !before.includes(line))).toEqual([
      expect.stringMatching(/16x4 +%\d+ = undefined/),
    ]);
  });

  it("does not change indices or metadata, and neither does the validator", () => {
    const { shader } = parseSample();
    printShader(shader);
    validateShader(shader);
    expect(shader.entry.blocks.every((block) => block.idom === null)).toBe(true);
    expect(shader.entry.instrs.every((instr) => instr.index === 0)).toBe(true);
    expect(shader.entry.metadata.size).toBe(0);
  });
});
