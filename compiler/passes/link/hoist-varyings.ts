/**
 * Moves arithmetic from the fragment shader to the vertex shader, where it runs per vertex instead of per pixel:
 *
 *     VS: uv = t;   FS: texture(s, uv * scale + shift)      =>      VS: uv = t * scale + shift;   FS: texture(s, uv)
 *
 * Interpolation is a weighted mean, so it commutes with affine functions of the inputs. Any function of flat inputs can
 * move. A group of connected instructions moves only if it needs no more varyings than it frees.
 */
import { CONTROL_FLOW } from "../../analysis/metadata.ts";
import { attributes } from "../../ir/attributes.ts";
import { Builder } from "../../ir/builder.ts";
import { cloneInstr } from "../../ir/clone.ts";
import { afterBlockBeforeJump } from "../../ir/cursor.ts";
import { removeIfUnused, replaceInstr } from "../../ir/edit.ts";
import { assertDefined } from "../../ir/errors.ts";
import type { AluInstr, Def, IntrinsicInstr } from "../../ir/instr.ts";
import { intrinsics } from "../../ir/intrinsics.ts";
import { VaryingSlot } from "../../ir/locations.ts";
import { ops } from "../../ir/ops/index.ts";
import { getSrcReadMask, type Scalar } from "../../ir/query.ts";
import { SPLAT, type Src } from "../../ir/src.ts";
import { linkPass } from "../define.ts";
import { isModifier } from "../opt-peephole-ffma.ts";
import { findSharedUniform, loadSharedUniform } from "./uniforms.ts";
import { declareSlot, forEachInterface, getInterpolation, isGeneric, type StageInterface } from "./varyings.ts";

export const hoistVaryings = linkPass({
  name: "hoist_varyings",
  summary: "Moves arithmetic on a fragment shader's inputs to the vertex shader",
  preserves: CONTROL_FLOW,
  run: (program, ctx) =>
    forEachInterface(program, (io) => {
      if (io.consumer.stage !== "fragment" || io.producer.stage !== "vertex" || io.isPinned) return false;
      const mover = new GroupMover(io);
      let progress = false;
      for (const group of new GroupFinder(io).findGroups()) {
        const results = group.instrs.filter((alu) => alu.uses.some((use) => !group.has(use)));
        if (!isProfitable(group, results) || !mover.hasFreeSlots(results.length) || !ctx.fire("hoist", results[0]))
          continue;
        for (const result of results) mover.moveResult(result, group.representative);
        for (const src of results.flatMap((result) => result.srcs)) removeIfUnused(src.def);
        progress = true;
      }
      return progress;
    }),
});

/** A connected set of movable instructions, and the inputs that they read. */
class Group {
  instrs: AluInstr[] = [];
  inputs: Scalar[] = [];
  private members: Set<unknown> | null = null;
  /** A representative input load. All loads of the group have the same interpolation mode. */
  readonly representative: IntrinsicInstr;

  constructor(representative: IntrinsicInstr) {
    this.representative = representative;
  }

  has(use: Src): boolean {
    this.members ??= new Set(this.instrs);
    return this.members.has(use.user);
  }
}

function isProfitable(group: Group, results: readonly AluInstr[]): boolean {
  const freedInputs = group.inputs.filter(({ def, component }) =>
    def.uses.every((use) => group.has(use) || !(getSrcReadMask(use) & (1 << component))),
  );
  if (results.length === 0 || group.instrs.every(({ op }) => isModifier(op))) return false;
  return results.length <= freedInputs.length && results.every((alu) => alu.bitSize === 32);
}

const MAX_UNIFORM_DEPTH = 6;
/** Bounds the recursion depth of cloning a group. */
const MAX_GROUP_SIZE = 500;

class GroupFinder {
  /** By `id * 4 + component`. */
  private readonly groups = new Map<number, Group>();
  private readonly io: StageInterface;

  constructor(io: StageInterface) {
    this.io = io;
  }

  findGroups(): Group[] {
    const worklist: Def[] = [];
    for (const load of this.io.loads) {
      const { location, component } = load.attrs;
      const barycentric = load.srcs[0].def;
      const isFlatOrPixel = load.op === intrinsics.load_input || barycentric.op === intrinsics.load_barycentric_pixel;
      if (!isGeneric(location) || !isFlatOrPixel) continue;
      for (let i = 0; i < load.numComponents; i++) {
        if (!this.io.values.get(location * 4 + component + i)) continue;
        const group = new Group(load);
        group.inputs.push({ def: load, component: i });
        this.groups.set(load.id * 4 + i, group);
      }
      worklist.push(load);
    }
    for (const def of worklist) {
      for (let use = def.firstUse; use !== null; use = use.nextUse) {
        if (use.user.kind === "alu" && !this.groups.has(use.user.id * 4) && this.addToGroup(use.user))
          worklist.push(use.user);
      }
    }
    return [...new Set(this.groups.values())].filter((group) => group.instrs.length > 0);
  }

  private addToGroup(alu: AluInstr): boolean {
    if (alu.numComponents !== 1 || alu.op.output.components !== 0 || alu.exact) return false;
    const groups = alu.srcs.map(({ def, swizzle }) => this.groups.get(def.id * 4 + swizzle[0]));
    const sourceGroups = [...new Set(groups.filter((group) => group !== undefined))];
    if (sourceGroups.length === 0 || sourceGroups.some(({ instrs }) => instrs.length > MAX_GROUP_SIZE)) return false;
    const interpolation = getInterpolation(sourceGroups[0].representative);
    if (interpolation !== "flat" && !isAffine(alu, groups.map(Boolean))) return false;
    if (sourceGroups.some(({ representative }) => getInterpolation(representative) !== interpolation)) return false;
    if (alu.srcs.some(({ def }, index) => groups[index] === undefined && !this.isUniform(def, MAX_UNIFORM_DEPTH)))
      return false;

    const [largest, ...others] = sourceGroups.sort((a, b) => b.instrs.length - a.instrs.length);
    for (const { instrs, inputs } of others) {
      for (const instr of instrs) this.groups.set(instr.id * 4, largest);
      for (const { def, component } of inputs) this.groups.set(def.id * 4 + component, largest);
      largest.instrs = largest.instrs.concat(instrs);
      largest.inputs = largest.inputs.concat(inputs);
    }
    largest.instrs.push(alu);
    this.groups.set(alu.id * 4, largest);
    return true;
  }

  private isUniform(def: Def, depth: number): boolean {
    if (def.numComponents > 4) return false;
    if (def.kind !== "alu") return def.kind === "const" || findSharedUniform(def, this.io.producer) !== null;
    const isScalar = def.numComponents === 1 && def.op.output.components === 0;
    return depth > 0 && isScalar && def.srcs.every((src) => this.isUniform(src.def, depth - 1));
  }
}

function isAffine({ op }: AluInstr, [first, second, third]: readonly boolean[]): boolean {
  if (op === ops.fadd || op === ops.fneg || op === ops.mov) return true;
  if (op === ops.fmul || op === ops.ffma) return !(first && second);
  if (op === ops.flrp) return !third || !(first || second);
  return op === ops.bcsel && !first;
}

/** Assigns each moved result its own slot. pack_varyings compacts the slots later. */
class GroupMover {
  private readonly b: Builder;
  /** By `id * 4 + component` in the fragment shader. */
  private readonly clones = new Map<number, Scalar>();
  private nextLocation: number;
  private readonly io: StageInterface;

  constructor(io: StageInterface) {
    this.io = io;
    const { entry } = io.producer;
    this.b = new Builder(entry);
    this.b.cursor = afterBlockBeforeJump(entry.body.last);
    const slotEnds = [...io.stores, ...io.loads].map((access) => access.attrs.location + 1);
    this.nextLocation = slotEnds.reduce((end, location) => Math.max(end, location), VaryingSlot.VAR0);
  }

  hasFreeSlots(count: number): boolean {
    return this.nextLocation + count <= VaryingSlot.PATCH0;
  }

  moveResult(result: AluInstr, representative: IntrinsicInstr): void {
    const location = this.nextLocation++;
    const { valueType } = representative.attrs;
    const b = this.b;
    const clone = this.getClone(result, 0);
    b.storeOutput(b.vecScalars([clone]), b.immInt(0), { base: location, range: 1, location, valueType });

    const consumerBuilder = new Builder(result.block.impl).at(result);
    const sources = representative.srcs.map((src) => consumerBuilder.insert(cloneInstr(src.def)));
    const attrs = attributes({ base: location, location, component: 0 }, representative.attrs);
    const load = consumerBuilder.rawIntrinsic(representative.op, sources, 1, 32, attrs);
    this.clones.set(load.id * 4, clone);
    replaceInstr(result, load);

    const interpolation = getInterpolation(representative);
    declareSlot(this.io.producer, "shader_out", location, interpolation, 1);
    declareSlot(this.io.consumer, "shader_in", location, interpolation, 1);
  }

  private getClone(def: Def, component: number): Scalar {
    return this.clones.getOrInsertComputed(def.id * 4 + component, () => this.cloneScalar(def, component));
  }

  private cloneScalar(def: Def, component: number): Scalar {
    const b = this.b;
    if (def.kind === "const") return { def: b.immBits([def.values[component]], def.bitSize), component: 0 };
    if (def.kind === "alu") {
      const scalars = def.srcs.map((src) => this.getClone(src.def, src.swizzle[0]));
      const sources = scalars.map((scalar) => ({ def: scalar.def, swizzle: SPLAT[scalar.component] }));
      b.exact = def.exact;
      return { def: b.rawAlu(def.op, sources, 1, def.bitSize), component: 0 };
    }
    const uniform = findSharedUniform(def, this.io.producer);
    if (uniform !== null) return { def: loadSharedUniform(b, uniform, component), component: 0 };
    const { attrs } = def as IntrinsicInstr;
    const value = this.io.values.get(attrs.location * 4 + attrs.component + component);
    return assertDefined(value, "an input with one value");
  }
}
