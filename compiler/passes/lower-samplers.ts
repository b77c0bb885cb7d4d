/**
 * Assigns binding table indices to textures, samplers and images, and replaces their derefs with the indices. A handle
 * inside a struct becomes a separate variable, named by its path.
 */
import { CONTROL_FLOW } from "../analysis/metadata.ts";
import { attributes, createTexAttributes, type TexSrcType } from "../ir/attributes.ts";
import type { Builder } from "../ir/builder.ts";
import { derefPath, derefSource, derefVariable, removeDerefIfUnused } from "../ir/deref.ts";
import { setSources } from "../ir/edit.ts";
import { assertDefined, InputError } from "../ir/errors.ts";
import type { Def, DerefInstr, Instr, IntrinsicInstr, TexInstr } from "../ir/instr.ts";
import { indexedImageOps } from "../ir/intrinsics.ts";
import type { Shader } from "../ir/shader.ts";
import { countTableEntries, getChildType, isOpaque, stripArrays, type Type } from "../ir/types.ts";
import type { Variable } from "../ir/variable.ts";
import { nirPass, rewriteInstrs } from "./define.ts";
import { createPackedLayout, emitOffset, emitPathOffset, type Offset } from "./deref-offset.ts";

export const lowerSamplers = nirPass({
  name: "lower_samplers",
  summary: "Replaces derefs of textures, samplers and images with binding table indices",
  preserves: CONTROL_FLOW,
  essential: true,
  idempotent: true,
  run(shader, ctx) {
    const textures = new BindingTable(shader, isTextureOrSampler);
    const images = new BindingTable(shader, (type) => type.kind === "image");
    const hasTextures = rewriteInstrs(shader, ctx, "tex", (b, tex) => {
      return (
        tex.srcs.some(({ def }) => def.kind === "deref") && ctx.fire("texture", tex) && lowerTexture(b, tex, textures)
      );
    });
    const hasImages = rewriteInstrs(shader, ctx, "intrinsic", (b, access) => {
      if (!indexedImageOps.has(access.op) || access.srcs[0].def.kind !== "deref") return false;
      return ctx.fire("image", access) && lowerImage(b, access, images);
    });
    return hasTextures || hasImages;
  },
});

function isTextureOrSampler(type: Type): boolean {
  return type.kind !== "image" && type.kind !== "atomic_uint" && isOpaque(type);
}

/** Entries are assigned to variables in order of first use. */
class BindingTable {
  private readonly firstEntries = new Map<Variable, number>();
  private readonly layout = createPackedLayout((type) => this.countEntries(type));
  private readonly shader: Shader;
  private readonly acceptsType: (type: Type) => boolean;

  constructor(shader: Shader, acceptsType: (type: Type) => boolean) {
    this.shader = shader;
    this.acceptsType = acceptsType;
  }

  emitIndex(b: Builder, deref: DerefInstr, user: Instr): Offset {
    const variable = derefVariable(deref);
    if (variable === null || variable.mode === "function_temp") {
      const location = { file: this.shader.name, line: user.origin || undefined };
      throw new InputError("a texture or image must be reached directly from its uniform", location);
    }
    const index = emitPathOffset(b, derefPath(deref), 1, this.layout);
    index.constant += this.getFirstEntry(variable);
    return index;
  }

  private countEntries(type: Type): number {
    const leaf = stripArrays(type);
    const memberCount = leaf.fields.reduce((sum, field) => sum + this.countEntries(field.type), 0);
    return countTableEntries(type) * (memberCount + Number(this.acceptsType(leaf)));
  }

  private getFirstEntry(variable: Variable): number {
    const isHandle = isOpaque(stripArrays(variable.type));
    const existing = isHandle ? variable.driverLocation : (this.firstEntries.get(variable) ?? -1);
    if (existing >= 0) return existing;

    const assigned = this.shader.variables.filter(
      (other) => other.driverLocation >= 0 && this.acceptsType(stripArrays(other.type)),
    );
    const first = Math.max(0, ...assigned.map((other) => other.driverLocation + countTableEntries(other.type)));
    if (isHandle) variable.driverLocation = first;
    else this.declareMembers(variable, variable.name, variable.type, first);
    this.firstEntries.set(variable, first);
    return first;
  }

  private declareMembers(owner: Variable, name: string, type: Type, first: number): void {
    if (this.acceptsType(stripArrays(type))) {
      const member = this.shader.addVariable(stripArrays(type).kind === "image" ? "image" : "uniform", type, name);
      member.origin = owner.origin;
      member.driverLocation = first;
      return;
    }
    let next = first;
    for (let i = 0; this.countEntries(type) > 0 && i < type.length; i++) {
      const childName = type.kind === "struct" ? `${name}.${type.fields[i].name}` : `${name}[${i}]`;
      this.declareMembers(owner, childName, getChildType(type, i), next);
      next += this.countEntries(getChildType(type, i));
    }
  }
}

function lowerTexture(b: Builder, tex: TexInstr, table: BindingTable): true {
  const oldSources = tex.srcs;
  const srcTypes: TexSrcType[] = [];
  const defs: Def[] = [];
  const changes = { textureIndex: 0, samplerIndex: 0, srcTypes };
  for (let i = 0; i < oldSources.length; i++) {
    const type = tex.attrs.srcTypes[i];
    const isTexture = type === "texture_deref";
    if (!isTexture && type !== "sampler_deref") {
      srcTypes.push(type);
      defs.push(oldSources[i].def);
      continue;
    }
    const { constant, dynamic } = table.emitIndex(b, derefSource(tex, i), tex);
    if (isTexture) changes.textureIndex = constant;
    else changes.samplerIndex = constant;
    if (dynamic === null) continue;
    srcTypes.push(isTexture ? "texture_offset" : "sampler_offset");
    defs.push(dynamic);
  }
  tex.attrs = createTexAttributes(changes, tex.attrs);
  setSources(tex, defs);
  for (let i = 0; i < oldSources.length; i++) {
    const { def } = oldSources[i];
    if (def.kind === "deref") removeDerefIfUnused(def);
  }
  return true;
}

function lowerImage(b: Builder, instr: IntrinsicInstr, table: BindingTable): true {
  const deref = derefSource(instr);
  instr.srcs[0].set(emitOffset(b, table.emitIndex(b, deref, instr)));
  instr.op = assertDefined(indexedImageOps.get(instr.op), "an image intrinsic that takes a deref");
  // An access through a function parameter lacks the variable's qualifiers, which are known only after inlining.
  const { access, format } = assertDefined(derefVariable(deref), "an image variable");
  const { attrs } = instr;
  const resolvedFormat = attrs.format === "none" ? format : attrs.format;
  instr.attrs = attributes({ access: attrs.access | access, format: resolvedFormat }, attrs);
  removeDerefIfUnused(deref);
  return true;
}
