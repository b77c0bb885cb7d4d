/** Votes, and the functions of GL_KHR_shader_subgroup. */
import type { Builder } from "../../../ir/builder.ts";
import type { Def } from "../../../ir/instr.ts";
import { type IntrinsicOp, intrinsics } from "../../../ir/intrinsics.ts";
import type { AluOpName } from "../../../ir/ops/index.ts";
import { createArray, type Expander } from "../value.ts";
import { ALL_MEMORY, barrier } from "./memory.ts";
import { type Row, runTime, type Table, type Traits } from "./overload.ts";

function getTraits(name: string): Traits {
  return runTime(`KHR_shader_subgroup_${name}`);
}

function intrinsic(op: IntrinsicOp): Expander {
  return (b, ...sources: Def[]) => b.intrinsic(op, sources);
}

/** Rows for a function of a value of any type. `lane` is the type of the optional lane parameter. */
function genericRows(lane: string, op: IntrinsicOp, name: string): Row[] {
  return [
    [[..."FIUB"].map((type) => `${type} (${type}${lane && `, ${lane}`})`).join("; "), intrinsic(op), getTraits(name)],
  ];
}

/** The op of each reduction for float, int, uint and bool. */
const REDUCTIONS: Record<string, Partial<Record<"F" | "I" | "U" | "B", AluOpName>>> = {
  Add: { F: "fadd", I: "iadd", U: "iadd" },
  Mul: { F: "fmul", I: "imul", U: "imul" },
  Min: { F: "fmin", I: "imin", U: "umin" },
  Max: { F: "fmax", I: "imax", U: "umax" },
  And: { I: "iand", U: "iand", B: "iand" },
  Or: { I: "ior", U: "ior", B: "ior" },
  Xor: { I: "ixor", U: "ixor", B: "ixor" },
};

function createReductionTable(kind: string, op: IntrinsicOp): Table {
  const isClustered = kind === "Clustered";
  const traits = getTraits(isClustered ? "clustered" : "arithmetic");
  const entries = Object.entries(REDUCTIONS).map(([name, byType]) => {
    const rows = Object.entries(byType).map(([type, reductionOp]): Row => {
      const expander: Expander = (b, value: Def, size?: Def) =>
        b.intrinsic(op, [value], { reductionOp, clusterSize: size?.kind === "const" ? Number(size.values[0]) : 0 });
      return [`${type} (${type}${isClustered ? ", constant uint" : ""})`, expander, traits];
    });
    return [`subgroup${kind}${name}`, rows];
  });
  return Object.fromEntries(entries);
}

/** Emits the ballot mask of all lanes below `lane`. */
export function emitLaneMaskBelow(b: Builder, lane: Def): Def {
  const count = b.isub(lane, b.immIvec(0, 32, 64, 96));
  const partialMask = b.iaddImm(b.ishl(b.immInt(1), b.imax(count, b.immInt(0))), -1);
  return b.bcsel(b.ige(count, b.immInt(32)), b.immInt(-1), partialMask);
}

export function countLanesBelow(b: Builder, ballot: Def, lane: Def): Def {
  const counts = b.bitCount(b.iand(ballot, emitLaneMaskBelow(b, lane)));
  return createArray(4, (word) => b.channel(counts, word)).reduce((sum, count) => b.iadd(sum, count));
}

export function extractBallotBit(b: Builder, ballot: Def, lane: Def): Def {
  const word = b.vectorExtract(ballot, b.ushr(lane, b.immInt(5)));
  return b.ine(b.iandImm(b.ushr(word, lane), 1), b.immInt(0));
}

/** Emits the lowest or highest set lane of `ballot`. An empty word yields -1, which neither imax nor umin selects. */
export function findLane(b: Builder, ballot: Def, highest: boolean): Def {
  const maskedBallot = b.iand(ballot, emitLaneMaskBelow(b, b.loadSubgroupSize()));
  const lanes = b.ior(highest ? b.ufindMsb(maskedBallot) : b.findLsb(maskedBallot), b.immIvec(0, 32, 64, 96));
  return createArray(4, (word) => b.channel(lanes, word)).reduce((x, y) => (highest ? b.imax(x, y) : b.umin(x, y)));
}

function createVoteTable(suffix: string, since: string): Table {
  const voteRows = (op: IntrinsicOp): Row[] => [["bool (bool)", intrinsic(op), runTime(since)]];
  return {
    [`anyInvocation${suffix}`]: voteRows(intrinsics.vote_any),
    [`allInvocations${suffix}`]: voteRows(intrinsics.vote_all),
    [`allInvocationsEqual${suffix}`]: voteRows(intrinsics.vote_ieq),
  };
}

const BASIC = getTraits("basic");
const VOTE = getTraits("vote");
const BALLOT = getTraits("ballot");

export const subgroupFunctions: Table = {
  ...createVoteTable("", "460"),
  ...createVoteTable("ARB", "ARB_shader_group_vote"),
  subgroupElect: [["bool ()", intrinsic(intrinsics.elect), BASIC]],
  subgroupBarrier: [barrier("SUBGROUP", "SUBGROUP", ALL_MEMORY, BASIC)],
  subgroupMemoryBarrier: [barrier("NONE", "SUBGROUP", ALL_MEMORY, BASIC)],
  subgroupMemoryBarrierBuffer: [barrier("NONE", "SUBGROUP", ["ssbo", "global"], BASIC)],
  subgroupMemoryBarrierShared: [barrier("NONE", "SUBGROUP", ["shared"], BASIC)],
  subgroupMemoryBarrierImage: [barrier("NONE", "SUBGROUP", ["image"], BASIC)],
  subgroupAll: [["bool (bool)", intrinsic(intrinsics.vote_all), VOTE]],
  subgroupAny: [["bool (bool)", intrinsic(intrinsics.vote_any), VOTE]],
  subgroupAllEqual: [
    ["bool (F)", intrinsic(intrinsics.vote_feq), VOTE],
    ["bool (I); bool (U); bool (B)", intrinsic(intrinsics.vote_ieq), VOTE],
  ],
  subgroupBroadcast: genericRows("uint", intrinsics.read_invocation, "ballot"),
  subgroupBroadcastFirst: genericRows("", intrinsics.read_first_invocation, "ballot"),
  subgroupBallot: [["uvec4 (bool)", (b, value: Def) => b.ballot(value, { components: 4, bits: 32 }), BALLOT]],
  subgroupInverseBallot: [
    ["bool (uvec4)", (b, ballot: Def) => extractBallotBit(b, ballot, b.loadSubgroupInvocation()), BALLOT],
  ],
  subgroupBallotBitExtract: [["bool (uvec4, uint)", extractBallotBit, BALLOT]],
  subgroupBallotBitCount: [
    ["uint (uvec4)", (b, ballot: Def) => countLanesBelow(b, ballot, b.loadSubgroupSize()), BALLOT],
  ],
  subgroupBallotExclusiveBitCount: [
    ["uint (uvec4)", (b, ballot: Def) => countLanesBelow(b, ballot, b.loadSubgroupInvocation()), BALLOT],
  ],
  subgroupBallotInclusiveBitCount: [
    ["uint (uvec4)", (b, ballot: Def) => countLanesBelow(b, ballot, b.iaddImm(b.loadSubgroupInvocation(), 1)), BALLOT],
  ],
  subgroupBallotFindLSB: [["uint (uvec4)", (b, ballot: Def) => findLane(b, ballot, false), BALLOT]],
  subgroupBallotFindMSB: [["uint (uvec4)", (b, ballot: Def) => findLane(b, ballot, true), BALLOT]],
  subgroupShuffle: genericRows("uint", intrinsics.shuffle, "shuffle"),
  subgroupShuffleXor: genericRows("uint", intrinsics.shuffle_xor, "shuffle"),
  subgroupShuffleUp: genericRows("uint", intrinsics.shuffle_up, "shuffle_relative"),
  subgroupShuffleDown: genericRows("uint", intrinsics.shuffle_down, "shuffle_relative"),
  subgroupQuadBroadcast: genericRows("uint", intrinsics.quad_broadcast, "quad"),
  subgroupQuadSwapHorizontal: genericRows("", intrinsics.quad_swap_horizontal, "quad"),
  subgroupQuadSwapVertical: genericRows("", intrinsics.quad_swap_vertical, "quad"),
  subgroupQuadSwapDiagonal: genericRows("", intrinsics.quad_swap_diagonal, "quad"),
  ...createReductionTable("", intrinsics.reduce),
  ...createReductionTable("Clustered", intrinsics.reduce),
  ...createReductionTable("Inclusive", intrinsics.inclusive_scan),
  ...createReductionTable("Exclusive", intrinsics.exclusive_scan),
};
