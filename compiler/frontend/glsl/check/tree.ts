/** A shader after type checking: names are symbols, conversions are explicit and constants are folded. */
import type { Type } from "../../../ir/types.ts";
import type { Constant, Variable } from "../../../ir/variable.ts";
import type { Position, SourceMap } from "../syntax/source-map.ts";
import type { Expander } from "../value.ts";

export class VariableSymbol {
  readonly kind = "variable";
  /** For a read-only variable, its description in error messages, such as "a uniform". */
  readOnly: string | undefined = undefined;
  /** The value of a `const`. */
  constant: Constant | undefined = undefined;
  /** Emits the load of a built-in input that is a system value in the IR. */
  systemValue: Expander | undefined = undefined;
  isBuiltIn = false;
  precise = false;
  /** Whether the source references the variable, and whether it assigns to it, even in unreachable code. */
  used = false;
  written = false;
  /** For an array declared without a size: one more than the highest index seen. */
  impliedLength = 0;
  /** For an unsized built-in array: its maximum length, which a dynamic index implies. */
  maxLength = 0;
  /** Whether the outermost array has one element per vertex. */
  perVertex = false;
  /** The explicit location of a uniform. Only the API uses it, so the IR does not store it. */
  uniformLocation = -1;
  /** The IR variable. After linking, matching symbols of several sources share one variable. */
  variable: Variable;
  /** The type in expressions, without explicit layout. */
  type: Type;
  readonly pos: Position;

  constructor(variable: Variable, type: Type, pos: Position) {
    this.variable = variable;
    this.type = type;
    this.pos = pos;
  }
}

/** A member of a uniform or buffer block that has no instance name. */
export interface MemberSymbol {
  readonly kind: "member";
  readonly block: VariableSymbol;
  readonly field: number;
}

/** The instance name of an I/O block. Each member is a variable, wrapped in the block's array dimensions. */
export interface InterfaceSymbol {
  readonly kind: "interface";
  readonly members: Map<string, VariableSymbol>;
  readonly arrayDepth: number;
}

export interface StructSymbol {
  readonly kind: "struct";
  readonly type: Type;
}

export type NameSymbol = VariableSymbol | MemberSymbol | InterfaceSymbol | StructSymbol;

/** "reference" is for built-in functions that operate on the variable itself, such as atomics. */
export type Direction = "in" | "out" | "inout" | "reference";

export interface Parameter {
  readonly type: Type;
  readonly direction: Direction;
  /** An image's memory qualifiers, as `Access` bits. */
  readonly access?: number;
}

export interface Signature {
  readonly returnType: Type;
  readonly parameters: readonly Parameter[];
}

export interface FunctionSymbol extends Signature {
  readonly kind: "function";
  readonly name: string;
  readonly pos: Position;
  readonly sources: SourceMap;
  /** The return and parameter qualifiers as text, which must match in every declaration. */
  readonly qualifiers: string;
  definition: FunctionBody | undefined;
}

export interface FunctionBody {
  readonly parameters: readonly VariableSymbol[];
  readonly statements: Statement[];
  /** Each callee, with the position of its first call. */
  readonly calls: Map<FunctionSymbol, Position>;
}

interface Typed<Kind extends string> {
  readonly kind: Kind;
  readonly type: Type;
}

export interface ConstantExpression extends Typed<"constant"> {
  readonly value: Constant;
}

export interface VariableExpression extends Typed<"variable"> {
  readonly symbol: VariableSymbol;
}

/** An element of an array, a column of a matrix or a component of a vector. */
export interface IndexExpression extends Typed<"index"> {
  readonly base: Expression;
  readonly index: Expression;
}

/** An operator, constructor or built-in function that only reads its operands. */
export interface Operation extends Typed<"operation"> {
  readonly expander: Expander;
  readonly operands: readonly Expression[];
  /** Whether the operation is cheap and free of side effects, so that it can be evaluated unconditionally. */
  readonly speculatable: boolean;
}

export interface Argument extends Parameter {
  readonly value: Expression;
  /** Converts an `out` parameter's value to the type of `value`. */
  readonly convertBack: Expander | undefined;
}

export interface CallExpression extends Typed<"call"> {
  readonly callee: FunctionSymbol | Expander;
  readonly args: readonly Argument[];
}

export interface Assignment extends Typed<"assign"> {
  readonly target: Expression;
  readonly value: Expression;
  /** For a compound assignment such as `+=`: computes the new value from the old value and `value`. */
  readonly combine: Expander | undefined;
  readonly isPostfix: boolean;
}

export interface Selection extends Typed<"select"> {
  readonly condition: Expression;
  readonly ifTrue: Expression;
  readonly ifFalse: Expression;
}

/** A short-circuit `&&` or `||`, or `==` on arrays or structs. */
export interface BinaryExpression extends Typed<"and" | "or" | "equal"> {
  readonly left: Expression;
  readonly right: Expression;
}

export type Expression =
  | ConstantExpression
  | VariableExpression
  | IndexExpression
  | (Typed<"field"> & { readonly base: Expression; readonly field: number })
  | (Typed<"swizzle"> & { readonly base: Expression; readonly order: readonly number[] })
  | Operation
  | CallExpression
  | Assignment
  | Selection
  | BinaryExpression
  /** The constructor of an array or a struct. */
  | (Typed<"aggregate"> & { readonly items: readonly Expression[] })
  | (Typed<"sequence"> & { readonly items: readonly Expression[] });

interface Located<Kind extends string> {
  readonly kind: Kind;
  readonly pos: Position;
}

export interface LoopStatement extends Located<"loop"> {
  readonly condition: Expression | undefined;
  readonly step: Expression | undefined;
  readonly body: Statement[];
  readonly isDoWhile: boolean;
}

/** Consecutive case labels and the statements that follow them. */
export interface SwitchCase {
  readonly pos: Position;
  readonly labels: number[];
  isDefault: boolean;
  readonly body: Statement[];
}

export interface SwitchStatement extends Located<"switch"> {
  readonly selector: Expression;
  readonly cases: SwitchCase[];
}

/** Compound statements are flattened into the enclosing list. */
export type Statement =
  | (Located<"evaluate"> & { readonly expression: Expression })
  | (Located<"initialize"> & { readonly target: VariableExpression; readonly value: Expression })
  | (Located<"if"> & { readonly condition: Expression; readonly ifTrue: Statement[]; readonly ifFalse: Statement[] })
  | LoopStatement
  | SwitchStatement
  | Located<"break" | "continue" | "discard" | "demote">
  | (Located<"return"> & { readonly value: Expression | undefined });
