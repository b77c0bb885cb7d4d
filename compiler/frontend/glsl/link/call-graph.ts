import type { FunctionSymbol } from "../check/tree.ts";
import type { Unit } from "../check/unit.ts";
import { glslLimits } from "../limits.ts";
import type { Position, SourceMap } from "../syntax/source-map.ts";
import { mapArray } from "../value.ts";

interface Call {
  readonly callee: FunctionSymbol;
  readonly sources: SourceMap;
  readonly pos: Position;
}

/** The call graph of the sources of one stage. */
export class CallGraph {
  readonly main: FunctionSymbol | undefined;
  private readonly definitions = new Map<string, FunctionSymbol>();
  /** For each function visited, the length of its longest chain of calls; 0 while it is being visited. */
  private readonly heights = new Map<FunctionSymbol, number>();
  private readonly order: FunctionSymbol[] = [];
  private readonly units: readonly Unit[];

  constructor(units: readonly Unit[]) {
    this.units = units;
    for (const unit of units) {
      for (const symbol of unit.definitions) {
        const key = formatSignature(symbol);
        if (this.definitions.has(key)) unit.fail(symbol.pos, `${key} is defined in two sources of this stage`);
        this.definitions.set(key, symbol);
      }
    }
    this.main = this.definitions.get("main()");
  }

  /** Returns the declaration of `callee` that has a body, or else `callee`. */
  getDefinition(callee: FunctionSymbol): FunctionSymbol {
    return callee.definition === undefined ? (this.definitions.get(formatSignature(callee)) ?? callee) : callee;
  }

  /** Returns the functions reachable from `main` (all, without `main`) in postorder. Any recursion is an error. */
  buildOrder(): FunctionSymbol[] {
    const { main } = this;
    if (main !== undefined) this.visit(main, 0);
    const reachableCount = this.order.length;
    for (const symbol of this.definitions.values()) this.visit(symbol, 0);
    return main === undefined ? this.order : this.order.slice(0, reachableCount);
  }

  /** Fails if any of `callers` calls a function without a body. */
  requireDefinitions(callers: readonly FunctionSymbol[]): void {
    for (const caller of callers) {
      for (const { callee, sources, pos } of this.listCalls(caller)) {
        if (this.getDefinition(callee).definition === undefined)
          sources.fail(pos, `${formatSignature(callee)} is called, but never defined`);
      }
    }
  }

  private listCalls(symbol: FunctionSymbol): Call[] {
    const calls: Call[] = [];
    if (symbol.definition === undefined) return calls;
    for (const [callee, pos] of symbol.definition.calls) calls.push({ callee, sources: symbol.sources, pos });
    if (symbol !== this.main) return calls;
    for (const { initializerCalls, sources } of this.units) {
      for (const [callee, pos] of initializerCalls) calls.push({ callee, sources, pos });
    }
    return calls;
  }

  private visit(symbol: FunctionSymbol, depth: number): number {
    const cached = this.heights.get(symbol);
    if (cached !== undefined) return cached;
    this.heights.set(symbol, 0);
    let height = 1;
    for (const { callee, sources, pos } of this.listCalls(symbol)) {
      const definition = this.getDefinition(callee);
      if (definition.returnType !== callee.returnType || definition.qualifiers !== callee.qualifiers) {
        sources.fail(pos, `${formatSignature(callee)} is defined with another result or other qualifiers`);
      }
      const calleeHeight = depth < glslLimits.callDepth ? this.visit(definition, depth + 1) : Infinity;
      if (calleeHeight === 0) sources.fail(pos, `this call of '${callee.name}' is recursive, which GLSL forbids`);
      if (calleeHeight >= glslLimits.callDepth)
        sources.fail(pos, `calls are nested beyond the limit of ${glslLimits.callDepth}`);
      height = Math.max(height, calleeHeight + 1);
    }
    this.heights.set(symbol, height);
    this.order.push(symbol);
    return height;
  }
}

function formatSignature({ name, parameters }: FunctionSymbol): string {
  return `${name}(${mapArray(parameters, ({ type }) => type.name).join(", ")})`;
}
