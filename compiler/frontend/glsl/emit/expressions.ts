import type { Builder } from "../../../ir/builder.ts";
import type { Def, DerefInstr } from "../../../ir/instr.ts";
import { isScalarOrVector, types } from "../../../ir/types.ts";
import type { Variable } from "../../../ir/variable.ts";
import { matrixTimesMatrix, matrixTimesVector } from "../builtins/matrix-math.ts";
import { findRootSymbol } from "../check/access.ts";
import type * as tree from "../check/tree.ts";
import type { Argument, Expression, IndexExpression } from "../check/tree.ts";
import { containsOpaque, isAggregate, isBasic } from "../type-names.ts";
import {
  createArray,
  type Expander,
  emitImmediate,
  isMatrix,
  type Matrix,
  mapArray,
  runExpander,
  type Value,
} from "../value.ts";
import { canPassByReference } from "./aliasing.ts";
import { type FunctionContext, isPassedByValue } from "./function-context.ts";
import { compareMemory, emitLoad, emitStore, storeConstant } from "./memory.ts";

/** An evaluated argument: an SSA value, a temporary copy, or only an lvalue. */
interface PassedArgument {
  readonly lvalue: Expression;
  readonly value: Def | undefined;
  readonly temporary: Variable | undefined;
}

/** Emits expressions, evaluating operands from left to right. */
export class ExpressionEmitter {
  private readonly b: Builder;
  private readonly context: FunctionContext;

  constructor(context: FunctionContext) {
    this.context = context;
    this.b = context.b;
  }

  emitValue(node: Expression): Value {
    const { b } = this;
    this.context.checkSize();
    switch (node.kind) {
      case "variable":
        return this.readVariable(node);
      case "operation":
        return this.emitOperation(node);
      case "constant":
        return isBasic(node.type) ? emitImmediate(b, node.value, node.type) : this.context.derefConstant(node);
      case "swizzle":
        return b.swizzle(this.emitDef(node.base), node.order);
      case "field":
        return emitLoad(b, this.emitDeref(node));
      case "index":
        return this.readElement(node);
      case "assign":
        return this.emitAssignment(node);
      case "call":
        return this.emitCall(node);
      case "select":
        return this.emitSelect(node);
      case "and":
      case "or":
        return this.emitShortCircuit(node);
      case "equal": {
        const left =
          node.right.kind === "variable"
            ? this.emitDeref(node.left)
            : b.derefVar(this.emitTemporary(node.left, "compared"));
        return compareMemory(this.context, left, this.emitDeref(node.right));
      }
      case "aggregate":
        return b.derefVar(this.emitTemporary(node, "constructor"));
      case "sequence":
        return mapArray(node.items, (item) => this.emitValue(item))[node.items.length - 1];
    }
  }

  /** Emits a scalar or vector expression. */
  emitDef(node: Expression): Def {
    return this.emitValue(node) as Def;
  }

  /** Emits `node` into memory that `node` does not read. `destination` emits the deref next to each store. */
  emitInto(destination: () => DerefInstr, node: Expression): void {
    const { b } = this;
    if (node.kind === "constant") {
      storeConstant(this.context, destination(), node.value);
    } else if (node.kind === "aggregate") {
      for (const [index, item] of node.items.entries()) this.emitInto(() => b.derefMember(destination(), index), item);
    } else {
      const value = this.emitValue(node);
      emitStore(b, destination(), value);
    }
  }

  private emitOperation({ expander, operands }: tree.Operation): Value {
    const { b } = this;
    if (expander === matrixTimesVector && this.context.shader.mayReassociate) {
      // As in Mesa, (A * B) * v is A * (B * v), which saves most of the multiplications.
      const matrices = listMatrixFactors(operands[0]).map((factor) => this.emitValue(factor) as Matrix);
      return matrices.reduceRight((vector, matrix) => matrixTimesVector(b, matrix, vector), this.emitDef(operands[1]));
    }
    const values = mapArray(operands, (operand) => this.emitValue(operand));
    return runExpander(expander, b, values);
  }

  /** Emits a deref of `node`. An rvalue is first stored to a temporary. */
  private emitDeref(node: Expression): DerefInstr {
    const { b, context } = this;
    if (node.kind === "variable" && node.symbol.systemValue === undefined) return context.derefSymbol(node.symbol);
    if (node.kind === "field") return b.derefStruct(this.emitDeref(node.base), node.field);
    if (node.kind === "constant") return context.derefConstant(node);
    if (node.kind === "index") {
      // An index may contain control flow, so it is evaluated before any deref of the chain is emitted.
      const { base, index } = this.evaluateIndices(node) as IndexExpression;
      return b.derefArray(this.emitDeref(base), this.emitIndex(index));
    }
    return isBasic(node.type) ? b.derefVar(this.emitTemporary(node, "indexed")) : (this.emitValue(node) as DerefInstr);
  }

  private emitTemporary(node: Expression, name: string): Variable {
    const temporary = this.b.local(node.type, name);
    this.emitInto(() => this.b.derefVar(temporary), node);
    return temporary;
  }

  /** Evaluates the indices of an access chain, and returns a chain that can be reused without their side effects. */
  private evaluateIndices(node: Expression): Expression {
    if (node.kind !== "index" && node.kind !== "field" && node.kind !== "swizzle") return node;
    if (findRootSymbol(node) === undefined) return node;
    const base = this.evaluateIndices(node.base);
    if (node.kind !== "index" || node.index.kind === "constant" || this.context.knownValues.has(node.index)) {
      return base === node.base ? node : { ...node, base };
    }
    // A loop's step is emitted again for each `continue`, so the value is cached under a copy of the node.
    const index = { ...node.index };
    this.context.knownValues.set(index, this.emitDef(node.index));
    return { ...node, base, index };
  }

  private emitIndex(index: Expression): Def {
    return this.context.knownValues.get(index) ?? this.emitDef(index);
  }

  private readVariable({ symbol, type }: tree.VariableExpression): Value {
    const { b, context } = this;
    if (symbol.systemValue === undefined) {
      const cached = context.knownValues.size > 0 ? context.knownValues.get(symbol) : undefined;
      return cached ?? emitLoad(b, context.derefSymbol(symbol));
    }
    const value = runExpander(symbol.systemValue, b, []);
    if (type.kind !== "array") return value;
    const array = b.local(type, symbol.variable.name);
    emitStore(b, b.derefArray(b.derefVar(array), 0), value);
    return b.derefVar(array);
  }

  private readElement(node: IndexExpression): Value {
    const { base, index } = node;
    if (base.type.kind === "vector") return this.b.vectorExtract(this.emitDef(base), this.emitIndex(index));
    if (base.type.kind === "matrix" && index.kind === "constant" && findRootSymbol(base) === undefined) {
      return (this.emitValue(base) as Matrix)[Number(index.value.values[0])];
    }
    return emitLoad(this.b, this.emitDeref(node));
  }

  private emitAssignment({ target, value: source, combine, isPostfix }: tree.Assignment): Value {
    const lvalue = this.evaluateIndices(target);
    const value = this.emitValue(source);
    if (combine === undefined) {
      this.write(lvalue, value);
      return value;
    }
    const oldValue = this.emitValue(lvalue);
    const combined = runExpander(combine, this.b, [oldValue, value]);
    this.write(lvalue, combined);
    return isPostfix ? oldValue : combined;
  }

  /** Stores to an access chain returned by `evaluateIndices`. */
  private write(lvalue: Expression, value: Value): void {
    if (lvalue.kind === "swizzle") this.writeComponents(lvalue.base, lvalue.order, value as Def);
    else if (lvalue.kind === "index" && lvalue.base.type.kind === "vector")
      this.writeIndexedComponent(lvalue, value as Def);
    else emitStore(this.b, this.emitDeref(lvalue), value);
  }

  /** Stores the components of `value` to the components of `vector` listed in `swizzle`. */
  private writeComponents(vector: Expression, swizzle: readonly number[], value: Def): void {
    if (vector.kind === "swizzle") {
      const composedSwizzle = mapArray(swizzle, (component) => vector.order[component]);
      this.writeComponents(vector.base, composedSwizzle, value);
    } else if (vector.type.kind === "scalar") {
      this.write(vector, value);
    } else {
      const sources = createArray(vector.type.components, (component) => Math.max(swizzle.indexOf(component), 0));
      const swizzled = this.b.swizzle(value, sources);
      const mask = swizzle.reduce((bits, component) => bits | (1 << component), 0);
      emitStore(this.b, this.emitDeref(vector), swizzled, mask);
    }
  }

  private writeIndexedComponent(lvalue: IndexExpression, value: Def): void {
    const { b } = this;
    const index = this.emitIndex(lvalue.index);
    const mode = findRootSymbol(lvalue)?.variable.mode;
    if (mode !== "ssbo" && mode !== "shared" && (mode !== "shader_out" || b.shader.stage !== "tess_ctrl")) {
      this.write(lvalue.base, b.vectorInsert(this.emitDef(lvalue.base), value, index));
      return;
    }
    // Other invocations may be writing the other components.
    for (let component = 0; component < lvalue.base.type.components; component++) {
      b.pushIf(b.ieq(index, b.immInt(component)));
      this.writeComponents(lvalue.base, [component], value);
      b.popIf();
    }
  }

  private emitShortCircuit({ kind, left, right }: tree.BinaryExpression): Def {
    const { b } = this;
    const shortCircuitValue = b.immBool(kind === "or");
    const leftValue = this.emitDef(left);
    b.pushIf(kind === "and" ? leftValue : b.inot(leftValue));
    const rightValue = this.emitDef(right);
    b.popIf();
    return b.ifPhi(rightValue, shortCircuitValue);
  }

  private emitSelect({ type, condition, ifTrue, ifFalse }: tree.Selection): Value {
    const { b } = this;
    const test = this.emitDef(condition);
    if (isScalarOrVector(type) && isTrivial(ifTrue) && isTrivial(ifFalse)) {
      return b.bcsel(test, this.emitDef(ifTrue), this.emitDef(ifFalse));
    }
    const result = isAggregate(type) ? this.b.local(type, "chosen") : undefined;
    const emitBranch = (node: Expression): Value => {
      if (result === undefined) return this.emitValue(node);
      this.emitInto(() => b.derefVar(result), node);
      return [];
    };
    b.pushIf(test);
    const thenValue = emitBranch(ifTrue);
    b.pushElse();
    const elseValue = emitBranch(ifFalse);
    b.popIf();
    if (result !== undefined) return b.derefVar(result);
    if (type === types.void) return [];
    return isMatrix(thenValue)
      ? mapArray(thenValue, (column, index) => b.ifPhi(column, (elseValue as Matrix)[index]))
      : b.ifPhi(thenValue, elseValue as Def);
  }

  /** Arguments that are not SSA values are copied in and out through temporaries, as GLSL defines. */
  private emitCall({ callee, args, type }: tree.CallExpression): Value {
    const { b, context } = this;
    if (typeof callee === "function" && args[0].direction === "reference") return this.emitReferenceCall(callee, args);
    const passedArgs = mapArray(args, (arg, index) => {
      const byReference =
        typeof callee !== "function" && !isPassedByValue(arg) && canPassByReference(callee, args, index);
      return this.evaluateArgument(arg, byReference);
    });
    const operands = mapArray(
      passedArgs,
      ({ value, temporary, lvalue }) => value ?? (temporary ? b.derefVar(temporary) : this.emitDeref(lvalue)),
    );

    let result: Value = [];
    if (typeof callee === "function") {
      result = runExpander(callee, b, operands);
    } else {
      const returnVariable = type === types.void ? undefined : b.local(type, "return_value");
      if (returnVariable !== undefined) operands.unshift(b.derefVar(returnVariable));
      b.call(context.shader.getFunction(callee, context), ...operands);
      if (returnVariable !== undefined) result = emitLoad(b, b.derefVar(returnVariable));
    }
    for (let index = 0; index < args.length; index++) {
      const { direction, convertBack } = args[index];
      const { temporary, lvalue } = passedArgs[index];
      if (direction === "in" || temporary === undefined) continue;
      const outValue = emitLoad(b, b.derefVar(temporary));
      this.write(lvalue, convertBack ? runExpander(convertBack, b, [outValue]) : outValue);
    }
    return result;
  }

  private evaluateArgument(arg: Argument, byReference: boolean): PassedArgument {
    if (isPassedByValue(arg)) return { lvalue: arg.value, value: this.emitDef(arg.value), temporary: undefined };
    const lvalue = this.evaluateIndices(arg.value);
    if (byReference || containsOpaque(arg.type)) return { lvalue, value: undefined, temporary: undefined };
    const temporary = arg.direction === "out" ? this.b.local(arg.type, "param") : this.emitTemporary(lvalue, "param");
    return { lvalue, value: undefined, temporary };
  }

  /** Emits an atomic or interpolation function, whose first argument is passed by reference. */
  private emitReferenceCall(expander: Expander, [{ value: target }, ...rest]: readonly Argument[]): Value {
    const { b } = this;
    const lvalue = this.evaluateIndices(target);
    const operands = mapArray(rest, (arg) => this.emitDef(arg.value));
    const emitInterpolation = (node: Expression): Def => {
      const isComponent = node.kind === "swizzle" || (node.kind === "index" && node.base.type.kind === "vector");
      if (!isComponent) return runExpander(expander, b, [this.emitDeref(node), ...operands]) as Def;
      // Interpolates the entire input vector, then extracts the components from the result.
      return node.kind === "swizzle"
        ? b.swizzle(emitInterpolation(node.base), node.order)
        : b.vectorExtract(emitInterpolation(node.base), this.emitIndex(node.index));
    };
    if (findRootSymbol(lvalue)?.variable.mode === "shader_in") return emitInterpolation(lvalue);
    return runExpander(expander, b, [this.derefScalar(lvalue), ...operands]);
  }

  /** Emits a deref of a scalar in memory, which may be a vector component. */
  private derefScalar(lvalue: Expression): DerefInstr {
    const { b } = this;
    const isComponent = lvalue.kind === "swizzle" || (lvalue.kind === "index" && lvalue.base.type.kind === "vector");
    if (!isComponent) return this.emitDeref(lvalue);
    let index = lvalue.kind === "swizzle" ? b.immInt(lvalue.order[0]) : this.emitIndex(lvalue.index);
    let vector = lvalue.base;
    for (; vector.kind === "swizzle"; vector = vector.base) {
      const { order } = vector;
      index =
        index.kind === "const" ? b.immInt(order[Number(index.values[0])]) : b.vectorExtract(b.immIvec(...order), index);
    }
    return vector.type.kind === "scalar" ? this.derefScalar(vector) : b.derefArray(this.emitDeref(vector), index);
  }
}

function listMatrixFactors(node: Expression): Expression[] {
  if (node.kind !== "operation" || node.expander !== matrixTimesMatrix) return [node];
  return node.operands.flatMap(listMatrixFactors);
}

/** Whether `node` is a constant or a local, which `bcsel` can select without a branch. */
function isTrivial(node: Expression): boolean {
  if (node.kind === "swizzle") return isTrivial(node.base);
  return node.kind === "constant" || (node.kind === "variable" && node.symbol.variable.mode === "function_temp");
}
