import type { Builder } from "../../../ir/builder.ts";
import type { Def, DerefInstr } from "../../../ir/instr.ts";
import type { FunctionImpl } from "../../../ir/shader.ts";
import { isScalarOrVector, stripArrays } from "../../../ir/types.ts";
import type { Constant, Variable } from "../../../ir/variable.ts";
import type { ConstantExpression, Expression, FunctionSymbol, Parameter, VariableSymbol } from "../check/tree.ts";
import { glslLimits } from "../limits.ts";
import type { Position, SourceMap } from "../syntax/source-map.ts";
import { containsOpaque } from "../type-names.ts";

/** The state shared by the functions of one shader during emission. */
export interface ShaderContext {
  /** Returns the IR of `callee`. Callees are emitted before their callers. */
  getFunction(callee: FunctionSymbol, caller: FunctionContext): FunctionImpl;
  /** The variables that hold constant arrays and structs. */
  readonly constants: Map<Constant, Variable>;
  /** Whether nothing in the shader is `precise` or `invariant`. */
  readonly mayReassociate: boolean;
  /** The variables whose values must be computed exactly. */
  readonly exactVariables: Set<Variable>;
  /** The inputs that the previous stage does not write, each with the error message for reading it. */
  readonly unwrittenInputs: ReadonlyMap<Variable, string>;
}

/** Whether a parameter is an SSA value. All others are derefs. */
export function isPassedByValue({ type, direction }: Parameter): boolean {
  return direction === "in" && isScalarOrVector(type);
}

/** The function being emitted: its builder, parameters and current source position. */
export class FunctionContext {
  /** The SSA values of indices that must be evaluated only once, and of parameters that are never written. */
  readonly knownValues = new Map<Expression | VariableSymbol, Def>();
  /** The parameters passed by reference, with their IR parameter indices. */
  readonly references = new Map<VariableSymbol, number>();
  /** The instruction count of the callees, counted once per call. */
  inlinedSize = 0;
  private pos: Position = 0;
  readonly b: Builder;
  readonly shader: ShaderContext;
  sourceMap: SourceMap;

  constructor(b: Builder, shader: ShaderContext, sourceMap: SourceMap) {
    this.b = b;
    this.shader = shader;
    this.sourceMap = sourceMap;
  }

  /** Sets the source position of the instructions that follow. */
  setPosition(pos: Position): void {
    this.pos = pos;
    this.b.origin = this.sourceMap.getLine(pos);
    this.checkSize();
  }

  checkSize(): void {
    if (this.b.shader.nextId + this.inlinedSize <= glslLimits.instructions) return;
    this.fail(`with its calls inlined, the shader exceeds the limit of ${glslLimits.instructions} instructions`);
  }

  fail(message: string): never {
    return this.sourceMap.fail(this.pos, message);
  }

  /** Emits a deref of `symbol`, and adds its variable to the shader on first use. */
  derefSymbol(symbol: VariableSymbol): DerefInstr {
    const { b } = this;
    const { variable, type } = symbol;
    const parameter = this.references.size > 0 ? this.references.get(symbol) : undefined;
    if (parameter !== undefined) {
      const mode = stripArrays(type).kind === "image" ? "image" : containsOpaque(type) ? "uniform" : "function_temp";
      return b.derefCast(b.loadParam(parameter), mode, type);
    }
    const error = variable.mode === "shader_in" ? this.shader.unwrittenInputs.get(variable) : undefined;
    if (error !== undefined) this.fail(error);
    if (variable.id === 0) {
      variable.id = b.shader.nextId++;
      variable.origin ||= b.origin;
      (variable.mode === "function_temp" ? b.impl.locals : b.shader.variables).push(variable);
    }
    if (symbol.precise || variable.invariant) this.shader.exactVariables.add(variable);
    return b.derefVar(variable);
  }

  /** Emits a deref of a variable initialized to the constant, for dynamic indexing. */
  derefConstant({ value, type }: ConstantExpression): DerefInstr {
    const { constants } = this.shader;
    const variable = constants.getOrInsertComputed(value, () =>
      this.b.variable("shader_temp", type, `constant${constants.size}`, { initializer: value }),
    );
    return this.b.derefVar(variable);
  }
}
