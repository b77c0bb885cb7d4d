import type { Block } from "../../ir/control-flow.ts";
import { linkInstr } from "../../ir/edit.ts";
import type { Def, Instr, PhiInstr } from "../../ir/instr.ts";
import type { FunctionImpl, Param, Shader } from "../../ir/shader.ts";
import { Src } from "../../ir/src.ts";
import { type BitSize, isValidComponentCount } from "../../ir/types.ts";
import type { Variable } from "../../ir/variable.ts";
import type { Scanner } from "./scanner.ts";
import type { TypeTable } from "./types.ts";

export const VALUE_NAME = /%\w+/y;
/** A constant's value, which the printer repeats after each use. */
export const INLINE_CONSTANT = /\((?:[-\d]|true|false|nan|inf)[^()]*\)/y;
const SHAPE = /(1|8|16|32|64)(?:x(\d+))?\b/y;

/** The parser state that all functions of a shader share. */
export interface ShaderScope {
  readonly shader: Shader;
  readonly types: TypeTable;
  readonly variables: Map<string, Variable>;
  readonly functions: Map<string, FunctionImpl>;
  readonly isMesaDump: boolean;
  /** Whether the text is a driver's dump, in which an unknown op is kept rather than reported as an error. */
  readonly isLenient: boolean;
}

/** A phi source, resolved at the end of the function because it may refer to a later block or value. */
export interface PendingSource {
  readonly phi: PhiInstr;
  readonly block: string;
  readonly value: string;
  readonly line: Scanner;
  readonly position: number;
}

/** The symbol tables of one function, and the current block. */
export class FunctionScope {
  readonly values = new Map<string, Def>();
  readonly blocks = new Map<string, Block>();
  readonly locals = new Map<string, Variable>();
  readonly pendingSources: PendingSource[] = [];
  /** The scalar constants in scope, innermost CF list last. Mesa prints a constant array index as a literal. */
  readonly constants: Map<string, Def>[] = [new Map()];
  block: Block;
  readonly outer: ShaderScope;
  readonly impl: FunctionImpl;

  constructor(outer: ShaderScope, impl: FunctionImpl) {
    this.outer = outer;
    this.impl = impl;
    this.block = impl.body.first;
  }

  /** Reads a use of a value. */
  readValue(line: Scanner): Def {
    const name = line.expectMatch(VALUE_NAME, "a value, such as %1")[0];
    const def = this.values.get(name) ?? line.fail(`${name} is not defined before this line`);
    if (def.kind === "const") line.match(INLINE_CONSTANT);
    return def;
  }

  append<Kind extends Instr>(instr: Kind, line: Scanner, sources: readonly Def[] = []): Kind {
    if (sources.length > 0) instr.srcs = sources.map((def) => new Src(instr, def));
    instr.origin = line.line;
    linkInstr(this.block, this.block.last, instr);
    return instr;
  }
}

/** Reads a shape such as `32x4`, if there is one. */
export function readShape(line: Scanner): Param | null {
  const match = line.match(SHAPE);
  if (match === null) return null;
  const numComponents = Number(match[2] ?? 1);
  if (!isValidComponentCount(numComponents)) line.fail(`invalid component count ${numComponents}: expected 1 to 16`);
  return { numComponents, bitSize: Number(match[1]) as BitSize };
}
