import { assertDefined } from "../../../ir/errors.ts";
import type { Stage } from "../../../ir/shader.ts";
import { type BaseType, getVectorType, type Type } from "../../../ir/types.ts";
import type { Direction, Expression, Parameter, Signature } from "../check/tree.ts";
import type { Unit } from "../check/unit.ts";
import { type Availability, parseAvailability, since } from "../language.ts";
import type { Position } from "../syntax/source-map.ts";
import { findBuiltInType } from "../type-names.ts";
import type { Expander } from "../value.ts";

/** A constraint on an argument in addition to its type. */
export type Restriction = "constant" | "component" | "gatherOffset" | "input" | "memory" | "readable" | "writable";

export interface BuiltInParameter extends Parameter {
  readonly restriction?: Restriction;
}

/** The availability and behavior of a built-in function. */
export interface Traits {
  /** In the syntax of `parseAvailability`. Defaults to all versions. */
  readonly since?: string;
  readonly stages?: readonly Stage[];
  /** Whether the result depends on more than the arguments, so that a call is never a constant expression. */
  readonly runTime?: boolean;
  /** Additional operands, passed to the expander after the arguments. */
  readonly implicitOperands?: (unit: Unit, pos: Position) => Expression[];
}

/** One signature of a built-in function. */
export interface Overload extends Signature {
  readonly parameters: readonly BuiltInParameter[];
  readonly expander: Expander;
  readonly availability: Availability;
  readonly stages: readonly Stage[] | undefined;
  readonly foldable: boolean;
  readonly restricted: boolean;
  readonly isInputOnly: boolean;
  readonly implicitOperands: Traits["implicitOperands"];
}

/**
 * Signatures that share an expansion, such as `"F (F, F, float)"`. F, I, U and B stand for a scalar or vector of
 * float, int, uint and bool, all of one size; `vecN`, `ivecN`, `uvecN` and `bvecN` for vectors only. A parameter
 * may start with `out`, or with a restriction.
 */
export type Row = readonly [signatures: string, expander: Expander, traits?: Traits];

/** Rows by function name. A function's rows are parsed when a shader first calls it. */
export type Table = Readonly<Record<string, readonly Row[]>>;

export const FRAGMENT: readonly Stage[] = ["fragment"];

export function overload(
  returnType: Type,
  parameters: BuiltInParameter[],
  expander: Expander,
  traits: Traits = {},
): Overload {
  return {
    returnType,
    parameters,
    expander,
    availability: parseAvailability(traits.since ?? since.always),
    stages: traits.stages,
    foldable: !traits.runTime,
    restricted: parameters.some((parameter) => parameter.restriction !== undefined),
    isInputOnly: parameters.every((parameter) => parameter.direction === "in"),
    implicitOperands: traits.implicitOperands,
  };
}

/** The traits of a function whose calls are never constant expressions. */
export function runTime(since: string, stages?: readonly Stage[]): Traits {
  return { since, stages, runTime: true };
}

export function input(type: Type, restriction?: Restriction): BuiltInParameter {
  return { type, direction: "in", restriction };
}

/** Expands the generic signatures of one function into distinct overloads. */
export function parseOverloads(rows: readonly Row[]): Overload[] {
  const overloads = new Map<string, Overload>();
  for (const [signatures, expander, traits] of rows) {
    for (const signature of signatures.split("; ")) {
      for (const size of listVectorSizes(signature)) {
        const [result, ...parameterTexts] = signature.split(/ \(|, |\)/).filter((part) => part !== "");
        const parameters = parameterTexts.map((text) => parseParameter(text, size));
        const key = `${parameters.map(({ type }) => type.name)} ${traits?.since} ${traits?.stages}`;
        if (!overloads.has(key)) overloads.set(key, overload(parseType(result, size), parameters, expander, traits));
      }
    }
  }
  return [...overloads.values()];
}

const GENERIC_BASES: Record<string, BaseType | undefined> = { F: "float", I: "int", U: "uint", B: "bool" };

function listVectorSizes(signature: string): number[] {
  if (signature.includes("vecN")) return [2, 3, 4];
  return /\b[FIUB]\b/.test(signature) ? [1, 2, 3, 4] : [1];
}

function parseType(name: string, size: number): Type {
  const base = GENERIC_BASES[name];
  if (base) return getVectorType(base, size);
  return assertDefined(findBuiltInType(name.replace("vecN", `vec${size}`)), `a type, not ${name}`);
}

function parseParameter(text: string, size: number): BuiltInParameter {
  const words = text.split(" ");
  const type = parseType(words[words.length - 1], size);
  if (words.length === 1) return input(type);
  if (words[0] === "out") return { type, direction: "out", restriction: undefined };
  const restriction = words[0] as Restriction;
  const direction: Direction = restriction === "memory" || restriction === "input" ? "reference" : "in";
  return { type, direction, restriction };
}
