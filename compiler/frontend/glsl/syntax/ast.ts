/** The abstract syntax tree, before name resolution and type checking. */
import type { Atom } from "./atoms.ts";
import type { Position } from "./source-map.ts";

interface Node<Kind extends string> {
  readonly kind: Kind;
  readonly pos: Position;
}

export type Expression =
  | (Node<"name"> & { readonly name: Atom })
  | (Node<"literal"> & { readonly token: Atom })
  | (Node<"unary"> & { readonly operator: Atom; readonly operand: Expression })
  | (Node<"step"> & { readonly operator: Atom; readonly operand: Expression; readonly postfix: boolean })
  | (Node<"binary" | "assign"> & { readonly operator: Atom; readonly left: Expression; readonly right: Expression })
  | Conditional
  | (Node<"sequence"> & { readonly items: Expression[] })
  | (Node<"index"> & { readonly base: Expression; readonly index: Expression })
  | (Node<"field"> & { readonly base: Expression; readonly name: Atom })
  | (Node<"length"> & { readonly base: Expression })
  | Call;

export interface Conditional extends Node<"conditional"> {
  readonly condition: Expression;
  readonly ifTrue: Expression;
  readonly ifFalse: Expression;
}

/** A function call or a constructor. */
export interface Call extends Node<"call"> {
  readonly callee: Atom;
  /** Whether the callee is the keyword of a built-in type. */
  readonly isKeyword: boolean;
  readonly dimensions: Dimensions;
  readonly args: Expression[];
}

export type Initializer = Expression | (Node<"list"> & { readonly items: Initializer[] });

/** Array sizes, outermost first; undefined for `[]`. */
export type Dimensions = readonly (Expression | undefined)[];

/** A qualifier's keyword, or `layout` with its list. */
export interface Qualifier {
  readonly pos: Position;
  readonly word: Atom;
  readonly layout: LayoutItem[] | undefined;
}

export interface LayoutItem {
  readonly pos: Position;
  readonly name: string;
  readonly value: Expression | undefined;
}

export interface TypeSpecifier {
  readonly pos: Position;
  /** Absent for a struct without a name. */
  readonly name: Atom | undefined;
  readonly isKeyword: boolean;
  /** Present where a struct is defined. */
  readonly members: Variables[] | undefined;
  readonly dimensions: Dimensions;
}

export interface Declarator {
  readonly pos: Position;
  readonly name: Atom;
  readonly dimensions: Dimensions;
  readonly initializer: Initializer | undefined;
}

/** `const float a = 1.0, b[2];`, or members of a struct or block. */
export interface Variables extends Node<"variables"> {
  readonly qualifiers: readonly Qualifier[];
  readonly type: TypeSpecifier;
  readonly declarators: Declarator[];
}

export interface InterfaceBlock extends Node<"interface"> {
  readonly qualifiers: readonly Qualifier[];
  readonly name: Atom;
  readonly members: Variables[];
  readonly instance: Declarator | undefined;
}

/** Qualifiers without a type: `invariant gl_Position;` or `layout(triangles) in;`. */
export interface Requalification extends Node<"qualifiers"> {
  readonly qualifiers: readonly Qualifier[];
  readonly names: Declarator[];
}

export interface DefaultPrecision extends Node<"precision"> {
  readonly precision: Atom;
  readonly type: TypeSpecifier;
}

export interface Parameter {
  readonly pos: Position;
  readonly qualifiers: readonly Qualifier[];
  readonly type: TypeSpecifier;
  readonly name: Atom | undefined;
  readonly dimensions: Dimensions;
}

export interface Prototype extends Node<"prototype"> {
  readonly qualifiers: readonly Qualifier[];
  readonly returnType: TypeSpecifier;
  readonly name: Atom;
  readonly parameters: Parameter[];
}

export type Declaration = Variables | InterfaceBlock | Requalification | DefaultPrecision | Prototype;

export interface FunctionDefinition extends Node<"function"> {
  readonly prototype: Prototype;
  readonly body: Statement[];
}

export interface Loop extends Node<"loop"> {
  readonly init: Statement | undefined;
  readonly condition: Expression | Variables | undefined;
  readonly step: Expression | undefined;
  readonly body: Statement;
  readonly isDoWhile: boolean;
}

export interface Switch extends Node<"switch"> {
  readonly selector: Expression;
  readonly body: Statement[];
}

export interface If extends Node<"if"> {
  readonly condition: Expression;
  readonly ifTrue: Statement;
  readonly ifFalse: Statement | undefined;
}

export interface Jump extends Node<"jump"> {
  readonly keyword: Atom;
  readonly value: Expression | undefined;
}

export type Statement =
  | Declaration
  | (Node<"expression"> & { readonly expression: Expression })
  | (Node<"block"> & { readonly body: Statement[] })
  | If
  | Loop
  | Switch
  | (Node<"case"> & { readonly label: Expression | undefined })
  | Jump;

export type TopLevel = Declaration | FunctionDefinition;
