import { Builder } from "../../../ir/builder.ts";
import { assertDefined } from "../../../ir/errors.ts";
import { defineUnknownIntrinsic } from "../../../ir/intrinsics.ts";
import { markMissingMain } from "../../../ir/missing-main.ts";
import { type FunctionImpl, type Param, Shader } from "../../../ir/shader.ts";
import { type Type, types } from "../../../ir/types.ts";
import type { Constant, Variable } from "../../../ir/variable.ts";
import type { FunctionBody, FunctionSymbol } from "../check/tree.ts";
import type { Unit } from "../check/unit.ts";
import type { LinkedStage } from "../link/stage.ts";
import { mapArray } from "../value.ts";
import { markExact } from "./exact.ts";
import { FunctionContext, isPassedByValue, type ShaderContext } from "./function-context.ts";
import { StatementEmitter } from "./statements.ts";

/** Emits a stage's IR: its interface, and the functions reachable from `main`. */
export function emitShader(linked: LinkedStage, name: string): Shader {
  const shader = new Shader(linked.stage, name);
  Object.assign(shader.info, linked.info);
  for (const { variable } of linked.interface) {
    variable.id = shader.nextId++;
    shader.variables.push(variable);
  }
  const emitter = new ShaderEmitter(shader, linked);
  for (const symbol of linked.order) emitter.emitFunction(symbol);
  if (linked.main === undefined) markMissingMain(shader.addFunction("main", { isEntry: true }));
  if (emitter.exactVariables.size > 0) markExact(shader, emitter.exactVariables);
  return shader;
}

class ShaderEmitter implements ShaderContext {
  readonly constants = new Map<Constant, Variable>();
  readonly exactVariables = new Set<Variable>();
  readonly mayReassociate: boolean;
  readonly unwrittenInputs: ReadonlyMap<Variable, string>;
  private readonly emitted = new Map<FunctionSymbol, { impl: FunctionImpl; inlinedSize: number }>();
  private readonly nameCounts = new Map<string, number>();
  private readonly shader: Shader;
  private readonly linked: LinkedStage;

  constructor(shader: Shader, linked: LinkedStage) {
    this.shader = shader;
    this.linked = linked;
    this.mayReassociate = !linked.units.some((unit) => unit.hasExactValues);
    this.unwrittenInputs = linked.unwrittenInputs;
  }

  getFunction(callee: FunctionSymbol, caller: FunctionContext): FunctionImpl {
    const { impl, inlinedSize } = assertDefined(
      this.emitted.get(this.linked.getDefinition(callee)),
      "an emitted callee",
    );
    caller.inlinedSize += inlinedSize;
    caller.checkSize();
    return impl;
  }

  emitFunction(symbol: FunctionSymbol): void {
    const { shader, linked } = this;
    const firstId = shader.nextId;
    const isEntry = symbol === linked.main;
    const impl = shader.addFunction(this.createUniqueName(symbol.name), { params: createParams(symbol), isEntry });
    const context = new FunctionContext(new Builder(impl), this, symbol.sources);
    if (symbol.definition === undefined) {
      // Passes assume that this intrinsic has side effects; executing or compiling it reports the function name.
      context.b.intrinsic(defineUnknownIntrinsic(`undefined_function_${symbol.name}`, 0, false));
    } else {
      emitBody(context, symbol, symbol.definition, isEntry ? linked.units : []);
    }
    this.emitted.set(symbol, { impl, inlinedSize: shader.nextId - firstId + context.inlinedSize });
  }

  /** Overloads need distinct names, so that the printed IR can be parsed. */
  private createUniqueName(name: string): string {
    const count = this.nameCounts.get(name) ?? 0;
    this.nameCounts.set(name, count + 1);
    return count === 0 ? name : `${name}__${count}`;
  }
}

function createParams({ returnType, parameters }: FunctionSymbol): Param[] {
  const createPointer = (): Param => ({ numComponents: 1, bitSize: 32 });
  const toParam = ({ components, bitSize }: Type): Param => ({ numComponents: components, bitSize });
  const params = mapArray(parameters, (parameter) =>
    isPassedByValue(parameter) ? toParam(parameter.type) : createPointer(),
  );
  return returnType === types.void ? params : [createPointer(), ...params];
}

/** Emits the global initializers of `units`, then the function body. */
function emitBody(context: FunctionContext, symbol: FunctionSymbol, body: FunctionBody, units: readonly Unit[]): void {
  const statements = new StatementEmitter(context, symbol.returnType);
  for (const unit of units) {
    context.sourceMap = unit.sources;
    statements.emitList(unit.initializers);
  }
  context.sourceMap = symbol.sources;
  context.setPosition(symbol.pos);
  emitParameterLoads(context, symbol, body);
  statements.emitList(body.statements, true);
}

function emitParameterLoads(context: FunctionContext, symbol: FunctionSymbol, body: FunctionBody): void {
  const { b } = context;
  const firstParamIndex = symbol.returnType === types.void ? 0 : 1;
  for (let index = 0; index < body.parameters.length; index++) {
    const parameter = body.parameters[index];
    if (!isPassedByValue(symbol.parameters[index])) {
      context.references.set(parameter, firstParamIndex + index);
    } else if (parameter.written) {
      b.storeDeref(context.derefSymbol(parameter), b.loadParam(firstParamIndex + index));
    } else if (parameter.used) {
      context.knownValues.set(parameter, b.loadParam(firstParamIndex + index));
    }
  }
}
