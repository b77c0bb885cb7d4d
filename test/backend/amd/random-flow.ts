/** Generates GLSL with uniform and divergent ifs, loops, breaks, continues and discards, and only exact arithmetic. */
export function generateFlow(seed: number, stage: "fragment" | "compute"): string {
  let state = seed * 2654435761 + 1;
  const randomInt = (count: number) => {
    state = (Math.imul(state, 1103515245) + 12345) >>> 0;
    return (state >>> 12) % count;
  };
  const pick = <T>(...choices: (() => T)[]) => choices[randomInt(choices.length)]();
  let loopCount = 0;

  const genUniform = (): string =>
    pick(
      () => `u${randomInt(2)}`,
      () => `${randomInt(9)}`,
      () => `k.${"xyzw"[randomInt(4)]}`,
    );
  const genOperand = (): string =>
    pick(
      () => `d${randomInt(3)}`,
      () => `d${randomInt(3)}`,
      genUniform,
      () => `${randomInt(1000)}`,
    );
  const genBinary = (operand: () => string) => `(${operand()} ${"+-^*|"[randomInt(5)]} ${operand()})`;
  const genCondition = (): string =>
    pick(
      () => `(${genBinary(genUniform)} & ${1 << randomInt(3)}) != 0`,
      () => `(${genBinary(genOperand)} & 7) < ${1 + randomInt(6)}`,
      () => `float(${genUniform()} & 7) > 3.5`,
      () => `${randomInt(2) ? "!" : ""}b${randomInt(2)}`,
      () => `(${genCondition()}) ${randomInt(2) ? "&&" : "||"} (${genCondition()})`,
    );
  const genSideEffect = () =>
    stage === "compute" ? `words[64 + id] += ${genOperand()};` : `if (${genCondition()} && (d0 & 3) == 0) discard;`;
  const genStatement = (depth: number, inLoop: boolean): string => {
    const kind = randomInt(depth === 0 ? 6 : 11);
    if (kind < 2) return `d${randomInt(3)} = ${genBinary(genOperand)};`;
    if (kind === 2) return `u${randomInt(2)} = ${genBinary(genUniform)};`;
    if (kind === 3)
      return pick(
        () => `b${randomInt(2)} = ${genCondition()};`,
        () => `d${randomInt(3)} = ${genCondition()} ? ${genOperand()} : ${genOperand()};`,
        genSideEffect,
      );
    if (kind < 6 && inLoop)
      return `if (${genCondition()}) { ${genBody(0, false, randomInt(2))} ${randomInt(2) ? "break" : "continue"}; }`;
    if (kind < 9)
      return `if (${genCondition()}) { ${genBody(depth - 1, inLoop)} } else { ${genBody(depth - 1, inLoop, randomInt(3))} }`;
    const counter = `i${loopCount++}`;
    return `for (int ${counter} = 0; ${counter} <= (${genOperand()} & 3); ${counter}++) { u0 += ${counter}; ${genBody(depth - 1, true)} }`;
  };
  const genBody = (depth: number, inLoop: boolean, length = 1 + randomInt(3)): string =>
    depth < 0 ? "" : Array.from({ length }, () => genStatement(depth, inLoop)).join("\n");

  const start = "int u0 = k.x, u1 = k.y; bool b0 = k.z > 0, b1 = d1 > d2;";
  const code = `${start}\n${genBody(3, false, 4)}`;
  const result = "ivec4(d0, d1 + u0, d2 + u1, int(b0) + 2 * int(b1))";
  if (stage === "compute") {
    return `#version 430
      layout(local_size_x = 64) in;
      uniform ivec4 k;
      layout(std430) buffer Words { int words[128]; ivec4 results[64]; };
      void main() {
        int id = int(gl_LocalInvocationIndex), d0 = words[id], d1 = id * 7, d2 = id ^ k.w;
        ${code}
        results[id] = ${result};
      }`;
  }
  // A derivative at the end keeps the whole shader in whole-quad mode.
  const derivative = seed % 2 === 0 ? " + int(dFdx(gl_FragCoord.x))" : "";
  return `#version 430
    uniform ivec4 k;
    out ivec4 color;
    void main() {
      int d0 = int(gl_FragCoord.x) * 5 + int(gl_FragCoord.y), d1 = d0 * 3 + k.z, d2 = d0 ^ k.w;
      ${code}
      color = ${result}${code.includes("discard") ? "" : derivative};
    }`;
}
