/** Random GLSL expressions of every scalar and vector type, over the names that random-shader.ts declares. */
import type { Choices } from "./choices.ts";

export const BASES = ["float", "int", "uint", "bool"] as const;
export type Base = (typeof BASES)[number];
export type ShaderStage = "fragment" | "vertex" | "compute";

/** Optional features. Each shader enables only a few, so that those interact often. */
export const FEATURES = [
  "math",
  "bits",
  "division",
  "textures",
  "arrays",
  "blocks",
  "derivatives",
  "memory",
  "lanes",
] as const;
export type Feature = (typeof FEATURES)[number];

const LITERALS: Readonly<Record<Base, readonly string[]>> = {
  float: ["1.0", "0.0", "0.5", "2.0", "-1.0", "4.0", "0.25", "3.0", "-0.5", "0.75", "255.0", "1.5", "-7.0", "0.3"],
  int: [
    "1",
    "0",
    "2",
    "-1",
    "3",
    "7",
    "-16",
    "31",
    "65",
    "255",
    "-32768",
    "65535",
    "70000",
    "0x7fffffff",
    "0x80000000",
  ],
  uint: ["1u", "0u", "2u", "3u", "8u", "24u", "255u", "0xffffu", "0x10000u", "0xffffffu", "0x80000000u", "0xffffffffu"],
  bool: ["true", "false"],
};
const COMPARISONS = { "<": "lessThan", ">=": "greaterThanEqual", ">": "greaterThan", "==": "equal", "!=": "notEqual" };

export function getTypeName(base: Base, size: number): string {
  return size === 1 ? base : `${base === "float" ? "" : base[0]}vec${size}`;
}

type Option = () => string;

export class Expressions {
  /** The integers in scope, such as loop counters. */
  readonly counters: string[] = [];
  private readonly c: Choices;
  private readonly stage: ShaderStage;
  private readonly features: ReadonlySet<Feature>;
  /** The number of four-component variables of each base type: f0, i0, u0, b0 and so on. */
  private readonly variableCount: number;

  constructor(c: Choices, stage: ShaderStage, features: ReadonlySet<Feature>, variableCount: number) {
    this.c = c;
    this.stage = stage;
    this.features = features;
    this.variableCount = variableCount;
  }

  generate(base: Base, size: number, depth: number): string {
    const { c } = this;
    if (depth <= 0 || c.nextInt(6) === 0) return this.generateLeaf(base, size);
    const operand = (): string => this.generate(base, size, depth - 1);
    const part = c.nextInt(size);
    const options =
      base === "bool" ? this.getBoolOptions(size, depth - 1) : this.getNumberOptions(base, size, depth - 1);
    return c.run(
      ...options,
      ...options,
      () => `(${this.generate("bool", 1, depth - 1)} ? ${operand()} : ${operand()})`,
      () => `${this.generate(base, 4, depth - 1)}.${this.pickSwizzle(size)}`,
      () => `${getTypeName(base, size)}(${this.generate(base, 4, depth - 1)}[${this.pickIndex(4)}])`,
      () =>
        `${getTypeName(base, size)}(${this.generate(c.pick(base === "uint" ? ["int", "bool"] : BASES), size, depth - 1)})`,
      () =>
        part === 0
          ? operand()
          : `${getTypeName(base, size)}(${this.generate(base, part, depth - 1)}, ${this.generate(base, size - part, depth - 1)})`,
    );
  }

  pickVariable(base: Base): string {
    return `${base[0]}${this.c.nextInt(this.variableCount)}`;
  }

  /** An index below `length`, which must be a power of two. */
  pickIndex(length: number): string {
    return this.c.oneIn(4) ? `${this.c.nextInt(length)}` : `${this.generateLeaf("int", 1, false)} & ${length - 1}`;
  }

  ifEnabled(feature: Feature, ...options: Option[]): Option[] {
    return this.features.has(feature) ? options : [];
  }

  private pickSwizzle(size: number): string {
    return Array.from({ length: size }, () => this.c.pick([..."xyzw"])).join("");
  }

  private generateLeaf(base: Base, size: number, mayIndex = true): string {
    const { c } = this;
    const type = getTypeName(base, size);
    const vectors = [
      () => this.pickVariable(base),
      () => this.pickVariable(base),
      () => `${base[0]}Uniform`,
      () => (base === "bool" ? this.pickVariable(base) : `${base[0]}Lane`),
      ...(mayIndex ? this.getLoadOptions(base) : []),
    ];
    return c.run(
      ...vectors.map((vector) => () => `${vector()}.${c.oneIn(2) ? this.pickSwizzle(size) : "xyzw".slice(0, size)}`),
      () => `${type}(${c.pick(LITERALS[base])})`,
      () => `${type}(${Array.from({ length: size }, () => c.pick(LITERALS[base]))})`,
      () => `${type}(${this.counters.length > 0 ? c.pick(this.counters) : "1"})`,
    );
  }

  /** Four-component loads from memory. */
  private getLoadOptions(base: Base): Option[] {
    const type = getTypeName(base, 4);
    if (base === "bool") return this.ifEnabled("blocks", () => `block.flags[${this.pickIndex(2)}]`);
    const arrays = [() => `${type}(small[${this.pickIndex(4)}])`, () => `${type}(large[${this.pickIndex(32)}])`];
    const options = {
      float: [
        ...this.ifEnabled(
          "arrays",
          () => `palette[${this.pickIndex(8)}]`,
          () => `spread[${this.pickIndex(2)}]`,
          () => `basis[${this.pickIndex(4)}]`,
        ),
        ...this.ifEnabled(
          "blocks",
          () => `block.rows[${this.pickIndex(2)}][${this.pickIndex(4)}]`,
          () => `block.items[${this.pickIndex(64)}].tint.xyzx`,
        ),
      ],
      int: this.ifEnabled(
        "blocks",
        () => `ivec4(block.items[${this.pickIndex(64)}].count)`,
        () => `pair[iUniform.x & 1].cells[${this.pickIndex(4)}]`,
      ),
      uint: [
        ...this.ifEnabled("arrays", () => `uvec4(table[${this.pickIndex(16)}])`),
        ...this.ifEnabled(
          "memory",
          () => `source[${this.pickIndex(8)}]`,
          () => "owned[self]",
        ),
      ],
    };
    const nonUniform = [
      () => `${type}(pair[nonuniformEXT(${this.pickIndex(2)})].cells[1])`,
      () => `${type}(textureLod(several[nonuniformEXT(${this.pickIndex(2)})], fLane.xy, 0.0))`,
    ];
    return [...options[base], ...this.ifEnabled("arrays", ...arrays), ...this.ifEnabled("lanes", ...nonUniform)];
  }

  private getBoolOptions(size: number, depth: number): Option[] {
    const { c } = this;
    const operand = (): string => this.generate("bool", size, depth);
    const compare = (): string => {
      const base = c.pick(["float", "int", "uint"] as const);
      const [operator, name] = c.pick(Object.entries(COMPARISONS));
      const [a, b] = [
        this.generate(base, size, depth),
        c.oneIn(3) ? `${getTypeName(base, size)}(0)` : this.generate(base, size, depth - 1),
      ];
      return size === 1 ? `(${a} ${operator} ${b})` : `${name}(${a}, ${b})`;
    };
    if (size > 1) return [compare, compare, () => `not(${operand()})`, () => `equal(${operand()}, ${operand()})`];
    const [base, width] = [c.pick(BASES), 2 + c.nextInt(3)];
    return [
      compare,
      compare,
      () => `((${this.generate("int", 1, depth)} & ${1 << c.nextInt(4)}) ${c.pick(["!=", "=="])} 0)`,
      () => `(!${operand()})`,
      () => `(${operand()} ${c.pick(["&&", "||", "^^", "=="])} ${operand()})`,
      () => `${c.pick(["any", "all"])}(${this.generate("bool", width, depth)})`,
      () => `(${this.generate(base, width, depth)} ${c.pick(["==", "!="])} ${this.generate(base, width, depth)})`,
    ];
  }

  private getNumberOptions(base: Exclude<Base, "bool">, size: number, depth: number): Option[] {
    const { c } = this;
    const operand = (): string => this.generate(base, size, depth);
    const orScalar = (): string => this.generate(base, c.oneIn(3) ? 1 : size, depth);
    return [
      () => `(${operand()} ${c.pick([..."+-*"])} ${orScalar()})`,
      () => `(${operand()} * ${orScalar()} ${c.pick([..."+-"])} ${operand()})`,
      () => `(-${operand()})`,
      () => `${c.pick(["min", "max"])}(${operand()}, ${orScalar()})`,
      () => `clamp(${operand()}, ${base}(${c.nextInt(2)}), ${base}(${c.pick([1, 1, 9])}))`,
      () => `mix(${operand()}, ${operand()}, ${this.generate("bool", size, depth)})`,
      ...(base === "uint" ? [] : [() => `${c.pick(["abs", "abs", "sign"])}(${operand()})`]),
      ...(base === "float" ? this.getFloatOptions(size, depth) : this.getIntOptions(base, size, depth)),
      ...this.ifEnabled(
        "textures",
        () => `${getTypeName(base, 4)}(${this.generateLookup(base, depth)}).${this.pickSwizzle(size)}`,
      ),
    ];
  }

  private getFloatOptions(size: number, depth: number): Option[] {
    const { c } = this;
    const operand = (): string => this.generate("float", size, depth);
    const [type, width] = [getTypeName("float", size), 2 + c.nextInt(3)];
    const derivatives = ["dFdxFine", "dFdyFine", "dFdxCoarse", "dFdyCoarse", "fwidthFine", "dFdx", "dFdy"];
    return [
      () => `${c.pick(["floor", "ceil", "trunc", "roundEven", "fract"])}(${operand()})`,
      () => `${type}(dot(${this.generate("float", width, depth)}, ${this.generate("float", width, depth)}))`,
      () => `step(${operand()}, ${operand()})`,
      () => `mix(${operand()}, ${operand()}, ${operand()})`,
      ...this.ifEnabled(
        "math",
        () => `${c.pick(["sqrt", "inversesqrt", "log2"])}(abs(${operand()}) + 0.5)`,
        () => `${c.pick(["sin", "cos", "exp2"])}(${operand()})`,
        () => `pow(abs(${operand()}), ${this.generateLeaf("float", size)})`,
        () => `(${operand()} / ${operand()})`,
        () => `ldexp(${operand()}, ${this.generate("int", size, depth)} & 7)`,
        () => `(basis * ${this.generate("float", 4, depth)}).${this.pickSwizzle(size)}`,
      ),
      ...this.ifEnabled(
        "bits",
        () =>
          `${c.pick(["unpackUnorm4x8", "unpackSnorm4x8", "unpackSnorm2x16"])}(${this.generate("uint", 1, depth)}).${"xyyx".slice(0, size)}`,
      ),
      ...(this.stage === "fragment"
        ? this.ifEnabled(
            "derivatives",
            () => `${c.pick(derivatives)}(${operand()})`,
            () =>
              `interpolateAtOffset(spread[${this.pickIndex(2)}], vec2(${this.pickIndex(2)}, -1) / 4.0).${this.pickSwizzle(size)}`,
          )
        : []),
    ];
  }

  private getIntOptions(base: "int" | "uint", size: number, depth: number): Option[] {
    const { c } = this;
    const type = getTypeName(base, size);
    const operand = (): string => this.generate(base, size, depth);
    const field = (): string =>
      c.run(
        () => `${c.nextInt(17)}, ${c.nextInt(17)}`,
        () => `${this.pickIndex(16)}, ${this.pickIndex(16)}`,
        () => "0, 32",
      );
    return [
      () => `(${operand()} ${c.pick([..."&|^"])} ${operand()})`,
      () => `(~${operand()})`,
      () => `(${operand()} ${c.pick(["<<", ">>"])} (${c.oneIn(2) ? this.pickIndex(32) : c.pick([1, 8, 16, 24, 31])}))`,
      ...this.ifEnabled(
        "division",
        () => `(${operand()} / (${operand()} | ${base}(1)))`,
        () => `(${operand()} ${c.pick([..."/%"])} ${base}(${c.pick([3, 7, 8, 10, 641, -5])}))`,
        () => `(${operand()} % (${operand()} | ${base}(1)))`,
      ),
      ...this.ifEnabled(
        "bits",
        () => `${type}(${c.pick(["bitCount", "findLSB", "findMSB", "bitfieldReverse"])}(${operand()}))`,
        () => `bitfieldExtract(${operand()}, ${field()})`,
        () => `bitfieldInsert(${operand()}, ${operand()}, ${field()})`,
        () => `${type}(high(${this.generate(base, 4, depth)}, ${this.generate(base, 4, depth)}))`,
        () => `${type}(carry(${this.generate("uint", 4, depth)}, ${this.generate("uint", 4, depth)}))`,
        () => `${type}(floatBitsToInt(${this.generateLeaf("float", size)}))`,
      ),
    ];
  }

  private generateLookup(base: Base, depth: number): string {
    const { c } = this;
    const coord = (size: number): string => this.generate("float", size, Math.min(depth, 1));
    const texel = (size: number): string => `${this.generate("int", size, Math.min(depth, 1))} & 1`;
    const offset = `ivec2(${c.nextInt(16) - 8}, ${c.nextInt(16) - 8})`;
    if (base !== "float") {
      return c.run(
        () => `texelFetch(integers, ${texel(2)}, 0)`,
        () => `textureSize(flat2, ${this.pickIndex(2)}).xyxy`,
        () => `textureSize(${c.pick(["layers", "volume"])}, 0).xyzz`,
        () => "textureQueryLevels(cube)",
      );
    }
    const [sampler, size] = c.pick([
      ["flat2", 2],
      ["layers", 3],
      ["volume", 3],
      ["cube", 3],
      ["line", 1],
      ["several[iUniform.y & 1]", 2],
    ] as const);
    const implicit = [
      () => `texture(${sampler}, ${coord(size)}, ${coord(1)})`,
      () => `textureOffset(flat2, ${coord(2)}, ${offset}, ${coord(1)})`,
      () => `texture(shadow, ${coord(3)}, ${coord(1)})`,
    ];
    return c.run(
      () => `texture(${sampler}, ${coord(size)})`,
      () => `textureLod(${sampler}, ${coord(size)}, ${coord(1)})`,
      () => `textureGrad(${sampler}, ${coord(size)}, ${[0, 1].map(() => coord(sampler === "layers" ? 2 : size))})`,
      () => `textureProjLodOffset(flat2, ${coord(3)}, ${coord(1)}, ${offset})`,
      () => `texelFetch(${c.pick(["layers", "volume"])}, ${texel(3)}, ${this.pickIndex(2)})`,
      () => `texelFetchOffset(flat2, ${texel(2)}, 0, ivec2(1, 0))`,
      () => `textureGather(flat2, ${coord(2)}, ${c.nextInt(4)})`,
      () => `textureGatherOffset(flat2, ${coord(2)}, ${c.oneIn(2) ? offset : texel(2)})`,
      () => `textureGather(shadow, ${coord(2)}, ${coord(1)})`,
      () => `textureLod(shadow, ${coord(3)}, ${coord(1)})`,
      ...(this.stage === "fragment" ? implicit : []),
    );
  }
}
