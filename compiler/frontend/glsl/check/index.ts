import type { Stage } from "../../../ir/shader.ts";
import { types } from "../../../ir/types.ts";
import type * as ast from "../syntax/ast.ts";
import { parseUnit } from "../syntax/parser.ts";
import type { TokenStream } from "../syntax/preprocessor.ts";
import { checkPrototype } from "./prototypes.ts";
import { BodyChecker, checkDeclaration } from "./statements.ts";
import { Unit } from "./unit.ts";

/** Parses and checks one source, including the functions that are unreachable from `main`. */
export function checkUnit(stage: Stage, stream: TokenStream): Unit {
  const unit = new Unit(stage, stream.language, stream.sources);
  for (const node of parseUnit(stream)) {
    if (node.kind === "function") checkFunction(unit, node);
    else checkDeclaration(unit, node, unit.initializers);
  }
  if (stage === "fragment") checkColorOutputs(unit);
  if (unit.language.allInvariant) makeOutputsInvariant(unit);
  return unit;
}

function checkFunction(unit: Unit, { pos, prototype, body }: ast.FunctionDefinition): void {
  const { symbol, parameters } = checkPrototype(unit, prototype, true);
  if (symbol.definition !== undefined) unit.fail(pos, `function '${symbol.name}' is already defined`);
  symbol.definition = { parameters, statements: [], calls: new Map() };
  unit.definitions.push(symbol);
  unit.calls = symbol.definition.calls;
  unit.openScope();
  for (let index = 0; index < parameters.length; index++) {
    const { name } = prototype.parameters[index];
    if (name !== undefined) unit.declare(name, parameters[index], parameters[index].pos);
  }
  const checker = new BodyChecker(unit, symbol);
  checker.checkList(body, symbol.definition.statements);
  unit.closeScope();
  unit.calls = unit.initializerCalls;
  if (symbol.returnType !== types.void && !checker.returnsValue) {
    unit.fail(pos, `'${symbol.name}' must return ${symbol.returnType.name}, but has no return statement`);
  }
}

/** A shader may write only one of gl_FragColor, gl_FragData and user-defined outputs. */
function checkColorOutputs(unit: Unit): void {
  let firstOutputName: string | undefined;
  let firstIsUserDefined = false;
  for (const { variable, written, isBuiltIn, pos } of unit.globals) {
    if (!written || variable.mode !== "shader_out") continue;
    if (isBuiltIn && variable.name !== "gl_FragColor" && variable.name !== "gl_FragData") continue;
    if (firstOutputName !== undefined && (isBuiltIn || !firstIsUserDefined))
      unit.fail(pos, `a shader cannot write both ${firstOutputName} and ${variable.name}`);
    firstOutputName = variable.name;
    firstIsUserDefined = !isBuiltIn;
  }
}

function makeOutputsInvariant(unit: Unit): void {
  if (unit.stage === "fragment" && unit.language.es && unit.language.version >= 300) {
    unit.fail(0, "a fragment shader cannot use #pragma STDGL invariant(all)");
  }
  unit.hasExactValues = true;
  for (const { variable } of unit.globals) variable.invariant ||= variable.mode === "shader_out";
}
