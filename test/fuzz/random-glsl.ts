/** Random valid, terminating GLSL: switches, early returns, out parameters, structs, arrays and all three loops. */
import type { Choices } from "./choices.ts";

const MAX_DEPTH = 3;

const PRELUDE = `#version 430
struct Item { int weight; ivec2 cells[2]; };
uniform ivec4 common_;
uniform int weights[4];
flat in ivec4 lane;
out ivec4 results;
const int primes[12] = int[](2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31, 37);
int total = 1;
`;

const LOCALS = `  int b = lane.y, list[4] = weights;
  Item item = Item(a, ivec2[](lane.zw, common_.zw)), other = item;
`;

/** Generates a fragment shader. */
export function generateGlsl(c: Choices): string {
  let functionCount = 0;
  let counterCount = 0;
  let isMain = false;

  const genIndex = (length: number): string =>
    c.run(
      () => `${c.nextInt(length)}`,
      () => `${c.pick(["a", "b", "total"])} & ${length - 1}`,
    );
  const genLvalue = (): string =>
    c.run(
      () => c.pick(["a", "b", "total"]),
      () => c.pick(["a", "b", "item.weight"]),
      () => `list[${genIndex(4)}]`,
      () => `${c.pick(["item", "other"])}.cells[${genIndex(2)}]${c.pick([".x", ".y", "[b & 1]"])}`,
    );
  const genLeaf = (): string =>
    c.run(
      genLvalue,
      () => `${c.nextInt(9)}`,
      () => `${c.pick(["lane", "common_"])}.${c.pick([..."xyzw"])}`,
      () => `primes[${genIndex(8)}]`,
    );
  const genValue = (depth = 2): string =>
    depth === 0
      ? genLeaf()
      : c.run(
          genLeaf,
          () => `(${genValue(depth - 1)} ${c.pick([..."+-*&|^"])} ${genValue(depth - 1)})`,
          () => `(${genCondition(depth - 1)} ? ${genValue(depth - 1)} : ${genLeaf()})`,
          () => `${c.pick(["min", "max"])}(${genValue(depth - 1)}, ${genLeaf()})`,
          () => `(${genValue(depth - 1)} ${c.pick(["<<", ">>"])} ${c.nextInt(32)})`,
        );
  const genCondition = (depth = 1): string =>
    c.run(
      () => `(${genLeaf()} & ${1 << c.nextInt(3)}) != 0`,
      () => `${genValue(depth)} ${c.pick(["<", ">=", "==", "!="])} ${genLeaf()}`,
      () => (depth > 0 ? `(${genCondition(0)} ${c.pick(["&&", "||"])} ${genCondition(0)})` : "true"),
    );

  const genBlock = (depth: number, jumps: readonly string[]): string =>
    Array.from({ length: 1 + c.nextInt(3) }, () => genStatement(depth + 1, jumps)).join("\n");

  function genLoop(depth: number): string {
    const i = `i${counterCount++}`;
    const bound = c.run(
      () => `${c.nextInt(5)}`,
      () => `(${c.pick(["lane", "common_"])}.x & 3)`,
    );
    const body = `total += list[${c.oneIn(2) ? `${i} & 3` : genIndex(4)}];\n${genBlock(depth, ["break;", "continue;"])}`;
    return c.pick([
      `for (int ${i} = 0; ${i} < ${bound}; ${i}++) {\n${body}\n}`,
      `{ int ${i} = ${bound}; while (${i}-- > 0) {\n${body}\n} }`,
      `{ int ${i} = 0; do {\n${body}\n} while (++${i} < ${bound}); }`,
    ]);
  }

  function genSwitch(depth: number, jumps: readonly string[]): string {
    const labels = ["case 0:", "case 2:", "case 3: case 5:"].slice(0, 1 + c.nextInt(3));
    if (c.oneIn(2)) labels.splice(c.nextInt(labels.length + 1), 0, "default:");
    const cases = labels.map(
      (label) => `${label}\n${genBlock(depth, [...jumps, "break;"])}\n${c.oneIn(3) ? "" : "break;"}`,
    );
    return `switch (${genLeaf()} & 7) {\n${cases.join("\n")}\n}`;
  }

  function genStatement(depth: number, jumps: readonly string[]): string {
    const exits = [...jumps, ...jumps, isMain ? "discard;" : `return ${genLeaf()};`];
    const simple = [
      () => `total = total * 3 + ${genValue()};`,
      () => `${genLvalue()} ${c.pick(["=", "+=", "^="])} ${genValue()};`,
      () => c.pick(["other = item;", "item = other;", "item.cells = other.cells;", "list = weights;"]),
      () =>
        functionCount > 0
          ? `b = f${c.nextInt(functionCount)}(${genLeaf()}, ${c.pick(["a", "item.weight"])}, other);`
          : "a++;",
      () => `if (${genCondition()}) ${c.pick(exits)}`,
    ];
    const nested = [
      () => `if (${genCondition()}) {\n${genBlock(depth, jumps)}\n}`,
      () => `if (${genCondition()}) {\n${genBlock(depth, jumps)}\n} else {\n${genBlock(depth, jumps)}\n}`,
      () => genLoop(depth),
      () => genSwitch(depth, jumps),
    ];
    return c.run(...simple, ...(depth < MAX_DEPTH ? nested : []));
  }

  let source = PRELUDE;
  for (const count = c.nextInt(3); functionCount < count; functionCount++) {
    source += `int f${functionCount}(int a, inout int sum, Item given) {\n${LOCALS}  other = given;\n`;
    source += `${genBlock(1, [])}\n  sum += b;\n  return ${genValue()};\n}\n`;
  }
  isMain = true;
  source += `void main() {\n  int a = lane.x;\n${LOCALS}${genBlock(0, [])}\n${genBlock(0, [])}\n`;
  return `${source}  results = ivec4(total, a ^ b, list[a & 3], item.weight + other.cells[b & 1].y);\n}\n`;
}
