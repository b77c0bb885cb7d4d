import { closest } from "fastest-levenshtein";
import type { AluSource } from "../../ir/builder-values.ts";
import { createInstr, type Def, type Instr, isDef } from "../../ir/instr.ts";
import { type AluOp, allOps, findOp, ops } from "../../ir/ops/index.ts";
import type { Param } from "../../ir/shader.ts";
import { IDENTITY, SPLAT, Src } from "../../ir/src.ts";
import { parseComponents } from "./attributes.ts";
import { encodeLiteral, readNumber } from "./constant.ts";
import { parseDeref } from "./deref.ts";
import { appendUnknown, parseIntrinsic } from "./intrinsic.ts";
import type { Scanner } from "./scanner.ts";
import { type FunctionScope, INLINE_CONSTANT, readShape, VALUE_NAME } from "./scope.ts";
import { parseTex } from "./tex.ts";

/** An ALU source, with the number of components that its swizzle names. */
type ParsedSource = AluSource & { readonly width: number };

/** An op name, the exact marker, and the no-wrap flags, which are ignored because they only permit optimizations. */
const OP = /([a-z]\w*)(!)?(?:\.n[su]w)*/y;

/** Parses one instruction into the current block. The result's shape is optional if the op implies it. */
export function parseInstr(line: Scanner, scope: FunctionScope, isDivergent: boolean): void {
  const shape = readShape(line);
  const name = shape === null ? line.match(VALUE_NAME)?.[0] : line.expectMatch(VALUE_NAME, "a name, such as %1")[0];
  if (name === undefined) {
    parseStatement(line, scope);
    return;
  }
  if (scope.values.has(name)) line.fail(`${name} is defined twice`);
  line.expect("=");
  const instr = parseValue(line, scope, shape);
  instr.divergent = isDivergent;
  if (isDef(instr)) scope.values.set(name, instr);
}

function parseStatement(line: Scanner, scope: FunctionScope): void {
  if (line.accept("@")) {
    parseIntrinsic(line.readWord("an intrinsic"), line, scope, "none");
    return;
  }
  const word = line.readWord("an instruction");
  if (word === "break" || word === "continue" || word === "return" || word === "halt") {
    scope.append(createInstr("jump", word, 0, 32), line);
  } else if (word === "call") {
    const name = line.readName();
    const callee = scope.outer.functions.get(name) ?? line.fail(`function ${name} has no impl`);
    const args = line.atEnd ? [] : line.readList(() => scope.readValue(line));
    scope.append(createInstr("call", callee, 0, 32), line, args);
  } else if (word.startsWith("goto")) {
    line.failUnsupported("unstructured NIR is not supported");
  } else {
    line.fail("expected an instruction");
  }
}

function parseValue(line: Scanner, scope: FunctionScope, shape: Param | null): Instr {
  if (line.accept("@")) return parseIntrinsic(line.readWord("an intrinsic"), line, scope, shape ?? "infer");
  if (line.peek("(")) return parseTex(line, scope, shape);
  const [, name, exact] = line.expectMatch(OP, "an op");
  if (name.startsWith("deref_")) return parseDeref(name.slice("deref_".length), line, scope, shape);
  if (name === "load_const") return parseConstant(line, scope, shape);
  if (name === "phi") return parsePhi(line, scope, shape);
  if (name === "undefined") {
    return scope.append(createInstr("undef", null, shape?.numComponents ?? 1, shape?.bitSize ?? 32), line);
  }

  const op = findOp(name);
  if (op === undefined && !scope.outer.isLenient) {
    const names = allOps.map((op) => op.name);
    line.fail(`unknown op ${name}; the nearest is ${closest(name.slice(0, 64), names)}`);
  }
  const opPosition = line.start;
  const sources = line.readList(() => parseAluSource(line, scope));
  if (op === undefined) {
    const swizzled = sources.map((source) =>
      source.swizzle === IDENTITY ? source.def : appendAlu(ops.mov, [source], null, line, scope),
    );
    return appendUnknown(name, swizzled, [], line, scope, shape ?? "infer");
  }
  if (sources.length !== op.inputs.length) line.fail(`${name} takes ${op.inputs.length} sources`, opPosition);
  return Object.assign(appendAlu(op, sources, shape, line, scope), { exact: exact !== undefined });
}

function parseAluSource(line: Scanner, scope: FunctionScope): ParsedSource {
  const def = scope.readValue(line);
  const letters = line.match(/\.([a-z]+)/y)?.[1];
  if (letters === undefined) return { def, swizzle: IDENTITY, width: def.numComponents };
  const swizzle = parseComponents(letters) ?? line.fail(`invalid swizzle ${letters}`);
  line.match(INLINE_CONSTANT);
  return { def, swizzle, width: swizzle.length };
}

function appendAlu(op: AluOp, sources: ParsedSource[], shape: Param | null, line: Scanner, scope: FunctionScope): Def {
  const components = shape?.numComponents ?? (op.output.components || Math.max(...sources.map(({ width }) => width)));
  const unsized = sources.find((_, index) => op.inputs[index].bitSize === 0);
  const alu = createInstr("alu", op, components, shape?.bitSize ?? (op.output.bitSize || (unsized?.def.bitSize ?? 32)));
  alu.srcs = sources.map(({ def, swizzle, width }, index) => {
    const expected = op.inputs[index].components || components;
    if (width === 1) return new Src(alu, def, SPLAT[swizzle[0]]);
    if (width !== expected) line.fail(`source ${index} has ${width} components, but ${op.name} reads ${expected} here`);
    return new Src(alu, def, swizzle);
  });
  return scope.append(alu, line);
}

/** In `(0x3f800000 = 1.000000)` or `(0x0, 0x1) = (...)`, only the first representation is used. */
function parseConstant(line: Scanner, scope: FunctionScope, shape: Param | null): Def {
  line.expect("(");
  const literals = line.readList(() => readNumber(line));
  const bitSize = shape?.bitSize ?? (literals[0] === "true" || literals[0] === "false" ? 1 : 32);
  const constant = createInstr("const", null, shape?.numComponents ?? literals.length, bitSize);
  constant.values = literals.map((text) => encodeLiteral(line, text, bitSize));
  line.expectMatch(/(?:=[^()]*)?\)/y, '")"');
  while (line.match(/= \([^()]*\)/y) !== null);
  if (constant.numComponents === 1) scope.constants.at(-1)?.set(`${bitSize}:${constant.values[0]}`, constant);
  return scope.append(constant, line);
}

function parsePhi(line: Scanner, scope: FunctionScope, declaredShape: Param | null): Def {
  const parseSource = (): { block: string; value: string; position: number } => {
    const block = line.expectMatch(/(\w+):/y, "a block, as in b1: %2")[1];
    const position = line.start;
    const value = line.expectMatch(VALUE_NAME, "a value")[0];
    line.match(INLINE_CONSTANT);
    return { block, value, position };
  };
  const sources = line.atEnd ? [] : line.readList(parseSource);
  const shape = declaredShape ?? sources.map(({ value }) => scope.values.get(value)).find((def) => def !== undefined);
  const phi = createInstr("phi", null, shape?.numComponents ?? 1, shape?.bitSize ?? 32);
  for (const source of sources) scope.pendingSources.push({ ...source, phi, line });
  return scope.append(phi, line);
}
