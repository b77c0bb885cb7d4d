import { NO_ATTRIBUTES, TexAttributes } from "../../ir/attributes.ts";
import { toCamelCase } from "../../ir/builder-core.ts";
import type { Block, If, Loop } from "../../ir/control-flow.ts";
import { phiSource } from "../../ir/edit.ts";
import { assertDefined } from "../../ir/errors.ts";
import type { AluInstr, DerefInstr, Instr, IntrinsicInstr, PhiInstr, TexInstr } from "../../ir/instr.ts";
import { intrinsics } from "../../ir/intrinsics.ts";
import { ops } from "../../ir/ops/index.ts";
import { countAluSrcComponents, hasOneUse } from "../../ir/query.ts";
import { type FunctionImpl, Shader } from "../../ir/shader.ts";
import type { Type } from "../../ir/types.ts";
import { Variable } from "../../ir/variable.ts";
import { formatConstant, formatLiteral, formatOptions, formatType, omitDefaults } from "./literals.ts";

/** Generates a `build` call that recreates `shader` instruction for instruction. */
export function generateBuilderCode(shader: Shader): string {
  return new BuilderWriter(shader).write();
}

const DECLARATION_METHODS: Partial<Record<Variable["mode"], string>> = {
  shader_in: "input",
  shader_out: "output",
  uniform: "uniform",
  function_temp: "local",
};

/** Matches the intrinsics whose builder methods have a custom signature. */
const CUSTOM_SIGNATURE = /^((load|store|copy)_deref|load_param|(decl|load|store)_reg)$/;

class BuilderWriter {
  private readonly lines: string[] = [];
  private readonly structs: string[] = [];
  private readonly names = new Map<object, string>();
  private readonly counts = new Map<string, number>();
  private depth = 1;
  private exact = false;
  /** Phis whose sources may be defined later, and are therefore set at the end of the function. */
  private pendingPhis: PhiInstr[] = [];
  private readonly shader: Shader;

  constructor(shader: Shader) {
    this.shader = shader;
  }

  write(): string {
    const { shader } = this;
    const info = omitDefaults(shader.info, new Shader(shader.stage).info);
    if (Object.keys(info).length > 0) this.writeLine(`Object.assign(b.shader.info, ${formatLiteral(info)});`);
    if (shader.constantData.length > 0)
      this.writeLine(`b.shader.constantData = new Uint8Array([${shader.constantData}]);`);
    for (const variable of shader.variables) this.declareVariable(variable);
    this.writeFunctions();
    const body = [...this.structs, ...this.lines].join("\n");
    return `build(${formatLiteral(shader.stage)}, (b) => {\n${body}\n});\n`;
  }

  private writeFunctions(): void {
    const { functions, entry } = this.shader;
    const callees = functions.filter((impl) => impl !== entry);
    this.names.set(entry, "b.impl");
    if (entry.name !== "main") this.writeLine(`b.impl.name = ${formatLiteral(entry.name)};`);
    if (entry.params.length > 0) this.writeLine(`b.impl.params = ${formatLiteral(entry.params)};`);
    for (const impl of callees) {
      const args = [impl.name, { params: impl.params }].map(formatLiteral).join(", ");
      this.writeLine(`const ${this.assignName(impl, "fn")} = b.shader.addFunction(${args});`);
    }
    if (functions[0] !== entry)
      this.writeLine(`b.shader.functions = [${functions.map((impl) => this.getName(impl)).join(", ")}];`);
    this.writeBody(entry);
    for (const impl of callees) {
      this.writeLine("{");
      this.depth++;
      this.writeLine(`const b = new Builder(${this.getName(impl)});`);
      this.writeBody(impl);
      this.depth--;
      this.writeLine("}");
    }
  }

  private writeBody(impl: FunctionImpl): void {
    this.exact = false;
    this.pendingPhis = [];
    for (const variable of impl.locals) this.declareVariable(variable);
    for (const block of impl.blocks) {
      for (const instr of block.instrs) this.writeInstr(instr);
      this.leaveBlock(block);
    }
    for (const phi of this.pendingPhis) {
      const sources = phi.srcs.map(
        ({ pred, def }) => `[${this.formatBlock(assertDefined(pred, "a predecessor"))}, ${this.getName(def)}]`,
      );
      this.writeLine(`setPhiSources(${this.getName(phi)}, [${sources.join(", ")}]);`);
    }
  }

  private leaveBlock(block: Block): void {
    const owner = block.parent.owner;
    if (block.next !== null) this.enterCfNode(block.next);
    else if (owner.kind === "if" && block.parent === owner.thenList) {
      if (!owner.elseList.isEmpty) this.writeLine("b.pushElse();", -1);
    } else if (owner.kind !== "function") {
      this.depth--;
      this.writeLine(owner.kind === "if" ? "b.popIf();" : "b.popLoop();");
    }
  }

  private enterCfNode(node: If | Loop): void {
    const call = node.kind === "if" ? `b.pushIf(${this.getName(node.condition.def)})` : "b.pushLoop()";
    this.writeLine(`const ${this.assignName(node, node.kind)} = ${call};`);
    if (node.kind === "loop" && node.unroll !== "auto")
      this.writeLine(`${this.getName(node)}.unroll = ${formatLiteral(node.unroll)};`);
    this.depth++;
  }

  /** Blocks are referenced through their control-flow nodes, because the builder splits blocks as it inserts. */
  private formatBlock(block: Block): string {
    const owner = block.parent.owner;
    if (block.next !== null) return `${this.getName(block.next)}.prev`;
    const list = owner.kind !== "if" ? "body" : block.parent === owner.thenList ? "thenList" : "elseList";
    return `${this.getName(owner)}.${list}.last`;
  }

  private declareVariable(variable: Variable): void {
    const { mode, type, name } = variable;
    const options = omitDefaults(variable, new Variable(mode, type, name), ["kind", "id", "origin", "type"]);
    // Always explicit, because the builder's `input` and `output` would otherwise assign their own defaults.
    if (mode === "shader_in" || mode === "shader_out") options.location = variable.location;
    if (mode === "shader_in" && type.base !== "float") options.interpolation = variable.interpolation;
    const args = [this.getTypeName(type), formatLiteral(name), ...formatOptions(options)];
    const call = DECLARATION_METHODS[mode]
      ? formatCall(DECLARATION_METHODS[mode], ...args)
      : formatCall("variable", formatLiteral(mode), ...args);
    const prefix = /^[a-z]\w*$/i.test(name) ? name : "var";
    this.writeLine(`const ${this.assignName(variable, `${prefix}_`)} = ${call};`);
  }

  private getTypeName(type: Type): string {
    return formatType(type, (struct) => {
      if (!this.names.has(struct)) {
        const fields = struct.fields.map(({ name, type, offset }) => {
          return `{ name: ${formatLiteral(name)}, type: ${this.getTypeName(type)}${offset >= 0 ? `, offset: ${offset}` : ""} }`;
        });
        const { isBlock, packed } = struct;
        const options = omitDefaults({ isBlock, packed }, { isBlock: false, packed: false });
        const args = [formatLiteral(struct.name), `[${fields.join(", ")}]`, ...formatOptions(options)];
        this.structs.push(`  const ${this.assignName(struct, "struct")} = types.struct(${args.join(", ")});`);
      }
      return this.getName(struct);
    });
  }

  private writeInstr(instr: Instr): void {
    if (instr.kind === "deref" && isFoldedIntoNext(instr)) return;
    if (instr.kind === "alu" && instr.exact !== this.exact) {
      this.exact = instr.exact;
      this.writeLine(`b.exact = ${this.exact};`);
    }
    const call = this.formatInstr(instr);
    const needsName = instr.firstUse !== null || instr.kind === "phi";
    this.writeLine(needsName ? `const ${this.assignName(instr, "v")} = ${call};` : `${call};`);
  }

  private formatInstr(instr: Instr): string {
    switch (instr.kind) {
      case "const":
        return formatConstant(instr);
      case "undef":
        return `b.undef(${instr.numComponents}, ${instr.bitSize})`;
      case "jump":
        return formatCall("jump", formatLiteral(instr.op));
      case "call":
        return formatCall("call", this.getName(instr.op), ...this.getSourceNames(instr));
      case "phi":
        return this.formatPhi(instr);
      case "alu":
        return this.formatAlu(instr);
      case "deref":
        return this.formatDeref(instr);
      case "intrinsic":
        return this.formatIntrinsic(instr);
      case "tex":
        return this.formatTex(instr);
    }
  }

  private formatPhi(phi: PhiInstr): string {
    const node = phi.block.prev;
    const branches = node?.kind === "if" ? [node.thenList, node.elseList].map((list) => phiSource(phi, list.last)) : [];
    if (phi.srcs.length === 2 && branches[0] && branches[1]) {
      return formatCall("ifPhi", this.getName(branches[0].def), this.getName(branches[1].def));
    }
    this.pendingPhis.push(phi);
    return `b.phi(${phi.numComponents}, ${phi.bitSize})`;
  }

  private formatAlu(alu: AluInstr): string {
    const swizzles = alu.srcs.map((src, index) => src.swizzle.slice(0, countAluSrcComponents(alu, index)));
    const names = this.getSourceNames(alu);
    const widths = alu.srcs.map((src) => src.def.numComponents);
    const isIdentity = (swizzle: readonly number[], index: number): boolean =>
      widths[index] === 1 ||
      (swizzle.length === widths[index] && swizzle.every((component, channel) => component === channel));
    if (swizzles.every(isIdentity) && (alu.op.output.components || Math.max(...widths)) === alu.numComponents) {
      return formatCall(toCamelCase(alu.op.name), ...names);
    }
    if (alu.op === ops.mov) return formatCall("swizzle", ...names, formatLiteral(swizzles[0]));
    const sources = names.map((name, index) => `{ def: ${name}, swizzle: ${formatLiteral(swizzles[index])} }`);
    return `b.rawAlu(ops.${alu.op.name}, [${sources.join(", ")}], ${alu.numComponents}, ${alu.bitSize})`;
  }

  private formatDeref(deref: DerefInstr): string {
    const sources = this.getSourceNames(deref);
    if (deref.op === "var") return formatCall("derefVar", this.getName(assertDefined(deref.variable, "a variable")));
    if (deref.op === "struct") return formatCall("derefStruct", ...sources, String(deref.field));
    if (deref.op !== "cast") return formatCall(toCamelCase(`deref_${deref.op}`), ...sources);
    const options = formatOptions(omitDefaults(deref.attrs, NO_ATTRIBUTES));
    const type = this.getTypeName(deref.type);
    return formatCall("derefCast", ...sources, formatLiteral(deref.mode), type, ...options);
  }

  private formatIntrinsic(instr: IntrinsicInstr): string {
    const { op, attrs, prev } = instr;
    const indices = omitDefaults(attrs, NO_ATTRIBUTES);
    const sources = this.getSourceNames(instr);
    if (isPlainAccess(instr)) {
      const variable = prev?.kind === "deref" && isFoldedIntoNext(prev) ? prev.variable : null;
      const [target, suffix] = variable ? [this.getName(variable), "Var"] : [sources[0], "Deref"];
      if (op === intrinsics.load_deref) return formatCall(`load${suffix}`, target);
      const mask = attrs.writeMask === (1 << instr.srcs[1].def.numComponents) - 1 ? [] : [String(attrs.writeMask)];
      return formatCall(`store${suffix}`, target, sources[1], ...mask);
    }
    const shape = instr.numComponents > 0 ? { components: instr.numComponents, bits: instr.bitSize } : {};
    const options = formatOptions({ ...shape, ...indices });
    if (!CUSTOM_SIGNATURE.test(op.name)) return formatCall(toCamelCase(op.name), ...sources, ...options);
    return formatCall("intrinsic", `intrinsics.${op.name}`, `[${sources.join(", ")}]`, ...options);
  }

  private formatTex(tex: TexInstr): string {
    const sources = this.getSourceNames(tex).map((name, index) => `${tex.attrs.srcTypes[index]}: ${name}`);
    const options = omitDefaults(tex.attrs, new TexAttributes(), ["srcTypes"]);
    options.destType = tex.attrs.destType;
    return formatCall("tex", formatLiteral(tex.op), `{ ${sources.join(", ")} }`, formatLiteral(options));
  }

  private getSourceNames(instr: Instr): string[] {
    return instr.srcs.map((src) => this.names.get(src.def) ?? "");
  }

  private assignName(node: object, prefix: string): string {
    const count = this.counts.get(prefix) ?? 0;
    this.counts.set(prefix, count + 1);
    this.names.set(node, `${prefix}${count}`);
    return `${prefix}${count}`;
  }

  private getName(node: object): string {
    return assertDefined(this.names.get(node), "a definition before each use");
  }

  private writeLine(text: string, indentChange = 0): void {
    this.lines.push(`${"  ".repeat(this.depth + indentChange)}${text}`);
  }
}

function formatCall(method: string, ...args: string[]): string {
  return `b.${method}(${args.join(", ")})`;
}

function isPlainAccess({ op, attrs }: IntrinsicInstr): boolean {
  return (op === intrinsics.load_deref || op === intrinsics.store_deref) && attrs.access === 0;
}

/** True for a variable deref used only by the next instruction, the form that `loadVar` and `storeVar` emit. */
function isFoldedIntoNext(deref: DerefInstr): boolean {
  const next = deref.next;
  if (deref.op !== "var" || !hasOneUse(deref)) return false;
  return next?.kind === "intrinsic" && isPlainAccess(next) && next.srcs[0].def === deref;
}
