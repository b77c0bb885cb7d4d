/** Random GLSL for the back ends: vectors of every type, built-in functions, textures and memory, in branches and loops. */
import type { Choices } from "./choices.ts";
import { BASES, Expressions, FEATURES, getTypeName, type ShaderStage } from "./glsl-expressions.ts";

const MAX_DEPTH = 3;

const DECLARATIONS = `#version 450
#extension GL_EXT_demote_to_helper_invocation : enable
#extension GL_EXT_nonuniform_qualifier : enable
uniform vec4 fUniform, palette[8]; uniform ivec4 iUniform; uniform uvec4 uUniform; uniform bvec4 bUniform;
uniform mat4 basis;
uniform sampler1D line; uniform sampler2D flat2, several[2]; uniform sampler2DArray layers; uniform sampler3D volume;
uniform samplerCube cube; uniform sampler2DShadow shadow; uniform isampler2D integers;
struct Item { vec3 tint; int count; };
layout(std140) uniform Block { bvec4 flags[2]; layout(row_major) mat4 rows[2]; Item items[64]; } block;
layout(std140) uniform Pair { ivec4 cells[4]; } pair[2];
layout(std430) readonly buffer Source { uvec4 source[8]; };
layout(std430) buffer Owned { uint sums[4]; uvec4 owned[128]; };
const uint table[16] = uint[](2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31, 37, 41, 43, 47, 70000);
ivec4 high(ivec4 a, ivec4 b) { ivec4 top, low; imulExtended(a, b, top, low); return top; }
uvec4 high(uvec4 a, uvec4 b) { uvec4 top, low; umulExtended(a, b, top, low); return top; }
uvec4 carry(uvec4 a, uvec4 b) { uvec4 up, down; uaddCarry(a, b, up); usubBorrow(a, b, down); return up + 2u * down; }`;

const RESULTS = "vec4 fResult; ivec4 iResult; uvec4 uResult, bResult;";

interface Template {
  readonly globals: string;
  /** Defines the per-lane index `self`, and the inputs that are not globals. */
  readonly start: string;
  /** The code in `main` before and after the random statements. */
  readonly before: string;
  readonly after: string;
}

function createTemplate(c: Choices, stage: ShaderStage): Template {
  const outputs = "out vec4 fResult; out ivec4 iResult; out uvec4 uResult, bResult;";
  const flat = stage === "fragment" ? "flat" : "";
  const inputs = `in vec4 fLane, spread[2]; ${flat} in ivec4 iFlat; ${flat} in uvec4 uLane;`;
  const lanes = "ivec4 iLane = iFlat + ivec4(self, self / 2, 0, self * 5);";
  if (stage === "vertex") {
    return {
      globals: `${inputs} ${outputs}`,
      start: `int self = gl_VertexID & 127; ${lanes}`,
      before: "",
      after: "gl_Position = f0;",
    };
  }
  if (stage === "fragment") {
    const self = "int self = (int(gl_FragCoord.x) & 15) + 16 * (int(gl_FragCoord.y) & 7);";
    return {
      globals: `${inputs} ${outputs.replace("uResult, bResult", "uResult; out uvec4 bResult")}`,
      start: `${self} ${lanes}`,
      before: "",
      after: "",
    };
  }
  const size = c.pick(["8", "5, local_size_y = 3", "64", "9, local_size_y = 4, local_size_z = 2"]);
  return {
    globals: `layout(local_size_x = ${size}) in; shared uvec4 tile[128];
struct Result { ${RESULTS} }; struct Given { vec4 f, spread[2]; ivec4 i; uvec4 u; };
layout(std430) buffer Results { Result results[128]; }; layout(std430) readonly buffer Inputs { Given given[128]; };`,
    start: `int self = int(gl_LocalInvocationIndex);
vec4 fLane = given[self].f, spread[2] = given[self].spread; ivec4 iLane = given[self].i; uvec4 uLane = given[self].u;`,
    before: `${RESULTS} if (gl_WorkGroupID != uvec3(0)) return;`,
    after: "results[gl_LocalInvocationIndex] = Result(fResult, iResult, uResult, bResult);",
  };
}

/** Emits one statement per line, so that a failing shader can be reduced by deleting lines. */
export function generateShader(c: Choices, stage: ShaderStage): string {
  const template = createTemplate(c, stage);
  const features = new Set(FEATURES.filter(() => c.oneIn(3)));
  const variableCount = c.pick([1, 2, 2, 3, 12]);
  const e = new Expressions(c, stage, features, variableCount);
  const genCondition = (): string => e.generate("bool", 1, 1 + c.nextInt(2));

  function genAssignment(): string {
    const base = c.pick(BASES);
    const mask = c.pick(["xyzw", "x", "y", "w", "xy", "zx", "yzw", "wzyx", "xyz"]);
    const operator = base === "bool" ? "=" : c.pick(["=", "+=", "+="]);
    return `${e.pickVariable(base)}.${mask} ${operator} ${e.generate(base, mask.length, 1 + c.nextInt(3))};`;
  }

  function genLoop(depth: number): string {
    const counter = `n${depth}`;
    const bound = c.pick(["3", "(iUniform.z & 3)", "(iLane.x & 3)"]);
    e.counters.push(counter);
    const body = genBlock(depth, ["break;", "continue;"]);
    e.counters.pop();
    return c.pick([
      `for (int ${counter} = 0; ${counter} < ${bound}; ${counter}++) {\n${body}\n}`,
      `{ int ${counter} = 0; do {\n${body}\n} while (++${counter} < ${bound}); }`,
      `{ int ${counter} = -1; while (true) { if (++${counter} >= ${bound}) { i0.y += ${counter}; break; }\n${body}\n} }`,
    ]);
  }

  function genStatement(depth: number, jumps: readonly string[]): string {
    const exits = [
      ...jumps,
      ...jumps,
      ...(stage !== "compute" && c.oneIn(4) ? ["return;"] : []),
      ...(stage === "fragment" && c.oneIn(2) ? [c.pick(["discard;", "discard;", "demote;"])] : []),
    ];
    const [base, swap] = [c.pick(BASES), c.pick(["yzwx", "yxzw", "xyzw"])];
    const [one, other] = [e.pickVariable(base), e.pickVariable(base)];
    const atomic = `atomic${c.pick(["Add", "Max", "Xor"])}`;
    const simple = [
      genAssignment,
      genAssignment,
      genAssignment,
      () => `{ ${getTypeName(base, 4)} old = ${one}; ${one} = ${other}.${swap}; ${other} = old; }`,
      () => `${one}[${e.pickIndex(4)}] = ${e.generate(base, 1, 2)};`,
      () =>
        exits.length > 0
          ? `if (${genCondition()}) {\n${c.oneIn(2) ? genAssignment() : ""}\n${c.pick(exits)}\n}`
          : genAssignment(),
      ...e.ifEnabled(
        "arrays",
        () => `small[${e.pickIndex(4)}].${c.pick(["yx", "zw"])} = ${e.generate("int", 2, 2)};`,
        () => `large[${e.pickIndex(32)}] += ${e.generate("int", 1, 2)};`,
      ),
      ...e.ifEnabled(
        "memory",
        () => `owned[self].${c.pick(["xy", "wy", "yz"])} += ${e.generate("uint", 2, 2)};`,
        () => `${atomic}(owned[self].x, ${e.generate("uint", 1, 1)});`,
        () => `atomicAdd(sums[${e.pickIndex(4)}], ${e.generate("uint", 1, 1)});`,
      ),
    ];
    const nested = [
      () => `if (${genCondition()}) {\n${genBlock(depth, jumps)}\n}`,
      () => `if (${genCondition()}) {\n${genBlock(depth, jumps)}\n} else {\n${genBlock(depth, jumps)}\n}`,
      () => genLoop(depth),
      () =>
        `switch (${e.pickIndex(4)}) { case 0: case 3: {\n${genBlock(depth, jumps)}\n} default: {\n${genBlock(depth, jumps)}\n} break; case 1: {\n${genBlock(depth, jumps)}\n} }`,
    ];
    const genSharedExchange = (): string =>
      `tile[self] = ${e.generate("uint", 4, 2)}; barrier(); ${e.pickVariable("uint")} += tile[${e.pickIndex(8)}]; barrier();`;
    return c.run(
      ...simple,
      ...(depth < MAX_DEPTH ? nested : []),
      ...(depth === 0 && stage === "compute" ? [genSharedExchange] : []),
    );
  }

  function genBlock(depth: number, jumps: readonly string[]): string {
    return Array.from({ length: 1 + c.nextInt(4) }, () => genStatement(depth + 1, jumps)).join("\n");
  }

  const mapVariables = (write: (n: number) => string): string[] =>
    Array.from({ length: variableCount }, (_, n) => write(n));
  const globals = mapVariables((n) => `vec4 f${n}; ivec4 i${n}; uvec4 u${n}; bvec4 b${n};`);
  const starts = mapVariables(
    (n) =>
      `f${n} = fLane + ${n}.0; i${n} = ${n % 2 ? "iUniform" : "iLane"} + ${n}; u${n} = uLane * ${n + 1}u; b${n} = lessThan(iLane, iUniform + ${n});`,
  );
  return [
    DECLARATIONS,
    template.globals,
    ...globals,
    `void work() { ${template.start}`,
    ...starts,
    "ivec4 small[4] = ivec4[](iLane, iUniform, ivec4(3), iLane.wzyx);",
    "int large[32]; for (int n = 0; n < 32; n++) large[n] = n + iLane.y;",
    ...Array.from({ length: 1 + c.nextInt(8) }, () => genStatement(0, [])),
    `} void main() { ${template.before} work();`,
    "fResult = vec4(0); iResult = ivec4(0); uResult = uvec4(0); bResult = uvec4(0);",
    ...mapVariables(
      (n) =>
        `fResult += f${n};\niResult = iResult * 3 + i${n};\nuResult ^= u${n};\nbResult = bResult * 2u + uvec4(b${n});`,
    ),
    `${template.after} }\n`,
  ].join("\n");
}
