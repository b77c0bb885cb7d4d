import type { LayoutRules } from "../../../ir/layout.ts";
import type { Stage } from "../../../ir/shader.ts";
import type { ShaderInfo } from "../../../ir/shader-info.ts";
import { getArrayType, getChildType, type Type } from "../../../ir/types.ts";
import type { Availability, Language } from "../language.ts";
import { glslLimits } from "../limits.ts";
import type { Atom } from "../syntax/atoms.ts";
import type { Position, SourceMap } from "../syntax/source-map.ts";
import { countScalars } from "../type-names.ts";
import type { FunctionSymbol, NameSymbol, Statement, VariableSymbol } from "./tree.ts";

interface Binding {
  readonly name: Atom;
  readonly symbol: NameSymbol;
  readonly depth: number;
  readonly shadowed: Binding | undefined;
}

/** The default layout of a block. */
export interface BlockDefaults {
  /** Undefined until a qualifier selects a packing. */
  rules: LayoutRules | undefined;
  rowMajor: boolean;
}

/** A compilation unit: the type checker's state for one source, which the linker then reads. */
export class Unit {
  /** The globals in declaration order, including the referenced built-in variables. */
  readonly globals: VariableSymbol[] = [];
  /** The initializers of globals, which run before `main`. */
  readonly initializers: Statement[] = [];
  /** The callees of `initializers`, each with the position of its first call. */
  readonly initializerCalls = new Map<FunctionSymbol, Position>();
  /** The map that records the calls of the code being checked. */
  calls = this.initializerCalls;
  /** The unsized arrays, which the linker sizes. */
  readonly unsized: VariableSymbol[] = [];
  readonly functions = new Map<Atom, FunctionSymbol[]>();
  /** The functions that have a body. */
  readonly definitions: FunctionSymbol[] = [];
  readonly builtIns = new Map<string, NameSymbol>();
  /** The stage properties set by layout declarations. */
  readonly info: Partial<ShaderInfo> = {};
  /** Each block's storage and name, as in "uniform Lights". */
  readonly blockNames = new Set<string>();
  /** The names of uniform and buffer blocks, which no other global may use. */
  readonly memoryBlockNames = new Set<Atom>();
  /** The qualifiers of the members of each uniform or buffer block, as `Access` bits. */
  readonly memberAccess = new Map<VariableSymbol, number[]>();
  readonly uniformDefaults: BlockDefaults = { rules: undefined, rowMajor: false };
  readonly bufferDefaults: BlockDefaults = { rules: undefined, rowMajor: false };
  /** The next free offset in each atomic counter buffer. */
  readonly counterOffsets = new Map<number, number>();

  /** The members of `out gl_PerVertex`, once that is redeclared. */
  perVertexOutputs: ReadonlySet<string> | undefined = undefined;
  /** Whether the source uses `precise` or `invariant`. */
  hasExactValues = false;
  /** The scope nesting depth; 0 at global scope. */
  depth = 0;
  /** For each type with a default precision, the depth of the outermost open scope that sets it. */
  readonly precisionDepths = new Map<Type, number>();
  private readonly bindings = new Map<Atom, Binding | undefined>();
  private readonly bindingStack: Binding[] = [];
  readonly stage: Stage;
  readonly language: Language;
  readonly sources: SourceMap;

  constructor(stage: Stage, language: Language, sources: SourceMap) {
    this.stage = stage;
    this.language = language;
    this.sources = sources;
  }

  fail(pos: Position, message: string): never {
    return this.sources.fail(pos, message);
  }

  /** Fails unless the dialect has `feature`. `description` names the feature in the error message. */
  require(feature: Availability, pos: Position, description: string): void {
    if (!this.language.has(feature)) this.fail(pos, `${description} ${this.language.explainMissing(feature)}`);
  }

  expectType(actual: Type, expected: Type, pos: Position, description: string): void {
    if (actual !== expected) this.fail(pos, `${description} must be ${expected.name}, not ${actual.name}`);
  }

  lookUp(name: Atom): NameSymbol | undefined {
    return this.bindings.get(name)?.symbol;
  }

  lookUpInScope(name: Atom): NameSymbol | undefined {
    const binding = this.bindings.get(name);
    return binding?.depth === this.depth ? binding.symbol : undefined;
  }

  declare(name: Atom, symbol: NameSymbol, pos: Position): void {
    const shadowed = this.bindings.get(name);
    const conflictsWithFunction = this.depth === 0 && !this.hasFunctionNamespace && this.functions.has(name);
    if (shadowed?.depth === this.depth || conflictsWithFunction) this.fail(pos, `'${name.text}' is already declared`);
    this.checkName(name, pos);
    const binding = { name, symbol, depth: this.depth, shadowed };
    this.bindings.set(name, binding);
    this.bindingStack.push(binding);
  }

  checkSize(type: Type, pos: Position): Type {
    if (countScalars(type) <= glslLimits.typeSize) return type;
    return this.fail(pos, `${type.name} exceeds the limit of ${glslLimits.typeSize} scalars`);
  }

  /** Sets the length of an unsized array, which must cover the indices used so far. */
  setArrayLength(symbol: VariableSymbol, length: number, pos: Position): void {
    const { impliedLength, variable } = symbol;
    if (length < impliedLength) {
      this.fail(pos, `'${variable.name}' cannot have ${length} elements: index ${impliedLength - 1} is already used`);
    }
    symbol.type = this.checkSize(getArrayType(getChildType(symbol.type, 0), length), pos);
    variable.type = getArrayType(getChildType(variable.type, 0), length);
  }

  /** Sets a stage property. A repeated declaration must have the same value. */
  setInfo<Key extends keyof ShaderInfo>(key: Key, value: ShaderInfo[Key], pos: Position): void {
    const previous = this.info[key];
    if (previous !== undefined && String(previous) !== String(value)) {
      this.fail(pos, `this layout (${value}) contradicts an earlier one (${previous})`);
    }
    this.info[key] = value;
  }

  checkName(name: Atom, pos: Position): void {
    if (name.text.startsWith("gl_")) this.fail(pos, `'${name.text}' cannot be declared: the prefix gl_ is reserved`);
    if (this.depth === 0 && this.memoryBlockNames.has(name)) this.fail(pos, `'${name.text}' is already a block's name`);
  }

  /** In GLSL 1.10 a variable does not hide a function. */
  get hasFunctionNamespace(): boolean {
    return this.language.version === 110;
  }

  openScope(): void {
    this.depth++;
  }

  closeScope(): void {
    const { bindingStack: declared } = this;
    for (let top = declared.at(-1); top?.depth === this.depth; top = declared.at(-1)) {
      this.bindings.set(top.name, top.shadowed);
      declared.pop();
    }
    if (this.language.es) {
      for (const [type, depth] of this.precisionDepths) if (depth === this.depth) this.precisionDepths.delete(type);
    }
    this.depth--;
  }
}
