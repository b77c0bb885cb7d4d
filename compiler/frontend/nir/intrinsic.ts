import { attributes, NO_ATTRIBUTES } from "../../ir/attributes.ts";
import { createInstr, type Def, type IntrinsicInstr } from "../../ir/instr.ts";
import { DATA, defineUnknownIntrinsic, findIntrinsic, type IntrinsicOp, intrinsics } from "../../ir/intrinsics.ts";
import type { Param } from "../../ir/shader.ts";
import type { BitSize } from "../../ir/types.ts";
import { checkInstr } from "../../ir/validate-instr.ts";
import { parseAttributes, readAttributeList } from "./attributes.ts";
import type { Scanner } from "./scanner.ts";
import type { FunctionScope } from "./scope.ts";

/** A result's explicit shape, "infer" if only its name is given, or "none" if there is no result. */
export type ResultShape = Param | "infer" | "none";
const NO_RESULT = { numComponents: 0, bitSize: 32 } as const;

/** Matches unparsed const indices that affect an intrinsic's semantics. */
const SEMANTIC_INDEX = /legacy_\w+=1|\b(?:atomic_op|reduction_op|image_dim|interp_mode|location)=/;

/** Parses the text after `@name`. A driver-specific intrinsic, or variant of one, becomes an unknown intrinsic. */
export function parseIntrinsic(name: string, line: Scanner, scope: FunctionScope, result: ResultShape): IntrinsicInstr {
  const namePosition = line.start;
  let sources: Def[] = [];
  if (line.match(/\((?=\s*%)/y) !== null) {
    sources = line.readList(() => scope.readValue(line));
    line.expect(")");
  }
  const items = readAttributeList(line);
  const op = findIntrinsic(name);
  if (op === undefined) return appendUnknown(name, sources, items, line, scope, result);

  const overrides = parseAttributes(op, items, scope.outer.shader.stage);
  const data = sources[op.srcs.indexOf(DATA)];
  const shape = result === "infer" ? inferShape(op, sources, overrides.paramIdx, scope) : result;
  const { numComponents, bitSize } = shape === "none" ? NO_RESULT : shape;
  const instr = createInstr("intrinsic", op, numComponents, bitSize);
  const writeMask = data !== undefined && op.attrs.includes("writeMask") ? (1 << data.numComponents) - 1 : 0;
  instr.attrs = items.length === 0 && writeMask === 0 ? NO_ATTRIBUTES : attributes({ writeMask, ...overrides });
  scope.append(instr, line, sources);

  if (scope.outer.isLenient && (SEMANTIC_INDEX.test(instr.attrs.unparsed) || checkInstr(instr) !== null)) {
    instr.op = defineUnknownIntrinsic(name, sources.length, result !== "none");
    instr.attrs = attributes({ unparsed: items.join(", ") });
  } else if (SEMANTIC_INDEX.test(instr.attrs.unparsed)) {
    line.fail(`invalid const indices for ${name}: ${instr.attrs.unparsed}`, namePosition);
  }
  return instr;
}

/** Appends an unknown op as an intrinsic with arbitrary side effects. */
export function appendUnknown(
  name: string,
  sources: readonly Def[],
  items: readonly string[],
  line: Scanner,
  scope: FunctionScope,
  result: ResultShape,
): IntrinsicInstr {
  if (result === "infer") line.fail(`the result of unknown op ${name} needs a shape, as in "32x4 %1 ="`, 0);
  const { numComponents, bitSize } = result === "none" ? NO_RESULT : result;
  const op = defineUnknownIntrinsic(name, sources.length, result !== "none");
  const instr = createInstr("intrinsic", op, numComponents, bitSize);
  instr.attrs = attributes({ unparsed: items.join(", ") });
  return scope.append(instr, line, sources);
}

function inferShape(op: IntrinsicOp, sources: readonly Def[], paramIdx = 0, scope: FunctionScope): Param {
  const firstSource = sources[0];
  if (firstSource?.kind === "deref" && op.dest === DATA && firstSource.type.components > 0) {
    return { numComponents: firstSource.type.components, bitSize: firstSource.type.bitSize };
  }
  if (op === intrinsics.load_reg && firstSource?.kind === "intrinsic") {
    return { numComponents: firstSource.attrs.numComponents || 1, bitSize: firstSource.attrs.bitSize as BitSize };
  }
  if (op === intrinsics.load_param && paramIdx in scope.impl.params) return scope.impl.params[paramIdx];
  const data = sources[op.srcs.indexOf(DATA)];
  return { numComponents: op.dest || (data?.numComponents ?? 1), bitSize: op.bitSize || (data?.bitSize ?? 32) };
}
