import { describe, expect, test } from "vitest";
import { runPass } from "../../compiler/driver/step.ts";
import { parseNir } from "../../compiler/frontend/nir/index.ts";
import { cloneShader } from "../../compiler/ir/clone.ts";
import { createComparableLines } from "../../compiler/ir/print-changes.ts";
import { passCatalog } from "../../compiler/passes/index.ts";
import { nirLanguage } from "../../compiler/passes/language.ts";
import { align } from "../../compiler/view/align.ts";

describe("align", () => {
  const getMatchedKeys = (before, after) => {
    const rows = align(before, after, (key) => key);
    expect(rows.flatMap(([oldKey]) => oldKey ?? [])).toEqual(before);
    expect(rows.flatMap(([, newKey]) => newKey ?? [])).toEqual(after);
    const pairs = rows.filter((row) => !row.includes(undefined));
    expect(pairs.filter(([oldKey, newKey]) => oldKey !== newKey)).toEqual([]);
    return pairs.map(([key]) => key);
  };

  test("a moved item is one removal and one addition", () => {
    expect(getMatchedKeys([..."abcdef"], [..."bcdeaf"]).join("")).toBe("bcdef");
  });

  test("repeated keys are matched between the unique ones", () => {
    expect(getMatchedKeys([..."xxAxyyBy"], [..."xAyxyyBzy"]).join("")).toBe("xAxyyBy");
  });

  test("long sequences with thousands of changes still match most of what they share", () => {
    const before = Array.from({ length: 20_000 }, (_, index) => (index * index + (index >> 3)) % 23);
    const after = before.map((key, index) => (index % 5 === 0 ? (key + 1) % 23 : key));
    expect(getMatchedKeys(before, after).length).toBeGreaterThan(15_900);
  });
});

const examples = passCatalog.filter(({ pass, example }) => example && pass.language === nirLanguage);

test.each(examples)("$pass.name: equal keys have equal text, and some key changes", ({ pass, example }) => {
  const before = parseNir(example);
  const after = cloneShader(before);
  runPass(pass, after);
  // How a constant is spelled depends on its users, and a deref's comment on its parents.
  const getText = ({ spans }) =>
    spans
      .filter(({ role }) => role !== "number" && role !== "comment")
      .map(({ text }) => text.trim())
      .join("");
  const [earlier, later] = createComparableLines(before, after);
  const texts = new Map(earlier.map((line) => [line.key, getText(line)]));
  const wrong = later.filter((line) => texts.has(line.key) && texts.get(line.key) !== getText(line));
  expect(wrong.map(getText)).toEqual([]);
  expect(later.map(({ key }) => key)).not.toEqual(earlier.map(({ key }) => key));
});

test("a rare mnemonic that has moved keeps the common mnemonics aligned", () => {
  const rows = align("inv mul mul mad mad".split(" "), "mul mul mad mad inv".split(" "), (word) => word);
  expect(rows.filter(([oldKey, newKey]) => oldKey !== newKey)).toEqual([
    ["inv", undefined],
    [undefined, "inv"],
  ]);
});
