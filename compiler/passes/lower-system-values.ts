/** Derives the compute system values that the hardware does not supply from the workgroup and local invocation ids. */
import { CONTROL_FLOW } from "../analysis/metadata.ts";
import type { Builder } from "../ir/builder.ts";
import type { Def } from "../ir/instr.ts";
import { type IntrinsicOp, intrinsics } from "../ir/intrinsics.ts";
import { nirPass, rewriteInstrs } from "./define.ts";

export const lowerComputeSystemValues = nirPass({
  name: "lower_compute_system_values",
  summary: "Computes the global id, the local index and the workgroup size from hardware system values",
  preserves: CONTROL_FLOW,
  essential: true,
  idempotent: true,
  run: (shader, ctx) =>
    shader.stage === "compute" &&
    rewriteInstrs(shader, ctx, "intrinsic", (b, instr) => {
      const emit = emitters.get(instr.op);
      return emit !== undefined && instr.bitSize === 32 && ctx.fire("lower", instr) && emit(b);
    }),
});

function emitWorkgroupSize(b: Builder): Def {
  return b.immIvec(...b.shader.info.workgroupSize);
}

/** The id along an axis of size 1 is the constant 0. */
function emitLocalId(b: Builder): Def[] {
  const id = b.loadLocalInvocationId();
  return b.shader.info.workgroupSize.map((size, axis) => (size === 1 ? b.immInt(0) : b.channel(id, axis)));
}

function emitLocalIndex(b: Builder): Def {
  const [x, y, z] = emitLocalId(b);
  const [width, height] = b.shader.info.workgroupSize;
  return b.iadd(b.imulImm(b.iadd(b.imulImm(z, height), y), width), x);
}

function emitGlobalId(b: Builder): Def {
  return b.iadd(b.imul(b.loadWorkgroupId(), emitWorkgroupSize(b)), b.vec(emitLocalId(b)));
}

const emitters = new Map<IntrinsicOp, (b: Builder) => Def>([
  [intrinsics.load_workgroup_size, emitWorkgroupSize],
  [intrinsics.load_local_invocation_index, emitLocalIndex],
  [intrinsics.load_global_invocation_id, emitGlobalId],
]);
