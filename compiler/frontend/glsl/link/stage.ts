import type { Stage } from "../../../ir/shader.ts";
import type { ShaderInfo } from "../../../ir/shader-info.ts";
import { stripArrays } from "../../../ir/types.ts";
import { areConstantsEqual } from "../check/operators.ts";
import type { FunctionSymbol, VariableSymbol } from "../check/tree.ts";
import type { Unit } from "../check/unit.ts";
import { sizePerVertex } from "../check/vertex-arrays.ts";
import { isUnsizedArray } from "../type-names.ts";
import { CallGraph } from "./call-graph.ts";

/** A global of a stage, with the source that declares it. */
export interface Global {
  readonly symbol: VariableSymbol;
  readonly unit: Unit;
  readonly variable: VariableSymbol["variable"];
}

export function failLink({ symbol, unit, variable }: Global, message: string): never {
  return unit.fail(symbol.pos, `'${variable.name}' ${message}`);
}

/** Whether two bindings or locations are both explicit and differ. */
export function areConflicting(first: number, second: number): boolean {
  return first >= 0 && second >= 0 && first !== second;
}

/** The linked sources of one stage. */
export interface LinkedStage {
  readonly stage: Stage;
  readonly units: readonly Unit[];
  readonly info: Partial<ShaderInfo>;
  /** The inputs, outputs, uniforms, blocks and shared variables. */
  interface: Global[];
  /** The inputs that the previous stage does not write, each with the error message for a reachable read. */
  readonly unwrittenInputs: Map<Global["variable"], string>;
  readonly main: FunctionSymbol | undefined;
  /** The functions to emit, callees first. */
  readonly order: readonly FunctionSymbol[];
  getDefinition(callee: FunctionSymbol): FunctionSymbol;
}

const REQUIRED_LAYOUTS: Partial<Record<Stage, [keyof ShaderInfo, string][]>> = {
  tess_ctrl: [["verticesOut", "layout(vertices = N) out"]],
  tess_eval: [["inputPrimitive", "an input layout such as layout(triangles) in"]],
  geometry: [
    ["inputPrimitive", "an input layout such as layout(triangles) in"],
    ["outputPrimitive", "an output layout such as layout(triangle_strip) out"],
    ["verticesOut", "layout(max_vertices = N) out"],
  ],
  compute: [["workgroupSize", "layout(local_size_x = N) in"]],
};

/** Links the sources of one stage: merges globals by name and resolves calls. If `isComplete`, callees need bodies. */
export function linkStage(units: readonly Unit[], isComplete: boolean): LinkedStage {
  const [first] = units;
  const { stage } = first;
  const callGraph = new CallGraph(units);
  const order = callGraph.buildOrder();
  if (isComplete) callGraph.requireDefinitions(order);
  const info = mergeInfo(units);
  for (const [key, layout] of callGraph.main ? (REQUIRED_LAYOUTS[stage] ?? []) : []) {
    if (info[key] === undefined) callGraph.main?.sources.fail(callGraph.main.pos, `a ${stage} shader needs ${layout}`);
  }
  const globals = mergeGlobals(units);
  const isInterface = ({ symbol, variable }: Global): boolean =>
    variable.mode !== "shader_temp" && (symbol.used || !symbol.isBuiltIn);
  return {
    stage,
    units,
    info,
    interface: globals.filter(isInterface),
    unwrittenInputs: new Map(),
    main: callGraph.main,
    order,
    getDefinition: (callee) => callGraph.getDefinition(callee),
  };
}

function mergeInfo(units: readonly Unit[]): Partial<ShaderInfo> {
  const [first, ...others] = units;
  const { info } = first;
  for (const { info: unitInfo, sources } of others) {
    for (const key of Object.keys(unitInfo) as (keyof ShaderInfo)[]) {
      if (key === "advancedBlendModes") info[key] = (info[key] ?? 0) | (unitInfo[key] ?? 0);
      else if (String(info[key] ?? unitInfo[key]) === String(unitInfo[key])) info[key] = unitInfo[key] as never;
      else sources.fail(0, `this source's layout (${unitInfo[key]}) contradicts another's (${info[key]})`);
    }
  }
  if (first.language.vulkan && first.stage === "fragment") info.originUpperLeft = true;
  if (first.language.vulkan && first.stage === "compute") info.workgroupSize ??= [1, 1, 1];
  for (const unit of others) Object.assign(unit.info, info);
  return info;
}

function mergeGlobals(units: readonly Unit[]): Global[] {
  const merged = new Map<string, Global>();
  const duplicates: [VariableSymbol, VariableSymbol][] = [];
  for (const unit of units) {
    for (const symbol of unit.globals) {
      const { variable } = symbol;
      variable.origin = unit.sources.getLine(symbol.pos);
      if (symbol.perVertex) sizePerVertex(unit, symbol, symbol.pos);
      if (symbol.constant !== undefined) continue;
      // Blocks have a separate namespace, and the members of gl_in and gl_out share names.
      const isUserVariable = !symbol.isBuiltIn && !stripArrays(variable.type).isBlock && !variable.name.includes(".");
      const key = isUserVariable ? variable.name : `${variable.mode} ${variable.name}`;
      const previous = merged.getOrInsert(key, { symbol, unit, variable });
      if (previous.symbol === symbol) continue;
      mergeDeclarations(previous, symbol, unit);
      duplicates.push([symbol, previous.symbol]);
    }
  }
  for (const unit of units) {
    for (const symbol of unit.unsized) {
      if (isUnsizedArray(symbol.type)) unit.setArrayLength(symbol, Math.max(symbol.impliedLength, 1), symbol.pos);
    }
  }
  for (const [duplicate, original] of duplicates) duplicate.variable = original.variable;
  return [...merged.values()];
}

function mergeDeclarations({ symbol: first, unit: firstUnit }: Global, second: VariableSymbol, unit: Unit): void {
  const { variable } = first;
  const failConflict = (property: string): never =>
    unit.fail(second.pos, `'${variable.name}' has another ${property} in another source of this stage`);
  if (variable.mode !== second.variable.mode) failConflict("storage qualifier");
  if (isUnsizedArray(first.type) || isUnsizedArray(second.type)) {
    if (first.type.kind !== "array" || first.type.element !== second.type.element) failConflict("type");
    first.impliedLength = Math.max(first.impliedLength, second.impliedLength);
    const length = first.type.length || second.type.length;
    if (length > 0) firstUnit.setArrayLength(first, length, first.pos);
  } else if (variable.type !== second.variable.type) {
    failConflict("type");
  }
  const { initializer, location, binding, interpolation, invariant } = second.variable;
  if (initializer && variable.initializer && !areConstantsEqual(first.type, initializer, variable.initializer))
    failConflict("initializer");
  if (areConflicting(variable.binding, binding)) failConflict("binding");
  if (areConflicting(variable.location, location) || areConflicting(first.uniformLocation, second.uniformLocation))
    failConflict("location");
  variable.initializer ??= initializer;
  first.uniformLocation = Math.max(first.uniformLocation, second.uniformLocation);
  variable.location = Math.max(variable.location, location);
  variable.binding = Math.max(variable.binding, binding);
  variable.invariant ||= invariant;
  if (interpolation !== "none") variable.interpolation = interpolation;
  first.used ||= second.used;
  first.written ||= second.written;
}
