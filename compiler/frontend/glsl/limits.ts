/** Input limits of the GLSL front end. Each is far above the needs of real shaders. */
export const glslLimits = {
  /** Characters in one shader, including its `#include` files. */
  sourceLength: 16 << 20,
  /** Tokens in one shader after preprocessing. */
  tokens: 1_000_000,
  /** Tokens that the macro expansions of one shader may read and write. */
  macroWork: 4_000_000,
  /** Nesting depth of macro calls in macro arguments, and of parentheses in an `#if`. */
  macroNesting: 200,
  includeDepth: 64,
  includes: 10_000,
  /** Nesting depth of statements (each `else if` adds a level), brackets and structs. */
  nesting: 256,
  /** Operators chained without parentheses, as in `a + b + c`. */
  operatorChain: 1024,
  /** Scalars in one variable. */
  typeSize: 1 << 20,
  /** Instructions in a stage once every call is inlined. */
  instructions: 200_000,
  /** Length of a chain of function calls. */
  callDepth: 256,
} as const;
