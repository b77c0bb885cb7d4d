/** Subgroup operations. A ballot is a uvec4 with a bit for each lane. */
import type { Def } from "../../../ir/instr.ts";
import { type IntrinsicName, intrinsics } from "../../../ir/intrinsics.ts";
import type { AluOpName } from "../../../ir/ops/index.ts";
import { baseTypes } from "../../../ir/types.ts";
import { GroupOperation, Scope } from "../../../spirv/grammar.ts";
import { countLanesBelow, extractBallotBit, findLane } from "../../glsl/builtins/subgroup.ts";
import type { Context, Handler, Handlers } from "../context.ts";
import { expansion } from "./handler.ts";

/** Checks the scope operand of a GroupNonUniform instruction, and passes the other operands to `handler`. */
function withScope(handler: Handler): Handler {
  return (ctx, inst) => {
    if (ctx.getInteger(inst.getWord(0)) !== Scope.Subgroup) inst.fail("the scope must be Subgroup");
    ctx.inst = inst.reinterpret(inst.op, 1);
    return handler(ctx, ctx.inst);
  };
}

function intrinsic(name: IntrinsicName): Handler {
  return expansion((b, ...operands) => {
    const [value, lane] = operands;
    const sources = lane === undefined ? operands : [value, b.convert(lane, "uint", "uint", 32)];
    return b.intrinsic(intrinsics[name], sources);
  }, intrinsics[name].srcs.length);
}

const ballot = expansion((b, condition) => b.ballot(condition, { components: 4 }));

function allEqual(ctx: Context): Def {
  const isFloat = baseTypes[ctx.getValueType(ctx.inst.getWord(0)).nir.base].kind === "float";
  return isFloat ? ctx.b.voteFeq(ctx.getSrc(0)) : ctx.b.voteIeq(ctx.getSrc(0));
}

function arithmetic(reductionOp: AluOpName): Handler {
  return withScope((ctx, inst) => {
    const { b } = ctx;
    const operation = inst.getEnum(GroupOperation, 0, "group operation");
    if (operation === "InclusiveScan") return b.inclusiveScan(ctx.getSrc(1), { reductionOp });
    if (operation === "ExclusiveScan") return b.exclusiveScan(ctx.getSrc(1), { reductionOp });
    if (operation !== "Reduce" && operation !== "ClusteredReduce")
      inst.failUnsupported(`${operation} is not supported`);
    const clusterSize = operation === "Reduce" ? 0 : ctx.getInteger(inst.getWord(2));
    return b.reduce(ctx.getSrc(1), { reductionOp, clusterSize });
  });
}

export const subgroupHandlers: Handlers = {
  GroupNonUniformElect: withScope(intrinsic("elect")),
  GroupNonUniformAll: withScope(intrinsic("vote_all")),
  GroupNonUniformAny: withScope(intrinsic("vote_any")),
  GroupNonUniformAllEqual: withScope(allEqual),
  GroupNonUniformBroadcast: withScope(intrinsic("read_invocation")),
  GroupNonUniformBroadcastFirst: withScope(intrinsic("read_first_invocation")),
  GroupNonUniformBallot: withScope(ballot),
  GroupNonUniformInverseBallot: withScope(expansion((b, x) => extractBallotBit(b, x, b.loadSubgroupInvocation()))),
  GroupNonUniformBallotBitExtract: withScope(expansion(extractBallotBit)),
  GroupNonUniformBallotFindLSB: withScope(expansion((b, mask) => findLane(b, mask, false))),
  GroupNonUniformBallotFindMSB: withScope(expansion((b, mask) => findLane(b, mask, true))),
  GroupNonUniformBallotBitCount: withScope((ctx, inst) => {
    const { b } = ctx;
    const operation = inst.getEnum(GroupOperation, 0, "group operation");
    const inclusive = Number(operation === "InclusiveScan");
    const end = operation === "Reduce" ? b.loadSubgroupSize() : b.iaddImm(b.loadSubgroupInvocation(), inclusive);
    return countLanesBelow(b, ctx.getSrc(1), end);
  }),
  GroupNonUniformShuffle: withScope(intrinsic("shuffle")),
  GroupNonUniformShuffleXor: withScope(intrinsic("shuffle_xor")),
  GroupNonUniformShuffleUp: withScope(intrinsic("shuffle_up")),
  GroupNonUniformShuffleDown: withScope(intrinsic("shuffle_down")),
  GroupNonUniformQuadBroadcast: withScope(intrinsic("quad_broadcast")),
  GroupNonUniformQuadSwap: withScope((ctx, inst) => {
    const swaps = [intrinsics.quad_swap_horizontal, intrinsics.quad_swap_vertical, intrinsics.quad_swap_diagonal];
    const swap = swaps[ctx.getInteger(inst.getWord(1))] ?? inst.fail("the direction must be 0, 1 or 2");
    return ctx.b.intrinsic(swap, [ctx.getSrc(0)]);
  }),
  GroupNonUniformIAdd: arithmetic("iadd"),
  GroupNonUniformFAdd: arithmetic("fadd"),
  GroupNonUniformIMul: arithmetic("imul"),
  GroupNonUniformFMul: arithmetic("fmul"),
  GroupNonUniformSMin: arithmetic("imin"),
  GroupNonUniformUMin: arithmetic("umin"),
  GroupNonUniformFMin: arithmetic("fmin"),
  GroupNonUniformSMax: arithmetic("imax"),
  GroupNonUniformUMax: arithmetic("umax"),
  GroupNonUniformFMax: arithmetic("fmax"),
  GroupNonUniformBitwiseAnd: arithmetic("iand"),
  GroupNonUniformBitwiseOr: arithmetic("ior"),
  GroupNonUniformBitwiseXor: arithmetic("ixor"),
  GroupNonUniformLogicalAnd: arithmetic("iand"),
  GroupNonUniformLogicalOr: arithmetic("ior"),
  GroupNonUniformLogicalXor: arithmetic("ixor"),
  SubgroupBallotKHR: ballot,
  SubgroupFirstInvocationKHR: intrinsic("read_first_invocation"),
  SubgroupReadInvocationKHR: intrinsic("read_invocation"),
  SubgroupAllKHR: intrinsic("vote_all"),
  SubgroupAnyKHR: intrinsic("vote_any"),
  SubgroupAllEqualKHR: allEqual,
};
