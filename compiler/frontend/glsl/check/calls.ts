import { Access } from "../../../ir/variable.ts";
import { getBuiltInOverloads, isBuiltInFunction } from "../builtins/functions.ts";
import type { Overload } from "../builtins/overload.ts";
import { parseAvailability, since } from "../language.ts";
import type { Atom } from "../syntax/atoms.ts";
import type { Position } from "../syntax/source-map.ts";
import { mapArray } from "../value.ts";
import { checkReadable, checkWritable, findRootSymbol, getAccess } from "./access.ts";
import { canConvert, convert, createConverter } from "./conversions.ts";
import { createOperation, createRunTimeOperation, isConstant } from "./fold.ts";
import type { Argument, Expression, FunctionSymbol, Parameter, Signature } from "./tree.ts";
import type { Unit } from "./unit.ts";

/** The arguments of a call, or the parameters of a prototype. */
type TypedList = readonly Pick<Parameter, "type">[];

const RANKED_OVERLOADS = parseAvailability("400 ARB_gpu_shader5 EXT_shader_implicit_conversions");
const DYNAMIC_GATHER_OFFSET = parseAvailability(since.gpuShader5);
const NO_FUNCTIONS: readonly FunctionSymbol[] = [];

/** Resolves a call among the user-defined and built-in functions. */
export function checkCall(unit: Unit, name: Atom, args: Expression[], pos: Position): Expression {
  const userOverloads = unit.functions.get(name) ?? NO_FUNCTIONS;
  const exactMatch = findExactOverload(userOverloads, args);
  if (exactMatch !== undefined) return callFunction(unit, exactMatch, args, pos);

  const builtInOverloads = getBuiltInOverloads(name.text, args[0]?.type);
  for (let i = 0; i < builtInOverloads.length; i++) {
    const overload = builtInOverloads[i];
    if (matchesExactly(overload, args) && isAvailable(unit, overload))
      return callBuiltIn(unit, name, overload, args, pos);
  }

  // No exact match: try implicit conversions.
  const convertible = userOverloads.filter((callee) => matchesWithConversions(unit, callee, args));
  if (convertible.length > 0) {
    const callee =
      convertible.length === 1 || unit.language.has(RANKED_OVERLOADS) ? findBestOverload(convertible, args) : undefined;
    return callFunction(unit, callee ?? unit.fail(pos, `the call ${formatCall(name, args)} is ambiguous`), args, pos);
  }
  const matching = builtInOverloads.filter((overload) => matchesWithConversions(unit, overload, args));
  const available = matching.filter((overload) => isAvailable(unit, overload));
  if (available.length > 0)
    return callBuiltIn(unit, name, findBestOverload(available, args) ?? available[0], args, pos);

  const call = formatCall(name, args);
  if (matching.length > 0) {
    unit.require(matching[0].availability, pos, call);
    unit.fail(pos, `${call} is not available in a ${unit.stage} shader`);
  }
  if (unit.functions.has(name) || isBuiltInFunction(name.text)) unit.fail(pos, `no overload matches the call ${call}`);
  return unit.fail(pos, `function '${name.text}' is not declared`);
}

/** Whether the dialect has a built-in function `name`; if `mustMatch`, an overload that takes `parameters`. */
export function hasBuiltIn(unit: Unit, name: Atom, parameters: readonly Parameter[], mustMatch: boolean): boolean {
  return getBuiltInOverloads(name.text, parameters[0]?.type).some(
    (overload) => isAvailable(unit, overload) && (!mustMatch || matchesExactly(overload, parameters)),
  );
}

function matchesExactly({ parameters }: Signature, args: TypedList): boolean {
  if (parameters.length !== args.length) return false;
  for (let index = 0; index < args.length; index++) if (parameters[index].type !== args[index].type) return false;
  return true;
}

export function findExactOverload(overloads: readonly FunctionSymbol[], args: TypedList): FunctionSymbol | undefined {
  return overloads.find((overload) => matchesExactly(overload, args));
}

function isAvailable({ language, stage }: Unit, overload: Overload): boolean {
  return language.has(overload.availability) && (overload.stages === undefined || overload.stages.includes(stage));
}

function matchesWithConversions({ language }: Unit, { parameters }: Signature, args: Expression[]): boolean {
  if (parameters.length !== args.length) return false;
  return parameters.every(({ type, direction }, index) => {
    const actual = args[index].type;
    if (actual === type) return true;
    if (direction === "in") return canConvert(actual, type, language);
    return direction === "out" && canConvert(type, actual, language);
  });
}

/** Returns the candidate whose exact argument matches are a strict superset of every other candidate's. */
function findBestOverload<Candidate extends Signature>(
  candidates: Candidate[],
  args: Expression[],
): Candidate | undefined {
  const isExact = (candidate: Signature, index: number): boolean =>
    candidate.parameters[index].type === args[index].type;
  const isBetter = (a: Signature, b: Signature): boolean =>
    args.some((_, index) => isExact(a, index) && !isExact(b, index));
  return candidates.find((a) => candidates.every((b) => a === b || (isBetter(a, b) && !isBetter(b, a))));
}

function formatCall(name: Atom, args: Expression[]): string {
  return `${name.text}(${args.map((arg) => arg.type.name).join(", ")})`;
}

function callFunction(unit: Unit, callee: FunctionSymbol, args: Expression[], pos: Position): Expression {
  if (!unit.calls.has(callee)) unit.calls.set(callee, pos);
  if (args.some((arg) => arg.type.kind === "sampler" && arg.kind === "operation")) {
    unit.fail(pos, "a sampler constructor can only be passed to a built-in function");
  }
  for (const [index, arg] of args.entries()) {
    if (arg.type.kind !== "image") continue;
    const droppedAccess = getAccess(unit, arg) & ~Access.restrict & ~(callee.parameters[index].access ?? 0);
    if (droppedAccess !== 0)
      unit.fail(pos, `parameter ${index + 1} of '${callee.name}' lacks a memory qualifier of its argument`);
  }
  return { kind: "call", type: callee.returnType, callee, args: passArguments(unit, callee, args, pos) };
}

function passArguments(unit: Unit, { parameters }: Signature, args: Expression[], pos: Position): Argument[] {
  return mapArray(args, (arg, index) => {
    const { type, direction } = parameters[index];
    if (direction === "out" || direction === "inout") checkWritable(unit, arg, pos);
    if (direction !== "out") checkReadable(unit, arg, pos);
    const isMismatch = arg.type !== type;
    const value = isMismatch && direction === "in" ? convert(arg, type.base) : arg;
    const convertBack = isMismatch && direction === "out" ? createConverter(type.base, arg.type.base) : undefined;
    return { type, direction, value, convertBack };
  });
}

function callBuiltIn(unit: Unit, name: Atom, overload: Overload, args: Expression[], pos: Position): Expression {
  const { returnType: type, expander, parameters } = overload;
  if (overload.restricted) checkRestrictions(unit, name, overload, args, pos);
  if (!overload.isInputOnly) {
    return { kind: "call", type, callee: expander, args: passArguments(unit, overload, args, pos) };
  }
  const operands = mapArray(args, (arg, index) =>
    arg.type === parameters[index].type ? arg : convert(arg, parameters[index].type.base),
  );
  if (overload.implicitOperands !== undefined) operands.push(...overload.implicitOperands(unit, pos));
  return overload.foldable
    ? createOperation(type, expander, operands, false)
    : createRunTimeOperation(type, expander, operands);
}

function checkRestrictions(unit: Unit, name: Atom, overload: Overload, args: Expression[], pos: Position): void {
  for (const [index, { restriction }] of overload.parameters.entries()) {
    const arg = args[index];
    const mode = findRootSymbol(arg)?.variable.mode;
    const fail = (requirement: string): never =>
      unit.fail(pos, `argument ${index + 1} of ${name.text} must ${requirement}`);
    const isConstantOffset = restriction === "gatherOffset" && !unit.language.has(DYNAMIC_GATHER_OFFSET);
    if ((restriction === "constant" || restriction === "component" || isConstantOffset) && !isConstant(arg)) {
      fail("be a constant expression");
    }
    if (restriction === "component" && isConstant(arg) && arg.value.values[0] > 3) fail("be 0, 1, 2 or 3");
    if (restriction === "input" && (mode !== "shader_in" || findRootSymbol(arg)?.systemValue))
      fail("be a shader input");
    if (restriction === "input" && arg.kind === "swizzle" && unit.language.version < 440) fail("not be swizzled");
    if (restriction === "memory" && mode !== "ssbo" && mode !== "shared") fail("be a buffer or shared variable");
    if (restriction === "memory") checkWritable(unit, arg, pos);
    if (restriction === "readable" && getAccess(unit, arg) & Access.writeonly) fail("not be writeonly");
    if (restriction === "writable" && getAccess(unit, arg) & Access.readonly) fail("not be readonly");
  }
}
