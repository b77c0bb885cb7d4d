import { runInThisContext } from "node:vm";

type Evaluate = (source: string) => unknown;

/**
 * The variables that cells share, implemented as parameters of nested functions; a cell is evaluated in the innermost.
 * Access is as fast as for any closure variable, functions see later assignments, and a cell's own `process` or `Map`
 * shadows the global only for cells, not for the library.
 */
export class Scope {
  private readonly declared = new Set<string>();
  private evaluateInnermost: Evaluate;

  constructor(preloaded: Readonly<Record<string, unknown>>) {
    const createScope = runInThisContext(`"use strict"; ${formatScope(Object.keys(preloaded))}`);
    this.evaluateInnermost = createScope(...Object.values(preloaded));
  }

  evaluate(source: string): unknown {
    return this.evaluateInnermost(source);
  }

  /** Declares the new names. Each is initialized to the preloaded or global value that it shadows, if any. */
  declare(names: readonly string[]): void {
    const newNames = names.filter((name) => !this.declared.has(name));
    if (newNames.length === 0) return;
    const shadowed = newNames.map((name) => `typeof ${name} === "undefined" ? undefined : ${name}`);
    this.evaluateInnermost = this.evaluate(`(${formatScope(newNames)})(${shadowed.join(", ")})`) as Evaluate;
    for (const name of newNames) this.declared.add(name);
  }

  assign(name: string, value: unknown): void {
    this.declare([name]);
    (this.evaluate(`($value) => { ${name} = $value; }`) as (value: unknown) => void)(value);
  }
}

function formatScope(names: readonly string[]): string {
  return `(${names.join(", ")}) => ($source) => eval($source)`;
}
