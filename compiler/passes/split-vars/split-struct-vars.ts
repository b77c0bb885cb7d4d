/**
 * Splits a temporary struct into one variable per member. Arrays of the struct become arrays of each member.
 *
 *   S s[4]; s[i].a[j]   =>   float s_a[4][3]; s_a[i][j]
 */
import { CONTROL_FLOW } from "../../analysis/metadata.ts";
import { Builder } from "../../ir/builder.ts";
import { derefPath, derefSource, derefVariable } from "../../ir/deref.ts";
import { rewriteUses } from "../../ir/edit.ts";
import { assertDefined } from "../../ir/errors.ts";
import type { DerefInstr } from "../../ir/instr.ts";
import type { Shader } from "../../ir/shader.ts";
import { getArrayType, getChildType, stripArrays, type Type } from "../../ir/types.ts";
import type { Variable } from "../../ir/variable.ts";
import { nirPass } from "../define.ts";
import { expandCopy } from "../var-copies.ts";
import {
  createSplitVariable,
  findAccesses,
  findCandidates,
  findDerefs,
  type ModeOptions,
  replaceVariables,
  TEMP_MODES,
} from "./temporaries.ts";

/** A tree indexed by field, whose leaves are the replacement variables. */
type Split = Variable | Split[];

export const splitStructVars = nirPass<ModeOptions>({
  name: "split_struct_vars",
  summary: "Splits a temporary struct into one variable for each member",
  options: TEMP_MODES,
  preserves: CONTROL_FLOW,
  idempotent: true,
  run(shader, ctx) {
    const splits = new Map<Variable, Split>();
    for (const variable of findCandidates(shader, ctx, containsStruct)) {
      if (ctx.fire("split", variable)) splits.set(variable, splitVariable(shader, variable));
    }
    if (splits.size === 0) return false;

    for (const access of findAccesses(findDerefs(shader, splits))) {
      if (containsStruct(derefSource(access).type))
        expandCopy(new Builder(access.block.impl).at(access), access, "wildcards");
    }
    for (const deref of findDerefs(shader, splits)) {
      if (deref.op === "struct" && !containsStruct(deref.type)) redirectMember(deref, splits);
    }
    replaceVariables(shader, new Map([...splits].map(([variable, split]) => [variable, listLeaves(split)])));
    return true;
  },
});

function containsStruct(type: Type): boolean {
  return stripArrays(type).kind === "struct";
}

function splitVariable(shader: Shader, original: Variable): Split {
  function splitType(type: Type, name: string, lengths: readonly number[], path: readonly (number | null)[]): Split {
    if (!containsStruct(type)) {
      const arrayType = lengths.reduceRight((element, length) => getArrayType(element, length), type);
      return createSplitVariable(shader, original, { name, type: arrayType, path });
    }
    if (type.kind === "array")
      return splitType(getChildType(type, 0), name, [...lengths, type.length], [...path, null]);
    return type.fields.map((field, index) => splitType(field.type, `${name}_${field.name}`, lengths, [...path, index]));
  }
  return splitType(original.type, original.name, [], []);
}

function listLeaves(split: Split): Variable[] {
  return Array.isArray(split) ? split.flatMap(listLeaves) : [split];
}

/** The new deref has the member's type, so the children of the old deref need no change. */
function redirectMember(member: DerefInstr, splits: ReadonlyMap<Variable | null, Split>): void {
  const steps = derefPath(member).slice(1);
  let split = assertDefined(splits.get(derefVariable(member)), "a member of a variable that is being split");
  for (const step of steps) {
    if (step.op === "struct") split = (split as Split[])[step.field];
  }

  const b = new Builder(member.block.impl).at(member);
  let deref = b.derefVar(split as Variable);
  for (const step of steps) {
    if (step.op !== "struct") deref = b.derefFollower(deref, step);
  }
  rewriteUses(member, deref);
}
