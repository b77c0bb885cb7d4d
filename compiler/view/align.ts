/** Pairs up the items of two sequences, as a diff does. */
import { createRequire } from "node:module";

/** A pair of matching items, or an unmatched item and undefined. */
export type Aligned<T> = readonly [T | undefined, T | undefined];

export type Key = string | number;

const UNMATCHED = -1;
const REPEATED = -2;
/** Myers' algorithm is quadratic in the edit distance. Ranges that exceed this distance are matched in chunks. */
const MAX_EDITS = 1000;

/** Matches up the items of two sequences that have equal keys, in order. Within a hunk, removals come first. */
export function align<T>(before: readonly T[], after: readonly T[], getKey: (item: T) => Key): Aligned<T>[] {
  const matches = matchKeys(before.map(getKey), after.map(getKey));
  const rows: Aligned<T>[] = [];
  let right = 0;
  for (let left = 0; left < before.length; left++) {
    while (right < matches[left]) rows.push([undefined, after[right++]]);
    rows.push([before[left], matches[left] === UNMATCHED ? undefined : after[right++]]);
  }
  while (right < after.length) rows.push([undefined, after[right++]]);
  return rows;
}

/**
 * Returns, for each key of `before`, the index of its match in `after`. If most keys are unique (ids), the unique keys
 * are matched first as anchors, as in patience diff, in nearly linear time; Myers' algorithm matches the ranges between
 * anchors. If most keys repeat (mnemonics), no anchors are used: one moved rare key would misalign the rest.
 */
function matchKeys(before: readonly Key[], after: readonly Key[]): Int32Array {
  const matches = new Int32Array(before.length).fill(UNMATCHED);
  const leftMap = indexUniqueKeys(before);
  const rightMap = indexUniqueKeys(after);
  const uniqueMatches = before.map((key) =>
    leftMap.get(key) === REPEATED ? REPEATED : (rightMap.get(key) ?? UNMATCHED),
  );
  const hasAnchors = 2 * uniqueMatches.filter((match) => match === REPEATED).length < before.length;
  const isCandidate = (key: Key): boolean => {
    const left = leftMap.get(key) ?? UNMATCHED;
    const right = rightMap.get(key) ?? UNMATCHED;
    if (left === UNMATCHED || right === UNMATCHED) return false;
    return !hasAnchors || left === REPEATED || right === REPEATED;
  };

  let left = 0;
  let right = 0;
  const matchUpTo = (leftEnd: number, rightEnd: number): void => {
    if (left === leftEnd || right === rightEnd) return;
    const oldIndices = createRange(left, leftEnd).filter((index) => isCandidate(before[index]));
    if (oldIndices.length === 0) return;
    const newIndices = createRange(right, rightEnd).filter((index) => isCandidate(after[index]));
    const [oldKeys, newKeys] = [oldIndices.map((index) => before[index]), newIndices.map((index) => after[index])];
    for (const [i, j] of findCommonSubsequence(oldKeys, newKeys)) matches[oldIndices[i]] = newIndices[j];
  };
  for (const anchor of hasAnchors ? findLongestIncreasing(uniqueMatches) : []) {
    matchUpTo(anchor, uniqueMatches[anchor]);
    matches[anchor] = uniqueMatches[anchor];
    left = anchor + 1;
    right = uniqueMatches[anchor] + 1;
  }
  matchUpTo(before.length, after.length);
  return matches;
}

function indexUniqueKeys(keys: readonly Key[]): Map<Key, number> {
  const indices = new Map<Key, number>();
  for (let index = 0; index < keys.length; index++)
    indices.set(keys[index], indices.has(keys[index]) ? REPEATED : index);
  return indices;
}

function createRange(start: number, end: number): number[] {
  const indices: number[] = [];
  for (let index = start; index < end; index++) indices.push(index);
  return indices;
}

/** Returns the indices of a longest increasing subsequence of the non-negative `values`. */
function findLongestIncreasing(values: readonly number[]): number[] {
  /** For each length, the index of the smallest value that ends a subsequence of that length. */
  const ends: number[] = [];
  const previous = new Int32Array(values.length);
  for (let index = 0; index < values.length; index++) {
    if (values[index] < 0) continue;
    let high = ends.length;
    let low = high > 0 && values[ends[high - 1]] < values[index] ? high : 0;
    while (low < high) {
      const middle = (low + high) >> 1;
      if (values[ends[middle]] < values[index]) low = middle + 1;
      else high = middle;
    }
    previous[index] = low > 0 ? ends[low - 1] : UNMATCHED;
    ends[low] = index;
  }
  for (let length = ends.length - 1; length > 0; length--) ends[length - 1] = previous[ends[length]];
  return ends;
}

function findCommonSubsequence(before: Key[], after: Key[]): [number, number][] {
  if (before.length === 0 || after.length === 0) return [];
  const isSame = before.length === after.length && before.every((key, index) => key === after[index]);
  if (isSame) return before.map((_, index) => [index, index]);

  const { diffArrays }: typeof import("diff") = createRequire(import.meta.url)("diff");
  const changes = diffArrays(before, after, { maxEditLength: MAX_EDITS });
  if (changes === undefined) return matchChunks(before, after);
  const pairs: [number, number][] = [];
  let [left, right] = [0, 0];
  for (const { added, removed, count } of changes) {
    if (added) right += count;
    else if (removed) left += count;
    else for (let i = 0; i < count; i++) pairs.push([left++, right++]);
  }
  return pairs;
}

/** Splits both sequences into the same number of chunks, each within MAX_EDITS, and matches corresponding chunks. */
function matchChunks(before: readonly Key[], after: readonly Key[]): [number, number][] {
  const chunkCount = Math.ceil((before.length + after.length) / (MAX_EDITS - 2));
  const getStart = (keys: readonly Key[], chunk: number): number => Math.floor((keys.length * chunk) / chunkCount);
  return createRange(0, chunkCount).flatMap((chunk) => {
    const [left, right] = [getStart(before, chunk), getStart(after, chunk)];
    const [leftEnd, rightEnd] = [getStart(before, chunk + 1), getStart(after, chunk + 1)];
    const pairs = findCommonSubsequence(before.slice(left, leftEnd), after.slice(right, rightEnd));
    return pairs.map(([oldIndex, newIndex]): [number, number] => [left + oldIndex, right + newIndex]);
  });
}
