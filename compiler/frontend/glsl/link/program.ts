/** Links the stages of a program: cross-validates uniforms, and assigns input and output locations. */
import type { Type } from "../../../ir/types.ts";
import type { Variable } from "../../../ir/variable.ts";
import { areConstantsEqual } from "../check/operators.ts";
import { getSlotType, SlotAllocator } from "./slots.ts";
import { areConflicting, failLink, type Global, type LinkedStage } from "./stage.ts";
import { checkUniformLocations } from "./uniform-locations.ts";

/** `stages` are in pipeline order. Separable stages may have inputs that nothing writes. */
export function linkProgram(stages: readonly LinkedStage[], separable: boolean): void {
  if (stages.length > 1) linkUniforms(stages, separable);
  for (const program of separable ? stages.map((stage) => [stage]) : [stages]) checkUniformLocations(program);
  for (const [index, stage] of stages.entries()) {
    if (index === 0) assignLocations(stage, "shader_in");
    if (index + 1 < stages.length) linkVaryings(stage, stages[index + 1], separable);
    else assignLocations(stage, "shader_out");
  }
}

function linkUniforms(stages: readonly LinkedStage[], separable: boolean): void {
  const declarations = new Map<string, Global[]>();
  for (const global of stages.flatMap((stage) => stage.interface)) {
    const { mode, name } = global.variable;
    if (mode === "shader_in" || mode === "shader_out") continue;
    const key = mode === "ubo" || mode === "ssbo" ? `${mode} ${name}` : name;
    declarations.getOrInsert(key, []).push(global);
  }
  for (const globals of declarations.values()) {
    if (globals.length === 1) continue;
    growImplicitArrays(globals);
    const { type } = globals[0].variable;
    const initializer = globals.find(({ variable }) => variable.initializer !== null)?.variable.initializer ?? null;
    const binding = Math.max(...globals.map(({ variable }) => variable.binding));
    for (const global of globals) {
      const { variable } = global;
      if (variable.type !== type)
        failLink(global, `is ${variable.type.name} here, but ${describeOther(variable.type, type)} in another stage`);
      if (initializer && variable.initializer && !areConstantsEqual(type, initializer, variable.initializer)) {
        failLink(global, "has another initializer in another stage");
      }
      if (!separable && areConflicting(variable.binding, binding))
        failLink(global, "has another binding in another stage");
      variable.initializer = initializer;
      if (variable.binding < 0) variable.binding = binding;
    }
  }
}

function describeOther(type: Type, other: Type): string {
  return type.name === other.name ? "has other members" : other.name;
}

/** An implicitly sized array takes its largest length in any stage. */
function growImplicitArrays(globals: readonly Global[]): void {
  const maxLength = Math.max(...globals.map(({ variable }) => variable.type.length));
  for (const { symbol, unit } of globals) {
    const isImplicit = !symbol.perVertex && unit.unsized.includes(symbol);
    if (isImplicit && symbol.type.length < maxLength) unit.setArrayLength(symbol, maxLength, symbol.pos);
  }
}

function linkVaryings(producer: LinkedStage, consumer: LinkedStage, separable: boolean): void {
  const outputs = getUserVariables(producer, "shader_out");
  const inputs = getUserVariables(consumer, "shader_in");
  const slots = new SlotAllocator();
  slots.reserve(outputs);
  slots.reserve(inputs);
  const byName = new Map(outputs.map((output) => [output.variable.name, output]));
  const byLocation = new Map(
    outputs.map((output) => [output.variable.location * 4 + output.variable.component, output]),
  );
  const pairs: [Global, Global][] = [];
  for (const input of inputs) {
    const { location, component, name } = input.variable;
    const output = (location < 0 ? undefined : byLocation.get(location * 4 + component)) ?? byName.get(name);
    if (output === undefined) {
      const message = `'${name}' is read, but the ${producer.stage} shader has no such output`;
      if (input.symbol.used && location < 0 && !separable) consumer.unwrittenInputs.set(input.variable, message);
      continue;
    }
    if (!input.symbol.perVertex && !output.symbol.perVertex) growImplicitArrays([input, output]);
    if (location < 0 && getSlotType(input) !== getSlotType(output)) {
      const other = describeOther(getSlotType(input), getSlotType(output));
      failLink(input, `is ${getSlotType(input).name} here, but ${other} in the ${producer.stage} shader`);
    }
    if (input.symbol.used) pairs.push([output, input]);
  }
  const unassigned = pairs.flatMap(([output, input]) =>
    output.variable.location < 0 && input.variable.location < 0 ? [input] : [],
  );
  const packed = slots.wouldOverflow(unassigned);
  for (const input of unassigned)
    if (!slots.allocate(input, packed)) failLink(input, "does not fit: there are too many varyings");
  for (const [{ variable: output }, { variable: input }] of pairs) {
    const [from, to] = input.location < 0 ? [output, input] : [input, output];
    if (to.location >= 0) continue;
    to.location = from.location;
    to.component = from.component;
    to.compact = from.compact;
  }
  assignLocations(producer, "shader_out", slots);
  assignLocations(consumer, "shader_in", slots);
}

/** Assigns the remaining locations. An unused variable that does not fit is demoted to `shader_temp`. */
function assignLocations(stage: LinkedStage, mode: "shader_in" | "shader_out", allocator?: SlotAllocator): void {
  const globals = getUserVariables(stage, mode);
  const slots = allocator ?? new SlotAllocator();
  if (allocator === undefined) slots.reserve(globals);
  for (const global of globals) {
    const { variable, symbol } = global;
    if (variable.location >= 0 || slots.allocate(global, false)) continue;
    if (symbol.used && (mode === "shader_in" || allocator === undefined))
      failLink(global, "does not fit: there are too few locations");
    variable.mode = "shader_temp";
  }
  stage.interface = stage.interface.filter(({ variable }) => variable.mode !== "shader_temp");
}

function getUserVariables(stage: LinkedStage, mode: Variable["mode"]): Global[] {
  return stage.interface.filter(({ variable, symbol }) => variable.mode === mode && !symbol.isBuiltIn);
}
