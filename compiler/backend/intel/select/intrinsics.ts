import { DUAL_SOURCE_SLOT } from "../../../device/stage.ts";
import type { IntrinsicInstr } from "../../../ir/instr.ts";
import { constantBits } from "../../../ir/query.ts";
import { type DriverValue, WORKGROUP_ID_FIELDS } from "../ir/layout.ts";
import { eu } from "../ir/opcodes.ts";
import { F, immF, immUD, NULL, register, UD } from "../ir/reg.ts";
import { getLaneIndex, getLocalId, selectBarrier } from "./compute.ts";
import { selectConstantLoad } from "./constants.ts";
import { emitIsHelper, selectDiscard } from "./discard.ts";
import { fragmentInputRules } from "./fragment-inputs.ts";
import { memoryRules } from "./memory.ts";
import { type IntrinsicRule, type IntrinsicRules, perComponent, type Selector } from "./selector.ts";
import { subgroupRules } from "./subgroup.ts";
import { DRIVER_VALUES, getSlot } from "./usage.ts";

export function selectIntrinsic(s: Selector, instr: IntrinsicInstr): void {
  const rule = rules.get(instr.op.name);
  if (rule === undefined) throw s.unsupported(`the intrinsic ${instr.op.name}`, instr);
  rule(s, instr);
}

function driverValueRule(ids: readonly DriverValue[]): IntrinsicRule {
  return perComponent((s, c) => s.program.abi.readDriverValue?.(s, ids[c]) ?? s.push.getDriverValue(ids[c]) ?? NULL);
}

function getDirectSlot(s: Selector, instr: IntrinsicInstr): number {
  if (constantBits(instr.srcs[instr.srcs.length - 1].def) === null)
    throw s.unsupported("indirect inputs and outputs", instr);
  return getSlot(instr);
}

const selectInput = perComponent((s, c, instr) => {
  const value = s.program.abi.readInput?.(s, getDirectSlot(s, instr), instr.attrs.component + c);
  if (value === undefined) throw s.unsupported(`inputs in a ${s.program.stage} shader`, instr);
  return instr.attrs.valueType === "float32" ? value.retype(F) : value;
});

function selectOutput(s: Selector, store: IntrinsicInstr): void {
  const { writeMask, component, dualSourceIndex } = store.attrs;
  if (store.block !== s.shader.entry.body.last) throw s.unsupported("an output stored before the last block", store);
  const first = (dualSourceIndex > 0 ? DUAL_SOURCE_SLOT : getDirectSlot(s, store)) * 4 + component;
  for (let c = 0; writeMask >> c; c++) {
    const value = writeMask & (1 << c) ? s.readOrNull(store.srcs[0].def, c) : NULL;
    if (!value.isNull) s.outputs.set(first + c, value);
  }
}

const rulesByName: IntrinsicRules = {
  ...fragmentInputRules,
  ...memoryRules,
  ...subgroupRules,
  load_input: selectInput,
  store_output: selectOutput,

  load_uniform: selectConstantLoad,
  load_push_constant: selectConstantLoad,
  load_constant: selectConstantLoad,
  load_ubo: selectConstantLoad,
  barrier: selectBarrier,

  terminate: selectDiscard,
  terminate_if: selectDiscard,
  demote: selectDiscard,
  demote_if: selectDiscard,
  is_helper_invocation: perComponent(emitIsHelper),
  load_helper_invocation: perComponent(emitIsHelper),

  load_view_index: perComponent(() => immUD(0)),
  // Programs are compiled for a framebuffer with one sample per pixel.
  load_sample_id: perComponent(() => immUD(0)),
  load_sample_pos: perComponent(() => immF(0.5)),
  load_local_invocation_id: perComponent(getLocalId),
  load_workgroup_id: perComponent((_, c) => register(0, UD).element(WORKGROUP_ID_FIELDS[c])),
  load_subgroup_size: perComponent((s) => immUD(s.b.execSize)),
  load_num_subgroups: perComponent((s) => immUD(Math.ceil(s.program.layout.workgroupSize / s.b.execSize))),
  load_subgroup_invocation: perComponent((s) => s.b.compute(eu.mov, UD, getLaneIndex(s))),
};

const rules = new Map<string, IntrinsicRule>(Object.entries(rulesByName));
for (const [op, values] of DRIVER_VALUES) rules.set(op.name, driverValueRule(values));
