/** Operations across the active lanes of a subgroup. */
import { getLaneKernel } from "../ir/evaluate.ts";
import type { IntrinsicInstr } from "../ir/instr.ts";
import { type Bits, decodeFloat } from "../ir/numbers.ts";
import { ops } from "../ir/ops/index.ts";
import { getReductionIdentity } from "../ir/reduction.ts";
import type { ExecState, Lanes, Step } from "./state.ts";
import { SUBGROUP_SIZE } from "./system-values.ts";

/** One component of one lane's result, from the subgroup's active lanes and a reader of the first source. */
type Collective = (lane: number, group: Lanes, read: (lane: number) => Bits, component: number) => Bits | boolean;

/** Returns undefined if the intrinsic is not a subgroup operation. */
export function prepareSubgroupOp(state: ExecState, instr: IntrinsicInstr): Step | undefined {
  const collective = findCollective(state, instr);
  if (collective === undefined) return undefined;
  const results = state.getRows(instr);
  const sources = instr.srcs.length > 0 ? state.getSrc(instr, 0) : [];
  const index = instr.srcs.length > 1 ? state.getSrc(instr, 1)[0] : state.getConstant(0);
  const sourceSize = instr.srcs[0]?.def.bitSize ?? 32;
  const roundsFloats = instr.op.attrs.includes("reductionOp") && ops[instr.attrs.reductionOp].output.kind === "float";
  const { tracker } = state;

  return (lanes) => {
    for (const lane of lanes) {
      const group = lanes.filter((other) => (other ^ lane) < SUBGROUP_SIZE);
      for (const [c, result] of results.entries()) {
        const source = sources[Math.min(c, sources.length - 1)];
        let isUnknown = state.isUnknown(index, lane);
        const read = (other: number): Bits => {
          isUnknown ||= !group.includes(other) || state.isUnknown(source, other);
          return state.read(source, group.includes(other) ? other : lane, sourceSize);
        };
        const value = collective(lane, group, read, c);
        state.write(result, lane, instr.bitSize, typeof value === "boolean" ? Number(value) : value);
        if (tracker === null) continue;
        isUnknown ||= tracker.regrouping || tracker.indeterminateLanes.size > 0 || (tracker.rounding && roundsFloats);
        state.bounds[result + lane] = isUnknown ? Infinity : 0;
      }
    }
  };
}

function findCollective(state: ExecState, instr: IntrinsicInstr): Collective | undefined {
  const readIndex = (lane: number): number => state.u32[state.getSrc(instr, 1)[0] + lane];
  const createEqualityVote = (isEqual: (a: Bits, b: Bits, bitSize: number) => boolean): Collective => {
    const { bitSize } = instr.srcs[0].def;
    return (_lane, group, read) => {
      const rows = state.getSrc(instr, 0);
      for (const other of group) read(other);
      const readRow = (row: number, lane: number): Bits => state.read(row, lane, bitSize);
      return rows.every((row) => group.every((other) => isEqual(readRow(row, other), readRow(row, group[0]), bitSize)));
    };
  };
  switch (instr.op.name) {
    case "elect":
      return (lane, group) => lane === group[0];
    case "first_invocation":
      return (_lane, group) => group[0] % SUBGROUP_SIZE;
    case "vote_any":
      return (_lane, group, read) => group.map(read).includes(1);
    case "vote_all":
      return (_lane, group, read) => !group.map(read).includes(0);
    case "vote_ieq":
      return createEqualityVote((a, b) => a === b);
    case "vote_feq":
      return createEqualityVote((a, b, bitSize) => decodeFloat(a, bitSize) === decodeFloat(b, bitSize));
    case "ballot":
      return (_lane, group, read, c) =>
        c > 0 ? 0 : group.reduce((mask, other) => mask + Number(read(other)) * 2 ** (other % SUBGROUP_SIZE), 0);
    case "read_first_invocation":
      return (_lane, group, read) => read(group[0]);
    case "read_invocation":
    case "shuffle":
      return (lane, _group, read) => read(lane - (lane % SUBGROUP_SIZE) + readIndex(lane));
    case "shuffle_xor":
      return (lane, _group, read) => read(lane ^ readIndex(lane));
    case "shuffle_up":
      return (lane, _group, read) => read(lane - readIndex(lane));
    case "shuffle_down":
      return (lane, _group, read) => read(lane + readIndex(lane));
    case "quad_broadcast":
      return (lane, _group, read) => read((lane & ~3) + (readIndex(lane) & 3));
    case "quad_swap_horizontal":
      return (lane, _group, read) => read(lane ^ 1);
    case "quad_swap_vertical":
      return (lane, _group, read) => read(lane ^ 2);
    case "quad_swap_diagonal":
      return (lane, _group, read) => read(lane ^ 3);
    case "reduce":
      return createScan(instr, (lane, other) => (lane ^ other) < (instr.attrs.clusterSize || SUBGROUP_SIZE));
    case "inclusive_scan":
      return createScan(instr, (lane, other) => other <= lane);
    case "exclusive_scan":
      return createScan(instr, (lane, other) => other < lane);
    default:
      return undefined;
  }
}

function createScan(instr: IntrinsicInstr, isIncluded: (lane: number, other: number) => boolean): Collective {
  const { reductionOp } = instr.attrs;
  const kernel = getLaneKernel(ops[reductionOp], instr.bitSize);
  return (lane, group, read) => {
    const values = group.filter((other) => isIncluded(lane, other)).map(read);
    if (values.length === 0) return getReductionIdentity(reductionOp, instr.bitSize);
    return values.reduce((a, b) => kernel(a, b, a, a));
  };
}
